package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Standing is how reports call a cluster of a plan. The result's status calls it blocked while any data must move.
type Standing string

// The standings, in the order of the headline.
const (
	Blocked   Standing = "blocked"
	NotJudged Standing = "unknown"
	ToMove    Standing = "to move"
	ToFix     Standing = "to fix"
	Finished  Standing = "finished"
)

// Planned is a cluster of a plan.
type Planned struct {
	*result.ClusterPlan
	Standing Standing
	Wave     string
	// Left adds up its volumes that must move.
	Left result.Total
}

// Planned returns the plan's clusters in the order of the waves.
func (d *Digest) Planned() []*Planned {
	if d.Plan == nil || d.planned != nil {
		return d.planned
	}
	byPlace := map[result.Place]*Planned{}
	for _, c := range Pointers(d.Plan.Clusters) {
		byPlace[c.Place] = &Planned{ClusterPlan: c, Standing: standingOf(c)}
		d.planned = append(d.planned, byPlace[c.Place])
	}
	for _, m := range Pointers(d.Migrations) {
		if c := byPlace[m.Place]; c != nil {
			if c.Left.Add(*m); m.To.DiskType == "" {
				c.Standing = Blocked
			}
		}
	}
	for _, wave := range d.Plan.Waves {
		for _, place := range wave.Clusters {
			cmp.Or(byPlace[place], &Planned{}).Wave = wave.Name
		}
	}
	order := ClusterOrder(d.Result)
	slices.SortStableFunc(d.planned, func(a, b *Planned) int { return cmp.Compare(order[a.Place], order[b.Place]) })
	return d.planned
}

func standingOf(c *result.ClusterPlan) Standing {
	switch {
	case len(c.BlockedBy) > 0:
		return Blocked
	case c.Finished:
		return Finished
	case c.Status == result.PlanUnknown:
		return NotJudged
	case c.Status == result.PlanBlocked && len(c.Moves) == 0 && c.MigrateGiB == 0:
		return ToFix
	}
	return ToMove
}

// shownFindings leaves out what would break only if pools were changed in place, which a plan's steps never do.
func shownFindings(r *result.Result) []*result.Finding {
	findings := Pointers(r.Findings)
	if r.Plan == nil || r.Plan.Beside {
		return findings
	}
	moving, blocking := map[result.Place]bool{}, map[string]bool{}
	for _, c := range Pointers(r.Plan.Clusters) {
		moving[c.Place] = len(c.Moves) > 0
		for _, id := range c.BlockedBy {
			blocking[id] = true
		}
	}
	return slices.DeleteFunc(findings, func(f *result.Finding) bool { return moving[f.Place] && !blocking[f.ID] })
}

func (d *Digest) planHeadline() (string, Tone) {
	move := "Move to " + Clip(d.Plan.To, 80)
	if d.Plan.Beside {
		move += " beside the old pools"
	}
	if len(d.Plan.Clusters) == 0 {
		return move + ": no cluster was planned", Unknown
	}
	by := map[Standing]int{}
	for _, c := range d.Planned() {
		by[c.Standing]++
	}
	var counts []string
	for _, standing := range []Standing{Blocked, NotJudged, ToMove, ToFix, Finished} {
		if by[standing] > 0 {
			counts = append(counts, Count(by[standing], "cluster")+" "+string(standing))
		}
	}
	headline := move + ": " + strings.Join(counts, ", ")
	switch {
	case by[Blocked]+by[ToFix] > 0:
		return headline, Bad
	case by[NotJudged] > 0 || d.partial():
		return headline, Unknown
	case by[ToMove] > 0:
		return headline, Warn
	}
	return headline, Good
}

// Counts says how much of the cluster's move is left, and what could not be judged.
func (c *Planned) Counts() string {
	counts := Sized(c.Left.Count) + " to move"
	if c.Left.Volumes == 0 {
		counts = "No volume to move"
	}
	if c.IdleToMove > 0 {
		counts += ", " + Count(c.IdleToMove, "idle claim") + " among them"
	}
	if unjudged := c.UnknownVolumes - c.UnusedClaims; unjudged > 0 {
		counts += ", " + Count(unjudged, "volume") + " could not be judged"
	}
	if c.UnusedClaims > 0 {
		counts += ", " + Count(c.UnusedClaims, "claim") + " with no workload may not attach"
	}
	return counts
}

// Pools says which pools change, and to what.
func (c *Planned) Pools() []string {
	return Each(c.Moves, func(m result.PoolMove) string { return m.Pool + " from " + m.From + " to " + m.To })
}
