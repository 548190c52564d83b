package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Description is a check's doc.
type Description struct {
	ID, Group, Title, Doc, Severity string
	// Required holds the sources without which it is skipped, and Optional those that it can do without.
	Required, Optional []inventory.Source
	// OnChange is set when only plan and check run it.
	OnChange bool
}

// Checks describes every check.
func Checks() []Description {
	var all []Description
	for _, c := range checks.All {
		all = append(all, Description{c.ID, c.Group, c.Title, c.Doc, c.Severity, slices.Concat(c.Requires, c.Proof), c.Uses, c.OnChange})
	}
	return all
}

// Describe returns one check's doc, or an error that names the nearest check.
func Describe(id string) (Description, error) {
	for _, description := range Checks() {
		if strings.EqualFold(description.ID, id) {
			return description, nil
		}
	}
	return Description{}, noSuchCheck(id)
}

func noSuchCheck(name string) error {
	var known []string
	for _, check := range checks.All {
		known = append(known, check.ID, check.Group)
	}
	return fmt.Errorf("there is no check %q; the nearest is %s", name, nearest(name, known))
}

func nearest(name string, known []string) string {
	return slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
}

// Explain words the table's answer for a disk type and a machine type, with its sources.
func (a *Auditor) Explain(diskType, machineType string) string {
	disk, machine := table.Disk{Type: strings.ToLower(strings.TrimSpace(diskType))}, table.Machine{Type: machineType}
	verdict := a.table.Attach(disk, machine)
	lines := []string{fmt.Sprintf("%s: %s.", verdict.Answer, verdict.Reason)}
	if _, known := a.table.DiskTypes[disk.Type]; !known && verdict.Answer == table.Unknown {
		lines = append(lines, fmt.Sprintf("The table has no disk type %q; the nearest is %s.", disk.Type, nearest(disk.Type, slices.Sorted(maps.Keys(a.table.DiskTypes)))))
	}
	if regional := a.table.Attach(table.Disk{Type: disk.Type, Regional: true}, machine); regional.Answer != verdict.Answer {
		lines = append(lines, fmt.Sprintf("For a regional disk, %s: %s.", regional.Answer, regional.Reason))
	}
	if verdict.Allowlist {
		lines = append(lines, "List such projects under table.allowlisted_projects.")
	}
	for _, source := range verdict.Sources {
		lines = append(lines, "Source: "+source)
	}
	if verdict.Checked != "" {
		lines = append(lines, "Checked: "+verdict.Checked)
	}
	return strings.Join(lines, "\n") + "\n"
}
