//go:build integration

package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// performWithAttaches plays scenes in which Kubernetes' own attach controller decides which node gets a disk.
// The scheduler sends each pod away from the last one of its namespace, whenever it may.
func performWithAttaches(t *testing.T, scenes []scene) {
	s := &stage{site: newSite()}
	for _, node := range s.cluster.Pool("old", "n2-standard-16", 2, fleet.Zones(zones[0], zones[1])).Nodes {
		node.Object.Annotations["volumes.kubernetes.io/controller-managed-attach-detach"] = "true"
	}
	for _, each := range scenes {
		each.build(s.cluster, each.name)
	}
	s.start(t)
	s.cloud = t.TempDir()
	for _, folder := range []string{"disks", "snapshots"} {
		check(t, os.Mkdir(filepath.Join(s.cloud, folder), 0o700))
	}
	for _, disk := range s.cluster.Project.Disks {
		check(t, os.WriteFile(filepath.Join(s.cloud, "disks", disk.Name), []byte(path.Base(disk.Type)), 0o600))
	}
	s.prepareShell(t)
	var last sync.Map
	s.StartFilteredScheduler(t, func(pod *corev1.Pod, nodes []string) []string {
		before, _ := last.Load(pod.Namespace)
		slices.Sort(nodes)
		chosen := nodes[max(0, slices.IndexFunc(nodes, func(node string) bool { return node != before }))]
		last.Store(pod.Namespace, chosen)
		return []string{chosen}
	})
	s.StartControllerManager(t, "statefulset", "deployment", "replicaset", "attachdetach", "persistentvolume-binder", "pvc-protection",
		"pv-protection")

	var running, playing sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := errors.Join(s.attachAll(ctx), s.startAttached(ctx)); err != nil && ctx.Err() == nil {
				t.Errorf("the fake attacher and kubelets: %v", err)
			}
		}, 300*time.Millisecond)
	})
	t.Cleanup(running.Wait)
	for _, each := range scenes {
		playing.Go(func() {
			t.Run(each.name, func(t *testing.T) { each.play(&actor{stage: s, t: t, namespace: each.name, dir: t.TempDir()}) })
		})
	}
	playing.Wait()
}

// attachAll grants every attach that the controller asks for.
func (s *stage) attachAll(ctx context.Context) error {
	attachments := s.Client.StorageV1().VolumeAttachments()
	list, err := attachments.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, attachment := range list.Items {
		if !attachment.Status.Attached {
			attachment.Status.Attached = true
			if _, err := attachments.UpdateStatus(ctx, &attachment, metav1.UpdateOptions{}); err != nil && !changedMeanwhile(err) {
				return err
			}
		}
	}
	return nil
}

// startAttached starts each pod whose node has its disks, and ends those that are deleted.
func (s *stage) startAttached(ctx context.Context) error {
	pods, err := s.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return err
	}
	kubelet := &machines{client: s.Client}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && (pod.Status.Phase != corev1.PodPending || !s.hasItsDisks(ctx, &pod)) {
			continue
		}
		if err := kubelet.advance(ctx, &pod); err != nil && !changedMeanwhile(err) {
			return err
		}
	}
	return nil
}

// hasItsDisks is false on any error, since the next round asks again.
func (s *stage) hasItsDisks(ctx context.Context, pod *corev1.Pod) bool {
	node, err := s.Client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return false
	}
	disks, err := (&machines{client: s.Client}).lookUpDisks(pod)
	return err == nil && !slices.ContainsFunc(disks, func(disk string) bool {
		return !slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return path.Base(string(v.Name)) == disk })
	})
}

// found returns the namespace's findings of one check.
func (a *actor) found(check string) []result.Finding {
	a.t.Helper()
	a.noteNewDisks(a.t)
	return slices.DeleteFunc(a.audit(a.t), func(f result.Finding) bool { return f.Namespace != a.namespace || f.Check != check })
}

func (a *actor) want(check string, severity result.Severity) result.Finding {
	a.t.Helper()
	found := a.found(check)
	if len(found) == 0 || found[0].Severity != severity {
		a.t.Fatalf("want %s at %s, have %+v", check, severity, found)
	}
	return found[0]
}

func (a *actor) wantNo(check string) {
	a.t.Helper()
	for _, f := range a.found(check) {
		a.t.Errorf("the audit says: %s", f.Summary)
	}
}

// awaitRefusal waits until the attach controller tells a pod that another node has its disk.
func (a *actor) awaitRefusal() {
	a.t.Helper()
	await(a.t, func() string {
		events, err := a.Client.CoreV1().Events(a.namespace).List(a.t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedAttachVolume"})
		check(a.t, err)
		if slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, "already used by pod") }) {
			return ""
		}
		return fmt.Sprintf("no refusal among %d events", len(events.Items))
	})
}

func (a *actor) awaitRollout(deployments ...string) {
	a.t.Helper()
	for _, name := range deployments {
		a.kubectl("rollout status deployment " + name)
	}
}
