package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var nodeLabelDrift = &Check{
	ID: "node-label-drift", Group: nodes, Title: "A node lacks a label that its VM declares",
	Doc: "A node lacks or contradicts a label in its VM's kube-labels metadata, which GKE applies only when it joins or reboots. Your " +
		"own labels count only while the pool declares them. Extra labels pass.",
	Severity: "medium",
	Requires: sources{inventory.Nodes}, Uses: sources{inventory.Instances, inventory.Recheck},
	Objects: findLabelDrift,
}

func findLabelDrift(p *ObjectPass) {
	for node := range settledNodes(p) {
		if node.VM == nil || replaced(node) {
			continue
		}
		f := aboutNode(node)
		if node.VM.KubeLabels == nil {
			p.unknown(f, "the VM has no kube-labels metadata that can be read", "")
		}
		var lost []string
		for _, key := range slices.Sorted(maps.Keys(node.VM.KubeLabels)) {
			want := node.VM.KubeLabels[key]
			have, present := node.Labels[key]
			inPool, declared := configured(node).Labels[key]
			if present && have == want || declared && inPool != want {
				continue
			}
			if !declared && !setByGKE(key, usersLabels) {
				p.unknownUnlessConfigured(node)
				continue
			}
			lost = append(lost, key+"="+want)
			if present {
				f.Evidence = append(f.Evidence, fmt.Sprintf("The VM declares %s=%s, and the node has the value %q.", key, want, have))
			} else {
				f.Evidence = append(f.Evidence, fmt.Sprintf("The VM declares %s=%s, and the node has no such label.", key, want))
			}
		}
		if len(lost) == 0 {
			continue
		}
		f.Severity, f.Summary = result.Medium, fmt.Sprintf("Node %s lacks what its VM declares: %s.", node.Name, words.List(lost))
		relabel := p.Kubectl("", append([]string{"label", "--overwrite", "node", shell.Name(node.Name), "--"}, lost...)...)
		f.Fixes = []result.Fix{{Title: "Put the labels back", Commands: []string{relabel}}}
		p.suspectNode(node, f)
	}
}
