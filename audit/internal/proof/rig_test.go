//go:build integration

package proof

import (
	"context"
	"sync"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// rig is a site on which disks can be moved: real controllers, with a fake Compute Engine, kubelet and disk driver.
// Build its cluster, call start, and then work in it with one mover for each namespace.
type rig struct {
	*site
	cloud   cloud
	tenants map[string]*tenant
	writes  int

	pods        watched[*corev1.Pod]
	claims      watched[*corev1.PersistentVolumeClaim]
	volumes     watched[*corev1.PersistentVolume]
	nodes       watched[*corev1.Node]
	classes     watched[*storagev1.StorageClass]
	attachments watched[*storagev1.VolumeAttachment]

	computeURL string
	// env is that of a shell that reaches the rig. Runs holds each running mover's hook, by its token.
	env  []string
	runs sync.Map
}

// attachDetach is the annotation without which the controller leaves a node's disks to its kubelet.
const attachDetach = "volumes.kubernetes.io/controller-managed-attach-detach"

func newRig() *rig {
	r := &rig{site: newSite(), tenants: map[string]*tenant{}}
	r.cloud = cloud{
		project: r.cluster.Project, snapshots: map[string]*compute.Snapshot{},
		data: map[uint64]int{}, operations: map[string]*operation{}, whileAttached: map[uint64]bool{},
	}
	return r
}

// locked runs while nothing else looks at the cloud or the tenants.
func (r *rig) locked(do func()) { r.google.Change(do) }

func (r *rig) start(t testing.TB) {
	for _, node := range r.cluster.Nodes() {
		node.Object.Annotations[attachDetach] = "true"
	}
	r.site.start(t)
	core, storage := r.Client.CoreV1().RESTClient(), r.Client.StorageV1().RESTClient()
	r.pods = watch(t, core, "pods", &corev1.Pod{}, r.countReady)
	r.claims = watch(t, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, nil)
	r.volumes = watch(t, core, "persistentvolumes", &corev1.PersistentVolume{}, nil)
	r.nodes = watch(t, core, "nodes", &corev1.Node{}, nil)
	r.classes = watch(t, storage, "storageclasses", &storagev1.StorageClass{}, nil)
	r.attachments = watch(t, storage, "volumeattachments", &storagev1.VolumeAttachment{}, nil)

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := r.tick(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("the fake kubelet and disk driver: %v", err)
			}
		}, 100*time.Millisecond)
	})
	r.serveTools(t)
	r.StartFilteredScheduler(t, r.steerPod)
	r.StartControllerManager(t, "statefulset", "deployment", "replicaset", "job", "garbagecollector", "disruption",
		"persistentvolume-binder", "attachdetach", "pvc-protection", "pv-protection")
}

// watched holds the objects of one kind as a watch has them. They are shared, so never change one.
type watched[T runtime.Object] struct{ store cache.Store }

func watch[T runtime.Object](t testing.TB, client cache.Getter, resource string, kind T, changed func(object T, gone bool)) watched[T] {
	notify := func(object any, gone bool) {
		if typed, ok := object.(T); ok && changed != nil {
			changed(typed, gone)
		}
	}
	store, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { notify(object, false) },
			UpdateFunc: func(_, object any) { notify(object, false) },
			DeleteFunc: func(object any) { notify(object, true) },
		},
	})
	go controller.RunWithContext(t.Context())
	cache.WaitForCacheSync(t.Context().Done(), controller.HasSynced)
	return watched[T]{store}
}

// get takes NAME or NAMESPACE/NAME, and returns nil if there is none.
func (w watched[T]) get(key string) T {
	object, _, _ := w.store.GetByKey(key) // A store in memory has no errors.
	typed, _ := object.(T)
	return typed
}

func (w watched[T]) all() []T {
	var all []T
	for _, object := range w.store.List() {
		all = append(all, object.(T))
	}
	return all
}
