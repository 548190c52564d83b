package move

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// copyLabel is on each snapshot and new disk until finish, with the old disk's id.
const copyLabel = "fleetaudit-copy-of"

// oldDisk is empty if the disk does not exist, which is among the blockers.
func (v *volume) oldDisk() *compute.Disk { return cmp.Or(v.m.disk(v.Disk), &compute.Disk{}) }

func (v *volume) stem() string {
	return strings.TrimRight(v.Disk.Name[:min(len(v.Disk.Name), 42)], "-")
}

// nameAt names a copy of the old disk as it was at a moment of this try. The first release's script gave the same names.
func (v *volume) nameAt(moment string) string {
	hash := int64(7)
	for _, c := range fmt.Sprint(v.oldDisk().Id, " ", v.m.record.Try, " ", moment) {
		hash = (hash*257 + int64(c)) % 8796093022151
	}
	return fmt.Sprint(v.stem(), "-", hash)
}

var copySuffix = regexp.MustCompile(`-[0-9]+(-first)?$`)

// made reports whether the move named a disk or snapshot. A person's own clone of a copy has its label, but not its name.
func (v *volume) made(name string) bool {
	return name != v.stem() && copySuffix.ReplaceAllString(name, "") == v.stem()
}

// copyName changes whenever the old disk is attached, its claim grows, or someone takes a copy that a rollback has set aside.
func (v *volume) copyName() string {
	var times [2]*string
	for i, time := range []string{v.oldDisk().LastAttachTimestamp, v.oldDisk().LastDetachTimestamp} {
		if time != "" {
			times[i] = &time
		}
	}
	moment := string(encode(times))
	if gib := v.newGiB(); gib != v.To.GiB {
		moment += fmt.Sprint(" ", gib)
	}
	name := v.nameAt(moment)
	for v.knows(name) && v.pv(name) != nil && !v.ours(v.pv(name)) {
		name = v.nameAt(name)
	}
	return name
}

// newGiB allows for a resize since the runbook was printed, also one that has not reached the disk yet.
func (v *volume) newGiB() int64 {
	claim := v.note.Last
	if v.boundTo() == v.PV {
		claim = v.claim
	}
	asked := cmp.Or(claim, &corev1.PersistentVolumeClaim{}).Spec.Resources.Requests.Storage().Value()
	return max(v.To.GiB, v.oldDisk().SizeGb, (asked+1<<30-1)>>30)
}

// firstSnapshot is taken while the pod runs, and never restored. Snapshots are incremental, so the downtime then covers only the difference.
func (v *volume) firstSnapshot() *Step {
	if !v.m.forward || v.boundTo() != v.PV || v.held() || len(v.oldDisk().Users) == 0 {
		return nil
	}
	return v.snapshot(v.nameAt("first") + "-first")
}

func (v *volume) snapshot(name string) *Step {
	old := v.oldDisk()
	operation := Operation{Ref: inventory.Ref{Project: v.Disk.Project, Name: name}, Snapshot: &compute.Snapshot{
		Name: name, SourceDisk: v.Disk.Path("disks"), Labels: copyLabels(old), SnapshotEncryptionKey: keyOfCopy(old, ""),
		StorageLocations: []string{inventory.RegionOf(v.Disk.Location)},
	}}
	return v.m.make(operation, "snapshot", cmp.Or(v.m.snapshot(v.Disk.Project, name), &compute.Snapshot{}).Status)
}

// make creates a disk or a snapshot unless it is there, and waits until it is ready.
func (m *move) make(operation Operation, kind, status string) *Step {
	switch name := operation.Ref.Name; status {
	case "READY":
		return nil
	case "":
		operation.Method = Create
		return act(operation).saying("Making %s %s.", kind, name)
	case "FAILED":
		operation.Method = Delete
		return act(operation).saying("Deleting %s %s, which failed.", kind, name)
	default:
		return poll("%s %s to be ready", kind, name)
	}
}

// copyDisk gives nil when the disk that the claim is to have next is ready, and has all that was ever written to the old one.
func (v *volume) copyDisk() *Step {
	if step := v.awaitDetach(); step != nil || !v.m.forward || v.latest() != v.PV {
		return step
	}
	old := v.oldDisk()
	if len(old.Users) > 0 {
		return cmp.Or(stop(v.userBlockers()), poll("disk %s to detach from %s", old.Name, path.Base(old.Users[0])))
	}
	ref := v.copyRef(v.copyName())
	status := cmp.Or(v.m.disk(ref), &compute.Disk{}).Status
	if status == "" {
		if step := v.snapshot(ref.Name); step != nil {
			return step
		}
	}
	return v.m.make(Operation{Ref: ref, Disk: v.newDisk(ref)}, "disk", status)
}

// awaitDetach waits until Kubernetes has let go of the claim's volume. It drops an attach that failed, which would linger.
func (v *volume) awaitDetach() *Step {
	for _, attachment := range list[*storagev1.VolumeAttachment](v.m.State, Attachments, "") {
		if pv := attachment.Spec.Source.PersistentVolumeName; pv == nil || *pv != v.boundTo() && *pv != v.latest() {
			continue
		}
		if !attachment.Status.Attached && !leaving(attachment) {
			return act(against(Delete, attachment))
		}
		step := wait("the volume of claim %s to detach from node %s", v.Claim, attachment.Spec.NodeName)
		step.Why = cmp.Or(attachment.Status.DetachError, &storagev1.VolumeError{}).Message
		return step
	}
	return nil
}

func copyLabels(old *compute.Disk) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, old.Labels)
	labels[copyLabel] = strconv.FormatUint(old.Id, 10)
	return labels
}

// keyOfCopy returns the old disk's key, unless another is asked for.
func keyOfCopy(old *compute.Disk, asked string) *compute.CustomerEncryptionKey {
	own := cmp.Or(old.DiskEncryptionKey, &compute.CustomerEncryptionKey{})
	name, _, _ := strings.Cut(cmp.Or(asked, own.KmsKeyName), "/cryptoKeyVersions/")
	if name == "" {
		return nil
	}
	return &compute.CustomerEncryptionKey{KmsKeyName: name, KmsKeyServiceAccount: own.KmsKeyServiceAccount}
}

func (v *volume) newDisk(ref inventory.Ref) *compute.Disk {
	old, diskType := v.oldDisk(), ref
	diskType.Name = v.To.Type
	disk := &compute.Disk{
		Name: ref.Name, Type: diskType.Path("diskTypes"), SizeGb: v.newGiB(), SourceSnapshot: "projects/" + ref.Project + "/global/snapshots/" + ref.Name,
		ProvisionedIops: v.To.IOPS, ProvisionedThroughput: v.To.Throughput, AccessMode: v.To.AccessMode, ReplicaZones: old.ReplicaZones,
		Labels: copyLabels(old), DiskEncryptionKey: keyOfCopy(old, v.To.KMSKey), Description: strings.ReplaceAll(old.Description, v.PV, ref.Name),
	}
	// A snapshot schedule belongs to its region.
	if inventory.RegionOf(ref.Location) == inventory.RegionOf(v.Disk.Location) {
		disk.ResourcePolicies = old.ResourcePolicies
	}
	return disk
}

var notInherited = regexp.MustCompile(`(kubernetes\.io|gke\.io)/|^fleetaudit\.dev/kept`)

// newVolume is reserved for the claim from the start. Its node affinity keeps pods off the series that cannot attach its disk.
func (v *volume) newVolume(name string) *corev1.PersistentVolume {
	const provisionedBy = "pv.kubernetes.io/provisioned-by"
	old := cmp.Or(v.pv(v.PV), &corev1.PersistentVolume{}).DeepCopy()
	pv := &corev1.PersistentVolume{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: old.Labels, Annotations: maps.Clone(old.Annotations)},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: old.Spec.AccessModes, MountOptions: old.Spec.MountOptions, VolumeMode: old.Spec.VolumeMode,
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: moveplan.GiB(v.newGiB())},
			StorageClassName: v.To.Class, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef: &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: v.m.namespace, Name: v.Claim},
		},
	}
	maps.DeleteFunc(pv.Annotations, func(key, _ string) bool { return notInherited.MatchString(key) })
	annotate(pv, mark, v.m.plan.Subject)
	if annotate(pv, movedFrom, v.PV); old.Annotations[provisionedBy] != "" {
		annotate(pv, provisionedBy, inventory.CSIDriver)
	}
	pv.Spec.CSI = sourceLike(old)
	pv.Spec.CSI.VolumeHandle = v.copyRef(name).Path("disks")

	zones := []string{v.copyRef(name).Location}
	if v.Disk.Regional {
		zones = nil
		for _, zone := range v.oldDisk().ReplicaZones {
			zones = append(zones, path.Base(zone))
		}
	} else if v.To.Zone != "" {
		// The scheduler places a volume by these labels too.
		maps.DeleteFunc(pv.Labels, func(key, _ string) bool {
			return slices.Contains([]string{
				corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
			}, key)
		})
	}
	inZones := pin.Pin{Required: pin.Narrow(nil, []pin.Condition{{Key: pin.ZoneLabel, Operator: corev1.NodeSelectorOpIn, Values: zones}})}
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: inZones.KeepOff(v.m.plan.Avoid.New).Required}
	return pv
}

func sourceLike(old *corev1.PersistentVolume) *corev1.CSIPersistentVolumeSource {
	source, partition := &corev1.CSIPersistentVolumeSource{Driver: inventory.CSIDriver}, ""
	if csi := old.Spec.CSI; csi != nil {
		source.FSType, source.ReadOnly, partition = csi.FSType, csi.ReadOnly, csi.VolumeAttributes["partition"]
	} else if inTree := old.Spec.GCEPersistentDisk; inTree != nil {
		if source.FSType, source.ReadOnly = inTree.FSType, inTree.ReadOnly; inTree.Partition != 0 {
			partition = fmt.Sprint(inTree.Partition)
		}
	}
	if partition != "" {
		source.VolumeAttributes = map[string]string{"partition": partition}
	}
	return source
}
