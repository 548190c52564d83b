package audit_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestNothingCitesARunbookThatRefuses(t *testing.T) {
	for reason, build := range map[string]func(*world){
		"cannot be stopped": func(w *world) {
			w.Volume("db", "data", "pd-ssd")
			w.DaemonSet("db", "pg", "data")
		},
		"would undo the work": func(w *world) { controlledBy(w.pg().Meta, "example.com/v1", "Database", "main") },
		"gives no N4 node": func(w *world) {
			rules := []any{map[string]any{"machineFamily": "n2"}}
			w.ComputeClass("cheap", map[string]any{"priorities": rules, "nodePoolAutoCreation": map[string]any{"enabled": true}})
			selecting("cloud.google.com/compute-class", "cheap")(w.pg().Spec)
		},
		"names its node": func(w *world) { w.pg().Spec.NodeName = w.Pools[0].Nodes[0].Object.Name },
		"mounts 40 disks": func(w *world) {
			var claims []string
			for i := range 40 {
				claims = append(claims, w.Volume("db", fmt.Sprint("data-", i), "pd-ssd").Claim.Name)
			}
			w.Deployment("db", "pg", claims...)
		},
		"is pending": func(w *world) {
			w.Volume("db", "data", "pd-ssd")
			w.PendingClaim("db", "cache", "pd-ssd", "10Gi")
			w.Deployment("db", "pg", "data", "cache")
		},
		"names the disk of claim data-pg-0 too": func(w *world) {
			w.Volume("other", "twin", "pd-ssd").PV.Spec.CSI.VolumeHandle = w.pg().Volumes[0].PV.Spec.CSI.VolumeHandle
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld()
			w.mixed()
			build(w)
			if _, err := w.runbook(t, "db/pg", "n4"); err == nil || !strings.Contains(err.Error(), reason) {
				t.Fatalf("the runbook's error is %v", err)
			}
			w.options.Target = "n4"
			r := w.audit(t).Result
			if row := r.Migrations[0]; row.Runbook != "" || !strings.Contains(strings.Join(row.Blockers, ";"), reason) {
				t.Errorf("got %+v", row)
			}
			for _, f := range r.Findings {
				for _, fix := range f.Fixes {
					if commands := strings.Join(fix.Commands, "\n"); strings.Contains(commands, "fleetaudit runbook") {
						t.Errorf("%s cites %s", f.Check, commands)
					}
				}
			}
		})
	}
}

func TestTheReplicasOfAStatefulSetDoNotAddUpToOnePod(t *testing.T) {
	w := newWorld()
	w.mixed()
	w.pg().Object.(*appsv1.StatefulSet).Spec.Replicas = new(int32(40))
	for i := 1; i < 40; i++ {
		w.Volume("db", fmt.Sprint("data-pg-", i), "pd-ssd")
	}
	if _, err := w.runbook(t, "db/pg", "n4"); err != nil {
		t.Error(err)
	}
}
