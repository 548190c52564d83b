package warehouse

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

var shop = result.Place{Project: "shop-prod", Location: "us-central1", Cluster: "main"}

// start serves an empty dataset, outside the default location.
func start(t testing.TB) (*bqdouble.Server, Options) {
	server := bqdouble.Start()
	t.Cleanup(server.Close)
	server.RequireToken("test-token")
	server.AddDataset("ops-prod.audit", "europe-west4")
	tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "test-token"})
	return server, Options{Dataset: "ops-prod.audit", Endpoint: server.URL, Tokens: tokens, Backoff: time.Microsecond}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func says(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}

func december(day, hour int) time.Time { return time.Date(2026, 12, day, hour, 0, 0, 0, time.UTC) }

func finding(id string, since time.Time) result.Finding {
	return result.Finding{
		ID: id, Check: "disk-pool-incompatible", Severity: result.High, Status: result.New, FirstSeen: since, LastSeen: since,
		Place: shop, Kind: "PersistentVolumeClaim", Namespace: "db", Name: "data-" + id, Workload: "StatefulSet/pg",
		DiskType: "pd-ssd", NodePools: []string{"new"}, MachineSeries: []string{"n4"}, Summary: "Pool new cannot attach it.",
		Fixes: []result.Fix{{Title: "Pin it", Commands: []string{"kubectl patch", "kubectl delete pod"}, Patch: json.RawMessage(`{"spec":{}}`)}},
	}
}

// sample has one row for each table, and the open findings that it is given.
func sample(id string, at time.Time, open ...result.Finding) *result.Result {
	namespaces := []result.Namespace{{Name: "db", Labels: map[string]string{"team": "orders"}}}
	volumes := []result.Volume{
		{Place: shop, Namespace: "db", Claim: "data", DiskType: "pd-ssd", SizeGiB: 100, Verdict: result.VolumeAtRisk, Stage: result.StageAtRisk},
	}
	return &result.Result{
		SchemaVersion:  result.SchemaVersion,
		Run:            result.Run{ID: id, StartedAt: at, FinishedAt: at.Add(time.Minute + time.Nanosecond), AsOf: at, Complete: true},
		Summary:        result.Summary{Projects: 1, Clusters: 1, NodePools: 1, Volumes: 1},
		Findings:       open,
		Coverage:       []result.Coverage{{Place: shop, Source: "kubernetes/pods", Status: result.OK}},
		Projects:       []result.Project{{ID: shop.Project, Labels: map[string]string{"team": "payments", "env": "prod"}}},
		Clusters:       []result.Cluster{{Place: shop, Labels: map[string]string{"tier": "1"}, Namespaces: namespaces}},
		NodePools:      []result.NodePool{{Place: shop, Name: "new", MachineType: "n4-standard-4", MachineSeries: "n4", Nodes: new(0)}},
		Volumes:        volumes,
		Progress:       result.ProgressOf("n4", volumes),
		Readiness:      []result.Readiness{{Series: "n4", ReadyVolumes: 1, BlockedVolumes: 2, BlockedGiB: 100}},
		NodeIdentities: []result.NodeIdentity{{Place: shop, NodePool: "new", Node: "node-1", Accounts: []string{"api@shop-prod.iam.gserviceaccount.com"}}},
	}
}

func monday() *result.Result { return sample("mon", december(1, 2), finding("a", december(1, 2))) }

// withFindings adds findings of about 4 KB each.
func withFindings(r *result.Result, count int) *result.Result {
	evidence := []string{strings.Repeat("evidence ", 400)}
	for i := range count {
		f := finding(fmt.Sprint(i), r.Run.StartedAt)
		f.Evidence = evidence
		r.Findings = append(r.Findings, f)
	}
	return r
}

func rowsInEachTable(t *testing.T, server *bqdouble.Server, want int) {
	t.Helper()
	for _, table := range tables {
		same(t, "rows in "+table.name, want, server.Count(table.name))
	}
}

func count(server *bqdouble.Server, method, table string) (n int) {
	for _, r := range server.Requests() {
		if r.Method == method && (table == "" || r.Table == table) {
			n++
		}
	}
	return n
}

// failFirst applies a fault to the first few requests of a method on a table.
func failFirst(server *bqdouble.Server, times int64, method, table string, fault bqdouble.Fault) {
	var seen atomic.Int64
	server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		if r.Method == method && r.Table == table && seen.Add(1) <= times {
			return fault
		}
		return bqdouble.Fault{}
	})
}
