package guard

import (
	"strconv"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// longestList keeps an expression under the API server's 100,000 characters.
const longestList = 95_000

type object[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec Spec `json:"spec"`
}

// kyvernoSpec switches off the rules that Kyverno would derive for controllers: they would edit workloads, and restart them.
type kyvernoSpec struct {
	spec
	Autogen struct {
		PodControllers struct {
			Controllers []string `json:"controllers"`
		} `json:"podControllers"`
	} `json:"autogen"`
	Evaluation struct {
		Mode      string `json:"mode,omitempty"`
		Admission struct {
			Enabled *bool `json:"enabled,omitempty"`
		} `json:"admission,omitzero"`
	} `json:"evaluation,omitzero"`
}

// YAML returns the guard's objects.
func (g *Guard) YAML() string {
	var text string
	for i, rules := range g.lists() {
		text += g.policy(podPolicy+strconv.Itoa(i+1), podSpec(i+1, rules))
	}
	if !g.Autopilot {
		text += g.policy(volumePolicy, volumeSpec(g.Classes))
	}
	return text
}

// lists splits the claims, in order, so that one more moves at most a few from each list to the next.
func (g *Guard) lists() [][]Rule {
	lists, size := make([][]Rule, 1), 0
	for _, rule := range g.Claims {
		line := len(rule.Name) + len(rule.Disk) + len(`  "": "",`+"\n")
		if size += line; size > longestList {
			lists, size = append(lists, nil), line
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], rule)
	}
	return append(lists, make([][]Rule, max(0, g.Replaces-len(lists)))...)
}

func (g *Guard) policy(name string, s spec) string {
	if g.Engine == Kyverno {
		own := kyvernoSpec{spec: s}
		own.Autogen.PodControllers.Controllers = []string{}
		return document("policies.kyverno.io/v1", "MutatingPolicy", name, own)
	}
	api := admission.GroupName + "/" + g.Version
	return document(api, "MutatingAdmissionPolicy", name, s) +
		document(api, "MutatingAdmissionPolicyBinding", name, admission.MutatingAdmissionPolicyBindingSpec{PolicyName: name})
}

// Selector matches all the guard's objects.
const Selector = "app.kubernetes.io/name=fleetaudit-guard"

func document[Spec any](apiVersion, kind, name string, s Spec) string {
	o := object[Spec]{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, Spec: s}
	o.Metadata.Name, o.Metadata.Labels = name, map[string]string{"app.kubernetes.io/name": "fleetaudit-guard"}
	text, _ := yaml.Marshal(o) // Plain structs and strings cannot fail to encode.
	return "---\n" + string(text)
}
