package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func aboutService(service *corev1.Service) result.Finding {
	return result.Finding{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
}

// groupBacked returns the Services that have had time to get their instance groups.
func groupBacked(p *ObjectPass) []*corev1.Service {
	return slices.DeleteFunc(slices.Clone(p.Services), func(service *corev1.Service) bool {
		return !inventory.UsesInstanceGroups(service) || p.fresh(service.CreationTimestamp.Time)
	})
}

// groupUsers returns the Services and the Ingresses that have had time to get their instance groups.
func groupUsers(p *ObjectPass) []result.Finding {
	var users []result.Finding
	for _, service := range groupBacked(p) {
		users = append(users, aboutService(service))
	}
	for _, ingress := range p.GroupIngresses() {
		if !p.fresh(ingress.CreationTimestamp.Time) {
			users = append(users, result.Finding{Kind: "Ingress", Namespace: ingress.Namespace, Name: ingress.Name})
		}
	}
	return users
}

const subsettingAlwaysSince = "1.36.0-gke.0"

// copyService is a jq filter for a Service like another, with its own addresses and ports. It is internal whatever the other's class was.
const copyService = `{apiVersion, kind, metadata: {name: %s, annotations: (.metadata.annotations // {} | ` +
	`with_entries(select(.key | startswith("networking.gke.io/internal-load-balancer-"))) + ` +
	`{"networking.gke.io/load-balancer-type": "Internal"})}, ` +
	`spec: (.spec | del(.clusterIP, .clusterIPs, .healthCheckNodePort, .loadBalancerIP, .loadBalancerClass, .ports[].nodePort))}`

// onEndpointGroups returns the fix that gets a Service's pods a load balancer that uses no instance group.
func onEndpointGroups(p *ObjectPass, service *corev1.Service) result.Fix {
	name, key := shell.Suffixed(service.Name, "neg"), p.Cluster.Key
	fix := result.Fix{
		Title: "Replace the Service with one that uses subsetting",
		Notes: []string{"A Service keeps its kind of backends, so this creates " + name + " beside it, with a new address. " +
			"Move the clients there, then delete the old one."},
	}
	if p.GKE == nil || !p.GKE.Subsetting && (p.Version() == "" || placement.OlderThan(p.Version(), subsettingAlwaysSince)) {
		fix.Notes = append(fix.Notes, "Subsetting cannot be turned off again.")
		fix.Commands = []string{
			shell.Gcloud("container", "clusters", "update", key.Name, "--location="+key.Location, "--project="+key.Project, "--enable-l4-ilb-subsetting"),
		}
	}
	fix.Commands = append(fix.Commands, p.Kubectl(service.Namespace, "get", "service", shell.Name(service.Name), "-o", "json")+" | "+
		shell.JQ(fmt.Sprintf(copyService, shell.JSON(name)))+" | "+p.Kubectl(service.Namespace, "create", "-f", "-"))
	return fix
}

// belongs says whether a node should be a backend. It is Unknown where the service controller
// and the ingress controller disagree, or either may not have caught up.
func belongs(p *ObjectPass, node *corev1.Node) table.Answer {
	exclude, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	subnet := node.Labels["cloud.google.com/gke-node-pool-subnet"]
	subnetKnown := p.GKE != nil && p.GKE.Subnet != ""
	ready := readiness(node)
	disputed := slices.ContainsFunc([]string{"node-role.kubernetes.io/master", "alpha.service-controller.kubernetes.io/exclude-balancer"}, func(key string) bool {
		_, labelled := node.Labels[key]
		return labelled
	})
	switch {
	case p.fresh(node.CreationTimestamp.Time):
		return table.Unknown
	case excluded && exclude != "false", subnet != "" && subnetKnown && subnet != p.GKE.Subnet:
		return table.No
	case excluded, disputed, subnet != "" && !subnetKnown, leaving(node), node.Spec.ProviderID == "",
		ready.Status != corev1.ConditionTrue, p.fresh(ready.LastTransitionTime.Time):
		return table.Unknown
	}
	return table.Yes
}
