package migration

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// Obstacles says why the runbook refuses the workloads as they are, and what to do first, in clauses.
// Unlike Blockers, these do not keep the disks from being copied.
func (m *Migration) Obstacles() []string {
	if len(m.Moves)+len(m.Claims) == 0 {
		return nil
	}
	var obstacles []string
	for _, w := range m.Workloads {
		if reason := m.unstoppable(w); reason != "" {
			obstacles = append(obstacles, reason)
		} else if w.ComputeClass != "" && !m.Pin.IsZero() && !w.OneClaimEach() {
			obstacles = append(obstacles, fmt.Sprintf("%s selects ComputeClass %s, beside which GKE takes no pin: "+
				"select its present machine family instead, and change back after the move", w, w.ComputeClass))
		}
	}
	return obstacles
}

// unstoppable says why a script cannot stop the workload and start it again, if it would have to.
func (m *Migration) unstoppable(w *record.Workload) string {
	switch op := operator.Of(w.Owner); {
	case w.OneClaimEach() || m.OwnWay():
	case w.Owner.Controlled() && (op == nil || op.Pause == "" || len(m.Workloads) > 1):
		return fmt.Sprintf("%s controls %s and would undo the work: use its own way to move data, "+
			"or have it remove the workload and keep the claims, and move each with --claim", operator.Name(w.Owner), w.Name)
	case !slices.Contains([]string{"StatefulSet", "Deployment", "ReplicaSet", "CronJob"}, w.Kind):
		return fmt.Sprintf("%s cannot be stopped and started again: delete it, move each claim with --claim, and create it again", w)
	}
	return ""
}

// OwnWay reports whether an operator moves the data, so that no disk is copied.
func (m *Migration) OwnWay() bool {
	if len(m.Workloads) == 0 {
		return false
	}
	op := operator.Of(m.Workloads[0].Owner)
	return op != nil && op.Way != nil
}

// ByClaim reports whether each claim needs a runbook of its own, since no script can stop what mounts it.
func (m *Migration) ByClaim() bool {
	return len(m.Workloads) == 0 || m.Workloads[0].OneClaimEach() ||
		slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return m.unstoppable(w) != "" })
}
