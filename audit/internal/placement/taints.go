package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

const (
	gpuResource  = "nvidia.com/gpu"
	tpuResource  = "google.com/tpu"
	windowsTaint = "node.kubernetes.io/os"
)

// passingTaints come and go with a node's start, health or removal, so they keep no pod off a pool.
var passingTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
	corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
	corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
	"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
	"cloud.google.com/impending-node-termination",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"startup-taint.cluster-autoscaler.kubernetes.io/*", "ignore-taint.cluster-autoscaler.kubernetes.io/*",
	"status-taint.cluster-autoscaler.kubernetes.io/*",
	"node.cilium.io/agent-not-ready", "cni.istio.io/not-ready", "readiness.k8s.io/*",
	"autoscaling.gke.io/defrag-*", "node.gke.io/balloon-pod-resize", "buffer.gke.io/standby-capacity-node-*",
}

// Passing reports whether a taint key marks a start-up step or a condition, not a pool's purpose.
func (o Options) Passing(key string) bool {
	matches := func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return key == pattern || wild && strings.HasPrefix(key, prefix)
	}
	return slices.ContainsFunc(passingTaints, matches) || slices.ContainsFunc(o.StartupTaints, matches)
}

// lasting returns the taints that keep pods off for good.
func (o Options) lasting(taints []corev1.Taint) []corev1.Taint {
	var kept []corev1.Taint
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !o.Passing(taint.Key) {
			kept = append(kept, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
	return kept
}

// nextTaints returns the taints of the pool's next node: its config's and those that GKE adds.
func (e *Engine) nextTaints(pool *Pool) []corev1.Taint {
	taints := e.lasting(pool.Taints)
	if pool.FromNodes {
		return taints
	}
	add := func(key, value string, when bool) {
		if when {
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	row, _ := e.Table.Row(pool.Machine)
	sibling := pool.sibling()
	arm := row.Arm || sibling != nil && sibling.Labels[corev1.LabelArchStable] == "arm64"
	add(corev1.LabelArchStable, "arm64", arm && !pool.NoArchTaint)
	add(gpuResource, "present", pool.Machine.GPU && e.taintsGPUs(pool))
	add(tpuResource, "present", row.BuiltIn == "tpu")
	add(sandboxLabel, pool.Sandbox, pool.Sandbox != "")
	add(windowsTaint, "windows", pool.windows())
	add(spotLabel, "true", pool.Spot && pool.AutoProvisioned)
	add(preemptibleLabel, "true", pool.Preemptible && pool.AutoProvisioned)
	return taints
}

// taintsGPUs tells whether GKE taints a GPU pool. It does so only if the cluster had a pool
// without GPUs when this one was added, which a node shows best.
func (e *Engine) taintsGPUs(pool *Pool) bool {
	if len(pool.Nodes) > 0 {
		return slices.ContainsFunc(pool.Nodes, func(node *corev1.Node) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == gpuResource })
		})
	}
	return slices.ContainsFunc(e.pools, func(other *Pool) bool { return !other.Machine.GPU })
}

// ArmTaint is what GKE puts on Arm nodes.
var ArmTaint = corev1.Taint{Key: corev1.LabelArchStable, Value: "arm64", Effect: corev1.TaintEffectNoSchedule}

// TolerationOf returns the toleration of just this taint.
func TolerationOf(taint corev1.Taint) corev1.Toleration {
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}

// Tolerates reports whether none of the taints keeps the pod off.
func Tolerates(tolerations []corev1.Toleration, taints []corev1.Taint) bool {
	_, kept := helpers.FindMatchingUntoleratedTaint(klog.Logger{}, taints, tolerations, nil, true)
	return !kept
}

// OwnTolerations returns a pod's tolerations, less the two that the API server adds to every pod.
func OwnTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool {
		added := t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
		return added && t.TolerationSeconds != nil && *t.TolerationSeconds == 300
	})
}
