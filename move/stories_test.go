package move_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/api/googleapi"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/move"
)

// addForeign adds an object of another tool, or replaces it.
func (w *world) addForeign(resource, text string) {
	object := &unstructured.Unstructured{}
	check(w.t, yaml.Unmarshal([]byte(text), &object.Object))
	w.add(resource, object)
}

// whileAsked runs a verb, with a change between the question and the yes.
func (w *world) whileAsked(verb move.Verb, change func(), reason string) {
	w.t.Helper()
	w.mover.Confirm = func() bool { change(); w.settle(); return true }
	w.refuses(verb, reason)
	w.mover.Confirm = nil
}

func TestAYesIsForWhatWasAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		a := newActor(w)
		w.whileAsked(move.Move, func() { a.scale(3) }, "Each of the 3 replicas")
		w.print()
		w.do(move.Move)
		w.whileAsked(move.Rollback, func() { a.resize("data-app-1") }, "data-app-1 was resized to 15Gi, and goes back to the 10Gi")
		old := w.plan.Moves[0].Volumes[0].Disk.Name
		w.whileAsked(move.Finish, func() {
			w.add(volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "twin"}, Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source(old)}})
		}, "Volume twin still uses disk "+old)
		if _, err := w.run(move.Options{Verb: move.Finish, Leave: []string{"shop/data-app-0", "shop/data-ap-1"}}); err == nil {
			t.Error("finish took a claim that is not in the move")
		}
		w.doWith(move.Options{Verb: move.Finish, Leave: []string{"shop/data-app-0"}})
		if _, kept := w.disks[old]; !kept || len(w.disks) != 4 {
			t.Errorf("%d disks are left, and the one in use: %t", len(w.disks), kept)
		}
	}, statefulSet("app", 2))
}

func TestFinishWaitsUntilNothingNeedsTheOldDisk(t *testing.T) {
	inWorld(t, func(w *world) {
		a, old := newActor(w), w.diskOf("data")
		w.do(move.Move)
		for reason, change := range map[string]func(*world){
			"The pod spec of other/old still uses": func(w *world) {
				set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "old"}}
				inline := corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: old}}
				set.Spec.Template.Spec.Volumes = []corev1.Volume{{VolumeSource: inline}}
				w.add("daemonsets", set)
			},
			"Claim other/waiting still uses": func(w *world) {
				w.add(claims, &corev1.PersistentVolumeClaim{
					ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "waiting"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: old},
				})
			},
			"No ready node": func(w *world) {
				edit(w, "nodes", one[*corev1.Node](w, "nodes", "", "n4"), func(node *corev1.Node) { node.Spec.Unschedulable = true })
			},
			"pin or claim templates of before": func(w *world) { (&actor{world: w, first: a.first}).revert() },
		} {
			other := w.copy()
			change(other)
			other.refuses(move.Finish, reason)
		}
	}, deployment)
}

func TestIdleClaimsDoNotHoldUpFinish(t *testing.T) {
	inWorld(t, func(w *world) {
		edit(w, sets, one[*appsv1.StatefulSet](w, sets, w.namespace, "kv"), func(set *appsv1.StatefulSet) { set.Spec.Replicas = new(int32(0)) })
		w.settle()
		idle, used, unused := &w.plan.Moves[1], w.diskOf("data-app-0"), w.diskOf("data-kv-0")
		idle.Subject, idle.Workloads = "shop/PersistentVolumeClaim/data-kv-0", nil
		w.do(move.Move)
		if w.says(w.do(move.Finish), "Add --unused"); w.disks[used].api.Name != "" || w.disks[unused].api.Name == "" {
			t.Fatalf("the disks are %v", slices.Sorted(maps.Keys(w.disks)))
		}
		if w.doWith(move.Options{Verb: move.Finish, Unused: true}); w.disks[unused].api.Name != "" {
			t.Error("the old disk is still there")
		}
	}, statefulSet("app", 1), statefulSet("kv", 1))
}

func TestAWorkloadAtZeroIsFinishedOnlyIfItsNextPodCanRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(move.Move)
		newActor(w).scale(0)
		w.settle()
		w.refuses(move.Finish, "scaled to zero", "--unused")
		without := w.copy()
		without.delete("nodes", one[*corev1.Node](w, "nodes", "", "n4"))
		said, _ := without.run(move.Options{Verb: move.Finish, Unused: true})
		w.says(said, "No ready node")
		w.doWith(move.Options{Verb: move.Finish, Unused: true})
		w.wantClean()
	}, deployment)
}

func TestWhatWouldBeRefusedIsFoundBeforeAnyDowntime(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, refused := range []move.Object{typeOf[claims], typeOf[volumes], typeOf[sets], typeOf[pods], typeOf[classes]} {
			w.policy = func(object move.Object) bool { return fmt.Sprintf("%T", object) != fmt.Sprintf("%T", refused) }
			w.refuses(move.Move, "in a dry run", "a policy refuses it")
		}
		w.policy = nil
		hard := corev1.ResourceList{newClass + ".storageclass.storage.k8s.io/requests.storage": gib(15)[corev1.ResourceStorage]}
		w.add("resourcequotas", &corev1.ResourceQuota{ObjectMeta: w.meta("disks"), Spec: corev1.ResourceQuotaSpec{Hard: hard}})
		w.refuses(move.Move, "ResourceQuota disks allows 15Gi", "bring it to 20Gi")
	}, statefulSet("app", 2))
}

func TestAPolicyAgainstTheNewPinIsFoundBeforeAnyDowntime(t *testing.T) {
	inWorld(t, func(w *world) {
		w.policy = func(object move.Object) bool {
			pod, isPod := object.(*corev1.Pod)
			return !isPod || pod.Spec.NodeSelector[poolLabel] == "n2"
		}
		w.refuses(move.Move, "create pods/app-trial, in a dry run")
		// One that lets only controllers create pods is in nobody's way.
		w.policy = func(object move.Object) bool { _, isPod := object.(*corev1.Pod); return !isPod }
		w.do(move.Move)
		w.wantUp(true)
	}, deployment)
}

func TestARollbackNamesAClaimThatCannotGoBack(t *testing.T) {
	inWorld(t, func(w *world) {
		a := newActor(w)
		w.do(move.Move)
		for _, replicas := range []int32{3, 2} {
			a.scale(replicas)
			w.settle()
		}
		w.says(w.do(move.Rollback), "data-app-2 has no old disk")
		w.says(w.do(move.Finish), "data-app-2 has no old disk")
	}, statefulSet("app", 2))
}

func TestARunbookPrintedLateCannotBeginAnotherMove(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(move.Move)
		w.print()
		afterwards, whileGone := w.plan.Moves[0], moveplan.Move{Subject: w.plan.Moves[0].Subject, Series: "n4"}
		w.do(move.Rollback)
		for _, late := range []moveplan.Move{whileGone, afterwards} {
			w.plan.Moves[0] = late
			w.refuses(move.Move, "Print it again")
		}
		w.do(move.Finish)
		w.says(w.do(move.Status), "Nothing has moved", "Print it again")
	}, deployment)
}

func TestAHookThatHangsIsToldAsSuch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mover.Shell = func(ctx context.Context, _ move.Hook) error { <-ctx.Done(); return errors.New("signal: killed") }
		said, _ := w.run(move.Options{Verb: move.Move, BeforeReplica: "hang"})
		w.says(said, "did not end within the timeout of 1m0s")
	}, deployment)
}

func TestAnUpdateThatIsHeldBackStaysSo(t *testing.T) {
	for _, replicas := range []int32{1, 2} {
		inWorld(t, func(w *world) {
			newActor(w).deploy()
			w.refuses(move.Move, "holds back")
			w.doWith(move.Options{Verb: move.Move, RollOut: true})
			w.wantUp(true)
		}, statefulSet("app", replicas, onDelete))
	}
}

func TestOtherToolsArePausedFromTheRootDown(t *testing.T) {
	inWorld(t, func(w *world) {
		edit(w, sets, w.set(), func(set *appsv1.StatefulSet) {
			set.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "db:apps/StatefulSet:shop/app", "configmanagement.gke.io/managed": "enabled"}
			set.Labels = map[string]string{"helm.toolkit.fluxcd.io/name": "db", "helm.toolkit.fluxcd.io/namespace": "releases"}
		})
		tools := func(paused bool) {
			skip := fmt.Sprintf(`argocd.argoproj.io/skip-reconcile: "%t"`, paused)
			w.addForeign("applications", `{metadata: {name: root, namespace: cd, annotations: {`+skip+`}}, spec: {syncPolicy: {automated: {}}}}`)
			w.addForeign("applications", `{metadata: {name: db, namespace: cd, ownerReferences: [{kind: ApplicationSet, name: all}], annotations: {`+skip+
				`, argocd.argoproj.io/tracking-id: "root:argoproj.io/Application:cd/db"}}, spec: {syncPolicy: {automated: {}}}}`)
			w.addForeign("applicationsets", `{metadata: {name: all, namespace: cd}, spec: {preservedFields: {annotations: [`+
				map[bool]string{false: "own", true: "own, argocd.argoproj.io/skip-reconcile"}[paused]+`]}}}`)
			w.addForeign("helmreleases", fmt.Sprintf(`{metadata: {name: db, namespace: releases}, spec: {suspend: %t}}`, paused))
			w.addForeign("scaledobjects", `{metadata: {name: queue, namespace: shop, annotations: {autoscaling.keda.sh/paused-replicas: "`+
				map[bool]string{true: "2"}[paused]+`"}}, spec: {scaleTargetRef: {kind: StatefulSet, name: app}}}`)
		}
		tools(false)
		said := w.do(move.Status)
		for _, command := range []string{
			"-n cd annotate applications.argoproj.io/root --overwrite argocd.argoproj.io/skip-reconcile=true",
			`{"annotations":["own","argocd.argoproj.io/skip-reconcile"]}`, "annotate applications.argoproj.io/db --overwrite",
			`-n releases patch helmreleases.helm.toolkit.fluxcd.io/db --field-manager=flux-client-side-apply --type=merge -p '{"spec":{"suspend":true}}'`,
			"stopSyncing", "annotate scaledobjects.keda.sh/queue --overwrite autoscaling.keda.sh/paused-replicas=2",
		} {
			_, rest, found := strings.Cut(said, command)
			if said = rest; !found {
				t.Fatalf("%s is missing, or out of order:\n%s", command, w.said)
			}
		}
		tools(true)
		w.refuses(move.Move, "Config Sync would undo the work", "--paused")
		w.says(w.doWith(move.Options{Verb: move.Move, Paused: true}), "Then resume", `"suspend":false`, "root argocd.argoproj.io/skip-reconcile-", `["own"]`)
	}, statefulSet("app", 2))
}

func TestAMoveUnderTheGuard(t *testing.T) {
	for name, c := range map[string]struct {
		guard func(*world)
		want  string
	}{
		"none":    {func(*world) {}, ""},
		"unknown": {func(w *world) { w.forbidden = []string{"mutatingpolicies"} }, "data-app-1,data-app-0"},
		"applied": {func(w *world) { w.addForeign("mutatingadmissionpolicies", "{metadata: {name: fleetaudit-guard-1}}") }, "data-app-1,data-app-0"},
	} {
		inWorld(t, func(w *world) {
			c.guard(w)
			w.do(move.Move)
			back := w.copy()
			back.do(move.Rollback)
			w.do(move.Finish)
			if w.wantUp(true); strings.Join(w.exempt(), ",") != c.want || back.exempt()[0] != "" {
				t.Errorf("%s: %q are exempt after finish, and %q after a rollback", name, w.exempt(), back.exempt())
			}
		}, statefulSet("app", 2))
	}
}

func TestAWorkloadWithAComputeClassGetsNoPin(t *testing.T) {
	inWorld(t, func(w *world) {
		before := w.set().Spec.Template
		w.plan.Moves[0].Workloads[0].ComputeClass = "any"
		for _, node := range all[*corev1.Node](w, "nodes") {
			edit(w, "nodes", node, func(node *corev1.Node) { node.Labels[pin.ClassLabel] = "any" })
		}
		w.do(move.Move)
		w.wantUp(true)
		w.do(move.Rollback)
		if w.wantUp(false); len(all[move.Object](w, revisions)) != 1 || !pin.Of(&before.Spec).Equal(pin.Of(&w.set().Spec.Template.Spec)) {
			t.Errorf("its pod template was changed:\n%s", w.said)
		}
	}, statefulSet("app", 3, unpinned))
}

func TestAHookThatFailedRunsAgainFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		var ran []string
		failing := ""
		w.mover.Shell = func(_ context.Context, hook move.Hook) error {
			if ran = append(ran, hook.Command+" "+hook.Pod); w.readyPods(hook.Workload) != 2 || ran[len(ran)-1] == failing {
				return errors.New("exit status 1")
			}
			return nil
		}
		hooked := move.Options{Verb: move.Move, BeforeReplica: "before", AfterReplica: "after"}
		for _, failing = range []string{"before app-1", "after app-1", "after app-0"} {
			if _, err := w.run(hooked); err == nil {
				t.Fatalf("it went on after %s failed", failing)
			}
			w.refuses(move.Move, "was begun with --after-replica")
		}
		failing = ""
		w.says(w.doWith(hooked), "Moved.")
		if want := "before app-1,before app-1,after app-1,after app-1,before app-0,after app-0,after app-0"; strings.Join(ran, ",") != want {
			t.Errorf("the hooks ran as %q", ran)
		}
		if told := strings.Count(w.said.String(), "was down for"); told != 2 {
			t.Errorf("it told of %d downtimes", told)
		}
	}, statefulSet("app", 2))
}

func TestAFailureLetsOtherWorkloadsReachASafePoint(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mover.Parallel = 2
		w.mover.Shell = func(_ context.Context, hook move.Hook) error {
			for hook.Workload == "app" {
				time.Sleep(100 * time.Millisecond)
				w.mu.Lock()
				down := w.readyPods("kv") < 2
				if w.mu.Unlock(); down {
					return errors.New("exit status 1")
				}
			}
			return nil
		}
		said, err := w.run(move.Options{Verb: move.Move, BeforeReplica: "check"})
		if w.settle(); err == nil || w.readyPods("kv") != 2 || !w.isHyperdisk(w.diskOf("data-kv-1")) || w.isHyperdisk(w.diskOf("data-kv-0")) {
			t.Fatalf("kv did not stop after its first replica:\n%s", said)
		}
		w.says(strings.Join(strings.Fields(said), " "), "app moving 0 of 2 failed", "kv moving 1 of 2 stopped", "mq not begun 0 of 2 -", "Pod kv-1 was down for")
		w.mover.Shell = func(context.Context, move.Hook) error { return nil }
		w.doWith(move.Options{Verb: move.Move, BeforeReplica: "true"})
		if w.wantUp(true); w.fewest < 4 {
			t.Errorf("at times only %d pods were ready", w.fewest)
		}
		w.do(move.Finish)
		w.wantClean()
	}, statefulSet("app", 2), statefulSet("kv", 2), statefulSet("mq", 2))
}

func TestOneMoverAtATime(t *testing.T) {
	inWorld(t, func(w *world) {
		var lease *coordinationv1.Lease
		var second sync.Once
		w.mover.Shell = func(context.Context, move.Hook) error {
			second.Do(func() {
				time.Sleep(time.Minute / 2)
				said, _ := w.run(move.Options{Verb: move.Rollback})
				w.says(said, "another mover is at work")
				w.mu.Lock()
				defer w.mu.Unlock()
				lease = all[*coordinationv1.Lease](w, "leases")[0]
			})
			return nil
		}
		w.doWith(move.Options{Verb: move.Move, BeforeReplica: "slow"})

		// A mover that was killed leaves its lease.
		w.put("leases", lease.DeepCopy())
		began, waited := time.Now(), time.Duration(0)
		w.around = func(_ move.Action, take func() error) error {
			if waited == 0 {
				waited = time.Since(began)
			}
			return take()
		}
		if w.do(move.Rollback); waited < 10*time.Second || waited > 15*time.Second {
			t.Errorf("it waited %s", waited)
		}
	}, statefulSet("app", 2))
}

func TestAWaitSaysWhatForAndEndsWhenThatCannotCome(t *testing.T) {
	inWorld(t, func(w *world) {
		refused := w.copy()
		refused.around = func(action move.Action, take func() error) error {
			if strings.HasPrefix(action.String(), "evict") {
				return apierrors.NewTooManyRequests("the budget needs 2 healthy pods", 0)
			}
			return take()
		}
		waited, _ := refused.run(move.Options{Verb: move.Move})
		w.says(waited, "Waiting for leave to evict pods/app-1, in a dry run (the budget needs 2 healthy pods)", "waited 1m0s")

		w.around = func(action move.Action, take func() error) error {
			if node := one[*corev1.Node](w, "nodes", "", "n4"); node != nil && strings.HasPrefix(action.String(), "create disk") {
				w.delete("nodes", node)
			}
			return take()
		}
		began := time.Now()
		said, _ := w.run(move.Options{Verb: move.Move})
		if w.says(said, "No ready node in "+zone); time.Since(began) > w.mover.Timeout/2 {
			t.Errorf("it waited %s", time.Since(began))
		}
		w.do(move.Rollback)
		w.wantUp(false)
	}, statefulSet("app", 2))
}

func TestNoRunWaitsForAPodWhoseClaimIsGone(t *testing.T) {
	inWorld(t, func(w *world) {
		a := newActor(w)
		w.do(move.Move)
		a.scale(0)
		a.deleteClaim("data")
		w.settle()
		w.do(move.Rollback)
		a.scale(1)
		said, _ := w.run(move.Options{Verb: move.Rollback})
		w.says(said, "waits for claim data, which does not exist")
		w.wantLatestNamed()
	}, deployment)
}

func TestAClaimThatTheBinderMissesDoesNotWaitForItsResync(t *testing.T) {
	inWorld(t, func(w *world) {
		w.missed = map[types.UID]string{}
		began := time.Now() // Time is simulated.
		if w.do(move.Move); len(w.missed) != 2 || time.Since(began) >= 15*time.Second {
			t.Errorf("the binder missed %d claims, and the move took %s", len(w.missed), time.Since(began))
		}
		w.wantUp(true)
		w.do(move.Finish)
		w.wantClean()
	}, statefulSet("app", 2))
}

func TestPassingErrorsAreWaitedOut(t *testing.T) {
	inWorld(t, func(w *world) {
		errs := []error{
			&googleapi.Error{Code: http.StatusForbidden, Errors: []googleapi.ErrorItem{{Reason: "rateLimitExceeded"}}}, nil,
			apierrors.NewServiceUnavailable("restarting"), nil, apierrors.NewTooManyRequests("slow down", 1), nil,
		}
		w.around = func(action move.Action, take func() error) error {
			if write, ok := action.(move.Write); ok && write.DryRun {
				return take()
			}
			if errs = slices.Concat(errs[1:], errs[:1]); errs[0] != nil {
				return errs[0]
			}
			return take()
		}
		w.do(move.Move)
		w.wantUp(true)
	}, statefulSet("app", 2))
}

func TestARecordOfALaterReleaseIsLeftAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(move.Move)
		edit(w, "configmaps", all[*corev1.ConfigMap](w, "configmaps")[0], func(record *corev1.ConfigMap) {
			record.Data["record"] = strings.Replace(record.Data["record"], `"version":1`, `"version":2`, 1)
		})
		w.refuses(move.Finish, "it has version 2")
	}, deployment)
}
