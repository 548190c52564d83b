package digest

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// planFinished is how reports call a cluster that is ready and has nothing left to do.
const planFinished result.PlanStatus = "finished"

var planOrder = []result.PlanStatus{result.PlanBlocked, result.PlanUnknown, result.PlanReady, planFinished}

// PlanStatus returns a cluster's status as reports show it.
func PlanStatus(c *result.ClusterPlan) result.PlanStatus {
	if c.Finished {
		return planFinished
	}
	return c.Status
}

// Planned returns the plan's clusters: blocked, then unknown, then ready, then finished.
func (d *Digest) Planned() []*result.ClusterPlan {
	if d.Plan == nil {
		return nil
	}
	clusters := Pointers(d.Plan.Clusters)
	slices.SortStableFunc(clusters, func(a, b *result.ClusterPlan) int {
		return cmp.Compare(slices.Index(planOrder, PlanStatus(a)), slices.Index(planOrder, PlanStatus(b)))
	})
	return clusters
}

// PlanCounts says what stands in the way of a cluster's move.
func PlanCounts(c *result.ClusterPlan) string {
	counts := Count(c.BlockedVolumes, "volume") + " would break, " + Number(c.MigrateGiB) + " GiB to migrate"
	if c.IdleToMove > 0 {
		counts += ", " + Count(c.IdleToMove, "idle claim") + " to move"
	}
	if unjudged := c.UnknownVolumes - c.UnusedClaims; unjudged > 0 {
		counts += ", " + Count(unjudged, "volume") + " could not be judged"
	}
	if c.UnusedClaims > 0 {
		counts += ", " + Count(c.UnusedClaims, "claim") + " with no workload may not attach"
	}
	return counts
}

// PlanMoves says which pools of a cluster change, and to what.
func PlanMoves(c *result.ClusterPlan) []string {
	var moves []string
	for _, m := range c.Moves {
		moves = append(moves, m.Pool+" from "+m.From+" to "+m.To)
	}
	return moves
}

// PoolIdentities says what a compromised node of one pool could reach.
type PoolIdentities struct {
	Place, Pool string
	Nodes       int
	// Most is the largest number of verified accounts on one node.
	Most                 int
	Accounts, Unverified []string
}

// Identities sums up the node identities by pool, the most exposed first.
func (d *Digest) Identities() []PoolIdentities {
	type key struct {
		result.Place
		pool string
	}
	var pools []PoolIdentities
	for _, nodes := range Group(Pointers(d.NodeIdentities), func(n *result.NodeIdentity) key { return key{n.Place, n.NodePool} }) {
		pool := PoolIdentities{Place: Place(nodes[0].Place), Pool: cmp.Or(nodes[0].NodePool, "(none)"), Nodes: len(nodes)}
		for _, node := range nodes {
			pool.Most = max(pool.Most, len(node.Accounts))
			pool.Accounts = append(pool.Accounts, node.Accounts...)
			pool.Unverified = append(pool.Unverified, node.Unverified...)
		}
		slices.Sort(pool.Accounts)
		slices.Sort(pool.Unverified)
		pool.Accounts, pool.Unverified = slices.Compact(pool.Accounts), slices.Compact(pool.Unverified)
		pools = append(pools, pool)
	}
	slices.SortStableFunc(pools, func(a, b PoolIdentities) int { return cmp.Compare(b.Most, a.Most) })
	return pools
}
