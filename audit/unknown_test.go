package audit_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/iam/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestWhatStaysUnknownIsAGapAndNoAlarm(t *testing.T) {
	const user = fleet.WorkloadIdentityUser
	editing := func(edit func(*inventory.Cluster)) func(*world) { return func(w *world) { w.edit = edit } }
	balanced := func(nodes int) func(*world) {
		return func(w *world) { w.Pool("p", "e2-standard-4", nodes); w.InternalService("web", "gateway") }
	}
	newSeries := func(nodes int, edit func(*world, *fleet.Pool)) func(*world) {
		return func(w *world) {
			w.options.Disabled = []string{"series-unknown"}
			edit(w, w.Pool("p", "q9-standard-4", nodes))
		}
	}
	grant := want("identity-unbound ServiceAccount web/api")
	for _, s := range []scenario{
		{"a plain grant", granted(user, apiMember), nil},
		{"a group", granted(user, "group:apps@example.com"), grant},
		{"a condition", identified(func(_ *world, a *fleet.Account, _ *fleet.Workload) {
			a.Grant(user, apiMember).Condition = &iam.Expr{Expression: "false"}
		}), grant},
		{"a grant on an account that was not read", both(granted(user, apiMember), editing(func(c *inventory.Cluster) {
			for _, account := range c.Accounts {
				account.Found = false
			}
		})), grant},
		{"a failed read speaks for itself", without(granted(user, apiMember), inventory.Accounts), nil},
		{"groups without a name", both(balanced(1), editing(func(c *inventory.Cluster) { c.IngressUID = nil })), want("ilb-group-drift Service web/gateway")},
		{"Autopilot's groups", both(balanced(1), func(w *world) { w.API.Autopilot = &container.Autopilot{Enabled: true} }), want("ilb-group-drift Service web/gateway")},
		{"past 250 only with a node that is not ready", both(balanced(251), func(w *world) { w.Nodes()[0].Object.Status.Conditions = nil }),
			want("ilb-backend-limit Service web/gateway")},
		{"VMs without metadata", func(w *world) {
			for _, node := range w.Pool("p", "n2-standard-4", 2).Nodes {
				node.VM.Metadata = nil
			}
		}, want("node-label-drift nodes of pool p")},
		{"a lost taint of a pool that GKE did not list", func(w *world) {
			w.Pool("p", "n2-standard-4", 1, fleet.Taint("team", "a")).Nodes[0].Object.Spec.Taints = []corev1.Taint{}
			w.API.NodePools = nil
		}, want("node-taint-drift nodes of pool p")},
		{"a handle that names no disk", func(w *world) {
			w.Pool("p", "n2-standard-4", 1)
			v := w.Volume("db", "data", "pd-ssd")
			v.PV.Name, v.Claim.Spec.VolumeName, v.PV.Spec.CSI.VolumeHandle, v.Disk.Description = "odd", "odd", "odd", ""
		}, want("disk-missing PersistentVolume db/odd")},
		{"the default class on a new series", newSeries(1, func(w *world, _ *fleet.Pool) { w.StockClasses() }), want("default-class-incompatible StorageClass standard-rwo")},
		{"a boot disk on a new series", newSeries(0, func(*world, *fleet.Pool) {}), want("boot-disk-incompatible NodePool p")},
		{"a pod waits on a new series", newSeries(1, func(w *world, p *fleet.Pool) { w.pg().StuckOn(p.Nodes[0]) }), want("disk-attach-rejected PersistentVolumeClaim db/data-pg-0")},
		{"a claim template on a new series", newSeries(1, func(w *world, _ *fleet.Pool) { unclaimed(w, w.pg()) }), want("disk-pool-incompatible StatefulSet db/pg")},
		{"a misspelt disk type", func(w *world) { w.PendingClaim("db", "data", w.Class("odd", "pd-sdd").Name, "10Gi") }, want("claim-unprovisionable PersistentVolumeClaim db/data")},
	} {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld()
			s.build(w)
			r := w.audit(t).Result
			var got []string
			for _, row := range r.Coverage {
				if check, ok := strings.CutPrefix(row.Source, "check/"); ok && row.Subject != "" && row.Gap && row.Status == result.Skipped {
					got = append(got, check+" "+row.Subject)
				}
			}
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Errorf("unknown (-want +got):\n%s", diff)
			}
			if len(r.Findings) > 0 || r.Run.Complete != (len(w.failed) == 0) {
				t.Errorf("complete = %t with findings %+v", r.Run.Complete, r.Findings)
			}
		})
	}
}

// unclaimed leaves a StatefulSet with only the template of its claim.
func unclaimed(w *world, set *fleet.Workload) {
	w.Remove(set.Volumes[0].Claim, set.Volumes[0].PV)
	w.Project.RemoveDisk(set.Volumes[0].Disk)
}

func TestAGroupThatCannotBeNamedIsNotResolved(t *testing.T) {
	w := newWorld()
	w.Pool("p", "e2-standard-4", 1)
	w.InternalService("web", "gateway")
	w.Groups[0].Members = nil
	f := only(t, w.audit(t).Result, "ilb-group-drift")
	w.edit = func(c *inventory.Cluster) { c.IngressUID = nil }
	if w.audit(t).Checked(&f) {
		t.Error("the finding would count as resolved")
	}
}

func TestAPlanWithAnUndecidedSubjectIsNotReady(t *testing.T) {
	w := newWorld()
	w.Pool("p", "n2-standard-4", 1)
	w.plan = &change.MachineTypes{To: "e4-standard-4"} // The table has the series, but not whether it boots from pd-balanced.
	if plan := w.audit(t).Result.Plan.Clusters[0]; plan.Status != result.PlanUnknown {
		t.Errorf("plan = %+v, want it unknown", plan)
	}
}
