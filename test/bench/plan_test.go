//go:build integration

package bench

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// BenchmarkPlan sets a plan against a run, on the fleet of BenchmarkFleet with every disk measured.
func BenchmarkPlan(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(40))
	google := serve(b, forPlanning(fleet.Generate(1, thousandClusters)))
	google.SetLatency(50 * time.Millisecond)
	plan := func() cost {
		command := live(b, google, "plan", "--to", "n4", "--format", "json")
		command.Args = command.Args[:len(command.Args)-2] // Some clusters have volumes that no plan can judge.
		return measure(b, command)
	}
	plan() // It pays for the fake server's encoding of Google's replies.
	run := measure(b, live(b, google, "run", "--format", "json"))
	planned := plan()
	run.report(b, "run")
	planned.report(b, "plan")
	b.ReportMetric(planned.elapsed.Seconds()/run.elapsed.Seconds(), "plan/run")
	added := slices.DeleteFunc(google.Requests(), func(r double.Request) bool { return !r.Source.Optional() })
	b.ReportMetric(float64(len(added)), "new-requests")
}

// forPlanning adds lists about as long as Google's.
func forPlanning(f *fleet.Fleet) *fleet.Fleet {
	names := []string{}
	for _, class := range []string{"standard", "highmem", "highcpu"} {
		for vcpus := range 160 {
			names = append(names, fmt.Sprintf("n4-%s-%d", class, vcpus))
		}
	}
	for _, cluster := range f.Clusters() {
		for _, zone := range cluster.API.Locations {
			if f.MachineTypes[zone] == nil {
				f.Offer(zone, names...)
			}
		}
	}
	for _, p := range f.Projects {
		for i, disk := range p.Disks {
			p.Measure(disk, fleet.Use{Days: 30, Ops: int64(i * 7 % 4000), MiB: int64(i % 100)})
		}
		p.Quota("CPUS-PER-VM-FAMILY-per-project-region", 500)
		for i := range 400 {
			p.Quota(fmt.Sprint("OTHER-", i, "-per-project"), 100)
		}
	}
	return f
}
