package checks

import (
	"fmt"
	"regexp"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var ilbNotReady = &Check{
	ID: "ilb-not-ready", Group: loadBalancers, Title: "An internal load balancer has no address",
	Doc: "An internal LoadBalancer Service or Ingress has had no address for over 10 minutes. Its events give the cause, while they " +
		"last. A Service of another controller's loadBalancerClass raises nothing.",
	Severity: "high",
	Requires: sources{inventory.Services}, Uses: sources{inventory.Ingresses, inventory.Events},
	Revisions: revisions{inventory.Services: 2},
	Objects:   findNotReady,
}

func findNotReady(p *ObjectPass) {
	for _, service := range p.Services {
		if inventory.IsInternal(service) && len(service.Status.LoadBalancer.Ingress) == 0 {
			reportNotReady(p, "Service", &service.ObjectMeta, func(message string) (string, []result.Fix) { return notReadyCause(p, service, message) })
		}
	}
	for _, ingress := range p.Ingresses {
		if inventory.IsInternalIngress(ingress) && len(ingress.Status.LoadBalancer.Ingress) == 0 && p.Reads.Holds(inventory.Ingresses, 2) {
			reportNotReady(p, "Ingress", &ingress.ObjectMeta, func(message string) (string, []result.Fix) { return ingressCause(p, ingress, message) })
		}
	}
}

// reportNotReady takes what gives the end of the summary, and the fixes, for the last error.
func reportNotReady(p *ObjectPass, kind string, object *metav1.ObjectMeta, explain func(string) (string, []result.Fix)) {
	// One without a creation time is a manifest, which never has an address.
	if object.CreationTimestamp.IsZero() || object.DeletionTimestamp != nil {
		return
	}
	var failed failure
	for _, event := range p.EventsAbout(kind, object) {
		failed.note(event)
	}
	f := result.Finding{Kind: kind, Namespace: object.Namespace, Name: object.Name, Severity: result.High, BrokenNow: true}
	// An old one that has only just begun to fail has only just become a load balancer.
	if p.fresh(object.CreationTimestamp.Time, failed.since) {
		p.keepOpen(f)
		return
	}
	f.Evidence = []string{"It was created at " + stamp(object.CreationTimestamp.Time) + "."}
	if failed.message != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The error at %s: %s", stamp(failed.last), failed.message))
	}
	var cause string
	cause, f.Fixes = explain(failed.message)
	f.Summary = fmt.Sprintf("The internal load balancer of %s %s/%s has no address%s.", kind, object.Namespace, object.Name, cause)
	p.report(f)
}

// retryFix has GKE sync a Service or an Ingress.
func retryFix(p *ObjectPass, kind string, object *metav1.ObjectMeta) result.Fix {
	return result.Fix{
		Title: "Remove what the error names, then have GKE try again at once",
		Notes: []string{"Any change of an annotation starts a new try, and the " + kind + "'s events then show how it went."},
		Commands: []string{
			p.Kubectl(object.Namespace, "annotate", "--overwrite", strings.ToLower(kind), shell.Name(object.Name)) + ` "fleetaudit.dev/retried=$(date +%s)"`,
			p.Kubectl(object.Namespace, "get", "events", "--field-selector", "involvedObject.kind="+kind+",involvedObject.name="+object.Name),
		},
	}
}

func ingressCause(p *ObjectPass, ingress *networkingv1.Ingress, message string) (cause string, fixes []result.Fix) {
	retry := retryFix(p, "Ingress", &ingress.ObjectMeta)
	switch {
	case strings.Contains(message, "purpose=PRIVATE"):
		cause = ", because the one that it asks for is from the proxy-only subnet"
		retry.Title = "Reserve its address in an ordinary subnet, then have GKE try again"
	case strings.Contains(strings.ToLower(message), "proxy-only subnet"):
		cause, retry.Title = ", because its region has no proxy-only subnet", "Create a proxy-only subnet there, then have GKE try again"
	}
	return cause, []result.Fix{retry}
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
	retry := retryFix(p, "Service", &service.ObjectMeta)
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
