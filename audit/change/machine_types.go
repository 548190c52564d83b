package change

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// longestPoolName is GKE's limit.
const longestPoolName = 40

// MachineTypes gives node pools another machine type.
type MachineTypes struct {
	// To is a machine type, or a bare series that keeps each pool's size. It is in lower case.
	To string
	// Pools names the pools that move. Empty means all.
	Pools []string
	// Beside adds the new pools and keeps the old ones.
	Beside bool
}

// Move is one pool and the pool that takes over from it, which keeps its zones, labels, taints and boot disk.
type Move struct{ From, To inventory.Pool }

// Moves returns the cluster's pools that move. Autopilot's never do.
func (m MachineTypes) Moves(cluster *inventory.Cluster) []Move {
	if cluster.GKE != nil && cluster.GKE.Autopilot {
		return nil
	}
	pools := placement.Pools(cluster, table.Builtin())
	taken := map[string]bool{}
	for _, pool := range pools {
		taken[pool.Name] = true
	}
	var moves []Move
	for _, pool := range pools {
		if len(m.Pools) > 0 && !slices.Contains(m.Pools, pool.Name) {
			continue
		}
		move := Move{From: pool.Config(), To: pool.Config()}
		move.To.MachineType = m.machineType(pool.Machine)
		series := table.Machine{Type: move.To.MachineType}.Series()
		if series != pool.Machine.Series() {
			move.To.Accelerators = nil
		}
		if m.Beside {
			move.To.Name = freeName(pool.Name, series, taken)
		}
		moves = append(moves, move)
	}
	return moves
}

// Apply implements Change.
func (m MachineTypes) Apply(cluster *inventory.Cluster) (*inventory.Cluster, []Unknown) {
	provisioned := len(m.Pools) == 0
	for _, move := range m.Moves(cluster) {
		cluster, provisioned = AddPool(cluster, move.To), provisioned || move.From.AutoProvisioned
	}
	if provisioned && cluster.GKE != nil && cluster.GKE.AutoProvisioning != nil {
		cluster = new(*cluster)
		cluster.GKE = new(*cluster.GKE)
		cluster.GKE.AutoProvisioning = new(*cluster.GKE.AutoProvisioning)
		cluster.GKE.AutoProvisioning.Series = m.To
	}
	return cluster, nil
}

// freeName returns a name like db-n4 that no pool has, and marks it as taken.
func freeName(old, series string, taken map[string]bool) string {
	for n, suffix := 2, "-"+series; ; n++ {
		name := strings.TrimRight(old[:max(0, min(len(old), longestPoolName-len(suffix)))], "-") + suffix
		if !taken[name] {
			taken[name] = true
			return name
		}
		suffix = "-" + series + "-" + strconv.Itoa(n)
	}
}

func (m MachineTypes) machineType(old table.Machine) string {
	to := table.Machine{Type: m.To}
	class, _, _ := strings.Cut(old.Shape(), "-")
	size := table.Builtin().Size(old)
	switch {
	case to.Shape() != "" || size.VCPUs == 0:
		return to.Type
	case to.Series() == old.Series():
		return old.Type
	case class == "custom":
		return to.Type + "-" + old.Shape()
	case class != "highmem" && class != "highcpu":
		class = "standard"
	}
	return fmt.Sprintf("%s-%s-%d", to.Type, class, size.VCPUs)
}
