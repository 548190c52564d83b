package double

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	read "github.com/fleetaudit/fleetaudit/internal/kinds"
)

// kind is a Kubernetes resource that the fake server serves.
type kind struct {
	group, name string
	// iam is its part of the permission container.IAM.VERB.
	iam        string
	namespaced bool
	// field is the one it can be selected by, besides its name and namespace.
	field string
	// extension is set for one that is served only where the cluster has some, and only as JSON.
	extension bool
}

// kinds holds what fleetaudit reads, by resource. The tests on a real API server show that the list itself is right.
var kinds = func() map[string]kind {
	fields := map[string]string{"namespaces": "status.phase", "pods": "status.phase", "events": "type", "services": "spec.type"}
	all := map[string]kind{}
	for _, k := range read.All {
		all[k.Resource] = kind{k.Group, k.Kind, strings.Split(k.Permission, ".")[1], k.Namespaced, fields[k.Resource], k.Extension}
	}
	return all
}()

func (k kind) gvk() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: k.group, Version: "v1", Kind: k.name}
}

// selectable returns the value of the kind's own field.
func selectable(object runtime.Object) string {
	switch object := object.(type) {
	case *corev1.Namespace:
		return string(object.Status.Phase)
	case *corev1.Pod:
		return string(object.Status.Phase)
	case *corev1.Event:
		return object.Type
	case *corev1.Service:
		return string(object.Spec.Type)
	}
	return ""
}

func (k kind) unsupported(selector fields.Selector) string {
	for _, requirement := range selector.Requirements() {
		if name := requirement.Field; name != k.field && name != "metadata.name" && name != "metadata.namespace" {
			return name
		}
	}
	return ""
}

// target is what a Kubernetes path names.
type target struct {
	version                   schema.GroupVersion
	namespace, resource, name string
}

// parseTarget reports whether the fake server serves the path. The resource is set even when it does not.
func parseTarget(path string) (target, bool) {
	var t target
	switch parts := strings.Split(path, "/")[1:]; {
	case len(parts) > 2 && parts[0] == "api":
		t.version, path = schema.GroupVersion{Version: parts[1]}, strings.Join(parts[2:], "/")
	case len(parts) > 3 && parts[0] == "apis":
		t.version, path = schema.GroupVersion{Group: parts[1], Version: parts[2]}, strings.Join(parts[3:], "/")
	default:
		return t, false
	}
	parts := strings.Split(path, "/")
	if len(parts) > 2 && parts[0] == "namespaces" {
		t.namespace, parts = parts[1], parts[2:]
	}
	t.resource = parts[0]
	if len(parts) > 1 {
		t.name = parts[1]
	}
	k, known := kinds[t.resource]
	return t, known && len(parts) <= 2 && k.gvk().GroupVersion() == t.version && (k.namespaced || t.namespace == "")
}

func (t target) verb() string {
	if t.name == "" {
		return "list"
	}
	return "get"
}
