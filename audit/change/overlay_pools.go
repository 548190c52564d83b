package change

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (set SetPool) apply(o *overlay, part *Edit) {
	var today *inventory.Pool
	pools := Pools(o.cluster)
	if i := slices.IndexFunc(pools, func(pool inventory.Pool) bool { return pool.Name == part.Name }); i >= 0 {
		today = &pools[i]
	}
	pool := set(today)
	pool.Name = part.Name
	switch {
	case today != nil && getsNodes(today) && !getsNodes(&pool):
		// Left as a parked pool, it would count as one that someone may still resize.
		o.changePools(part, RemovePool(o.cluster, pool.Name))
	case today == nil || !equality.Semantic.DeepEqual(*today, pool): // A pool that is declared as it is keeps its nodes.
		o.changePools(part, AddPool(o.cluster, pool))
	}
}

func getsNodes(pool *inventory.Pool) bool { return pool.Autoscaled || pool.InitialNodes > 0 }

func (m MachineTypes) apply(o *overlay, part *Edit) {
	o.changePools(part, m.Apply(o.cluster))
}

// changePools notes which pools the part made, and what ran on the nodes that it took away.
func (o *overlay) changePools(part *Edit, after *inventory.Cluster) {
	before := o.cluster
	o.cluster, o.firstPool = after, cmp.Or(o.firstPool, part)
	if o.poolsToday == nil {
		o.poolsToday = sets.New[string]()
		for _, pool := range Pools(o.today) {
			o.poolsToday.Insert(pool.Name)
		}
	}
	for _, pool := range after.NewPools {
		if ref := (Ref{Kind: PoolKind, Name: pool.Name}); !o.touched[ref].changed || ref == part.Ref {
			o.touched[ref] = touch{part: part, changed: true, isNew: !o.poolsToday.Has(pool.Name)}
		}
	}
	if len(after.Nodes) == len(before.Nodes) {
		return
	}
	gone := sets.New[string]()
	for _, node := range before.Nodes {
		if node.Labels[placement.PoolLabel] != "" {
			gone.Insert(node.Name)
		}
	}
	for _, node := range after.Nodes {
		gone.Delete(node.Name)
	}
	for _, pod := range before.Pods {
		if !gone.Has(pod.Spec.NodeName) {
			continue
		}
		for _, ref := range append(claimsOf(pod.Namespace, &pod.Spec), workloadOf(pod)) {
			o.hosted[ref] = part
		}
	}
}

// workloadOf names what controls a pod. A Deployment's ReplicaSets have its name and a hash.
func workloadOf(pod metav1.Object) Ref {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return refOf(podKind, pod)
	}
	if dash := strings.LastIndexByte(owner.Name, '-'); owner.Kind == "ReplicaSet" && dash > 0 {
		return Ref{"Deployment", pod.GetNamespace(), owner.Name[:dash]}
	}
	return Ref{owner.Kind, pod.GetNamespace(), owner.Name}
}
