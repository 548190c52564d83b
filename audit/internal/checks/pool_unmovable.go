package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// PoolUnmovable is the id of the check.
const PoolUnmovable = "pool-unmovable"

var poolUnmovable = &Check{
	ID: PoolUnmovable, Group: disks, Title: "The new series cannot give a pool what it has",
	Doc: "In plan and check: a new or changed pool's series has no shape large enough, or lacks the pool's GPUs or Local SSD. A series " +
		"whose shapes the table does not list passes. In plan also: one of the pool's zones does not offer the machine type.",
	Severity: "high",
	Uses:     sources{inventory.Nodes}, Predicts: true, OnChange: true,
	Objects: findUnmovablePools,
}

func findUnmovablePools(p *ObjectPass) {
	for _, pool := range p.NewPools {
		lacks, machine := placement.Lacks(pool, p.Table, p.Project), table.Machine{Type: pool.MachineType}
		if len(lacks) == 0 {
			continue
		}
		p.report(at(result.Finding{
			Kind: "NodePool", Name: pool.Name, Severity: result.High,
			Summary: fmt.Sprintf("Pool %s cannot be made of %s: %s.", pool.Name, machine.Type, words.List(lacks)),
			Fixes: []result.Fix{{
				Title: "Give the pool a machine type that has what it needs, or leave it as it is",
				Notes: []string{"In plan, a pool gets a target of its own with --to POOL=TYPE, and --pool names those that move."},
			}},
		}, &placement.Target{Pool: pool.Name, Machine: machine}))
	}
}
