package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func TestALookByHandLeavesTheFleetsReportsAndNews(t *testing.T) {
	t.Parallel()
	today := clusters{shop: broken, pay: atRisk}
	withFlags := func(args ...string) func(*site) { return func(s *site) { s.audit(today.on(2).Files(), args...) } }
	for name, look := range map[string]func(*site){
		"one cluster": withFlags("--cluster", "main"),
		"one project": withFlags("--project", "shop-prod"),
		"a sound project": func(s *site) {
			s.set("email.when", "always")
			s.audit(clusters{"shop-dev/edge": pinned, pay: atRisk}.on(2).Files(), "--project", "shop-dev")
		},
		"a snapshot of one project": func(s *site) { s.audit(clusters{shop: broken}.on(2).Files()) },
		"every project":             withFlags("--project", "shop-prod,pay-prod"),
		"one namespace":             withFlags("--namespace", "db"),
		"checks off":                withFlags("--disable", "nodes"),
		"kubectl's output":          func(s *site) { s.audit(kubectlOutput(clusters{pay: atRisk}.on(2))) },
		"an older snapshot":         func(s *site) { s.audit(clusters{shop: pinned, pay: pinned}.on(0).Files()) },
		"the demo":                  func(s *site) { s.command("demo", "--out", s.out).exits(0) },
		"a misspelt name":           func(s *site) { s.try(today.on(2).Files(), "--project", "shop").exits(1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.audit(clusters{shop: pinned, pay: atRisk}.on(1).Files())
			before := s.reports()
			s.newMails()
			look(s)
			look(s)
			same(t, "the reports", before, s.reports())
			for _, text := range s.newMails() {
				if strings.Contains(text, "resolved") || strings.Contains(text, "All clear") {
					t.Errorf("a mail says:\n%s", text)
				}
			}

			p := s.audit(today.on(2).Files())
			tells(t, p.result(), "ledger ongoing, main new")
			same(t, "new outages", 1, p.published().NewOutages)
			same(t, "runs in the trend", 2, len(p.result().Trend))
			says(t, "the mail", s.newMails()["platform@example.com"], "shop-prod")
			hasReports(t, s.reports(), p.result())
		})
	}
}

func TestAKubeconfigResolvesNothingThatRestsOnAPoolWithoutNodes(t *testing.T) {
	t.Parallel()
	f := newFleet()
	c := f.Folder(folder).Project("shop-prod").Cluster("main", "us-central1")
	c.StatefulSet("db", "pg", "pd-ssd").RunOn(c.Pool("old", "n2-standard-4", 1).Nodes[0])
	c.Pool("new", "n4-standard-4", 0)
	keepNewVolumesSafe(c)
	addCluster(f, "shop-prod", "second")
	w := newWorld(t, f)
	first := w.run("fleet").result()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, os.WriteFile(kubeconfig, w.google.Kubeconfig(c), 0o600))
	w.set("folders", "")
	tells(t, w.run("by-hand", "--kubeconfig", kubeconfig).result(), "main not seen, second out of scope")
	hasReports(t, w.bucket.files(t), first)
}

func TestAnOlderSnapshotIsToldToNobody(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.set("email.when", "always")
	s.audit(clusters{shop: pinned}.on(5).Files())
	s.newMails()
	p := s.audit(clusters{shop: broken}.on(4).Files())
	says(t, "the notices", strings.Join(p.result().Notices, "\n"), "older than run")
	same(t, "the log line", logLine{}, p.published())
	same(t, "mails", nil, s.newMails())
	check(t, os.Remove(filepath.Join(s.out, "result.json")))
	tells(t, s.audit(clusters{shop: pinned}.on(6).Files()).result(), "")
}

func TestAScopeNarrowedForGood(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: atRisk, pay: atRisk}.on(1).Files())
	s.newMails()
	s.set("exclude.projects", "pay-*")
	for _, night := range []struct {
		day           int
		main          health
		findings      string
		mailed, onTop bool
	}{
		{2, atRisk, "ledger out of scope, main ongoing", false, false},
		{3, pinned, "ledger out of scope, main resolved", true, false},
		{4, pinned, "ledger out of scope", false, true},
		{5, atRisk, "ledger out of scope, main new", true, true},
		{15, atRisk, "ledger gone, main ongoing", false, true},
	} {
		r := s.audit(clusters{shop: night.main, pay: atRisk}.on(night.day).Files()).result()
		tells(t, r, night.findings)
		same(t, "mailed, narrowed", []bool{night.mailed, !night.onTop}, []bool{len(s.newMails()) > 0, r.Run.Narrowed})
		if own := filepath.Join(s.out, "scopes", r.Run.Scope.Key); night.onTop {
			hasReports(t, s.reports(), r)
			same(t, "its older report", "", readFolder(t, own)["report.md"])
		} else {
			hasReports(t, readFolder(t, own), r)
		}
	}

	// The wider scope is the main one again at once, with its own history.
	s.set("exclude.projects", "")
	r := s.audit(clusters{shop: atRisk, pay: atRisk}.on(16).Files()).result()
	tells(t, r, "ledger ongoing, main ongoing")
	hasReports(t, s.reports(), r)
}

func TestKubectlsOutputWhileTheJobIsDownLeavesItsReports(t *testing.T) {
	t.Parallel()
	s, state := newSite(t), clusters{shop: atRisk}
	first := s.audit(state.on(1).Files()).result()
	for day := 2; day < 6; day++ {
		s.audit(kubectlOutput(state.on(day)))
	}
	hasReports(t, s.reports(), first)
}

func TestSnapshotsThatLoseAProjectForGood(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: pinned, pay: atRisk}.on(1).Files())
	s.newMails()
	for _, night := range []struct {
		day           int
		main          health
		findings      string
		mailed, onTop bool
	}{
		{2, atRisk, "ledger not seen, main new", true, false},
		{3, atRisk, "ledger not seen, main ongoing", false, false},
		{4, atRisk, "ledger not seen, main ongoing", false, true},
		{5, pinned, "ledger not seen, main resolved", true, true},
		{15, pinned, "ledger gone", false, true},
	} {
		files, id := clusters{shop: night.main}.on(night.day).Files(), fmt.Sprint("night-", night.day)
		r := s.audit(files, "--run-id", id).result()
		tells(t, r, night.findings)
		same(t, "a retry's result", r, s.audit(files, "--run-id", id).result())
		onTop := parseResult(t, s.reports()["result.json"]).Run.ID == id
		same(t, "mailed, on top", []bool{night.mailed, night.onTop}, []bool{len(s.newMails()) > 0, onTop})
	}
	r := s.audit(clusters{shop: pinned, pay: atRisk}.on(16).Files()).result()
	hasReports(t, s.reports(), r)
}

func TestOnlyASnapshotOfTheSameFoldersShowsThatAProjectLeft(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	s := newSite(t)
	audit := func() *result.Result {
		dir := filepath.Join(t.TempDir(), "snapshot")
		w.command("snapshot", "--out", dir).exits(0)
		return s.command("run", "--snapshot", dir).exits(0).result()
	}
	audit()
	w.set("exclude.projects", "pay-*")
	first := audit()
	hasReports(t, s.reports(), first)
	w.set("exclude.projects", "")
	whole := audit()
	w.set("folders", "")
	w.set("projects", "shop-prod")
	same(t, "narrowed", true, audit().Run.Narrowed)
	hasReports(t, s.reports(), whole)
}

func TestANewAddressGetsAFirstMailFromAFolderForOneNamespace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: atRisk}.on(1).Files(), "--namespace", "db")
	s.set("email.to", "new@example.com")
	s.audit(clusters{shop: atRisk}.on(2).Files(), "--namespace", "db")
	says(t, "the mail", s.newMails()["new@example.com"], "1 workload will break")
}

func TestATeamIsToldWhereTheRunLooked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.set("email.when", "always")
	s.set("email.routes", `[{to: [both@example.com], projects: ["*-prod"]}]`)
	s.audit(clusters{shop: pinned, pay: broken}.on(1).Files(), "--project", "shop-prod")
	says(t, "the mail", s.newMails()["both@example.com"], "No problems found in shop-prod\n")
}

func TestAWiderScopeKeepsTheHistoryAndWhatWasNotDelivered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: pinned, pay: pinned}.on(1).Files(), "--cluster", "main")
	s.smtp.Set(mailtest.Behaviour{RefuseAt: "MAIL"})
	r := s.try(clusters{shop: atRisk, pay: pinned}.on(2).Files(), "--cluster", "main").exits(1).result()
	hasReports(t, s.reports(), r)
	s.smtp.Set(mailtest.Behaviour{})
	s.newMails()
	r = s.audit(clusters{shop: atRisk, pay: pinned}.on(3).Files()).result()
	tells(t, r, "main ongoing")
	hasReports(t, s.reports(), r)
	same(t, "runs in the trend", 3, len(r.Trend))
	says(t, "the mail", s.newMails()["platform@example.com"], "shop-prod")
}

func TestAFleetReplacesTheDemoAndAFirstTryThatFoundNothing(t *testing.T) {
	t.Parallel()
	for _, before := range []func(*site){
		func(s *site) { s.command("demo", "--out", s.out).exits(0) },
		func(s *site) { s.try(clusters{shop: atRisk}.on(1).Files(), "--project", "shop").exits(1) },
	} {
		s := newSite(t)
		before(s)
		r := s.audit(clusters{shop: atRisk}.on(1).Files(), "--project", "shop-prod").result()
		tells(t, r, "main new")
		hasReports(t, s.reports(), r)
	}
}

func TestARunIDBelongsToOneScope(t *testing.T) {
	t.Parallel()
	s, both := newSite(t), clusters{shop: pinned, pay: broken}
	first := s.audit(both.on(1).Files(), "--run-id", "7", "--project", "shop-prod").result()
	says(t, "the error", s.try(both.on(1).Files(), "--run-id", "7", "--project", "pay-prod").exits(2).stderr.String(), "another scope")
	same(t, "a retry's result", first, s.audit(both.on(2).Files(), "--run-id", "7", "--project", "shop-prod").result())

	s.audit(clusters{shop: pinned}.on(2).Files(), "--run-id", "8")
	s.try(clusters{pay: broken}.on(2).Files(), "--run-id", "8").exits(2)
}

func TestADamagedRunIsSetAside(t *testing.T) {
	t.Parallel()
	for _, damaged := range [][]string{{"runs/mon/result.json.gz"}, {"runs/mon/result.json.gz", "result.json"}} {
		s, files := newSite(t), clusters{shop: atRisk}.on(1).Files()
		s.audit(files, "--run-id", "mon")
		for _, name := range damaged {
			check(t, os.Truncate(filepath.Join(s.out, name), 300))
		}
		r := s.audit(files, "--run-id", "mon").result()
		tells(t, r, "main new")
		hasReports(t, s.reports(), r)
		same(t, "files set aside", len(damaged), len(readFolder(t, filepath.Join(s.out, "unreadable"))))
		tells(t, s.audit(clusters{shop: atRisk}.on(2).Files()).result(), "main ongoing")
	}
}

func TestDamagedFilesOfTasksCostOnlyThatTasksShare(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.set("snapshot", s.save(clusters{shop: atRisk, pay: atRisk}.on(1).Files()))
	s.startTask(task{execution: "mon", index: 0, count: 2}).exits(0)
	for _, name := range []string{"runs/mon/parts/0.final.gz", "tasks/mon.json"} {
		check(t, os.Truncate(filepath.Join(s.out, name), 20))
	}
	p := s.startTask(task{execution: "mon", index: 1, count: 2})
	p.wait()
	says(t, "the gaps", gaps(p.result()), "task 0 what the task stored is damaged")
	same(t, "files set aside", 2, len(readFolder(t, filepath.Join(s.out, "unreadable"))))
}

func TestReportsAreNotForEveryUserOfTheMachine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: atRisk}.on(1).Files())
	check(t, os.Chmod(filepath.Join(s.out, "report.md"), 0o644))
	s.audit(clusters{shop: atRisk}.on(2).Files())
	check(t, filepath.Walk(s.out, func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o007 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	}))
}
