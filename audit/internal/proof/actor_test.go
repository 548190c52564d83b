//go:build integration

package proof

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

var placementChecks = []string{"disk-attach-rejected", "disk-pool-incompatible", "volume-stranded", "claim-unprovisionable", "disk-missing"}

// actor plays one scene, in its namespace and its own working folder.
type actor struct {
	*stage
	t              *testing.T
	namespace, dir string
}

// beUnlucky sends each later pod to a wrong node if the scheduler allows any. So one that runs could go to none.
func (a *actor) beUnlucky() { a.unlucky.Store(a.namespace, true) }

// census holds a namespace's unfinished pods, by name. A stuck one is on a node that cannot attach its disks.
type census struct{ running, stuck, other []corev1.Pod }

func (a *actor) awaitPods(goal string, reached func(census) bool) census {
	a.t.Helper()
	var c census
	await(a.t, func() string {
		list, err := a.Client.CoreV1().Pods(a.namespace).List(a.t.Context(), metav1.ListOptions{FieldSelector: "status.phase!=Succeeded"})
		check(a.t, err)
		c = census{}
		for _, pod := range list.Items {
			switch leaving := pod.DeletionTimestamp != nil; {
			case !leaving && pod.Status.Phase == corev1.PodRunning:
				c.running = append(c.running, pod)
			case !leaving && pod.Spec.NodeName != "" && !a.fits(&pod, pod.Spec.NodeName):
				c.stuck = append(c.stuck, pod)
			default:
				c.other = append(c.other, pod)
			}
		}
		if reached(c) {
			return ""
		}
		return fmt.Sprintf("want %s, have %d running, %d stuck and %d other pods", goal, len(c.running), len(c.stuck), len(c.other))
	})
	return c
}

// awaitRunning waits for n running pods and no others.
func (a *actor) awaitRunning(n int) []corev1.Pod {
	a.t.Helper()
	return a.awaitPods(fmt.Sprint(n, " running pods"), func(c census) bool { return len(c.running) == n && len(c.stuck)+len(c.other) == 0 }).running
}

func (a *actor) awaitStuck() {
	a.t.Helper()
	a.awaitPods("a stuck pod", func(c census) bool { return len(c.stuck) > 0 && len(c.other) == 0 })
}

// evict passes over a pod that its controller has replaced already.
func (a *actor) evict(pods ...corev1.Pod) {
	a.t.Helper()
	for _, pod := range pods {
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := a.Client.CoreV1().Pods(a.namespace).Delete(a.t.Context(), pod.Name, options); !changedMeanwhile(err) {
			check(a.t, err)
		}
	}
}

// allowed returns the nodes that the scheduler allowed for the pods, apart from those that cannot attach their disks.
func (a *actor) allowed(pods []corev1.Pod) (fitting, wrong []string) {
	good, bad := sets.New[string](), sets.New[string]()
	for _, pod := range pods {
		for _, node := range listed(&a.feasible, pod.UID) {
			if a.fits(&pod, node) {
				good.Insert(node)
			} else {
				bad.Insert(node)
			}
		}
	}
	return sets.List(good), sets.List(bad)
}

func (a *actor) findings() []result.Finding {
	a.t.Helper()
	a.noteNewDisks(a.t)
	return slices.DeleteFunc(a.audit(a.t), func(f result.Finding) bool {
		return f.Namespace != a.namespace || !slices.Contains(placementChecks, f.Check)
	})
}

// worstFinding audits, and requires the namespace's worst finding to be of the check.
func (a *actor) worstFinding(check string) result.Finding {
	a.t.Helper()
	found := a.findings()
	if len(found) == 0 || found[0].Check != check {
		a.t.Fatalf("the worst finding is not %s: %+v", check, found)
	}
	return found[0]
}

func (a *actor) wantNoFindings() {
	a.t.Helper()
	for _, f := range a.findings() {
		a.t.Errorf("a second audit still says: %s", f.Summary)
	}
}

func (a *actor) fixTitled(f result.Finding, start string) result.Fix {
	a.t.Helper()
	i := slices.IndexFunc(f.Fixes, func(fix result.Fix) bool { return strings.HasPrefix(fix.Title, start) })
	if i < 0 {
		a.t.Fatalf("no fix is titled %q: %+v", start, f.Fixes)
	}
	return f.Fixes[i]
}
