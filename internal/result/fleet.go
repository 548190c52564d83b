package result

import "strings"

// Project is an audited project.
type Project struct {
	ID     string            `json:"id"`
	Labels map[string]string `json:"labels,omitempty"`
}

// Cluster is an audited cluster.
type Cluster struct {
	Place
	Version   string            `json:"version,omitempty"`
	Autopilot bool              `json:"autopilot,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Read is set when its volumes were read from its API server.
	Read bool `json:"read"`
	// Namespaces holds the namespaces whose labels were read, sorted by name.
	Namespaces []Namespace `json:"namespaces,omitempty"`
	// PoolsUnread is set when the GKE API did not describe it, so that a pool without nodes is not known.
	PoolsUnread bool `json:"pools_unread,omitempty"`
	// PartlyRead names the sources that gave objects, but no whole list.
	PartlyRead []string `json:"partly_read,omitempty"`
}

// Namespace is a namespace, with those of its labels that the config names.
type Namespace struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

// NodePool is an audited node pool.
type NodePool struct {
	Place
	Name          string   `json:"name"`
	MachineType   string   `json:"machine_type"`
	MachineSeries string   `json:"machine_series"`
	BootDiskType  string   `json:"boot_disk_type,omitempty"`
	Zones         []string `json:"zones,omitempty"`
	// Nodes is nil when the cluster's Nodes were not read.
	Nodes      *int `json:"nodes,omitempty"`
	Autoscaled bool `json:"autoscaled"`
	// Guard is the command that applies the cluster's guard, where that would keep some workload off this pool.
	Guard string `json:"guard,omitempty"`
	// Stopgap is set on a pool where workloads can land whose disks it cannot attach.
	Stopgap *Stopgap `json:"stopgap,omitempty"`
}

// Stopgap is the taint that keeps new pods off a pool until its workloads are fixed. Exactly one field is set.
type Stopgap struct {
	Command string `json:"command,omitempty"`
	// Terraform is the same taint as a block for the pool's node_config.
	Terraform string `json:"terraform,omitempty"`
	// Withheld says why no taint is offered, such as "2 workloads need this pool".
	Withheld string `json:"withheld,omitempty"`
}

// Verdict is what the audit concludes about a volume.
type Verdict string

// The verdicts.
const (
	VolumeOK      Verdict = "ok"
	VolumeAtRisk  Verdict = "at-risk"
	VolumeBroken  Verdict = "broken"
	VolumeUnknown Verdict = "unknown"
	// VolumeUnused has no workload, so there is no placement to judge.
	VolumeUnused Verdict = "unused"
)

// Volume is a disk that Kubernetes holds or made, or a claim waiting for one.
// Cluster is empty for a disk known only from Compute Engine, while a cluster of its project is unread.
type Volume struct {
	Place
	Namespace        string `json:"namespace,omitempty"`
	Claim            string `json:"claim,omitempty"`
	PersistentVolume string `json:"persistent_volume,omitempty"`
	Workload         string `json:"workload,omitempty"`
	StorageClass     string `json:"storage_class,omitempty"`
	// Disk is the relative resource name.
	Disk           string  `json:"disk,omitempty"`
	DiskType       string  `json:"disk_type,omitempty"`
	DiskTypeSource string  `json:"disk_type_source,omitempty"`
	Regional       bool    `json:"regional,omitempty"`
	SizeGiB        int64   `json:"size_gib"`
	Verdict        Verdict `json:"verdict"`
	// Reason says why its verdict is unknown, and Remedy what to do about that.
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	// Stage is set in a run with a target.
	Stage Stage `json:"stage,omitempty"`
	// NotReady is its entry in Result.NotReady, counted from 1. It is 0 when every series in Readiness attaches it.
	NotReady int `json:"not_ready,omitempty"`
}

// NotReady names the series in Readiness that count a volume as blocked or unknown.
type NotReady struct {
	Blocked []string `json:"blocked,omitempty"`
	Unknown []string `json:"unknown,omitempty"`
}

// Readiness says how much of the fleet could move to a series today, going by disk types alone.
type Readiness struct {
	Series          string `json:"series"`
	ReadyVolumes    int    `json:"ready_volumes"`
	BlockedVolumes  int    `json:"blocked_volumes"`
	UnknownVolumes  int    `json:"unknown_volumes"`
	BlockedGiB      int64  `json:"blocked_gib"`
	ReadyClusters   int    `json:"ready_clusters"`
	BlockedClusters int    `json:"blocked_clusters"`
	UnknownClusters int    `json:"unknown_clusters"`
}

// Exposure is one cell of the heat map: the volumes of a disk type whose workloads can land on a series,
// by whether it can attach them.
type Exposure struct {
	DiskType string `json:"disk_type"`
	Series   string `json:"series"`
	Yes      int    `json:"yes"`
	No       int    `json:"no"`
	Unknown  int    `json:"unknown"`
}

// NodeIdentity lists the Google service accounts that the pods on one node are verified to act as.
type NodeIdentity struct {
	Place
	NodePool string   `json:"node_pool"`
	Node     string   `json:"node"`
	Accounts []string `json:"accounts"`
	// Unverified holds accounts that its pods name, but whose grants could not be resolved.
	Unverified []string `json:"unverified,omitempty"`
}

// Plan is the outcome of a what-if run.
type Plan struct {
	To       string        `json:"to"`
	Pools    []string      `json:"pools,omitempty"`
	Beside   bool          `json:"beside"`
	Clusters []ClusterPlan `json:"clusters"`
	Programme
	// NotChecked names what no plan can know.
	NotChecked string `json:"not_checked"`
}

// PlanStatus says whether a cluster can make the move.
type PlanStatus string

// The plan statuses.
const (
	PlanReady   PlanStatus = "ready"
	PlanBlocked PlanStatus = "blocked"
	PlanUnknown PlanStatus = "unknown"
)

// ClusterPlan is the plan for one cluster. What would break is in the result's findings.
type ClusterPlan struct {
	Place
	Status PlanStatus `json:"status"`
	// BlockedBy holds the ids of the findings that its steps cannot get past.
	BlockedBy []string   `json:"blocked_by,omitempty"`
	Moves     []PoolMove `json:"moves"`
	// BlockedVolumes would break, and MigrateGiB is the size of those whose data would have to move.
	BlockedVolumes int   `json:"blocked_volumes"`
	MigrateGiB     int64 `json:"migrate_gib"`
	// UnknownVolumes could not be judged. UnusedClaims counts those of them that have no workload.
	UnknownVolumes int `json:"unknown_volumes"`
	UnusedClaims   int `json:"unused_claims"`
	// IdleToMove counts the claims without a workload that the new machines cannot attach. They block the move.
	IdleToMove int `json:"idle_to_move,omitempty"`
	// BootDisks and AttachLimits name the pools whose boot disk must change, and the nodes that would overflow.
	BootDisks    []string `json:"boot_disks"`
	AttachLimits []string `json:"attach_limits"`
	// OversizedPods counts the pods that alone mount more disks than the new machine attaches.
	OversizedPods int `json:"oversized_pods"`
	// Finished is set when nothing is left to do.
	Finished bool `json:"finished,omitempty"`
	// Steps holds each of StepDetails as a sentence, with its commands on the lines below.
	Steps       []string `json:"steps"`
	StepDetails []Fix    `json:"step_details"`
}

// SetSteps fills both lists of steps.
func (c *ClusterPlan) SetSteps(steps []Fix) {
	c.Steps, c.StepDetails = []string{}, []Fix{}
	for _, step := range steps {
		step.Commands = append([]string{}, step.Commands...)
		c.Steps = append(c.Steps, strings.Join(append([]string{step.Title + "."}, step.Commands...), "\n"))
		c.StepDetails = append(c.StepDetails, step)
	}
}

// PoolMove is one pool's change of machine type.
type PoolMove struct {
	Pool string `json:"pool"`
	From string `json:"from"`
	To   string `json:"to"`
	// NewPool names the pool that takes over, and Exists is set once that has been created.
	NewPool string `json:"new_pool,omitempty"`
	Exists  bool   `json:"exists,omitempty"`
	// HeldBy names the workloads and claims that need the old pool today.
	HeldBy []string `json:"held_by,omitempty"`
}
