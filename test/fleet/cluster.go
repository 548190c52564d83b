package fleet

import (
	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const gkeVersion = "1.35.3-gke.1290000"

// Cluster is a GKE cluster and the Kubernetes objects in it.
type Cluster struct {
	API     *container.Cluster
	Project *Project
	Pools   []*Pool
	// Groups holds the load balancer groups that InternalService made, by zone.
	Groups []*Group
	// Objects holds every Kubernetes object, in the order added.
	Objects []runtime.Object

	namespaces map[string]*corev1.Namespace
	classes    map[string]*storagev1.StorageClass
	volumes    map[claimKey]*Volume
}

type claimKey struct{ namespace, name string }

// Cluster returns the cluster in a zone or region, creating it without pools or classes if it is new.
func (p *Project) Cluster(name, location string) *Cluster {
	if cluster := find(p.Clusters, func(c *Cluster) bool { return c.API.Name == name && c.API.Location == location }); cluster != nil {
		return cluster
	}
	scope := "/locations/"
	if location != regionOf(location) {
		scope = "/zones/"
	}
	link := "https://container.googleapis.com/v1/projects/" + p.ID + scope + location + "/clusters/" + name
	cluster := &Cluster{
		API: &container.Cluster{
			Name:                 name,
			Location:             location,
			Locations:            zonesOf(location),
			SelfLink:             link,
			Id:                   digest(link),
			Status:               "RUNNING",
			CreateTime:           p.fleet.timestamp(),
			CurrentMasterVersion: gkeVersion,
			Network:              "default",
			Subnetwork:           "default",
			NetworkConfig: &container.NetworkConfig{
				Network:    "projects/" + p.ID + "/global/networks/default",
				Subnetwork: "projects/" + p.ID + "/regions/" + regionOf(location) + "/subnetworks/default",
			},
			WorkloadIdentityConfig: &container.WorkloadIdentityConfig{WorkloadPool: p.ID + ".svc.id.goog"},
		},
		Project:    p,
		namespaces: map[string]*corev1.Namespace{},
		classes:    map[string]*storagev1.StorageClass{},
		volumes:    map[claimKey]*Volume{},
	}
	p.Clusters = append(p.Clusters, cluster)
	return cluster
}

// Key returns PROJECT/LOCATION/NAME.
func (c *Cluster) Key() string { return c.Project.ID + "/" + c.API.Location + "/" + c.API.Name }

// Register makes the cluster a fleet member, which the Connect gateway needs. The location may be "global".
func (c *Cluster) Register(location string) {
	c.API.Fleet = &container.Fleet{
		Project:    c.Project.Number(),
		Membership: "//gkehub.googleapis.com/projects/" + c.Project.Number() + "/locations/" + location + "/memberships/" + c.API.Name,
	}
}

// Add stores objects, with their namespaces. It fills in the kind, uid and creation time where they are unset.
func (c *Cluster) Add(objects ...runtime.Object) {
	for _, object := range objects {
		kind := object.GetObjectKind()
		if kinds, _, err := knownKinds.ObjectKinds(object); err == nil {
			kind.SetGroupVersionKind(kinds[0])
		}
		if meta, ok := object.(metav1.Object); ok {
			if meta.GetNamespace() != "" {
				c.Namespace(meta.GetNamespace())
			}
			if meta.GetUID() == "" {
				meta.SetUID(uid(c.API.Id, kind.GroupVersionKind().Kind, meta.GetNamespace(), meta.GetName()))
			}
			if meta.GetCreationTimestamp().Time.IsZero() {
				meta.SetCreationTimestamp(c.created())
			}
		}
		switch object := object.(type) {
		case *corev1.Namespace:
			if implied := c.namespaces[object.Name]; implied != nil {
				c.Remove(implied)
			}
			c.namespaces[object.Name] = object
		case *storagev1.StorageClass:
			c.classes[object.Name] = object
		}
		c.Objects = append(c.Objects, object)
	}
}

// Remove takes objects out of the cluster. Whatever refers to them stays.
func (c *Cluster) Remove(objects ...runtime.Object) {
	for _, object := range objects {
		c.Objects = without(c.Objects, object)
		switch object := object.(type) {
		case *corev1.Namespace:
			delete(c.namespaces, object.Name)
		case *storagev1.StorageClass:
			delete(c.classes, object.Name)
		}
	}
}

// All returns the cluster's objects of one type, such as *corev1.Pod.
func All[T runtime.Object](c *Cluster) []T {
	var matches []T
	for _, object := range c.Objects {
		if match, ok := object.(T); ok {
			matches = append(matches, match)
		}
	}
	return matches
}

// Namespace returns the namespace, creating it if it is new.
func (c *Cluster) Namespace(name string) *corev1.Namespace {
	if c.namespaces[name] == nil {
		c.Add(&corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
			Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		})
	}
	return c.namespaces[name]
}

// ComputeClass adds a cloud.google.com/v1 ComputeClass. The spec holds JSON values: []any, map[string]any and int64.
func (c *Cluster) ComputeClass(name string, spec map[string]any) *unstructured.Unstructured {
	class := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	class.SetAPIVersion("cloud.google.com/v1")
	class.SetKind("ComputeClass")
	class.SetName(name)
	c.Add(class)
	return class
}

func (c *Cluster) created() metav1.Time { return metav1.NewTime(c.Project.fleet.created()) }

// zones returns the first n of the cluster's zones. A zonal cluster borrows from its region.
func (c *Cluster) zones(n int) []string {
	zones := append([]string(nil), c.API.Locations...)
	for _, zone := range zonesOf(regionOf(c.API.Location)) {
		if len(zones) == 0 || zone != zones[0] {
			zones = append(zones, zone)
		}
	}
	return zones[:n:n]
}
