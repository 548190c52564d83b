package kinds

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func cutMeta(m *metav1.ObjectMeta, keepLabel func(string) bool) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:              m.Name,
		Namespace:         m.Namespace,
		UID:               m.UID,
		CreationTimestamp: m.CreationTimestamp,
		DeletionTimestamp: m.DeletionTimestamp,
		OwnerReferences:   m.OwnerReferences,
		Labels:            filter(m.Labels, keepLabel),
		Annotations:       filter(m.Annotations, isKeptAnnotation),
	}
}

// filter returns nil when it keeps nothing, and the map itself when it keeps everything.
func filter(all map[string]string, keep func(string) bool) map[string]string {
	count := 0
	for key := range all {
		if keep(key) {
			count++
		}
	}
	switch count {
	case 0:
		return nil
	case len(all):
		return all
	}
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !keep(key) })
	return kept
}

func every(string) bool { return true }
func none(string) bool  { return false }

func isComputeClassLabel(key string) bool {
	return strings.HasPrefix(key, "cloud.google.com/default-compute-class")
}

// isOwnerLabel reports whether a label tells which chart, application or operator made an object.
func isOwnerLabel(key string) bool {
	switch key {
	case "app.kubernetes.io/managed-by", "app.kubernetes.io/instance", "app.kubernetes.io/name",
		"argocd.argoproj.io/instance", "helm.sh/chart", "heritage", "release",
		"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name",
		"operator.prometheus.io/name", "controller-revision-hash",
		"app", "component", "chart", "app.kubernetes.io/component":
		return true
	}
	domain, _, qualified := strings.Cut(key, "/")
	return qualified && (domain == "cnpg.io" || domain == "strimzi.io" || domain == "hub.jupyter.org" ||
		strings.HasSuffix(domain, ".k8s.elastic.co"))
}

func isKeptAnnotation(key string) bool {
	switch key {
	case "argocd.argoproj.io/tracking-id",
		"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class",
		"pv.kubernetes.io/provisioned-by", "volume.beta.kubernetes.io/storage-class",
		inventory.AccountAnnotation, "container.googleapis.com/instance_id",
		"networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type",
		"kubernetes.io/ingress.class", inventory.BackendsAnnotation, inventory.NEGAnnotation, "cloud.google.com/l4-rbs",
		"helm.sh/resource-policy", "kubernetes.io/config.mirror", "volume.kubernetes.io/selected-node", "hub.jupyter.org/username":
		return true
	}
	return strings.HasPrefix(key, "fleetaudit.dev/") || strings.HasPrefix(key, "meta.helm.sh/release-") ||
		strings.HasPrefix(key, "node.gke.io/last-applied-node-") || strings.HasPrefix(key, "pdcsi.gke.io/disk-type-")
}
