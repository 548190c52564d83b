package operator

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

var (
	prometheus      = monitoring("Prometheus", "prometheuses", "prometheus-", "-db")
	prometheusAgent = monitoring("PrometheusAgent", "prometheusagents", "prom-agent-", "-db")
	alertmanager    = monitoring("Alertmanager", "alertmanagers", "alertmanager-", "-db")
	thanosRuler     = monitoring("ThanosRuler", "thanosrulers", "thanos-ruler-", "-data")
)

// monitoring describes a kind whose StatefulSet is PREFIX+NAME, with the volume PREFIX+NAME+SUFFIX.
func monitoring(kind, plural, prefix, suffix string) *Operator {
	return &Operator{
		Group: "monitoring.coreos.com", Kind: kind, Plural: plural,
		New:     func() Declared { return &monitoringResource{prefix: prefix, suffix: suffix} },
		PodPath: "spec", ClassPath: "spec.storage.volumeClaimTemplate.spec.storageClassName",
		Pause: `{"spec":{"paused":true}}`, Resume: `{"spec":{"paused":false}}`,
	}
}

type monitoringResource struct {
	header
	Spec struct {
		Replicas           *int32                      `json:"replicas"`
		Shards             int                         `json:"shards"`
		NodeSelector       map[string]string           `json:"nodeSelector"`
		Affinity           *corev1.Affinity            `json:"affinity"`
		Tolerations        []corev1.Toleration         `json:"tolerations"`
		Resources          corev1.ResourceRequirements `json:"resources"`
		ServiceAccountName string                      `json:"serviceAccountName"`
		Volumes            []corev1.Volume             `json:"volumes"`
		Storage            struct {
			EmptyDir  *corev1.EmptyDirVolumeSource  `json:"emptyDir"`
			Ephemeral *corev1.EphemeralVolumeSource `json:"ephemeral"`
			Claim     *corev1.PersistentVolumeClaim `json:"volumeClaimTemplate"`
		} `json:"storage"`
	} `json:"spec"`

	prefix, suffix string
}

// Make gives each shard a StatefulSet.
func (r *monitoringResource) Make(c *Cluster) Made {
	spec, name := &r.Spec, r.prefix+r.Name
	pod := corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, ServiceAccountName: spec.ServiceAccountName,
		Volumes: slices.Clip(spec.Volumes), Containers: []corev1.Container{{Name: r.Name, Resources: spec.Resources}},
	}
	var claims []corev1.PersistentVolumeClaim
	// The operator takes the first of these that is set.
	switch storage := spec.Storage; {
	case storage.EmptyDir != nil:
	case storage.Ephemeral != nil:
		pod.Volumes = append(pod.Volumes, ephemeralVolume(name+r.suffix, storage.Ephemeral))
	case storage.Claim != nil:
		claims = append(claims, *storage.Claim)
		claims[0].Name = cmp.Or(claims[0].Name, name+r.suffix)
	}
	var made Made
	for shard := range min(max(spec.Shards, 1), len(c.statefulSets[r.controller()])+1) {
		set := name
		if shard > 0 {
			set += "-shard-" + strconv.Itoa(shard)
		}
		made.addStatefulSet(&r.header, set, spec.Replicas, corev1.PodTemplateSpec{Spec: pod}, claims)
	}
	made.removeOthers(c, &r.header)
	return made
}
