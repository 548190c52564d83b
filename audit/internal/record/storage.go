package record

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/guard"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Storage is a cluster's volumes, who uses them, and where those users can run.
type Storage struct {
	Volumes   []*Volume          `json:"volumes,omitempty"`
	Workloads []*Workload        `json:"workloads,omitempty"`
	Reaches   []*placement.Reach `json:"reaches,omitempty"`
	// Templates holds the disks that each StatefulSet's next replica would get, where Volumes does not.
	Templates []*Volume `json:"templates,omitempty"`
	// StorageClasses is sorted by name.
	StorageClasses []*StorageClass         `json:"storage_classes,omitempty"`
	ComputeClasses map[string]ComputeClass `json:"compute_classes,omitempty"`
	Default        *DefaultClass           `json:"default_class,omitempty"`
	Rejections     []Rejection             `json:"rejections,omitempty"`
	// Classes holds the other classes that are like the default one in that.
	Classes []*DefaultClass `json:"other_classes,omitempty"`
	Guard   guard.Installed `json:"guard,omitzero"`
	// NamedDisks holds the names of the disks that pods mount inline.
	NamedDisks []string `json:"named_disks,omitempty"`
}

// Where a volume's disk type was learned.
const (
	FromDisk     = "disk"
	FromAffinity = "volume-affinity"
	FromClass    = "storage-class"
	FromError    = "attach-error"
)

// Volume is a Compute Engine disk that Kubernetes holds or will make.
type Volume struct {
	// Kind and Name give the subject of its findings: its claim; the workload, when there is no claim;
	// or the PersistentVolume, when there is neither.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Template names the claim template or inline volume, when the subject is a workload.
	Template string `json:"template,omitempty"`
	PV       string `json:"pv,omitempty"`
	Class    string `json:"class,omitempty"`
	// Ref is empty for a disk that does not exist yet.
	Ref     inventory.Ref `json:"ref,omitzero"`
	Disk    table.Disk    `json:"disk"`
	Source  string        `json:"source,omitempty"`
	SizeGiB int64         `json:"size_gib,omitempty"`
	// Provisioned is zero unless the disk was read, and has such settings.
	Provisioned table.Speed `json:"provisioned,omitzero"`
	// Future is set when the disk is still to be provisioned; Adapts, when GKE will pick a type that fits the node.
	Future bool `json:"future,omitempty"`
	Adapts bool `json:"adapts,omitempty"`

	// Its own node affinity keeps it off the series in KeptOff or, with Labelled, to the nodes that are labelled for its type.
	KeptOff  guard.Series `json:"kept_off,omitempty"`
	Labelled bool         `json:"labelled,omitempty"`
	// NoAffinity is set for a PersistentVolume without a node affinity, which can still be given one.
	NoAffinity bool `json:"no_affinity,omitempty"`

	Zones  []string                            `json:"zones,omitempty"`
	Modes  []corev1.PersistentVolumeAccessMode `json:"modes,omitempty"`
	Block  bool                                `json:"block,omitempty"`
	FSType string                              `json:"fs_type,omitempty"`
	Extras *Extras                             `json:"extras,omitempty"`

	// AttachedTo holds the machines that it is attached to now.
	AttachedTo []table.Machine `json:"attached_to,omitempty"`
	// Before is set in a changed cluster. It is the machine that the disk is on before the change.
	Before table.Machine `json:"-"`
	Waits  []Wait        `json:"waits,omitempty"`
	Uses   []Use         `json:"uses,omitempty"`
	// OtherZones is set when a user can land outside the disk's zones.
	OtherZones *OtherZones `json:"other_zones,omitempty"`
	// Successor is set on an ephemeral claim, which goes with its pod. It is the index of the next pod's volume.
	Successor *int `json:"successor,omitempty"`
	// Move is its MoveAnnotation.
	Move string `json:"move,omitempty"`
	Kept *Kept  `json:"kept,omitempty"`
}

// OtherZones is where the scheduler can send a workload because nothing tells it the zone of its disk.
type OtherZones struct {
	Workload int                 `json:"workload"`
	Zones    []string            `json:"zones"`
	Targets  []*placement.Target `json:"targets,omitempty"`
}

// Extras holds what few volumes have, and a copy must keep.
type Extras struct {
	KMSKey       string   `json:"kms_key,omitempty"`
	MountOptions []string `json:"mount_options,omitempty"`
	Partition    string   `json:"partition,omitempty"`
	ReadOnly     bool     `json:"read_only,omitempty"`
	// Pooled is set for a disk in a storage pool, which is paid for as a whole.
	Pooled bool `json:"pooled,omitempty"`
}

// Key names the volume within its cluster. For a PersistentVolume it is that object's name.
func (v *Volume) Key() string {
	if v.PV != "" {
		return v.PV
	}
	return v.Kind + "/" + v.Namespace + "/" + v.Name + "/" + v.Template
}

// Form says what a Volume is in Kubernetes.
type Form int

// The forms.
const (
	// Claim is a PersistentVolumeClaim, bound or pending.
	Claim Form = iota
	// Unclaimed is a PersistentVolume that no claim is bound to.
	Unclaimed
	// Template is a StatefulSet's claim template, or that of an ephemeral volume.
	Template
	// Inline is a disk that a pod spec names directly.
	Inline
)

// Form returns what the volume is.
func (v *Volume) Form() Form {
	switch {
	case v.Template != "" && v.Future:
		return Template
	case v.Template != "":
		return Inline
	case v.Kind == "PersistentVolume":
		return Unclaimed
	}
	return Claim
}

// Exists reports whether the volume is a disk or a claim today, not just a template for one.
func (v *Volume) Exists() bool { return v.Form() != Template }

// NoWorkload stands for the workload of a pod whose controller is not known.
const NoWorkload = -1

// Users returns the workloads that mount the volume, or that have a pod waiting for it, as indexes into Storage.
func (v *Volume) Users() []int {
	var users []int
	for _, use := range v.Uses {
		users = append(users, use.Workload)
	}
	for _, wait := range v.Waits {
		if wait.Workload != NoWorkload {
			users = append(users, wait.Workload)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// UsesOf yields each volume that a workload mounts, once for each of its reaches.
func (s *Storage) UsesOf(user int) iter.Seq2[*Volume, Use] {
	return func(yield func(*Volume, Use) bool) {
		for _, number := range s.Workloads[user].Volumes {
			for _, use := range s.Volumes[number].Uses {
				if use.Workload == user && !yield(s.Volumes[number], use) {
					return
				}
			}
		}
	}
}

// Use is a workload that mounts a volume. Both numbers are indexes into Storage.
type Use struct {
	Workload int `json:"workload"`
	Reach    int `json:"reach"`
	// FitsWithoutVolumes is set when the workload could run, were it not for its volumes.
	FitsWithoutVolumes bool `json:"unbound,omitempty"`
	// Stranded is set when it has nowhere to run, and nothing that GKE does by itself could change that.
	Stranded bool `json:"stranded,omitempty"`
}

// Wait is a pod on a node that does not have the volume attached.
type Wait struct {
	// Pod is empty, and Workload is NoWorkload, when only the attachment is known.
	Pod      string            `json:"pod,omitempty"`
	Workload int               `json:"workload"`
	Node     string            `json:"node"`
	On       *placement.Target `json:"on"`
	// Error is the most telling error of the attach, and Refused is set when that is a rejection.
	Error   string `json:"error,omitempty"`
	Refused bool   `json:"refused,omitempty"`
	// OtherZone is the node's zone, when the disk is not there.
	OtherZone string `json:"other_zone,omitempty"`
	// Job is the Job that a CronJob's pod belongs to.
	Job string `json:"job,omitempty"`
}

// Workload is what a fix needs to know about a workload.
type Workload struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Replicas  int32           `json:"replicas"`
	Owner     *workload.Owner `json:"owner,omitempty"`
	// Required is its template's own node affinity, which a pin must keep.
	Required     *corev1.NodeSelector `json:"required,omitempty"`
	NodeSelector map[string]string    `json:"node_selector,omitempty"`
	// ComputeClass is the custom class that it or its namespace selects. GKE refuses other selectors of its own beside that.
	ComputeClass string `json:"compute_class,omitempty"`
	NodeName     string `json:"node_name,omitempty"`
	// Ephemeral names the volumes whose claims come and go with each pod.
	Ephemeral []string `json:"ephemeral,omitempty"`
	// Unguarded is set when the guard passes over its pods.
	Unguarded bool `json:"unguarded,omitempty"`
	// Volumes holds indexes into Storage.
	Volumes []int            `json:"volumes,omitempty"`
	Rollout workload.Rollout `json:"rollout,omitzero"`
}

// String names the workload as Kind/name. A pod of a custom resource goes by that resource.
func (w *Workload) String() string {
	if w.Kind == "Pod" && w.Owner.Controlled() {
		return w.Owner.Kind + "/" + w.Owner.Name
	}
	return w.Kind + "/" + w.Name
}

// Group is the API group of the custom resource that it goes by, if any.
func (w *Workload) Group() string {
	if w.Kind == "Pod" && w.Owner.Controlled() {
		return w.Owner.Group
	}
	return ""
}

// IsClaimTemplate reports whether the volume is one of a StatefulSet's volumeClaimTemplates.
func (w *Workload) IsClaimTemplate(v *Volume) bool {
	return w.Kind == "StatefulSet" && v.Form() == Template && v.Kind == w.Kind && v.Name == w.Name && !slices.Contains(w.Ephemeral, v.Template)
}

// OneClaimEach reports whether its pods have nothing to do with each other, so that each claim moves by itself.
func (w *Workload) OneClaimEach() bool { return w.Kind == workload.HubKind }

// DefaultClass is the class that a claim gets when it names none, if nothing keeps its disks off the wrong nodes.
type DefaultClass struct {
	Name string     `json:"name"`
	Disk table.Disk `json:"disk"`
	// Pools holds the untainted pools that its disks can end up on.
	Pools []*placement.Target `json:"pools,omitempty"`
}

// Rejection is Compute Engine's refusal to attach a kind of disk to a machine.
type Rejection struct {
	Disk    table.Disk    `json:"disk"`
	Machine table.Machine `json:"machine"`
	// FromEvent is set when only an Event says so.
	FromEvent bool `json:"from_event,omitempty"`
}

// Pair is a kind of disk with a machine type.
type Pair struct {
	DiskType    string `json:"disk_type"`
	Regional    bool   `json:"regional,omitempty"`
	MachineType string `json:"machine_type"`
}

// Compare orders pairs by their text.
func (p Pair) Compare(other Pair) int { return strings.Compare(fmt.Sprint(p), fmt.Sprint(other)) }

// PairOf leaves out what is particular to one disk or one VM.
func PairOf(disk table.Disk, machine table.Machine) Pair {
	return Pair{disk.Type, disk.Regional, machine.Type}
}
