package runbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// printSteps gives an operator's own way for each of its parts that has one of the subject's volumes: a cluster, a node pool or a node set.
func (p *Printer) printSteps(subject Subject) (string, error) {
	var parts []string
	var refusals moveplan.Blockers
	for _, volume := range p.volumesOf(subject) {
		for _, user := range volume.Users() {
			if w := p.cluster.Workloads[user]; ownWay(w) {
				parts = pin.AppendNew(parts, operator.Name(w.Owner))
			}
		}
	}
	var text strings.Builder
	ways := 0
	for _, part := range parts {
		d := p.draftOfPart(subject.Namespace, part)
		if d.blockClass(); len(d.Blockers) > 0 {
			return "", refuse(subject, d.Blockers)
		}
		if len(d.Disks)+len(d.Claims) == 0 {
			fmt.Fprintf(&text, "%s has nothing to move.\n\n", part)
			continue
		}
		steps, err := d.steps(subject)
		if err != nil {
			refusals.Addf("%s: %v", part, err)
			fmt.Fprintf(&text, "%s cannot move: %v.\n\n", part, err)
			continue
		}
		ways++
		fmt.Fprintf(&text, "%s moves to %s the operator's way.\n\n", part, p.To)
		for i, step := range steps {
			fmt.Fprintf(&text, "%d. %s\n\n", i+1, step.Say)
			for _, command := range step.Commands {
				text.WriteString(command + "\n\n")
			}
		}
	}
	if ways == 0 && len(refusals) > 0 {
		return "", refuse(subject, refusals)
	}
	// Each step needs a person's look before the next, so the script only shows them. The indent keeps any line from ending the text.
	indented := strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n  "), "\n  \n", "\n\n")
	return "#!/usr/bin/env bash\n# Printed by fleetaudit runbook. It shows the steps and changes nothing: run them yourself, one at a time.\n" +
		"cat <<'STEPS'\n  " + indented + "\nSTEPS\n[[ ${1:-status} == status ]]\n", nil
}

// draftOfPart returns the migration of a part's pods.
func (p *Printer) draftOfPart(namespace, part string) *draft {
	joined := &draft{Printer: p}
	for user, w := range p.cluster.Workloads {
		if w.Namespace == namespace && ownWay(w) && operator.Name(w.Owner) == part {
			joined.volumes = append(joined.volumes, p.planner.Volumes(user)...)
		}
	}
	joined.Migration = *p.planner.Of(joined.volumes[0], migration.Target{To: p.To})
	return joined
}

func (d *draft) steps(subject Subject) ([]operator.Step, error) {
	first := d.object(d.Workloads[0])
	resource, name := operator.Resource(d.Workloads[0].Owner)
	way := &operator.Request{
		Owner: d.Workloads[0].Owner, Resource: resource + "/" + name, Series: d.series(), StatefulSet: first.StatefulSet,
		Kubectl: func(args ...string) string { return d.shell.Kubectl(subject.Namespace, args...) },
	}
	var retain, classes []string
	for _, move := range slices.Concat(d.Disks, d.Claims) {
		v := move.Volume
		// The operator makes the new disks, so their speed must be in the class.
		class := migration.Class{Name: d.Class}
		if d.Class == "" {
			class = d.planner.Class(move)
		}
		if class.Create != nil {
			classes = pin.AppendNew(classes, d.shell.Create(class.Create))
		}
		way.Claims = append(way.Claims, operator.Claim{Name: v.Name, Volume: v.PV, Template: v.Template, Class: class.Name, GiB: move.To.SizeGiB})
		if migration.ValidName(v.PV) {
			retain = append(retain, d.shell.Patch("", "pv", v.PV, []byte(`{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)))
		}
	}
	for user, w := range d.cluster.Workloads {
		moves := func(move migration.Conversion) bool { return slices.Contains(move.Volume.Users(), user) }
		if slices.ContainsFunc(d.Disks, moves) {
			way.Pods = append(way.Pods, d.object(w).Pods...)
		}
	}
	edit := d.pin()
	edit.Require = []pin.Condition{placement.In(placement.FamilyLabel, d.series())}
	goal := edit.Apply(pin.Of(first.Spec))
	way.Dropped = edit.Drop
	way.NodeSelector, way.Required = map[string]string{}, goal.Required
	maps.Copy(way.NodeSelector, goal.NodeSelector)
	way.Tolerations = pin.AppendNew(placement.OwnTolerations(first.Spec), edit.Tolerations...)

	own, err := operator.Of(way.Owner).Way(way)
	if err != nil {
		return nil, err
	}
	steps := []operator.Step{{
		Say:      "Take a backup, and have a pool of the new machines in each zone. Then keep the old disks, whatever happens to their claims.",
		Commands: retain,
	}}
	if len(classes) > 0 {
		steps = append(steps, operator.Step{Say: "Create the class for the new disks.", Commands: classes})
	}
	if owner := way.Owner; owner.Argo != "" || owner.Flux != "" {
		steps = append(steps, operator.Step{Say: "Switch off the automated sync of Argo CD or Flux, which would undo the next steps."})
	}
	return append(slices.Concat(steps, own), operator.Step{Say: "Make the same change in Git or your Helm values. Once you have checked the data, " +
		"delete the retained volumes and their disks. Give the new disks the old ones' snapshot schedules: new claims get none."}), nil
}
