package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// rig holds a fleet and its clean run, which is the baseline of every run with faults.
type rig struct {
	fleet    *fleet.Fleet
	clean    *result.Result
	requests []double.Request
	history  string
}

func newRig(t *testing.T) *rig {
	r := &rig{fleet: trappedFleet(), history: t.TempDir()}
	night := r.night(t, r.history, time.Minute)
	r.clean, r.requests = night.result, night.requests
	if night.err != nil || !r.clean.Run.Complete {
		t.Fatalf("the clean run: %v, %+v", night.err, gaps(r.clean))
	}
	return r
}

type night struct {
	result   *result.Result
	err      error
	requests []double.Request
}

// night runs the job once, with servers of its own.
func (r *rig) night(t *testing.T, out string, patience time.Duration, hooks ...double.Hook) night {
	google := double.Start(r.fleet)
	defer google.Close()
	google.SetPageSize(5)
	google.SetFaults(hooks...)
	warehouse := bqdouble.Start()
	defer warehouse.Close()
	warehouse.AddDataset("ops.audit", "US")
	url := google.URL
	cfg := &config.Config{
		Organizations: []string{"1"}, AccessToken: google.Token, Format: "json", Out: out, BigQuery: config.BigQuery{Dataset: "ops.audit"},
		Endpoints: config.Endpoints{Container: url, Compute: url, ResourceManager: url, IAM: url, ConnectGateway: url, BigQuery: warehouse.URL},
		Timeouts:  config.Timeouts{Request: patience, Backoff: 10 * time.Microsecond}, History: config.History{GoneAfterDays: 14}, Task: config.Task{Count: 1},
	}
	var printed bytes.Buffer
	n := night{err: job.Run(t.Context(), cfg, job.Env{Stdout: &printed, Stderr: io.Discard}), requests: google.Requests()}
	if err := json.Unmarshal(printed.Bytes(), &n.result); err != nil {
		t.Fatalf("no result: %v, after %v", err, n.err)
	}
	if strings.Contains(printed.String(), fleet.Canary) {
		t.Error("the result holds a secret")
	}
	got := []int{warehouse.Count("runs"), warehouse.Count("findings"), warehouse.Count("coverage"), warehouse.Count("volumes")}
	if want := []int{1, len(n.result.Findings) + len(n.result.Resolved), len(n.result.Coverage), len(n.result.Volumes)}; !slices.Equal(got, want) {
		t.Errorf("rows of runs, findings, coverage and volumes = %v, want %v (%v)", got, want, n.err)
	}
	return n
}

// try runs the night after the clean one, checks what must hold whatever failed, and reports whether all was read.
func (r *rig) try(t *testing.T, patience time.Duration, hooks ...double.Hook) bool {
	out := t.TempDir()
	if err := os.CopyFS(out, os.DirFS(r.history)); err != nil {
		t.Fatal(err)
	}
	n := r.night(t, out, patience, hooks...)
	got, named := n.result, gaps(n.result)
	if n.err != nil && (len(got.Clusters) > 0 || got.Run.Complete) {
		t.Errorf("the run failed although it read clusters: %v", n.err)
	}
	for _, f := range slices.Concat(got.Resolved, got.Gone) {
		t.Errorf("resolved: %s\ngaps: %q", f.Summary, named)
	}
	for _, f := range got.Findings {
		if !r.holds(f) {
			t.Errorf("false: %s %s\ngaps: %q", f.Check, f.Summary, named)
		}
	}
	for _, f := range r.clean.Findings {
		if !slices.ContainsFunc(got.Findings, func(other result.Finding) bool { return other.ID == f.ID }) {
			t.Errorf("lost: %s\ngaps: %q", f.Summary, named)
		}
	}
	if len(named) > 0 {
		return false
	}
	if diff := cmp.Diff(r.clean.Findings, got.Findings, cmpopts.IgnoreFields(result.Finding{}, "Status", "LastSeen")); diff != "" {
		t.Errorf("no gap is named, yet the findings differ (-clean +got):\n%s", diff)
	}
	return true
}

// holds reports whether the clean run has the finding, or the rejected attach that takes its place.
func (r *rig) holds(f result.Finding) bool {
	return slices.ContainsFunc(r.clean.Findings, func(clean result.Finding) bool {
		asWarning := clean.Check == "disk-attach-rejected" && f.Check == "disk-pool-incompatible" && clean.Place == f.Place && clean.Name == f.Name
		return asWarning || clean.ID == f.ID && clean.Severity.AtLeast(f.Severity)
	})
}

func gaps(r *result.Result) []string {
	var named []string
	for _, row := range r.Coverage {
		if row.Gap && !strings.HasPrefix(row.Source, "check/") && row.Reason != "" {
			named = append(named, fmt.Sprint(row.Project, "/", row.Cluster, " ", row.Source, " ", row.Subject))
		}
	}
	return named
}
