package e2e

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func (w *world) restoreDestinations() {
	w.bucket.setGuard(nil)
	w.bigquery.SetFault(nil)
	w.smtp.Set(mailtest.Behaviour{Password: smtpPassword})
}

func failBucket(status int, requests ...string) func(*world) {
	return func(w *world) {
		w.bucket.setGuard(func(request string) int {
			if slices.ContainsFunc(requests, func(start string) bool { return strings.HasPrefix(request, start) }) {
				return status
			}
			return 0
		})
	}
}

func failBigQuery(method string, fault bqdouble.Fault) func(*world) {
	return func(w *world) {
		w.bigquery.SetFault(func(r bqdouble.Request) bqdouble.Fault {
			if r.Method == method {
				return fault
			}
			return bqdouble.Fault{}
		})
	}
}

func failMail(b mailtest.Behaviour) func(*world) { return func(w *world) { w.smtp.Set(b) } }

// delivered names the destinations that have a run.
func (w *world) delivered(runID string) string {
	w.Helper()
	var have []string
	if parseResult(w.T, w.bucket.files(w.T)["result.json"]).Run.ID == runID {
		have = append(have, "files")
	}
	if w.rowCounts(runID)["runs"] > 0 {
		have = append(have, "rows")
	}
	if len(w.mailsOf(runID)) > 0 {
		have = append(have, "mail")
	}
	return strings.Join(have, " ")
}

func TestFailedDestinationCostsNoOtherItsResult(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fail            func(*world)
		delivered, says string
	}{
		"the reports cannot be written": {failBucket(http.StatusServiceUnavailable, "write re"), "rows mail", "report.md"},
		"the result cannot be stored":   {failBucket(http.StatusForbidden, "write runs/tue/result"), "files rows mail", "result.json.gz"},
		"BigQuery is down":              {failBigQuery("datasets.get", bqdouble.Fault{Status: http.StatusServiceUnavailable}), "files mail", dataset},
		"every load job ends in error":  {failBigQuery("jobs.insert", bqdouble.Fault{JobError: "backendError"}), "files mail", "load table"},
		"no job's state can be had":     {failBigQuery("jobs.get", bqdouble.Fault{LoseReply: true}), "files mail", dataset},
		"the mail server refuses":       {failMail(mailtest.Behaviour{Password: smtpPassword, RefuseAt: mailtest.Content}), "files rows", "554"},
		"the mail server hangs up":      {failMail(mailtest.Behaviour{Password: smtpPassword, DropAt: "DATA"}), "files rows", "SMTP server"},
		"the password is wrong":         {failMail(mailtest.Behaviour{Password: "another"}), "files rows", "535"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, ledger, _ := twoClusters(t)
			w.run("mon")
			w.google.Change(func() { pin(ledger) })
			test.fail(w)
			failed := w.startTask(task{execution: "tue"}).exits(1)
			tells(t, failed.result(), "ledger resolved, main ongoing")
			says(t, "the log", failed.stderr.String(), test.says)
			same(t, "delivered", test.delivered, w.delivered("tue"))

			w.restoreDestinations()
			r := w.startTask(task{execution: "tue", attempt: 1}).exits(0).result()
			tells(t, r, "ledger resolved, main ongoing")
			w.hasDelivered(r)
		})
	}
}

func TestDestinationThatHangsDelaysNoOther(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	filed, mailed := newEvent(), newEvent()
	w.bucket.setGuard(func(request string) int {
		switch {
		case request == "write result.json":
			filed.fire()
		case strings.HasPrefix(request, "write runs/mon/sent/"):
			mailed.fire()
		}
		return 0
	})
	released := newEvent()
	failBigQuery("datasets.get", bqdouble.Fault{Hold: released.done})(w)
	p := w.startTask(task{execution: "mon"}).until(filed.done).until(mailed.done)
	released.fire()
	w.hasDelivered(p.exits(0).result())
}

func TestLostRepliesDoubleNoRow(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	failBigQuery("jobs.insert", bqdouble.Fault{LoseReply: true})(w)
	w.hasDelivered(w.run("mon").result())
}

func TestBucketThatCannotBeReadKeepsItsHistory(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	before := w.bucket.files(t)
	failBucket(http.StatusServiceUnavailable, "read", "list")(w)
	r := w.command("run", "--run-id", "tue").exits(1).result()
	says(t, "the notices", strings.Join(r.Notices, "\n"), "The last result could not be read")
	same(t, "delivered", "rows mail", w.delivered("tue"))
	same(t, "result.json", before["result.json"], w.bucket.files(t)["result.json"])

	w.restoreDestinations()
	tells(t, w.run("wed").result(), "ledger ongoing, main ongoing")
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	w, ledger, _ := twoClusters(t)
	out := t.TempDir()
	w.set("out", out)
	w.run("mon")
	before := readFolder(t, out)
	w.google.Change(func() { pin(ledger) })

	// No file can grow past one block, which holds the record of a mail and no report.
	full := w.launch(w.env, "/bin/sh", "-c", `ulimit -f 1 && exec "$0" run --run-id tue`, w.binary()).exits(1)
	says(t, "the error", full.stderr.String(), "report.md", "file too large")
	after := readFolder(t, out)
	ofMail := func(name, _ string) bool {
		return strings.Contains(name, "/sent/") || strings.Contains(name, "/state/")
	}
	maps.DeleteFunc(before, ofMail)
	maps.DeleteFunc(after, ofMail)
	same(t, "the files", before, after)
	w.hasRows(full.result())

	r := w.run("tue").result()
	tells(t, r, "ledger resolved, main ongoing")
	hasReports(t, readFolder(t, out), r)
	w.hasRows(r)
	same(t, "mails", 1, len(w.mailsOf("tue")))
}
