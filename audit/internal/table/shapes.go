package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	withLocalSSD = "-lssd"
	// leastMemoryShare lets a shape count as large enough where series differ by a little, as C4's 15 GiB from N2's 16.
	leastMemoryShare = 0.9
)

// sizes lists the vCPUs in which a series has some predefined shapes, such as standard or highmem-lssd.
type sizes struct {
	Shapes []string `yaml:"shapes"`
	VCPUs  []int    `yaml:"vcpus"`
}

func (s Series) sizesOf(shape string) []int {
	for _, listed := range s.Predefined {
		if slices.Contains(listed.Shapes, shape) {
			return listed.VCPUs
		}
	}
	return nil
}

func (s Series) shapeNames() []string {
	var names []string
	for _, listed := range s.Predefined {
		names = append(names, listed.Shapes...)
	}
	return names
}

func (s Series) mostVCPUs() int {
	most := 0
	for _, listed := range s.Predefined {
		most = max(most, slices.Max(listed.VCPUs))
	}
	return most
}

// class returns the first word of the shape, such as highmem or custom.
func (m Machine) class() string {
	class, _, _ := strings.Cut(m.Shape(), "-")
	return class
}

// HasLocalSSD reports whether the machine type comes with Local SSD.
func (m Machine) HasLocalSSD() bool { return strings.Contains(m.Shape(), "lssd") }

// predefined names a machine type. Its vCPUs go between the words of the shape: c4-standard-8-lssd.
func predefined(series, shape string, vcpus int) Machine {
	parts := slices.Insert(strings.Split(shape, "-"), 1, strconv.Itoa(vcpus))
	return Machine{Type: series + "-" + strings.Join(parts, "-")}
}

// Exists returns an error for a predefined machine type that its series is known to lack.
// A bare series, a custom or bare metal shape, and a series whose shapes the table does not list all pass.
func (t *Table) Exists(m Machine) error {
	row, parts := t.Series[m.Series()], m.parts()
	_, sharedCore := row.Shapes[m.Shape()]
	if len(row.Predefined) == 0 || len(parts) == 1 || sharedCore || m.class() == "custom" || slices.Contains(parts, "metal") {
		return nil
	}
	series, shape := strings.ToUpper(m.Series()), strings.Join(slices.Concat(parts[1:2], parts[min(3, len(parts)):]), "-")
	offered := row.sizesOf(shape)
	if offered == nil {
		return fmt.Errorf("there is no machine type %s: the shapes of %s are %s", m.Type, series, strings.Join(row.shapeNames(), ", "))
	}
	if !slices.ContainsFunc(offered, func(vcpus int) bool { return predefined(m.Series(), shape, vcpus).Type == m.name() }) {
		counts := strings.ReplaceAll(strings.Trim(fmt.Sprint(offered), "[]"), " ", ", ")
		return fmt.Errorf("there is no machine type %s: %s has %s shapes with %s vCPUs", m.Type, series, shape, counts)
	}
	return nil
}

// InSeries returns the machine type of a series that takes over from a machine: the same shape, or the next size up.
// Where the series has none large enough it returns one that does not exist, which Lacks explains.
func (t *Table) InSeries(old Machine, series string, localSSD bool) Machine {
	row, size, class := t.Series[series], t.Size(old), old.class()
	listed := len(row.Predefined) > 0
	switch {
	case old.Series() == series && old.Shape() != "":
		return Machine{Type: old.Type}
	case size.VCPUs == 0:
		return Machine{Type: series}
	case class == "custom" && (row.Custom || !listed):
		return Machine{Type: series + "-" + old.Shape()}
	case !listed && class != "highmem" && class != "highcpu":
		return predefined(series, "standard", size.VCPUs)
	case !listed:
		return predefined(series, class, size.VCPUs)
	}
	suffix := ""
	if localSSD && row.sizesOf("standard"+withLocalSSD) != nil {
		suffix = withLocalSSD
	}
	if same, ok := t.smallest(series, []string{class + suffix}, Size{VCPUs: size.VCPUs}); ok {
		return same
	}
	others := slices.DeleteFunc(row.shapeNames(), func(shape string) bool {
		return shape == "highcpu" || strings.HasSuffix(shape, withLocalSSD) != (suffix != "")
	})
	if other, ok := t.smallest(series, others, size); ok {
		return other
	}
	if class == "custom" {
		return Machine{Type: series + "-" + old.Shape()}
	}
	return predefined(series, class, size.VCPUs)
}

// smallest returns the machine type with the fewest vCPUs that is as large as a size. Of two, the earlier shape wins.
func (t *Table) smallest(series string, shapes []string, least Size) (best Machine, found bool) {
	for _, shape := range shapes {
		for _, vcpus := range t.Series[series].sizesOf(shape) {
			m := predefined(series, shape, vcpus)
			if vcpus >= least.VCPUs && t.Size(m).GiB >= least.GiB*leastMemoryShare && (!found || vcpus < t.Size(best).VCPUs) {
				best, found = m, true
			}
		}
	}
	return best, found
}

// Lacks says, in clauses, why no node can have the machine type with these GPU models and, if asked for, Local SSD.
// It is empty where the table does not know.
func (t *Table) Lacks(m Machine, accelerators []string, localSSD bool) []string {
	row, series := t.Series[m.Series()], strings.ToUpper(m.Series())
	listed := len(row.Predefined) > 0
	var lacks []string
	switch err := t.Exists(m); {
	case listed && t.Size(m).VCPUs > row.mostVCPUs() && !slices.Contains(m.parts(), "metal"):
		lacks = append(lacks, fmt.Sprintf("%s has no shape large enough (its largest has %d vCPUs)", series, row.mostVCPUs()))
	case listed && m.class() == "custom" && !row.Custom:
		lacks = append(lacks, series+" has no custom shapes")
	case err != nil:
		lacks = append(lacks, err.Error())
	}
	for _, model := range accelerators {
		carrier, known := t.MachineFor(model)
		withGPUs, _ := t.Row(Machine{Type: m.Type, GPU: true})
		takesNone := withGPUs.BuiltIn == "" && len(withGPUs.Accelerators) == 0
		if withGPUs.Checked != "" && (takesNone || known && carrier.Series() != m.Series()) {
			lacks = append(lacks, fmt.Sprintf("%s has no %s", series, model))
		}
	}
	switch {
	case !localSSD || !listed || row.LocalSSD || m.HasLocalSSD():
	case row.sizesOf("standard"+withLocalSSD) == nil:
		lacks = append(lacks, series+" takes no Local SSD")
	case m.Shape() != "":
		lacks = append(lacks, series+" has Local SSD only in its -lssd shapes")
	}
	return lacks
}
