package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// Pod is one distinct set of a pod's own constraints, matched against the candidates.
type Pod struct {
	mask
	id      int
	created []candidate
	// open is set when GKE may create nodes that cannot be named; uncertain, when even its constraints are unknown.
	open, uncertain bool
}

// Pod matches a spec. Its nodeName must be one that pins: a template's, not a running pod's.
func (e *Engine) Pod(namespace string, spec *corev1.PodSpec, daemon bool) *Pod {
	asked := *e.admission.ask(namespace, spec, daemon)
	if asked.refused {
		return memo(e.pods, "refused", func() *Pod { return &Pod{id: len(e.pods)} })
	}
	return memo(e.pods, asked.key, func() *Pod {
		pod := &Pod{id: len(e.pods), uncertain: asked.uncertain}
		e.selects(&pod.mask, asked)
		for _, g := range e.byRoom.all {
			switch g.value.fits(asked.requests) {
			case table.No:
				pod.pass.AndNot(&pod.pass, &g.members)
			case table.Unknown:
				pod.unknown.Or(&pod.unknown, &g.members)
			}
		}
		if asked.nodeName != "" {
			pod.pass.And(&pod.pass, e.labels.meeting(In(nameKey, asked.nodeName)))
			return pod
		}
		for _, g := range e.byTaints.all {
			if !Tolerates(asked.tolerations, g.value) {
				pod.pass.AndNot(&pod.pass, &g.members)
			}
		}
		e.provision(pod, asked, daemon)
		return pod
	})
}

// selects fills the mask by the pod's selector and affinity.
func (e *Engine) selects(m *mask, asked ask) {
	m.pass.Set(e.labels.selected(asked.selector, asked.required))
	if e.estimated.Sign() == 0 {
		return
	}
	if selector, required, relaxed := withoutUnmodelled(asked); relaxed {
		m.unknown.And(e.labels.selected(selector, required), &e.estimated)
		m.pass.AndNot(&m.pass, &e.estimated).Or(&m.pass, &m.unknown)
	}
}

// withoutUnmodelled drops the conditions on labels that only a live node would show.
func withoutUnmodelled(asked ask) (selector map[string]string, required *corev1.NodeSelector, relaxed bool) {
	selector = maps.Clone(asked.selector)
	maps.DeleteFunc(selector, func(key, _ string) bool { return unmodelled(key) })
	relaxed = len(selector) < len(asked.selector)
	if asked.required == nil {
		return selector, nil, relaxed
	}
	required = asked.required.DeepCopy()
	for _, term := range required.NodeSelectorTerms {
		for i, condition := range term.MatchExpressions {
			if unmodelled(condition.Key) {
				term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}
				relaxed = true
			}
		}
	}
	return selector, required, relaxed
}

// Required returns a spec's required node affinity, or nil.
func Required(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Affinity returns one that requires nothing else, or nil.
func Affinity(required *corev1.NodeSelector) *corev1.Affinity {
	if required == nil {
		return nil
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}

// wish is one way to satisfy a pod: its selector together with one term of its affinity.
type wish []corev1.NodeSelectorRequirement

func (a ask) wishes() []wish {
	var selector wish
	for _, key := range slices.Sorted(maps.Keys(a.selector)) {
		selector = append(selector, In(key, a.selector[key]))
	}
	if a.required == nil {
		return []wish{selector}
	}
	var wishes []wish
	for _, term := range a.required.NodeSelectorTerms {
		wishes = append(wishes, slices.Concat(selector, term.MatchExpressions))
	}
	return wishes
}

// values returns what the wish names for the first of the keys that it names anything for.
func (w wish) values(keys ...string) []string {
	for _, key := range keys {
		for _, condition := range w {
			if condition.Key == key && condition.Operator == corev1.NodeSelectorOpIn {
				return condition.Values
			}
		}
	}
	return nil
}

// In returns the condition that a label has one of the values.
func In(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}
