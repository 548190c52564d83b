package audit_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// bootsAnywhere adds a pool p whose boot disk is no obstacle to a move.
func bootsAnywhere(machineType string, edit func(*container.NodeConfig)) func(*world) {
	return func(w *world) {
		config := w.Pool("p", machineType, 1).API.Config
		if config.DiskType = "hyperdisk-balanced"; edit != nil {
			edit(config)
		}
	}
}

func TestAPoolThatCannotMove(t *testing.T) {
	localSSD := func(c *container.NodeConfig) {
		c.LocalNvmeSsdBlockConfig = &container.LocalNvmeSsdBlockConfig{LocalSsdCount: 1}
	}
	gpu := func(c *container.NodeConfig) {
		c.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: "nvidia-tesla-t4", AcceleratorCount: 1}}
	}
	unmovable := want("pool-unmovable p high p")
	play(t, []scenario{
		{"too large", both(bootsAnywhere("n2-standard-96", nil), moveTo("n4")), unmovable},
		{"a smaller type was asked for", both(bootsAnywhere("n2-standard-96", nil), moveTo("n4-standard-80")), nil},
		{"Local SSD", both(bootsAnywhere("n2-standard-8", localSSD), moveTo("n4")), unmovable},
		{"Local SSD in the machine type", both(bootsAnywhere("c3-standard-8-lssd", nil), moveTo("n4")), unmovable},
		{"a series with Local SSD shapes", both(bootsAnywhere("n2-standard-8", localSSD), moveTo("c4")), nil},
		{"a shape without it", both(bootsAnywhere("n2-standard-8", localSSD), moveTo("c4-standard-8")), unmovable},
		{"attached GPUs", both(bootsAnywhere("n1-standard-8", gpu), moveTo("n4")), unmovable},
		{"built-in GPUs", both(bootsAnywhere("g2-standard-8", nil), moveTo("n4")), unmovable},
		{"no change", bootsAnywhere("n4-standard-8", localSSD), nil},
	})
}

func TestAWorkloadWithNowhereToRun(t *testing.T) {
	selects := func(add func(*fleet.Cluster, string, string, ...string) *fleet.Workload, namespace, series string) func(*world) {
		return both(bootsAnywhere("c3-standard-4", nil), func(w *world) {
			if spec := add(w.Cluster, namespace, "web").Spec; series != "" {
				spec.NodeSelector = map[string]string{family: series}
			}
		})
	}
	deployment, daemonSet := (*fleet.Cluster).Deployment, (*fleet.Cluster).DaemonSet
	stranded := want("workload-stranded web high")
	play(t, []scenario{
		{"it selects the old series", both(selects(deployment, "shop", "c3"), moveTo("n4")), stranded},
		{"it does not tolerate Arm", both(selects(deployment, "shop", ""), moveTo("c4a")), stranded},
		{"it selects nothing", both(selects(deployment, "shop", ""), moveTo("n4")), nil},
		{"it has nowhere to run today", both(selects(deployment, "shop", "e2"), moveTo("n4")), nil},
		{"the same, with no change", selects(deployment, "shop", "e2"), nil},
		{"a DaemonSet", both(selects(daemonSet, "shop", "c3"), moveTo("n4")), nil},
		{"GKE's own", both(selects(deployment, "kube-system", ""), moveTo("c4a")), nil},
		{"a user's in kube-system", both(selects(deployment, "kube-system", "c3"), moveTo("n4")), stranded},
	})
}

func TestWhichPoolsMove(t *testing.T) {
	n4, db := change.MachineTypes{To: "n4"}, fleet.Label("role", "db")
	pool := func(name, machineType string, options ...func(*container.NodePool)) func(*world) {
		return func(w *world) { w.Pool(name, machineType, 1, options...) }
	}
	old := pool("db", "n2-standard-8", db)
	for name, test := range map[string]struct {
		plan  change.MachineTypes
		pools []func(*world)
		want  []string
	}{
		"a target for each": {change.MachineTypes{To: "n4", ByPool: map[string]string{"db": "c4"}},
			[]func(*world){old, pool("web", "e2-medium")}, want("db db-c4 c4-standard-8 false", "web web-n4 n4-standard-2 false")},
		"its successor keeps that target": {change.MachineTypes{To: "n4", ByPool: map[string]string{"db": "c4"}},
			[]func(*world){pool("db-c4", "c4-standard-8")}, nil},
		"moved":               {n4, []func(*world){pool("db", "n4-standard-2")}, nil},
		"a successor by name": {n4, []func(*world){old, pool("db-n4", "n4-standard-4")}, want("db db-n4 n4-standard-4 true")},
		"a successor with a taint": {n4, []func(*world){old, pool("new", "n4-standard-8", db, fleet.Taint("moved", "yes"))},
			want("db new n4-standard-8 true")},
		"a tainted pool with tenants of its own": {n4, []func(*world){old, func(w *world) {
			w.Deployment("etl", "batch").RunOn(w.Pool("batch", "n4-standard-8", 1, db, fleet.Taint("team", "batch")).Nodes[0])
		}}, want("db db-n4 n4-standard-8 false")},
		"a pool with other labels": {n4, []func(*world){old, pool("new", "n4-standard-8")}, want("db db-n4 n4-standard-8 false")},
		"a smaller pool":           {n4, []func(*world){old, pool("new", "n4-standard-2", db)}, want("db db-n4 n4-standard-8 false")},
		"one successor for two": {n4, []func(*world){pool("a", "n2-standard-4"), pool("b", "n2-standard-8"), pool("new", "n4-standard-8")},
			want("a a-n4 n4-standard-4 false", "b new n4-standard-8 true")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			for _, add := range test.pools {
				add(w)
			}
			w.plan = &test.plan
			var got []string
			for _, move := range w.audit(t).Result.Plan.Clusters[0].Moves {
				got = append(got, fmt.Sprint(move.Pool, " ", move.NewPool, " ", move.To, " ", move.Exists))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("moves (-want +got):\n%s", diff)
			}
		})
	}
}
