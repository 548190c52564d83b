package audit_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestStopgap(t *testing.T) {
	taint := func(pool, taints string) string {
		return "gcloud container node-pools update " + pool + " --cluster=main --location=us-central1 --project=shop --node-taints=" + taints
	}
	onlyN4 := map[string]string{"cloud.google.com/machine-family": "n4"}
	tolerateAll := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for name, test := range map[string]struct {
		build func(w *world, pg *fleet.Workload)
		want  map[string]string
	}{
		"nothing needs the pool": {
			func(w *world, _ *fleet.Workload) { w.Deployment("web", "front") },
			map[string]string{"new": taint("new", "series=n4:NoSchedule")},
		},
		"nothing is exposed": {
			func(_ *world, pg *fleet.Workload) {
				pg.Spec.NodeSelector = map[string]string{"cloud.google.com/machine-family": "n2"}
			},
			map[string]string{},
		},
		"the pool's other taints stay": {
			func(w *world, pg *fleet.Workload) {
				w.Pool("spot", "c4-standard-4", 1, fleet.Taint("cheap", "yes"))
				pg.Spec.Tolerations = []corev1.Toleration{{Key: "cheap", Operator: corev1.TolerationOpExists}}
			},
			map[string]string{"new": taint("new", "series=n4:NoSchedule"), "spot": taint("spot", "cheap=yes:NoSchedule,series=c4:NoSchedule")},
		},
		"workloads without disks select it": {
			func(w *world, _ *fleet.Workload) {
				w.Deployment("web", "api").Spec.NodeSelector = onlyN4
				w.CronJob("web", "report").Spec.NodeSelector = onlyN4
			},
			map[string]string{"new": "CronJob web/report and 1 more need this pool"},
		},
		"one that tolerates every taint does not need it": {
			func(w *world, _ *fleet.Workload) {
				agent := w.DaemonSet("ops", "agent")
				agent.Spec.NodeSelector, agent.Spec.Tolerations = onlyN4, tolerateAll
			},
			map[string]string{"new": taint("new", "series=n4:NoSchedule")},
		},
		"each pool is the only one for some disk": {
			func(w *world, _ *fleet.Workload) { w.StatefulSet("db", "fast", "hyperdisk-balanced") },
			map[string]string{"new": "StatefulSet db/fast needs this pool", "old": "StatefulSet db/pg needs this pool"},
		},
		"two pools are not both closed to a workload that needs either": {
			func(w *world, _ *fleet.Workload) {
				w.Pool("newer", "n4-standard-8", 1)
				w.Deployment("web", "api").Spec.NodeSelector = onlyN4
			},
			map[string]string{"new": taint("new", "series=n4:NoSchedule"), "newer": "Deployment web/api needs this pool"},
		},
		"the old pool is cordoned and cannot grow": {
			func(w *world, _ *fleet.Workload) {
				w.Pools[0].Nodes[0].Object.Spec.Unschedulable, w.Pools[0].API.Autoscaling = true, nil
			},
			map[string]string{"new": "StatefulSet db/pg needs this pool"},
		},
		"the old pool has no room, and cannot grow": {
			func(w *world, _ *fleet.Workload) {
				w.Pools[0].API.Autoscaling = nil
				api := w.Deployment("web", "api")
				api.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("5Gi")}
				for range 3 {
					api.RunOn(w.Pools[1].Nodes[0])
				}
			},
			map[string]string{"new": "the other pools have no room for the pods of Deployment web/api, and cannot grow enough"},
		},
		"the old pool can grow to take them": {
			func(w *world, _ *fleet.Workload) {
				api := w.Deployment("web", "api")
				api.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("5Gi")}
				for range 3 {
					api.RunOn(w.Pools[1].Nodes[0])
				}
			},
			map[string]string{"new": taint("new", "series=n4:NoSchedule")},
		},
		"the taint would not help": {
			func(_ *world, pg *fleet.Workload) { pg.Spec.Tolerations = tolerateAll },
			map[string]string{"new": "the exposed workloads would tolerate it"},
		},
		"GKE made the pool": {
			func(w *world, _ *fleet.Workload) {
				w.Pools[1].API.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, Autoprovisioned: true, MaxNodeCount: 9}
			},
			map[string]string{"new": "GKE manages this pool, and would create another"},
		},
		"some workloads were not read": {
			func(w *world, _ *fleet.Workload) { w.failed = []inventory.Source{inventory.Deployments} },
			map[string]string{"new": "not all workloads were read, and one of them may need this pool"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			old, _ := w.mixed()
			pg := w.pg()
			test.build(w, pg)
			pg.RunOn(old)
			got := map[string]string{}
			for _, pool := range w.audit(t).Result.NodePools {
				if pool.Stopgap != nil {
					got[pool.Name] = pool.Stopgap.Command + pool.Stopgap.Withheld
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("stopgaps (-want +got):\n%s", diff)
			}
		})
	}
}
