package audit_test

import (
	"fmt"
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

// gate judges a change of one part.
func (w *world) gate(t *testing.T, part *change.Edit) *result.Result {
	t.Helper()
	auditor, edits := w.auditor(t).ForGate(), &change.Edits{Parts: []*change.Edit{part}}
	begin := func(view audit.View) *audit.Gate { return auditor.Gate(view, edits, "") }
	return walk(t, w, auditor, nil, begin).Conclude(audit.Policy{FailOn: result.High}).Result
}

func TestANewPoolWithoutTheMetadataServerIsFoundBeforehand(t *testing.T) {
	w := newWorld()
	w.Pool("old", "n2-standard-4", 1)
	w.ServiceAccount("shop", "web", w.Project.Account("web").Email)
	w.Deployment("shop", "web").Spec.ServiceAccountName = "web"
	legacy := func(*inventory.Pool) inventory.Pool {
		return inventory.Pool{MachineType: "n2-standard-4", InitialNodes: 1}
	}
	r := w.gate(t, &change.Edit{Ref: change.Ref{Kind: change.PoolKind, Name: "legacy"}, Action: change.SetPool(legacy)})
	if got := brief(only(t, r, "identity-bypassed")); got != "identity-bypassed web high legacy" || r.Change.Passed {
		t.Errorf("the change adds %s, and passes: %t", got, r.Change.Passed)
	}
}

func TestAGatePredicts(t *testing.T) {
	w := newWorld()
	old, _ := w.mixed()
	w.pg().RunOn(old)
	r := w.gate(t, &change.Edit{Ref: change.Ref{Kind: change.PoolKind, Name: "old"}, Action: change.Delete{}})
	if f := only(t, r, "disk-pool-incompatible"); f.Severity != result.Critical || f.Was != result.High || f.BrokenNow {
		t.Errorf("finding = %s, was %s, broken now %t; want a critical prediction", brief(f), f.Was, f.BrokenNow)
	}
}
