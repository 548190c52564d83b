package fix

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// placeThroughOperator points the fix at the owner's resource, since the operator would revert a patch of the workload.
func (s Writer) placeThroughOperator(fix *result.Fix, w *record.Workload, where nodeChoice) {
	op, owner := operator.Of(w.Owner), operator.Name(w.Owner)
	fix.YAML = asYAML(where.patch(""))
	if op == nil {
		fix.Notes = append(fix.Notes, fmt.Sprintf(
			"Its controller would revert a patch. Change %s, wherever it takes a node affinity for its pods.", owner))
		return
	}
	fix.Notes = append(fix.Notes, fmt.Sprintf("The operator would revert a change to its pods. Set %s.affinity.nodeAffinity in %s.", op.PodPath, owner))
	patch := []byte("{}")
	if where.required != nil {
		patch = nodeChoice{required: where.required}.patch(op.PodPath + ".")
	}
	if rest := (nodeChoice{selector: where.selector, tolerations: where.tolerations}); len(rest.selector)+len(rest.tolerations) > 0 {
		patch = merged(patch, rest.patch(cmp.Or(op.SelectorPath, op.PodPath)+"."))
	}
	if !strings.Contains(op.PodPath, "[]") {
		resource, name := operator.Resource(w.Owner)
		patchOfOwner(fix, w, patch)
		fix.Commands = []string{s.Patch(w.Namespace, resource, name, patch)}
	}
	if op.Place != nil {
		edit := op.Place(w.Owner, where.patch(""))
		fix.Notes = append(fix.Notes, edit.Note)
		fix.Commands = []string{edit.Command(func(args ...string) string { return s.Kubectl(w.Namespace, args...) })}
	}
}

// ownerNotes says where a change must also be made for it to last.
func ownerNotes(w *record.Workload) []string {
	var notes []string
	if w.Owner == nil {
		return nil
	}
	if w.Owner.Helm != "" {
		notes = append(notes, "Helm release "+w.Owner.Helm+" owns it. Make the change in its values too, or an upgrade may undo it.")
	}
	if w.Owner.Argo != "" {
		notes = append(notes, "Argo CD application "+w.Owner.Argo+" owns it. Make the change in Git, or the next sync undoes it.")
	}
	if w.Owner.Flux != "" {
		notes = append(notes, "Flux "+w.Owner.Flux+" owns it. Make the change in Git, or the next reconciliation undoes it.")
	}
	return notes
}
