package move

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// The guard keeps the pods of the claims that it lists off the new series, and Git would put an edited guard back.
// So a claim on its new disk is named on its Namespace, which the guard reads.

// guarded is also true when the mover may not look.
func (m *move) guarded() bool {
	return slices.ContainsFunc(guardKinds, func(kind Kind) bool {
		policies, allowed := m.objectsIfAllowed(kind, "")
		return !allowed || slices.ContainsFunc(policies, func(policy Object) bool { return strings.HasPrefix(policy.GetName(), inventory.GuardPrefix) })
	})
}

func (m *move) exemptClaims() (*corev1.Namespace, []string) {
	namespace := get[*corev1.Namespace](m.State, namespaces, "", m.namespace)
	if namespace == nil {
		return nil, nil
	}
	return namespace, strings.FieldsFunc(namespace.Annotations[inventory.MovedClaimsAnnotation], func(c rune) bool { return c == ',' })
}

// unexempt returns the claims that the guard would keep from their new disks. A move to another zone keeps its type, and its guard.
func (m *move) unexempt(volumes []*volume) (claims []string) {
	if m.plan.Series == "" {
		return nil
	}
	_, exempt := m.exemptClaims()
	for _, v := range volumes {
		if !slices.Contains(exempt, v.Claim) {
			claims = append(claims, v.Claim)
		}
	}
	if len(claims) == 0 || !m.guarded() {
		return nil
	}
	return claims
}

// exempt is a rule that adds the claims to the annotation in a move, and takes them off in a rollback.
func (m *move) exempt(volumes []*volume) func() *Step {
	return func() *Step {
		namespace, claims := m.exemptClaims()
		if namespace == nil || m.plan.Series == "" {
			return nil
		}
		if m.forward {
			claims = append(claims, m.unexempt(volumes)...)
		} else {
			claims = filter(claims, func(claim string) bool {
				return !slices.ContainsFunc(volumes, func(v *volume) bool { return v.Claim == claim })
			})
		}
		return patch(namespace, func(namespace *corev1.Namespace) {
			annotate(namespace, inventory.MovedClaimsAnnotation, strings.Join(claims, ","))
		})
	}
}
