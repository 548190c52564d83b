package move

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// Downtime is how long some pods were not ready.
type Downtime struct {
	Pods []string
	For  time.Duration
}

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
	return filter(w.m.pods(), func(pod *corev1.Pod) bool { return !ended(pod) && w.owns(pod) })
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

// awaitPod waits for a pod to be ready, unless it never can be. The pod may be nil.
func (w *workload) awaitPod(what string, pod *corev1.Pod) *Step {
	step := wait("%s to be ready", what)
	if pod == nil || leaving(pod) {
		return step
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			step.Why = fmt.Sprintf("container %s of %s: %s", status.Name, pod.Name, waiting.Reason)
		}
	}
	hasOldDisk := slices.ContainsFunc(claimsOf(&pod.Spec), func(name string) bool {
		_, stays := w.m.plan.Staying[name]
		claim, note := w.m.claims()[name], cmp.Or(w.m.record.Claims[name], &claimRecord{})
		return claim != nil && !stays && !slices.Contains(note.Copies, claim.Spec.VolumeName)
	})
	if node := get[*corev1.Node](w.m.State, nodes, "", pod.Spec.NodeName); node != nil && !w.m.forward && hasOldDisk &&
		slices.Contains(w.m.plan.Avoid.Old, node.Labels[pin.FamilyLabel]) {
		return stopf("Pod %s is on node %s, which cannot attach its old disks, and nothing keeps it off there. Pin it, or run move.", pod.Name, node.Name)
	}
	scheduled := condition(pod, corev1.PodScheduled)
	if scheduled.Reason != corev1.PodReasonUnschedulable {
		return step
	}
	step.Why = scheduled.Message
	claims := claimsOf(&pod.Spec)
	for _, v := range w.m.volumes {
		if !slices.Contains(claims, v.Claim) || !v.arrived() || w.canRun(pin.Of(&pod.Spec), v.goalZones(), false) {
			continue
		}
		if !w.canRun(w.goalPin(), v.goalZones(), false) {
			return stop(moveplan.Blockers{w.noNode(v.goalZones())})
		}
		// It was made from an older template, or admitted while the guard still listed its claim.
		return act(against(Delete, pod)).saying("Deleting pod %s, which no node can take as it is.", pod.Name)
	}
	return step
}

// currentPods leaves out a StatefulSet's replicas that are only waiting to be scaled away.
func (w *workload) currentPods() []*corev1.Pod {
	return filter(w.pods(), func(pod *corev1.Pod) bool {
		_, ordinal := splitOrdinal(pod.Name)
		return w.set == nil || ordinal >= w.firstOrdinal() && ordinal < w.firstOrdinal()+w.ownReplicas()
	})
}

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

// ---- Turns and hooks.

const (
	beforeFlag = "--before-replica"
	afterFlag  = "--after-replica"
)

func (m *move) hooks() map[string]string {
	return map[string]string{beforeFlag: m.BeforeReplica, afterFlag: m.AfterReplica}
}

func (m *move) hookFlags() []string {
	return filter([]string{beforeFlag, afterFlag}, func(flag string) bool { return m.hooks()[flag] != "" })
}

// hookBlockers keeps a run from going on without a hook that the one before it had. The record holds no command: it is not trusted with one.
func (m *move) hookBlockers() (blockers moveplan.Blockers) {
	r := m.record
	if m.Verb == Status || (r.Phase == Moving || r.Phase == Moved) != m.forward {
		return nil
	}
	for _, flag := range r.Hooks {
		if m.hooks()[flag] == "" && (r.underWay() || r.Turn != nil && flag == afterFlag) {
			blockers.Addf("This %s was begun with %s. Give it again, or give %[2]s true to go on without it.", m.Verb, flag)
		}
	}
	return blockers
}

// hook is a rule that runs a hook for each of the pods, once in this run.
func (m *move) hook(flag string, pods ...*corev1.Pod) func() *Step {
	return each(pods, func(pod *corev1.Pod) *Step {
		key, w := flag+string(pod.UID), m.ownerOf(pod)
		if m.hooks()[flag] == "" || m.Done[key] || w == nil {
			return nil
		}
		return act(Hook{flag, m.hooks()[flag], m.namespace, w.Name, pod.Name}).once(key).saying("Running %s for %s.", flag, pod.Name)
	})
}

// gate holds back the downtime of some ready pods until nothing is in the way, and then begins their turn.
func (m *move) gate(replica string, volumes []*volume, pods []*corev1.Pod, rules ...func() *Step) *Step {
	key := "turn " + replica
	if replica != "" && len(pods) > 0 {
		key += string(pods[0].UID)
	}
	if turn := m.record.Turn; turn != nil && turn.Pod == replica && (m.Done[key] || len(pods) == 0) {
		return nil
	}
	step := first(slices.Concat([]func() *Step{together(volumes, (*volume).firstSnapshot)}, rules, []func() *Step{
		m.checkAgreed(false), func() *Step { return stop(m.downtimeBlockers(volumes)) }, m.try(key, volumes), m.hook(beforeFlag, pods...),
	})...)
	if step == nil {
		m.record.Turn = &turn{Pod: replica, Since: m.now}
		step = cmp.Or(m.save(), &Step{}).once(key)
	}
	step.Replica = replica
	step.Safe = !slices.ContainsFunc(volumes, (*volume).held) && (replica != "" || !slices.ContainsFunc(m.workloads, (*workload).isOverridden))
	return step
}

// awaitReturn waits for a replica, or with "" for all pods, and ends their turn.
func (m *move) awaitReturn(replica string) *Step {
	pods := filter(m.serving(), func(pod *corev1.Pod) bool { return replica == "" || pod.Name == replica })
	turn := m.record.Turn
	if replica == "" {
		if step := each(m.workloads, (*workload).awaitAll)(); step != nil {
			step.Safe = turn == nil
			return cmp.Or(stop(m.claimBlockers(nil)), step)
		}
	}
	if turn == nil {
		return nil
	}
	if key := fmt.Sprint("back ", turn.Pod, turn.Since.UnixNano()); !m.Done[key] && len(pods) > 0 {
		back := &Downtime{For: m.now.Sub(turn.Since)}
		for _, pod := range pods {
			back.Pods = append(back.Pods, pod.Name)
		}
		return &Step{Once: key, Back: back, Say: back.String()}
	}
	if step := m.hook(afterFlag, pods...)(); step != nil {
		return step
	}
	m.record.Turn = nil
	return m.save()
}

func (d Downtime) String() string {
	subject := "Pod " + d.Pods[0] + " was"
	if len(d.Pods) > 1 {
		subject = "Pods " + strings.Join(d.Pods, ", ") + " were"
	}
	return fmt.Sprintf("%s down for %s.", subject, d.For.Round(100*time.Millisecond))
}
