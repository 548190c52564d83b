package move

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// nodeBlockers passes over a pod that is down already, in a rollback: that can only get better.
func (w *workload) nodeBlockers(volumes []*volume) (blockers moveplan.Blockers) {
	zones := [][]string{}
	for _, v := range volumes {
		if w.m.needs(v.Claim) && w.mounts(v.Claim) && (w.m.forward || slices.ContainsFunc(w.m.podsWith([]*volume{v}), ready)) {
			zones = pin.AppendNew(zones, v.goalZones())
		}
	}
	if len(w.m.volumes) == 0 && w.wantedPods() > 0 && w.pinChanges() {
		zones = append(zones, nil)
	}
	for _, in := range zones {
		if !w.canRun(w.goalPin(), in, true) {
			blockers.Add(w.noNode(in))
		}
	}
	return blockers
}

func (w *workload) noNode(zones []string) moveplan.Blocker {
	return moveplan.Blocker{Reason: fmt.Sprintf("No ready node in %s would take the pods of %s with the %s disks. Look at the pool, its labels and its taints%s.",
		cmp.Or(strings.Join(zones, " or "), "any zone"), w, toward(w.m, "new", "old"), toward(w.m, ", and print the runbook again once it is there", ""))}
}

// canRun reports whether a pod with the pin has a node that attaches the goal's disks, or would get one.
// With now, a node must take it as the node is. Without, one that is still starting counts too.
func (w *workload) canRun(p pin.Pin, zones []string, now bool) bool {
	m, inZones := w.m, func(zone string) bool { return len(zones) == 0 || slices.Contains(zones, zone) }
	avoid, refused := toward(m, m.plan.Avoid.New, m.plan.Avoid.Old), false
	for _, node := range list[*corev1.Node](m.State, nodes, "") {
		if !inZones(cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[pin.ZoneLabel])) || slices.Contains(avoid, node.Labels[pin.FamilyLabel]) ||
			w.ComputeClass != "" && node.Labels[pin.ClassLabel] != w.ComputeClass || !p.Selects(node) || node.Spec.Unschedulable {
			continue
		}
		up := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		// GKE gives a pod the toleration for its ComputeClass.
		tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return !p.Tolerates(taint) && (taint.Key != pin.ClassLabel || w.ComputeClass == "")
		})
		if up && !tainted || !up && !now {
			return true
		}
		refused = refused || up && now
	}
	return !refused && slices.ContainsFunc(toward(m, m.plan.ScalesUp.New, m.plan.ScalesUp.Old), inZones) && (!m.forward || w.allowsNewNodes(p))
}
