package report

import (
	"bufio"
	"io"
	"strings"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// The caps keep a large report quick to open. Counts have none.
const (
	// listedGaps bounds the gaps, and the places of each, in text too.
	listedGaps = 200
	// listEntries bounds every other list.
	listEntries = 100
)

// Markdown writes the report in GitHub Flavored Markdown.
func Markdown(w io.Writer, d *Report) error {
	m := markdown{bufio.NewWriter(w), d}
	m.heading(1, "fleetaudit: "+d.Verdict())
	m.block(escape(d.About()))
	for _, caveat := range d.Caveats() {
		m.block("> " + escape(caveat))
	}
	m.plan()
	m.findings()
	m.steps()
	for _, list := range closedLists(d) {
		m.closed(list)
	}
	m.migration()
	if len(d.Notices) > 0 {
		m.heading(2, "Notices")
		m.list(d.Notices, listEntries)
	}
	m.readiness()
	m.identities()
	m.gaps()
	return m.out.Flush()
}

// markdown writes to a bufio.Writer, which keeps the first error for Flush.
// Only block takes Markdown; the other methods take plain text.
type markdown struct {
	out *bufio.Writer
	*digest.Digest
}

func (m markdown) block(lines ...string) {
	if len(lines) > 0 {
		_, _ = m.out.WriteString(strings.Join(lines, "\n") + "\n\n")
	}
}

func (m markdown) heading(level int, text string) {
	m.block(strings.Repeat("#", level) + " " + escape(text))
}

func (m markdown) list(items []string, limit int) {
	shown, more := digest.First(items, limit)
	m.block(digest.Each(shown, func(item string) string { return "- " + escape(item) })...)
	m.more(more)
}

func (m markdown) more(n int) {
	if n > 0 {
		m.block("… and " + digest.Number(n) + " more, in result.json.")
	}
}

// table writes rows under a header. Columns has an l (left) or r (right) for each column.
func (m markdown) table(columns string, header []string, rows [][]string) {
	rule := strings.NewReplacer("l", " --- |", "r", " ---: |").Replace(columns)
	lines := []string{"| " + strings.Join(header, " | ") + " |", "|" + rule}
	for _, row := range rows {
		lines = append(lines, "| "+strings.Join(digest.Each(row, escapeCell), " | ")+" |")
	}
	m.block(lines...)
}

func (m markdown) readiness() {
	if len(m.Readiness) == 0 || m.Plan != nil {
		return
	}
	var rows [][]string
	for _, r := range m.Readiness {
		rows = append(rows, []string{r.Series, digest.Number(r.ReadyVolumes), digest.Number(r.BlockedVolumes), digest.Number(r.UnknownVolumes),
			digest.Number(r.BlockedGiB), digest.Number(r.ReadyClusters), digest.Number(r.BlockedClusters), digest.Number(r.UnknownClusters)})
	}
	m.heading(2, "Readiness")
	m.block("How much could move to each newer series today, going by disk types alone. `fleetaudit plan` judges a real move.")
	m.table("lrrrrrrr", []string{"Series", "Volumes ready", "blocked", "unknown", "GiB blocked", "Clusters ready", "blocked", "unknown"}, rows)
}

func (m markdown) identities() {
	pools, more := digest.First(m.Identities(), listEntries)
	if len(pools) == 0 {
		return
	}
	var rows [][]string
	for _, p := range pools {
		rows = append(rows, []string{p.Place, p.Pool, digest.Number(p.Nodes), digest.Number(p.Most),
			digest.Some(p.Accounts, 5), digest.Some(p.Unverified, 5)})
	}
	m.heading(2, "Node identities")
	m.block("The Google service accounts that a compromised node could act as. result.json lists them for each node.")
	m.table("llrrll", []string{"Cluster", "Pool", "Nodes", "Most on one node", "Accounts", "Not verified"}, rows)
	m.more(more)
}

func (m markdown) gaps() {
	if len(m.Gaps) == 0 && m.Unjudged() == "" {
		return
	}
	m.heading(2, "Not covered")
	if unjudged := m.Unjudged(); unjudged != "" {
		m.block(unjudged + `. See the volumes with the verdict "unknown" in result.json.`)
	}
	shown, more := digest.First(m.Gaps, listedGaps)
	for _, g := range shown {
		m.gap(g)
	}
	m.more(more)
}

func (m markdown) gap(g *digest.Gap) {
	title := digest.Some(g.Places, 1)
	if g.New && m.Run.Previous != "" {
		title += " (new)"
	}
	m.heading(3, title)
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, "- "+label+": "+text)
		}
	}
	add("Not read", escape(g.Unread))
	add("Why", escape(g.Reason))
	add("Checks not run", escape(g.Skipped))
	if len(g.Places) > 1 {
		add("Where", digest.Some(digest.Each(g.Places, escape), listedGaps))
	}
	add("Names and addresses are those of", escape(g.Example))
	add("Remedy", escapeCommandLine(g.Advice()))
	m.block(lines...)
	if command := g.Command(); command != "" {
		m.block(fence("sh", command))
	}
}
