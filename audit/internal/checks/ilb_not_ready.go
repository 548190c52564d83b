package checks

import (
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var ilbNotReady = &Check{
	ID: "ilb-not-ready", Group: loadBalancers, Title: "An internal load balancer has no address",
	Doc: "An internal LoadBalancer Service has had no address for over 10 minutes. Its events give the cause, while they last. " +
		"A Service of another controller's loadBalancerClass raises nothing.",
	Severity: "high",
	Requires: sources{inventory.Services}, Uses: sources{inventory.Events},
	Revisions: revisions{inventory.Services: 2},
	Objects:   findNotReady,
}

// syncFailure sums up a Service's SyncLoadBalancerFailed events.
type syncFailure struct {
	first, last time.Time
	message     string
}

func findNotReady(p *ObjectPass) {
	waiting := map[types.NamespacedName]*corev1.Service{}
	for _, service := range p.Services {
		// One without a creation time is a manifest, which never has an address.
		live := !service.CreationTimestamp.IsZero() && service.DeletionTimestamp == nil
		if live && inventory.IsInternal(service) && len(service.Status.LoadBalancer.Ingress) == 0 {
			waiting[types.NamespacedName{Namespace: service.Namespace, Name: service.Name}] = service
		}
	}
	if len(waiting) == 0 {
		return
	}
	failures := syncFailures(p.Events, waiting)
	for _, service := range p.Services {
		if waiting[types.NamespacedName{Namespace: service.Namespace, Name: service.Name}] == nil {
			continue
		}
		f, failed := aboutService(service), failures[service]
		// An old Service that has only just begun to fail has only just become a load balancer.
		if p.fresh(service.CreationTimestamp.Time, failed.first) {
			p.keepOpen(f)
			continue
		}
		f.Severity, f.BrokenNow = result.High, true
		f.Evidence = []string{"It was created at " + stamp(service.CreationTimestamp.Time) + "."}
		if failed.message != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("The error at %s: %s", stamp(failed.last), failed.message))
		}
		var cause string
		cause, f.Fixes = notReadyCause(p, service, failed.message)
		f.Summary = fmt.Sprintf("The internal load balancer of Service %s/%s has no address%s.", service.Namespace, service.Name, cause)
		p.report(f)
	}
}

func syncFailures(events []*corev1.Event, services map[types.NamespacedName]*corev1.Service) map[*corev1.Service]syncFailure {
	failures := map[*corev1.Service]syncFailure{}
	for _, event := range events {
		about := &event.InvolvedObject
		service := services[types.NamespacedName{Namespace: event.Namespace, Name: about.Name}]
		if service == nil || event.Reason != inventory.SyncLoadBalancerFailed || about.UID != "" && about.UID != service.UID {
			continue
		}
		failed := failures[service]
		first, last := storage.Span(event)
		if failed.first.IsZero() || first.Before(failed.first) {
			failed.first = first
		}
		if !last.Before(failed.last) {
			failed.last, failed.message = last, event.Message
		}
		failures[service] = failed
	}
	return failures
}

var (
	inTwoGroups    = regexp.MustCompile(`(?i)IN_?MULTIPLE_?LOAD_?BALANCED_?IGS|at most one load-balanced instance group`)
	subnetFull     = regexp.MustCompile(`(?i)IP_SPACE_EXHAUSTED|IP space of .* is exhausted`)
	addressRefused = regexp.MustCompile(`(?i)IP_IN_USE|(IP|address).* (already (in use|being used|reserved)|in-use|outside the .*range)`)
	overQuota      = regexp.MustCompile(`Quota '([A-Z0-9_]+)' exceeded`)
)

// notReadyCause returns the end of the summary, and the fixes.
func notReadyCause(p *ObjectPass, service *corev1.Service, message string) (string, []result.Fix) {
	namespace, name := service.Namespace, shell.Name(service.Name)
	retry := result.Fix{
		Title: "Remove what the error names, then have GKE try again at once",
		Notes: []string{"Any change of an annotation starts a new try, and the Service's events then show how it went."},
		Commands: []string{
			p.Kubectl(namespace, "annotate", "--overwrite", "service", name) + ` "fleetaudit.dev/retried=$(date +%s)"`,
			p.Kubectl(namespace, "get", "events", "--field-selector", "involvedObject.kind=Service,involvedObject.name="+service.Name),
		},
	}
	switch quota := overQuota.FindStringSubmatch(message); {
	case inTwoGroups.MatchString(message):
		retry.Title = "Take the nodes' other instance group out of its backend service, then have GKE try again"
		return ", because a node's VM is in another load-balanced instance group", []result.Fix{onEndpointGroups(p, service), retry}
	case subnetFull.MatchString(message):
		return ", because its subnet has none left", []result.Fix{{
			Title: "Take the address from another subnet", Notes: []string{"Set SUBNET to one in the cluster's network and region."},
			Commands: []string{
				p.Kubectl(namespace, "annotate", "--overwrite", "service", name) + ` "networking.gke.io/internal-load-balancer-subnet=${SUBNET:?}"`,
			},
		}}
	case quota != nil:
		retry.Title = "Have the quota " + quota[1] + " raised, or delete load balancers that are not used, then have GKE try again"
		return ", because the quota " + quota[1] + " is used up", []result.Fix{retry}
	case addressRefused.MatchString(message):
		const anyAddress = `{"metadata":{"annotations":{"networking.gke.io/load-balancer-ip-addresses":null}},"spec":{"loadBalancerIP":null}}`
		retry.Title = "Free that address, then have GKE try again"
		return ", because it cannot have the one that it asks for", []result.Fix{{
			Title: "Let GKE choose the address", Notes: []string{"Clients that expect the old address need the new one."},
			Commands: []string{p.Patch(namespace, "service", service.Name, []byte(anyAddress))},
		}, retry}
	case message == "":
		retry.Title = "Have GKE try again, which brings a new event with the cause"
	}
	return "", []result.Fix{retry}
}
