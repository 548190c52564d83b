package move

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// overridden is on a workload while the move overrides some of its settings, and says with what.
// It is written in the same patch, so a value that differs from it is someone else's.
const overridden = "fleetaudit.dev/overridden"

const stopped = "stopped"

// workload is one that exists.
type workload struct {
	moveplan.Workload
	m      *move
	object Object
	parts
	note *workloadRecord
	edit pin.Edit
}

// parts points into an object of any of the workload kinds. What the kind lacks is nil.
type parts struct {
	spec    *corev1.PodSpec
	scale   **int32
	set     *appsv1.StatefulSet
	cronJob *batchv1.CronJob
	// observed is set when its controller has seen its spec.
	observed bool
}

func partsOf(object Object) parts {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		return parts{spec: &o.Spec.Template.Spec, scale: &o.Spec.Replicas, set: o, observed: o.Status.ObservedGeneration >= o.Generation}
	case *appsv1.Deployment:
		return parts{spec: &o.Spec.Template.Spec, scale: &o.Spec.Replicas, observed: o.Status.ObservedGeneration >= o.Generation}
	case *appsv1.ReplicaSet:
		return parts{spec: &o.Spec.Template.Spec, scale: &o.Spec.Replicas, observed: o.Status.ObservedGeneration >= o.Generation}
	case *batchv1.CronJob:
		return parts{spec: &o.Spec.JobTemplate.Spec.Template.Spec, cronJob: o, observed: true}
	}
	return parts{}
}

func (m *move) openWorkloads() {
	r := m.record
	if r.Workloads == nil {
		r.Workloads = map[string]*workloadRecord{}
	}
	for _, planned := range m.plan.Workloads {
		object := get[Object](m.State, workloadKinds[planned.Kind], m.namespace, planned.Name)
		if object == nil && planned.Kind == "StatefulSet" {
			object = r.Remake.statefulSet(planned.Name)
		}
		if object == nil {
			continue
		}
		w := &workload{Workload: planned, m: m, object: object, parts: partsOf(object), note: r.Workloads[planned.String()], edit: m.plan.EditOf(planned)}
		if w.ComputeClass == "" && len(m.plan.Avoid.Old) > 0 {
			w.edit.Drop = pin.AppendNew(w.edit.Drop, pin.FamilyLabel) // The first release's script named it, also where the pin was to stay.
		}
		if w.note == nil {
			w.note = &workloadRecord{Before: pin.Of(w.spec), EmptyAffinity: w.spec.Affinity != nil && *w.spec.Affinity == corev1.Affinity{}}
			if w.note.HadPods = w.wantedPods() > 0; w.set != nil {
				w.note.Templates = w.set.Spec.VolumeClaimTemplates
			}
			if m.forward || r.Phase != RolledBack {
				r.Workloads[planned.String()] = w.note
			}
		} else if now := pin.Of(w.spec); r.Phase == Moved && w.allowsNewNodes(now) {
			w.note.After = &now
		}
		m.workloads = append(m.workloads, w)
	}
	if !r.underWay() {
		r.InTurn = len(m.plan.Workloads) == 1 && len(m.workloads) == 1 && m.workloads[0].set != nil && m.workloads[0].ownReplicas() > 1 &&
			!slices.ContainsFunc(m.plan.Volumes, func(v moveplan.Volume) bool { return m.workloads[0].templateOf(v.Claim) == nil })
	}
}

// ---- Pins. Each keeps what others have changed in the pod spec since the move began.

func (w *workload) oldPin() pin.Pin { return w.edit.Rebase(pin.Of(w.spec), w.note.Before) }

func (w *workload) newPin() pin.Pin {
	return w.edit.Rebase(pin.Of(w.spec), ptr.Deref(w.note.After, w.edit.Apply(w.note.Before)))
}

func (w *workload) goalPin() pin.Pin {
	if w.m.forward {
		return w.newPin()
	}
	return w.oldPin()
}

// waitingPin is for the replicas that wait for their turn to move: the old one, kept to the nodes that attach the old disks.
func (w *workload) waitingPin() pin.Pin {
	if len(w.edit.Require) == 0 {
		return w.oldPin()
	}
	return w.edit.Rebase(pin.Of(w.spec), w.note.Before.KeepOff(w.m.plan.Avoid.Old))
}

// allowsNewNodes reports whether a pin is rid of all that the edit would take out, as far as that keeps a pod off the new series.
func (w *workload) allowsNewNodes(p pin.Pin) bool {
	if len(w.edit.Require) == 0 {
		return true
	}
	namesOldNodes := func(c pin.Condition) bool {
		return c.Key != pin.FamilyLabel && w.edit.Owns(c.Key) && len(pin.AppendNew(w.note.Before.Conditions(), c)) == len(w.note.Before.Conditions())
	}
	lacks := func(t corev1.Toleration) bool {
		return !p.Tolerates(corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return p.Only(func(label string) bool { return label == pin.FamilyLabel }).Selects(pin.NodeOf(w.m.plan.Series)) &&
		!slices.ContainsFunc(p.Conditions(), namesOldNodes) && !slices.ContainsFunc(w.edit.Tolerations, lacks)
}

func (w *workload) setPin(object Object, p pin.Pin) {
	if spec := partsOf(object).spec; !p.Equal(pin.Of(spec)) {
		if p.Set(spec); spec.Affinity == nil && w.note.EmptyAffinity {
			spec.Affinity = &corev1.Affinity{}
		}
	}
}

func (w *workload) pinChanges() bool { return !w.goalPin().Equal(pin.Of(w.spec)) }

func (w *workload) offGoal() bool { return w.pinChanges() || w.templatesChange() }

// ---- Claim templates.

// goalTemplates leaves a template alone whose class its owners have changed themselves.
func (w *workload) goalTemplates() []corev1.PersistentVolumeClaim {
	if w.set == nil {
		return nil
	}
	goal := slices.Clone(w.set.Spec.VolumeClaimTemplates)
	for i, now := range goal {
		change, changes := w.Templates[now.Name]
		j := slices.IndexFunc(w.note.Templates, func(old corev1.PersistentVolumeClaim) bool { return old.Name == now.Name })
		if !changes || j < 0 {
			continue
		}
		old, template := &w.note.Templates[j], now.DeepCopy()
		if w.m.forward && ptr.Equal(now.Spec.StorageClassName, old.Spec.StorageClassName) {
			change.Apply(template)
		} else if !w.m.forward && ptr.Deref(now.Spec.StorageClassName, "") == change.Class {
			template.Spec.StorageClassName, template.Spec.VolumeAttributesClassName = old.Spec.StorageClassName, old.Spec.VolumeAttributesClassName
			annotate(template, corev1.BetaStorageClassAnnotation, old.Annotations[corev1.BetaStorageClassAnnotation])
			if now.Spec.Resources.Requests.Storage().Equal(moveplan.GiB(change.LeastGiB)) {
				template.Spec.Resources = old.Spec.Resources
			}
		}
		goal[i] = *template
	}
	return goal
}

func (w *workload) templatesChange() bool {
	return w.set != nil && !equality.Semantic.DeepEqual(w.goalTemplates(), w.set.Spec.VolumeClaimTemplates)
}

// templateOf returns the claim template that makes a claim of this name, or nil.
func (w *workload) templateOf(claim string) *corev1.PersistentVolumeClaim {
	stem, ordinal := splitOrdinal(claim)
	if w.set == nil || ordinal < 0 {
		return nil
	}
	for i, template := range w.set.Spec.VolumeClaimTemplates {
		if stem == template.Name+"-"+w.Name {
			return &w.set.Spec.VolumeClaimTemplates[i]
		}
	}
	return nil
}

// splitOrdinal takes a replica's or its claim's name apart. The ordinal is negative if the name has none.
func splitOrdinal(name string) (stem string, ordinal int) {
	i := strings.LastIndexByte(name, '-')
	ordinal, err := strconv.Atoi(name[i+1:])
	if i < 0 || err != nil {
		return name, -1
	}
	return name[:i], ordinal
}

func (w *workload) firstOrdinal() int {
	return int(cmp.Or(w.set.Spec.Ordinals, &appsv1.StatefulSetOrdinals{}).Start)
}

func (w *workload) mounts(claim string) bool {
	return w.templateOf(claim) != nil || slices.Contains(claimsOf(w.spec), claim)
}

// needs reports whether one of the pods that it should have mounts the claim.
func (w *workload) needs(claim string) bool {
	if w.templateOf(claim) != nil {
		_, ordinal := splitOrdinal(claim)
		return ordinal >= w.firstOrdinal() && ordinal < w.firstOrdinal()+w.wantedPods()
	}
	return w.wantedPods() > 0 && w.mounts(claim)
}

// ---- The settings that a move overrides for a while.

func (w *workload) ownReplicas() int {
	if w.scale == nil {
		return 0
	}
	return int(ptr.Deref(*w.scale, 1))
}

// wantedPods is how many its owners want.
func (w *workload) wantedPods() int {
	if wanted := w.wanted(); wanted.Replicas != nil {
		return int(*wanted.Replicas)
	}
	return w.ownReplicas()
}

func (w *workload) isOverridden() bool {
	return w.note.Restore != nil && (w.note.Restore.Unmarked || w.object.GetAnnotations()[overridden] != "")
}

// wanted returns its owners' values: those from before the move, or whatever they have set since.
func (w *workload) wanted() settings {
	var now settings
	switch {
	case w.m.record.InTurn && w.set != nil:
		now.Strategy = &w.set.Spec.UpdateStrategy
	case w.cronJob != nil:
		now.Suspend = ptr.Deref(w.cronJob.Spec.Suspend, false)
	default:
		if now.Replicas = new(int32(w.ownReplicas())); w.set != nil && w.set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
			now.WhenScaled = w.set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled
		}
	}
	if !w.isOverridden() {
		return now
	}
	wanted, with := *w.note.Restore, w.object.GetAnnotations()[overridden]
	if wanted.Unmarked = wanted.Unmarked && with == ""; now.Strategy != nil {
		if with != "" && with != describe(*now.Strategy) {
			return now
		}
		return wanted
	}
	if wanted.Suspend = wanted.Suspend && now.Suspend; ptr.Deref(now.Replicas, 0) > 0 {
		wanted.Replicas = now.Replicas
	}
	if now.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		wanted.WhenScaled = now.WhenScaled
	}
	return wanted
}

func describe(strategy appsv1.StatefulSetUpdateStrategy) string {
	if update := strategy.RollingUpdate; update != nil && update.Partition != nil {
		return fmt.Sprintf("partition %d, maxUnavailable %v", *update.Partition, update.MaxUnavailable)
	}
	return string(strategy.Type)
}

// noteSettings saves what its owners want, before the move overrides it.
func (w *workload) noteSettings() *Step {
	if wanted := w.wanted(); !equality.Semantic.DeepEqual(&wanted, w.note.Restore) {
		w.note.Restore = &wanted
		return w.m.save()
	}
	return nil
}

// keepSettings notes what others have changed in settings that the move overrides, so that it gives those back.
func (m *move) keepSettings() *Step {
	return each(m.workloads, func(w *workload) *Step {
		if w.note.Restore == nil {
			return nil
		}
		return w.noteSettings()
	})()
}

func (s settings) apply(object Object) {
	p := partsOf(object)
	switch {
	case s.Strategy != nil && p.set != nil:
		p.set.Spec.UpdateStrategy = *s.Strategy
	case p.cronJob != nil:
		p.cronJob.Spec.Suspend = &s.Suspend
	case s.Replicas != nil:
		if *p.scale = s.Replicas; s.WhenScaled != "" && p.set != nil && p.set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
			p.set.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled = s.WhenScaled
		}
	}
}

// stop scales it to zero with its claims kept, or suspends it.
func (w *workload) stop() *Step {
	if step := w.noteSettings(); step != nil {
		return step
	}
	return patch(w.object, func(object Object) {
		settings{Replicas: new(int32(0)), Suspend: true, WhenScaled: appsv1.RetainPersistentVolumeClaimRetentionPolicyType}.apply(object)
		annotate(object, overridden, stopped)
	}).saying("Stopping %s.", w)
}

// restore gives it its pin, and its owners' settings back.
func (w *workload) restore() *Step {
	return patch(w.object, func(object Object) {
		if w.setPin(object, w.goalPin()); w.isOverridden() {
			w.wanted().apply(object)
		}
		annotate(object, overridden, "")
		annotate(object, mark, "")
	})
}

func (w *workload) awaitObserved() *Step {
	if w.observed {
		return nil
	}
	return wait("the controller of %s to see its change", w)
}
