package audit

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/guide"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const notChecked = "Whether the zones have the machines in stock. Only a reservation assures that."

// beyondSteps holds the checks whose findings no step of a plan ends.
var beyondSteps = []string{checks.PoolUnmovable, checks.TooManyDisks, checks.QuotaShort.ID}

// Plan is a trial of new machine types that also says, for each cluster, what the move takes.
type Plan struct {
	*Trial
	to change.MachineTypes
	// surveys has no entry for a cluster whose survey failed.
	surveys map[result.Place]*guide.Survey
	crashes []result.Coverage
}

// ForPlan returns an auditor with the disk checks of ForChange, and that of quota.
func (a *Auditor) ForPlan() *Auditor {
	all := a.ForChange().checks
	return a.only(func(check *checks.Check) bool {
		return check.JudgesDisks() && slices.Contains(all, check) || check == checks.QuotaShort && a.enabled(check)
	}).reading(a.planning()...)
}

// Plan begins a plan. The auditor should come from ForPlan.
func (a *Auditor) Plan(view View, to change.MachineTypes) *Plan {
	p := &Plan{Trial: a.Try(view, to), to: to, surveys: map[result.Place]*guide.Survey{}}
	// A plan reports nothing of today's fleet, so there only the checks that compare with it run.
	today := a.only(func(check *checks.Check) bool { return check.Regression && slices.Contains(a.checks, check) })
	today.to, today.placed, p.before.auditor = &to, p.survey, today
	return p
}

func (p *Plan) survey(index *linked.Index, today *storage.Model) {
	var survey *guide.Survey
	crash := guarded(func() { survey = guide.Look(index, today, p.to, p.before.view.Now) })
	p.mu.Lock()
	defer p.mu.Unlock()
	if place := record.PlaceOf(index.Key); crash != "" {
		p.crashes = append(p.crashes, crashed(place, "plan", crash))
	} else {
		p.surveys[place] = survey
	}
}

// Conclude gives the fleet as it would be. Each cluster is ready or unknown until BlockPlan has seen the findings that count.
func (p *Plan) Conclude() *Outcome {
	c := p.beginAfter()
	c.Result.Coverage = append(c.Result.Coverage, p.crashes...)
	c.Result.Plan = &result.Plan{
		To: p.to.Targets(), Pools: p.to.Pools, Beside: p.to.Beside, Clusters: []result.ClusterPlan{}, NotChecked: notChecked,
	}
	before := p.before.byPlace()
	c.each = func(after *judge.Cluster, findings []result.Finding) {
		c.planCluster(judgeCluster(c.judge, before[after.Place()]), after, findings, p.surveys[after.Place()])
	}
	outcome := withoutOutages(p.after.conclude(c))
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
