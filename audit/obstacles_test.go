package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

func TestWhatTheRunbookRefusesIsSaidBesideItsCommand(t *testing.T) {
	for reason, c := range map[string]struct {
		build func(*world)
		// last is the command of the last volume.
		subject, last string
	}{
		"cannot be stopped": {func(w *world) {
			w.Volume("db", "data", "pd-ssd")
			w.DaemonSet("db", "agent", "data")
		}, "db/agent", "--claim db/data --to n4"},
		"would undo the work": {func(w *world) {
			w.Volume("db", "data-pg-1", "pd-ssd")
			controlledBy(w.pg().Meta, "example.com/v1", "Database", "main")
		}, "db/pg", "--claim db/data-pg-1 --to n4"},
		"selects ComputeClass": {func(w *world) {
			rules := []any{map[string]any{"machineFamily": "n2"}, map[string]any{"machineFamily": "n4"}}
			w.ComputeClass("cheap", map[string]any{"priorities": rules, "nodePoolAutoCreation": map[string]any{"enabled": true}})
			selecting("cloud.google.com/compute-class", "cheap")(w.pg().Spec)
		}, "db/pg", "--workload db/pg --to n4"},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			c.build(w)
			if _, err := w.runbook(t, c.subject, "n4"); err == nil || !strings.Contains(err.Error(), reason) {
				t.Fatalf("the runbook's error is %v", err)
			}
			w.options.Target = "n4"
			r := w.audit(t).Result
			first := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Check == "disk-pool-incompatible" })
			if first < 0 {
				t.Fatalf("findings: %+v", r.Findings)
			}
			says(t, r.Findings[first], reason, strings.Fields(c.last)[0])
			last := r.Migrations[len(r.Migrations)-1]
			if !strings.HasSuffix(last.Runbook, c.last) || len(last.Blockers) != 1 || !strings.Contains(last.Blockers[0], reason) {
				t.Errorf("got %+v", last)
			}
		})
	}
}
