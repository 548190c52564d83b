package inventory

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KeptOffAnnotation begins the key of each annotation in which the guard notes the series that it kept a pod off.
const KeptOffAnnotation = "fleetaudit.dev/kept-off"

// GuardObject is one of the guard's objects: a MutatingAdmissionPolicy, its binding, or Kyverno's MutatingPolicy.
// The first two have the same fields in each API version.
type GuardObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`
	// Status is Kyverno's.
	Status struct {
		ConditionStatus struct {
			Ready *bool `json:"ready,omitempty"`
		} `json:"conditionStatus,omitzero"`
	} `json:"status,omitzero"`
}

// IsGuard reports whether an object's name marks it as the guard's.
func (p *GuardObject) IsGuard() bool { return strings.HasPrefix(p.Name, GuardPrefix) }
