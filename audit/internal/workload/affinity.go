package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Affinities tells which workloads' pods are kept on one node by required pod affinity.
type Affinities struct {
	pods        []*corev1.Pod
	byNamespace map[string][]*corev1.Pod
	// spread says whether the pods that a selector matches are on several nodes, by namespace and selector.
	spread map[[2]string]bool
}

// NewAffinities takes the cluster's pods.
func NewAffinities(pods []*corev1.Pod) *Affinities {
	return &Affinities{pods: pods, spread: map[[2]string]bool{}}
}

// PodAffinity returns a spec's required pod affinity.
func PodAffinity(spec *corev1.PodSpec) []corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
		return nil
	}
	return spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Repels reports whether the workload's required anti-affinity selects any of the others, and returns the terms that do not.
func (w *Workload) Repels(others []*Workload) (bool, []corev1.PodAffinityTerm) {
	if w.Spec.Affinity == nil || w.Spec.Affinity.PodAntiAffinity == nil {
		return false, nil
	}
	terms := w.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	var rest []corev1.PodAffinityTerm
	for _, term := range terms {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err != nil || !slices.ContainsFunc(others, func(other *Workload) bool { return selector.Matches(labels.Set(other.PodLabels)) }) {
			rest = append(rest, term)
		}
	}
	return len(rest) < len(terms), rest
}

// Together reports whether a pod of w follows those of other, or both follow the same pods. The two may be one workload.
func (a *Affinities) Together(w, other *Workload) bool {
	return slices.ContainsFunc(followed(w), func(selector labels.Selector) bool {
		if selector.Matches(labels.Set(other.PodLabels)) {
			return true
		}
		same := func(theirs labels.Selector) bool { return theirs.String() == selector.String() }
		return slices.ContainsFunc(followed(other), same) && !a.onSeveralNodes(w.Meta.Namespace, selector)
	})
}

// Joined returns those of the workloads that a chain of affinities keeps on one node with the first.
func (a *Affinities) Joined(first *Workload, workloads []*Workload) map[*Workload]bool {
	joined := map[*Workload]bool{first: true}
	left := slices.Clone(workloads)
	for queue := []*Workload{first}; len(queue) > 0; queue = queue[1:] {
		member := queue[0]
		left = slices.DeleteFunc(left, func(w *Workload) bool {
			if !joined[w] && (a.Together(w, member) || a.Together(member, w)) {
				joined[w], queue = true, append(queue, w)
			}
			return joined[w]
		})
	}
	return joined
}

// followed returns the selectors of the pods whose node the workload's pods must share.
func followed(w *Workload) []labels.Selector {
	var selectors []labels.Selector
	for _, term := range PodAffinity(w.Spec) {
		// With the template's hash in the match, a new pod does not follow the old ones.
		if term.TopologyKey != corev1.LabelHostname || slices.Contains(term.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey) {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector); err == nil {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}

func (a *Affinities) onSeveralNodes(namespace string, selector labels.Selector) bool {
	key := [2]string{namespace, selector.String()}
	if spread, ok := a.spread[key]; ok {
		return spread
	}
	if a.byNamespace == nil {
		a.byNamespace = map[string][]*corev1.Pod{}
		for _, pod := range a.pods {
			if pod.Spec.NodeName != "" && !Finished(pod) {
				a.byNamespace[pod.Namespace] = append(a.byNamespace[pod.Namespace], pod)
			}
		}
	}
	nodes := map[string]bool{}
	for _, pod := range a.byNamespace[namespace] {
		if selector.Matches(labels.Set(pod.Labels)) {
			nodes[pod.Spec.NodeName] = true
		}
	}
	a.spread[key] = len(nodes) > 1
	return a.spread[key]
}
