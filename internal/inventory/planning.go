package inventory

import (
	"math/bits"
	"slices"
	"strings"
	"time"
)

// Reads that only the planning of a move needs.
const (
	Peaks        Source = "monitoring/timeSeries"
	Quotas       Source = "cloudquotas/quotaInfos"
	Commitments  Source = "compute/commitments"
	MachineTypes Source = "compute/machineTypes"
)

// PlanningSources lists them.
var PlanningSources = []Source{Peaks, Quotas, Commitments, MachineTypes}

// Optional reports whether no verdict depends on the source. Such a read never fails: it is Unlisted instead.
func (s Source) Optional() bool { return slices.Contains(PlanningSources, s) }

// Planning holds what those reads gave for a project. Snapshots store it as it is.
type Planning struct {
	// Peaks is keyed by DeviceKey.
	Peaks       map[string]DiskPeaks `json:"peaks,omitempty"`
	Limits      []Limit              `json:"limits,omitempty"`
	Commitments []Commitment         `json:"commitments,omitempty"`
	// MachineTypes holds the names that each zone offers. A zone that was not listed has no entry.
	MachineTypes map[string][]string `json:"machine_types,omitempty"`
}

// The days over which a disk's peaks count, and the fewest that are a measure.
const (
	PeakDays      = 30
	leastPeakDays = 7
)

// PeakMetric numbers the figures of DiskPeaks.
type PeakMetric int

// The metrics, each a rate a second.
const (
	ReadOps PeakMetric = iota
	WriteOps
	ReadBytes
	WriteBytes
	peakMetrics
)

// DiskPeaks holds the highest value of each metric, and a bit for each day on which it had one.
type DiskPeaks struct {
	Most [peakMetrics]int64  `json:"most"`
	Days [peakMetrics]uint32 `json:"days"`
}

// Note counts a value of some age.
func (p *DiskPeaks) Note(metric PeakMetric, value int64, age time.Duration) {
	if day := max(age/(24*time.Hour), 0); day < PeakDays {
		p.Most[metric], p.Days[metric] = max(p.Most[metric], value), p.Days[metric]|1<<day
	}
}

// With joins the peaks of two series of one disk.
func (p DiskPeaks) With(other DiskPeaks) DiskPeaks {
	for metric := range peakMetrics {
		p.Most[metric], p.Days[metric] = max(p.Most[metric], other.Most[metric]), p.Days[metric]|other.Days[metric]
	}
	return p
}

// Peak is the most that a disk did in a second, reads and writes together.
type Peak struct {
	Ops   int64 `json:"ops"`
	Bytes int64 `json:"bytes"`
}

const regionalDevice = "_regional"

// DeviceKey names a disk by the device that it is attached as. A regional one's use counts in any zone.
func DeviceKey(zone, device string) string {
	if strings.HasSuffix(device, regionalDevice) {
		zone = RegionOf(zone)
	}
	return zone + "/" + device
}

// PeakOf returns a disk's peak, or nil if it lacks a metric or was watched for too few days.
// The metrics are sampled together, so the days of any one hold for all.
func (p *Planning) PeakOf(disk Ref) *Peak {
	if disk.Regional {
		disk.Name += regionalDevice
	}
	peaks := p.Peaks[DeviceKey(disk.Location, disk.Name)]
	enough := func(days uint32) bool { return bits.OnesCount32(days) >= leastPeakDays }
	if slices.Contains(peaks.Days[:], 0) || !slices.ContainsFunc(peaks.Days[:], enough) {
		return nil
	}
	return &Peak{Ops: peaks.Most[ReadOps] + peaks.Most[WriteOps], Bytes: peaks.Most[ReadBytes] + peaks.Most[WriteBytes]}
}

// Scope of a limit.
const (
	PerProject = "project"
	PerRegion  = "region"
	PerZone    = "zone"
)

// Limit is one of Compute Engine's quotas.
type Limit struct {
	// ID is as Cloud Quotas has it, and Quota as errors do: CPUS_PER_VM_FAMILY.
	ID    string `json:"id"`
	Quota string `json:"quota"`
	Per   string `json:"per"`
	// Values runs from the most specific to the least.
	Values []LimitValue `json:"values"`
}

// LimitValue is a limit in some regions or zones, or with none named in all, and for one machine family or for all.
type LimitValue struct {
	Locations []string `json:"locations,omitempty"`
	Family    string   `json:"family,omitempty"`
	// Value is negative where there is no limit.
	Value int64 `json:"value"`
}

// In returns the limit for a region or zone and a family, if one is given.
func (l Limit) In(location, family string) (value int64, found bool) {
	for _, v := range l.Values {
		if (len(v.Locations) == 0 || slices.Contains(v.Locations, location)) && (v.Family == "" || strings.EqualFold(v.Family, family)) {
			return v.Value, true
		}
	}
	return 0, false
}

// Commitment is a committed use of one machine series that has not ended.
type Commitment struct {
	Name      string    `json:"name"`
	Region    string    `json:"region"`
	Series    string    `json:"series"`
	VCPUs     int64     `json:"vcpus"`
	Ends      time.Time `json:"ends"`
	AutoRenew bool      `json:"auto_renew,omitempty"`
}
