package move_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/move"
)

// actor is someone else at work on the workload named app. It remembers what it has made so, which must stay so.
type actor struct {
	*world
	first       pin.Pin
	strategy    appsv1.StatefulSetUpdateStrategy
	templates   []corev1.PersistentVolumeClaim
	replicas    int32
	image       string
	tolerations []corev1.Toleration
	sizes       map[string]int64
	// taken holds the volumes that it has bound in another namespace.
	taken []string
}

func newActor(w *world) *actor {
	a := &actor{world: w, sizes: map[string]int64{}}
	a.change(func(replicas *int32, spec *corev1.PodSpec) {
		a.first, a.replicas, a.image = pin.Of(spec), *replicas, spec.Containers[0].Image
	})
	if set := w.set(); set != nil {
		a.strategy, a.templates = set.Spec.UpdateStrategy, set.Spec.VolumeClaimTemplates
	}
	return a
}

// change does nothing while the workload does not exist, as kubectl would fail then.
func (w *world) change(do func(replicas *int32, spec *corev1.PodSpec)) {
	if set := w.set(); set != nil {
		edit(w, sets, set, func(set *appsv1.StatefulSet) { do(set.Spec.Replicas, &set.Spec.Template.Spec) })
	} else if d := one[*appsv1.Deployment](w, deployments, w.namespace, "app"); d != nil {
		edit(w, deployments, d, func(d *appsv1.Deployment) { do(d.Spec.Replicas, &d.Spec.Template.Spec) })
	}
}

func (a *actor) scale(n int32) {
	a.change(func(replicas *int32, _ *corev1.PodSpec) { *replicas, a.replicas = n, n })
}

func (w *world) stopped() bool {
	return slices.ContainsFunc(slices.Concat(all[move.Object](w, sets), all[move.Object](w, deployments)), func(workload move.Object) bool {
		return workload.GetAnnotations()["fleetaudit.dev/overridden"] == "stopped"
	})
}

func (a *actor) deploy() {
	a.change(func(_ *int32, spec *corev1.PodSpec) {
		a.image, a.tolerations = fmt.Sprint(a.next()), append(a.tolerations, corev1.Toleration{Key: fmt.Sprint("own", a.next())})
		spec.Containers[0].Image, spec.Tolerations = a.image, append(spec.Tolerations, a.tolerations[len(a.tolerations)-1])
	})
}

func (a *actor) revert() {
	a.change(func(_ *int32, spec *corev1.PodSpec) {
		old := a.first
		old.Tolerations = slices.Concat(old.Tolerations, a.tolerations)
		old.Set(spec)
	})
}

// sync also puts back what the move overrides for a while, as a tool that syncs from Git does.
func (a *actor) sync() {
	a.revert()
	a.scale(a.replicas)
	if set := a.set(); set != nil {
		edit(a.world, sets, set, func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy = a.strategy })
	}
}

// reinstall deletes a StatefulSet with its pods, and creates it as Git has it.
func (a *actor) reinstall() {
	if set := a.set(); set == nil || set.DeletionTimestamp != nil || len(set.Finalizers) > 0 {
		return
	}
	a.sync()
	set := &appsv1.StatefulSet{ObjectMeta: a.meta("app"), Spec: *a.set().Spec.DeepCopy()}
	set.Spec.VolumeClaimTemplates = a.templates
	a.delete(sets, a.set())
	for _, pod := range a.podsOf("app") {
		a.delete(pods, pod)
	}
	a.add(sets, set)
}

func (a *actor) resize(name string) {
	claim, pv := a.claim(name), a.volumeOf(name)
	if pv == nil || a.deleted[name] || claim.DeletionTimestamp != nil || claim.Status.Phase != corev1.ClaimBound {
		return
	}
	disk := a.disks[a.diskOf(name)]
	disk.api.SizeGb += 5
	a.disks[disk.api.Name], a.sizes[name] = disk, disk.api.SizeGb
	edit(a.world, claims, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.Resources.Requests = gib(disk.api.SizeGb) })
	edit(a.world, volumes, pv, func(pv *corev1.PersistentVolume) { pv.Spec.Capacity = gib(disk.api.SizeGb) })
}

func (w *world) deletePodsWith(claim string) {
	for _, pod := range all[*corev1.Pod](w, pods) {
		if slices.Contains(claimsOf(pod), claim) {
			w.delete(pods, pod)
		}
	}
}

// deleteClaim spares one whose disk would go with it: no mover could save that.
func (a *actor) deleteClaim(name string) {
	if pv := a.volumeOf(name); pv != nil && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		a.deleted[name] = true
		delete(a.sizes, name)
		a.delete(claims, a.claim(name))
		a.deletePodsWith(name)
	}
}

// take binds a volume that was left behind to a claim in another namespace, to look at its data.
func (a *actor) take(name string) {
	for _, pv := range all[*corev1.PersistentVolume](a.world, volumes) {
		if pv.Status.Phase == corev1.VolumeReleased && pv.Spec.ClaimRef.Name == name && pv.Spec.ClaimRef.UID != "" && pv.DeletionTimestamp == nil &&
			pv.Annotations["fleetaudit.dev/kept-since"] != "" && a.claim(name) != nil && a.claim(name).DeletionTimestamp == nil && !a.deleted[name] {
			a.rescue(pv)
			return
		}
	}
}

func (a *actor) rescue(pv *corev1.PersistentVolume) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "rescue", Name: "of-" + pv.Name}, Spec: claimSpec()}
	claim.Spec.VolumeName, a.taken = pv.Name, append(a.taken, pv.Name)
	a.add(claims, claim)
	edit(a.world, volumes, pv, func(pv *corev1.PersistentVolume) {
		pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	})
}

func (a *actor) act() {
	names := slices.Sorted(maps.Keys(a.written))
	claim, what := names[a.random.IntN(len(names))], a.random.IntN(9)
	a.disturbed = true
	fmt.Fprintln(a.said, "--- someone else:", []string{"scale", "deploy", "revert", "sync", "reinstall", "resize", "delete pod of", "delete claim", "bind"}[what], claim)
	[]func(){
		func() {
			// A scale-down would delete its claims, and a Deployment's pods would share one.
			most := int32(1)
			if set := a.set(); set != nil && set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
				return
			} else if set != nil {
				most = 3
			}
			// No mover could tell someone else's zero from its own.
			if n := a.random.Int32N(most + 1); n > 0 || !a.stopped() {
				a.scale(n)
			}
		},
		a.deploy, a.revert, a.sync, a.reinstall, func() { a.resize(claim) }, func() { a.deletePodsWith(claim) }, func() { a.deleteClaim(claim) }, func() { a.take(claim) },
	}[what]()
}

func (a *actor) wantOwnChanges() {
	a.t.Helper()
	a.change(func(replicas *int32, spec *corev1.PodSpec) {
		if *replicas != a.replicas || spec.Containers[0].Image != a.image || len(pin.AppendNew(spec.Tolerations, a.tolerations...)) > len(spec.Tolerations) {
			a.harm("it has %d replicas, image %s and %v; want %d, %s and %v", *replicas, spec.Containers[0].Image, spec.Tolerations, a.replicas, a.image, a.tolerations)
		}
	})
	if set := a.set(); set != nil && !reflect.DeepEqual(set.Spec.UpdateStrategy, a.strategy) {
		a.harm("its update strategy is %v", set.Spec.UpdateStrategy)
	}
	for name, size := range a.sizes {
		if claim := a.claim(name); claim.Spec.Resources.Requests.Storage().Value() < size<<30 && !strings.Contains(a.said.String(), name+" was resized") {
			a.harm("claim %s no longer asks for %d GiB", name, size)
		}
	}
	for _, name := range a.taken {
		pv := one[*corev1.PersistentVolume](a.world, volumes, "", name)
		if pv == nil || pv.DeletionTimestamp != nil || pv.Spec.ClaimRef.Namespace != "rescue" || a.disks[path.Base(pv.Spec.CSI.VolumeHandle)].api.Name == "" {
			a.harm("volume %s, or its disk, was taken from its new claim", name)
		}
	}
}

func TestSomeoneElseMayActBetweenAnyTwoActions(t *testing.T) {
	shapes := maps.Clone(shapes)
	shapes["three replicas"], shapes["parallel"], shapes["one pinned replica"] = statefulSet("app", 3), statefulSet("app", 3, parallel), statefulSet("app", 1)
	names := slices.Sorted(maps.Keys(shapes))
	for seed := range uint64(cmp.Or(*seeds, 70)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			inWorld(t, func(w *world) {
				a := newActor(w)
				w.random, w.since137 = rand.New(rand.NewPCG(seed, 1)), seed%2 == 1
				verbs := []move.Verb{move.Move, move.Move, move.Rollback, move.Finish}
				w.around = func(action move.Action, take func() error) error {
					// Nothing can stop a volume from being made for a disk in the instant before it is deleted.
					if _, cloud := action.(move.Operation); !cloud && w.random.IntN(30) == 0 {
						a.act()
					}
					if err := take(); err != nil || w.random.IntN(80) > 0 {
						return err
					}
					return errBroken
				}
				for i := range 4 {
					verb := verbs[min(i, 1)*w.random.IntN(len(verbs))]
					fmt.Fprintln(w.said, "===", verb)
					if _, err := w.run(move.Options{Verb: verb}); err == nil && verb == move.Finish {
						w.around = nil
						a.wantOwnChanges()
						return
					}
					a.act()
				}
				w.around = nil
				fmt.Fprintln(w.said, "=== alone again")
				a.end(verbs[1+w.random.IntN(2)])
			}, shapes[names[seed%uint64(len(names))]])
		})
	}
}

func (a *actor) end(verb move.Verb) {
	// What the actor does to a workload that is not being moved is no concern of the mover's.
	if len(all[move.Object](a.world, "configmaps")) == 0 || strings.Contains(a.copy().do(move.Status), "Rolled back.") {
		verb = move.Move
	}
	if verb = a.leadOn(verb); strings.Contains(a.copy().do(move.Status), "Nothing is left") {
		return
	}
	a.lucky = true
	a.wantUp(verb == move.Move)
	a.wantOwnChanges()
	a.leadOn(move.Finish)
	a.wantOwnChanges()
	for claim, write := range a.written {
		if disk := a.diskOf(claim); disk != "" && a.disks[disk].write != write && !strings.Contains(a.said.String(), "This loses, for "+claim+":") {
			a.harm("the last write of %s is not on its disk", claim)
		}
	}
}
