// Package migration decides which volume must move to what kind of disk, and where its workload may run until then.
// Readiness, plans, progress, fixes and the runbook all read its answers.
package migration

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// Target names the machines to move to.
type Target struct {
	// To is a series or a machine type. A series means the cluster's pools of it or, without any, today's size.
	To string
	// Pools takes the place of To in a plan. It gives the machine that each of the plan's pools will have.
	Pools map[string]table.Machine
}

// Migration is what must change before some workloads, which share volumes, can run on a target.
type Migration struct {
	// To is the target's series or machine type.
	To string
	// Workloads is empty for an idle claim.
	Workloads []*record.Workload
	// Disks holds the volumes with data that the target cannot attach. Claims holds the pending claims
	// and claim templates that would get such a disk.
	Disks, Claims []Conversion
	// Pin is where the workloads must run afterwards. It is zero when they can stay as they are.
	Pin Pin
	// Started is set when some of the volumes have moved already, so that the old machines no longer attach all.
	Started bool
	// Blockers says why there is no runbook for it.
	Blockers moveplan.Blockers
}

// Planner answers for one cluster. It is not safe for concurrent use.
type Planner struct {
	cluster *judge.Cluster
	// volumesOf holds each workload's volumes: those of its template, and those that an older pod waits for.
	volumesOf [][]*record.Volume
	groups    map[*record.Volume]*group
	reaches   map[int][]table.Machine
	inZones   map[string]*site
	inSeries  map[succession][]table.Machine
	// kept holds the claims, by namespace and name, that have an old volume kept for a rollback, with their present one.
	kept map[[2]string]*record.Volume
	// namings counts the PersistentVolumes that name each disk.
	namings map[inventory.Ref]int
	// parts gives, for each workload that an operator moves its own way, all of the same resource or node pool. They share one placement.
	parts map[int][]int
	// all is the answer of All for the last target.
	last *Target
	all  []*Migration
}

// group is the workloads that share volumes or a placement, with all their volumes. They can only move together.
type group struct {
	users   []int
	volumes []*record.Volume
	away    *Migration
	peak    *measure
}

// New returns the Planner of a cluster.
func New(cluster *judge.Cluster) *Planner {
	p := &Planner{
		cluster: cluster, volumesOf: make([][]*record.Volume, len(cluster.Workloads)), groups: map[*record.Volume]*group{},
		reaches: map[int][]table.Machine{}, inZones: map[string]*site{}, inSeries: map[succession][]table.Machine{},
		kept: map[[2]string]*record.Volume{}, namings: map[inventory.Ref]int{}, parts: map[int][]int{},
	}
	parts := map[[2]string][]int{}
	for user, w := range cluster.Workloads {
		if op := operator.Of(w.Owner); op != nil && op.Way != nil {
			name := [2]string{w.Namespace, operator.Name(w.Owner)}
			parts[name] = append(parts[name], user)
		}
	}
	for _, users := range parts {
		for _, user := range users {
			p.parts[user] = users
		}
	}
	for _, volume := range slices.Concat(cluster.Volumes, cluster.Templates) {
		for _, user := range volume.Users() {
			p.volumesOf[user] = append(p.volumesOf[user], volume)
		}
		if volume.PV != "" {
			p.namings[volume.Ref]++
		}
		if volume.Kept != nil {
			p.kept[[2]string{volume.Namespace, volume.Kept.Claim}] = nil
		}
	}
	for _, volume := range cluster.Volumes {
		claim := [2]string{volume.Namespace, volume.Name}
		if _, ok := p.kept[claim]; ok && volume.Form() == record.Claim {
			p.kept[claim] = volume
		}
	}
	return p
}

// Volumes returns the volumes of a workload, by its index in the records.
func (p *Planner) Volumes(user int) []*record.Volume { return p.volumesOf[user] }

// placedAlike returns a workload, and any others that one pin is for.
func (p *Planner) placedAlike(users ...int) []int {
	var all []int
	for _, user := range users {
		all = append(append(all, user), p.parts[user]...)
	}
	return all
}

func (p *Planner) groupOf(volume *record.Volume) *group {
	if g := p.groups[volume]; g != nil {
		return g
	}
	g, met := &group{volumes: []*record.Volume{volume}}, map[int]bool{}
	p.groups[volume] = g
	for i := 0; i < len(g.volumes); i++ {
		for _, user := range p.placedAlike(g.volumes[i].Users()...) {
			if met[user] {
				continue
			}
			met[user], g.users = true, append(g.users, user)
			if p.cluster.Workloads[user].OneClaimEach() {
				continue
			}
			for _, other := range p.volumesOf[user] {
				if p.groups[other] == nil {
					p.groups[other], g.volumes = g, append(g.volumes, other)
				}
			}
		}
	}
	// The order must not depend on which volume was asked about first.
	slices.Sort(g.users)
	slices.SortFunc(g.volumes, func(a, b *record.Volume) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Template, b.Template))
	})
	return g
}

// Of returns the migration that the volume is part of. It has no Disks when the target attaches all its disks.
func (p *Planner) Of(volume *record.Volume, target Target) *Migration {
	g, m := p.groupOf(volume), &Migration{To: target.To}
	for _, user := range g.users {
		m.Workloads = append(m.Workloads, p.cluster.Workloads[user])
	}
	staying := map[string]bool{}
	for _, volume := range g.volumes {
		switch fit := p.Fit(volume, target); {
		case fit == table.No && volume.Future:
			m.Claims = append(m.Claims, p.move(volume, target))
		case !HoldsData(volume):
		case fit == table.No:
			m.Disks = append(m.Disks, p.move(volume, target))
		default:
			staying[volume.Disk.Type] = true
		}
	}
	all := slices.Concat(m.Disks, m.Claims)
	m.Started = slices.ContainsFunc(m.Disks, func(move Conversion) bool {
		return staying[move.To.Type] && p.attach(&record.Volume{Disk: move.To.Disk}, p.Today(move.Volume)) != table.Yes
	})
	m.Pin = p.pinAfter(all, target)
	if target.Pools != nil && len(all) > 0 {
		machines := p.machines(all[0].Volume, target)
		m.To = p.takingOver(all[0].Volume, p.Today(all[0].Volume), target, machines)[0].Series()
	}
	p.block(m, g, target)
	return m
}

// All returns each migration that has data to move, in the order of the cluster's volumes.
// A plan asks more than once, and so gets the same ones.
func (p *Planner) All(target Target) []*Migration {
	if last := p.last; last != nil && last.To == target.To && maps.Equal(last.Pools, target.Pools) {
		return p.all
	}
	var all []*Migration
	done := map[*group]bool{}
	for _, volume := range p.cluster.Volumes {
		if HoldsData(volume) && p.Fit(volume, target) == table.No && !done[p.groupOf(volume)] {
			done[p.groupOf(volume)], all = true, append(all, p.Of(volume, target))
		}
	}
	p.last, p.all = &target, all
	return all
}

// HoldsData reports whether the volume is a disk that a claim or a workload needs. An ephemeral
// claim's goes with its pod, and a PersistentVolume without a claim is attached nowhere.
func HoldsData(volume *record.Volume) bool {
	return !volume.Future && volume.Successor == nil && volume.Form() != record.Unclaimed
}

// Away returns the migration to the machines that the volume's workloads can land on today, and that cannot attach their disks.
// It is nil if there are none. All the volumes of those workloads get the same one, so that they are never sent two ways.
func (p *Planner) Away(volume *record.Volume) *Migration {
	g := p.groupOf(volume)
	if g.away != nil {
		return g.away
	}
	tried := map[string]bool{}
	for _, refusal := range p.refusals(g) {
		to := refusal.machine.Series()
		if p.Fit(refusal.volume, Target{To: to}) != table.No {
			to = refusal.machine.Type // Only some sizes of the series refuse it.
		}
		if tried[to] {
			continue
		}
		tried[to] = true
		m := p.Of(volume, Target{To: to})
		if g.away = cmp.Or(g.away, m); !m.Blockers.ByHand() {
			g.away = m
			break
		}
	}
	return g.away
}

type refusal struct {
	machine table.Machine
	volume  *record.Volume
	rank    [4]int
}

// refusals returns the machines that refuse any of the group's disks, the likeliest target first: one that
// refuses a claim and not only a template, is of a newer series, has a pod stuck on it, and refuses the most.
func (p *Planner) refusals(g *group) []*refusal {
	found := map[table.Machine]*refusal{}
	note := func(machine table.Machine, volume *record.Volume, stuck int) {
		r := found[machine]
		if r == nil {
			r = &refusal{machine: machine, volume: volume}
			found[machine] = r
			if row, _ := p.cluster.Judge.Table.Row(machine); row.Readiness {
				r.rank[1] = 1
			}
		}
		if volume.Exists() {
			r.volume, r.rank[0] = volume, 1
		}
		r.rank[2], r.rank[3] = max(r.rank[2], stuck), r.rank[3]+1
	}
	for _, volume := range g.volumes {
		for _, wait := range p.cluster.Rejected(volume) {
			note(wait.On.Machine, volume, 1)
		}
		for _, use := range volume.Uses {
			for _, target := range p.cluster.Outlook(volume, use).Refusing {
				note(target.Machine, volume, 0)
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *refusal) int {
		return cmp.Or(slices.Compare(b.rank[:], a.rank[:]), strings.Compare(a.machine.Type, b.machine.Type))
	})
}
