package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file finds, for claim-stuck, the claims that keep a pod waiting although no provisioner reports a failure.

const selectedNode = "volume.kubernetes.io/selected-node"

// reportUnbound reports whether a pod waits for the claim.
func reportUnbound(p *ObjectPass, claim *corev1.PersistentVolumeClaim) bool {
	for _, pod := range p.PodsOf(claim.Namespace, claim.Name) {
		if !p.waits(pod) || p.fresh(claim.CreationTimestamp.Time) {
			continue
		}
		cause, remedy := whyUnbound(p, claim, pod)
		if cause == "" {
			continue
		}
		volume := p.volumeOf(claim.Namespace, claim.Name)
		f, who := p.aboutWait(pod, volume)
		f.Summary = fmt.Sprintf("%s waits for claim %s: %s.", who, claim.Name, cause)
		var failed failure
		for _, event := range p.EventsAbout("PersistentVolumeClaim", &claim.ObjectMeta) {
			failed.note(event)
		}
		if words := cmp.Or(failed.message, cmp.Or(storage.NotScheduled(pod), &corev1.PodCondition{}).Message); words != "" {
			f.Evidence = append(f.Evidence, "Kubernetes says: "+diskerror.Clip(words))
		}
		remedy.Commands = append(remedy.Commands, shell.Step("Its state and events", p.Kubectl(claim.Namespace, "describe", "pvc", shell.Name(claim.Name))))
		f.Fixes = []result.Fix{remedy}
		p.reportAbout(volume, f)
		return true
	}
	return false
}

// whyUnbound returns "" when the claim is not what the pod waits for.
func whyUnbound(p *ObjectPass, claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) (string, result.Fix) {
	name, class := claim.Spec.VolumeName, p.ClassOf(claim.Annotations, &claim.Spec)
	pv, verdict := p.Volume(name), cmp.Or(storage.NotScheduled(pod), &corev1.PodCondition{})
	switch {
	case claim.DeletionTimestamp != nil && pod.Spec.NodeName == "" && !p.fresh(claim.DeletionTimestamp.Time):
		return "the claim is being deleted, and no new pod may use it", result.Fix{
			Title: "Set its volume to Retain if the data is needed. Then let the claim go, by stopping its pods, and create it again",
		}
	case claim.Status.Phase == corev1.ClaimLost, name != "" && pv == nil && p.Reads.Whole(inventory.Volumes):
		return fmt.Sprintf("its volume %s is gone, or belongs to another claim", name), result.Fix{
			Title: "Create the volume again under its old name, for its disk and with a claimRef to this claim",
			Notes: []string{"The disk may still hold the data. Without it, restore a backup or make the claim again."},
		}
	case strings.Contains(verdict.Message, "/"+claim.Name+" was not created for pod"):
		return "the pod's ephemeral volume needs that name, and the claim is not the pod's own", result.Fix{
			Title: "Give the ephemeral volume another name in the workload",
		}
	case claim.Status.Phase != corev1.ClaimPending:
		return "", result.Fix{}
	case pv != nil:
		return whyMismatched(p, claim, pv)
	case name != "":
		return "it does not bind to volume " + name, result.Fix{Title: "Give the claim and its volume the same class, access modes and size"}
	case class.StorageClass == nil && !p.Reads.Whole(inventory.StorageClasses):
	case class.StorageClass == nil:
		return "no volume matches it, and no class makes one", result.Fix{Title: "Create a volume or the class that it asks for"}
	case class.BindsEarly() || claim.Annotations[selectedNode] != "":
		return fmt.Sprintf("%s, the provisioner of class %s, has not made its volume", class.Provisioner, class.Name), result.Fix{
			Title: "Check that this provisioner runs in the cluster. If it does not, install it or make the claim again with another class",
		}
	case pod.Spec.NodeName != "":
		return fmt.Sprintf("class %s waits for the scheduler, which a pod with a nodeName never meets", class.Name), result.Fix{
			Title: "Select the node with the label kubernetes.io/hostname, in place of nodeName",
		}
	case strings.Contains(verdict.Message, "persistent volumes to bind") && !p.fresh(verdict.LastTransitionTime.Time):
		return "no node has a free volume for it, or can be given one", result.Fix{Title: "Create a volume that matches it, where its pod can run"}
	case strings.Contains(verdict.Message, "enough free storage") && !p.fresh(verdict.LastTransitionTime.Time) && !class.MakesDisks():
		return class.Provisioner + " reports too little free storage for it", result.Fix{Title: "Add storage where its pod can run, or ask for less"}
	}
	return "", result.Fix{} // It gets its volume once its pod has a node.
}

// whyMismatched is for a claim that names a volume, and does not bind to it.
func whyMismatched(p *ObjectPass, claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) (string, result.Fix) {
	its, class, owner := "its volume "+pv.Name, ptr.Deref(claim.Spec.StorageClassName, ""), pv.Spec.ClaimRef
	lacksMode := slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return !slices.Contains(pv.Spec.AccessModes, mode)
	})
	switch {
	case owner != nil && (owner.Namespace != claim.Namespace || owner.Name != claim.Name):
		return its + " belongs to another claim", result.Fix{Title: "Make the claim again, with a volume of its own"}
	case owner != nil && owner.UID != "" && owner.UID != claim.UID:
		return its + " still belongs to an earlier claim of that name", result.Fix{
			Title:    "Let the volume bind to the new claim",
			Commands: []string{p.Patch("", "pv", pv.Name, []byte(`{"spec":{"persistentVolumeReclaimPolicy":"Retain","claimRef":{"uid":null,"resourceVersion":null}}}`))},
		}
	case pv.Spec.StorageClassName != class:
		return fmt.Sprintf("%s is of another class, %q and not %q", its, pv.Spec.StorageClassName, class), result.Fix{
			Title:    "Give the volume the claim's class, so that they bind",
			Commands: []string{p.Patch("", "pv", pv.Name, fmt.Appendf(nil, `{"spec":{"storageClassName":%s}}`, shell.JSON(class)))},
		}
	case pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return its + " is smaller than it asks for", result.Fix{Title: "Make the claim again, for no more than " + pv.Spec.Capacity.Storage().String()}
	case lacksMode:
		return its + " lacks an access mode that it asks for", result.Fix{Title: "Make the claim again, with the volume's access modes"}
	}
	return "it does not bind to " + its, result.Fix{Title: "Remove the difference that its events name"}
}
