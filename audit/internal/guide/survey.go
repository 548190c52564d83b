// Package guide lists the steps that are left of a cluster's move to new machines, from whatever stage it is at.
// The new pools always come beside the old ones, so that no pod is ever where its disk does not attach.
package guide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Survey is what a cluster's objects say of its move. It is kept when they are dropped.
type Survey struct {
	Pools []*Pool
	// Moved holds the pools that have the new machines already.
	Moved []inventory.Pool
	// Crowded names the nodes that hold more disks than their new machine attaches.
	Crowded []string

	// leaving holds the pools that the steps delete, and created names those that they create, or extend to another zone.
	leaving map[string]*Pool
	created map[string]bool
	// exposed gives, for a workload with disks, the series of the pools still to be created that it could land on.
	exposed  map[name][]string
	stranded []stranded
	// placed holds the workloads whose placement no runbook changes: JupyterHubs, and those of an operator that is paused.
	placed map[name]*fix.Placement
	// oversized holds those of the stranded whose pods mount more disks than the new machines attach.
	oversized map[name]bool
}

// Pool is an old pool on its way out.
type Pool struct {
	change.Succession
	// HeldBy names what cannot run without it today. Steps fills it.
	HeldBy []string

	// lacks says why its successor cannot be created.
	lacks []string
	// nodes is how many it has, or -1 if that is not known. Described is set when all its settings were read.
	nodes     int
	described bool
	// daemons names the DaemonSets that run on it, and would not on its successor.
	daemons []string
	// needsNodes is what the successor must have in each zone, and mostNodes what it can. NotRunning is its status, if that is in the way.
	needsNodes, mostNodes int64
	notRunning            string
	// namedBy holds the ComputeClasses that name it.
	namedBy    []string
	classRules []classRule
	// needsHands is set when no command frees it of something in HeldBy.
	needsHands bool
}

// stranded is a workload that has a place today, and none once the old pools are gone.
type stranded struct {
	*record.Workload
	pools []*Pool
	// pin is what gives it a place again. It is nil if no pin would.
	pin *corev1.NodeSelectorRequirement
	// tolerations is set, to all that it then needs, when its successors are on Arm.
	tolerations []corev1.Toleration
	// onlyVolumes is set when a pin would do, were it not for its volumes.
	onlyVolumes bool
}

type name struct{ namespace, workload string }

func nameOf(w *record.Workload) name { return name{w.Namespace, w.String()} }

// Look surveys a cluster, given where its workloads can run today.
func Look(index *linked.Index, today *storage.Model, to change.MachineTypes, now time.Time) *Survey {
	cluster, options := index.Cluster, today.Engine.Options
	s := &Survey{leaving: map[string]*Pool{}, created: map[string]bool{}, exposed: map[name][]string{}, oversized: map[name]bool{}}
	s.placed = map[name]*fix.Placement{}
	moves, moved := to.Moves(cluster)
	if s.Moved = moved; len(moves) == 0 {
		return s
	}
	end := new(*cluster)
	end.Pods = nil // Where they run today does not matter there, so none need be drained.
	pools := map[string]*placement.Pool{}
	for _, pool := range index.Pools {
		pools[pool.Name] = pool
	}
	for _, move := range moves {
		live := pools[move.From.Name]
		// A team that keeps its new pools closed needs no pins, as long as the next ones are closed too.
		series := table.Machine{Type: move.To.MachineType}.Series()
		if !move.Exists && slices.ContainsFunc(index.Pools, func(p *placement.Pool) bool { return record.ClosedByTaint(p.Machine, p.Taints, series) }) {
			move.To.Taints = append(slices.Clip(move.To.Taints), record.KeepOffTaint(series))
		}
		pool := &Pool{Succession: move, nodes: -1, described: !live.FromNodes && cluster.Project.Reads.Holds(inventory.Clusters, 2)}
		if pool.described && !cluster.Project.Reads.Holds(inventory.Clusters, 3) {
			pool.To.Settings.Others = append(slices.Clip(pool.To.Settings.Others), "whatever this snapshot is too old to hold, such as containerdConfig")
		}
		if s.Pools = append(s.Pools, pool); cluster.Reads.Whole(inventory.Nodes) {
			pool.nodes = len(live.Nodes)
		}
		if !move.Exists {
			pool.lacks = placement.Lacks(move.To, options.Table, cluster.Project)
		}
		if len(pool.lacks) > 0 || move.From.AutoProvisioned {
			continue
		}
		s.leaving[move.From.Name], s.created[move.To.Name] = pool, !move.Exists || pool.lacksZones() || pools[move.To.Name].Parked
		if end = change.RemovePool(end, move.From.Name); !move.Exists || len(pool.extraTaints()) > 0 || s.created[move.To.Name] {
			end = change.AddPool(end, pool.opened())
		}
		pool.noteLocalVolumes(index, live.Nodes)
		pool.noteComputeClasses(index)
		pool.noteSuccessor(index, today.Engine, live, pools[move.To.Name])
	}
	s.noteCrowded(index)
	end.Pods = cluster.Pods
	s.compare(today, storage.Place(linked.NewIndex(end, options.Table), options, now))
	return s
}

// Target gives the machine that each pool of the plan will have.
func (s *Survey) Target() migration.Target {
	machines := map[string]table.Machine{}
	for _, pool := range s.Pools {
		machines[pool.From.Name] = pool.machine()
	}
	// Without these, the volumes of a half-moved workload, which is pinned to them, would be no part of the plan.
	for _, pool := range s.Moved {
		machines[pool.Name] = table.Machine{Type: pool.MachineType}
	}
	return migration.Target{Pools: machines}
}

func (p *Pool) machine() table.Machine { return table.Machine{Type: p.To.MachineType} }

func (p *Pool) extraTaints() []corev1.Taint { return change.ExtraTaints(p.From, p.To) }

// taintedForArm reports whether GKE gives the successor the taint of Arm nodes.
func (p *Pool) taintedForArm(t *table.Table) bool {
	row, _ := t.Row(p.machine())
	return row.Arm && !p.To.NoArchTaint
}

func (p *Pool) lacksZones() bool { return !sets.New(p.To.Zones...).HasAll(p.From.Zones...) }

// opened returns the successor in all the old pool's zones, and without the taints that keep unmoved workloads off it.
func (p *Pool) opened() inventory.Pool {
	next, extra := p.To, p.extraTaints()
	next.InitialNodes = max(next.InitialNodes, p.From.InitialNodes)
	next.Zones = sets.List(sets.New(next.Zones...).Insert(p.From.Zones...))
	next.Taints = slices.DeleteFunc(slices.Clone(next.Taints), func(taint corev1.Taint) bool { return slices.Contains(extra, taint) })
	return next
}

func (s *Survey) noteCrowded(index *linked.Index) {
	machines := map[string]table.Machine{}
	for _, pool := range s.Pools {
		machines[pool.From.Name] = pool.machine()
	}
	for node, slots := range index.Slots() {
		if machine, ok := machines[node.Target().Pool]; ok {
			if used, room, fits := slots.Room(index.Table, machine); !fits {
				s.Crowded = append(s.Crowded, fmt.Sprintf("node %s holds %d disks, and %s takes %d", node.Name, used, machine.Type, room))
			}
		}
	}
	slices.Sort(s.Crowded)
}

// compare sets where each workload can run today against where it could with the new pools alone.
func (s *Survey) compare(today, end *storage.Model) {
	type key struct{ kind, namespace, name string }
	later, pods := map[key]*workload.Workload{}, map[*workload.Workload][]*storage.Pod{}
	for _, w := range end.Workloads {
		later[key{w.Kind, w.Meta.Namespace, w.Meta.Name}] = w
	}
	for i := range end.Pods {
		pod := &end.Pods[i]
		pods[pod.Workload] = append(pods[pod.Workload], pod)
		s.notePlacement(end, pod)
		for _, pool := range s.Pools {
			reaches := slices.ContainsFunc(pod.Reach.Targets, func(target *placement.Target) bool { return target.Pool == pool.To.Name })
			if id := nameOf(end.Record(pod.Workload)); reaches && s.created[pool.To.Name] && placement.Tolerates(pod.Spec().Tolerations, pool.extraTaints()) {
				s.exposed[id] = append(s.exposed[id], pool.machine().Series())
			}
		}
	}
	nowhere := func(reach *placement.Reach) bool { return len(reach.Targets) == 0 && !reach.Open }
	oversized := func(pod *storage.Pod) bool {
		_, _, over := end.Oversized(pod)
		return over
	}
	for _, now := range today.Workloads {
		switch w := later[key{now.Kind, now.Meta.Namespace, now.Meta.Name}]; {
		case w == nil:
		case w.Kind == "DaemonSet" && !storage.GKEsOwn(w):
			s.noteDaemon(w, today.Targets(now), end.Targets(w))
		case slices.ContainsFunc(pods[w], oversized):
			if pools := s.leavingAmong(today.Targets(now)); len(pools) > 0 {
				s.stranded = append(s.stranded, stranded{Workload: end.Record(w), pools: pools})
				s.oversized[nameOf(end.Record(w))] = true
			}
		case storage.NeedsAnotherNode(w) && slices.ContainsFunc(end.Reaches(w), nowhere):
			if pools := s.leavingAmong(today.Targets(now)); len(pools) > 0 {
				s.noteStranded(end, w, pods[w], pools)
			}
		}
	}
}

// notePlacement finds what a pod whose placement is set elsewhere lacks to run on the new pools.
func (s *Survey) notePlacement(end *storage.Model, pod *storage.Pod) {
	w := end.Record(pod.Workload)
	if op := operator.Of(w.Owner); !w.OneClaimEach() && (op == nil || op.Pause == "") {
		return
	}
	if s.placed[nameOf(w)] == nil {
		s.placed[nameOf(w)] = &fix.Placement{Reaches: true}
	}
	p := s.placed[nameOf(w)]
	p.Reaches = p.Reaches && len(end.Engine.Reach(pod.Placed(), nil).Targets) > 0
	for _, pool := range s.Pools {
		taints := pool.extraTaints()
		if pool.taintedForArm(end.Engine.Table) {
			taints = append(taints, placement.ArmTaint)
		}
		for _, taint := range taints {
			if !placement.Tolerates(slices.Concat(pod.Spec().Tolerations, p.Tolerations), []corev1.Taint{taint}) {
				if p.Tolerations == nil {
					p.Tolerations = placement.OwnTolerations(pod.Spec())
				}
				p.Reaches, p.Tolerations = false, append(p.Tolerations, placement.TolerationOf(taint))
			}
		}
	}
}

func (s *Survey) leavingAmong(targets []*placement.Target) []*Pool {
	var pools []*Pool
	met := map[*Pool]bool{}
	for _, target := range targets {
		if pool := s.leaving[target.Pool]; pool != nil && !met[pool] {
			pools, met[pool] = append(pools, pool), true
		}
	}
	return pools
}

func (s *Survey) noteDaemon(w *workload.Workload, today, end []*placement.Target) {
	for _, pool := range s.leavingAmong(today) {
		if !slices.ContainsFunc(end, func(target *placement.Target) bool { return target.Pool == pool.To.Name }) {
			pool.daemons = append(pool.daemons, w.Meta.Namespace+"/"+w.Meta.Name)
		}
	}
}

// noteStranded tries the workload on the successors of its pools, pinned as it is today: by pool, or by series.
func (s *Survey) noteStranded(end *storage.Model, w *workload.Workload, pods []*storage.Pod, pools []*Pool) {
	pin, byPool := placement.In(placement.FamilyLabel), placement.Selects(w.Spec, placement.PoolLabel)
	for _, pool := range pools {
		value := pool.machine().Series()
		if byPool {
			pin.Key, value = placement.PoolLabel, pool.To.Name
		}
		if !slices.Contains(pin.Values, value) {
			pin.Values = append(pin.Values, value)
		}
	}
	pinned := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pin}}}}
	spec, found := placement.Unpinned(w.Spec), stranded{Workload: end.Record(w), pools: pools}
	if slices.ContainsFunc(pools, func(pool *Pool) bool { return pool.taintedForArm(end.Engine.Table) }) &&
		!placement.Tolerates(spec.Tolerations, []corev1.Taint{placement.ArmTaint}) {
		spec.Tolerations = append(spec.Tolerations, placement.TolerationOf(placement.ArmTaint))
		found.tolerations = placement.OwnTolerations(spec)
	}
	unpinned := end.Engine.Pod(w.Meta.Namespace, spec, false)
	fitsWith := func(volumes ...*corev1.NodeSelector) bool {
		return len(end.Engine.Reach(unpinned, append(volumes, pinned)).Targets) > 0
	}
	if found.onlyVolumes = fitsWith(); found.onlyVolumes && end.ComputeClassOf(w) == "" &&
		!slices.ContainsFunc(pods, func(pod *storage.Pod) bool { return !fitsWith(pod.Constraints()...) }) {
		found.pin = &pin
	}
	s.stranded = append(s.stranded, found)
}
