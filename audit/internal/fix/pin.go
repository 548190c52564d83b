package fix

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const requiredPath = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"

// templatePaths gives the pod spec's place in each kind whose template can be changed.
var templatePaths = map[string]string{
	"StatefulSet": "spec.template.spec", "Deployment": "spec.template.spec", "ReplicaSet": "spec.template.spec",
	"DaemonSet": "spec.template.spec", "CronJob": "spec.jobTemplate.spec.template.spec",
}

// pin holds a workload to whole families, and to single machine types where the size matters.
type pin struct {
	families, types []string
	// classes names the ComputeClasses that create nodes in the workload's reach.
	classes []string
	// fix is the plain fix, which all the workload's findings share.
	fix *result.Fix
}

// pinKey names a workload's pin after a move between two kinds of disk, or with neither, today's.
type pinKey struct {
	workload int
	from, to table.Disk
}

func (p *pin) String() string {
	var names []string
	for _, family := range p.families {
		names = append(names, strings.ToUpper(family))
	}
	return List(append(names, p.types...))
}

func (f *Fixer) todaysPin(user int) *pin {
	found, ok := f.pins[pinKey{workload: user}]
	if !ok {
		found = f.pinFor(user, func(volume *record.Volume) *record.Volume { return volume })
		f.pins[pinKey{workload: user}] = found
	}
	return found
}

// pinFor finds the machines in the workload's reach that attach all its disks, as they would be after a change.
// It returns nil unless that leaves each of its pods somewhere to run.
func (f *Fixer) pinFor(user int, after func(*record.Volume) *record.Volume) *pin {
	var volumes []*record.Volume
	reaches := map[int]bool{}
	for volume, use := range f.usesOf(user) {
		// A disk of unknown type cannot be pinned for, and must not block the pin for the others.
		if volume = after(volume); volume.Disk.Type != "" {
			volumes = append(volumes, volume)
		}
		reaches[use.Reach] = true
	}
	answers := map[table.Machine]bool{}
	attaches := func(machine table.Machine) bool {
		if _, ok := answers[machine]; !ok {
			answers[machine] = machine.Type != "" && !slices.ContainsFunc(volumes, func(volume *record.Volume) bool {
				return f.cluster.Judge.Volume(f.Key.Project, volume, machine).Answer != table.Yes
			})
		}
		return answers[machine]
	}
	var targets []*placement.Target
	spoiled := map[string]bool{}
	for reach := range reaches {
		for _, target := range f.cluster.Reaches[reach].Targets {
			targets = append(targets, target)
			if !attaches(target.Machine) {
				spoiled[target.Machine.Series()], spoiled[target.Machine.Type] = true, true
			}
		}
	}
	families, types, classes := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, target := range targets {
		if strings.HasPrefix(target.Creator, placement.ClassCreator) {
			classes[target.Creator] = true
		}
		switch machine := target.Machine; {
		case !spoiled[machine.Series()] && attaches(table.Machine{Type: machine.Series()}):
			families[machine.Series()] = true
		case !spoiled[machine.Type] && machine.Shape() != "":
			types[machine.Type] = true
		}
	}
	for reach := range reaches {
		if !slices.ContainsFunc(f.cluster.Reaches[reach].Targets, func(target *placement.Target) bool {
			return !target.Unknown && (families[target.Machine.Series()] || types[target.Machine.Type])
		}) {
			return nil
		}
	}
	if len(reaches) == 0 {
		return nil
	}
	return &pin{families: slices.Sorted(maps.Keys(families)), types: slices.Sorted(maps.Keys(types)), classes: slices.Sorted(maps.Keys(classes))}
}

func (p *pin) conditions() []corev1.NodeSelectorRequirement {
	var conditions []corev1.NodeSelectorRequirement
	if len(p.families) > 0 {
		conditions = append(conditions, placement.In(placement.FamilyLabel, p.families...))
	}
	if len(p.types) > 0 {
		conditions = append(conditions, placement.In(corev1.LabelInstanceTypeStable, p.types...))
	}
	return conditions
}

// narrowed returns the affinity that needs one of the conditions besides all that it needed before.
// A merge patch replaces the list of terms, so the old ones are repeated.
func narrowed(required *corev1.NodeSelector, anyOf []corev1.NodeSelectorRequirement) *corev1.NodeSelector {
	terms := []corev1.NodeSelectorTerm{{}}
	if required != nil {
		// An empty term matches nothing. With a condition added it would start to match.
		terms = slices.DeleteFunc(slices.Clone(required.NodeSelectorTerms), func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchExpressions)+len(term.MatchFields) == 0
		})
	}
	held := new(corev1.NodeSelector)
	for _, term := range terms {
		for _, condition := range anyOf {
			held.NodeSelectorTerms = append(held.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: append(slices.Clone(term.MatchExpressions), condition), MatchFields: term.MatchFields,
			})
		}
	}
	return held
}

func (f *Fixer) pinFix(w *record.Workload, p *pin, stuck []record.Wait) result.Fix {
	if p.fix == nil {
		fix := f.Hold(w, fmt.Sprintf("Pin %s to %s", w, p), p.conditions()...)
		for _, class := range p.classes {
			fix.Notes = append(fix.Notes, fmt.Sprintf("%s chooses its new nodes. If GKE refuses the pin beside that, or creates no node for it, "+
				"select a class that lists only %s and sets whenUnsatisfiable: DoNotScaleUp.", class, p))
		}
		p.fix = &fix
	}
	fix := *p.fix
	if len(stuck) > 0 {
		fix.Title = fmt.Sprintf("End the outage: pin %s to %s and replace its stuck pod", w, p)
		fix.Commands, fix.Notes = slices.Clone(fix.Commands), slices.Clone(fix.Notes)
		f.unstick(&fix, w, stuck)
		if w.Kind == "StatefulSet" {
			fix.Notes = append(fix.Notes, "A StatefulSet does not replace a pod that never became ready, so the pin alone leaves it stuck.")
		}
	}
	return fix
}

// Hold returns the fix that keeps a workload to the nodes that meet one of the conditions.
func (s Shell) Hold(w *record.Workload, title string, anyOf ...corev1.NodeSelectorRequirement) result.Fix {
	required := narrowed(w.Required, anyOf)
	fix := result.Fix{Title: title, Notes: []string{"This restarts its pods."}}
	path := templatePaths[w.Kind]
	switch {
	case w.Owner.Controlled():
		s.holdThroughOperator(&fix, w, required)
	case path == "":
		spec := "spec."
		if w.Kind == "Job" {
			spec = "spec.template.spec."
		}
		fix.YAML = asYAML(nest(spec+requiredPath, required))
		fix.Notes = []string{fmt.Sprintf("A %s's affinity cannot be changed. Add this to its manifest, then delete it and create it again, which restarts it.", w.Kind)}
	default:
		fix.Patch = nest(path+"."+requiredPath, required)
		if w.Rollout.NoPartition {
			// Without a partition, a deleted pod comes back from the old template while its siblings run it.
			fix.Patch, _ = jsonpatch.MergeMergePatches(fix.Patch, nest(partitionPath, 0)) // Both are our own JSON.
		}
		fix.YAML, fix.Commands = asYAML(fix.Patch), []string{s.Patch(w.Namespace, w.Kind, w.Name, fix.Patch)}
		fix.Notes = rolloutNotes(w)
	}
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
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
		notes = append(notes, fmt.Sprintf("Pods below its partition (%d) keep the old template, even when deleted, until you lower it.", rollout.Partition))
	case rollout.Paused:
		notes = append(notes, "Its rollout is paused, so nothing changes until you resume it.")
	case rollout.Surges && len(w.Volumes) > 0:
		notes = append(notes, "A rolling update hangs if the new pod needs a disk that the old one holds on another node. If so, scale it to zero and back.")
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
