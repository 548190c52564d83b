package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/cloudquotas/apiv1/cloudquotaspb"
	monitoring "google.golang.org/api/monitoring/v3"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (l *live) planning(ctx context.Context, source inventory.Source, project string, zones []string, into *inventory.Planning) (err error) {
	ctx, cancel := withTimeout(ctx, l.ClusterTimeout)
	defer cancel()
	switch source {
	case inventory.Peaks:
		into.Peaks, err = l.listPeaks(ctx, project)
	case inventory.Quotas:
		into.Limits, err = l.listLimits(ctx, project)
	case inventory.Commitments:
		into.Commitments, err = l.listCommitments(ctx, project)
	case inventory.MachineTypes:
		into.MachineTypes, err = l.listMachineTypes(ctx, project, zones)
	}
	if _, explained := errors.AsType[*fault](err); explained {
		return err
	}
	return onProject(googlePermissions[source][0], project).explain(ctx, err)
}

// keptPrivate stops a request to an API's public address from someone who has sent Compute Engine's elsewhere.
func (l *live) keptPrivate(endpoint, key string) error {
	if endpoint != "" || l.Endpoints.Compute == "" {
		return nil
	}
	return &fault{unlisted: true, reason: "endpoints.compute is set, and endpoints." + key + " is not", remedy: "Set that too."}
}

const (
	day = 24 * time.Hour
	// peakFields leaves out the points' times, since each series has one point.
	peakFields = "nextPageToken,executionErrors,unreachable,timeSeries(metric,resource/labels,points/value)"
)

// listPeaks gives nothing unless it got all: a peak that is missing would make a disk too slow.
func (l *live) listPeaks(ctx context.Context, project string) (map[string]inventory.DiskPeaks, error) {
	if err := l.keptPrivate(l.Endpoints.Monitoring, "monitoring"); err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	peaks, now := map[string]inventory.DiskPeaks{}, time.Now().UTC().Truncate(time.Minute)
	seconds := func(days int) string { return fmt.Sprintf("%.0fs", day.Seconds()*float64(days)) }
	type query struct {
		metric     string
		countsDays bool
	}
	// The metrics are sampled together, so the days of one hold for all.
	queries := []query{{convert.PeakMetrics[inventory.WriteOps], true}}
	for _, metric := range convert.PeakMetrics {
		queries = append(queries, query{metric, false})
	}
	failures := mapConcurrently(queries, len(queries), func(q query) error {
		return call.Pages(func(token string) (string, error) {
			list := l.monitoring.Projects.TimeSeries.List("projects/"+project).Filter(fmt.Sprintf("metric.type=%q", q.metric)).
				IntervalStartTime(now.Add(-inventory.PeakDays*day).Format(time.RFC3339)).IntervalEndTime(now.Format(time.RFC3339)).
				AggregationAlignmentPeriod(seconds(inventory.PeakDays)).AggregationPerSeriesAligner("ALIGN_MAX").
				AggregationCrossSeriesReducer("REDUCE_MAX").AggregationGroupByFields("metric.labels.device_name", "resource.labels.zone")
			if q.countsDays {
				list.AggregationAlignmentPeriod(seconds(1)).
					SecondaryAggregationAlignmentPeriod(seconds(inventory.PeakDays)).SecondaryAggregationPerSeriesAligner("ALIGN_COUNT")
			}
			page, err := list.Fields(peakFields).PageToken(token).Context(ctx).Do()
			if err != nil {
				return "", err
			}
			if len(page.ExecutionErrors)+len(page.Unreachable) > 0 {
				return "", &fault{reason: "Cloud Monitoring answered only in part", remedy: tryLater}
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, series := range page.TimeSeries {
				convert.EachPoint(peaks, series, func(disk *inventory.DiskPeaks, metric inventory.PeakMetric, value int64, _ *monitoring.Point) {
					if !q.countsDays {
						disk.Note(metric, value, 0)
						return
					}
					// Only their number matters, so they count as the latest ones.
					for age := range min(value, inventory.PeakDays) {
						disk.Note(metric, 0, time.Duration(age)*day)
					}
				})
			}
			if l.sample {
				return "", nil
			}
			return page.NextPageToken, nil
		})
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	return peaks, nil
}

// quotaPage is more than Compute Engine has quotas.
const quotaPage = 1000

func (l *live) listLimits(ctx context.Context, project string) ([]inventory.Limit, error) {
	if err := l.keptPrivate(l.Endpoints.CloudQuotas, "cloudquotas"); err != nil {
		return nil, err
	}
	var limits []inventory.Limit
	seen := map[string]bool{}
	request := &cloudquotaspb.ListQuotaInfosRequest{
		Parent: "projects/" + project + "/locations/global/services/compute.googleapis.com", PageSize: quotaPage,
	}
	for info, err := range l.quotas.ListQuotaInfos(ctx, request).All() {
		if err != nil {
			return nil, err
		}
		if seen[info.GetName()] {
			return nil, errors.New("the server gave the same page twice")
		}
		seen[info.GetName()] = true
		if limit, ok := convert.Limit(info); ok {
			limits = append(limits, limit)
		}
	}
	return limits, nil
}

func (l *live) listCommitments(ctx context.Context, project string) ([]inventory.Commitment, error) {
	list, err := aggregate(l.sample, func(into *listing[inventory.Commitment], token string) (string, []string, error) {
		page, err := l.gce.RegionCommitments.AggregatedList(project).
			Fields(aggregatedFields("commitments", convert.CommitmentFields)).PageToken(token).Context(ctx).Do()
		if err != nil {
			return "", nil, err
		}
		for scope, scoped := range page.Items {
			if scoped.Warning != nil {
				into.warn(scope, scoped.Warning.Code)
			}
			for _, item := range scoped.Commitments {
				if c, ok := convert.Commitment(item); ok {
					into.items[inventory.Ref{Location: c.Region, Name: c.Name}] = &c
				}
			}
		}
		return page.NextPageToken, page.Unreachables, nil
	})
	var commitments []inventory.Commitment
	for _, ref := range slices.SortedFunc(maps.Keys(list.items), inventory.Ref.Compare) {
		commitments = append(commitments, *list.items[ref])
	}
	if read := list.read(inventory.Commitments, nil); err == nil && read.State == inventory.Failed {
		err = &fault{reason: read.Reason, remedy: read.Remedy}
	}
	return commitments, err
}

// listMachineTypes keeps the zones that were listed whole.
func (l *live) listMachineTypes(ctx context.Context, project string, zones []string) (map[string][]string, error) {
	var mutex sync.Mutex
	offered := map[string][]string{}
	failures := mapConcurrently(zones, requestsPerCluster, func(zone string) error {
		var names []string
		err := call.Pages(func(token string) (string, error) {
			page, err := l.gce.MachineTypes.List(project, zone).Fields("nextPageToken,items/name").PageToken(token).Context(ctx).Do()
			if err != nil || l.sample {
				return "", err
			}
			for _, machine := range page.Items {
				names = append(names, machine.Name)
			}
			return page.NextPageToken, nil
		})
		mutex.Lock()
		defer mutex.Unlock()
		if err == nil && len(names) > 0 {
			offered[zone] = sortedSet(names)
		}
		return err
	})
	return offered, cmp.Or(failures...)
}
