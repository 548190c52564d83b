package audit_test

import (
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func hubLabels(component string) map[string]string {
	return map[string]string{"app": "jupyterhub", "component": component, "release": "lab"}
}

// hub has the users ada and bob, who are away until they log in.
func hub(edit func(w *world, login func(user string) *fleet.Workload)) func(*world) {
	return func(w *world) {
		old, _ := w.mixed()
		for _, user := range []string{"ada", "bob"} {
			w.Volume("lab", "claim-"+user, "pd-ssd").Claim.Labels = hubLabels("singleuser-storage")
		}
		edit(w, func(user string) *fleet.Workload {
			notebook := w.BarePod("lab", "jupyter-"+user, "claim-"+user)
			notebook.Meta.Labels = hubLabels("singleuser-server")
			notebook.RunOn(old)
			return notebook
		})
	}
}

func TestAHubsIdleClaims(t *testing.T) {
	type login = func(string) *fleet.Workload
	placeholder := func(w *world) *fleet.Workload {
		set := w.Deployment("lab", "user-placeholder")
		set.Meta.Labels = hubLabels("user-placeholder")
		return set
	}
	atRisk := want("disk-pool-incompatible claim-ada high new", "disk-pool-incompatible claim-bob high new")
	play(t, []scenario{
		{"by a notebook that runs", hub(func(_ *world, in login) { in("ada") }), atRisk},
		{"by one that is pinned", hub(func(_ *world, in login) { selecting(family, "n2")(in("ada").Spec) }), nil},
		{"by the placeholder", hub(func(w *world, _ login) { placeholder(w) }), atRisk},
		{"by a placeholder that is pinned", hub(func(w *world, _ login) { selecting(family, "n2")(placeholder(w).Spec) }), nil},
		{"a profile outweighs the placeholder", hub(func(w *world, in login) { placeholder(w); selecting(family, "n2")(in("ada").Spec) }), nil},
		{"not by another namespace's hub", hub(func(w *world, _ login) {
			w.BarePod("other", "jupyter-eve").Meta.Labels = hubLabels("singleuser-server")
		}), nil},
		{"pods unread", without(hub(func(_ *world, in login) { in("ada") }), inventory.Pods), nil},
	})

	for _, user := range []string{"ada", "bob"} {
		w := newWorld()
		hub(func(_ *world, in login) { in(user) })(w)
		for _, f := range w.audit(t).Result.Findings {
			if values := f.Fixes[0].Values; f.Workload != "JupyterHub/lab" || !strings.HasPrefix(values, "singleuser:") ||
				!strings.Contains(values, "- n2") {
				t.Errorf("with %s logged in, %s is of %s, and its first fix is %+v", user, f.Name, f.Workload, f.Fixes[0])
			}
		}
	}

	w := newWorld()
	hub(func(*world, login) {})(w)
	if verdict := w.audit(t).Result.Volumes[0].Verdict; verdict != result.VolumeUnknown {
		t.Errorf("with nothing to show where notebooks land, a claim is %s", verdict)
	}
}

func TestAClaimWhoseWorkloadsWereNotListedIsUnknown(t *testing.T) {
	for state, verdict := range map[inventory.State]result.Verdict{inventory.Complete: result.VolumeUnused,
		inventory.Unlisted: result.VolumeUnknown} {
		w := newWorld()
		w.Volume("db", "idle", "pd-ssd")
		w.edit = func(c *inventory.Cluster) {
			for i := range c.Reads {
				if c.Reads[i].Source == inventory.CronJobs {
					c.Reads[i].State = state
				}
			}
		}
		if got := w.audit(t).Result.Volumes[0].Verdict; got != verdict {
			t.Errorf("with CronJobs %s, the claim is %s, want %s", state, got, verdict)
		}
	}
}

func TestAnIdleClaimInAnotherZone(t *testing.T) {
	away := hub(func(w *world, login func(string) *fleet.Workload) {
		login("ada")
		w.Volume("lab", "claim-cy", "pd-ssd", fleet.InZone(zoneB)).Claim.Labels = hubLabels("singleuser-storage")
	})
	listen(t, []saying{{"names the chart's values", "volume-stranded", away, []string{"claim-cy", "singleuser.nodeSelector"}, nil}})
}
