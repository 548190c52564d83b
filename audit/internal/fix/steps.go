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
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file words a plan's steps about workloads. Unlike a finding's fix, a step must name its subject.

// Subject is the workload or claim that a migration goes by.
type Subject struct{ Namespace, Kind, Name string }

// SubjectOf returns a migration's first workload or, where that has none of its own, its claim.
func SubjectOf(m *migration.Migration) Subject {
	if len(m.Disks) > 0 && (len(m.Workloads) == 0 || m.Workloads[0].OneClaimEach()) {
		return Subject{m.Disks[0].Volume.Namespace, "PersistentVolumeClaim", m.Disks[0].Volume.Name}
	}
	return subjectOf(m.Workloads[0])
}

func subjectOf(w *record.Workload) Subject {
	kind, name, _ := strings.Cut(w.String(), "/")
	return Subject{w.Namespace, kind, name}
}

func (s Subject) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// Mark returns the subject as the runbook writes it on volumes.
func (s Subject) Mark() string { return s.Namespace + "/" + s.Kind + "/" + s.Name }

// Called returns a workload's name for a sentence: StatefulSet shop/pg.
func Called(w *record.Workload) string {
	subject := subjectOf(w)
	subject.Kind = result.KindName(w.Group(), subject.Kind)
	return subject.String()
}

// Part names what one pin is for: the workload or, for an operator's pods, their resource or its part.
func Part(w *record.Workload) string {
	if w.Kind == "Pod" && w.Owner.Controlled() {
		return operator.Name(w.Owner)
	}
	return w.String()
}

// PinStep returns the step that keeps a workload where its disks attach today, if there is such a place.
func (f *Fixer) PinStep(user int) []result.Fix {
	w, pin, outage := f.cluster.Workloads[user], f.planner.Pin(user), len(f.stuck(user)) > 0
	if pin.IsZero() {
		return nil
	}
	step := f.pin(pinKey{user, outage}).Fix
	if step.Title = fmt.Sprintf("Pin %s to %s", Called(w), machines(pin)); outage {
		step.Title += ", and replace its stuck pod"
	}
	return []result.Fix{f.awaited(step, w)}
}

// RepinStep returns the step that pins a workload to the successors of its pools.
func (s Writer) RepinStep(w *record.Workload, pin corev1.NodeSelectorRequirement, tolerations []corev1.Toleration) result.Fix {
	to := machines(migration.Pin{Families: pin.Values})
	if pin.Key == placement.PoolLabel {
		to = "pool " + words.List(pin.Values)
	}
	where, title := repinned(w, pin), fmt.Sprintf("Change the pin of %s to %s", Called(w), to)
	if where.tolerations = tolerations; tolerations != nil {
		title = fmt.Sprintf("Pin %s to %s, and have it tolerate %s", Called(w), to, placement.ArmTaint.ToString())
	}
	step := s.place(w, title, where)
	s.release(&step, w)
	return s.awaited(step, w)
}

// awaited ends a step with the command that waits for its rollout, where that is sure to end by itself.
func (s Writer) awaited(step result.Fix, w *record.Workload) result.Fix {
	r := w.Rollout
	halts := r.OnDelete || r.Surges && len(w.Volumes) > 0
	if step.Patch != nil && !halts && (w.Kind == "StatefulSet" || w.Kind == "Deployment") {
		wait := s.Kubectl(w.Namespace, "rollout", "status", strings.ToLower(w.Kind)+"/"+w.Name)
		step.Commands = append(slices.Clip(step.Commands), wait)
	}
	if len(step.Commands) > 0 && step.Patch != nil && w.Owner == nil {
		step.YAML, step.Kustomize = "", false // The command has it.
	}
	return step
}

// MoveStep returns the step that gives a migration's volumes their new type.
func (f *Fixer) MoveStep(m *migration.Migration) (step result.Fix) {
	if len(m.Disks) > 0 {
		step = f.moveData(m, false)
	} else if InRunbook(m) {
		step.Title = "Make its claim templates ask for " + m.Claims[0].To.String()
	} else if fixes := f.reclass(m, m.Claims[0].Volume); len(fixes) > 0 {
		step = fixes[0]
	}
	if step.Title == "" {
		step.Title, step.Notes = "Keep a pool for it, or move its data by hand", []string{"No script can: " + words.List(m.Blockers.Reasons()) + "."}
	}
	subject := SubjectOf(m).String()
	if m.OwnWay() {
		subject = Called(m.Workloads[0])
	}
	step.Title = subject + ": " + strings.ToLower(step.Title[:1]) + step.Title[1:]
	return step
}

// Script returns the commands that save a runbook and run one of its verbs.
func (s Writer) Script(runbook, mark, verb string) []string {
	return shell.SaveAndRun(runbook, "move-"+s.Key.Name+"-"+mark, verb)
}
