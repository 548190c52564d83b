package report

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// pageRows bounds the open findings on the page, each list of closed ones, and the volumes.
	pageRows = 25_000
	// pageFixBytes bounds the fixes, which make up most of a result.
	pageFixBytes = 2 << 20
	// pageScriptBytes bounds the scripts that fix whole causes.
	pageScriptBytes = 1 << 20
)

// pageData is what the page's script lists. Each distinct text is stored once, and rows hold indexes into Texts.
type pageData struct {
	Texts   []string `json:"texts"`
	Entries table    `json:"entries"`
	// Findings holds the entry's row, 1 if the finding leads it, and then id, subject, check, summary and evidence.
	Findings [][]int `json:"findings"`
	// Fixes holds those that there was room for, by the entry's row.
	Fixes   map[int]entryFixes `json:"fixes"`
	Volumes table              `json:"volumes"`
	// Scripts holds, by the entry's row, its part of its cause's script: what is left to do, and the commands.
	Scripts map[int][2]string `json:"scripts"`
	// Aliases gives the entry's row for the ids that its problems had on other nights.
	Aliases map[string]int `json:"aliases"`
	// Gaps says, by cluster, why it was not fully checked.
	Gaps map[string]string `json:"gaps"`

	// LeftOut and VolumesLeftOut count the findings and volumes that have no row.
	LeftOut        int `json:"-"`
	VolumesLeftOut int `json:"-"`
	// Choices are the lists of volumes that are not empty.
	Choices []volumeList `json:"-"`
	// Unknowns holds the commonest reasons why volumes could not be judged.
	Unknowns []unknownGroup `json:"-"`

	index    map[string]int
	fixBytes int
}

type table struct {
	Columns []string `json:"columns"`
	Rows    [][]int  `json:"rows"`
}

type entryFixes struct {
	First  []pageFix `json:"first,omitempty"`
	Others []pageFix `json:"others,omitempty"`
}

type pageFix struct {
	Title     string   `json:"title"`
	Notes     []string `json:"notes,omitempty"`
	Commands  string   `json:"commands,omitempty"`
	YAML      string   `json:"yaml,omitempty"`
	Values    string   `json:"values,omitempty"`
	YAMLLabel string   `json:"yamlLabel,omitempty"`
}

// entryRow is what a row says besides the entry's own fields. Change is empty for an entry that is not open.
type entryRow struct{ section, change, history, cause, tags, command string }

func newPageData(d *digest.Digest) *pageData {
	// A finding brings about this many texts of its own. Growing the index step by step would hold it twice.
	const textsEach = 6
	texts := textsEach * min(len(d.Findings), pageRows)
	p := &pageData{Texts: make([]string, 0, texts), Findings: [][]int{}, Fixes: map[int]entryFixes{}, index: make(map[string]int, texts)}
	p.Entries = table{Rows: [][]int{}, Columns: []string{
		"tags", "section", "change", "history", "cause", "command",
		"severity", "checks", "cluster", "namespace", "title", "workload", "owner", "volumes", "since", "key",
	}}
	open := p.fitting(d.Entries())
	p.addFixes(open)
	causes := causeTags(d)
	p.addScripts(open, causes)
	p.addAliases(d, open)
	p.Gaps = map[string]string{}
	for place, row := range d.ClusterGaps() {
		p.Gaps[prose(digest.Place(place))] = prose(row.Reason)
	}
	for i, e := range open {
		row := entryRow{
			section: d.Sections[e.Urgency].Title, change: string(e.Change), history: d.History(e), cause: e.Findings[0].Summary,
			tags: strings.Join(append(causes[e], cellTags(e)...), " "),
		}
		if _, ok := p.Fixes[i]; !ok {
			row.command = d.Command(e)
		}
		p.addEntry(e, row)
	}
	for _, list := range closedLists(d) {
		for _, e := range p.fitting(list.entries) {
			p.addEntry(e, entryRow{section: list.title, cause: digest.Join(" · ", strings.Join(e.Checks(), ", "), list.note(e))})
		}
	}
	p.addVolumes(d)
	return p
}

// fitting returns the first entries, until they hold pageRows findings, and counts the rest as left out.
func (p *pageData) fitting(entries []*digest.Entry) []*digest.Entry {
	n, findings := 0, 0
	for _, e := range entries {
		if findings < pageRows {
			n++
		} else {
			p.LeftOut += len(e.Findings)
		}
		findings += len(e.Findings)
	}
	return entries[:n]
}

// tag makes one word of some names. An address names a part of a list by it.
func tag(names ...string) string {
	return strings.Join(strings.Fields(digest.Lines(digest.Join(" ", names...))), "-")
}

func causeTag(c *digest.Cause) string { return tag(c.Name) }

func causeTags(d *digest.Digest) map[*digest.Entry][]string {
	tags := map[*digest.Entry][]string{}
	for _, cause := range digest.UpTo(d.Causes, pageCauses) {
		name := causeTag(cause)
		for _, e := range cause.Entries() {
			tags[e] = append(tags[e], name)
		}
	}
	return tags
}

func cellTag(diskType, series string) string { return tag(diskType, "on", series) }

// cellTags names the cells of the heat map that the workload counts in.
func cellTags(e *digest.Entry) []string {
	var tags []string
	for _, f := range e.Findings {
		for _, series := range f.MachineSeries {
			if cell := cellTag(f.DiskType, series); e.IsWorkload() && f.DiskType != "" && !slices.Contains(tags, cell) {
				tags = append(tags, cell)
			}
		}
	}
	return tags
}

// store returns the index of a text. Only prose is cut: tags and commands must stay whole.
func (p *pageData) store(text string, clean func(string) string) int {
	n, ok := p.index[text]
	if !ok {
		n, p.index[text] = len(p.Texts), len(p.Texts)
		p.Texts = append(p.Texts, clean(text))
	}
	return n
}

func prose(text string) string { return digest.Clip(text, inlineLimit) }

func (p *pageData) appendProse(row []int, texts ...string) []int {
	row = slices.Grow(row, len(texts))
	for _, text := range texts {
		row = append(row, p.store(text, prose))
	}
	return row
}

func (p *pageData) addEntry(e *digest.Entry, row entryRow) {
	leads := digest.UpTo(e.Leads(), entryLines)
	for _, f := range e.Findings {
		lead := 0
		if slices.Contains(leads, f) {
			lead = 1
		}
		evidence := digest.UpTo(digest.Evidence(f), listEntries)
		cells := p.appendProse([]int{len(p.Entries.Rows), lead}, f.ID, digest.Subject(f), f.Check, f.Summary)
		p.Findings = append(p.Findings, p.appendProse(cells, evidence...))
	}
	p.Entries.Rows = append(p.Entries.Rows, p.appendProse([]int{p.store(row.tags, digest.Line)},
		row.section, row.change, row.history, row.cause, row.command, string(e.Severity), strings.Join(e.Checks(), ", "),
		e.Where(), e.Namespace, e.Title(), e.Findings[0].Workload, e.Owner(), e.Volumes(), digest.Day(e.Since), linkKey(e.Resource)))
}

// linkKey names a workload in a link, which then outlives the finding that it was made for. Its recipe must not change.
func linkKey(r result.Resource) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{r.Project, r.Location, r.Cluster, r.Namespace, r.Zone, r.Name}))
	return hex.EncodeToString(sum[:5])
}

// addAliases lets a bare id find its workload after a warning has become an outage, or the other way round.
func (p *pageData) addAliases(d *digest.Digest, open []*digest.Entry) {
	p.Aliases = map[string]int{}
	rows := make(map[result.Resource]int, len(open))
	for i, e := range open {
		rows[e.Resource] = i
		for _, f := range e.Findings {
			ids := []string{f.PreviousID}
			if f.Exposes {
				ids = append(ids, f.IDUnder("disk-attach-rejected"), f.IDUnder("disk-pool-incompatible"))
			}
			for _, id := range ids {
				if id != "" && id != f.ID {
					p.Aliases[id] = i
				}
			}
		}
	}
	for _, f := range digest.Pointers(d.Resolved) {
		if i, ok := rows[f.Resource()]; ok {
			p.Aliases[f.ID] = i
		}
	}
}

func (p *pageData) addScripts(open []*digest.Entry, causes map[*digest.Entry][]string) {
	p.Scripts = map[int][2]string{}
	room := pageScriptBytes
	for i, e := range open {
		if causes[e] != nil && room > 0 {
			s := e.Script()
			p.Scripts[i], room = [2]string{s.Todo, s.Commands}, room-len(s.Todo)-len(s.Commands)
		}
	}
}

// addFixes gives room to outages, then to one of each problem, and then to the repeats.
func (p *pageData) addFixes(open []*digest.Entry) {
	rows := make(map[*digest.Entry]int, len(open))
	for i, e := range open {
		rows[e] = i
	}
	var firsts, repeats []*digest.Entry
	for _, group := range digest.Alike(open) {
		n := 1
		if group[0].Urgency == result.BrokenNow {
			n = len(group)
		}
		firsts, repeats = append(firsts, group[:n]...), append(repeats, group[n:]...)
	}
	for _, e := range append(firsts, repeats...) {
		if p.fixBytes < pageFixBytes {
			p.Fixes[rows[e]] = entryFixes{digest.Each(e.Fixes(), p.fix), digest.Each(e.OtherFixes(), p.fix)}
		}
	}
}

func script(lines []string) string { return digest.Lines(strings.Join(lines, "\n")) }

func (p *pageData) fix(fix result.Fix) pageFix {
	shown := pageFix{prose(fix.Title), digest.Each(fix.Notes, prose), script(fix.Commands), digest.Lines(fix.YAML), digest.Lines(fix.Values), ""}
	if fix.YAML != "" {
		shown.YAMLLabel = digest.YAMLLabel(fix)
	}
	p.fixBytes += len(shown.Title) + len(strings.Join(shown.Notes, "")) + len(shown.Commands) + len(shown.YAML) + len(shown.Values)
	return shown
}
