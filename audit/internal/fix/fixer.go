// Package fix words the ways out of a finding, from what package migration has decided. Nothing here changes a cluster.
package fix

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// mostUsers bounds the fixes of a volume that many workloads mount.
const mostUsers = 5

// Fixer writes the disk fixes for one cluster. It writes each once for a workload, whose findings share it.
type Fixer struct {
	Writer
	cluster *judge.Cluster
	planner *migration.Planner
	pins    map[pinKey]pinFix
	moves   map[moveKey]result.Fix
	// namesakes counts the kinds of workload that have a name, by namespace and name.
	namesakes map[[2]string]map[string]bool
}

type pinKey struct {
	user   int
	outage bool
}

type pinFix struct {
	result.Fix
	// newPool is set when the workload can reach no pool to pin it to.
	newPool bool
}

type moveKey struct {
	migration *migration.Migration
	outage    bool
}

// New returns the Fixer for a cluster.
func New(cluster *judge.Cluster, planner *migration.Planner) *Fixer {
	return &Fixer{
		Writer: NewWriter(cluster.Key, cluster.Context), cluster: cluster, planner: planner,
		pins: map[pinKey]pinFix{}, moves: map[moveKey]result.Fix{},
	}
}

// Incompatible returns the fixes for a volume whose workloads can land where it does not attach.
// Waits holds the pods that are stuck there now.
func (f *Fixer) Incompatible(volume *record.Volume, waits []record.Wait) []result.Fix {
	m, outage := f.planner.Away(volume), len(waits) > 0
	var fixes, last []result.Fix
	if orphans := waitsOf(-1, waits); len(orphans) > 0 {
		fixes = append(fixes, f.evict(volume, orphans[:min(len(orphans), mostUsers)]))
	}
	ends := func(use record.Use) bool { return f.cluster.GuardEnds(volume, use) }
	if f.cluster.Guard.Present && !outage && slices.ContainsFunc(volume.Uses, ends) {
		fixes = append(fixes, f.Guard())
	}
	move := f.move(m, volume, outage)
	for _, key := range f.affected(volume, waits) {
		switch pin := f.pin(key); {
		case !pin.newPool:
			fixes = append(fixes, pin.Fix)
		case m != nil && m.Started, volume.Future && move != nil:
			// A pool for the old disks would strand those that have moved, and an empty claim needs only another class.
		case outage:
			fixes = append(fixes, pin.Fix) // A pool is quicker than a copy.
		default:
			last = append(last, pin.Fix)
		}
	}
	return slices.Concat(fixes, move, last)
}

// affected returns the workloads that are stuck on the volume, and then those that could be.
func (f *Fixer) affected(volume *record.Volume, waits []record.Wait) []pinKey {
	var keys []pinKey
	add := func(user int, outage bool) {
		if user != record.NoWorkload && len(keys) < mostUsers && !slices.ContainsFunc(keys, func(key pinKey) bool { return key.user == user }) {
			keys = append(keys, pinKey{user, outage})
		}
	}
	for _, wait := range waits {
		add(wait.Workload, true)
	}
	for _, use := range volume.Uses {
		if len(f.cluster.Outlook(volume, use).Refusing) > 0 {
			add(use.Workload, false)
		}
	}
	return keys
}

// pin returns the fix that keeps a workload where its disks attach as they are.
func (f *Fixer) pin(key pinKey) pinFix {
	fix, ok := f.pins[key]
	if ok {
		return fix
	}
	w, pin := f.cluster.Workloads[key.user], f.planner.Pin(key.user)
	switch {
	case key.outage && f.safeAlready(key.user):
		fix.Title = fmt.Sprintf("End the outage: replace the stuck pod of %s", w)
		fix.Notes = []string{"Its template no longer has the fault, but a pod that never became ready is not replaced by itself."}
	case pin.IsZero():
		if fix.Fix = f.keepOldPool(key.user); fix.Title == "" {
			fix = pinFix{Fix: f.addPool(key), newPool: true}
		}
	case key.outage:
		fix.Fix = f.pinTo(key.user, pin, fmt.Sprintf("End the outage: pin %s to %s and replace its stuck pod", w, machines(pin)), false)
	default:
		fix.Fix = f.pinTo(key.user, pin, fmt.Sprintf("Pin %s to %s", w, machines(pin)), false)
	}
	// Without a pin there is a pool to choose or to keep, and a ComputeClass is shared with other workloads.
	if fix.Scriptable = !pin.IsZero() && w.ComputeClass == "" && len(fix.Commands) > 0; fix.Scriptable {
		fix.UndoneBy = w.Owner.Deployers()
	}
	f.uncordon(&fix.Fix, key.user, pin)
	if key.outage {
		f.unstick(&fix.Fix, w, f.stuck(key.user))
	} else {
		f.release(&fix.Fix, w)
	}
	f.pins[key] = fix
	return fix
}

// safeAlready reports whether the workload's next pod has no disks, or somewhere to go and nowhere wrong.
func (f *Fixer) safeAlready(user int) bool {
	for volume, use := range f.cluster.UsesOf(user) {
		if outlook := f.cluster.Outlook(volume, use); len(outlook.Refusing) > 0 || !outlook.SomeAttach {
			return false
		}
	}
	return true
}

// stuck returns the workload's pods that wait on a node that cannot attach one of their disks.
func (f *Fixer) stuck(user int) []record.Wait {
	var stuck []record.Wait
	for _, volume := range f.planner.Volumes(user) {
		stuck = append(stuck, waitsOf(user, f.cluster.Rejected(volume))...)
	}
	return stuck
}

// evict is for a pod whose controller could not be read.
func (f *Fixer) evict(volume *record.Volume, stuck []record.Wait) result.Fix {
	fix := result.Fix{
		Title: "End the outage: move the stuck pod off its node",
		Notes: []string{"Its controller could not be read, so no pin can be given. Until you pin it, the new pod may land on another such node."},
	}
	for _, wait := range stuck {
		fix.Commands = append(fix.Commands, f.Kubectl("", "cordon", shell.Name(wait.Node)))
		if wait.Pod != "" {
			fix.Commands = append(fix.Commands, f.Replace(volume.Namespace, "pod", wait.Pod))
		} else {
			fix.Commands = append(fix.Commands, f.Kubectl(volume.Namespace, "delete", "pods",
				"--field-selector", "status.phase=Pending,spec.nodeName="+wait.Node, "--wait=false"))
		}
	}
	return fix
}

// machineFor suggests a common machine type that attaches the disks.
func (f *Fixer) machineFor(disks ...table.Disk) table.Machine {
	for _, name := range []string{"n2-standard-4", "n4-standard-4", "c3-standard-4", "n2-standard-80"} {
		if machine := (table.Machine{Type: name}); f.attaches(machine, disks) {
			return machine
		}
	}
	return table.Machine{}
}
