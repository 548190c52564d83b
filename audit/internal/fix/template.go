package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// recreate is the patch that makes a Deployment stop its old pods before it starts new ones.
var recreate = []byte(`{"spec":{"strategy":{"rollingUpdate":null,"type":"Recreate"}}}`)

// patchWorkload adds a patch of the workload itself, or says where it belongs when another resource decides.
func (s Writer) patchWorkload(fix *result.Fix, w *record.Workload, patch []byte) {
	patchOf(fix, w, patch)
	switch {
	case w.Owner.Controlled():
		fix.Notes = append(fix.Notes, fmt.Sprintf("Its controller would revert a patch, so make this change in %s.", operator.Name(w.Owner)))
	case !patchable(w):
		fix.Notes = append(fix.Notes, fmt.Sprintf("%s cannot be changed in place. Make this change in its manifest, and create it again.", w))
	default:
		if fix.Commands = append(fix.Commands, s.Patch(w.Namespace, w.Kind, w.Name, patch)); len(fix.Commands) == 1 {
			fix.Patch = patch
		}
	}
	fix.Notes = append(fix.Notes, ownerNotes(w)...)
}

// patchable is false for a Job and a Pod, whose pod spec cannot be changed in place.
func patchable(w *record.Workload) bool {
	return w.Kind != "Job" && w.Kind != "Pod" && workload.Sources[w.Kind] != ""
}

// inTemplate puts a value under a path in the workload's pod template.
func inTemplate(w *record.Workload, path string, value any) []byte {
	return nest(kinds.PodPath(w.Kind)+path, value)
}

// Recreate returns the fix that gives a Deployment one pod at a time.
func (s Writer) Recreate(w *record.Workload) result.Fix {
	fix := result.Fix{
		Title: fmt.Sprintf("Let %s stop its old pod before it starts the new one", w),
		Notes: []string{"Each rollout then has a short gap. A rollout that hangs now goes on."},
	}
	patch := recreate
	if w.Replicas > 1 {
		fix.Title = fmt.Sprintf("Run one replica of %s, and stop its old pod before the new one starts", w)
		fix.Notes = append(fix.Notes, "For several replicas, use a StatefulSet, which gives each a disk of its own, or Filestore.")
		patch = merged(recreate, nest("spec.replicas", 1))
	}
	s.patchWorkload(&fix, w, patch)
	return fix
}

// Sharer is a workload whose pods must be on one node with others.
type Sharer struct {
	*record.Workload
	// Affinity is its required pod affinity, which a patch must keep.
	Affinity []corev1.PodAffinityTerm
	// Pods names its pods of today.
	Pods []string
	// Repels is set when its anti-affinity keeps it from a sharer. AntiAffinity then holds the terms that can stay.
	Repels       bool
	AntiAffinity []corev1.PodAffinityTerm
}

// KeepTogether returns the fix that gives the workloads' pods one label, and an affinity to it.
func (s Writer) KeepTogether(sharers []Sharer) result.Fix {
	fix := result.Fix{
		Title: "Keep the pods that share the disk on one node",
		Notes: []string{"This restarts them, and that node must have room for all of them."},
	}
	label := map[string]string{"same-node-as": strings.TrimRight(sharers[0].Name[:min(len(sharers[0].Name), 63)], ".-")}
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: label}}
	var restarts []string
	for _, w := range sharers {
		patch := merged(inTemplate(w.Workload, "metadata.labels", label),
			inTemplate(w.Workload, "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
				append(slices.Clip(w.Affinity), term)))
		if w.Repels {
			patch = merged(patch, inTemplate(w.Workload, "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", w.AntiAffinity))
			fix.Notes = append(fix.Notes, fmt.Sprintf("It drops the anti-affinity of %s that keeps them apart.", w.Workload))
		}
		// An old pod lacks the label, so it must not wait for a new one that may have gone elsewhere.
		switch {
		case w.Kind == "Deployment":
			patch = merged(patch, recreate)
		case w.Rollout.NoPartition || w.Rollout.Partition > 0:
			patch = merged(patch, nest(partitionPath, 0))
		}
		s.patchWorkload(&fix, w.Workload, patch)
		if len(w.Pods) > 0 && !w.Owner.Controlled() && slices.Contains([]string{"StatefulSet", "ReplicaSet", "DaemonSet"}, w.Kind) {
			restarts = append(restarts, s.Replace(w.Namespace, "pod", w.Pods...))
		}
	}
	if fix.Commands = append(fix.Commands, restarts...); len(sharers) > 1 {
		fix.Patch = nil // No one workload's patch is the fix.
	}
	return fix
}

// MoveToPool returns the fix that replaces a workload's node selector and affinity with one pool.
func (s Writer) MoveToPool(w *record.Workload, pool string, stuck []record.Wait) result.Fix {
	where := nodeChoice{selector: map[string]*string{}}
	for key := range w.NodeSelector {
		where.selector[key] = nil
	}
	if where.selector[placement.PoolLabel] = &pool; w.Required != nil {
		where.required = placement.Needs(placement.PoolLabel, pool)
	}
	fix := s.place(w, fmt.Sprintf("Send %s to pool %s, which can use its volumes", w, pool), where)
	fix.Notes = append(fix.Notes, "This replaces its node selector and required node affinity.")
	if len(stuck) > 0 && len(fix.Commands) > 0 {
		s.unstick(&fix, w, stuck)
	}
	return fix
}

// AvoidSeries returns the fix that keeps a workload off a series, and replaces its pod that is stuck there.
func (s Writer) AvoidSeries(w *record.Workload, series, stuck string) result.Fix {
	condition := corev1.NodeSelectorRequirement{Key: placement.FamilyLabel, Operator: corev1.NodeSelectorOpNotIn, Values: []string{series}}
	fix := s.Hold(w, fmt.Sprintf("Keep %s off %s", w, strings.ToUpper(series)), condition)
	fix.Notes = append(fix.Notes, "It needs another pool in the disk's zone.")
	s.unstick(&fix, w, []record.Wait{{Pod: stuck}})
	return fix
}

// KeepToZones returns the fix for a disk whose zones the scheduler does not know. Stuck holds the pods that wait in another.
func (s Writer) KeepToZones(volume *record.Volume, w *record.Workload, stuck []record.Wait) result.Fix {
	zones := words.List(volume.Zones)
	if !volume.NoAffinity && w != nil {
		fix := s.Hold(w, fmt.Sprintf("Keep %s to %s", w, zones), placement.In(corev1.LabelTopologyZone, volume.Zones...))
		if len(stuck) > 0 {
			s.unstick(&fix, w, stuck)
		}
		return fix
	}
	fix := s.CorrectAffinity(volume)
	switch {
	case len(stuck) == 0:
	case stuck[0].Pod != "" && w != nil && (w.Kind != "Pod" || w.Owner.Controlled()):
		fix.Commands = append(fix.Commands, s.deleteStuck(w, stuck))
	default:
		fix.Notes = append(fix.Notes, fmt.Sprintf("Then create the pod that waits on node %s again.", stuck[0].Node))
	}
	return fix
}
