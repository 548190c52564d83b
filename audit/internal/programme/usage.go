package programme

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// The quotas that have rules of their own.
const (
	perFamily  = "CPUS_PER_VM_FAMILY"
	spotCPUs   = "PREEMPTIBLE_CPUS"
	allRegions = "CPUS_ALL_REGIONS"
	snapshots  = "SNAPSHOTS"
)

// snapshotsPerDisk are one while its pod runs, and one after that has stopped. They stay until the move is finished.
const snapshotsPerDisk = 2

// diskQuotas names the quotas on each type's capacity, IOPS and throughput.
var diskQuotas = map[string]struct{ gib, iops, throughput string }{
	"pd-standard":          {gib: "DISKS_TOTAL_GB"},
	"pd-balanced":          {gib: "SSD_TOTAL_GB"},
	"pd-ssd":               {gib: "SSD_TOTAL_GB"},
	table.Balanced:         {"HDB_TOTAL_GB", "HDB_TOTAL_IOPS", "HDB_TOTAL_THROUGHPUT"},
	table.HighAvailability: {"HDB_TOTAL_GB", "HDB_TOTAL_IOPS", "HDB_TOTAL_THROUGHPUT"},
	"hyperdisk-ml":         {gib: "HDML_TOTAL_GB", throughput: "HDML_TOTAL_THROUGHPUT"},
}

// usage adds up what some VMs and disks take of each quota. What exists and what a move adds are counted alike.
type usage map[record.Quota]int64

func (u usage) add(quota record.Quota, amount int64) {
	if quota.Name != "" && amount > 0 {
		u[quota] += amount
	}
}

func (u usage) addMachines(t *table.Table, machine table.Machine, count int64, zone string, spot bool) {
	vcpus := count * int64(t.Size(machine).VCPUs)
	quota := record.Quota{Name: t.Series[machine.Series()].CPUQuota, Location: zone, Spot: spot}
	if quota.Name == perFamily {
		quota.Family = strings.ToUpper(machine.Series())
	}
	u.add(quota, vcpus)
	u.add(record.Quota{Name: allRegions, Location: result.Global}, vcpus)
}

// addDisks counts disks in each of their zones, and so regional ones twice.
func (u usage) addDisks(diskType string, gib int64, provisioned table.Speed, count int64, zones ...string) {
	quotas, speed := diskQuotas[diskType], table.AboveBaseline(diskType, provisioned)
	for _, zone := range zones {
		u.add(record.Quota{Name: quotas.gib, Location: zone}, count*gib)
		u.add(record.Quota{Name: quotas.iops, Location: zone}, count*speed.IOPS)
		u.add(record.Quota{Name: quotas.throughput, Location: zone}, count*speed.ThroughputMiB)
	}
}

// addPool counts the nodes that are still to be created, spread evenly over the pool's zones.
func (u usage) addPool(t *table.Table, pool record.PoolMove, location string) {
	zones, left := pool.Zones, max(pool.NewNodes-pool.Created, 0)
	if len(zones) == 0 {
		zones = []string{location}
	}
	for i, zone := range zones {
		nodes := (left + int64(len(zones)-1-i)) / int64(len(zones))
		u.addMachines(t, pool.To, nodes, zone, pool.Spot)
		u.addDisks(pool.BootDiskType, pool.BootDiskGiB, table.Defaults(pool.BootDiskType, pool.BootDiskGiB), nodes, zone)
	}
}

func (u usage) addMove(move migration.Conversion, copied bool, location string) {
	volume := move.Volume
	u.addDisks(move.To.Type, move.To.SizeGiB, move.To.Provisioned, 1, zonesOf(volume.Zones, volume.Disk.Regional, location)...)
	if copied && move.To.Type != "" {
		u.add(record.Quota{Name: snapshots, Location: result.Global}, snapshotsPerDisk)
	}
}

// zonesOf returns one location for each copy of a disk, whether or not its zones are known.
func zonesOf(zones []string, regional bool, location string) []string {
	zones = slices.Concat(zones, []string{location, location})
	if regional {
		return zones[:2]
	}
	return zones[:1]
}

// Reduce returns what the programme needs of a project.
func Reduce(project *inventory.Project, t *table.Table) record.Planning {
	reduced := record.Planning{Limits: project.Planning.Limits, Commitments: project.Planning.Commitments}
	if len(reduced.Limits) == 0 {
		return reduced
	}
	used := usage{}
	for _, vm := range project.Compute.Instances {
		if vm.Status != "TERMINATED" && vm.Status != "SUSPENDED" {
			spot := vm.KubeLabels["cloud.google.com/gke-spot"] == "true" || vm.KubeLabels["cloud.google.com/gke-preemptible"] == "true"
			used.addMachines(t, table.Machine{Type: vm.MachineType}, 1, vm.Location, spot)
		}
	}
	for _, disk := range project.Compute.Disks {
		if disk.StoragePool == "" { // A storage pool has quotas of its own.
			speed := table.Speed{IOPS: disk.IOPS, ThroughputMiB: disk.ThroughputMiB}
			used.addDisks(disk.Type, disk.SizeGiB, speed, 1, zonesOf(disk.ReplicaZones, disk.Regional, disk.Location)...)
		}
	}
	for quota, amount := range used {
		reduced.Used = append(reduced.Used, record.Usage{Quota: quota, Amount: amount})
	}
	slices.SortFunc(reduced.Used, func(a, b record.Usage) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Amount, b.Amount))
	})
	return reduced
}
