package fix

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	pins "github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// SelectPools returns the fix that has a workload select pools in place of the labels with these keys.
func (s Writer) SelectPools(w *record.Workload, pools, keys []string) result.Fix {
	inPools := []corev1.NodeSelectorRequirement{placement.In(placement.PoolLabel, pools...)}
	where := nodeChoice{required: pins.Narrow(w.Required, inPools, keys...), selector: map[string]*string{}}
	for _, key := range keys {
		if _, set := w.NodeSelector[key]; set {
			where.selector[key] = nil
		}
	}
	return s.place(w, fmt.Sprintf("Have %s select pool %s in place of the label", w, words.List(pools)), where)
}

// OffHostNetwork returns the fix that gives a workload's pods a network of their own.
func (s Writer) OffHostNetwork(w *record.Workload) result.Fix {
	fix := result.Fix{Title: "Take " + w.String() + " off the host network"}
	patchOf(&fix, w, inTemplate(w, "spec.hostNetwork", false))
	switch {
	case w.Owner.Controlled():
		fix.Notes = []string{"Its controller would revert a patch. Set this for its pods in " + operator.Name(w.Owner) + "."}
	case !patchable(w):
		fix.Notes = []string{"A " + w.Kind + "'s network cannot be changed. Set this in its pod spec, then delete it and create it again."}
	default:
		fix.Patch = inTemplate(w, "spec.hostNetwork", false)
		fix.Commands = []string{s.Patch(w.Namespace, w.Kind, w.Name, fix.Patch)}
		fix.Notes = rolloutNotes(w)
	}
	fix.Notes = append(fix.Notes, "If it needs the node's network, give it credentials through a projected token instead.")
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
	return fix
}
