// Package workload finds, for each thing that runs in a cluster, the pod that it will create next.
package workload

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Sources gives the source that each kind of workload is read from.
var Sources = map[string]inventory.Source{
	"Pod": inventory.Pods, "StatefulSet": inventory.StatefulSets, "Deployment": inventory.Deployments,
	"ReplicaSet": inventory.ReplicaSets, "DaemonSet": inventory.DaemonSets, "Job": inventory.Jobs, "CronJob": inventory.CronJobs,
}

// Workload is a top controller, or a pod that has none of Kubernetes' own.
type Workload struct {
	Kind string
	Meta *metav1.ObjectMeta
	// Spec is the next pod's. Its nodeName is set only where that pins the pod.
	Spec      *corev1.PodSpec
	PodLabels map[string]string
	Replicas  int32
	// StatefulSet and Deployment are set for their kinds.
	StatefulSet *appsv1.StatefulSet
	Deployment  *appsv1.Deployment
	// Pods holds its unfinished pods.
	Pods []*corev1.Pod
	// earlier holds the templates that pods still come from, below a partition or during a pause.
	earlier []*corev1.PodSpec
	// idle marks a finished Job or a placeholder of an old rollout.
	idle bool
	// suspended marks a Job or CronJob that starts no pod for now.
	suspended bool
}

type key struct{ kind, namespace, name string }

type controllers map[key]*Workload

// List returns the cluster's workloads, sorted by namespace, kind and name. It leaves out
// those whose controller could not be read, since their next pod may differ from today's.
func List(cluster *inventory.Cluster) []*Workload {
	all := controllersOf(cluster)
	var workloads []*Workload
	for _, w := range all {
		if top, known := all.above(w.Meta, cluster.Reads); known && cmp.Or(top, w) == w && !w.idle {
			workloads = append(workloads, w)
		}
	}
	for _, set := range cluster.ReplicaSets {
		w := all[key{"ReplicaSet", set.Namespace, set.Name}]
		if top, _ := all.above(w.Meta, cluster.Reads); !w.idle && top != nil && top.Deployment != nil && top.Deployment.Spec.Paused {
			top.earlier = append(top.earlier, w.Spec)
		}
	}
	for _, pod := range cluster.Pods {
		if Finished(pod) {
			continue
		}
		top, known := all.above(&pod.ObjectMeta, cluster.Reads)
		if !known {
			continue
		}
		if top == nil {
			top = &Workload{Kind: "Pod", Meta: &pod.ObjectMeta, Spec: new(pod.Spec), PodLabels: pod.Labels, Replicas: 1}
			if _, static := pod.Annotations[corev1.MirrorPodAnnotationKey]; !static {
				top.Spec.NodeName = ""
			}
			workloads = append(workloads, top)
		}
		top.Pods = append(top.Pods, pod)
	}
	for _, w := range workloads {
		w.noteCurrentRevision()
	}
	slices.SortFunc(workloads, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Meta.Namespace, b.Meta.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Meta.Name, b.Meta.Name))
	})
	return workloads
}

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// above returns the top controller over an object, or nil, and false when one on the way could not be read.
func (all controllers) above(meta *metav1.ObjectMeta, reads inventory.Reads) (top *Workload, known bool) {
	// Kubernetes' own chains have at most two links. The bound keeps a circle of owners from hanging the run.
	for range 3 {
		ref := metav1.GetControllerOfNoCopy(meta)
		if ref == nil || !builtIn(ref) {
			break
		}
		parent := all[key{ref.Kind, meta.Namespace, ref.Name}]
		if parent == nil {
			return top, !reads.Failed(Sources[ref.Kind])
		}
		top, meta = parent, parent.Meta
	}
	return top, true
}

func builtIn(ref *metav1.OwnerReference) bool {
	group, _, _ := strings.Cut(ref.APIVersion, "/")
	return Sources[ref.Kind] != "" && (group == "apps" || group == "batch" || group == "")
}

func controllersOf(cluster *inventory.Cluster) controllers {
	all := controllers{}
	add := func(kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas *int32) *Workload {
		w := &Workload{Kind: kind, Meta: meta, Spec: &template.Spec, PodLabels: template.Labels, Replicas: ptr.Deref(replicas, 1)}
		all[key{kind, meta.Namespace, meta.Name}] = w
		return w
	}
	for _, o := range cluster.StatefulSets {
		add("StatefulSet", &o.ObjectMeta, &o.Spec.Template, o.Spec.Replicas).StatefulSet = o
	}
	for _, o := range cluster.Deployments {
		add("Deployment", &o.ObjectMeta, &o.Spec.Template, o.Spec.Replicas).Deployment = o
	}
	for _, o := range cluster.ReplicaSets {
		w := add("ReplicaSet", &o.ObjectMeta, &o.Spec.Template, o.Spec.Replicas)
		w.idle = w.Replicas == 0 && metav1.GetControllerOfNoCopy(o) != nil
	}
	for _, o := range cluster.DaemonSets {
		add("DaemonSet", &o.ObjectMeta, &o.Spec.Template, nil)
	}
	for _, o := range cluster.Jobs {
		w := add("Job", &o.ObjectMeta, &o.Spec.Template, nil)
		w.idle, w.suspended = jobFinished(o), ptr.Deref(o.Spec.Suspend, false)
	}
	for _, o := range cluster.CronJobs {
		add("CronJob", &o.ObjectMeta, &o.Spec.JobTemplate.Spec.Template, nil).suspended = ptr.Deref(o.Spec.Suspend, false)
	}
	return all
}

func jobFinished(job *batchv1.Job) bool {
	return job.Status.CompletionTime != nil || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}
