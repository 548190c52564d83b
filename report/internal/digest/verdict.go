package digest

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Tone is the verdict's colour.
type Tone string

// The tones.
const (
	Bad     Tone = "bad"
	Warn    Tone = "warn"
	Unknown Tone = "unknown"
	Good    Tone = "good"
)

// Verdict is the result in one line.
func (d *Digest) Verdict() string { return Join("; ", d.Headline(), d.Qualifiers()) }

// Headline is the verdict's first part: what was found, and how that has changed.
func (d *Digest) Headline() string {
	if changes := d.Changes(); changes != "" && d.alarms() != "" {
		return d.Found() + " (" + changes + ")"
	}
	return d.Found()
}

// Found is the headline without the changes.
func (d *Digest) Found() string {
	found, _ := d.headline()
	return found
}

// Qualifiers is the rest of the verdict: what was not checked, and what is not open. It may be empty.
func (d *Digest) Qualifiers() string {
	var interrupted, narrowed string
	// A run that could read nothing is stored as a partial run too, though nothing stopped it.
	if d.Run.Interrupts != "" && d.Summary.Clusters > 0 {
		interrupted = "interrupted run"
	}
	if d.Run.Narrowed {
		narrowed = "narrowed run"
	}
	return Join("; ", d.uncovered(), d.Unjudged(), tally(len(d.ResolvedEntries), "resolved"), d.suppressed(), d.left(), interrupted, narrowed, d.checksOff())
}

// suppressed counts findings, not workloads, since a suppression is for findings.
func (d *Digest) suppressed() string {
	severe := 0
	for _, f := range Pointers(d.Suppressed) {
		if f.Severity.AtLeast(result.High) {
			severe++
		}
	}
	if severe == 0 {
		return tally(len(d.Suppressed), "suppressed")
	}
	return Number(len(d.Suppressed)) + " suppressed (" + Number(severe) + " high or critical)"
}

// Tone says how worrying the verdict is.
func (d *Digest) Tone() Tone {
	_, tone := d.headline()
	return tone
}

func (d *Digest) headline() (string, Tone) {
	if d.Plan != nil {
		return d.planHeadline()
	}
	alarms := d.alarms()
	switch {
	case len(d.Sections[result.BrokenNow].Entries) > 0:
		return alarms, Bad
	case alarms != "":
		return alarms, Warn
	case d.Run.DiskChecksOff:
		return "No problems in the checks that ran, but disk checks are off", Unknown
	case d.team:
		return d.teamHeadline(), Unknown
	case d.Summary.Clusters == 0:
		return "No cluster was audited", Unknown
	case len(d.Clusters) > 0 && !slices.ContainsFunc(d.Clusters, func(c result.Cluster) bool { return c.Read }):
		return "No cluster's volumes were read", Unknown
	case d.partial():
		return "No problems in what could be checked", Unknown
	case d.Run.Scope.Outdated:
		return "No problems in this older snapshot", Unknown
	case d.Run.Scope.Secondary && d.Run.Scope.Input != result.Demo:
		return "No problems in the part of the fleet that was audited", Unknown
	case d.unfinished():
		return "No problems today, but the migration is not finished", Unknown
	}
	return "All clear: " + Count(d.Summary.Clusters, "cluster") + " and " + Count(d.Summary.Volumes, "volume") + " audited", Good
}

// teamHeadline is never "All clear": which volumes are a team's is not always known, so neither is whether all were judged.
func (d *Digest) teamHeadline() string {
	switch {
	case d.Summary.Clusters == 0 && len(d.Resolved)+len(d.Suppressed)+len(d.Findings)+d.Summary.UnknownVolumes == 0:
		return "Nothing of your team was audited"
	case d.Run.Narrowed:
		return "Only part of the fleet was audited"
	case d.partial():
		return "No problems in what could be checked"
	}
	// The team may have projects that no run has been told of, so it is told where this one looked.
	projects := Each(d.Projects, func(p result.Project) string { return p.ID })
	return Join(" in ", "No problems found", Clip(Some(projects, namedProjects), 200))
}

// namedProjects is how many of a team's projects its verdict names.
const namedProjects = 3

// namedChecks is how many of the checks that are off the verdict names. Caveats then names them all.
const namedChecks = 6

func (d *Digest) checksOff() string {
	if len(d.Run.ChecksOff) == 0 {
		return ""
	}
	return Count(len(d.Run.ChecksOff), "check") + " off: " + Clip(Some(d.Run.ChecksOff, namedChecks), 300)
}

func (d *Digest) partial() bool {
	return d.uncovered() != "" || d.Unjudged() != "" || d.Run.Interrupts != ""
}

// alarms counts the open entries above info, as in "1 workload broken now, 2 workloads will break".
func (d *Digest) alarms() string {
	var counts []string
	for _, s := range d.Sections[:result.ForInformation] {
		if len(s.Entries) > 0 {
			counts = append(counts, CountEntries(s.Entries)+" "+strings.ToLower(s.Title))
		}
	}
	return Join(", ", counts...)
}

// Changes counts what differs from the last run, as in "1 new cause, 2 new, 1 worse". It may be empty.
func (d *Digest) Changes() string {
	if d.WhatIf {
		return ""
	}
	changes := map[Change]int{}
	for _, e := range d.Entries() {
		if e.NewCause == nil && e.Urgency != result.ForInformation {
			changes[e.Change]++
		}
	}
	var causes string
	if n := len(slices.DeleteFunc(slices.Clone(d.Causes), func(c *Cause) bool { return !c.New })); n > 0 {
		causes = Count(n, "new cause")
	}
	if d.Run.Previous == "" { // With nothing to compare with, everything is new.
		causes, changes[New] = "", 0
	}
	words := []string{causes}
	for _, change := range []Change{New, Worse, Better, NotSeen} {
		words = append(words, tally(changes[change], string(change)))
	}
	return Join(", ", words...)
}

// uncoveredPlaces returns the places that have a gap which a verdict depends on.
func (d *Digest) uncoveredPlaces() []result.Place {
	var places []result.Place
	seen := map[result.Place]bool{}
	for _, gap := range d.Gaps {
		for _, row := range gap.rows {
			if !seen[row.Place] && !row.Optional {
				seen[row.Place], places = true, append(places, row.Place)
			}
		}
	}
	return places
}

// uncovered says how much of the scope has a gap. It is empty when none has.
func (d *Digest) uncovered() string {
	clusters, projects, rest := 0, 0, ""
	for _, place := range d.uncoveredPlaces() {
		switch {
		case place.Cluster != "":
			clusters++
		case place.Project != "":
			projects++
		default:
			rest = "part of the fleet"
		}
	}
	switch places := Join(" and ", counted(clusters, "cluster"), counted(projects, "project"), rest); {
	case places != "":
		return places + " not fully checked"
	case !d.Run.Complete:
		return "incomplete run"
	}
	return ""
}

// Incomplete names what may be missing from a list of the result's volumes. It is empty when nothing is.
func (d *Digest) Incomplete() string {
	return Join("; ", Join(": ", d.uncovered(), Some(Each(d.uncoveredPlaces(), Place), namedPlaces)), d.Unjudged())
}

func tally(n int, what string) string {
	if n == 0 {
		return ""
	}
	return Number(n) + " " + what
}
