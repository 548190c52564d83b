package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

func TestRows(t *testing.T) {
	server, o := start(t)
	r := sample("mon", december(1, 2), finding("a", december(1, 2)))
	open := &r.Findings[0]
	open.Summary, open.Was, open.BrokenNow, open.LearnedFrom = "It's \"<b>\"\n`x` \xff", result.Low, true, &shop
	elsewhere := result.Finding{ID: "d", Place: result.Place{Project: "vanished"}, ProjectLabels: map[string]string{"team": "search"}}
	r.Suppressed = []result.Finding{
		{ID: "b", Suppression: &result.Suppression{Reason: "moves soon", Until: "2027-01-31", By: "config"}},
		{ID: "b2", Suppression: &result.Suppression{Until: "next week", By: "annotation"}},
	}
	r.Resolved, r.Gone, r.OutOfScope = []result.Finding{{ID: "c"}}, []result.Finding{elsewhere}, []result.Finding{{ID: "not loaded"}}
	r.Coverage = []result.Coverage{{Place: shop, Source: "kubernetes/pods", Status: result.Failed, Reason: "forbidden", Remedy: "grant", Gap: true, New: true}}
	check(t, Publish(t.Context(), o, r))

	file, err := os.ReadFile("testdata/rows.json")
	check(t, err)
	var want map[string][]any
	check(t, json.Unmarshal(file, &want))
	for _, table := range tables {
		loaded, err := json.Marshal(server.Rows(table.name))
		check(t, err)
		var got []any
		check(t, json.Unmarshal(loaded, &got))
		same(t, table.name, want[table.name], got)
	}
}

func TestRunIDIsPublishedOnce(t *testing.T) {
	server, o := start(t)
	clean := sample("any text: 火曜/`", december(1, 2))
	clean.NodeIdentities = nil
	check(t, Publish(t.Context(), o, clean))
	if server.Table("node_identities") != nil {
		t.Error("node_identities exists, though the result has none")
	}
	started := count(server, "jobs.insert", "")
	same(t, "jobs for tables that have rows", 6, started)

	check(t, Publish(t.Context(), o, clean))
	check(t, Publish(t.Context(), o, sample(clean.Run.ID, december(2, 2), finding("a", december(2, 2)))))
	same(t, "jobs after two more calls", started, count(server, "jobs.insert", ""))
	same(t, "updates of tables and views", 0, count(server, "tables.patch", ""))
}

func TestOtherRunsAndDatasetsGetTheirOwnJobs(t *testing.T) {
	server, o := start(t)
	for _, dataset := range []string{"ops-prod.created", "ops-prod.created_too", "example.com:ops.created"} {
		for _, id := range []string{"a/b", "a_b"} {
			o.Dataset = dataset
			check(t, Publish(t.Context(), o, sample(id, december(1, 2), finding("a", december(1, 2)))))
		}
	}
	rowsInEachTable(t, server, 6)
}

func TestJobIDsStayTheSame(t *testing.T) {
	l := load{w: &warehouse{name: "ops-prod.audit"}, table: runs, result: monday()}
	same(t, "id", "fleetaudit_runs_15f94384635c4db1ea7b291e5ac4e56f_1", l.jobID())
}

func TestRacingPublishers(t *testing.T) {
	server, o := start(t)
	o.Dataset = "ops-prod.created"
	var racers sync.WaitGroup
	for _, id := range []string{"mon", "mon", "mon", "tue", "tue", "tue"} {
		racers.Go(func() {
			if err := Publish(t.Context(), o, sample(id, december(1, 2), finding("a", december(1, 2)))); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	rowsInEachTable(t, server, 2)
}

func TestDatasetStaysAName(t *testing.T) {
	server, o := start(t)
	for _, name := range []string{"", "audit", "ops.", ".audit", "ops.audit.runs", "ops.my-audit", "ops.a`; SELECT 1", "o`ps.audit",
		"ops.audit\n", "ops/../x.audit", "ops." + strings.Repeat("a", 1025)} {
		o.Dataset = name
		says(t, Publish(t.Context(), o, monday()), "is not PROJECT.DATASET")
		same(t, "link", "", DashboardURL(name))
	}
	same(t, "requests", 0, len(server.Requests()))
}

func TestCheck(t *testing.T) {
	for permission, role := range map[string]string{
		"bigquery.datasets.get": "dataEditor", "bigquery.tables.get": "dataEditor", "bigquery.tables.create": "dataEditor",
		"bigquery.tables.update": "dataEditor", "bigquery.tables.updateData": "dataEditor", "bigquery.tables.getData": "dataEditor",
		"bigquery.jobs.create": "jobUser on its project",
	} {
		server, o := start(t)
		server.Deny(permission)
		says(t, Check(t.Context(), o), permission, "grant roles/bigquery."+role)
		server.Deny()
		check(t, Check(t.Context(), o))
		rowsInEachTable(t, server, 0)
	}

	server, o := start(t)
	o.Dataset = "ops-prod.misspelt"
	server.Deny("bigquery.jobs.create", "bigquery.datasets.create")
	says(t, Check(t.Context(), o), "does not exist", "ops-prod.misspelt", "bigquery.jobs.create")
	says(t, Publish(t.Context(), o, monday()), "ops-prod.misspelt: it does not exist", "bigquery.datasets.create")
	o.Tokens = nil
	says(t, Check(t.Context(), o), "401")
}

func TestCheckLooksForAJobThatDoesNotExist(t *testing.T) {
	server, o := start(t)
	server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		if r.Method == "jobs.get" {
			return bqdouble.Fault{Status: http.StatusForbidden, Reason: "accessDenied"}
		}
		return bqdouble.Fault{}
	})
	says(t, Check(t.Context(), o), "look for a job", "roles/bigquery.resourceViewer")
}

func TestTimeoutKeepsItsCause(t *testing.T) {
	server, o := start(t)
	server.SetFault(func(bqdouble.Request) bqdouble.Fault { return bqdouble.Fault{Hold: make(chan struct{})} })
	o.Timeout = 10 * time.Millisecond
	if err := Check(t.Context(), o); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want an error that wraps the timeout", err)
	}
}

func BenchmarkPublish(b *testing.B) {
	r := withFindings(monday(), 20_000)
	for range 100_000 {
		r.Volumes = append(r.Volumes, r.Volumes[0])
	}
	for b.Loop() {
		server, o := start(b)
		server.CountOnly()
		check(b, Publish(b.Context(), o, r))
		if got := server.Count("findings"); got != len(r.Findings) {
			b.Fatalf("%d findings landed", got)
		}
	}
}
