// Package runbook prints the plan that moves a cluster's volumes, under the few lines of shell that hand it to fleetaudit-move.
// It only prints. A person reads the runbook, and runs it with their own rights.
package runbook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Request says what to move, and where to.
type Request struct {
	// Subjects is empty for all that must move.
	Subjects []Subject
	// To is a series or machine type. Zone takes its place for disks that keep their type.
	To, Zone string
	// Class names a StorageClass of the user's for the new disks.
	Class string
}

// Printed is a runbook, with what it leaves out and why.
type Printed struct {
	Text    string
	LeftOut []string
}

// Printer prints the runbooks of one cluster.
type Printer struct {
	Request
	cluster *judge.Cluster
	options placement.Options
	index   *linked.Index
	planner *migration.Planner
	shell   shell.Commands
	live    map[Subject]*workload.Workload
	// users gives each workload's index in the records, and claims the claims by namespace and stem.
	users  map[*record.Workload]int
	claims map[[2]string][]*corev1.PersistentVolumeClaim
	plan   moveplan.Plan
}

// New takes a cluster's objects, and the cluster as the audit judges it.
func New(request Request, objects *inventory.Cluster, judged *judge.Cluster, options placement.Options) *Printer {
	p := &Printer{
		Request: request, cluster: judged, options: options, index: linked.NewIndex(objects, options.Table), planner: migration.New(judged),
		shell: shell.For(judged.Key, judged.Context), live: map[Subject]*workload.Workload{}, users: map[*record.Workload]int{},
		claims: map[[2]string][]*corev1.PersistentVolumeClaim{},
		plan:   moveplan.Plan{Version: moveplan.Version, Context: shell.ContextOf(judged.Key, judged.Context)},
	}
	for _, w := range workload.List(objects) {
		p.live[Subject{w.Meta.Namespace, w.Kind, w.Meta.Name}] = w
	}
	for user, w := range judged.Workloads {
		p.users[w] = user
	}
	for _, claim := range p.index.Claims {
		key := [2]string{claim.Namespace, stemOf(claim.Name)}
		p.claims[key] = append(p.claims[key], claim)
	}
	return p
}

// draft is a migration with all that its moveplan.Move is written from.
type draft struct {
	*Printer
	migration.Migration
	subject Subject
	// volumes holds all the volumes of its workloads, also those that stay.
	volumes []*record.Volume
}

// Holds reports whether the cluster has the subject, or a move of it that is under way.
func (p *Printer) Holds(subject Subject) bool {
	_, marked := subject.marked(p.index.Volumes)
	for _, w := range p.live {
		if w.Meta.Namespace == subject.Namespace && subject.names(storage.Describe(w)) {
			return true
		}
	}
	return marked || len(p.volumesOf(subject)) > 0 || subject.Kind == ClaimKind && p.index.Claim(subject.Namespace, subject.Name) != nil
}

// Print returns the runbook, or says why there is no safe one. Covers narrows a request for all to some namespaces.
func (p *Printer) Print(covers func(namespace string) bool) (Printed, error) {
	if unread := p.planner.Unread(); unread != nil {
		return Printed{}, refuse(p.cluster.Key, unread)
	}
	if err := p.checkClass(); err != nil {
		return Printed{}, err
	}
	drafts := map[Subject]*draft{}
	if len(p.Subjects) == 0 {
		p.addAll(drafts, covers)
	}
	for _, subject := range p.Subjects {
		d, err := p.draftFor(subject)
		switch {
		case err != nil:
			return Printed{}, err
		case d.OwnWay() && len(p.Subjects) == 1:
			text, err := p.printSteps(subject)
			return Printed{Text: text}, err
		case d.OwnWay():
			return Printed{}, fmt.Errorf("%s moves the operator's way, so it needs a runbook of its own", subject)
		case len(d.Blockers) > 0:
			return Printed{}, refuse(subject, d.Blockers)
		}
		drafts[d.subject] = cmp.Or(drafts[d.subject], d)
	}
	if len(drafts) == 0 && len(p.plan.LeftOut) > 0 {
		return Printed{}, errors.New("there is no safe runbook for anything that must move: " + strings.Join(p.plan.LeftOut, "; "))
	}
	ordered := slices.SortedFunc(maps.Values(drafts), func(a, b *draft) int { return strings.Compare(a.subject.String(), b.subject.String()) })
	return Printed{p.text(ordered), p.plan.LeftOut}, nil
}

func refuse(what fmt.Stringer, blockers moveplan.Blockers) error {
	return fmt.Errorf("there is no safe runbook for %s: %s", what, strings.Join(blockers.Reasons(), "; "))
}

// addAll adds whatever must move, and each move that is not finished, so that one runbook serves to the end.
func (p *Printer) addAll(drafts map[Subject]*draft, covers func(namespace string) bool) {
	met := map[*record.Volume]bool{}
	for _, volume := range slices.Concat(p.cluster.Volumes, p.cluster.Templates) {
		if met[volume] || volume.Form() == record.Unclaimed || !covers(volume.Namespace) {
			continue
		}
		d := p.draftOf(volume)
		for _, other := range d.volumes {
			met[other] = true
		}
		begun := slices.ContainsFunc(d.volumes, func(v *record.Volume) bool { return v.Move != "" })
		templates := slices.ContainsFunc(d.Claims, func(move migration.Conversion) bool {
			return slices.ContainsFunc(d.Workloads, func(w *record.Workload) bool { return w.IsClaimTemplate(move.Volume) })
		})
		switch {
		case len(d.Disks) == 0 && !templates && !begun && len(d.Blockers) == 0:
		case d.OwnWay():
			owner := d.Workloads[0].Owner
			p.leaveOut("%s/%s/%s moves the operator's way: print its steps with --workload", volume.Namespace, owner.Kind, owner.Name)
		case len(d.Blockers) > 0:
			p.leaveOut("%s: %s", d.subject, strings.Join(d.Blockers.Reasons(), "; "))
		default:
			drafts[d.subject] = d
		}
	}
	for _, pv := range p.index.Volumes {
		if mark, ok := markOf(pv); ok && covers(mark.Namespace) && drafts[mark] == nil {
			drafts[mark] = p.fromMark(mark)
		}
	}
}

func (p *Printer) leaveOut(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(p.plan.LeftOut, reason) {
		p.plan.LeftOut = append(p.plan.LeftOut, reason)
	}
}

func (p *Printer) draftFor(subject Subject) (*draft, error) {
	volumes := p.volumesOf(subject)
	if len(volumes) == 0 {
		if mark, ok := subject.marked(p.index.Volumes); ok {
			return p.fromMark(mark), nil
		}
		return nil, fmt.Errorf("%s has no Compute Engine disk that could be read", subject)
	}
	d := p.draftOf(volumes[0])
	for _, volume := range volumes {
		if d.OwnWay() || slices.Contains(d.volumes, volume) {
			continue
		}
		other := p.cluster.Workloads[volume.Users()[0]]
		if other.OneClaimEach() || len(d.Workloads) == 0 {
			return nil, fmt.Errorf("each user of %s has a claim of their own: move them with --claim, or with --all", subject)
		}
		return nil, fmt.Errorf("%s is more than one workload: name one, such as %s/%s or %[2]s/%[4]s", subject, subject.Namespace, other, d.Workloads[0])
	}
	return d, nil
}

// fromMark is for a subject with no volume in sight. The mover makes a StatefulSet or a claim again, so after
// a kill the mark on its volumes may be all there is of it. Such a move takes everything from its record.
func (p *Printer) fromMark(mark Subject) *draft {
	return &draft{Printer: p, Migration: migration.Migration{To: p.To}, subject: mark}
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

func (p *Printer) draftOf(volume *record.Volume) *draft {
	d := &draft{Printer: p, volumes: []*record.Volume{volume}, subject: Subject{volume.Namespace, ClaimKind, volume.Name}}
	if p.Zone == "" {
		d.Migration = *p.planner.Of(volume, migration.Target{To: p.To})
	} else {
		var chosen []*record.Volume
		for _, subject := range p.Subjects {
			chosen = append(chosen, p.volumesOf(subject)...)
		}
		d.Migration = *p.planner.ToZone(volume, chosen, p.Zone)
	}
	// A hub starts a pod for one claim at a time, and cannot be stopped for it. So the claim moves as an idle one.
	d.Workloads = slices.DeleteFunc(d.Workloads, (*record.Workload).OneClaimEach)
	for _, w := range d.Workloads {
		d.volumes = append(d.volumes, p.planner.Volumes(p.users[w])...)
	}
	if len(d.Workloads) > 0 {
		d.subject = Subject{volume.Namespace, d.Workloads[0].Kind, d.Workloads[0].Name}
	} else if len(d.Disks) > 0 {
		d.subject.Name = d.Disks[0].Volume.Name
	}
	// All runbooks of a move that has begun go by the name that it began with.
	for _, v := range d.volumes {
		if mark, err := ParseSubject(v.Move); err == nil && mark.Namespace == volume.Namespace {
			d.subject = mark
		}
	}
	d.blockClass()
	return d
}

// object returns a workload as it was read, or nil.
func (p *Printer) object(w *record.Workload) *workload.Workload {
	return p.live[Subject{w.Namespace, w.Kind, w.Name}]
}

func ownWay(w *record.Workload) bool {
	op := operator.Of(w.Owner)
	return op != nil && op.Way != nil
}
