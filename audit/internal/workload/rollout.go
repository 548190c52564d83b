package workload

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout holds the settings that change what a patch or a scale-down does.
type Rollout struct {
	// OnDelete is set when a new template replaces no pod by itself.
	OnDelete bool `json:"on_delete,omitempty"`
	// NoPartition is set when a StatefulSet's rolling update has no partition, not even zero.
	NoPartition bool  `json:"no_partition,omitempty"`
	Partition   int32 `json:"partition,omitempty"`
	// Surges is set when a Deployment keeps an old pod until a new one is ready.
	Surges bool `json:"surges,omitempty"`
	Paused bool `json:"paused,omitempty"`
	// HeldBack is set when the partition or the pause keeps the template's placement from some next pod.
	HeldBack bool `json:"held_back,omitempty"`
	// DeletesClaims is set when scaling a StatefulSet down deletes its claims.
	DeletesClaims bool `json:"deletes_claims,omitempty"`
}

// Rollout reads the workload's update strategy.
func (w *Workload) Rollout() Rollout {
	rollout := Rollout{HeldBack: w.HoldsBackPlacement()}
	if set := w.StatefulSet; set != nil {
		strategy := set.Spec.UpdateStrategy
		rollout.OnDelete = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		rollout.NoPartition = strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil
		if !rollout.OnDelete && strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
			rollout.Partition = *strategy.RollingUpdate.Partition
		}
		retention := set.Spec.PersistentVolumeClaimRetentionPolicy
		rollout.DeletesClaims = retention != nil && retention.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	if deployment := w.Deployment; deployment != nil {
		rollout.Surges, rollout.Paused = waitsForNewPod(deployment.Spec.Strategy, int(w.Replicas)), deployment.Spec.Paused
	}
	return rollout
}

// waitsForNewPod resolves the two limits as the Deployment controller does.
func waitsForNewPod(strategy appsv1.DeploymentStrategy, replicas int) bool {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	limits, byDefault := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
	// The API server refuses a limit that does not parse.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(limits.MaxSurge, byDefault), replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(limits.MaxUnavailable, byDefault), replicas, false)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return unavailable < replicas
}

// AtOnce returns how many pods the workload wants at a time, outside a rollout. For a DaemonSet it is "several".
func (w *Workload) AtOnce() int32 {
	switch {
	case w.suspended:
		return 0
	case w.Kind == "DaemonSet":
		return 2
	}
	return w.Replicas
}

// Lasting reports whether the workload keeps pods running, and replaces those that go.
func (w *Workload) Lasting() bool { return !w.Ends() && w.Kind != "Pod" }

// Ends reports whether its pods run to completion.
func (w *Workload) Ends() bool { return w.Kind == "Job" || w.Kind == "CronJob" }

// Mounts reports whether every pod of the workload mounts the named claim.
func (w *Workload) Mounts(claim string) bool {
	return slices.ContainsFunc(w.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	})
}
