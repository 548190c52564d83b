package migration

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// Fit says whether the target attaches the volume as it is. No means that it must move.
func (p *Planner) Fit(volume *record.Volume, target Target) table.Answer {
	return p.attachesAll(volume, p.machines(volume, target))
}

func (p *Planner) attach(volume *record.Volume, machine table.Machine) table.Answer {
	return p.cluster.Attach(volume, &placement.Target{Machine: machine}).Answer
}

func (p *Planner) attachesAll(volume *record.Volume, machines []table.Machine) table.Answer {
	worst := table.Yes
	for _, machine := range machines {
		if answer := p.attach(volume, machine); answer == table.No {
			return table.No
		} else if answer == table.Unknown {
			worst = table.Unknown
		}
	}
	return worst
}

// machines returns those of the target's machines that the volume would be attached to.
func (p *Planner) machines(volume *record.Volume, target Target) []table.Machine {
	if target.Pools != nil {
		return p.successors(volume, target)
	}
	to := table.Machine{Type: target.To}
	if to.Shape() != "" {
		return []table.Machine{to}
	}
	if found := p.nearest(volume, func(m table.Machine) bool { return m.Series() == to.Type && m.Shape() != "" }); found != nil {
		return found
	}
	key := succession{p.Today(volume), to.Type}
	if p.inSeries[key] == nil {
		t := p.cluster.Judge.Table
		to.VCPUs = t.Size(t.InSeries(key.old, key.series, false)).VCPUs
		p.inSeries[key] = []table.Machine{to}
	}
	return p.inSeries[key]
}

type succession struct {
	old    table.Machine
	series string
}

// successors returns the new machines of the volume's pools. There are none for one that is pinned to pools that stay.
func (p *Planner) successors(volume *record.Volume, target Target) []table.Machine {
	var machines []table.Machine
	stays := false
	for _, pool := range p.poolsOf(volume) {
		if machine, moves := target.Pools[pool.Pool]; !moves {
			stays = stays || p.attach(volume, pool.Machine) == table.Yes
		} else if !slices.Contains(machines, machine) {
			machines = append(machines, machine)
		}
	}
	inPlan := func(pool string) bool {
		_, moves := target.Pools[pool]
		return moves
	}
	return slices.DeleteFunc(machines, func(machine table.Machine) bool { return stays && p.keptOff(volume, machine.Series(), inPlan) })
}

// poolsOf returns where the volume's workloads can land or, without any such place, where a pod that mounted it would.
func (p *Planner) poolsOf(volume *record.Volume) []*placement.Target {
	var pools []*placement.Target
	for _, use := range volume.Uses {
		pools = append(pools, p.cluster.Reaches[use.Reach].Targets...)
	}
	if slices.ContainsFunc(pools, func(target *placement.Target) bool { return target.Pool != "" }) {
		return pools
	}
	return append(pools, p.siteOf(volume).open...)
}

// site is the pools in a volume's zones.
type site struct {
	machines []table.Machine
	// open holds the pools without a taint, or all if each has one.
	open []*placement.Target
}

func (p *Planner) siteOf(volume *record.Volume) *site {
	key := strings.Join(volume.Zones, ",")
	if p.inZones[key] != nil {
		return p.inZones[key]
	}
	s := new(site)
	var tainted []*placement.Target
	for _, pool := range p.cluster.Pools {
		if !pool.Serves(volume.Zones) {
			continue
		}
		s.machines = including(s.machines, pool.Machine)
		target := &placement.Target{Pool: pool.Name, Machine: pool.Machine}
		if slices.ContainsFunc(pool.Taints, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }) {
			tainted = append(tainted, target)
		} else {
			s.open = append(s.open, target)
		}
	}
	if s.open == nil {
		s.open = tainted
	}
	p.inZones[key] = s
	return s
}

// reach returns the machines that the volume's workloads can land on.
func (p *Planner) reach(volume *record.Volume) []table.Machine {
	var machines []table.Machine
	for _, use := range volume.Uses {
		known, ok := p.reaches[use.Reach]
		if !ok {
			for _, target := range p.cluster.Reaches[use.Reach].Targets {
				known = including(known, target.Machine)
			}
			p.reaches[use.Reach] = known
		}
		if len(volume.Uses) == 1 {
			return known
		}
		for _, machine := range known {
			machines = including(machines, machine)
		}
	}
	return machines
}

// nearest returns the machines that pass a test among those that have the disk; else those in its reach; else those in its zones.
func (p *Planner) nearest(volume *record.Volume, test func(table.Machine) bool) []table.Machine {
	var found []table.Machine
	for _, machines := range [][]table.Machine{volume.AttachedTo, p.reach(volume), p.siteOf(volume).machines} {
		for _, machine := range machines {
			if test(machine) {
				found = append(found, machine)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// Today returns the machine that has the disk or, while none has, the largest that could. It is zero if there is none.
func (p *Planner) Today(volume *record.Volume) table.Machine {
	if volume.Before.Type != "" {
		return volume.Before
	}
	machines := p.nearest(volume, func(machine table.Machine) bool { return p.attach(volume, machine) != table.No })
	if machines == nil {
		return table.Machine{}
	}
	size := p.cluster.Judge.Table.Size
	return slices.MaxFunc(machines, func(a, b table.Machine) int { return cmp.Compare(size(a).VCPUs, size(b).VCPUs) })
}

// limit returns the most that any of the machines delivers from a type of disk. It is zero if that is not known of one.
func (p *Planner) limit(disk table.Disk, machines []table.Machine) table.Speed {
	var most table.Speed
	for _, machine := range machines {
		limit := p.cluster.Judge.Table.Cap(disk, machine)
		if limit == (table.Speed{}) {
			return limit
		}
		most = most.Max(limit)
	}
	return most
}

func including(machines []table.Machine, machine table.Machine) []table.Machine {
	if slices.Contains(machines, machine) {
		return machines
	}
	return append(machines, machine)
}
