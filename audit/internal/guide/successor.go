package guide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// This file decides whether a successor can take over: it must run, and have or grow to the nodes that the pods need.

// noteSuccessor takes the old pool as it is, and the successor if that exists.
func (p *Pool) noteSuccessor(index *linked.Index, engine *placement.Engine, old, next *placement.Pool) {
	pools := []*placement.Pool{old}
	if next == nil {
		next = &placement.Pool{Pool: p.To, Machine: p.machine()}
	} else {
		pools = append(pools, next)
		if next.Failing() || next.Status == "PROVISIONING" {
			p.notRunning = next.Status
		}
		for i, zone := range next.Zones {
			if most := next.MostNodes(zone); i == 0 || most < p.mostNodes {
				p.mostNodes = most
			}
		}
	}
	had, has := int64(index.Table.Size(table.Machine{Type: p.From.MachineType}).VCPUs), int64(index.Table.Size(p.machine()).VCPUs)
	for _, zone := range old.Zones {
		nodes := int64(len(inZone(old.Nodes, zone)))
		// Requests understate what pods use, so the vCPUs that the pool has today count too.
		if had > 0 && has > 0 {
			nodes = divideUp(nodes*had, has)
		}
		p.needsNodes = max(p.needsNodes, nodes, nodesForPods(index, engine.Asks, pools, zone, engine.Allocatable(next)))
	}
}

func inZone(nodes []*corev1.Node, zone string) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return placement.ZoneOf(node) != zone })
}

// nodesForPods returns how many nodes take the pods that some pools run in a zone.
func nodesForPods(index *linked.Index, asks *placement.Asks, pools []*placement.Pool, zone string, allocatable placement.Load) int64 {
	var loads []placement.Load
	daemons, apart := map[string]placement.Load{}, map[string]int64{}
	var least int64
	for _, pod := range index.Pods {
		node := index.Node(pod.Spec.NodeName)
		if node == nil || !slices.Contains(pools, node.Pool) || workload.Finished(pod) || placement.ZoneOf(node.Node) != zone {
			continue
		}
		controller, kind := pod.Namespace, ""
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			controller, kind = controller+"/"+owner.Name, owner.Kind
		}
		if kind == "DaemonSet" {
			daemons[controller] = asks.LoadOf(&pod.Spec)
			continue
		}
		loads = append(loads, asks.LoadOf(&pod.Spec))
		if kind != "" && pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil {
			apart[controller]++
			least = max(least, apart[controller])
		}
	}
	for _, load := range daemons {
		allocatable = allocatable.Plus(load, -1)
	}
	return max(least, placement.NodesFor(loads, allocatable))
}

// whyShort is empty unless the successor exists, and cannot get the nodes that it needs.
func (p *Pool) whyShort() string {
	if !p.Exists || p.nodes < 0 || p.mostNodes >= p.needsNodes {
		return ""
	}
	return fmt.Sprintf("In a zone it can have %d open nodes, and needs %d to take over from %s.", p.mostNodes, p.needsNodes, p.From.Name)
}
