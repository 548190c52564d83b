package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Prices holds one region's prices, in USD a month.
type Prices struct {
	Region string `yaml:"region"`
	// Date is the month in which they were read, as YYYY-MM.
	Date string `yaml:"date"`
	// Disks is keyed by a kind of disk, as Disk prints it.
	Disks map[string]Price `yaml:"disks"`
}

// Price is what one unit of each kind costs.
type Price struct {
	GiB           float64 `yaml:"gib"`
	IOPS          float64 `yaml:"iops"`
	ThroughputMiB float64 `yaml:"throughput_mib"`
}

// Set gives a kind of disk its price.
func (p *Prices) Set(diskType string, regional bool, price Price) {
	if p.Disks == nil {
		p.Disks = map[string]Price{}
	}
	p.Disks[Disk{Type: diskType, Regional: regional}.String()] = price
}

// With lays a user's prices over these. For another region, it keeps none of these.
func (p Prices) With(own Prices) Prices {
	merged := Prices{Region: cmp.Or(own.Region, p.Region), Date: cmp.Or(own.Date, p.Date), Disks: map[string]Price{}}
	if merged.Region == p.Region {
		maps.Copy(merged.Disks, p.Disks)
	}
	for disk, price := range own.Disks {
		listed := merged.Disks[disk]
		merged.Disks[disk] = Price{
			cmp.Or(price.GiB, listed.GiB), cmp.Or(price.IOPS, listed.IOPS), cmp.Or(price.ThroughputMiB, listed.ThroughputMiB),
		}
	}
	return merged
}

// Monthly returns a disk's price, or zero when it, or a price that it depends on, is not known.
func (p Prices) Monthly(disk Disk, gib int64, provisioned Speed) float64 {
	price := p.Disks[disk.String()]
	_, settable := Range(disk.Type, gib, provisioned.IOPS)
	if price.GiB == 0 ||
		settable.IOPS > 0 && (provisioned.IOPS == 0 || price.IOPS == 0) ||
		settable.ThroughputMiB > 0 && (provisioned.ThroughputMiB == 0 || price.ThroughputMiB == 0) {
		return 0
	}
	if disk.Type == Balanced || disk.Type == HighAvailability {
		provisioned = Speed{max(0, provisioned.IOPS-baseline.IOPS), max(0, provisioned.ThroughputMiB-baseline.ThroughputMiB)}
	}
	return float64(gib)*price.GiB + float64(provisioned.IOPS)*price.IOPS + float64(provisioned.ThroughputMiB)*price.ThroughputMiB
}

// UnknownDiskType returns a type that has one of the prices and that no series has a row for, or "". Such a price would never be used.
func (t *Table) UnknownDiskType(prices Prices) string {
	known := map[string]bool{}
	for _, series := range t.Series {
		for diskType := range series.Disks {
			known[diskType] = true
		}
	}
	for _, disk := range slices.Sorted(maps.Keys(prices.Disks)) {
		if diskType := strings.TrimPrefix(disk, "regional "); !known[diskType] {
			return diskType
		}
	}
	return ""
}
