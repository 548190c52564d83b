//go:build integration

package testenv

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// everyKind has all the generator's faults, and each builder that the generator does not use.
func everyKind() *fleet.Cluster {
	c := fleet.Generate(1, fleet.Scale{Clusters: 1, Pools: 4, Nodes: 5, Volumes: 6, Pods: 30}).Clusters()[0]
	node := c.Nodes()[0]
	c.Volume("default", "in-tree", "pd-ssd", fleet.InTree(), fleet.Regional("us-central1-a", "us-central1-b"))
	c.CronJob("default", "nightly", "in-tree").RunOn(node)
	c.Job("default", "once").RunOn(node)
	sandboxed := c.BarePod("default", "sandboxed")
	sandboxed.Spec.RuntimeClassName = new("gvisor")
	sandboxed.RunOn(node)
	c.Add(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "gvisor"}, Handler: "gvisor"})
	c.ComputeClass("fast", map[string]any{"priorities": []any{map[string]any{"machineFamily": "n4"}}})
	return c
}

func TestARealServerTakesAFleetWithItsStatusesAndReferences(t *testing.T) {
	k, c, ctx := StartKubernetes(t), everyKind(), t.Context()
	k.Load(t, c)
	core := k.Client.CoreV1()

	pods, err := core.Pods("").List(ctx, metav1.ListOptions{})
	check(t, err)
	want, got := map[string]corev1.PodPhase{}, map[string]corev1.PodPhase{}
	for _, pod := range fleet.All[*corev1.Pod](c) {
		want[pod.Name] = pod.Status.Phase
	}
	for _, pod := range pods.Items {
		got[pod.Name] = pod.Status.Phase
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pod phases (-want +got):\n%s", diff)
	}

	set, err := k.Client.AppsV1().StatefulSets("legacy").Get(ctx, "rejected", metav1.GetOptions{})
	check(t, err)
	pod, err := core.Pods("legacy").Get(ctx, "rejected-0", metav1.GetOptions{})
	check(t, err)
	claim, err := core.PersistentVolumeClaims("legacy").Get(ctx, "data-rejected-0", metav1.GetOptions{})
	check(t, err)
	volume, err := core.PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	check(t, err)
	events, err := core.Events("legacy").List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(pod.UID)})
	check(t, err)
	if !metav1.IsControlledBy(pod, set) || volume.Spec.ClaimRef.UID != claim.UID || len(events.Items) != 1 {
		t.Errorf("references miss the server's uids: owners %v, claimRef %v, %d events", pod.OwnerReferences, volume.Spec.ClaimRef, len(events.Items))
	}
	if claim.Status.Phase != corev1.ClaimBound || volume.Status.Phase != corev1.VolumeBound {
		t.Errorf("the claim is %s and its volume %s, want both Bound", claim.Status.Phase, volume.Status.Phase)
	}
	check(t, core.RESTClient().Get().AbsPath("/apis/cloud.google.com/v1/computeclasses/fast").Do(ctx).Error())

	plain := rest.CopyConfig(k.Config)
	plain.BearerToken = UserToken
	client, err := kubernetes.NewForConfig(plain)
	check(t, err)
	if _, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("the plain user lists pods with error %v, want Forbidden", err)
	}
}

func TestAPodIsMadeAndScheduledBesideItsVolume(t *testing.T) {
	c := fleet.New().Project("shop").Cluster("main", "us-central1")
	pool := c.Pool("old", "n2-standard-4", 1, fleet.Zones("us-central1-a", "us-central1-b"))
	c.StatefulSet("db", "pg", "pd-ssd", fleet.InZone("us-central1-b"))
	k := StartKubernetes(t)
	k.Load(t, c)
	k.StartScheduler(t)
	k.StartControllerManager(t, "statefulset")

	var node string
	check(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		if pod, err := k.Client.CoreV1().Pods("db").Get(ctx, "pg-0", metav1.GetOptions{}); err == nil {
			node = pod.Spec.NodeName
		}
		return node != "", nil
	}))
	if want := pool.Nodes[1].Object.Name; node != want {
		t.Errorf("pg-0 is on %s, want %s", node, want)
	}
}

func TestRestoreKeepsEveryObjectWithItsUIDAndAge(t *testing.T) {
	k, c := StartKubernetes(t), everyKind()
	k.Restore(t, c)
	for _, want := range fleet.All[object](c) {
		got, err := k.send(t.Context(), http.MethodGet, want, want.GetName())
		if err != nil {
			t.Fatalf("%s %s: %v", kindOf(want), want.GetName(), err)
		}
		if got.GetUID() != want.GetUID() || !got.GetCreationTimestamp().Time.Equal(want.GetCreationTimestamp().Time) {
			t.Errorf("%s %s has the uid %s and was created %v", kindOf(want), want.GetName(), got.GetUID(), got.GetCreationTimestamp())
		}
	}
}

// BenchmarkRestore times the largest cluster that the product is measured on, until its pods can be listed.
func BenchmarkRestore(b *testing.B) {
	c := fleet.Generate(1, fleet.Scale{Clusters: 1, Pools: 10, Nodes: 500, Volumes: 3000, Pods: 10000}).Clusters()[0]
	k := StartKubernetes(b)
	for b.Loop() {
		k.Restore(b, c)
		pods, err := k.Client.CoreV1().Pods("").List(b.Context(), metav1.ListOptions{})
		check(b, err)
		if want := len(fleet.All[*corev1.Pod](c)); len(pods.Items) != want {
			b.Fatalf("%d pods are listed, want %d", len(pods.Items), want)
		}
	}
}
