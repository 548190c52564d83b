//go:build integration

package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// BenchmarkCheck sets check beside run on the large cluster, on one real API server. The change declares 100 of its StatefulSets as they are.
func BenchmarkCheck(b *testing.B) {
	f := fleet.Generate(1, fleet.Scale{Projects: 1, Clusters: 1, Pools: 6, Nodes: 500, Volumes: 3000, Pods: 10_000})
	cluster := f.Clusters()[0]
	var manifests bytes.Buffer
	sets := fleet.All[*appsv1.StatefulSet](cluster)
	for _, set := range sets[:min(100, len(sets))] {
		if err := json.NewEncoder(&manifests).Encode(set); err != nil {
			b.Fatal(err)
		}
	}
	change := filepath.Join(b.TempDir(), "change.json")
	if err := os.WriteFile(change, manifests.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	testenv.StartKubernetes(b).Restore(b, cluster)
	google := serve(b, f)

	var runs, checks []cost
	for round := range 8 {
		run := measure(b, live(b, google, "run", "--format", "json"))
		check := measure(b, live(b, google, "check", "-f", change, "--format", "json"))
		if round > 0 { // The first warms both servers.
			runs, checks = append(runs, run), append(checks, check)
		}
	}
	run, check := typical(runs), typical(checks)
	run.report(b, "run")
	check.report(b, "check")
	b.ReportMetric(check.elapsed.Seconds()/run.elapsed.Seconds(), "check/run")
}
