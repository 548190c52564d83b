package move

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Consequence is something that a person agrees to. A run goes on only while each that is still to come was agreed.
type Consequence struct {
	effect effect
	// name is the workload's, claim's or disk's. What the others hold depends on the effect.
	name, disk, since, from, to string
	count                       uint64
}

type effect int

// Those from losesWrites on lose something, and are checked before each downtime. The others are checked when a run begins.
const (
	stopsInTurn effect = iota
	stopsAll
	suspends
	copies
	losesWrites
	shrinks
	replacesClaim
	deletesDisk
)

func (c Consequence) String() string {
	switch c.effect {
	case stopsInTurn:
		return fmt.Sprintf("Each of the %d replicas of %s is down in turn, while its disks are switched.", c.count, c.name)
	case stopsAll:
		return fmt.Sprintf("All pods of %s (%d) are down while the disks are switched.", c.name, c.count)
	case suspends:
		return fmt.Sprintf("%s is suspended. A Job of it that is running ends first, and one that is waiting is deleted.", c.name)
	case copies:
		return fmt.Sprintf("Claim %s gets a copy of %d GiB. Its old disk is kept.", c.name, c.count)
	case losesWrites:
		return fmt.Sprintf("This loses, for %s: all writes since %s. They stay on disk %s until finish.", c.name, c.since, c.disk)
	case shrinks:
		return fmt.Sprintf("Claim %s was resized to %s, and goes back to the %s of its old disk.", c.name, c.from, c.to)
	case replacesClaim:
		return fmt.Sprintf("This loses, for %s: all that was written to volume %s, which is retained for you to delete.", c.name, c.disk)
	}
	return fmt.Sprintf("Disk %s is deleted, %s", c.name, c.from)
}

func (m *move) consequences() (all []Consequence) {
	if m.Verb == Finish {
		for _, v := range m.volumes {
			for _, disk := range v.spareDisks() {
				c := Consequence{effect: deletesDisk, name: disk.Ref.Name, count: disk.Id, from: "a copy, with all that was written to it."}
				if disk.Ref == v.Disk {
					c.from = "the old one of claim " + v.Claim + ". No rollback is possible after that."
				}
				all = append(all, c)
			}
		}
		return all
	}
	volumes := m.toSwitch()
	for _, w := range m.workloads {
		switch c := (Consequence{name: w.String(), count: uint64(w.wantedPods())}); {
		case len(volumes) == 0 && !w.pinChanges():
		case w.cronJob != nil:
			all = append(all, Consequence{effect: suspends, name: c.name})
		case m.record.InTurn && c.count > 1:
			all = append(all, c)
		default:
			c.effect = stopsAll
			all = append(all, c)
		}
	}
	for _, v := range volumes {
		all = append(all, v.consequences()...)
	}
	return all
}

func (v *volume) consequences() (all []Consequence) {
	if v.replaced() {
		all = append(all, Consequence{effect: replacesClaim, name: v.Claim, disk: v.boundTo()})
	}
	latest := v.latest()
	if v.m.forward && latest == v.PV && !v.m.Done[begun] {
		all = append(all, Consequence{effect: copies, name: v.Claim, count: uint64(v.newGiB())})
	}
	if reserved := v.reserved(); reserved != nil && latest == v.PV {
		latest = reserved.Name // The StatefulSet's claim may take it at any moment.
	}
	if v.m.forward || latest == v.PV {
		return all
	}
	since := cmp.Or(v.pv(latest), &corev1.PersistentVolume{}).CreationTimestamp
	all = append(all, Consequence{effect: losesWrites, name: v.Claim, disk: latest, since: since.UTC().Format(time.RFC3339)})
	claim := v.note.Last
	if v.knows(v.boundTo()) {
		claim = v.claim
	}
	if old := v.pv(v.PV); old != nil && claim != nil {
		if asked := claim.Spec.Resources.Requests.Storage(); asked.Cmp(*old.Spec.Capacity.Storage()) > 0 && asked.Cmp(moveplan.GiB(v.To.GiB)) > 0 {
			all = append(all, Consequence{effect: shrinks, name: v.Claim, from: asked.String(), to: old.Spec.Capacity.Storage().String()})
		}
	}
	return all
}

// checkAgreed is a rule that stops at a consequence that the person has not seen: at any, or only at one that loses something.
func (m *move) checkAgreed(all bool) func() *Step {
	return func() *Step {
		var blockers moveplan.Blockers
		for _, c := range m.consequences() {
			if (all || c.effect >= losesWrites) && !slices.Contains(m.Agreed, c) {
				blockers.Addf("This has changed since you agreed. Run %s again if you agree to it too: %s", m.Verb, c)
			}
		}
		return stop(blockers)
	}
}

// checkAgreed is the last look before a claim is deleted. Its pods may be down by now, so a resize, which loses no more data, is only told.
func (v *volume) checkAgreed() *Step {
	for _, c := range v.consequences() {
		switch key := fmt.Sprint("told ", c.name, c.from); {
		case v.held() || c.effect < losesWrites || slices.Contains(v.m.Agreed, c):
		case c.effect != shrinks:
			return v.m.checkAgreed(false)()
		case !v.m.Done[key]:
			return &Step{Once: key, Say: c.String()}
		}
	}
	return nil
}
