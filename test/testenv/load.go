//go:build integration

package testenv

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const loadWorkers = 16

const computeClassCRD = `{
  "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "metadata": {"name": "computeclasses.cloud.google.com"},
  "spec": {
    "group": "cloud.google.com", "scope": "Cluster", "names": {"kind": "ComputeClass", "plural": "computeclasses"},
    "versions": [{"name": "v1", "served": true, "storage": true,
      "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]
  }
}`

// admissionNeeds holds the kinds that must exist before the objects that name them.
var admissionNeeds = []string{"Namespace", "RuntimeClass", "PriorityClass"}

type object interface {
	runtime.Object
	metav1.Object
}

// Load creates the cluster's objects with their statuses, and points its API.Endpoint and CA here.
// Call it before double.Start, or inside Change. The server gives each object a new uid, which references
// to it follow, and today's creation time. The fleet's own objects stay as they are.
// For thousands of objects, or when their age matters, see Restore.
func (k *Kubernetes) Load(t testing.TB, cluster *fleet.Cluster) {
	t.Helper()
	var first, rest []object
	for _, o := range fleet.All[object](cluster) {
		if slices.Contains(admissionNeeds, kindOf(o)) {
			first = append(first, o)
		} else {
			rest = append(rest, o)
		}
	}
	k.installCustomResources(t, rest)
	uids := map[types.UID]types.UID{}
	for _, wave := range slices.Concat(waves(first), waves(rest)) {
		check(t, k.createAll(t.Context(), wave, uids))
	}
	k.pointHere(cluster)
}

func (k *Kubernetes) pointHere(cluster *fleet.Cluster) {
	cluster.API.Endpoint = k.Endpoint
	cluster.API.MasterAuth = &container.MasterAuth{ClusterCaCertificate: base64.StdEncoding.EncodeToString(k.CA)}
}

func (k *Kubernetes) installCustomResources(t testing.TB, objects []object) {
	t.Helper()
	if !slices.ContainsFunc(objects, func(o object) bool { return kindOf(o) == "ComputeClass" }) {
		return
	}
	client := k.Client.CoreV1().RESTClient()
	err := client.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(computeClassCRD)).Do(t.Context()).Error()
	if !apierrors.IsAlreadyExists(err) {
		check(t, err)
	}
	k.server.await(t, func() error {
		return client.Get().AbsPath("/apis/cloud.google.com/v1/computeclasses").Do(t.Context()).Error()
	})
}

// waves orders objects so that each comes after those whose uid it holds. Objects in a cycle go together.
func waves(objects []object) [][]object {
	var ordered [][]object
	for len(objects) > 0 {
		waiting := map[types.UID]bool{}
		for _, o := range objects {
			waiting[o.GetUID()] = true
		}
		var ready, later []object
		for _, o := range objects {
			if slices.ContainsFunc(references(o), func(uid *types.UID) bool { return waiting[*uid] }) {
				later = append(later, o)
			} else {
				ready = append(ready, o)
			}
		}
		if len(ready) == 0 {
			return append(ordered, later)
		}
		ordered, objects = append(ordered, ready), later
	}
	return ordered
}

// references points at every uid of another object that a built-in object holds.
func references(o object) []*types.UID {
	var uids []*types.UID
	owners := o.GetOwnerReferences()
	for i := range owners {
		uids = append(uids, &owners[i].UID)
	}
	switch o := o.(type) {
	case *corev1.PersistentVolume:
		if o.Spec.ClaimRef != nil {
			uids = append(uids, &o.Spec.ClaimRef.UID)
		}
	case *corev1.Event:
		uids = append(uids, &o.InvolvedObject.UID)
	}
	return uids
}

// createAll adds the uids that the server gave to uids, under those that the fleet gave.
func (k *Kubernetes) createAll(ctx context.Context, wave []object, uids map[types.UID]types.UID) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(loadWorkers)
	given := make([]types.UID, len(wave))
	for i, original := range wave {
		workers.Go(func() (err error) {
			if given[i], err = k.create(ctx, forServer(original, uids)); err != nil {
				return fmt.Errorf("load %s %s: %w", kindOf(original), path.Join(original.GetNamespace(), original.GetName()), err)
			}
			return nil
		})
	}
	err := workers.Wait()
	for i, original := range wave {
		uids[original.GetUID()] = given[i]
	}
	return err
}

func forServer(original object, uids map[types.UID]types.UID) object {
	o := original.DeepCopyObject().(object)
	o.SetUID("")
	o.SetResourceVersion("")
	o.SetManagedFields(nil)
	for _, uid := range references(o) {
		if given, ok := uids[*uid]; ok {
			*uid = given
		}
	}
	return o
}

func (k *Kubernetes) create(ctx context.Context, o object) (types.UID, error) {
	created, err := k.send(ctx, http.MethodPost, o)
	if apierrors.IsAlreadyExists(err) && kindOf(o) == "Namespace" {
		created, err = k.send(ctx, http.MethodPut, o, o.GetName())
	}
	if err != nil {
		return "", err
	}
	uid := created.GetUID()
	// Creating drops the status of every kind but Node, and gives some kinds the status of a new object.
	want := statusOf(o)
	if kindOf(o) == "Node" || !want.IsValid() || want.IsZero() || reflect.DeepEqual(want.Interface(), statusOf(created).Interface()) {
		return uid, nil
	}
	for {
		statusOf(created).Set(want)
		if _, err = k.send(ctx, http.MethodPut, created, o.GetName(), "status"); !apierrors.IsConflict(err) {
			return uid, err
		}
		// A running controller has touched it since.
		if created, err = k.send(ctx, http.MethodGet, o, o.GetName()); err != nil {
			return uid, err
		}
	}
}

// send calls the object's collection, or a path below that, and returns the server's version of the object.
func (k *Kubernetes) send(ctx context.Context, method string, o object, below ...string) (object, error) {
	kind := o.GetObjectKind().GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	codec, mediaType := codecFor(o)
	body, err := runtime.Encode(codec, o)
	if err != nil {
		return nil, err
	}
	result := k.Client.CoreV1().RESTClient().Verb(method).AbsPath(root, kind.Group, kind.Version).
		NamespaceIfScoped(o.GetNamespace(), o.GetNamespace() != "").Resource(resource.Resource).Suffix(below...).
		SetHeader("Content-Type", mediaType).SetHeader("Accept", mediaType).Body(body).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ = result.Raw()
	reply, err := runtime.Decode(codec, body)
	if err != nil {
		return nil, err
	}
	reply.GetObjectKind().SetGroupVersionKind(kind)
	return reply.(object), nil
}

func codecFor(o object) (codec runtime.Codec, mediaType string) {
	if _, custom := o.(*unstructured.Unstructured); custom {
		return unstructured.UnstructuredJSONScheme, runtime.ContentTypeJSON
	}
	return protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), runtime.ContentTypeProtobuf
}

func kindOf(o object) string { return o.GetObjectKind().GroupVersionKind().Kind }

func statusOf(o object) reflect.Value { return reflect.ValueOf(o).Elem().FieldByName("Status") }
