// Package kinds lists the Kubernetes kinds that are read, and cuts their objects down to an allow-list of fields.
package kinds

import (
	"fmt"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// Kind says where one kind is served and where the inventory holds it.
type Kind struct {
	schema.GroupVersionKind
	store
	Source     inventory.Source
	Resource   string
	Namespaced bool
	// Permission is the IAM permission that allows the read.
	Permission string
	// FieldSelector asks the server to leave out what would be dropped anyway.
	FieldSelector string
	// Optional makes a refused read a gap and no failure, so that a role made for an earlier release still gives a complete run.
	Optional bool
	// Extension is set for a kind that not every cluster serves. It is read as JSON, in its version or else in Beta.
	Extension bool
	Beta      string
	// Observed is set for a kind that tells only what is happening now, so that a change to it is passed over.
	Observed bool
}

// The one ConfigMap that is read.
const (
	IngressUIDNamespace = "kube-system"
	IngressUIDName      = "ingress-uid"
)

var (
	core       = corev1.SchemeGroupVersion.WithKind
	apps       = appsv1.SchemeGroupVersion.WithKind
	batch      = batchv1.SchemeGroupVersion.WithKind
	storage    = storagev1.SchemeGroupVersion.WithKind
	networking = networkingv1.SchemeGroupVersion.WithKind
	admission  = schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}.WithKind
	kyverno    = schema.GroupVersion{Group: "policies.kyverno.io", Version: "v1"}.WithKind
	gke        = schema.GroupVersion{Group: "cloud.google.com", Version: "v1"}.WithKind
)

type objects = inventory.Objects

const namespaced, clusterWide = true, false

// Listed holds the kinds that are read by listing. The slowest come first. Each entry gives the source, the kind,
// its scope, its name in IAM's container.NAME.list, where the inventory holds it, and what is kept of it.
var Listed = []*Kind{
	listed(inventory.Pods, core("Pod"), namespaced, "pods",
		func(o *objects) *[]*corev1.Pod { return &o.Pods }, cutPod),
	listed(inventory.ReplicaSets, apps("ReplicaSet"), namespaced, "replicaSets",
		func(o *objects) *[]*appsv1.ReplicaSet { return &o.ReplicaSets }, cutReplicaSet),
	listed(inventory.Volumes, core("PersistentVolume"), clusterWide, "persistentVolumes",
		func(o *objects) *[]*corev1.PersistentVolume { return &o.Volumes }, cutVolume),
	listed(inventory.Claims, core("PersistentVolumeClaim"), namespaced, "persistentVolumeClaims",
		func(o *objects) *[]*corev1.PersistentVolumeClaim { return &o.Claims }, cutClaim),
	listed(inventory.VolumeAttachments, storage("VolumeAttachment"), clusterWide, "volumeAttachments",
		func(o *objects) *[]*storagev1.VolumeAttachment { return &o.VolumeAttachments }, cutAttachment).observed(),
	listed(inventory.Nodes, core("Node"), clusterWide, "nodes",
		func(o *objects) *[]*corev1.Node { return &o.Nodes }, cutNode).observed(),
	listed(inventory.Events, core("Event"), namespaced, "events",
		func(o *objects) *[]*corev1.Event { return &o.Events }, cutEvent).observed().where("type!=Normal"),
	listed(inventory.Deployments, apps("Deployment"), namespaced, "deployments",
		func(o *objects) *[]*appsv1.Deployment { return &o.Deployments }, cutDeployment),
	listed(inventory.StatefulSets, apps("StatefulSet"), namespaced, "statefulSets",
		func(o *objects) *[]*appsv1.StatefulSet { return &o.StatefulSets }, cutStatefulSet),
	listed(inventory.DaemonSets, apps("DaemonSet"), namespaced, "daemonSets",
		func(o *objects) *[]*appsv1.DaemonSet { return &o.DaemonSets }, cutDaemonSet),
	listed(inventory.Jobs, batch("Job"), namespaced, "jobs",
		func(o *objects) *[]*batchv1.Job { return &o.Jobs }, cutJob),
	listed(inventory.CronJobs, batch("CronJob"), namespaced, "cronJobs",
		func(o *objects) *[]*batchv1.CronJob { return &o.CronJobs }, cutCronJob),
	listed(inventory.Namespaces, core("Namespace"), clusterWide, "namespaces",
		func(o *objects) *[]*corev1.Namespace { return &o.Namespaces }, cutNamespace),
	listed(inventory.CSINodes, storage("CSINode"), clusterWide, "csiNodes",
		func(o *objects) *[]*storagev1.CSINode { return &o.CSINodes }, cutCSINode).observed(),
	listed(inventory.StorageClasses, storage("StorageClass"), clusterWide, "storageClasses",
		func(o *objects) *[]*storagev1.StorageClass { return &o.StorageClasses }, cutStorageClass),
	listed(inventory.RuntimeClasses, nodev1.SchemeGroupVersion.WithKind("RuntimeClass"), clusterWide, "runtimeClasses",
		func(o *objects) *[]*nodev1.RuntimeClass { return &o.RuntimeClasses }, cutRuntimeClass),
	listed(inventory.ComputeClasses, gke("ComputeClass"), clusterWide, "thirdPartyObjects",
		func(o *objects) *[]*inventory.ComputeClass { return &o.ComputeClasses }, cutComputeClass).extension(""),
	listed(inventory.Policies, admission("MutatingAdmissionPolicy"), clusterWide, "thirdPartyObjects",
		func(o *objects) *[]*inventory.GuardObject { return &o.Policies }, cutPolicy).extension("v1beta1").optional(),
	listed(inventory.PolicyBindings, admission("MutatingAdmissionPolicyBinding"), clusterWide, "thirdPartyObjects",
		func(o *objects) *[]*inventory.GuardObject { return &o.PolicyBindings }, cutPolicy).extension("v1beta1").optional(),
	listed(inventory.KyvernoPolicies, kyverno("MutatingPolicy"), clusterWide, "thirdPartyObjects",
		func(o *objects) *[]*inventory.GuardObject { return &o.KyvernoPolicies }, cutPolicy).extension("").optional(),
	listed(inventory.ServiceAccounts, core("ServiceAccount"), namespaced, "serviceAccounts",
		func(o *objects) *[]*corev1.ServiceAccount { return &o.ServiceAccounts }, cutServiceAccount),
	listed(inventory.Services, core("Service"), namespaced, "services",
		func(o *objects) *[]*corev1.Service { return &o.Services }, cutService).observed(),
	listed(inventory.Ingresses, networking("Ingress"), namespaced, "ingresses",
		func(o *objects) *[]*networkingv1.Ingress { return &o.Ingresses }, cutIngress).observed().optional(),
	listed(inventory.NetworkPolicies, networking("NetworkPolicy"), namespaced, "networkPolicies",
		func(o *objects) *[]*networkingv1.NetworkPolicy { return &o.NetworkPolicies }, cutNetworkPolicy).optional(),
}

// listed makes an entry. Its cut returns a fresh object, so that the page around the original can be freed, or nil to drop it.
func listed[T any, P pointer[T]](
	source inventory.Source, kind schema.GroupVersionKind, namespaced bool, iam string, field func(*objects) *[]P, cut func(P) P,
) *Kind {
	return &Kind{
		Source: source, GroupVersionKind: kind, Resource: path.Base(string(source)), Namespaced: namespaced,
		Permission: "container." + iam + ".list", store: list[T, P]{field, cut},
	}
}

func (k *Kind) where(fieldSelector string) *Kind {
	k.FieldSelector = fieldSelector
	return k
}

func (k *Kind) extension(beta string) *Kind {
	k.Extension, k.Beta = true, beta
	return k
}

func (k *Kind) optional() *Kind {
	k.Optional = true
	return k
}

func (k *Kind) observed() *Kind {
	k.Observed = true
	return k
}

// Declarable holds, by name, the kinds whose objects a change can add, replace and delete.
var Declarable = func() map[string]*Kind {
	all := map[string]*Kind{}
	for _, kind := range Listed {
		if !kind.Observed {
			all[kind.Kind] = kind
		}
	}
	return all
}()

// IngressUID is the one kind that is read by name.
var IngressUID = &Kind{
	Source: inventory.IngressUID, GroupVersionKind: core("ConfigMap"), Resource: "configmaps", Namespaced: true,
	Permission: "container.configMaps.get", store: ingressUID{}, Observed: true,
}

// All holds every kind.
var All = append(slices.Clone(Listed), IngressUID)

// Root returns the path under which an API server has the kind's group and version.
func (k *Kind) Root() string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.GroupVersion().String()
}

// Path returns the path of the list of all its objects.
func (k *Kind) Path() string { return k.Root() + "/" + k.Resource }

// Of returns the kind behind a source, or nil for a source of Google's APIs.
func Of(source inventory.Source) *Kind {
	return find(func(k *Kind) bool { return k.Source == source })
}

func find(match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(All, match); i >= 0 {
		return All[i]
	}
	return nil
}

// Add puts a cut-down copy of the object into the inventory, unless no check reads it.
// Different kinds may be added to one inventory concurrently.
func (k *Kind) Add(into *inventory.Objects, object any, keepNamespaceLabel func(string) bool) error {
	kept, ok := k.add(into, object)
	if !ok {
		return fmt.Errorf("got a %T in place of a %s", object, k.Kind)
	}
	if kept == nil {
		return nil
	}
	kept.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	if k.Source == inventory.Namespaces {
		kept.SetLabels(filter(kept.GetLabels(), func(key string) bool { return isComputeClassLabel(key) || keepNamespaceLabel(key) }))
	}
	return nil
}
