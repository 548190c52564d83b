package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// movingPG is a pd-ssd of 200 GiB on N2, which delivers 12,000 IOPS and, from 8 vCPUs, 336 MiB/s.
func movingPG(machine string, options ...fleet.VolumeOption) (*world, *fleet.Volume) {
	w := newWorld()
	pg := w.StatefulSet("db", "pg", "pd-ssd", options...)
	pg.RunOn(w.Pool("old", machine, 2).Nodes[0])
	w.plan = &change.MachineTypes{To: "n4"}
	return w, pg.Volumes[0]
}

func TestADiskIsSizedFromItsUse(t *testing.T) {
	busy := fleet.Use{Days: 30, Ops: 3200, MiB: 80}
	for name, test := range map[string]struct {
		use   fleet.Use
		asked result.Basis
		gib   int64
		want  string
	}{
		"the peaks and a quarter":   {busy, "", 200, "measured 8000/200 $43.40"},
		"idle":                      {fleet.Use{Days: 7}, "", 200, "measured 3000/140 $16.00"},
		"no more than match":        {fleet.Use{Days: 30, Ops: 9000, MiB: 300}, "", 200, "measured 12000/336 $68.84"},
		"six days are no measure":   {fleet.Use{Days: 6}, "", 200, "match 12000/336 $68.84"},
		"a peak before the 30 days": {fleet.Use{Days: 31, Ops: 3200}, "", 200, "measured 4000/140 $21.00"},
		"match":                     {busy, result.Match, 200, "match 12000/336 $68.84"},
		"baseline":                  {busy, result.Baseline, 200, "baseline 3000/140 $16.00 slower"},
		"a baseline that is enough": {fleet.Use{Days: 30, Ops: 100}, result.Baseline, 200, "baseline 3000/140 $16.00"},
		"a cap above its need":      {busy, "", 1000, "measured 8000/200 $107.40"},
		"a cap below its need":      {fleet.Use{Days: 30, MiB: 240}, "", 1000, "measured 3000/480 $93.60 slower"},
	} {
		w, volume := movingPG("n2-standard-8", fleet.Size(test.gib))
		w.Project.Measure(volume.Disk, test.use)
		w.options.Performance = test.asked
		planned := w.audit(t).Result.Migrations[0]
		got := fmt.Sprintf("%s %d/%d $%.2f", planned.To.Basis, planned.To.IOPS, planned.To.ThroughputMiB, planned.To.USDMonth)
		if planned.Slower {
			got += " slower"
		}
		if got != test.want || test.asked != "" && !strings.HasSuffix(planned.Runbook, "--performance "+string(test.asked)) {
			t.Errorf("%s: got %s by %q, want %s", name, got, planned.Runbook, test.want)
		}
		w.plan, w.options.Target = nil, "n4"
		if nightly := w.audit(t).Result.Migrations[0]; nightly.To != planned.To {
			t.Errorf("%s: the target has %+v, and the plan %+v", name, nightly.To, planned.To)
		}
	}
}

func TestAMeasuredDiskLiesBetweenBaselineAndMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	w, _ := movingPG("n2-standard-16")
	for i := range 200 {
		options := []fleet.VolumeOption{fleet.Size(1 + random.Int64N(1<<random.IntN(13)))}
		if i%5 == 0 {
			options = append(options, fleet.Regional("us-central1-a", "us-central1-b"))
		}
		volume := w.Volume("db", fmt.Sprint("v", i), []string{"pd-ssd", "pd-balanced", "pd-standard"}[i%3], options...)
		w.Project.Measure(volume.Disk, fleet.Use{Days: 8, Ops: random.Int64N(1 << random.IntN(15)), MiB: random.Int64N(1 << random.IntN(10))})
	}
	sized := func(basis result.Basis) []result.Migration {
		w.options.Performance = basis
		return w.audit(t).Result.Migrations[:200]
	}
	least, most := sized(result.Baseline), sized(result.Match)
	for i, m := range sized(result.Measured) {
		low, to, high := least[i].To, m.To, most[i].To
		if to.Basis != result.Measured || to.IOPS < low.IOPS || to.IOPS > high.IOPS || to.ThroughputMiB < low.ThroughputMiB ||
			to.ThroughputMiB > high.ThroughputMiB || to.BaselineUSDMonth != low.USDMonth || m.Slower && !most[i].Slower {
			t.Errorf("%+v is not between %+v and %+v", m, low, high)
		}
	}
}

func TestPeaksShowWhatCanBeTurnedDown(t *testing.T) {
	w := newWorld()
	pg := w.StatefulSet("db", "pg", balanced)
	pg.RunOn(w.Pool("new", "n4-standard-4", 1).Nodes[0])
	disk := pg.Volumes[0].Disk
	disk.ProvisionedIops, disk.ProvisionedThroughput = 12000, 240
	w.Project.Measure(disk, fleet.Use{Days: 30, Ops: 2000, MiB: 10})
	if r := w.audit(t).Result; len(r.Findings) > 0 || slices.ContainsFunc(r.Coverage, func(row result.Coverage) bool { return row.Optional }) {
		t.Errorf("without a target: %+v, %+v", r.Findings, r.Coverage)
	}
	w.options.Target = "n4"
	says(t, only(t, w.audit(t).Result, "disk-overprovisioned"), "--provisioned-iops=5000", "--provisioned-throughput=140")
}

func briefQuota(all []result.Quota) []string {
	var rows []string
	for _, q := range all {
		row := fmt.Sprintf("%s%s %s need %d", q.Region, strings.TrimPrefix(q.Zone, q.Region), q.Name(), q.Need)
		if q.Limit != nil {
			row += fmt.Sprint(" limit ", *q.Limit)
		}
		if q.Used != nil {
			row += fmt.Sprint(" used ", *q.Used)
		}
		if q.Short > 0 {
			row += fmt.Sprint(" short ", q.Short)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestQuota(t *testing.T) {
	const perFamily = "CPUS-PER-VM-FAMILY-per-project-region"
	w, _ := movingPG("n2-standard-8")
	w.Volume("db", "both", "pd-balanced", fleet.Size(500), fleet.Regional("us-central1-a", "us-central1-b"))
	r := w.audit(t).Result
	// Two boot disks of 100 GiB, each 600 IOPS and 150 MiB/s above the baseline; the zonal disk; the regional one twice.
	if diff := cmp.Diff(want(
		"us-central1 CPUS_PER_VM_FAMILY (N4) need 16", "us-central1 HDB_TOTAL_GB need 1400", "us-central1 HDB_TOTAL_IOPS need 16200",
		"us-central1 HDB_TOTAL_THROUGHPUT need 776", "global SNAPSHOTS need 4",
	), briefQuota(r.Plan.Quota)); diff != "" || !r.Run.Complete || r.Plan.Clusters[0].BlockedBy != nil {
		t.Errorf("without limits (-want +got):\n%s%+v", diff, r.Plan.Clusters[0].BlockedBy)
	}

	w.Pool("old-n4", "n4-standard-8", 1)
	w.Project.Quota(perFamily, 0)
	w.Project.Quota(perFamily, 500, "region=us-central1", "vm_family=C4")
	w.Project.Quota(perFamily, 15, "region=us-central1", "vm_family=N4")
	w.Project.Quota("HDB-TOTAL-GB-per-project-region", 1400)
	w.Project.Quota("HDB-TOTAL-IOPS-per-project-zone", 5000)
	w.Project.Quota("HDB-TOTAL-THROUGHPUT-per-project-region", -1)
	w.Project.Quota("SNAPSHOTS-per-project", 1000)
	r = w.audit(t).Result
	if diff := cmp.Diff(want(
		"us-central1 CPUS_PER_VM_FAMILY (N4) need 8 limit 15 used 8 short 1", "us-central1 HDB_TOTAL_GB need 1300 limit 1400 used 100",
		"us-central1 HDB_TOTAL_IOPS need 15600", "us-central1-a HDB_TOTAL_IOPS need 12600 limit 5000 used 0 short 7600",
		"us-central1-b HDB_TOTAL_IOPS need 3000 limit 5000 used 0", "us-central1 HDB_TOTAL_THROUGHPUT need 626 limit -1 used 0",
		"global SNAPSHOTS need 4 limit 1000",
	), briefQuota(r.Plan.Quota)); diff != "" {
		t.Errorf("with limits, and half the new pool (-want +got):\n%s", diff)
	}
	short := slices.DeleteFunc(r.Findings, func(f result.Finding) bool { return f.Check != "quota-short" })
	if len(short) != 2 || len(r.Plan.Clusters[0].BlockedBy) != 2 {
		t.Fatalf("findings = %+v, blocking %v", short, r.Plan.Clusters[0].BlockedBy)
	}
	says(t, short[0], "--quota-id="+perFamily, "--dimensions=region=us-central1,vm_family=N4", "--preferred-value=16")
	says(t, short[1], "--dimensions=zone=us-central1-a ")
}

func TestSpotPoolsDrawOnTheirOwnQuotaOnceItIsGranted(t *testing.T) {
	for granted, quota := range map[int64]string{0: "CPUS_PER_VM_FAMILY", 100: "PREEMPTIBLE_CPUS"} {
		w := newWorld()
		w.Pool("old", "n2-standard-8", 2, func(pool *container.NodePool) { pool.Config.Spot = true })
		w.Project.Quota("PREEMPTIBLE-CPUS-per-project-region", granted)
		w.plan = &change.MachineTypes{To: "n4"}
		if plan := w.audit(t).Result.Plan; plan.Quota[0].Quota != quota || plan.Machines.Unpriced != 1 {
			t.Errorf("with %d granted: %+v, %+v", granted, plan.Quota[0], plan.Machines)
		}
	}
}

func TestMachinesArePriced(t *testing.T) {
	for _, test := range []struct {
		from, to string
		own      map[string]audit.MachinePrice
		want     [3]float64
	}{
		{"n2-standard-8", "n4", nil, [3]float64{567.17, 529.69, 113.43}},
		{"n2-standard-8", "n4-standard-4", nil, [3]float64{567.17, 529.69, 113.43}},
		{"n2-standard-8", "n2d", nil, [3]float64{567.17, 493.43, 0}},
		{"e2-medium", "n4", nil, [3]float64{48.92, 132.42, 0}},
		{"n2-standard-8", "c4a", nil, [3]float64{}},
		{"n2-standard-8", "c4a", map[string]audit.MachinePrice{"c4a": {VCPU: 0.01, GiB: 0.01}}, [3]float64{567.17, 584, 113.43}},
	} {
		w, _ := movingPG(test.from)
		w.plan.To, w.options.Prices.Machines = test.to, test.own
		if m := w.audit(t).Result.Plan.Machines; [3]float64{m.FromUSDMonth, m.ToUSDMonth, m.DiscountUSDMonth} != test.want {
			t.Errorf("%s to %s: %+v, want %v", test.from, test.to, m, test.want)
		}
	}
}

func TestOnlyCommitmentsThatTheMoveLeavesAreNamed(t *testing.T) {
	w, _ := movingPG("n2-standard-8")
	ends := fleet.Now.AddDate(1, 0, 0)
	w.Project.Commit("ours", "us-central1", "GENERAL_PURPOSE_N2", 64, ends)
	w.Project.Commit("far", "europe-west4", "GENERAL_PURPOSE_N2", 64, ends)
	w.Project.Commit("amd", "us-central1", "GENERAL_PURPOSE_N2D", 64, ends)
	w.Project.Commit("n1", "us-central1", "GENERAL_PURPOSE", 64, ends)
	w.Project.Commit("over", "us-central1", "GENERAL_PURPOSE_N2", 64, fleet.Now).Status = "EXPIRED"
	want := []result.Commitment{{Project: "shop", Region: "us-central1", Name: "ours", Series: "n2", VCPUs: 64, Ends: ends}}
	if diff := cmp.Diff(want, w.audit(t).Result.Plan.Commitments); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachZoneMustOfferTheNewMachine(t *testing.T) {
	for _, test := range []struct {
		from    string
		inB     []string
		blocked bool
	}{
		{"n2-standard-8", want("n2-standard-8", "n4-standard-4"), true},
		{"n2-standard-8", want("n2-standard-8", "n4-standard-8"), false},
		{"n2-standard-8", nil, false},
		{"n2-custom-4-8192", want("n2-standard-8", "n4-standard-4"), false},
		{"n2-custom-4-8192", want("n2-standard-8", "n4d-standard-4"), true},
	} {
		w := newWorld()
		w.Pool("old", test.from, 1, fleet.Zones("us-central1-a", "us-central1-b"))
		w.fleet.Offer("us-central1-a", "n2-standard-8", "n4-standard-8")
		w.fleet.Offer("us-central1-b", test.inB...)
		w.plan = &change.MachineTypes{To: "n4"}
		cluster := w.audit(t).Result.Plan.Clusters[0]
		creates := strings.Contains(strings.Join(cluster.Steps, "\n"), "node-pools create")
		if (len(cluster.BlockedBy) > 0) != test.blocked || creates == test.blocked {
			t.Errorf("%s with %v: blocked by %v, with steps %q", test.from, test.inB, cluster.BlockedBy, cluster.Steps)
		}
	}
}

func TestWavesAndTeams(t *testing.T) {
	w := newWorld()
	w.plan = &change.MachineTypes{To: "n4"}
	w.Project.API.Labels = map[string]string{"env": "prod", "team": "shop"}
	node := w.Pool("old", "n2-standard-4", 1).Nodes[0]
	w.Volume("db", "scratch", "pd-ssd")
	w.BarePod("db", "job", "scratch").RunOn(node)

	down := w.Project.Cluster("down", "us-central1")
	down.API.ResourceLabels = map[string]string{"env": "dev", "team": "lab"}
	down.StatefulSet("db", "pg", "pd-ssd").RunOn(down.Pool("old", "n2-standard-4", 1).Nodes[0])

	pinned := w.Project.Cluster("pinned", "us-central1")
	pg := pinned.StatefulSet("db", "pg", "pd-ssd")
	selecting(family, "n2")(pg.Spec)
	pg.RunOn(pinned.Pool("old", "n2-standard-4", 1).Nodes[0])

	w.fleet.Project("other").Cluster("stateless", "us-central1").Pool("old", "n2-standard-4", 9)

	brief := func() (rows []string) {
		r := w.audit(t).Result
		for _, wave := range r.Plan.Waves {
			for _, place := range wave.Clusters {
				row := wave.Name + " " + place.Cluster
				if i := slices.IndexFunc(r.Migrations, func(m result.Migration) bool { return m.Place == place }); i >= 0 {
					row += fmt.Sprint(" ", r.Migrations[i].Team, r.Migrations[i].Effort)
				}
				rows = append(rows, row)
			}
		}
		return rows
	}
	if diff := cmp.Diff(want("1 stateless", "2 pinned {1 1 0}", "3 down {2 1 0}", "4 main {2 1 1}"), brief()); diff != "" {
		t.Errorf("the easiest first (-want +got):\n%s", diff)
	}
	w.options.Programme = audit.Programme{WavesBy: "env", Waves: want("dev", "staging", "prod"), Owner: "team"}
	if diff := cmp.Diff(want("dev down lab{2 1 0}", "prod pinned shop{1 1 0}", "prod main shop{2 1 1}", "(other) stateless"), brief()); diff != "" {
		t.Errorf("by label (-want +got):\n%s", diff)
	}
	w.options.Programme = audit.Programme{}
	w.edit = func(c *inventory.Cluster) {
		if c.Key.Name == "stateless" {
			c.Reads = (&world{failed: failing(inventory.Volumes)}).withFailures(c.Reads)
		}
	}
	if rows := brief(); rows[len(rows)-1] != "4 stateless" {
		t.Errorf("a cluster that was not read must go last: %q", rows)
	}
}

func TestAnOperatorsDisksAreSizedByTheBusiest(t *testing.T) {
	w := newWorld()
	w.Pool("old", "n2-standard-8", 1)
	w.operatorPod("pg-1", "postgresql.cnpg.io/v1", "Cluster", "pg", nil)
	w.operatorPod("pg-2", "postgresql.cnpg.io/v1", "Cluster", "pg", nil)
	w.plan = &change.MachineTypes{To: "n4"}
	disks := slices.DeleteFunc(slices.Clone(w.Project.Disks), func(disk *compute.Disk) bool { return !strings.HasPrefix(disk.Name, "pvc-") })
	for i, test := range []struct {
		ops  int64
		want string
	}{{10, "match 12000"}, {2000, "measured 5000"}} {
		w.Project.Measure(disks[i], fleet.Use{Days: 30, Ops: test.ops})
		r := w.audit(t).Result
		for _, m := range r.Migrations {
			if got := fmt.Sprint(m.To.Basis, " ", m.To.IOPS); got != test.want {
				t.Errorf("with %d measured, %s gets %s, want %s", i+1, m.Claim, got, test.want)
			}
		}
		if total := r.MigrationTotals; total.Volumes != 2 || total.Manual != 1 || total.Down != 0 {
			t.Errorf("totals = %+v, want one procedure for two volumes", total)
		}
	}
}
