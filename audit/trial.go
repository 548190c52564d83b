package audit

import (
	"slices"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// changeSource is the source of the coverage rows for the parts of a change that could not be judged.
const changeSource = "change"

// ForChange returns an auditor with the checks that can judge a changed cluster.
func (a *Auditor) ForChange() *Auditor {
	return a.only(func(check *checks.Check) bool { return a.judgesChanges(check) && !check.GateOnly })
}

// judgesChanges holds for a check that finds a volume that would break even when it is switched off,
// so that a setting for the nightly report opens no gate.
func (a *Auditor) judgesChanges(check *checks.Check) bool {
	return check.Breaks || check.Predicts && a.enabled(check)
}

func (a *Auditor) only(keep func(*checks.Check) bool) *Auditor {
	narrowed := *a
	narrowed.options.Target, narrowed.to, narrowed.optional = "", nil, nil // Progress is a matter of the fleet as it is.
	narrowed.checks = slices.DeleteFunc(slices.Clone(checks.All), func(check *checks.Check) bool { return !keep(check) })
	return &narrowed
}

// Trial audits a fleet as it is, and as it would be after a change. It is safe for concurrent use.
type Trial struct {
	change        change.Change
	before, after *Records

	mu       sync.Mutex
	unknowns map[result.Place][]result.Coverage
}

// Try begins a trial of the change. The auditor should come from ForChange.
func (a *Auditor) Try(view View, c change.Change) *Trial {
	return &Trial{change: c, before: a.Begin(view), after: a.Begin(view), unknowns: map[result.Place][]result.Coverage{}}
}

// AddScope is as for Records.
func (t *Trial) AddScope(scope inventory.Scope) { t.before.AddScope(scope) }

// AddProject is as for Records.
func (t *Trial) AddProject(project *inventory.Project) { t.before.AddProject(project) }

// AddCluster reduces the cluster both ways.
func (t *Trial) AddCluster(cluster *inventory.Cluster) {
	asks := placement.NewAsks()
	before := t.before.reduce(cluster, asks)
	place, changed := record.PlaceOf(cluster.Key), cluster
	var unknowns []change.Unknown
	var rows []result.Coverage
	if crash := guarded(func() { changed, unknowns = t.change.Apply(cluster) }); crash != "" {
		rows = append(rows, crashed(place, changeSource, crash))
	}
	for _, unknown := range unknowns {
		rows = append(rows, result.Coverage{
			Place: place, Source: changeSource, Subject: unknown.Subject, Status: result.Skipped, Gap: true,
			Reason: unknown.Reason, Remedy: unknown.Remedy,
		})
	}
	after := t.after.reduce(changed, asks)
	checks.KeepRegressions(before, after)
	checks.KeepRegressions(before, before)
	t.before.keepCluster(before)
	t.after.keepCluster(after)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unknowns[place] = rows
}

// beginAfter judges the changed fleet by what today's has shown, since a change removes attachments but not what they proved.
func (t *Trial) beginAfter() *conclusion {
	t.after.scope, t.after.projects = t.before.scope, t.before.projects
	c := t.after.begin(t.before.learn())
	t.noteMachinesBefore(c.judge)
	for _, rows := range t.unknowns {
		c.Result.Coverage = append(c.Result.Coverage, rows...)
	}
	return c
}

// withoutOutages makes every finding a prediction: nothing is broken by a change that has not been made.
func withoutOutages(outcome *Outcome) *Outcome {
	for i := range outcome.Result.Findings {
		outcome.Result.Findings[i].BrokenNow = false
	}
	return outcome
}
