package audit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/test/fleet"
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
	return w.print(t, audit.RunbookRequest{Subjects: []audit.Subject{subject}, To: to})
}

func (w *world) print(t *testing.T, request audit.RunbookRequest) (string, error) {
	t.Helper()
	auditor := w.auditor(t).ForRunbook()
	printed, err := walk(t, w, auditor, nil, func(view audit.View) *audit.Runbook { return auditor.Runbook(view, request) }).Print()
	return printed.Text, err
}

// bash runs a runbook, with a mover that only prints the plan that it is given.
func bash(t *testing.T, runbook string) []byte {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "fleetaudit-move"), []byte("#!/bin/sh\ncat \"$2\""), 0o700); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("bash", "-eu", "-c", runbook)
	command.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return output
}

func parsePlan(t *testing.T, data []byte) *moveplan.Plan {
	t.Helper()
	plan, err := moveplan.Parse(data)
	if err != nil {
		t.Fatalf("%v:\n%s", err, data)
	}
	return plan
}

func TestOneRunbookTakesAllThatCanMove(t *testing.T) {
	w := newWorld()
	w.mixed()
	for i, gib := range []int64{10, 50, 200, 500, 1000, 4000} {
		w.StatefulSet("db", fmt.Sprint("pg", i), "pd-ssd", fleet.Size(gib))
	}
	w.StatefulSet("db", "done", "hyperdisk-balanced")
	w.Volume("ops", "idle", "pd-balanced")
	w.Volume("ops", "data", "pd-ssd")
	w.DaemonSet("ops", "agent", "data")
	w.operatorPod("cnpg-1", "postgresql.cnpg.io/v1", "Cluster", "cnpg", nil)
	w.Class("mine", "hyperdisk-balanced")
	w.Class("slow", "pd-standard")
	planWith := func(class string) *moveplan.Plan {
		text, err := w.print(t, audit.RunbookRequest{To: "n4", Class: class})
		if err != nil {
			t.Fatal(err)
		}
		return parsePlan(t, bash(t, text))
	}
	plan := planWith("")
	if len(plan.Moves) != 7 || len(plan.Classes) > 1 || len(plan.LeftOut) != 2 || plan.Moves[0].Volumes[0].To.IOPS == plan.Moves[5].Volumes[0].To.IOPS {
		t.Errorf("%d moves, %d classes, and left out: %q", len(plan.Moves), len(plan.Classes), plan.LeftOut)
	}
	for _, m := range plan.Moves {
		if class := m.Volumes[0].To.Class; class != "hyperdisk-balanced" {
			t.Errorf("%s gets class %s", m.Subject, class)
		}
	}
	if plan := planWith("mine"); len(plan.Classes) > 0 || !plan.Moves[0].Uses("mine") || plan.Moves[0].Workloads[0].Templates["data"].Class != "mine" {
		t.Errorf("with --class: %+v", plan.Moves[0])
	}
	for class, reason := range map[string]string{"slow": "makes pd-standard", "none": "has no StorageClass none"} {
		if _, err := w.print(t, audit.RunbookRequest{To: "n4", Class: class}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("with class %s the error is %v", class, err)
		}
	}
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
			[]string{"context: " + context, "claim: data-pg-0", "iops: 12000, throughput: 240", "data: {class: hyperdisk-balanced", "#     storage: 200Gi", "- n4"},
		},
		"the same one through its claim": {func(w *world) { w.pg() }, "claim db/data-pg-0", []string{"subject: db/StatefulSet/pg"}},
		"an idle claim": {
			func(w *world) { w.Volume("db", "old", "pd-balanced", fleet.Size(1)) }, "claim db/old",
			[]string{"subject: db/PersistentVolumeClaim/old", "type: hyperdisk-balanced, gib: 4", "#     storage: 4Gi"},
		},
		"a claim that two workloads share": {
			func(w *world) {
				w.Volume("db", "files", "pd-ssd")
				w.Deployment("db", "web", "files")
				w.CronJob("db", "backup", "files")
			},
			"db/web", []string{"- {kind: CronJob, name: backup}", "- {kind: Deployment, name: web}"},
		},
		"the taint of the only pool that has its labels": {
			func(w *world) {
				w.Pool("red", "n4-standard-4", 1, fleet.Label("team", "red"), fleet.Taint("moved", "yes"))
				w.pg().Spec.NodeSelector = map[string]string{"team": "red", "cloud.google.com/gke-nodepool": "old"}
			},
			"db/pg", []string{"drop: [beta.kubernetes.io/instance-type, cloud.google.com/gke-nodepool,", `{key: moved, operator: Equal, value: "yes"`},
		},
		"nothing to move": {func(w *world) { w.StatefulSet("db", "pg", "hyperdisk-balanced") }, "db/pg", []string{"- {kind: StatefulSet, name: pg}"}},
		"a ComputeClass that gives the series": {
			func(w *world) {
				rules := []any{map[string]any{"machineFamily": "n2"}, map[string]any{"machineFamily": "n4"}}
				w.ComputeClass("cheap", map[string]any{"priorities": rules, "nodePoolAutoCreation": map[string]any{"enabled": true}})
				selecting("cloud.google.com/compute-class", "cheap")(w.pg().Spec)
			}, "db/pg",
			[]string{"compute_class: cheap", "#   StatefulSet/pg, claim template data:", "new: [us-central1-a]"},
		},
		"Argo CD": {
			func(w *world) {
				w.pg().Meta.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "apps_shop:apps/StatefulSet:db/pg"}
			}, "db/pg",
			[]string{"-n apps annotate applications.argoproj.io/shop --overwrite argocd.argoproj.io/skip-reconcile=true", "skip-reconcile-"},
		},
		"an owner's name stays text": {
			func(w *world) {
				w.pg().Meta.Annotations = map[string]string{"meta.helm.sh/release-name": "x'\nPLAN\n$(exit 9)\u2028version: 7"}
			}, "db/pg",
			[]string{"Helm release x'"},
		},
		"the Prometheus Operator": {
			func(w *world) { controlledBy(w.pg().Meta, "monitoring.coreos.com/v1", "Prometheus", "main") }, "db/main",
			[]string{"operator: prometheuses.monitoring.coreos.com/main", `{"spec":{"paused":true}}`},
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
			for _, want := range c.want {
				if !strings.Contains(script, want) {
					t.Errorf("it lacks %s:\n%s", want, script)
				}
			}
			if output := bash(t, script); strings.Contains(script, "fleetaudit-move") {
				parsePlan(t, output)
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
