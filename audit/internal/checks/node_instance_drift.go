package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var nodeInstanceDrift = &Check{
	ID: "node-instance-drift", Group: nodes, Title: "A node's VM is gone, or is another VM",
	Doc: "The VM in a node's providerID does not exist, or has another instance id than the node's annotation. Nodes that are joining or " +
		"leaving, and Autopilot's, are left out. A live run reads both again first.",
	Severity: "high",
	Requires: sources{inventory.Nodes}, Uses: sources{inventory.Instances, inventory.Recheck},
	Objects: findInstanceDrift,
}

func findInstanceDrift(p *ObjectPass) {
	for node := range settledNodes(p) {
		f := aboutNode(node)
		f.Severity = result.High
		switch {
		case node.VM == nil && !p.fresh(readiness(node.Node).LastTransitionTime.Time):
			f.Summary = fmt.Sprintf("The VM of node %s no longer exists.", node.Name)
			f.Evidence = []string{fmt.Sprintf("A complete listing of %s has no VM %s.", node.Ref.Location, node.Ref.Name)}
			f.Fixes = []result.Fix{{Title: "Delete the Node, so that its pods and disks are released", Commands: []string{p.Kubectl("", "delete", "node", shell.Name(node.Name))}}}
		case node.VM != nil && replaced(node):
			f.Summary = fmt.Sprintf("Node %s still describes an earlier VM of the same name.", node.Name)
			f.Evidence = []string{fmt.Sprintf("The node has instance id %s, and the VM has %d.", node.Annotations["container.googleapis.com/instance_id"], node.VM.ID)}
			f.Fixes = []result.Fix{{
				Title: "Drain the node and let its VM register again", Notes: []string{"This restarts the node's pods elsewhere."},
				Commands: []string{
					p.Kubectl("", "drain", shell.Name(node.Name), "--ignore-daemonsets"),
					p.Kubectl("", "delete", "node", shell.Name(node.Name)),
					shell.Compute("instances reset", node.Ref),
				},
			}}
		default:
			continue
		}
		p.suspectNode(node, f)
	}
}
