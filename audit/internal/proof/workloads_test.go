//go:build integration

package proof

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// Each builder adds a workload named app, which can land on a pool that cannot attach its disks.
type builder = func(c *fleet.Cluster, namespace string)

func statefulSet(edit func(*appsv1.StatefulSetSpec), options ...fleet.VolumeOption) builder {
	return func(c *fleet.Cluster, namespace string) {
		edit(&c.StatefulSet(namespace, "app", "pd-ssd", options...).Object.(*appsv1.StatefulSet).Spec)
	}
}

func twoReplicas(edit func(*appsv1.StatefulSetSpec)) builder {
	return func(c *fleet.Cluster, namespace string) {
		c.Volume(namespace, "data-app-1", "pd-ssd")
		statefulSet(func(spec *appsv1.StatefulSetSpec) { spec.Replicas = new(int32(2)); edit(spec) })(c, namespace)
	}
}

func asIs(*appsv1.StatefulSetSpec) {}

func onDelete(spec *appsv1.StatefulSetSpec) {
	spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
}

// noPartition is what many charts write. The API server then leaves rollingUpdate unset.
func noPartition(spec *appsv1.StatefulSetSpec) {
	spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
}

func heldBack(spec *appsv1.StatefulSetSpec) {
	spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
}

func parallel(spec *appsv1.StatefulSetSpec) { spec.PodManagementPolicy = appsv1.ParallelPodManagement }

// ownTerms keeps the pod off pool "cheap", which a careless pin would open to it.
func ownTerms(spec *appsv1.StatefulSetSpec) {
	in := func(key, value string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}}
	}
	spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{MatchExpressions: in("team", "red")}, {}, {MatchExpressions: append(in("team", "blue"), in(zoneLabel, zones[1])...)},
		}},
	}}
}

func extremeDisk(c *fleet.Cluster, namespace string) {
	spec := c.StatefulSet(namespace, "app", "hyperdisk-extreme").Spec
	spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
}

func hyperdisk(c *fleet.Cluster, namespace string) {
	c.StatefulSet(namespace, "app", "hyperdisk-balanced")
}

func deployment(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd")
	c.Remove(c.Deployment(namespace, "app", "data").Rolling().ReplicaSet) // The real controller makes its own.
}

func replicaSet(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd")
	w := c.Deployment(namespace, "app", "data")
	w.ReplicaSet.OwnerReferences = nil
	c.Remove(w.Object)
}

// daemonSet gets a pod on three nodes, of which two attach its disk.
func daemonSet(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd")
	c.DaemonSet(namespace, "app", "data").Spec.NodeSelector = map[string]string{zoneLabel: zones[0]}
}

func cronJob(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd")
	c.CronJob(namespace, "app", "data")
}

// pendingClaim gives a Deployment that must run on N4 a claim that is not provisioned yet.
func pendingClaim(diskType, size string) builder {
	return func(c *fleet.Cluster, namespace string) {
		c.PendingClaim(namespace, "data", c.Class(diskType, diskType).Name, size)
		w := c.Deployment(namespace, "app", "data")
		w.Spec.NodeSelector = map[string]string{familyLabel: "n4"}
		c.Remove(w.ReplicaSet)
	}
}
