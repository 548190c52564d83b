package table

import (
	"strings"
	"testing"
)

func TestInSeries(t *testing.T) {
	for _, test := range []struct {
		old, series string
		localSSD    bool
		want, lacks string
	}{
		{"n2-standard-4", "n4", false, "n4-standard-4", ""},
		{"n2-standard-64", "c4", false, "c4-standard-96", ""},
		{"n2-highmem-16", "c3", false, "c3-highmem-22", ""},
		{"n1-standard-1", "n4", false, "n4-standard-2", ""},
		{"e2-medium", "n4", false, "n4-standard-2", ""},
		{"n2-highmem-8", "t2d", false, "t2d-standard-16", ""},
		{"n2-custom-6-24576", "n4", false, "n4-custom-6-24576", ""},
		{"n2-custom-6-49152", "c4", false, "c4-highmem-8", ""},
		{"n2-highcpu-8", "q9", false, "q9-highcpu-8", ""},
		{"n2-standard-2", "c4", true, "c4-standard-4-lssd", ""},
		{"n2-standard-8", "n2d", true, "n2d-standard-8", ""},
		{"n2-standard-8", "n4", true, "n4-standard-8", "N4 takes no Local SSD"},
		{"n2-standard-96", "n4", false, "n4-standard-96", "no shape large enough"},
		{"n2-custom-96-98304", "n4", false, "n4-custom-96-98304", "no shape large enough"},
		{"m3-ultramem-32", "n4", false, "n4-ultramem-32", "there is no machine type"},
	} {
		got := Builtin().InSeries(Machine{Type: test.old}, test.series, test.localSSD)
		lacks := strings.Join(Builtin().Lacks(got, nil, test.localSSD), "; ")
		if got.Type != test.want || !strings.Contains(lacks, test.lacks) || (lacks == "") != (test.lacks == "") {
			t.Errorf("%s in %s = %s, which lacks %q; want %s and %q", test.old, test.series, got.Type, lacks, test.want, test.lacks)
		}
	}
}

func TestExists(t *testing.T) {
	for name, want := range map[string]bool{
		"n4": true, "n4-standard-80": true, "c4-highmem-8-lssd": true, "e2-medium": true, "n4-custom-6-24576": true, "custom-4-8192": true,
		"q9-standard-7": true, "c3-standard-192-metal": true, "a2-highgpu-1g": true,
		"n4-standrd-8": false, "c4-standard-64": false, "n4-standard": false, "n4-standard-8-lssd": false, "n4-medium": false,
		"n4-standard-08": false,
	} {
		if err := Builtin().Exists(Machine{Type: name}); (err == nil) != want {
			t.Errorf("Exists(%s) = %v", name, err)
		}
	}
}
