package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const partitionPath = "spec.updateStrategy.rollingUpdate.partition"

// mostNamed is the most stuck pods that a command names one by one.
const mostNamed = 10

func waitsOf(user int, waits []record.Wait) []record.Wait {
	return slices.DeleteFunc(slices.Clone(waits), func(wait record.Wait) bool { return wait.Workload != user })
}

// unstick adds the commands that replace pods that wait for a volume in vain, with pods of today's template.
func (s Writer) unstick(fix *result.Fix, w *record.Workload, stuck []record.Wait) {
	if !w.Owner.Controlled() {
		s.lowerPartition(fix, w, stuck)
		fix.Commands = append(fix.Commands, s.resume(fix, w)...)
	}
	if w.Kind == "Deployment" && !w.Owner.Controlled() {
		// Its old ReplicaSet would bring a deleted pod back, and keep the disk from the new one.
		fix.Commands = append(fix.Commands, s.scale(w, 0), s.scale(w, max(w.Replicas, 1)))
		return
	}
	if w.Kind == "StatefulSet" && fix.Patch != nil {
		fix.Notes = append(fix.Notes, "The pin alone does not replace a pod that never became ready.")
	}
	if !patchable(w) && !w.Owner.Controlled() {
		save := s.Kubectl(w.Namespace, "get", shell.Name(strings.ToLower(w.Kind)), shell.Name(w.Name), "-o", "yaml")
		fix.Commands = append(fix.Commands, shell.Step("Save it, then create it again with the new constraints", save))
		return
	}
	fix.Commands = append(fix.Commands, s.deleteStuck(w, stuck))
}

// deleteStuck passes over a pod that is gone, since some controllers remove it as soon as their template changes.
func (s Writer) deleteStuck(w *record.Workload, stuck []record.Wait) string {
	kind, names := "pod", []string{}
	if w.Kind == "CronJob" {
		kind = "job"
	}
	for _, wait := range stuck {
		names = append(names, cmp.Or(wait.Job, wait.Pod))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) <= mostNamed || kind == "job" || !patchable(w) {
		return s.Replace(w.Namespace, kind, names[:min(len(names), mostNamed)]...)
	}
	// Its pending pods hold nothing, so none is the worse for being made again.
	owned := fmt.Sprintf(`jsonpath={.items[?(@.metadata.ownerReferences[0].name==%q)].metadata.name}`, w.Name)
	list := s.Kubectl(w.Namespace, "get", "pods", "--field-selector=status.phase=Pending", "-o", owned)
	return list + " | xargs -r " + s.Replace(w.Namespace, "pod")
}

// lowerPartition keeps a StatefulSet from making a stuck pod again from its old template.
func (s Writer) lowerPartition(fix *result.Fix, w *record.Workload, stuck []record.Wait) {
	lowest := int(w.Rollout.Partition)
	for _, wait := range stuck {
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(wait.Pod, w.Name+"-")); err == nil {
			lowest = min(lowest, ordinal)
		}
	}
	switch {
	case lowest < int(w.Rollout.Partition):
		fix.Notes = append(fix.Notes, fmt.Sprintf(
			"The partition is lowered to %d. Pods from there up also get any other change that it was holding back.", lowest))
	case !w.Rollout.NoPartition || fix.Patch != nil: // A pin's patch sets the missing partition itself.
		return
	}
	fix.Commands = append(fix.Commands, s.Patch(w.Namespace, w.Kind, w.Name, nest(partitionPath, lowest)))
}

// release adds the commands without which a new template does not reach every pod.
func (s Writer) release(fix *result.Fix, w *record.Workload) {
	if w.Owner.Controlled() || len(fix.Commands) == 0 {
		return
	}
	if fix.Commands = append(fix.Commands, s.resume(fix, w)...); w.Rollout.Partition > 0 {
		fix.Notes = append(fix.Notes, "The last command lowers it to 0, which also rolls out any other change that it was holding back.")
		fix.Commands = append(fix.Commands, s.Patch(w.Namespace, w.Kind, w.Name, nest(partitionPath, 0)))
	}
}

// resume returns the command without which a paused Deployment starts pods only from its old template.
func (s Writer) resume(fix *result.Fix, w *record.Workload) []string {
	if !w.Rollout.Paused {
		return nil
	}
	fix.Notes = append(fix.Notes, fmt.Sprintf("The rollout of %s is resumed, with any other change that it was holding back.", w))
	return []string{s.Patch(w.Namespace, w.Kind, w.Name, nest("spec.paused", false))}
}

func (s Writer) scale(w *record.Workload, replicas int32) string {
	return s.Kubectl(w.Namespace, "scale", strings.ToLower(w.Kind), shell.Name(w.Name), "--replicas="+strconv.Itoa(int(replicas)))
}
