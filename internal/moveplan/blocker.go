package moveplan

import (
	"fmt"
	"slices"
)

// Blocker is a reason why a move cannot go on.
type Blocker struct {
	// Reason says what is in the way, and what to do about it.
	Reason string
	// Commands do that.
	Commands []string
	// ByHand is set when no change to the workload would let its disks be copied.
	ByHand bool
	// Unread is set when the cause is only that a read failed, so that the next may clear it.
	Unread bool
}

// Blockers holds each reason once.
type Blockers []Blocker

// Add adds those that are new.
func (b *Blockers) Add(blockers ...Blocker) {
	for _, blocker := range blockers {
		if !slices.ContainsFunc(*b, func(other Blocker) bool { return other.Reason == blocker.Reason }) {
			*b = append(*b, blocker)
		}
	}
}

// Addf adds one that is only a reason.
func (b *Blockers) Addf(format string, args ...any) {
	b.Add(Blocker{Reason: fmt.Sprintf(format, args...)})
}

// Reasons returns the reason of each.
func (b Blockers) Reasons() []string {
	var reasons []string
	for _, blocker := range b {
		reasons = append(reasons, blocker.Reason)
	}
	return reasons
}

// ByHand reports whether any of them rules out a runbook for good.
func (b Blockers) ByHand() bool {
	return slices.ContainsFunc(b, func(blocker Blocker) bool { return blocker.ByHand })
}

// Firm reports whether any of them would still hold if the cluster were read again.
func (b Blockers) Firm() bool {
	return slices.ContainsFunc(b, func(blocker Blocker) bool { return !blocker.Unread })
}
