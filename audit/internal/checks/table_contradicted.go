package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var tableContradicted = &Check{
	ID: "table-contradicted", Group: disks, Title: "A disk is attached where the table says it cannot be",
	Doc:      "A disk is attached where the table says that it cannot be. Other disks keep their findings until you override the table.",
	Severity: "info",
	Requires: sources{inventory.Disks}, Uses: sources{inventory.Instances},
	Project: findContradictions,
}

func findContradictions(p *ProjectPass) {
	seen := map[inventory.Ref]bool{}
	for _, attached := range p.Judge.Contradictions(p.Project.ID) {
		if seen[attached.Ref] {
			continue
		}
		seen[attached.Ref] = true
		p.report(at(result.Finding{
			Kind: "Disk", Name: attached.Ref.Name, Zone: attached.Ref.Location, Severity: result.Info,
			DiskType: attached.Disk.Type, DiskTypeSource: record.FromDisk,
			Summary:  fmt.Sprintf("The %s disk %s is attached to %s, against the table.", attached.Disk, attached.Ref.Name, attached.Machine.Type),
			Evidence: []string{"The table says: " + p.Judge.Table.Attach(attached.Disk, attached.Machine).Reason + "."},
			Fixes: []result.Fix{{
				Title: "If Google now supports this for all such disks, say so in fleetaudit's config",
				YAML:  fmt.Sprintf("table:\n  rows:\n    - {series: %q, disk_type: %q, support: \"yes\"}\n", attached.Machine.Series(), attached.Disk.Type),
			}},
		}, &placement.Target{Machine: attached.Machine}))
	}
}
