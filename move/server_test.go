package move_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/move"
)

// This file is the model's API server and Compute Engine. What they hold is never changed in place, so a world is cheap to copy.

const (
	pods        = "pods"
	claims      = "persistentvolumeclaims"
	volumes     = "persistentvolumes"
	sets        = "statefulsets"
	deployments = "deployments"
	revisions   = "controllerrevisions"
	attachments = "volumeattachments"
	classes     = "storageclasses"
)

var typeOf = map[string]move.Object{
	pods: &corev1.Pod{}, claims: &corev1.PersistentVolumeClaim{}, volumes: &corev1.PersistentVolume{}, "nodes": &corev1.Node{},
	"namespaces": &corev1.Namespace{}, "configmaps": &corev1.ConfigMap{}, sets: &appsv1.StatefulSet{}, deployments: &appsv1.Deployment{},
	revisions: &appsv1.ControllerRevision{}, classes: &storagev1.StorageClass{}, "leases": &coordinationv1.Lease{}, "cronjobs": &batchv1.CronJob{},
}

type key struct{ resource, namespace, name string }

// stored is a disk or a snapshot, with the number of the last write on it.
type stored[T any] struct {
	api   T
	write int
}

type servers struct {
	objects   map[key]move.Object
	disks     map[string]stored[compute.Disk]
	snapshots map[string]stored[compute.Snapshot]
	counter   int
}

func (s *servers) next() int {
	s.counter++
	return s.counter
}

func decode(resource string, data []byte) move.Object {
	object := reflect.New(reflect.TypeOf(typeOf[resource]).Elem()).Interface().(move.Object)
	if err := json.Unmarshal(data, object); err != nil {
		panic(err)
	}
	return object
}

func one[T move.Object](w *world, resource, namespace, name string) T {
	object, _ := w.objects[key{resource, namespace, name}].(T)
	return object
}

func all[T move.Object](w *world, resource string) (found []T) {
	for k, object := range w.objects {
		if k.resource == resource {
			found = append(found, object.(T))
		}
	}
	slices.SortFunc(found, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return found
}

func (s *servers) add(resource string, object move.Object) {
	object.SetUID(types.UID(fmt.Sprint("uid-", s.next())))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.Now())
	if protection := map[string]string{claims: "kubernetes.io/pvc-protection", volumes: "kubernetes.io/pv-protection"}[resource]; protection != "" {
		object.SetFinalizers([]string{protection})
	}
	s.put(resource, object)
}

func (s *servers) put(resource string, object move.Object) {
	k := key{resource, object.GetNamespace(), object.GetName()}
	if old := s.objects[k]; old != nil && (resource == sets || resource == deployments) {
		spec := func(o move.Object) any { return reflect.ValueOf(o).Elem().FieldByName("Spec").Interface() }
		if !equality.Semantic.DeepEqual(spec(old), spec(object)) {
			object.SetGeneration(old.GetGeneration() + 1)
		}
	}
	object.SetResourceVersion(fmt.Sprint("v", s.next()))
	if s.objects[k] = object; object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 && resource != pods {
		delete(s.objects, k)
	}
}

func edit[T move.Object](w *world, resource string, object T, change func(T)) {
	changed := object.DeepCopyObject().(T)
	if change(changed); !reflect.DeepEqual(object, changed) {
		w.put(resource, changed)
	}
}

func (w *world) delete(resource string, object move.Object, finalizers ...string) {
	edit(w, resource, object, func(o move.Object) {
		if o.GetDeletionTimestamp() == nil {
			o.SetDeletionTimestamp(new(metav1.Now()))
			o.SetFinalizers(append(o.GetFinalizers(), finalizers...))
		}
	})
}

// client is one mover's view of a world.
type client struct {
	*world
	mu *sync.Mutex
}

func (c client) Get(_ context.Context, k move.Key) (move.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onRead(k.Kind.Resource)
	object := c.objects[key{k.Kind.Resource, k.Namespace, k.Name}]
	if object == nil || !k.Kind.Raw {
		return object, nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return &unstructured.Unstructured{Object: fields}, err
}

func (c client) List(_ context.Context, kind move.Kind, namespace string) ([]move.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.onRead(kind.Resource); slices.Contains(c.forbidden, kind.Resource) {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: kind.Resource}, "", errors.New("no right"))
	}
	return slices.DeleteFunc(all[move.Object](c.world, kind.Resource), func(o move.Object) bool { return namespace != "" && o.GetNamespace() != namespace }), nil
}

func (client) Watch(context.Context, string) <-chan struct{} { return nil }

func (c client) Write(_ context.Context, write move.Write) error {
	if write.Kind.Resource == "leases" {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.write(write)
	}
	return c.arrive(write, func() error { return c.write(write) })
}

// arrive gives each action its own delay, so that those sent together come in an order that a seed repeats.
func (c client) arrive(action move.Action, take func() error) error {
	time.Sleep(time.Duration(crc32.ChecksumIEEE([]byte(action.String())) % 1e6))
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.action(action, take)
}

func (w *world) write(write move.Write) error {
	resource, about := write.Kind.Resource, schema.GroupResource{Resource: write.Kind.Resource}
	old := w.objects[key{resource, write.Namespace, write.Name}]
	var object move.Object
	switch {
	case write.Method == move.Create:
		if object = decode(resource, write.Body); w.policy != nil && !w.policy(object) {
			return apierrors.NewForbidden(about, write.Name, errors.New("a policy refuses it"))
		} else if old != nil {
			return apierrors.NewAlreadyExists(about, write.Name)
		}
	case old == nil:
		return apierrors.NewNotFound(about, write.Name)
	case write.UID == "" || write.Version == "" || write.Method == move.Patch && !strings.Contains(string(write.Body), `"resourceVersion":"`+write.Version):
		w.harm("%s has no preconditions", write)
	case old.GetUID() != write.UID || old.GetResourceVersion() != write.Version:
		return apierrors.NewConflict(about, write.Name, errors.New("it has changed"))
	case write.Method == move.Patch:
		data, _ := json.Marshal(old)
		data, _ = jsonpatch.MergePatch(data, write.Body)
		if object = decode(resource, data); !equality.Semantic.DeepEqual(immutable(old), immutable(object)) {
			return apierrors.NewBadRequest("that field cannot be changed")
		}
	case write.Method == move.Evict && w.readyPods(write.Name) < w.wantedPods(write.Name):
		return apierrors.NewTooManyRequests("the budget does not allow it", 0)
	}
	switch {
	case write.DryRun:
	case write.Method == move.Create:
		w.add(resource, object)
	case write.Method == move.Patch:
		w.put(resource, object)
	case write.Orphan:
		w.delete(resource, old, metav1.FinalizerOrphanDependents)
	default:
		if pod, ok := old.(*corev1.Pod); ok && isReady(pod) && write.Method == move.Delete {
			w.harm("ready pod %s was deleted past its budget", pod.Name)
		}
		w.delete(resource, old)
	}
	return nil
}

func immutable(object move.Object) any {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		return o.Spec.VolumeClaimTemplates
	case *corev1.PersistentVolume:
		return o.Spec.NodeAffinity
	case *corev1.PersistentVolumeClaim:
		return []any{o.Spec.VolumeName, o.Spec.StorageClassName}
	}
	return nil
}

func (c client) Disk(_ context.Context, ref inventory.Ref) (*compute.Disk, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onRead("disks")
	if disk, ok := c.disks[ref.Name]; ok && path.Base(disk.api.Zone) == ref.Location {
		return &disk.api, nil
	}
	return nil, nil
}

func (c client) Snapshot(_ context.Context, _, name string) (*compute.Snapshot, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if snapshot, ok := c.snapshots[name]; ok {
		return &snapshot.api, nil
	}
	return nil, nil
}

func labelled[T any](c client, things map[string]stored[T], has func(*T) bool) (found []*T, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(things)) {
		if thing := things[name].api; has(&thing) {
			found = append(found, &thing)
		}
	}
	return found, nil
}

func (c client) Disks(_ context.Context, where inventory.Ref, label, value string) ([]*compute.Disk, error) {
	return labelled(c, c.disks, func(d *compute.Disk) bool { return d.Labels[label] == value && path.Base(d.Zone) == where.Location })
}

func (c client) Snapshots(_ context.Context, _, label, value string) ([]*compute.Snapshot, error) {
	return labelled(c, c.snapshots, func(s *compute.Snapshot) bool { return s.Labels[label] == value })
}

func (c client) Do(_ context.Context, o move.Operation) error {
	return c.arrive(o, func() error { return c.operate(o) })
}

// operate leaves what it makes not ready until the next tick, as a caller that lost the reply would find it.
func (w *world) operate(o move.Operation) error {
	name := o.Ref.Name
	disk, diskExists := w.disks[name]
	_, snapshotExists := w.snapshots[name]
	switch {
	case o.Method == move.Create && (o.Disk != nil && diskExists || o.Snapshot != nil && snapshotExists):
		return &googleapi.Error{Code: http.StatusConflict}
	case o.Method == move.Create && o.Snapshot != nil:
		made := stored[compute.Snapshot]{*o.Snapshot, w.disks[path.Base(o.Snapshot.SourceDisk)].write}
		made.api.Status = "CREATING"
		w.snapshots[name] = made
	case o.Method == move.Create:
		source := w.snapshots[path.Base(o.Disk.SourceSnapshot)]
		if source.api.Status != "READY" {
			return &googleapi.Error{Code: http.StatusBadRequest, Message: "the snapshot is not ready"}
		}
		made := stored[compute.Disk]{*o.Disk, source.write}
		made.api.Id, made.api.Status, made.api.Zone = uint64(w.next()), "CREATING", o.Ref.Location
		w.disks[name] = made
	case o.Snapshot != nil:
		delete(w.snapshots, name)
	case o.Method == move.Patch:
		disk.api.Labels = o.Disk.Labels
		w.disks[name] = disk
	case len(disk.api.Users) > 0:
		return &googleapi.Error{Code: http.StatusBadRequest, Message: "the disk is in use"}
	default:
		delete(w.disks, name)
	}
	return nil
}

func (w *world) stamp() string { return time.Unix(int64(w.next()), 0).UTC().Format(time.RFC3339) }
