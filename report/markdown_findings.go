package report

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// detailedGroups of alike workloads get evidence and a fix, with the commands for the first of each.
	detailedGroups = 60
	// The others of a group get their commands until these take repeatBytes, and again as much for outages.
	repeatBytes = 24 << 10
	// listedEntries more get a line, and the command that prints their fix.
	listedEntries = 200
	// detailedCauses get their stopgap, for listEntries clusters each.
	detailedCauses = 10
	// With up to fewEntries open, there is room for the other ways out too.
	fewEntries = 25
	// otherCommands is the longest of those that is written out.
	otherCommands = 30
	// entryLines bounds each list within an entry: its problems, evidence and fixes.
	entryLines = 10
)

// room is what a report has left for workloads.
type room struct{ groups, bytes, lines int }

// take returns how many workloads of a group get their commands.
func (r *room) take(group digest.Repeats) int {
	if r.groups == 0 {
		return 0
	}
	r.groups--
	n := 1
	for ; n < len(group) && r.bytes > 0; n++ {
		for _, fix := range group[n].Fixes() {
			r.bytes -= len(script(fix.Commands))
		}
		r.bytes -= len(memberTitle(group[n]))
	}
	return n
}

// findings writes the outages, then the causes, then the other workloads.
func (m markdown) findings() {
	left := room{detailedGroups, repeatBytes, listedEntries}
	withOthers := len(m.Entries()) <= fewEntries
	for urgency, section := range m.Sections {
		if len(section.Entries) > 0 {
			m.heading(2, section.Title+": "+digest.CountEntries(section.Entries))
		}
		var rest []*digest.Entry
		for _, group := range digest.Alike(section.Entries) {
			n := left.take(group)
			if n > 0 {
				m.repeats(group, n, withOthers)
			}
			rest = append(rest, group[n:]...)
		}
		listed := digest.UpTo(rest, left.lines)
		left.lines -= len(listed)
		m.inBrief(listed)
		m.inNumbers(rest[len(listed):])
		if result.Urgency(urgency) == result.BrokenNow {
			m.causes()
			left.bytes = repeatBytes
		}
	}
}

func (m markdown) causes() {
	if len(m.Causes) == 0 {
		return
	}
	m.heading(2, "Causes")
	shown := digest.UpTo(m.Causes, detailedCauses)
	for _, cause := range shown {
		m.heading(3, cause.Title())
		m.block(escape(cause.Summary()))
		remedies := cause.Remedies()
		if n := len(cause.Clusters); n > 1 && (len(remedies) == 0 || len(remedies[0].Commands) < n) { // Else the commands name them all.
			m.block("In " + escape(digest.Some(cause.Places(), 20)) + ".")
		}
		for _, remedy := range remedies {
			var more int
			remedy.Commands, more = digest.First(remedy.Commands, listEntries)
			m.fix(remedy.Label, remedy.Fix)
			m.more(more)
			m.snippet("In Terraform, for the pool's `node_config`:", "hcl", remedy.Terraform)
		}
		m.list(cause.Withheld(), entryLines)
	}
	if rest := m.Causes[len(shown):]; len(rest) > 0 {
		m.heading(3, digest.Count(len(rest), "more cause"))
		m.list(digest.Each(rest, (*digest.Cause).Title), listEntries)
	}
}

// repeats writes workloads that are alike: their problem and fix once, and commands for the first few.
func (m markdown) repeats(group digest.Repeats, withCommands int, withOthers bool) {
	first := group[0]
	where := first.Where()
	if places := group.Places(); len(places) > 1 {
		where = digest.Count(len(places), "cluster")
		if first.Cluster == "" {
			where = digest.Count(len(places), "project")
		}
	}
	m.heading(3, group.Title()+" · "+where)
	m.block(escape(digest.Join(" · ", m.Marks(group.Oldest()), strings.Join(first.Checks(), ", "), first.Owner())))
	leads, more := digest.First(first.Leads(), entryLines)
	for _, f := range leads {
		if len(group) > 1 {
			m.block(escape("For example, in " + first.Where() + ": " + f.Summary))
		} else {
			m.block(escape(f.Summary))
		}
		m.list(digest.Evidence(f), entryLines)
	}
	m.more(more)
	fixes, more := digest.First(first.Fixes(), entryLines)
	if len(group) == 1 {
		if volumes := first.Volumes(); len(first.Findings) > 1 && volumes != "" {
			m.block("**Volumes:** " + escape(volumes))
		}
		for _, fix := range fixes {
			m.fix("Fix", fix)
		}
	} else {
		for _, fix := range fixes {
			m.fix("Fix", result.Fix{Title: fix.Title, Notes: fix.Notes, YAML: fix.YAML, Kustomize: fix.Kustomize, Values: fix.Values})
		}
		for _, e := range group[:withCommands] {
			m.member(e, withOthers)
		}
	}
	m.more(more)
	if others := first.OtherFixes(); withOthers && len(group) == 1 {
		m.folded(others)
	} else if !withOthers && len(others) > 0 {
		titles := digest.Some(digest.Each(others, func(fix result.Fix) string { return fix.Title }), 2)
		m.block("**Other fixes:** " + escape(titles) + ". To print them: " + code(digest.Line(m.Command(first))))
	}
}

func memberTitle(e *digest.Entry) string {
	return digest.Join(" · ", e.Where(), e.Title(), e.Volumes())
}

// member writes one workload of several. Each has its own block, so that one paste does not restart them all.
func (m markdown) member(e *digest.Entry, withOthers bool) {
	m.block("**In** " + escape(memberTitle(e)))
	for _, fix := range digest.UpTo(e.Fixes(), entryLines) {
		m.commands(fix)
	}
	if withOthers {
		m.folded(e.OtherFixes())
	}
}

func (m markdown) folded(fixes []result.Fix) {
	shown, more := digest.First(fixes, entryLines)
	if len(shown) == 0 {
		return
	}
	m.block("<details><summary>Other fixes</summary>")
	for _, fix := range shown {
		// A hub has a command for each user. Half of a list of steps could do harm, so it is all or none.
		if n := len(fix.Commands); n > otherCommands {
			fix.Commands = nil
			fix.Notes = append(slices.Clip(fix.Notes), "Its "+digest.Count(n, "command")+" are on the web page and in the JSON.")
		}
		m.fix("Or", fix)
	}
	m.more(more)
	m.block("</details>")
}

func (m markdown) fix(label string, fix result.Fix) {
	m.block("**" + label + ":** " + escape(fix.Title))
	m.list(fix.Notes, listEntries)
	m.snippet("The values for Helm:", "yaml", fix.Values)
	m.commands(fix)
	m.snippet("The "+digest.YAMLLabel(fix)+":", "yaml", fix.YAML)
}

func (m markdown) snippet(label, language, text string) {
	if text != "" {
		m.block(label)
		m.block(fence(language, text))
	}
}

func (m markdown) commands(fix result.Fix) {
	if len(fix.Commands) > 0 {
		m.block(fence("sh", strings.Join(fix.Commands, "\n")))
	}
}

func (m markdown) inBrief(entries []*digest.Entry) {
	if len(entries) == 0 {
		return
	}
	m.heading(3, digest.Number(len(entries))+" more, without their commands")
	var lines []string
	for _, e := range entries {
		line := "- " + escape(digest.Join(" · ", e.Title(), e.Where(), m.Marks(e), strings.Join(e.Checks(), ", ")))
		lines = append(lines, line+". For its fix: "+code(digest.Line(m.Command(e))))
	}
	m.block(lines...)
}

func (m markdown) inNumbers(entries []*digest.Entry) {
	if len(entries) == 0 {
		return
	}
	var rows [][]string
	for _, group := range digest.Group(entries, func(e *digest.Entry) [2]string { return [2]string{e.Findings[0].Check, string(e.Severity)} }) {
		rows = append(rows, []string{group[0].Findings[0].Check, string(group[0].Severity), digest.CountEntries(group), digest.Repeats(group).Where()})
	}
	m.heading(3, digest.Number(len(entries))+" more, only counted")
	m.table("llrl", []string{"Check", "Severity", "Open", "Where"}, rows)
	m.block("result.json (`--format json`) holds them all. " +
		"For the fixes of one cluster: `fleetaudit run --project=PROJECT --cluster=CLUSTER --format=markdown`")
}

// closed lists workloads that need no action.
func (m markdown) closed(list closedList) {
	if len(list.entries) == 0 {
		return
	}
	m.heading(2, list.title+": "+digest.CountEntries(list.entries))
	if list.intro != "" {
		m.block(list.intro)
	}
	m.list(digest.Each(list.entries, list.line), listEntries)
}
