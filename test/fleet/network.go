package fleet

import (
	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FailService takes a load balancer's address away, and adds the event of a sync that has failed for 40 minutes.
func (c *Cluster) FailService(service *corev1.Service, message string) *corev1.Event {
	service.Status = corev1.ServiceStatus{}
	return c.fail("Service", &service.ObjectMeta, "SyncLoadBalancerFailed", "Error syncing load balancer: "+message)
}

// Ingress adds an external Ingress and its NodePort Service, with the instance groups of InternalService.
func (c *Cluster) Ingress(namespace, name string) (*networkingv1.Ingress, *corev1.Service) {
	service := c.InternalService(namespace, name)
	service.Annotations, service.Finalizers = nil, nil
	service.Spec.Type, service.Status = corev1.ServiceTypeNodePort, corev1.ServiceStatus{}
	ingress := &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Finalizers: []string{"networking.gke.io/ingress-finalizer-V2"}},
		Spec: networkingv1.IngressSpec{DefaultBackend: &networkingv1.IngressBackend{
			Service: &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}},
		}},
	}
	c.Add(ingress)
	return ingress, service
}

// DenyEgress adds a NetworkPolicy that allows a namespace's pods no egress, and turns on Dataplane V2 to enforce it.
func (c *Cluster) DenyEgress(namespace, name string) *networkingv1.NetworkPolicy {
	if c.API.NetworkConfig == nil {
		c.API.NetworkConfig = &container.NetworkConfig{}
	}
	c.API.NetworkConfig.DatapathProvider = "ADVANCED_DATAPATH"
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}},
	}
	c.Add(policy)
	return policy
}
