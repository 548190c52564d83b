package mail

import (
	"bytes"
	_ "embed" // for the templates
	"errors"
	htmltemplate "html/template"
	"mime/quotedprintable"
	"slices"
	"strings"
	texttemplate "text/template"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// bodyBytes bounds both parts together, as they are sent. Gmail clips a mail at 102 KB.
	bodyBytes = 95_000
	// listEntries is the most that a list shows, and fieldLength the most characters of one text.
	listEntries = 24
	fieldLength = 400
)

var (
	//go:embed body.txt
	textTemplate string
	//go:embed body.html
	htmlTemplate string
)

// body is what both templates read.
type body struct {
	*digest.Digest
	Lists []list
	// Footnotes counts what only the attachment shows.
	Footnotes string
}

type list struct {
	Title   string
	Entries []entry
	// More says what the list had no room for.
	More string
}

// entry is one cause, in however many clusters.
type entry struct {
	// Colour is a severity, "resolved" or "gap".
	Colour             string
	Title, Marks, Text string
	Where              string
	Action, ActionText string
}

// renderBody writes the text and the HTML part, with as many entries as fit.
func (l letter) renderBody(d *digest.Digest) (text, html string, err error) {
	funcs := map[string]any{"text": func(s string) string { return digest.Clip(s, fieldLength) }}
	plain, textErr := texttemplate.New("text").Funcs(funcs).Parse(textTemplate)
	rich, htmlErr := htmltemplate.New("html").Funcs(funcs).Parse(htmlTemplate)
	if err := errors.Join(textErr, htmlErr); err != nil {
		return "", "", err
	}
	for limit := listEntries; ; limit /= 2 {
		b := newBody(d, limit)
		var textPart, htmlPart strings.Builder
		if err := errors.Join(plain.Execute(&textPart, b), rich.Execute(&htmlPart, b)); err != nil {
			return "", "", err
		}
		if text, html = textPart.String(), htmlPart.String(); limit == 0 || encodedSize(text+html) <= bodyBytes {
			return text, html, nil
		}
	}
}

func encodedSize(s string) int {
	var encoded bytes.Buffer
	w := quotedprintable.NewWriter(&encoded)
	_, _ = w.Write([]byte(s)) // A buffer takes all.
	_ = w.Close()
	return encoded.Len()
}

func newBody(d *digest.Digest, limit int) body {
	var fresh, ongoing []*result.Finding
	for _, section := range d.Sections[:digest.ForInformation] {
		for _, f := range section.Findings {
			if digest.Changed(f) {
				fresh = append(fresh, f)
			} else {
				ongoing = append(ongoing, f)
			}
		}
	}
	b := body{Digest: d, Lists: slices.DeleteFunc([]list{
		findingList("New or worse", fresh, limit, openEntry),
		findingList("Still open", ongoing, limit, openEntry),
		findingList("Resolved", digest.Pointers(d.Resolved), limit, resolvedEntry),
		gapList(d.Gaps, limit),
		noticeList(d.Notices, limit),
	}, func(l list) bool { return len(l.Entries) == 0 && l.More == "" })}

	footnote := func(n int, what string) {
		if n > 0 {
			b.Footnotes = digest.Join(", ", b.Footnotes, digest.Count(n, "finding")+" "+what)
		}
	}
	footnote(len(d.Sections[digest.ForInformation].Findings), "for information")
	footnote(len(d.Suppressed), "suppressed")
	footnote(len(d.Gone), "gone with their project")
	return b
}

func findingList(title string, findings []*result.Finding, limit int, describe func([]*result.Finding) entry) list {
	l := list{Title: title + " (" + digest.Number(len(findings)) + ")"}
	causes, _ := digest.First(digest.ByCause(findings), limit)
	more := len(findings)
	for _, cause := range causes {
		l.Entries = append(l.Entries, describe(cause))
		more -= len(cause)
	}
	l.More = leftOut(more, "more finding")
	return l
}

func leftOut(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return "… and " + digest.Count(n, noun) + ": see the attached report."
}

func causeEntry(cause []*result.Finding) entry {
	first, places := cause[0], digest.Places(cause)
	e := entry{Title: digest.Workload(first), Text: first.Summary, Where: digest.Some(places, 4)}
	if slices.ContainsFunc(cause, func(f *result.Finding) bool { return digest.Workload(f) != e.Title }) {
		e.Title += " and others like it"
	}
	if len(places) > 1 {
		noun := "cluster"
		if first.Cluster == "" {
			noun = "project"
		}
		e.Title += ", in " + digest.Count(len(places), noun)
	}
	if len(cause) > 1 {
		e.Marks = digest.Count(len(cause), "finding")
		e.Text = "For example: " + e.Text
	}
	return e
}

func openEntry(cause []*result.Finding) entry {
	e, first := causeEntry(cause), cause[0]
	oldest := slices.MinFunc(cause, func(a, b *result.Finding) int { return a.FirstSeen.Compare(b.FirstSeen) })
	urgency := ""
	if first.BrokenNow {
		urgency = "broken now"
	}
	e.Colour = string(first.Severity)
	e.Marks = digest.Join(" · ", string(first.Severity), urgency, digest.History(oldest), first.Check, e.Marks)
	if len(first.Fixes) > 0 {
		e.Action, e.ActionText = "Fix", first.Fixes[0].Title
	}
	return e
}

func resolvedEntry(cause []*result.Finding) entry {
	e := causeEntry(cause)
	e.Colour, e.Text = "resolved", ""
	e.Marks = digest.Join(" · ", "resolved", "was "+string(cause[0].Severity), cause[0].Check, e.Marks)
	return e
}

func gapList(gaps []*digest.Gap, limit int) list {
	shown, more := digest.First(gaps, limit)
	l := list{Title: "Not covered", More: leftOut(more, "more gap")}
	for _, g := range shown {
		e := entry{Colour: "gap", Title: digest.Some(g.Places, 3), Text: g.Reason, Action: "Remedy", ActionText: g.Remedy}
		if g.New {
			e.Marks = "new"
		}
		if g.Unread != "" {
			e.Marks = digest.Join(" · ", e.Marks, "not read: "+g.Unread)
		} else if g.Skipped != "" {
			e.Marks = digest.Join(" · ", e.Marks, "not run: "+g.Skipped)
		}
		if g.Example != "" {
			e.Text = "For example, in " + g.Example + ": " + e.Text
		}
		l.Entries = append(l.Entries, e)
	}
	return l
}

func noticeList(notices []string, limit int) list {
	shown, more := digest.First(notices, limit)
	l := list{Title: "Notices", More: leftOut(more, "more notice")}
	for _, notice := range shown {
		l.Entries = append(l.Entries, entry{Text: notice})
	}
	return l
}
