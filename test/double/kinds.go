package double

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kind is a Kubernetes resource that the double serves.
type kind struct {
	group, name string
	// iam is its part of the permission container.IAM.VERB.
	iam        string
	namespaced bool
	// field is the one it can be selected by, besides its name and namespace.
	field string
}

const customGroup = "cloud.google.com"

var kinds = map[string]kind{
	"namespaces":             {"", "Namespace", "namespaces", false, "status.phase"},
	"nodes":                  {"", "Node", "nodes", false, ""},
	"persistentvolumes":      {"", "PersistentVolume", "persistentVolumes", false, ""},
	"persistentvolumeclaims": {"", "PersistentVolumeClaim", "persistentVolumeClaims", true, ""},
	"pods":                   {"", "Pod", "pods", true, "status.phase"},
	"events":                 {"", "Event", "events", true, "reason"},
	"serviceaccounts":        {"", "ServiceAccount", "serviceAccounts", true, ""},
	"services":               {"", "Service", "services", true, "spec.type"},
	"configmaps":             {"", "ConfigMap", "configMaps", true, ""},
	"statefulsets":           {"apps", "StatefulSet", "statefulSets", true, ""},
	"deployments":            {"apps", "Deployment", "deployments", true, ""},
	"replicasets":            {"apps", "ReplicaSet", "replicaSets", true, ""},
	"daemonsets":             {"apps", "DaemonSet", "daemonSets", true, ""},
	"jobs":                   {"batch", "Job", "jobs", true, ""},
	"cronjobs":               {"batch", "CronJob", "cronJobs", true, ""},
	"csinodes":               {"storage.k8s.io", "CSINode", "csiNodes", false, ""},
	"storageclasses":         {"storage.k8s.io", "StorageClass", "storageClasses", false, ""},
	"volumeattachments":      {"storage.k8s.io", "VolumeAttachment", "volumeAttachments", false, ""},
	"runtimeclasses":         {"node.k8s.io", "RuntimeClass", "runtimeClasses", false, ""},
	"computeclasses":         {customGroup, "ComputeClass", "thirdPartyObjects", false, ""},
}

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
		return object.Reason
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

// parseTarget reports whether the double serves the path. The resource is set even when it does not.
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
