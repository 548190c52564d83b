package fleet

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	monitoring "google.golang.org/api/monitoring/v3"
)

// Use is what a disk did: so much of reads, and as much of writes, on its busiest day, and half that on the others.
type Use struct {
	Days     int
	Ops, MiB int64
}

// QuotaInfo is a quota as Cloud Quotas writes it.
type QuotaInfo struct {
	Name            string           `json:"name"`
	QuotaID         string           `json:"quotaId"`
	DimensionsInfos []DimensionsInfo `json:"dimensionsInfos"`
}

// DimensionsInfo is one of a quota's values.
type DimensionsInfo struct {
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Details    struct {
		Value string `json:"value"`
	} `json:"details"`
}

// Measure gives a disk its use.
func (p *Project) Measure(disk *compute.Disk, use Use) {
	if p.Uses == nil {
		p.Uses = map[*compute.Disk]Use{}
	}
	p.Uses[disk] = use
}

// Quota sets a limit, for dimensions such as region=us-central1.
func (p *Project) Quota(id string, limit int64, dimensions ...string) {
	info := find(p.Quotas, func(info *QuotaInfo) bool { return info.QuotaID == id })
	if info == nil {
		info = &QuotaInfo{Name: "projects/" + p.Number() + "/locations/global/services/compute.googleapis.com/quotaInfos/" + id, QuotaID: id}
		p.Quotas = append(p.Quotas, info)
	}
	value := DimensionsInfo{Dimensions: map[string]string{}}
	value.Details.Value = strconv.FormatInt(limit, 10)
	for _, dimension := range dimensions {
		key, text, _ := strings.Cut(dimension, "=")
		value.Dimensions[key] = text
	}
	info.DimensionsInfos = append(info.DimensionsInfos, value)
}

// Commit adds an active commitment of a type such as GENERAL_PURPOSE_N2.
func (p *Project) Commit(name, region, kind string, vcpus int64, ends time.Time) *compute.Commitment {
	place := computeRoot + "projects/" + p.ID + "/regions/" + region
	commitment := &compute.Commitment{
		Kind: "compute#commitment", Name: name, Region: place, SelfLink: place + "/commitments/" + name, Category: "MACHINE", Status: "ACTIVE",
		Type: kind, EndTimestamp: ends.Format(time.RFC3339), Resources: []*compute.ResourceCommitment{{Type: "VCPU", Amount: vcpus}},
	}
	p.Commitments = append(p.Commitments, commitment)
	return commitment
}

// Offer adds machine types to a zone.
func (f *Fleet) Offer(zone string, machineTypes ...string) {
	if f.MachineTypes == nil {
		f.MachineTypes = map[string][]*compute.MachineType{}
	}
	for _, name := range machineTypes {
		f.MachineTypes[zone] = append(f.MachineTypes[zone], &compute.MachineType{Kind: "compute#machineType", Name: name, Zone: zone})
	}
}

const peakPrefix = "compute.googleapis.com/instance/disk/max_"

// Series returns one of the four metrics of disk peaks, with a point for each so many days before the end.
func (p *Project) Series(metric string, end time.Time, days int) []*monitoring.TimeSeries {
	var all []*monitoring.TimeSeries
	for _, disk := range p.Disks {
		use, measured := p.Uses[disk]
		if !measured || !strings.HasPrefix(metric, peakPrefix) {
			continue
		}
		device, zone, most := disk.Name, path.Base(disk.Zone), use.Ops
		if len(disk.ReplicaZones) > 0 {
			device, zone = device+"_regional", path.Base(disk.ReplicaZones[0])
		}
		if strings.Contains(metric, "bytes") {
			most = use.MiB << 20
		}
		series := &monitoring.TimeSeries{
			Metric:   &monitoring.Metric{Type: metric, Labels: map[string]string{"device_name": device}},
			Resource: &monitoring.MonitoredResource{Type: "gce_instance", Labels: map[string]string{"project_id": p.ID, "zone": zone}},
		}
		for age := 0; age < use.Days; age += days {
			value := most / 2
			if age+days >= use.Days {
				value = most
			}
			series.Points = append(series.Points, &monitoring.Point{
				Interval: &monitoring.TimeInterval{EndTime: end.AddDate(0, 0, -age).Format(time.RFC3339)},
				Value:    &monitoring.TypedValue{Int64Value: &value},
			})
		}
		all = append(all, series)
	}
	return all
}

func (s snapshot) putPlanning(f *Fleet) {
	var machineTypes []*compute.MachineType
	for _, zone := range slices.Sorted(maps.Keys(f.MachineTypes)) {
		machineTypes = append(machineTypes, f.MachineTypes[zone]...)
	}
	putList(s, "machine-types.json", machineTypes)
	for _, p := range f.Projects {
		putList(s, path.Join(p.ID, "quotas.json"), p.Quotas)
		putList(s, path.Join(p.ID, "commitments.json"), p.Commitments)
		var peaks monitoring.ListTimeSeriesResponse
		for _, metric := range []string{"read_ops", "write_ops", "read_bytes", "write_bytes"} {
			peaks.TimeSeries = append(peaks.TimeSeries, p.Series(peakPrefix+metric+"_count", f.Now, 1)...)
		}
		if len(peaks.TimeSeries) > 0 {
			s.put(path.Join(p.ID, "peaks.json"), &peaks)
		}
	}
}
