package history

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// spread returns the workloads for which a finding is new or worse than in the earlier ones that were the same problem.
// It is the one answer for two nights, and for a fleet before and after a change.
func (s *comparing) spread(f *result.Finding, earlier []*result.Finding) (worse []result.Exposed) {
	now := f.Exposures()
	for _, e := range now {
		covers := func(old *result.Finding) bool {
			return slices.ContainsFunc(old.Exposures(), func(was result.Exposed) bool {
				// A claim that has lost its last workload has not gained one.
				same := was.Workload == e.Workload || e.Workload == "" || old.WorkloadsUnknown || succeeds(e, was, now)
				// Each check names pools in its own sense.
				return same && was.Severity.AtLeast(e.Severity) && was.Pods >= e.Pods && (old.Check != f.Check || !s.reachesFurther(f.Place, e, was))
			})
		}
		if !slices.ContainsFunc(earlier, covers) {
			worse = append(worse, e)
		}
	}
	return worse
}

// succeeds reports whether a Job or a bare pod takes the place of one that is gone. They come and go under new names.
func succeeds(e, was result.Exposed, now []result.Exposed) bool {
	kind, _, _ := strings.Cut(e.Workload, "/")
	return (kind == "Job" || kind == "Pod") && strings.HasPrefix(was.Workload, kind+"/") &&
		!slices.ContainsFunc(now, func(other result.Exposed) bool { return other.Workload == was.Workload })
}

// reachesFurther reports whether a workload can land on more series, or on another pool.
// A pool that did not exist, in place of one that no longer does, is the same pool under another name.
func (s *comparing) reachesFurther(place result.Place, e, was result.Exposed) bool {
	added, gone := without(e.NodePools, was.NodePools), without(was.NodePools, e.NodePools)
	gone = slices.DeleteFunc(gone, func(name string) bool { return s.pools[pool{place, name}] })
	wasSafe := func(name string) bool { return s.poolsThen[pool{place, name}] }
	return len(added) > len(gone) || slices.ContainsFunc(added, wasSafe) || len(e.MachineSeries) > len(was.MachineSeries)
}

// newPools returns the finding's pools that none of the earlier ones had.
func newPools(f *result.Finding, earlier []*result.Finding) []string {
	pools := f.NodePools
	for _, old := range earlier {
		pools = without(pools, old.NodePools)
	}
	return pools
}

// without returns the names that others does not hold. Both are sorted.
func without(names, others []string) (rest []string) {
	for _, name := range names {
		if _, found := slices.BinarySearch(others, name); !found {
			rest = append(rest, name)
		}
	}
	return rest
}

type pool struct {
	result.Place
	name string
}

func poolsOf(r *result.Result) map[pool]bool {
	pools := map[pool]bool{}
	for i := range r.NodePools {
		pools[pool{r.NodePools[i].Place, r.NodePools[i].Name}] = true
	}
	return pools
}
