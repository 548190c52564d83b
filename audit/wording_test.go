package audit_test

import (
	"strings"
	"testing"

	"google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func TestAnUnknownVolumeSaysWhyAndWhatToDo(t *testing.T) {
	for reason, build := range map[string]func(*world){
		"could not be read": func(w *world) { w.mixed(); w.pg(); w.failed = []inventory.Source{inventory.Nodes} },
		"no row for Q9":     func(w *world) { w.Pool("p", "q9-standard-4", 1); w.pg() },
		"Autopilot chooses": func(w *world) { w.mixed(); w.pg(); w.API.Autopilot = &container.Autopilot{Enabled: true} },
		"what uses it": func(w *world) {
			w.mixed()
			w.Volume("db", "idle", "pd-ssd")
			w.failed = []inventory.Source{inventory.Pods}
		},
	} {
		w := newWorld()
		build(w)
		if v := w.audit(t).Result.Volumes[0]; v.Verdict != result.VolumeUnknown || !strings.Contains(v.Reason, reason) || v.Remedy == "" {
			t.Errorf("got %s, %q and %q; want unknown, %q and a remedy", v.Verdict, v.Reason, v.Remedy, reason)
		}
	}
}

func TestOnlyCloudNativePGsClusterIsCalledPostgres(t *testing.T) {
	for api, want := range map[string]string{"postgresql.cnpg.io/v1": "Postgres cluster db/pg ", "example.com/v1": "Cluster db/pg "} {
		w := newWorld()
		w.mixed()
		w.podOfCluster(api)
		f := only(t, w.audit(t).Result, "disk-pool-incompatible")
		if !strings.HasPrefix(f.Summary, want) || f.Workload != "Cluster/pg" || f.WorkloadGroup+"/v1" != api {
			t.Errorf("%s: got %s of %s: %s", api, f.Workload, f.WorkloadGroup, f.Summary)
		}
	}
}

func TestOnlyAPlainPinIsScriptable(t *testing.T) {
	helm := map[string]string{"meta.helm.sh/release-name": "orders"}
	for name, test := range map[string]struct {
		build      func(*world)
		scriptable bool
		undoneBy   string
	}{
		"a pin":               {func(w *world) { w.mixed(); w.pg() }, true, ""},
		"under Helm":          {func(w *world) { w.mixed(); w.pg().Meta.Annotations = helm }, true, "Helm release orders"},
		"an unknown operator": {func(w *world) { w.mixed(); w.podOfCluster("example.com/v1") }, false, ""},
		"a pool to create":    {func(w *world) { w.Pool("new", "n4-standard-4", 1); w.pg() }, false, ""},
	} {
		w := newWorld()
		test.build(w)
		if fix := only(t, w.audit(t).Result, "disk-pool-incompatible").Fixes[0]; fix.Scriptable != test.scriptable || fix.UndoneBy != test.undoneBy {
			t.Errorf("%s: %q is scriptable: %v, and undone by %q", name, fix.Title, fix.Scriptable, fix.UndoneBy)
		}
	}
}

// podOfCluster adds a pod that can land anywhere, and belongs to a custom resource of kind Cluster.
func (w *world) podOfCluster(apiVersion string) {
	w.Volume("db", "data", "pd-ssd")
	controlledBy(w.BarePod("db", "pg-1", "data").Meta, apiVersion, "Cluster", "pg")
}
