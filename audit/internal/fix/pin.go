package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	pins "github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const requiredPath = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"

// machines names what a pin allows.
func machines(pin migration.Pin) string {
	var names []string
	for _, family := range pin.Families {
		names = append(names, strings.ToUpper(family))
	}
	return words.List(append(names, pin.Types...))
}

// nodeChoice is a change to where a pod may run.
type nodeChoice struct {
	// required replaces its node affinity, unless it is nil.
	required *corev1.NodeSelector
	// selector holds the keys of its node selector that change. Nil removes one.
	selector map[string]*string
	// tolerations replaces its own, unless it is nil.
	tolerations []corev1.Toleration
}

// patch returns the change as a merge patch, under a path that is empty or ends in a dot.
func (c nodeChoice) patch(path string) []byte {
	fields := struct {
		Affinity     *corev1.Affinity    `json:"affinity,omitempty"`
		NodeSelector map[string]*string  `json:"nodeSelector,omitempty"`
		Tolerations  []corev1.Toleration `json:"tolerations,omitzero"`
	}{placement.Affinity(c.required), c.selector, c.tolerations}
	if path == "" {
		return shell.JSON(fields)
	}
	return nest(strings.TrimSuffix(path, "."), fields)
}

// merged returns one merge patch that does what both do.
func merged(patch, other []byte) []byte {
	both, _ := jsonpatch.MergeMergePatches(patch, other) // They are our own JSON.
	return both
}

// pinTo returns the fix that pins a workload. With replace, its present pin goes.
func (f *Fixer) pinTo(user int, pin migration.Pin, title string, replace bool) result.Fix {
	w := f.cluster.Workloads[user]
	if w.ComputeClass != "" {
		return f.narrowerClass(user, pin, title)
	}
	if replace {
		return f.Repin(w, title, pin.Conditions()...)
	}
	// A node selector is the plainest pin, and leaves the affinity alone. GKE's autoscaler lets an affinity for machines outweigh it.
	builtIn := patchable(w) && !w.Owner.Controlled()
	if builtIn && len(pin.Families) == 1 && len(pin.Types) == 0 && !namesMachines(w.Required) {
		return f.place(w, title, nodeChoice{selector: map[string]*string{placement.FamilyLabel: &pin.Families[0]}})
	}
	return f.Hold(w, title, pin.Conditions()...)
}

func namesMachines(required *corev1.NodeSelector) bool {
	return required != nil && slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(c corev1.NodeSelectorRequirement) bool {
			return slices.Contains(placement.MachineLabels, c.Key)
		})
	})
}

// Repin returns the fix that replaces a workload's pin. A node must then meet one of the conditions.
func (s Writer) Repin(w *record.Workload, title string, anyOf ...corev1.NodeSelectorRequirement) result.Fix {
	return s.place(w, title, repinned(w, anyOf...))
}

func repinned(w *record.Workload, anyOf ...corev1.NodeSelectorRequirement) nodeChoice {
	where := nodeChoice{required: pins.Narrow(w.Required, anyOf, placement.MachineLabels...), selector: map[string]*string{}}
	for _, key := range placement.MachineLabels {
		if _, set := w.NodeSelector[key]; set {
			where.selector[key] = nil
		}
	}
	return where
}

// Hold returns the fix that keeps a workload to the nodes that meet one of the conditions.
func (s Writer) Hold(w *record.Workload, title string, anyOf ...corev1.NodeSelectorRequirement) result.Fix {
	return s.place(w, title, nodeChoice{required: pins.Narrow(w.Required, anyOf)})
}

func (s Writer) place(w *record.Workload, title string, where nodeChoice) result.Fix {
	fix := result.Fix{Title: title, Workload: w.String(), Notes: []string{"This restarts its pods."}}
	path := kinds.PodPath(w.Kind) + "spec."
	switch {
	case w.Kind == workload.HubKind:
		placeNotebooks(&fix, w, where)
	case w.Owner.Controlled():
		s.placeThroughOperator(&fix, w, where)
	case !patchable(w):
		patchOf(&fix, w, where.patch(path))
		fix.Notes = []string{"A " + w.Kind + "'s affinity cannot be changed. " +
			"Add this to its manifest, then delete it and create it again, which restarts it."}
	default:
		fix.Patch = where.patch(path)
		if w.Rollout.NoPartition {
			// Without a partition, a deleted pod comes back from the old template while its siblings run it.
			fix.Patch = merged(fix.Patch, nest(partitionPath, 0))
		}
		patchOf(&fix, w, fix.Patch)
		fix.Commands, fix.Notes = []string{s.Patch(w.Namespace, w.Kind, w.Name, fix.Patch)}, rolloutNotes(w)
	}
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
	placeThroughHelm(&fix, w, where)
	return fix
}

func rolloutNotes(w *record.Workload) []string {
	notes := []string{"This restarts its pods."}
	switch rollout := w.Rollout; {
	case w.Kind == "CronJob":
		notes = []string{"This holds from its next run. It restarts no pod that is running now."}
	case rollout.OnDelete || w.Kind == "ReplicaSet":
		notes = []string{"It holds for each pod once you delete that pod, which restarts it."}
	case rollout.Partition > 0:
		notes = append(notes, fmt.Sprintf("Pods below its partition (%d) keep the old template, even when deleted, until that is lowered.", rollout.Partition))
	case rollout.Paused:
		notes = append(notes, "Its rollout is paused, so nothing changes until it is resumed.")
	case rollout.Surges && len(w.Volumes) > 0:
		notes = append(notes,
			"A rolling update hangs if the new pod needs a disk that the old one holds on another node. If so, scale it to zero and back.")
	}
	return notes
}

// yamlOf holds each patch as YAML. A fleet has many pins and few that differ, and converting one is slow.
var yamlOf sync.Map

func asYAML(patch json.RawMessage) string {
	text, ok := yamlOf.Load(string(patch))
	if !ok {
		converted, _ := yaml.JSONToYAML(patch) // The patch is our own JSON.
		text, _ = yamlOf.LoadOrStore(string(patch), string(converted))
	}
	return text.(string)
}
