package inventory

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// UsesInstanceGroups reports whether a Service is an internal load balancer backed by instance groups.
// Only its finalizer can tell: a Service stays on groups after its cluster turns subsetting on.
func UsesInstanceGroups(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.DeletionTimestamp == nil &&
		slices.Contains(service.Finalizers, "gke.networking.io/l4-ilb-v1")
}

// BackendsAnnotation is where GKE lists an Ingress's backend services. Those on instance groups are named k8s-be-PORT--ID.
const BackendsAnnotation = "ingress.kubernetes.io/backends"

// IngressUsesInstanceGroups reports whether GKE serves an Ingress, and does not say that all its backends are endpoint groups.
func IngressUsesInstanceGroups(ingress *networkingv1.Ingress) bool {
	served := slices.ContainsFunc(ingress.Finalizers, func(name string) bool {
		return strings.HasPrefix(name, "networking.gke.io/ingress-finalizer")
	})
	backends := ingress.Annotations[BackendsAnnotation]
	return served && ingress.DeletionTimestamp == nil && ingress.Annotations["kubernetes.io/ingress.class"] != "gce-internal" &&
		(backends == "" || strings.Contains(backends, `"k8s-be-`))
}

// UsesGroups reports whether any load balancer is backed by the cluster's instance groups.
func (o *Objects) UsesGroups() bool {
	return slices.ContainsFunc(o.Services, UsesInstanceGroups) || slices.ContainsFunc(o.Ingresses, IngressUsesInstanceGroups)
}

// GroupName returns the name of the cluster's load balancer groups, or "" without its ingress-uid.
func (o *Objects) GroupName() string {
	if o.IngressUID == nil {
		return ""
	}
	if id := cmp.Or(o.IngressUID.Data["provider-uid"], o.IngressUID.Data["uid"]); id != "" {
		return "k8s-ig--" + id
	}
	return "k8s-ig"
}
