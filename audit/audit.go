// Package audit turns an inventory into findings. It has no network, no files and no clock of its own.
//
// Each cluster is reduced to small records as it is read. Disk verdicts come last, in Conclude,
// so that an attach error in one cluster bears on another and several tasks can merge into one result.
package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Options holds the settings that change what an audit finds.
type Options struct {
	// Disabled holds ids of checks, or of their groups.
	Disabled []string
	Rows     []Row
	// Allowlisted holds patterns of the projects where Google has enabled Hyperdisk on older series.
	Allowlisted   []string
	StartupTaints []string
	// NodeIdentities asks for the Google service accounts that each node can reach.
	NodeIdentities bool
	// NamedClusters is set when the run is for some clusters by name, and not for their projects.
	NamedClusters bool
	// Target is a series or machine type, in lower case. It asks how far the fleet has moved there.
	Target string
	// Prices is laid over the list prices.
	Prices Prices
	// Performance is what new disks are sized by. Empty means measured.
	Performance result.Basis
	Programme   Programme
}

// Prices holds one region's prices.
type Prices = table.Prices

// Price holds the prices of one kind of disk.
type Price = table.Price

// MachinePrice holds the prices of one series.
type MachinePrice = table.MachinePrice

// Row adds or overrides one cell of the compatibility table.
type Row struct {
	Series, DiskType, Support string
	MinVCPUs                  int
	Source                    string
}

// Auditor runs the checks that are switched on. It is safe for concurrent use.
type Auditor struct {
	options Options
	table   *table.Table
	checks  []*checks.Check
	// to is set when the fleet is moving, and optional holds the optional sources to read.
	to       *change.MachineTypes
	optional []inventory.Source
	// placed, if set, is given each cluster's model before that is dropped.
	placed func(*linked.Index, *storage.Model)
}

// New returns an Auditor, or an error that names a check that does not exist.
func New(options Options) (*Auditor, error) {
	var rows []table.Row
	for _, row := range options.Rows {
		rows = append(rows, table.Row{Series: row.Series, DiskType: row.DiskType, Support: table.Answer(row.Support), MinVCPUs: row.MinVCPUs, Source: row.Source})
	}
	a := &Auditor{options: options, table: table.Builtin().With(rows)}
	if name := a.table.UnknownDiskType(options.Prices); name != "" {
		return nil, fmt.Errorf("prices.rows: the table has no disk type %q; correct it, or add it under table.rows", name)
	}
	a.table.Prices = a.table.Prices.With(options.Prices)
	if options.Target != "" && len(a.table.Rows(table.Machine{Type: options.Target})) == 0 {
		return nil, fmt.Errorf("target.to: the table has no series %q; add it under table.rows", table.Machine{Type: options.Target}.Series())
	}
	if err := CheckMachineType(options.Target); err != nil {
		return nil, fmt.Errorf("target.to: %w", err)
	}
	for _, series := range slices.Sorted(maps.Keys(options.Prices.Machines)) {
		if _, known := a.table.Row(table.Machine{Type: series}); !known || strings.Contains(series, "-") {
			return nil, fmt.Errorf("prices.machines: the table has no series %q; correct it, or add it under table.rows", series)
		}
	}
	if options.Target != "" {
		a.to, a.optional = &change.MachineTypes{To: options.Target}, inventory.PlanningSources
	}
	for _, name := range options.Disabled {
		if !slices.ContainsFunc(checks.All, func(c *checks.Check) bool { return c.ID == name || c.Group == name }) {
			return nil, fmt.Errorf("checks.disable: %w", noSuchCheck(name))
		}
	}
	for _, check := range checks.All {
		if a.enabled(check) && !check.OnChange {
			a.checks = append(a.checks, check)
		}
	}
	return a, nil
}

func (a *Auditor) enabled(check *checks.Check) bool {
	return !slices.Contains(a.options.Disabled, check.ID) && !slices.Contains(a.options.Disabled, check.Group)
}

// CheckMachineType returns an error for a predefined machine type that its series is known to lack.
func CheckMachineType(name string) error { return table.Builtin().Exists(table.Machine{Type: name}) }

// Sources returns what must be read for the checks that are switched on.
func (a *Auditor) Sources() []inventory.Source {
	sources := []inventory.Source{inventory.Projects, inventory.Clusters}
	for _, check := range a.checks {
		sources = append(sources, check.Sources()...)
	}
	for _, check := range checks.All {
		if check.Breaks && a.options.Target != "" { // Progress needs the volumes, whichever checks are off.
			sources = append(sources, check.Sources()...)
		}
	}
	sources = append(slices.DeleteFunc(sources, inventory.Source.Optional), a.optional...)
	sources = append(sources, annotationSources(sources)...)
	slices.Sort(sources)
	return slices.Compact(sources)
}

func (a *Auditor) placement() placement.Options {
	return placement.Options{Table: a.table, StartupTaints: a.options.StartupTaints}
}

// guarded runs one step, and returns its panic as a reason for a gap.
func guarded(step func()) (crash string) {
	defer func() {
		if cause := recover(); cause != nil {
			crash, _, _ = strings.Cut(fmt.Sprintf("fleetaudit failed here: %v", cause), "\n")
		}
	}()
	step()
	return ""
}

// View is the moment and the namespaces that one read covers.
type View struct {
	Now time.Time `json:"now"`
	// Namespaces narrows the audit to the objects in them. Empty means all, and cluster-wide objects too.
	Namespaces []string `json:"namespaces,omitempty"`
}

func (v View) covers(namespace string) bool {
	return len(v.Namespaces) == 0 || slices.Contains(v.Namespaces, namespace)
}
