package storage

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (m *Model) add(volume record.Volume, constraints []*corev1.NodeSelector) *mount {
	m.Storage.Volumes = append(m.Storage.Volumes, &volume)
	return &mount{volume: &volume, number: len(m.Storage.Volumes) - 1, constraints: constraints}
}

// provisioned records a disk that exists. It keeps its own type and affinity, whatever its class says now.
func (m *Model) provisioned(pv *linked.PV) *mount {
	volume := record.Volume{
		Kind: "PersistentVolume", Namespace: pv.Namespace(), Name: pv.Name, PV: pv.Name, Class: pv.Spec.StorageClassName,
		Ref: pv.Ref, Disk: pv.Type, Source: pv.Source, SizeGiB: WholeGiB(pv.Spec.Capacity.Storage()),
		Modes: pv.Spec.AccessModes, Block: ptr.Deref(pv.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock,
	}
	volume.Move, volume.Kept = pv.Annotations[inventory.MoveAnnotation], keptOf(m.index, pv)
	volume.NoAffinity = pv.Spec.NodeAffinity == nil
	m.noteOwnAffinity(&volume, pv.Spec.NodeAffinity)
	if pv.Claim != nil {
		volume.Kind, volume.Name = "PersistentVolumeClaim", pv.Claim.Name
	}
	extras := record.Extras{MountOptions: pv.Spec.MountOptions}
	if csi := pv.Spec.CSI; csi != nil {
		volume.FSType, extras.ReadOnly, extras.Partition = csi.FSType, csi.ReadOnly, csi.VolumeAttributes["partition"]
	} else if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
		volume.FSType, extras.ReadOnly = inTree.FSType, inTree.ReadOnly
		if inTree.Partition != 0 {
			extras.Partition = strconv.Itoa(int(inTree.Partition))
		}
	}
	constraints := placement.ConstraintsOf(pv.PersistentVolume)
	found := m.add(volume, nil).withDisk(pv.Disk, extras, constraints)
	if m.index.Misplaced(pv) {
		found.volume.Zones, found.constraints, found.zoneUndeclared = nil, constraints, false
	}
	return found
}

// unreadClaim stands for a claim that was not read although a volume is bound to it. It is nil if there is no sign of one.
func (m *Model) unreadClaim(claim name) *mount {
	if m.index.Reads.Whole(inventory.Claims) || !m.index.IsBound(claim.namespace, claim.name) {
		return nil
	}
	return &mount{unknown: true}
}

// withDisk fills in what Compute Engine says of the disk, and holds the mount to the disk's zones.
func (mt *mount) withDisk(disk *inventory.Disk, extras record.Extras, constraints []*corev1.NodeSelector) *mount {
	volume := mt.volume
	if disk != nil {
		volume.SizeGiB, volume.Zones, extras.KMSKey = cmp.Or(disk.SizeGiB, volume.SizeGiB), disk.ReplicaZones, disk.KMSKey
		volume.Provisioned, extras.Pooled = table.Speed{IOPS: disk.IOPS, ThroughputMiB: disk.ThroughputMiB}, disk.StoragePool != ""
	}
	declared := placement.ZonesOf(constraints...)
	switch ref := volume.Ref; {
	case ref.Regional && len(volume.Zones) == 0:
		volume.Zones = sets.List(declared)
	case !ref.Regional && ref.Location != "" && ref.Location != inventory.MultiZone:
		volume.Zones = []string{ref.Location}
	}
	mt.constraints = constraints
	if len(volume.Zones) > 0 {
		mt.constraints = append(mt.constraints, placement.Needs(placement.ZoneLabel, volume.Zones...))
		mt.zoneUndeclared = declared == nil || !sets.New(volume.Zones...).IsSuperset(declared)
	}
	if extras.KMSKey != "" || extras.Partition != "" || extras.ReadOnly || extras.Pooled || len(extras.MountOptions) > 0 {
		volume.Extras = &extras
	}
	return mt
}

func (m *Model) claimed(claim *corev1.PersistentVolumeClaim) *mount {
	subject := record.Volume{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name}
	if claim.Spec.VolumeName == "" {
		return m.planned(subject, claim.Annotations, &claim.Spec)
	}
	if pv := m.index.PV(claim.Spec.VolumeName); pv != nil && pv.Claim == claim {
		return m.byPV[pv]
	}
	if other := m.index.Volume(claim.Spec.VolumeName); other != nil {
		return &mount{constraints: placement.ConstraintsOf(other)}
	}
	// Its volume was not read. It counts as a disk of unknown type, unless its class says it is none.
	subject.PV, subject.Class = claim.Spec.VolumeName, m.index.ClassFor(claim.Annotations, &claim.Spec)
	subject.SizeGiB = WholeGiB(claim.Spec.Resources.Requests.Storage())
	if c := m.index.Class(subject.Class); c.StorageClass != nil && !c.MakesDisks() {
		return &mount{unknown: true}
	}
	unread := m.add(subject, nil)
	unread.unknown = true
	return unread
}

// planned records a disk that a claim, or a template for one, will get.
func (m *Model) planned(volume record.Volume, annotations map[string]string, spec *corev1.PersistentVolumeClaimSpec) *mount {
	volume.Future, volume.Class, volume.Modes = true, m.index.ClassFor(annotations, spec), spec.AccessModes
	volume.SizeGiB = WholeGiB(spec.Resources.Requests.Storage())
	volume.Block = ptr.Deref(spec.VolumeMode, "") == corev1.PersistentVolumeBlock
	c := m.index.Class(volume.Class)
	// A claim with a selector, or with no class, waits for a volume that someone else makes.
	if c.StorageClass == nil || spec.Selector != nil || spec.VolumeName != "" {
		unknown := m.add(volume, nil)
		m.Requests = append(m.Requests, linked.Request{Volume: unknown.volume, Spec: spec})
		unknown.unknown = m.index.Reads.Failed(inventory.StorageClasses)
		return unknown
	}
	constraints := slices.Clone(c.Allowed)
	if !linked.MakesDisks(c.Provisioner) {
		return &mount{constraints: constraints}
	}
	volume.Disk, volume.Adapts = m.index.Table.New(c.Disk), c.Dynamic
	if !c.Dynamic {
		volume.Source = record.FromClass
	}
	// A dynamic class has nothing to choose by where no node has a disk-type label.
	if c.Topology && (!c.Dynamic || m.index.DiskLabels) {
		constraints = append(constraints, c.Labelled())
	}
	planned := m.add(volume, constraints)
	m.Requests = append(m.Requests, linked.Request{Volume: planned.volume, Spec: spec})
	return planned
}

// inline records a disk that a pod spec names directly.
func (m *Model) inline(w *workload.Workload, source corev1.Volume) *mount {
	volume := subjectOf(w, source.Name)
	ref, disk := m.index.FindDisk(inventory.Ref{Name: source.GCEPersistentDisk.PDName})
	volume.Ref, volume.FSType = ref, source.GCEPersistentDisk.FSType
	if source.GCEPersistentDisk.ReadOnly && w.Replicas > 1 {
		volume.Modes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
	}
	if disk != nil {
		volume.Disk, volume.Source = linked.DiskOf(disk, m.index.Table), record.FromDisk
	}
	found := m.add(volume, nil).withDisk(disk, record.Extras{}, nil)
	pods := slices.DeleteFunc(slices.Clone(w.Pods), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(own corev1.Volume) bool {
			return own.GCEPersistentDisk != nil && own.GCEPersistentDisk.PDName == ref.Name
		})
	})
	// Events name an inline volume as the pod does, so the name alone does not tell whose it is.
	events := slices.DeleteFunc(slices.Clone(m.index.AttachEvents(w.Meta.Namespace, source.Name)), func(event *corev1.Event) bool {
		return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == event.InvolvedObject.Name })
	})
	m.observe(found.volume, &linked.PV{Ref: ref, Disk: disk, Pods: pods, Events: events})
	return found
}

// noteClasses records the classes that a fix can point to, and where the disks of each can end up.
func (m *Model) noteClasses() {
	x := m.index
	m.noteClassSettings()
	open := map[string]bool{}
	for _, pool := range x.Pools {
		open[pool.Name] = m.Engine.OpenTo(pool)
	}
	for _, object := range x.StorageClasses {
		c := x.Class(object.Name)
		if !linked.MakesDisks(c.Provisioner) || c.Dynamic || c.Topology || x.GKE != nil && x.GKE.Autopilot {
			continue
		}
		class := &record.DefaultClass{Name: c.Name, Disk: x.Table.New(c.Disk)}
		constraints := slices.Concat(c.Allowed, m.keptOffBy(m.Storage.Guard.Classes[c.Name]))
		for _, target := range m.Engine.Reach(m.Engine.Pod("", &corev1.PodSpec{}, false), constraints).Targets {
			if open[target.Pool] {
				// A plain pod has no constraint that could be unknown.
				class.Pools = append(class.Pools, &placement.Target{Pool: target.Pool, Machine: target.Machine})
			}
		}
		if c.Name == x.DefaultClass() {
			m.Storage.Default = class
		} else {
			m.Storage.Classes = append(m.Storage.Classes, class)
		}
	}
}

// WholeGiB rounds a size up, as the driver does.
func WholeGiB(size *resource.Quantity) int64 {
	const gib = 1 << 30
	bytes := size.Value()
	return bytes/gib + min(bytes%gib, 1)
}
