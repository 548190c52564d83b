package audit_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/demo"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestTheDemoShowsEveryCheck(t *testing.T) {
	r := (&world{fleet: demo.Fleet(fleet.Now), allChecks: true}).audit(t).Result
	for _, check := range checks.All {
		if !check.OnChange && !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Check == check.ID }) {
			t.Errorf("the demo has no finding of %s", check.ID)
		}
	}
}

// Stored results are matched by id, so a change here would make every finding new.
func TestFindingIDsNeverChange(t *testing.T) {
	w := newWorld()
	w.mixed()
	w.pg()
	if got := only(t, w.audit(t).Result, "disk-pool-incompatible").ID; got != "2097c1bdcf200e94e310" {
		t.Errorf("id = %s", got)
	}
}

func TestMergedPartsEqualOneRunInAnyOrder(t *testing.T) {
	w := &world{fleet: fleet.Generate(7, fleet.Scale{Projects: 3, Clusters: 6, Pools: 3, Nodes: 6, Volumes: 10, Pods: 20})}
	w.options.NodeIdentities = true
	whole := w.audit(t).Result
	if len(whole.Findings) == 0 {
		t.Fatal("the fleet has no findings")
	}
	for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}} {
		merged := w.records(t, func(string) bool { return false })
		for _, i := range order {
			var part bytes.Buffer
			if err := w.records(t, func(id string) bool { return id == w.fleet.Projects[i].ID }).Encode(&part); err != nil {
				t.Fatal(err)
			}
			if err := merged.Merge(bytes.NewReader(part.Bytes()[:part.Len()/2])); err == nil {
				t.Error("half a part was merged")
			}
			if err := merged.Merge(&part); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(whole, merged.Conclude().Result, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("order %v (-one run +merged):\n%s", order, diff)
		}
	}
}

func TestAProjectThatNoTaskDeliveredIsAGap(t *testing.T) {
	r := newWorld().records(t, func(string) bool { return false }).Conclude().Result
	if r.Run.Complete || !slices.ContainsFunc(r.Coverage, func(c result.Coverage) bool { return c.Project == "shop" && c.Status == result.Failed }) {
		t.Errorf("coverage = %+v, want a failed row for shop", r.Coverage)
	}
}

func TestAPanicIsAGapAndSparesTheRest(t *testing.T) {
	for name, test := range map[string]struct {
		breakIt func(*testing.T, *world)
		want    int
	}{
		"in one check": {func(t *testing.T, _ *world) {
			check := checks.All[len(checks.All)-1]
			sound := *check
			t.Cleanup(func() { *check = sound })
			check.Objects = func(*checks.ObjectPass) { panic("a bug") }
		}, 2},
		"in one cluster": {func(_ *testing.T, w *world) {
			w.edit = func(c *inventory.Cluster) {
				if c.Key.Name == "main" {
					c.Volumes = append(c.Volumes, nil)
				}
			}
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			w.pg()
			other := w.Project.Cluster("sound", "us-east1")
			other.Pool("new", "n4-standard-4", 1)
			other.StatefulSet("db", "kv", "pd-ssd")
			clean := w.audit(t).Result
			test.breakIt(t, w)
			outcome := w.audit(t)
			if r := outcome.Result; r.Run.Complete || len(r.Findings) != test.want {
				t.Errorf("complete = %t with %d findings, want a gap and %d", r.Run.Complete, len(r.Findings), test.want)
			}
			for _, f := range clean.Findings {
				raised := slices.ContainsFunc(outcome.Result.Findings, func(other result.Finding) bool { return other.ID == f.ID })
				if !raised && outcome.Checked(&f) {
					t.Errorf("%s would count as resolved", brief(f))
				}
			}
		})
	}
}

func TestAFindingIsResolvedOnlyWhereTheAuditLooked(t *testing.T) {
	pin := func(_ *world, pg *fleet.Workload) { selecting(family, "n2")(pg.Spec) }
	for name, test := range map[string]struct {
		change func(*world, *fleet.Workload)
		saw    bool
	}{
		"pinned":              {pin, true},
		"deleted":             {func(w *world, pg *fleet.Workload) { w.Remove(pg.Object, pg.Volumes[0].Claim) }, true},
		"its cluster deleted": {func(w *world, _ *fleet.Workload) { w.Project.Clusters = nil; w.Project.Cluster("other", "us-east1") }, true},
		"claims unread":       {func(w *world, _ *fleet.Workload) { w.failed = failing(inventory.Claims) }, false},
		"controllers unread":  {func(w *world, _ *fleet.Workload) { w.failed = failing(inventory.StatefulSets) }, false},
		"its type is unknown now": {func(_ *world, pg *fleet.Workload) {
			pg.Volumes[0].PV.Spec.CSI.VolumeHandle, pg.Volumes[0].PV.Annotations = "projects/hidden/zones/us-central1-a/disks/d", nil
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			pg := w.pg()
			w.options.Disabled = []string{"claim-template-incompatible"}
			f := only(t, w.audit(t).Result, "disk-pool-incompatible")
			test.change(w, pg)
			if outcome := w.audit(t); len(outcome.Result.Findings) > 0 || outcome.Checked(&f) != test.saw {
				t.Errorf("saw = %t with findings %+v, want %t and none", outcome.Checked(&f), outcome.Result.Findings, test.saw)
			}
		})
	}
}

func TestAnUnreachableClusterStillHasItsPoolsAndDisks(t *testing.T) {
	w := newWorld()
	w.mixed()
	w.pg()
	w.failed = failing(inventory.Nodes, inventory.Volumes, inventory.Claims, inventory.Pods, inventory.StatefulSets)
	r := w.audit(t).Result
	if want := (result.Summary{Projects: 1, Clusters: 1, NodePools: 2, Volumes: 1, UnknownVolumes: 1}); r.Summary != want {
		t.Errorf("summary = %+v, want %+v", r.Summary, want)
	}
	if !slices.ContainsFunc(r.Coverage, func(c result.Coverage) bool {
		return c.Source == "check/disk-pool-incompatible" && c.Status == result.Skipped && c.Gap
	}) {
		t.Errorf("coverage does not name the skipped check: %+v", r.Coverage)
	}
}

func TestReadinessAndHeatMap(t *testing.T) {
	w := newWorld()
	w.mixed()
	w.pg()
	w.Volume("db", "ready", "hyperdisk-balanced")
	r := w.audit(t).Result
	n4 := r.Readiness[slices.IndexFunc(r.Readiness, func(row result.Readiness) bool { return row.Series == "n4" })]
	if want := (result.Readiness{Series: "n4", ReadyVolumes: 1, BlockedVolumes: 1, BlockedGiB: 200, BlockedClusters: 1}); n4 != want {
		t.Errorf("readiness = %+v, want %+v", n4, want)
	}
	if diff := cmp.Diff([]result.Exposure{{DiskType: "pd-ssd", Series: "n2", Yes: 1}, {DiskType: "pd-ssd", Series: "n4", No: 1}}, r.Exposure); diff != "" {
		t.Errorf("heat map (-want +got):\n%s", diff)
	}
}

func TestPlans(t *testing.T) {
	onC3 := func(diskType string, disks int) func(*world) {
		return func(w *world) {
			pool := w.Pool("db", "c3-highmem-8", 1)
			pool.API.Config.DiskType = "hyperdisk-balanced"
			for i := range disks {
				w.StatefulSet("db", fmt.Sprint("pg", i), diskType).RunOn(pool.Nodes[0])
			}
		}
	}
	onN2 := func(w *world) { w.pg().RunOn(w.Pool("db", "n2-standard-4", 1).Nodes[0]) }
	for name, test := range map[string]struct {
		plan     change.MachineTypes
		build    func(*world)
		want     string
		findings []string
	}{
		"ready": {change.MachineTypes{To: "n4"}, onC3("hyperdisk-balanced", 1), "ready n4-highmem-8 0 GiB, 0 unknown, 0 limits", nil},
		"blocked": {change.MachineTypes{To: "n4-standard-8"}, onN2, "blocked n4-standard-8 200 GiB, 0 unknown, 0 limits",
			want("disk-pool-incompatible data-pg-0 critical db", "boot-disk-incompatible db high db")},
		"beside": {change.MachineTypes{To: "n4", Beside: true}, onN2, "blocked n4-standard-4 200 GiB, 0 unknown, 0 limits",
			want("disk-pool-incompatible data-pg-0 high db-n4", "boot-disk-incompatible db-n4 high db-n4")},
		"beside, and held to the old pool": {change.MachineTypes{To: "n4", Beside: true}, func(w *world) {
			w.Pool("db", "c3-highmem-8", 1).API.Config.DiskType = "hyperdisk-balanced"
			w.pg().Spec.NodeSelector = map[string]string{"cloud.google.com/gke-nodepool": "db"}
		}, "ready n4-highmem-8 200 GiB, 0 unknown, 0 limits", nil},
		"Arm strands what does not tolerate it": {change.MachineTypes{To: "c4a"}, onC3("hyperdisk-balanced", 1), "blocked c4a-highmem-8 0 GiB, 0 unknown, 0 limits",
			want("volume-stranded data-pg0-0 high")},
		"a claim without a workload": {change.MachineTypes{To: "n4"}, both(onC3("hyperdisk-balanced", 0), func(w *world) { w.Volume("db", "idle", "pd-ssd") }),
			"blocked n4-highmem-8 200 GiB, 0 unknown, 0 limits", nil},
		"fewer slots":  {change.MachineTypes{To: "c4d-standard-2"}, onC3("hyperdisk-balanced", 5), "ready c4d-standard-2 0 GiB, 0 unknown, 1 limits", nil},
		"unread":       {change.MachineTypes{To: "n4"}, without(onC3("pd-ssd", 1), inventory.Volumes), "unknown n4-highmem-8 0 GiB, 1 unknown, 0 limits", nil},
		"a new series": {change.MachineTypes{To: "q9"}, onC3("pd-ssd", 0), "unknown q9-highmem-8 0 GiB, 0 unknown, 0 limits", want("series-unknown db info db")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.build(w)
			w.plan = &test.plan
			r := w.audit(t).Result
			plan := r.Plan.Clusters[0]
			got := fmt.Sprintf("%s %s %d GiB, %d unknown, %d limits", plan.Status, plan.Moves[0].To, plan.MigrateGiB, plan.UnknownVolumes, len(plan.AttachLimits))
			if got != test.want || len(plan.Steps) == 0 || plan.AttachLimits == nil {
				t.Errorf("plan = %s with steps %q, want %s", got, plan.Steps, test.want)
			}
			var findings []string
			for _, f := range r.Findings {
				findings = append(findings, brief(f))
			}
			if diff := cmp.Diff(test.findings, findings, cmpopts.SortSlices(strings.Compare)); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
		})
	}
}
