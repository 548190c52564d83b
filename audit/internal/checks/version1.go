package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// inVersion1 holds the checks that records of version 1 can answer.
var inVersion1 = []*Check{
	diskAttachRejected, diskPoolIncompatible, volumeStranded, claimUnprovisionable, defaultClassIncompatible, bootDiskIncompatible,
	seriesUnknown, tableContradicted, attachLimit, attachmentStale, diskMissing, diskOrphaned, nodeInstanceDrift, nodeLabelDrift,
	nodeTaintDrift, identityUnbound, identityBypassed, ilbGroupDrift, ilbBackendLimit,
}

// FromVersion1 migrates a cluster's records. That version raised two checks only when it merged its tasks, and
// they now run on the objects, so their findings are made here. The pass has the cluster's name and no objects.
func FromVersion1(p *ObjectPass, cluster *record.Cluster) {
	for _, check := range All {
		if !slices.Contains(inVersion1, check) {
			cluster.NotRun = append(cluster.NotRun, check.ID)
		}
	}
	report := func(check *Check, volume *record.Volume, f result.Finding) {
		if p.Check = check; check.Missing(cluster.Reads, cluster.Held) == nil {
			f.Severity, f.Fixes = result.High, []result.Fix{{Title: "Audit the cluster again for the fix", Commands: []string{p.Fleetaudit("run")}}}
			p.reportAbout(volume, f)
		}
	}
	for _, volume := range cluster.Volumes {
		var user *record.Workload
		for i := range volume.Uses {
			use := &volume.Uses[i]
			reach := cluster.Reaches[use.Reach]
			user = cluster.Workloads[use.Workload]
			use.Stranded = len(reach.Targets) == 0 && !reach.Open && !reach.Parked && cluster.PoolsFixed
			if f := aboutVolume(volume, user); use.Stranded && (!volume.Future || use.FitsWithoutVolumes) {
				f.Summary = fmt.Sprintf("%s has nowhere to run with its %s.", called(user), described(volume))
				report(volumeStranded, volume, f)
			} else if p.Check = volumeStranded; len(reach.Targets) == 0 {
				p.keepOpen(f)
			}
		}
		if !volume.Future || volume.Form() != record.Claim {
			continue
		}
		f, r := aboutVolume(volume, user), request{Request: linked.Request{Volume: volume}}
		cause, _ := badSize(p, r)
		if cause == "" {
			cause, _ = badMode(p, r)
		}
		if p.Check = claimUnprovisionable; cause == "" {
			p.keepOpen(f) // Its other causes need the objects.
			continue
		}
		f.Summary, f.BrokenNow = fmt.Sprintf("Claim %s/%s cannot be provisioned: %s.", volume.Namespace, volume.Name, cause), user != nil
		report(claimUnprovisionable, volume, f)
	}
	cluster.Drafts, cluster.KeptOpen = append(cluster.Drafts, p.Drafts...), append(cluster.KeptOpen, p.KeptOpen...)
}
