package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func TestEveryGateIsMetByWhatWentUnread(t *testing.T) {
	t.Parallel()
	sound := func() *fleet.Fleet { return clusters{shop: pinned, pay: pinned}.on(1) }
	oneUnread := sound()
	oneUnread.Clusters()[0].Objects = nil
	for name, test := range map[string]struct {
		files  fstest.MapFS
		args   []string
		reason string
	}{
		"all was read":                    {files: sound().Files()},
		"only Google's files are lacking": {files: kubectlOutput(sound())},
		"a namespace known by its pods":   {files: lacking(t, sound(), "Namespace"), args: []string{"--namespace", "db"}},
		"a read failed":                   {sound().Files(), []string{"--project", "shop-prod,absent"}, "holds nothing of this project"},
		"a cluster has no objects":        {lacking(t, oneUnread), nil, "ledger was not read"},
		"no volume was saved":             {lacking(t, sound(), "PersistentVolume"), nil, "volumes of cluster"},
		"no claim was saved":              {lacking(t, sound(), "PersistentVolumeClaim"), nil, "persistentvolumeclaims were not read"},
		"no workload was saved":           {lacking(t, sound(), "Pod", "StatefulSet"), nil, "pods were not read"},
		"no such cluster":                 {sound().Files(), []string{"--cluster", "main,mian"}, "no cluster of this name"},
		"no such namespace":               {sound().Files(), []string{"--namespace", "db,bd"}, "no namespace of this name"},
		"nor any object in it":            {lacking(t, sound(), "Namespace"), []string{"--namespace", "db,bd"}, "no namespace of this name"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			dir := s.save(test.files)
			for _, command := range [][]string{{"run", "--fail-on", "critical"}, {"plan", "--to", "n2d", "--fail-on", "critical"}} {
				p := s.command(append(append(command, "--snapshot", dir), test.args...)...)
				if test.reason != "" {
					says(t, "the error", p.exits(3).stderr.String(), test.reason)
				} else if command[0] == "run" {
					p.exits(0)
				}
			}
		})
	}
}

func TestAGateIsMetByAScopeThatMatchesNothing(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.set("exclude.clusters", "*")
	says(t, "the error", w.command("run", "--fail-on", "critical").exits(3).stderr.String(), "the scope holds no cluster")
}

func TestTasksTogetherNoticeAMisspeltName(t *testing.T) {
	t.Parallel()
	for key, names := range map[string]string{"clusters": "main,mian", "namespaces": "db,bd"} {
		w, _, _ := twoClusters(t)
		w.set(key, names)
		w.set("fail_on", "critical")
		w.startTask(task{execution: "mon", index: 0, count: 2}).exits(0)
		says(t, "the gaps", gaps(w.startTask(task{execution: "mon", index: 1, count: 2}).exits(3).result()), "of this name was found")
	}
}

func annotation(checks string) map[string]string {
	return map[string]string{audit.SuppressAnnotation: checks, audit.SuppressAnnotation + "-reason": "we know"}
}

func TestAnAnnotationHidesNoOutageAndOpensNoGate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	annotated := func(state health, n int) fstest.MapFS {
		f := clusters{shop: state}.on(n)
		f.Clusters()[0].Namespace("db").Annotations = annotation("*")
		return f.Files()
	}
	tells(t, s.try(annotated(atRisk, 1), "--fail-on", "high").exits(3).result(), "main suppressed")
	plan := []string{"plan", "--to", "n4", "--disable", "boot-disk-incompatible", "--fail-on", "high", "--snapshot", s.save(annotated(atRisk, 1))}
	same(t, "the plan", "blocked", s.command(plan...).exits(3).result().Plan.Clusters[0].Status)

	p := s.audit(annotated(broken, 2))
	tells(t, p.result(), "main ongoing")
	same(t, "new outages", 1, p.published().NewOutages)
	says(t, "the notices", strings.Join(p.result().Notices, "\n"), "only a suppression in the config")

	s.set("suppressions", "[{namespace: db, reason: being retired}]")
	tells(t, s.audit(annotated(broken, 3), "--fail-on", "high").result(), "main suppressed")
	same(t, "the plan", "ready", s.command(plan...).exits(0).result().Plan.Clusters[0].Status)
}

func TestAnAnnotationCoversAVolumeWhicheverChecksAreOn(t *testing.T) {
	t.Parallel()
	for name, annotate := range map[string]func(*fleet.Cluster, *fleet.Workload){
		"namespace": func(c *fleet.Cluster, _ *fleet.Workload) { c.Namespace("db").Annotations = annotation("disk-missing") },
		"workload":  func(_ *fleet.Cluster, w *fleet.Workload) { w.Meta.Annotations = annotation("disk-missing") },
		"claim":     func(_ *fleet.Cluster, w *fleet.Workload) { w.Volumes[0].Claim.Annotations = annotation("disk-missing") },
		"volume":    func(_ *fleet.Cluster, w *fleet.Workload) { w.Volumes[0].PV.Annotations = annotation("disk-missing") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fleet.New()
			c := f.Project("shop-prod").Cluster("main", "us-central1")
			c.Pool("old", "n2-standard-4", 1)
			pg := c.StatefulSet("db", "pg", "pd-ssd")
			c.Project.RemoveDisk(pg.Volumes[0].Disk)
			annotate(c, pg)
			tells(t, newSite(t).audit(f.Files(), "--disable", "disks,identity").result(), "main suppressed")
		})
	}
}

func TestAClosedPipeLosesNoResultAndKeepsTheGate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	check(t, reader.Close())
	command := exec.CommandContext(t.Context(), s.binary(), "run", "--snapshot", s.save(clusters{shop: broken}.on(1).Files()), "--fail-on", "high")
	command.Env, command.Stdout, command.Stderr = s.env, writer, writer
	_ = command.Run() // ProcessState says how it ended.
	check(t, writer.Close())
	same(t, "exit status", 3, command.ProcessState.ExitCode())
	tells(t, parseResult(t, s.reports()["result.json"]), "main new")
	same(t, "mails", 1, len(s.newMails()))
}

func TestTheAlertDoesNotWaitForAHangingMailServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.smtp.Set(mailtest.Behaviour{HangAt: mailtest.Greeting})
	s.set("timeouts.request", "1h")
	s.try(clusters{shop: broken}.on(1).Files()).untilLogged(`"new_outages":1`).signal(os.Kill).exits(killed)
}
