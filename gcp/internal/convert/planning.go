package convert

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/cloudquotas/apiv1/cloudquotaspb"
	compute "google.golang.org/api/compute/v1"
	monitoring "google.golang.org/api/monitoring/v3"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// PeakMetrics holds the metrics' types, by inventory.PeakMetric.
var PeakMetrics = []string{
	inventory.ReadOps:    "compute.googleapis.com/instance/disk/max_read_ops_count",
	inventory.WriteOps:   "compute.googleapis.com/instance/disk/max_write_ops_count",
	inventory.ReadBytes:  "compute.googleapis.com/instance/disk/max_read_bytes_count",
	inventory.WriteBytes: "compute.googleapis.com/instance/disk/max_write_bytes_count",
}

// largestPeak keeps sums of values that no disk delivers from overflowing.
const largestPeak = 1 << 50

// EachPoint has note count each number of a series among its disk's peaks. It is false unless the series is of one of the PeakMetrics.
func EachPoint(
	into map[string]inventory.DiskPeaks, series *monitoring.TimeSeries, note func(*inventory.DiskPeaks, inventory.PeakMetric, int64, *monitoring.Point),
) bool {
	if series == nil || series.Metric == nil || series.Resource == nil {
		return false
	}
	metric := slices.Index(PeakMetrics, series.Metric.Type)
	if metric < 0 {
		return false
	}
	key := inventory.DeviceKey(series.Resource.Labels["zone"], series.Metric.Labels["device_name"])
	peaks := into[key]
	for _, point := range series.Points {
		if point == nil || point.Value == nil {
			continue
		}
		if value, isNumber := numberOf(point.Value); isNumber {
			note(&peaks, inventory.PeakMetric(metric), int64(math.Ceil(min(value, largestPeak))), point)
		}
	}
	into[key] = peaks
	return true
}

func numberOf(value *monitoring.TypedValue) (float64, bool) {
	switch {
	case value.Int64Value != nil:
		return float64(*value.Int64Value), true
	case value.DoubleValue != nil:
		return *value.DoubleValue, true
	}
	return 0, false
}

// movingQuota matches the ids of the quotas on vCPUs, disks and snapshots, among Compute Engine's several hundred.
var movingQuota = regexp.MustCompile(
	`^((?:\w+-)?CPUS|CPUS-PER-VM-FAMILY|CPUS-ALL-REGIONS|SNAPSHOTS|(?:HD\w+|SSD|DISKS)-TOTAL-\w+)-per-project(?:-(region|zone))?$`)

// Limit returns a quota, if a move can draw on it.
func Limit(info *cloudquotaspb.QuotaInfo) (inventory.Limit, bool) {
	id := cmp.Or(info.GetQuotaId(), LastPart(info.GetName()))
	match := movingQuota.FindStringSubmatch(id)
	if match == nil {
		return inventory.Limit{}, false
	}
	limit := inventory.Limit{ID: id, Quota: strings.ReplaceAll(match[1], "-", "_"), Per: cmp.Or(match[2], inventory.PerProject)}
	mostSpecific := func(a, b *cloudquotaspb.DimensionsInfo) int { return len(b.GetDimensions()) - len(a.GetDimensions()) }
	for _, given := range slices.SortedStableFunc(slices.Values(info.GetDimensionsInfos()), mostSpecific) {
		value := inventory.LimitValue{Family: given.GetDimensions()["vm_family"], Value: given.GetDetails().GetValue()}
		if location := given.GetDimensions()[limit.Per]; location != "" {
			value.Locations = []string{location}
		} else if limit.Per != inventory.PerProject {
			value.Locations = given.GetApplicableLocations()
		}
		limit.Values = append(limit.Values, value)
	}
	return limit, true
}

// CommitmentFields is the mask for Commitment.
const CommitmentFields = "name,selfLink,region,status,type,category,endTimestamp,autoRenew,resources"

// firstOfTheirKind holds the types of commitment that were named before their family had a second series.
var firstOfTheirKind = map[string]string{
	"GENERAL_PURPOSE": "n1", "COMPUTE_OPTIMIZED": "c2", "MEMORY_OPTIMIZED": "m1", "ACCELERATOR_OPTIMIZED": "a2", "GRAPHICS_OPTIMIZED": "g2",
}

var committedSeries = regexp.MustCompile(`_([A-Z]\d[A-Z]?)(?:_|$)`)

// Commitment returns a commitment, if it is to machines and has not ended.
func Commitment(api *compute.Commitment) (inventory.Commitment, bool) {
	c := inventory.Commitment{
		Name: api.Name, Region: LastPart(api.Region), Series: firstOfTheirKind[cmp.Or(api.Type, "GENERAL_PURPOSE")], AutoRenew: api.AutoRenew,
	}
	if match := committedSeries.FindStringSubmatch(api.Type); match != nil {
		c.Series = strings.ToLower(match[1])
	}
	for _, resource := range api.Resources {
		if resource != nil && resource.Type == "VCPU" {
			c.VCPUs += resource.Amount
		}
	}
	var err error
	c.Ends, err = time.Parse(time.RFC3339, api.EndTimestamp)
	c.Ends = c.Ends.UTC()
	return c, err == nil && c.Series != "" && api.Category != "LICENSE" && api.Status != "EXPIRED" && api.Status != "CANCELLED"
}
