package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// MachineTypes gives node pools other machine types. Each target is a machine type, or a bare series that keeps
// the pool's size, in lower case.
type MachineTypes struct {
	// To is the target of the pools named in Pools or, with none named, of all. It may be empty.
	To    string
	Pools []string
	// ByPool gives pools a target of their own.
	ByPool map[string]string
	// Beside adds the new pools and keeps the old ones.
	Beside bool
}

// Succession is an old pool, and the pool that takes over from it.
type Succession struct {
	From inventory.Pool
	// To has a name of its own. Unless it Exists, it is like From in all else but the machine type.
	To     inventory.Pool
	Exists bool
}

// Targets lists the targets as --to takes them.
func (m MachineTypes) Targets() string { return m.list(m.To) }

// String is like Targets, and also names the pools that To is for.
func (m MachineTypes) String() string {
	return m.list(strings.TrimPrefix(strings.Join(m.Pools, ",")+"="+m.To, "="))
}

func (m MachineTypes) list(general string) string {
	var targets []string
	if m.To != "" {
		targets = append(targets, general)
	}
	for _, pool := range slices.Sorted(maps.Keys(m.ByPool)) {
		targets = append(targets, pool+"="+m.ByPool[pool])
	}
	return strings.Join(targets, ",")
}

// named yields the target of each pool that is named.
func (m MachineTypes) named() map[string]string {
	targets := map[string]string{}
	for _, pool := range m.Pools {
		targets[pool] = m.To
	}
	maps.Copy(targets, m.ByPool)
	return targets
}

// Absent returns a pool that is named but is not among these, and has no successor among them either, or "".
func (m MachineTypes) Absent(pools []string) string {
	named := m.named()
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !slices.ContainsFunc(pools, func(pool string) bool { return pool == name || namedAfter(pool, name, named[name]) }) {
			return name
		}
	}
	return ""
}

// target returns where a pool is to go, or "". The successor of a named pool shares its target,
// so that the same flags hold from the first step to the last.
func (m MachineTypes) target(pool *placement.Pool) string {
	named := m.named()
	if to, ok := named[pool.Name]; ok {
		return to
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if to := named[name]; has(pool, to) && namedAfter(pool.Name, name, to) {
			return to
		}
	}
	if len(m.Pools) > 0 {
		return ""
	}
	return m.To
}

// has reports whether the pool has the target's machines.
func has(pool *placement.Pool, to string) bool {
	return pool.Machine.Type == to || pool.Machine.Series() == to
}

// Moves returns the cluster's pools that move, and those that have the new machines already. Autopilot's are neither.
func (m MachineTypes) Moves(cluster *inventory.Cluster) (moves []Succession, moved []inventory.Pool) {
	if cluster.GKE != nil && cluster.GKE.Autopilot {
		return nil, nil
	}
	pools := placement.Pools(cluster, table.Builtin())
	targets, taken := map[*placement.Pool]string{}, map[string]bool{}
	for _, pool := range pools {
		targets[pool], taken[pool.Name] = m.target(pool), true
	}
	successors := successorsOf(cluster, pools, targets)
	succeeds := map[*placement.Pool]bool{}
	for _, next := range successors {
		succeeds[next] = true
	}
	for _, pool := range pools {
		switch to, next := targets[pool], successors[pool]; {
		case succeeds[pool] || to != "" && has(pool, to):
			moved = append(moved, pool.Config())
		case next != nil:
			moves = append(moves, Succession{From: pool.Config(), To: next.Config(), Exists: true})
		case to != "":
			next := resized(pool, to)
			next.Name = freeName(pool.Name, to, taken)
			moves = append(moves, Succession{From: pool.Config(), To: next})
		}
	}
	return moves, moved
}

// resized returns the pool with the target's machine type. It still asks for its GPUs and Local SSD, whether or not that has them.
func resized(pool *placement.Pool, to string) inventory.Pool {
	next, t := pool.Config(), table.Builtin()
	next.MachineType = to
	if target := (table.Machine{Type: to}); target.Shape() == "" {
		next.MachineType = t.InSeries(pool.Machine, to, next.LocalSSDs.Total() > 0 || pool.Machine.HasLocalSSD()).Type
	}
	if row, _ := t.Row(pool.Machine); len(next.Accelerators) == 0 && row.BuiltIn != "" && len(row.Accelerators) > 0 &&
		pool.Machine.Series() != (table.Machine{Type: to}).Series() {
		next.Accelerators = []inventory.Accelerator{{Type: row.Accelerators[0], Count: int64(max(pool.Machine.Devices(), 1))}}
	}
	if pool.Machine.HasLocalSSD() && next.LocalSSDs.Total() == 0 {
		next.LocalSSDs.Ephemeral = 1 // GKE's use of those that come with the machine.
	}
	return next
}

// Apply gives the cluster as it would be. It copies what it alters, since the cluster is audited as it is too.
func (m MachineTypes) Apply(cluster *inventory.Cluster) *inventory.Cluster {
	var provisioned string
	if len(m.Pools) == 0 {
		provisioned = m.To
	}
	moves, _ := m.Moves(cluster)
	for _, move := range moves {
		if move.From.AutoProvisioned {
			provisioned = cmp.Or(provisioned, m.named()[move.From.Name])
		}
		switch {
		case !m.Beside:
			cluster = AddPool(cluster, move.inPlace())
		case !move.Exists:
			cluster = AddPool(cluster, move.To)
		}
	}
	if provisioned != "" && cluster.GKE != nil && cluster.GKE.AutoProvisioning != nil {
		cluster = new(*cluster)
		cluster.GKE = new(*cluster.GKE)
		cluster.GKE.AutoProvisioning = new(*cluster.GKE.AutoProvisioning)
		cluster.GKE.AutoProvisioning.Series = provisioned
	}
	return cluster
}

// inPlace returns the old pool with the new machines.
func (m Succession) inPlace() inventory.Pool {
	pool := m.To
	if m.Exists {
		pool = m.From
		pool.MachineType = m.To.MachineType
		// Where the successor was surely made for it, the boot disk has been chosen.
		if namedAfter(m.To.Name, m.From.Name, m.To.MachineType) {
			pool.BootDiskType = m.To.BootDiskType
		}
	}
	pool.Name = m.From.Name
	return pool
}
