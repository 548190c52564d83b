//go:build integration

package warehouse

import (
	"os"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

// answers checks queries that each give one column, named got.
func answers(t *testing.T, server *bqdouble.Server, want map[string][]string) {
	t.Helper()
	var queries []string
	for query := range want {
		queries = append(queries, query)
	}
	for i, rows := range server.QueryAll(t, queries...) {
		var got []string
		for _, row := range rows {
			got = append(got, row["got"])
		}
		same(t, queries[i], want[queries[i]], got)
	}
}

func publish(t *testing.T, o Options, results ...*result.Result) {
	t.Helper()
	for _, r := range results {
		check(t, Publish(t.Context(), o, r))
	}
}

const (
	latestSQL    = "SELECT run_id AS got FROM latest_run"
	findingsSQL  = "SELECT CONCAT(run_id, ' ', id) AS got FROM current_findings ORDER BY 1"
	trendSQL     = "SELECT CONCAT(day, ' ', run_id, ' ', high) AS got FROM daily_trend ORDER BY 1"
	lifetimesSQL = "SELECT CONCAT(id, episode, ' ', state, ' ', days_open, ' ', COALESCE(EXTRACT(DAY FROM closed_at), 0)) AS got FROM finding_lifetimes ORDER BY 1"
)

// week publishes runs in which finding a stays, b is resolved and comes back, c is suppressed and d is gone.
func week(t *testing.T) *bqdouble.Server {
	server, o := start(t)
	server.SetNow(december(6, 12))
	a, b, c, d := finding("a", december(1, 2)), finding("b", december(1, 2)), finding("c", december(1, 2)), finding("d", december(1, 2))
	a.BrokenNow = true
	c.Suppression = &result.Suppression{Reason: "moves soon", Until: "2026-12-20", By: "config"}

	tue := sample("tue", december(2, 2), a, b, c)
	tue.Gone = []result.Finding{d}
	// Two runs that overlap both resolve b.
	wed, wedAgain := sample("wed", december(3, 2), a, c), sample("wed-again", december(3, 3), a)
	wed.Resolved, wedAgain.Resolved, wedAgain.Suppressed = []result.Finding{b}, []result.Finding{b}, []result.Finding{c}
	thu := sample("thu", december(4, 2), a, finding("b", december(4, 2)))
	thu.Suppressed = []result.Finding{c}
	thu.Coverage = append(thu.Coverage,
		result.Coverage{Place: shop, Source: "compute/disks", Status: result.Failed, Reason: "forbidden", Remedy: "grant", Gap: true},
		result.Coverage{Place: shop, Source: "kubernetes/computeclasses", Status: result.Skipped})
	// The partial run started later than the full result says that it did, and still gives way.
	thuCut := sample("thu-cut", december(4, 3), finding("only-in-cut", december(4, 3)))
	thuCut.Run.Interrupts = "thu"
	narrow := sample("narrow", december(5, 9), a)
	narrow.Run.Narrowed = true
	expired := sample("expired", december(1, 2).AddDate(-2, 0, 0), finding("expired", december(1, 2)))
	publish(t, o, expired, sample("mon", december(1, 2), a, b, c, d), tue, wedAgain, wed, thuCut, thu, narrow)

	failFirst(server, loadAttempts, "jobs.insert", "runs", bqdouble.Fault{JobError: "backendError"})
	says(t, Publish(t.Context(), o, sample("not-whole", december(6, 2), finding("unmarked", december(6, 2)))), "load table runs")
	return server
}

func TestViewsOverAWeek(t *testing.T) {
	answers(t, week(t), map[string][]string{
		"SELECT run_id AS got FROM counted_runs ORDER BY run_time": {"mon", "tue", "wed", "wed-again", "thu", "narrow"},
		latestSQL:    {"thu"},
		findingsSQL:  {"thu a", "thu b"},
		trendSQL:     {"2026-12-01 mon 4", "2026-12-02 tue 3", "2026-12-03 wed-again 1", "2026-12-04 thu 2"},
		lifetimesSQL: {"a1 open 3.0 0", "b1 resolved 2.0 3", "b2 open 0.0 0", "c1 suppressed 3.0 0", "d1 gone 1.0 2"},
		"SELECT CONCAT(run_id, ' ', source, ' ', remedy) AS got FROM coverage_gaps":              {"thu compute/disks grant"},
		"SELECT CONCAT(run_id, ' ', series, ' ', ready_percent) AS got FROM readiness_by_series": {"thu n4 33.3"},
		"SELECT CONCAT(run_id, ' ', claim) AS got FROM current_volumes":                          {"thu data"},
		"SELECT CONCAT(run_id, ' ', name, ' ', nodes) AS got FROM current_node_pools":            {"thu new 0"},
	})
}

func TestViewsWithoutAFleetRunOrHistory(t *testing.T) {
	server, o := start(t)
	server.SetNow(december(6, 12))
	mon, tue := sample("mon", december(1, 2), finding("a", december(1, 2))), sample("tue", december(2, 2), finding("b", december(2, 2)))
	mon.Run.Narrowed, tue.Run.Narrowed = true, true
	publish(t, o, mon, tue)
	answers(t, server, map[string][]string{
		findingsSQL:  {"tue b"},
		trendSQL:     {"2026-12-01 mon 1", "2026-12-02 tue 1"},
		lifetimesSQL: {"a1 open 0.0 0", "b1 open 0.0 0"},
	})

	// Now the fleet's runs alone count. With no history, b is new again and nothing resolves a. The last run is interrupted, and its retry never comes.
	cut := sample("wed-cut", december(3, 2), finding("b", december(3, 2)))
	cut.Run.Interrupts = "wed"
	publish(t, o, sample("fleet", december(2, 2), finding("a", december(2, 2)), finding("b", december(2, 2))), cut)
	answers(t, server, map[string][]string{
		findingsSQL:  {"wed-cut b"},
		trendSQL:     {"2026-12-02 fleet 2", "2026-12-03 wed-cut 1"},
		lifetimesSQL: {"a1 absent 0.0 0", "b1 open 1.0 0"},
	})
}

func TestAnUpgradedDatasetShowsProgressAndItsOldRuns(t *testing.T) {
	server, o, _ := version1(t)
	server.SetNow(december(6, 12))
	// On Tuesday, Monday's warning has come true. By Wednesday the volume is pinned, and two others have moved.
	outage := finding("outage", december(1, 2))
	outage.PreviousID = "a"
	tue, wed := sample("tue", december(2, 2), outage), sample("wed", december(3, 2))
	wed.Resolved = []result.Finding{finding("outage", december(1, 2))}
	moved := result.Volume{Place: shop, Namespace: "db", SizeGiB: 5, Stage: result.StageMoved}
	wed.Volumes[0].Stage = result.StagePinned
	wed.Volumes = append(wed.Volumes, moved, moved, result.Volume{Place: shop, Namespace: "db", Claim: "kept-for-rollback", SizeGiB: 70})
	publish(t, o, tue, wed)
	const team = "(SELECT l.value FROM UNNEST(namespace_labels) AS l WHERE l.key = 'team')"
	answers(t, server, map[string][]string{
		trendSQL: {"2026-12-01 mon 1", "2026-12-02 tue 1", "2026-12-03 wed 0"},
		"SELECT CONCAT(id, ' ', state, ' ', days_open) AS got FROM finding_lifetimes WHERE id IN ('a', 'outage')": {"outage resolved 2.0"},
		"SELECT CONCAT(day, ' ', stage, ' ', volumes, ' ', gib) AS got FROM daily_progress ORDER BY 1": {
			"2026-12-02 at-risk 1 100", "2026-12-03 moved 2 10", "2026-12-03 pinned 1 100",
		},
		"SELECT CONCAT(" + team + ", ' ', gib) AS got FROM current_progress WHERE stage = 'pinned'": {"orders 100"},
		"SELECT DISTINCT " + team + " AS got FROM current_volumes":                                  {"orders"},
	})
}

func documentedQueries(t *testing.T) []string {
	var queries []string
	for _, block := range strings.Split(docs(t), "```sql\n")[1:] {
		query, _, _ := strings.Cut(block, "```")
		queries = append(queries, strings.ReplaceAll(query, "PROJECT.DATASET", "ops-prod.audit"))
	}
	examples, err := os.ReadFile("../../examples/queries.sql")
	check(t, err)
	for query := range strings.SplitSeq(strings.TrimSuffix(string(examples), ";\n"), ";\n") {
		queries = append(queries, strings.ReplaceAll(query, "PROJECT.DATASET", "ops-prod.audit"))
	}
	if len(queries) == 0 {
		t.Fatal("the docs have no queries")
	}
	return queries
}

func TestEveryViewAndDocumentedQueryGivesRows(t *testing.T) {
	queries := documentedQueries(t)
	for _, v := range views {
		queries = append(queries, "SELECT * FROM "+v.name)
	}
	for i, rows := range week(t).QueryAll(t, queries...) {
		if len(rows) == 0 {
			t.Errorf("no rows from:\n%s", queries[i])
		}
	}
}
