package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var seriesUnknown = &Check{
	ID: "series-unknown", Group: disks, Title: "The table has no row for a pool's series",
	Doc: "The table has no row for a pool's series, so volumes that can land there were not judged, unless Compute Engine has refused " +
		"one on that machine type.",
	Severity: "info",
	Uses:     sources{inventory.Nodes}, Predicts: true,
	Disks: findUnknownSeries,
}

func findUnknownSeries(p *DiskPass) {
	for _, pool := range p.Pools {
		if _, known := p.Judge.Table.Row(pool.Machine); known || pool.Machine.Type == "" {
			continue
		}
		p.report(at(result.Finding{
			Kind: "NodePool", Name: pool.Name, Severity: result.Info,
			Summary: fmt.Sprintf("The table has no row for %s, so disks on pool %s were not checked.", pool.Machine.Type, pool.Name),
			Fixes: []result.Fix{{
				Title: "Update fleetaudit, or add the series under table.rows in its config",
				YAML:  fmt.Sprintf("table:\n  rows:\n    - {series: %q, disk_type: pd-balanced, support: unknown}\n", pool.Machine.Series()),
			}},
		}, &placement.Target{Pool: pool.Name, Machine: pool.Machine}))
	}
}
