package migration

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// Pin keeps a workload to whole families, and to single machine types where the size matters.
type Pin struct{ Families, Types []string }

// IsZero reports whether there is no pin.
func (p Pin) IsZero() bool { return len(p.Families)+len(p.Types) == 0 }

// Allows reports whether the pin lets a pod onto the machine.
func (p Pin) Allows(machine table.Machine) bool {
	return slices.Contains(p.Families, machine.Series()) || slices.Contains(p.Types, machine.Type)
}

// Conditions returns the conditions of which a node must meet one.
func (p Pin) Conditions() []corev1.NodeSelectorRequirement {
	var conditions []corev1.NodeSelectorRequirement
	if len(p.Families) > 0 {
		conditions = append(conditions, placement.In(placement.FamilyLabel, p.Families...))
	}
	if len(p.Types) > 0 {
		conditions = append(conditions, placement.In(corev1.LabelInstanceTypeStable, p.Types...))
	}
	return conditions
}

// Pin returns the machines in the workload's reach that attach all its disks as they are.
// It is zero unless that leaves each of its pods somewhere to run.
func (p *Planner) Pin(user int) Pin {
	var volumes []*record.Volume
	reaches := map[int]bool{}
	for _, each := range p.placedAlike(user) {
		for volume, use := range p.cluster.UsesOf(each) {
			// A disk of unknown type cannot be pinned for, and must not block the pin for the others.
			if volume.Disk.Type != "" {
				volumes = append(volumes, volume)
			}
			reaches[use.Reach] = true
		}
	}
	attaches := func(machine table.Machine) bool {
		return machine.Type != "" && !slices.ContainsFunc(volumes, func(v *record.Volume) bool { return p.attach(v, machine) != table.Yes })
	}
	var machines []table.Machine
	created := false
	for reach := range reaches {
		for _, target := range p.cluster.Reaches[reach].Targets {
			machines, created = including(machines, target.Machine), created || target.Creator != ""
		}
	}
	spoiled := map[string]bool{}
	for _, machine := range machines {
		if !attaches(machine) {
			spoiled[machine.Series()], spoiled[machine.Type] = true, true
		}
	}
	families, types := map[string]bool{}, map[string]bool{}
	for _, machine := range machines {
		switch {
		case !spoiled[machine.Series()] && attaches(table.Machine{Type: machine.Series()}):
			families[machine.Series()] = true
		case !spoiled[machine.Type] && machine.Shape() != "":
			types[machine.Type] = true
		}
	}
	pin := Pin{slices.Sorted(maps.Keys(families)), slices.Sorted(maps.Keys(types))}
	for reach := range reaches {
		usable := func(target *placement.Target) bool { return !target.Unknown && pin.Allows(target.Machine) }
		if !slices.ContainsFunc(p.cluster.Reaches[reach].Targets, usable) {
			return Pin{}
		}
	}
	// GKE creates nodes of a family only when that is the single value. A ComputeClass has its own list.
	if created && len(pin.Families) > 0 && len(volumes) > 0 && p.cluster.Workloads[user].ComputeClass == "" {
		if running := p.Today(volumes[0]).Series(); families[running] {
			return Pin{Families: []string{running}}
		}
		return Pin{Families: pin.Families[:1]}
	}
	return pin
}

// pinAfter returns the pin to the target, unless the workloads reach it already and the new disks attach wherever they can land.
func (p *Planner) pinAfter(moves []Conversion, target Target) Pin {
	families, needed := map[string]bool{}, false
	for _, move := range moves {
		for _, machine := range p.machines(move.Volume, target) {
			reached := slices.ContainsFunc(p.reach(move.Volume), func(other table.Machine) bool { return other.Series() == machine.Series() })
			families[machine.Series()], needed = true, needed || len(move.Volume.Uses) > 0 && (!move.anywhere || !reached)
		}
	}
	if !needed {
		return Pin{}
	}
	return Pin{Families: slices.Sorted(maps.Keys(families))}
}

// keptOff reports whether each of the volume's workloads selects nodes so that it cannot land on a series,
// which the pools that pass the test have or will have.
func (p *Planner) keptOff(volume *record.Volume, series string, ofSeries func(pool string) bool) bool {
	excludes := func(condition corev1.NodeSelectorRequirement) bool {
		in, values := condition.Operator == corev1.NodeSelectorOpIn, condition.Values
		switch condition.Key {
		case placement.FamilyLabel:
			listed := slices.Contains(values, series)
			return in && !listed || condition.Operator == corev1.NodeSelectorOpNotIn && listed
		case corev1.LabelInstanceTypeStable, corev1.LabelInstanceType:
			return in && !slices.ContainsFunc(values, func(name string) bool { return table.Machine{Type: name}.Series() == series })
		case placement.PoolLabel:
			return in && !slices.ContainsFunc(values, ofSeries)
		}
		return false
	}
	pinned := func(w *record.Workload) bool {
		for key, value := range w.NodeSelector {
			if excludes(placement.In(key, value)) {
				return true
			}
		}
		return w.Required != nil && !slices.ContainsFunc(w.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchExpressions) > 0 && !slices.ContainsFunc(term.MatchExpressions, excludes)
		})
	}
	return len(volume.Uses) > 0 && !slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		w := p.cluster.Workloads[use.Workload]
		return (!pinned(w) || w.Rollout.HeldBack) && w.ComputeClass == ""
	})
}
