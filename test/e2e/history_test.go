package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
)

func TestMailOnlyOnChange(t *testing.T) {
	t.Parallel()
	w, _, main := twoClusters(t)
	w.set("email.when", "change")
	night := func(id, findings string, mails int) {
		t.Helper()
		tells(t, w.run(id).result(), findings)
		same(t, "mails of run "+id, mails, len(w.mailsOf(id)))
	}
	night("mon", "ledger new, main new", 1)
	night("tue", "ledger ongoing, main ongoing", 0)
	w.failCluster("main", double.ResetConnection)
	w.google.Change(func() { pin(main) })
	night("wed", "ledger ongoing, main not seen", 1)
	night("thu", "ledger ongoing, main not seen", 0)
	w.google.Restore()
	night("fri", "ledger ongoing, main resolved", 1)
}

func TestNarrowerRunResolvesNothingOutsideIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ key, value, findings string }{
		"one cluster":         {"clusters", "main", "ledger out of scope, main ongoing"},
		"another namespace":   {"namespaces", "default", "ledger out of scope, main out of scope"},
		"an excluded project": {"exclude.projects", "pay-*", "ledger out of scope, main ongoing"},
		"a disabled check":    {"checks.disable", "disks", "ledger out of scope, main out of scope"},
	} {
		t.Run(name, func(t *testing.T) {
			w, ledger, _ := twoClusters(t)
			first := w.run("fleet").result()
			w.google.Change(func() { pin(ledger) })
			w.set(test.key, test.value)
			narrow := w.run("narrow").result()
			tells(t, narrow, test.findings)
			same(t, "narrowed", true, narrow.Run.Narrowed)
			hasReports(t, w.bucket.files(t), first)
			w.hasRows(narrow)

			w.set(test.key, "")
			next := w.run("next").result()
			tells(t, next, "ledger resolved, main ongoing")
			same(t, "first seen", first.Run.AsOf, next.Findings[0].FirstSeen)
			same(t, "runs in the trend", 2, len(next.Trend))
		})
	}
}

func TestNarrowerRunAfterTheFolderCouldNotBeListed(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	w.google.Deny("folders/"+folder, "resourcemanager.projects.list")
	tells(t, w.command("run", "--run-id", "tue").exits(1).result(), "ledger not seen, main not seen")
	w.set("folders", "")
	r := w.run("narrow", "--project", "shop-prod").result()
	tells(t, r, "ledger out of scope, main ongoing")
	same(t, "narrowed", true, r.Run.Narrowed)
}

func TestOlderSnapshotResolvesNothing(t *testing.T) {
	t.Parallel()
	f, dir := newFleet(), t.TempDir()
	f.Now = f.Now.AddDate(0, 0, -1)
	addCluster(f, "shop-prod", "main")
	check(t, os.CopyFS(dir, f.Files()))
	addCluster(f, "shop-prod", "second")
	w := newWorld(t, f)
	w.run("live")
	tells(t, w.run("older", "--snapshot", dir).result(), "main ongoing, second out of scope")
	tells(t, w.run("next").result(), "main ongoing, second ongoing")
}

func TestDamagedResultLosesNoHistory(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	out := t.TempDir()
	w.set("out", out)
	w.run("mon")
	check(t, os.Truncate(filepath.Join(out, "result.json"), 500))
	r := w.run("tue").result()
	tells(t, r, "ledger ongoing, main ongoing")
	hasReports(t, readFolder(t, out), r)
	same(t, "copies of the damaged file", 1, len(readFolder(t, filepath.Join(out, "unreadable"))))
}

func TestVanishedProject(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	w.google.Change(w.fleet.Project("pay-prod").RequestDeletion)
	tells(t, w.run("tue").result(), "ledger not seen, main ongoing")

	w.set("history.gone_after_days", "0")
	r := w.run("wed").result()
	tells(t, r, "ledger gone, main ongoing")
	w.hasDelivered(r)
	says(t, "report.md", w.bucket.files(t)["report.md"], "## Gone")
	tells(t, w.run("thu").result(), "main ongoing")
}

func TestSuppressions(t *testing.T) {
	t.Parallel()
	w, ledger, _ := twoClusters(t)
	first := w.run("mon").result()
	w.google.Change(func() {
		ledger.Meta.Annotations = map[string]string{audit.SuppressAnnotation: "disk-*", audit.SuppressAnnotation + "-reason": "being retired"}
	})
	w.set("suppressions", "[{project: shop-*, name: data-pg-*, reason: moves in March, until: 2999-03-31}, {namespace: web, reason: idle}]")
	r := w.run("tue").result()
	tells(t, r, "ledger suppressed, main suppressed")
	same(t, "suppressions", []*result.Suppression{{Reason: "being retired", By: "annotation"}, {Reason: "moves in March", Until: "2999-03-31", By: "config"}},
		[]*result.Suppression{r.Suppressed[0].Suppression, r.Suppressed[1].Suppression})
	w.hasDelivered(r)
	says(t, "report.md", w.bucket.files(t)["report.md"], "## Suppressed", "being retired", "moves in March", "namespace web (idle) matches nothing")

	// The annotation cannot be read, and still holds.
	w.failCluster("ledger", double.ResetConnection)
	w.set("suppressions", "[{project: shop-*, reason: moves in March, until: 2020-03-31}]")
	r = w.command("run", "--run-id", "wed", "--fail-on", "high").exits(3).result()
	tells(t, r, "ledger suppressed, main ongoing")
	same(t, "first seen", first.Run.AsOf, r.Findings[0].FirstSeen)
	says(t, "the notices", strings.Join(r.Notices, "\n"), "expired on 2020-03-31")
}
