// Package change gives a cluster as it would be after a change, to be audited like any other.
package change

import (
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// PoolKind is the Kind of an edit that sets or deletes a node pool.
const PoolKind = "NodePool"

// DefaultMachineType is what GKE gives a pool that names none.
const DefaultMachineType = "e2-medium"

// Ref names an object or a pool in a cluster.
type Ref struct{ Kind, Namespace, Name string }

func (r Ref) String() string { return inventory.Object(r).String() }

// Edit is one declared part of a change: what becomes of one object or pool, and where that is written.
type Edit struct {
	result.Origin
	Ref
	// Cluster is the cluster that it is for. A part that is empty matches any, so the zero value means every cluster.
	Cluster inventory.ClusterKey
	Action  Action
	// NoNamespace is set when neither the object nor a flag names its namespace.
	NoNamespace bool
	// Late is set on a pool that is made only once the pool that it replaces is gone.
	Late bool
}

// Action is what a part does.
type Action interface{ apply(*overlay, *Edit) }

// Put creates or updates a Kubernetes object, cut down as the inventory's are.
type Put struct {
	Object kinds.Object
	// Before is the object as it was last declared, if that is known. What only that has is taken off the live one.
	Before               kinds.Object
	Mounts, MountsBefore Mounts
	// Force is set when an update that is refused is followed by deleting the object and creating it again.
	Force bool
	// Replace is set when it is deleted and created again whether or not an update would be refused.
	Replace bool
}

// Operate lets an operator act on one of its resources. NewResource gives one.
type Operate struct{ Resource operator.Declared }

// Delete removes the object or pool that the edit names, and what it owns.
type Delete struct {
	// Pruned is set when it goes for having left the repository. It stays in a cluster for which another part declares it.
	Pruned bool
	// OneCopy is set when other copies of it are left, which may be meant for other clusters.
	OneCopy bool
	// HelmKeeps is set when it has Helm's resource policy "keep".
	HelmKeeps bool
}

// Uninstall deletes the objects of a release, which it tells by their labels and annotations.
type Uninstall struct{ Holds func(metav1.Object) bool }

// DeleteKind deletes every resource of a custom kind, as deleting its definition does.
type DeleteKind struct{ Group, Kind string }

// SetPool returns the pool that the edit names as it would be. It gets today's, which is nil if there is none, and must not alter it.
type SetPool func(today *inventory.Pool) inventory.Pool

// Unknown is a part that bears on the checks, and whose effect is not known.
type Unknown struct{ Reason, Remedy string }

func (Unknown) apply(*overlay, *Edit) {}

// Edits is a change made of declared parts, as manifests and Terraform plans are.
type Edits struct {
	// Parts is in the order of applying.
	Parts []*Edit
	// Skipped counts the resources that have no bearing on the checks.
	Skipped int
	// Notices holds remarks on the input.
	Notices []string
	// NewClusters holds the clusters that the change creates, so that there is nothing to read of them.
	NewClusters []inventory.ClusterKey
	// Secrets holds the values in the parts that no output may show.
	Secrets []string

	// created holds the stored form of each declared object that is new to some cluster.
	created sync.Map
}

// NewResource returns an empty resource of an operator to decode into, or nil if the kind is not known.
func NewResource(group, kind string) operator.Declared {
	if op := operator.For(group, kind); op != nil {
		return op.New()
	}
	return nil
}

// AsksForStorage returns the field by which a resource of any other kind asks for a claim, or "".
func AsksForStorage(group, kind string, spec []byte) string {
	return operator.AsksForStorage(group, kind, spec)
}

// operates reports whether the part is an operator's resource.
func (e *Edit) operates() bool {
	_, is := e.Action.(Operate)
	return is
}

// isFor reports whether the part is for the place, or for a cluster in it. What either leaves open matches.
func (e *Edit) isFor(place result.Place) bool {
	same := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	return same(e.Cluster.Project, place.Project) && same(e.Cluster.Location, place.Location) && same(e.Cluster.Name, place.Cluster)
}

// Overlaps reports whether both parts may be for one cluster.
func (e *Edit) Overlaps(other *Edit) bool { return e.isFor(record.PlaceOf(other.Cluster)) }

// BearsOn reports whether any part may be for the cluster, project or whole scope that the place names.
func (e *Edits) BearsOn(place result.Place) bool {
	return slices.ContainsFunc(e.Parts, func(part *Edit) bool { return e.needsRead(part) && part.isFor(place) })
}

func (e *Edits) needsRead(part *Edit) bool {
	switch part.Action.(type) {
	case Unknown, CreateDisk:
		return false
	}
	return !e.isNew(part.Cluster)
}

// Scope returns the clusters that the parts are for, and for a disk or project the project alone. It is nil if a part leaves more open.
func (e *Edits) Scope() []inventory.ClusterKey {
	var keys []inventory.ClusterKey
	for _, part := range e.Parts {
		key := part.Cluster
		disk, isDisk := part.Action.(DeleteDisk)
		if isDisk {
			key.Project = disk.Project
		}
		switch {
		case !e.needsRead(part) || slices.Contains(keys, key):
		case key.Project == "" || key.Name == "" && !isDisk && part.Kind != ProjectKind:
			return nil
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

// Untried returns the parts that are not judged in any cluster, given the clusters that the change was tried on.
func (e *Edits) Untried(tried []result.Place) []result.Unknown {
	const remedy = "Bring the cluster into scope, with --project or --cluster."
	var unknowns []result.Unknown
	folders := map[inventory.ClusterKey]bool{}
	for _, part := range e.Parts {
		place := record.PlaceOf(part.Cluster)
		reached := func(cluster result.Place) bool {
			created := slices.ContainsFunc(e.NewClusters, func(key inventory.ClusterKey) bool { return record.PlaceOf(key) == cluster })
			return part.isFor(cluster) && (cluster == place || !created)
		}
		unknown, isUnknown := part.Action.(Unknown)
		unread := part.unknown(place, "its cluster "+part.Cluster.Name+" is not among those that were read", remedy)
		switch {
		case isUnknown:
			unknowns = append(unknowns, part.unknown(place, unknown.Reason, unknown.Remedy))
		case part.Kind == DiskKind, part.Kind == ProjectKind, slices.ContainsFunc(tried, reached): // A disk or project need have no cluster.
		case part.Cluster.Name == "":
			unknowns = append(unknowns, part.unknown(place, "no cluster in scope could be tried", remedy))
		case part.Address != "" || part.Kind == PoolKind:
			unknowns = append(unknowns, unread)
		case !folders[part.Cluster]: // One entry stands for all the manifests in a cluster's folder.
			folders[part.Cluster] = true
			unread.Kind, unread.Namespace, unread.Name = ClusterKind, "", part.Cluster.Name
			unknowns = append(unknowns, unread)
		}
	}
	return unknowns
}

func (e *Edit) unknown(place result.Place, reason, remedy string) result.Unknown {
	return result.Unknown{Place: place, Origin: e.Origin, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, Reason: reason, Remedy: remedy}
}
