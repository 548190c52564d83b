package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Compare sets a run against the last one of its scope, and decides whether it is the main scope: the one whose reports
// lie at the top of --out. main is that scope's last result, and own the last of the run's own scope if that is another.
// Either may be nil. A scope's first run is compared with the main scope's last.
func (c Comparison) Compare(r, main, own *result.Result) {
	scope := &r.Run.Scope
	last := main
	switch {
	case main == nil:
	case c.SameScope(r, main):
		main.Run.Scope.Key = scope.Key // The first release did not store it.
	case isDemo(main) || main.Run.Previous == "" && main.Summary.Clusters == 0 && scope.Input != result.Demo:
		main, last = nil, own // It holds nothing of a real fleet.
	default:
		if own != nil || scope.Input == result.Demo {
			last = own
		}
		scope.Secondary = !c.takesOver(r, main, own)
	}
	for _, stored := range []*result.Result{main, last} {
		if stored != nil && scope.Input == result.Snapshot && r.Run.AsOf.Before(stored.Run.AsOf) && !scope.Outdated {
			scope.Outdated, scope.Secondary = true, true
			r.Notices = append(r.Notices, fmt.Sprintf(
				"This snapshot is older than run %s, as of %s. It is not published, and is not added to the history.",
				stored.Run.ID, stored.Run.AsOf.UTC().Format("2006-01-02 15:04 UTC")))
		}
	}
	if last == nil {
		last = &result.Result{Run: result.Run{Scope: result.Scope{Key: scope.Key}}}
	}
	r.Run.Previous, r.Run.Narrowed = last.Run.ID, scope.Secondary || c.Filtered
	if scope.BranchedFrom = last.Run.Scope.Key; scope.BranchedFrom == scope.Key {
		scope.BranchedFrom, r.Trend = last.Run.Scope.BranchedFrom, last.Trend
	}
	if scope.Secondary {
		r.Fleet = cmp.Or(main, last).Fleet
	} else {
		r.Fleet = c.fleet(r, main)
		if main != nil {
			r.Trend = joinTrends(main.Trend, r.Trend)
		}
	}
	c.compareFindings(r, last)
	for _, list := range [][]result.Finding{r.Findings, r.Resolved, r.Gone, r.OutOfScope} {
		slices.SortFunc(list, result.Compare)
	}
	markNewGaps(r, last)
}

// KubernetesOnly reports whether a run knows its clusters only from their API servers, as with a kubeconfig or kubectl's output.
func KubernetesOnly(r *result.Result) bool {
	described := func(c result.Cluster) bool { return !c.PoolsUnread }
	failed := func(row result.Coverage) bool {
		return row.Source == result.ClusterList && row.Status == result.Failed && row.Subject == ""
	}
	return len(r.Clusters) > 0 && !slices.ContainsFunc(r.Clusters, described) && !slices.ContainsFunc(r.Coverage, failed)
}

func isDemo(r *result.Result) bool { return r.Run.Scope.Input == result.Demo }

// lastRun is when a main scope last ran. In the first release a narrowed run could lie on top of it.
func lastRun(main *result.Result) time.Time {
	if main.Fleet != nil {
		return main.Fleet.At
	}
	return main.Run.AsOf
}

// SameScope reports whether a stored result belongs to the run's scope.
func (c Comparison) SameScope(r, stored *result.Result) bool {
	scope := r.Run.Scope
	if stored.Run.Scope.Key != "" {
		return stored.Run.Scope.Key == scope.Key
	}
	// The first release stored the settings, but not the input.
	if stored.Fleet == nil || stored.Fleet.Scope != scope.Settings {
		return false
	}
	switch scope.Input {
	case result.Demo, result.Kubeconfig:
		return len(stored.Clusters) > 0 && !slices.ContainsFunc(stored.Clusters, func(then result.Cluster) bool {
			return !slices.ContainsFunc(r.Clusters, func(now result.Cluster) bool { return now.Place == then.Place })
		})
	case result.Snapshot:
		wasLive := c.NamesProjects && stored.Run.Scope.Input == result.Live
		return !wasLive && KubernetesOnly(r) == KubernetesOnly(stored) && (len(scope.Namespaces) == 0 || stored.Run.Narrowed)
	}
	return true
}

// daysToTakeOver tells a job that was changed for good from a look by hand.
const daysToTakeOver = 3

// takesOver holds the rule: a scope becomes the main one when it leaves out nothing of that, or on the third day that it runs in its place.
// A GoneAfter of zero is how a user adopts one at once.
func (c Comparison) takesOver(r, main, own *result.Result) bool {
	if isDemo(r) || r.Run.Interrupts != "" || r.Summary.Clusters == 0 {
		return false
	}
	day := func(t time.Time) string { return t.UTC().Format(time.DateOnly) }
	days := map[string]bool{day(r.Run.AsOf): true}
	for _, point := range cmp.Or(own, &result.Result{}).Trend {
		if point.At.After(lastRun(main)) {
			days[day(point.At)] = true
		}
	}
	inItsPlace := r.Run.AsOf.Sub(lastRun(main)) > 2*longestPause(main.Trend) && !lesserInput(r, main)
	return c.covers(r, main) || inItsPlace && len(days) >= daysToTakeOver || c.GoneAfter == 0
}

// inputs lists them by how much they can hold, least first.
var inputs = []result.Input{result.Kubeconfig, result.Snapshot, result.Live}

// lesserInput reports whether the run's kind of input holds less than the main scope's. People turn to one while the job is down.
func lesserInput(r, main *result.Result) bool {
	return slices.Index(inputs, r.Run.Scope.Input) < slices.Index(inputs, main.Run.Scope.Input) || KubernetesOnly(r) && !KubernetesOnly(main)
}

// covers reports whether the run looks at all that the main scope does. One that picks from the fleet must also look at more.
func (c Comparison) covers(r, main *result.Result) bool {
	scope, mainNamespaces := r.Run.Scope, main.Run.Scope.Namespaces
	if lesserInput(r, main) || !subset(r.Run.ChecksOff, main.Run.ChecksOff) ||
		len(scope.Namespaces) > 0 && (len(mainNamespaces) == 0 || !subset(mainNamespaces, scope.Namespaces)) {
		return false
	}
	var projects []string
	for _, project := range r.Projects {
		projects = append(projects, project.ID)
	}
	if main.Fleet != nil && !subset(main.Fleet.Projects, projects) {
		return false
	}
	audited := map[result.Place]bool{}
	for _, cluster := range r.Clusters {
		audited[cluster.Place] = true
	}
	for _, cluster := range main.Clusters {
		if !audited[cluster.Place] && (scope.Input != result.Live || !c.Includes(cluster.Place)) {
			return false
		}
		delete(audited, cluster.Place)
	}
	for _, list := range [][]result.Finding{main.Findings, main.Suppressed, main.OutOfScope} {
		if slices.ContainsFunc(list, func(f result.Finding) bool { return (f.NotSeen || !f.LastSeen.Before(lastRun(main))) && !c.InScope(&f) }) {
			return false
		}
	}
	picks := c.Filtered || scope.Input == result.Kubeconfig || scope.Input == result.Snapshot && c.NamesProjects
	more := len(audited) > 0 || len(scope.Namespaces) != len(mainNamespaces) || len(r.Run.ChecksOff) < len(main.Run.ChecksOff)
	// A main scope that picks nothing has every cluster, also one that is new since it ran.
	return !picks || more && (main.Run.Narrowed || !c.Filtered)
}

func subset(some, all []string) bool { return sets.New(all...).HasAll(some...) }

// fleet describes a run of the main scope. Projects that it could not list stay in it.
func (c Comparison) fleet(r, main *result.Result) *result.Fleet {
	projects := []string{}
	if main != nil && main.Fleet != nil {
		projects = slices.DeleteFunc(append(projects, main.Fleet.Projects...), c.ProjectLeft)
	}
	for _, cluster := range r.Clusters {
		if cluster.Project != "" {
			projects = append(projects, cluster.Project)
		}
	}
	slices.Sort(projects)
	return &result.Fleet{Scope: r.Run.Scope.Settings, Projects: slices.Compact(projects), At: r.Run.AsOf}
}
