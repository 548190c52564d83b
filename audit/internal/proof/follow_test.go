//go:build integration

package proof

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var plansFollowed = flag.Uint64("plans", 1, "how many generated clusters to follow a plan on")

// estate is a generated cluster. Each workload has a namespace of its own.
type estate struct {
	*follower
	// pods gives the number that should be ready, by namespace.
	pods map[string]int
	// staying is set when an operator's pods hold the old pools, since only a person can take its way.
	staying      bool
	startsAtRisk bool
}

// After each step all pods are deleted, and the scheduler sends the next ones to a wrong node if it may.
func TestEveryPodCanRunAfterEachStepOfAPlan(t *testing.T) {
	for i := range *plansFollowed {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) {
			e := generateEstate(t, *firstSeed+i)
			done := map[string]bool{}
			for range 2 { // Some steps say to plan again.
				for _, step := range e.plan().StepDetails {
					if !done[step.Title] && len(step.Commands)+len(step.Values) > 0 {
						done[step.Title] = true
						e.do(step)
					}
				}
			}
			if last := e.plan(); last.Finished == e.staying {
				t.Errorf("finished = %t, with the steps:\n%s", last.Finished, strings.Join(last.Steps, "\n"))
			}
		})
	}
}

func (e *estate) do(step result.Fix) {
	if e.t.Log(step.Title); strings.HasPrefix(step.Title, "Delete the old disks") {
		e.checkData("attic", "idle")
		e.checkData("hub", "claim-bob")
	}
	for _, command := range step.Commands {
		// These delete an operator's old disks, and fail where its way was not taken.
		if strings.Contains(command, "= Released &&") {
			command = "! {\n" + command + "\n}"
		}
		e.follow(command)
	}
	if step.Values != "" {
		e.upgradeHub(step.Values)
	}
	// Where the cluster starts out at risk, only the last of the pins makes it safe.
	if !e.startsAtRisk || !strings.HasPrefix(step.Title, "Pin ") {
		e.tryAllPods()
	}
}

// checkData runs a pod with an idle claim.
func (e *estate) checkData(namespace, claim string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "check"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{mounting("data", claim)},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}}
	_, err := e.Client.CoreV1().Pods(namespace).Create(e.t.Context(), pod, metav1.CreateOptions{})
	check(e.t, err)
	(&mover{rig: e.rig, t: e.t, namespace: namespace, pods: 1}).wantNoHarm()
	e.follow("kubectl --context " + gkeContext + " -n " + namespace + " delete pod check")
}

func (e *estate) tryAllPods() {
	e.locked(func() {
		for namespace := range e.pods {
			e.tenant(namespace).lucky = false
		}
	})
	var old []types.UID
	for _, pod := range e.rig.pods.all() {
		old = append(old, pod.UID)
	}
	e.follow("kubectl --context " + gkeContext + " delete pods --all-namespaces --all --wait=false")
	await(e.t, func() string {
		if slices.ContainsFunc(e.rig.pods.all(), func(pod *corev1.Pod) bool { return slices.Contains(old, pod.UID) }) {
			return "the old pods to go"
		}
		return ""
	})
	e.logIn()
	for namespace, pods := range e.pods {
		m := mover{rig: e.rig, t: e.t, namespace: namespace, pods: pods}
		if m.wantNoHarm(); e.t.Failed() {
			e.t.FailNow()
		}
	}
	e.follow("kubectl --context " + gkeContext + " -n hub delete pod jupyter-ada")
}

func generateEstate(t *testing.T, seed uint64) *estate {
	random, r := rand.New(rand.NewPCG(seed, 0)), newRig()
	c := r.cluster
	e := &estate{follower: &follower{mover: &mover{rig: r, t: t}, dir: t.TempDir()}, pods: map[string]int{"hub": 1}, staying: seed%3 != 2}
	if seed%2 == 1 {
		c.API.CurrentMasterVersion = "1.33.5-gke.1" // It can run no guard.
	}
	c.Pool("main", "n2-standard-8", 2, fleet.Label("team", "red"))
	switch random.IntN(4) {
	case 0:
		e.startsAtRisk = true
		c.Pool("main-n4", "n4-standard-8", 1, fleet.Label("team", "red"), func(p *container.NodePool) { p.Autoscaling = nil })
	case 1:
		c.Pool("main-n4", "n4-standard-8", 2, fleet.Label("team", "red"), fleet.Taint("series", "n4"))
	case 2:
		c.Pool("small", "e2-standard-4", 1)
	}
	selector := func() map[string]string {
		return []map[string]string{nil, nil, {"team": "red"}, {familyLabel: "n2"}, {fleet.PoolLabel: "main"}}[random.IntN(5)]
	}
	add := func(namespace string, w *fleet.Workload) {
		w.Spec.NodeSelector, e.pods[namespace] = selector(), 1
		c.Remove(w.ReplicaSet) // The real controller makes its own.
	}
	replicas := 1 + random.Int32N(2)
	database(replicas, func(spec *appsv1.StatefulSetSpec) { spec.Template.Spec.NodeSelector = selector() })(c, "db")
	database(1)(c, "metrics")
	e.pods["db"], e.pods["metrics"] = int(replicas), 1
	add("wiki", c.Deployment("wiki", "app", c.Volume("wiki", "data", "pd-balanced").Claim.Name))
	add("web", c.Deployment("web", "app"))
	c.Volume("attic", "idle", "pd-ssd")
	for _, user := range []string{"ada", "bob"} {
		c.Volume("hub", "claim-"+user, "pd-ssd").Claim.Labels = hubLabels("singleuser-storage")
	}
	placeholder := c.Deployment("hub", "user-placeholder")
	placeholder.Meta.Labels, placeholder.Object.(*appsv1.Deployment).Spec.Replicas = hubLabels("user-placeholder"), new(int32(0))
	c.Remove(placeholder.ReplicaSet)
	if e.staying {
		e.pods["pg"] = 2
		c.Volume("pg", "app-1", "pd-ssd")
		c.Volume("pg", "app-2", "pd-ssd")
	}
	r.start(t)
	e.startOperators(e.staying)
	for namespace, pods := range e.pods {
		if namespace != "hub" {
			(&mover{rig: r, t: t, namespace: namespace, pods: pods}).awaitReady()
		}
	}
	return e
}

func hubLabels(component string) map[string]string {
	return map[string]string{"app": "jupyterhub", "component": component, "release": "lab"}
}

// upgradeHub does what the chart does with values: its placeholder and its notebooks get one placement.
func (e *estate) upgradeHub(text string) {
	var values struct {
		SingleUser struct {
			NodeSelector      map[string]*string
			ExtraNodeAffinity struct{ Required []corev1.NodeSelectorTerm }
			ExtraTolerations  []corev1.Toleration
		}
	}
	check(e.t, yaml.Unmarshal([]byte(text), &values))
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"nodeSelector":%s,"affinity":%s,"tolerations":%s}}}}`, asJSON(values.SingleUser.NodeSelector),
		asJSON(requiring(values.SingleUser.ExtraNodeAffinity.Required)), asJSON(values.SingleUser.ExtraTolerations))
	_, err := e.Client.AppsV1().Deployments("hub").Patch(e.t.Context(), "user-placeholder", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	check(e.t, err)
}

func requiring(terms []corev1.NodeSelectorTerm) *corev1.Affinity {
	if len(terms) == 0 {
		return nil
	}
	required := &corev1.NodeSelector{NodeSelectorTerms: terms}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}

// logIn starts a notebook.
func (e *estate) logIn() {
	placeholder, err := e.Client.AppsV1().Deployments("hub").Get(e.t.Context(), "user-placeholder", metav1.GetOptions{})
	check(e.t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "jupyter-ada", Labels: hubLabels("singleuser-server")}, Spec: placeholder.Spec.Template.Spec}
	pod.Spec.Volumes = []corev1.Volume{mounting("home", "claim-ada")}
	_, err = e.Client.CoreV1().Pods("hub").Create(e.t.Context(), pod, metav1.CreateOptions{})
	check(e.t, err)
}
