// Package table knows which machine can attach which disk, how fast it is there, and its price. The facts are in the YAML files.
package table

import (
	"bytes"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

//go:embed *.yaml
var files embed.FS

// Answer is yes, no or unknown. Only No is an alarm.
type Answer string

// The three answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Table is safe for concurrent use.
type Table struct {
	Sources   map[string]string   `yaml:"sources"`
	DiskTypes map[string]DiskType `yaml:"disk_types"`
	Series    map[string]Series   `yaml:"series"`
	Prices    Prices              `yaml:"-"`
	caps      []capRule
	dated     map[string]bool
}

// DiskType holds what a type offers on any machine.
type DiskType struct {
	MinGiB         int64 `yaml:"min_gib"`
	RegionalMinGiB int64 `yaml:"regional_min_gib"`
	MaxGiB         int64 `yaml:"max_gib"`
	Boots          bool  `yaml:"boots"`
	AlwaysRegional bool  `yaml:"always_regional"`
	ReadOnlyMany   bool  `yaml:"read_only_many"`
	SingleWriter   bool  `yaml:"single_writer"`
}

// Series is one row: a machine series, or those of its shapes that differ from the rest.
type Series struct {
	Checked      string             `yaml:"checked"`
	Readiness    bool               `yaml:"readiness"`
	CPUQuota     string             `yaml:"cpu_quota"`
	Arm          bool               `yaml:"arm"`
	RegionalPD   Answer             `yaml:"regional_pd"`
	GiBPerVCPU   map[string]float64 `yaml:"gib_per_vcpu"`
	Shapes       map[string]Size    `yaml:"shapes"`
	Predefined   []sizes            `yaml:"predefined"`
	Custom       bool               `yaml:"custom"`
	LocalSSD     bool               `yaml:"local_ssd"`
	Accelerators []string           `yaml:"accelerators"`
	BuiltIn      string             `yaml:"built_in"`
	Limits       []limitRule        `yaml:"limits"`
	Disks        map[string]cell    `yaml:"disks"`
}

type cell struct {
	Support     Answer    `yaml:"support"`
	MinVCPUs    int       `yaml:"min_vcpus"`
	NotCustom   bool      `yaml:"not_custom"`
	NotWithSEV  bool      `yaml:"not_with_sev"`
	NoBoot      bool      `yaml:"no_boot"`
	CreatedFrom time.Time `yaml:"created_from"`
	Allowlist   bool      `yaml:"allowlist"`
	Note        string    `yaml:"note"`
	Sources     []string  `yaml:"sources"`
	configured  bool
}

// Builtin returns the embedded table.
var Builtin = sync.OnceValue(func() *Table {
	table := new(Table)
	load("table.yaml", table)
	load("speed.yaml", &table.caps)
	load("prices.yaml", &table.Prices)
	table.dated = map[string]bool{}
	for _, series := range table.Series {
		for diskType, c := range series.Disks {
			table.dated[diskType] = table.dated[diskType] || !c.CreatedFrom.IsZero()
		}
	}
	return table
})

func load(name string, into any) {
	data, _ := files.ReadFile(name) // A missing file fails to decode.
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil {
		panic(fmt.Sprintf("%s: %v", name, err)) // A fault of the build, which every test meets.
	}
}

// Row is a user's addition to the table, or correction of it.
type Row struct {
	Series, DiskType string
	Support          Answer
	MinVCPUs         int
	Source           string
}

// With returns a copy in which the rows replace the table's own cells.
func (t *Table) With(rows []Row) *Table {
	changed := *t
	changed.Series = maps.Clone(t.Series)
	for _, row := range rows {
		name := strings.ToLower(row.Series)
		series, known := changed.Series[name]
		if !known {
			series.RegionalPD = Unknown
		}
		disks := map[string]cell{}
		maps.Copy(disks, series.Disks)
		disks[strings.ToLower(row.DiskType)] = cell{
			Support: row.Support, MinVCPUs: row.MinVCPUs, configured: true,
			Sources: []string{strings.TrimSuffix("your config: "+row.Source, ": ")},
		}
		series.Disks = disks
		changed.Series[name] = series
	}
	return &changed
}

// ReadinessSeries returns the newer series that fleets are moving to.
func (t *Table) ReadinessSeries() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Series)), func(name string) bool { return !t.Series[name].Readiness })
}

// MachineFor returns the series that carries a GPU or TPU model.
func (t *Table) MachineFor(accelerator string) (Machine, bool) {
	for name, series := range t.Series {
		if slices.Contains(series.Accelerators, accelerator) {
			return Machine{Type: strings.TrimSuffix(name, withGPU), GPU: series.BuiltIn != "tpu"}, true
		}
	}
	return Machine{}, false
}

// AgeMatters reports whether any series judges disks of the type by when they were created.
func (t *Table) AgeMatters(diskType string) bool { return t.dated[diskType] }

// New returns the disk as it would be if it were created today, after every date that the table names.
func (t *Table) New(disk Disk) Disk {
	if t.AgeMatters(disk.Type) {
		disk.Created = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return disk
}
