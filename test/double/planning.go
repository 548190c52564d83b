package double

import (
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	monitoring "google.golang.org/api/monitoring/v3"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var planningRoutes = []route{
	{
		Monitoring, http.MethodGet, pattern("/v3/projects/{}/timeSeries"), inventory.Peaks, "monitoring.timeSeries.list",
		[]string{
			"pageToken", "pageSize", "filter", "interval.startTime", "interval.endTime",
			"aggregation.alignmentPeriod", "aggregation.perSeriesAligner", "aggregation.crossSeriesReducer", "aggregation.groupByFields",
			"secondaryAggregation.alignmentPeriod", "secondaryAggregation.perSeriesAligner",
		},
		inProject(listSeries),
	},
	{
		CloudQuotas, http.MethodGet, pattern("/v1/projects/{}/locations/global/services/compute.googleapis.com/quotaInfos"),
		inventory.Quotas, "cloudquotas.quotas.get", []string{"pageToken", "pageSize", "$alt"}, inProject(listQuotas),
	},
	{
		Compute, http.MethodGet, pattern(computePath + "/aggregated/commitments"),
		inventory.Commitments, "compute.commitments.list", aggregatedQuery, inProject(listCommitments),
	},
	{
		Compute, http.MethodGet, pattern(computePath + "/zones/{}/machineTypes"),
		inventory.MachineTypes, "compute.machineTypes.list", []string{"pageToken", "maxResults"}, inProject(listMachineTypes),
	},
}

// seriesPage is about the 100,000 points that a page holds.
const seriesPage = 3000

// listSeries knows the highest value for each device and zone in whole days, and the number of those values.
func listSeries(c *call, p *fleet.Project, _ []string) reply {
	metric, errMetric := strconv.Unquote(strings.TrimPrefix(c.Query.Get("filter"), "metric.type="))
	end, errEnd := time.Parse(time.RFC3339, c.Query.Get("interval.endTime"))
	period, _ := time.ParseDuration(c.Query.Get("aggregation.alignmentPeriod"))
	highest := c.Query.Get("aggregation.perSeriesAligner") == "ALIGN_MAX" && c.Query.Get("aggregation.crossSeriesReducer") == "REDUCE_MAX"
	byDisk := slices.Equal(c.Query["aggregation.groupByFields"], []string{"metric.labels.device_name", "resource.labels.zone"})
	if errMetric != nil || errEnd != nil || period < 24*time.Hour || !highest || !byDisk {
		return c.fail(http.StatusBadRequest, "The double does not know this query.")
	}
	all := p.Series(metric, end, int(period.Hours())/24)
	if c.Query.Get("secondaryAggregation.perSeriesAligner") == "ALIGN_COUNT" {
		for _, series := range all {
			series.Points = []*monitoring.Point{{Value: &monitoring.TypedValue{Int64Value: new(int64(len(series.Points)))}}}
		}
	}
	list := &monitoring.ListTimeSeriesResponse{}
	list.TimeSeries, list.NextPageToken = page(c, all, c.pageSize("pageSize", seriesPage))
	if len(c.settings.failingZones) > 0 {
		list.Unreachable = []string{inventory.RegionOf(c.settings.failingZones[0])}
	}
	return c.ok(list)
}

func listQuotas(c *call, p *fleet.Project, _ []string) reply {
	var list struct {
		QuotaInfos    []*fleet.QuotaInfo `json:"quotaInfos,omitempty"`
		NextPageToken string             `json:"nextPageToken,omitempty"`
	}
	list.QuotaInfos, list.NextPageToken = page(c, p.Quotas, c.pageSize("pageSize", 100))
	return jsonReply(http.StatusOK, list)
}

func listCommitments(c *call, p *fleet.Project, _ []string) reply {
	var all []listed
	for _, commitment := range p.Commitments {
		all = append(all, listedAt(commitment.SelfLink, func(s *scopedList) { s.Commitments = append(s.Commitments, commitment) }))
	}
	return c.aggregate("compute#commitmentAggregatedList", reflect.TypeFor[compute.CommitmentAggregatedList](), all)
}

func listMachineTypes(c *call, _ *fleet.Project, args []string) reply {
	list := &compute.MachineTypeList{Kind: "compute#machineTypeList"}
	list.Items, list.NextPageToken = page(c, c.google.fleet.MachineTypes[args[0]], min(c.pageSize("maxResults", computeMaxPage), computeMaxPage))
	return c.ok(list)
}
