package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Prices holds one region's prices, in USD.
type Prices struct {
	Region string `yaml:"region"`
	// Date is the month in which they were read, as YYYY-MM.
	Date string `yaml:"date"`
	// Disks is keyed by a kind of disk, as Disk prints it.
	Disks map[string]Price `yaml:"disks"`
	// Machines is keyed by series.
	Machines     map[string]MachinePrice `yaml:"machines"`
	MachinesDate string                  `yaml:"machines_date"`
}

// MachinePrice is what a series costs an hour, and the largest share of that which sustained use takes off.
type MachinePrice struct {
	VCPU      float64 `yaml:"vcpu"`
	GiB       float64 `yaml:"gib"`
	Sustained float64 `yaml:"sustained"`
}

// Price is what one unit of each kind costs a month.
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
	merged.Machines, merged.MachinesDate = map[string]MachinePrice{}, p.MachinesDate
	if merged.Region == p.Region {
		maps.Copy(merged.Disks, p.Disks)
		maps.Copy(merged.Machines, p.Machines)
	}
	for series, price := range own.Machines {
		price.Sustained = p.Machines[series].Sustained
		merged.Machines[series], merged.MachinesDate = price, cmp.Or(own.Date, p.MachinesDate)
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
	provisioned = AboveBaseline(disk.Type, provisioned)
	return float64(gib)*price.GiB + float64(provisioned.IOPS)*price.IOPS + float64(provisioned.ThroughputMiB)*price.ThroughputMiB
}

const hoursAMonth = 730

// MachineMonthly returns a machine's price, or zero when that is not known. Local SSD and GPUs have none here.
func (t *Table) MachineMonthly(m Machine) float64 {
	price, size := t.Prices.Machines[m.Series()], t.Size(m)
	if size.GiB == 0 || m.HasLocalSSD() {
		return 0
	}
	vcpus := float64(size.VCPUs)
	if row := t.Series[m.Series()]; row.Shapes[m.Shape()] == size {
		vcpus = size.GiB / row.GiBPerVCPU["standard"] // A shared core costs its share of a standard machine.
	}
	return (vcpus*price.VCPU + size.GiB*price.GiB) * hoursAMonth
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
