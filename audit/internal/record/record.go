// Package record holds what a cluster or a project reduces to, before any disk verdict.
// Tasks pass these to each other as JSON, so fields are added, never renamed.
package record

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Project is what remains of a project.
type Project struct {
	ID     string            `json:"id"`
	Labels map[string]string `json:"labels,omitempty"`
	// Clusters names every cluster listed, also those out of scope.
	Clusters []inventory.ClusterKey `json:"clusters,omitempty"`
	Reads    inventory.Reads        `json:"reads"`
	// Made holds the disks that Kubernetes made, by name, less those that a cluster has since named.
	Made     map[string][]MadeDisk `json:"made,omitempty"`
	Planning Planning              `json:"planning,omitzero"`
	// Attached holds each kind of disk that is attached, with the machine type, once.
	Attached []Pair `json:"attached,omitempty"`
	// Contradictions holds the disks seen attached where the table says they cannot be.
	Contradictions []Attached `json:"surprises,omitempty"`
}

// Note adds a disk that is attached.
func (p *Project) Note(t *table.Table, attached Attached) {
	if pair := PairOf(attached.Disk, attached.Machine); !slices.Contains(p.Attached, pair) {
		p.Attached = append(p.Attached, pair)
	}
	if t.Attach(attached.Disk, attached.Machine).Answer == table.No {
		p.Contradictions = append(p.Contradictions, attached)
	}
}

// MadeDisk is a disk that Kubernetes provisioned.
type MadeDisk struct {
	Ref     inventory.Ref        `json:"ref"`
	Type    string               `json:"type"`
	SizeGiB int64                `json:"size_gib"`
	For     inventory.DiskOrigin `json:"for"`
	KMSKey  string               `json:"kms_key,omitempty"`
	// IdleSince is zero while the disk is attached, or when its dates are not known.
	IdleSince time.Time `json:"idle_since,omitzero"`
}

// Attached is a disk seen on a machine.
type Attached struct {
	Ref     inventory.Ref `json:"ref"`
	Disk    table.Disk    `json:"disk"`
	Machine table.Machine `json:"machine"`
	// Guessed is set when the disk's type does not come from the disk itself.
	Guessed bool `json:"-"`
}

// Cluster is what remains of a cluster.
type Cluster struct {
	Key       inventory.ClusterKey `json:"key"`
	Context   string               `json:"context,omitempty"`
	Version   string               `json:"version,omitempty"`
	Autopilot bool                 `json:"autopilot,omitempty"`
	Labels    map[string]string    `json:"labels,omitempty"`
	// Listed is set when the GKE API described it.
	Listed bool `json:"listed,omitempty"`
	// Own holds its own reads. Reads holds those that bear on it as a whole, its project's among them.
	Own   inventory.Reads `json:"own"`
	Reads inventory.Reads `json:"reads"`
	// Held names the sources of which it has at least one object.
	Held []inventory.Source `json:"held,omitempty"`

	Pools []Pool `json:"pools,omitempty"`
	// PoolsFixed, in records of version 1, is set when Pools is certain to be all that the cluster has or can get by itself.
	PoolsFixed bool   `json:"pools_fixed,omitempty"`
	Boots      []Boot `json:"boots,omitempty"`
	Storage
	PoolUse *PoolUse `json:"pool_use,omitempty"`
	// Peaks holds the use of the disks that were measured, by their volume's Key.
	Peaks     map[string]inventory.Peak `json:"peaks,omitempty"`
	PoolMoves []PoolMove                `json:"pool_moves,omitempty"`

	// Drafts holds the findings of the checks that need no disk verdict, and KeptOpen the ids they could not decide.
	Drafts   []Draft   `json:"drafts,omitempty"`
	KeptOpen []string  `json:"unsure,omitempty"`
	Unknowns []Unknown `json:"doubts,omitempty"`
	// Passed holds the ids of the findings that a check of regressions has ruled out.
	Passed []string `json:"-"`
	// Gate is set when the cluster is audited for check, before or after the change.
	Gate *Gate `json:"-"`
	// NotRun holds the ids of the checks that the release which wrote these records did not have.
	NotRun []string `json:"-"`
	// Crashes gives the panic that ended a check, by check id.
	Crashes         map[string]string            `json:"crashes,omitempty"`
	Identities      []result.NodeIdentity        `json:"identities,omitempty"`
	NamespaceLabels map[string]map[string]string `json:"namespace_labels,omitempty"`
	Annotations     []Annotation                 `json:"marks,omitempty"`
}

// Gate is what check asks of an audit.
type Gate struct {
	// Target is the series or machine type that the fleet is moving to, if any.
	Target string
	// FixesFor holds the subjects whose fixes will be shown. A check may spare itself the others'.
	FixesFor map[inventory.Object]bool
}

// Place returns the cluster as results name it.
func (c *Cluster) Place() result.Place { return PlaceOf(c.Key) }

// VolumesRead reports whether it is known to have no volume, or some are in hand.
func (c *Cluster) VolumesRead() bool {
	return c.Reads.Whole(inventory.Volumes) || slices.Contains(c.Held, inventory.Volumes)
}

// PlaceOf returns a cluster as results name it.
func PlaceOf(key inventory.ClusterKey) result.Place {
	return result.Place{Project: key.Project, Location: key.Location, Cluster: key.Name}
}

// Pool is a node pool.
type Pool struct {
	Name         string        `json:"name"`
	Machine      table.Machine `json:"machine"`
	BootDiskType string        `json:"boot_disk_type,omitempty"`
	Zones        []string      `json:"zones,omitempty"`
	Nodes        int           `json:"nodes"`
	Autoscaled   bool          `json:"autoscaled,omitempty"`
	// Taints holds those of its config.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Cordoned holds the zones in which all its nodes are cordoned, and it cannot add one.
	Cordoned []string `json:"cordoned,omitempty"`
	// Planned is set for a pool that a change adds or replaces. A command would hit the pool as it is today.
	Planned bool `json:"-"`
}

// Serves reports whether the pool is in any of a volume's zones. A volume without zones can be anywhere.
func (p Pool) Serves(zones []string) bool {
	return len(zones) == 0 || slices.ContainsFunc(p.Zones, func(zone string) bool { return slices.Contains(zones, zone) })
}

// Boot is a boot disk type that is configured for a machine that has not booted from it yet.
type Boot struct {
	Kind     string        `json:"kind"`
	Name     string        `json:"name"`
	DiskType string        `json:"disk_type"`
	Machine  table.Machine `json:"machine"`
	// Planned is set for a pool that a change adds or replaces.
	Planned bool `json:"-"`
	// Rule is the place among a ComputeClass's priorities.
	Rule int `json:"rule,omitempty"`
}

// Draft is a finding that may still yield to another check's.
type Draft struct {
	result.Finding
	// Volume is the Key of the volume that it is about, and NextVolume that of an ephemeral one's successor.
	Volume     string `json:"yields_to,omitempty"`
	NextVolume string `json:"next_volume,omitempty"`
}

// Unknown is a subject that a check could not decide, although nothing that it needs went unread.
type Unknown struct {
	// ID is that of the finding that it would be.
	ID        string `json:"id"`
	Check     string `json:"check"`
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"-"`
	Name      string `json:"-"`
	Subject   string `json:"subject"`
	Reason    string `json:"reason"`
	Remedy    string `json:"remedy,omitempty"`
}

// Annotation asks to suppress findings about its object.
type Annotation struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Checks    string `json:"checks"`
	Reason    string `json:"reason,omitempty"`
	Until     string `json:"until,omitempty"`
}
