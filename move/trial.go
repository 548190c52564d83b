package move

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// try is a rule that has the server try, once, all that switching some volumes will create and change.
// The server looks for a name last, so a dry run that fails only because the name is taken has passed every policy.
func (m *move) try(key string, volumes []*volume) func() *Step {
	return func() *Step {
		if key = "tried " + key; m.Done[key] {
			return nil
		}
		var writes []Write
		var claims []*corev1.PersistentVolumeClaim
		for _, v := range filter(volumes, (*volume).mustSwitch) {
			pv := v.pv(toward(m, v.latest(), v.PV))
			if m.forward && v.latest() == v.PV {
				pv = v.newVolume(v.copyName())
				writes = append(writes, create(pv))
			} else if !m.forward && v.lacksAffinity() {
				writes = append(writes, Write{Method: Create, Key: keyOf(pv), Body: m.successorOf(pv)})
			}
			if pv == nil || v.note.Last == nil {
				continue
			}
			if w, name := v.replica(); w != nil && !slices.ContainsFunc(writes, func(write Write) bool { return write.Key == Key{Pods, m.namespace, name} }) {
				writes = append(writes, create(w.placeholder(name)))
			}
			claims = append(claims, v.newClaim(pv))
			if writes = append(writes, create(v.newClaim(pv))); v.claim != nil && !leaving(v.claim) {
				writes = append(writes, against(Delete, v.claim))
			}
		}
		for _, class := range m.record.Classes {
			if m.forward && get[*storagev1.StorageClass](m.State, classes, "", class.Name) == nil {
				writes = append(writes, create(class))
			}
		}
		for _, w := range m.workloads {
			writes = append(writes, w.trials()...)
		}
		step := &Step{Once: key}
		for _, write := range writes {
			step.Actions = append(step.Actions, dryRun(write))
		}
		return cmp.Or(stop(m.quotaBlockers(claims)), step)
	}
}

func (w *workload) trials() (writes []Write) {
	if w.object.GetUID() == "" || leaving(w.object) {
		return nil // It is being made again.
	}
	if step := w.repin(); step != nil {
		// Its controller creates the pods, and a policy may let that do what it refuses to a person.
		pod := create(w.podLike(w.Name+"-trial", w.goalPin()))
		pod.Control = encode(w.podLike(pod.Name, pin.Of(w.spec)))
		writes = append(writes, step.Actions[0].(Write), pod)
	}
	if w.templatesChange() || w.m.record.InTurn {
		remove := against(Delete, w.set)
		remove.Orphan = true
		writes = append(writes, Write{Method: Create, Key: keyOf(w.set), Body: w.m.successorOf(w.set)}, remove)
	}
	return writes
}

// quotaBlockers stands in for the server, whose dry run counts a claim and its successor both.
func (m *move) quotaBlockers(claims []*corev1.PersistentVolumeClaim) (blockers moveplan.Blockers) {
	if len(claims) == 0 {
		return nil
	}
	more := map[corev1.ResourceName]int64{}
	count := func(claim *corev1.PersistentVolumeClaim, sign int64) {
		for _, prefix := range []string{"", ptr.Deref(claim.Spec.StorageClassName, "") + ".storageclass.storage.k8s.io/"} {
			more[corev1.ResourceName(prefix)+corev1.ResourcePersistentVolumeClaims] += sign
			more[corev1.ResourceName(prefix)+corev1.ResourceRequestsStorage] += sign * claim.Spec.Resources.Requests.Storage().Value()
		}
	}
	for _, claim := range claims {
		if count(claim, 1); m.claims()[claim.Name] != nil {
			count(m.claims()[claim.Name], -1)
		}
	}
	for _, quota := range list[*corev1.ResourceQuota](m.State, quotas, m.namespace) {
		for name, hard := range quota.Spec.Hard {
			if used := quota.Status.Used[name]; more[name] > 0 && used.Value()+more[name] > hard.Value() {
				blockers.Addf("ResourceQuota %s allows %s of %s, and the new claims bring it to %s. Raise it.",
					quota.Name, &hard, name, resource.NewQuantity(used.Value()+more[name], hard.Format))
			}
		}
	}
	return blockers
}
