package checks

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var ilbBackendLimit = &Check{
	ID: "ilb-backend-limit", Group: loadBalancers, Title: "An internal load balancer has more nodes than it can use",
	Doc: "A Service on instance groups sends to at most 250 VMs, and the cluster has more. " +
		"With externalTrafficPolicy: Local, the chosen ones may hold none of its pods. Its finalizer decides whether it uses groups, not the cluster's subsetting flag.",
	Severity: "high with externalTrafficPolicy: Local; else medium",
	Requires: sources{inventory.Services, inventory.Nodes},
	Objects:  findBackendLimit,
}

const mostBackends = 250

func findBackendLimit(p *ObjectPass) {
	counts := map[table.Answer]int{}
	for _, node := range p.Nodes {
		counts[belongs(p, node)]++
	}
	backends := counts[table.Yes]
	if backends+counts[table.Unknown] <= mostBackends {
		return
	}
	for _, service := range groupBacked(p) {
		if backends <= mostBackends {
			p.unknown(aboutService(service), "the cluster passes the limit only with nodes that may not be backends, such as those that are new or not ready", "")
			continue
		}
		f := result.Finding{
			Kind: "Service", Namespace: service.Namespace, Name: service.Name, Severity: result.Medium,
			Summary: fmt.Sprintf("Service %s/%s has %d nodes behind a load balancer that uses at most %d.",
				service.Namespace, service.Name, backends, mostBackends),
			Evidence: []string{"Its finalizer gke.networking.io/l4-ilb-v1 says that it uses instance groups."},
			Fixes:    []result.Fix{onEndpointGroups(p, service)},
		}
		if service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
			f.Severity, f.Evidence = result.High, append(f.Evidence, "With externalTrafficPolicy: Local, pods on the other nodes get no traffic.")
		}
		p.report(f)
	}
}
