package move

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// output words a run. A reader that has gone must not stop a move, so errors in writing are dropped.
type output struct {
	mu sync.Mutex
	to io.Writer
	// many is set when lines of several moves may be mixed.
	many  bool
	ended int
}

func (o *output) print(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = io.WriteString(o.to, text)
}

func (o *output) sayer(subject string) func(format string, args ...any) {
	prefix := ""
	if o.many {
		prefix = subject + ": "
	}
	return func(format string, args ...any) {
		o.print(moveplan.Prefixed(prefix, strings.TrimSpace(fmt.Sprintf(format, args...))))
	}
}

func (o *output) reviews(plan *moveplan.Plan, verb Verb, tasks []*task) {
	o.print(moveplan.Prefixed("Not in this runbook: ", strings.Join(plan.LeftOut, "\n")))
	if len(tasks) == 0 {
		o.print("Nothing is left to do.\n")
	}
	for _, t := range tasks {
		r := t.review
		text := fmt.Sprintf("%s to %s, through context %s:\n", r.Subject, r.Goal, plan.Context) + moveplan.Prefixed("  ", strings.Join(r.Lines, "\n"))
		for _, c := range r.Consequences {
			text += c.String() + "\n"
		}
		switch {
		case r.Pointless != "":
			text += r.Pointless + "\n"
		case verb == Finish && len(r.Blockers) == 0:
			text += "The move's snapshots are deleted.\n"
		case verb == Status:
			if r.Phase == Moved {
				text += r.afterwards()
			}
			if text += moveplan.Prefixed("", r.Next); len(r.Blockers) > 0 {
				text += "In the way:\n" + moveplan.Prefixed("  ", Blocked{r.Blockers}.Error())
			}
		}
		o.print(text)
	}
	if verb == Status {
		o.table(tasks)
	}
}

// afterwards says what is left for the person to do.
func (r Review) afterwards() (text string) {
	if r.Git != "" {
		text = "Make this change in " + r.Source + " too, before it is applied again:\n" + moveplan.Prefixed("  ", r.Git)
	}
	if len(r.Resume) > 0 {
		text += "Then resume what you paused, once all that it manages has moved:\n" + moveplan.Prefixed("  ", strings.Join(r.Resume, "\n"))
	}
	return text
}

func (o *output) ending(t *task) {
	if say := o.sayer(t.review.Subject); t.request.Verb == Finish {
		say("Finished.")
	} else {
		say("%s%s", t.review.afterwards(), t.review.Next)
	}
}

func (o *output) progress(t *task, total int) {
	if !o.many {
		return
	}
	o.mu.Lock()
	o.ended++
	ended := o.ended
	o.mu.Unlock()
	o.print(fmt.Sprintf("[%d of %d] %s: %s\n", ended, total, t.review.Subject, t.outcome))
}

func (o *output) table(tasks []*task) {
	if !o.many {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWORKLOAD\tSTATE\tCLAIMS MOVED\tTHIS RUN\tLONGEST DOWNTIME")
	for _, t := range tasks {
		longest, outcome := "-", t.outcome
		var most time.Duration
		for _, down := range t.downtimes {
			most = max(most, down.For)
			longest = most.Round(100 * time.Millisecond).String()
		}
		if len(t.review.Blockers) > 0 {
			outcome = cmp.Or(outcome, "blocked")
		}
		fmt.Fprintf(table, "%s\t%s\t%d of %d\t%s\t%s\n", t.review.Subject, t.review.Phase, t.review.Arrived, t.review.Claims, cmp.Or(outcome, "-"), longest)
	}
	_ = table.Flush()
	o.print(text.String())
}
