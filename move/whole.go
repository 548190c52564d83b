package move

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// allAtOnce stops the workloads as a whole, and leaves them stopped with their claims switched and their pins changed.
func (m *move) allAtOnce() *Step {
	volumes := m.toSwitch()
	if step := together(m.sparePlaceholders(volumes), unblockPod)(); step != nil {
		return step
	}
	if len(volumes) == 0 && !slices.ContainsFunc(m.workloads, (*workload).pinChanges) {
		return first(each(m.workloads, (*workload).remakeTemplates), each(m.workloads, (*workload).awaitObserved))
	}
	cronJobs := filter(m.workloads, func(w *workload) bool { return w.cronJob != nil })
	var pods []*corev1.Pod
	for _, w := range m.workloads {
		pods = append(pods, w.pods()...)
	}
	return first(
		func() *Step { return stop(m.claimBlockers(volumes)) },
		// A run under way ends while the other workloads still serve.
		func() *Step {
			return m.gate("", volumes, m.serving(), each(cronJobs, (*workload).stop), each(cronJobs, (*workload).endRuns))
		},
		each(m.workloads, (*workload).stop),
		each(m.workloads, (*workload).awaitObserved),
		each(cronJobs, (*workload).endRuns),
		together(pods, m.remove),
		each(m.podsWith(volumes), m.remove),
		m.exempt(volumes),
		// The slow part, and the one that quota can refuse, comes before any claim is touched.
		together(volumes, (*volume).copyDisk),
		m.hold(volumes),
		each(volumes, (*volume).reserveTarget),
		// One placeholder at a time fits any quota that the workload's own pod did.
		each(volumes, func(v *volume) *Step { return first(v.blockPod, v.release) }),
		each(m.workloads, (*workload).repin),
	)
}

func (w *workload) repin() *Step {
	return patch(w.object, func(object Object) { w.setPin(object, w.goalPin()) })
}

func (w *workload) remakeTemplates() *Step {
	if !w.templatesChange() {
		return nil
	}
	return w.m.beginRemake(w.set)
}

// endRuns waits for a CronJob's running Job. One that is not running would start later with the old pin, so it is deleted.
func (w *workload) endRuns() *Step {
	for _, job := range w.jobs() {
		over := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && c.Type != batchv1.JobSuspended
		})
		pods := filter(w.m.pods(), func(pod *corev1.Pod) bool { return controlledBy(pod, "Job", job.Name) })
		// A pod that has succeeded keeps this finalizer until the Job has counted it, and perhaps ended.
		busy := func(pod *corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodRunning || ended(pod) && slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
		}
		switch {
		case over || leaving(job):
		case slices.ContainsFunc(pods, busy) || job.Status.UncountedTerminatedPods != nil && len(job.Status.UncountedTerminatedPods.Succeeded) > 0:
			return wait("Job %s to end", job.Name)
		default:
			return act(against(Delete, job)).saying("Deleting Job %s, which is not running and has the pin of before.", job.Name)
		}
	}
	return nil
}
