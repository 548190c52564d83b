package programme

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// GKE's boot disk, where a pool names none.
const (
	defaultBootType = "pd-balanced"
	defaultBootGiB  = 100
)

// PoolMoves returns the cluster's pools that move. One that the new series cannot replace is left out.
func PoolMoves(cluster *inventory.Cluster, to change.MachineTypes, t *table.Table) []record.PoolMove {
	nodes := map[string]int64{}
	for _, node := range cluster.Nodes {
		nodes[node.Labels[placement.PoolLabel]]++
	}
	moves, _ := to.Moves(cluster)
	var pools []record.PoolMove
	for _, move := range moves {
		if len(placement.Lacks(move.To, t, cluster.Project)) > 0 {
			continue
		}
		pool := record.PoolMove{
			From: table.Machine{Type: move.From.MachineType}, To: table.Machine{Type: move.To.MachineType},
			Zones: move.To.Zones, Spot: move.To.Spot || move.To.Preemptible, Nodes: nodes[move.From.Name], Created: nodes[move.To.Name],
			BootDiskGiB: cmp.Or(move.To.BootDiskGiB, defaultBootGiB),
		}
		pool.BootDiskType = migration.TypeOn(t, cmp.Or(move.To.BootDiskType, defaultBootType), pool.To)
		if pool.Nodes == 0 && !cluster.Reads.Whole(inventory.Nodes) {
			pool.Nodes, pool.NodesUnread = move.From.InitialNodes*int64(len(move.From.Zones)), true
		}
		// Smaller machines need more nodes, for as many vCPUs in all.
		pool.NewNodes = pool.Nodes
		if had, has := int64(t.Size(pool.From).VCPUs), int64(t.Size(pool.To).VCPUs); 0 < has && has < had {
			pool.NewNodes = (pool.Nodes*had + has - 1) / has
		}
		pools = append(pools, pool)
	}
	return pools
}

// machines prices the pools of some clusters. Spot prices change too often for a table.
func (b *Builder) machines(clusters []*Cluster) result.Machines {
	prices := b.table.Prices
	sum, discounted := result.Machines{PriceDate: prices.MachinesDate}, map[string]bool{}
	for _, c := range clusters {
		for _, pool := range c.pools {
			sum.Pools, sum.Nodes = sum.Pools+1, sum.Nodes+int(pool.Nodes)
			from, to := b.table.MachineMonthly(pool.From), b.table.MachineMonthly(pool.To)
			if from == 0 || to == 0 || pool.Spot || pool.NodesUnread {
				sum.Unpriced++
				continue
			}
			from, to = from*float64(pool.Nodes), to*float64(pool.NewNodes)
			sum.FromUSDMonth, sum.ToUSDMonth = sum.FromUSDMonth+from, sum.ToUSDMonth+to
			had, has := prices.Machines[pool.From.Series()].Sustained, prices.Machines[pool.To.Series()].Sustained
			if had > has && from > 0 {
				sum.DiscountUSDMonth += from * (had - has)
				discounted[fmt.Sprintf("%.0f%% on %s", had*100, strings.ToUpper(pool.From.Series()))] = true
			}
		}
	}
	if len(discounted) > 0 {
		sum.Discount = "The move loses a sustained-use discount of up to " + words.List(sortedKeys(discounted))
	}
	for _, usd := range []*float64{&sum.FromUSDMonth, &sum.ToUSDMonth, &sum.DiscountUSDMonth} {
		*usd = result.Cents(*usd)
	}
	return sum
}

// commitments looks beyond each pool's own project, since a billing account may share a commitment among all of its own.
func (b *Builder) commitments() []result.Commitment {
	left := map[[2]string]bool{}
	for _, c := range b.clusters {
		for _, pool := range c.pools {
			if series := pool.From.Series(); series != pool.To.Series() {
				left[[2]string{inventory.RegionOf(c.place.Location), series}] = true
			}
		}
	}
	var all []result.Commitment
	for _, id := range sortedKeys(b.projects) {
		for _, c := range b.projects[id].Planning.Commitments {
			if left[[2]string{c.Region, c.Series}] {
				all = append(all, result.Commitment{
					Project: id, Region: c.Region, Name: c.Name, Series: c.Series, VCPUs: c.VCPUs, Ends: c.Ends, AutoRenew: c.AutoRenew,
				})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b result.Commitment) int { return b.Ends.Compare(a.Ends) })
	return all
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
