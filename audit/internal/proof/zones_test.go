//go:build integration

package proof

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// cured runs a finding's fix, and requires that the pod then runs and the finding is gone.
func cured(check, title string) func(*actor) {
	return func(a *actor) {
		a.sh(a.fixTitled(a.want(check, result.High), title).Commands...)
		a.awaitRunning(1)
		a.wantNo(check)
	}
}

func TestTheFixesForZones(t *testing.T) {
	const stranded = "volume-stranded"
	volume := func(edit func(*corev1.PersistentVolume)) builder {
		return func(c *fleet.Cluster, namespace string) {
			edit(c.StatefulSet(namespace, "app", "pd-ssd").Volumes[0].PV)
		}
	}
	only := func(key, value string) func(*corev1.PersistentVolume) {
		return func(pv *corev1.PersistentVolume) {
			condition := &pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
			condition.Key, condition.Values = key, []string{value}
		}
	}
	performWithAttaches(t, []scene{
		{"no-affinity", volume(func(pv *corev1.PersistentVolume) { pv.Spec.NodeAffinity = nil }),
			cured("disk-pool-incompatible", "Tell the scheduler")},
		{"old-affinity", volume(only(zoneLabel, "us-east1-b")), cured(stranded, "Tell the scheduler")},
		{"two-zones", func(c *fleet.Cluster, namespace string) {
			c.Volume(namespace, "large", "pd-ssd")
			c.Volume(namespace, "small", "pd-ssd", fleet.Size(10), fleet.InZone(zones[1]), fleet.InTree())
			c.Remove(c.Deployment(namespace, "app", "large", "small").ReplicaSet)
		}, func(a *actor) {
			// TestTheRunbookMovesAndComesBack runs it.
			fix := a.fixTitled(a.want(stranded, result.High), "Copy the disk of small")
			if !strings.HasSuffix(fix.Commands[0], "--claim two-zones/small --zone "+zones[0]) {
				a.t.Errorf("the fix is %q", fix.Commands)
			}
		}},
		{"no-label", func(c *fleet.Cluster, namespace string) {
			c.StatefulSet(namespace, "app", "pd-ssd").Spec.NodeSelector = map[string]string{"tier": "db"}
		}, func(a *actor) {
			a.awaitPods("a pod", func(c census) bool { return len(c.other) == 1 })
			cured(stranded, "Send StatefulSet/app")(a)
		}},
		{"node-gone", volume(func(pv *corev1.PersistentVolume) {
			only(corev1.LabelHostname, "gone")(pv)
			pv.Spec.CSI, pv.Spec.Local = nil, &corev1.LocalVolumeSource{Path: "/mnt/ssd"}
		}), func(a *actor) {
			fix := a.want(stranded, result.High).Fixes[0]
			a.sh(fix.Commands...)
			await(a.t, func() string {
				output, _ := a.try("kubectl --context " + gkeContext + " -n node-gone get pvc data-app-0 -o jsonpath={.status.phase}")
				if output == "Pending" {
					return ""
				}
				return "no new claim: " + output
			})
			if output, err := a.try(fix.Commands[0]); err == nil {
				a.t.Errorf("a second try deleted the new claim: %s", output)
			}
		}},
		{"binds-early", func(c *fleet.Cluster, namespace string) {
			c.StatefulSet(namespace, "app", "pd-balanced").Spec.NodeSelector = map[string]string{zoneLabel: zones[0]}
			c.Class("pd-balanced", "").VolumeBindingMode = nil
		}, func(a *actor) {
			a.sh(a.want("class-binds-early", result.Medium).Fixes[0].Commands...)
			a.wantNo("class-binds-early")
		}},
	})
}
