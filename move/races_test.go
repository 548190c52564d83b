package move_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/move"
)

// These are the moments that few seeds hit.

// begins is false for a dry run.
func begins(action move.Action, words string) bool {
	write, _ := action.(move.Write)
	return !write.DryRun && strings.HasPrefix(action.String(), words)
}

// failAt fails the actions that begin so, before they take effect.
func (w *world) failAt(at string) {
	w.around = func(action move.Action, take func() error) error {
		if begins(action, at) {
			return errBroken
		}
		return take()
	}
}

func (w *world) breakOff(verb move.Verb, at string) {
	w.t.Helper()
	w.failAt(at)
	said, _ := w.run(move.Options{Verb: verb})
	w.around = nil
	w.says(said, errBroken.Error())
}

func TestAScaleUpWhileAClaimIsGoneMakesNoEmptyDisk(t *testing.T) {
	for _, verb := range []move.Verb{move.Move, move.Rollback} {
		inWorld(t, func(w *world) {
			a := newActor(w)
			w.breakOff(move.Move, "create persistentvolumeclaims/data-app-0")
			a.scale(1)
			w.settle()
			w.do(verb)
			w.wantDone(verb)
		}, statefulSet("app", 1, unpinned))
	}
}

func TestIdleReplicasNeedNoMorePodsThanTheWorkloadHad(t *testing.T) {
	inWorld(t, func(w *world) {
		newActor(w).scale(1)
		w.settle()
		w.around = func(_ move.Action, take func() error) error {
			if count := len(all[*corev1.Pod](w, pods)); count > 1 {
				w.harm("there are %d pods", count)
			}
			return take()
		}
		w.do(move.Move)
		w.wantUp(true)
	}, statefulSet("app", 3))
}

// The controller cannot scale down while a lower replica is missing, and counts the pod that should go as rolled out.
func TestAPodThatWasScaledAwayMayStillRun(t *testing.T) {
	for _, replicas := range []int32{2, 3} {
		for _, verb := range []move.Verb{move.Move, move.Rollback} {
			inWorld(t, func(w *world) {
				a := newActor(w)
				w.breakOff(move.Move, "create disk "+w.diskOf("data-app-0"))
				a.scale(replicas - 1)
				w.settle()
				w.do(verb)
				w.wantDone(verb)
				a.wantOwnChanges()
			}, statefulSet("app", replicas))
		}
	}
}

func TestAVolumeThatAClaimTakesIsNotDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		a, old := newActor(w), w.diskOf("data-app-0")
		w.do(move.Move)
		a.scale(0)
		a.deleteClaim("data-app-0")
		w.settle()
		w.add(claims, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("data-app-0"), Spec: claimSpec()})
		w.missed = map[types.UID]string{}
		w.breakOff(move.Rollback, "delete persistentvolumes/"+old)
		w.missed = nil
		if w.settle(); w.diskOf("data-app-0") != old {
			t.Fatal("the claim did not take the old volume")
		}
		a.scale(1)
		w.do(move.Rollback)
		w.wantUp(false)
	}, statefulSet("app", 1, unpinned))
}

func TestACopyThatSomeoneHasTakenIsNotUsedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		a := newActor(w)
		w.breakOff(move.Move, "create pods/app-1")
		w.breakOff(move.Rollback, "create pods/app-1")
		w.settle()
		for _, pv := range all[*corev1.PersistentVolume](w, volumes) {
			if w.isHyperdisk(pv.Name) {
				a.rescue(pv)
			}
		}
		w.do(move.Move)
		w.wantUp(true)
		a.wantOwnChanges()
	}, statefulSet("app", 2))
}

// at has someone else act once, just after the first action that begins so.
func (w *world) at(action string, do func()) {
	w.around = func(next move.Action, take func() error) error {
		if begins(next, action) {
			w.around = nil
			defer do()
		}
		return take()
	}
}

func TestAnotherReplicasClaimNeitherStrandsThisOneNorComesBackEmpty(t *testing.T) {
	inWorld(t, func(w *world) {
		deleteClaim := func() { w.delete(claims, w.claim("data-app-1")) }
		stopped := w.copy()
		w.at("evict pods/app-0", deleteClaim)
		said, _ := w.run(move.Options{Verb: move.Move})
		w.says(said, "Something else is deleting claim data-app-1", "--restore shop/data-app-1")
		if w.settle(); w.readyPods("app") != 2 {
			t.Fatalf("the replica under way is not back:\n%s", said)
		}

		// The StatefulSet would make the claim again as soon as the lower replica is ready.
		w = stopped
		w.breakOff(move.Move, "create disk "+w.diskOf("data-app-0"))
		deleteClaim()
		w.deletePodsWith("data-app-1")
		w.settle()
		w.do(move.Move)
		w.wantUp(true)
	}, statefulSet("app", 2))
}

func TestRestoreSavesAClaimThatIsBeingDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(move.Move)
		disk := w.diskOf("data")
		w.delete(claims, w.claim("data"))
		w.doWith(move.Options{Verb: move.Move, Restore: []string{"shop/data"}})
		if w.wantUp(true); w.diskOf("data") != disk {
			t.Errorf("the claim is on disk %s", w.diskOf("data"))
		}
	}, deployment)
}

func TestAClaimThatHasLostItsVolumeIsMadeAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(move.Move)
		edit(w, volumes, w.volumeOf("data"), func(pv *corev1.PersistentVolume) { pv.Spec.ClaimRef.UID = "" })
		w.settle()
		w.do(move.Move)
		w.wantUp(true)
	}, deployment)
}

// Until a pod has run on the old disk, a rollback has lost nothing.
func TestTurningARollbackRoundKeepsTheNewWrites(t *testing.T) {
	for _, at := range []string{"create persistentvolumeclaims/data", "patch deployments/app"} {
		inWorld(t, func(w *world) {
			w.do(move.Move)
			w.settle()
			disk := w.diskOf("data")
			w.at("delete persistentvolumeclaims/data", func() { w.failAt(at) })
			_, _ = w.run(move.Options{Verb: move.Rollback})
			w.around = nil
			w.said.Reset() // So that no loss is excused.
			if w.claim("data") == nil {
				w.wantLatestNamed()
			}
			w.do(move.Move)
			if w.wantUp(true); w.diskOf("data") != disk || len(w.disks) != 2 {
				t.Errorf("after %s the claim is on %s, one of %d disks", at, w.diskOf("data"), len(w.disks))
			}
		}, deployment)
	}
}

func TestAPolicyThatComesAfterTheDryRunLeavesTheWayBack(t *testing.T) {
	for _, shape := range shapes {
		inWorld(t, func(w *world) {
			w.at("create disk", func() {
				w.policy = func(object move.Object) bool {
					claim, isClaim := object.(*corev1.PersistentVolumeClaim)
					return !isClaim || *claim.Spec.StorageClassName != newClass
				}
			})
			_, _ = w.run(move.Options{Verb: move.Move}) // It gets through where the StatefulSet makes the claim.
			w.do(move.Rollback)
			w.wantUp(false)
		}, shape)
	}
}

func TestAPodThatAFailedDeployLeftIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		selector := func(value string) {
			w.change(func(_ *int32, spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"team": value} })
		}
		edit(w, "nodes", one[*corev1.Node](w, "nodes", "", "n4"), func(node *corev1.Node) { node.Labels["team"] = "red" })
		w.do(move.Move)
		selector("blue")
		w.settle()
		selector("red")
		w.says(w.do(move.Move), "Deleting pod app-1")
		w.wantUp(true)
	}, statefulSet("app", 2))
}

func TestPodsAreNotReplacedForEver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mutate = func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{poolLabel: "n2"} }
		said, _ := w.run(move.Options{Verb: move.Move})
		w.says(said, "had to replace a pod of Deployment/app 7 times")
	}, deployment)
}

func TestAClaimIsLeftOutOnlyIfItsPodCanRun(t *testing.T) {
	inWorld(t, func(w *world) {
		a, leave := newActor(w), []string{"shop/data-app-0"}
		refused := func(verb move.Verb, reason string) {
			t.Helper()
			said, _ := w.run(move.Options{Verb: verb, Leave: leave})
			w.says(said, "Claim data-app-0 cannot be left out: "+reason)
		}
		refused(move.Move, "the move has not begun")
		w.breakOff(move.Move, "evict pods/app-1")
		refused(move.Move, "its pod would have nowhere to run")
		w.breakOff(move.Move, "evict pods/app-0")
		refused(move.Rollback, "it is being made again")
		w.do(move.Move)
		refused(move.Rollback, "its pod would have nowhere to run")

		earlier := w.diskOf("data-app-0")
		a.deleteClaim("data-app-0")
		w.settle()
		w.refuses(move.Move, "was made again", "add --leave shop/data-app-0")
		w.doWith(move.Options{Verb: move.Move, Leave: leave})
		w.do(move.Finish)
		if w.wantUp(true); w.disks[earlier].api.Name == "" || w.diskOf("data-app-0") == earlier {
			t.Errorf("disk %s is gone, or in use:\n%s", earlier, w.said)
		}
	}, statefulSet("app", 2))
}
