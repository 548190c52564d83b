package fix

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Fixer writes the disk fixes for one cluster.
type Fixer struct {
	Shell
	cluster *judge.Cluster
	pins    map[pinKey]*pin
	choices map[choiceKey]choice
}

// New returns the Fixer for a cluster.
func New(cluster *judge.Cluster) *Fixer {
	return &Fixer{Shell: NewShell(cluster.Key, cluster.Context), cluster: cluster, pins: map[pinKey]*pin{}, choices: map[choiceKey]choice{}}
}

// Incompatible returns the fixes for a volume whose users can land where it does not attach.
// Waits holds the pods that are stuck there now.
func (f *Fixer) Incompatible(volume *record.Volume, waits []record.Wait) []result.Fix {
	var fixes []result.Fix
	var users []int
	for _, wait := range waits {
		users = append(users, wait.Workload)
	}
	for _, use := range volume.Uses {
		if len(f.cluster.Outlook(volume, use).Refusing) > 0 {
			users = append(users, use.Workload)
		}
	}
	slices.Sort(users)
	unpinnable := false
	for _, user := range slices.Compact(users) {
		stuck := waitsOf(user, waits)
		switch {
		case user < 0:
			fixes = append(fixes, f.evict(volume, stuck))
		case len(stuck) > 0 && (f.safeAlready(user) || !slices.ContainsFunc(volume.Uses, func(use record.Use) bool { return use.Workload == user })):
			fixes = append(fixes, f.replace(f.cluster.Workloads[user], stuck))
		case f.todaysPin(user) != nil:
			fixes = append(fixes, f.pinFix(f.cluster.Workloads[user], f.todaysPin(user), stuck))
		default:
			unpinnable = true
		}
	}
	move := f.move(volume, waits)
	if unpinnable && (!volume.Future || move == nil) {
		// A pool is quicker than a copy, so it comes first in an outage.
		if pool := f.addPool(volume, waits); len(waits) > 0 {
			fixes = append(fixes, pool)
		} else {
			move = append(move, pool)
		}
	}
	return append(fixes, move...)
}

// safeAlready reports whether the workload's next pod has somewhere to go, and nowhere wrong.
func (f *Fixer) safeAlready(user int) bool {
	safe := false
	for volume, use := range f.usesOf(user) {
		outlook := f.cluster.Outlook(volume, use)
		if len(outlook.Refusing) > 0 || !outlook.SomeAttach {
			return false
		}
		safe = true
	}
	return safe
}

func (f *Fixer) usesOf(user int) iter.Seq2[*record.Volume, record.Use] {
	return func(yield func(*record.Volume, record.Use) bool) {
		for _, number := range f.cluster.Workloads[user].Volumes {
			volume := f.cluster.Volumes[number]
			for _, use := range volume.Uses {
				if use.Workload == user && !yield(volume, use) {
					return
				}
			}
		}
	}
}

func (f *Fixer) replace(w *record.Workload, stuck []record.Wait) result.Fix {
	fix := result.Fix{
		Title: fmt.Sprintf("End the outage: replace the stuck pod of %s", w),
		Notes: []string{"Its template no longer has the fault, but a pod that never became ready is not replaced by itself."},
	}
	f.unstick(&fix, w, stuck)
	return fix
}

// evict is for a pod whose controller could not be read.
func (f *Fixer) evict(volume *record.Volume, stuck []record.Wait) result.Fix {
	fix := result.Fix{
		Title: "End the outage: move the stuck pod off its node",
		Notes: []string{"Its controller could not be read, so no pin can be given. Until you pin it, the new pod may land on another such node."},
	}
	for _, wait := range stuck {
		fix.Commands = append(fix.Commands, f.Kubectl("", "cordon", wait.Node))
		if wait.Pod != "" {
			fix.Commands = append(fix.Commands, f.Kubectl(volume.Namespace, "delete", "pod", wait.Pod))
		} else {
			fix.Commands = append(fix.Commands, f.Kubectl(volume.Namespace, "get", "pods", "--field-selector", "spec.nodeName="+wait.Node))
		}
	}
	return fix
}

// addPool is for a workload that can reach no pool that attaches its disks.
func (f *Fixer) addPool(volume *record.Volume, waits []record.Wait) result.Fix {
	title := "Give it a pool that can attach " + volume.Disk.String()
	if len(waits) > 0 {
		title = "End the outage: give it a pool that can attach " + volume.Disk.String()
	}
	fix := result.Fix{Title: title, Notes: []string{
		"No pool that it can reach attaches all its disks, so a pin alone would leave it nowhere to run.",
		"Change its node selector, affinity or tolerations so that it reaches such a pool and no other. That restarts its pods.",
	}}
	var fitting []string
	for _, pool := range f.cluster.Pools {
		inZone := len(volume.Zones) == 0 || slices.ContainsFunc(pool.Zones, func(zone string) bool { return slices.Contains(volume.Zones, zone) })
		if inZone && f.cluster.Judge.Volume(f.Key.Project, volume, pool.Machine).Answer == table.Yes {
			fitting = append(fitting, placement.Target{Pool: pool.Name, Machine: pool.Machine}.String())
		}
	}
	if len(fitting) > 0 {
		fix.Notes = append(fix.Notes, "Today "+List(fitting)+" could attach this disk.")
	} else if machine := f.machineFor(volume.Disk); machine.Type != "" && !f.cluster.Autopilot {
		fix.Commands = append(fix.Commands, Step("Choose a size that fits the workload", f.NodePools("create", machine.Series()+"-pool",
			"--machine-type="+machine.Type, "--node-locations="+strings.Join(volume.Zones, ","), "--num-nodes=1")))
	}
	for _, use := range volume.Uses {
		if command := f.edit(f.cluster.Workloads[use.Workload]); command != "" && !slices.Contains(fix.Commands, command) {
			fix.Commands = append(fix.Commands, command)
		}
	}
	for _, user := range usersOf(volume, waits) {
		if stuck := waitsOf(user, waits); len(stuck) > 0 {
			f.unstick(&fix, f.cluster.Workloads[user], stuck)
		}
	}
	return fix
}

// edit opens the resource that decides the workload's scheduling, where that can be changed in place.
func (s Shell) edit(w *record.Workload) string {
	if w.Owner.Controlled() {
		resource, name := operator.Resource(w.Owner)
		return s.Kubectl(w.Namespace, "edit", resource, name)
	}
	if templatePaths[w.Kind] == "" {
		return ""
	}
	return s.Kubectl(w.Namespace, "edit", strings.ToLower(w.Kind), w.Name)
}

// machineFor suggests a common machine type that attaches the disk.
func (f *Fixer) machineFor(disk table.Disk) table.Machine {
	for _, name := range []string{"n2-standard-4", "n4-standard-4", "c3-standard-4", "n2-standard-80"} {
		if machine := (table.Machine{Type: name}); f.cluster.Judge.Attach(f.Key.Project, disk, machine).Answer == table.Yes {
			return machine
		}
	}
	return table.Machine{}
}

// Stranded returns the fixes for a volume whose workload matches no pool in its zones.
func (f *Fixer) Stranded(volume *record.Volume, w *record.Workload) []result.Fix {
	machine := cmp.Or(f.machineFor(volume.Disk).Type, "n2-standard-4")
	change := result.Fix{
		Title: fmt.Sprintf("Change what %s asks for, so that it matches a pool that the volume can reach", w),
		Notes: append([]string{"Look at its node selector, affinity, tolerations and requests. A change restarts its pods."}, ownerNotes(w)...),
	}
	if command := f.edit(w); command != "" {
		change.Commands = []string{command}
	}
	return []result.Fix{change, {
		Title: "Or add a pool that matches it, in the volume's zone",
		Notes: []string{"Give the pool the machine family and labels that the workload selects, and a size that fits its requests."},
		Commands: []string{f.NodePools("create", Suffixed(w.Name[:min(len(w.Name), 30)], "pool"),
			"--machine-type="+machine, "--node-locations="+strings.Join(volume.Zones, ","), "--num-nodes=1")},
	}}
}
