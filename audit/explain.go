package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/sets"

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

func (a *Auditor) isDiskType(word string) bool {
	_, known := a.table.DiskTypes[strings.ToLower(strings.TrimSpace(word))]
	return known
}

func (a *Auditor) isMachineType(word string) bool {
	_, known := a.table.Row(table.Machine{Type: word})
	return known
}

// ExplainType lists the table's answers for a machine type with each disk type, or for a disk type with each series.
func (a *Auditor) ExplainType(word string) (string, error) {
	diskTypes, series := slices.Sorted(maps.Keys(a.table.DiskTypes)), slices.Sorted(maps.Keys(a.table.Variants()))
	var lines, sources []string
	add := func(name, diskType, machineType string) {
		verdict := a.table.Attach(table.Disk{Type: diskType}, table.Machine{Type: machineType})
		lines, sources = append(lines, fmt.Sprintf("%-7s  %-36s  %s.\n", verdict.Answer, name, verdict.Reason)), append(sources, verdict.Sources...)
	}
	switch {
	case a.isMachineType(word):
		for _, diskType := range diskTypes {
			add(diskType, diskType, word)
		}
	case a.isDiskType(word):
		for _, name := range series {
			add(name, word, name)
		}
		sources = nil // Each series has a page of its own.
	default:
		known := slices.Concat(diskTypes, series)
		for _, check := range checks.All {
			known = append(known, check.ID)
		}
		return "", fmt.Errorf("there is no check, disk type or machine series %q; the nearest is %s", word, nearest(word, known))
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(b[:1], a[:1]) }) // yes, unknown, no
	for _, source := range sets.List(sets.New(sources...)) {
		lines = append(lines, "Source: "+source+"\n")
	}
	return strings.Join(lines, ""), nil
}

// Explain words the table's answer for a disk type and a machine type, in either order, with its sources.
func (a *Auditor) Explain(diskType, machineType string) string {
	if !a.isDiskType(diskType) && (a.isDiskType(machineType) || a.isMachineType(diskType)) {
		diskType, machineType = machineType, diskType
	}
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
