package table

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEveryCellHasASourceAndADate(t *testing.T) {
	table := Builtin()
	for name, row := range table.Series {
		if _, err := time.Parse("2006-01", row.Checked); err != nil {
			t.Errorf("%s: checked: %v", name, err)
		}
		for diskType, c := range row.Disks {
			if _, ok := table.DiskTypes[diskType]; !ok || !slices.Contains([]Answer{Yes, No, Unknown}, c.Support) || len(c.Sources) == 0 {
				t.Errorf("%s, %s: want a known type, an answer and a source, got %+v", name, diskType, c)
			}
			for _, source := range c.Sources {
				if table.Sources[source] == "" {
					t.Errorf("%s, %s: source %s has no link", name, diskType, source)
				}
			}
		}
	}
}

func TestHyperdiskOnlySeriesTakeNoPersistentDisk(t *testing.T) {
	for series := range strings.FieldsSeq("A4 A4X C4 C4A C4D C4N G4 H4D M4 M4N N4 N4A N4D U4C U4S X4 X5 Z4D") {
		for diskType := range strings.FieldsSeq("pd-standard pd-balanced pd-ssd pd-extreme") {
			if got := Builtin().Attach(Disk{Type: diskType}, Machine{Type: series + "-standard-96"}); got.Answer != No {
				t.Errorf("%s on %s = %+v, want no", diskType, series, got)
			}
		}
	}
}

func TestAttach(t *testing.T) {
	january, march := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		disk    Disk
		machine Machine
		want    Answer
	}{
		{Disk{Type: "PD-SSD"}, Machine{Type: "n4-custom-4-8192"}, No},
		{Disk{Type: "pd-ssd"}, Machine{Type: "custom-4-8192"}, Yes},
		{Disk{Type: "pd-standard"}, Machine{Type: "c3-standard-4"}, No},
		{Disk{Type: "pd-ssd"}, Machine{Type: "c3-standard-4"}, Yes},
		{Disk{Type: "pd-ssd"}, Machine{Type: "c3-standard-192-metal"}, No},
		{Disk{Type: "pd-ssd"}, Machine{Type: "h3-standard-88"}, No},
		{Disk{Type: "pd-balanced", Regional: true}, Machine{Type: "c3-standard-4"}, No},
		{Disk{Type: "pd-balanced", Regional: true}, Machine{Type: "n2d-standard-4"}, Yes},
		{Disk{Type: "hyperdisk-balanced-high-availability", Regional: true}, Machine{Type: "n4-standard-4"}, Yes},
		{Disk{Type: "pd-ssd"}, Machine{Type: "a3-highgpu-8g"}, Yes},
		{Disk{Type: "pd-ssd"}, Machine{Type: "a3-ultragpu-8g"}, No},
		{Disk{Type: "pd-ssd"}, Machine{Type: "a3"}, Unknown},
		{Disk{Type: "pd-standard"}, Machine{Type: "a3"}, No},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "a3-highgpu-2g"}, No},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "a3-highgpu-8g"}, Yes},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "c4-standard-48"}, No},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "c4-standard-96"}, Yes},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "c4"}, Unknown},
		{Disk{Type: "hyperdisk-extreme"}, Machine{Type: "n2-custom-80-327680"}, No},
		{Disk{Type: "pd-extreme"}, Machine{Type: "n2-standard-48"}, No},
		{Disk{Type: "pd-extreme"}, Machine{Type: "n2-standard-64"}, Yes},
		{Disk{Type: "hyperdisk-ml", Created: january}, Machine{Type: "c4a-standard-4"}, No},
		{Disk{Type: "hyperdisk-ml", Created: march}, Machine{Type: "c4a-standard-4"}, Yes},
		{Disk{Type: "hyperdisk-ml"}, Machine{Type: "c4a-standard-4"}, Unknown},
		{Disk{Type: "hyperdisk-ml", Created: january}, Machine{Type: "n4-standard-4"}, Unknown},
		{Disk{Type: "hyperdisk-balanced"}, Machine{Type: "e2-medium"}, No},
		{Disk{Type: "hyperdisk-balanced"}, Machine{Type: "c3d-standard-4", SEV: true}, No},
		{Disk{Type: "pd-standard"}, Machine{Type: "g2-standard-4", GPU: true}, Unknown},
		{Disk{Type: "pd-balanced"}, Machine{Type: "ct6e-standard-4t"}, No},
		{Disk{Type: "pd-balanced"}, Machine{Type: "e4a-standard-4"}, Unknown},
		{Disk{Type: "pd-ssd", Regional: true}, Machine{Type: "q9-standard-4"}, Unknown},
		{Disk{Type: "hyperdisk-future"}, Machine{Type: "n2-standard-4"}, Unknown},
		{Disk{}, Machine{Type: "n4-standard-4"}, Unknown},
	} {
		if got := Builtin().Attach(test.disk, test.machine); got.Answer != test.want {
			t.Errorf("Attach(%+v, %+v) = %s (%s), want %s", test.disk, test.machine, got.Answer, got.Reason, test.want)
		}
	}
}

func TestAllowlistDoesNotReachN1WithGPUs(t *testing.T) {
	disk := Disk{Type: "hyperdisk-balanced"}
	if !Builtin().Attach(disk, Machine{Type: "n1-standard-4"}).Allowlist || Builtin().Attach(disk, Machine{Type: "n1-standard-4", GPU: true}).Allowlist {
		t.Error("want an allowlist cell for N1 without GPUs only")
	}
}

func TestRowsAddAndOverrideWithoutChangingTheBuiltinTable(t *testing.T) {
	changed := Builtin().With([]Row{{Series: "Q9", DiskType: "pd-ssd", Support: No}, {Series: "n4", DiskType: "pd-ssd", Support: Yes, MinVCPUs: 8}})
	for machine, want := range map[string]Answer{"q9-standard-4": No, "n4-standard-8": Yes, "n4-standard-4": No} {
		if got := changed.Attach(Disk{Type: "pd-ssd"}, Machine{Type: machine}).Answer; got != want {
			t.Errorf("%s = %s, want %s", machine, got, want)
		}
	}
	if got := Builtin().Attach(Disk{Type: "pd-ssd"}, Machine{Type: "n4-standard-8"}).Answer; got != No {
		t.Errorf("the built-in table now says %s", got)
	}
}

func TestLimits(t *testing.T) {
	for _, test := range []struct {
		machine, diskType string
		want              int
	}{
		{"n4-standard-8", "hyperdisk-balanced", 16},
		{"n4-custom-16-65536", "hyperdisk-balanced", 32},
		{"c3-standard-4", "hyperdisk-balanced", 16},
		{"c3-standard-4", "hyperdisk-throughput", 24},
		{"c3-standard-4", "pd-ssd", 128},
		{"c4-standard-48", "hyperdisk-balanced", 64},
		{"c4-standard-48-lssd", "hyperdisk-balanced", 32},
		{"c4d-standard-2", "hyperdisk-balanced", 4},
		{"e2-medium", "pd-ssd", 16},
		{"q9-standard-4", "pd-ssd", 128},
	} {
		got := mostDisks
		for _, limit := range Builtin().Limits(Machine{Type: test.machine}) {
			if limit.Counts(test.diskType) {
				got = min(got, limit.Most)
			}
		}
		if got != test.want {
			t.Errorf("%s takes %d of %s, want %d", test.machine, got, test.diskType, test.want)
		}
	}
}

func FuzzMachineType(f *testing.F) {
	for _, seed := range []string{"n4-standard-4", "custom-4-8192", "e2-custom-medium-4096", "x4-480-6t-metal", "a3", "", "--", "n2-standard--4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		machine := Machine{Type: name}
		if size := Builtin().Size(machine); size.VCPUs < 0 || size.GiB < 0 {
			t.Errorf("Size(%q) = %+v", name, size)
		}
		_, known := Builtin().Row(machine)
		if got := Builtin().Attach(Disk{Type: "pd-ssd"}, machine); got.Reason == "" || !known && got.Answer != Unknown {
			t.Errorf("Attach(%q) = %+v", name, got)
		}
	})
}
