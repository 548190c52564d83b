// Package digest decides what a result says, so that every format says the same: the verdict,
// the order of the findings, and the gaps. Its text is plain and untrusted; each format escapes it.
package digest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Section holds the open entries of one urgency: the news first, then the worst, then workloads before other resources.
type Section struct {
	Title   string
	Entries []*Entry
}

// Digest is a result, arranged for reading. It points into the result and copies no finding.
type Digest struct {
	*result.Result
	// Sections is indexed by urgency. Reports put the causes after the first.
	Sections [result.ForInformation + 1]Section
	Causes   []*Cause
	// ResolvedEntries leaves out a problem that the same workload still has on another volume.
	ResolvedEntries []*Entry
	Gaps            []*Gap
	// WhatIf is set when the findings are those of a change that has not been made.
	WhatIf bool
	// team is set when the result is one team's share, which says nothing of the fleet's size.
	team    bool
	planned []*Planned
}

// Of arranges a whole result.
func Of(r *result.Result) *Digest {
	d := &Digest{Result: r, Gaps: groupGaps(r.Coverage), WhatIf: r.Plan != nil, Sections: [...]Section{
		result.BrokenNow:      {Title: "Broken now"},
		result.WillBreak:      {Title: "Will break"},
		result.ToReview:       {Title: "To review"},
		result.ForInformation: {Title: "For information"},
	}}
	if d.WhatIf {
		d.Sections[result.WillBreak].Title = "Would break"
	}
	if r.Plan != nil && !r.Plan.Beside {
		d.Sections[result.WillBreak].Title = "In the way"
	}
	for _, gap := range d.Gaps {
		gap.Remedy = cmp.Or(gap.Remedy, gap.generalRemedy(r.Run.Scope))
	}
	entries := entriesOf(shownFindings(r))
	d.ResolvedEntries = compareAll(entries, Pointers(r.Resolved))
	d.findCauses(entries)
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		return cmp.Or(trueFirst(a.News(), b.News()), trueFirst(a.NewCause != nil, b.NewCause != nil),
			trueFirst(a.Change == Better, b.Change == Better), a.Severity.Compare(b.Severity), trueFirst(a.IsWorkload(), b.IsWorkload()))
	})
	for _, e := range entries {
		d.Sections[e.Urgency].Entries = append(d.Sections[e.Urgency].Entries, e)
	}
	return d
}

// OfTeam arranges a result that was cut down to one team's share.
func OfTeam(r *result.Result) *Digest {
	d := Of(r)
	d.team = true
	return d
}

// Entries returns every open entry, in the order of the sections.
func (d *Digest) Entries() []*Entry {
	return slices.Concat(Each(d.Sections[:], func(s Section) []*Entry { return s.Entries })...)
}

// SuppressedEntries groups the suppressed findings by workload and reason.
func (d *Digest) SuppressedEntries() []*Entry {
	var entries []*Entry
	for _, findings := range Group(Pointers(d.Suppressed), Suppression) {
		entries = append(entries, entriesOf(findings)...)
	}
	return entries
}

// GoneEntries groups the findings that were dropped unseen.
func (d *Digest) GoneEntries() []*Entry { return entriesOf(Pointers(d.Gone)) }

// About says which run this is and what it covered.
func (d *Digest) About() string {
	at := d.Run.AsOf
	if at.IsZero() {
		at = d.Run.StartedAt
	}
	run := Join(" ", "Run", d.Run.ID) + ", as of " + at.UTC().Format("2006-01-02 15:04 UTC")
	if d.Run.Previous != "" {
		run += ", compared with run " + d.Run.Previous
	}
	if d.team {
		return run + ". This report holds only your team's share."
	}
	s := d.Summary
	return fmt.Sprintf("%s. In scope: %s, %s, %s, %s.", run, Count(s.Projects, "project"),
		Count(s.Clusters, "cluster"), Count(s.NodePools, "node pool"), Count(s.Volumes, "volume"))
}

// Caveats says, in sentences, why the run may not stand for the whole fleet.
func (d *Digest) Caveats() []string {
	var caveats []string
	if d.Run.Interrupts != "" {
		caveats = append(caveats, "Run "+d.Run.Interrupts+" was interrupted, or could read nothing. This is what it had audited by then.")
	}
	if d.Run.Narrowed {
		caveats = append(caveats, "This run was narrowed to part of the fleet. It says nothing of the rest.")
	}
	if len(d.Run.ChecksOff) > namedChecks {
		caveats = append(caveats, "These checks are off: "+Join(", ", d.Run.ChecksOff...)+".")
	}
	return caveats
}

// Unjudged says how many volumes got no verdict. It is empty when all did.
func (d *Digest) Unjudged() string {
	if d.Summary.UnknownVolumes == 0 {
		return ""
	}
	return Count(d.Summary.UnknownVolumes, "volume") + " could not be judged"
}
