package inventory

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// UsesInstanceGroups reports whether a Service is an internal load balancer backed by instance groups.
// Only its finalizer can tell: a Service stays on groups after its cluster turns subsetting on.
func UsesInstanceGroups(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.DeletionTimestamp == nil &&
		slices.Contains(service.Finalizers, "gke.networking.io/l4-ilb-v1")
}

// IsInternal reports whether GKE is to make an internal load balancer for a Service. Its class decides, then the first annotation present.
func IsInternal(service *corev1.Service) bool {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return false
	}
	if class := service.Spec.LoadBalancerClass; class != nil {
		return *class == "networking.gke.io/l4-regional-internal" || *class == "networking.gke.io/l4-regional-internal-legacy"
	}
	kind, present := service.Annotations["networking.gke.io/load-balancer-type"]
	if !present {
		kind = service.Annotations["cloud.google.com/load-balancer-type"]
	}
	return kind == "Internal" || kind == "internal"
}

const (
	// BackendsAnnotation is where GKE lists an Ingress's backend services: k8s-be-… on instance groups, and k8s1-… on endpoint groups.
	BackendsAnnotation = "ingress.kubernetes.io/backends"
	// NEGAnnotation is where a Service asks for endpoint groups.
	NEGAnnotation = "cloud.google.com/neg"
)

// BackendsOf returns the names of the Services that an Ingress sends to, sorted.
func BackendsOf(ingress *networkingv1.Ingress) []string {
	names := sets.New[string]()
	add := func(backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil {
			names.Insert(backend.Service.Name)
		}
	}
	add(ingress.Spec.DefaultBackend)
	for _, rule := range ingress.Spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			add(&path.Backend)
		}
	}
	return sets.List(names)
}

// GroupIngresses returns the Ingresses that GKE serves through instance groups.
func (o *Objects) GroupIngresses() []*networkingv1.Ingress {
	if len(o.Ingresses) == 0 {
		return nil
	}
	onNodePorts := sets.New[string]()
	for _, service := range o.Services {
		var neg struct{ Ingress bool }
		if json.Unmarshal([]byte(service.Annotations[NEGAnnotation]), &neg) != nil || !neg.Ingress {
			onNodePorts.Insert(service.Namespace + "/" + service.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(o.Ingresses), func(ingress *networkingv1.Ingress) bool {
		return !servedExternally(ingress) || !onGroups(ingress, onNodePorts)
	})
}

// IsInternalIngress reports whether GKE gives the Ingress an internal load balancer.
func IsInternalIngress(ingress *networkingv1.Ingress) bool {
	return ingress.Annotations["kubernetes.io/ingress.class"] == "gce-internal"
}

func servedExternally(ingress *networkingv1.Ingress) bool {
	return ingress.DeletionTimestamp == nil && !IsInternalIngress(ingress) &&
		slices.ContainsFunc(ingress.Finalizers, func(name string) bool { return strings.HasPrefix(name, "networking.gke.io/ingress-finalizer") })
}

// onGroups goes by the Ingress's own Services where GKE lists both kinds of backend, since the one on groups may be only GKE's 404 page.
func onGroups(ingress *networkingv1.Ingress, onNodePorts sets.Set[string]) bool {
	backends := ingress.Annotations[BackendsAnnotation]
	if groups := strings.Contains(backends, `"k8s-be-`); groups != strings.Contains(backends, `"k8s1-`) {
		return groups
	}
	return slices.ContainsFunc(BackendsOf(ingress), func(name string) bool { return onNodePorts.Has(ingress.Namespace + "/" + name) })
}

// UsesGroups reports whether any load balancer is backed by the cluster's instance groups.
func (o *Objects) UsesGroups() bool {
	return slices.ContainsFunc(o.Services, UsesInstanceGroups) || len(o.GroupIngresses()) > 0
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
