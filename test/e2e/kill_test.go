package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// watchSteps tells see of each request to a destination, before it takes effect. Destinations are
// written at once, so a step is named by what it asks and not by its place in the order.
func (w *world) watchSteps(see func(step string)) {
	var mu sync.Mutex
	counts := map[string]int{}
	note := func(words ...string) {
		request := strings.Join(words, " ")
		mu.Lock()
		counts[request]++
		step := fmt.Sprint(request, " ", counts[request])
		mu.Unlock()
		see(step)
	}
	w.bucket.setGuard(func(request string) int {
		note("bucket", request)
		return 0
	})
	w.bigquery.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		note("bigquery", r.Method, r.Table)
		return bqdouble.Fault{}
	})
	w.smtp.Set(mailtest.Behaviour{Password: smtpPassword, Observe: func(step string) { note("mail", step) }})
}

// stepsOf returns the steps of a run that nothing disturbs.
func (w *world) stepsOf(task task) []string {
	w.Helper()
	var mu sync.Mutex
	var steps []string
	w.watchSteps(func(step string) {
		mu.Lock()
		defer mu.Unlock()
		steps = append(steps, step)
	})
	w.startTask(task).exits(0)
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(steps))
}

// killAt kills a task while it waits for a step's reply. The step then takes effect,
// so a kill at each step also leaves each state that lies between two.
func (w *world) killAt(step string, task task) {
	w.Helper()
	reached, dead := newEvent(), newEvent()
	defer dead.fire()
	w.watchSteps(func(current string) {
		if current == step {
			reached.fire()
			<-dead.done
		}
	})
	p := w.startTask(task).until(reached.done)
	check(w.T, p.command.Process.Kill())
	p.exits(killed)
}

// recovers checks that the files are whole after a kill, and that a retry delivers the result.
func (w *world) recovers(task task, want *result.Result) {
	w.Helper()
	left := w.bucket.files(w.T)
	parseResult(w.T, left["result.json"])
	says(w.T, "report.md", left["report.md"], "# fleetaudit: ", "## Readiness")
	says(w.T, "report.html", left["report.html"], "</html>")
	if w.rowCounts(task.execution)["runs"] > 0 {
		w.hasRows(want)
	}
	recorded := slices.ContainsFunc(slices.Collect(maps.Keys(left)), func(name string) bool { return strings.HasPrefix(name, "runs/"+task.execution+"/sent/") })

	w.startTask(task.retry(1)).exits(0)
	got := w.stored(task.execution)
	same(w.T, "the result", want, got, ignoringTimes)
	same(w.T, "compared with", want.Run.Previous, got.Run.Previous)
	hasReports(w.T, w.bucket.files(w.T), got)
	w.hasRows(got)
	// A mail that went out and was not recorded yet is sent again, with the same Message-ID.
	mails := w.mailsOf(task.execution)
	if len(mails) != 1 && (recorded || len(mails) != 2 || mails[0] != mails[1]) {
		w.Errorf("mails: %v; recorded as sent before the retry: %v", mails, recorded)
	}
}

// killAtEachStep gives each kill a copy of the bucket as it is now, an empty dataset and an empty mailbox.
func (w *world) killAtEachStep(task task, atLeast int, wanted func(step string) bool) {
	before := w.bucket.objects(w.T)
	fresh := func(t *testing.T) *world {
		copied := newWorld(t, w.fleet)
		for _, object := range before {
			copied.bucket.server.CreateObject(object)
		}
		return copied
	}
	clean := fresh(w.T)
	steps := slices.DeleteFunc(clean.stepsOf(task), func(step string) bool { return !wanted(step) })
	if len(steps) < atLeast {
		w.Fatalf("too few steps were seen: %q", steps)
	}
	want := clean.stored(task.execution)
	for _, step := range steps {
		w.Run(step, func(t *testing.T) {
			t.Parallel()
			w := fresh(t)
			w.killAt(step, task)
			w.recovers(task, want)
		})
	}
}

func TestKillAtEachStepOfPublishing(t *testing.T) {
	t.Parallel()
	w, ledger, _ := twoClusters(t)
	w.run("mon")
	w.google.Change(func() { pin(ledger) })
	w.killAtEachStep(task{execution: "tue"}, 50, func(string) bool { return true })
}

func TestKillAtEachStepOfMerging(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.run("mon")
	w.runTasks("tue", 0, 1)
	w.killAtEachStep(third("tue", 2), 10, func(step string) bool {
		return strings.HasPrefix(step, "bucket write") || strings.HasPrefix(step, "bucket delete")
	})
}
