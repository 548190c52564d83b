package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var placementSetByHand = &Check{
	ID: "placement-set-by-hand", Group: nodes, Title: "A workload needs a node label that was set by hand",
	Doc: "A workload needs a label that no pool declares and only some of a pool's nodes have, so an upgrade or a repair loses it. " +
		"Labels of an agent such as Node Feature Discovery pass, as do DaemonSets and pods that nothing would create again.",
	Severity: "high",
	Requires: sources{inventory.Nodes}, Uses: slices.Concat(sources{inventory.Claims, inventory.Volumes}, placementUses),
	Predicts: true,
	Objects:  findSetByHand,
}

// agentDomains holds the domains under which agents label nodes by what they find there, so that nodes of one pool may differ.
var agentDomains = []string{"node.kubernetes.io", "nvidia.com", "amd.com", "intel.com", "kubevirt.io", "karpenter.sh", "karpenter.k8s.gcp"}

func setByAgent(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	under := func(agent string) bool { return domain == agent || strings.HasSuffix(domain, "."+agent) }
	return prefixed && (strings.HasPrefix(domain, "topology.") || slices.ContainsFunc(agentDomains, under))
}

// handLabel is a label that only some nodes have, in each of the pools where it is found.
type handLabel struct {
	key, value string
	nodes      []string
	pools      []*placement.Pool
}

func (l *handLabel) String() string { return l.key + "=" + l.value }

// handLabels tells labels set by hand from those that an agent will set again.
type handLabels struct {
	*ObjectPass
	known map[*placement.Undeclared]*handLabel
	// settled counts each pool's nodes that an agent has had time to label.
	settled map[*placement.Pool]int
}

func (h *handLabels) hadTime(node *corev1.Node) bool {
	ready := readiness(node)
	return !h.fresh(node.CreationTimestamp.Time, ready.LastTransitionTime.Time) && !leaving(node) &&
		ready.Status != corev1.ConditionFalse && ready.Status != corev1.ConditionUnknown
}

// of returns nil for a label that no node has, or that may come back on a new node.
func (h *handLabels) of(needed *placement.Undeclared) *handLabel {
	label, ok := h.known[needed]
	if !ok {
		label = h.judge(needed)
		h.known[needed] = label
	}
	return label
}

func (h *handLabels) judge(needed *placement.Undeclared) *handLabel {
	key := needed.Condition.Key
	if len(needed.Nodes) == 0 || setByAgent(key) {
		return nil
	}
	label, labelled := &handLabel{key: key, value: needed.Nodes[0].Labels[key]}, map[*placement.Pool]int{}
	for _, node := range needed.Nodes {
		pool := h.Node(node.Name).Pool
		if pool == nil {
			return nil // Whatever made the node may label the next.
		}
		if !slices.Contains(label.pools, pool) {
			label.pools = append(label.pools, pool)
		}
		if label.nodes = append(label.nodes, node.Name); h.hadTime(node) {
			labelled[pool]++
		}
	}
	if slices.ContainsFunc(label.pools, func(pool *placement.Pool) bool { return labelled[pool] == h.settled[pool] }) {
		return nil
	}
	return label
}

// in returns the labels set by hand, or nil unless each of the ways to place a pod needs one.
func (h *handLabels) in(ways [][]*placement.Undeclared) []*handLabel {
	var labels []*handLabel
	for _, way := range ways {
		found := false
		for _, needed := range way {
			label := h.of(needed)
			if found = found || label != nil; label != nil && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
		if !found {
			return nil
		}
	}
	return labels
}

func findSetByHand(p *ObjectPass) {
	hand := &handLabels{ObjectPass: p, known: map[*placement.Undeclared]*handLabel{}, settled: map[*placement.Pool]int{}}
	for _, pool := range p.Pools {
		for _, node := range pool.Nodes {
			if hand.hadTime(node) {
				hand.settled[pool]++
			}
		}
	}
	model := p.Model()
	needs := model.Engine.LabelNeeds()
	for _, w := range model.Workloads {
		selects := len(w.Spec.NodeSelector) > 0 || placement.Required(w.Spec) != nil
		if !selects || w.Kind == "DaemonSet" || w.Kind == "Pod" && !w.Owner().Controlled() {
			continue
		}
		ways, placed := needs.Of(w.Meta.Namespace, w.Spec)
		if ways == nil {
			continue
		}
		user := model.Record(w)
		switch f, labels := aboutWorkload(user), hand.in(ways); {
		case !placed || labels == nil:
			p.keepOpen(f) // Losing the labelled nodes, or labelling the others too, fixes nothing.
		case p.GKE == nil:
			p.unknown(f, "it needs a label that only some of a pool's nodes have, and the pools' config was not read",
				"Check that a node pool declares the label.")
		default:
			p.report(setByHand(p, f, user, labels))
		}
	}
}

func setByHand(p *ObjectPass, f result.Finding, user *record.Workload, labels []*handLabel) result.Finding {
	var keys []string
	var targets []*placement.Target
	for _, label := range labels {
		keys = append(keys, label.key)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s is only on %s.", label, words.List(label.nodes)))
		for _, pool := range label.pools {
			targets = append(targets, &placement.Target{Pool: pool.Name, Machine: pool.Machine})
		}
	}
	f = at(f, targets...)
	f.Severity = result.High
	f.Summary = fmt.Sprintf("%s needs the node label %s, which no pool declares. Once an upgrade or a repair replaces the nodes that have it, "+
		"its pods stay pending.", called(user), names(labels))
	if declare := declareLabels(p, labels); declare.Commands != nil {
		f.Fixes = append(f.Fixes, declare)
	}
	f.Fixes = append(f.Fixes, p.SelectPools(user, f.NodePools, keys))
	return f
}

// reserved reports whether a key is under Kubernetes' own names, such as node-role.kubernetes.io, which a node may not give itself.
func reserved(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && (strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io"))
}

// declareLabels leaves out a pool that gives a key another value, which other workloads may need.
func declareLabels(p *ObjectPass, labels []*handLabel) result.Fix {
	fix := result.Fix{
		Title: "Declare " + names(labels) + " on the pool",
		Notes: []string{"Every node of the pool gets it. gcloud replaces all of a pool's labels, so the command repeats the others. " +
			"In Terraform, that is node_config.labels."},
	}
	wanted := map[*placement.Pool]map[string]string{}
	for _, label := range labels {
		for _, pool := range label.pools {
			if _, taken := pool.Labels[label.key]; taken || reserved(label.key) {
				continue
			}
			if wanted[pool] == nil {
				wanted[pool] = map[string]string{}
				maps.Copy(wanted[pool], pool.Labels)
				maps.DeleteFunc(wanted[pool], func(key, _ string) bool { return setByGKE(key, usersLabels) })
			}
			wanted[pool][label.key] = label.value
		}
	}
	for pool, all := range wanted {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(all)) {
			pairs = append(pairs, key+"="+all[key])
		}
		fix.Commands = append(fix.Commands, p.NodePools("update", pool.Name, "--node-labels="+strings.Join(pairs, ",")))
	}
	slices.Sort(fix.Commands)
	return fix
}

func aboutWorkload(w *record.Workload) result.Finding {
	return result.Finding{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Workload: w.String(), Owner: w.Owner.String()}
}
