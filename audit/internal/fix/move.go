package fix

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// move returns the fix that gives the volume a type that its pools attach. There is none when no type would do.
func (f *Fixer) move(volume *record.Volume, waits []record.Wait) []result.Fix {
	c := f.choiceFor(volume, waits)
	if c.disk.Type == "" {
		return nil
	}
	users := usersOf(volume, waits)
	if volume.Future && c.partial && f.holdDataLike(users, volume) {
		return nil // The pin for the new type would take their running pods to where their disks do not attach.
	}
	fix := result.Fix{Title: "Move the data to " + c.disk.String(), Notes: f.typeNotes(volume, c)}
	if volume.Future {
		fix.Title = "Provision it as " + c.disk.String()
	}
	var pins []string
	if c.partial {
		pins = f.repin(&fix, volume, c, users)
	}
	var first *record.Workload
	var op *operator.Operator
	if len(users) > 0 {
		first = f.cluster.Workloads[users[0]]
		op = operator.Of(first.Owner)
	}
	switch {
	case volume.Future:
		f.reclass(&fix, volume, c, first)
		addStep(&fix, "Only once its claims get the new class, keep it off the pools that cannot attach that", pins...)
	case op != nil && op.Move != "":
		class, create := f.class(c.disk)
		fix.Title += ", the operator's way"
		fix.Notes = append(fix.Notes, fmt.Sprintf("Take a backup first. In %s, set %s to %s.", operator.Name(first.Owner), op.ClassPath, class), op.Move)
		fix.Notes = append(fix.Notes, ownerNotes(first)...)
		fix.Commands = append(create, f.edit(first))
		if volume.PV != "" {
			fix.Commands = slices.Insert(fix.Commands, 0, f.retain(volume.PV))
		}
	default:
		f.copyDisk(&fix, volume, c.disk, users, pins)
	}
	return []result.Fix{fix}
}

// usersOf returns the workloads that mount the volume, or that have a pod waiting for it.
func usersOf(volume *record.Volume, waits []record.Wait) []int {
	var users []int
	for _, use := range volume.Uses {
		users = append(users, use.Workload)
	}
	for _, wait := range waits {
		if wait.Workload >= 0 {
			users = append(users, wait.Workload)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// holdDataLike reports whether any of the users has a disk of the volume's kind already.
func (f *Fixer) holdDataLike(users []int, volume *record.Volume) bool {
	for _, user := range users {
		for other := range f.usesOf(user) {
			if !other.Future && other.Disk.String() == volume.Disk.String() {
				return true
			}
		}
	}
	return false
}

func (f *Fixer) typeNotes(volume *record.Volume, c choice) []string {
	var notes []string
	if least := f.cluster.Judge.Table.DiskTypes[c.disk.Type].MinGiB; volume.SizeGiB < least {
		notes = append(notes, fmt.Sprintf("The minimum size of %s is %d GiB, so the disk grows from %d GiB.", c.disk.Type, least, volume.SizeGiB))
	}
	if volume.Disk.Regional && !c.disk.Persistent() {
		notes = append(notes, "A regional disk needs the high-availability type to stay in two zones.")
	}
	if shared(volume, corev1.ReadOnlyMany) {
		notes = append(notes, "A disk that many nodes share read-only cannot become Hyperdisk Balanced.")
	}
	if c.unknown {
		notes = append(notes, "The table does not say whether every machine in its reach takes "+c.disk.Type+". Check that first.")
	}
	return notes
}

// repin returns the commands that keep the users off the pools that cannot attach the new type.
func (f *Fixer) repin(fix *result.Fix, volume *record.Volume, c choice, users []int) []string {
	fix.Notes = append(fix.Notes, "No disk type attaches to all its pools. Without a new pin, the new disk would fail on the pools that take today's.")
	var commands []string
	for _, user := range users {
		w := f.cluster.Workloads[user]
		p := f.movedPin(user, volume, c)
		if p == nil {
			fix.Notes = append(fix.Notes, fmt.Sprintf("Give %s a pool that attaches %s in each of its zones, and keep it there, before you start.", w, c.disk))
			continue
		}
		if len(users) == 1 {
			fix.Title += ", and pin it to " + p.String()
		}
		if len(w.Volumes) > 1 {
			fix.Notes = append(fix.Notes, fmt.Sprintf("The pin holds for all of %s: move its other %s volumes too before you start it again.", w, volume.Disk))
		}
		if op := operator.Of(w.Owner); op != nil && op.Move != "" {
			fix.Notes = append(fix.Notes, fmt.Sprintf("New pods must run on %s and old ones must not, until all have moved. Set %s.affinity.nodeAffinity to match, or use a class with use-allowed-disk-topology.", p, op.PodPath))
			continue
		}
		if p.fix == nil {
			hold := f.Hold(w, "", p.conditions()...)
			p.fix = &hold
		}
		commands = slices.Concat(commands, p.fix.Commands, f.resume(fix, w))
		if p.fix.Patch == nil {
			fix.YAML = p.fix.YAML
		}
	}
	return commands
}

// movedPin returns the workload's pin once all its disks of the volume's kind have moved.
func (f *Fixer) movedPin(user int, volume *record.Volume, c choice) *pin {
	key := pinKey{user, volume.Disk, c.disk}
	p, ok := f.pins[key]
	if !ok {
		moved := &record.Volume{Disk: c.disk}
		p = f.pinFor(user, func(other *record.Volume) *record.Volume {
			if other.Disk.String() == volume.Disk.String() {
				return moved
			}
			return other
		})
		f.pins[key] = p
	}
	return p
}

// reclass is for a volume that holds no data yet.
func (f *Fixer) reclass(fix *result.Fix, volume *record.Volume, c choice, w *record.Workload) {
	class, create := f.class(c.disk)
	fix.Commands = create
	switch op := operator.Of(cmp.Or(w, &record.Workload{}).Owner); {
	case op != nil:
		fix.Notes = append(fix.Notes, fmt.Sprintf("In %s, set %s to %s.", operator.Name(w.Owner), op.ClassPath, class))
		fix.Commands = append(fix.Commands, f.edit(w))
	case volume.Template == "":
		fix.Notes = append(fix.Notes, "The claim holds no data yet. Its class cannot be changed, so it is made again with class "+class+".")
		fix.Commands = append(fix.Commands, f.Remake(volume, func(spec *ClaimChange) {
			spec.Class = class
			spec.AtLeast(volume.SizeGiB, f.cluster.Judge.Table.DiskTypes[c.disk.Type].MinGiB)
		})...)
	default:
		fix.Notes = append(fix.Notes, fmt.Sprintf("Set storageClassName to %s in its claim template %s.", class, volume.Template))
	}
	if w != nil {
		fix.Notes = slices.Concat(fix.Notes, templateNotes(w), ownerNotes(w))
	}
}

func templateNotes(w *record.Workload) []string {
	if w.Kind != "StatefulSet" || w.Owner.Controlled() {
		return nil
	}
	return []string{"volumeClaimTemplates are immutable: to change the class of new replicas, delete the StatefulSet with --cascade=orphan and create it again."}
}
