package move

import (
	"maps"
	"slices"
	"strconv"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// finish deletes what a move or a rollback has left behind. A volume goes before its disk, so that nobody can bind it in between.
// Every check is made again before each step.
func (m *move) finish() *Step {
	return first(
		m.checkAgreed(true),
		func() *Step { return stop(m.finishBlockers()) },
		together(m.volumes, (*volume).deleteVolumes),
		together(m.volumes, (*volume).deleteDisks),
		together(m.volumes, (*volume).unlabel),
		together(m.volumes, (*volume).unmark),
		func() *Step { return act(against(Delete, m.stored)) },
	)
}

func (v *volume) spareVolumes() []*corev1.PersistentVolume {
	return filter(v.knownVolumes(), func(pv *corev1.PersistentVolume) bool { return pv.Name != v.boundTo() })
}

type spareDisk struct {
	inventory.Ref
	*compute.Disk
}

// spareDisks returns the old disk and the copies of all tries, less the one that the claim is on.
func (v *volume) spareDisks() (spare []spareDisk) {
	if !v.arrived() {
		return nil
	}
	if old := v.m.disk(v.Disk); old != nil && v.m.forward && strconv.FormatUint(old.Id, 10) == v.ID {
		spare = append(spare, spareDisk{v.Disk, old})
	}
	places := []inventory.Ref{v.copyRef("")}
	for _, name := range append([]string{v.PV}, v.note.Copies...) {
		place := v.diskOf(name)
		place.Name = ""
		places = pin.AppendNew(places, place)
	}
	for _, ref := range places {
		for _, disk := range v.m.copiesOf(ref, v.ID) {
			if ref.Name = disk.Name; v.made(disk.Name) && disk.Labels[copyLabel] == v.ID && disk.Name != v.diskOf(v.boundTo()).Name &&
				!slices.ContainsFunc(spare, func(other spareDisk) bool { return other.Id == disk.Id }) {
				spare = append(spare, spareDisk{ref, disk})
			}
		}
	}
	return spare
}

func (v *volume) deleteVolumes() *Step {
	return together(v.spareVolumes(), func(pv *corev1.PersistentVolume) *Step {
		if leaving(pv) {
			return wait("volume %s to go", pv.Name)
		}
		return act(against(Delete, pv))
	})()
}

func (v *volume) deleteDisks() *Step {
	var operations []Operation
	for _, disk := range v.spareDisks() {
		operations = append(operations, Operation{Method: Delete, Ref: disk.Ref, Disk: disk.Disk})
	}
	for _, snapshot := range v.m.snapshotsOf(v.Disk.Project, v.ID) {
		if v.made(snapshot.Name) && snapshot.Labels[copyLabel] == v.ID {
			operations = append(operations, Operation{Method: Delete, Ref: inventory.Ref{Project: v.Disk.Project, Name: snapshot.Name}, Snapshot: snapshot})
		}
	}
	return together(operations, func(o Operation) *Step {
		if o.Disk != nil && o.Disk.Status == "DELETING" || o.Snapshot != nil && o.Snapshot.Status == "DELETING" {
			return poll("%s to go", o.Ref.Name)
		} else if o.Disk != nil {
			return act(o).saying("Deleting disk %s.", o.Ref.Name)
		}
		return act(o).saying("Deleting snapshot %s.", o.Ref.Name)
	})()
}

func (v *volume) unlabel() *Step {
	ref := v.diskOf(v.boundTo())
	disk := v.m.disk(ref)
	if disk == nil || disk.Labels[copyLabel] != v.ID {
		return nil
	}
	labels := maps.Clone(disk.Labels)
	delete(labels, copyLabel)
	return act(Operation{Method: Patch, Ref: ref, Disk: &compute.Disk{Labels: labels, LabelFingerprint: disk.LabelFingerprint}})
}

func (m *move) finishBlockers() (blockers moveplan.Blockers) {
	if r := m.record; r.underWay() {
		return stopf("The %s is not done. Run it again first.", toward(m, Move, Rollback)).Blockers
	} else if r.Turn != nil && slices.Contains(r.Hooks, afterFlag) {
		blockers.Addf("%s has not passed yet. Run %s again first.", afterFlag, toward(m, Move, Rollback))
	}
	for _, w := range m.workloads {
		if m.forward && w.cronJob == nil && len(filter(w.currentPods(), ready)) < w.ownReplicas() {
			blockers.Addf("Not all pods of %s are ready.", w)
			blockers.Add(w.pauseBlockers()...)
		} else if m.forward && w.cronJob == nil && w.ownReplicas() == 0 && w.note.HadPods && !m.Unused {
			blockers.Addf("%s is scaled to zero, so its new disks are not in use. Scale it up and check the data, or add --unused.", w)
		}
		if m.forward && w.offGoal() {
			blockers.Addf("%s has its pin or claim templates of before the move again. Make the change in Git, and run move.", w)
			continue
		}
		for _, v := range m.volumes {
			if w.mounts(v.Claim) && (w.ownReplicas() == 0 || w.needs(v.Claim)) && !w.canRun(pin.Of(w.spec), v.goalZones(), true) {
				blockers.Add(w.noNode(v.goalZones()))
			}
		}
	}
	if m.forward {
		for _, claim := range m.unexempt(m.volumes) {
			blockers.Addf("The guard would keep the next pod of claim %s off its new disk. Run move.", claim)
		}
	}
	for _, v := range m.volumes {
		blockers.Add(v.stayBlockers()...)
	}
	blockers.Add(m.referenceBlockers()...)
	return blockers
}

// stayBlockers proves that the claim's disk is ready and in use.
func (v *volume) stayBlockers() (blockers moveplan.Blockers) {
	if pv := v.pv(v.boundTo()); !v.arrived() || !v.ours(pv) || pv.Spec.ClaimRef.UID != v.claim.UID || leaving(pv) {
		blockers.Addf("Claim %s is not bound to the volume that stays. Its latest data is on disk %s. Run status for the ways on.",
			v.Claim, v.diskOf(v.latest()).Name)
		return blockers
	}
	ref := v.diskOf(v.boundTo())
	switch disk, idle := v.m.disk(ref), !v.m.needs(v.Claim); {
	case disk == nil || disk.Status != "READY":
		blockers.Addf("Disk %s is not ready.", ref.Name)
	case idle && v.untried() || !idle && v.m.forward && len(disk.Users) == 0:
		blockers.Addf("The new disk of claim %s is not in use yet. Run a pod with it and check the data, or add --leave %s to keep its disks. "+
			"For an idle claim, --unused deletes the old one all the same.", v.Claim, v.qualifiedName())
	}
	return blockers
}

// untried reports whether the claim's new disk has never been attached, unless that is to be passed over.
func (v *volume) untried() bool {
	if !v.m.forward || v.m.Unused || !v.arrived() {
		return false
	}
	disk := v.m.disk(v.diskOf(v.boundTo()))
	return disk != nil && len(disk.Users) == 0 && disk.LastAttachTimestamp == ""
}

// referenceBlockers names whatever, in any namespace, refers to a disk or a volume that would be deleted.
func (m *move) referenceBlockers() (blockers moveplan.Blockers) {
	for _, v := range filter(m.volumes, (*volume).arrived) {
		add := func(kind string, object Object, what string) {
			blockers.Addf("%s %s still uses %s. End that, or add --leave %s to keep the claim's disks.", kind, nameOf(object), what, v.qualifiedName())
		}
		disks, spare := v.spareDisks(), map[string]bool{}
		for _, pv := range v.spareVolumes() {
			if spare[pv.Name] = true; !v.ours(pv) || pv.Status.Phase == corev1.VolumeBound {
				add("Volume", pv, "disk "+v.diskOf(pv.Name).Name+", for another claim")
			}
		}
		if len(disks)+len(spare) == 0 {
			continue
		}
		for _, claim := range list[*corev1.PersistentVolumeClaim](m.State, Claims, "") {
			if spare[claim.Spec.VolumeName] {
				add("Claim", claim, "volume "+claim.Spec.VolumeName)
			}
		}
		for _, attachment := range list[*storagev1.VolumeAttachment](m.State, Attachments, "") {
			if pv := attachment.Spec.Source.PersistentVolumeName; pv != nil && spare[*pv] {
				add("VolumeAttachment", attachment, "volume "+*pv)
			}
		}
		for _, disk := range disks {
			for _, user := range disk.Users {
				blockers.Addf("Disk %s is attached to %s.", disk.Ref.Name, user)
			}
			if user := m.inlineUsers()[disk.Ref.Name]; user != nil {
				add("The pod spec of", user, "disk "+disk.Ref.Name)
			}
			for _, pv := range list[*corev1.PersistentVolume](m.State, Volumes, "") {
				if !spare[pv.Name] && names(pv, disk.Ref) {
					add("Volume", pv, "disk "+disk.Ref.Name)
				}
			}
		}
	}
	return blockers
}

// inlineUsers returns a pod or workload for each disk that one names with no claim in between.
func (m *move) inlineUsers() map[string]Object {
	type key struct{}
	return once(m.State, key{}, "pod specs", func() (map[string]Object, error) {
		users := map[string]Object{}
		for _, kind := range []Kind{Pods, Jobs, ReplicaSets, daemonSets, cronJobs, Deployments, StatefulSets} {
			for _, object := range m.objects(kind, "") {
				for _, source := range kinds.PodSpecOf(object).Volumes {
					if source.GCEPersistentDisk != nil {
						users[source.GCEPersistentDisk.PDName] = object
					}
				}
			}
		}
		return users, nil
	})
}

func nameOf(object Object) string {
	if object.GetNamespace() == "" {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}
