package change

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Trace is what the parts did in one cluster. It outlives the cluster's objects.
type Trace struct {
	// Meanwhile is set for the time in which pools are destroyed and their replacements not yet made.
	Meanwhile bool
	// Unknowns holds what could not be worked out.
	Unknowns []result.Unknown

	place result.Place
	// parts holds those that are for the cluster, and firstPool the first of them that changed its pools.
	parts     []*Edit
	firstPool *Edit
	touched   map[Ref]touch
	// needs gives the touched classes, volumes and namespaces that a claim or workload depends on.
	needs map[Ref][]Ref
	// hosted gives the part that took away the node of a claim or workload.
	hosted map[Ref]*Edit
	// refused gives the part whose update of an object is refused.
	refused map[Ref]*Edit
	// woken holds the claims and templates that get a pod which their workload does not want today.
	woken sets.Set[use]
}

// use is a workload, as Kind/name, with the subject of a finding.
type use struct {
	Ref
	workload string
}

func (t touch) cause() *Edit { return cmp.Or(t.autoscaler, t.part) }

type touch struct {
	part *Edit
	// autoscaler is set when that decides a workload's new count of replicas. Part may then be nil.
	autoscaler     *Edit
	changed, isNew bool
	// lost is set on a volume that is destroyed or abandoned.
	lost bool
}

func (o *overlay) noteNeeds(after *inventory.Cluster, workloads []*workload.Workload) {
	need := func(from Ref, kind, name string) {
		if on := (Ref{Kind: kind, Name: name}); o.touched[on].part != nil {
			o.needs[from] = append(o.needs[from], on)
		}
	}
	defaultClass := defaultClassName(after.StorageClasses)
	needClass := func(from Ref, spec *corev1.PersistentVolumeClaimSpec) {
		need(from, classKind, *cmp.Or(spec.StorageClassName, defaultClass, new("")))
	}
	for _, claim := range after.Claims {
		ref := refOf(claimKind, claim)
		if need(ref, volumeKind, claim.Spec.VolumeName); claim.Spec.VolumeName == "" {
			needClass(ref, &claim.Spec)
		}
	}
	for _, w := range workloads {
		ref := refOf(w.Kind, w.Meta)
		o.noteMissingClaims(w)
		for _, claim := range namedClaims(w) {
			if o.touched[ref].changed {
				o.needs[claim] = append(o.needs[claim], ref) // A pending claim's fault shows once a pod wants it.
			}
		}
		if w.StatefulSet != nil {
			for i := range w.StatefulSet.Spec.VolumeClaimTemplates {
				needClass(ref, &w.StatefulSet.Spec.VolumeClaimTemplates[i].Spec)
			}
		}
		for _, volume := range w.Spec.Volumes {
			if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
				needClass(ref, &volume.Ephemeral.VolumeClaimTemplate.Spec)
			}
		}
		need(ref, "ComputeClass", w.Spec.NodeSelector[placement.ClassLabel])
		need(ref, "RuntimeClass", *cmp.Or(w.Spec.RuntimeClassName, new("")))
		need(ref, namespaceKind, ref.Namespace)
	}
}

// cause is the part of a change that is behind a finding.
type cause struct {
	*Edit
	// isNew is set when the subject does not exist today.
	isNew bool
	// declares is the part that holds the subject's workload, if any does.
	declares *Edit
	// pool names the pool, if the cause is one. With newPool, it does not exist today.
	pool    string
	newPool bool
}

// cause returns the nearest part that alters the subject, its workload (as Kind/name), its other users, its pools, or what they depend on.
func (t *Trace) cause(subject Ref, workload string, pools []string, others []result.Exposed) cause {
	kind, name, _ := strings.Cut(workload, "/")
	user, own := Ref{kind, subject.Namespace, name}, t.touched[subject]
	c := cause{isNew: own.isNew, declares: t.touched[user].part}
	if part := t.refused[subject]; part != nil && workload == "" {
		return cause{Edit: part}
	}
	if own.part != nil && own.part.operates() {
		c.declares = own.part
	}
	near := []Ref{subject, user}
	for _, other := range others {
		kind, name, _ := strings.Cut(other.Workload, "/")
		near = append(near, Ref{kind, subject.Namespace, name})
	}
	for _, pool := range pools {
		near = append(near, Ref{Kind: PoolKind, Name: pool})
	}
	var declared *Edit
	for _, ref := range slices.Concat(near, t.needs[subject], t.needs[user]) {
		touch := t.touched[ref]
		if touch.changed {
			if c.Edit = touch.cause(); ref.Kind == PoolKind {
				c.pool, c.newPool = ref.Name, touch.isNew
			}
			return c
		}
		declared = cmp.Or(declared, touch.part)
	}
	// These parts can affect a workload which does not name them.
	clusterWide := t.firstChange(func(part *Edit) bool { return part.Namespace == "" })
	identity := t.firstChange(func(part *Edit) bool {
		return (part.Kind == "NetworkPolicy" || part.Kind == "ServiceAccount") && part.Namespace == subject.Namespace
	})
	c.Edit = cmp.Or(t.hosted[subject], t.hosted[user], t.firstPool, clusterWide, identity, declared, t.parts[0])
	return c
}

// firstChange returns the first of the matching parts that changes its object, or nil.
func (t *Trace) firstChange(matches func(*Edit) bool) *Edit {
	for _, part := range t.parts {
		if matches(part) && t.touched[part.Ref].changed {
			return part
		}
	}
	return nil
}
