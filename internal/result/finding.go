package result

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Severity says how urgent a finding is.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Severities lists them, worst first.
var Severities = []Severity{Critical, High, Medium, Low, Info}

// Compare orders severities, worst first.
func (s Severity) Compare(other Severity) int {
	return cmp.Compare(slices.Index(Severities, s), slices.Index(Severities, other))
}

// AtLeast reports whether s is as bad as other, or worse.
func (s Severity) AtLeast(other Severity) bool { return s.Compare(other) <= 0 }

// Status says whether the last run had the finding too.
type Status string

// The statuses.
const (
	New     Status = "new"
	Ongoing Status = "ongoing"
)

// Finding is one thing that is wrong with one subject.
type Finding struct {
	// ID is the same for the same check and subject in every run.
	ID        string    `json:"id"`
	Check     string    `json:"check"`
	Severity  Severity  `json:"severity"`
	Status    Status    `json:"status"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	// NotSeen is set on a finding carried over from the last run, because this one could not look.
	NotSeen bool `json:"not_seen,omitempty"`
	// Was is the last run's severity, when that has risen, or the finding has become an outage or has spread.
	Was Severity `json:"was,omitempty"`
	// NewNodePools holds the pools that it has spread to, and Spread the workloads for which it is new or worse.
	NewNodePools []string  `json:"new_node_pools,omitempty"`
	Spread       []Exposed `json:"-"`
	// PreviousID is the id that the same problem had in the last run, if another: a warning's, now that it has come true.
	PreviousID string `json:"previous_id,omitempty"`
	// RestsOn is what the runs that raised it had read, by source. It is set only where the result's coverage says less.
	RestsOn map[string]Extent `json:"rests_on,omitempty"`
	// BrokenNow tells an outage under way from one that is waiting to happen.
	BrokenNow bool `json:"broken_now,omitempty"`
	// BrokenSince is when a run first saw the outage. FirstSeen is earlier if a warning came before it.
	BrokenSince time.Time `json:"broken_since,omitzero"`
	Place
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Zone tells apart disks and instance groups that share a name.
	Zone string `json:"zone,omitempty"`
	// Workload is the top controller, as Kind/name.
	Workload string `json:"workload,omitempty"`
	// Owner says who else manages the workload, such as "Helm release pg".
	Owner string `json:"owner,omitempty"`
	// WorkloadGroup is the API group of a workload that is a custom resource.
	WorkloadGroup string `json:"workload_group,omitempty"`
	DiskType      string `json:"disk_type,omitempty"`
	// DiskTypeSource is "disk", "storage-class", "volume-affinity" or "attach-error".
	DiskTypeSource string   `json:"disk_type_source,omitempty"`
	SizeGiB        int64    `json:"size_gib,omitempty"`
	NodePools      []string `json:"node_pools"`
	MachineSeries  []string `json:"machine_series"`
	// Exposes is set when it says that a workload can land where its disk does not attach.
	Exposes bool `json:"exposes,omitempty"`
	// Workloads is set when it holds for more than one. WorkloadsUnknown is set where an earlier release did not store them.
	Workloads        []Exposed `json:"workloads,omitempty"`
	WorkloadsUnknown bool      `json:"-"`
	// Origin is the part of a change that causes it, and Endangers names the live claims and volumes at stake. Only check sets them.
	Origin
	Endangers []string `json:"endangers,omitempty"`
	// Clusters holds each cluster in which the change has this effect. The other fields are about the first.
	Clusters []InCluster `json:"clusters,omitempty"`
	// Summary is the cause in one sentence. Like all text here, it is plain: no markup.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Fixes holds the ways out, the most urgent first.
	Fixes []Fix `json:"fixes"`
	// LearnedFrom is the cluster whose rejected attach this finding rests on.
	LearnedFrom     *Place            `json:"learned_from,omitempty"`
	NamespaceLabels map[string]string `json:"namespace_labels,omitempty"`
	ProjectLabels   map[string]string `json:"project_labels,omitempty"`
	ClusterLabels   map[string]string `json:"cluster_labels,omitempty"`
	Suppression     *Suppression      `json:"suppression,omitempty"`
}

// IDUnder returns the id that a check gives its subject. Stored results are matched by it, so its recipe must never change.
func (f *Finding) IDUnder(check string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{check, f.Project, f.Location, f.Cluster, f.Kind, f.Namespace, f.Name, f.Zone}))
	return hex.EncodeToString(sum[:10])
}

// KindName returns a kind as people say it. CloudNativePG's Cluster would pass for a GKE cluster.
func KindName(group, kind string) string {
	if group == "postgresql.cnpg.io" && kind == "Cluster" {
		return "Postgres cluster"
	}
	return kind
}

// IsNews reports whether this run found the finding to be new, or worse than in the last.
func (f *Finding) IsNews() bool { return !f.NotSeen && (f.Status == New || f.Was != "") }

// Extent says how much of a source was read.
type Extent string

// The extents. The empty one means nothing.
const (
	ReadPartly Extent = "part"
	ReadWhole  Extent = "all"
)

// Fix is one way to end a finding.
type Fix struct {
	Title string `json:"title"`
	// Notes holds what to know before running the commands.
	Notes []string `json:"notes,omitempty"`
	// Commands holds shell commands in order. One may span lines, and may start with a # comment line.
	Commands []string `json:"commands"`
	// Workload is set, as Kind/name, on a fix that places one workload.
	Workload string `json:"-"`
	// Setup counts the first of them that only make what the rest need, and so can run before a change is applied.
	Setup int `json:"-"`
	// Patch is a JSON merge patch for the workload, and YAML the change for Git.
	Patch json.RawMessage `json:"patch,omitempty"`
	YAML  string          `json:"yaml,omitempty"`
	// Kustomize is set when YAML holds whole patches. Else it is an object to add, or a part to copy where the notes say.
	Kustomize bool `json:"kustomize,omitempty"`
	// Values makes the change through the workload's Helm chart.
	Values string `json:"helm_values,omitempty"`
	// Scriptable is set on a pin that its commands make with no step by hand, so that it can run in one script with others.
	Scriptable bool `json:"scriptable,omitempty"`
	// UndoneBy names the Helm release, Argo CD application or Flux resource that would undo such a pin.
	UndoneBy string `json:"undone_by,omitempty"`
	// Rollback holds the commands that undo the fix. They are not part of it.
	Rollback []string `json:"rollback,omitempty"`
}

// Who can suppress a finding.
const (
	ByConfig     = "config"
	ByAnnotation = "annotation"
)

// Suppression says why a finding is set aside.
type Suppression struct {
	Reason string `json:"reason"`
	// Until is its last day, as YYYY-MM-DD.
	Until string `json:"until,omitempty"`
	// By is ByConfig or ByAnnotation.
	By string `json:"by"`
}

// Annotation is a suppression that an object carries. It covers findings about that object,
// about its volumes if it is a workload or a claim, and about everything in it if it is a namespace.
type Annotation struct {
	Place
	Kind, Namespace, Name string
	// Claims and PersistentVolumes name the object's volumes.
	Claims, PersistentVolumes []string
	// Checks holds patterns of check ids, separated by commas.
	Checks, Reason, Until string
}

// Compare orders places by project, location and cluster.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Project, other.Project), cmp.Compare(p.Location, other.Location), cmp.Compare(p.Cluster, other.Cluster))
}

// Compare orders findings: worst first, then by place and subject.
func Compare(a, b Finding) int {
	return cmp.Or(a.Severity.Compare(b.Severity), a.Compare(b.Place),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Workload, b.Workload),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Check, b.Check), cmp.Compare(a.ID, b.ID))
}
