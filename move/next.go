// Package move moves a workload's volumes to new disks, and back. It is all the code that writes to a cluster or to
// Compute Engine, and only fleetaudit-move links it.
//
// Next decides one step from what is there, and Mover takes it. So any run continues any other. Five rules keep the data safe:
//
//  1. A claim is deleted only when its volume is retained. A finalizer then holds it: no pod can start with it.
//  2. A copy's name comes from the old disk's last attach and detach, so a copy that missed a write is never found again.
//  3. A claim is let go only when exactly one volume, with a ready disk, is reserved for its successor.
//  4. A StatefulSet's low ordinals are on old disks and its high ones on new disks, and its partition lies between them.
//     So a pod that dies comes back where its disk attaches, also while no mover runs.
//  5. Every write names the uid and resourceVersion that it was decided from, and holds only the move's own fields.
package move

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// mark is the annotation on a move's volumes, the finalizer on what it makes again, and the placeholder's scheduling gate.
const mark = inventory.MoveAnnotation

// Verb is what a run does.
type Verb string

// The verbs.
const (
	Status   Verb = "status"
	Move     Verb = "move"
	Rollback Verb = "rollback"
	Finish   Verb = "finish"
)

// Options is what a person asks for.
type Options struct {
	Verb Verb
	// Paused says that whatever syncs from Git is paused, where the mover cannot see that.
	Paused bool
	// RollOut lets pods restart into an update that OnDelete or a partition holds back.
	RollOut bool
	// Unused lets finish delete the old disk of an idle claim whose new one no pod has used.
	Unused bool
	// Restore names the claims that someone has made again, and that are to get their data back.
	// Leave names those to take out of the move. Each is NAMESPACE/NAME.
	Restore, Leave              []string
	BeforeReplica, AfterReplica string
}

// Request is one run of one move.
type Request struct {
	Options
	Plan *moveplan.Plan
	Move *moveplan.Move
	// Agreed holds the consequences that the person has said yes to.
	Agreed []Consequence
	// Done holds the Once of each step that this run has taken.
	Done map[string]bool
}

// move is one decision: a request, and what is there. Its rules may change the record, which is its own copy, and then save it.
type move struct {
	Request
	*State
	stored    *corev1.ConfigMap
	record    *record
	plan      *moveplan.Move
	namespace string
	forward   bool
	workloads []*workload
	// volumes leaves out those whose claims are gone, and wanted by nothing.
	volumes, gone []*volume
}

// Next says what to do now. It looks only at its arguments, and remembers nothing.
func Next(request Request, state *State) *Step {
	m, blockers := open(request, state)
	switch {
	case blockers != nil:
		return stop(blockers)
	case m.pointless() != "" || m.Verb == Status:
		return nil
	case m.Verb == Finish:
		return first(m.leave, m.finish).safe()
	}
	step := first(m.leave, m.begin, m.keepSettings, m.goOnRemaking, each(m.volumes, (*volume).closeGap), m.switchOver)
	if step != nil && m.record.Turn != nil {
		step.Replica = cmp.Or(step.Replica, m.record.Turn.Pod)
	}
	return step
}

// open reads the record, and adds to it what a run that began now would note.
func open(request Request, state *State) (*move, moveplan.Blockers) {
	m := &move{Request: request, State: state, namespace: request.Move.Namespace()}
	m.record = &record{Version: recordVersion, Phase: NotBegun, Try: 1}
	if m.stored = get[*corev1.ConfigMap](state, configMaps, recordsNamespace, recordName(m.Move.Subject)); m.stored != nil {
		var err error
		if m.record, err = parseRecord(m.stored.Data["record"]); err != nil {
			return nil, stopf("The record %s/%s cannot be read: %v.", recordsNamespace, m.stored.Name, err).Blockers
		}
	}
	r := m.record
	m.plan = &r.Move
	m.forward = m.Verb == Move || m.Verb != Rollback && r.Phase != RollingBack && (r.Phase != RolledBack || m.Verb == Status)
	if r.Phase == NotBegun || r.Phase == RolledBack && m.forward {
		r.Move, r.Classes = *m.Move, nil
		r.Move.Volumes = slices.Clone(r.Move.Volumes)
	} else if r.Phase != RolledBack && !m.Done[begun] {
		r.resume(m.Move)
		r.Move.Operator, r.Move.Source = cmp.Or(r.Move.Operator, m.Move.Operator), cmp.Or(m.Move.Source, r.Move.Source)
	}
	for _, class := range m.Plan.Classes {
		if m.plan.Uses(class.Name) && !slices.ContainsFunc(r.Classes, func(own *storagev1.StorageClass) bool { return own.Name == class.Name }) {
			r.Classes = append(r.Classes, class)
		}
	}
	m.openWorkloads()
	m.openVolumes()
	return m, nil
}

// pointless says why the verb has nothing to do, if it has not.
func (m *move) pointless() string {
	switch phase := m.phase(); {
	case phase == Finished && m.Verb == Rollback && len(m.plan.Volumes) > 0:
		return "The move is finished, and the old disks are deleted."
	case phase == Finished:
		return "Nothing is left to do."
	case phase == NotBegun && m.Verb == Rollback:
		return "Nothing has moved, so there is nothing to roll back."
	case phase == NotBegun && m.Verb == Finish:
		return "Nothing has moved yet."
	case phase == Moved && m.Verb == Finish && len(m.Plan.Moves) > 1 && len(m.workloads) == 0 && slices.ContainsFunc(m.volumes, (*volume).untried):
		// Most of a hub's claims are like this, and must not hold up the rest.
		return "No pod has used the new disk yet, so the old one is kept. Add --unused to delete it all the same."
	}
	return ""
}

func (m *move) phase() Phase {
	templates := slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.templatesChange() })
	if m.stored == nil && len(m.gone) == 0 && !slices.ContainsFunc(m.volumes, func(v *volume) bool { return !v.cleanedUp() }) &&
		(len(m.volumes) > 0 || !templates && len(m.workloads) == len(m.plan.Workloads) && len(m.unplannedClaims()) == 0) {
		return Finished
	}
	return m.record.Phase
}

// toward returns the first value in a move, and the second in a rollback.
func toward[T any](m *move, forward, back T) T {
	if m.forward {
		return forward
	}
	return back
}

// hasWork reports whether anything is left to change.
func (m *move) hasWork() bool {
	switch m.record.Phase {
	case Moved:
		return !m.forward || len(m.toSwitch()) > 0 || len(m.unexempt(m.volumes)) > 0 || slices.ContainsFunc(m.workloads, (*workload).offGoal)
	case RolledBack:
		return m.forward
	}
	return true
}

const begun = "begun"

// begin checks everything, and then notes in the record that this run is under way. Until then nothing has changed.
func (m *move) begin() *Step {
	if m.Done[begun] {
		return nil
	}
	r := m.record
	if !m.hasWork() {
		return stop(m.hookBlockers())
	}
	if step := first(m.checkAgreed(true), func() *Step { return stop(m.blockers()) }, m.try(begun, m.volumes)); step != nil {
		return step.safe()
	}
	if r.Phase == NotBegun || r.Phase == RolledBack {
		r.Others = nil
		for _, claim := range m.otherClaims() {
			r.Others = append(r.Others, claim.Name)
		}
	}
	for _, v := range m.volumes {
		v.ID = v.oldID()
	}
	r.Phase, r.Hooks = toward(m, Moving, RollingBack), m.hookFlags()
	return cmp.Or(m.save(), &Step{}).once(begun).safe()
}

// switchOver takes the workloads to their new disks or back, and waits until they run there.
func (m *move) switchOver() *Step {
	if !m.record.underWay() && m.hasWork() {
		return stopf("Something has undone a part of the move, such as a sync from Git. Pause it, and run move again.")
	} else if !m.record.underWay() {
		return m.awaitReturn("")
	}
	if m.record.InTurn && len(m.workloads) == 1 {
		return first(m.prepare, m.inTurn, m.conclude)
	}
	return first(m.prepare, m.allAtOnce, m.conclude)
}

// prepare retains the old volumes, and creates the classes.
func (m *move) prepare() *Step {
	const prepared = "prepared"
	if !m.forward || m.Done[prepared] {
		return nil
	}
	retain := func(v *volume) *Step {
		if pv := v.pv(v.PV); v.ours(pv) {
			return v.retain(pv)
		}
		return nil
	}
	missing := func(class *storagev1.StorageClass) *Step {
		if get[*storagev1.StorageClass](m.State, classes, "", class.Name) == nil {
			return act(create(class)).saying("Creating StorageClass %s.", class.Name)
		}
		return nil
	}
	return cmp.Or(first(together(m.volumes, retain), each(m.record.Classes, missing)), &Step{Once: prepared})
}

// conclude ends a run whose claims have all arrived.
func (m *move) conclude() *Step {
	if step := first(m.exempt(m.volumes), each(m.workloads, (*workload).restore)); step != nil {
		return step
	}
	r := m.record
	if m.forward {
		r.Phase = Moved
		for _, w := range r.Workloads {
			w.Restore = nil
		}
		return m.save()
	}
	if step := together(m.volumes, (*volume).unmark)(); step != nil {
		return step
	}
	r.Phase, r.Try, r.Workloads, r.Others = RolledBack, r.Try+1, nil, nil
	for name, claim := range r.Claims {
		r.Claims[name] = &claimRecord{Copies: claim.Copies}
	}
	return m.save()
}
