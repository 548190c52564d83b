// Package linked ties a cluster's nodes, claims, volumes, disks and attachments together.
package linked

import (
	"cmp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/diskerror"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

type name struct{ namespace, name string }

// Index is a cluster's objects, linked. It is safe for concurrent use.
type Index struct {
	*inventory.Cluster
	Table *table.Table
	Pools []*placement.Pool
	// PVs holds the PersistentVolumes that are Compute Engine disks, sorted by name.
	PVs []*PV

	nodes     map[string]*Node
	nodesByVM map[inventory.Ref]*Node
	volumes   map[string]*corev1.PersistentVolume
	pvs       map[string]*PV
	claims    map[name]*corev1.PersistentVolumeClaim
	classes   map[string]Class
	// madeBy holds the classes that provisioned today's volumes, which a change may have replaced.
	madeBy map[string]Class
	// bound holds the claims that volumes say they are bound to.
	bound        map[name]bool
	namings      map[inventory.Ref]int
	defaultClass string
	// events holds the attach failures by their own namespace and the volume that they name.
	// Whoever can edit a namespace can write an Event, so none counts for another namespace's volume.
	events map[name][]*corev1.Event
	// eventsByObject holds all events, by their own namespace and the name of what they are about.
	eventsByObject map[name][]*corev1.Event
	// waiting holds, by node, the pending pods that mount a disk.
	waiting     map[string][]*corev1.Pod
	podsByClaim map[name][]*corev1.Pod
	// free holds, by class, the volumes that no claim is bound to yet.
	free  map[string][]*corev1.PersistentVolume
	zones []string
	// DiskLabels is set when some node says which disk types it attaches.
	DiskLabels bool
	// onVMs holds the disks that the nodes' VMs list.
	onVMs       map[inventory.Ref]bool
	disksByName func() map[string][]*inventory.Disk
}

// Node is a Node with its pool and VM, either of which may be nil.
type Node struct {
	*corev1.Node
	Pool    *placement.Pool
	Machine table.Machine
	// Ref is what its providerID names. It is empty for a node that is no Compute Engine VM.
	Ref inventory.Ref
	VM  *inventory.Instance
}

// Target returns the node as a place to land.
func (n *Node) Target() *placement.Target {
	if n.Pool != nil {
		return &placement.Target{Pool: n.Pool.Name, Machine: n.Machine}
	}
	return &placement.Target{Node: n.Name, Machine: n.Machine}
}

// PV is a PersistentVolume that is a Compute Engine disk.
type PV struct {
	*corev1.PersistentVolume
	Ref inventory.Ref
	// Disk is nil when it was not read, or does not exist.
	Disk *inventory.Disk
	// Type and Source say what kind of disk it is, and how that is known.
	Type        table.Disk
	Source      string
	Claim       *corev1.PersistentVolumeClaim
	Attachments []*storagev1.VolumeAttachment
	Events      []*corev1.Event
	// Pods holds the unfinished pods that mount it.
	Pods []*corev1.Pod
}

// Namespace returns its claim's namespace, or "".
func (pv *PV) Namespace() string {
	if pv.Claim != nil {
		return pv.Claim.Namespace
	}
	return cmp.Or(pv.Spec.ClaimRef, &corev1.ObjectReference{}).Namespace
}

// NewIndex links the cluster's objects.
func NewIndex(cluster *inventory.Cluster, t *table.Table) *Index {
	x := &Index{
		Cluster: cluster, Table: t, Pools: placement.Pools(cluster, t),
		nodes: map[string]*Node{}, nodesByVM: map[inventory.Ref]*Node{}, volumes: map[string]*corev1.PersistentVolume{},
		pvs: map[string]*PV{}, claims: map[name]*corev1.PersistentVolumeClaim{}, classes: map[string]Class{},
		events: map[name][]*corev1.Event{}, namings: map[inventory.Ref]int{}, bound: map[name]bool{},
		eventsByObject: map[name][]*corev1.Event{}, podsByClaim: map[name][]*corev1.Pod{},
		free: map[string][]*corev1.PersistentVolume{}, onVMs: map[inventory.Ref]bool{}, waiting: map[string][]*corev1.Pod{},
	}
	x.disksByName, x.zones = sync.OnceValue(x.indexDisks), x.findZones()
	x.indexNodes()
	for _, object := range cluster.StorageClasses {
		x.classes[object.Name] = parseClass(object, t, x.Version())
	}
	if x.madeBy = x.classes; cluster.FormerClasses != nil {
		x.madeBy = map[string]Class{}
		for _, object := range cluster.FormerClasses {
			x.madeBy[object.Name] = parseClass(object, t, x.Version())
		}
	}
	if chosen := DefaultClass(cluster.StorageClasses); chosen != nil {
		x.defaultClass = chosen.Name
	}
	for _, volume := range cluster.Volumes {
		x.volumes[volume.Name] = volume
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			x.bound[name{claim.Namespace, claim.Name}] = true
		}
		if IsFree(volume) {
			class := cmp.Or(volume.Annotations[corev1.BetaStorageClassAnnotation], volume.Spec.StorageClassName)
			x.free[class] = append(x.free[class], volume)
		}
		if ref, ok := inventory.DiskOf(volume); ok {
			pv := &PV{PersistentVolume: volume}
			pv.Ref, pv.Disk = x.FindDisk(ref)
			x.learnType(pv)
			x.namings[pv.Ref]++
			x.PVs, x.pvs[volume.Name] = append(x.PVs, pv), pv
		}
	}
	x.linkUsers()
	return x
}

// Version returns the cluster's GKE version, or "".
func (x *Index) Version() string { return cmp.Or(x.GKE, &inventory.GKE{}).Version }

// Node returns the named node, or nil.
func (x *Index) Node(name string) *Node { return x.nodes[name] }

// NodeOn returns the node that runs on a VM, or nil.
func (x *Index) NodeOn(vm inventory.Ref) *Node { return cmp.Or(x.nodesByVM[vm], x.unplaced(vm.Name)) }

// Claim returns the named claim, or nil.
func (x *Index) Claim(namespace, claim string) *corev1.PersistentVolumeClaim {
	return x.claims[name{namespace, claim}]
}

// Volume returns the named PersistentVolume of any driver, or nil.
func (x *Index) Volume(name string) *corev1.PersistentVolume { return x.volumes[name] }

// IsBound reports whether a volume says that it is bound to the claim.
func (x *Index) IsBound(namespace, claim string) bool { return x.bound[name{namespace, claim}] }

// AttachEvents returns a namespace's attach failures that name a volume.
func (x *Index) AttachEvents(namespace, volume string) []*corev1.Event {
	return x.events[name{namespace, volume}]
}

// VolumesOf counts the PersistentVolumes that name a disk.
func (x *Index) VolumesOf(disk inventory.Ref) int { return x.namings[disk] }

func (x *Index) unplaced(name string) *Node {
	if node := x.nodes[name]; node != nil && node.Ref.Name == "" {
		return node
	}
	return nil
}

// Compute returns what was listed in a project. It is never nil.
func (x *Index) Compute(project string) *inventory.Compute {
	if other := x.Elsewhere[project]; other != nil {
		return other
	}
	if project == "" || project == x.Key.Project || x.Key.Project == "" {
		return x.Project.Compute
	}
	return &inventory.Compute{}
}

func (x *Index) indexNodes() {
	pools := map[string]*placement.Pool{}
	for _, pool := range x.Pools {
		pools[pool.Name] = pool
	}
	for _, object := range x.Nodes {
		node := &Node{Node: object, Pool: pools[object.Labels[placement.PoolLabel]]}
		node.Machine = node.Pool.MachineOf(object)
		if ref, ok := inventory.ParseProviderID(object.Spec.ProviderID); ok {
			node.Ref, node.VM = ref, x.Compute(ref.Project).Instances[ref]
			x.nodesByVM[ref] = node
		}
		if node.Machine.Type == "" && node.VM != nil {
			node.Machine = MachineOf(node.VM)
		}
		x.nodes[object.Name] = node
		for _, disk := range cmp.Or(node.VM, &inventory.Instance{}).Disks {
			x.onVMs[disk.Ref] = true
		}
		for key := range object.Labels {
			x.DiskLabels = x.DiskLabels || strings.HasPrefix(key, placement.DiskTypeLabelPrefix)
		}
	}
}

// MachineOf returns a VM's machine.
func MachineOf(vm *inventory.Instance) table.Machine {
	return table.Machine{Type: strings.ToLower(vm.MachineType), GPU: vm.GPU, SEV: vm.Confidential}
}

func (x *Index) linkUsers() {
	for _, claim := range x.Claims {
		x.claims[name{claim.Namespace, claim.Name}] = claim
		if pv := x.pvs[claim.Spec.VolumeName]; pv != nil &&
			(pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.Namespace == claim.Namespace && pv.Spec.ClaimRef.Name == claim.Name) {
			pv.Claim = claim
		}
	}
	for _, attachment := range x.VolumeAttachments {
		if volume := attachment.Spec.Source.PersistentVolumeName; volume != nil && x.pvs[*volume] != nil {
			x.pvs[*volume].Attachments = append(x.pvs[*volume].Attachments, attachment)
		}
	}
	for _, event := range x.Events {
		if volume := diskerror.VolumeIn(event.Message); volume != "" && event.Reason == inventory.FailedAttachVolume {
			x.events[name{event.Namespace, volume}] = append(x.events[name{event.Namespace, volume}], event)
		}
		about := name{event.Namespace, event.InvolvedObject.Name}
		x.eventsByObject[about] = append(x.eventsByObject[about], event)
	}
	for _, pv := range x.PVs {
		pv.Events = x.events[name{pv.Namespace(), pv.Name}]
	}
	for _, pod := range x.Pods {
		if workload.Finished(pod) {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			if claim := x.claims[name{pod.Namespace, ClaimName(pod.Name, volume)}]; claim != nil {
				key := name{claim.Namespace, claim.Name}
				x.podsByClaim[key] = append(x.podsByClaim[key], pod)
				if pv := x.PVOf(claim); pv != nil {
					pv.Pods = append(pv.Pods, pod)
					if node := pod.Spec.NodeName; node != "" && pod.Status.Phase == corev1.PodPending {
						x.waiting[node] = append(x.waiting[node], pod)
					}
				}
			}
		}
	}
}

// ClaimName returns the name of the claim behind a pod's volume, or "".
func ClaimName(pod string, volume corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod + "-" + volume.Name
	}
	return ""
}
