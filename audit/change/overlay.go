package change

import (
	"cmp"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

const (
	claimKind       = "PersistentVolumeClaim"
	volumeKind      = "PersistentVolume"
	classKind       = "StorageClass"
	statefulSetKind = "StatefulSet"
	podKind         = "Pod"
	namespaceKind   = "Namespace"
)

func refOf(kind string, object metav1.Object) Ref {
	return Ref{kind, object.GetNamespace(), object.GetName()}
}

// overlay gathers a change's edits to one cluster, so that each list is copied once.
type overlay struct {
	today *inventory.Cluster
	// cluster has the pools as edited so far, and today's other objects.
	cluster *inventory.Cluster
	// live and edited hold objects by kind. The first is filled as it is asked. In the second, nil stands for one that is deleted.
	live, edited map[string]map[Ref]kinds.Object
	// gone holds what was deleted, also if it is then made again.
	gone     map[Ref]removal
	declared sets.Set[Ref]
	created  *sync.Map
	// disks gives the parts that delete a disk, by its name.
	disks       map[string][]*Edit
	autoscalers []*Edit
	effects     inventory.Effects
	operators   *operator.Cluster
	poolsToday  sets.Set[string]
	// These are worked out when they are first needed.
	workloadsToday func() []*workload.Workload
	ownership      func() *ownership
	users          func() map[Ref]string
	*Trace
}

func (e *Edits) newOverlay(cluster *inventory.Cluster, parts []*Edit) *overlay {
	o := &overlay{
		today: cluster, cluster: cluster, live: map[string]map[Ref]kinds.Object{}, edited: map[string]map[Ref]kinds.Object{},
		gone: map[Ref]removal{}, declared: make(sets.Set[Ref], len(parts)), created: &e.created, disks: map[string][]*Edit{},
		Trace: &Trace{
			place: record.PlaceOf(cluster.Key), parts: parts,
			touched: make(map[Ref]touch, len(parts)), needs: map[Ref][]Ref{},
			hosted: map[Ref]*Edit{}, refused: map[Ref]*Edit{}, woken: sets.New[use](),
		},
	}
	o.workloadsToday, o.ownership = sync.OnceValue(func() []*workload.Workload { return workload.List(cluster) }), sync.OnceValue(o.findOwners)
	o.users = sync.OnceValue(o.findUsers)
	for _, part := range parts {
		if _, isPool := part.Action.(SetPool); isPool || declares(part) {
			o.declared.Insert(part.Ref)
		}
	}
	return o
}

// find returns today's object, or nil.
func (o *overlay) find(ref Ref) kinds.Object {
	if kind := kinds.Declarable[ref.Kind]; kind != nil && o.live[ref.Kind] == nil {
		o.live[ref.Kind] = map[Ref]kinds.Object{}
		for _, object := range kind.Items(&o.today.Objects) {
			o.live[ref.Kind][refOf(ref.Kind, object)] = object
		}
	}
	return o.live[ref.Kind][ref]
}

// get returns the object as edited so far, or nil.
func (o *overlay) get(ref Ref) kinds.Object {
	if object, edited := o.edited[ref.Kind][ref]; edited {
		return object
	}
	return o.find(ref)
}

func (o *overlay) set(ref Ref, object kinds.Object) {
	if o.edited[ref.Kind] == nil {
		o.edited[ref.Kind] = map[Ref]kinds.Object{}
	}
	o.edited[ref.Kind][ref] = object
}

// all returns the objects of a kind as edited so far, by namespace and name.
func (o *overlay) all(kind string) []kinds.Object {
	objects := o.unsorted(kind)
	slices.SortFunc(objects, func(a, b kinds.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

func (o *overlay) unsorted(kind string) []kinds.Object {
	objects := slices.DeleteFunc(kinds.Declarable[kind].Items(&o.today.Objects), func(object kinds.Object) bool {
		_, edited := o.edited[kind][refOf(kind, object)]
		return edited
	})
	for _, object := range o.edited[kind] {
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

func (o *overlay) unknown(part *Edit, reason, remedy string) {
	o.Unknowns = append(o.Unknowns, part.unknown(o.place, reason, remedy))
}

func (p Put) apply(o *overlay, part *Edit) {
	if o.inOtherNamespace(part) {
		return
	}
	live := o.get(part.Ref)
	switch refused := o.refusal(p, live); {
	// A hook's Job runs again. Argo CD never deletes a namespace to replace it.
	case p.Force && (refused != nil || part.Kind == "Job"), p.Replace && live != nil && part.Kind != namespaceKind:
		o.delete(part.Ref, removal{part, "replaces " + part.String() + " by force"})
		live = nil
	case refused != nil:
		refused.Object = inventory.Object(part.Ref)
		o.effects.Refused, o.refused[part.Ref] = append(o.effects.Refused, *refused), part
		return
	}
	if live == nil && part.Kind != classKind { // A class is dated by the cluster's others.
		o.put(part, part.Ref, o.create(p.Object), true)
		return
	}
	object, changed := o.stored(p.Object, live)
	o.put(part, part.Ref, object, p.removeDropped(object, live) || changed)
	o.scale(part, live, object)
}

// create returns a new object as it would be stored, which is the same in every cluster.
func (o *overlay) create(declared kinds.Object) kinds.Object {
	object, known := o.created.Load(declared)
	if !known {
		object, _ = o.stored(declared, nil)
		o.created.Store(declared, object)
	}
	return object.(kinds.Object)
}

func (o *overlay) put(part *Edit, ref Ref, object kinds.Object, changed bool) {
	o.set(ref, object)
	o.touched[ref] = touch{part: part, changed: changed, isNew: o.find(ref) == nil}
}

func (op Operate) apply(o *overlay, part *Edit) {
	if o.inOtherNamespace(part) {
		return
	}
	if o.operators == nil {
		var declared []operator.Declared
		for _, each := range o.parts {
			if other, ok := each.Action.(Operate); ok {
				declared = append(declared, other.Resource)
			}
		}
		o.operators = operator.NewCluster(&o.today.Objects, declared)
	}
	made := op.Resource.Make(o.operators)
	if made.Unknown != "" {
		o.unknown(part, made.Unknown, made.Remedy)
	}
	// An operator deletes and makes again what cannot be updated.
	put := func(kind string, declared kinds.Object) bool {
		ref := refOf(kind, declared)
		object, changed := o.stored(declared, o.get(ref))
		o.put(part, ref, object, changed)
		return changed
	}
	for _, set := range made.StatefulSets {
		put(statefulSetKind, set)
	}
	for _, claim := range made.Claims {
		put(claimKind, claim)
	}
	for _, pod := range made.Pods {
		changed := put(podKind, pod)
		// Findings do not name an operator's pod, so they reach the part through its claims.
		for _, claim := range claimsOf(pod.Namespace, &pod.Spec) {
			if !o.touched[claim].changed {
				o.touched[claim] = touch{part: part, changed: changed}
			}
		}
	}
	for _, set := range made.Removed {
		o.delete(refOf(statefulSetKind, set), removal{part, "removes " + set.Name})
	}
}

// inOtherNamespace keeps a chart that is checked without its namespace from being tried as a new one.
func (o *overlay) inOtherNamespace(part *Edit) bool {
	if !part.NoNamespace || part.Namespace == "" {
		return false
	}
	namespaces := o.ownership().namespaces[Ref{Kind: part.Kind, Name: part.Name}]
	if len(namespaces) == 0 || namespaces.Has(part.Namespace) {
		return false
	}
	other := sets.List(namespaces)[0]
	o.unknown(part, "it names no namespace, and the cluster has one of its name in "+other,
		"Give --namespace "+other+", or --namespace "+part.Namespace+" if it is a new one.")
	return true
}

// finish returns the cluster with all the edits, and what Kubernetes' controllers would make of them.
func (o *overlay) finish() *inventory.Cluster {
	for _, part := range o.autoscalers {
		o.autoscale(part)
	}
	o.reclaim()
	o.bindClaims()
	after := *o.cluster
	if len(o.edited) > 0 {
		o.makeSharedClaims()
		for kind := range o.edited {
			kinds.Declarable[kind].Replace(&after.Objects, o.all(kind))
		}
		if o.edited[classKind] != nil {
			after.FormerClasses = o.today.StorageClasses
		}
		workloads := workload.List(&after)
		o.compareWorkloads(workloads)
		o.noteNeeds(&after, workloads)
	}
	o.notePoliciesUnread(&after)
	after.Effects = new(o.effects)
	return &after
}
