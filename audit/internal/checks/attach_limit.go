package checks

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var attachLimit = &Check{
	ID: "attach-limit", Group: attachments, Title: "A node is running out of attach slots",
	Doc: "A node's disks, with the boot disk and those being attached, reach 90% of the CSINode's limit or the machine's real one, in " +
		"all or for one disk type. Where the CSINode promises more than fits, the scheduler keeps sending pods that cannot start.",
	Severity: "high when the CSINode promises more than fits, or a pod is blocked; else low",
	Requires: sources{inventory.Nodes},
	Uses:     slices.Concat(sources{inventory.CSINodes, inventory.Volumes, inventory.Claims}, verdictUses, placementUses),
	Objects:  findFullNodes,
}

// usage is how full one limit is.
type usage struct {
	of         string
	used, room int
}

func (u usage) nearlyFull() bool { return u.used > 0 && u.used*10 >= u.room*9 }

func findFullNodes(p *ObjectPass) {
	promised := map[string]int{}
	for _, node := range p.CSINodes {
		for _, driver := range node.Spec.Drivers {
			if driver.Name == inventory.CSIDriver && driver.Allocatable != nil && driver.Allocatable.Count != nil {
				promised[node.Name] = int(*driver.Allocatable.Count)
			}
		}
	}
	all, wanted := p.Slots(), nodesWithoutASlot(p)
	for _, object := range p.Nodes {
		node := p.Node(object.Name)
		slots, promise := all[node], promised[node.Name]
		fullest := fullestLimit(p.Table.Limits(node.Machine), slots, promise)
		if !fullest.nearlyFull() && slots.LimitError == "" {
			continue
		}
		blocked := slots.LimitError != "" || fullest.used > fullest.room && slots.Pending > 0
		overpromised := fullest.nearlyFull() && promise > fullest.room
		f := at(result.Finding{Kind: "Node", Name: node.Name, Severity: result.Low, BrokenNow: blocked}, node.Target())
		f.Summary = fmt.Sprintf("Node %s (%s) uses %d of its %d slots for %s", node.Name, node.Machine.Type, fullest.used, fullest.room,
			strings.TrimSpace(fullest.of+" disks"))
		f.Evidence = []string{fmt.Sprintf("Beside its boot disk it has %d disks, %d of them still attaching.", len(slots.Disks), slots.Pending)}
		if slots.LimitError != "" {
			f.Evidence = append(f.Evidence, "The error: "+slots.LimitError)
		}
		switch {
		case !fullest.nearlyFull():
			f.Severity = result.High
			f.Summary = fmt.Sprintf("Compute Engine says that node %s (%s) has no slot left for a disk that a pod waits for.", node.Name, node.Machine.Type)
		case blocked:
			f.Severity, f.Summary = result.High, f.Summary+", and a pod waits for one."
		case wanted[object] && fullest.used >= fullest.room:
			f.Severity, f.BrokenNow, f.Summary = result.High, true, f.Summary+", and a pod cannot be scheduled for want of one."
		case overpromised:
			f.Severity, f.Summary = result.High, fmt.Sprintf("%s, but tells the scheduler that it has %d.", f.Summary, promise)
		default:
			f.Summary += "."
		}
		f.Fixes = slotFixes(p, node, fullest, blocked, overpromised)
		p.report(f)
	}
}

// nodesWithoutASlot returns those that could take a pod which the scheduler has long refused for its number of volumes.
func nodesWithoutASlot(p *ObjectPass) map[*corev1.Node]bool {
	nodes, refused := map[*corev1.Node]bool{}, map[*workload.Workload]bool{}
	for _, pod := range p.Pods {
		if verdict := storage.NotScheduled(pod); verdict != nil && strings.Contains(verdict.Message, "max volume count") &&
			p.waits(pod) && !p.fresh(verdict.LastTransitionTime.Time) {
			refused[p.Model().WorkloadOf(pod)] = true
		}
	}
	for i := 0; len(refused) > 0 && i < len(p.Model().Pods); i++ {
		if pod := &p.Model().Pods[i]; refused[pod.Workload] {
			for _, node := range p.Model().Engine.Today(pod.Placed(), pod.Constraints()) {
				nodes[node] = true
			}
		}
	}
	return nodes
}

func fullestLimit(limits []table.Limit, slots *linked.Slots, promise int) usage {
	fullest := usage{room: 1}
	if promise > 0 {
		fullest = usage{used: len(slots.Disks), room: promise}
	}
	for _, limit := range limits {
		if used, room := slots.Against(limit); used*fullest.room > fullest.used*room {
			fullest = usage{limit.Of, used, room}
		}
	}
	return fullest
}

func slotFixes(p *ObjectPass, node *linked.Node, fullest usage, blocked, overpromised bool) []result.Fix {
	var fixes []result.Fix
	if blocked || overpromised {
		fixes = append(fixes, closeNode(p, node.Name, blocked))
	}
	if overpromised {
		fixes = append(fixes, result.Fix{
			Title: "Tell the scheduler the real limit",
			Notes: []string{"The driver reads this label when it starts on the node. Give the pool's other nodes the label too."},
			Commands: []string{p.Kubectl("", "label", "--overwrite", "node", shell.Name(node.Name),
				fmt.Sprintf("node-restriction.kubernetes.io/gke-volume-attach-limit-override=%d", fullest.room))},
		})
	}
	spread := result.Fix{Title: "Spread the volumes over more nodes, or use a machine type with more slots"}
	if pool := node.Pool; pool != nil && pool.Autoscaled {
		spread.Notes = []string{"The autoscaler adds a node once the scheduler finds no slot, up to the pool's maximum."}
	} else if pool != nil && !pool.FromNodes && len(pool.Zones) > 0 {
		nodes := (len(pool.Nodes)+len(pool.Zones)-1)/len(pool.Zones) + 1
		spread.Notes = []string{"The command adds a node in each of the pool's zones, by today's count. Pods move there as they are replaced."}
		spread.Commands = []string{p.ResizePool(pool.Name, nodes)}
	}
	return append(fixes, spread)
}

// closeNode cordons a node and, if they are blocked, deletes the pods that wait there for a disk and that a controller makes again.
func closeNode(p *ObjectPass, node string, blocked bool) result.Fix {
	commands := []string{p.Kubectl("", "cordon", shell.Name(node))}
	for _, pod := range p.WaitingOn(node) {
		if blocked && len(pod.OwnerReferences) > 0 {
			commands = append(commands, p.Replace(pod.Namespace, "pod", pod.Name))
		}
	}
	return result.Fix{Title: "Keep new pods off the node, and replace any that wait there for a disk", Commands: slices.Compact(commands)}
}
