package change

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// removal is why an object goes. What follows "the change" in a sentence.
type removal struct {
	part *Edit
	what string
}

// ownership indexes today's objects by what they go with.
type ownership struct {
	// owned follows owner references. Held gives all that is in a namespace, and the workloads of an operator's resource.
	owned, held map[Ref][]Ref
	// namespaces gives those in which each kind and name occurs, as an object or as an owner.
	namespaces map[Ref]sets.Set[string]
	// ownersOfKind gives the owners of each kind.
	ownersOfKind map[schema.GroupKind][]Ref
}

func (o *overlay) findOwners() *ownership {
	x := &ownership{
		owned: map[Ref][]Ref{}, held: map[Ref][]Ref{}, namespaces: map[Ref]sets.Set[string]{}, ownersOfKind: map[schema.GroupKind][]Ref{},
	}
	occurs := func(ref Ref) {
		name := Ref{Kind: ref.Kind, Name: ref.Name}
		if x.namespaces[name] == nil {
			x.namespaces[name] = sets.New[string]()
		}
		x.namespaces[name].Insert(ref.Namespace)
	}
	for _, kind := range kinds.Listed {
		if kind.Observed || !kind.Namespaced {
			continue
		}
		for _, object := range kind.Items(&o.today.Objects) {
			ref, namespace := refOf(kind.Kind, object), Ref{Kind: namespaceKind, Name: object.GetNamespace()}
			occurs(ref)
			x.held[namespace] = append(x.held[namespace], ref)
			for _, each := range object.GetOwnerReferences() {
				owner, ownerKind := Ref{each.Kind, ref.Namespace, each.Name}, schema.FromAPIVersionAndKind(each.APIVersion, each.Kind).GroupKind()
				occurs(owner)
				x.owned[owner], x.ownersOfKind[ownerKind] = append(x.owned[owner], ref), append(x.ownersOfKind[ownerKind], owner)
			}
		}
	}
	// Between a Kafka and its pods stands a resource that is not read.
	for _, w := range o.workloadsToday() {
		owner := w.Owner()
		if op := operator.Of(owner); op != nil {
			_, name := operator.Resource(owner)
			for _, resource := range []Ref{{owner.Kind, w.Meta.Namespace, owner.Name}, {op.Kind, w.Meta.Namespace, name}} {
				occurs(resource)
				x.held[resource] = append(x.held[resource], refOf(w.Kind, w.Meta))
			}
		}
	}
	return x
}

func (d Delete) apply(o *overlay, part *Edit) {
	switch {
	case d.Pruned && o.declared.Has(part.Ref), d.HelmKeeps && !underArgo(o.find(part.Ref)), o.inOtherNamespace(part):
	case part.Kind == PoolKind:
		o.changePools(part, RemovePool(o.cluster, part.Name))
	case o.find(part.Ref) == nil && o.mayHoldUnreadData(part.Kind):
		o.unknown(part, "it is deleted, and the cluster's workloads, claims or volumes were not all read", "Take a snapshot that lists them.")
	default:
		o.delete(part.Ref, removal{part, "deletes " + part.String()})
	}
}

// underArgo reports whether Argo CD prunes the object, which it does whatever Helm's resource policy says.
func underArgo(live metav1.Object) bool {
	return live != nil && live.GetAnnotations()["argocd.argoproj.io/tracking-id"]+live.GetLabels()["argocd.argoproj.io/instance"] != ""
}

func (o *overlay) mayHoldUnreadData(kind string) bool {
	reads := o.today.Reads
	return (kind == claimKind || kind == namespaceKind && len(o.today.Claims) == 0) && !reads.Whole(inventory.Claims) ||
		kind == volumeKind && !reads.Whole(inventory.Volumes) ||
		workload.Sources[kind] != "" && !reads.Whole(workload.Sources[kind])
}

func (u Uninstall) apply(o *overlay, part *Edit) {
	for _, kind := range kinds.Listed {
		for _, object := range kind.Items(&o.today.Objects) {
			ref := refOf(kind.Kind, object)
			if !kind.Observed && u.Holds(object) && metav1.GetControllerOfNoCopy(object) == nil && !o.declared.Has(ref) {
				o.delete(ref, removal{part, "uninstalls " + part.String()})
			}
		}
	}
}

func (d DeleteKind) apply(o *overlay, part *Edit) {
	for _, resource := range o.ownership().ownersOfKind[schema.GroupKind(d)] {
		o.delete(resource, removal{part, "deletes the definition of " + resource.String()})
	}
}

// delete removes an object, and what Kubernetes then removes: a namespace's objects, and those whose owners are all gone.
func (o *overlay) delete(ref Ref, why removal) {
	if _, gone := o.gone[ref]; gone {
		return
	}
	object := o.get(ref)
	if o.gone[ref] = why; object != nil {
		o.set(ref, nil)
		o.touched[ref] = touch{part: why.part, changed: true}
	}
	if set, isSet := object.(*appsv1.StatefulSet); isSet && retention(set).WhenDeleted == deleteClaims {
		why.what += ", whose retention policy is whenDeleted: Delete"
		for _, claim := range templateClaims(set, replicasOf(set)) {
			o.delete(claim, why)
		}
	}
	for _, held := range o.ownership().held[ref] {
		o.delete(held, why)
	}
	if ref.Kind == namespaceKind {
		// What the change itself puts there goes too.
		for added := range o.touched {
			if added.Namespace == ref.Name {
				o.delete(added, why)
			}
		}
	}
	for _, dependent := range o.ownership().owned[ref] {
		stays := func(owner metav1.OwnerReference) bool {
			_, gone := o.gone[Ref{owner.Kind, ref.Namespace, owner.Name}]
			return !gone
		}
		if !slices.ContainsFunc(o.find(dependent).GetOwnerReferences(), stays) {
			o.delete(dependent, why)
		}
	}
}

const deleteClaims = appsv1.DeletePersistentVolumeClaimRetentionPolicyType

func retention(set *appsv1.StatefulSet) appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
}

// scale deletes the claims of a StatefulSet's replicas that go, if the new retention policy says so.
func (o *overlay) scale(part *Edit, live, object kinds.Object) {
	from, _ := live.(*appsv1.StatefulSet)
	to, _ := object.(*appsv1.StatefulSet)
	if from == nil || retention(to).WhenScaled != deleteClaims {
		return
	}
	kept := sets.New(templateClaims(to, replicasOf(to))...)
	for _, claim := range templateClaims(from, replicasOf(from)) {
		if !kept.Has(claim) {
			o.delete(claim, removal{part, "scales down " + part.String() + ", whose retention policy is whenScaled: Delete"})
		}
	}
}
