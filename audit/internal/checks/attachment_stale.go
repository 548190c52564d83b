package checks

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var attachmentStale = &Check{
	ID: "attachment-stale", Group: attachments, Title: "Kubernetes and Compute Engine disagree on where a disk is attached",
	Doc: "For over 10 minutes Kubernetes and Compute Engine have disagreed on where a disk is attached, or it has been stuck attaching " +
		"or detaching. For an attach that can never succeed, such as with a malformed handle, it gives the cause. A live run reads both " +
		"sides again first.",
	Severity: "high",
	Requires: sources{inventory.Volumes, inventory.VolumeAttachments, inventory.Nodes, inventory.Disks},
	Uses:     sources{inventory.Claims, inventory.Pods, inventory.Events, inventory.StorageClasses, inventory.Instances, inventory.Recheck},
	YieldsTo: []*Check{diskAttachRejected, volumeContended},
	Objects:  findStale,
}

// fault is one disagreement about a volume.
type fault struct {
	cause, detail string
	fix           result.Fix
	waiting       bool
}

func findStale(p *ObjectPass) {
	for _, pv := range p.PVs {
		if p.Missing(pv) {
			continue
		}
		switch {
		case pv.Disk != nil && !linked.Located(pv.Ref) && len(pv.Attachments) > 0:
			p.unknown(aboutPV(pv), "the volume names a disk in each of several zones, so its attachments were not compared with Compute Engine's", "")
		case pv.Disk == nil || !p.Reads.Whole(inventory.VolumeAttachments):
			p.keepOpen(aboutPV(pv))
		}
		involved := inventory.Suspect{Volumes: []string{pv.Name}}
		var faults []fault
		for _, attachment := range pv.Attachments {
			involved.VolumeAttachments = append(involved.VolumeAttachments, attachment.Name)
			faults = append(faults, attachmentFault(p, pv, attachment)...)
		}
		if len(faults) == 0 || !faults[0].waiting {
			faults = append(faults, holderFaults(p, pv)...)
		}
		if len(faults) == 0 {
			faults = unbegunFault(p, pv)
		}
		if len(faults) == 0 {
			continue
		}
		// Without the claims, nothing can tell whether the attach hangs because it is rejected.
		if faults[0].waiting && p.Reads.Failed(inventory.Claims) {
			p.keepOpen(aboutPV(pv))
			continue
		}
		if pv.Disk != nil && linked.Located(pv.Ref) {
			involved.Disks = []inventory.Ref{pv.Ref}
		}
		f := aboutPV(pv)
		f.Severity, f.Summary = result.High, fmt.Sprintf("Volume %s %s.", volumeName(pv), faults[0].cause)
		f.BrokenNow = slices.ContainsFunc(pv.Pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		for _, each := range faults {
			f.Evidence, f.Fixes = append(f.Evidence, each.detail), append(f.Fixes, each.fix)
		}
		p.suspect(record.Draft{Finding: f, Volume: pv.Name}, involved)
	}
}

func volumeName(pv *linked.PV) string {
	if pv.Claim != nil {
		return fmt.Sprintf("%s (claim %s/%s)", pv.Name, pv.Claim.Namespace, pv.Claim.Name)
	}
	return pv.Name
}

// runs reports whether a VM is the named node's, even if that Node is gone.
func runs(p *ObjectPass, vm inventory.Ref, node string) bool {
	on := p.NodeOn(vm)
	return on != nil && on.Name == node || on == nil && vm.Name == node
}

func attachmentFault(p *ObjectPass, pv *linked.PV, attachment *storagev1.VolumeAttachment) []fault {
	node, status := attachment.Spec.NodeName, attachment.Status
	disk := cmp.Or(pv.Disk, &inventory.Disk{})
	here := slices.ContainsFunc(disk.Users, func(vm inventory.Ref) bool { return runs(p, vm, node) })
	detail := func(since string, failure *storagev1.VolumeError) string {
		line := fmt.Sprintf("VolumeAttachment %s, since %s.", attachment.Name, since)
		if failure != nil {
			line += " The error: " + diskerror.Clip(failure.Message)
		}
		return line
	}
	switch {
	case attachment.DeletionTimestamp != nil:
		if p.fresh(attachment.DeletionTimestamp.Time) {
			return nil
		}
		remedy := stuckDetach(p, pv, attachment)
		return []fault{{cause: "is stuck detaching from node " + node,
			detail: detail(stamp(attachment.DeletionTimestamp.Time), status.DetachError), fix: remedy}}
	case p.fresh(attachment.CreationTimestamp.Time, disk.LastAttach, disk.LastDetach):
		return nil
	case !status.Attached:
		why, remedy := whyStuck(p, pv, attachment)
		stuck := fault{cause: "is stuck attaching to node " + node,
			detail: detail(stamp(attachment.CreationTimestamp.Time), status.AttachError), fix: remedy, waiting: true}
		if why != "" {
			stuck.cause += ": " + why
		} else if held := holderFaults(p, pv); len(held) > 0 {
			stuck.cause, stuck.fix = stuck.cause+", and "+held[0].cause, held[0].fix
		}
		return []fault{stuck}
	case here || pv.Disk == nil || !linked.Located(pv.Ref) || hidden(p, p.Node(node)):
		return nil
	}
	return []fault{{
		cause:  fmt.Sprintf("is attached to node %s for Kubernetes, but not for Compute Engine", node),
		detail: detail(stamp(attachment.CreationTimestamp.Time), nil),
		fix: result.Fix{
			Title:    "Delete the stale attachment",
			Notes:    []string{"Kubernetes attaches the disk again where a pod needs it. Restart any pod that had it mounted."},
			Commands: []string{p.Kubectl("", "delete", "volumeattachment", shell.Name(attachment.Name))},
		},
	}}
}

// unbegunFault finds a pod on a node to which Kubernetes does not even try to attach its disk. The one event that says why soon expires.
func unbegunFault(p *ObjectPass, pv *linked.PV) []fault {
	letsGo := func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		return pod.DeletionTimestamp != nil && p.fresh(pod.DeletionTimestamp.Time) ||
			pod.Status.Phase == corev1.PodRunning && owner != nil && owner.Kind == "Job" // Jobs take turns.
	}
	if pv.Spec.CSI == nil || !p.Reads.Whole(inventory.VolumeAttachments) || slices.ContainsFunc(pv.Pods, letsGo) {
		return nil
	}
	for _, pod := range pv.Pods {
		node := pod.Spec.NodeName
		underWay := func(a *storagev1.VolumeAttachment) bool { return a.Spec.NodeName == node || a.DeletionTimestamp != nil }
		if node == "" || !p.waits(pod) || len(pv.Attachments) == 0 || slices.ContainsFunc(pv.Attachments, underWay) {
			continue
		}
		holder := pv.Attachments[0]
		return []fault{{
			cause:  fmt.Sprintf("stays attached to node %s, while a pod waits for it on node %s", holder.Spec.NodeName, node),
			detail: fmt.Sprintf("VolumeAttachment %s, since %s.", holder.Name, stamp(holder.CreationTimestamp.Time)), waiting: true,
			fix: result.Fix{
				Title:    "End the pod that holds it on node " + holder.Spec.NodeName,
				Notes:    []string{"If that node's VM is stopped or gone, delete the Node. Kubernetes then detaches the disk."},
				Commands: []string{p.Kubectl(pod.Namespace, "get", "pods", "--field-selector=spec.nodeName="+holder.Spec.NodeName)},
			},
		}}
	}
	return nil
}

// holderFaults finds the VMs that have the disk without Kubernetes knowing.
func holderFaults(p *ObjectPass, pv *linked.PV) []fault {
	if pv.Disk == nil || !p.Reads.Whole(inventory.VolumeAttachments) ||
		p.fresh(pv.Disk.LastAttach, pv.Disk.LastDetach, pv.CreationTimestamp.Time) {
		return nil
	}
	// Other clusters may rightly hold a disk that is shared, or that this one has let go of.
	ours := pv.Spec.ClaimRef != nil && pv.Status.Phase != corev1.VolumeReleased &&
		!slices.Contains(pv.Spec.AccessModes, corev1.ReadOnlyMany) && !slices.Contains(pv.Spec.AccessModes, corev1.ReadWriteMany)
	var faults []fault
	for _, vm := range pv.Disk.Users {
		node := p.NodeOn(vm)
		known := slices.ContainsFunc(pv.Attachments, func(a *storagev1.VolumeAttachment) bool { return runs(p, vm, a.Spec.NodeName) })
		// Before CSI migration, an in-tree volume has no VolumeAttachment.
		inTree := node != nil && pv.Spec.CSI == nil &&
			slices.ContainsFunc(pv.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
		// Another volume of the same disk may be the one that attached it.
		twin := node != nil && p.VolumesOf(pv.Ref) > 1
		if known || inTree || twin || node == nil && !ours {
			continue
		}
		cause := fmt.Sprintf("is held by VM %s, which is no node of this cluster", vm.Name)
		if node != nil {
			cause = fmt.Sprintf("is attached to node %s for Compute Engine, but not for Kubernetes", node.Name)
		}
		faults = append(faults, fault{cause: cause, detail: fmt.Sprintf("Disk %s lists VM %s among its users.", pv.Ref.Name, vm.Name),
			fix: detach(p, pv, vm)})
	}
	return faults
}
