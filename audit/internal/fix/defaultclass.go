package fix

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// DynamicSince is the first GKE version with classes of type dynamic.
const DynamicSince = "1.35.3-gke.1290000"

// DefaultClass returns the fixes for a default class whose disks some pools refuse.
func (f *Fixer) DefaultClass(old *record.DefaultClass, refusing []*placement.Target) []result.Fix {
	class, disk := f.planner.DefaultClass(old)
	fix := result.Fix{
		Title: fmt.Sprintf("Make a %s class the default", disk), Commands: f.createClass(class),
		Notes: []string{"A new default class converts nothing: volumes that exist keep their type. It has the old one's key and reclaim policy."},
	}
	fix.Setup = len(fix.Commands)
	if disk.Type == migration.Dynamic {
		fix.Title = "Make the default a class that picks the disk type by node, and keeps each volume to nodes that attach it"
		fix.Notes = append(fix.Notes, "No one disk type attaches to all these pools. "+
			"This class needs GKE "+DynamicSince+" or later on the cluster and its pools, and makes zonal disks.")
	}
	const annotation = "storageclass.kubernetes.io/is-default-class="
	fix.Commands = append(fix.Commands,
		f.Kubectl("", "annotate", "--overwrite", "storageclass", shell.Name(class.Name), annotation+"true"),
		f.Kubectl("", "annotate", "--overwrite", "storageclass", shell.Name(old.Name), annotation+"false",
			"storageclass.beta.kubernetes.io/is-default-class-"))
	taint := result.Fix{
		Title: "Keep ordinary pods off those pools with a taint",
		Notes: []string{"Pods that should run there then need a toleration."},
	}
	for _, pool := range f.cluster.Pools {
		if !pool.Planned && slices.ContainsFunc(refusing, func(target *placement.Target) bool { return target.Pool == pool.Name }) {
			taint.Commands = append(taint.Commands, f.KeepOff(pool))
		}
	}
	if len(taint.Commands) == 0 {
		return []result.Fix{fix}
	}
	return []result.Fix{fix, taint}
}

func (s Writer) createClass(class migration.Class) []string {
	if class.Create == nil {
		return nil
	}
	return []string{s.Create(class.Create)}
}
