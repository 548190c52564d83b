package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

const (
	folder       = "42"
	dataset      = "ops-prod.audit"
	smtpPassword = "smtp-" + fleet.Canary
)

// world is a fleet under one folder, and every destination.
type world struct {
	*testing.T
	fleet    *fleet.Fleet
	google   *double.Google
	bucket   *bucket
	bigquery *bqdouble.Server
	smtp     *mailtest.Server
	// env is the binary's whole environment. A later entry wins.
	env []string
}

func newFleet() *fleet.Fleet {
	f := fleet.New()
	f.Now = time.Now().UTC().Truncate(time.Second)
	return f
}

// addCluster adds a cluster with one finding: its pd-ssd StatefulSet, which is returned, can land on an N4 pool.
func addCluster(f *fleet.Fleet, project, name string) *fleet.Workload {
	cluster := f.Folder(folder).Project(project).Cluster(name, "us-central1")
	old := cluster.Pool("old", "n2-standard-4", 1)
	cluster.Pool("new", "n4-standard-4", 1)
	pg := cluster.StatefulSet("db", "pg", "pd-ssd")
	pg.RunOn(old.Nodes[0])
	keepNewVolumesSafe(cluster)
	return pg
}

// keepNewVolumesSafe leaves only today's volumes at risk, and so one finding for each.
func keepNewVolumesSafe(c *fleet.Cluster) {
	for _, class := range fleet.All[*storagev1.StorageClass](c) {
		class.Parameters["use-allowed-disk-topology"] = "true"
	}
}

// pin ends the finding that addCluster made.
func pin(pg *fleet.Workload) {
	pg.Spec.NodeSelector = map[string]string{fleet.PoolLabel: "old"}
	pg.Pods[0].Spec.NodeSelector = pg.Spec.NodeSelector
}

// twoClusters serves pay-prod/ledger and shop-prod/main, each with one finding.
func twoClusters(t *testing.T) (w *world, ledger, main *fleet.Workload) {
	f := newFleet()
	ledger, main = addCluster(f, "pay-prod", "ledger"), addCluster(f, "shop-prod", "main")
	return newWorld(t, f), ledger, main
}

func newWorld(t *testing.T, f *fleet.Fleet) *world {
	w := &world{
		T: t, fleet: f, google: double.Start(f), bucket: startBucket(t), bigquery: bqdouble.Start(),
		smtp: mailtest.Start(t, mailtest.Behaviour{Password: smtpPassword}),
	}
	t.Cleanup(w.google.Close)
	t.Cleanup(w.bigquery.Close)
	t.Cleanup(w.checkNothingLeaked)
	w.bigquery.RequireToken(double.Token)
	w.bigquery.AddDataset(dataset, "europe-west4")

	w.env = []string{"HOME=" + t.TempDir()}
	for _, api := range []string{"container", "compute", "resourcemanager", "iam", "iamcredentials", "connectgateway", "monitoring", "cloudquotas"} {
		w.set("endpoints."+api, w.google.URL)
	}
	w.set("endpoints.bigquery", w.bigquery.URL)
	w.set("endpoints.storage", w.bucket.url)
	w.set("access_token", double.Token)
	w.set("timeouts.backoff", "1ms")
	w.set("folders", folder)
	w.set("format", "json")
	w.set("out", "gs://"+bucketName+"/"+bucketPrefix)
	w.set("bigquery.dataset", dataset)
	w.set("email.from", "fleetaudit@example.com")
	w.set("email.to", "platform@example.com")
	w.set("email.smtp_url", w.smtp.URL)
	return w
}

// set changes a setting for the processes to come. An empty value unsets it.
func (w *world) set(key, value string) {
	w.env = append(w.env, "FLEETAUDIT_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
}

// task is one attempt of one task of a Cloud Run execution.
type task struct {
	execution             string
	index, count, attempt int
}

func (w *world) startTask(task task) *process {
	w.Helper()
	return w.launch(slices.Concat(w.env, []string{
		"CLOUD_RUN_EXECUTION=" + task.execution,
		fmt.Sprint("CLOUD_RUN_TASK_INDEX=", task.index),
		fmt.Sprint("CLOUD_RUN_TASK_COUNT=", max(task.count, 1)),
		fmt.Sprint("CLOUD_RUN_TASK_ATTEMPT=", task.attempt),
	}), w.binary(), "run")
}

func (w *world) command(args ...string) *process {
	w.Helper()
	return w.launch(w.env, w.binary(), args...)
}

// run is a run that must succeed.
func (w *world) run(id string, args ...string) *process {
	w.Helper()
	return w.command(append([]string{"run", "--run-id", id}, args...)...).exits(0)
}

// failCluster gives every request to the named cluster's API server a fault.
// The channel is closed when the first of them has arrived.
func (w *world) failCluster(name string, fault double.Fault) <-chan struct{} {
	reached := newEvent()
	w.google.SetFaults(func(r double.Request) double.Fault {
		if r.API != double.Kubernetes || !strings.HasSuffix(r.Cluster, "/"+name) {
			return double.None
		}
		reached.fire()
		return fault
	})
	return reached.done
}

func (w *world) checkNothingLeaked() {
	for name, content := range w.bucket.files(w.T) {
		noSecret(w.T, name, content)
	}
	for _, table := range tables {
		noSecret(w.T, "table "+table, fmt.Sprintf("%s", w.bigquery.Rows(table)))
	}
	for _, m := range w.smtp.Messages(w.T) {
		noSecret(w.T, "a mail", fmt.Sprint(m))
	}
	for _, r := range w.google.Requests() {
		if r.Refused {
			w.Errorf("an auditor must never send %s %s", r.Method, r.Path)
		}
	}
}
