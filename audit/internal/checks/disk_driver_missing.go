package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var diskDriverMissing = &Check{
	ID: "disk-driver-missing", Group: attachments, Title: "A node lacks the disk driver",
	Doc: "A node has been ready for over 10 minutes, its CSINode does not list the disk driver, and pods with disks can land on it. " +
		"The scheduler does not look for the driver, so such a pod waits there.",
	Severity: "high",
	Requires: sources{inventory.CSINodes, inventory.Nodes}, Uses: slices.Concat(placementNeeds, placementUses),
	Objects: findMissingDrivers,
}

func findMissingDrivers(p *ObjectPass) {
	// With the add-on off, other checks name that one cause.
	if cause, _ := driverOff(p, request{}); cause != "" {
		return
	}
	lacking := map[*corev1.Node]*linked.Node{}
	for _, registered := range p.CSINodes {
		node := p.Node(registered.Name)
		if node == nil || hasDriver(registered) {
			continue
		}
		if ready := readiness(node.Node); ready.Status == corev1.ConditionTrue && !leaving(node.Node) &&
			!p.fresh(node.CreationTimestamp.Time, ready.LastTransitionTime.Time) {
			lacking[node.Node] = node
		} else {
			p.keepOpen(aboutNode(node))
		}
	}
	for i := 0; len(lacking) > 0 && i < len(p.Model().Pods); i++ {
		pod := &p.Model().Pods[i]
		if len(pod.Disks) == 0 {
			continue
		}
		for _, object := range p.Model().Engine.Today(pod.Placed(), pod.Constraints()) {
			if node := lacking[object]; node != nil && (!node.Spec.Unschedulable || len(p.WaitingOn(node.Name)) > 0) {
				reportMissingDriver(p, node, p.Model().Record(pod.Workload))
				delete(lacking, object)
			}
		}
	}
}

func hasDriver(node *storagev1.CSINode) bool {
	return slices.ContainsFunc(node.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == inventory.CSIDriver })
}

func reportMissingDriver(p *ObjectPass, node *linked.Node, w *record.Workload) {
	f := aboutNode(node)
	f.Severity, f.BrokenNow = result.High, len(p.WaitingOn(node.Name)) > 0
	f.Summary = fmt.Sprintf("Node %s lacks the disk driver, so no disk attaches to it, and %s can land there.", node.Name, called(w))
	f.Evidence = []string{fmt.Sprintf("Its CSINode does not list %s.", inventory.CSIDriver)}
	register := result.Fix{
		Title: "Find out why the driver's pod does not run or register there, or replace the node",
		Commands: []string{p.Kubectl("kube-system", "get", "pods", "--selector=k8s-app=gcp-compute-persistent-disk-csi-driver",
			"--field-selector=spec.nodeName="+node.Name)},
	}
	const zoneLabel = "topology.gke.io/zone"
	if zone := node.Labels[zoneLabel]; zone != "" && node.Ref.Location != "" && zone != node.Ref.Location {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Its label %s says %s, and its VM is in %s. The driver cannot register beside that.",
			zoneLabel, zone, node.Ref.Location))
		register.Title = "Have whatever creates the node leave the label " + zoneLabel + " to the driver, and replace the node"
	}
	f.Fixes = []result.Fix{closeNode(p, node.Name, true), register}
	p.report(f)
}
