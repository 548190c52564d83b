package inventory

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// ClusterKey names a cluster. Project and Location may be empty without Google's APIs.
type ClusterKey struct {
	Project  string `json:"project"`
	Location string `json:"location"`
	Name     string `json:"name"`
}

func (k ClusterKey) String() string {
	return strings.TrimLeft(k.Project+"/"+k.Location+"/"+k.Name, "/")
}

// Cluster is everything that the checks may know about one cluster.
type Cluster struct {
	Key ClusterKey
	// Project is never nil, and neither is its Compute.
	Project *Project
	// GKE is nil when the cluster was read without Google's APIs. Its pools then come from its Nodes.
	GKE *GKE
	// NewPools holds the pools that a change would create. A read leaves it empty.
	NewPools []Pool
	// Context is the kubeconfig context that the cluster was read through, if any.
	Context string
	Objects
	// Elsewhere holds the disks of other projects that its volumes name, by project.
	Elsewhere map[string]*Compute
	// Groups holds the groups whose name starts with GroupName, if a Service uses groups.
	Groups       []InstanceGroup
	GroupsListed Listed
	// Accounts holds the Google service accounts that its ServiceAccounts name, by lower-case email.
	Accounts map[string]*Account
	// Unconfirmed holds the suspects that a second read did not confirm, because they changed or it failed.
	Unconfirmed map[Subject]bool
	// Reads holds the Kubernetes sources, InstanceGroups, Accounts, Recheck, and Disks of other projects.
	Reads Reads
}

// Objects holds a cluster's Kubernetes objects, cut down to the fields that checks read.
// Each list is sorted by namespace and name, and is empty when its read failed.
type Objects struct {
	Namespaces        []*corev1.Namespace
	Nodes             []*corev1.Node
	CSINodes          []*storagev1.CSINode
	StorageClasses    []*storagev1.StorageClass
	RuntimeClasses    []*nodev1.RuntimeClass
	ComputeClasses    []*ComputeClass
	Volumes           []*corev1.PersistentVolume
	Claims            []*corev1.PersistentVolumeClaim
	VolumeAttachments []*storagev1.VolumeAttachment
	Pods              []*corev1.Pod
	StatefulSets      []*appsv1.StatefulSet
	Deployments       []*appsv1.Deployment
	ReplicaSets       []*appsv1.ReplicaSet
	DaemonSets        []*appsv1.DaemonSet
	Jobs              []*batchv1.Job
	CronJobs          []*batchv1.CronJob
	// Events holds only those with the reason FailedAttachVolume.
	Events          []*corev1.Event
	ServiceAccounts []*corev1.ServiceAccount
	// Services holds only those of type LoadBalancer.
	Services   []*corev1.Service
	IngressUID *corev1.ConfigMap
}

// GKE is a cluster as the GKE API describes it.
type GKE struct {
	Labels  map[string]string
	Version string
	Status  string
	Zones   []string
	// Subnet is the name of the cluster's default subnetwork.
	Subnet    string
	Autopilot bool
	// WorkloadPool is empty when Workload Identity is off.
	WorkloadPool string
	// Confidential is SEV, SEV_SNP or TDX when all nodes are confidential.
	Confidential        string
	DefaultComputeClass bool
	// AutoProvisioning is nil when node auto-provisioning is off.
	AutoProvisioning *AutoProvisioning
	Pools            []Pool
}

// AutoProvisioning holds the defaults for pools that GKE creates.
type AutoProvisioning struct {
	Zones        []string
	BootDiskType string
	// Series is set when a change says which series those pools are to have.
	Series string
}

// Pool is a node pool's configuration.
type Pool struct {
	Name, Version, Status   string
	MachineType             string
	BootDiskType, ImageType string
	Zones                   []string
	Labels                  map[string]string
	Taints                  []corev1.Taint
	InitialNodes            int64
	// Autoscaled is set when autoscaling is on and its maximum is above zero.
	Autoscaled, AutoProvisioned bool
	Spot, Preemptible           bool
	Accelerators                []Accelerator
	// Sandbox is the runtime in lower case, such as gvisor.
	Sandbox string
	// NoArchTaint is set when GKE was told not to taint Arm nodes.
	NoArchTaint bool
	// Confidential is SEV, SEV_SNP or TDX for confidential nodes.
	Confidential string
	// MetadataServer is set when the workload metadata mode is GKE_METADATA.
	MetadataServer bool
	TPUTopology    string
	// GKELabels holds the labels that GKE is known to add, for a pool that no node shows yet.
	GKELabels map[string]string
}

// Accelerator is a pool's GPUs of one type.
type Accelerator struct {
	Type  string
	Count int64
	// Shared is set when GPUs are partitioned or shared, so a node offers more than Count.
	Shared bool
}

// Subject names an object in a cluster.
type Subject struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Suspect is a disagreement between two APIs. Since they were read at different moments,
// it counts only if everything it names is the same on a second read.
type Suspect struct {
	Subject   Subject
	Disks     []Ref
	Instances []Ref
	// Group has its members listed again.
	Group *Ref
	// Volumes, VolumeAttachments and Nodes hold names of Kubernetes objects.
	Volumes, VolumeAttachments, Nodes []string
}
