package operator

var (
	prometheus   = monitoring("Prometheus", "prometheuses")
	alertmanager = monitoring("Alertmanager", "alertmanagers")
	thanosRuler  = monitoring("ThanosRuler", "thanosrulers")
)

func monitoring(kind, plural string) *Operator {
	return &Operator{
		Group: "monitoring.coreos.com", Kind: kind, Plural: plural,
		PodPath: "spec", ClassPath: "spec.storage.volumeClaimTemplate.spec.storageClassName",
		Pause: `{"spec":{"paused":true}}`, Resume: `{"spec":{"paused":false}}`,
	}
}
