package fix

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// holdThroughOperator points the fix at the owner's resource, since the operator would revert a patch of the workload.
func (s Shell) holdThroughOperator(fix *result.Fix, w *record.Workload, required *corev1.NodeSelector) {
	resource, name := operator.Resource(w.Owner)
	op := operator.Of(w.Owner)
	fix.YAML, fix.Commands = asYAML(nest(requiredPath, required)), []string{s.edit(w)}
	if op == nil {
		fix.Notes = append(fix.Notes, fmt.Sprintf("Its controller would revert a patch. Change %s, wherever it takes a node affinity for its pods.", operator.Name(w.Owner)))
		return
	}
	fix.Notes = append(fix.Notes, fmt.Sprintf("The operator would revert a patch. Set %s.affinity.nodeAffinity in %s.", op.PodPath, operator.Name(w.Owner)))
	fix.Notes = append(fix.Notes, operator.PinNotes(w.Owner)...)
	if !strings.Contains(op.PodPath, "[]") {
		patch := nest(op.PodPath+"."+requiredPath, required)
		fix.YAML, fix.Commands = asYAML(patch), []string{s.Patch(w.Namespace, resource, name, patch)}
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

// pauses returns the commands that keep GitOps tools and operators from starting the workload again,
// and those that let them go on.
func (s Shell) pauses(w *record.Workload) (pause, resume, notes []string) {
	if w.Owner == nil {
		return nil, nil, nil
	}
	if application := w.Owner.Argo; application != "" {
		// An application outside Argo CD's own namespace is tracked as NAMESPACE_NAME.
		pause = append(pause, shellescape.QuoteCommand([]string{"argocd", "app", "set", strings.Replace(application, "_", "/", 1), "--sync-policy", "none"}))
		notes = append(notes, "Put the sync policy of Argo CD application "+application+" back once Git holds the change.")
	}
	if kind, name, ok := strings.Cut(w.Owner.Flux, " "); ok {
		notes = append(notes, "Suspend Flux first, in the namespace of its resource: "+shellescape.QuoteCommand([]string{"flux", "suspend", kind, name}))
	}
	if !w.Owner.Controlled() {
		return pause, resume, notes
	}
	op := operator.Of(w.Owner)
	if op == nil || op.Pause == "" {
		return pause, resume, append(notes, fmt.Sprintf("Pause whatever runs %s first, or it starts the pods again. If it has its own way to move data, prefer that.", operator.Name(w.Owner)))
	}
	resource, name := operator.Resource(w.Owner)
	return append(pause, s.Patch(w.Namespace, resource, name, []byte(op.Pause))), []string{s.Patch(w.Namespace, resource, name, []byte(op.Resume))},
		append(notes, fmt.Sprintf("For claims made later, set %s in %s.", op.ClassPath, operator.Name(w.Owner)))
}
