package move

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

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
	template *corev1.PodTemplateSpec
	spec     *corev1.PodSpec
	scale    **int32
	set      *appsv1.StatefulSet
	cronJob  *batchv1.CronJob
	// observed is set when its controller has seen its spec.
	observed bool
}

func partsOf(object Object) (p parts) {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		p = parts{template: &o.Spec.Template, scale: &o.Spec.Replicas, set: o, observed: o.Status.ObservedGeneration >= o.Generation}
	case *appsv1.Deployment:
		p = parts{template: &o.Spec.Template, scale: &o.Spec.Replicas, observed: o.Status.ObservedGeneration >= o.Generation}
	case *appsv1.ReplicaSet:
		p = parts{template: &o.Spec.Template, scale: &o.Spec.Replicas, observed: o.Status.ObservedGeneration >= o.Generation}
	case *batchv1.CronJob:
		p = parts{template: &o.Spec.JobTemplate.Spec.Template, cronJob: o, observed: true}
	}
	p.spec = &p.template.Spec
	return p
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

// Each of these pins keeps what others have changed in the pod spec since the move began.

func (w *workload) oldPin() pin.Pin { return w.edit.Rebase(pin.Of(w.spec), w.note.Before) }

func (w *workload) newPin() pin.Pin {
	if after := w.note.After; after != nil && !w.endangersReplicas(*after) {
		return w.edit.Rebase(pin.Of(w.spec), *after)
	}
	return w.edit.Rebase(pin.Of(w.spec), w.edit.Apply(w.note.Before))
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

// endangersReplicas reports whether the pin of before is back, under which a replica that is added could get its new disk on an old node.
func (w *workload) endangersReplicas(p pin.Pin) bool {
	return w.m.forward && len(w.Templates) > 0 && w.edit.Agree(p, w.note.Before)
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
