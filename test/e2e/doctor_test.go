package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// advice is the problems that doctor lists together, and what fixes them.
type advice struct{ problems, fix string }

func (w *world) diagnose() []advice {
	w.Helper()
	var all []advice
	for block := range strings.SplitSeq(w.command("doctor").exits(1).stdout.String(), "\n\n") {
		if problems, fix, ok := strings.Cut(block, "To fix it:"); ok {
			all = append(all, advice{problems, fix})
		}
	}
	return all
}

func TestDoctorWhenAllIsWell(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	says(t, "doctor", w.command("doctor").exits(0).stdout.String(), "All is well")
	same(t, "files left", nil, w.bucket.names(t, ""))
	same(t, "mails", 0, len(w.smtp.Messages(t)))
	for _, table := range tables {
		same(t, "rows in "+table, 0, w.bigquery.Count(table))
	}
}

func TestDoctorNamesEachProblemUnderItsFix(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil         func(*world)
		problems, fix []string
	}{
		"two missing permissions": {
			func(w *world) { w.google.Deny("shop-prod", "compute.disks.list", "compute.instances.list") },
			[]string{"compute.disks.list", "compute.instances.list"}, []string{"add-iam-policy-binding shop-prod"},
		},
		"a missing permission in a cluster": {
			func(w *world) { w.google.Deny("pay-prod", "container.pods.list") },
			[]string{"ledger", "pods"}, []string{"pay-prod"},
		},
		"a disabled API": {
			func(w *world) { w.google.Disable("shop-prod", double.Compute) },
			[]string{"shop-prod"}, []string{"gcloud services enable compute.googleapis.com"},
		},
		"an unreachable cluster": {
			func(w *world) { w.failCluster("main", double.ResetConnection) },
			[]string{"shop-prod/us-central1/main"}, []string{"gcloud container"},
		},
		"a bucket that refuses": {
			failBucket(http.StatusForbidden, "write"),
			[]string{"gs://audits/nightly", "403"}, []string{"gcloud storage buckets add-iam-policy-binding gs://audits "},
		},
		"a folder that is a file": {
			func(w *world) {
				out := filepath.Join(w.TempDir(), "reports")
				check(w.T, os.WriteFile(out, nil, 0o600))
				w.set("out", out)
			},
			[]string{"reports", "not a directory"}, []string{"--out"},
		},
		"no right to start jobs": {
			func(w *world) { w.bigquery.Deny("bigquery.jobs.create") },
			[]string{dataset, "bigquery.jobs.create"}, []string{"add-iam-policy-binding ops-prod", "roles/bigquery.jobUser"},
		},
		"a missing dataset": {
			func(w *world) { w.set("bigquery.dataset", "ops-prod.typo") },
			[]string{"ops-prod.typo", "does not exist"}, []string{"bq mk --dataset", "ops-prod:typo"},
		},
		"no right to write tables": {
			func(w *world) { w.bigquery.Deny("bigquery.tables.updateData") },
			[]string{dataset, "bigquery.tables.updateData"}, []string{"GRANT `roles/bigquery.dataEditor` ON SCHEMA `ops-prod.audit`"},
		},
		"a missing bucket": {
			func(w *world) { w.set("out", "gs://typo") },
			[]string{"gs://typo"}, []string{"gcloud storage buckets create gs://typo "},
		},
		"a wrong mail password": {
			failMail(mailtest.Behaviour{Password: "another"}),
			[]string{"email", "535"}, []string{"email.smtp_url"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, _, _ := twoClusters(t)
			test.spoil(w)
			all := w.diagnose()
			if len(all) != 1 {
				t.Fatalf("want one fix, got %d: %v", len(all), all)
			}
			says(t, "the problems", all[0].problems, test.problems...)
			says(t, "the fix", all[0].fix, test.fix...)
		})
	}
}

func TestDoctorGoesOnAfterAProblem(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.google.Deny("pay-prod", "compute.disks.list")
	w.google.Disable("shop-prod", double.Compute)
	w.failCluster("ledger", double.ResetConnection)
	failBucket(http.StatusForbidden, "write")(w)
	w.bigquery.Deny("bigquery.jobs.create")
	failMail(mailtest.Behaviour{RefuseAt: mailtest.Greeting})(w)
	if all := w.diagnose(); len(all) != 6 {
		t.Errorf("want 6 fixes, got %d: %v", len(all), all)
	}
}
