package report

import (
	"strings"
	"unicode/utf8"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// screenRows bounds the programme's lists, so that all of it is on the first screen.
const screenRows = 10

func (t terminal) programme() {
	for _, part := range t.Parts(screenRows) {
		t.heading(part.Title)
		for _, line := range part.Lines {
			t.line(1, line)
		}
		t.table(part.Table, part.Labels)
		for _, command := range part.Commands {
			t.command(2, command)
		}
		for _, note := range part.Notes {
			t.line(1, note)
		}
	}
}

// cellWidth cuts a name that would push a table's figures off the screen.
const cellWidth = 63

// table aligns its first columns to the left, and the rest to the right.
func (t terminal) table(rows [][]string, labels int) {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i] = digest.Clip(row[i], cellWidth)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); i < labels {
				line += "  " + cell + padding
			} else {
				line += "  " + padding + cell
			}
		}
		_, _ = t.out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// programme leaves the requests for quota to the end, so that they do not push the waves and teams off the first screen.
func (m markdown) programme(level int) {
	var commands []string
	for _, part := range m.Parts(screenRows) {
		m.heading(level, part.Title)
		m.block(digest.Each(part.Lines, escape)...)
		if len(part.Table) > 0 {
			m.table(strings.Repeat("l", part.Labels)+strings.Repeat("r", len(part.Table[0])-part.Labels), part.Table[0], part.Table[1:])
		}
		m.list(part.Notes, listEntries)
		commands = append(commands, part.Commands...)
	}
	if len(commands) > 0 {
		m.heading(level, "Requests for quota")
		m.block(fence("sh", strings.Join(commands, "\n")))
	}
}
