package fleet

import (
	"maps"
	"slices"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Group is an unmanaged instance group.
type Group struct {
	API *compute.InstanceGroup
	// Members holds instance names.
	Members []string
}

// Described returns a copy of API whose size follows Members.
func (g *Group) Described() *compute.InstanceGroup {
	api := *g.API
	api.Size = int64(len(g.Members))
	return &api
}

// Instances returns Members as listInstances gives them.
func (g *Group) Instances() []*compute.InstanceWithNamedPorts {
	var instances []*compute.InstanceWithNamedPorts
	for _, name := range g.Members {
		instances = append(instances, &compute.InstanceWithNamedPorts{Instance: g.API.Zone + "/instances/" + name, Status: "RUNNING"})
	}
	return instances
}

// Group returns the instance group, creating it empty if it is new.
func (p *Project) Group(name, zone string) *Group {
	link := p.zoneLink(zone) + "/instanceGroups/" + name
	if group := find(p.Groups, func(g *Group) bool { return g.API.SelfLink == link }); group != nil {
		return group
	}
	group := &Group{API: &compute.InstanceGroup{
		Kind:              "compute#instanceGroup",
		Id:                numericID(link),
		Name:              name,
		Zone:              p.zoneLink(zone),
		SelfLink:          link,
		CreationTimestamp: p.fleet.timestamp(),
	}}
	p.Groups = append(p.Groups, group)
	return group
}

// InternalService adds an internal load balancer backed by instance groups, with the ConfigMap
// ingress-uid and, for each zone with nodes, a Group that holds the nodes as they are now.
func (c *Cluster) InternalService(namespace, name string) *corev1.Service {
	id := digest("ingress", c.API.Id)[:16]
	if !slices.ContainsFunc(All[*corev1.ConfigMap](c), func(m *corev1.ConfigMap) bool { return m.Name == "ingress-uid" }) {
		c.Add(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "ingress-uid"},
			Data:       map[string]string{"uid": id, "provider-uid": id},
		})
	}
	members := map[string][]string{}
	for _, node := range c.Nodes() {
		if _, excluded := node.Object.Labels[corev1.LabelNodeExcludeBalancers]; !excluded {
			members[node.Zone] = append(members[node.Zone], node.VM.Name)
		}
	}
	c.Groups = nil
	for _, zone := range slices.Sorted(maps.Keys(members)) {
		group := c.Project.Group("k8s-ig--"+id, zone)
		group.Members = members[zone]
		c.Groups = append(c.Groups, group)
	}

	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Annotations: map[string]string{"networking.gke.io/load-balancer-type": "Internal"},
			Finalizers:  []string{"gke.networking.io/l4-ilb-v1", "service.kubernetes.io/load-balancer-cleanup"},
		},
		Spec: corev1.ServiceSpec{
			Type:                  corev1.ServiceTypeLoadBalancer,
			Selector:              selector(name).MatchLabels,
			ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyCluster,
			Ports:                 []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(8080)}},
		},
		Status: corev1.ServiceStatus{LoadBalancer: corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{{IP: "10.128.0.100"}}}},
	}
	c.Add(service)
	return service
}
