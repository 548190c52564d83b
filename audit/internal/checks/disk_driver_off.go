package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskDriverOff = &Check{
	ID: "disk-driver-off", Group: disks, Title: "A change would switch off the driver that attaches the disks",
	Doc:      "In check: the change switches off the Compute Engine persistent disk CSI driver in a cluster whose workloads have disks.",
	Severity: "critical",
	Uses:     placementNeeds,
	OnChange: true, GateOnly: true, Breaks: true,
	Objects: findDriverOff,
}

func findDriverOff(p *ObjectPass) {
	if !p.Effects.DriverOff {
		return
	}
	used := slices.DeleteFunc(slices.Clone(p.Model().Storage.Volumes), func(v *record.Volume) bool { return v.Future || len(v.Uses) == 0 })
	if len(used) > 0 {
		p.report(result.Finding{
			Kind: "Cluster", Name: p.Key.Name, Severity: result.Critical,
			Summary: fmt.Sprintf("With the disk driver off, no pod of cluster %s could start with its disk. Volumes in use: %d.", p.Key.Name, len(used)),
			Fixes:   []result.Fix{byHand("Leave gce_persistent_disk_csi_driver_config enabled")},
		})
	}
}
