package move

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// awaitAll waits until it has all its pods.
func (w *workload) awaitAll() *Step {
	if w.cronJob != nil {
		return nil
	}
	pods := w.currentPods()
	if !w.observed || len(filter(pods, ready)) >= w.ownReplicas() {
		return w.awaitObserved()
	}
	down := filter(pods, func(pod *corev1.Pod) bool { return !ready(pod) && !leaving(pod) })
	return w.awaitPod("the pods of "+w.String(), cmp.Or(down...))
}

// awaitPod waits for a pod to be ready, unless it never can be. The pod may be nil.
func (w *workload) awaitPod(what string, pod *corev1.Pod) *Step {
	step := wait("%s to be ready", what)
	if pod == nil {
		step.Why = fmt.Sprintf("a pod is yet to be created; the events of %s say if one was refused", w)
	}
	if pod == nil || leaving(pod) {
		return step
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			step.Why = fmt.Sprintf("container %s of %s: %s", status.Name, pod.Name, waiting.Reason)
		}
	}
	hopeless := w.misplaced(pod)
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
		step.Why, hopeless = cmp.Or(scheduled.Message, scheduled.Reason), w.unplaceable(pod)
	}
	if hopeless == nil && step.Why != "" && w.superseded(pod) {
		return w.replace(pod, "which is stuck at a revision that has been replaced")
	}
	return cmp.Or(hopeless, step)
}

// misplaced stops a rollback at a pod that has gone to a new node with an old disk.
func (w *workload) misplaced(pod *corev1.Pod) *Step {
	hasOldDisk := slices.ContainsFunc(claimsOf(&pod.Spec), func(name string) bool {
		_, stays := w.m.plan.Staying[name]
		claim, note := w.m.claims()[name], cmp.Or(w.m.record.Claims[name], &claimRecord{})
		return claim != nil && !stays && !slices.Contains(note.Copies, claim.Spec.VolumeName)
	})
	if node := get[*corev1.Node](w.m.State, nodes, "", pod.Spec.NodeName); node != nil && !w.m.forward && hasOldDisk &&
		slices.Contains(w.m.plan.Avoid.Old, node.Labels[pin.FamilyLabel]) {
		return stopf("Pod %s is on node %s, which cannot attach its old disks, and nothing keeps it off there. Pin it, or run move.", pod.Name, node.Name)
	}
	return nil
}

// unplaceable gives nil for an unschedulable pod that may yet get a node.
func (w *workload) unplaceable(pod *corev1.Pod) *Step {
	claims := claimsOf(&pod.Spec)
	for _, claim := range claims {
		if w.m.claims()[claim] == nil && w.templateOf(claim) == nil {
			return stopf("Pod %s waits for claim %s, which does not exist. Create it again, on the disk that has its data.", pod.Name, claim)
		}
	}
	for _, v := range w.m.volumes {
		if !slices.Contains(claims, v.Claim) || !v.arrived() || w.canRun(pin.Of(&pod.Spec), v.goalZones(), false) {
			continue
		}
		if !w.canRun(w.goalPin(), v.goalZones(), false) {
			return stop(moveplan.Blockers{w.noNode(v.goalZones())})
		}
		// It was made from an older template, or admitted while the guard still listed its claim.
		return cmp.Or(stop(w.pauseBlockers()), w.replace(pod, "which no node can take as it is"))
	}
	return nil
}

// superseded reports whether a rolling update would replace a replica, which a StatefulSet does only once it is ready.
func (w *workload) superseded(pod *corev1.Pod) bool {
	if w.set == nil || !w.observed || w.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return false
	}
	_, ordinal := splitOrdinal(pod.Name)
	return ordinal-w.firstOrdinal() >= partitionOf(w.set.Spec.UpdateStrategy) && revisionOf(pod) != w.set.Status.UpdateRevision
}

func (w *workload) replace(pod *corev1.Pod, why string) *Step {
	step := act(against(Delete, pod)).saying("Deleting pod %s, %s.", pod.Name, why)
	if w.set == nil {
		step.Repeats = "replace a pod of " + w.String()
	}
	return step
}
