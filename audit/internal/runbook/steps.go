package runbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// printSteps gives an operator's own way for each of its parts that has one of the volumes: a cluster, a node pool or a node set.
func (p *Printer) printSteps(subject Subject, volumes []*record.Volume, target migration.Target) (string, error) {
	var parts []string
	var refusals moveplan.Blockers
	for _, volume := range volumes {
		for _, user := range volume.Users() {
			if w := p.cluster.Workloads[user]; ownWay(w) {
				parts = appendNew(parts, operator.Name(w.Owner))
			}
		}
	}
	var text strings.Builder
	ways := 0
	for _, part := range parts {
		m := p.moveOfPart(subject.Namespace, part, target)
		if m.blockClass(); len(m.Blockers) > 0 {
			return "", refuse(subject, m.Blockers)
		}
		if len(m.Moves)+len(m.Claims) == 0 {
			fmt.Fprintf(&text, "%s has nothing to move.\n\n", part)
			continue
		}
		steps, err := m.steps(subject)
		if err != nil {
			refusals.Addf("%s: %v", part, err)
			fmt.Fprintf(&text, "%s cannot move: %v.\n\n", part, err)
			continue
		}
		ways++
		fmt.Fprintf(&text, "%s moves to %s the operator's way.\n\n", part, target.To)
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

// moveOfPart returns the migration of a part's pods.
func (p *Printer) moveOfPart(namespace, part string, target migration.Target) *move {
	joined := &move{Printer: p}
	for user, w := range p.cluster.Workloads {
		if w.Namespace == namespace && ownWay(w) && operator.Name(w.Owner) == part {
			joined.volumes = append(joined.volumes, p.planner.Volumes(user)...)
		}
	}
	joined.Migration = *p.planner.Of(joined.volumes[0], target)
	return joined
}

func (m *move) steps(subject Subject) ([]operator.Step, error) {
	first := m.object(m.Workloads[0])
	resource, name := operator.Resource(m.Workloads[0].Owner)
	way := &operator.Request{
		Owner: m.Workloads[0].Owner, Resource: resource + "/" + name, Series: m.series(), StatefulSet: first.StatefulSet,
		Kubectl: func(args ...string) string { return m.shell.Kubectl(subject.Namespace, args...) },
	}
	var retain, classes []string
	for _, move := range slices.Concat(m.Moves, m.Claims) {
		v := move.Volume
		// The operator makes the new disks, so their speed must be in the class.
		class := migration.Class{Name: m.Class}
		if m.Class == "" {
			class = m.planner.Class(move)
		}
		if class.Create != nil {
			classes = appendNew(classes, m.shell.Create(class.Create))
		}
		way.Claims = append(way.Claims, operator.Claim{Name: v.Name, Volume: v.PV, Template: v.Template, Class: class.Name, GiB: move.To.SizeGiB})
		if migration.ValidName(v.PV) {
			retain = append(retain, m.shell.Patch("", "pv", v.PV, []byte(`{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)))
		}
	}
	for user, w := range m.cluster.Workloads {
		moves := func(move migration.Move) bool { return slices.Contains(move.Volume.Users(), user) }
		if slices.ContainsFunc(m.Moves, moves) {
			way.Pods = append(way.Pods, m.object(w).Pods...)
		}
	}
	edit := m.pin()
	edit.Require = []pin.Condition{placement.In(placement.FamilyLabel, m.series())}
	goal := edit.Apply(pin.Of(first.Spec))
	way.Dropped = edit.Drop
	way.NodeSelector, way.Required = map[string]string{}, goal.Required
	maps.Copy(way.NodeSelector, goal.NodeSelector)
	// The API server adds these two to every pod.
	way.Tolerations = appendNew(slices.DeleteFunc(slices.Clone(first.Spec.Tolerations), func(t corev1.Toleration) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	}), edit.Tolerations...)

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
