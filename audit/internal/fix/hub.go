package fix

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// notebookValues returns a change as values for the JupyterHub chart.
func notebookValues(w *record.Workload, where nodeChoice) []byte {
	values := []byte("{}")
	if len(where.selector) > 0 {
		values = nest("singleuser.nodeSelector", where.selector)
	}
	if where.required != nil {
		values = merged(values, nest("singleuser.extraNodeAffinity.required", where.required.NodeSelectorTerms))
		// With "require" the chart adds a term of its own, which alone would admit a node.
		if w.Required != nil && slices.ContainsFunc(w.Required.NodeSelectorTerms, asksForUserNodes) {
			values = merged(values, nest("scheduling.userPods.nodeAffinity.matchNodePurpose", "prefer"))
		}
	}
	if where.tolerations != nil {
		values = merged(values, nest("singleuser.extraTolerations", where.tolerations))
	}
	return values
}

// placeNotebooks has no helm command, since the chart may be wrapped in another.
func placeNotebooks(fix *result.Fix, w *record.Workload, where nodeChoice) {
	fix.Values, fix.Notes = asYAML(notebookValues(w, where)), []string{
		fmt.Sprintf("Add these values to the JupyterHub chart in namespace %s, and upgrade its release. "+
			"They hold from each user's next login.", w.Namespace),
		"They add to singleuser.nodeSelector. A profile in singleuser.profileList with an affinity of its own needs the same change.",
		"singleuser.storage.dynamic.storageClass decides which disk new users get.",
	}
}

func asksForUserNodes(term corev1.NodeSelectorTerm) bool {
	return slices.ContainsFunc(term.MatchExpressions,
		func(c corev1.NodeSelectorRequirement) bool { return c.Key == "hub.jupyter.org/node-purpose" })
}
