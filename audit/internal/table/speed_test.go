package table

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestWhatADiskGetsOnAMachine(t *testing.T) {
	for _, test := range []struct {
		diskType, machine string
		gib               int64
		provisioned, want Speed
	}{
		{"pd-balanced", "n2-standard-4", 100, Speed{}, Speed{3600, 168}},
		{"pd-ssd", "n2-standard-4", 200, Speed{}, Speed{12000, 240}},
		{"pd-ssd", "n2-standard-8", 1000, Speed{}, Speed{15000, 720}},
		{"pd-ssd", "n2-custom-20-81920", 1000, Speed{}, Speed{25000, 720}},
		{"pd-ssd", "e2-medium", 1000, Speed{}, Speed{12000, 200}},
		{"pd-ssd", "c2-standard-8", 1000, Speed{}, Speed{4000, 240}},
		{"pd-ssd", "q9-standard-4", 5000, Speed{}, Speed{100_000, 1200}},
		{"pd-standard", "n2-standard-4", 500, Speed{}, Speed{375, 60}},
		{"pd-extreme", "n2-standard-64", 500, Speed{IOPS: 100_000}, Speed{100_000, 4000}},
		{Balanced, "n4-custom-12-49152", 500, Speed{50_000, 1000}, Speed{30_000, 480}},
		{Balanced, "n4", 500, Speed{50_000, 1000}, Speed{50_000, 1000}},
		{"hyperdisk-throughput", "n2-standard-4", 4096, Speed{ThroughputMiB: 300}, Speed{1200, 300}},
	} {
		got := Delivers(test.diskType, test.gib, test.provisioned).Within(Builtin().Cap(Disk{Type: test.diskType}, Machine{Type: test.machine}))
		if got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestN2DGivesLessFromARegionalDisk(t *testing.T) {
	for _, test := range []struct {
		disk    Disk
		machine string
		iops    int64
	}{
		{Disk{Type: "pd-ssd", Regional: true}, "n2d-standard-64", 70_000},
		{Disk{Type: "pd-balanced", Regional: true}, "n2d-standard-64", 60_000},
		{Disk{Type: "pd-ssd"}, "n2d-standard-64", 100_000},
		{Disk{Type: "pd-ssd", Regional: true}, "n2-standard-64", 100_000},
	} {
		if got := Builtin().Cap(test.disk, Machine{Type: test.machine}); got.IOPS != test.iops {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestBalancedIsProvisionedWithinItsRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		gib, want := 4+random.Int64N(1<<random.IntN(16)), Speed{random.Int64N(200_000), random.Int64N(3000)}
		got := Provision(Balanced, gib, want)
		if got.IOPS < min(3000, 500*gib) || got.IOPS > min(500*gib, 160_000) ||
			got.ThroughputMiB < 140 || 256*got.ThroughputMiB < got.IOPS || got.ThroughputMiB > min(2400, got.IOPS/4) {
			t.Fatalf("%d GiB for %v: %v is out of range", gib, want, got)
		}
		if fits := want.IOPS <= min(500*gib, 160_000) && want.ThroughputMiB <= min(2400, 125*gib); fits && got.Below(want) {
			t.Fatalf("%d GiB: %v is below %v", gib, got, want)
		}
	}
}

func TestPrices(t *testing.T) {
	list := Builtin().Prices
	discounted := list.With(Prices{Disks: map[string]Price{Balanced: {GiB: 0.04}}})
	santiago := list.With(Prices{Region: "southamerica-west1", Disks: map[string]Price{Balanced: {0.114, 0.007, 0.057}, ml: {GiB: 1}}})
	for _, test := range []struct {
		prices      Prices
		disk        Disk
		gib         int64
		provisioned Speed
		want        float64
	}{
		{list, Disk{Type: "pd-ssd"}, 200, Speed{}, 34},
		{list, Disk{Type: "pd-ssd", Regional: true}, 200, Speed{}, 68},
		{list, Disk{Type: Balanced}, 200, Speed{12000, 240}, 65},
		{list, Disk{Type: Balanced}, 500, Defaults(Balanced, 500), 85},
		{list, Disk{Type: Balanced}, 4, Defaults(Balanced, 4), 0.32},
		{list, Disk{Type: HighAvailability, Regional: true}, 200, Speed{12000, 240}, 130},
		{list, Disk{Type: Balanced}, 200, Speed{}, 0},
		{list, Disk{Type: "pd-extreme"}, 200, Speed{}, 0},
		{list, Disk{Type: "pd-future"}, 200, Speed{}, 0},
		{discounted, Disk{Type: Balanced}, 200, Speed{12000, 240}, 57},
		{discounted, Disk{Type: "pd-ssd"}, 200, Speed{}, 34},
		{santiago, Disk{Type: Balanced}, 100, Speed{4000, 240}, 24.1},
		{santiago, Disk{Type: "pd-ssd"}, 200, Speed{}, 0},
		{santiago, Disk{Type: ml}, 200, Speed{ThroughputMiB: 400}, 0},
	} {
		if got := test.prices.Monthly(test.disk, test.gib, test.provisioned); math.Abs(got-test.want) > 0.001 {
			t.Errorf("%s in %s, %d GiB, %v: %.2f, want %.2f", test.disk, test.prices.Region, test.gib, test.provisioned, got, test.want)
		}
	}
}
