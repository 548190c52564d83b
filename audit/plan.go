package audit

import (
	"slices"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/guide"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const notChecked = "Whether the zones have the machines in stock. Only a reservation assures that."

// beyondSteps holds the checks whose findings no step of a plan ends.
var beyondSteps = []string{checks.PoolUnmovable, checks.TooManyDisks, checks.QuotaShort.ID}

// Plan audits a fleet as it would be with new machine types, and says what each cluster's move takes.
// It is a Collector, and safe for concurrent use.
type Plan struct {
	to            change.MachineTypes
	before, after *Records

	mu sync.Mutex
	// surveys has no entry for a cluster whose survey failed.
	surveys map[result.Place]*guide.Survey
	crashes []result.Coverage
}

// ForPlan returns an auditor with the disk checks that can judge a change, and that of quota.
func (a *Auditor) ForPlan() *Auditor {
	return a.only(func(check *checks.Check) bool {
		return check.JudgesDisks() && a.judgesChanges(check) && !check.GateOnly || check == checks.QuotaShort && a.enabled(check)
	}).reading(a.planning()...)
}

// Plan begins a plan. The auditor should come from ForPlan.
func (a *Auditor) Plan(view View, to change.MachineTypes) *Plan {
	// A plan reports nothing of today's fleet, so there only the checks that compare with it run.
	today := a.only(func(check *checks.Check) bool { return check.Regression && slices.Contains(a.checks, check) })
	p := &Plan{to: to, before: today.Begin(view), after: a.Begin(view), surveys: map[result.Place]*guide.Survey{}}
	today.to, today.placed = &to, p.survey
	return p
}

// AddScope is as for Records.
func (p *Plan) AddScope(scope inventory.Scope) { p.before.AddScope(scope) }

// AddProject is as for Records.
func (p *Plan) AddProject(project *inventory.Project) { p.before.AddProject(project) }

// AddCluster reduces the cluster both ways.
func (p *Plan) AddCluster(cluster *inventory.Cluster) {
	asks := placement.NewAsks()
	before := p.before.reduce(cluster, asks)
	p.try(cluster.Key, changeSource, func() { cluster = p.to.Apply(cluster) })
	after := p.after.reduce(cluster, asks)
	checks.KeepRegressions(before, after)
	checks.KeepRegressions(before, before)
	p.before.keepCluster(before)
	p.after.keepCluster(after)
}

// try turns a panic into a gap.
func (p *Plan) try(cluster inventory.ClusterKey, source string, step func()) {
	if crash := guarded(step); crash != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.crashes = append(p.crashes, crashed(record.PlaceOf(cluster), source, crash))
	}
}

func (p *Plan) survey(index *linked.Index, today *storage.Model) {
	p.try(index.Key, "plan", func() {
		survey := guide.Look(index, today, p.to, p.before.view.Now)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.surveys[record.PlaceOf(index.Key)] = survey
	})
}

// Conclude gives the fleet as it would be. Each cluster is ready or unknown until BlockPlan has seen the findings that count.
func (p *Plan) Conclude() *Outcome {
	p.after.scope, p.after.projects = p.before.scope, p.before.projects
	c := p.after.begin(p.before.learn()) // A change removes attachments, but not what they proved.
	p.noteMachinesBefore(c.judge)
	c.Result.Coverage = p.crashes
	c.Result.Plan = &result.Plan{
		To: p.to.Targets(), Pools: p.to.Pools, Beside: p.to.Beside, Clusters: []result.ClusterPlan{}, NotChecked: notChecked,
	}
	before := p.before.byPlace()
	c.each = func(after *judge.Cluster, findings []result.Finding) {
		c.planCluster(judgeCluster(c.judge, before[after.Place()]), after, findings, p.surveys[after.Place()])
	}
	outcome := p.after.conclude(c)
	withoutOutages(outcome.Result.Findings)
	c.Result.Plan.Programme = *c.programme.Finish(c.Result.Migrations)
	return outcome
}

// BlockPlan marks each cluster that has one of the findings, of high or above, as blocked. So it does where a quota is short.
func BlockPlan(plan *result.Plan, findings []result.Finding) {
	blocked, blockedBy := map[result.Place]bool{}, map[result.Place][]string{}
	for _, f := range findings {
		blocked[f.Place] = blocked[f.Place] || f.Severity.AtLeast(result.High)
		if slices.Contains(beyondSteps, f.Check) {
			blockedBy[f.Place] = append(blockedBy[f.Place], f.ID)
		}
	}
	for i := range plan.Clusters {
		cluster := &plan.Clusters[i]
		cluster.BlockedBy = blockedBy[cluster.Place]
		if len(cluster.Moves) > 0 || cluster.MigrateGiB > 0 {
			for _, region := range []string{inventory.RegionOf(cluster.Location), result.Global} {
				cluster.BlockedBy = slices.Concat(cluster.BlockedBy, blockedBy[result.Place{Project: cluster.Project, Location: region}])
			}
		}
		if blocked[cluster.Place] || len(cluster.BlockedBy) > 0 {
			cluster.Status = result.PlanBlocked
		}
		if blocked[cluster.Place] && cluster.Finished {
			cluster.Finished = false
			cluster.SetSteps([]result.Fix{{Title: "No pool is left to move. Fix the findings, which the cluster has today"}})
		}
	}
}
