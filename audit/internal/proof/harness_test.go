//go:build integration

package proof

import (
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

const (
	project     = "shop"
	region      = "us-central1"
	familyLabel = "cloud.google.com/machine-family"
	zoneLabel   = "topology.gke.io/zone"
	// patience only ends a test that would hang. It allows for a busy machine.
	patience = 4 * time.Minute
)

var zones = []string{region + "-a", region + "-b", region + "-c"}

// site is one cluster on a real control plane, with the fake server as Google's APIs.
type site struct {
	*testenv.Kubernetes
	fleet   *fleet.Fleet
	cluster *fleet.Cluster
	google  *double.Google
}

func newSite() *site {
	f := fleet.New()
	return &site{fleet: f, cluster: f.Project(project).Cluster("main", region)}
}

func (s *site) start(t testing.TB) {
	t.Helper()
	s.Kubernetes = testenv.StartKubernetes(t)
	s.Load(t, s.cluster)
	s.google = double.Start(s.fleet)
	t.Cleanup(s.google.Close)
}

// read reads the site, or some of its namespaces, as a live run does.
func read[C audit.Collector](t testing.TB, s *site, auditor *audit.Auditor, begin func(audit.View) C, namespaces ...string) C {
	t.Helper()
	url := s.google.URL
	reader, err := gcp.Live(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: double.Token}), gcp.Options{
		Projects: []string{project}, Namespaces: namespaces, Sources: auditor.Sources(),
		Endpoints: gcp.Endpoints{Container: url, Compute: url, ResourceManager: url, IAM: url, ConnectGateway: url},
	})
	check(t, err)
	records := begin(audit.View{Now: reader.Now(), Namespaces: namespaces})
	check(t, reader.Walk(t.Context(), gcp.Visitor{
		Scope:   records.AddScope,
		Project: func(p *inventory.Project, _ int) { records.AddProject(p) },
		Cluster: records.AddCluster,
	}))
	return records
}

// audit returns the site's findings.
func (s *site) audit(t testing.TB) []result.Finding {
	t.Helper()
	auditor, err := audit.New(audit.Options{})
	check(t, err)
	r := read(t, s, auditor, auditor.Begin).Conclude().Result
	if !r.Run.Complete {
		t.Fatalf("the audit is incomplete: %+v", r.Coverage)
	}
	return r.Findings
}

// await polls until pending has nothing left to name.
func await(t testing.TB, pending func() string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for left := pending(); left != ""; left = pending() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", left)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
