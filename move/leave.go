package move

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

func (v *volume) qualifiedName() string { return v.m.namespace + "/" + v.Claim }

func (v *volume) askedToLeave() bool { return slices.Contains(v.m.Leave, v.qualifiedName()) }

func (v *volume) toLeave() bool { return v.askedToLeave() && v.mustStay() == "" }

// mustStay says why the claim cannot be taken out of the move, if it cannot.
func (v *volume) mustStay() string {
	m := v.m
	mounted := slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.mounts(v.Claim) })
	switch {
	case m.stored == nil:
		return "the move has not begun"
	case v.note.Switching && (v.boundTo() == "" || leaving(v.claim)):
		return "it is being made again"
	case m.Verb == Finish:
	case m.forward && mounted && v.boundTo() == v.PV, !m.forward && m.needs(v.Claim) && v.boundTo() != v.PV:
		return "its pod would have nowhere to run"
	}
	return ""
}

// otherWay advises on a claim that cannot go where this run would take it.
func (v *volume) otherWay() string {
	if v.mustStay() == "" {
		return "add --leave " + v.qualifiedName()
	}
	return fmt.Sprint("run ", toward(v.m, Rollback, Move))
}

// leave takes claims out of the move. Their volumes stay retained, and their disks are the user's to delete.
func (m *move) leave() *Step {
	for i, planned := range m.plan.Volumes {
		v := m.volumeOf(&m.plan.Volumes[i])
		if !v.toLeave() {
			continue
		}
		unmark := func(pv *corev1.PersistentVolume) *Step {
			return patch(pv, func(pv *corev1.PersistentVolume) { annotate(pv, mark, "") })
		}
		if step := each(v.knownVolumes(), unmark)(); step != nil {
			return step
		} else if v.claim != nil && holds(v.claim) {
			return letGo(v.claim)
		}
		m.record.Left, m.record.Others = pin.AppendNew(m.record.Left, planned.PV), pin.AppendNew(m.record.Others, planned.Claim)
		m.plan.Volumes = slices.Delete(m.plan.Volumes, i, i+1)
		delete(m.record.Claims, planned.Claim)
		return m.save().saying("Leaving claim %s as it is. Its volumes stay retained, and their disks are yours to delete.", planned.Claim)
	}
	return nil
}
