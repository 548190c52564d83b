package gcp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachSourceAsksOnlyForWhatItDeclares(t *testing.T) {
	s := newShop(t)
	s.Project.RemoveDisk(s.pg.Volumes[0].Disk)
	s.Project.RemoveInstance(s.Nodes()[1].VM)
	s.Project.Grant(s.fleet.Role("organizations/1/roles/custom").Name, s.Member("db", "backup"))
	var granted []string
	for _, source := range allSources() {
		granted = append(granted, gcp.Permissions(source)...)
	}
	s.google.AllowOnly(granted...)
	if failures := s.read(t, gcp.Options{Projects: []string{"shop"}}).failures(); failures != nil {
		t.Errorf("with the declared permissions: %q", failures)
	}
	s.read(t, gcp.Options{Organizations: []string{"1"}})
	used := map[string]bool{}
	for _, r := range s.google.Requests() {
		used[r.Permission] = true
		if r.Refused || r.Permission != "" && !slices.Contains(gcp.Permissions(r.Source), r.Permission) {
			t.Errorf("%s needs %q, which %s does not declare", r.Key, r.Permission, r.Source)
		}
	}
	// Google checks these at the door of a cluster or a group, and not for one request.
	want := []string{"compute.instanceGroups.get", "container.clusters.connect", "container.clusters.get", "gkehub.gateway.get", "gkehub.memberships.get"}
	if diff := cmp.Diff(want, slices.DeleteFunc(slices.Sorted(slices.Values(granted)), func(p string) bool { return used[p] })); diff != "" {
		t.Errorf("declared, but not used (-want +got):\n%s", diff)
	}
}

func TestOnlyWantedSourcesAreRead(t *testing.T) {
	s := newShop(t)
	s.read(t, gcp.Options{Sources: []inventory.Source{inventory.Nodes}})
	for _, r := range s.google.Requests() {
		if !slices.Contains([]inventory.Source{"", inventory.Projects, inventory.Clusters, inventory.Nodes}, r.Source) {
			t.Errorf("%s was read", r.Key)
		}
	}
}

func TestRequestsDoNotGrowWithObjects(t *testing.T) {
	s := newShop(t)
	s.read(t, gcp.Options{})
	few := len(s.google.Requests())
	s.google.Change(func() {
		for i, node := range s.Pool("more", "n2-standard-4", 30).Nodes {
			s.StatefulSet("db", fmt.Sprint("kv", i), "pd-ssd").RunOn(node)
			s.ServiceAccount("db", fmt.Sprint("user", i), s.Project.Account("backup").Email)
			s.Groups[0].Members = append(s.Groups[0].Members, node.VM.Name)
		}
	})
	s.google.ResetRequests()
	if w := s.read(t, gcp.Options{}); len(w.Clusters["main"].Pods) != 31 || len(s.google.Requests()) != few {
		t.Errorf("%d requests for %d pods, and %d for one", len(s.google.Requests()), len(w.Clusters["main"].Pods), few)
	}
}

func TestWhatClustersShareIsReadOnce(t *testing.T) {
	s := newShop(t)
	foreign := s.fleet.Project("vault").Disk("shared", "pd-balanced", 10, "us-central1-a")
	for _, c := range []*fleet.Cluster{s.Cluster, s.Project.Cluster("second", "us-central1")} {
		c.Volume("db", "far", "pd-ssd").PV.Spec.CSI.VolumeHandle = "projects/vault/zones/us-central1-a/disks/" + foreign.Name
		c.ServiceAccount("db", "other", s.Project.Account("backup").Email)
	}
	w := s.read(t, gcp.Options{})
	ref := inventory.Ref{Project: "vault", Location: "us-central1-a", Name: "shared"}
	if disk := w.Clusters["second"].Elsewhere["vault"].Disks[ref]; disk == nil || disk.Type != "pd-balanced" {
		t.Errorf("the disk in the other project = %+v", disk)
	}
	if again := s.count(func(r double.Request) bool { return r.Attempt > 1 }); again != 0 {
		t.Errorf("%d requests were repeated", again)
	}
}

func TestEachFailureGetsItsOwnTriesAndWords(t *testing.T) {
	for fault, want := range map[double.Fault]struct {
		tries  int
		reason string
	}{
		double.RateLimit:        {7, "rate limit"},
		double.TooManyRequests:  {7, "rate limit"},
		double.Unavailable:      {4, "HTTP 503"},
		double.CutBody:          {4, "the connection broke"},
		double.ExpiredToken:     {2, "credentials were refused"},
		double.NeverAnswers:     {2, "no answer"},
		double.PermissionDenied: {1, "a permission is missing: compute.disks.list"},
		double.ServiceControls:  {1, "VPC Service Controls"},
		double.UnreachableScope: {1, "could not reach us-central1-a"},
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.google.SetFaults(double.When(of(inventory.Disks), fault))
			p := s.read(t, gcp.Options{RequestTimeout: time.Second, Sources: []inventory.Source{inventory.Disks}}).Projects["shop"]
			read := readOf(p.Reads, inventory.Disks)
			if tries := s.count(of(inventory.Disks)); read.State != inventory.Failed || !strings.Contains(read.Reason, want.reason) || read.Remedy == "" || tries != want.tries {
				t.Errorf("%d tries and %+v, want %+v", tries, read, want)
			}
			if p.Compute.DisksListed.Covers("us-central1-a") {
				t.Error("a failed list proves an absence")
			}
		})
	}
}

func TestAClusterThatHangsCostsOnlyItself(t *testing.T) {
	s := newShop(t)
	s.Project.Cluster("sound", "us-east1").Pool("p", "n2-standard-4", 1)
	s.google.SetFaults(double.When(func(r double.Request) bool { return r.Cluster == s.Key() }, double.NeverAnswers))
	w := s.read(t, gcp.Options{ClusterTimeout: 2 * time.Second, Sources: []inventory.Source{inventory.Nodes}})
	if diff := cmp.Diff([]string{"kubernetes/nodes: reading took longer than 2s"}, w.failures()); diff != "" || len(w.Clusters["sound"].Nodes) != 1 {
		t.Errorf("the sound cluster has %d nodes; failures:\n%s", len(w.Clusters["sound"].Nodes), diff)
	}
}

func TestRoutes(t *testing.T) {
	const closedPort = "127.0.0.1:1"
	dns := func(s *shop, open bool) {
		s.API.ControlPlaneEndpointsConfig = &container.ControlPlaneEndpointsConfig{
			DnsEndpointConfig: &container.DNSEndpointConfig{Endpoint: s.google.Endpoint(s.Cluster), AllowExternalTraffic: open},
		}
	}
	for name, test := range map[string]struct {
		build   func(*shop, *gcp.Options)
		gateway bool
		reasons []string
	}{
		"the private address after the public one": {build: func(s *shop, _ *gcp.Options) {
			s.API.Endpoint = closedPort
			s.API.PrivateClusterConfig = &container.PrivateClusterConfig{PrivateEndpoint: s.google.Endpoint(s.Cluster)}
		}},
		"the gateway last": {gateway: true, build: func(s *shop, _ *gcp.Options) {
			s.API.Endpoint = closedPort
			s.Register("global")
		}},
		"the gateway by setting": {gateway: true, build: func(s *shop, o *gcp.Options) {
			s.Register("us-central1")
			o.ClusterRoutes = []gcp.ClusterRoutes{{Pattern: "other", Routes: []string{"dns"}}, {Pattern: "shop/*/m*", Routes: []string{"gateway"}}}
		}},
		"none open": {reasons: []string{"dns: allowExternalTraffic is off", "public: no route: connection refused", "gateway: it is in no fleet"}, build: func(s *shop, _ *gcp.Options) {
			dns(s, false)
			s.API.Endpoint = closedPort
		}},
		"a DNS endpoint is not trusted for the cluster's CA": {reasons: []string{"dns: its certificate is not trusted", "IP access is off"}, build: func(s *shop, _ *gcp.Options) {
			dns(s, true)
			s.API.ControlPlaneEndpointsConfig.IpEndpointsConfig = &container.IPEndpointsConfig{}
		}},
		"no CA": {reasons: []string{"CA certificate is missing"}, build: func(s *shop, _ *gcp.Options) { s.API.MasterAuth = &container.MasterAuth{} }},
		"the gateway is not allowed": {reasons: []string{"gateway: a permission is missing: gkehub.gateway.get"}, build: func(s *shop, o *gcp.Options) {
			s.Register("global")
			o.Routes = []string{"gateway"}
			s.google.Deny("", double.GatewayPermission)
		}},
		"a perimeter": {reasons: []string{"gateway: VPC Service Controls"}, build: func(s *shop, o *gcp.Options) {
			s.Register("global")
			o.Routes = []string{"gateway"}
			s.google.SetFaults(double.When(func(r double.Request) bool { return r.API == double.Kubernetes }, double.ServiceControls))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, options := newShop(t), gcp.Options{}
			test.build(s, &options)
			c := s.read(t, options).Clusters["main"]
			read := readOf(c.Reads, inventory.Pods)
			if reached := read.State == inventory.Complete && len(c.Pods) == 1; reached != (test.reasons == nil) {
				t.Fatalf("pods: %+v", read)
			}
			for _, reason := range test.reasons {
				if !strings.Contains(read.Reason, reason) {
					t.Errorf("%q lacks %q", read.Reason, reason)
				}
			}
			if through := s.count(func(r double.Request) bool { return r.Gateway && r.Source == inventory.Pods }) > 0; through != test.gateway {
				t.Errorf("through the gateway = %t", through)
			}
			if len(c.GKE.Pools) != 1 || len(c.Project.Compute.Disks) != 3 {
				t.Errorf("Google's side has %d pools and %d disks", len(c.GKE.Pools), len(c.Project.Compute.Disks))
			}
		})
	}
}
