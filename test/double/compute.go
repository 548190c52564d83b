package double

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const (
	computePath    = "/compute/v1/projects/{}"
	computeMaxPage = 500
)

var aggregatedQuery = []string{"pageToken", "maxResults", "filter", "includeAllScopes", "returnPartialSuccess"}

var computeRoutes = []route{
	{Compute, http.MethodGet, pattern(computePath + "/aggregated/disks"), inventory.Disks, "compute.disks.list", aggregatedQuery, inProject(listDisks)},
	{Compute, http.MethodGet, pattern(computePath + "/aggregated/instances"), inventory.Instances, "compute.instances.list", aggregatedQuery, inProject(listInstances)},
	{
		Compute, http.MethodGet, pattern(computePath + "/aggregated/instanceGroups"),
		inventory.InstanceGroups, "compute.instanceGroups.list", aggregatedQuery, inProject(listGroups),
	},
	{Compute, http.MethodGet, pattern(computePath + "(/(?:zones|regions)/[^/]+/disks/[^/]+)"), inventory.Disks, "compute.disks.get", nil, inProject(getDisk)},
	{Compute, http.MethodGet, pattern(computePath + "(/zones/[^/]+/instances/[^/]+)"), inventory.Instances, "compute.instances.get", nil, inProject(getInstance)},
	{
		Compute, http.MethodPost, pattern(computePath + "(/zones/[^/]+/instanceGroups/[^/]+)/listInstances"), inventory.InstanceGroups,
		"compute.instanceGroups.list", []string{"pageToken", "maxResults", "returnPartialSuccess"}, inProject(listMembers),
	},
}

// aggregatedList stands in for the generated types, which differ only in their names.
type aggregatedList struct {
	Kind          string                 `json:"kind,omitempty"`
	Items         map[string]*scopedList `json:"items,omitempty"`
	NextPageToken string                 `json:"nextPageToken,omitempty"`
	Unreachables  []string               `json:"unreachables,omitempty"`
}

type scopedList struct {
	Disks          []*compute.Disk                 `json:"disks,omitempty"`
	Instances      []*compute.Instance             `json:"instances,omitempty"`
	InstanceGroups []*compute.InstanceGroup        `json:"instanceGroups,omitempty"`
	Commitments    []*compute.Commitment           `json:"commitments,omitempty"`
	Warning        *compute.DisksScopedListWarning `json:"warning,omitempty"`
}

// listed is one resource of an aggregated list.
type listed struct {
	scope, name string
	addTo       func(*scopedList)
}

func listedAt(selfLink string, addTo func(*scopedList)) listed {
	parts := strings.Split("///"+selfLink, "/")
	parts = parts[len(parts)-4:]
	return listed{scope: parts[0] + "/" + parts[1], name: parts[3], addTo: addTo}
}

func listDisks(c *call, p *fleet.Project, _ []string) reply {
	var all []listed
	for _, disk := range p.Disks {
		all = append(all, listedAt(disk.SelfLink, func(s *scopedList) { s.Disks = append(s.Disks, disk) }))
	}
	return c.aggregate("compute#diskAggregatedList", reflect.TypeFor[compute.DiskAggregatedList](), all)
}

func listInstances(c *call, p *fleet.Project, _ []string) reply {
	var all []listed
	for _, vm := range p.Instances {
		all = append(all, listedAt(vm.SelfLink, func(s *scopedList) { s.Instances = append(s.Instances, vm) }))
	}
	return c.aggregate("compute#instanceAggregatedList", reflect.TypeFor[compute.InstanceAggregatedList](), all)
}

func listGroups(c *call, p *fleet.Project, _ []string) reply {
	var all []listed
	for _, group := range p.Groups {
		all = append(all, listedAt(group.API.SelfLink, func(s *scopedList) { s.InstanceGroups = append(s.InstanceGroups, group.Described()) }))
	}
	return c.aggregate("compute#instanceGroupAggregatedList", reflect.TypeFor[compute.InstanceGroupAggregatedList](), all)
}

func (c *call) aggregate(kind string, apiType reflect.Type, all []listed) reply {
	names, err := nameFilter(c.Query.Get("filter"))
	if err != nil {
		return c.fail(http.StatusBadRequest, "Invalid value for field 'filter': "+err.Error())
	}
	all = slices.DeleteFunc(all, func(item listed) bool { return !names.MatchString(item.name) })
	slices.SortFunc(all, func(a, b listed) int { return cmp.Or(cmp.Compare(a.scope, b.scope), cmp.Compare(a.name, b.name)) })

	// Every page names every scope, with a warning where it has nothing to give.
	list := aggregatedList{Kind: kind, Items: map[string]*scopedList{"zones/asia-east1-a": {}}}
	for _, item := range all {
		list.Items[item.scope] = cmp.Or(list.Items[item.scope], &scopedList{})
	}
	all, list.NextPageToken = page(c, all, min(c.pageSize("maxResults", computeMaxPage), computeMaxPage))
	for _, item := range all {
		item.addTo(list.Items[item.scope])
	}
	for scope, items := range list.Items {
		if len(items.Disks)+len(items.Instances)+len(items.InstanceGroups)+len(items.Commitments) == 0 {
			items.Warning = warning("NO_RESULTS_ON_PAGE", "There are no results for scope '%s' on this page.", scope)
		}
	}
	if c.Fault == UnreachableScope {
		list.Unreachables = c.failingScopes(all)
		for _, scope := range list.Unreachables {
			list.Items[scope] = &scopedList{Warning: warning("UNREACHABLE", "The scope '%s' could not be reached.", scope)}
		}
	}
	return c.okAs(apiType, list)
}

func (c *call) failingScopes(page []listed) []string {
	var scopes []string
	for _, zone := range c.settings.failingZones {
		scopes = append(scopes, "zones/"+zone)
	}
	if len(scopes) > 0 {
		return scopes
	}
	if len(page) == 0 {
		return []string{"zones/us-central1-a"}
	}
	firstZone := slices.IndexFunc(page, func(item listed) bool { return strings.HasPrefix(item.scope, "zones/") })
	return []string{page[max(firstZone, 0)].scope}
}

func warning(code, format, scope string) *compute.DisksScopedListWarning {
	return &compute.DisksScopedListWarning{
		Code:    code,
		Message: fmt.Sprintf(format, scope),
		Data:    []*compute.DisksScopedListWarningData{{Key: "scope", Value: scope}},
	}
}

// nameFilter reads the one form of filter that the fake server knows: name eq REGEXP.
func nameFilter(filter string) (*regexp.Regexp, error) {
	expression, ok := strings.CutPrefix(cmp.Or(filter, "name eq .*"), "name eq ")
	if !ok {
		return nil, fmt.Errorf("the double knows only 'name eq REGEXP', not %q", filter)
	}
	return regexp.Compile("^(?:" + strings.Trim(expression, `"'`) + ")$")
}

func getDisk(c *call, p *fleet.Project, args []string) reply {
	if disk := find(p.Disks, func(d *compute.Disk) bool { return strings.HasSuffix(d.SelfLink, args[0]) }); disk != nil {
		return c.ok(disk)
	}
	return c.notFound("projects/" + p.ID + args[0])
}

func getInstance(c *call, p *fleet.Project, args []string) reply {
	if vm := find(p.Instances, func(i *compute.Instance) bool { return strings.HasSuffix(i.SelfLink, args[0]) }); vm != nil {
		return c.ok(vm)
	}
	return c.notFound("projects/" + p.ID + args[0])
}

func listMembers(c *call, p *fleet.Project, args []string) reply {
	if err := c.decode(&compute.InstanceGroupsListInstancesRequest{}); err != nil {
		return c.invalidBody(err)
	}
	group := find(p.Groups, func(g *fleet.Group) bool { return strings.HasSuffix(g.API.SelfLink, args[0]) })
	if group == nil {
		return c.notFound("projects/" + p.ID + args[0])
	}
	list := &compute.InstanceGroupsListInstances{Kind: "compute#instanceGroupsListInstances"}
	list.Items, list.NextPageToken = page(c, group.Instances(), min(c.pageSize("maxResults", computeMaxPage), computeMaxPage))
	return c.ok(list)
}
