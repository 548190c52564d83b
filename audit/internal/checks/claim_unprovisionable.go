package checks

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimUnprovisionable = &Check{
	ID: "claim-unprovisionable", Group: disks, Title: "A claim asks for what its disk type lacks",
	Doc: "A claim that is not provisioned yet asks for a size outside its disk type's range, or for an access mode that the type lacks. " +
		"The driver rounds a size up to a whole GiB, and no further.",
	Severity: "high",
	Requires: sources{inventory.Claims, inventory.StorageClasses}, Uses: slices.Concat(sources{inventory.Nodes, inventory.Volumes}, placementUses),
	Predicts: true, Breaks: true,
	Disks: findUnprovisionable,
}

func findUnprovisionable(p *DiskPass) {
	for _, volume := range p.Volumes {
		if !volume.Future || !volume.Exists() {
			continue
		}
		facts, known := p.Judge.Table.DiskTypes[volume.Disk.Type]
		switch {
		case volume.Disk.Type == "":
			p.keepOpen(aboutVolume(volume, nil))
			continue
		case !known:
			p.unknown(aboutVolume(volume, nil), "the table lacks the disk type that the claim's class names", "Check the spelling of the class's type parameter.")
			continue
		}
		fault, fixes := unprovisionable(p.Fixer.Shell, volume, facts)
		if fault == "" {
			continue
		}
		f := aboutVolume(volume, nil)
		if len(volume.Uses) > 0 {
			f = aboutVolume(volume, p.Workloads[volume.Uses[0].Workload])
		}
		f.Severity, f.BrokenNow, f.Evidence, f.Fixes = result.High, len(volume.Uses) > 0, typeEvidence(volume), fixes
		f.Summary = fmt.Sprintf("Claim %s/%s cannot be provisioned: %s.", volume.Namespace, volume.Name, fault)
		p.report(f)
	}
}

func unprovisionable(shell fix.Shell, volume *record.Volume, facts table.DiskType) (string, []result.Fix) {
	remake := func(title string, edit func(*fix.ClaimChange)) result.Fix {
		return result.Fix{Title: title, Commands: shell.Remake(volume, edit), Notes: []string{"The claim holds no data yet. Change it in its chart or claim template too."}}
	}
	single := remake("Ask for ReadWriteOnce, if one node at a time is enough", func(change *fix.ClaimChange) {
		change.Modes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	})
	otherClass := func(title string) result.Fix {
		return result.Fix{Title: title, Commands: []string{shell.Kubectl("", "get", "storageclass")}}
	}
	least := facts.MinGiB
	if volume.Disk.Regional {
		least = cmp.Or(facts.RegionalMinGiB, least)
	}
	writeMany := slices.Contains(volume.Modes, corev1.ReadWriteMany)
	switch {
	case volume.SizeGiB > 0 && volume.SizeGiB < least:
		return fmt.Sprintf("it asks for at most %d GiB, and %s starts at %d GiB", volume.SizeGiB, volume.Disk, least),
			[]result.Fix{remake(fmt.Sprintf("Ask for %d GiB", least), func(change *fix.ClaimChange) { change.AtLeast(volume.SizeGiB, least) })}
	case volume.SizeGiB > facts.MaxGiB:
		return fmt.Sprintf("it asks for %d GiB, and %s ends at %d GiB", volume.SizeGiB, volume.Disk, facts.MaxGiB),
			[]result.Fix{otherClass("Split the data over several claims, or use a class whose volumes can be that large")}
	case writeMany && !volume.Block:
		return "it asks for ReadWriteMany, and a disk's file system can be written from only one node",
			[]result.Fix{single, otherClass("Or use a Filestore class, which many nodes can write to")}
	case writeMany && facts.SingleWriter:
		return fmt.Sprintf("it asks for ReadWriteMany, and %s has one writer", volume.Disk),
			[]result.Fix{single, otherClass("Or use a hyperdisk-balanced class, which several nodes can write to as a block device")}
	case slices.Contains(volume.Modes, corev1.ReadOnlyMany) && !facts.ReadOnlyMany:
		return fmt.Sprintf("it asks for ReadOnlyMany, which %s lacks", volume.Disk),
			[]result.Fix{single, otherClass("Or use a hyperdisk-ml class, which many nodes can read")}
	}
	return "", nil
}
