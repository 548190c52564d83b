//go:build integration

package proof

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestAPinKeepsThePodToNodesThatAttachItsDisks(t *testing.T) {
	perform(t, []scene{
		{"statefulset", twoReplicas(asIs), pin(2)},
		{"no-partition", twoReplicas(noPartition), pin(2)},
		{"on-delete", statefulSet(onDelete), pin(1)},
		{"own-terms", statefulSet(ownTerms), pin(1)},
		{"regional-own-terms", statefulSet(ownTerms, fleet.Regional(zones[0], zones[1])), pin(1)},
		{"hyperdisk", hyperdisk, pin(1)},
		{"size-matters", extremeDisk, pin(1)},
		{"deployment", deployment, pin(1)},
		{"replicaset", replicaSet, pin(1)},
		{"cronjob", cronJob, pinCronJob},

		{"stuck-statefulset", statefulSet(asIs), endOutage(1)},
		{"stuck-no-partition", twoReplicas(noPartition), endOutage(2)},
		{"stuck-below-partition", twoReplicas(heldBack), endOutage(2)},
		{"stuck-parallel", twoReplicas(parallel), endOutage(2)},
		{"stuck-on-delete", statefulSet(onDelete), endOutage(1)},
		{"stuck-though-pinned", twoReplicas(noPartition), replacePinned},
		{"stuck-deployment", deployment, endOutage(1)},
		{"stuck-paused", deployment, endPausedOutage},
		{"stuck-replicaset", replicaSet, endOutage(1)},
		{"stuck-daemonset", daemonSet, endOutage(2)},
		{"stuck-cronjob", cronJob, endCronJobOutage},
		{"stuck-many", manyReplicas, endOutageOfAll(many)},
		{"stuck-cordoned", besideCordonedPool, endOutageOfAll(1)},
	})
}

func TestBesideAComputeClassThePinIsANarrowerCopy(t *testing.T) {
	const label = "cloud.google.com/compute-class"
	build := func(c *fleet.Cluster, namespace string) {
		rules := []any{map[string]any{"machineFamily": "n4"}, map[string]any{"machineFamily": "n2", "spot": true}, map[string]any{"machineFamily": "c4"}}
		c.ComputeClass("cheap", map[string]any{"priorities": rules, "nodePoolAutoCreation": map[string]any{"enabled": true}})
		c.StatefulSet(namespace, "app", "pd-ssd").Spec.NodeSelector = map[string]string{label: "cheap"}
	}
	perform(t, []scene{{"class", build, func(a *actor) {
		a.sh(a.worstFinding("disk-pool-incompatible").Fixes[0].Commands...)
		a.wantNoFindings()
		// The audit does not read spot, and the copy must keep it all the same.
		got, err := a.try("kubectl --context " + gkeContext + " get computeclass cheap-n2 -o 'jsonpath={.spec.priorities}'")
		if want := `[{"machineFamily":"n2","spot":true}]`; err != nil || got != want {
			a.t.Errorf("the copy's priorities = %s (%v), want %s", got, err, want)
		}
	}}})
}

// many is more pods than a fix names one by one.
const many = 11

func manyReplicas(c *fleet.Cluster, namespace string) {
	for i := 1; i < many; i++ {
		c.Volume(namespace, fmt.Sprint("data-app-", i), "pd-ssd")
	}
	statefulSet(func(spec *appsv1.StatefulSetSpec) { spec.Replicas = new(int32(many)); parallel(spec); onDelete(spec) })(c, namespace)
}

// besideCordonedPool gives the workload two pools of its own. The one that attaches its disk is being drained.
func besideCordonedPool(c *fleet.Cluster, namespace string) {
	own := []func(*container.NodePool){fleet.Label("own", "yes"), fleet.Taint("own", "yes"), func(pool *container.NodePool) { pool.Autoscaling = nil }}
	c.Pool("drained", "n2-standard-16", 1, own...).Nodes[0].Object.Spec.Unschedulable = true
	c.Pool("next", "n4-standard-16", 1, own...)
	spec := c.StatefulSet(namespace, "app", "pd-ssd").Spec
	spec.NodeSelector, spec.Tolerations = map[string]string{"own": "yes"}, []corev1.Toleration{{Key: "own", Operator: corev1.TolerationOpExists}}
}

func endOutageOfAll(pods int) func(*actor) {
	return func(a *actor) {
		placed := a.awaitPods("placed pods", func(c census) bool { return len(c.running)+len(c.stuck) == pods })
		a.beUnlucky()
		a.evict(placed.running...)
		a.awaitPods("stuck pods", func(c census) bool { return len(c.stuck) == pods })
		a.runOutageFix()
		a.awaitRunning(pods)
		a.wantNoFindings()
	}
}

func pin(pods int) func(*actor) {
	return func(a *actor) {
		before := a.awaitRunning(pods)
		a.beUnlucky()
		a.sh(a.worstFinding("disk-pool-incompatible").Fixes[0].Commands...)
		a.evict(before...)
		a.wantPinned(before, a.awaitRunning(pods))
	}
}

// wantPinned requires that the pods lost the wrong nodes and no others, and gained none.
func (a *actor) wantPinned(before, after []corev1.Pod) {
	a.t.Helper()
	want, _ := a.allowed(before)
	if diff := cmp.Diff(want, slices.Concat(a.allowed(after))); diff != "" {
		a.t.Errorf("nodes that the scheduler allows (-want +got):\n%s", diff)
	}
	a.wantNoFindings()
}

// breakFirstPod lets the workload start, and then sends its first pod to a wrong node.
func (a *actor) breakFirstPod(pods int) (before []corev1.Pod) {
	a.t.Helper()
	before = a.awaitPods("the first pods", func(c census) bool { return len(c.running) == pods }).running
	a.beUnlucky()
	a.evict(before[0])
	a.awaitStuck()
	return before
}

func (a *actor) runOutageFix() {
	a.t.Helper()
	a.sh(a.worstFinding("disk-attach-rejected").Fixes[0].Commands...)
}

// awaitReplaced waits until the controller has replaced every pod by itself.
func (a *actor) awaitReplaced(before []corev1.Pod) []corev1.Pod {
	a.t.Helper()
	return a.awaitPods("new running pods", func(c census) bool {
		return len(c.running) == len(before) && len(c.stuck)+len(c.other) == 0 && !slices.ContainsFunc(c.running, func(pod corev1.Pod) bool {
			return slices.ContainsFunc(before, func(old corev1.Pod) bool { return old.UID == pod.UID })
		})
	}).running
}

func endOutage(pods int) func(*actor) {
	return func(a *actor) {
		before := a.breakFirstPod(pods)
		a.runOutageFix()
		a.wantPinned(before, a.awaitReplaced(before))
	}
}

// replacePinned starts from someone having applied the pin by hand, which leaves the pod stuck.
func replacePinned(a *actor) {
	before := a.breakFirstPod(2)
	a.kubectl(`patch statefulset app --type merge -p '{"spec":{"template":{"spec":{"nodeSelector":{"` + familyLabel + `":"n2"}}}}}'`)
	a.runOutageFix()
	a.awaitReplaced(before)
	a.wantNoFindings()
}

func endPausedOutage(a *actor) {
	a.awaitRunning(1)
	a.kubectl("rollout pause deployment app")
	endOutage(1)(a)
}

func (a *actor) runCronJob(run string) { a.kubectl("create job " + run + " --from=cronjob/app") }

func pinCronJob(a *actor) {
	a.runCronJob("first")
	before := a.awaitRunning(1)
	a.beUnlucky()
	a.sh(a.worstFinding("disk-pool-incompatible").Fixes[0].Commands...)
	a.kubectl("delete job first")
	a.runCronJob("second")
	a.wantPinned(before, a.awaitReplaced(before))
}

func endCronJobOutage(a *actor) {
	a.beUnlucky()
	a.runCronJob("first")
	before := a.awaitPods("a stuck pod", func(c census) bool { return len(c.stuck) == 1 }).stuck
	a.runOutageFix()
	a.runCronJob("second")
	a.wantPinned(before, a.awaitRunning(1))
}
