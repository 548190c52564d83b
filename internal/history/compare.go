// Package history compares a result with the last one, and applies suppressions.
package history

import (
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// trendLength is how many runs the trend keeps.
const trendLength = 90

// Sight says what this run looked at.
type Sight interface {
	// Asked is false for a finding that the run's settings leave out.
	Asked(*result.Finding) bool
	// Saw is true when the run would have raised the finding if it still held.
	Saw(*result.Finding) bool
	// Vanished is true for a project that the run's scope no longer holds.
	Vanished(project string) bool
}

// Comparison holds what a run is compared by.
type Comparison struct {
	Sight
	// Scope is the same for runs with the same scope settings.
	Scope string
	// Filtered is set when the run names clusters or namespaces.
	Filtered  bool
	GoneAfter time.Duration
}

// Apply marks findings as new, ongoing or resolved against the last result, which may be nil,
// and carries over those that the run could not see.
func (c Comparison) Apply(r, last *result.Result) {
	if last == nil {
		last = new(result.Result)
	}
	earlier := slices.Concat(last.Findings, last.Suppressed, last.OutOfScope)
	narrower := c.narrower(r, last.Fleet, earlier)
	r.Run.Previous, r.Run.Narrowed, r.Fleet = last.Run.ID, narrower || c.Filtered, last.Fleet
	if !narrower {
		r.Fleet = c.fleet(r, last.Fleet)
	}
	open := make(map[string]int, len(r.Findings))
	for i, f := range r.Findings {
		open[f.ID] = i
	}
	for _, old := range earlier {
		if i, ok := open[old.ID]; ok {
			f := &r.Findings[i]
			f.Status, f.FirstSeen = result.Ongoing, old.FirstSeen
			if !old.Severity.AtLeast(f.Severity) {
				f.Was = old.Severity
			}
			continue
		}
		c.place(r, old, narrower)
	}
	for _, list := range [][]result.Finding{r.Findings, r.Resolved, r.Gone, r.OutOfScope} {
		slices.SortFunc(list, result.Compare)
	}
	markNewGaps(r, last)
	r.Trend = last.Trend
}

// fleet describes a run that stands for the fleet. Projects that it could not list stay in it.
func (c Comparison) fleet(r *result.Result, last *result.Fleet) *result.Fleet {
	projects := []string{}
	if last != nil {
		projects = slices.DeleteFunc(append(projects, last.Projects...), c.Vanished)
	}
	for _, project := range r.Projects {
		projects = append(projects, project.ID)
	}
	slices.Sort(projects)
	return &result.Fleet{Scope: c.Scope, Projects: slices.Compact(projects), At: r.Run.AsOf}
}

// narrower reports whether the run leaves out some of what the fleet's own runs cover.
// A smaller scope that stays for GoneAfter becomes the fleet.
func (c Comparison) narrower(r *result.Result, fleet *result.Fleet, earlier []result.Finding) bool {
	if fleet == nil || fleet.Scope == c.Scope || r.Run.AsOf.Sub(fleet.At) >= c.GoneAfter {
		return false
	}
	lacks := func(id string) bool {
		return !slices.ContainsFunc(r.Projects, func(project result.Project) bool { return project.ID == id })
	}
	return c.Filtered || slices.ContainsFunc(fleet.Projects, lacks) ||
		slices.ContainsFunc(earlier, func(f result.Finding) bool { return !c.Asked(&f) && !f.LastSeen.Before(fleet.At) })
}

// place files a finding that the run did not raise.
func (c Comparison) place(r *result.Result, old result.Finding, narrower bool) {
	old.Status, old.Was = result.Ongoing, ""
	outside, vanished := !c.Asked(&old), c.Vanished(old.Project)
	switch {
	case narrower && (outside || vanished), old.LastSeen.After(r.Run.AsOf): // An older view cannot speak for a later one.
		r.OutOfScope = append(r.OutOfScope, old)
	case (outside || vanished) && r.Run.AsOf.Sub(old.LastSeen) >= c.GoneAfter:
		old.NotSeen, old.Fixes, old.Suppression = true, nil, nil
		r.Gone = append(r.Gone, old)
	case outside:
		r.OutOfScope = append(r.OutOfScope, old)
	case c.Saw(&old):
		old.NotSeen, old.BrokenNow, old.Fixes, old.Suppression = false, false, nil, nil
		r.Resolved = append(r.Resolved, old)
	default:
		old.NotSeen = true
		r.Findings = append(r.Findings, old)
	}
}

func markNewGaps(r, last *result.Result) {
	type gap struct {
		result.Place
		source, subject string
	}
	known := map[gap]bool{}
	for _, row := range last.Coverage {
		if row.Gap {
			known[gap{row.Place, row.Source, row.Subject}] = true
		}
	}
	for i, row := range r.Coverage {
		r.Coverage[i].New = row.Gap && !known[gap{row.Place, row.Source, row.Subject}]
	}
}

// ExtendTrend adds the run to the trend, unless it is narrowed. Call it after suppressing.
func ExtendTrend(r *result.Result) {
	if r.Run.Narrowed {
		return
	}
	counts := map[result.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	r.Trend = append(r.Trend, result.TrendPoint{
		RunID: r.Run.ID, At: r.Run.AsOf, Complete: r.Run.Complete,
		Critical: counts[result.Critical], High: counts[result.High], Medium: counts[result.Medium], Low: counts[result.Low],
		Progress: r.Progress,
	})
	r.Trend = r.Trend[max(0, len(r.Trend)-trendLength):]
}
