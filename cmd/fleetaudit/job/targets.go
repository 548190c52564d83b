package job

import (
	"regexp"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var machineTypeName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// machineType reads one value of --to.
func machineType(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !machineTypeName.MatchString(name) {
		return "", usagef("--to: %q is not a machine type such as n4-standard-4, or a series such as n4", text)
	}
	if err := audit.CheckMachineType(name); err != nil {
		return "", usagef("--to: %v", err)
	}
	return name, nil
}

// machineTypes reads the flags --to, --pool and --beside.
func machineTypes(to, pools []string, beside bool) (change.MachineTypes, error) {
	move := change.MachineTypes{ByPool: map[string]string{}, Beside: beside}
	for _, target := range to {
		pool, text, named := strings.Cut(target, "=")
		if pool = strings.ToLower(strings.TrimSpace(pool)); !named {
			text = target
		}
		machine, err := machineType(text)
		switch {
		case err != nil:
			return move, err
		case named && pool == "":
			return move, usagef("--to: %q names no pool", target)
		case named && move.ByPool[pool] != "", !named && move.To != "":
			return move, usagef("--to: give each pool one target, as POOL=TYPE")
		case named:
			move.ByPool[pool] = machine
		default:
			move.To = machine
		}
	}
	for _, pool := range pools {
		move.Pools = append(move.Pools, strings.TrimSpace(pool))
	}
	if len(to) > 0 && len(pools) > 0 && move.To == "" {
		return move, usagef("--pool needs a --to that names no pool")
	}
	return move, nil
}

// poolsExist refuses a pool's name that a complete audit did not meet, since a typing error would otherwise pass.
func poolsExist(move change.MachineTypes, r *result.Result) error {
	var pools []string
	for _, pool := range r.NodePools {
		pools = append(pools, pool.Name)
	}
	absent := move.Absent(pools)
	switch {
	case absent == "" || !r.Run.Complete:
		return nil
	case move.ByPool[absent] != "":
		return usagef("--to: no cluster in scope has a pool %q", absent)
	}
	return usagef("--pool: no cluster in scope has a pool %q", absent)
}
