package digest

import (
	"cmp"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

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
