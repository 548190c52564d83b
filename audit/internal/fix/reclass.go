package fix

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// reclass is for a volume that holds no data yet.
func (f *Fixer) reclass(m *migration.Migration, volume *record.Volume) []result.Fix {
	if volume.Successor != nil {
		volume = f.cluster.Volumes[*volume.Successor]
	}
	i := slices.IndexFunc(m.Claims, func(move migration.Conversion) bool { return move.Volume == volume && move.To.Type != "" })
	if i < 0 {
		return nil
	}
	to, class, user := m.Claims[i].To, f.planner.Class(m.Claims[i]), volume.Users()[0]
	w := f.cluster.Workloads[user]
	fix := result.Fix{Title: "Provision it as " + to.String(), Notes: f.diskNotes(m.Claims[i : i+1]), Commands: f.createClass(class)}
	fix.Setup = len(fix.Commands)
	switch op := operator.Of(w.Owner); {
	case op != nil:
		fix.Notes = append(fix.Notes, fmt.Sprintf("In %s, set %s to %s.", operator.Name(w.Owner), op.ClassPath, class.Name))
	case volume.Template == "":
		fix.Notes = append(fix.Notes, "The claim holds no data yet. Its class cannot be changed, so it is made again with class "+class.Name+".")
		fix.Commands = append(fix.Commands, f.Remake(volume, func(spec *ClaimChange) {
			spec.Class = class.Name
			spec.AtLeast(volume.SizeGiB, to.SizeGiB)
		})...)
	default:
		fix.Notes = append(fix.Notes, fmt.Sprintf("Set storageClassName to %s in its claim template %s.", class.Name, volume.Template))
	}
	if w.Kind == "StatefulSet" && !w.Owner.Controlled() {
		fix.Notes = append(fix.Notes,
			"volumeClaimTemplates are immutable: delete the StatefulSet with --cascade=orphan and create it again. Its pods keep running.")
	}
	// While it has data on an old or unknown type, the pin for the new one would take its pods to where their disks do not attach.
	if !m.Pin.IsZero() && len(m.Disks) == 0 && !m.Blockers.ByHand() && !f.keptTo(volume, m.Pin) {
		pin := f.pinTo(user, m.Pin, "", !f.reaches(volume, m.Pin))
		fix.Title += ", and pin it to " + machines(m.Pin)
		fix.YAML, fix.Kustomize, fix.Values = pin.YAML, pin.Kustomize, pin.Values
		if commands := append(pin.Commands, f.resume(&fix, w)...); len(commands) > 0 {
			commands[0] = shell.Step("Only once its claims get the new class, keep it off the pools that cannot attach that", commands[0])
			fix.Commands = append(fix.Commands, commands...)
		}
	}
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
	return []result.Fix{fix}
}

// keptTo reports whether the volume's workloads can land only where the pin allows.
func (f *Fixer) keptTo(volume *record.Volume, pin migration.Pin) bool {
	for _, use := range volume.Uses {
		for _, target := range f.cluster.Reaches[use.Reach].Targets {
			if !pin.Allows(target.Machine) {
				return false
			}
		}
	}
	return true
}

// reaches reports whether the volume's workloads can land where the pin allows. If not, their present pin must go.
func (f *Fixer) reaches(volume *record.Volume, pin migration.Pin) bool {
	return slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		return slices.ContainsFunc(f.cluster.Reaches[use.Reach].Targets, func(target *placement.Target) bool { return pin.Allows(target.Machine) })
	})
}

// Template returns the fixes for a claim template whose disks some pools refuse, although the claims that exist are safe.
func (f *Fixer) Template(template *record.Volume) []result.Fix {
	m, user := f.planner.Away(template), template.Uses[0].Workload
	// Its data is on the template's type, and safe only because the pools that refuse that are in other zones.
	if len(m.Disks) > 0 && !f.planner.Pin(user).IsZero() {
		return append([]result.Fix{f.pin(pinKey{user: user}).Fix}, f.move(m, template, false)...)
	}
	if fixes := f.move(m, template, false); fixes != nil {
		return fixes
	}
	return []result.Fix{{Title: "Give the template a class whose disks its pools attach, or keep the StatefulSet off those pools"}}
}
