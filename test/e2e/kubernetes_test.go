//go:build integration

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/testenv"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func TestRealAPIServer(t *testing.T) {
	f := newFleet()
	addCluster(f, "shop-prod", "main")
	server := testenv.StartKubernetes(t)
	server.Load(t, f.Clusters()[0])
	want := []result.Finding{{
		Check: "disk-pool-incompatible", Severity: result.High, Status: result.New,
		Place: result.Place{Project: "shop-prod", Location: "us-central1", Cluster: "main"},
		Kind:  "PersistentVolumeClaim", Namespace: "db", Name: "data-pg-0", Workload: "StatefulSet/pg",
		DiskType: "pd-ssd", DiskTypeSource: "disk", SizeGiB: 200, NodePools: []string{"new"}, MachineSeries: []string{"n4"},
		Exposes: true,
	}}
	prose := cmpopts.IgnoreFields(result.Finding{}, "ID", "Summary", "Evidence", "Fixes", "NamespaceLabels", "ProjectLabels", "ClusterLabels")

	t.Run("the finding is published once", func(t *testing.T) {
		w, out := newWorld(t, f), t.TempDir()
		mailpit := mailtest.StartMailpit(t, mailtest.MailpitOptions{STARTTLS: true, Password: smtpPassword})
		w.set("email.smtp_url", mailpit.URL)
		w.env = append(w.env, "SSL_CERT_FILE="+mailpit.CAFile)
		first := w.run("night", "--out", out).result()
		same(t, "findings", want, first.Findings, prose, ignoringTimes)
		same(t, "gaps", "", gaps(first))
		for _, r := range w.google.Requests() {
			if r.API == double.Kubernetes {
				t.Errorf("the double, and not the real server, got %s", r.Path)
			}
		}

		same(t, "the repeated run", first, w.run("night", "--out", out).result())
		w.set("out", "")
		w.set("email.to", "")
		tells(t, w.run("night").result(), "main new") // With nothing stored, it audits again.

		files := readFolder(t, out)
		hasReports(t, files, first)
		says(t, "report.md", files["report.md"], "1 workload will break", "data-pg-0", "pd-ssd", "n4-standard-4")
		mail := mailpit.Messages(t)[0]
		says(t, "the mail", mail.Text, "Will break (1)", "data-pg-0", "fleetaudit guard")
		same(t, "the attachment", files["report.md"], mail.Attachments["report.md"])
		w.hasRows(first)
		says(t, "the row", string(w.bigquery.Rows("findings")[0]), `"check":"disk-pool-incompatible"`, `"name":"data-pg-0"`)
	})

	t.Run("through a kubeconfig", func(t *testing.T) {
		w := newWorld(t, f)
		w.set("folders", "")
		r := w.run("night", "--kubeconfig", server.Kubeconfig).result()
		same(t, "findings", want, r.Findings, prose, ignoringTimes, cmpopts.IgnoreFields(result.Finding{}, "Place", "DiskTypeSource"))
		same(t, "gaps", "", gaps(r))
		same(t, "requests to Google", 0, len(w.google.Requests()))
	})

	for name, input := range map[string]struct {
		folders string
		args    []string
	}{"a snapshot of the live fleet": {folders: folder}, "a snapshot through a kubeconfig": {args: []string{"--kubeconfig", server.Kubeconfig}}} {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t, f), filepath.Join(t.TempDir(), "snapshot")
			w.set("folders", input.folders)
			w.set("out", "")
			live := w.run("live", input.args...).result()
			w.command(append([]string{"snapshot", "--out", dir}, input.args...)...).exits(0)
			for name, content := range readFolder(t, dir) {
				noSecret(t, name, content)
			}

			w.set("folders", "")
			w.google.ResetRequests()
			saved := w.run("saved", "--snapshot", dir).result()
			same(t, "count of findings", 1, len(saved.Findings))
			same(t, "findings", live.Findings, saved.Findings, ignoringTimes)
			same(t, "summary", live.Summary, saved.Summary)
			same(t, "requests to Google", 0, len(w.google.Requests()))
		})
	}
}
