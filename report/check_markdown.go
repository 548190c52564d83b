package report

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// These are bytes for each section. Together they stay under the 65,536 characters of a comment on GitHub.
const (
	roomForDetails = 32_000
	roomForBriefs  = 8_000
	roomForUnknown = 12_000
	roomForRemark  = 2_500
)

// commentTag lets a workflow find its earlier comment.
const commentTag = "<!-- fleetaudit check -->"

// CheckMarkdown writes the result of check for a pull request's comment or a job's summary.
func CheckMarkdown(w io.Writer, r *result.Result) error {
	m := markdown{out: bufio.NewWriter(w)}
	m.block(commentTag)
	m.heading(2, "fleetaudit: "+checkVerdict(r))
	m.block(escape(checkAbout(r)))
	if rest := within(m, roomForDetails, problemsOf(r.Findings), markdown.problem); len(rest) > 0 {
		m.heading(3, "In brief")
		m.leftOut(len(within(m, roomForBriefs, rest, func(m markdown, p problem) { m.item(0, escape(p.brief())) })))
	}
	if questions := questionsOf(r.Change.Unknown); len(questions) > 0 {
		m.heading(3, "Not judged")
		m.leftOut(len(within(m, roomForUnknown, questions, func(m markdown, q question) {
			m.item(0, escape(q.sentence()))
			for _, line := range q.details() {
				if label, setting, _ := strings.Cut(line, ": "); setting != "" && setting == q[0].Accept {
					m.item(1, escape(label)+": "+code(digest.Line(setting)))
				} else {
					m.item(1, escapeCommandLine(line))
				}
			}
		})))
	}
	for _, remark := range checkRemarks(r) {
		if len(remark.lines) > 0 {
			m.heading(3, remark.title)
			m.leftOut(len(within(m, roomForRemark, remark.lines, func(m markdown, line string) { m.item(0, escape(line)) })))
		}
	}
	return m.out.Flush()
}

// within writes whole items while there is room, and returns the rest.
func within[T any](m markdown, room int, items []T, write func(markdown, T)) []T {
	var text bytes.Buffer
	draft := markdown{out: bufio.NewWriter(&text)}
	for i, item := range items {
		text.Reset()
		write(draft, item)
		_ = draft.out.Flush() // A buffer takes everything.
		if room -= text.Len(); room < 0 {
			return items[i:]
		}
		_, _ = m.out.Write(text.Bytes())
	}
	return nil
}

// item writes Markdown as one entry of a list, which leftOut ends.
func (m markdown) item(depth int, text string) {
	_, _ = m.out.WriteString(strings.Repeat("  ", depth) + "- " + text + "\n")
}

func (m markdown) leftOut(n int) {
	_ = m.out.WriteByte('\n')
	if n > 0 {
		m.block("… and " + digest.Number(n) + " more: use `--format json`.")
	}
}

func (m markdown) problem(p problem) {
	m.heading(3, p.title())
	for _, summary := range digest.UpTo(p[0].Summaries(), textDetails) {
		m.block(escape(summary))
	}
	m.list(append(p.facts(), digest.UpTo(digest.Evidence(p[0].Findings[0]), namedInCheck)...), listEntries)
	for _, fix := range digest.UpTo(p[0].Fixes(), textDetails) {
		m.fix("Fix", fix)
	}
	m.folded(digest.UpTo(p[0].OtherFixes(), textDetails))
}
