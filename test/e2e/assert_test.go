package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var tables = []string{"runs", "findings", "coverage", "volumes", "node_pools", "readiness"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// ignoringTimes lets results of different moments be compared.
var ignoringTimes = cmp.Options{
	cmpopts.IgnoreFields(result.Result{}, "Run", "Trend"), cmpopts.IgnoreFields(result.Fleet{}, "At"),
	cmpopts.IgnoreFields(result.Finding{}, "FirstSeen", "LastSeen", "BrokenSince"),
}

func says(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s does not say %q:\n%.3000s", what, phrase, text)
		}
	}
}

func noSecret(t *testing.T, what, text string) {
	t.Helper()
	if i := strings.Index(text, fleet.Canary); i >= 0 {
		t.Errorf("%s holds a secret: %.120s", what, text[max(0, i-60):])
	}
}

func parseResult(t *testing.T, text string) *result.Result {
	t.Helper()
	r := new(result.Result)
	check(t, json.Unmarshal([]byte(text), r))
	return r
}

// readFolder returns each file's content by its name below dir.
func readFolder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(dir)
	check(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		files[name] = string(content)
		return err
	}))
	return files
}

// tells checks what became of each cluster's finding, as in "ledger not seen, main new".
func tells(t *testing.T, r *result.Result, want string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		state := string(f.Status)
		if f.NotSeen && f.Status == result.Ongoing {
			state = "not seen"
		}
		got = append(got, f.Cluster+" "+state)
	}
	for state, findings := range map[string][]result.Finding{"resolved": r.Resolved, "suppressed": r.Suppressed, "gone": r.Gone, "out of scope": r.OutOfScope} {
		for _, f := range findings {
			got = append(got, f.Cluster+" "+state)
		}
	}
	slices.Sort(got)
	same(t, "findings of run "+r.Run.ID, want, strings.Join(got, ", "))
}

// gaps returns the reason of each failed read, a line each.
func gaps(r *result.Result) string {
	var lines []string
	for _, row := range r.Coverage {
		if row.Status == result.Failed {
			lines = append(lines, strings.Join([]string{row.Project, row.Cluster, row.Subject, row.Reason}, " "))
		}
	}
	return strings.Join(lines, "\n")
}

// hasReports checks that the three latest files are those of the result.
func hasReports(t *testing.T, files map[string]string, r *result.Result) {
	t.Helper()
	same(t, "result.json", r, parseResult(t, files["result.json"]))
	var markdown, page strings.Builder
	check(t, report.Markdown(&markdown, report.Of(r)))
	check(t, report.HTML(&page, report.Of(r)))
	same(t, "report.md", markdown.String(), files["report.md"])
	same(t, "report.html", page.String(), files["report.html"])
}

// rowCounts counts a run's rows in each table that has any.
func (w *world) rowCounts(runID string) map[string]int {
	w.Helper()
	counts := map[string]int{}
	for _, table := range tables {
		for _, raw := range w.bigquery.Rows(table) {
			var row struct {
				RunID string `json:"run_id"`
			}
			check(w.T, json.Unmarshal(raw, &row))
			if row.RunID == runID {
				counts[table]++
			}
		}
	}
	return counts
}

// hasRows checks that BigQuery holds each row of the result once.
func (w *world) hasRows(r *result.Result) {
	w.Helper()
	same(w.T, "rows of run "+r.Run.ID, map[string]int{
		"runs": 1, "findings": len(r.Findings) + len(r.Resolved) + len(r.Suppressed) + len(r.Gone),
		"coverage": len(r.Coverage), "volumes": len(r.Volumes), "node_pools": len(r.NodePools), "readiness": len(r.Readiness),
	}, w.rowCounts(r.Run.ID), cmpopts.IgnoreMapEntries(func(_ string, count int) bool { return count == 0 }))
}

// mailsOf returns the Message-ID of each mail that has arrived about a run.
func (w *world) mailsOf(runID string) []string {
	w.Helper()
	var ids []string
	for _, m := range w.smtp.Messages(w.T) {
		if strings.Contains(m.Text, "Run "+runID+", as of") {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// hasDelivered checks that the result is the latest in the bucket, and was loaded and mailed once.
func (w *world) hasDelivered(r *result.Result) {
	w.Helper()
	hasReports(w.T, w.bucket.files(w.T), r)
	w.hasRows(r)
	same(w.T, "mails of run "+r.Run.ID, 1, len(w.mailsOf(r.Run.ID)))
}

// stored returns the result that a run left in the bucket.
func (w *world) stored(runID string) *result.Result {
	w.Helper()
	content, ok := w.bucket.files(w.T)["runs/"+runID+"/result.json.gz"]
	if !ok {
		w.Fatalf("run %s has no result among %v", runID, w.bucket.names(w.T, ""))
	}
	return parseResult(w.T, content)
}
