//go:build integration

package proof

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const contended = "volume-contended"

// rolling adds the claim "data" and Deployment app, which mounts it and has the default strategy.
func rolling(edit func(*fleet.Cluster, *appsv1.Deployment)) builder {
	return func(c *fleet.Cluster, namespace string) {
		c.Volume(namespace, "data", "pd-ssd")
		w := c.Deployment(namespace, "app", "data").Rolling()
		c.Remove(w.ReplicaSet)
		edit(c, w.Object.(*appsv1.Deployment))
	}
}

func limits(surge, unavailable int) builder {
	return rolling(func(_ *fleet.Cluster, d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt(surge)),
			MaxUnavailable: new(intstr.FromInt(unavailable))}
	})
}

func followApp(spec *corev1.PodSpec, topology string) {
	spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "app"}},
	}}}}
}

func following(topology string, replicas int32) builder {
	return rolling(func(_ *fleet.Cluster, d *appsv1.Deployment) {
		d.Spec.Replicas = &replicas
		followApp(&d.Spec.Template.Spec, topology)
	})
}

// withWorker adds a second Deployment on the claim, with no replica yet.
func withWorker(edit func(*corev1.PodSpec)) builder {
	return rolling(func(c *fleet.Cluster, d *appsv1.Deployment) {
		d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		worker := c.Deployment(d.Namespace, "worker", "data")
		c.Remove(worker.ReplicaSet)
		worker.Object.(*appsv1.Deployment).Spec.Replicas = new(int32(0))
		edit(worker.Spec)
	})
}

// rollsOut is for what the audit calls safe.
func rollsOut(a *actor) {
	a.awaitRollout("app")
	a.wantNo(contended)
	a.kubectl("rollout restart deployment app")
	a.awaitRollout("app")
}

// hangsUntilFixed is for what it warns of.
func hangsUntilFixed(a *actor) {
	a.awaitRollout("app")
	a.want(contended, result.Medium)
	a.kubectl("rollout restart deployment app")
	a.awaitRefusal()
	a.sh(a.want(contended, result.Critical).Fixes[0].Commands...)
	rollsOut(a)
}

func scaled(arguments string, pods int, hangs bool) func(*actor) {
	return func(a *actor) {
		a.awaitRollout("app")
		if a.kubectl("scale deployment " + arguments); hangs {
			a.awaitRefusal()
			a.sh(a.want(contended, result.Critical).Fixes[0].Commands...)
		}
		a.awaitRunning(pods)
		a.wantNo(contended)
	}
}

func TestTheAttachControllerAgreesOnContention(t *testing.T) {
	performWithAttaches(t, []scene{
		{"by-default", rolling(func(*fleet.Cluster, *appsv1.Deployment) {}), hangsUntilFixed},
		{"none-unavailable", limits(1, 0), hangsUntilFixed},
		{"same-zone", following(corev1.LabelTopologyZone, 1), hangsUntilFixed},
		{"no-surge", limits(0, 1), rollsOut},
		{"one-unavailable", limits(1, 1), rollsOut},
		{"same-node", following(corev1.LabelHostname, 2), rollsOut},
		{"one-node", rolling(func(c *fleet.Cluster, d *appsv1.Deployment) {
			d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: c.Nodes()[0].Object.Name}
		}), rollsOut},
		{"two-replicas", limits(0, 1), scaled("app --replicas=2", 2, true)},
		{"two-workloads", withWorker(func(*corev1.PodSpec) {}), scaled("worker --replicas=1", 2, true)},
		{"a-follower", withWorker(func(spec *corev1.PodSpec) { followApp(spec, corev1.LabelHostname) }), scaled("worker --replicas=1", 2, false)},
	})
}
