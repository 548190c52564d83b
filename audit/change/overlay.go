package change

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const (
	claimKind       = "PersistentVolumeClaim"
	volumeKind      = "PersistentVolume"
	classKind       = "StorageClass"
	statefulSetKind = "StatefulSet"
	podKind         = "Pod"
)

// list is one kind's place in the inventory.
type list interface {
	each(*inventory.Objects, func(metav1.Object))
	// merge replaces the list by a copy with the edits, in which nil deletes.
	merge(o *inventory.Objects, edits map[Ref]metav1.Object, kind string)
}

type listOf[T metav1.Object] func(*inventory.Objects) *[]T

// lists holds the kinds that a change can put and delete.
var lists = map[string]list{
	"Namespace":     at(func(o *inventory.Objects) *[]*corev1.Namespace { return &o.Namespaces }),
	classKind:       at(func(o *inventory.Objects) *[]*storagev1.StorageClass { return &o.StorageClasses }),
	"RuntimeClass":  at(func(o *inventory.Objects) *[]*nodev1.RuntimeClass { return &o.RuntimeClasses }),
	"ComputeClass":  at(func(o *inventory.Objects) *[]*inventory.ComputeClass { return &o.ComputeClasses }),
	volumeKind:      at(func(o *inventory.Objects) *[]*corev1.PersistentVolume { return &o.Volumes }),
	claimKind:       at(func(o *inventory.Objects) *[]*corev1.PersistentVolumeClaim { return &o.Claims }),
	podKind:         at(func(o *inventory.Objects) *[]*corev1.Pod { return &o.Pods }),
	statefulSetKind: at(func(o *inventory.Objects) *[]*appsv1.StatefulSet { return &o.StatefulSets }),
	"Deployment":    at(func(o *inventory.Objects) *[]*appsv1.Deployment { return &o.Deployments }),
	"ReplicaSet":    at(func(o *inventory.Objects) *[]*appsv1.ReplicaSet { return &o.ReplicaSets }),
	"DaemonSet":     at(func(o *inventory.Objects) *[]*appsv1.DaemonSet { return &o.DaemonSets }),
	"Job":           at(func(o *inventory.Objects) *[]*batchv1.Job { return &o.Jobs }),
	"CronJob":       at(func(o *inventory.Objects) *[]*batchv1.CronJob { return &o.CronJobs }),

	"ServiceAccount": at(func(o *inventory.Objects) *[]*corev1.ServiceAccount { return &o.ServiceAccounts }),
	"NetworkPolicy":  at(func(o *inventory.Objects) *[]*networkingv1.NetworkPolicy { return &o.NetworkPolicies }),
}

// Puts reports whether objects of a kind that the inventory holds bear on a change.
func Puts(kind string) bool { return lists[kind] != nil }

func at[T metav1.Object](field func(*inventory.Objects) *[]T) list { return listOf[T](field) }

func (l listOf[T]) each(o *inventory.Objects, visit func(metav1.Object)) {
	for _, object := range *l(o) {
		visit(object)
	}
}

func (l listOf[T]) merge(o *inventory.Objects, edits map[Ref]metav1.Object, kind string) {
	merged := without(*l(o), func(object T) bool {
		_, edited := edits[refOf(kind, object)]
		return edited
	})
	for _, object := range edits {
		if object != nil {
			merged = append(merged, object.(T))
		}
	}
	slices.SortFunc(merged, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	*l(o) = merged
}

func refOf(kind string, object metav1.Object) Ref {
	return Ref{kind, object.GetNamespace(), object.GetName()}
}

// overlay gathers a change's edits to one cluster, so that each list is copied once.
type overlay struct {
	today *inventory.Cluster
	// cluster has the pools as edited so far, and today's other objects.
	cluster *inventory.Cluster
	// live and edited hold objects by kind. The first is filled as it is asked.
	live, edited map[string]map[Ref]metav1.Object
	operators    *operator.Cluster
	poolsToday   sets.Set[string]
	*trace
}

func newOverlay(cluster *inventory.Cluster, parts []*Edit) *overlay {
	return &overlay{
		today: cluster, cluster: cluster, live: map[string]map[Ref]metav1.Object{}, edited: map[string]map[Ref]metav1.Object{},
		trace: &trace{place: record.PlaceOf(cluster.Key), parts: parts, touched: map[Ref]touch{}, needs: map[Ref][]Ref{}, hosted: map[Ref]*Edit{}},
	}
}

// find returns today's object, or nil.
func (o *overlay) find(ref Ref) metav1.Object {
	if o.live[ref.Kind] == nil {
		index := map[Ref]metav1.Object{}
		lists[ref.Kind].each(&o.today.Objects, func(object metav1.Object) { index[refOf(ref.Kind, object)] = object })
		o.live[ref.Kind] = index
	}
	return o.live[ref.Kind][ref]
}

func (o *overlay) set(ref Ref, object metav1.Object) {
	if o.edited[ref.Kind] == nil {
		o.edited[ref.Kind] = map[Ref]metav1.Object{}
	}
	o.edited[ref.Kind][ref] = object
}

func (p Put) apply(o *overlay, part *Edit) { o.put(part, part.Kind, p.Object) }

func (o *overlay) put(part *Edit, kind string, declared metav1.Object) (changed bool) {
	ref := refOf(kind, declared)
	live := o.find(ref)
	object, changed := o.stored(declared, live)
	o.set(ref, object)
	o.touched[ref] = touch{part: part, changed: changed, isNew: live == nil}
	return changed
}

func (op Operate) apply(o *overlay, part *Edit) {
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
		o.unknowns = append(o.unknowns, part.unknown(o.place, made.Unknown, made.Remedy))
	}
	for _, set := range made.StatefulSets {
		o.put(part, statefulSetKind, set)
	}
	for _, claim := range made.Claims {
		o.put(part, claimKind, claim)
	}
	for _, pod := range made.Pods {
		changed := o.put(part, podKind, pod)
		// Findings do not name an operator's pod, so they reach the part through its claims.
		for _, claim := range claimsOf(pod.Namespace, &pod.Spec) {
			if !o.touched[claim].changed {
				o.touched[claim] = touch{part: part, changed: changed}
			}
		}
	}
	for _, set := range made.Removed {
		o.set(refOf(statefulSetKind, set), nil)
	}
}

func (Delete) apply(o *overlay, part *Edit) {
	switch {
	case part.Kind == PoolKind:
		o.changePools(part, RemovePool(o.cluster, part.Name))
	case Puts(part.Kind):
		o.set(part.Ref, nil)
		o.touched[part.Ref] = touch{part: part, changed: o.find(part.Ref) != nil}
	}
}

// finish returns the cluster with all the edits, and what Kubernetes' controllers would make of them.
func (o *overlay) finish() *inventory.Cluster {
	after := *o.cluster
	o.collectGarbage()
	o.bindClaims()
	for _, kind := range slices.Sorted(maps.Keys(o.edited)) {
		lists[kind].merge(&after.Objects, o.edited[kind], kind)
	}
	if o.edited[classKind] != nil {
		after.FormerClasses = o.today.StorageClasses
	}
	o.noteNeeds(&after)
	return &after
}

// collectGarbage deletes what deleted objects control. The claims of a workload outlive it.
func (o *overlay) collectGarbage() {
	deleted := func(ref Ref) bool {
		object, edited := o.edited[ref.Kind][ref]
		return edited && object == nil
	}
	for _, kind := range []string{"ReplicaSet", "Job", podKind} {
		lists[kind].each(&o.today.Objects, func(object metav1.Object) {
			if owner := metav1.GetControllerOfNoCopy(object); owner != nil && deleted(Ref{owner.Kind, object.GetNamespace(), owner.Name}) {
				o.set(refOf(kind, object), nil)
			}
		})
	}
}
