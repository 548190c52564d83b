package guard

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// An installed policy counts only while it equals what this file writes. A change here turns every installed guard into an edited one.

const (
	podPolicy    = inventory.GuardPrefix + "-pods-"
	volumePolicy = inventory.GuardPrefix + "-volumes"
	// listVariable and offVariable are the two literals: the kind of disk by name, and the series by kind of disk.
	listVariable, offVariable = "disks", "keepOff"
)

// spec is what both engines' policies have in common.
type spec = admission.MutatingAdmissionPolicySpec

// podSpec returns the policy with this number, from 1.
func podSpec(number int, rules []Rule) spec {
	const required = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"
	terms := "object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])"
	var all []string
	seen := map[Series]bool{}
	for _, rule := range rules {
		if !seen[rule.Off] {
			all, seen[rule.Off] = append(all, rule.Off.Names()...), true
		}
	}
	note := inventory.KeptOffAnnotation + "-" + strconv.Itoa(number)
	// Kyverno 1.17 gives namespaceObject to a mutation, and not to a variable.
	series := fmt.Sprintf(`[variables.claims.filter(claim, namespaceObject == null || !has(namespaceObject.metadata.annotations)
    || !(%[1]q in namespaceObject.metadata.annotations)
    || !(claim in namespaceObject.metadata.annotations[%[1]q].split(",")))
  .map(claim, variables.disks[object.metadata.namespace + "/" + claim])]
.map(disks, size(disks) == 0 ? [] : variables.series.filter(series, disks.exists(disk, series in variables.keepOff[disk])))`, inventory.MovedClaimsAnnotation)
	annotate := fmt.Sprintf(` + [has(object.metadata.annotations)
  ? JSONPatch{op: "add", path: "/metadata/annotations/%s", value: condition.values.join(",")}
  : JSONPatch{op: "add", path: "/metadata/annotations", value: {%q: condition.values.join(",")}}]`, strings.ReplaceAll(note, "/", "~1"), note)
	s := newSpec("pods", mutation(series, patch(required)+annotate), rules,
		admission.Variable{Name: "claims", Expression: `object.spec.volumes.filter(v, has(v.persistentVolumeClaim))
  .map(v, string(v.persistentVolumeClaim.claimName))
  .filter(claim, object.metadata.namespace + "/" + claim in variables.disks)`},
		admission.Variable{Name: "series", Expression: list(SeriesOf(all))},
		admission.Variable{Name: "terms", Expression: terms})
	// GKE refuses a machine family beside a ComputeClass, and writes a namespace's default class into the pod after this runs.
	for _, label := range placement.DefaultClassLabels {
		selector := s.MatchConstraints.NamespaceSelector
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: label, Operator: metav1.LabelSelectorOpDoesNotExist})
	}
	s.MatchConditions = []admission.MatchCondition{{Name: "has-a-claim-and-no-node-or-compute-class", Expression: fmt.Sprintf(
		`object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim))
  && object.spec.?nodeName.orValue("") == ""
  && !(%[1]q in object.spec.?nodeSelector.orValue({}))
  && !%[2]s
    .exists(term, term.?matchExpressions.orValue([]).exists(e, e.key == %[1]q))`, placement.ClassLabel, terms)}}
	return s
}

func volumeSpec(rules []Rule) spec {
	s := newSpec("persistentvolumes", mutation("[variables.series]", patch("/spec/nodeAffinity/required")), rules,
		admission.Variable{Name: "series", Expression: `object.spec.storageClassName in variables.disks
  ? variables.keepOff[variables.disks[object.spec.storageClassName]] : []`},
		admission.Variable{Name: "terms", Expression: "object.spec.?nodeAffinity.?required.?nodeSelectorTerms.orValue([])"})
	// A volume that someone makes by hand may have any disk behind it, whatever its class, and its affinity can never be taken back.
	s.MatchConditions = []admission.MatchCondition{{Name: "provisioned-from-a-class", Expression: `has(object.spec.storageClassName) && (
  has(object.spec.claimRef) && has(object.spec.claimRef.uid) && object.metadata.name == "pvc-" + object.spec.claimRef.uid
  || "pv.kubernetes.io/provisioned-by" in object.metadata.?annotations.orValue({})
    && object.spec.?csi.?volumeHandle.orValue("").endsWith("/" + object.metadata.name))`}}
	return s
}

// mutation takes a list that holds one list of series, and names the condition for them, as the patches do. CEL has no other way to name a value.
func mutation(series, patches string) string {
	return fmt.Sprintf(`%s
.map(series, {"key": dyn(%q), "operator": dyn("NotIn"), "values": dyn(series)})
.map(condition, size(condition.values) == 0 ? [] : %s)[0]`, series, placement.FamilyLabel, patches)
}

func newSpec(resource, mutation string, rules []Rule, variables ...admission.Variable) spec {
	disks, off := map[string]string{}, map[string]string{}
	for _, rule := range rules {
		if disks[rule.Name] = strconv.Quote(rule.Disk); off[rule.Disk] == "" {
			off[rule.Disk] = list(rule.Off)
		}
	}
	return spec{
		FailurePolicy: new(admission.Ignore),
		MatchConstraints: &admission.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admission.Equivalent),
			ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
				Operations: []admission.OperationType{admission.Create},
				Rule:       admission.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}, Scope: new(admission.AllScopes)},
			}}},
		},
		Variables:          slices.Concat([]admission.Variable{{Name: offVariable, Expression: literal(off)}, {Name: listVariable, Expression: literal(disks)}}, variables),
		ReinvocationPolicy: admission.NeverReinvocationPolicy,
		Mutations:          []admission.Mutation{{PatchType: admission.PatchTypeJSONPatch, JSONPatch: &admission.JSONPatch{Expression: mutation}}},
	}
}

func list(series Series) string {
	names := series.Names()
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// literal returns a CEL map with one entry a line, so that one more gives a diff of one line.
func literal(entries map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(&text, "  %q: %s,\n", key, entries[key])
	}
	return "{\n" + text.String() + "}"
}

// patch adds the condition to each of variables.terms, which are at a path, or makes the term with whichever of its parents are missing.
// An empty term matches no node, so it stays empty.
func patch(path string) string {
	keys := strings.Split(path, "/")[1:]
	text := "(\n"
	for depth := 2; depth <= len(keys); depth++ {
		value := `{"nodeSelectorTerms": [{"matchExpressions": [condition]}]}`
		for _, key := range slices.Backward(keys[depth:]) {
			value = fmt.Sprintf("{%q: %s}", key, value)
		}
		text += fmt.Sprintf("  !has(object.%s) ? [JSONPatch{op: \"add\", path: %q,\n    value: %s}] :\n",
			strings.Join(keys[:depth], "."), "/"+strings.Join(keys[:depth], "/"), value)
	}
	return text + fmt.Sprintf(`  variables.terms.transformList(i, term,
    size(term.?matchExpressions.orValue([])) + size(term.?matchFields.orValue([])) > 0,
    size(term.?matchExpressions.orValue([])) > 0
      ? JSONPatch{op: "add", path: "%[1]s/nodeSelectorTerms/" + string(i) + "/matchExpressions/-", value: condition}
      : JSONPatch{op: "add", path: "%[1]s/nodeSelectorTerms/" + string(i) + "/matchExpressions", value: [condition]})
)`, path)
}
