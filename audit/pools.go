package audit

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// notePools records the pools, and each boot disk type that no node has booted from yet.
func (a *Auditor) notePools(reduced *record.Cluster, index *storage.Index) {
	for _, pool := range index.Pools {
		reduced.Pools = append(reduced.Pools, record.Pool{
			Name: pool.Name, Machine: pool.Machine, BootDiskType: pool.BootDiskType, Zones: pool.Zones,
			Nodes: len(pool.Nodes), Autoscaled: pool.Autoscaled, Taints: pool.Config().Taints, Cordoned: pool.Cordoned(),
		})
		// A node that runs proves its boot disk, whatever the table says.
		if len(pool.Nodes) == 0 && pool.BootDiskType != "" {
			planned := slices.ContainsFunc(index.NewPools, func(added inventory.Pool) bool { return added.Name == pool.Name })
			reduced.Boots = append(reduced.Boots, record.Boot{
				Kind: "NodePool", Name: pool.Name, DiskType: pool.BootDiskType, Machine: pool.Machine, Planned: planned,
			})
		}
	}
	for _, class := range index.ComputeClasses {
		for _, rule := range class.Spec.Priorities {
			machines, _ := placement.MachinesOf(rule, a.table)
			diskType := cmp.Or(rule.Storage.BootDiskType, class.Spec.PriorityDefaults.Storage.BootDiskType)
			if diskType != "" && len(machines) == 1 {
				reduced.Boots = append(reduced.Boots, record.Boot{Kind: "ComputeClass", Name: class.Name, DiskType: diskType, Machine: machines[0]})
			}
		}
	}
	a.noteProvisioningBoot(reduced, index)
}

// noteProvisioningBoot records auto-provisioning's default boot disk type where it is meant for one series,
// or fits nothing that the cluster has or gets.
func (a *Auditor) noteProvisioningBoot(reduced *record.Cluster, index *storage.Index) {
	gke := index.GKE
	if gke == nil || gke.Autopilot || gke.AutoProvisioning == nil || gke.AutoProvisioning.BootDiskType == "" {
		return
	}
	boot := record.Boot{Kind: "Cluster", Name: index.Key.Name, DiskType: gke.AutoProvisioning.BootDiskType, Machine: placement.DefaultMachine(gke)}
	serves := func(pool *placement.Pool) bool { return a.table.Boot(boot.DiskType, pool.Machine).Answer != table.No }
	if series := gke.AutoProvisioning.Series; series != "" {
		boot.Machine = table.Machine{Type: series}
	} else if len(index.ComputeClasses) > 0 || slices.ContainsFunc(index.Pools, serves) {
		return
	}
	reduced.Boots = append(reduced.Boots, boot)
}
