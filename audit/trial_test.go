package audit_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func moveTo(machineType string) func(*world) {
	return func(w *world) { w.plan = &change.MachineTypes{To: machineType} }
}

func TestAPodWithMoreDisksThanFit(t *testing.T) {
	idle := func(disks int, machineTypes ...string) func(*world) {
		return func(w *world) {
			for i, machineType := range machineTypes {
				w.Pool(fmt.Sprint("p", i), machineType, 1).API.Config.DiskType = "hyperdisk-balanced"
			}
			var claims []string
			for i := range disks {
				claims = append(claims, w.Volume("db", fmt.Sprint("part-", i), "hyperdisk-balanced").Claim.Name)
			}
			w.CronJob("db", "export", claims...)
		}
	}
	play(t, []scenario{
		{"it fits today", idle(16, "n4-standard-16"), nil},
		{"the boot disk takes the last slot", idle(16, "n4-standard-4"), want("too-many-disks export high p0")},
		{"one fewer", idle(15, "n4-standard-4"), nil},
		{"a larger pool is in reach", idle(16, "n4-standard-4", "n4-standard-16"), nil},
		{"after a move", both(idle(16, "n4-standard-16"), moveTo("n4-standard-4")), want("too-many-disks export high p0")},
		{"its claims were not read", without(idle(16, "n4-standard-4"), inventory.Claims), nil},
	})
}

func TestAPlanFindsWhatWouldBreak(t *testing.T) {
	onC3 := func(w *world) { w.Pool("db", "c3-standard-4", 1).API.Config.DiskType = "hyperdisk-balanced" }
	play(t, []scenario{
		{"an inline disk whose pod selects the old series", func(w *world) {
			onC3(w)
			volume := w.Volume("db", "spare", "hyperdisk-balanced")
			app := w.Deployment("db", "app")
			app.Spec.NodeSelector = map[string]string{"cloud.google.com/machine-family": "c3"}
			app.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: volume.Disk.Name},
			}}}
			moveTo("n4")(w)
		}, want("volume-stranded app high")},
		{"with the disk checks switched off", func(w *world) {
			onC3(w)
			w.pg()
			w.options.Disabled = []string{"disks"}
			moveTo("n4")(w)
		}, want("disk-pool-incompatible data-pg-0 critical db")},
		{"beside a pool that has the new one's name", func(w *world) {
			onC3(w)
			w.Pool("db-n4", "c3-standard-4", 1)
			w.pg()
			w.plan = &change.MachineTypes{To: "n4", Pools: []string{"db"}, Beside: true}
		}, want("disk-pool-incompatible data-pg-0 high db-n4-2")},
	})
}

type changeFunc func(*inventory.Cluster) (*inventory.Cluster, []change.Unknown)

func (f changeFunc) Apply(c *inventory.Cluster) (*inventory.Cluster, []change.Unknown) { return f(c) }

func TestANewPoolWithoutTheMetadataServerIsFoundBeforehand(t *testing.T) {
	w := newWorld()
	w.Pool("old", "n2-standard-4", 1)
	w.ServiceAccount("shop", "web", w.Project.Account("web").Email)
	w.Deployment("shop", "web").Spec.ServiceAccountName = "web"
	auditor := w.auditor(t).ForChange()
	add := changeFunc(func(c *inventory.Cluster) (*inventory.Cluster, []change.Unknown) {
		return change.AddPool(c, inventory.Pool{Name: "legacy", MachineType: "n2-standard-4", InitialNodes: 1}), nil
	})
	before, after := walk(t, w, auditor, nil, func(view audit.View) *audit.Trial { return auditor.Try(view, add) }).Conclude()
	if got := brief(only(t, after.Result, "identity-bypassed")); got != "identity-bypassed web high legacy" || len(before.Result.Findings) > 0 {
		t.Errorf("after the change %s, and before it %+v", got, before.Result.Findings)
	}
}

func TestATrialAuditsBeforeAndAfter(t *testing.T) {
	w := newWorld()
	old, _ := w.mixed()
	w.pg().RunOn(old)
	auditor := w.auditor(t).ForChange()
	remove := changeFunc(func(c *inventory.Cluster) (*inventory.Cluster, []change.Unknown) {
		return change.RemovePool(c, "old"), []change.Unknown{{Subject: "pool next", Reason: "its machine type is not known yet"}}
	})
	before, after := walk(t, w, auditor, nil, func(view audit.View) *audit.Trial { return auditor.Try(view, remove) }).Conclude()
	for outcome, severity := range map[*audit.Outcome]result.Severity{before: result.High, after: result.Critical} {
		if f := only(t, outcome.Result, "disk-pool-incompatible"); f.Severity != severity || f.BrokenNow {
			t.Errorf("finding = %s, broken now %t; want a prediction of severity %s", brief(f), f.BrokenNow, severity)
		}
		unknown := slices.ContainsFunc(outcome.Result.Coverage, func(row result.Coverage) bool { return row.Source == audit.ChangeSource && row.Gap })
		if unknown != (outcome == after) {
			t.Errorf("coverage = %+v, want the unknown part only after the change", outcome.Result.Coverage)
		}
	}
}
