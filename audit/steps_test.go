package audit_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestAPlansSteps(t *testing.T) {
	pool := func(name, machineType string, edits ...func(*container.NodePool)) func(*world) {
		return func(w *world) { w.Pool(name, machineType, 1, edits...) }
	}
	old, withPG := pool("db", "n2-standard-8"), func(w *world) { w.pg() }
	selecting := func(key, value string) map[string]string { return map[string]string{key: value} }
	manyDisks := func(machineType, diskType string) func(*world) {
		return both(pool("db", machineType), func(w *world) {
			var claims []string
			for i := range 17 {
				claims = append(claims, w.Volume("db", fmt.Sprint("part-", i), diskType).Claim.Name)
			}
			w.Deployment("db", "export", claims...)
		})
	}
	const drain = "drain --selector|node-pools delete"
	inPlace := regexp.MustCompile(`node-pools update db `)
	for name, test := range map[string]struct {
		to    string
		build func(*world)
		// Says holds patterns that the steps match in this order, and never one that they do not match.
		says  []string
		never string
	}{
		"the new pool is like the old": {"n4", pool("db", "n2-standard-8", fleet.Label("role", "db"), fleet.Taint("for", "db"),
			fleet.Zones("us-central1-a", "us-central1-b"), func(p *container.NodePool) {
				p.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, TotalMinNodeCount: 2, TotalMaxNodeCount: 9, LocationPolicy: "ANY"}
				p.Config.Spot, p.Config.ServiceAccount, p.Config.OauthScopes = true, "nodes@shop.iam.gserviceaccount.com", []string{"a", "b"}
				p.Config.MinCpuPlatform = "Intel Ice Lake"
			}), want("cannot copy.*minCpuPlatform", "create db-n4 .*--disk-type=hyperdisk-balanced", "=us-central1-a,us-central1-b",
			"--node-labels=role=db --node-taints=for=db:NoSchedule --scopes=a,b", "--num-nodes=1 --enable-autoscaling",
			"--total-min-nodes=2 --total-max-nodes=9 --location-policy=ANY --service-account=nodes@", "--spot", "Nothing holds it", drain), "^$"},
		"smaller machines": {"n4-standard-2", old, want("--num-nodes=4 .*--max-nodes=20"), "^$"},
		"Local SSD": {"c4", pool("db", "n2-standard-8", func(p *container.NodePool) { p.Config.LocalSsdCount = 2 }),
			want("c4-standard-8-lssd .*--local-nvme-ssd-block"), "count="},
		"a pool that cannot move": {"n4", both(pool("db", "n2-standard-96"), withPG),
			want("Choose another target for pool db.*no shape large enough"), "node-pools create|runbook|" + drain},
		"a selector that names the pool": {"n4", both(old, func(w *world) {
			w.Deployment("shop", "web").Spec.NodeSelector = selecting(fleet.PoolLabel, "db")
		}), want("create db-n4", "pin of Deployment shop/web to pool db-n4", "held by Deployment shop/web", drain), "runbook"},
		"a DaemonSet that names the series": {"n4", both(old, func(w *world) {
			w.DaemonSet("ops", "agent").Spec.NodeSelector = selecting(family, "n2")
		}), want("DaemonSet ops/agent run on pool db-n4", "Nothing holds it"), "patch"},
		"a tainted successor": {"n4", both(both(old, pool("new", "n4-standard-8", fleet.Taint("moved", "yes"))), withPG),
			want("runbook.* > move-", "Take taint moved=yes:NoSchedule off pool new", "update new .*--node-taints=''", " finish", drain),
			"node-pools create|Pin State"},
		"a taint that must stay": {"n4", both(both(old, pool("db-n4", "n4-standard-8", fleet.Taint("moved", "yes"))), func(w *world) {
			w.BarePod("db", "once", w.Volume("db", "data", "pd-ssd").Claim.Name)
			w.Deployment("shop", "web").Spec.NodeSelector = selecting(fleet.PoolLabel, "db")
		}), want("Take taint", "pin of Deployment shop/web", "Not before the taint is off"), "patch deployment"},
		"a successor that lacks a zone": {"n4",
			both(pool("db", "n2-standard-8", fleet.Zones("us-central1-a", "us-central1-b")), pool("db-n4", "n4-standard-8")),
			want("update db-n4 .*--node-locations=us-central1-a,us-central1-b", drain), "node-pools create"},
		"an idle claim": {"n4", both(old, func(w *world) { w.Volume("hub", "home", "pd-ssd") }),
			want("runbook .*--claim hub/home", "held by PersistentVolumeClaim hub/home", drain), "could not be judged"},
		"no script moves it": {"n4", both(old, func(w *world) { w.BarePod("db", "once", w.Volume("db", "data", "pd-ssd").Claim.Name) }),
			want("Keep pool db for now", "held by Pod db/once"), "bash |" + drain},
		"data on a node": {"n4", both(old, func(w *world) {
			pv := w.Volume("db", "cache", "pd-ssd").PV
			pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt"}}
			pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions = []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{w.Nodes()[0].Object.Name}},
			}
		}), want("held by the local volume of claim db/cache"), drain},
		"more disks than the new machines attach": {"n4-standard-4", manyDisks("c3-standard-22", "hyperdisk-balanced"),
			want("larger machine type", "Keep pool db for now", "held by Deployment db/export"), drain},
		"the same, with data to move": {"n4-standard-4", manyDisks("n2-standard-16", "pd-ssd"),
			want("would not start there", "larger machine type", "Keep pool db for now"), "runbook|" + drain},
		"as many disks, and machines that attach them": {"n4-standard-16", manyDisks("n2-standard-16", "pd-ssd"),
			want("runbook", drain), "larger machine type"},
		"data in a folder of a node": {"n4", both(old, func(w *world) {
			pv := w.Volume("db", "cache", "pd-ssd").PV
			pv.Spec.PersistentVolumeSource, pv.Spec.NodeAffinity = corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/mnt"}}, nil
		}), want("held by the local volume of claim db/cache"), drain},
		"a successor in ERROR": {"n4", both(both(old, withPG), pool("db-n4", "n4-standard-8", func(p *container.NodePool) { p.Status = "ERROR" })),
			want("Get pool db-n4 running", "Not before pool db-n4 runs", "Keep pool db for now"), "bash |" + drain},
		"a successor with one fixed node for thirty": {"n4", func(w *world) {
			w.Pool("db", "n2-standard-8", 30)
			w.Pool("db-n4", "n4-standard-8", 1, func(p *container.NodePool) { p.Autoscaling = nil })
		}, want("Give pool db-n4 room", "resize .*--num-nodes=30", drain), "node-pools create"},
		"Arm": {"c4a", both(old, func(w *world) { w.Deployment("shop", "web") }),
			want("kubernetes.io/arch=arm64:NoSchedule", "shop/web to C4A, and have it tolerate", `"tolerations":.*"arm64"`, drain), "^$"},
		"another pool of the series is closed": {"n4",
			both(both(old, withPG), pool("trial", "n4-standard-2", fleet.Taint("trial", "yes"), fleet.Label("role", "trial"), fleet.Zones("us-central1-f"))),
			want("--node-taints=.*=n4:NoSchedule", "runbook", "Take taint", drain), "Pin State"},
		"a hub that had to be pinned": {"n4", hub(func(_ *world, login func(string) *fleet.Workload) { login("ada") }),
			want("Pin JupyterHub lab/lab to N2", "change the pin of JupyterHub lab/lab to N4", "runbook .*--all",
				"storageClass: hyperdisk-balanced\n", "drain"), "--claim"},
		"an operator's pods": {"n4", both(old, func(w *world) {
			for _, name := range []string{"pg-1", "pg-2", "pg-3"} {
				controlledBy(w.BarePod("db", name, w.Volume("db", name, "pd-ssd").Claim.Name).Meta, "postgresql.cnpg.io/v1", "Cluster", "pg")
			}
		}), want("Pin .*db/pg", "the operator's way", "Delete the old disks", "Released"), "(?s)Pin .*\nPin |operator's way.*operator's way\n"},
		"an operator that must pause": {"n4", both(old, func(w *world) { controlledBy(w.pg().Meta, "monitoring.coreos.com/v1", "Prometheus", "main") }),
			want(`"paused":true`, "runbook", "and resume it", `"storageClassName":"hyperdisk-balanced"`, drain), "^$"},
		"a ComputeClass that names the pool": {"n4", both(old, func(w *world) {
			w.ComputeClass("fast", map[string]any{"priorities": []any{map[string]any{"nodepools": []any{"db"}}}})
		}), want("patch computeclass.* fast .*db-n4", "held by ComputeClass fast", "out of the priorities"), "Nothing holds it"},
		"pods were not read": {"n4", without(old, inventory.Pods), want("Keep pool db for now"), drain},
		"GKE too old for a class that fits both": {"n4", both(old, func(w *world) {
			w.StockClasses()
			w.API.CurrentMasterVersion = "1.33.5-gke.1"
		}), want("pin each new workload", "node-pools delete", "Make a hyperdisk-balanced class the default"), "dynamic"},
		"finished": {"n4", func(w *world) {
			w.Pool("db", "n4-standard-8", 1)
			w.StatefulSet("db", "pg", "hyperdisk-balanced")
		}, want("The move is finished"), "(?i)drain|gcloud|kubectl"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.build(w)
			w.plan = &change.MachineTypes{To: test.to}
			var lines []string
			r := w.audit(t).Result
			if i := slices.IndexFunc(commandsOf(r), inPlace.MatchString); i >= 0 {
				t.Errorf("this changes the old pool: %s", commandsOf(r)[i])
			}
			for _, step := range r.Plan.Clusters[0].StepDetails {
				lines = slices.Concat(lines, []string{step.Title}, step.Notes, step.Commands, strings.Split(step.Values, "\n"))
			}
			all := strings.Join(lines, "\n")
			rest := all
			for _, pattern := range test.says {
				at := regexp.MustCompile(pattern).FindStringIndex(rest)
				if at == nil {
					t.Fatalf("no %q, or not in its place, in:\n%s", pattern, all)
				}
				rest = rest[at[1]:]
			}
			if found := regexp.MustCompile(test.never).FindString(all); found != "" {
				t.Errorf("%q is in:\n%s", found, all)
			}
		})
	}
}
