package checks

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var defaultClassIncompatible = &Check{
	ID: "default-class-incompatible", Group: disks, Title: "The default class makes disks that an untainted pool cannot attach",
	Doc: "The default StorageClass makes disks that an untainted pool cannot attach. Autopilot passes, as does a class with type dynamic " +
		"or, where GKE supports it, use-allowed-disk-topology.",
	Severity: "medium",
	Requires: sources{inventory.StorageClasses, inventory.Nodes}, Uses: slices.Concat(verdictUses, guardUses), Predicts: true,
	Disks: findDefaultClass,
}

func findDefaultClass(p *DiskPass) {
	class := p.Default
	if class == nil {
		return
	}
	f := result.Finding{Kind: "StorageClass", Name: class.Name, Severity: result.Medium, DiskType: class.Disk.Type, DiskTypeSource: record.FromClass}
	var refusing []*placement.Target
	for _, target := range class.Pools {
		switch verdict := p.Judge.Attach(p.Key.Project, class.Disk, target.Machine); verdict.Answer {
		case table.No:
			refusing, f = append(refusing, target), withGrounds(f, verdict)
		case table.Unknown:
			p.unknown(f, "it is not known whether an untainted pool attaches the default class's disks", addRow)
		}
	}
	if len(refusing) == 0 {
		return
	}
	f.Summary = fmt.Sprintf("The default class %s makes %s disks, which %s cannot attach, and no taint keeps pods away.",
		class.Name, class.Disk, names(refusing))
	f.Fixes = p.Fixer.DefaultClass(class, refusing)
	if off := p.ClassRule(p.StorageClass(class.Name)); p.Guard.Engine != "" && off.Has(refusing[0].Machine.Series()) && len(refusing) < len(class.Pools) {
		f.Fixes = slices.Insert(f.Fixes, 0, p.Fixer.Guard())
	}
	p.report(at(f, refusing...))
}
