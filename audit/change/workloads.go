package change

import (
	"iter"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// mostReplicas keeps a mistyped count from filling the memory. A cluster takes no more pods of one kind.
const mostReplicas = 65_000

func replicasOf(set *appsv1.StatefulSet) int32 { return ptr.Deref(set.Spec.Replicas, 1) }

// claimsOfReplicas yields the claims of a StatefulSet's first replicas, each with its template.
func claimsOfReplicas(set *appsv1.StatefulSet, replicas int32) iter.Seq2[Ref, *corev1.PersistentVolumeClaim] {
	return func(yield func(Ref, *corev1.PersistentVolumeClaim) bool) {
		first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
		for t := range set.Spec.VolumeClaimTemplates {
			template := &set.Spec.VolumeClaimTemplates[t]
			for i := range int(min(replicas, mostReplicas)) {
				if !yield(Ref{claimKind, set.Namespace, template.Name + "-" + set.Name + "-" + strconv.Itoa(first+i)}, template) {
					return
				}
			}
		}
	}
}

func templateClaims(set *appsv1.StatefulSet, replicas int32) (claims []Ref) {
	for claim := range claimsOfReplicas(set, replicas) {
		claims = append(claims, claim)
	}
	return claims
}

// namedClaims returns those that every pod of the workload mounts. A template takes the place of a volume of its name.
func namedClaims(w *workload.Workload) []Ref {
	spec := *w.Spec
	if w.StatefulSet != nil {
		spec.Volumes = without(spec.Volumes, func(v corev1.Volume) bool {
			return slices.ContainsFunc(w.StatefulSet.Spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == v.Name })
		})
	}
	return claimsOf(w.Meta.Namespace, &spec)
}

// claimsIn returns the claims that this many pods of the workload mount.
func claimsIn(w *workload.Workload, pods int32) []Ref {
	switch {
	case pods == 0:
		return nil
	case w.StatefulSet == nil:
		return namedClaims(w)
	}
	return append(namedClaims(w), templateClaims(w.StatefulSet, pods)...)
}

// allClaims returns the claims of every replica. A workload that is scaled to zero counts as having one.
func allClaims(w *workload.Workload) []Ref { return claimsIn(w, max(w.Replicas, 1)) }

// compareWorkloads notes the claims that get a pod, and those that are left behind.
func (o *overlay) compareWorkloads(after []*workload.Workload) {
	next := make(map[Ref]*workload.Workload, len(after))
	var added []*workload.Workload
	for _, w := range after {
		ref := refOf(w.Kind, w.Meta)
		if next[ref] = w; o.touched[ref].isNew {
			added = append(added, w)
		}
	}
	var gone []*workload.Workload
	for _, w := range o.workloadsToday() {
		switch same := next[refOf(w.Kind, w.Meta)]; {
		case same != nil && same.Meta == w.Meta && len(o.gone) == 0:
		case same != nil:
			o.noteWoken(w, same)
			o.noteAbandoned(w, []*workload.Workload{same})
			o.noteUnmounted(w, same)
		case o.mayBeRenamed(w):
			gone = append(gone, w)
		}
	}
	// One that follows another in its own namespace has not come from a different one.
	arrived := without(added, func(w *workload.Workload) bool {
		return slices.ContainsFunc(gone, func(old *workload.Workload) bool { return renames(w, old) })
	})
	for _, old := range gone {
		successors := without(added, func(w *workload.Workload) bool { return !renames(w, old) })
		if len(successors) == 0 {
			successors = without(arrived, func(w *workload.Workload) bool { return w.Kind != old.Kind || w.Meta.Name != old.Meta.Name })
		}
		o.noteAbandoned(old, successors)
	}
}

func (o *overlay) noteWoken(from, to *workload.Workload) {
	name := storage.Describe(to).String()
	if from.AtOnce() == 0 && to.AtOnce() > 0 {
		o.woken.Insert(use{refOf(to.Kind, to.Meta), name})
	}
	had := sets.New(claimsIn(from, from.AtOnce())...)
	for _, claim := range claimsIn(to, to.AtOnce()) {
		if !had.Has(claim) {
			o.woken.Insert(use{claim, name})
		}
	}
}

// mayBeRenamed is false for a workload that ends anyway, and for one that its operator retires after moving the data.
func (o *overlay) mayBeRenamed(w *workload.Workload) bool {
	why, gone := o.gone[refOf(w.Kind, w.Meta)]
	return gone && !w.Ends() && !why.part.operates()
}

// renames reports whether a new workload may be the old one under another name, or as another kind.
func renames(w, old *workload.Workload) bool {
	return w.Meta.Namespace == old.Meta.Namespace && (w.Kind == old.Kind || w.Meta.Name == old.Meta.Name)
}

// noteAbandoned notes the workload's claims whose data its successors would not have, while they get empty disks or none.
func (o *overlay) noteAbandoned(w *workload.Workload, successors []*workload.Workload) {
	claims := allClaims(w)
	had, has := sets.New(claims...), sets.New[Ref]()
	var onEmpty *workload.Workload
	for _, next := range successors {
		for _, claim := range allClaims(next) {
			if has.Insert(claim); !had.Has(claim) && o.startsEmpty(claim) {
				onEmpty = next
			}
		}
	}
	for _, claim := range claims {
		why, gone := o.gone[claim]
		switch {
		case !o.atStake(claim):
		case has.Has(claim) && gone && o.startsEmpty(claim) && slices.ContainsFunc(successors, wantsPods):
			why.what += ", while " + refOf(w.Kind, w.Meta).String() + " still needs the claim"
			o.abandon(claim, why, "Keep the claim, or remove the workload with it.")
		case !has.Has(claim) && onEmpty != nil:
			next := refOf(onEmpty.Kind, onEmpty.Meta)
			o.abandon(claim, removal{o.touched[next].cause(), "starts " + next.String() + " on an empty disk in its place"},
				"Keep the names of the workload and its claims, or make the new claim a clone of this one. "+
					"If the two have nothing to do with each other, add one and remove the other in separate changes.")
		}
	}
}

func wantsPods(w *workload.Workload) bool { return w.AtOnce() > 0 }

// startsEmpty reports whether a claim will be neither bound to a volume that exists nor filled from another.
func (o *overlay) startsEmpty(ref Ref) bool {
	claim, _ := o.get(ref).(*corev1.PersistentVolumeClaim)
	return claim == nil || claim.Status.Phase != corev1.ClaimBound && claim.Spec.DataSource == nil && claim.Spec.DataSourceRef == nil
}
