package move

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// movedFrom stays on a new volume for good, and names the old one.
const movedFrom = "fleetaudit.dev/moved-from"

// volume is a claim of the plan, with its old volume and all its copies.
type volume struct {
	*moveplan.Volume
	m    *move
	note *claimRecord
	// claim is nil while there is none.
	claim *corev1.PersistentVolumeClaim
}

func (m *move) claims() map[string]*corev1.PersistentVolumeClaim {
	type key struct{}
	return once(m.State, key{}, "claims", func() (map[string]*corev1.PersistentVolumeClaim, error) {
		byName := map[string]*corev1.PersistentVolumeClaim{}
		for _, claim := range list[*corev1.PersistentVolumeClaim](m.State, Claims, m.namespace) {
			byName[claim.Name] = claim
		}
		return byName, nil
	})
}

func (m *move) volumeOf(planned *moveplan.Volume) *volume {
	if m.record.Claims[planned.Claim] == nil {
		m.record.Claims[planned.Claim] = &claimRecord{}
	}
	return &volume{Volume: planned, m: m, note: m.record.Claims[planned.Claim], claim: m.claims()[planned.Claim]}
}

func (m *move) openVolumes() {
	if m.record.Claims == nil {
		m.record.Claims = map[string]*claimRecord{}
	}
	for i := range m.plan.Volumes {
		v := m.volumeOf(&m.plan.Volumes[i])
		if v.note.Last == nil && v.boundTo() == v.PV && (m.forward || m.record.Phase != RolledBack) {
			v.note.Last, v.note.Request = kept(v.claim), v.claim.Spec.Resources.Requests
			if pv := v.pv(v.PV); pv != nil {
				v.note.Policy = pv.Spec.PersistentVolumeReclaimPolicy
			}
		}
		switch {
		case v.toLeave():
		case v.claim == nil && !v.note.Switching && (!m.needs(v.Claim) || v.note.Last == nil):
			m.gone = append(m.gone, v)
		default:
			m.volumes = append(m.volumes, v)
		}
	}
}

func (m *move) needs(claim string) bool {
	return slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.needs(claim) })
}

func (m *move) toSwitch() []*volume { return filter(m.volumes, (*volume).mustSwitch) }

func (v *volume) pv(name string) *corev1.PersistentVolume {
	return get[*corev1.PersistentVolume](v.m.State, Volumes, "", name)
}

func (v *volume) boundTo() string {
	if v.claim == nil {
		return ""
	}
	return v.claim.Spec.VolumeName
}

func (v *volume) knows(pv string) bool { return pv == v.PV || slices.Contains(v.note.Copies, pv) }

// knownVolumes returns the old volume and the copies, as far as they exist.
func (v *volume) knownVolumes() []*corev1.PersistentVolume {
	var all []*corev1.PersistentVolume
	for _, name := range append([]string{v.PV}, v.note.Copies...) {
		if pv := v.pv(name); pv != nil {
			all = append(all, pv)
		}
	}
	return all
}

// ours reports whether a volume is bound to, kept for or reserved for a claim of this name.
func (v *volume) ours(pv *corev1.PersistentVolume) bool {
	return pv != nil && pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.Namespace == v.m.namespace && pv.Spec.ClaimRef.Name == v.Claim
}

// reserved returns the volume that the next claim of this name binds to, or nil.
func (v *volume) reserved() *corev1.PersistentVolume {
	return cmp.Or(filter(v.knownVolumes(), func(pv *corev1.PersistentVolume) bool { return v.ours(pv) && pv.Spec.ClaimRef.UID == "" })...)
}

func (v *volume) held() bool { return v.claim != nil && leaving(v.claim) && holds(v.claim) }

// replaced reports whether someone has made the claim again, on a volume that is no part of the move.
func (v *volume) replaced() bool { return v.boundTo() != "" && !v.knows(v.boundTo()) }

// latest names the volume of the move that has the claim's latest data.
func (v *volume) latest() string {
	if bound := v.boundTo(); v.knows(bound) {
		return bound
	}
	last := ptr.Deref(v.note.Last, corev1.PersistentVolumeClaim{}).Spec.VolumeName
	switching := v.note.Switching && v.knows(last)
	// No pod has written to a volume that is only reserved.
	if reserved := v.reserved(); reserved != nil && switching {
		return last
	} else if reserved != nil {
		return reserved.Name
	}
	// A volume is marked as kept before any other is reserved.
	for _, pv := range v.knownVolumes() {
		if pv.Annotations[inventory.KeptSinceAnnotation] == "" {
			return pv.Name
		}
	}
	if switching || len(v.note.Copies) == 0 {
		return cmp.Or(last, v.PV)
	}
	return v.note.Copies[len(v.note.Copies)-1]
}

func (v *volume) arrived() bool {
	return v.knows(v.boundTo()) && (v.boundTo() != v.PV) == v.m.forward && !leaving(v.claim) && v.claim.Status.Phase == corev1.ClaimBound
}

// mustSwitch is also true, in a rollback, of a claim that never left, if its pod is about to restart with nothing to keep it to the old nodes.
func (v *volume) mustSwitch() bool {
	if !v.arrived() {
		return true
	}
	restarts := func(w *workload) bool {
		if !v.m.record.InTurn {
			return w.isOverridden() && w.cronJob == nil
		}
		return slices.ContainsFunc(w.pods(), func(pod *corev1.Pod) bool { return slices.Contains(claimsOf(&pod.Spec), v.Claim) && w.outdated(pod) })
	}
	return !v.m.forward && v.m.record.underWay() && slices.ContainsFunc(v.m.workloads, restarts) && v.lacksAffinity()
}

func (v *volume) cleanedUp() bool {
	pv := v.pv(v.boundTo())
	return pv != nil && pv.Annotations[movedFrom] == v.PV
}

// keepToOldNodes gives the old volume a node affinity, if a workload has no pin that keeps it to the nodes that attach it.
func (v *volume) keepToOldNodes(pv *corev1.PersistentVolume) {
	avoid := v.m.plan.Avoid.Old
	if !slices.ContainsFunc(v.m.workloads, func(w *workload) bool { return !w.note.Before.KeepOff(avoid).Equal(w.note.Before) }) {
		return
	}
	own := pin.Pin{Required: cmp.Or(pv.Spec.NodeAffinity, &corev1.VolumeNodeAffinity{}).Required}
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: own.KeepOff(avoid).Required}
}

func (v *volume) lacksAffinity() bool {
	pv := v.pv(v.PV)
	return pv != nil && difference(pv, v.keepToOldNodes) != nil
}

// goalZones returns those of the disk that the claim is going to.
func (v *volume) goalZones() []string {
	if v.m.forward && v.To.Zone != "" {
		return []string{v.To.Zone}
	}
	return v.Zones
}

// diskOf returns the disk behind the old volume or a copy.
func (v *volume) diskOf(pv string) inventory.Ref {
	if pv == v.PV {
		return v.Disk
	}
	if existing := v.pv(pv); existing != nil {
		if ref, ok := inventory.DiskOf(existing); ok && ref.Name == pv {
			return ref // An earlier try may have gone to another zone.
		}
	}
	return v.copyRef(pv)
}

func (v *volume) copyRef(name string) inventory.Ref {
	return inventory.Ref{Project: v.Disk.Project, Location: cmp.Or(v.To.Zone, v.Disk.Location), Regional: v.Disk.Regional, Name: name}
}

func (v *volume) oldID() string {
	if v.ID == "" {
		if disk := v.m.disk(v.Disk); disk != nil {
			return strconv.FormatUint(disk.Id, 10)
		}
	}
	return v.ID
}

// names reports whether a volume may be that disk. An in-tree one leaves the project open, and perhaps the zone.
func names(pv *corev1.PersistentVolume, disk inventory.Ref) bool {
	ref, _ := inventory.DiskOf(pv)
	anywhere := ref.Location == "" || ref.Location == inventory.MultiZone
	return ref.Name == disk.Name && (anywhere || ref.Location == disk.Location)
}
