package audit_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// handLabelled runs a Deployment that selects a label, which the first of its pool's three nodes has.
func handLabelled(key string, edit func(*world, []*fleet.Node, *fleet.Workload)) func(*world) {
	return func(w *world) {
		nodes := w.Pool("p", "n2-standard-4", 3, fleet.Label("team", "a")).Nodes
		nodes[0].Object.Labels[key] = "db"
		api := w.Deployment("web", "api")
		api.Spec.NodeSelector = map[string]string{key: "db"}
		api.RunOn(nodes[0])
		if edit != nil {
			edit(w, nodes, api)
		}
	}
}

func withoutGKE(build func(*world)) func(*world) {
	return both(build, func(w *world) { w.edit = func(c *inventory.Cluster) { c.GKE = nil } })
}

// gapOf returns the reason of a check's gap, or "".
func gapOf(r *result.Result, check string) string {
	if i := slices.IndexFunc(r.Coverage, func(row result.Coverage) bool { return row.Gap && row.Source == "check/"+check }); i >= 0 {
		return r.Coverage[i].Reason
	}
	return ""
}

func audited(t *testing.T, build func(*world)) *result.Result {
	t.Helper()
	w := newWorld()
	build(w)
	return w.audit(t).Result
}

func wantCommands(t *testing.T, fix result.Fix, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if all := strings.Join(fix.Commands, "\n"); !strings.Contains(all, part) {
			t.Errorf("%q lacks %s in:\n%s", fix.Title, part, all)
		}
	}
}

func TestPlacementSetByHand(t *testing.T) {
	type nodes = []*fleet.Node
	tier := func(edit func(*world, nodes, *fleet.Workload)) func(*world) { return handLabelled("tier", edit) }
	anyOf := func(conditions ...corev1.NodeSelectorRequirement) func(*world) {
		return tier(func(_ *world, _ nodes, api *fleet.Workload) {
			required := &corev1.NodeSelector{}
			for _, condition := range conditions {
				term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{condition}}
				required.NodeSelectorTerms = append(required.NodeSelectorTerms, term)
			}
			api.Spec.NodeSelector = nil
			api.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		})
	}
	exists := func(key string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpExists}
	}
	provisioning := func(tolerations ...corev1.Toleration) func(*world) {
		return tier(func(w *world, _ nodes, api *fleet.Workload) {
			w.API.Autoscaling, api.Spec.Tolerations = &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true}, tolerations
		})
	}
	byHand := want("placement-set-by-hand api high p")
	play(t, []scenario{
		{"on one node", tier(nil), byHand},
		{"a role", handLabelled("node-role.kubernetes.io/db", nil), byHand},
		{"the others have another value", tier(func(_ *world, n nodes, _ *fleet.Workload) {
			n[1].Object.Labels["tier"], n[2].Object.Labels["tier"] = "web", "web"
		}), byHand},
		{"by affinity", anyOf(exists("tier")), byHand},
		{"or a label that no node has", anyOf(exists("tier"), exists("other")), byHand},
		{"or a declared label", anyOf(exists("tier"), exists("team")), nil},
		{"it only avoids the label", anyOf(corev1.NodeSelectorRequirement{Key: "tier", Operator: "NotIn", Values: []string{"db"}}), nil},
		{"on every node", tier(func(_ *world, n nodes, _ *fleet.Workload) {
			n[1].Object.Labels["tier"], n[2].Object.Labels["tier"] = "db", "db"
		}), nil},
		{"on all but a new node and one that is not ready", tier(func(_ *world, n nodes, _ *fleet.Workload) {
			n[1].Object.CreationTimestamp = justNow
			n[2].Object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
		}), nil},
		{"an agent's label", handLabelled("feature.node.kubernetes.io/cpu-cpuid.AVX512F", nil), nil},
		{"an empty pool declares it", tier(func(w *world, _ nodes, _ *fleet.Workload) {
			w.Pool("db", "n2-standard-4", 0, fleet.Label("tier", "db"))
		}), nil},
		{"auto-provisioning does not grant it", provisioning(), byHand},
		{"auto-provisioning grants it with a toleration", provisioning(corev1.Toleration{Key: "tier", Value: "db"}), nil},
		{"a DaemonSet and a bare pod", tier(func(w *world, n nodes, api *fleet.Workload) {
			agent, pod := w.DaemonSet("web", "agent"), w.BarePod("web", "debug")
			agent.Spec.NodeSelector, pod.Spec.NodeSelector, api.Spec.NodeSelector = api.Spec.NodeSelector, api.Spec.NodeSelector, nil
			pod.RunOn(n[0])
		}), nil},
		{"nodes unread", without(tier(nil), inventory.Nodes), nil},
		{"pools unread", withoutGKE(tier(nil)), nil},
	})
	if gapOf(audited(t, withoutGKE(tier(nil))), "placement-set-by-hand") == "" {
		t.Error("without the pools' config there is no gap")
	}
}

func TestALabelSetByHandIsFixedOnlyByDeclaringIt(t *testing.T) {
	f := only(t, audited(t, handLabelled("tier", nil)), "placement-set-by-hand")
	wantCommands(t, f.Fixes[0], "node-pools update p ", "--node-labels=team=a,tier=db")
	wantCommands(t, f.Fixes[1], `"nodeSelector":{"tier":null}`, `"cloud.google.com/gke-nodepool"`)
	for _, declared := range []bool{false, true} {
		w := newWorld()
		handLabelled("tier", nil)(w)
		if delete(w.Nodes()[0].Object.Labels, "tier"); declared {
			w.API.NodePools[0].Config.Labels["tier"] = "db"
		}
		if got := w.audit(t).Checked(&f); got != declared {
			t.Errorf("the label is gone from the node, declared = %t, and resolved = %t", declared, got)
		}
	}
}

func TestAPoolCannotDeclareARole(t *testing.T) {
	listen(t, []saying{{
		"so the workload selects the pool", "placement-set-by-hand", handLabelled("node-role.kubernetes.io/db", nil),
		[]string{"cloud.google.com/gke-nodepool"}, []string{"--node-labels"},
	}})
}

func TestBootDiskOfAPoolWithNodes(t *testing.T) {
	running := func(machineType string, edit func(*container.NodeConfig)) func(*world) {
		return func(w *world) { edit(w.Pool("p", machineType, 2).API.Config) }
	}
	changed := running("n4-standard-4", func(c *container.NodeConfig) { c.DiskType = "pd-balanced" })
	stopped := want("boot-disk-incompatible p high p")
	play(t, []scenario{
		{"the disk type was changed", changed, stopped},
		{"by the nodes' labels alone", without(changed, inventory.Instances), stopped},
		{"the series was changed", running("n2-standard-4", func(c *container.NodeConfig) { c.MachineType = "n4-standard-4" }), stopped},
		{"changed to a type that boots", running("n2-standard-4", func(c *container.NodeConfig) { c.DiskType = "pd-ssd" }), nil},
		{"a node has booted from it", func(w *world) {
			w.Pool("p", "n4-standard-4", 1, func(pool *container.NodePool) { pool.Config.DiskType = "pd-balanced" })
		}, want("table-contradicted Disk info n4")},
		{"nothing says what the nodes booted from", without(both(changed, func(w *world) {
			delete(w.Nodes()[0].Object.Labels, "cloud.google.com/gke-boot-disk")
		}), inventory.Instances), nil},
	})
}
