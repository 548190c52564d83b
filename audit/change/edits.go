package change

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// PoolKind is the Kind of an edit that sets or deletes a node pool.
const PoolKind = "NodePool"

// DefaultMachineType is what GKE gives a pool that names none.
const DefaultMachineType = "e2-medium"

// Ref names an object or a pool in a cluster.
type Ref struct{ Kind, Namespace, Name string }

// Edit is one declared part of a change: what becomes of one object or pool, and where that is written.
type Edit struct {
	result.Origin
	Ref
	// Cluster is the cluster that it is for. A part that is empty matches any, so the zero value means every cluster.
	Cluster inventory.ClusterKey
	Action  Action
}

// Action is one of Put, Operate, Delete, SetPool, SetCluster, DeleteCluster, Alter and Unjudged.
type Action interface{ apply(*overlay, *Edit) }

// Put creates or replaces a Kubernetes object, cut down as the inventory's are.
type Put struct{ Object metav1.Object }

// Operate lets an operator act on one of its resources. NewResource gives one.
type Operate struct{ Resource operator.Declared }

// Delete removes the object or pool that the edit names.
type Delete struct{}

// SetPool returns the pool that the edit names as it would be. It gets today's, which is nil if there is none, and must not alter it.
type SetPool func(today *inventory.Pool) inventory.Pool

// Alter makes any other change to the cluster.
type Alter struct{ Change }

// Unjudged is a part that bears on the checks, but whose effect is not known.
type Unjudged struct{ Reason, Remedy string }

// Edits is a change made of declared parts, as manifests and Terraform plans are. It remembers which part did what in each cluster.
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

	mu     sync.Mutex
	traces map[result.Place]*trace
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

// Apply implements Change. What it cannot work out is in Unknowns, with the part that it is about.
func (e *Edits) Apply(cluster *inventory.Cluster) (*inventory.Cluster, []Unknown) {
	place := record.PlaceOf(cluster.Key)
	// A part that leaves its cluster open is meant for those that exist.
	parts := without(e.Parts, func(part *Edit) bool { return !part.isFor(place) || e.isEmpty(cluster) && part.Cluster != cluster.Key })
	if len(parts) == 0 {
		return cluster, nil
	}
	o := newOverlay(cluster, parts)
	for _, part := range parts {
		part.Action.apply(o, part)
	}
	after := o.finish()

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.traces == nil {
		e.traces = map[result.Place]*trace{}
	}
	e.traces[place] = o.trace
	return after, policiesUnread(after, parts)
}

// isFor reports whether the part is for the place, or for a cluster in it. What either leaves open matches.
func (e *Edit) isFor(place result.Place) bool {
	same := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	return same(e.Cluster.Project, place.Project) && same(e.Cluster.Location, place.Location) && same(e.Cluster.Name, place.Cluster)
}

// BearsOn reports whether any part may be for the cluster, project or whole scope that the place names.
func (e *Edits) BearsOn(place result.Place) bool {
	return slices.ContainsFunc(e.Parts, func(part *Edit) bool { return e.needsRead(part) && part.isFor(place) })
}

func (e *Edits) needsRead(part *Edit) bool {
	_, unjudged := part.Action.(Unjudged)
	return !unjudged && !e.isNew(part.Cluster)
}

// Scope returns the clusters that the parts are for. It is nil if a part leaves its project or cluster open.
func (e *Edits) Scope() []inventory.ClusterKey {
	var keys []inventory.ClusterKey
	for _, part := range e.Parts {
		switch key := part.Cluster; {
		case !e.needsRead(part) || slices.Contains(keys, key):
		case key.Project == "" || key.Name == "":
			return nil
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

// Unknowns returns what could not be worked out, once the change has been applied to every cluster.
func (e *Edits) Unknowns() []result.Unknown {
	var unknowns []result.Unknown
	tried := map[*Edit]bool{}
	for _, t := range e.traces {
		unknowns = append(unknowns, t.unknowns...)
		for _, part := range t.parts {
			tried[part] = true
		}
	}
	for _, part := range e.Parts {
		if unjudged, ok := part.Action.(Unjudged); ok {
			unknowns = append(unknowns, part.unknown(record.PlaceOf(part.Cluster), unjudged.Reason, unjudged.Remedy))
		} else if !tried[part] {
			reason := "no cluster in scope could be tried"
			if part.Cluster.Name != "" {
				reason = "its cluster " + part.Cluster.Name + " is not among those that were read"
			}
			unknowns = append(unknowns, part.unknown(record.PlaceOf(part.Cluster), reason, "Bring the cluster into scope, with --project or --cluster."))
		}
	}
	// A cluster that is replaced has two parts for itself, and for each pool that it keeps.
	told := map[result.Unknown]bool{}
	unknowns = slices.DeleteFunc(unknowns, func(u result.Unknown) bool {
		again := told[u]
		told[u] = true
		return again
	})
	slices.SortStableFunc(unknowns, func(a, b result.Unknown) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Address, b.Address), a.Compare(b.Place))
	})
	return unknowns
}

func (e *Edit) unknown(place result.Place, reason, remedy string) result.Unknown {
	return result.Unknown{Place: place, Origin: e.Origin, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name, Reason: reason, Remedy: remedy}
}

func (Unjudged) apply(*overlay, *Edit) {}
