package change

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Pools returns the config of each pool that the cluster has, also of those that only its nodes show.
// Given to AddPool, it makes a pool like that one.
func Pools(cluster *inventory.Cluster) []inventory.Pool {
	var configs []inventory.Pool
	for _, pool := range placement.Pools(cluster, table.Builtin()) {
		configs = append(configs, pool.Config())
	}
	return configs
}

// AddPool returns the cluster with a new pool, in place of any of that name.
// A pool that is neither autoscaled nor given InitialNodes never gets a node.
func AddPool(cluster *inventory.Cluster, pool inventory.Pool) *inventory.Cluster {
	after := RemovePool(cluster, pool.Name)
	pool.Status = provisioning
	after.NewPools = append(after.NewPools, pool)
	return after
}

// RemovePool returns the cluster without a pool, its nodes and their attachments. The pods that ran there wait for a node.
func RemovePool(cluster *inventory.Cluster, name string) *inventory.Cluster {
	after, gone := *cluster, sets.New[string]()
	named := func(pool inventory.Pool) bool { return pool.Name == name }
	after.NewPools = without(cluster.NewPools, named)
	after.Nodes = without(cluster.Nodes, func(node *corev1.Node) bool {
		if node.Labels[placement.PoolLabel] == name {
			gone.Insert(node.Name)
		}
		return gone.Has(node.Name)
	})
	if cluster.GKE != nil {
		after.GKE = new(*cluster.GKE)
		after.GKE.Pools = without(cluster.GKE.Pools, named)
		// With no node left, the pools' stale sizes would count again.
		if len(after.Nodes) == 0 && len(gone) > 0 && cluster.Reads.Whole(inventory.Nodes) {
			for i, pool := range after.GKE.Pools {
				if pool.Status != provisioning {
					after.GKE.Pools[i].InitialNodes = 0
				}
			}
		}
	}
	if len(gone) > 0 {
		drain(&after, gone)
	}
	return &after
}

func drain(cluster *inventory.Cluster, nodes sets.Set[string]) {
	cluster.CSINodes = without(cluster.CSINodes, func(node *storagev1.CSINode) bool { return nodes.Has(node.Name) })
	cluster.VolumeAttachments = without(cluster.VolumeAttachments, func(a *storagev1.VolumeAttachment) bool { return nodes.Has(a.Spec.NodeName) })
	cluster.Pods = without(cluster.Pods, func(pod *corev1.Pod) bool { return nodes.Has(pod.Spec.NodeName) && goesWithNode(pod) })
	evicted := sets.New[[2]string]()
	for i, pod := range cluster.Pods {
		if !nodes.Has(pod.Spec.NodeName) || workload.Finished(pod) {
			continue
		}
		waiting := *pod
		waiting.Spec.NodeName, waiting.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
		waiting.CreationTimestamp = metav1.Time{} // It has not waited yet.
		cluster.Pods[i] = &waiting
		evicted.Insert([2]string{pod.Namespace, pod.Name})
	}
	cluster.Events = without(cluster.Events, func(event *corev1.Event) bool {
		return event.InvolvedObject.Kind == "Pod" && evicted.Has([2]string{event.Namespace, event.InvolvedObject.Name})
	})
}

func goesWithNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(pod)
	return static || owner != nil && owner.Kind == "DaemonSet"
}

// without returns a copy of the list, less the items that match.
func without[T any](list []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), match)
}
