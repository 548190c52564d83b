package e2e

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestAPlanIsSizedFromUseAndAddsUp(t *testing.T) {
	t.Parallel()
	w, ledger, _ := twoClusters(t)
	project := w.fleet.Project("pay-prod")
	project.Measure(ledger.Volumes[0].Disk, fleet.Use{Days: 30, Ops: 3200, MiB: 10})
	project.Quota("HDB-TOTAL-GB-per-project-region", 10)
	plan := func(args ...string) string {
		return w.command(append([]string{"plan", "--to", "n4", "--owner", "kubernetes.io/metadata.name"}, args...)...).exits(0).stdout.String()
	}
	var live, saved result.Result
	check(t, json.Unmarshal([]byte(plan("--format", "json")), &live))
	same(t, "the measured disk's IOPS", 8000, live.Migrations[0].To.IOPS)
	same(t, "its team", live.Migrations[0].Namespace, live.Migrations[0].Team)
	says(t, "the plan", plan("--format", "text"), "1 cluster blocked, 1 cluster to move", "gcloud beta quotas preferences create --project=pay-prod")

	rows, err := csv.NewReader(strings.NewReader(plan("--format", "csv"))).ReadAll()
	check(t, err)
	totals := live.MigrationTotals
	for column, total := range map[string]float64{
		"gib": float64(totals.GiB), "restarts": float64(totals.Restarts), "workloads_down": float64(totals.Down),
		"from_usd_month": totals.FromUSDMonth, "to_usd_month": totals.ToUSDMonth, "least_usd_month": totals.LeastUSDMonth,
	} {
		sum := 0.0
		for _, row := range rows[1:] {
			value, err := strconv.ParseFloat(row[slices.Index(rows[0], column)], 64)
			check(t, err)
			sum += value
		}
		same(t, "the sum of "+column, math.Round(total*100), math.Round(sum*100))
	}

	runbook := w.command("runbook", "--cluster", "ledger", "--claim", live.Migrations[0].Namespace+"/"+live.Migrations[0].Claim, "--to", "n4")
	says(t, "the runbook", runbook.exits(0).stdout.String(), "8000")

	folder := filepath.Join(t.TempDir(), "snapshot")
	w.command("snapshot", "--out", folder).exits(0)
	check(t, json.Unmarshal([]byte(plan("--format", "json", "--snapshot", folder)), &saved))
	same(t, "the programme from a snapshot", live.Plan.Programme, saved.Plan.Programme)

	w.google.Deny("", "monitoring.timeSeries.list", "cloudquotas.quotas.get")
	says(t, "the plan", plan("--format", "text", "--fail-on", "incomplete"), "2 clusters to move\n", "roles/monitoring.viewer", "roles/cloudquotas.viewer")
	says(t, "doctor", w.command("doctor").exits(0).stdout.String(), "All is well", "--role=roles/monitoring.viewer")
}
