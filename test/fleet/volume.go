package fleet

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const highAvailability = "hyperdisk-balanced-high-availability"

// leastGiB holds the types that cannot be as small as the default volume.
var leastGiB = map[string]int64{"pd-extreme": 500, "hyperdisk-throughput": 2048}

// Volume is a bound claim, its PersistentVolume and the disk behind it.
type Volume struct {
	Claim *corev1.PersistentVolumeClaim
	PV    *corev1.PersistentVolume
	Disk  *compute.Disk
	// Events holds those that RejectOn made.
	Events []*corev1.Event

	cluster     *Cluster
	attachments []*storagev1.VolumeAttachment
	// consumer is the newest pod that mounts the claim.
	consumer *corev1.Pod
}

type volumeSpec struct {
	diskType string
	zones    []string
	gib      int64
	inTree   bool
}

// VolumeOption changes a volume from the default: 200 GiB, CSI, in the cluster's first zone.
type VolumeOption func(*volumeSpec)

// InZone places the disk.
func InZone(zone string) VolumeOption { return func(s *volumeSpec) { s.zones = []string{zone} } }

// Regional replicates the disk in two zones.
func Regional(first, second string) VolumeOption {
	return func(s *volumeSpec) { s.zones = []string{first, second} }
}

// Size sets the size in GiB.
func Size(gib int64) VolumeOption { return func(s *volumeSpec) { s.gib = gib } }

// InTree makes a gcePersistentDisk volume.
func InTree() VolumeOption { return func(s *volumeSpec) { s.inTree = true } }

// Volume adds a bound claim with its PersistentVolume and disk, under a class named after the type.
func (c *Cluster) Volume(namespace, claim, diskType string, opts ...VolumeOption) *Volume {
	spec := volumeSpec{diskType: diskType, zones: c.zones(1), gib: max(200, leastGiB[diskType])}
	if diskType == highAvailability {
		spec.zones = c.zones(2)
	}
	for _, option := range opts {
		option(&spec)
	}
	v := &Volume{cluster: c, Claim: c.newClaim(namespace, claim, c.classFor(spec).Name, gibibytes(spec.gib))}
	name := "pvc-" + string(v.Claim.UID)
	v.Claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes", "pv.kubernetes.io/bound-by-controller": "yes"}
	v.Claim.Spec.VolumeName = name
	v.Claim.Status = corev1.PersistentVolumeClaimStatus{
		Phase:       corev1.ClaimBound,
		AccessModes: slices.Clone(v.Claim.Spec.AccessModes),
		Capacity:    v.Claim.Spec.Resources.Requests.DeepCopy(),
	}

	v.Disk = c.Project.Disk(name, diskType, spec.gib, spec.zones...)
	v.Disk.Description = fmt.Sprintf(`{"kubernetes.io/created-for/pv/name":%q,"kubernetes.io/created-for/pvc/name":%q,`+
		`"kubernetes.io/created-for/pvc/namespace":%q,"storage.gke.io/created-by":%q}`, name, claim, namespace, csiDriver)

	v.PV = v.newPV(spec)
	c.Add(v.PV)
	c.volumes[claimKey{namespace, claim}] = v
	return v
}

// Replace binds the claim to a new disk of another type, as a move does. It returns the old PersistentVolume, which is retained.
func (v *Volume) Replace(diskType string, at time.Time) *corev1.PersistentVolume {
	old, zones := v.PV, []string{path.Base(v.Disk.Zone)}
	old.Spec.PersistentVolumeReclaimPolicy, old.Spec.ClaimRef.UID = corev1.PersistentVolumeReclaimRetain, "replaced"
	old.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumeReleased, LastPhaseTransitionTime: &metav1.Time{Time: at}}
	v.Disk = v.cluster.Project.Disk(old.Name+"-new", diskType, v.Disk.SizeGb, zones...)
	v.PV, v.Claim.Spec.VolumeName = v.newPV(volumeSpec{zones: zones}), v.Disk.Name
	v.cluster.Add(v.PV)
	return old
}

// PendingClaim adds a claim that is not provisioned yet. An empty class leaves it to the default class.
// The size is a quantity such as "10Gi"; one that does not parse is the caller's bug, and panics.
func (c *Cluster) PendingClaim(namespace, name, class, size string) *corev1.PersistentVolumeClaim {
	return c.newClaim(namespace, name, class, resource.MustParse(size))
}

// FailClaim adds a warning about a claim that has come again and again for 40 minutes.
func (c *Cluster) FailClaim(claim *corev1.PersistentVolumeClaim, reason, message string) *corev1.Event {
	return c.fail("PersistentVolumeClaim", &claim.ObjectMeta, reason, message)
}

// FailMount adds the event of a pod that has failed to mount a volume for 40 minutes.
func (c *Cluster) FailMount(pod *corev1.Pod, message string) *corev1.Event {
	return c.fail("Pod", &pod.ObjectMeta, "FailedMount", message)
}

// FailIngress adds the event of an Ingress that GKE has failed to sync for 40 minutes.
func (c *Cluster) FailIngress(ingress *metav1.ObjectMeta, message string) *corev1.Event {
	return c.fail("Ingress", ingress, "Sync", message)
}

func (c *Cluster) fail(kind string, object *metav1.ObjectMeta, reason, message string) *corev1.Event {
	now := c.Project.fleet.Now
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name + "." + digest(reason, message)[:16]},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: object.Namespace, Name: object.Name},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, Count: 20,
		FirstTimestamp: metav1.NewTime(now.Add(-40 * time.Minute)), LastTimestamp: metav1.NewTime(now.Add(-2 * time.Minute)),
	}
	c.Add(event)
	return event
}

func (c *Cluster) newClaim(namespace, name, class string, size resource.Quantity) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
			VolumeMode:  new(corev1.PersistentVolumeFilesystem),
		},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
	}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
	c.Add(claim)
	return claim
}

func (v *Volume) newPV(spec volumeSpec) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: v.Disk.Name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:                   slices.Clone(v.Claim.Spec.AccessModes),
			Capacity:                      v.Claim.Spec.Resources.Requests.DeepCopy(),
			StorageClassName:              *v.Claim.Spec.StorageClassName,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			VolumeMode:                    new(corev1.PersistentVolumeFilesystem),
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: v.Claim.Namespace, Name: v.Claim.Name, UID: v.Claim.UID,
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	provisioner, zoneKey := csiDriver, zoneLabel
	if spec.inTree {
		provisioner, zoneKey = inTreeProvisioner, corev1.LabelTopologyZone
		pv.Labels = map[string]string{zoneKey: strings.Join(spec.zones, "__"), corev1.LabelTopologyRegion: regionOf(spec.zones[0])}
		pv.Spec.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: v.Disk.Name, FSType: "ext4"}
	} else {
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: v.handle(), FSType: "ext4"}
	}
	pv.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": provisioner}
	required := &corev1.NodeSelector{}
	for _, zone := range spec.zones {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneKey, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
		})
	}
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: required}
	return pv
}

func (v *Volume) handle() string { return strings.TrimPrefix(v.Disk.SelfLink, computeRoot) }
