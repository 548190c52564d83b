package runbook

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// head has no empty line, and each command ends in a comment or a delimiter, so it also runs when saved with CRLF.
const head = `#!/usr/bin/env bash
# Moves volumes to new disks. Printed by fleetaudit runbook: read the plan below, and run it with your own rights.
#
#   bash FILE status     says what is done, what is next and what is in the way
#   bash FILE move       does the steps that are left
#   bash FILE rollback   goes back to the old disks
#   bash FILE finish     deletes the old disks and the snapshots
#
# The last three ask first, unless --yes follows. After an error or a kill, run the same command again, from anywhere.
command -v fleetaudit-move >/dev/null || { echo 'Stopped: fleetaudit-move is not on PATH.' >&2; exit 1; } # It comes with fleetaudit.
exec fleetaudit-move --plan /dev/fd/3 "$@" 3<<'PLAN'
`

// text returns the runbook. Each of the plan's lines is a comment, a key or indented, so none can end it early.
func (p *Printer) text(drafts []*draft) string {
	var body strings.Builder
	for _, d := range drafts {
		planned := d.planned()
		body.WriteString("\n" + comment(d.preface(&planned)) + asYAML([]moveplan.Move{planned}))
	}
	classes := ""
	if len(p.plan.Classes) > 0 {
		classes = "# The mover creates the classes below. Add them to Git too.\n"
	}
	return head + classes + asYAML(p.plan) + "moves:" + cmp.Or(body.String(), "\n") + "PLAN\n"
}

// preface says what a person must do around the move, so that they can have it approved first.
func (d *draft) preface(plan *moveplan.Move) string {
	var git, pause, resume []string
	for i, w := range d.Workloads {
		live := d.object(w)
		if live == nil {
			continue
		}
		var templates []corev1.PersistentVolumeClaim
		if live.StatefulSet != nil {
			for _, template := range live.StatefulSet.Spec.VolumeClaimTemplates {
				templates = append(templates, *template.DeepCopy())
				plan.Workloads[i].Templates[template.Name].Apply(&templates[len(templates)-1])
			}
		}
		git = append(git, plan.WorkloadChange(plan.Workloads[i], plan.EditOf(plan.Workloads[i]).Apply(pin.Of(live.Spec)), templates))
		for _, syncer := range moveplan.SyncersOf(w.Kind, live.Meta) {
			stop, start := syncer.Commands(d.plan.Context)
			pause, resume = pin.AppendNew(pause, stop), pin.AppendNew(resume, start)
		}
		if op := operator.Of(w.Owner); op != nil && op.Pause != "" {
			resource, name := operator.Resource(w.Owner)
			pause = append(pause, d.shell.Patch(w.Namespace, resource, name, []byte(op.Pause)))
		}
	}
	for _, v := range plan.Volumes {
		if claim := d.index.Claim(d.subject.Namespace, v.Claim); claim != nil && !d.fromTemplate(v.Claim) {
			next := claim.DeepCopy()
			moveplan.Template{Class: v.To.Class}.Apply(next)
			if next.Spec.VolumeName = ""; v.To.GiB > v.From.GiB {
				next.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: moveplan.GiB(v.To.GiB)}
			}
			git = append(git, moveplan.ClaimChange(v.Claim, &next.Spec))
		}
	}
	return section("Pause first; status gives the commands from what it finds in the cluster:", strings.Join(pause, "\n")) +
		section("Once it has moved, make this change in "+cmp.Or(plan.Source, "Git or your Helm values")+":", strings.Join(git, "")) +
		section("Then resume:", strings.Join(resume, "\n"))
}

func (d *draft) fromTemplate(claim string) bool {
	for _, w := range d.Workloads {
		if live := d.object(w); live != nil && live.StatefulSet != nil && slices.ContainsFunc(live.StatefulSet.Spec.VolumeClaimTemplates,
			func(t corev1.PersistentVolumeClaim) bool { return stemOf(claim) == templateStem(t.Name, w.Name) }) {
			return true
		}
	}
	return false
}

func section(title, text string) string {
	if text == "" {
		return ""
	}
	return title + "\n" + moveplan.Prefixed("  ", text)
}

// comment leaves nothing in a text that YAML would take for the end of a line, or refuse.
func comment(text string) string {
	return moveplan.Prefixed("# ", strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text))
}

// plain matches a string that needs no quotes. YAML 1.1 reads some words of up to three letters as booleans.
var plain = regexp.MustCompile(`^([A-Za-z][\w./-]{3,}|[a-z]\w*[0-9_]\w*|[a-mp-xz][a-z]+|old|new|In)$`)

// asYAML keeps the order of a struct's fields, and puts each innermost list or map on one line.
func asYAML(value any) string {
	var document yaml.Node
	_ = yaml.Unmarshal(shell.JSON(value), &document) // Our own JSON is YAML.
	var tidy func(node *yaml.Node)
	tidy = func(node *yaml.Node) {
		if plain.MatchString(node.Value) || slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode }) {
			node.Style = 0
		}
		for _, child := range node.Content {
			tidy(child)
		}
	}
	tidy(&document)
	top := document.Content[0]
	for top.Style = 0; top.Kind == yaml.SequenceNode; top.Style = 0 {
		top = top.Content[0]
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(&document)
	return out.String()
}
