package double

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2"
	crm "google.golang.org/api/cloudresourcemanager/v3"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	iam "google.golang.org/api/iam/v1"
	iamcredentials "google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/option"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// shop is the project "shop", with the disks a and b in one zone and c in another, and an empty cluster.
func shop(t *testing.T, more func(*fleet.Fleet, *fleet.Cluster)) (*Google, *fleet.Cluster) {
	t.Helper()
	f := fleet.New()
	p := f.Project("shop")
	p.Disk("a", "pd-ssd", 10, "us-central1-a")
	p.Disk("b", "pd-ssd", 10, "us-central1-a")
	p.Disk("c", "pd-ssd", 10, "us-central1-b")
	c := p.Cluster("main", "us-central1")
	if more != nil {
		more(f, c)
	}
	g := Start(f)
	t.Cleanup(g.Close)
	return g, c
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// client opens a connection for each request, because Go repeats one that is reset on a used connection.
func client(token string) *http.Client {
	tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})
	return &http.Client{Transport: &oauth2.Transport{Source: tokens, Base: &http.Transport{DisableKeepAlives: true}}}
}

func at(endpoint string) []option.ClientOption {
	return []option.ClientOption{option.WithHTTPClient(client(Token)), option.WithEndpoint(endpoint)}
}

func computeAPI(t *testing.T, g *Google) *compute.Service {
	return must(compute.NewService(t.Context(), at(g.URL+"/compute/v1/")...))
}

// diskPages returns a string for each page: the names of its disks, then a ! for each unreachable scope.
func diskPages(t *testing.T, g *Google, fields ...googleapi.Field) ([]string, error) {
	var pages []string
	err := computeAPI(t, g).Disks.AggregatedList("shop").Fields(fields...).Pages(t.Context(), func(list *compute.DiskAggregatedList) error {
		names := ""
		for _, scope := range slices.Sorted(maps.Keys(list.Items)) {
			for _, disk := range list.Items[scope].Disks {
				names += disk.Name
			}
		}
		pages = append(pages, names+strings.Repeat("!", len(list.Unreachables)))
		return nil
	})
	return pages, err
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*googleapi.Error](err); ok {
		return failure.Code
	}
	return 0
}

func TestMasksAreHonouredAndChecked(t *testing.T) {
	g, _ := shop(t, nil)
	g.SetPageSize(2)
	for fields, want := range map[googleapi.Field][]string{
		"":                                     {"ab", "c"},
		"nextPageToken,items/*/disks(name,id)": {"ab", "c"},
		"nextPageToken,items,items/*/disks/id": {"ab", "c"},
		"items/*/disks/name":                   {"ab"},
		"nextPageToken,items/*(warning,disks/id)": {"", ""},
		"items/*/disks(nome)":                     nil,
		"items/*/instances":                       nil,
		"items/*/disks(name":                      nil,
	} {
		got, err := diskPages(t, g, fields)
		same(t, string(fields), want, got)
		same(t, string(fields)+" is refused", want == nil, statusOf(err) == http.StatusBadRequest)
	}
}

func TestOnlyKnownCallsWithTheTokenAreAnswered(t *testing.T) {
	g, _ := shop(t, nil)
	const disk = "/compute/v1/projects/shop/zones/us-central1-a/disks/a"
	for _, test := range []struct {
		token, method, path string
		status              int
		refused             bool
	}{
		{Token, "GET", disk, 200, false},
		{"other", "GET", disk, 401, false},
		{Token, "DELETE", disk, 404, true},
		{Token, "GET", disk + "x", 404, false},
		{Token, "GET", disk + "?colour=red", 400, false},
		{Token, "GET", "/compute/v1/projects/shop/aggregated/disks?pageToken=x", 400, false},
		{Token, "GET", "/v1/projects/nowhere/locations/-/clusters", 403, false},
	} {
		g.ResetRequests()
		response := must(client(test.token).Do(must(http.NewRequestWithContext(t.Context(), test.method, g.URL+test.path, nil)))) //nolint:bodyclose // It is closed below; must hides that.
		body := must(io.ReadAll(response.Body))
		_ = response.Body.Close()
		logged := g.Requests()[0]
		same(t, test.method+" "+test.path, []any{test.status, test.status, test.refused, true},
			[]any{response.StatusCode, logged.Status, logged.Refused, json.Valid(body)})
	}
}

func TestTheHierarchyListsDirectLiveChildren(t *testing.T) {
	g, _ := shop(t, func(f *fleet.Fleet, _ *fleet.Cluster) {
		folder := f.Organization("1").Folder("2")
		folder.Project("shop")
		folder.Project("leaving").RequestDeletion()
		folder.Folder("3").Project("deeper")
	})
	api := must(crm.NewService(t.Context(), at(g.URL)...))
	projects := must(api.Projects.List().Parent("folders/2").Do()).Projects
	folders := must(api.Folders.List().Parent("organizations/1").Do()).Folders
	same(t, "children", []any{1, "shop", 1, "folders/2"}, []any{len(projects), projects[0].ProjectId, len(folders), folders[0].Name})
	same(t, "by number", "shop", must(api.Projects.Get(projects[0].Name).Do()).ProjectId)
}

func TestConditionsShowOnlyInVersionThree(t *testing.T) {
	g, _ := shop(t, func(_ *fleet.Fleet, c *fleet.Cluster) {
		c.Project.Account("api").Grant(fleet.WorkloadIdentityUser, c.Member("shop", "api")).Condition = &iam.Expr{Expression: "true"}
	})
	accounts := must(iam.NewService(t.Context(), at(g.URL)...)).Projects.ServiceAccounts
	const name = "projects/-/serviceAccounts/api@shop.iam.gserviceaccount.com"
	three, one := must(accounts.GetIamPolicy(name).OptionsRequestedPolicyVersion(3).Do()), must(accounts.GetIamPolicy(name).Do())
	same(t, "version 3", "true", three.Bindings[0].Condition.Expression)
	same(t, "version 1", true, one.Bindings[0].Condition == nil && strings.Contains(one.Bindings[0].Role, "_withcond_"))

	_, anywhere := accounts.Get("projects/-/serviceAccounts/gone@shop.iam.gserviceaccount.com").Do()
	_, inShop := accounts.Get("projects/shop/serviceAccounts/gone@shop.iam.gserviceaccount.com").Do()
	same(t, "a missing account", []int{403, 404}, []int{statusOf(anywhere), statusOf(inShop)})

	request := &iamcredentials.GenerateAccessTokenRequest{Scope: []string{iam.CloudPlatformScope}}
	token := must(must(iamcredentials.NewService(t.Context(), at(g.URL)...)).Projects.ServiceAccounts.GenerateAccessToken(name, request).Do())
	g.ResetRequests()
	_ = must(client(token.AccessToken).Get(g.URL + "/v3/projects/shop")).Body.Close() //nolint:bodyclose // must hides the call to Close.
	same(t, "impersonation", []any{200, "api@shop.iam.gserviceaccount.com"}, []any{g.Requests()[0].Status, g.Requests()[0].Caller})
}

func TestPermissionsAndAPIsAreWithheldByProject(t *testing.T) {
	g, _ := shop(t, nil)
	for want, withhold := range map[string]func(){
		"":                              func() { g.Deny("other", "compute.disks.list"); g.Disable("shop", Container) },
		"Required 'compute.disks.list'": func() { g.Deny("shop", "compute.disks.list") },
		"forbidden":                     func() { g.AllowOnly("compute.instances.list") },
		"SERVICE_DISABLED":              func() { g.Disable("", Compute) },
	} {
		g.Restore()
		withhold()
		if _, err := diskPages(t, g); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	g.Restore()
	g.Deny("shop", "compute.disks.list")
	request := &crm.TestIamPermissionsRequest{Permissions: []string{"compute.disks.list", "compute.disks.get"}}
	held := must(must(crm.NewService(t.Context(), at(g.URL)...)).Projects.TestIamPermissions("projects/shop", request).Do())
	same(t, "held", []string{"compute.disks.get"}, held.Permissions)
}

func TestMissingZonesLeavesTheirClustersOut(t *testing.T) {
	g, _ := shop(t, func(_ *fleet.Fleet, c *fleet.Cluster) { c.Project.Cluster("far", "europe-west4-a") })
	g.SetFaults(func(Request) Fault { return MissingZones })
	list := must(must(container.NewService(t.Context(), at(g.URL)...)).Projects.Locations.Clusters.List("projects/shop/locations/-").Do())
	same(t, "list", []any{[]string{"us-central1-a"}, 1, "far"}, []any{list.MissingZones, len(list.Clusters), list.Clusters[0].Name})
}

func TestGroupsAreFilteredAndTheirMembersPaged(t *testing.T) {
	g, c := shop(t, func(_ *fleet.Fleet, c *fleet.Cluster) {
		c.Pool("old", "n2-standard-4", 3)
		c.InternalService("shop", "web")
		c.Project.Group("other", "us-central1-a")
	})
	g.SetPageSize(2)
	api := computeAPI(t, g).InstanceGroups
	groups := must(api.AggregatedList("shop").Filter("name eq k8s-ig.*").Do()).Items
	same(t, "groups", []any{1, "NO_RESULTS_ON_PAGE"}, []any{len(groups["zones/us-central1-a"].InstanceGroups), groups["zones/asia-east1-a"].Warning.Code})
	var sizes []int
	err := api.ListInstances("shop", "us-central1-a", c.Groups[0].API.Name, &compute.InstanceGroupsListInstancesRequest{}).
		Pages(t.Context(), func(list *compute.InstanceGroupsListInstances) error {
			sizes = append(sizes, len(list.Items))
			return nil
		})
	same(t, "pages", []any{[]int{2, 1}, nil}, []any{sizes, err})
}
