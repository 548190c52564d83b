package move

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// replica is an ordinal of a StatefulSet that moves one at a time.
type replica struct {
	name string
	// index counts from the first ordinal, as a partition does.
	index int
	// wanted is false for one that was scaled away, and still has claims.
	wanted bool
	// pod is nil while there is none, or only a placeholder.
	pod, placeholder *corev1.Pod
	volumes          []*volume
	// unplanned is set when it has a claim that the runbook does not know, of the side that is being left.
	unplanned bool
	// outdated is set when its pod has a pin that is not the goal's.
	outdated bool
}

func (r *replica) toSwitch() []*volume { return filter(r.volumes, (*volume).mustSwitch) }

func (r *replica) left() bool { return r.outdated || r.placeholder != nil || len(r.toSwitch()) > 0 }

func (r *replica) down() bool { return r.wanted && !ready(r.pod) }

// replicas returns them by index.
func (w *workload) replicas() []*replica {
	type key struct{}
	return once(w.m.State, key{}, "replicas", func() ([]*replica, error) {
		all := map[int]*replica{}
		at := func(name string) *replica {
			_, ordinal := splitOrdinal(name)
			if index := ordinal - w.firstOrdinal(); all[ordinal] == nil {
				all[ordinal] = &replica{name: fmt.Sprint(w.Name, "-", ordinal), index: index, wanted: index >= 0 && index < w.ownReplicas()}
			}
			return all[ordinal]
		}
		for i := range w.ownReplicas() {
			at(fmt.Sprint("-", w.firstOrdinal()+i))
		}
		for _, v := range w.m.volumes {
			at(v.Claim).volumes = append(at(v.Claim).volumes, v)
		}
		for _, claim := range w.m.unplannedClaims() {
			if w.templateOf(claim.Name) != nil {
				at(claim.Name).unplanned = true
			}
		}
		for _, pod := range w.pods() {
			r := at(pod.Name)
			r.pod, r.outdated = pod, r.wanted && w.outdated(pod)
		}
		for _, pod := range w.m.placeholders() {
			at(pod.Name).placeholder = pod
		}
		return slices.SortedFunc(maps.Values(all), func(a, b *replica) int { return cmp.Compare(a.index, b.index) }), nil
	})
}

// outdated leaves a pod alone, in a rollback, whose pin is not of the move's making.
func (w *workload) outdated(pod *corev1.Pod) bool {
	revision := revisionOf(pod)
	if w.m.forward {
		return !w.madeWith(revision, w.newPin())
	}
	return !w.madeWith(revision, w.oldPin()) && (w.madeWith(revision, w.newPin()) || w.madeWith(revision, w.waitingPin()))
}

// inTurn moves a StatefulSet one replica at a time.
func (m *move) inTurn() *Step {
	w := m.workloads[0]
	if r := w.nextReplica(); r != nil {
		step := w.switchReplica(r)
		if step != nil {
			step.Replica = r.name
		}
		return step
	}
	if m.record.Turn != nil {
		return m.awaitReturn(m.record.Turn.Pod)
	}
	if !m.forward {
		// The template is about to go back for every replica.
		return cmp.Or(stop(m.claimBlockers(nil)), w.remake(partitionOf(*w.wanted().Strategy) > 0))
	}
	if !w.isOverridden() && !w.offGoal() {
		return nil
	}
	if step := cmp.Or(stop(m.claimBlockers(nil)), w.steer(nil)); step != nil {
		return step
	}
	// Under the owners' own partition, a pod that dies would come back with the current revision.
	if !w.madeWith(w.set.Status.CurrentRevision, w.newPin()) {
		return cmp.Or(w.awaitAll(), wait("%s to end its rollout", w)).safe()
	}
	return nil
}

// nextReplica goes down from the highest in a move, and up in a rollback.
func (w *workload) nextReplica() *replica {
	left := filter(w.replicas(), (*replica).left)
	// One that is down costs no budget, and the others cannot move before it is back.
	down := filter(left, (*replica).down)
	if turn := w.m.record.Turn; turn != nil {
		r := cmp.Or(filter(w.replicas(), func(r *replica) bool { return r.name == turn.Pod })...)
		if len(down) == 0 || r != nil && (r.down() || !r.left()) {
			return r
		}
	}
	begun := filter(left, func(r *replica) bool { return slices.ContainsFunc(r.volumes, (*volume).held) })
	if w.m.forward {
		slices.Reverse(left)
	}
	return cmp.Or(slices.Concat(down, begun, left)...)
}

func (w *workload) switchReplica(r *replica) *Step {
	m, volumes := w.m, r.toSwitch()
	steerBefore := func() *Step { return w.steer(nil) }
	steerAfter := func() *Step { return w.steer(r) }
	others := func() *Step { return w.awaitOthers(r) }
	gate := func() *Step {
		return m.gate(r.name, volumes, filter([]*corev1.Pod{r.pod}, ready), others, func() *Step { return w.tryEviction(r) })
	}
	if len(volumes) == 0 {
		if r.outdated {
			return first(gate, steerAfter, others, func() *Step { return m.remove(r.pod) })
		}
		return first(func() *Step { return m.gate(r.name, nil, nil) }, steerAfter, func() *Step { return w.bringBack(r) })
	}
	// The gate looks at the other replicas' claims. Past it, they must not keep this one down.
	if r.unplanned && r.wanted {
		return stop(m.claimBlockers(volumes))
	} else if step := stop(m.switchBlockers(volumes)); step != nil {
		return step
	}
	before := first(gate, m.hold(volumes), others, each(volumes, (*volume).secure), each(m.podsWith(volumes), m.remove), m.exempt(volumes),
		together(volumes, (*volume).copyDisk), each(volumes, (*volume).reserveTarget))
	if before != nil {
		if step := steerBefore(); step != nil && before.Blockers == nil {
			step.Safe = before.Safe && step.Wait == ""
			return step
		}
		return before
	}
	return first(steerAfter, each(volumes, (*volume).blockPod), each(volumes, (*volume).release))
}

// awaitOthers keeps a ready replica up until all the others are.
func (w *workload) awaitOthers(r *replica) *Step {
	if !ready(r.pod) {
		return nil
	}
	for _, other := range w.replicas() {
		if other.down() {
			return cmp.Or(stop(w.m.claimBlockers(nil)), w.awaitPod("replica "+other.name, other.pod))
		}
	}
	if status := w.set.Status; status.AvailableReplicas < status.ReadyReplicas {
		return wait("the other replicas to be available")
	}
	return nil
}

// tryEviction waits until the pod's budget lets it go.
func (w *workload) tryEviction(r *replica) *Step {
	if !ready(r.pod) || w.m.Done["evictable "+string(r.pod.UID)] {
		return nil
	}
	return cmp.Or(stop(w.m.budgetBlockers()), act(dryRun(against(Evict, r.pod))).once("evictable "+string(r.pod.UID)))
}

// bringBack lets the StatefulSet create a replica whose claims have arrived, and ends its turn.
func (w *workload) bringBack(r *replica) *Step {
	switch {
	case r.placeholder != nil:
		return unblockPod(r.placeholder)
	case r.wanted && r.pod == nil:
		// The controller has backed off while it could not create the pod. Any change wakes it.
		moment := fmt.Sprint(r.name, " ", w.m.record.Turn.Since.UnixNano())
		if step := patch(w.set, func(set *appsv1.StatefulSet) { annotate(set, mark, moment) }); step != nil {
			return step
		}
	}
	// Replicas that are down together may need each other to get ready.
	alone := w.m.AfterReplica != "" || !slices.ContainsFunc(w.replicas(), func(other *replica) bool { return other.left() && other.down() })
	if r.down() && (alone || r.pod == nil) {
		// The controller creates no pod above one that is down.
		if lower := cmp.Or(filter(w.replicas(), (*replica).down)...); lower != nil && lower != r && lower.left() {
			w.m.record.Turn = nil
			return w.m.save()
		} else if lower != nil && r.pod == nil {
			r = lower
		}
		return cmp.Or(stop(w.m.claimBlockers(nil)), w.awaitPod("replica "+r.name, r.pod))
	}
	return w.m.awaitReturn(r.name)
}
