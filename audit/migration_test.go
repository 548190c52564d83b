package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const (
	pgTemplate = "claim-template-incompatible pg medium new"
	balanced   = "hyperdisk-balanced"
)

// movedPG is on N4 with a new disk. Its claim template still makes pd-ssd, and its old volume is kept.
func movedPG(w *world, daysAgo int) (*fleet.Workload, *corev1.PersistentVolume) {
	_, next := w.mixed()
	pg := w.pg()
	selecting(family, "n4")(pg.Spec)
	old := pg.Volumes[0].Replace(balanced, fleet.Now.AddDate(0, 0, -daysAgo))
	pg.RunOn(next)
	return pg, old
}

func TestClaimTemplates(t *testing.T) {
	play(t, []scenario{
		{"the data has moved", func(w *world) { movedPG(w, 1) }, want(pgTemplate)},
		{"the class has too", func(w *world) { movedPG(w, 1); w.Class("pd-ssd", "").Parameters["type"] = balanced }, nil},
		{"pinned to the old series", func(w *world) { w.mixed(); selecting(family, "n2")(w.pg().Spec) }, nil},
		{"its claims have a finding", func(w *world) { w.mixed(); w.pg() }, want(pgAtRisk)},
		{"the classes are unread", func(w *world) { movedPG(w, 1); w.failed = failing(inventory.StorageClasses) }, nil},
	})
}

func TestForgottenRollbacks(t *testing.T) {
	const forgotten = "rollback-forgotten PersistentVolume low"
	kept := func(days int, edit func(*world, *corev1.PersistentVolume)) func(*world) {
		return func(w *world) {
			w.options.Disabled = []string{"claim-template-incompatible"}
			_, old := movedPG(w, days)
			edit(w, old)
		}
	}
	asIs := func(*world, *corev1.PersistentVolume) {}
	marked := func(_ *world, old *corev1.PersistentVolume) {
		old.Annotations["fleetaudit.dev/kept-since"], old.Annotations["fleetaudit.dev/move"] = "2026-01-01T00:00:00Z", "db/StatefulSet/pg"
	}
	play(t, []scenario{
		{"moved by hand", kept(31, asIs), want(forgotten)},
		{"not for long", kept(29, asIs), nil},
		{"the runbook's mark gives the date", kept(1, marked), want(forgotten)},
		{"released, and nothing took its place", kept(99, func(_ *world, old *corev1.PersistentVolume) { old.Spec.ClaimRef.Name = "other" }), nil},
		{"its disk is the one in use", func(w *world) {
			w.options.Disabled = []string{"claim-template-incompatible"}
			pg, old := movedPG(w, 99)
			old.Spec.CSI.VolumeHandle = pg.Volumes[0].PV.Spec.CSI.VolumeHandle
		}, nil},
		{"the claims are unread", kept(99, func(w *world, _ *corev1.PersistentVolume) { w.failed = failing(inventory.Claims) }), nil},
	})
	w := newWorld()
	kept(1, marked)(w)
	says(t, only(t, w.audit(t).Result, "rollback-forgotten"), "finish", "--workload db/StatefulSet/pg --to n4")
}

func TestOverprovisionedDisks(t *testing.T) {
	const wasteful = "disk-overprovisioned data-pg-0 low"
	disk := func(iops, mib int64, edit func(*world, *fleet.Volume)) func(*world) {
		return func(w *world) {
			pg := w.StatefulSet("db", "pg", balanced, fleet.Size(2000))
			pg.RunOn(w.Pool("new", "n4-standard-4", 1).Nodes[0])
			pg.Volumes[0].Disk.ProvisionedIops, pg.Volumes[0].Disk.ProvisionedThroughput = iops, mib
			edit(w, pg.Volumes[0])
		}
	}
	asIs := func(*world, *fleet.Volume) {}
	play(t, []scenario{
		{"the defaults of a large disk", disk(15000, 2400, asIs), want(wasteful)},
		{"10 USD of IOPS", disk(32000, 240, asIs), want(wasteful)},
		{"less than 10 USD", disk(15000, 480, asIs), nil},
		{"a larger machine in reach", disk(15000, 2400, func(w *world, _ *fleet.Volume) { w.Pool("large", "n4-standard-48", 0) }), nil},
		{"a machine of unknown limits", disk(15000, 2400, func(w *world, _ *fleet.Volume) { w.Pool("other", "x4-megamem-960-metal", 1) }), nil},
		{"Hyperdisk Extreme", func(w *world) {
			pg := w.StatefulSet("db", "pg", "hyperdisk-extreme", fleet.Size(2000))
			pg.RunOn(w.Pool("old", "n2-standard-80", 1).Nodes[0])
			pg.Volumes[0].Disk.ProvisionedIops, pg.Volumes[0].Disk.ProvisionedThroughput = 200_000, 5000
		}, want(wasteful)},
		{"in a storage pool", disk(15000, 2400, func(_ *world, v *fleet.Volume) { v.Disk.StoragePool = "pool" }), nil},
		{"shared", disk(15000, 2400, func(_ *world, v *fleet.Volume) { v.PV.Spec.AccessModes[0] = corev1.ReadWriteMany }), nil},
		{"the disks are unread", disk(15000, 2400, func(w *world, _ *fleet.Volume) { w.failed = failing(inventory.Disks) }), nil},
	})
	w := newWorld()
	disk(15000, 2400, asIs)(w)
	f := only(t, w.audit(t).Result, "disk-overprovisioned")
	if says(t, f, "disks update", "--provisioned-throughput=240"); !strings.Contains(f.Summary, "86.40 USD") || strings.Contains(fixText(f), "-iops=") {
		t.Errorf("%s\n%s", f.Summary, fixText(f))
	}
}

func says(t *testing.T, f result.Finding, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fixText(f), part) {
			t.Errorf("%q is not in:\n%s", part, fixText(f))
		}
	}
}

func briefMove(m result.Migration) string {
	disk := func(d result.Disk) string {
		return fmt.Sprintf("%s %d GiB %d/%d $%.2f", d.DiskType, d.SizeGiB, d.IOPS, d.ThroughputMiB, d.USDMonth)
	}
	return fmt.Sprintf("%s > %s slower=%t", disk(m.From), disk(m.To), m.Slower)
}

func TestSizeAndPrice(t *testing.T) {
	for _, test := range []struct {
		from, to, diskType string
		gib, iops, mib     int64
		want               string
	}{
		{"n2-standard-4", "n4", "pd-ssd", 200, 0, 0, "pd-ssd 200 GiB 12000/240 $34.00 > hyperdisk-balanced 200 GiB 12000/240 $65.00 slower=false"},
		{"n2-standard-4", "n4", "pd-balanced", 100, 0, 0, "pd-balanced 100 GiB 3600/168 $10.00 > hyperdisk-balanced 100 GiB 3600/168 $12.12 slower=false"},
		{"n2-standard-8", "n4", "pd-ssd", 1000, 0, 0, "pd-ssd 1000 GiB 15000/720 $170.00 > hyperdisk-balanced 1000 GiB 15000/480 $153.60 slower=true"},
		{"n2-standard-8", "c4", "pd-ssd", 1000, 0, 0, "pd-ssd 1000 GiB 15000/720 $170.00 > hyperdisk-balanced 1000 GiB 15000/720 $163.20 slower=false"},
		{"n2-standard-4", "n4", "pd-standard", 500, 0, 0, "pd-standard 500 GiB 375/60 $20.00 > hyperdisk-balanced 500 GiB 3000/140 $40.00 slower=false"},
		{"n2-standard-4", "c3", "pd-standard", 500, 0, 0, "pd-standard 500 GiB 375/60 $20.00 > pd-balanced 500 GiB 6000/240 $50.00 slower=false"},
		{"n2-standard-4", "n4", "pd-balanced", 1, 0, 0, "pd-balanced 1 GiB 3006/140 $0.10 > hyperdisk-balanced 4 GiB 2000/140 $0.32 slower=true"},
		{"n4-standard-4", "n2", balanced, 4, 2000, 140, "hyperdisk-balanced 4 GiB 2000/140 $0.32 > pd-balanced 10 GiB 3060/143 $1.00 slower=false"},
		{"n4-standard-4", "n2", balanced, 200, 9000, 900, "hyperdisk-balanced 200 GiB 9000/240 $76.40 > pd-ssd 200 GiB 12000/240 $34.00 slower=false"},
		{"n4-standard-4", "n2", balanced, 200, 0, 0, "hyperdisk-balanced 200 GiB 0/0 $0.00 > pd-balanced 200 GiB 4200/196 $20.00 slower=false"},
	} {
		w := newWorld()
		pg := w.StatefulSet("db", "pg", test.diskType, fleet.Size(test.gib))
		pg.RunOn(w.Pool("old", test.from, 1).Nodes[0])
		pg.Volumes[0].Disk.ProvisionedIops, pg.Volumes[0].Disk.ProvisionedThroughput = test.iops, test.mib
		w.options.Target = test.to
		if got := w.audit(t).Result.Migrations; len(got) != 1 || briefMove(got[0]) != test.want {
			t.Errorf("%s to %s: got %+v, want %s", test.from, test.to, got, test.want)
		}
	}
}

func TestAPriceForAMisspelledDiskTypeIsRefused(t *testing.T) {
	for diskType, refused := range map[string]bool{"hyperdisk-balancd": true, "pd-ssd": false, "hyperdisk-ml": false, "hyperdisk-next": false} {
		options := audit.Options{Rows: []audit.Row{{Series: "n4", DiskType: "hyperdisk-next", Support: "yes"}}}
		options.Prices.Set(diskType, true, audit.Price{GiB: 1})
		if _, err := audit.New(options); (err != nil) != refused || refused && !strings.Contains(err.Error(), diskType) {
			t.Errorf("%s: the error is %v", diskType, err)
		}
	}
}

func TestProgress(t *testing.T) {
	w := newWorld()
	old := w.Pool("old", "n2-standard-4", 1).Nodes[0]
	w.Pool("both", "c3-standard-4", 1)
	for _, name := range []string{"loose", "pinned", "listed", "moved", "clean"} {
		set := w.StatefulSet("db", name, "pd-ssd", fleet.Size(100))
		switch name {
		case "pinned":
			selecting(family, "n2")(set.Spec)
			set.RunOn(old)
		case "listed":
			set.Spec.Affinity = requiring(term(family, "In", "n2", "n4"))
		case "moved", "clean":
			selecting(family, "c3")(set.Spec)
			if kept := set.Volumes[0].Replace(balanced, fleet.Now); name == "clean" {
				w.Remove(kept)
			}
		}
	}
	w.Volume("db", "idle", "pd-ssd", fleet.Size(50))
	w.PendingClaim("db", "pending", "pd-ssd", "1Gi")
	hidden := w.Volume("db", "hidden", "pd-ssd").PV
	hidden.Spec.CSI.VolumeHandle, hidden.Annotations = "projects/hidden/zones/us-central1-a/disks/d", nil
	w.options.Target, w.options.Disabled = "n4", []string{"disks"}
	w.options.Prices.Set("pd-ssd", false, audit.Price{GiB: 1})

	r := w.audit(t).Result
	stages := map[string]result.Stage{}
	for _, volume := range r.Volumes {
		stages[volume.Claim] = volume.Stage
	}
	if diff := cmp.Diff(map[string]result.Stage{
		"data-loose-0": "at-risk", "data-listed-0": "at-risk", "idle": "at-risk", "data-pinned-0": "pinned",
		"data-moved-0": "moved", "data-clean-0": "cleaned-up", "hidden": "unknown", "pending": "", "": "",
	}, stages); diff != "" {
		t.Errorf("stages (-want +got):\n%s", diff)
	}
	if p := r.Progress; p.VolumesDone != 2 || p.VolumesLeft != 4 || p.GiBLeft != 350 || p.Unknown.Volumes != 1 {
		t.Errorf("progress = %+v", p)
	}
	if total := r.MigrationTotals; total.Volumes != 4 || total.FromUSDMonth != 350 || total.PriceRegion != "us-central1" || total.Clusters[0].Total != total.Total {
		t.Errorf("totals = %+v", total)
	}
	if idle := r.Migrations[0]; !strings.HasSuffix(idle.Runbook, "--claim db/idle --to n4") {
		t.Errorf("the first migration = %+v", idle)
	}
}

func TestAProposedClassIsLikeTheOldOne(t *testing.T) {
	const key = "projects/k/locations/us/keyRings/r/cryptoKeys/one"
	for name, test := range map[string]struct {
		edit   func(old, other *storagev1.StorageClass)
		reused bool
		says   []string
	}{
		"one that is alike is used": {func(_, _ *storagev1.StorageClass) {}, true, nil},
		"the key":                   {func(old, _ *storagev1.StorageClass) { old.Parameters["disk-encryption-kms-key"] = key }, false, want(key)},
		"the reclaim policy":        {func(old, _ *storagev1.StorageClass) { old.ReclaimPolicy = new(corev1.PersistentVolumeReclaimRetain) }, false, want("Retain")},
		"the speed": {
			func(old, _ *storagev1.StorageClass) { old.Parameters["type"] = "pd-ssd" }, false,
			want(`"provisioned-iops-on-create":"5000"`, `"provisioned-throughput-on-create":"240Mi"`),
		},
		"IOPS that the size does not allow": {func(_, other *storagev1.StorageClass) { other.Parameters["provisioned-iops-on-create"] = "50000" }, false, nil},
		"another zone": {func(_, other *storagev1.StorageClass) {
			zone := corev1.TopologySelectorLabelRequirement{Key: "topology.gke.io/zone", Values: []string{"us-central1-f"}}
			other.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{zone}}}
		}, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			test.edit(w.Class("old", "pd-balanced"), w.Class("other", balanced))
			w.PendingClaim("db", "data", "old", "10Gi")
			selecting(family, "n4")(w.Deployment("db", "app", "data").Spec)
			f := only(t, w.audit(t).Result, "disk-pool-incompatible")
			if says(t, f, test.says...); strings.Contains(fixText(f), "with class other.") != test.reused {
				t.Errorf("want reuse = %t in:\n%s", test.reused, fixText(f))
			}
		})
	}
}

func TestANewTaintKeepsThePoolsOthers(t *testing.T) {
	w := newWorld()
	w.StockClasses()
	w.Pool("new", "n4-standard-4", 1, func(pool *container.NodePool) {
		pool.Config.Taints = []*container.NodeTaint{{Key: "node.cilium.io/agent-not-ready", Value: "true", Effect: "NO_EXECUTE"}}
	})
	says(t, only(t, w.audit(t).Result, "default-class-incompatible"), "--node-taints=node.cilium.io/agent-not-ready=true:NoExecute,series=n4:NoSchedule")
}

func TestAFindingDoesNotGrowWithTheReplicas(t *testing.T) {
	size := func(replicas int) (int, result.Finding) {
		w := newWorld()
		_, next := w.mixed()
		pg := w.pg()
		for range replicas {
			pg.StuckOn(next)
		}
		w.options.Disabled = []string{"attachments"}
		f := w.audit(t).Result.Findings[0]
		return len(fixText(f)), f
	}
	few, _ := size(2)
	many, f := size(100)
	if says(t, f, "status.phase=Pending", `name=="pg"`); many > few+400 {
		t.Errorf("the fixes of one finding take %d bytes with 2 replicas, and %d with 100", few, many)
	}
}

func TestAnOrphanIsSavedUnderItsKey(t *testing.T) {
	w := newWorld()
	v := w.Volume("db", "gone", "pd-ssd")
	w.Remove(v.Claim, v.PV)
	v.Disk.CreationTimestamp = "2025-01-01T00:00:00Z"
	v.Disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: "projects/k/locations/us/keyRings/r/cryptoKeys/c/cryptoKeyVersions/3"}
	says(t, only(t, w.audit(t).Result, "disk-orphaned"), "gcloud beta compute snapshots create", "cryptoKeys/c ")
}

func TestAutoProvisioningTakesAFamilyOnlyFromASingleValue(t *testing.T) {
	const instanceType = corev1.LabelInstanceTypeStable
	provisioned := func(diskType string, conditions ...corev1.NodeSelectorTerm) func(*world) {
		return func(w *world) {
			w.Pool("system", "e2-medium", 1, fleet.Taint("system", "true"))
			w.API.Autoscaling = &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true}
			var all corev1.NodeSelectorTerm
			for _, condition := range conditions {
				all.MatchExpressions = slices.Concat(all.MatchExpressions, condition.MatchExpressions)
			}
			w.StatefulSet("db", "pg", diskType).Spec.Affinity = requiring(all)
		}
	}
	const lost = "disk-pool-incompatible data-pg-0 critical "
	play(t, []scenario{
		{"one family", provisioned("pd-ssd", term(family, "In", "n4")), want(lost + "n4")},
		{"two families", provisioned("pd-ssd", term(family, "In", "n2", "n4")), nil},
		{"two, with the default among them", provisioned(balanced, term(family, "In", "e2", "n4")), want(lost + "e2")},
		{"a machine type alone", provisioned("pd-ssd", term(instanceType, "In", "n4-standard-4")), nil},
		{"one of the default series", provisioned(balanced, term(instanceType, "In", "e2-standard-4")), want(lost + "e2")},
		{"one with its family", provisioned("pd-ssd", term(instanceType, "In", "n4-standard-4"), term(family, "In", "n4")), want(lost + "n4")},
	})
}

func TestAPlanListsItsMigrations(t *testing.T) {
	const keptSpeed = "pd-ssd 1000 GiB 15000/720 $170.00 > hyperdisk-balanced 1000 GiB 15000/480 $153.60 slower=true"
	for name, test := range map[string]struct {
		plan change.MachineTypes
		edit func(*corev1.PodSpec)
		want []string
	}{
		"in place":                       {change.MachineTypes{To: "n4"}, asIs, want(keptSpeed)},
		"pinned, with all pools moving":  {change.MachineTypes{To: "n4", Beside: true}, selecting(family, "n2"), want(keptSpeed)},
		"pinned, with a pool that stays": {change.MachineTypes{To: "n4", Pools: want("db")}, selecting(family, "n2"), nil},
		"not pinned to that pool":        {change.MachineTypes{To: "n4", Pools: want("db")}, asIs, want(keptSpeed)},
		"to machines that attach it":     {change.MachineTypes{To: "c3"}, asIs, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.Pool("large", "n2-standard-32", 1)
			pg := w.StatefulSet("db", "pg", "pd-ssd", fleet.Size(1000))
			test.edit(pg.Spec)
			pg.RunOn(w.Pool("db", "n2-standard-8", 1).Nodes[0])
			var got []string
			w.plan = &test.plan
			for _, m := range w.audit(t).Result.Migrations {
				if got = append(got, briefMove(m)); !strings.HasSuffix(m.Runbook, "--workload db/pg --to n4") {
					t.Errorf("runbook = %q", m.Runbook)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("migrations (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAPlansFixKeepsTheOldMachinesAndTheirSpeed(t *testing.T) {
	w := newWorld()
	w.pg().RunOn(w.Pool("db", "n2-standard-4", 1).Nodes[0])
	w.plan = &change.MachineTypes{To: "n4"}
	r := w.audit(t).Result
	f := only(t, r, "disk-pool-incompatible")
	if m := r.Migrations[0]; m.From.USDMonth != 34 || m.To.USDMonth != 65 {
		t.Errorf("migration = %s, want it from 34 to 65 USD", briefMove(m))
	}
	if text := fixText(f); f.Fixes[0].Title != "Keep StatefulSet/pg on N2 until its data has moved" || strings.Contains(text, "slower") {
		t.Error(text)
	}
}

func TestAGrantThatMayLieInAnUnreadPolicyIsNoOutage(t *testing.T) {
	for _, read := range []bool{true, false} {
		w := newWorld()
		w.ServiceAccount("shop", "web", w.Project.Account("web").Email)
		web := w.Deployment("shop", "web")
		web.Spec.ServiceAccountName = "web"
		web.RunOn(w.Pool("old", "n2-standard-4", 1).Nodes[0])
		w.edit = func(c *inventory.Cluster) {
			for email, account := range c.Accounts {
				c.Accounts[email] = new(*account)
				c.Accounts[email].InheritedRead = read
			}
		}
		if f := only(t, w.audit(t).Result, "identity-unbound"); f.BrokenNow != read || strings.Contains(f.Summary, "may be") == read {
			t.Errorf("with the folder's policy read = %t: broken now = %t, %s", read, f.BrokenNow, f.Summary)
		}
	}
}

func TestAClaimWhoseVolumeWasNotReadCountsOnce(t *testing.T) {
	w := newWorld()
	w.Pool("old", "n2-standard-4", 1)
	w.StatefulSet("db", "pg", "pd-ssd", fleet.Size(100))
	w.options.Target, w.failed = "n4", failing(inventory.Volumes)
	r := w.audit(t).Result
	if len(r.Volumes) != 1 || r.Volumes[0].Cluster != "main" || r.Volumes[0].DiskType != "pd-ssd" || r.Volumes[0].Verdict != result.VolumeUnknown {
		t.Errorf("volumes = %+v, want the claim alone, with its disk's type", r.Volumes)
	}
	if want := (result.Stages{Unknown: result.Count{Volumes: 1, GiB: 100}}); r.Progress.Stages != want {
		t.Errorf("stages = %+v, want %+v", r.Progress.Stages, want)
	}
	n4 := r.Readiness[slices.IndexFunc(r.Readiness, func(row result.Readiness) bool { return row.Series == "n4" })]
	if n4.BlockedVolumes != 1 || n4.UnknownVolumes+n4.ReadyVolumes != 0 {
		t.Errorf("readiness = %+v, want one volume", n4)
	}
}
