package move

import (
	"context"

	compute "google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Cluster is a Kubernetes API server. Its errors are the server's own. What it returns is never changed.
type Cluster interface {
	// Get returns nil if there is no such object.
	Get(ctx context.Context, key Key) (Object, error)
	// List takes "" for all namespaces. A kind that the server lacks has no objects.
	List(ctx context.Context, kind Kind, namespace string) ([]Object, error)
	Write(ctx context.Context, write Write) error
	// Watch signals, until ctx ends, when a volume or anything that runs in the namespace may have changed.
	Watch(ctx context.Context, namespace string) <-chan struct{}
}

// Cloud is Compute Engine. Its errors are those of its client, also where an operation fails.
type Cloud interface {
	// Disk and Snapshot return nil if there is none.
	Disk(ctx context.Context, ref inventory.Ref) (*compute.Disk, error)
	Snapshot(ctx context.Context, project, name string) (*compute.Snapshot, error)
	// Disks and Snapshots list those with a label. Disks takes the project and location from the reference.
	Disks(ctx context.Context, where inventory.Ref, label, value string) ([]*compute.Disk, error)
	Snapshots(ctx context.Context, project, label, value string) ([]*compute.Snapshot, error)
	// Do returns when the operation has ended.
	Do(ctx context.Context, operation Operation) error
}

// Object is a Kubernetes object: of its API type, or unstructured if its Kind is raw.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind is a Kubernetes resource. One without a version is read in any that the server has.
type Kind struct {
	Group, Version, Resource string
	// Raw keeps the fields that this program does not know.
	Raw bool
}

// Key names an object.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// The kinds that a move reads. Each needs its line in deploy/clusterrole-move.yaml.
var (
	Pods         = Kind{Version: "v1", Resource: "pods"}
	Claims       = Kind{Version: "v1", Resource: "persistentvolumeclaims"}
	Volumes      = Kind{Version: "v1", Resource: "persistentvolumes"}
	Attachments  = Kind{Group: "storage.k8s.io", Version: "v1", Resource: "volumeattachments"}
	StatefulSets = Kind{Group: "apps", Version: "v1", Resource: "statefulsets"}
	Deployments  = Kind{Group: "apps", Version: "v1", Resource: "deployments"}
	ReplicaSets  = Kind{Group: "apps", Version: "v1", Resource: "replicasets"}
	Jobs         = Kind{Group: "batch", Version: "v1", Resource: "jobs"}

	cronJobs    = Kind{Group: "batch", Version: "v1", Resource: "cronjobs"}
	daemonSets  = Kind{Group: "apps", Version: "v1", Resource: "daemonsets"}
	revisions   = Kind{Group: "apps", Version: "v1", Resource: "controllerrevisions"}
	nodes       = Kind{Version: "v1", Resource: "nodes"}
	namespaces  = Kind{Version: "v1", Resource: "namespaces"}
	configMaps  = Kind{Version: "v1", Resource: "configmaps"}
	quotas      = Kind{Version: "v1", Resource: "resourcequotas"}
	classes     = Kind{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}
	leases      = Kind{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	budgets     = Kind{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"}
	autoscalers = Kind{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}

	scaledObjects = Kind{Group: "keda.sh", Resource: "scaledobjects", Raw: true}
	guardKinds    = []Kind{
		{Group: "admissionregistration.k8s.io", Resource: "mutatingadmissionpolicies", Raw: true},
		{Group: "policies.kyverno.io", Resource: "mutatingpolicies", Raw: true},
	}

	workloadKinds = map[string]Kind{"StatefulSet": StatefulSets, "Deployment": Deployments, "ReplicaSet": ReplicaSets, "CronJob": cronJobs}
)

// keyOf names an object of a type that a move writes.
func keyOf(object Object) Key {
	key := Key{Namespace: object.GetNamespace(), Name: object.GetName()}
	switch object.(type) {
	case *corev1.Pod:
		key.Kind = Pods
	case *corev1.PersistentVolumeClaim:
		key.Kind = Claims
	case *corev1.PersistentVolume:
		key.Kind = Volumes
	case *corev1.Namespace:
		key.Kind = namespaces
	case *corev1.ConfigMap:
		key.Kind = configMaps
	case *appsv1.StatefulSet:
		key.Kind = StatefulSets
	case *appsv1.Deployment:
		key.Kind = Deployments
	case *appsv1.ReplicaSet:
		key.Kind = ReplicaSets
	case *batchv1.CronJob:
		key.Kind = cronJobs
	case *batchv1.Job:
		key.Kind = Jobs
	case *storagev1.StorageClass:
		key.Kind = classes
	case *storagev1.VolumeAttachment:
		key.Kind = Attachments
	case *coordinationv1.Lease:
		key.Kind = leases
	}
	return key
}

func (k Key) String() string { return k.Kind.Resource + "/" + k.Name }
