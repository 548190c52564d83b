package table

import (
	"cmp"
	"math"
	"slices"
)

// The disk types that have rules of their own.
const (
	Balanced         = "hyperdisk-balanced"
	HighAvailability = "hyperdisk-balanced-high-availability"
	extreme          = "hyperdisk-extreme"
	throughput       = "hyperdisk-throughput"
	ml               = "hyperdisk-ml"
	pdExtreme        = "pd-extreme"
)

// Speed is a disk's or a machine's performance for reads. Zero means unknown, or no such setting.
type Speed struct {
	IOPS          int64 `json:"iops,omitempty"`
	ThroughputMiB int64 `json:"throughput_mib,omitempty"`
}

// baseline is the least that Hyperdisk Balanced has from 6 GiB, and what its price includes.
var baseline = Speed{3000, 140}

// AboveBaseline returns the part of a disk's settings that is paid for, and that counts against quota.
func AboveBaseline(diskType string, provisioned Speed) Speed {
	if diskType != Balanced && diskType != HighAvailability {
		return provisioned
	}
	return Speed{max(0, provisioned.IOPS-baseline.IOPS), max(0, provisioned.ThroughputMiB-baseline.ThroughputMiB)}
}

// Within returns the speed cut down to a limit, where that is known.
func (s Speed) Within(limit Speed) Speed {
	return Speed{min(s.IOPS, cmp.Or(limit.IOPS, s.IOPS)), min(s.ThroughputMiB, cmp.Or(limit.ThroughputMiB, s.ThroughputMiB))}
}

// Max returns the higher of each figure.
func (s Speed) Max(other Speed) Speed {
	return Speed{max(s.IOPS, other.IOPS), max(s.ThroughputMiB, other.ThroughputMiB)}
}

// Below reports whether either figure falls short of the other speed's.
func (s Speed) Below(other Speed) bool {
	return s.IOPS < other.IOPS || s.ThroughputMiB < other.ThroughputMiB
}

// Range returns what a disk of the type and size can be provisioned with. The bounds of throughput are those at the
// given IOPS. Both bounds are zero for a figure that the type does not let one set.
func Range(diskType string, gib, iops int64) (least, most Speed) {
	switch diskType {
	case Balanced, HighAvailability:
		most.IOPS = min(500*gib, 160_000)
		if diskType == HighAvailability {
			most.IOPS = min(most.IOPS, 100_000)
		}
		least.IOPS = min(baseline.IOPS, most.IOPS)
		iops = min(max(iops, least.IOPS), most.IOPS)
		least.ThroughputMiB, most.ThroughputMiB = max(baseline.ThroughputMiB, ceil(iops, 256)), min(2400, iops/4)
	case extreme:
		least.IOPS, most.IOPS = 2*gib, min(1200*gib, 350_000)
	case pdExtreme:
		least.IOPS, most.IOPS = 2500, 120_000
	case throughput:
		least.ThroughputMiB, most.ThroughputMiB = max(20, ceil(5*gib, 1024)), min(90*gib/1024, 2400)
	case ml:
		least.ThroughputMiB, most.ThroughputMiB = max(400, ceil(12*gib, 100)), min(1600*gib, 2_097_152)
	}
	return least, most
}

func ceil(a, b int64) int64 { return (a + b - 1) / b }

// Provision returns the settings that come nearest to a speed.
func Provision(diskType string, gib int64, want Speed) Speed {
	// Balanced gives at most a quarter of its IOPS as throughput.
	iops := want.IOPS
	if diskType == Balanced || diskType == HighAvailability {
		iops = max(iops, 4*min(want.ThroughputMiB, 2400))
	}
	// Where only one figure can be set, the other follows from it.
	switch diskType {
	case extreme:
		iops = max(iops, 4*want.ThroughputMiB)
	case throughput:
		want.ThroughputMiB = max(want.ThroughputMiB, ceil(iops, 4))
	case ml:
		want.ThroughputMiB = max(want.ThroughputMiB, ceil(iops, 16))
	}
	least, most := Range(diskType, gib, iops)
	return Speed{min(max(iops, least.IOPS), most.IOPS), min(max(want.ThroughputMiB, least.ThroughputMiB), most.ThroughputMiB)}
}

// Defaults returns the settings of a disk that is created without any. They are zero where that is not documented.
func Defaults(diskType string, gib int64) Speed {
	switch diskType {
	case Balanced, HighAvailability:
		if gib <= 6 {
			return Provision(diskType, gib, baseline)
		}
		return Provision(diskType, gib, Speed{baseline.IOPS + 6*gib, baseline.ThroughputMiB + 3*gib/2})
	case extreme:
		return Provision(diskType, gib, Speed{IOPS: 100 * gib})
	case throughput:
		return Provision(diskType, gib, Speed{ThroughputMiB: 2400})
	case ml:
		return Provision(diskType, gib, Speed{ThroughputMiB: 24 * gib})
	}
	return Speed{}
}

// Delivers returns what a disk gives where no machine limits it.
func Delivers(diskType string, gib int64, provisioned Speed) Speed {
	bySize := func(base Speed, iops, mib float64, most Speed) Speed {
		speed := Speed{base.IOPS + int64(math.Round(iops*float64(gib))), base.ThroughputMiB + int64(math.Round(mib*float64(gib)))}
		if gib > 0 {
			speed = speed.Max(Speed{1, 1}) // Zero would mean unknown.
		}
		return speed.Within(most)
	}
	switch diskType {
	case "pd-standard":
		return bySize(Speed{}, 0.75, 0.12, Speed{7500, 1200})
	case "pd-balanced":
		return bySize(Speed{3000, 140}, 6, 0.28, Speed{80_000, 1200})
	case "pd-ssd":
		return bySize(Speed{6000, 240}, 30, 0.48, Speed{100_000, 1200})
	case pdExtreme:
		return Speed{provisioned.IOPS, min(provisioned.IOPS/4, 4000)}
	case extreme:
		return Speed{provisioned.IOPS, min(provisioned.IOPS/4, 5000)}
	case throughput:
		return Speed{min(4*provisioned.ThroughputMiB, 9600), provisioned.ThroughputMiB}
	case ml:
		return Speed{16 * provisioned.ThroughputMiB, provisioned.ThroughputMiB}
	}
	return provisioned
}

type capRule struct {
	Series   []string         `yaml:"series"`
	Shape    string           `yaml:"shape"`
	Disks    []string         `yaml:"disks"`
	Regional bool             `yaml:"regional"`
	Steps    map[int][2]int64 `yaml:"steps"`
}

// Cap returns the most that the machine delivers from disks of the type. Where its size is unknown, that is the largest shape's.
func (t *Table) Cap(disk Disk, m Machine) Speed {
	series := m.Series()
	for _, rule := range t.caps {
		if !slices.Contains(rule.Series, series) || !slices.Contains(rule.Disks, disk.Type) ||
			rule.Shape != "" && rule.Shape != m.Shape() || rule.Regional && !disk.Regional {
			continue
		}
		var step [2]int64
		vcpus, highest := t.Size(m).VCPUs, -1
		for from, speed := range rule.Steps {
			if from > highest && (vcpus == 0 || from <= vcpus) {
				highest, step = from, speed
			}
		}
		return Speed{step[0], step[1]}
	}
	return Speed{}
}

// LeastGiB returns the smallest size that the driver provisions of a kind of disk.
func (t *Table) LeastGiB(disk Disk) int64 {
	facts := t.DiskTypes[disk.Type]
	if disk.Regional {
		return cmp.Or(facts.RegionalMinGiB, facts.MinGiB)
	}
	return facts.MinGiB
}
