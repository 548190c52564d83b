package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// list adds a cluster, its pools and its volumes to the result.
func (c *conclusion) list(cluster judged, project *record.Project) {
	r, place := c.Result, cluster.Place()
	read := cluster.VolumesRead()
	r.Clusters = append(r.Clusters, result.Cluster{
		Place: place, Version: cluster.Version, Autopilot: cluster.Autopilot, Labels: cluster.Labels, Read: read,
		Namespaces: c.namespacesOf(cluster.Cluster), PoolsUnread: !cluster.Listed, PartlyRead: partlyRead(cluster.Cluster.Cluster),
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
	c.noteUnguardable(cluster.Cluster)
	offerGuard(cluster.Cluster, r.NodePools[len(r.NodePools)-len(cluster.Pools):])
	c.offerStopgaps(cluster.Cluster, r.NodePools[len(r.NodePools)-len(cluster.Pools):])
	volumes := c.volumesOf(cluster.Cluster)
	behind := takeDisksOfUnreadVolumes(project, volumes)
	for _, volume := range volumes {
		row := result.Volume{
			Place: place, Namespace: volume.Namespace, PersistentVolume: volume.PV, StorageClass: volume.Class,
			DiskType: volume.Disk.Type, DiskTypeSource: volume.Source, Regional: volume.Disk.Regional, SizeGiB: volume.SizeGiB, Verdict: cluster.Standing(volume),
		}
		if row.Verdict == result.VolumeUnknown {
			row.Reason, row.Remedy = cluster.WhyUnknown(volume)
		}
		if volume.Form() == record.Claim {
			row.Claim = volume.Name
		}
		if linked.Located(volume.Ref) {
			row.Disk = volume.Ref.Path("disks")
		}
		if len(volume.Uses) > 0 {
			row.Workload = cluster.Workloads[volume.Uses[0].Workload].String()
		}
		if disk, ok := behind[volume.PV]; ok {
			c.describeBy(disk, &row)
		} else if volume.Kept == nil {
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

func (c *conclusion) leavesOutClusters(project *record.Project) bool {
	return slices.ContainsFunc(project.Clusters, func(key inventory.ClusterKey) bool { return c.clusters[record.PlaceOf(key)] == nil })
}

// listMadeDisks stands in for the volumes of a project's clusters that could not be read.
func (c *conclusion) listMadeDisks(project *record.Project) {
	// Where the scope left a cluster out, a disk without a volume may well be that cluster's.
	if c.leavesOutClusters(project) {
		return
	}
	var disks []record.MadeDisk
	for _, namesakes := range project.Made {
		disks = append(disks, namesakes...)
	}
	slices.SortFunc(disks, func(a, b record.MadeDisk) int { return cmp.Compare(a.Ref.Path("disks"), b.Ref.Path("disks")) })
	rows := make([]result.Volume, len(disks))
	for i, disk := range disks {
		rows[i] = result.Volume{
			Place: result.Place{Project: project.ID, Location: disk.Ref.Location}, Namespace: disk.For.Namespace, Claim: disk.For.Claim,
			PersistentVolume: disk.For.Volume, Verdict: result.VolumeUnknown,
			Reason: "Only Compute Engine lists this disk: the volumes of a cluster in its project were not read.", Remedy: judge.CloseGaps,
		}
		if c.describeBy(disk, &rows[i]); c.options.Target != "" {
			rows[i].Stage = result.StageUnknown
		}
	}
	for i := range c.tallies.readiness {
		c.tallies.count(&c.tallies.readiness[i], rows)
	}
	c.Result.Volumes = append(c.Result.Volumes, rows...)
}

// describeBy fills in what Compute Engine alone says of a volume.
func (c *conclusion) describeBy(disk record.MadeDisk, row *result.Volume) {
	row.Disk, row.DiskType, row.DiskTypeSource = disk.Ref.Path("disks"), disk.Type, record.FromDisk
	row.Regional, row.SizeGiB = disk.Ref.Regional, disk.SizeGiB
	row.NotReady = c.tallies.notReady(func(series string) table.Answer {
		return c.judge.Attach(row.Project, table.Disk{Type: disk.Type, Regional: disk.Ref.Regional}, table.Machine{Type: series}).Answer
	})
}

// takeDisksOfUnreadVolumes returns the disks of the claims whose PersistentVolume was not read, by that volume's name.
// The project gives them up, or each would be listed once more as a disk that no cluster names.
func takeDisksOfUnreadVolumes(project *record.Project, volumes []*record.Volume) map[string]record.MadeDisk {
	unread, taken := map[string]bool{}, map[string]record.MadeDisk{}
	for _, volume := range volumes {
		if volume.PV != "" && volume.Ref.Name == "" {
			unread[volume.PV] = true
		}
	}
	if len(unread) == 0 {
		return nil
	}
	for name, namesakes := range project.Made {
		project.Made[name] = slices.DeleteFunc(namesakes, func(disk record.MadeDisk) bool {
			volume := cmp.Or(disk.For.Volume, name) // The driver names a disk after its volume.
			if unread[volume] {
				taken[volume] = disk
			}
			return unread[volume]
		})
	}
	return taken
}
