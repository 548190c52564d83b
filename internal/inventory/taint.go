package inventory

import corev1 "k8s.io/api/core/v1"

// TaintEffect returns Kubernetes' name for an effect as the GKE API spells it, or "".
func TaintEffect(gke string) corev1.TaintEffect {
	return map[string]corev1.TaintEffect{
		"NO_SCHEDULE":        corev1.TaintEffectNoSchedule,
		"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
		"NO_EXECUTE":         corev1.TaintEffectNoExecute,
	}[gke]
}
