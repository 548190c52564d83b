package change

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// longestPoolName is GKE's limit.
const longestPoolName = 40

// successorName returns the nth name for the pool that takes over from another: db-n4, db-n4-2, and so on.
func successorName(old, to string, n int) string {
	suffix := "-" + table.Machine{Type: to}.Series()
	if n > 1 {
		suffix += "-" + strconv.Itoa(n)
	}
	return strings.TrimRight(old[:max(0, min(len(old), longestPoolName-len(suffix)))], "-") + suffix
}

// SuccessorName returns the name that marks a pool as the one that takes over.
func (m Succession) SuccessorName() string { return successorName(m.From.Name, m.To.MachineType, 1) }

// freeName returns the first such name that no pool has, and marks it as taken.
func freeName(old, to string, taken map[string]bool) string {
	for n := 1; ; n++ {
		if name := successorName(old, to, n); !taken[name] {
			taken[name] = true
			return name
		}
	}
}

// namedAfter reports whether a name is one that freeName gives.
func namedAfter(name, old, to string) bool {
	n, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	return name == successorName(old, to, n)
}

// successorsOf finds the pools that were already made to take over from old ones. Each takes over from one:
// the pool that it is named after, else one of its size that it is like, else a smaller one.
func successorsOf(cluster *inventory.Cluster, pools []*placement.Pool, targets map[*placement.Pool]string) map[*placement.Pool]*placement.Pool {
	wanted := map[*placement.Pool]inventory.Pool{}
	for _, pool := range pools {
		if to := targets[pool]; to != "" && !has(pool, to) && !pool.AutoProvisioned {
			wanted[pool] = resized(pool, to)
		}
	}
	size, stateless := table.Builtin().Size, statelessPools(cluster)
	byName := func(old, next *placement.Pool) bool { return namedAfter(next.Name, old.Name, targets[old]) }
	sameSize := func(old, next *placement.Pool) bool {
		// A taint of its own may be there to keep unmoved workloads off. With labels or tenants of its own, it has another purpose.
		return next.Machine.Type == wanted[old].MachineType && isLike(next, old) &&
			(len(ExtraTaints(old.Pool, next.Pool)) == 0 || maps.Equal(old.Labels, next.Labels) && !stateless[next.Name])
	}
	larger := func(old, next *placement.Pool) bool {
		ownTaint := slices.ContainsFunc(ExtraTaints(old.Pool, next.Pool), func(t corev1.Taint) bool { return t.Key != record.KeepOffKey })
		least, own := size(table.Machine{Type: wanted[old].MachineType}), size(next.Machine)
		return own.VCPUs >= least.VCPUs && own.GiB >= least.GiB && isLike(next, old) && !ownTaint
	}
	successors, used := map[*placement.Pool]*placement.Pool{}, map[*placement.Pool]bool{}
	for _, matches := range []func(old, next *placement.Pool) bool{byName, sameSize, larger} {
		for _, old := range pools {
			if _, moves := wanted[old]; !moves || successors[old] != nil {
				continue
			}
			i := slices.IndexFunc(pools, func(next *placement.Pool) bool {
				_, moves := wanted[next]
				return !moves && !used[next] && !next.AutoProvisioned && has(next, targets[old]) && matches(old, next)
			})
			if i >= 0 {
				successors[old], used[pools[i]] = pools[i], true
			}
		}
	}
	return successors
}

// statelessPools tells, for each pool that runs workloads, whether none of them has a claim. No move of data put those there.
func statelessPools(cluster *inventory.Cluster) map[string]bool {
	poolOf, stateless := map[string]string{}, map[string]bool{}
	for _, node := range cluster.Nodes {
		poolOf[node.Name] = node.Labels[placement.PoolLabel]
	}
	for _, pod := range cluster.Pods {
		if pool := poolOf[pod.Spec.NodeName]; pool != "" && !goesWithNode(pod) {
			soFar, seen := stateless[pool]
			stateless[pool] = (soFar || !seen) && len(claimsOf(pod.Namespace, &pod.Spec)) == 0
		}
	}
	return stateless
}

// isLike reports whether a pool offers what the old one does, apart from its machines.
func isLike(next, old *placement.Pool) bool {
	for key, value := range old.Labels {
		if next.Labels[key] != value {
			return false
		}
	}
	return !next.Parked && !next.Failing() && sets.New(next.Zones...).HasAll(old.Zones...) && len(ExtraTaints(next.Pool, old.Pool)) == 0 &&
		next.Spot == old.Spot && next.Preemptible == old.Preemptible && next.Sandbox == old.Sandbox &&
		next.Machine.GPU == old.Machine.GPU && (next.LocalSSDs.Total() > 0 || old.LocalSSDs.Total() == 0)
}

// ExtraTaints returns the taints that keep pods off the next pool, which a user gave to that and not to the old one.
func ExtraTaints(old, next inventory.Pool) []corev1.Taint {
	return without(next.Taints, func(taint corev1.Taint) bool {
		return placement.OwnedByGKE(taint.Key) || taint.Effect == corev1.TaintEffectPreferNoSchedule ||
			slices.ContainsFunc(old.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) && own.Value == taint.Value })
	})
}
