package move

import (
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

func (m *move) pods() []*corev1.Pod { return list[*corev1.Pod](m.State, Pods, m.namespace) }

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func ready(pod *corev1.Pod) bool {
	return pod != nil && !leaving(pod) && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func claimsOf(spec *corev1.PodSpec) []string {
	var claims []string
	for _, v := range spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			claims = append(claims, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

func controlledBy(object Object, kind, name string) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.Kind == kind && owner.Name == name
}

// owns goes by name, since a StatefulSet's pods have no owner while it is made again.
func (w *workload) owns(pod *corev1.Pod) bool {
	switch stem, ordinal := splitOrdinal(pod.Name); w.Kind {
	case "StatefulSet":
		return stem == w.Name && ordinal >= 0 && (metav1.GetControllerOfNoCopy(pod) == nil || controlledBy(pod, w.Kind, w.Name))
	case "Deployment":
		return controlledBy(pod, "ReplicaSet", w.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	case "CronJob":
		owner := cmp.Or(metav1.GetControllerOfNoCopy(pod), &metav1.OwnerReference{})
		job := cmp.Or(filter(list[*batchv1.Job](w.m.State, Jobs, w.m.namespace), func(job *batchv1.Job) bool { return job.Name == owner.Name })...)
		// The pod of a Job that was deleted stays for a moment.
		return owner.Kind == "Job" && (job != nil && controlledBy(job, w.Kind, w.Name) || job == nil && slices.ContainsFunc(claimsOf(&pod.Spec), w.mounts))
	}
	return controlledBy(pod, w.Kind, w.Name)
}

func (w *workload) jobs() []*batchv1.Job {
	return filter(list[*batchv1.Job](w.m.State, Jobs, w.m.namespace), func(job *batchv1.Job) bool { return controlledBy(job, w.Kind, w.Name) })
}

func (w *workload) pods() []*corev1.Pod {
	return filter(w.m.pods(), func(pod *corev1.Pod) bool { return !ended(pod) && w.owns(pod) && !w.m.isPlaceholder(pod) })
}

func (m *move) ownerOf(pod *corev1.Pod) *workload {
	if i := slices.IndexFunc(m.workloads, func(w *workload) bool { return w.owns(pod) }); i >= 0 {
		return m.workloads[i]
	}
	return nil
}

// serving returns the ready pods of the workloads that keep pods running.
func (m *move) serving() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, w := range m.workloads {
		if w.cronJob == nil {
			pods = append(pods, filter(w.pods(), ready)...)
		}
	}
	return pods
}

func (m *move) podsWith(volumes []*volume) []*corev1.Pod {
	return filter(m.pods(), func(pod *corev1.Pod) bool {
		claims := claimsOf(&pod.Spec)
		return slices.ContainsFunc(volumes, func(v *volume) bool { return slices.Contains(claims, v.Claim) })
	})
}

// revision returns the pod template of one of a StatefulSet's revisions, or nil.
func (m *move) revision(name string) *corev1.PodTemplateSpec {
	type parsed string
	return once(m.State, parsed(name), "revision "+name, func() (*corev1.PodTemplateSpec, error) {
		revision := get[*appsv1.ControllerRevision](m.State, revisions, m.namespace, name)
		if revision == nil {
			return nil, nil
		}
		var set appsv1.StatefulSet
		return &set.Spec.Template, json.Unmarshal(revision.Data.Raw, &set)
	})
}

// madeWith reports whether a revision of the StatefulSet has a pin. A pod's own spec would not tell: admission may add to that.
func (w *workload) madeWith(revision string, p pin.Pin) bool {
	template := &w.set.Spec.Template
	if revision != w.set.Status.UpdateRevision || !w.observed {
		template = w.m.revision(revision)
	}
	return template != nil && w.edit.Agree(pin.Of(&template.Spec), p)
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// remove returns the step that gets a pod out of the way, or waits for it to go.
func (m *move) remove(pod *corev1.Pod) *Step {
	switch w := m.ownerOf(pod); {
	case leaving(pod):
	case ended(pod):
		return act(against(Delete, pod))
	case w == nil && pod.Spec.NodeName == "":
		return nil // The scheduler does not place a pod whose claim is being deleted, so it is only in the way once it has a node.
	case w == nil:
		return stopf("Pod %s mounts a claim of this move, and is no part of it. Stop it.", pod.Name)
	case w.set != nil && !ready(pod):
		// It costs no budget, and would keep its StatefulSet from scaling down.
		return act(against(Delete, pod))
	case m.record.InTurn:
		return act(against(Evict, pod)).saying("Evicting pod %s.", pod.Name)
	}
	return wait("pod %s to stop", pod.Name)
}

// currentPods leaves out a StatefulSet's replicas that are only waiting to be scaled away.
func (w *workload) currentPods() []*corev1.Pod {
	return filter(w.pods(), func(pod *corev1.Pod) bool {
		_, ordinal := splitOrdinal(pod.Name)
		return w.set == nil || ordinal >= w.firstOrdinal() && ordinal < w.firstOrdinal()+w.ownReplicas()
	})
}
