package placement

import (
	"math/big"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// volumeRule is one distinct node constraint of a volume.
type volumeRule struct {
	pass     *big.Int
	id       int
	selector *nodeaffinity.LazyErrorNodeSelector
}

// admits ignores the node's name, as the scheduler does for volumes.
func (r *volumeRule) admits(node *corev1.Node) bool {
	matches, _ := r.selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}})
	return matches
}

func (e *Engine) volumeRule(constraint *corev1.NodeSelector) *volumeRule {
	return memo(e.ruleOf, constraint, func() *volumeRule {
		return memo(e.volumes, keyOf(constraint), func() *volumeRule {
			return &volumeRule{id: len(e.volumes), pass: e.labels.matching(constraint, false), selector: nodeaffinity.NewLazyErrorNodeSelector(constraint)}
		})
	})
}

// ConstraintsOf returns a volume's node affinity and its legacy zone labels.
func ConstraintsOf(volume *corev1.PersistentVolume) []*corev1.NodeSelector {
	var constraints []*corev1.NodeSelector
	if own := volume.Spec.NodeAffinity; own != nil && own.Required != nil {
		constraints = append(constraints, own.Required)
	}
	for _, key := range []string{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion} {
		if value := volume.Labels[key]; value != "" {
			constraints = append(constraints, Needs(key, strings.Split(value, "__")...))
		}
	}
	return constraints
}

// AllowedBy returns a class's allowedTopologies as a constraint, or nil.
func AllowedBy(class *storagev1.StorageClass) *corev1.NodeSelector {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	constraint := new(corev1.NodeSelector)
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, In(label.Key, label.Values...))
		}
		constraint.NodeSelectorTerms = append(constraint.NodeSelectorTerms, term)
	}
	return constraint
}

// Needs returns the constraint that a node's label has one of the values.
func Needs(key string, values ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{In(key, values...)}}}}
}
