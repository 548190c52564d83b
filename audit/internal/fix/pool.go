package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func (f *Fixer) attaches(machine table.Machine, disks []table.Disk) bool {
	return !slices.ContainsFunc(disks, func(disk table.Disk) bool {
		return f.cluster.Judge.Attach(f.Key.Project, disk, machine).Answer != table.Yes
	})
}

// disksOf returns the known kinds of a workload's disks, and their zones.
func (f *Fixer) disksOf(user int) (disks []table.Disk, zones []string) {
	for volume := range f.cluster.UsesOf(user) {
		if volume.Disk.Type != "" && !slices.Contains(disks, volume.Disk) {
			disks = append(disks, volume.Disk)
		}
		zones = append(zones, volume.Zones...)
	}
	slices.Sort(zones)
	return disks, slices.Compact(zones)
}

// keepOldPool is for a change that leaves the workload no machine that attaches its disks. It has no title for any other.
func (f *Fixer) keepOldPool(user int) result.Fix {
	disks, _ := f.disksOf(user)
	for volume := range f.cluster.UsesOf(user) {
		if before := volume.Before; before.Type != "" && f.attaches(before, disks) {
			pin := migration.Pin{Families: []string{before.Series()}}
			fix := f.pinTo(user, pin, fmt.Sprintf("Keep %s on %s until its data has moved", f.cluster.Workloads[user], machines(pin)), true)
			note := fmt.Sprintf("Keep a pool of %s in its zones, and add the new machines in a pool beside it.", machines(pin))
			fix.Notes = append([]string{note}, fix.Notes...)
			return fix
		}
	}
	return result.Fix{}
}

// addPool is for a workload that can reach no pool that attaches all its disks.
func (f *Fixer) addPool(key pinKey) result.Fix {
	w := f.cluster.Workloads[key.user]
	disks, zones := f.disksOf(key.user)
	var kinds, labels []string
	for _, disk := range disks {
		kinds = append(kinds, disk.String())
	}
	for _, label := range slices.Sorted(maps.Keys(w.NodeSelector)) {
		if !placement.OwnedByGKE(label) {
			labels = append(labels, label+"="+w.NodeSelector[label])
		}
	}
	title := "Give it a pool that can attach " + words.List(kinds)
	if key.outage {
		title = "End the outage: give it a pool that can attach " + words.List(kinds)
	}
	note, machine := "No pool that it can reach attaches all its disks.", f.machineFor(disks...)
	i := slices.IndexFunc(f.cluster.Pools, func(pool record.Pool) bool {
		inEachZone := !slices.ContainsFunc(zones, func(zone string) bool { return !slices.Contains(pool.Zones, zone) })
		usable := len(pool.Taints)+len(pool.Cordoned)+len(labels) == 0 && (pool.Nodes > 0 || pool.Autoscaled)
		return inEachZone && usable && f.attaches(pool.Machine, disks)
	})
	var create []string
	switch {
	case i >= 0:
		machine = f.cluster.Pools[i].Machine
		note += fmt.Sprintf(" Pool %s does, so this replaces its pin. Its other selectors and its requests must fit there.", f.cluster.Pools[i].Name)
	case machine.Type == "":
		note += " No common machine type does. Look for one with: fleetaudit explain DISK_TYPE MACHINE_TYPE"
		return result.Fix{Title: title, Notes: []string{note}}
	case !f.cluster.Autopilot && w.ComputeClass == "":
		create = []string{shell.Step("Choose a size that fits the workload, and add any label that its affinity needs", f.createPool(
			machine.Series()+"-pool", machine, zones, "--node-labels="+strings.Join(labels, ",")))}
	}
	pin := migration.Pin{Families: []string{machine.Series()}}
	if !f.attaches(table.Machine{Type: machine.Series()}, disks) {
		pin = migration.Pin{Types: []string{machine.Type}}
	}
	fix := f.pinTo(key.user, pin, title, true)
	fix.Notes, fix.Commands = append([]string{note}, fix.Notes...), append(create, fix.Commands...)
	fix.Patch = nil // Applied without the pool, it could leave the workload nowhere to run.
	return fix
}

func (f *Fixer) createPool(name string, machine table.Machine, zones []string, args ...string) string {
	nodes := []string{"--machine-type=" + machine.Type, "--node-locations=" + strings.Join(zones, ","), "--num-nodes=1"}
	return f.NodePools("create", name, append(nodes, args...)...)
}

// uncordon leads the fix with the commands that open the pools of a pin, where a pod would otherwise find no node.
func (f *Fixer) uncordon(fix *result.Fix, user int, pin migration.Pin) {
	cordoned := map[string]record.Pool{}
	for _, pool := range f.cluster.Pools {
		if len(pool.Cordoned) > 0 {
			cordoned[pool.Name] = pool
		}
	}
	if len(cordoned) == 0 {
		return
	}
	var pools []string
	for volume, use := range f.cluster.UsesOf(user) {
		var closed []string
		open := slices.ContainsFunc(f.cluster.Reaches[use.Reach].Targets, func(target *placement.Target) bool {
			if target.Unknown || !pin.Allows(target.Machine) {
				return false
			}
			pool, some := cordoned[target.Pool]
			closed = append(closed, pool.Name)
			return !some || slices.ContainsFunc(pool.Zones, func(zone string) bool {
				return !slices.Contains(pool.Cordoned, zone) && (len(volume.Zones) == 0 || slices.Contains(volume.Zones, zone))
			})
		})
		if !open && len(closed) > 0 && !slices.Contains(pools, closed[0]) {
			pools = append(pools, closed[0])
		}
	}
	if len(pools) == 0 {
		return
	}
	fix.Notes = append(fix.Notes, fmt.Sprintf(
		"Pool %s is cordoned and cannot grow, so this uncordons it first. Other pods may return there too.", words.List(pools)))
	for _, pool := range slices.Backward(pools) {
		fix.Commands = slices.Insert(fix.Commands, 0, f.Kubectl("", "uncordon", "--selector="+placement.PoolLabel+"="+pool))
	}
}

// BootDisk returns a common type of disk that the machine boots from.
func (f *Fixer) BootDisk(machine table.Machine) string {
	if f.cluster.Judge.Boot(f.Key.Project, "hyperdisk-balanced", machine).Answer == table.Yes {
		return "hyperdisk-balanced"
	}
	return "pd-balanced"
}

// Grow returns the command that lets a pool have so many nodes in each zone.
func (s Writer) Grow(pool inventory.Pool, nodes int64) string {
	if !pool.Autoscaled {
		return s.ResizePool(pool.Name, int(nodes))
	}
	total := ""
	if pool.Scaling.Total {
		total, nodes = "total-", nodes*int64(len(pool.Zones))
	}
	return s.NodePools("update", pool.Name, "--enable-autoscaling",
		fmt.Sprintf("--%smin-nodes=%d", total, pool.Scaling.Min), fmt.Sprintf("--%smax-nodes=%d", total, nodes))
}
