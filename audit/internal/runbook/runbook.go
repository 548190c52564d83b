// Package runbook prints the script that moves a workload's volumes: a block of variables above runbook.sh.
// It only prints. A person reads the script, and runs it with their own rights.
package runbook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// ErrNotHere says that the cluster does not hold the subject.
var ErrNotHere = errors.New("not in this cluster")

// Printer prints the runbooks of one cluster.
type Printer struct {
	cluster *judge.Cluster
	options placement.Options
	index   *storage.Index
	planner *migration.Planner
	shell   shell.Commands
	live    []*workload.Workload
}

// New takes a cluster's objects, and the cluster as the audit judges it.
func New(objects *inventory.Cluster, judged *judge.Cluster, options placement.Options) *Printer {
	return &Printer{
		cluster: judged, options: options, index: storage.NewIndex(objects, options.Table), planner: migration.New(judged),
		shell: shell.For(judged.Key, judged.Context), live: workload.List(objects),
	}
}

// move is a migration with all that its script is made from.
type move struct {
	*Printer
	migration.Migration
	// volumes holds all the volumes of its workloads, also those that stay.
	volumes []*record.Volume
}

// Print returns the script that moves the subject to a series or machine type, or says why there is no safe one.
func (p *Printer) Print(subject Subject, to string) (string, error) {
	target := migration.Target{To: to}
	volumes := p.volumesOf(subject)
	if len(volumes) == 0 {
		return p.printFromMark(subject, target)
	}
	m := p.moveOf(volumes[0], target)
	if m.OwnWay() {
		return p.printSteps(subject, volumes, target)
	}
	for _, volume := range volumes {
		if other := volume.Users(); !slices.Contains(m.volumes, volume) {
			return "", p.ambiguous(subject, p.cluster.Workloads[other[0]], m)
		}
	}
	if reasons := m.unknowns(); len(reasons) > 0 {
		return "", refuse(subject, reasons)
	}
	return m.script(m.subject(subject)).String(), nil
}

func (m *move) unknowns() []string {
	m.Blockers.Add(m.planner.Unread()...)
	return m.Blockers.Reasons()
}

func refuse(subject Subject, reasons []string) error {
	return fmt.Errorf("there is no safe script for %s: %s", subject, strings.Join(reasons, "; "))
}

func (p *Printer) ambiguous(subject Subject, other *record.Workload, m *move) error {
	if other.OneClaimEach() {
		return fmt.Errorf("each user of %s has a claim of their own: move one at a time, with --claim", subject)
	}
	return fmt.Errorf("%s is more than one workload: name one, such as %s/%s or %[2]s/%[4]s", subject, subject.Namespace, other, m.Workloads[0])
}

func (p *Printer) volumesOf(subject Subject) []*record.Volume {
	var volumes []*record.Volume
	for user, w := range p.cluster.Workloads {
		if subject.names(w) {
			volumes = append(volumes, p.planner.Volumes(user)...)
		}
	}
	for _, volume := range p.cluster.Volumes {
		if subject.Kind == ClaimKind && subject.is(volume.Namespace, volume.Kind, volume.Name) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (p *Printer) moveOf(volume *record.Volume, target migration.Target) *move {
	m := &move{Printer: p, Migration: *p.planner.Of(volume, target), volumes: []*record.Volume{volume}}
	// A hub starts a pod for one claim at a time, and cannot be stopped for it. So the claim moves as an idle one.
	m.Workloads = slices.DeleteFunc(m.Workloads, (*record.Workload).OneClaimEach)
	for user, w := range p.cluster.Workloads {
		if slices.Contains(m.Workloads, w) {
			m.volumes = append(m.volumes, p.planner.Volumes(user)...)
		}
	}
	return m
}

// printFromMark is for a subject with no volume in sight. The script makes a StatefulSet or a claim again, so after
// a kill the mark on its volumes may be all there is of it. Such a script takes everything from its record.
func (p *Printer) printFromMark(subject Subject, target migration.Target) (string, error) {
	if mark, ok := subject.marked(p.index.Volumes); ok {
		m := &move{Printer: p, Migration: migration.Migration{To: target.To}}
		if reasons := m.unknowns(); len(reasons) > 0 {
			return "", refuse(subject, reasons)
		}
		return m.script(mark).String(), nil
	}
	if slices.ContainsFunc(p.live, func(w *workload.Workload) bool { return subject.names(storage.Describe(w)) }) ||
		subject.Kind == ClaimKind && p.index.Claim(subject.Namespace, subject.Name) != nil {
		return "", fmt.Errorf("%s has no Compute Engine disk that could be read", subject)
	}
	return "", ErrNotHere
}

// subject returns the name by which all scripts of this move go, whichever of its workloads or claims was asked for.
func (m *move) subject(asked Subject) Subject {
	for _, volume := range m.volumes {
		if pv := m.index.Volume(volume.PV); pv != nil {
			if mark, ok := markOf(pv); ok && mark.Namespace == asked.Namespace {
				return mark
			}
		}
	}
	if len(m.Workloads) == 0 {
		return asked
	}
	return Subject{asked.Namespace, m.Workloads[0].Kind, m.Workloads[0].Name}
}

// object returns a workload as it was read, or nil.
func (p *Printer) object(w *record.Workload) *workload.Workload {
	for _, live := range p.live {
		if live.Kind == w.Kind && live.Meta.Namespace == w.Namespace && live.Meta.Name == w.Name {
			return live
		}
	}
	return nil
}

func ownWay(w *record.Workload) bool {
	op := operator.Of(w.Owner)
	return op != nil && op.Way != nil
}
