package gcp

import (
	"context"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// planning reads what only a move needs. Zones are those of the project's clusters in scope.
func (w *walk) planning(ctx context.Context, project string, targets []target) (found inventory.Planning, reads inventory.Reads) {
	if len(targets) == 0 {
		return found, nil
	}
	var zones []string
	for _, t := range targets {
		if t.api == nil {
			continue
		}
		zones = append(zones, t.api.Locations...)
		for _, pool := range t.api.NodePools {
			zones = append(zones, pool.Locations...)
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(inventory.PlanningSources), func(source inventory.Source) bool { return !w.wants(source) })
	reads = mapConcurrently(wanted, len(inventory.PlanningSources), func(source inventory.Source) inventory.Read {
		read := outcome(source, contain(func() error { return w.from.planning(ctx, source, project, sortedSet(zones), &found) }))
		if read.State == inventory.Failed {
			read.State = inventory.Unlisted
		}
		return read
	})
	return found, reads
}
