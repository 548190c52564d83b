package move_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	compute "google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/move"
)

const (
	zone      = "us-central1-a"
	poolLabel = "cloud.google.com/gke-nodepool"
	newClass  = "hyperdisk-balanced"
)

var movedTaint = corev1.Taint{Key: "moved", Value: "yes", Effect: corev1.TaintEffectNoSchedule}

// world is a cluster with an N2 and a tainted N4 pool, its disks, and all that a test knows of them. Time in it is synctest's.
type world struct {
	t *testing.T
	servers
	mu        *sync.Mutex
	namespace string
	plan      *moveplan.Plan
	said      *bytes.Buffer
	parsed    map[*appsv1.ControllerRevision]*corev1.PodTemplateSpec

	// written holds the number of each claim's last write. Deleted holds the claims that someone else has deleted.
	writes  int
	written map[string]int
	deleted map[string]bool
	// lucky sends pods to the right nodes. Disturbed is set once someone else may have sent one to a wrong node.
	lucky, disturbed bool
	// missed, if set, has the binder miss each new claim until it changes, or until its resync. It holds the versions that were missed.
	missed map[types.UID]string
	// since137 has the controller end a rollout under OnDelete too, as from Kubernetes 1.37.
	since137 bool
	// fewest is the fewest pods that were ready at any action.
	fewest int

	// random makes the controllers act at random moments, also between two reads. Without it they act before each decision.
	random *rand.Rand
	// around stands between the mover and each of its actions.
	around    func(action move.Action, take func() error) error
	policy    func(move.Object) bool
	mutate    func(*corev1.Pod)
	forbidden []string
	// mover is what each run is a copy of, and stopping what ends it early.
	mover    move.Mover
	stopping context.Context
}

// inWorld runs a test in a world with these workloads, once they are up.
func inWorld(t *testing.T, test func(w *world), workloads ...func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "shop")
		for _, family := range []string{"n2", "n4"} {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: family, Labels: map[string]string{pin.FamilyLabel: family, poolLabel: family, pin.ZoneLabel: zone}}}
			if node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}; family == "n4" {
				node.Spec.Taints = []corev1.Taint{movedTaint}
			}
			w.add("nodes", node)
		}
		w.add(classes, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: "ssd"}, Parameters: map[string]string{"type": "pd-ssd"}, AllowVolumeExpansion: new(true),
		})
		for _, add := range workloads {
			add(w)
		}
		w.lucky = true
		w.settle()
		w.lucky, w.fewest = false, len(all[*corev1.Pod](w, pods))
		w.print()
		test(w)
	})
}

func newWorld(t *testing.T, namespace string) *world {
	w := &world{
		t: t, mu: &sync.Mutex{}, namespace: namespace, said: &bytes.Buffer{}, written: map[string]int{}, deleted: map[string]bool{},
		parsed:  map[*appsv1.ControllerRevision]*corev1.PodTemplateSpec{},
		servers: servers{objects: map[key]move.Object{}, disks: map[string]stored[compute.Disk]{}, snapshots: map[string]stored[compute.Snapshot]{}},
		mover:   move.Mover{Timeout: time.Minute, Parallel: 1}, stopping: t.Context(),
	}
	w.add("namespaces", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	return w
}

func (w *world) copy() *world {
	other := *w
	other.objects, other.disks, other.snapshots = maps.Clone(w.objects), maps.Clone(w.disks), maps.Clone(w.snapshots)
	other.written, other.deleted, other.said, other.around = maps.Clone(w.written), maps.Clone(w.deleted), bytes.NewBufferString(w.said.String()), nil
	return &other
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func refOf(disk string) inventory.Ref {
	return inventory.Ref{Project: "shop", Location: zone, Name: disk}
}

func gib(n int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: moveplan.GiB(n)}
}

func claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{StorageClassName: new("ssd"), Resources: corev1.VolumeResourceRequirements{Requests: gib(10)}}
}

func podTemplate() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "1"}}, NodeSelector: map[string]string{poolLabel: "n2"}}}
}

func statefulSet(name string, replicas int32, changes ...func(*appsv1.StatefulSet)) func(*world) {
	return func(w *world) {
		set := &appsv1.StatefulSet{ObjectMeta: w.meta(name), Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Template: podTemplate(),
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec()}},
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{
				Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))},
			},
		}}
		for _, change := range changes {
			change(set)
		}
		w.add(sets, set)
	}
}

func unpinned(set *appsv1.StatefulSet) {
	set.Spec.Template.Spec.NodeSelector, set.Spec.Template.Spec.Tolerations = nil, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func onDelete(set *appsv1.StatefulSet) {
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
}

func parallel(set *appsv1.StatefulSet) { set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }

func withLog(set *appsv1.StatefulSet) {
	set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "log"}, Spec: claimSpec()})
}

func deletesClaims(set *appsv1.StatefulSet) {
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
}

func deployment(w *world) {
	d := &appsv1.Deployment{ObjectMeta: w.meta("app"), Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Template: podTemplate()}}
	d.Spec.Template.Spec.Volumes = []corev1.Volume{mount("data")}
	w.add(claims, &corev1.PersistentVolumeClaim{ObjectMeta: w.meta("data"), Spec: claimSpec()})
	w.add(deployments, d)
}

func (w *world) set() *appsv1.StatefulSet {
	return one[*appsv1.StatefulSet](w, sets, w.namespace, "app")
}

// print stands in for fleetaudit runbook --all: it plans what is left to move now, and each move that has marked a volume.
func (w *world) print() {
	w.plan = &moveplan.Plan{Context: "test", Classes: []*storagev1.StorageClass{{
		ObjectMeta: metav1.ObjectMeta{Name: newClass}, Parameters: map[string]string{"type": newClass}, AllowVolumeExpansion: new(true),
	}}}
	for _, object := range slices.Concat(all[move.Object](w, sets), all[move.Object](w, deployments)) {
		own := moveplan.Workload{Kind: "Deployment", Name: object.GetName(), Templates: map[string]moveplan.Template{}}
		if set, ok := object.(*appsv1.StatefulSet); ok {
			own.Kind = "StatefulSet"
			for _, template := range set.Spec.VolumeClaimTemplates {
				if !strings.HasPrefix(*template.Spec.StorageClassName, newClass) {
					own.Templates[template.Name] = moveplan.Template{Class: newClass, LeastGiB: 4}
				}
			}
		}
		w.plan.Moves = append(w.plan.Moves, w.moveOf(own))
	}
	for _, pv := range all[*corev1.PersistentVolume](w, volumes) {
		if subject := pv.Annotations[inventory.MoveAnnotation]; subject != "" && len(w.plan.Moves) == 0 {
			w.plan.Moves = []moveplan.Move{{Subject: subject, Series: "n4"}}
		}
	}
}

func (w *world) moveOf(own moveplan.Workload) moveplan.Move {
	m := moveplan.Move{
		Subject: w.namespace + "/" + own.String(), Series: "n4", Workloads: []moveplan.Workload{own}, Staying: map[string]string{},
		Avoid: moveplan.Sides{Old: []string{"n4"}, New: []string{"n2"}},
		Pin: pin.Edit{
			Drop: []string{pin.FamilyLabel, poolLabel}, Require: []pin.Condition{{Key: pin.FamilyLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{"n4"}}},
			Tolerations: []corev1.Toleration{{Key: movedTaint.Key, Operator: corev1.TolerationOpEqual, Value: movedTaint.Value, Effect: movedTaint.Effect}},
		},
	}
	for _, claim := range all[*corev1.PersistentVolumeClaim](w, claims) {
		name := w.diskOf(claim.Name)
		switch disk := w.disks[name].api; {
		case claim.Namespace != w.namespace || own.Kind == "StatefulSet" && !strings.Contains(claim.Name, "-"+own.Name+"-"):
		case name == "" || w.isHyperdisk(name):
			m.Staying[claim.Name] = claim.Spec.VolumeName
		default:
			m.Volumes = append(m.Volumes, moveplan.Volume{
				Claim: claim.Name, PV: claim.Spec.VolumeName, Disk: refOf(name), ID: fmt.Sprint(disk.Id), Zones: []string{zone},
				From: moveplan.Disk{Type: path.Base(disk.Type), GiB: disk.SizeGb}, To: moveplan.Disk{Type: newClass, GiB: disk.SizeGb, Class: newClass},
			})
		}
	}
	return m
}

func (w *world) onRead(resource string) {
	// Each decision begins with the record.
	if resource == "configmaps" || resource != "leases" && w.random != nil && w.random.IntN(12) == 0 {
		w.tick()
	}
}

func (w *world) action(action move.Action, take func() error) error {
	defer func() {
		w.fewest = min(w.fewest, len(slices.DeleteFunc(all[*corev1.Pod](w, pods), func(pod *corev1.Pod) bool { return !isReady(pod) })))
	}()
	if w.around != nil {
		return w.around(action, take)
	}
	return take()
}

func (w *world) harm(format string, args ...any) {
	if !w.t.Failed() {
		w.t.Errorf("%s\n%s", fmt.Sprintf(format, args...), w.said)
	}
}

// run returns what the mover printed, with its error.
func (w *world) run(options move.Options) (string, error) {
	mover, own, before := w.mover, client{w, w.mu}, w.said.Len()
	mover.Cluster, mover.Cloud, mover.Out, mover.Identity = own, own, lockedWriter(own), fmt.Sprint("mover ", rand.Int())
	err := mover.Run(w.t.Context(), w.stopping, w.plan, options)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		fmt.Fprintln(w.said, "Stopped:", err)
	}
	return w.said.String()[before:], err
}

type lockedWriter client

func (l lockedWriter) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.said.Write(text)
}

func (w *world) do(verb move.Verb) string { w.t.Helper(); return w.doWith(move.Options{Verb: verb}) }

func (w *world) doWith(options move.Options) string {
	w.t.Helper()
	said, err := w.run(options)
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", options.Verb, err, w.said)
	}
	return said
}

// refuses requires a verb to fail for the reasons, and to change nothing.
func (w *world) refuses(verb move.Verb, reasons ...string) {
	w.t.Helper()
	w.around = func(action move.Action, take func() error) error {
		if write, ok := action.(move.Write); !ok || !write.DryRun && write.Name != "fleetaudit-runbook" {
			w.harm("%s went on to %s", verb, action)
		}
		return take()
	}
	said, err := w.run(move.Options{Verb: verb})
	if w.around = nil; err == nil {
		w.t.Fatalf("%s went through:\n%s", verb, said)
	}
	w.says(said, reasons...)
}

func (w *world) says(said string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(said, part) {
			w.t.Errorf("it does not say %q:\n%s", part, said)
		}
	}
}

// wantUp requires that all pods run, that they do again after a restart, and that no claim or workload is still in the mover's hands.
func (w *world) wantUp(hyperdisk bool) {
	w.t.Helper()
	for _, restart := range []bool{false, true} {
		after := w.copy()
		for _, pod := range all[*corev1.Pod](after, pods) {
			if restart {
				after.delete(pods, pod)
			}
		}
		// A rollback leaves a workload that it never touched as exposed as it was.
		after.lucky = after.lucky || !hyperdisk && restart
		after.settle()
		for _, m := range w.plan.Moves {
			if name := path.Base(m.Subject); after.readyPods(name) != after.wantedPods(name) || len(after.podsOf(name)) != after.wantedPods(name) {
				w.t.Fatalf("%d of %d pods are ready (restarted: %t)\n%s", after.readyPods(name), after.wantedPods(name), restart, w.said)
			}
		}
	}
	w.settle()
	for _, pod := range all[*corev1.Pod](w, pods) {
		for _, claim := range claimsOf(pod) {
			if disk := w.diskOf(claim); w.isHyperdisk(disk) != hyperdisk {
				w.t.Fatalf("claim %s is on disk %s\n%s", claim, disk, w.said)
			}
		}
	}
	for k, object := range w.objects {
		if slices.Contains(object.GetFinalizers(), inventory.MoveAnnotation) || k.resource == "leases" || object.GetAnnotations()["fleetaudit.dev/overridden"] != "" ||
			k.resource == pods && object.GetAnnotations()[inventory.MoveAnnotation] != "" {
			w.t.Fatalf("%v is still in the mover's hands\n%s", k, w.said)
		}
	}
}

// wantClean requires that only the disks and volumes in use are left, as the driver would delete them.
func (w *world) wantClean() {
	w.t.Helper()
	w.settle()
	own := all[*corev1.PersistentVolumeClaim](w, claims)
	if len(w.disks) != len(own) || len(all[move.Object](w, volumes)) != len(own) || len(w.snapshots)+len(all[move.Object](w, "configmaps")) > 0 {
		w.t.Fatalf("%d disks and %d snapshots are left for %d claims, or a volume or the record\n%s", len(w.disks), len(w.snapshots), len(own), w.said)
	}
	for _, claim := range own {
		pv := cmp.Or(w.volumeOf(claim.Name), &corev1.PersistentVolume{})
		if pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete || w.disks[w.diskOf(claim.Name)].api.Labels["fleetaudit-copy-of"] != "" {
			w.t.Fatalf("the volume of %s is still marked: %+v", claim.Name, pv)
		}
	}
}

// wantDone requires what a verb promises.
func (w *world) wantDone(verb move.Verb) {
	w.t.Helper()
	if verb == move.Finish {
		w.wantClean()
	} else {
		w.wantUp(verb == move.Move)
	}
}

// wantLatestNamed requires that status works, and names each disk that has a claim's last write.
func (w *world) wantLatestNamed() {
	w.t.Helper()
	still := w.copy()
	still.around = func(action move.Action, _ func() error) error { return fmt.Errorf("status would %s", action) }
	said := still.do(move.Status)
	for claim, write := range still.written {
		var holders []string
		for name, disk := range still.disks {
			if disk.write == write {
				holders = append(holders, name)
			}
		}
		line := claim + " " + cmp.Or(append(strings.Split(said, "  "+claim+" ")[1:], "")...)
		line, _, _ = strings.Cut(line, "\n")
		named := slices.ContainsFunc(holders, func(name string) bool { return strings.Contains(line, name+".") })
		if line != claim+" " && !named && !strings.Contains(w.said.String(), "This loses, for "+claim+":") {
			w.t.Fatalf("the last write of %s is on %q:\n%s\n%s", claim, holders, said, w.said)
		}
	}
	w.says(said, map[bool]string{true: "Nothing is left", false: "Next: "}[strings.Contains(said, "Nothing is left")])
}
