package placement

import (
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Lacks says, in clauses, why GKE could not create the pool with its machine type.
func Lacks(pool inventory.Pool, t *table.Table) []string {
	var models []string
	for _, accelerator := range pool.Accelerators {
		models = append(models, accelerator.Type)
	}
	return t.Lacks(table.Machine{Type: pool.MachineType}, models, pool.LocalSSDs.Total() > 0)
}
