package move

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Review is how a move stands, and what a verb would do to it.
type Review struct {
	Subject, Goal string
	Phase         Phase
	// Arrived counts the claims that are on their new disks.
	Arrived, Claims int
	// Names holds NAMESPACE/NAME of each claim that is in the move, or was.
	Names []string
	// Lines says where each claim's data is.
	Lines []string
	// Pointless says why the verb has nothing to do. Refused is set when that makes it a mistake.
	Pointless string
	Refused   bool
	// Changes is set when the verb would change anything.
	Changes      bool
	Consequences []Consequence
	Blockers     moveplan.Blockers
	// Next names the ways on.
	Next string
	// Git is the change to make in Source, and Resume the commands that let other tools go on after that.
	Source, Git string
	Resume      []string
}

// Look reviews a move. Like Next, it looks only at its arguments.
func Look(request Request, state *State) Review {
	review := Review{Subject: request.Move.Subject}
	m, blockers := open(request, state)
	if blockers != nil {
		review.Blockers, review.Changes = blockers, true
		return review
	}
	review.Goal, review.Phase, review.Claims, review.Pointless = m.goal(), m.phase(), len(m.plan.Volumes), m.pointless()
	for _, v := range slices.Concat(m.volumes, m.gone) {
		review.Lines = append(review.Lines, v.String())
		if v.boundTo() != v.PV && v.knows(v.boundTo()) || review.Phase == Finished {
			review.Arrived++
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(m.record.Claims)), m.record.Others) {
		review.Names = append(review.Names, m.namespace+"/"+name)
	}
	if review.Pointless != "" {
		review.Refused = m.Verb == Finish && review.Phase == NotBegun || m.Verb == Rollback && review.Phase == Finished && review.Claims > 0
		return review
	}
	for _, t := range m.plan.Pin.Tolerations {
		review.Lines = append(review.Lines, fmt.Sprintf("Moved pods tolerate the taint %s=%s:%s of the new pool.", t.Key, t.Value, t.Effect))
	}
	if !m.forward {
		for _, claim := range m.unplannedClaims() {
			review.Lines = append(review.Lines, fmt.Sprintf("%s has no old disk, only volume %s. To run its replica on the old nodes, delete the claim and start it empty.",
				claim.Name, cmp.Or(claim.Spec.VolumeName, "(none yet)")))
		}
	}
	review.Changes = m.Verb == Finish || m.hasWork() || len(m.volumes)+len(m.gone) < len(m.plan.Volumes)
	switch {
	case m.Verb == Finish || m.Verb == Status && !m.hasWork():
		review.Blockers = m.finishBlockers()
	case m.hasWork():
		review.Blockers = m.blockers()
	default:
		review.Blockers = m.hookBlockers()
	}
	// A verb that is refused has none, and they would read as if it had run.
	if review.Next = m.next(); m.Verb != Status && len(review.Blockers) == 0 {
		review.Consequences = m.consequences()
	}
	if m.Verb == Finish {
		return review
	}
	review.Source, review.Git = cmp.Or(m.plan.Source, "Git or your Helm values"), m.gitChange()
	for _, c := range slices.Backward(m.controllers()) {
		if c.paused || !c.seen {
			review.Resume = append(review.Resume, c.resume...)
		}
	}
	return review
}

func (m *move) goal() string {
	for _, v := range m.plan.Volumes {
		if v.To.Zone != "" {
			return v.To.Zone
		}
	}
	return m.plan.Series
}

func (m *move) next() string {
	switch phase := m.record.Phase; {
	case phase == NotBegun:
		return "Nothing has moved. Next: move."
	case phase == RolledBack:
		return "Rolled back. Next: move to try again, or finish to delete the copies."
	case phase != Moved:
		return fmt.Sprintf("Under way, or broken off. Next: %s to go on, or %s to turn round.", toward(m, Move, Rollback), toward(m, Rollback, Move))
	case m.forward && m.hasWork():
		return "Moved, but something has undone a part of it. Next: move to do that again, or rollback."
	}
	return "Moved. Next: check the data, and then run finish to delete the old disks. Until then, rollback is possible."
}

func (v *volume) String() string {
	latest := v.latest()
	disk := "its old disk " + v.Disk.Name
	if latest != v.PV {
		disk = "its new disk " + latest
	}
	var state string
	switch {
	case v.m.stored == nil && v.cleanedUp():
		state = "is moved and finished, on disk " + v.boundTo()
	case slices.Contains(v.m.record.Left, v.PV) && v.boundTo() != v.PV:
		state = "was left out of the last move, and is on volume " + cmp.Or(v.boundTo(), "(none)")
	case v.claim == nil && slices.Contains(v.m.gone, v):
		state = "is gone, and its disks are left for you to delete. Its latest data is on " + disk
	case v.claim == nil:
		state = "does not exist just now. Its latest data is on " + disk
	case v.held():
		state = "is held, so that no pod starts with it. Its latest data is on " + disk
	case !v.knows(v.boundTo()):
		state = fmt.Sprintf("was made again, on volume %s. The data that it had is on %s", cmp.Or(v.boundTo(), "(none yet)"), disk)
	default:
		state = "is on " + disk
	}
	text := fmt.Sprintf("%s %s. %s -> %s, %d GiB", v.Claim, state, v.From.Type, v.To.Type, v.To.GiB)
	if v.To.IOPS > 0 {
		text += fmt.Sprintf(", %d IOPS", v.To.IOPS)
	}
	if v.To.Throughput > 0 {
		text += fmt.Sprintf(", %d MiB/s", v.To.Throughput)
	}
	if v.Slower {
		text += " (slower than today)"
	}
	return text + "."
}

// gitChange gives the goal, not what is there: Git may have put the old pin back.
func (m *move) gitChange() string {
	var text strings.Builder
	for _, w := range m.workloads {
		text.WriteString(m.plan.WorkloadChange(w.Workload, w.goalPin(), w.goalTemplates()))
	}
	for _, v := range m.volumes {
		if v.arrived() && !slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.templateOf(v.Claim) != nil }) {
			text.WriteString(moveplan.ClaimChange(v.Claim, &cmp.Or(v.claim, &corev1.PersistentVolumeClaim{}).Spec))
		}
	}
	if m.forward {
		for _, class := range m.record.Classes {
			text.WriteString(moveplan.ClassChange(class))
		}
	}
	return text.String()
}
