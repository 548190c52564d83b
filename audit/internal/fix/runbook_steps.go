package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file words the steps around a cluster's one runbook.

// Placement is what a plan knows of a workload whose placement the runbook cannot set.
type Placement struct {
	// Reaches is set when its pods could run on the new pools as they are.
	Reaches bool
	// Tolerations is all that they need there. It is nil when they lack none.
	Tolerations []corev1.Toleration
}

// InRunbook reports whether a runbook does all that the migration needs.
func InRunbook(m *migration.Migration) bool {
	inTemplates := !slices.ContainsFunc(m.Claims, func(move migration.Conversion) bool { return move.Volume.Template == "" })
	return m.Scripted() && (len(m.Disks) > 0 || SubjectOf(m).Kind == "StatefulSet" && inTemplates)
}

// RunbookSteps returns the steps that move the data, those that then resume operators, and the commands that delete the old disks.
// With all, the migrations are all that the cluster has for their series.
func (f *Fixer) RunbookSteps(
	migrations []*migration.Migration, all bool, placed func(*record.Workload) *Placement,
) (steps, resume []result.Fix, finish []string) {
	move, pause := f.summary(migrations), result.Fix{
		Title: "Pause the operators that would undo the move", Notes: []string{"Their pods keep running. A later step resumes them."},
	}
	var hubs []*record.Workload
	byTarget := map[string][]*migration.Migration{}
	var targets []string
	for _, m := range migrations {
		if byTarget[m.To] = append(byTarget[m.To], m); len(byTarget[m.To]) == 1 {
			targets = append(targets, m.To)
		}
		for _, w := range m.Workloads {
			switch op := operator.Of(w.Owner); {
			case w.OneClaimEach() && !slices.Contains(hubs, w):
				hubs = append(hubs, w)
				f.moveHub(&move, w, m, placed(w))
			case op != nil && op.Pause != "":
				resource, name := operator.Resource(w.Owner)
				pause.Commands = append(pause.Commands, f.Patch(w.Namespace, resource, name, []byte(op.Pause)))
				resume = append(resume, f.resumeStep(w, m, placed(w)))
			}
		}
	}
	for _, to := range targets {
		command, name := f.runbookOf(byTarget[to], all), to
		if len(byTarget[to]) == 1 {
			name = SubjectOf(byTarget[to][0]).Mark()
		}
		script := f.Script(command, name, "move")
		move.Commands, finish = append(move.Commands, script...), append(finish, f.Script(command, name, "finish")...)
	}
	if pause.Commands != nil {
		steps = append(steps, pause)
	}
	return append(steps, move), resume, finish
}

func (f *Fixer) runbookOf(migrations []*migration.Migration, all bool) string {
	if len(migrations) == 1 {
		return f.Runbook(migrations[0])
	}
	var args []string
	for _, m := range migrations {
		if subject := SubjectOf(m); subject.Kind == "PersistentVolumeClaim" {
			args = append(args, "--claim", subject.Namespace+"/"+subject.Name)
		} else {
			args = append(args, "--workload", subject.Mark())
		}
	}
	if all {
		args = []string{"--all"}
	}
	return f.Fleetaudit("runbook", append(args, "--to", migrations[0].To)...)
}

// summary returns the step without its commands.
func (f *Fixer) summary(migrations []*migration.Migration) result.Fix {
	if len(migrations) == 1 {
		step := f.MoveStep(migrations[0])
		step.Commands = nil
		return step
	}
	var subjects, types []string
	var moves []migration.Conversion
	claims := 0
	for _, m := range migrations {
		if subject := SubjectOf(m); subject.Kind == "PersistentVolumeClaim" {
			claims++
		} else {
			subjects = append(subjects, subject.String())
		}
		for _, move := range slices.Concat(m.Disks, m.Claims) {
			if !slices.Contains(types, move.To.String()) {
				types = append(types, move.To.String())
			}
		}
		moves = append(moves, m.Disks...)
	}
	if claims > 0 {
		subjects = append(subjects, fmt.Sprintf("claims that move by themselves (%d)", claims))
	}
	step := result.Fix{
		Title: fmt.Sprintf("Move the data of %d workloads and claims to %s", len(migrations), words.List(types)),
		Notes: []string{"That is " + words.List(subjects) + ". The runbook sets each workload's pin. Add --parallel N to move several at once."},
	}
	if len(moves) > 0 {
		step.Notes = append(step.Notes, f.diskNotes(moves)...)
	}
	return step
}

// newPin returns the change that takes a workload to the machines of its migration.
func newPin(w *record.Workload, m *migration.Migration, placed *Placement) nodeChoice {
	conditions := m.Pin.Conditions()
	if m.Pin.IsZero() {
		conditions = append(conditions, placement.In(placement.FamilyLabel, table.Machine{Type: m.To}.Series()))
	}
	where := repinned(w, conditions...)
	if placed != nil {
		where.tolerations = placed.Tolerations
	}
	return where
}

// moveHub adds a JupyterHub's new values to the step. All its users share one placement, so that must change with their disks.
func (f *Fixer) moveHub(step *result.Fix, w *record.Workload, m *migration.Migration, placed *Placement) {
	step.Notes = append(step.Notes, fmt.Sprintf("Stop the notebooks of %s first: a claim that is in use does not move.", Called(w)))
	if placed != nil && placed.Reaches || len(m.Disks) == 0 {
		return
	}
	values := merged(notebookValues(w, newPin(w, m, placed)), nest("singleuser.storage.dynamic.storageClass", f.planner.SharedClass(m.Disks[0]).Name))
	if step.Values != "" {
		step.Values += "---\n"
	}
	step.Values += asYAML(values)
	step.Notes = append(step.Notes, fmt.Sprintf("Then change the pin of %s to %s with the values below, and upgrade its release. "+
		"Its users cannot log in between the two, so do both in one maintenance window.", Called(w), strings.ToUpper(table.Machine{Type: m.To}.Series())))
}

// resumeStep gives an operator's resource what the runbook gave its StatefulSet, which the operator would otherwise undo.
func (f *Fixer) resumeStep(w *record.Workload, m *migration.Migration, placed *Placement) result.Fix {
	op, title := operator.Of(w.Owner), fmt.Sprintf("Give %s in %s its new class and pin, and resume it", operator.Name(w.Owner), w.Namespace)
	step := f.place(w, title, newPin(w, m, placed))
	resource, name := operator.Resource(w.Owner)
	class := nest(op.ClassPath, f.planner.SharedClass(slices.Concat(m.Claims, m.Disks)[0]).Name)
	patchOfOwner(&step, w, class)
	step.Values, step.Notes = "", append([]string{"Only once its data has moved."}, ownerNotes(w)...)
	step.Commands = append(step.Commands, f.Patch(w.Namespace, resource, name, merged(class, []byte(op.Resume))))
	return step
}

// DeleteReleased returns the commands that delete the disks that an operator's own way leaves retained. They spare one that is still bound.
func (f *Fixer) DeleteReleased(m *migration.Migration) []string {
	var commands []string
	for _, move := range m.Disks {
		phase := f.Kubectl("", "get", "pv", shell.Name(move.Volume.PV), "-o", "jsonpath={.status.phase}")
		remove := f.Patch("", "pv", move.Volume.PV, nest("spec.persistentVolumeReclaimPolicy", corev1.PersistentVolumeReclaimDelete))
		commands = append(commands, fmt.Sprintf(`test "$(%s)" = Released && %s`, phase, remove))
	}
	if len(commands) > 0 {
		commands[0] = shell.Step("The old disks of an operator's workload, once its own steps have released them", commands[0])
	}
	return commands
}
