package warehouse

// The rows of each table. Columns are only ever added, and none is named by a word that GoogleSQL reserves.
// Lists are omitempty, because a repeated column takes no null.

type stamp struct {
	RunID   string    `json:"run_id" doc:"The run. It is whole once the runs table has its row."`
	RunTime timestamp `json:"run_time" doc:"When the run started. Tables are partitioned by its day."`
}

type label struct {
	Key   string `json:"key" doc:"The label's key."`
	Value string `json:"value" doc:"The label's value."`
}

type place struct {
	Project       string  `json:"project" doc:"The project's id."`
	Location      string  `json:"location" doc:"The cluster's region or zone."`
	Cluster       string  `json:"cluster" doc:"The cluster's name. Empty when the row is about a project."`
	ProjectLabels []label `json:"project_labels,omitempty" doc:"The project's labels."`
	ClusterLabels []label `json:"cluster_labels,omitempty" doc:"The cluster's resource labels."`
}

type runRow struct {
	stamp
	FinishedAt       timestamp `json:"finished_at,omitempty" doc:"When the audit ended."`
	AsOf             timestamp `json:"as_of,omitempty" doc:"The moment that was audited: the start, or when the snapshot was taken."`
	Complete         bool      `json:"complete" doc:"False when any read failed."`
	Narrowed         bool      `json:"narrowed" doc:"True when the run looked at less than the fleet."`
	Interrupts       string    `json:"interrupts,omitempty" doc:"The run that was stopped, when this is what it had audited by then."`
	Previous         string    `json:"previous,omitempty" doc:"The run that this one was compared with."`
	Version          string    `json:"version,omitempty" doc:"The release of fleetaudit."`
	SchemaVersion    int       `json:"schema_version" doc:"The version of the result's format."`
	Projects         int       `json:"projects" doc:"Projects audited."`
	Clusters         int       `json:"clusters" doc:"Clusters audited."`
	NodePools        int       `json:"node_pools" doc:"Node pools audited."`
	Volumes          int       `json:"volumes" doc:"Volumes audited."`
	UnknownVolumes   int       `json:"unknown_volumes" doc:"Volumes that could not be judged."`
	OpenFindings     int       `json:"open_findings" doc:"Open findings of any severity."`
	Critical         int       `json:"critical" doc:"Open critical findings."`
	High             int       `json:"high" doc:"Open high findings."`
	Medium           int       `json:"medium" doc:"Open medium findings."`
	Low              int       `json:"low" doc:"Open low findings."`
	Info             int       `json:"info" doc:"Open findings that only inform."`
	NewFindings      int       `json:"new_findings" doc:"Open findings that the previous run did not have."`
	ResolvedFindings int       `json:"resolved_findings" doc:"Findings of the previous run that no longer hold."`
	Suppressed       int       `json:"suppressed_findings" doc:"Findings that are set aside."`
	Gaps             int       `json:"gaps" doc:"Reads and checks that left something unchecked."`
	Notices          []string  `json:"notices,omitempty" doc:"Remarks on the run, such as a suppression that has expired."`
}

type findingRow struct {
	stamp
	State       string    `json:"state" doc:"open, suppressed, resolved (by this run) or gone (its project stayed out of sight)."`
	ID          string    `json:"id" doc:"The same for the same check and subject in every run."`
	Check       string    `json:"check" doc:"The check's id."`
	Severity    string    `json:"severity" doc:"critical, high, medium, low or info."`
	Status      string    `json:"status" doc:"new or ongoing, against the previous run."`
	FirstSeen   timestamp `json:"first_seen,omitempty" doc:"When the finding appeared."`
	LastSeen    timestamp `json:"last_seen,omitempty" doc:"When a run last saw it."`
	NotSeen     bool      `json:"not_seen" doc:"True when it is carried over, because this run could not look."`
	Was         string    `json:"was,omitempty" doc:"The previous severity, when it has become worse."`
	BrokenNow   bool      `json:"broken_now" doc:"True for an outage under way."`
	BrokenSince timestamp `json:"broken_since,omitempty" doc:"When a run first saw the outage."`
	PreviousID  string    `json:"previous_id,omitempty" doc:"The same problem's id in the previous run, if it had another."`
	place
	Kind              string   `json:"kind" doc:"The subject's kind."`
	Namespace         string   `json:"namespace" doc:"The subject's namespace, or empty."`
	Name              string   `json:"name" doc:"The subject's name."`
	Zone              string   `json:"zone,omitempty" doc:"The zone of a disk or an instance group."`
	NamespaceLabels   []label  `json:"namespace_labels,omitempty" doc:"The namespace's labels that the config names."`
	Workload          string   `json:"workload,omitempty" doc:"The top controller, as Kind/name."`
	Owner             string   `json:"owner,omitempty" doc:"What else manages the workload, such as a Helm release."`
	DiskType          string   `json:"disk_type,omitempty" doc:"The volume's disk type."`
	DiskTypeSource    string   `json:"disk_type_source,omitempty" doc:"Where the disk type was read."`
	SizeGiB           int64    `json:"size_gib,omitempty" doc:"The volume's size in GiB."`
	NodePools         []string `json:"node_pools,omitempty" doc:"The offending node pools."`
	MachineSeries     []string `json:"machine_series,omitempty" doc:"The offending machine series."`
	Summary           string   `json:"summary" doc:"The cause in one sentence."`
	Evidence          []string `json:"evidence,omitempty" doc:"What the finding rests on."`
	Fixes             []fix    `json:"fixes,omitempty" doc:"The ways out, the most urgent first."`
	LearnedFrom       string   `json:"learned_from,omitempty" doc:"The cluster whose rejected attach it rests on, as PROJECT/LOCATION/NAME."`
	SuppressionReason string   `json:"suppression_reason,omitempty" doc:"Why it is set aside."`
	SuppressedUntil   date     `json:"suppressed_until,omitempty" doc:"The suppression's last day."`
	SuppressedBy      string   `json:"suppressed_by,omitempty" doc:"config or annotation."`
}

type fix struct {
	Title    string   `json:"title" doc:"What the fix does."`
	Notes    []string `json:"notes,omitempty" doc:"What to know first."`
	Commands []string `json:"commands,omitempty" doc:"Shell commands, in order."`
	Patch    string   `json:"patch,omitempty" doc:"A JSON merge patch for the workload."`
	YAML     string   `json:"yaml,omitempty" doc:"The same patch as YAML."`
	Rollback []string `json:"rollback,omitempty" doc:"The commands that undo the fix."`
}

type coverageRow struct {
	stamp
	place
	Source  string `json:"source" doc:"What was read, or check/ID for a check that did not run."`
	Subject string `json:"subject,omitempty" doc:"The folder, other project, account or group that was read."`
	Status  string `json:"status" doc:"ok, failed or skipped."`
	Reason  string `json:"reason,omitempty" doc:"Why it failed or was skipped."`
	Remedy  string `json:"remedy,omitempty" doc:"How to close the gap."`
	Gap     bool   `json:"gap" doc:"True when something went unchecked."`
	NewGap  bool   `json:"new_gap" doc:"True for a gap that the previous run did not have."`
}

type volumeRow struct {
	stamp
	place
	Namespace        string  `json:"namespace" doc:"The claim's namespace, or empty."`
	Claim            string  `json:"claim,omitempty" doc:"The PersistentVolumeClaim."`
	PersistentVolume string  `json:"persistent_volume,omitempty" doc:"The PersistentVolume."`
	Workload         string  `json:"workload,omitempty" doc:"The top controller, as Kind/name."`
	StorageClass     string  `json:"storage_class,omitempty" doc:"The StorageClass."`
	Disk             string  `json:"disk,omitempty" doc:"The disk's relative resource name."`
	DiskType         string  `json:"disk_type,omitempty" doc:"The disk type, where it is known."`
	DiskTypeSource   string  `json:"disk_type_source,omitempty" doc:"Where the disk type was read."`
	Regional         bool    `json:"regional" doc:"True for a disk in two zones."`
	SizeGiB          int64   `json:"size_gib" doc:"The size in GiB."`
	Verdict          string  `json:"verdict" doc:"ok, at-risk, broken, unknown or unused."`
	Stage            string  `json:"stage,omitempty" doc:"With a target: at-risk, pinned, moved, cleaned-up or unknown."`
	NamespaceLabels  []label `json:"namespace_labels,omitempty" doc:"The namespace's labels that the config names."`
}

type progressRow struct {
	stamp
	place
	Namespace       string  `json:"namespace" doc:"The claims' namespace, or empty."`
	NamespaceLabels []label `json:"namespace_labels,omitempty" doc:"The namespace's labels that the config names."`
	Target          string  `json:"target" doc:"The machine series to move to."`
	Stage           string  `json:"stage" doc:"at-risk or pinned (left to move), moved or cleaned-up (done), or unknown."`
	Volumes         int     `json:"volumes" doc:"The namespace's volumes at this stage."`
	GiB             int64   `json:"gib" doc:"Their size in GiB."`
}

type nodePoolRow struct {
	stamp
	place
	Name          string   `json:"name" doc:"The pool's name."`
	MachineType   string   `json:"machine_type" doc:"Its machine type."`
	MachineSeries string   `json:"machine_series" doc:"Its machine series."`
	BootDiskType  string   `json:"boot_disk_type,omitempty" doc:"Its boot disk type."`
	Zones         []string `json:"zones,omitempty" doc:"The zones that it can have nodes in."`
	Nodes         *int     `json:"nodes,omitempty" doc:"Its nodes. NULL when the cluster's Nodes were not read."`
	Autoscaled    bool     `json:"autoscaled" doc:"True when the autoscaler sizes it."`
}

type readinessRow struct {
	stamp
	Series          string `json:"series" doc:"The machine series to move to."`
	ReadyVolumes    int    `json:"ready_volumes" doc:"Volumes that it can attach."`
	BlockedVolumes  int    `json:"blocked_volumes" doc:"Volumes that it cannot attach."`
	UnknownVolumes  int    `json:"unknown_volumes" doc:"Volumes that could not be judged."`
	BlockedGiB      int64  `json:"blocked_gib" doc:"The size of the blocked volumes in GiB."`
	ReadyClusters   int    `json:"ready_clusters" doc:"Clusters that could move today."`
	BlockedClusters int    `json:"blocked_clusters" doc:"Clusters with a blocked volume."`
	UnknownClusters int    `json:"unknown_clusters" doc:"Clusters that could not be judged."`
}

type nodeIdentityRow struct {
	stamp
	place
	NodePool   string   `json:"node_pool" doc:"The node's pool."`
	Node       string   `json:"node" doc:"The node's name."`
	Accounts   []string `json:"accounts,omitempty" doc:"The Google service accounts that its pods are verified to act as."`
	Unverified []string `json:"unverified,omitempty" doc:"Accounts that its pods name, but whose grants could not be resolved."`
}
