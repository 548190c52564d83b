package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskPoolIncompatible = &Check{
	ID: "disk-pool-incompatible", Group: disks, Title: "A workload can land where its disk does not attach",
	Doc: "A workload's next pod can land on a pool, a node or a series that GKE may create, which cannot attach one of its disks. That " +
		"includes another zone, if the volume does not name its own. It will fail on an upgrade, an eviction or a scale-up. The subject " +
		"is the claim, or the workload if it has none yet.",
	Severity: "high; critical when nowhere that it can land attaches the disk",
	Requires: placementNeeds, Uses: slices.Concat(placementUses, verdictUses, guardUses),
	Predicts: true, Breaks: true, YieldsTo: []*Check{diskAttachRejected},
	Disks: findIncompatible,
}

// mostReasons bounds the evidence of a workload that can land on many series.
const mostReasons = 6

// mayBeStuck reports whether a disk may be failing already: it is attached nowhere, and the pods could not be read.
func (p *DiskPass) mayBeStuck(volume *record.Volume) bool {
	return !volume.Future && len(volume.AttachedTo) == 0 && p.Reads.Failed(inventory.Pods)
}

func findIncompatible(p *DiskPass) {
	for _, volume := range p.Volumes {
		if volume.OtherZones != nil {
			p.reportOn(volume, otherZones(p, volume))
		}
		var exposed []record.Use
		unknown := false
		for _, use := range volume.Uses {
			outlook := p.Outlook(volume, use)
			unknown = unknown || outlook.Unknown && !p.Stranded(volume, use)
			if len(outlook.Refusing) > 0 {
				exposed = append(exposed, use)
			}
		}
		mayBeStuck := p.mayBeStuck(volume)
		if exposed == nil || mayBeStuck {
			switch {
			case unknown && !volume.Exists() && volume.Disk.Type != "": // A template is not in the list of volumes.
				p.unknown(aboutVolume(volume, nil),
					"it is not known whether every machine that the workload can land on attaches the disks that it will get",
					"Pin the workload to a machine family that attaches them.")
			case unknown || mayBeStuck:
				p.keepOpen(aboutVolume(volume, nil))
			}
			continue
		}
		var fixes []result.Fix
		if p.Gate == nil || p.Gate.FixesFor[inventory.Object{Kind: volume.Kind, Namespace: volume.Namespace, Name: volume.Name}] {
			fixes = p.Fixer.Incompatible(volume, nil)
		}
		for _, use := range exposed {
			f := incompatible(p, volume, use)
			f.Fixes = fixes
			p.reportOn(volume, f)
		}
	}
}

// incompatible is about one workload, so that a finding about another on the same claim does not hide it.
func incompatible(p *DiskPass, volume *record.Volume, use record.Use) result.Finding {
	w, outlook := p.Workloads[use.Workload], p.Outlook(volume, use)
	refusing := placement.Distinct(slices.Clone(outlook.Refusing))
	f, lands := at(aboutVolume(volume, w), refusing...), "can land"
	if f.Severity, f.Evidence = result.High, typeEvidence(volume); outlook.NoneAttaches {
		f.Severity, lands = result.Critical, "can land only"
	}
	f.Summary = fmt.Sprintf("%s %s on %s, which cannot attach its %s.", called(w), lands, names(refusing), described(volume))
	if w.Rollout.HeldBack {
		f.Evidence = append(f.Evidence, "Its partition or its pause holds the template back, so a new pod comes from an earlier one.")
	}
	for _, target := range refusing {
		if verdict := p.Attach(volume, target); len(f.Evidence) < mostReasons || verdict.LearnedFrom != nil {
			f = withGrounds(f, verdict)
		}
	}
	return f
}

func otherZones(p *DiskPass, volume *record.Volume) result.Finding {
	other := volume.OtherZones
	w := p.Workloads[other.Workload]
	f := at(aboutVolume(volume, w), other.Targets...)
	f.Severity, f.Fixes = result.High, []result.Fix{p.Fixer.KeepToZones(volume, w, nil)}
	f.Summary = fmt.Sprintf("%s can land in %s, and its %s attaches only in %s.", called(w), words.List(other.Zones), described(volume),
		words.List(volume.Zones))
	f.Evidence = []string{"Neither the volume nor the workload has a constraint that keeps the pod to the disk's zone."}
	return f
}
