package inventory

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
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
	// Effects is set when check audits the cluster. Before the change it is empty.
	Effects *Effects
	// Context is the kubeconfig context that the cluster was read through, if any.
	Context string
	Objects
	// FormerClasses holds the StorageClasses from before a change that edits them. They made the volumes that exist.
	FormerClasses []*storagev1.StorageClass
	// Elsewhere holds the disks of other projects that its volumes name, by project.
	Elsewhere map[string]*Compute
	// Groups holds the groups whose name starts with GroupName, if a load balancer uses groups.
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
	// Events holds only those with one of the EventReasons, and an Ingress's failures to sync.
	Events          []*corev1.Event
	ServiceAccounts []*corev1.ServiceAccount
	// Services holds only those of type LoadBalancer or NodePort.
	Services        []*corev1.Service
	Ingresses       []*networkingv1.Ingress
	NetworkPolicies []*networkingv1.NetworkPolicy
	IngressUID      *corev1.ConfigMap
	// These hold only the guard's own.
	Policies, PolicyBindings, KyvernoPolicies []*GuardObject
}

// The reasons of the Events that are kept.
const (
	FailedAttachVolume     = "FailedAttachVolume"
	FailedScheduling       = "FailedScheduling"
	ProvisioningFailed     = "ProvisioningFailed"
	VolumeResizeFailed     = "VolumeResizeFailed"
	FileSystemResizeFailed = "FileSystemResizeFailed"
	SyncLoadBalancerFailed = "SyncLoadBalancerFailed"
	FailedMount            = "FailedMount"
	FailedMapVolume        = "FailedMapVolume"
	ChangingOwners         = "VolumePermissionChangeInProgress"
)

// EventReasons lists them, and those of claims that do not bind.
var EventReasons = []string{
	FailedAttachVolume, FailedScheduling, ProvisioningFailed, VolumeResizeFailed, FileSystemResizeFailed, SyncLoadBalancerFailed,
	FailedMount, FailedMapVolume, ChangingOwners, "VolumeMismatch", "FailedBinding", "ClaimLost", "ClaimMisbound",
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
	// BetaPolicies is set when the beta API of MutatingAdmissionPolicy was switched on.
	BetaPolicies bool
	// DiskDriverOff is set when the API says that the Compute Engine disk CSI add-on is off.
	DiskDriverOff bool
	// Calico and DataplaneV2 are the two ways in which GKE enforces NetworkPolicies.
	Calico, DataplaneV2 bool
	// Subsetting is the flag for internal load balancers. From GKE 1.36 it is on whatever this says.
	Subsetting bool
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
	GKELabels   map[string]string
	BootDiskGiB int64
	LocalSSDs   LocalSSDs
	Scaling     Scaling
	Settings    PoolSettings
}

// LocalSSDs counts a node's Local SSDs by their use.
type LocalSSDs struct{ Ephemeral, NVMeBlock, SCSI int64 }

// Total returns how many a node has.
func (s LocalSSDs) Total() int64 { return s.Ephemeral + s.NVMeBlock + s.SCSI }

// Scaling holds the bounds of a pool that is autoscaled.
type Scaling struct {
	// Min and Max count the nodes in each zone or, with Total, in all together.
	Min, Max int64
	Total    bool
	// LocationPolicy is BALANCED or ANY.
	LocationPolicy string
}

// PoolSettings holds what no check reads, but a pool that replaces this one must keep.
type PoolSettings struct {
	ServiceAccount, BootDiskKMSKey, PodRange string
	Scopes, Tags                             []string
	// ResourceLabels leaves out those that GKE sets.
	ResourceLabels                                  map[string]string
	MaxPodsPerNode                                  int64
	PrivateNodes, SecureBoot, GVNIC, ImageStreaming bool
	NoAutoUpgrade, NoAutoRepair                     bool
	// Others names, as the API does, the settings that are in use but whose values are not held here.
	Others []string
}

// Accelerator is a pool's GPUs of one type.
type Accelerator struct {
	Type  string
	Count int64
	// Shared is set when GPUs are partitioned or shared, so a node offers more than Count.
	Shared bool
	// DriverVersion is DEFAULT, LATEST or INSTALLATION_DISABLED.
	DriverVersion string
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

// Context returns the name that gcloud gives the cluster in a kubeconfig. It is empty when the key lacks a part.
func (k ClusterKey) Context() string {
	if k.Project == "" || k.Location == "" {
		return ""
	}
	return "gke_" + k.Project + "_" + k.Location + "_" + k.Name
}
