package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var nodeTaintDrift = &Check{
	ID: "node-taint-drift", Group: nodes, Title: "A node lacks a taint that its VM declares",
	Doc: "A node lacks or contradicts a taint in its VM's kube-env metadata, so pods can run where they should not. Your own taints " +
		"count only while the pool declares them. Removed start-up taints and extra taints pass.",
	Severity: "medium",
	Requires: sources{inventory.Nodes}, Uses: sources{inventory.Instances, inventory.Recheck},
	Objects: findTaintDrift,
}

func findTaintDrift(p *ObjectPass) {
	for node := range settledNodes(p) {
		if node.VM == nil || replaced(node) {
			continue
		}
		f, pool := aboutNode(node), configured(node)
		restore := result.Fix{Title: "Put the taints back"}
		var lost []string
		for _, want := range node.VM.KubeTaints {
			same := func(taint corev1.Taint) bool { return taint.MatchTaint(&want) && taint.Value == want.Value }
			byGKE := (setByGKE(want.Key, usersTaints) || pool.AutoProvisioned && placement.OwnedByGKE(want.Key)) && (want.Key != corev1.LabelArchStable || !pool.NoArchTaint)
			if slices.ContainsFunc(node.Spec.Taints, same) || p.Options.Passing(want.Key) {
				continue
			}
			if !byGKE && !slices.ContainsFunc(pool.Taints, same) {
				p.unknownUnlessConfigured(node)
				continue
			}
			lost = append(lost, want.ToString())
			f.Evidence = append(f.Evidence, fmt.Sprintf("The VM declares %s, and the node does not have it.", want.ToString()))
			if want.Effect == corev1.TaintEffectNoExecute {
				restore.Title = "Put the taints back, once you know which pods that evicts"
				restore.Notes = append(restore.Notes, fmt.Sprintf("Warning: a NoExecute taint at once evicts every pod that does not tolerate it, past any disruption budget. "+
					"Drain the node first. If an agent removes %s on purpose, list it under startup_taints instead.", want.Key))
			}
		}
		if len(lost) == 0 {
			continue
		}
		restore.Commands = []string{p.Kubectl("", append([]string{"taint", "--overwrite", "node", shell.Name(node.Name), "--"}, lost...)...)}
		f.Severity, f.Summary, f.Fixes = result.Medium, fmt.Sprintf("Node %s lacks what its VM declares: %s.", node.Name, words.List(lost)), []result.Fix{restore}
		p.suspectNode(node, f)
	}
}
