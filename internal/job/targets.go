package job

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/change"
)

// machineTypes reads the flags --to, --pool and --beside. The move that names no pool, if there is one, comes first.
func machineTypes(to, pools []string, beside bool) ([]change.MachineTypes, error) {
	var moves []change.MachineTypes
	for _, target := range to {
		pool, machine, named := strings.Cut(strings.ToLower(target), "=")
		move := change.MachineTypes{To: strings.TrimSpace(machine), Pools: []string{strings.TrimSpace(pool)}, Beside: beside}
		if !named {
			move.To, move.Pools = strings.TrimSpace(pool), nil
			for _, pool := range pools {
				move.Pools = append(move.Pools, strings.TrimSpace(pool))
			}
		}
		if !machineType.MatchString(move.To) {
			return nil, usagef("--to: %q is not a machine type such as n4-standard-4, or a series such as n4", target)
		}
		if slices.ContainsFunc(moves, func(other change.MachineTypes) bool { return slices.Equal(other.Pools, move.Pools) }) {
			return nil, usagef("--to: give each pool one target, as POOL=TYPE")
		}
		moves = append(moves, move)
	}
	slices.SortStableFunc(moves, func(a, b change.MachineTypes) int { return min(len(a.Pools), 1) - min(len(b.Pools), 1) })
	return moves, nil
}
