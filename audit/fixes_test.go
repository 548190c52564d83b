package audit_test

import (
	"os/exec"
	"strings"
	"testing"

	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/demo"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func fixText(f result.Finding) string {
	lines := []string{f.Workload, f.Owner}
	for _, fix := range f.Fixes {
		lines = append(append(append(lines, fix.Title), fix.Notes...), fix.Commands...)
		if fix.Patch != nil {
			lines = append(lines, "PATCH "+string(fix.Patch))
		}
	}
	return strings.Join(lines, "\n")
}

func TestFixes(t *testing.T) {
	const class = "cloud.google.com/compute-class"
	cheapClass := func(w *world, creates bool) {
		w.Pool("system", "e2-medium", 1, fleet.Taint("system", "true"))
		rules := []any{map[string]any{"machineFamily": "n2"}, map[string]any{"machineFamily": "n4"}}
		w.ComputeClass("cheap", map[string]any{"priorities": rules, "nodePoolAutoCreation": map[string]any{"enabled": creates}})
	}
	owned := func(meta *metav1.ObjectMeta, apiVersion, kind, name string) {
		meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "1", Controller: ptr.To(true)}}
	}
	ownedPod := func(apiVersion, kind string, labels map[string]string) func(*world) {
		return func(w *world) {
			w.mixed()
			w.Volume("db", "data", "pd-ssd")
			pod := w.BarePod("db", "pg-1", "data")
			pod.Meta.Labels = labels
			owned(pod.Meta, apiVersion, kind, "pg")
		}
	}
	volume := func(machineType string, edit func(*fleet.Volume), options ...fleet.VolumeOption) func(*world) {
		return func(w *world) {
			w.Pool("new", machineType, 1)
			edit(w.StatefulSet("db", "pg", "pd-ssd", options...).Volumes[0])
		}
	}
	for name, test := range map[string]struct {
		build func(*world)
		// inOrder must appear one after another, and absent not at all.
		inOrder, absent []string
	}{
		"an outage leads with its end": {
			func(w *world) { _, next := w.mixed(); w.pg().StuckOn(next) },
			want("End the outage", "restarts", "patch statefulset pg", "delete pod pg-0", `"nodeSelector":{"cloud.google.com/machine-family":"n2"}`, "Move the data"), want("gke-nodepool"),
		},
		"a pinned template needs only the pod replaced": {
			func(w *world) { _, next := w.mixed(); pg := w.pg(); pg.StuckOn(next); selecting(family, "n2")(pg.Spec) },
			want("End the outage: replace", "delete pod pg-0"), want("PATCH"),
		},
		"a partition is lowered to the stuck pod": {
			func(w *world) {
				old, next := w.mixed()
				pg := w.pg()
				pg.RunOn(old)
				pg.StuckOn(next)
				pg.Object.(*appsv1.StatefulSet).Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: ptr.To[int32](2)}
			},
			want("End the outage", "holding back", `{"partition":1}`, "delete pod pg-1 --ignore-not-found", "Move the data"), nil,
		},
		"a paused Deployment is resumed": {
			func(w *world) {
				_, next := w.mixed()
				w.Volume("db", "data", "pd-ssd")
				pg := w.Deployment("db", "pg", "data")
				pg.StuckOn(next)
				pg.Object.(*appsv1.Deployment).Spec.Paused = true
			},
			want("End the outage", `"paused":false`, "--replicas=0", "--replicas=1", "Move the data"), nil,
		},
		"future replicas do not repin those that hold data": {
			func(w *world) {
				w.mixed()
				w.StatefulSet("db", "app", "pd-ssd").Object.(*appsv1.StatefulSet).Spec.Replicas = ptr.To[int32](2)
			},
			want("Pin StatefulSet/app to N2"), want("Provision it as", `"n4"`),
		},
		"a move says when other users may be unread": {
			func(w *world) { w.mixed(); w.pg(); w.failed = failing(inventory.CronJobs) },
			want("Move the data", "Stop any other"), nil,
		},
		"beside a ComputeClass, the pin is a narrower class": {
			func(w *world) { cheapClass(w, true); selecting(class, "cheap")(w.pg().Spec) },
			want("Pin StatefulSet/pg to N2", "get computeclass cheap", `"name":"cheap-n2"`, "DoNotScaleUp", `"remove","path":"/spec/priorities/1"`,
				"create -f -", "patch statefulset pg", `compute-class":"cheap-n2"`),
			want("machine-family", "priorities/0", "node-pools create", "PATCH"),
		},
		"so it is beside the class of its namespace": {
			func(w *world) {
				cheapClass(w, true)
				w.pg()
				w.edit = func(c *inventory.Cluster) {
					c.Namespaces = []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{
						Name: "db", Labels: map[string]string{"cloud.google.com/default-compute-class": "cheap"},
					}}}
				}
			},
			want("get computeclass cheap", "patch statefulset pg", `compute-class":"cheap-n2"`), want("machine-family"),
		},
		"a class that creates no pools gets one": {
			func(w *world) {
				cheapClass(w, false)
				for _, machineType := range []string{"n2-standard-8", "n4-standard-8"} {
					w.Pool(machineType[:2], machineType, 1, fleet.Label(class, "cheap"))
				}
				selecting(class, "cheap")(w.pg().Spec)
			},
			want("get computeclass cheap", "node-pools create cheap-n2", "n2-standard-8", "compute-class=cheap-n2:NoSchedule", "patch statefulset pg"), nil,
		},
		"where GKE creates nodes, the pin names one family": {
			func(w *world) {
				old, _ := w.mixed()
				w.API.Autoscaling = &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true}
				w.pg().RunOn(old)
			},
			want("Pin StatefulSet/pg to N2\n", `family":"n2"`), want("e2"),
		},
		"a pin narrows a list of families in place": {
			func(w *world) {
				w.mixed()
				both := corev1.NodeSelectorRequirement{Key: family, Operator: corev1.NodeSelectorOpIn, Values: []string{"n2", "n4"}}
				w.pg().Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{both}}},
				}}}
			},
			want(`"values":["n2"]`), want(`"n4"`),
		},
		"a cordoned pool that cannot grow is opened first": {
			func(w *world) {
				old, next := w.mixed()
				old.Object.Spec.Unschedulable, old.Pool.API.Autoscaling = true, nil
				w.pg().StuckOn(next)
			},
			want("End the outage", "cordoned", "uncordon --selector=cloud.google.com/gke-nodepool=old", "patch statefulset pg"), nil,
		},
		"a cordoned pool that can grow is left alone": {
			func(w *world) {
				old, next := w.mixed()
				old.Object.Spec.Unschedulable = true
				old.Pool.API.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 3}
				w.pg().StuckOn(next)
			},
			want("End the outage", "patch statefulset pg"), want("cordon"),
		},
		"the move is the runbook's": {
			func(w *world) {
				w.mixed()
				w.pg().Meta.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "shop:apps/StatefulSet:db/pg"}
			},
			want("Argo CD application shop", "Move the data to hyperdisk-balanced, and pin it to N4",
				"fleetaudit runbook --cluster shop/us-central1/main --workload db/pg --to n4"),
			want("gcloud", "delete pvc", "argocd app"),
		},
		"namesakes of two kinds are told apart": {
			func(w *world) { w.mixed(); w.pg(); w.Volume("db", "z", "pd-ssd"); w.Deployment("db", "pg", "z") },
			want("--workload db/Deployment/pg --to n4"), nil,
		},
		"a move that has started is finished, not undone": {
			func(w *world) {
				_, next := w.mixed()
				pg := w.StatefulSet("db", "pg", "hyperdisk-balanced")
				w.Volume("db", "data-pg-1", "pd-ssd")
				pg.RunOn(next)
			},
			want("Finish the move to hyperdisk-balanced", "--to n4"), want("a pool", `"n2"`, "--to n2"),
		},
		"also when it is pinned to the new series, and stuck": {
			func(w *world) {
				_, next := w.mixed()
				pg := w.pg()
				selecting(family, "n4")(pg.Spec)
				pg.Volumes[0].Replace(balanced, fleet.Now)
				pg.RunOn(next)
				pg.StuckOn(next)
			},
			want("End the outage: finish the move", "--to n4"), want("a pool", `"n2"`),
		},
		"a type that all its pools attach needs no pin": {
			func(w *world) {
				w.Pool("old", "n2-standard-4", 1)
				w.Pool("new", "c3-standard-4", 1)
				w.StatefulSet("db", "pg", "pd-standard")
			},
			want("Move the data to pd-balanced\n"), want("and pin it"),
		},
		"machine types where the size matters": {
			func(w *world) {
				w.Pool("small", "c4-standard-8", 1)
				w.Pool("large", "c4-standard-96", 1)
				w.StatefulSet("db", "pg", "hyperdisk-extreme")
			},
			want(`PATCH`, `"node.kubernetes.io/instance-type"`, `["c4-standard-96"]`), nil,
		},
		"no pin without a pool": {volume("n4-standard-4", func(*fleet.Volume) {}), want("Move the data", "Give it a pool", "node-pools create n2-pool", `["n2"]`), want("PATCH", " edit ")},
		"a small disk grows":    {volume("n4-standard-4", func(*fleet.Volume) {}, fleet.Size(1)), want("minimum size of hyperdisk-balanced is 4 GiB"), nil},
		"a regional disk stays regional": {
			volume("n4-standard-4", func(*fleet.Volume) {}, fleet.Regional("us-central1-a", "us-central1-b")),
			want("Move the data to hyperdisk-balanced-high-availability"), nil,
		},
		"a shared read-only disk": {
			volume("g4-standard-48", func(v *fleet.Volume) {
				v.PV.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
			}),
			want("Move the data to hyperdisk-ml", "cannot become Hyperdisk Balanced"), nil,
		},
		"Helm": {
			func(w *world) {
				w.mixed()
				w.pg().Meta.Annotations = map[string]string{"meta.helm.sh/release-name": "orders"}
			},
			want("Helm release orders", "PATCH"), nil,
		},
		"CloudNativePG": {
			ownedPod("postgresql.cnpg.io/v1", "Cluster", nil),
			want("Cluster/pg", "spec.affinity", "patch clusters.postgresql.cnpg.io pg", "spec.storage.storageClass", "first retain the old disks"), want("PATCH", "snapshots create", "delete its claims"),
		},
		"Strimzi": {
			ownedPod("core.strimzi.io/v1", "StrimziPodSet", map[string]string{"strimzi.io/cluster": "events", "strimzi.io/pool-name": "brokers"}),
			want("Kafka/events", "spec.template.pod.affinity", "KafkaNodePool brokers", "KafkaRebalance"), want("PATCH"),
		},
		"ECK": {
			func(w *world) {
				w.mixed()
				owned(w.StatefulSet("db", "logs-es-hot", "pd-ssd").Meta, "elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "logs")
			},
			want("spec.nodeSets[].podTemplate", "node set hot", "Rename the node set"), want("PATCH"),
		},
		"the Prometheus Operator": {
			func(w *world) { w.mixed(); owned(w.pg().Meta, "monitoring.coreos.com/v1", "Prometheus", "main") },
			want("patch prometheuses.monitoring.coreos.com main", "fleetaudit runbook"), want("PATCH"),
		},
		"another operator": {ownedPod("example.com/v1", "Database", nil), want("Change Database pg"), want("PATCH", " edit ")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.build(w)
			w.options.Disabled = []string{"nodes"}
			text := fixText(w.audit(t).Result.Findings[0])
			rest := text
			for _, part := range test.inOrder {
				_, after, found := strings.Cut(rest, part)
				if !found {
					t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
				}
				rest = after
			}
			for _, part := range test.absent {
				if strings.Contains(text, part) {
					t.Errorf("%q is in:\n%s", part, text)
				}
			}
		})
	}
}

func TestEveryCommandParsesAndNamesStayText(t *testing.T) {
	const hostile = `x'; echo "$((6*7))PWNED" #`
	w := &world{fleet: demo.Fleet(fleet.Now)}
	c := w.fleet.Projects[0].Clusters[0]
	c.StatefulSet(hostile, hostile, "pd-ssd").StuckOn(c.Pools[1].Nodes[0])
	// The fake tools print nothing, so whatever is printed has escaped its quotes.
	script := "kubectl() { cat >/dev/null; }; jq() { cat; }; gcloud() { :; }; fleetaudit() { :; }\n"
	for _, f := range w.audit(t).Result.Findings {
		for _, fix := range f.Fixes {
			script += strings.Join(fix.Commands, "\n") + "\n"
		}
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script+"true")
	shell.Dir = t.TempDir()
	if output, err := shell.CombinedOutput(); err != nil || len(output) > 0 || !strings.Contains(script, "PWNED") {
		t.Errorf("sh: %v\n%s", err, output)
	}
}

func TestAPinUnderHelmLeadsWithTheValues(t *testing.T) {
	for _, test := range []struct {
		chart, component string
		twoSeries        bool
		values, note     string
	}{
		{"postgresql-16.4.1", "read", false, "readReplicas:\n  nodeSelector:\n    cloud.google.com/machine-family: n2\n", "chart postgresql"},
		{"rabbitmq-15.0.0-rc.1", "", true, "nodeAffinityPreset:\n  key: cloud.google.com/machine-family\n  type: hard\n  values:\n  - e2\n  - n2\n", "chart rabbitmq"},
		{"our-own-1.0.0", "primary", false, "", "must set the pods' nodeSelector"},
	} {
		w := newWorld()
		if w.mixed(); test.twoSeries {
			w.Pool("small", "e2-standard-4", 1)
		}
		meta := w.pg().Meta
		meta.Annotations = map[string]string{"meta.helm.sh/release-name": "orders"}
		meta.Labels = map[string]string{"helm.sh/chart": test.chart, "app.kubernetes.io/component": test.component}
		if fix := only(t, w.audit(t).Result, "disk-pool-incompatible").Fixes[0]; fix.Values != test.values || !strings.Contains(strings.Join(fix.Notes, " "), test.note) {
			t.Errorf("%s: values %q, notes %q", test.chart, fix.Values, fix.Notes)
		}
	}
}
