package checks

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// hang is an attachment that does not come about.
type hang struct {
	*ObjectPass
	pv         *linked.PV
	attachment *storagev1.VolumeAttachment
	message    string
}

// whyStuck returns why an attach cannot succeed, or "", and the fix.
func whyStuck(p *ObjectPass, pv *linked.PV, attachment *storagev1.VolumeAttachment) (string, result.Fix) {
	h := hang{p, pv, attachment, cmp.Or(attachment.Status.AttachError, &storagev1.VolumeError{}).Message}
	// The retry notice hides the cause, which an event may still hold.
	for _, failure := range p.Failures(pv) {
		if (h.message == "" || diskerror.IsRetryNotice(h.message)) && failure.Node != nil && failure.Node.Name == attachment.Spec.NodeName {
			h.message = failure.Message
		}
	}
	for _, find := range []func() (string, result.Fix){h.nodeGone, h.noDriver, h.badHandle, h.badModes, h.notReadOnly, h.byError} {
		if cause, remedy := find(); cause != "" {
			return cause, remedy
		}
	}
	return "", h.retry("Start the attach afresh. If it fails again, its first error gives the cause")
}

// retry deletes an attachment that never came about. Its finalizer stays, so the driver detaches whatever it must.
func (h hang) retry(title string) result.Fix {
	return result.Fix{
		Title: title, Notes: []string{"Kubernetes makes a new attachment wherever a pod needs the disk."},
		Commands: []string{h.Kubectl("", "delete", "volumeattachment", shell.Name(h.attachment.Name), "--wait=false")},
	}
}

func (h hang) nodeGone() (string, result.Fix) {
	if h.Node(h.attachment.Spec.NodeName) != nil || !h.Reads.Whole(inventory.Nodes) {
		return "", result.Fix{}
	}
	return "that node is gone", h.retry("Delete the attachment")
}

func (h hang) noDriver() (string, result.Fix) {
	if cause, fixes := driverOff(h.ObjectPass, request{}); cause != "" {
		return cause, fixes[0]
	}
	return "", result.Fix{}
}

func (h hang) badHandle() (string, result.Fix) {
	csi := h.pv.Spec.CSI
	if csi == nil {
		return "", result.Fix{}
	}
	// The driver wants exactly six parts, so it refuses a disk's whole URL too.
	if parts := strings.Split(csi.VolumeHandle, "/"); len(parts) == 6 && (parts[2] == "zones" || parts[2] == "regions") {
		return "", result.Fix{}
	}
	const cause = "its volumeHandle is not of the form projects/PROJECT/zones/ZONE/disks/NAME"
	if disk := h.DiskMeantBy(h.pv); linked.Located(disk) {
		return cause, h.CorrectHandle(h.pv.Name, disk)
	}
	return cause, result.Fix{
		Title: "Find the disk, then set the volume to Retain and create it again with the disk's whole handle",
		Commands: []string{shell.Gcloud("compute", "disks", "list", "--project="+h.Key.Project,
			"--filter=name="+path.Base(csi.VolumeHandle), "--uri")},
	}
}

// badModes follows the attacher and the driver. An in-tree volume's modes are made valid on the way.
func (h hang) badModes() (string, result.Fix) {
	has := func(mode corev1.PersistentVolumeAccessMode) bool { return slices.Contains(h.pv.Spec.AccessModes, mode) }
	block := h.pv.Spec.VolumeMode != nil && *h.pv.Spec.VolumeMode == corev1.PersistentVolumeBlock
	var cause string
	switch {
	case h.pv.Spec.CSI == nil || has(corev1.ReadWriteMany) && block:
		return "", result.Fix{}
	case has(corev1.ReadWriteMany):
		cause = "it is ReadWriteMany, and a disk's file system can be written from only one node"
	case has(corev1.ReadWriteOnce) && has(corev1.ReadOnlyMany):
		cause = "it has the two access modes ReadWriteOnce and ReadOnlyMany, and the attacher takes only one"
	default:
		return "", result.Fix{}
	}
	mode := corev1.ReadWriteOnce
	if has(corev1.ReadOnlyMany) && len(h.pv.Pods) > 0 && h.writer() == nil {
		mode = corev1.ReadOnlyMany
	}
	return cause, result.Fix{
		Title:    fmt.Sprintf("Leave the volume only the access mode %s", mode),
		Notes:    []string{"The claim stays bound. Drop the other mode from its manifest too."},
		Commands: []string{h.Patch("", "pv", h.pv.Name, fmt.Appendf(nil, `{"spec":{"accessModes":[%q]}}`, mode))},
	}
}

// writing is a pod's volume that mounts the claim without readOnly.
type writing struct {
	pod    *corev1.Pod
	volume string
}

func (h hang) writer() *writing {
	for _, pod := range h.pv.Pods {
		for _, volume := range pod.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && source.ClaimName == h.pv.Claim.Name && !source.ReadOnly {
				return &writing{pod, volume.Name}
			}
		}
	}
	return nil
}

// notReadOnly is for a disk that is meant for many readers. The access mode alone does not make an attach read-only.
func (h hang) notReadOnly() (string, result.Fix) {
	spec := &h.pv.Spec
	readOnly := spec.CSI != nil && spec.CSI.ReadOnly || spec.GCEPersistentDisk != nil && spec.GCEPersistentDisk.ReadOnly
	held := diskerror.InUse(h.message) || slices.ContainsFunc(h.pv.Attachments,
		func(a *storagev1.VolumeAttachment) bool { return a.Status.Attached })
	forReaders := h.pv.Ref.Location == inventory.MultiZone || h.pv.Disk != nil && h.pv.Disk.AccessMode == "READ_ONLY_MANY"
	if readOnly || !slices.Contains(spec.AccessModes, corev1.ReadOnlyMany) || !held && !forReaders {
		return "", result.Fix{}
	}
	const cause = "it is ReadOnlyMany, but is attached for writing, because nothing sets readOnly"
	// The attacher takes the flag of a CSI volume from the volume alone.
	if spec.CSI != nil {
		return cause, h.MakeReadOnly(h.pv.Name)
	}
	writer := h.writer()
	if writer == nil || h.Model().WorkloadOf(writer.pod) == nil {
		return "", result.Fix{}
	}
	return cause, h.MountReadOnly(h.Model().Record(h.Model().WorkloadOf(writer.pod)), writer.volume, h.pv.Claim.Name)
}

func (h hang) byError() (string, result.Fix) {
	if about, disabled := diskerror.AboutKey(h.message); about {
		return "its Cloud KMS key cannot be used", keyFix(h.ObjectPass, cmp.Or(h.pv.Disk, &inventory.Disk{}).KMSKey, disabled)
	}
	switch node := h.attachment.Spec.NodeName; {
	case diskerror.AboutLimit(h.message):
		elsewhere := closeNode(h.ObjectPass, node, true)
		elsewhere.Title = "Send the pod to a node that has a slot"
		return "that node has no attach slot left", elsewhere
	case diskerror.NeedsConversion(h.message) && len(h.pv.Pods) > 0 && h.Model().WorkloadOf(h.pv.Pods[0]) != nil && h.Node(node) != nil:
		w, series := h.Model().Record(h.Model().WorkloadOf(h.pv.Pods[0])), h.Node(node).Machine.Series()
		return "the disk has been attached to another generation of machines, and keeps to that", h.AvoidSeries(w, series, h.pv.Pods[0].Name)
	case diskerror.Denied(h.message) && linked.Located(h.pv.Ref) && h.Key.Project != "":
		return "GKE has no permission to use the disk", result.Fix{
			Title: "Let the cluster's service agent use the disk",
			Commands: []string{grantToAgent(h.ObjectPass, "container-engine-robot",
				shell.Compute("disks add-iam-policy-binding", h.pv.Ref, "--role=roles/compute.storageAdmin"))},
		}
	}
	return "", result.Fix{}
}

// stuckDetach offers to drop the finalizer only behind a test that the VM has let go of the disk.
func stuckDetach(p *ObjectPass, pv *linked.PV, attachment *storagev1.VolumeAttachment) result.Fix {
	node := attachment.Spec.NodeName
	if !linked.Located(pv.Ref) {
		return result.Fix{
			Title: "Detach the disk from that node's VM, once nothing there has it mounted",
			Notes: []string{"The volume does not name one disk, so no command is given."},
		}
	}
	for _, vm := range cmp.Or(pv.Disk, &inventory.Disk{}).Users {
		if runs(p, vm, node) {
			return detach(p, pv, vm)
		}
	}
	return result.Fix{
		Title: "Let the attachment go, since Compute Engine has detached the disk",
		Notes: []string{"It stops if the disk is attached to that node after all."},
		Commands: []string{fix.All(fix.NotAttachedTo(pv.Ref, node),
			p.Patch("", "volumeattachment", attachment.Name, []byte(`{"metadata":{"finalizers":null}}`)))},
	}
}

// detach stops unless the disk is known to be unmounted, since detaching a mounted one can lose data.
func detach(p *ObjectPass, pv *linked.PV, vm inventory.Ref) result.Fix {
	flags := []string{"--disk=" + pv.Ref.Name}
	if pv.Ref.Regional {
		flags = append(flags, "--disk-scope=regional")
	}
	unmounted, note := fix.Stopped(vm), "It stops unless the VM is stopped. For one that runs, unmount the disk there, and run only the last step."
	if node := p.NodeOn(vm); node != nil {
		unmounted, note = p.NotMountedOn(node.Name, pv.Ref), "It stops if the node says that it has the disk mounted."
	}
	return result.Fix{
		Title: "Detach the disk from VM " + vm.Name, Notes: []string{note},
		Commands: []string{fix.All(unmounted, shell.Compute("instances detach-disk", vm, flags...))},
	}
}
