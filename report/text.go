package report

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// A terminal summary shows this many entries of each list but the gaps, and of each list within an entry.
// It cuts prose at textWidth.
const (
	textEntries = 10
	textDetails = 3
	textWidth   = 500
)

// Text writes a short summary for a terminal.
func Text(w io.Writer, r *Report) error {
	t := terminal{bufio.NewWriter(w), r}
	t.line(0, t.Verdict())
	t.line(0, t.About())
	for _, caveat := range t.Caveats() {
		t.line(0, caveat)
	}
	t.plan()
	for urgency, section := range t.Sections {
		textList(t, section.Title+": "+digest.CountEntries(section.Entries), digest.Alike(section.Entries), t.repeats)
		if result.Urgency(urgency) == result.BrokenNow {
			textList(t, "Causes", t.Causes, t.cause)
		}
	}
	for _, list := range closedLists(t.Digest) {
		textList(t, list.title+": "+digest.CountEntries(list.entries), list.entries, func(e *digest.Entry) { t.line(1, list.line(e)) })
	}
	t.migration()
	textList(t, "Notices", r.Notices, func(notice string) { t.line(1, notice) })
	if len(t.Gaps) > 0 {
		t.heading("Not covered")
	}
	gaps, more := digest.First(t.Gaps, listedGaps)
	for _, gap := range gaps {
		t.gap(gap)
	}
	if more > 0 {
		t.line(1, "… and "+digest.Number(more)+" more: use --format json.")
	}
	if len(t.Entries()) > 0 {
		t.heading("For evidence and the fixes' commands, use --format markdown.")
	}
	return t.out.Flush()
}

// terminal writes to a bufio.Writer, which keeps the first error for Flush.
type terminal struct {
	out *bufio.Writer
	*digest.Digest
}

func (t terminal) line(depth int, text string) {
	_, _ = t.out.WriteString(strings.Repeat("  ", depth) + digest.Clip(text, textWidth) + "\n")
}

func (t terminal) heading(text string) {
	t.line(0, "")
	t.line(0, text)
}

func (t terminal) field(label, value string) {
	if value != "" {
		t.line(2, label+": "+value)
	}
}

func textList[T any](t terminal, title string, items []T, write func(T)) {
	if len(items) == 0 {
		return
	}
	t.heading(title)
	shown, more := digest.First(items, textEntries)
	for _, item := range shown {
		write(item)
	}
	if more > 0 {
		t.line(1, "… and "+digest.Number(more)+" more: use --format markdown or --format json.")
	}
}

func (t terminal) repeats(group digest.Repeats) {
	first := group[0]
	t.line(1, digest.Join(" · ", group.Title(), group.Where(), t.Marks(group.Oldest()), strings.Join(first.Checks(), ", ")))
	for _, summary := range digest.UpTo(first.Summaries(), textDetails) {
		if len(group) > 1 {
			summary = "For example: " + summary
		}
		t.line(2, summary)
	}
	if len(first.Findings) > 1 {
		t.field("Volumes", first.Volumes())
	}
	for _, fix := range digest.UpTo(first.Fixes(), textDetails) {
		t.field("Fix", fix.Title)
	}
}

func (t terminal) cause(c *digest.Cause) {
	t.line(1, c.Title())
	t.line(2, c.Summary())
	if len(c.Clusters) > 1 {
		t.field("In", digest.Some(c.Places(), textDetails))
	}
	for _, remedy := range c.Remedies() {
		t.field(remedy.Label, remedy.Title)
		commands, more := digest.First(remedy.Commands, textDetails)
		for _, command := range commands {
			t.command(3, command)
		}
		if more > 0 {
			t.line(3, "… and "+digest.Count(more, "more cluster")+": use --format markdown.")
		}
	}
	for _, line := range digest.UpTo(c.Withheld(), textDetails) {
		t.line(2, line)
	}
}

// command writes a line that is never cut, since half a command may do something else.
func (t terminal) command(depth int, command string) {
	_, _ = t.out.WriteString(strings.Repeat("  ", depth) + digest.Line(command) + "\n")
}

func (t terminal) migration() {
	if t.Progress == nil {
		return
	}
	textList(t, t.MigrationTitle(), append(t.ProgressLines(), t.Cost()...), func(line string) { t.line(1, line) })
	unfinished := slices.DeleteFunc(t.MigrationByCluster(), func(row *digest.MigrationRow) bool { return row.Left.Volumes == 0 })
	rows, more := digest.First(unfinished, textEntries)
	for _, row := range rows {
		t.line(2, digest.Join(" · ", row.Name, digest.Sized(row.Left.Count)+" to move", row.Price()))
	}
	if more > 0 {
		t.line(2, "… and "+digest.Count(more, "more cluster")+": use --format markdown.")
	}
}

func (t terminal) gap(g *digest.Gap) {
	places := digest.Some(g.Places, 3)
	if g.New && t.Run.Previous != "" {
		places += " · new"
	}
	t.line(1, places)
	t.line(2, g.Reason)
	t.field("Not read", g.Unread)
	if g.Unread == "" {
		t.field("Checks not run", g.Skipped)
	}
	if g.Remedy != "" {
		t.command(2, "Remedy: "+g.Remedy)
	}
}
