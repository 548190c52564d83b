package gcp_test

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// walked is all that one walk gave.
type walked struct {
	Scope    inventory.Scope
	Projects map[string]*inventory.Project
	Clusters map[string]*inventory.Cluster
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func allSources() []inventory.Source { return must(audit.New(audit.Options{})).Sources() }

func walk(t *testing.T, reader *gcp.Reader) walked {
	t.Helper()
	auditor := must(audit.New(audit.Options{}))
	w := walked{Projects: map[string]*inventory.Project{}, Clusters: map[string]*inventory.Cluster{}}
	var mutex sync.Mutex
	err := reader.Walk(t.Context(), gcp.Visitor{
		Scope: func(s inventory.Scope) {
			w.Scope = inventory.Scope{Projects: append(w.Scope.Projects, s.Projects...), Reads: append(w.Scope.Reads, s.Reads...)}
		},
		Project: func(p *inventory.Project, _ int) {
			mutex.Lock()
			defer mutex.Unlock()
			w.Projects[p.ID] = p
		},
		Suspects: auditor.Begin(audit.View{Now: reader.Now()}).Suspects,
		Cluster: func(c *inventory.Cluster) {
			mutex.Lock()
			defer mutex.Unlock()
			w.Clusters[c.Key.Name] = c
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// failures returns every failed read as "SOURCE SUBJECT: REASON".
func (w walked) failures() []string {
	reads := slices.Clone(w.Scope.Reads)
	for _, p := range w.Projects {
		reads = append(reads, p.Reads...)
	}
	for _, c := range w.Clusters {
		reads = append(reads, c.Reads...)
	}
	var failed []string
	for _, read := range reads {
		if read.State == inventory.Failed {
			failed = append(failed, strings.TrimSpace(string(read.Source)+" "+read.Subject)+": "+read.Reason)
		}
	}
	slices.Sort(failed)
	return failed
}

func readOf(reads inventory.Reads, source inventory.Source) inventory.Read {
	if i := slices.IndexFunc(reads, func(read inventory.Read) bool { return read.Source == source }); i >= 0 {
		return reads[i]
	}
	return inventory.Read{}
}

// shop is a project with one cluster, a running database, an account and a load balancer.
type shop struct {
	*fleet.Cluster
	fleet  *fleet.Fleet
	pg     *fleet.Workload
	google *double.Google
}

// newShop serves the fleet, which a test may go on building until its first read.
func newShop(t *testing.T) *shop {
	f := fleet.New()
	s := &shop{fleet: f, Cluster: f.Organization("1").Folder("2").Project("shop").Cluster("main", "us-central1")}
	s.pg = s.StatefulSet("db", "pg", "pd-ssd")
	s.pg.RunOn(s.Pool("old", "n2-standard-4", 2).Nodes[0])
	s.ServiceAccount("db", "backup", s.Project.Account("backup").Email)
	s.InternalService("db", "pg")
	s.google = double.Start(f)
	t.Cleanup(s.google.Close)
	return s
}

func (s *shop) reader(t *testing.T, o gcp.Options) *gcp.Reader {
	if len(o.Projects)+len(o.Folders)+len(o.Organizations) == 0 {
		o.Projects = []string{"shop"}
	}
	if o.Sources == nil {
		o.Sources = allSources()
	}
	url := s.google.URL
	o.Endpoints = gcp.Endpoints{
		Monitoring: cmp.Or(o.Endpoints.Monitoring, url), CloudQuotas: cmp.Or(o.Endpoints.CloudQuotas, url),
		Container: cmp.Or(o.Endpoints.Container, url), ConnectGateway: cmp.Or(o.Endpoints.ConnectGateway, url),
		Compute: url, ResourceManager: url, IAM: url,
	}
	o.Backoff = time.Microsecond
	return must(gcp.Live(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: double.Token}), o))
}

func (s *shop) read(t *testing.T, o gcp.Options) walked { return walk(t, s.reader(t, o)) }

func (s *shop) count(match func(double.Request) bool) int {
	return len(slices.DeleteFunc(s.google.Requests(), func(r double.Request) bool { return !match(r) }))
}

func of(source inventory.Source) func(double.Request) bool {
	return func(r double.Request) bool { return r.Source == source }
}
