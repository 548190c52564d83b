package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// list adds a cluster, its pools and its volumes to the result.
func (c *conclusion) list(cluster *judge.Cluster) {
	r, place := c.Result, cluster.Place()
	read := cluster.Reads.Whole(inventory.Volumes) || slices.Contains(cluster.Held, inventory.Volumes)
	r.Clusters = append(r.Clusters, result.Cluster{
		Place: place, Version: cluster.Version, Autopilot: cluster.Autopilot, Labels: cluster.Labels, Read: read,
		Namespaces: c.namespacesOf(cluster),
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
	volumes := c.volumesOf(cluster)
	for _, volume := range volumes {
		row := result.Volume{
			Place: place, Namespace: volume.Namespace, PersistentVolume: volume.PV, StorageClass: volume.Class,
			DiskType: volume.Disk.Type, DiskTypeSource: volume.Source, Regional: volume.Disk.Regional, SizeGiB: volume.SizeGiB, Verdict: cluster.Standing(volume),
		}
		if volume.Kind == "PersistentVolumeClaim" {
			row.Claim = volume.Name
		}
		if storage.Located(volume.Ref) {
			row.Disk = volume.Ref.Path("disks")
		}
		if len(volume.Uses) > 0 {
			row.Workload = cluster.Workloads[volume.Uses[0].Workload].String()
		}
		r.Volumes = append(r.Volumes, row)
	}
	c.tallies.add(cluster, volumes)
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
			c.tallies.addUnplaced(c.judge, project.ID, table.Disk{Type: disk.Type, Regional: disk.Ref.Regional}, disk.SizeGiB)
		}
	}
	slices.SortFunc(rows, func(a, b result.Volume) int { return cmp.Compare(a.Disk, b.Disk) })
	c.Result.Volumes = append(c.Result.Volumes, rows...)
}

// tallies adds up the readiness table and the heat map.
type tallies struct {
	readiness []result.Readiness
	cells     map[[2]string]*result.Exposure
}

func newTallies(t *table.Table) tallies {
	counts := tallies{cells: map[[2]string]*result.Exposure{}}
	for _, series := range t.ReadinessSeries() {
		counts.readiness = append(counts.readiness, result.Readiness{Series: series})
	}
	return counts
}

func count(row *result.Readiness, answer table.Answer, sizeGiB int64) {
	switch answer {
	case table.Yes:
		row.ReadyVolumes++
	case table.No:
		row.BlockedVolumes, row.BlockedGiB = row.BlockedVolumes+1, row.BlockedGiB+sizeGiB
	default:
		row.UnknownVolumes++
	}
}

func (t tallies) addUnplaced(j *judge.Judge, project string, disk table.Disk, sizeGiB int64) {
	for i := range t.readiness {
		count(&t.readiness[i], j.Attach(project, disk, table.Machine{Type: t.readiness[i].Series}).Answer, sizeGiB)
	}
}

func (t tallies) add(cluster *judge.Cluster, volumes []*record.Volume) {
	for i := range t.readiness {
		row := &t.readiness[i]
		before, answers := *row, map[table.Disk]table.Answer{}
		for _, volume := range volumes {
			if answers[volume.Disk] == "" {
				answers[volume.Disk] = cluster.Judge.Attach(cluster.Key.Project, volume.Disk, table.Machine{Type: row.Series}).Answer
			}
			if volume.Adapts {
				count(row, table.Yes, volume.SizeGiB)
			} else {
				count(row, answers[volume.Disk], volume.SizeGiB)
			}
		}
		switch {
		case row.BlockedVolumes > before.BlockedVolumes:
			row.BlockedClusters++
		case row.UnknownVolumes > before.UnknownVolumes || !cluster.Reads.Whole(inventory.Volumes) || cluster.Crashes[wholeCluster] != "":
			row.UnknownClusters++
		default:
			row.ReadyClusters++
		}
	}
	for _, volume := range volumes {
		if volume.Disk.Type != "" && len(volume.Uses) > 0 && !cluster.Reads.Failed(inventory.Nodes) {
			t.expose(volume.Disk.Type, cluster.Outlook(volume, volume.Uses[0]).BySeries)
		}
	}
}

func (t tallies) expose(diskType string, bySeries map[string]table.Answer) {
	for series, answer := range bySeries {
		key := [2]string{diskType, series}
		if t.cells[key] == nil {
			t.cells[key] = &result.Exposure{DiskType: diskType, Series: series}
		}
		switch cell := t.cells[key]; answer {
		case table.Yes:
			cell.Yes++
		case table.No:
			cell.No++
		default:
			cell.Unknown++
		}
	}
}

func (t tallies) heatMap() []result.Exposure {
	var cells []result.Exposure
	for _, key := range slices.SortedFunc(maps.Keys(t.cells), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		cells = append(cells, *t.cells[key])
	}
	return cells
}
