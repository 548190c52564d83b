package double

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const noSuchResource = "the server could not find the requested resource"

func (c *call) routeKubernetes(cluster *fleet.Cluster) {
	c.API, c.Project, c.Cluster = Kubernetes, cluster.Project.ID, cluster.Key()
	t, served := parseTarget(c.Path)
	switch {
	case c.Method != http.MethodGet || t.resource == "secrets":
		c.Refused = true
		c.answer = func() reply { return c.fail(http.StatusForbidden, "an auditor may not "+c.Method+" "+c.Path) }
	case c.Path == "/version":
		c.answer = func() reply {
			return jsonReply(http.StatusOK, version.Info{GitVersion: "v" + cluster.API.CurrentMasterVersion})
		}
	case !served:
		c.answer = func() reply { return c.fail(http.StatusNotFound, noSuchResource) }
	default:
		c.Source = inventory.Source("kubernetes/" + t.resource)
		c.Permission = "container." + kinds[t.resource].iam + "." + t.verb()
		if c.Paged = t.name == ""; c.Paged {
			c.cursor = parseCursor(c.Query.Get("continue"))
		}
		c.answer = func() reply { return c.read(cluster, t) }
	}
}

func (c *call) read(cluster *fleet.Cluster, t target) reply {
	k := kinds[t.resource]
	mediaType := negotiate(c.header.Get("Accept"), k)
	if mediaType == "" {
		return c.fail(http.StatusNotAcceptable, "none of the accepted media types is served for "+t.resource)
	}
	fieldSelector, labelSelector, size := c.Query.Get("fieldSelector"), c.Query.Get("labelSelector"), c.pageSize("limit", 0)
	return c.cached(fmt.Sprintf("%s %v %s %q %q %v %d", c.Cluster, t, mediaType, fieldSelector, labelSelector, c.cursor, size), func() reply {
		objects := objectsOf(cluster, k)
		if k.extension && len(objects) == 0 {
			return c.fail(http.StatusNotFound, noSuchResource)
		}
		objects, err := narrow(objects, t, fieldSelector, labelSelector)
		switch {
		case err != nil:
			return c.fail(http.StatusBadRequest, err.Error())
		case t.name != "" && len(objects) == 0:
			return c.fail(http.StatusNotFound, fmt.Sprintf("%s %q not found", t.resource, t.name))
		case t.name != "":
			return c.encode(objects[0], mediaType)
		}
		objects, next := page(c, objects, size)
		list, err := newList(k, objects, next)
		if err != nil {
			return c.fail(http.StatusInternalServerError, err.Error())
		}
		return c.encode(list, mediaType)
	})
}

// negotiate returns the first accepted type that the kind comes in. Custom resources have no protobuf.
func negotiate(accept string, k kind) string {
	for mediaType := range strings.SplitSeq(cmp.Or(accept, jsonType), ",") {
		switch strings.TrimSpace(mediaType) {
		case runtime.ContentTypeProtobuf:
			if !k.extension {
				return runtime.ContentTypeProtobuf
			}
		case jsonType, "*/*":
			return jsonType
		}
	}
	return ""
}

type object interface {
	runtime.Object
	metav1.Object
}

// objectsOf returns the cluster's objects of a kind, by namespace and name.
func objectsOf(cluster *fleet.Cluster, k kind) []object {
	var objects []object
	for _, candidate := range cluster.Objects {
		if candidate, ok := candidate.(object); ok && candidate.GetObjectKind().GroupVersionKind() == k.gvk() {
			objects = append(objects, candidate)
		}
	}
	slices.SortFunc(objects, func(a, b object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

func narrow(objects []object, t target, fieldSelector, labelSelector string) ([]object, error) {
	k := kinds[t.resource]
	byField, err := fields.ParseSelector(fieldSelector)
	if err != nil {
		return nil, err
	}
	if name := k.unsupported(byField); name != "" {
		return nil, fmt.Errorf("field label not supported: %s", name)
	}
	byLabel, err := labels.Parse(labelSelector)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o object) bool {
		if t.namespace != "" && o.GetNamespace() != t.namespace || t.name != "" && o.GetName() != t.name {
			return true
		}
		values := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace(), k.field: selectable(o)}
		return !byField.Matches(values) || !byLabel.Matches(labels.Set(o.GetLabels()))
	}), nil
}

func newList(k kind, objects []object, next string) (runtime.Object, error) {
	listKind := k.gvk().GroupVersion().WithKind(k.name + "List")
	items := make([]runtime.Object, len(objects))
	for i, item := range objects {
		items[i] = item
	}
	var list runtime.Object = &unstructured.UnstructuredList{}
	if !k.extension {
		list = must(scheme.Scheme.New(listKind))
	}
	if err := meta.SetList(list, items); err != nil {
		return nil, err
	}
	list.GetObjectKind().SetGroupVersionKind(listKind)
	listMeta := must(meta.ListAccessor(list))
	listMeta.SetResourceVersion("1")
	listMeta.SetContinue(next)
	if k.extension {
		return list, nil
	}
	// The items of a built-in list do not name their kind. These are copies, so the fleet keeps its own.
	return list, meta.EachListItem(list, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		return nil
	})
}

func (c *call) encode(object runtime.Object, mediaType string) reply {
	if mediaType == jsonType {
		return jsonReply(http.StatusOK, object)
	}
	body, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), object)
	if err != nil {
		return c.fail(http.StatusInternalServerError, err.Error())
	}
	return reply{status: http.StatusOK, contentType: mediaType, body: body}
}
