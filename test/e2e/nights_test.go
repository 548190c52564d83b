//go:build integration

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// Each query gives one column, named got.
const (
	currentSQL   = "SELECT CONCAT(run_id, ' ', cluster, ' ', status, IF(not_seen, ' not seen', '')) AS got FROM current_findings ORDER BY 1"
	gapsSQL      = "SELECT DISTINCT CONCAT(project, '/', cluster) AS got FROM coverage_gaps ORDER BY 1"
	lifetimesSQL = "SELECT CONCAT(cluster, ' ', episode, ' ', state) AS got FROM finding_lifetimes ORDER BY 1"
	trendSQL     = "SELECT CONCAT(run_id, ' ', high) AS got FROM daily_trend ORDER BY day DESC LIMIT 1"
	readinessSQL = "SELECT CAST(blocked_volumes AS STRING) AS got FROM readiness_by_series WHERE series = 'n4'"
	volumesSQL   = "SELECT CONCAT(cluster, ' ', verdict) AS got FROM current_volumes WHERE cluster != '' ORDER BY 1"
	poolsSQL     = "SELECT CAST(COUNT(*) AS STRING) AS got FROM current_node_pools"
	countedSQL   = "SELECT run_id AS got FROM counted_runs ORDER BY 1"
)

// viewsSay checks each query's rows, joined with commas.
func (w *world) viewsSay(want map[string]string) {
	w.Helper()
	queries := slices.Sorted(maps.Keys(want))
	for i, rows := range w.bigquery.QueryAll(w.T, queries...) {
		var got []string
		for _, row := range rows {
			got = append(got, row["got"])
		}
		same(w.T, queries[i], want[queries[i]], strings.Join(got, ", "))
	}
}

func TestThreeNights(t *testing.T) {
	t.Parallel()
	w, ledger, main := twoClusters(t)
	w.google.Change(func() { pin(ledger) })
	mailpit := mailtest.StartMailpit(t, mailtest.MailpitOptions{STARTTLS: true, Password: smtpPassword})
	w.set("email.smtp_url", mailpit.URL)
	w.env = append(w.env, "SSL_CERT_FILE="+mailpit.CAFile)

	for i, night := range []struct {
		id, findings, verdict string
		before                func()
		report, mail          []string
		views                 map[string]string
	}{{
		id: "appears", before: func() {}, findings: "main new", verdict: "1 workload will break",
		report: []string{"## Will break: 1 workload", "high", "data-pg-0", "kubectl"},
		mail:   []string{"Will break (1)", "data-pg-0", "shop-prod"},
		views: map[string]string{
			currentSQL: "appears main new", gapsSQL: "", lifetimesSQL: "main 1 open", trendSQL: "appears 1",
			readinessSQL: "2", volumesSQL: "ledger ok, main at-risk", poolsSQL: "4",
		},
	}, {
		id: "unreachable", before: func() { w.failCluster("main", double.ResetConnection) },
		findings: "main not seen", verdict: "1 workload will break (1 not seen); 1 cluster and 1 project not fully checked; 1 volume could not be judged",
		report: []string{"not seen since", "data-pg-0", "kubectl", "## Not covered"},
		mail:   []string{"Will break (1)", "not seen since", "Not covered"},
		views: map[string]string{
			currentSQL: "unreachable main ongoing not seen", gapsSQL: "shop-prod/, shop-prod/main",
			lifetimesSQL: "main 1 open", trendSQL: "unreachable 1", poolsSQL: "4",
		},
	}, {
		id: "fixed", before: func() { w.google.Restore(); w.google.Change(func() { pin(main) }) },
		findings: "main resolved", verdict: "All clear: 2 clusters and 2 volumes audited; 1 resolved",
		report: []string{"## Resolved", "StatefulSet db/pg"},
		mail:   []string{"Resolved (1)", "StatefulSet db/pg"},
		views: map[string]string{
			currentSQL: "", gapsSQL: "", lifetimesSQL: "main 1 resolved", trendSQL: "fixed 0",
			volumesSQL: "ledger ok, main ok", countedSQL: "appears, fixed, unreachable",
		},
	}} {
		t.Log("night:", night.id)
		night.before()
		r := w.startTask(task{execution: night.id}).exits(0).result()
		tells(t, r, night.findings)
		same(t, "first seen", w.stored("appears").Run.AsOf, slices.Concat(r.Findings, r.Resolved)[0].FirstSeen)
		same(t, "runs in the trend", i+1, len(r.Trend))

		files := w.bucket.files(t)
		hasReports(t, files, r)
		says(t, "report.md", files["report.md"], append(night.report, "# fleetaudit: "+night.verdict+"\n")...)
		w.hasRows(r)
		w.viewsSay(night.views)

		mails := mailpit.Messages(t)
		if len(mails) != i+1 {
			t.Fatalf("%d mails after %d nights", len(mails), i+1)
		}
		says(t, "the subject", mails[i].Subject, night.verdict)
		says(t, "the mail's text", mails[i].Text, night.mail...)
		says(t, "the mail's HTML", mails[i].HTML, night.mail...)
		same(t, "the attachment", files["report.md"], mails[i].Attachments["report.md"])
	}
}

func TestViewsKeepTheFleetsState(t *testing.T) {
	t.Parallel()
	w, _, main := twoClusters(t)
	w.run("fleet")
	w.google.Change(func() { pin(main) })
	w.run("one-cluster", "--cluster", "main")
	w.set("folders", "")
	w.run("one-project", "--project", "shop-prod")
	w.viewsSay(map[string]string{
		currentSQL: "fleet ledger new, fleet main new", trendSQL: "fleet 2", poolsSQL: "4", lifetimesSQL: "ledger 1 open, main 1 open",
	})
}

func TestViewsOfSuppressedAndGoneFindings(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	w.google.Change(w.fleet.Project("pay-prod").RequestDeletion)
	w.set("history.gone_after_days", "0")
	w.set("suppressions", "[{cluster: main, reason: moves in March}]")
	w.run("tue")
	w.viewsSay(map[string]string{currentSQL: "", trendSQL: "tue 0", lifetimesSQL: "ledger 1 gone, main 1 suppressed"})
}

func TestViewsDropAPartialRunForTheFullResult(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.interrupt(task{execution: "mon"}, "main")
	w.startTask(task{execution: "mon", attempt: 1}).exits(0)
	w.viewsSay(map[string]string{countedSQL: "mon", currentSQL: "mon ledger new, mon main new", gapsSQL: "", lifetimesSQL: "ledger 1 open, main 1 open"})
}
