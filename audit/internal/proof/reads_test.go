//go:build integration

package proof

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Starting kubectl costs ten times what the request does, and most calls only read. So most stories have the rig make those requests.

// readsAsJSON returns what a call gets, and in which namespace. It reports false for a call that the real kubectl must make.
func readsAsJSON(c toolCall) (namespace string, targets []string, ok bool) {
	if len(c.args) < 4 || c.args[1] != "--context="+gkeContext || c.args[3] != "get" || !slices.Contains(c.args, "--output=json") {
		return "", nil, false
	}
	for _, arg := range slices.Concat(c.args[2:3], c.args[4:]) {
		if name, is := strings.CutPrefix(arg, "--namespace="); is {
			namespace = name
		} else if !strings.HasPrefix(arg, "--") {
			targets = append(targets, strings.Split(arg, ",")...)
		}
	}
	return namespace, targets, !c.has("--all-namespaces") && (!c.has("/") || c.has("--ignore-not-found"))
}

// get prints what kubectl get --ignore-not-found would. Each target is RESOURCE[.GROUP], or RESOURCE/NAME.
func (r *rig) get(ctx context.Context, namespace string, targets []string) (string, error) {
	items, byName := []map[string]any{}, false
	for _, target := range targets {
		var found []unstructured.Unstructured
		kind, name, named := strings.Cut(target, "/")
		resource, group, _ := strings.Cut(kind, ".")
		resource = strings.TrimSuffix(resource, "s") + "s"
		client := r.dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}).Namespace(namespace)
		if slices.Contains([]string{"persistentvolumes", "nodes", "storageclasses", "volumeattachments"}, resource) {
			client = r.dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource})
		}
		if byName = named; !named {
			list, err := client.List(ctx, metav1.ListOptions{})
			if err != nil {
				return "", err
			}
			found = list.Items
		} else if object, err := client.Get(ctx, name, metav1.GetOptions{}); err == nil {
			found = append(found, *object)
		} else if !apierrors.IsNotFound(err) {
			return "", err
		}
		for _, object := range found {
			object.SetManagedFields(nil)
			items = append(items, object.Object)
		}
	}
	switch {
	case byName && len(items) == 0:
		return "", nil
	case byName && len(targets) == 1:
		return asJSON(items[0])
	}
	return asJSON(map[string]any{"kind": "List", "items": items})
}
