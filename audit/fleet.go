package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// list adds a cluster, its pools and its volumes to the result.
func (c *conclusion) list(cluster judged) {
	r, place := c.Result, cluster.Place()
	read := cluster.Reads.Whole(inventory.Volumes) || slices.Contains(cluster.Held, inventory.Volumes)
	r.Clusters = append(r.Clusters, result.Cluster{
		Place: place, Version: cluster.Version, Autopilot: cluster.Autopilot, Labels: cluster.Labels, Read: read,
		Namespaces: c.namespacesOf(cluster.Cluster),
	})
	for _, pool := range cluster.Pools {
		row := result.NodePool{
			Place: place, Name: pool.Name, MachineType: pool.Machine.Type, MachineSeries: pool.Machine.Series(),
			BootDiskType: pool.BootDiskType, Zones: pool.Zones, Autoscaled: pool.Autoscaled,
		}
		if nodes := pool.Nodes; cluster.Reads.Whole(inventory.Nodes) {
			row.Nodes = &nodes
		}
		r.NodePools = append(r.NodePools, row)
	}
	c.offerStopgaps(cluster.Cluster, r.NodePools[len(r.NodePools)-len(cluster.Pools):])
	volumes := c.volumesOf(cluster.Cluster)
	for _, volume := range volumes {
		row := result.Volume{
			Place: place, Namespace: volume.Namespace, PersistentVolume: volume.PV, StorageClass: volume.Class,
			DiskType: volume.Disk.Type, DiskTypeSource: volume.Source, Regional: volume.Disk.Regional, SizeGiB: volume.SizeGiB, Verdict: cluster.Standing(volume),
		}
		if volume.Form() == record.Claim {
			row.Claim = volume.Name
		}
		if storage.Located(volume.Ref) {
			row.Disk = volume.Ref.Path("disks")
		}
		if len(volume.Uses) > 0 {
			row.Workload = cluster.Workloads[volume.Uses[0].Workload].String()
		}
		if volume.Kept == nil {
			row.NotReady = c.tallies.notReady(func(series string) table.Answer { return cluster.planner.Fit(volume, migration.Target{To: series}) })
		}
		if c.options.Target != "" {
			row.Stage = cluster.planner.Stage(volume, c.options.Target)
		}
		r.Volumes = append(r.Volumes, row)
	}
	if c.options.Target != "" {
		c.listMigrations(cluster, migration.Target{To: c.options.Target})
	}
	c.tallies.add(cluster.Cluster, volumes, r.Volumes[len(r.Volumes)-len(volumes):])
	if len(c.view.Namespaces) == 0 {
		r.NodeIdentities = append(r.NodeIdentities, cluster.Identities...)
	}
}

// namespacesOf returns the cluster's namespaces that are in view.
func (c *conclusion) namespacesOf(cluster *judge.Cluster) []result.Namespace {
	var namespaces []result.Namespace
	for _, name := range slices.Sorted(maps.Keys(cluster.NamespaceLabels)) {
		if c.view.covers(name) {
			namespaces = append(namespaces, result.Namespace{Name: name, Labels: cluster.NamespaceLabels[name]})
		}
	}
	return namespaces
}

// volumesOf returns the cluster's disks and claims that are in view.
func (c *conclusion) volumesOf(cluster *judge.Cluster) []*record.Volume {
	return slices.DeleteFunc(slices.Clone(cluster.Volumes), func(volume *record.Volume) bool {
		return !volume.Exists() || !c.view.covers(volume.Namespace)
	})
}

// listMadeDisks stands in for the volumes of a project's clusters that could not be read.
func (c *conclusion) listMadeDisks(project *record.Project) {
	// Where the scope left a cluster out, a disk without a volume may well be that cluster's.
	if slices.ContainsFunc(project.Clusters, func(key inventory.ClusterKey) bool { return c.clusters[record.PlaceOf(key)] == nil }) {
		return
	}
	var rows []result.Volume
	for _, namesakes := range project.Made {
		for _, disk := range namesakes {
			rows = append(rows, result.Volume{
				Place: result.Place{Project: project.ID, Location: disk.Ref.Location}, Namespace: disk.For.Namespace, Claim: disk.For.Claim,
				PersistentVolume: disk.For.Volume, Disk: disk.Ref.Path("disks"), DiskType: disk.Type, DiskTypeSource: record.FromDisk,
				Regional: disk.Ref.Regional, SizeGiB: disk.SizeGiB, Verdict: result.VolumeUnknown,
			})
			if c.options.Target != "" {
				rows[len(rows)-1].Stage = result.StageUnknown
			}
		}
	}
	slices.SortFunc(rows, func(a, b result.Volume) int { return cmp.Compare(a.Disk, b.Disk) })
	for i, row := range rows {
		rows[i].NotReady = c.tallies.notReady(func(series string) table.Answer {
			return c.judge.Attach(project.ID, table.Disk{Type: row.DiskType, Regional: row.Regional}, table.Machine{Type: series}).Answer
		})
	}
	for i := range c.tallies.readiness {
		c.tallies.count(&c.tallies.readiness[i], rows)
	}
	c.Result.Volumes = append(c.Result.Volumes, rows...)
}
