package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// The first GKE versions that can serve MutatingAdmissionPolicy, and that serve it unasked.
const betaSince, stableSince = "1.34.0-gke.0", "1.36.0-gke.0"

// Read returns what the cluster can run, and what its guard does.
func Read(c *inventory.Cluster) *Installed {
	in := &Installed{Present: len(c.Policies)+len(c.PolicyBindings)+len(c.KyvernoPolicies) > 0}
	in.Engine, in.Version = engineOf(c)
	for _, policy := range c.Policies {
		switch bound := slices.ContainsFunc(c.PolicyBindings, func(binding *inventory.GuardObject) bool { return binds(binding, policy.Name) }); {
		case lacksPolicies(c):
			in.fault(policy, "is of a kind that the cluster does not serve")
		case !bound:
			in.fault(policy, "has no binding, or one that was edited or could not be read")
		default:
			in.add(policy)
		}
	}
	for _, policy := range c.KyvernoPolicies {
		if ready := policy.Status.ConditionStatus.Ready; ready != nil && !*ready || c.Reads.Empty(inventory.KyvernoPolicies) {
			in.fault(policy, "is not run by Kyverno")
		} else {
			in.add(policy)
		}
	}
	if in.Present && len(c.Policies)+len(c.KyvernoPolicies) == 0 {
		in.Faults = append(in.Faults, "it has bindings, and no policy that could be read")
	}
	if in.Engine != "" || in.Present {
		in.noteExempt(c)
	}
	return in
}

func engineOf(c *inventory.Cluster) (Engine, string) {
	gke := cmp.Or(c.GKE, &inventory.GKE{})
	stable, version := gke.Version != "" && !placement.OlderThan(gke.Version, stableSince), "v1"
	if served := c.Reads.Version(inventory.Policies); served != "" {
		version = served
	} else if !stable && (gke.Version != "" || len(c.Policies) > 0) && !placement.OlderThan(gke.Version, betaSince) {
		version = "v1beta1"
	}
	isKyverno := func(d *appsv1.Deployment) bool { return strings.HasSuffix(d.Name, "kyverno-admission-controller") }
	switch {
	case len(c.KyvernoPolicies) > 0 && len(c.Policies) == 0: // An upgrade does not make a second guard.
		return Kyverno, version
	case !lacksPolicies(c) && (stable || gke.BetaPolicies || len(c.Policies) > 0 || c.Reads.Listed(inventory.Policies)):
		return Kubernetes, version
	case c.Reads.Listed(inventory.KyvernoPolicies), !c.Reads.Empty(inventory.KyvernoPolicies) && slices.ContainsFunc(c.Deployments, isKyverno):
		return Kyverno, version
	}
	return "", version
}

func lacksPolicies(c *inventory.Cluster) bool {
	return c.Reads.Empty(inventory.Policies) || c.GKE != nil && placement.OlderThan(c.GKE.Version, betaSince)
}

// binds is false for a binding that narrows what its policy matches.
func binds(binding *inventory.GuardObject, policy string) bool {
	var s admission.MutatingAdmissionPolicyBindingSpec
	if json.Unmarshal(binding.Spec, &s) != nil || s.PolicyName != policy || s.ParamRef != nil || binding.DeletionTimestamp != nil {
		return false
	}
	return equality.Semantic.DeepEqual(defaulted(s.MatchResources), defaulted(nil))
}

// defaulted fills in what the API server does.
func defaulted(match *admission.MatchResources) *admission.MatchResources {
	match = cmp.Or(match, &admission.MatchResources{})
	match.NamespaceSelector = cmp.Or(match.NamespaceSelector, &metav1.LabelSelector{})
	match.ObjectSelector = cmp.Or(match.ObjectSelector, &metav1.LabelSelector{})
	match.MatchPolicy = new(admission.Equivalent)
	return match
}

func (in *Installed) fault(policy *inventory.GuardObject, clause string) {
	in.Faults = append(in.Faults, "policy "+policy.Name+" "+clause)
	in.PodPolicies = max(in.PodPolicies, numberOf(policy))
}

// numberOf returns the number of a policy for pods, or 0.
func numberOf(policy *inventory.GuardObject) int {
	const most = 1000
	if number, err := strconv.Atoi(strings.TrimPrefix(policy.Name, podPolicy)); err == nil && 0 < number && number <= most {
		return number
	}
	return 0
}

// add counts a policy if writing its lists out again gives the same policy.
func (in *Installed) add(policy *inventory.GuardObject) {
	var has kyvernoSpec
	err := json.Unmarshal(policy.Spec, &has)
	rules, number := rulesOf(has.Variables), numberOf(policy)
	want, into := volumeSpec(rules), &in.Classes
	if number > 0 {
		want, into = podSpec(number, rules), &in.Claims
	}
	// Neither of these changes what it adds.
	has.FailurePolicy, has.ReinvocationPolicy, has.MatchConstraints = want.FailurePolicy, want.ReinvocationPolicy, defaulted(has.MatchConstraints)
	enabled := has.Evaluation.Admission.Enabled
	if err != nil || enabled != nil && !*enabled || cmp.Or(has.Evaluation.Mode, "Kubernetes") != "Kubernetes" || !equality.Semantic.DeepEqual(has.spec, want) {
		in.fault(policy, "was edited")
		return
	}
	if in.PodPolicies = max(in.PodPolicies, number); *into == nil {
		*into = map[string]Series{}
	}
	for _, rule := range rules {
		if earlier := (*into)[rule.Name]; earlier != "" {
			rule.Off = SeriesOf(append(earlier.Names(), rule.Off.Names()...))
		}
		(*into)[rule.Name] = rule.Off
	}
}

// rulesOf reads the two literals, which are JSON but for their last comma. What it cannot read it leaves out.
func rulesOf(variables []admission.Variable) []Rule {
	var disks map[string]string
	var off map[string][]string
	for _, variable := range variables {
		text := []byte(strings.Replace(variable.Expression, ",\n}", "}", 1))
		switch variable.Name {
		case listVariable:
			_ = json.Unmarshal(text, &disks)
		case offVariable:
			_ = json.Unmarshal(text, &off)
		}
	}
	series := map[string]Series{}
	for disk, names := range off {
		series[disk] = SeriesOf(names)
	}
	var rules []Rule
	for _, name := range slices.Sorted(maps.Keys(disks)) {
		rules = append(rules, Rule{Name: name, Disk: disks[name], Off: series[disks[name]]})
	}
	return rules
}

func (in *Installed) noteExempt(c *inventory.Cluster) {
	in.Exempt = map[string]string{}
	if in.Engine == Kyverno {
		in.Exempt["kube-system"], in.Exempt["kyverno"] = "Kyverno passes over their namespace", "Kyverno passes over their namespace"
	}
	for _, namespace := range c.Namespaces {
		for _, label := range placement.DefaultClassLabels {
			if _, set := namespace.Labels[label]; set {
				in.Exempt[namespace.Name] = "their namespace has a default ComputeClass, beside which GKE refuses a machine family"
			}
		}
		for claim := range strings.FieldsFuncSeq(namespace.Annotations[inventory.MovedClaimsAnnotation], func(r rune) bool { return r == ',' }) {
			in.Exempt[namespace.Name+"/"+claim] = fmt.Sprintf("their namespace's annotation %s names them", inventory.MovedClaimsAnnotation)
		}
	}
	// Without the namespaces, any claim may be exempt.
	if c.Reads.Failed(inventory.Namespaces) {
		in.Claims = nil
	}
}
