package table

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const withGPU = "+gpu"

// Machine is a machine type, or a bare series when the size is left to an autoscaler.
type Machine struct {
	Type string `json:"type"`
	// VCPUs is what a live node reports. It serves where the type's name does not say.
	VCPUs int  `json:"vcpus,omitempty"`
	GPU   bool `json:"gpu,omitempty"`
	// SEV marks a Confidential VM with AMD SEV.
	SEV bool `json:"sev,omitempty"`
}

// Size is a machine's vCPUs and memory. Zero means unknown.
type Size struct {
	VCPUs int     `yaml:"vcpus"`
	GiB   float64 `yaml:"gib"`
}

// name returns the type in lower case, with the series that a bare custom type implies.
func (m Machine) name() string {
	name, series := strings.ToLower(strings.TrimSpace(m.Type)), m.Series()
	if !strings.HasPrefix(name, series) {
		return series + "-" + name
	}
	return name
}

func (m Machine) parts() []string { return strings.Split(m.name(), "-") }

// Series returns the machine's series in lower case.
func (m Machine) Series() string {
	series, _, _ := strings.Cut(strings.TrimSpace(m.Type), "-")
	if series = strings.ToLower(series); series == "custom" {
		return "n1"
	}
	return series
}

// Shape returns what follows the series in the type's name, such as standard-4.
func (m Machine) Shape() string {
	_, shape, _ := strings.Cut(m.name(), "-")
	return shape
}

// Devices returns the number of GPUs or TPU chips that a name such as a2-highgpu-4g or ct6e-standard-8t gives, or 0.
func (m Machine) Devices() int {
	for _, part := range m.parts()[1:] {
		if count, err := strconv.Atoi(strings.TrimRight(part, "gt")); err == nil && strings.ContainsAny(part, "gt") {
			return count
		}
	}
	return 0
}

// Rows returns the rows that may describe the machine: none for a series that the table lacks,
// and several for a bare series, such as A3, that has a row for each kind of shape.
func (t *Table) Rows(m Machine) []Series {
	var rows []Series
	for _, name := range t.rowNames(m) {
		rows = append(rows, t.Series[name])
	}
	return rows
}

// rowName returns the most specific row that describes the machine, or "".
func (t *Table) rowName(m Machine) string {
	series, shape, _ := strings.Cut(m.name(), "-")
	class, _, _ := strings.Cut(shape, "-")
	has := func(suffix string) bool {
		_, ok := t.Series[series+suffix]
		return ok
	}
	switch {
	case strings.Contains("-"+shape+"-", "-metal-") && has("-metal"):
		return series + "-metal"
	case class != "" && has("-"+class):
		return series + "-" + class
	case m.GPU && has(withGPU):
		return series + withGPU
	case has(""):
		return series
	}
	return ""
}

func (t *Table) rowNames(m Machine) []string {
	series := m.Series()
	if name := t.rowName(m); name != "" {
		return []string{name}
	} else if series != m.name() {
		return nil
	}
	shapes := slices.DeleteFunc(slices.Collect(maps.Keys(t.Series)), func(name string) bool { return !strings.HasPrefix(name, series+"-") })
	slices.Sort(shapes)
	return shapes
}

// Row returns what holds for the machine apart from its disks, and whether the table knows its series.
func (t *Table) Row(m Machine) (Series, bool) {
	if name := t.rowName(m); name != "" {
		return t.Series[name], true
	}
	if names := t.rowNames(m); len(names) > 0 {
		return t.Series[names[0]], true
	}
	return Series{}, false
}

// Size returns what the type's name, the table or a live node says of the machine.
func (t *Table) Size(m Machine) Size {
	parts := m.parts()
	row, _ := t.Row(m)
	if size, ok := row.Shapes[parts[len(parts)-1]]; ok {
		return size
	}
	size := Size{VCPUs: m.VCPUs}
	if len(parts) < 3 {
		return size
	}
	vcpus, err := strconv.Atoi(parts[2])
	if err != nil || vcpus <= 0 {
		return size
	}
	size = Size{VCPUs: vcpus, GiB: float64(vcpus) * row.GiBPerVCPU[parts[1]]}
	if parts[1] == "custom" && len(parts) > 3 {
		if mib, err := strconv.Atoi(parts[3]); err == nil && mib > 0 {
			size.GiB = float64(mib) / 1024
		}
	}
	return size
}

// Variants returns, for each series, a machine of each of its rows.
func (t *Table) Variants() map[string][]Machine {
	variants := map[string][]Machine{}
	for row := range t.Series {
		name, gpu := strings.CutSuffix(row, withGPU)
		machine := Machine{Type: name, GPU: gpu}
		variants[machine.Series()] = append(variants[machine.Series()], machine)
	}
	return variants
}
