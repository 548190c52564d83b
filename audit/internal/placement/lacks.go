package placement

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Lacks says, in clauses, why GKE could not create the pool with its machine type.
func Lacks(pool inventory.Pool, t *table.Table, project *inventory.Project) []string {
	var models []string
	for _, accelerator := range pool.Accelerators {
		models = append(models, accelerator.Type)
	}
	machine := table.Machine{Type: pool.MachineType}
	if lacks := t.Lacks(machine, models, pool.LocalSSDs.Total() > 0); len(lacks) > 0 {
		return lacks
	}
	without := slices.DeleteFunc(slices.Clone(pool.Zones), func(zone string) bool {
		offered := project.Planning.MachineTypes[zone]
		return len(offered) == 0 || offers(offered, machine)
	})
	if len(without) == 0 {
		return nil
	}
	return []string{machine.Type + " is not offered in " + words.List(without)}
}

// offers goes by the series for a custom shape, which no list has.
func offers(names []string, machine table.Machine) bool {
	if shape := machine.Shape(); shape != "" && !strings.HasPrefix(shape, "custom") {
		return slices.Contains(names, machine.Type)
	}
	return slices.ContainsFunc(names, func(name string) bool { return table.Machine{Type: name}.Series() == machine.Series() })
}
