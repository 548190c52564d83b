package checks

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/audit/internal/egress"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var identityBlocked = &Check{
	ID: "identity-blocked", Group: identity, Title: "Egress policies keep a workload from the metadata server",
	Doc: "A workload expects Workload Identity, but its enforced egress NetworkPolicies block GKE's metadata server: 169.254.169.254:80 " +
		"with Dataplane V2, or 169.254.169.252:988 with Calico. Other kinds of policy, such as Cilium's, are not read.",
	Severity: "high",
	Requires: sources{inventory.ServiceAccounts}, Proof: sources{inventory.NetworkPolicies}, Uses: slices.Concat(placementNeeds, placementUses),
	Revisions: revisions{
		inventory.Clusters: 2, inventory.Pods: 2, inventory.StatefulSets: 2, inventory.Deployments: 2,
		inventory.ReplicaSets: 2, inventory.DaemonSets: 2, inventory.Jobs: 2, inventory.CronJobs: 2,
	},
	Predicts: true,
	Objects:  findBlocked,
}

// enforcer is what enforces NetworkPolicies, with the metadata server's address as it sees it.
// Calico judges a packet only after the node has redirected it.
type enforcer struct {
	name, daemonSet string
	server          egress.Destination
	// altsPort serves the handshake of gRPC's DirectPath. Tokens do not need it.
	altsPort int32
}

var (
	dataplaneV2 = enforcer{"Dataplane V2", "anetd", egress.Destination{Address: "169.254.169.254", Port: 80}, 8080}
	calico      = enforcer{"Calico", "calico-node", egress.Destination{Address: "169.254.169.252", Port: 988}, 987}
)

// enforcers returns the cluster's one, or none. Without the GKE API, it may only be able to name those that are possible.
func enforcers(p *ObjectPass) (possible []enforcer, certain bool) {
	switch {
	case p.GKE == nil:
	case p.GKE.DataplaneV2 || p.GKE.Autopilot:
		return []enforcer{dataplaneV2}, true
	case p.GKE.Calico:
		return []enforcer{calico}, true
	default:
		return nil, true
	}
	possible = []enforcer{dataplaneV2, calico}
	for _, e := range possible {
		if slices.ContainsFunc(p.DaemonSets, func(d *appsv1.DaemonSet) bool {
			return d.Namespace == metav1.NamespaceSystem && d.Name == e.daemonSet
		}) {
			return []enforcer{e}, true
		}
	}
	return possible, false
}

func findBlocked(p *ObjectPass) {
	if len(p.NetworkPolicies) == 0 || p.GKE != nil && p.GKE.WorkloadPool == "" {
		return
	}
	expects, lacks := expectedAccounts(p), lacksMetadataServer(p)
	possible, certain := enforcers(p)
	if len(expects) == 0 || possible == nil {
		return
	}
	templates := map[types.UID]labels.Set{}
	for _, set := range p.ReplicaSets {
		templates[set.UID] = set.Spec.Template.Labels
	}
	for _, e := range possible {
		policies := egress.To(e.server, p.NetworkPolicies)
		for _, w := range p.Model().Workloads {
			email := expects[accountOf(w.Meta.Namespace, w.Spec)]
			if email == "" || w.Spec.HostNetwork { // No policy holds on the host network.
				continue
			}
			blocking := blockingAnyPod(policies, w, templates)
			if blocking == nil {
				continue
			}
			user, targets := p.Model().Record(w), p.Model().Targets(w)
			switch f := aboutWorkload(user); {
			case len(targets) > 0 && !slices.ContainsFunc(targets, func(t *placement.Target) bool { return !lacks(t) }):
				p.keepOpen(f) // It has no metadata server of GKE's to reach, which identity-bypassed says.
			case !certain:
				p.unknown(f, "its egress policies may block the metadata server, and it is not known what enforces them",
					"Audit the cluster through its project, so that its config is read.")
			default:
				f.Severity = result.High
				f.Summary = fmt.Sprintf("%s cannot get a token for %s: its egress policies leave it no way to the metadata server.", called(user), email)
				f.Evidence = []string{fmt.Sprintf("%s needs a rule that allows TCP to %s. There is none in NetworkPolicy %s.",
					e.name, e.server, policyNames(blocking))}
				f.Fixes = []result.Fix{allowMetadataServer(p, w, e, blocking[0])}
				p.report(f)
			}
		}
	}
}

// blockingAnyPod goes by today's pods where there are any, since controllers and webhooks add labels to the template's.
// Templates holds the labels that each ReplicaSet gave its pods, which the next pods may no longer get.
func blockingAnyPod(policies egress.Policies, w *workload.Workload, templates map[types.UID]labels.Set) []*networkingv1.NetworkPolicy {
	if len(w.Pods) == 0 {
		return policies.Blocking(w.Meta.Namespace, labels.Merge(controllerLabels(w), w.PodLabels))
	}
	for _, pod := range w.Pods {
		added := maps.Clone(pod.Labels)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.UID != "" {
			maps.DeleteFunc(added, func(key, _ string) bool {
				return templates[owner.UID].Has(key) && key != appsv1.DefaultDeploymentUniqueLabelKey
			})
		}
		if blocking := policies.Blocking(w.Meta.Namespace, labels.Merge(added, w.PodLabels)); blocking != nil {
			return blocking
		}
	}
	return nil
}

// controllerLabels returns the labels that Kubernetes would add to the workload's first pod, and that a policy can name beforehand.
func controllerLabels(w *workload.Workload) labels.Set {
	switch w.Kind {
	case "Job", "CronJob":
		return labels.Set{"job-name": w.Meta.Name, batchv1.JobNameLabel: w.Meta.Name}
	case "StatefulSet":
		return labels.Set{appsv1.StatefulSetPodNameLabel: w.Meta.Name + "-0", appsv1.PodIndexLabel: "0"}
	}
	return nil
}

func policyNames(policies []*networkingv1.NetworkPolicy) string {
	all := make([]string, len(policies))
	for i, policy := range policies {
		all[i] = policy.Name
	}
	return words.List(all)
}

// changingLabel matches the keys whose values change with each release or pod.
var changingLabel = regexp.MustCompile(`(?i)version|chart|hash|revision|checksum|uid$|pod-name|index$`)

// allowMetadataServer selects only pods that the blocking policy selects too. Any other would lose all its other egress.
func allowMetadataServer(p *ObjectPass, w *workload.Workload, e enforcer, blocking *networkingv1.NetworkPolicy) result.Fix {
	own := maps.Clone(w.PodLabels)
	maps.DeleteFunc(own, func(key, _ string) bool { return changingLabel.MatchString(key) })
	selector := blocking.Spec.PodSelector
	selector.MatchLabels = labels.Merge(own, selector.MatchLabels)
	name := shell.Suffixed(w.Meta.Name, strings.ToLower(w.Kind)+"-metadata-server")
	policy := networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Meta.Namespace, Name: name},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: selector, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress: []networkingv1.NetworkPolicyEgressRule{egress.Rule(e.server, e.altsPort)},
		},
	}
	fix := p.Add("Allow its pods to reach the metadata server", policy)
	fix.Notes = []string{"Policies add up, so this takes nothing away and restarts no pod. " +
		"If the block is meant, take the annotation off its service account instead."}
	return fix
}
