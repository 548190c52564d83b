package operator

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Declared is one of an operator's resources, as a manifest has it.
type Declared interface {
	metav1.Object
	// Make returns what the operator would make of it in the cluster.
	Make(*Cluster) Made
}

// Made holds the objects that an operator would create or replace. One new replica stands for all that are missing.
type Made struct {
	StatefulSets []*appsv1.StatefulSet
	Pods         []*corev1.Pod
	Claims       []*corev1.PersistentVolumeClaim
	// Removed holds the StatefulSets that it would delete.
	Removed []*appsv1.StatefulSet
	// Unknown says what could not be worked out, and Remedy what would tell.
	Unknown, Remedy string
}

// Cluster is what an operator would find: the live objects by their controller, and the change's other resources.
type Cluster struct {
	declared     map[controller]Declared
	pods         map[controller][]*corev1.Pod
	statefulSets map[controller][]*appsv1.StatefulSet
	claimsOf     map[controller][]*corev1.PersistentVolumeClaim
	claims       map[types.NamespacedName]bool
	// kafkaPods holds the pods of each Kafka, which has a StrimziPodSet between them and it.
	kafkaPods map[types.NamespacedName][]*corev1.Pod
}

type controller struct{ kind, namespace, name string }

// NewCluster indexes a cluster.
func NewCluster(live *inventory.Objects, declared []Declared) *Cluster {
	c := &Cluster{
		declared: map[controller]Declared{}, claims: map[types.NamespacedName]bool{}, kafkaPods: map[types.NamespacedName][]*corev1.Pod{},
		pods: byController(live.Pods), statefulSets: byController(live.StatefulSets), claimsOf: byController(live.Claims),
	}
	for _, each := range declared {
		switch each.(type) {
		case *kafkaResource:
			c.declared[controller{kafka.Kind, each.GetNamespace(), each.GetName()}] = each
		case *kafkaNodePoolResource:
			c.declared[controller{kafkaNodePool.Kind, each.GetNamespace(), each.GetName()}] = each
		}
	}
	for _, claim := range live.Claims {
		c.claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = true
	}
	for _, pod := range live.Pods {
		if name := pod.Labels[strimziCluster]; name != "" {
			key := types.NamespacedName{Namespace: pod.Namespace, Name: name}
			c.kafkaPods[key] = append(c.kafkaPods[key], pod)
		}
	}
	return c
}

func byController[T metav1.Object](objects []T) map[controller][]T {
	index := map[controller][]T{}
	for _, object := range objects {
		if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
			key := controller{ref.Kind, object.GetNamespace(), ref.Name}
			index[key] = append(index[key], object)
		}
	}
	return index
}

// header is what every resource starts with.
type header struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

func (h *header) controller() controller { return controller{h.Kind, h.Namespace, h.Name} }

// child returns the metadata of an object that the resource controls.
func (h *header) child(name string, labels map[string]string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{APIVersion: h.APIVersion, Kind: h.Kind, Name: h.Name, Controller: new(true)}
	return metav1.ObjectMeta{Namespace: h.Namespace, Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{owner}}
}

// addPod adds a pod that mounts the claims, and those of them that do not exist yet.
// A live pod of that name keeps its disks, whatever they are called.
func (m *Made) addPod(c *Cluster, pod *corev1.Pod, claims map[string]corev1.PersistentVolumeClaimSpec, live *corev1.Pod) {
	var mounted []string
	if live != nil {
		for _, volume := range live.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				mounted = append(mounted, volume.PersistentVolumeClaim.ClaimName)
			}
		}
	}
	complete := len(mounted) >= len(claims)
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		exists := c.claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}]
		if slices.Contains(mounted, name) || complete && !exists {
			continue
		}
		mounted = append(mounted, name)
		if !exists {
			meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, OwnerReferences: pod.OwnerReferences}
			m.Claims = append(m.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: claims[name]})
		}
	}
	pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
	for _, name := range mounted {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	m.Pods = append(m.Pods, pod)
}

// addStatefulSet adds a StatefulSet that the resource controls.
func (m *Made) addStatefulSet(h *header, name string, replicas *int32, pod corev1.PodTemplateSpec, claims []corev1.PersistentVolumeClaim) {
	claims = slices.Clone(claims)
	for i := range claims {
		claims[i].Spec = claimSpec(claims[i].Spec, nil, nil)
	}
	m.StatefulSets = append(m.StatefulSets, &appsv1.StatefulSet{
		ObjectMeta: h.child(name, nil),
		Spec:       appsv1.StatefulSetSpec{Replicas: replicas, Template: pod, VolumeClaimTemplates: claims},
	})
}

// removeOthers removes the resource's live StatefulSets that it no longer makes.
func (m *Made) removeOthers(c *Cluster, h *header) {
	for _, live := range c.statefulSets[h.controller()] {
		if !slices.ContainsFunc(m.StatefulSets, func(set *appsv1.StatefulSet) bool { return set.Name == live.Name }) {
			m.Removed = append(m.Removed, live)
		}
	}
}

// claimSpec returns the spec with the class and size that are set, and the access mode that operators default to.
func claimSpec(spec corev1.PersistentVolumeClaimSpec, class *string, size *resource.Quantity) corev1.PersistentVolumeClaimSpec {
	if class != nil {
		spec.StorageClassName = class
	}
	if size != nil {
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *size}
	}
	if len(spec.AccessModes) == 0 {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	return spec
}

func byName(pods []*corev1.Pod) map[string]*corev1.Pod {
	named := map[string]*corev1.Pod{}
	for _, pod := range pods {
		named[pod.Name] = pod
	}
	return named
}

func ephemeralVolume(name string, source *corev1.EphemeralVolumeSource) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: source}}
}
