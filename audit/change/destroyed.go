package change

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// DiskKind is the Kind of an edit to a Compute Engine disk.
const DiskKind = "Disk"

// DeleteDisk deletes a disk, for good or to make it again.
type DeleteDisk struct {
	inventory.Ref
	// Replaced is set when another takes its place.
	Replaced bool
}

// CreateDisk makes a disk, so that the change's own volumes can name it.
type CreateDisk struct{ *inventory.Disk }

func (d DeleteDisk) apply(o *overlay, part *Edit) { o.disks[d.Name] = append(o.disks[d.Name], part) }

func (d CreateDisk) apply(o *overlay, _ *Edit) {
	project := o.cluster.Project
	if d.Project != project.ID {
		return
	}
	if project == o.today.Project { // It is shared with other clusters.
		o.cluster, project = new(*o.cluster), new(*project)
		o.cluster.Project, project.Compute = project, new(*project.Compute)
		project.Compute.Disks = map[inventory.Ref]*inventory.Disk{}
		maps.Copy(project.Compute.Disks, o.today.Project.Compute.Disks)
	}
	project.Compute.Disks[d.Ref] = d.Disk
}

const (
	retainFirst = "If the data is needed, first set the volume's persistentVolumeReclaimPolicy to Retain, in a change of its own."
	moveInstead = "To change a disk's type, move its data with fleetaudit runbook. To keep a disk that Terraform lets go of, use a removed block."
)

// reclaim notes each volume whose data goes, and does to the volumes of deleted claims what their reclaim policy says.
func (o *overlay) reclaim() {
	if len(o.gone)+len(o.disks)+len(o.edited[volumeKind]) == 0 {
		return
	}
	for _, claim := range o.today.Claims {
		ref := refOf(claimKind, claim)
		unread := o.find(Ref{Kind: volumeKind, Name: claim.Spec.VolumeName}) == nil && !o.today.Reads.Whole(inventory.Volumes)
		if why, gone := o.gone[ref]; gone && holdsData(claim) && unread {
			o.unknown(why.part, "it deletes "+ref.String()+", whose volume was not read", "Take a snapshot that lists the PersistentVolumes.")
		}
	}
	for _, volume := range o.today.Volumes {
		o.reclaimVolume(volume)
	}
	if len(o.disks) == 0 {
		return
	}
	for _, w := range o.workloadsToday() {
		for _, volume := range w.Spec.Volumes {
			if inline := volume.GCEPersistentDisk; inline != nil {
				if why := o.diskRemoval(inventory.Ref{Name: inline.PDName}); why.part != nil {
					o.destroy(refOf(w.Kind, w.Meta), why, moveInstead)
				}
			}
		}
	}
}

func (o *overlay) reclaimVolume(volume *corev1.PersistentVolume) {
	ref := refOf(volumeKind, volume)
	subject, claim := ref, o.claimOf(volume)
	if claim != nil {
		subject = refOf(claimKind, claim)
	}
	ofVolume, volumeGoes := o.gone[ref]
	ofClaim, claimGoes := o.gone[subject]
	if !volumeGoes {
		volume = o.get(ref).(*corev1.PersistentVolume) // Pruning comes after applying, so a new policy counts.
	}
	deletes := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	disk, _ := inventory.DiskOf(volume)
	switch ofDisk, why := o.diskRemoval(disk), cmp.Or(ofClaim, ofVolume); {
	case claim != nil && !holdsData(claim):
	case ofDisk.part != nil:
		o.destroy(subject, ofDisk, moveInstead)
	case deletes && why.part != nil:
		why.what += ", and the volume's reclaim policy is Delete"
		o.destroy(subject, why, retainFirst)
	case deletes && volume.Status.Phase == corev1.VolumeReleased && o.touched[ref].changed:
		o.destroy(subject, removal{o.touched[ref].part, "gives the released volume the reclaim policy Delete"}, "Leave its reclaim policy at Retain.")
	case volumeGoes && claim != nil && !claimGoes:
		o.abandon(subject, removal{ofVolume.part, ofVolume.what + ", which the claim is bound to"}, "Keep the PersistentVolume for as long as its claim exists.")
	}
	switch {
	case claim == nil:
	case volumeGoes && !claimGoes:
		o.set(ref, volume) // A finalizer holds it.
	case claimGoes && !volumeGoes && deletes:
		o.set(ref, nil)
	case claimGoes && !volumeGoes:
		released := *volume
		released.Status.Phase = corev1.VolumeReleased
		o.set(ref, &released)
	}
}

// claimOf returns the claim that a volume is bound to today, or nil.
func (o *overlay) claimOf(volume *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	ref := cmp.Or(volume.Spec.ClaimRef, &corev1.ObjectReference{})
	if claim, _ := o.find(Ref{claimKind, ref.Namespace, ref.Name}).(*corev1.PersistentVolumeClaim); claim != nil && claim.Spec.VolumeName == volume.Name {
		return claim
	}
	return nil
}

// holdsData is false for a claim that is pending, is on its way out already, or is meant to go with its pod.
func holdsData(claim *corev1.PersistentVolumeClaim) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil && (owner == nil || owner.Kind != podKind)
}

// atStake reports whether a claim holds data today, and is not yet known to be lost.
func (o *overlay) atStake(ref Ref) bool {
	claim, _ := o.find(ref).(*corev1.PersistentVolumeClaim)
	return claim != nil && holdsData(claim) && !o.touched[ref].lost
}

// diskRemoval says why a disk goes, if it does. A volume may leave its project and zone open.
func (o *overlay) diskRemoval(disk inventory.Ref) removal {
	for _, part := range o.disks[disk.Name] {
		d := part.Action.(DeleteDisk)
		project, region := cmp.Or(disk.Project, o.today.Key.Project), inventory.RegionOf(o.today.Key.Location)
		sameProject := project == "" || d.Project == "" || project == d.Project || project == o.today.Project.Number && o.today.Key.Project == d.Project
		sameZone := disk.Location == d.Location || d.Location == "" || !linked.Located(disk) && (region == "" || region == inventory.RegionOf(d.Location))
		switch {
		case !sameProject || !sameZone:
		case d.Replaced:
			return removal{part, "deletes disk " + d.Name + ", and makes a new one in its place"}
		default:
			return removal{part, "deletes disk " + d.Name}
		}
	}
	return removal{}
}

func (o *overlay) destroy(subject Ref, why removal, remedy string) {
	o.effects.Destroyed = append(o.effects.Destroyed, o.loss(subject, why, remedy))
}

func (o *overlay) abandon(subject Ref, why removal, remedy string) {
	o.effects.Abandoned = append(o.effects.Abandoned, o.loss(subject, why, remedy))
}

func (o *overlay) loss(subject Ref, why removal, remedy string) inventory.Loss {
	o.touched[subject] = touch{part: why.part, changed: true, lost: true}
	return inventory.Loss{Object: inventory.Object(subject), Workload: o.users()[subject], Cause: why.what, Remedy: remedy}
}

// findUsers gives each claim one of the workloads that mount it today, a lasting one if there is any.
func (o *overlay) findUsers() map[Ref]string {
	users := map[Ref]string{}
	for _, w := range slices.Backward(o.workloadsToday()) {
		for _, claim := range allClaims(w) {
			if users[claim] == "" || !w.Ends() {
				users[claim] = storage.Describe(w).String()
			}
		}
	}
	return users
}
