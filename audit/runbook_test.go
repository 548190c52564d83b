package audit_test

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/fleet"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// runbook takes a workload, or with the prefix "claim " a claim.
func (w *world) runbook(t *testing.T, text, to string) (string, error) {
	t.Helper()
	subject, err := audit.ParseWorkload(text)
	if claim, ok := strings.CutPrefix(text, "claim "); ok {
		subject, err = audit.ParseClaim(claim)
	}
	if err != nil {
		return "", err
	}
	auditor := w.auditor(t).ForRunbook()
	return walk(t, w, auditor, nil, func(view audit.View) *audit.Runbook { return auditor.Runbook(view, subject) }).Print(to)
}

func controlledBy(meta *metav1.ObjectMeta, apiVersion, kind, name string) {
	meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

// operatorPod adds a running pod of an operator, with one claim of its name.
func (w *world) operatorPod(name, apiVersion, kind, owner string, labels map[string]string) {
	w.Volume("db", name, "pd-ssd")
	pod := w.BarePod("db", name, name)
	controlledBy(pod.Meta, apiVersion, kind, owner)
	pod.Meta.Labels, pod.Spec.NodeSelector = labels, map[string]string{"cloud.google.com/gke-nodepool": "old"}
	pod.RunOn(w.Pools[0].Nodes[0])
}

func (w *world) kafkaPod(name, pool, controller string) {
	w.operatorPod(name, "core.strimzi.io/v1", "StrimziPodSet", "events-"+pool,
		map[string]string{"strimzi.io/cluster": "events", "strimzi.io/pool-name": pool, "strimzi.io/controller-role": controller})
}

func TestRunbookPrints(t *testing.T) {
	const context = "gke_shop_us-central1_main"
	for name, c := range map[string]struct {
		build   func(*world)
		subject string
		want    []string
	}{
		"a StatefulSet": {
			func(w *world) { w.pg() }, "db/pg",
			[]string{"CONTEXT='" + context + "'", `"claim":"data-pg-0"`, `"iops":12000,"throughput":240`, `TEMPLATES='{"pg":{"data":`, `"tolerations":[]`},
		},
		"the same one through its claim": {func(w *world) { w.pg() }, "claim db/data-pg-0", []string{"SUBJECT='db/StatefulSet/pg'"}},
		"an idle claim": {
			func(w *world) { w.Volume("db", "old", "pd-balanced", fleet.Size(1)) }, "claim db/old",
			[]string{"SUBJECT='db/PersistentVolumeClaim/old'", "WORKLOADS='[]'", `"type":"hyperdisk-balanced","gib":4`},
		},
		"a claim that two workloads share": {
			func(w *world) {
				w.Volume("db", "files", "pd-ssd")
				w.Deployment("db", "web", "files")
				w.CronJob("db", "backup", "files")
			},
			"db/web", []string{`WORKLOADS='["CronJob/backup","Deployment/web"]'`},
		},
		"the taint of the only pool that has its labels": {
			func(w *world) {
				w.Pool("red", "n4-standard-4", 1, fleet.Label("team", "red"), fleet.Taint("moved", "yes"))
				w.pg().Spec.NodeSelector = map[string]string{"team": "red", "cloud.google.com/gke-nodepool": "old"}
			},
			"db/pg", []string{`"drop":["beta.kubernetes.io/instance-type","cloud.google.com/gke-nodepool",`, `"tolerations":[{"key":"moved","operator":"Equal"`},
		},
		"nothing to move": {func(w *world) { w.StatefulSet("db", "pg", "hyperdisk-balanced") }, "db/pg", []string{"VOLUMES='[]'", "TEMPLATES='{}'"}},
		"an owner's name stays text": {
			func(w *world) {
				w.pg().Meta.Annotations = map[string]string{"meta.helm.sh/release-name": "x'\n$(exit 9)"}
			}, "db/pg",
			[]string{`Helm release x'"'"'`},
		},
		"the Prometheus Operator": {
			func(w *world) { controlledBy(w.pg().Meta, "monitoring.coreos.com/v1", "Prometheus", "main") }, "db/main",
			[]string{"OWNER='prometheuses.monitoring.coreos.com/main'", `{"spec":{"paused":true}}`},
		},
		"CloudNativePG": {
			func(w *world) {
				w.operatorPod("pg-1", "postgresql.cnpg.io/v1", "Cluster", "pg", nil)
				w.operatorPod("pg-2", "postgresql.cnpg.io/v1", "Cluster", "pg", nil)
			},
			"db/pg", []string{
				"cnpg.io/reconcilePodSpec=disabled", `{"spec":{"storage":{"storageClass":"hyperdisk-balanced-`, `"cloud.google.com/gke-nodepool":null`,
				"kubectl cnpg --context " + context + " -n db destroy pg pg-1", "destroy pg pg-2", `"Retain"`,
			},
		},
		"Strimzi": {
			func(w *world) {
				w.kafkaPod("events-brokers-3", "brokers", "false")
				w.kafkaPod("events-brokers-4", "brokers", "false")
				w.kafkaPod("events-quorum-0", "quorum", "true")
			},
			"db/events", []string{`name: "brokers-n4"`, `mode: "remove-brokers", brokers: [3,4]`, "KafkaNodePool quorum cannot move"},
		},
		"ECK": {
			func(w *world) {
				controlledBy(w.StatefulSet("db", "logs-es-hot", "pd-ssd").Meta, "elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "logs")
			},
			"db/logs-es-hot", []string{`select(.name == "hot")) |= (.name = "hot-n4"`, `"storageClassName":"hyperdisk-balanced-`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			c.build(w)
			script, err := w.runbook(t, c.subject, "n4")
			if err != nil {
				t.Fatal(err)
			}
			own, _, _ := strings.Cut(script, "# shellcheck shell=bash")
			for _, want := range c.want {
				if !strings.Contains(own, want) {
					t.Errorf("it lacks %s:\n%s", want, own)
				}
			}
			// Setting the variables, or showing the steps, needs no program but cat.
			if output, err := exec.Command("bash", "-eu", "-c", own).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}

func TestRunbookRefuses(t *testing.T) {
	withClaim := func(add func(w *world) *fleet.Workload) func(*world) {
		return func(w *world) { w.Volume("db", "data", "pd-ssd"); add(w) }
	}
	for reason, c := range map[string]struct {
		build       func(*world)
		subject, to string
	}{
		"no cluster in scope has db/other": {func(w *world) { w.pg() }, "db/other", "n4"},
		"is not NAMESPACE/NAME":            {func(w *world) { w.pg() }, "db/--all", "n4"},
		"not known whether y9":             {func(w *world) { w.pg() }, "db/pg", "y9"},
		"has no Compute Engine disk":       {func(w *world) { w.Deployment("db", "web") }, "db/web", "n4"},
		"could be read":                    {func(w *world) { w.pg(); w.failed = []inventory.Source{inventory.Pods} }, "db/pg", "n4"},
		"cannot be stopped":                {withClaim(func(w *world) *fleet.Workload { return w.DaemonSet("db", "agent", "data") }), "db/agent", "n4"},
		"more than one workload": {
			func(w *world) { w.pg(); w.Volume("db", "data", "pd-ssd"); w.Deployment("db", "pg", "data") }, "db/pg", "n4",
		},
		"name one with --cluster": {
			func(w *world) { w.pg(); w.Project.Cluster("other", "us-central1").StatefulSet("db", "pg", "pd-ssd") }, "db/pg", "n4",
		},
		"would undo the work": {func(w *world) { controlledBy(w.pg().Meta, "example.com/v1", "Database", "main") }, "db/pg", "n4"},
		"KRaft controllers":   {func(w *world) { w.kafkaPod("events-all-0", "all", "true") }, "db/events", "n4"},
		"does not name one disk": {
			func(w *world) {
				w.failed = []inventory.Source{inventory.Disks}
				w.pg().Volumes[0].PV.Spec.CSI.VolumeHandle = "projects/shop/zones/us-central1-a/disks/--all"
			}, "db/pg", "n4",
		},
		"is pending": {
			func(w *world) {
				w.Volume("db", "data", "pd-ssd")
				w.PendingClaim("db", "cache", "pd-ssd", "10Gi")
				w.Deployment("db", "web", "data", "cache")
			},
			"db/web", "n4",
		},
		"ephemeral volume scratch": {
			func(w *world) {
				pg := w.pg()
				spec := corev1.PersistentVolumeClaimSpec{StorageClassName: new("pd-ssd"), Resources: pg.Volumes[0].Claim.Spec.Resources}
				pg.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{
					Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: spec}},
				}}}
			},
			"db/pg", "n4",
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			c.build(w)
			if script, err := w.runbook(t, c.subject, c.to); err == nil || !strings.Contains(err.Error(), reason) || script != "" {
				t.Errorf("got %d bytes and the error %v", len(script), err)
			}
		})
	}
}
