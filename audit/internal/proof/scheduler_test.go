//go:build integration

package proof

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var (
	placements = flag.Int("placements", 3000, "how many (workload, pool) placements to compare with the scheduler, at least")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first generated cluster; each further one takes the next")
)

// tally counts placements by the scheduler's answer.
type tally struct{ yes, no, disagreements int }

// No generated pool attaches any generated disk, so each disk's finding must name
// exactly the pools on which the scheduler would run its workload.
func TestTheAuditAgreesWithTheScheduler(t *testing.T) {
	var total tally
	clusters := (*placements + poolsPerCluster*workloadsPerCluster - 1) / (poolsPerCluster * workloadsPerCluster)
	for i := range uint64(clusters) {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) { compare(t, generate(*firstSeed+i), &total) })
	}
	all := total.yes + total.no
	t.Logf("%d placements: %d yes, %d no, %d disagreements", all, total.yes, total.no, total.disagreements)
	if min(total.yes, total.no) < all/4 {
		t.Error("one answer has less than a quarter of the placements, so agreement would prove little")
	}
}

func compare(t *testing.T, g *generator, total *tally) {
	g.start(t)
	named := map[string][]string{}
	for _, f := range g.audit(t) {
		if f.Check == "disk-pool-incompatible" {
			named[f.Name] = f.NodePools
		}
	}
	g.scaleUp(t)
	g.createPods(t, "")
	feasible := g.feasiblePools(t)
	for _, w := range g.workloads {
		var wrong []string
		for _, pool := range g.cluster.Pools {
			name := pool.API.Name
			lands := feasible[w.Meta.Name].Has(name)
			if lands {
				total.yes++
			} else {
				total.no++
			}
			if slices.ContainsFunc(w.disks, func(claim string) bool { return slices.Contains(named[claim], name) != lands }) {
				wrong = append(wrong, fmt.Sprintf("%s (scheduler: %t)", name, lands))
			}
		}
		if total.disagreements += len(wrong); len(wrong) > 0 {
			spec, err := yaml.Marshal(w.pod().Spec)
			check(t, err)
			t.Errorf("%s: the audit disagrees on %s:\n%s", w.Meta.Name, strings.Join(wrong, ", "), spec)
		}
	}
}

// scaleUp gives each pool a node in each of its zones, which the audit had to foresee.
func (s *site) scaleUp(t *testing.T) {
	t.Helper()
	var nodes []*fleet.Node
	s.google.Change(func() {
		for _, pool := range s.cluster.Pools {
			for _, zone := range pool.API.Locations {
				nodes = append(nodes, pool.AddNode(zone))
			}
		}
	})
	for _, node := range nodes {
		_, err := s.Client.CoreV1().Nodes().Create(t.Context(), node.Object, metav1.CreateOptions{})
		check(t, err)
	}
}

// createPods creates each workload's next pod, with an ending to its name.
func (g *generator) createPods(t *testing.T, ending string) {
	t.Helper()
	for _, w := range g.workloads {
		pod := w.pod()
		pod.Name += ending
		_, err := g.Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{})
		// A pod whose selector contradicts its RuntimeClass is refused, and so lands nowhere.
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "conflict") {
			check(t, err)
		}
	}
}

// feasiblePools returns, for each pod, the pools with a node that passes the scheduler's filters.
// No pod is let through to be bound, so each one meets empty nodes.
func (g *generator) feasiblePools(t *testing.T) map[string]sets.Set[string] {
	t.Helper()
	pods := g.Client.CoreV1().Pods(namespace)
	poolOf := map[string]string{}
	for _, node := range g.cluster.Nodes() {
		poolOf[node.Object.Name] = node.Pool.API.Name
	}
	var seen sync.Map
	g.StartFilteredScheduler(t, func(pod *corev1.Pod, nodes []string) []string {
		pools := sets.New[string]()
		for _, node := range nodes {
			pools.Insert(poolOf[node])
		}
		seen.Store(pod.Name, pools)
		return nil
	})
	await(t, func() string {
		list, err := pods.List(t.Context(), metav1.ListOptions{})
		check(t, err)
		for _, pod := range list.Items {
			if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
				return fmt.Sprintf("the scheduler has not judged %s: %v", pod.Name, pod.Status.Conditions)
			}
		}
		return ""
	})
	feasible := map[string]sets.Set[string]{}
	for pod, pools := range seen.Range {
		feasible[pod.(string)] = pools.(sets.Set[string])
	}
	return feasible
}
