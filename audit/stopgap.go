package audit

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// offerStopgaps gives each pool that exposes a workload a taint, or the reason why it gets none.
// Rows holds the cluster's pools. All the taints can be set together.
func (c *conclusion) offerStopgaps(cluster *judge.Cluster, rows []result.NodePool) {
	if cluster.PoolUse == nil {
		return
	}
	exposing, helped := exposingPools(cluster)
	if len(exposing) == 0 {
		return
	}
	needs, unknown, spare := poolNeeds(cluster), c.whyNeedsAreUnknown(cluster), cluster.PoolUse.Spare
	// Pods cannot go to a pool that is closed: cordoned, or tainted by an earlier stopgap.
	closed := new(big.Int)
	for i, pool := range cluster.Pools {
		if len(pool.Cordoned) > 0 {
			closed.SetBit(closed, i, 1)
		}
	}
	for i, pool := range cluster.Pools {
		if !exposing.Has(pool.Name) {
			continue
		}
		stopgap, taint := new(result.Stopgap), record.KeepOffTaint(pool.Machine.Series())
		switch {
		case cluster.Autopilot || slices.Contains(cluster.PoolUse.Managed, pool.Name):
			stopgap.Withheld = "GKE manages this pool, and would create another"
		case unknown != "":
			stopgap.Withheld = unknown
		case !helped.Has(pool.Name):
			stopgap.Withheld = "the exposed workloads would tolerate it"
		case slices.ContainsFunc(pool.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }):
			stopgap.Withheld = "the pool has a " + taint.Key + " taint, which the exposed workloads tolerate"
		default:
			if stopgap.Withheld = neededBy(needs, i, closed); stopgap.Withheld == "" {
				spare, stopgap.Withheld = makeRoom(needs, i, closed, spare)
			}
		}
		if stopgap.Withheld == "" {
			stopgap.Command, stopgap.Terraform = fix.NewWriter(cluster.Key, cluster.Context).KeepOff(pool), fix.KeepOffBlock(pool)
			closed.SetBit(closed, i, 1)
		}
		rows[i].Stopgap = stopgap
	}
}

// exposingPools returns the pools that refuse a disk of a workload that can land there, and those of them where a taint would stop one.
func exposingPools(cluster *judge.Cluster) (exposing, helped sets.Set[string]) {
	type seenKey struct {
		outlook  *judge.Outlook
		tolerant bool
	}
	exposing, helped = sets.New[string](), sets.New[string]()
	tolerant, seen := sets.New(cluster.PoolUse.Tolerant...), sets.New[seenKey]()
	for _, volume := range cluster.Volumes {
		for _, use := range volume.Uses {
			key := seenKey{cluster.Outlook(volume, use), tolerant.Has(use.Workload)}
			if seen.Has(key) {
				continue
			}
			seen.Insert(key)
			for _, target := range key.outlook.Refusing {
				exposing.Insert(target.Pool)
				if !key.tolerant {
					helped.Insert(target.Pool)
				}
			}
		}
	}
	return exposing.Delete(""), helped
}

func (c *conclusion) whyNeedsAreUnknown(cluster *judge.Cluster) string {
	switch {
	case !cluster.Listed:
		return "the pool's settings were not read, so a command could drop its other taints"
	case len(c.view.Namespaces) > 0:
		return "a workload in another namespace may need this pool"
	case slices.ContainsFunc(slices.Collect(maps.Values(workload.Sources)), func(s inventory.Source) bool { return !cluster.Reads.Whole(s) }):
		return "not all workloads were read, and one of them may need this pool"
	}
	return ""
}

// poolNeeds returns the needs of all workloads, with and without disks. A workload whose pods differ has several.
func poolNeeds(cluster *judge.Cluster) []record.Need {
	numbers := map[string]int{}
	for i, pool := range cluster.Pools {
		numbers[pool.Name] = i
	}
	tolerant := sets.New(cluster.PoolUse.Tolerant...)
	running := map[int][]record.Running{}
	for _, each := range cluster.PoolUse.Running {
		running[each.Workload] = append(running[each.Workload], each)
	}
	var needs []record.Need
	for i, w := range cluster.Workloads {
		if tolerant.Has(i) {
			continue
		}
		// One volume stands for all that fare the same across a reach.
		disks := map[int]map[*judge.Outlook]*record.Volume{}
		for volume, use := range cluster.UsesOf(i) {
			if disks[use.Reach] == nil {
				disks[use.Reach] = map[*judge.Outlook]*record.Volume{}
			}
			disks[use.Reach][cluster.Outlook(volume, use)] = volume
		}
		for _, reach := range slices.Sorted(maps.Keys(disks)) {
			volumes := disks[reach]
			need, ok := record.NeedOf(cluster.Reaches[reach], numbers, func(target *placement.Target) bool {
				for _, volume := range volumes {
					if cluster.Attach(volume, target).Answer != table.Yes {
						return false
					}
				}
				return true
			})
			if ok {
				need.First, need.Workloads = strings.Replace(w.String(), "/", " "+w.Namespace+"/", 1), 1
				need.Running, running[i] = running[i], nil
				needs = append(needs, need)
			}
		}
	}
	return append(needs, cluster.PoolUse.Diskless...)
}

// neededBy names the workloads that would have nowhere to run if this pool were closed too. It is empty when there are none.
func neededBy(needs []record.Need, pool int, closed *big.Int) string {
	var first, last string
	var open big.Int
	workloads := 0
	for _, need := range needs {
		if need.Reached.Bit(pool) == 0 || need.First == last || open.AndNot(need.Usable, closed).SetBit(&open, pool, 0).Sign() != 0 {
			continue
		}
		if first == "" {
			first = need.First
		}
		workloads, last = workloads+need.Workloads, need.First
	}
	switch workloads {
	case 0:
		return ""
	case 1:
		return first + " needs this pool"
	}
	return fmt.Sprintf("%s and %d more need this pool", first, workloads-1)
}

// makeRoom gives the pool's pods room in the other open pools, and returns what is spare then. If there is too little, it says for whom.
func makeRoom(needs []record.Need, pool int, closed *big.Int, spare []placement.Load) ([]placement.Load, string) {
	left := slices.Clone(spare)
	for _, need := range needs {
		for _, running := range need.Running {
			if running.Pool != pool || need.Reached.Bit(pool) == 0 {
				continue
			}
			pods := running.Pods
			each := placement.Load{MilliCPU: running.MilliCPU / pods, MiB: running.MiB / pods, Pods: 1}
			for other := range left {
				for ; pods > 0 && other != pool && need.Usable.Bit(other) > closed.Bit(other) && left[other].Holds(each); pods-- {
					left[other] = left[other].Plus(each, -1)
				}
			}
			if pods > 0 {
				return spare, "the other pools have no room for the pods of " + need.First + ", and cannot grow enough"
			}
		}
	}
	return left, ""
}
