package audit

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// notePools records the pools, and each boot disk type that no node has booted from yet.
func (a *Auditor) notePools(reduced *record.Cluster, index *linked.Index) {
	for _, pool := range index.Pools {
		planned := slices.ContainsFunc(index.NewPools, func(added inventory.Pool) bool { return added.Name == pool.Name })
		reduced.Pools = append(reduced.Pools, record.Pool{
			Name: pool.Name, Machine: pool.Machine, BootDiskType: pool.BootDiskType, Zones: pool.Zones,
			Nodes: len(pool.Nodes), Autoscaled: pool.Autoscaled, Taints: pool.Config().Taints, Cordoned: pool.Cordoned(), Planned: planned,
		})
		if pool.BootDiskType != "" && !pool.FromNodes && !hasBooted(index, pool) {
			reduced.Boots = append(reduced.Boots, record.Boot{
				Kind: "NodePool", Name: pool.Name, DiskType: pool.BootDiskType, Machine: pool.Machine, Planned: planned,
			})
		}
	}
	for _, class := range index.ComputeClasses {
		for i, rule := range class.Spec.Priorities {
			machines, _ := placement.MachinesOf(rule, a.table)
			diskType := cmp.Or(rule.Storage.BootDiskType, class.Spec.PriorityDefaults.Storage.BootDiskType)
			if diskType != "" && len(machines) == 1 {
				reduced.Boots = append(reduced.Boots, record.Boot{
					Kind: "ComputeClass", Name: class.Name, Rule: i, DiskType: diskType, Machine: machines[0],
				})
			}
		}
	}
	a.noteProvisioningBoot(reduced, index)
}

// hasBooted reports whether a node proves the pool's boot disk type, whatever the table says.
// One from before a change of the machine type or the disk type proves nothing.
func hasBooted(index *linked.Index, pool *placement.Pool) bool {
	return slices.ContainsFunc(pool.Nodes, func(object *corev1.Node) bool {
		node := index.Node(object.Name)
		bootType := node.Labels[placement.BootDiskLabel]
		for _, attached := range cmp.Or(node.VM, &inventory.Instance{}).Disks {
			if disk := index.Compute(attached.Project).Disks[attached.Ref]; attached.Boot && disk != nil {
				bootType = disk.Type
			}
		}
		return node.Machine.Series() == pool.Machine.Series() && (bootType == "" || strings.EqualFold(bootType, pool.BootDiskType))
	})
}

// noteProvisioningBoot records auto-provisioning's default boot disk type where it is meant for one series,
// or fits nothing that the cluster has or gets.
func (a *Auditor) noteProvisioningBoot(reduced *record.Cluster, index *linked.Index) {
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
