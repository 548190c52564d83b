package checks

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func aboutNode(node *linked.Node) result.Finding {
	return at(result.Finding{Kind: "Node", Name: node.Name}, node.Target())
}

// hidden reports whether Compute Engine may not show the node's VM, as with Autopilot. The node may be nil.
func hidden(p *ObjectPass, node *linked.Node) bool {
	return p.GKE != nil && p.GKE.Autopilot ||
		node != nil && (strings.HasPrefix(node.Name, "gk3-") || node.Labels["cloud.google.com/autopilot-managed-node"] == "true")
}

func leaving(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil ||
		slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "ToBeDeletedByClusterAutoscaler" })
}

func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// settledNodes yields the nodes that should agree with their VMs by now.
func settledNodes(p *ObjectPass) iter.Seq[*linked.Node] {
	return func(yield func(*linked.Node) bool) {
		for _, object := range p.Nodes {
			node := p.Node(object.Name)
			switch {
			case node.Ref.Name == "" || hidden(p, node):
			case leaving(object) || p.fresh(node.CreationTimestamp.Time) || node.VM != nil && p.fresh(node.VM.Created):
				p.keepOpen(aboutNode(node))
			case node.VM == nil && !p.Compute(node.Ref.Project).InstancesListed.Covers(node.Ref.Location):
				p.unknownUnlessGap(inventory.Instances, aboutNode(node), "the VMs are in a project or zone that was not listed", "")
			case !yield(node):
				return
			}
		}
	}
}

// replaced reports whether the node's VM is another one of the same name.
func replaced(node *linked.Node) bool {
	id, err := strconv.ParseUint(node.Annotations["container.googleapis.com/instance_id"], 10, 64)
	return err == nil && node.VM.ID != 0 && id != node.VM.ID
}

// Users put these keys on pools themselves, although they are under the names of GKE or Kubernetes.
var (
	usersLabels = []string{"cloud.google.com/compute-class", corev1.LabelNodeExcludeBalancers}
	usersTaints = []string{"cloud.google.com/compute-class", "cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible"}
)

// setByGKE tells GKE's own labels and taints from a user's, which count only while the pool declares them too.
func setByGKE(key string, users []string) bool {
	return placement.OwnedByGKE(key) && !slices.Contains(users, key) || key == "nvidia.com/gpu" || key == "google.com/tpu"
}

// configured returns the node's pool as GKE describes it, or an empty one.
func configured(node *linked.Node) inventory.Pool {
	if node.Pool == nil || node.Pool.FromNodes {
		return inventory.Pool{}
	}
	return node.Pool.Pool
}

// unknownUnlessConfigured is for a node that lacks a user's label or taint. Only its pool's config tells whether that was meant.
func (p *ObjectPass) unknownUnlessConfigured(node *linked.Node) {
	if node.Pool != nil && node.Pool.FromNodes {
		p.unknown(aboutNode(node), "a node lacks what its VM declares, and its pool's config was not read", "")
	}
}

func (p *ObjectPass) suspectNode(node *linked.Node, f result.Finding) {
	p.suspect(record.Draft{Finding: f}, inventory.Suspect{Nodes: []string{node.Name}, Instances: []inventory.Ref{node.Ref}})
}
