package storage

import (
	"slices"
	"strconv"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Oversized reports whether no machine in the pod's reach attaches all its disks, with the count and limit of the best one.
func (m *Model) Oversized(pod *Pod) (used, room int, oversized bool) {
	if len(pod.Disks) < 2 || pod.Reach.Open || pod.Reach.Parked {
		return 0, 0, false
	}
	slots := linked.Slots{Disks: map[inventory.Ref]string{}}
	for i, volume := range pod.Disks {
		slots.Disks[inventory.Ref{Name: strconv.Itoa(i)}] = volume.Disk.Type
	}
	for _, target := range pod.Reach.Targets {
		slots.BootType = ""
		if i := slices.IndexFunc(m.index.Pools, func(pool *placement.Pool) bool { return pool.Name == target.Pool }); i >= 0 {
			slots.BootType = m.index.Pools[i].BootDiskType
		}
		detached := func(volume *record.Volume) bool { return !slices.Contains(volume.AttachedTo, target.Machine) }
		counted, allowed, fits := slots.Room(m.index.Table, target.Machine)
		if fits || !slices.ContainsFunc(pod.Disks, detached) {
			return 0, 0, false
		}
		if allowed >= room {
			used, room, oversized = counted, allowed, true
		}
	}
	return used, room, oversized
}
