package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var workloadStranded = &Check{
	ID: "workload-stranded", Group: disks, Title: "A workload without disks would have nowhere to run",
	Doc: "In plan and check: after the change, a workload's selector, affinity, tolerations or requests rule out every pool. DaemonSets, " +
		"static pods and GKE's own workloads are left out. It is unknown in the same cases as volume-stranded.",
	Severity: "high",
	Requires: placementNeeds, Uses: placementUses,
	Predicts: true, OnChange: true, Regression: true, YieldsTo: []*Check{volumeStranded},
	Objects: findStrandedWorkloads,
}

func findStrandedWorkloads(p *ObjectPass) {
	model := p.Model()
	sure := func(target *placement.Target) bool { return !target.Unknown }
	for _, w := range model.Workloads {
		if model.HasDisks(w) || !storage.NeedsAnotherNode(w) {
			continue
		}
		f, reaches := result.Finding{Kind: w.Kind, Namespace: w.Meta.Namespace, Name: w.Meta.Name}, model.Reaches(w)
		i := slices.IndexFunc(reaches, func(reach *placement.Reach) bool { return !slices.ContainsFunc(reach.Targets, sure) })
		switch {
		case i < 0:
			p.pass(f)
		case reaches[i].Open: // GKE may create a node for it.
		case len(reaches[i].Targets) > 0 || reaches[i].Parked || !model.PoolsFixed:
			p.unknown(f, "no pool is sure to take the workload after the change", "Check its selector, tolerations and requests against the new pools.")
		default:
			user := storage.Describe(w)
			cause, fix := whyStranded(p, w, user)
			f.Workload, f.Owner, f.Severity, f.Fixes = user.String(), user.Owner.String(), result.High, []result.Fix{fix}
			f.Summary = fmt.Sprintf("%s would have nowhere to run: %s.", called(user), cause)
			p.report(f)
		}
	}
}

func whyStranded(p *ObjectPass, w *workload.Workload, user *record.Workload) (string, result.Fix) {
	engine := p.Model().Engine
	var series []string
	for _, target := range engine.Reach(engine.Pod(user.Namespace, placement.Unpinned(w.Spec), false), nil).Targets {
		if !target.Unknown {
			series = append(series, target.Machine.Series())
		}
	}
	if len(series) == 0 || !placement.Selects(w.Spec, placement.MachineLabels...) {
		return "its node selector, affinity, tolerations or requests rule out every pool", result.Fix{
			Title: "Keep a pool that takes it, or change what it asks for",
			Notes: []string{"GKE taints Arm nodes, and a machine of another series may have a little less memory."},
		}
	}
	fix := p.Repin(user, "Pin it to machines that the cluster will have", placement.In(placement.FamilyLabel, distinct(series)...))
	fix.Notes = append(fix.Notes, "Do this once those nodes exist, and before the old ones go.")
	return "no pool that would take it has the name or the machines that it selects", fix
}
