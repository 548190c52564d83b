//go:build integration

package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

var thousandClusters = fleet.Scale{Projects: 200, Clusters: 1000, Pools: 4, Nodes: 20, Volumes: 100, Pods: 500}

// BenchmarkFleet runs two nights with every output. The second also reads the first one's result,
// and the first also pays for the fake server's encoding of Google's replies.
func BenchmarkFleet(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(40)) // The fleet holds 2.5 GiB, which the default would double.
	google := serve(b, fleet.Generate(1, thousandClusters))
	google.SetLatency(50 * time.Millisecond)
	warehouse := bqdouble.Start()
	defer warehouse.Close()
	warehouse.AddDataset("ops.audit", "US")
	warehouse.CountOnly()
	settings := []string{
		"FLEETAUDIT_ENDPOINTS_BIGQUERY=" + warehouse.URL, "FLEETAUDIT_BIGQUERY_DATASET=ops.audit",
		"FLEETAUDIT_EMAIL_SMTP_URL=" + mailtest.StartMailpit(b, mailtest.MailpitOptions{}).URL, "FLEETAUDIT_EMAIL_FROM=audit@example.com", "FLEETAUDIT_EMAIL_TO=team@example.com",
	}
	out := b.TempDir()
	night := func(name string) {
		spent := audit(b, google, out, settings...)
		spent.report(b, name)
		atMost(b, name+"-MiB", float64(spent.peakMiB), min(700, moduleMiB(b)))
	}
	night("first")
	b.ReportMetric(float64(warehouse.Count("findings")), "findings")
	b.ReportMetric(float64(warehouse.Count("volumes")), "volumes")
	night("second")
	stored, err := os.Stat(filepath.Join(out, "result.json"))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(stored.Size())/1e6, "result-MB")

	requests := map[string]int{}
	for _, request := range google.Requests() {
		requests[request.API]++
	}
	for _, api := range []string{double.Kubernetes, double.Compute, double.Container, double.IAM, double.ResourceManager} {
		b.ReportMetric(float64(requests[api]), api+"-requests")
	}
}

// moduleMiB returns the memory that the Terraform module gives a task by default.
func moduleMiB(b *testing.B) float64 {
	variables, err := os.ReadFile("../../deploy/variables.tf")
	found := regexp.MustCompile(`variable "memory" \{[^}]*default\s*= "(\w+)"`).FindSubmatch(variables)
	if found == nil {
		b.Fatal("the module has no default memory: ", err)
	}
	memory := resource.MustParse(string(found[1]))
	return float64(memory.Value() >> 20)
}

// BenchmarkTenTimes compares a fleet with one ten times its size, without added latency.
func BenchmarkTenTimes(b *testing.B) {
	for name, scale := range map[string]func(times int) fleet.Scale{
		"clusters": func(n int) fleet.Scale {
			return fleet.Scale{Projects: 8 * n, Clusters: 40 * n, Pools: 4, Nodes: 20, Volumes: 100, Pods: 500}
		},
		"one-cluster": func(n int) fleet.Scale {
			return fleet.Scale{Projects: 1, Clusters: 1, Pools: 20 * n, Nodes: 250 * n, Volumes: 1500 * n, Pods: 5000 * n}
		},
		"stuck": func(n int) fleet.Scale {
			return fleet.Scale{Projects: 1, Clusters: 1, Pools: 2, Nodes: 50 * n, Stuck: 100 * n}
		},
	} {
		b.Run(name, func(b *testing.B) {
			small, large := serve(b, fleet.Generate(1, scale(1))), serve(b, fleet.Generate(1, scale(10)))
			var smalls, larges []cost
			for round := range 4 {
				one, ten := audit(b, small, b.TempDir()), audit(b, large, b.TempDir())
				if round > 0 { // The first warms the doubles.
					smalls, larges = append(smalls, one), append(larges, ten)
				}
			}
			typical(smalls).report(b, "small")
			typical(larges).report(b, "large")
			b.ReportMetric(typical(larges).elapsed.Seconds()/typical(smalls).elapsed.Seconds(), "large/small")
		})
	}
}
