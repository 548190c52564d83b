package linked

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// FindDisk completes a reference as the driver does: with the cluster's project, and a search of its region.
func (x *Index) FindDisk(ref inventory.Ref) (inventory.Ref, *inventory.Disk) {
	if ref.Name == "" {
		return ref, nil
	}
	ref.Project = cmp.Or(ref.Project, x.Key.Project)
	if ref.Location != "" && ref.Location != inventory.MultiZone {
		return ref, x.Compute(ref.Project).Disks[ref]
	}
	var matches []*inventory.Disk
	for _, disk := range x.disksNamed(ref.Name) {
		inRegion := x.Key.Location == "" || inventory.RegionOf(disk.Location) == inventory.RegionOf(x.Key.Location)
		if disk.Project == ref.Project && inRegion && (disk.Regional || !ref.Regional) {
			matches = append(matches, disk)
		}
	}
	slices.SortFunc(matches, func(a, b *inventory.Disk) int { return cmp.Compare(a.Location, b.Location) })
	switch {
	case len(matches) == 1 && ref.Location == "":
		return matches[0].Ref, matches[0]
	case len(matches) > 0 && !slices.ContainsFunc(matches, func(d *inventory.Disk) bool { return d.Type != matches[0].Type }):
		// The type is certain although the disk is not, so the reference stays open.
		return ref, &inventory.Disk{Ref: ref, Type: matches[0].Type, SizeGiB: matches[0].SizeGiB, Created: matches[0].Created}
	}
	return ref, nil
}

// Located reports whether a reference names exactly one disk.
func Located(ref inventory.Ref) bool {
	return ref.Project != "" && ref.Location != "" && ref.Location != inventory.MultiZone
}

// Missing reports whether a complete listing of where the volume's disk could be lacks it.
func (x *Index) Missing(pv *PV) bool {
	listed := x.Compute(pv.Ref.Project).DisksListed
	// The two listings are not made at once, and a disk that a VM has attached exists.
	if pv.Disk != nil || pv.Ref.Project == "" || x.onVMs[pv.Ref] {
		return false
	}
	if Located(pv.Ref) {
		return listed.Covers(pv.Ref.Location)
	}
	return listed.Everywhere && len(listed.Except) == 0 && !listed.ZonesOnly &&
		!slices.ContainsFunc(x.disksNamed(pv.Ref.Name), func(disk *inventory.Disk) bool { return disk.Project == pv.Ref.Project })
}

func (x *Index) disksNamed(name string) []*inventory.Disk { return x.disksByName()[name] }

func (x *Index) indexDisks() map[string][]*inventory.Disk {
	byName := map[string][]*inventory.Disk{}
	for _, compute := range append(slices.Collect(maps.Values(x.Elsewhere)), x.Project.Compute) {
		for _, disk := range compute.Disks {
			byName[disk.Name] = append(byName[disk.Name], disk)
		}
	}
	return byName
}

// learnType takes the best evidence there is of what kind of disk a volume is.
func (x *Index) learnType(pv *PV) {
	pv.Type.Regional = pv.Ref.Regional
	if pv.Disk != nil {
		pv.Type, pv.Source = DiskOf(pv.Disk, x.Table), record.FromDisk
		return
	}
	if x.Missing(pv) {
		return // A disk that is not there has no type.
	}
	if diskType := affinityType(pv.PersistentVolume); diskType != "" {
		pv.Type.Type, pv.Source = diskType, record.FromAffinity
		return
	}
	c, ok := x.madeBy[cmp.Or(pv.Spec.StorageClassName, pv.Annotations[corev1.BetaStorageClassAnnotation])]
	younger := ok && !pv.CreationTimestamp.IsZero() && c.CreationTimestamp.After(pv.CreationTimestamp.Time)
	if ok && !younger && !c.Dynamic && MakesDisks(c.Provisioner) && MakesDisks(pv.Annotations["pv.kubernetes.io/provisioned-by"]) {
		pv.Type.Type, pv.Source = c.Disk.Type, record.FromClass
	}
}

// DiskOf returns what the table needs to know of a disk.
func DiskOf(disk *inventory.Disk, t *table.Table) table.Disk {
	kind := table.Disk{Type: disk.Type, Regional: disk.Regional}
	if t.AgeMatters(disk.Type) {
		kind.Created = disk.Created.UTC()
	}
	return kind
}

// affinityType returns the one disk type that the volume's node affinity asks for, or "".
func affinityType(volume *corev1.PersistentVolume) string {
	var types []string
	for _, constraint := range placement.ConstraintsOf(volume) {
		for _, term := range constraint.NodeSelectorTerms {
			for _, condition := range term.MatchExpressions {
				if diskType, ok := strings.CutPrefix(condition.Key, placement.DiskTypeLabelPrefix); ok &&
					condition.Operator == corev1.NodeSelectorOpIn {
					types = append(types, diskType)
				}
			}
		}
	}
	if types = slices.Compact(types); len(types) != 1 {
		return ""
	}
	return types[0]
}

// DiskMeantBy returns the one disk that a malformed handle can mean, by its name and its zone or the volume's, or an empty Ref.
func (x *Index) DiskMeantBy(pv *PV) inventory.Ref {
	if Located(pv.Ref) {
		return pv.Ref
	}
	parts := strings.Split(pv.Spec.CSI.VolumeHandle, "/")
	ref := inventory.Ref{Name: parts[len(parts)-1]}
	for i, part := range parts[:len(parts)-1] {
		switch part {
		case "projects":
			ref.Project = parts[i+1]
		case "zones", "regions":
			ref.Location, ref.Regional = parts[i+1], part == "regions"
		}
	}
	if zones := sets.List(placement.ZonesOf(placement.ConstraintsOf(pv.PersistentVolume)...)); ref.Location == "" && len(zones) == 1 {
		ref.Location = zones[0]
	}
	ref, _ = x.FindDisk(ref)
	return ref
}

// Misplaced reports whether a missing disk's handle names a place that is no zone, or that the volume's node affinity rules out.
// The handle is then more likely wrong than the affinity.
func (x *Index) Misplaced(pv *PV) bool {
	if !Located(pv.Ref) || pv.Ref.Regional || !x.Missing(pv) {
		return false
	}
	zones := placement.ZonesOf(placement.ConstraintsOf(pv.PersistentVolume)...)
	return inventory.RegionOf(pv.Ref.Location) == pv.Ref.Location || zones != nil && !zones.Has(pv.Ref.Location)
}

// Namesake returns the one disk of a missing disk's name that is where the volume may be, and that no volume names. It may be nil.
func (x *Index) Namesake(pv *PV) *inventory.Disk {
	ref, disk := x.FindDisk(inventory.Ref{Project: pv.Ref.Project, Name: pv.Ref.Name})
	zones := placement.ZonesOf(placement.ConstraintsOf(pv.PersistentVolume)...)
	if disk == nil || !Located(ref) || x.VolumesOf(ref) > 0 || zones != nil && !zones.Has(ref.Location) && !zones.HasAny(disk.ReplicaZones...) {
		return nil
	}
	return disk
}
