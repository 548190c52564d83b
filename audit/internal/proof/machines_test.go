//go:build integration

package proof

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// attaches is written apart from the product's table, which is under test.
var attaches = map[string][]string{
	"n2-standard-16": {"pd-balanced", "pd-ssd"},
	"e2-standard-16": {"pd-balanced", "pd-ssd"},
	"n4-standard-16": {"hyperdisk-balanced", "hyperdisk-balanced-high-availability"},
	"c4-standard-8":  {"hyperdisk-balanced"},
	"c4-standard-96": {"hyperdisk-balanced", "hyperdisk-extreme"},
}

// machines stands in for the kubelets and Compute Engine: a pod starts only on a node that attaches its disks.
type machines struct {
	client kubernetes.Interface
	// cloud is the folder that testdata/gcloud works on.
	cloud  string
	typeOf map[string]string

	// unlucky holds the namespaces whose pods go to a wrong node whenever the scheduler allows one.
	unlucky sync.Map
	// feasible holds, by pod uid, the nodes that the scheduler allowed.
	feasible sync.Map
	disks    sync.Map
}

// steer is the scheduler's last filter. It takes luck out of the tests.
func (m *machines) steer(pod *corev1.Pod, nodes []string) []string {
	disks, err := m.lookUpDisks(pod)
	if err != nil {
		return nil // The scheduler tries again.
	}
	m.disks.Store(pod.UID, disks)
	m.feasible.Store(pod.UID, nodes)
	_, unlucky := m.unlucky.Load(pod.Namespace)
	if chosen := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return m.fits(pod, node) == unlucky }); len(chosen) > 0 {
		return chosen
	}
	return nodes
}

func (m *machines) lookUpDisks(pod *corev1.Pod) ([]string, error) {
	var disks []string
	for _, volume := range pod.Spec.Volumes {
		claim, err := m.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(context.Background(), volume.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		pv, err := m.client.CoreV1().PersistentVolumes().Get(context.Background(), claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
			disks = append(disks, inTree.PDName)
		} else {
			disks = append(disks, path.Base(pv.Spec.CSI.VolumeHandle))
		}
	}
	return disks, nil
}

func listed(byPod *sync.Map, uid types.UID) []string {
	value, _ := byPod.Load(uid)
	list, _ := value.([]string)
	return list
}

// disk returns nothing for a disk that does not exist.
func (m *machines) disk(name string) (diskType string, zones []string) {
	text, err := os.ReadFile(filepath.Join(m.cloud, "disks", name))
	if err != nil {
		return "", nil
	}
	diskType, zoneList, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	return diskType, strings.Split(zoneList, ",")
}

func (m *machines) fits(pod *corev1.Pod, node string) bool {
	return !slices.ContainsFunc(listed(&m.disks, pod.UID), func(name string) bool {
		diskType, _ := m.disk(name)
		return !slices.Contains(attaches[m.typeOf[node]], diskType)
	})
}

// run plays the kubelets until the test ends.
func (m *machines) run(t *testing.T) {
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := m.sync(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("the fake kubelets: %v", err)
			}
		}, 200*time.Millisecond)
	})
	t.Cleanup(running.Wait)
}

func (m *machines) sync(ctx context.Context) error {
	list, err := m.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return err
	}
	inUse := sets.New[string]()
	for _, pod := range list.Items {
		if m.fits(&pod, pod.Spec.NodeName) {
			inUse.Insert(listed(&m.disks, pod.UID)...)
		}
	}
	errs := []error{m.markUsers(inUse)}
	for _, pod := range list.Items {
		if err := m.advance(ctx, &pod); !changedMeanwhile(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func changedMeanwhile(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

func (m *machines) advance(ctx context.Context, pod *corev1.Pod) error {
	pods := m.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	}
	if pod.Status.Phase != corev1.PodPending || !m.fits(pod, pod.Spec.NodeName) {
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (m *machines) markUsers(inUse sets.Set[string]) error {
	users := filepath.Join(m.cloud, "users")
	marked, err := os.ReadDir(users)
	errs := []error{err}
	for _, mark := range marked {
		if !inUse.Has(mark.Name()) {
			errs = append(errs, os.Remove(filepath.Join(users, mark.Name())))
		}
	}
	for disk := range inUse {
		errs = append(errs, os.WriteFile(filepath.Join(users, disk), nil, 0o600))
	}
	return errors.Join(errs...)
}
