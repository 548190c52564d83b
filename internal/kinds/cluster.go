package kinds

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func cutNamespace(namespace *corev1.Namespace) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: cutMeta(&namespace.ObjectMeta, every)}
}

func cutNode(node *corev1.Node) *corev1.Node {
	kept := &corev1.Node{
		ObjectMeta: cutMeta(&node.ObjectMeta, every),
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable},
		Status: corev1.NodeStatus{
			Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable, VolumesAttached: node.Status.VolumesAttached,
		},
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			kept.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	return kept
}

func cutRuntimeClass(class *nodev1.RuntimeClass) *nodev1.RuntimeClass {
	return &nodev1.RuntimeClass{
		ObjectMeta: cutMeta(&class.ObjectMeta, none), Handler: class.Handler, Scheduling: class.Scheduling, Overhead: class.Overhead,
	}
}

func cutComputeClass(class *inventory.ComputeClass) *inventory.ComputeClass {
	return &inventory.ComputeClass{ObjectMeta: cutMeta(&class.ObjectMeta, none), Spec: class.Spec}
}

func cutServiceAccount(account *corev1.ServiceAccount) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: cutMeta(&account.ObjectMeta, none)}
}

func cutService(service *corev1.Service) *corev1.Service {
	spec := &service.Spec
	if spec.Type != corev1.ServiceTypeLoadBalancer && spec.Type != corev1.ServiceTypeNodePort {
		return nil
	}
	kept := &corev1.Service{
		ObjectMeta: cutMeta(&service.ObjectMeta, none),
		Spec:       corev1.ServiceSpec{Type: spec.Type, LoadBalancerClass: spec.LoadBalancerClass, ExternalTrafficPolicy: spec.ExternalTrafficPolicy},
	}
	kept.Finalizers = service.Finalizers
	for _, address := range service.Status.LoadBalancer.Ingress {
		status := &kept.Status.LoadBalancer
		status.Ingress = append(status.Ingress, corev1.LoadBalancerIngress{IP: address.IP, Hostname: address.Hostname})
	}
	return kept
}

func cutIngress(ingress *networkingv1.Ingress) *networkingv1.Ingress {
	kept := &networkingv1.Ingress{ObjectMeta: cutMeta(&ingress.ObjectMeta, none)}
	kept.Finalizers, kept.Status = ingress.Finalizers, ingress.Status
	// Of its rules, only the Services that they name are kept: no host and no path.
	var paths []networkingv1.HTTPIngressPath
	for _, name := range inventory.BackendsOf(ingress) {
		backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: name}}
		paths = append(paths, networkingv1.HTTPIngressPath{Backend: backend})
	}
	if paths != nil {
		kept.Spec.Rules = make([]networkingv1.IngressRule, 1)
		kept.Spec.Rules[0].HTTP = &networkingv1.HTTPIngressRuleValue{Paths: paths}
	}
	return kept
}

func cutNetworkPolicy(policy *networkingv1.NetworkPolicy) *networkingv1.NetworkPolicy {
	spec := &policy.Spec
	return &networkingv1.NetworkPolicy{
		ObjectMeta: cutMeta(&policy.ObjectMeta, isOwnerLabel),
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: spec.PodSelector, PolicyTypes: spec.PolicyTypes, Egress: spec.Egress},
	}
}
