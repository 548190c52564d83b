// Package history compares a result with an earlier one, and applies suppressions.
package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Audit says what the audit behind a result looked at.
type Audit interface {
	// InScope is false for a finding that the run's settings leave out.
	InScope(*result.Finding) bool
	// Checked is true when the finding's check ran on its subject, and came to an answer.
	Checked(*result.Finding) bool
	// ProjectLeft is true for a project that the run's scope no longer holds.
	ProjectLeft(project string) bool
	// Deleted is true for a cluster that a whole list of its project's clusters lacks.
	Deleted(cluster result.Place) bool
	// SourcesOf names all that a check reads, as the coverage does.
	SourcesOf(check string) []string
	// SameProblem is true when two checks tell of one problem at different stages, such as a warning and its outage.
	SameProblem(a, b string) bool
}

// Diff compares a cluster's findings and pools before a change with its audit after it, as Compare does two runs.
// It uses that audit up. A finding that has spread is told of the workload that the change makes worse.
func Diff(findings []result.Finding, pools []result.NodePool, after *result.Result, audit Audit) (added, resolved []result.Finding) {
	c := Comparison{Audit: audit, Includes: func(result.Place) bool { return true }, ofChange: true}
	c.compareFindings(after, &result.Result{Findings: findings, NodePools: pools})
	added = slices.DeleteFunc(after.Findings, func(f result.Finding) bool { return !f.IsNews() })
	for i := range added {
		if f := &added[i]; f.Spread != nil {
			lead := slices.MinFunc(f.Spread, func(a, b result.Exposed) int {
				return result.Compare(result.Finding{Severity: a.Severity}, result.Finding{Severity: b.Severity})
			})
			f.Workload, f.Owner, f.Severity, f.Summary = lead.Workload, lead.Owner, lead.Severity, lead.Summary
		}
	}
	return added, after.Resolved
}

// Comparison holds what a run is compared by.
type Comparison struct {
	Audit
	// Includes applies the scope's names and patterns to a cluster or project.
	Includes func(result.Place) bool
	// Filtered is set when the run names clusters or namespaces.
	Filtered bool
	// NamesProjects is set when it names projects, folders or organizations.
	NamesProjects bool
	GoneAfter     time.Duration
	ofChange      bool
}

// InScope is false for a finding that the run's checks, names or patterns leave out.
func (c Comparison) InScope(f *result.Finding) bool { return c.Audit.InScope(f) && c.Includes(f.Place) }

// comparing is one comparison under way.
type comparing struct {
	Comparison
	r         *result.Result
	then, now *reading
	volumes   *volumes
	// pools and poolsThen hold those that exist, where the result lists them.
	pools, poolsThen map[pool]bool
	// branched is set when the earlier result is another scope's.
	branched       bool
	kubernetesOnly bool
}

// compareFindings marks findings as new, ongoing or resolved, and carries over those that the run could not check.
func (c Comparison) compareFindings(r, last *result.Result) {
	s := &comparing{Comparison: c, r: r, then: newReading(last, c), now: newReading(r, c), volumes: &volumes{rows: r.Volumes}}
	s.branched, s.kubernetesOnly = last.Run.Scope.BaseKey() != r.Run.Scope.BaseKey(), KubernetesOnly(r)
	s.pools, s.poolsThen = poolsOf(r), poolsOf(last)
	raised := make(map[string]int, len(r.Findings))
	for i := range r.Findings {
		f := &r.Findings[i]
		if raised[f.ID] = i; f.BrokenNow {
			f.BrokenSince = r.Run.AsOf
		}
	}
	// earlier holds, for each finding of this run, the same problem as the last run had it.
	earlier := make([][]*result.Finding, len(r.Findings))
	var unraised []*result.Finding
	setAside := map[*result.Finding]bool{}
	for n, list := range [][]result.Finding{last.OutOfScope, last.Findings, last.Suppressed} {
		for i := range list {
			old := &list[i]
			if i, ok := raised[old.ID]; ok {
				earlier[i] = append(earlier[i], old)
			} else {
				unraised, setAside[old] = append(unraised, old), n == 0
			}
		}
	}
	unraised = s.matchAcrossIDs(unraised, earlier)

	open, kept := r.Findings[:0], map[*result.Finding]bool{}
	for i, f := range r.Findings {
		// With less read, an outage can look like the warning that came before it.
		at := slices.IndexFunc(earlier[i], func(old *result.Finding) bool { return !f.BrokenNow && s.outageUnseen(old, f.ID) })
		if at < 0 {
			open = append(open, s.continued(f, earlier[i]))
		} else if old := earlier[i][at]; !kept[old] {
			kept[old], unraised = true, append(unraised, old)
		}
	}
	r.Findings = open
	for _, old := range unraised {
		s.file(*old, setAside[old])
	}
}

// outageUnseen reports whether an outage may still be under way, although the run raised only the finding with this id.
func (s *comparing) outageUnseen(old *result.Finding, id string) bool {
	if !old.BrokenNow || !s.InScope(old) || old.LastSeen.After(s.r.Run.AsOf) {
		return false
	}
	rested := s.withSources(*old)
	lacking, mayReturn := s.lacking(&rested)
	return lacking && (mayReturn || !s.overdue(old)) || old.ID != id && !s.Checked(&rested)
}

// continued gives a finding the history of the earlier ones that were the same problem.
func (s *comparing) continued(f result.Finding, earlier []*result.Finding) result.Finding {
	if len(earlier) == 0 {
		return f
	}
	worst := slices.MinFunc(earlier, func(a, b *result.Finding) int {
		switch {
		case a.BrokenNow == b.BrokenNow:
			return result.Compare(*a, *b)
		case a.BrokenNow:
			return -1
		}
		return 1
	})
	f.Status = result.Ongoing
	f.FirstSeen = slices.MinFunc(earlier, func(a, b *result.Finding) int { return a.FirstSeen.Compare(b.FirstSeen) }).FirstSeen
	// The first release let an annotation hide an outage, so nobody has been told of it.
	wasHidden := isUrgent(&f) && worst.Suppression != nil && worst.Suppression.By == result.ByAnnotation
	// An outage names only the pod that is stuck, and a run that read less may have missed a pool or a workload.
	if !f.BrokenNow && !worst.BrokenNow && !s.branched && !s.readMore(worst) {
		if f.Spread = s.spread(&f, earlier); f.Spread != nil {
			f.NewNodePools = newPools(&f, earlier)
		}
	}
	if !worst.Severity.AtLeast(f.Severity) || f.BrokenNow && !worst.BrokenNow || wasHidden || f.Spread != nil {
		f.Was = worst.Severity
	}
	if f.BrokenNow && worst.BrokenNow {
		f.BrokenSince = cmp.Or(worst.BrokenSince, worst.FirstSeen)
	}
	if worst.ID != f.ID {
		f.PreviousID = worst.ID
	}
	if !s.branched {
		f.RestsOn = s.stillRestsOn(&f, worst)
	}
	return f
}

func (s *comparing) overdue(old *result.Finding) bool {
	return s.r.Run.AsOf.Sub(old.LastSeen) >= s.GoneAfter
}

// file decides what becomes of a finding that the run did not raise.
func (s *comparing) file(old result.Finding, wasOutOfScope bool) {
	r := s.r
	old = s.withSources(old)
	old.Status, old.Was, old.NewNodePools, old.PreviousID = result.Ongoing, "", nil, ""
	left := s.ProjectLeft(old.Project)
	// A project that is not listed may have been deleted, or may never have been in this scope.
	outside := !s.InScope(&old) || left && (s.branched || wasOutOfScope)
	// notSeen keeps it open. One that no later run can be expected to check is dropped in the end.
	notSeen := func(expires bool) {
		old.NotSeen = true
		if expires && s.overdue(&old) {
			r.Gone = append(r.Gone, closed(old))
		} else {
			r.Findings = append(r.Findings, old)
		}
	}
	lacking, mayReturn := s.lacking(&old)
	switch {
	case old.LastSeen.After(r.Run.AsOf), outside && (r.Run.Scope.Secondary || !s.overdue(&old)):
		r.OutOfScope = append(r.OutOfScope, old)
	case outside, left:
		notSeen(true)
	case lacking:
		notSeen(!mayReturn)
	case !s.Checked(&old):
		notSeen(r.Run.Scope.Input == result.Kubeconfig && r.Run.Complete)
	case s.volumes.podAway(&old), s.rejectionExpired(&old):
		old.BrokenNow, old.BrokenSince = false, time.Time{}
		notSeen(true)
	default:
		old.NotSeen, old.BrokenNow, old.BrokenSince = false, false, time.Time{}
		r.Resolved = append(r.Resolved, closed(old))
	}
}

func closed(f result.Finding) result.Finding {
	f.Fixes, f.Suppression, f.RestsOn = nil, nil, nil
	return f
}

// rejectionExpired reports whether a warning rested on an attach error that is no longer there to read,
// while volumes of its type can still land on that series.
func (s *comparing) rejectionExpired(old *result.Finding) bool {
	return old.LearnedFrom != nil && s.volumes.find(old) != nil && slices.ContainsFunc(s.r.Exposure, func(cell result.Exposure) bool {
		return cell.DiskType == old.DiskType && slices.Contains(old.MachineSeries, cell.Series) && cell.No == 0
	})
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
