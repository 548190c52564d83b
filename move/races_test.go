package move_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/move"
)

// These are the moments that few seeds hit.

// breakOff runs a verb until the first action that begins so, which fails before it takes effect.
func (w *world) breakOff(verb move.Verb, at string) {
	w.t.Helper()
	w.around = func(action move.Action, take func() error) error {
		if write, _ := action.(move.Write); !write.DryRun && strings.HasPrefix(action.String(), at) {
			return errBroken
		}
		return take()
	}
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

func TestACopyThatWasSetAsideIsNotUsedAgain(t *testing.T) {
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
