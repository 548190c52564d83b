package workload

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HubKind is the kind of the workload that stands for all of a JupyterHub's notebooks.
const HubKind = "JupyterHub"

// mostProfiles bounds the kinds of notebook that each idle claim is placed with.
const mostProfiles = 8

// Hub is a JupyterHub. It starts a pod for a user's claim at login, and keeps no template of it in the cluster.
type Hub struct {
	*Workload
	Claims    []*corev1.PersistentVolumeClaim
	Notebooks []*Workload
	// Profiles holds each way in which its notebooks are placed now.
	Profiles []*corev1.PodSpec
	// Default is the placement in the chart's values, as its placeholder or image puller shows it. It may be nil.
	Default *corev1.PodSpec
}

// Hubs returns the hubs that have claims, one for each namespace and Helm release.
func Hubs(claims []*corev1.PersistentVolumeClaim, workloads []*Workload) []*Hub {
	byRelease := map[string]map[string]*Hub{}
	isHome := func(claim *corev1.PersistentVolumeClaim) bool {
		return component(&claim.ObjectMeta) == "singleuser-storage"
	}
	add := func(namespace, release string) {
		if byRelease[namespace] == nil {
			byRelease[namespace] = map[string]*Hub{}
		}
		if byRelease[namespace][release] == nil {
			meta := &metav1.ObjectMeta{Namespace: namespace, Name: release}
			byRelease[namespace][release] = &Hub{Workload: &Workload{Kind: HubKind, Meta: meta, Spec: &corev1.PodSpec{}}}
		}
	}
	// What names no known release belongs to the namespace's first hub.
	hubOf := func(meta *metav1.ObjectMeta) *Hub {
		hubs := byRelease[meta.Namespace]
		if hub := hubs[release(meta)]; hub != nil || len(hubs) == 0 {
			return hub
		}
		return hubs[slices.Min(slices.Collect(maps.Keys(hubs)))]
	}
	for _, claim := range claims {
		if isHome(claim) && release(&claim.ObjectMeta) != "" {
			add(claim.Namespace, release(&claim.ObjectMeta))
		}
	}
	var hubs []*Hub
	for _, claim := range claims {
		if !isHome(claim) {
			continue
		}
		if byRelease[claim.Namespace] == nil {
			add(claim.Namespace, "hub")
		}
		hub := hubOf(&claim.ObjectMeta)
		if hub.Claims = append(hub.Claims, claim); len(hub.Claims) == 1 {
			hubs = append(hubs, hub)
		}
	}
	for _, w := range workloads {
		if hub := hubOf(w.Meta); hub != nil {
			hub.learn(w)
		}
	}
	return hubs
}

func (h *Hub) learn(w *Workload) {
	switch name := component(w.Meta); {
	case name == "singleuser-server" && w.Kind == "Pod":
		h.Notebooks = append(h.Notebooks, w)
		known := slices.ContainsFunc(h.Profiles, func(profile *corev1.PodSpec) bool { return placedAlike(profile, w.Spec) })
		if !known && len(h.Profiles) < mostProfiles {
			h.Profiles = append(h.Profiles, w.Spec)
		}
	case name == "user-placeholder", name == "continuous-image-puller" && h.Default == nil:
		h.Default = w.Spec
	default:
		return
	}
	if h.Spec = h.Default; len(h.Profiles) > 0 {
		h.Spec = h.Profiles[0]
	}
}

func placedAlike(a, b *corev1.PodSpec) bool {
	same := equality.Semantic.DeepEqual
	return maps.Equal(a.NodeSelector, b.NodeSelector) && same(a.Affinity, b.Affinity) && same(a.Tolerations, b.Tolerations) &&
		slices.EqualFunc(a.Containers, b.Containers, func(x, y corev1.Container) bool { return same(x.Resources, y.Resources) })
}

func component(meta *metav1.ObjectMeta) string {
	return cmp.Or(meta.Labels["component"], meta.Labels["app.kubernetes.io/component"])
}

func release(meta *metav1.ObjectMeta) string {
	return cmp.Or(meta.Labels["release"], meta.Labels["app.kubernetes.io/instance"])
}
