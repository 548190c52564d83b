package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskAttachRejected = &Check{
	ID: "disk-attach-rejected", Group: disks, Title: "A pod is on a node that cannot attach its disk",
	Doc: "A pod is on a node that cannot attach one of its disks, by the table, the disk's zone or Compute Engine's own error. The " +
		"driver's \"backoff condition\" notice names no cause, so it neither raises nor clears this.",
	Severity: "critical",
	Requires: placementNeeds, Uses: slices.Concat(placementUses, verdictUses),
	Disks: findRejected,
}

func findRejected(p *DiskPass) {
	for _, volume := range p.Volumes {
		waits := p.Rejected(volume)
		if len(waits) == 0 {
			if slices.ContainsFunc(volume.Waits, func(wait record.Wait) bool {
				return p.Judge.Volume(p.Key.Project, volume, wait.On.Machine).Answer == table.Unknown
			}) {
				p.unknown(aboutVolume(volume, nil), "a pod waits for the disk, and it is not known whether its node can attach it",
					"Look at the pod's events.")
			}
			continue
		}
		first := waits[0]
		f, who := aboutVolume(volume, nil), "A pod in "+volume.Namespace
		var w *record.Workload
		if first.Workload == record.NoWorkload && len(volume.Uses) > 0 {
			first.Workload = volume.Uses[0].Workload
		}
		if first.Workload != record.NoWorkload {
			w = p.Workloads[first.Workload]
			f, who = aboutVolume(volume, w), called(w)
		}
		f.Severity, f.BrokenNow, f.Evidence = result.Critical, true, typeEvidence(volume)
		f.Summary = fmt.Sprintf("%s is stuck on %s, which cannot attach its %s.", who, first.On, described(volume))
		for _, wait := range waits {
			f = at(f, wait.On)
			if verdict := p.Judge.Volume(p.Key.Project, volume, wait.On.Machine); verdict.Answer == table.No {
				f = withGrounds(f, verdict)
			}
		}
		f.Evidence = append(f.Evidence, waitEvidence(first))
		if first.OtherZone != "" {
			f.Summary = fmt.Sprintf("%s is stuck in %s, and its %s attaches only in %s.", who, first.OtherZone, described(volume),
				words.List(volume.Zones))
			f.Fixes = []result.Fix{p.Fixer.KeepToZones(volume, w, waits)}
		}
		if first.OtherZone == "" || p.Judge.Volume(p.Key.Project, volume, first.On.Machine).Answer == table.No {
			f.Fixes = append(f.Fixes, p.Fixer.Incompatible(volume, waits)...)
		}
		p.reportOn(volume, f)
	}
}

func waitEvidence(wait record.Wait) string {
	line := fmt.Sprintf("Pod %s waits on node %s.", wait.Pod, wait.Node)
	if wait.Pod == "" {
		line = fmt.Sprintf("An attach to node %s is under way.", wait.Node)
	}
	switch {
	case diskerror.IsRetryNotice(wait.Error):
		return line + " Only the driver's retry notice is left of the error."
	case wait.Error != "":
		return line + " The error: " + wait.Error
	}
	return line
}
