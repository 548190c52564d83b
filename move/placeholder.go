package move

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// While a claim does not exist, its StatefulSet may create it. That binds to the reserved volume, unless the scheduler is quicker
// and has an empty disk made for the pod. So a placeholder takes the pod's name, also at zero replicas: someone may scale up.

func (m *move) isPlaceholder(pod *corev1.Pod) bool { return pod.Annotations[mark] == m.plan.Subject }

func (m *move) placeholders() []*corev1.Pod { return filter(m.pods(), m.isPlaceholder) }

// sparePlaceholders returns those that none of the volumes needs.
func (m *move) sparePlaceholders(volumes []*volume) []*corev1.Pod {
	return filter(m.placeholders(), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(volumes, func(v *volume) bool {
			_, name := v.replica()
			return name == pod.Name
		})
	})
}

// replica returns the StatefulSet that would create the claim, or nil, and the name of the pod that it would do so for.
func (v *volume) replica() (*workload, string) {
	for _, w := range v.m.workloads {
		if _, ordinal := splitOrdinal(v.Claim); w.templateOf(v.Claim) != nil {
			return w, fmt.Sprint(w.Name, "-", ordinal)
		}
	}
	return nil, ""
}

// blockPod gives nil once no pod can be created for the claim.
func (v *volume) blockPod() *Step {
	w, name := v.replica()
	if w == nil {
		return nil
	}
	switch pod := cmp.Or(filter(v.m.pods(), func(pod *corev1.Pod) bool { return pod.Name == name })...); {
	case pod == nil:
		return act(create(w.placeholder(name)))
	case leaving(pod) || !v.m.isPlaceholder(pod):
		return v.m.remove(pod)
	}
	return nil
}

func unblockPod(placeholder *corev1.Pod) *Step {
	if leaving(placeholder) {
		return wait("the placeholder for pod %s to go", placeholder.Name)
	}
	return act(against(Delete, placeholder))
}

// placeholder is a pod that is never scheduled, and that no selector finds.
func (w *workload) placeholder(name string) *corev1.Pod {
	pod, selector := w.podLike(name, pin.Of(w.spec)), cmp.Or(w.set.Spec.Selector, &metav1.LabelSelector{})
	if keys := slices.Sorted(maps.Keys(selector.MatchLabels)); len(keys) > 0 {
		delete(pod.Labels, keys[0])
	}
	for _, expression := range selector.MatchExpressions {
		delete(pod.Labels, expression.Key)
	}
	annotate(pod, mark, w.m.plan.Subject)
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: mark}}
	return pod
}

// podLike returns a pod without volumes that is otherwise like the workload's own, so that policies treat it alike.
func (w *workload) podLike(name string, p pin.Pin) *corev1.Pod {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Spec: template.Spec,
		ObjectMeta: metav1.ObjectMeta{Namespace: w.m.namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations},
	}
	p.Set(&pod.Spec)
	pod.Spec.Volumes = nil
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			containers[i].VolumeMounts, containers[i].VolumeDevices = nil, nil
		}
	}
	return pod
}
