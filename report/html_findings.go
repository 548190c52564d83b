package report

import (
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// pageRows bounds the open findings on the page, and each list of closed ones.
	pageRows = 25_000
	// pageDetailBytes bounds their evidence and fixes, which make up most of a result.
	pageDetailBytes = 2 << 20
)

// findingTable is the data behind the page's list of findings. Each distinct text is stored once,
// and a row holds indexes into Texts, in the order of Columns.
type findingTable struct {
	Columns []string `json:"columns"`
	Texts   []string `json:"texts"`
	Rows    [][]int  `json:"rows"`
	// Details holds the evidence and fixes that there was room for, by row.
	Details map[int]findingDetail `json:"details"`
	// LeftOut counts the findings that have no row, and Brief the open rows that have no detail.
	LeftOut int `json:"-"`
	Brief   int `json:"-"`

	index       map[string]int
	detailBytes int
}

type findingDetail struct {
	Evidence []string    `json:"evidence,omitempty"`
	Fixes    []fixDetail `json:"fixes,omitempty"`
}

type fixDetail struct {
	Title    string   `json:"title"`
	Notes    []string `json:"notes,omitempty"`
	Commands string   `json:"commands,omitempty"`
	YAML     string   `json:"yaml,omitempty"`
	Rollback string   `json:"rollback,omitempty"`
}

func newFindingTable(d *digest.Digest) *findingTable {
	t := &findingTable{
		Columns: []string{"state", "group", "history", "id", "severity", "check", "place", "workload", "subject", "owner", "diskType", "series", "since", "summary"},
		Texts:   []string{}, Rows: [][]int{}, Details: map[int]findingDetail{},
		index: map[string]int{},
	}
	rowOf := map[*result.Finding]int{}
	for _, section := range d.Sections {
		shown, more := digest.First(section.Findings, pageRows-len(t.Rows))
		t.LeftOut += more
		for _, f := range shown {
			rowOf[f] = len(t.Rows)
			t.addRow(f, openState(f), section.Title, digest.History(f))
		}
	}
	for _, f := range d.Ranked() {
		if row, ok := rowOf[f]; ok {
			t.addDetail(row, f)
		}
	}
	for _, closed := range []struct {
		state    string
		findings []result.Finding
		note     func(*result.Finding) string
	}{
		{"resolved", d.Resolved, func(f *result.Finding) string { return "resolved, first seen " + digest.Day(f.FirstSeen) }},
		{"suppressed", d.Suppressed, digest.Suppression},
		{"gone", d.Gone, func(f *result.Finding) string { return "gone with its project, last seen " + digest.Day(f.LastSeen) }},
	} {
		shown, more := digest.First(closed.findings, pageRows)
		t.LeftOut += more
		for _, f := range digest.Pointers(shown) {
			t.addRow(f, closed.state, "", closed.note(f))
		}
	}
	return t
}

func openState(f *result.Finding) string {
	switch {
	case f.NotSeen:
		return "not seen"
	case f.Was != "":
		return "worse"
	}
	return string(f.Status)
}

func (t *findingTable) addRow(f *result.Finding, state, group, history string) {
	cells := []string{state, group, history, f.ID, string(f.Severity), f.Check, digest.Place(f.Place), digest.Workload(f), digest.Subject(f),
		f.Owner, f.DiskType, strings.Join(f.MachineSeries, " "), digest.Day(f.FirstSeen), f.Summary}
	row := make([]int, len(cells))
	for i, cell := range cells {
		n, ok := t.index[cell]
		if !ok {
			n, t.index[cell] = len(t.Texts), len(t.Texts)
			t.Texts = append(t.Texts, digest.Clip(cell, inlineLimit))
		}
		row[i] = n
	}
	t.Rows = append(t.Rows, row)
}

func (t *findingTable) addDetail(row int, f *result.Finding) {
	if t.detailBytes >= pageDetailBytes {
		t.Brief++
		return
	}
	prose := func(texts ...string) []string {
		lines := make([]string, len(texts))
		for i, text := range texts {
			lines[i] = digest.Clip(text, inlineLimit)
			t.detailBytes += len(lines[i])
		}
		return lines
	}
	script := func(lines ...string) string {
		text := digest.Lines(strings.Join(lines, "\n"))
		t.detailBytes += len(text)
		return text
	}
	detail := findingDetail{Evidence: prose(digest.Evidence(f)...)}
	for _, fix := range f.Fixes {
		detail.Fixes = append(detail.Fixes, fixDetail{
			Title: prose(fix.Title)[0], Notes: prose(fix.Notes...),
			Commands: script(fix.Commands...), YAML: script(fix.YAML), Rollback: script(fix.Rollback...),
		})
	}
	t.Details[row] = detail
}
