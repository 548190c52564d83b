package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// RunOn adds a Running pod, made from the template as it is now, and attaches its volumes to the node.
func (w *Workload) RunOn(n *Node) *corev1.Pod {
	pod, volumes := w.bind(n)
	pod.Status = w.status(corev1.PodRunning, corev1.ConditionTrue)
	for _, volume := range volumes {
		volume.AttachTo(n)
	}
	return pod
}

// StuckOn adds a Pending pod that is bound to the node, with nothing attached.
func (w *Workload) StuckOn(n *Node) *corev1.Pod {
	pod, _ := w.bind(n)
	pod.Status = w.status(corev1.PodPending, corev1.ConditionFalse)
	return pod
}

// Unschedulable adds a Pending pod for which the scheduler has found no node for some time.
func (w *Workload) Unschedulable(since time.Duration) *corev1.Pod {
	pod, _ := w.bind(w.cluster.Nodes()[0])
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		LastTransitionTime: metav1.NewTime(w.cluster.Project.fleet.Now.Add(-since)),
	}}}
	return pod
}

func (w *Workload) status(phase corev1.PodPhase, ready corev1.ConditionStatus) corev1.PodStatus {
	created := w.cluster.created()
	return corev1.PodStatus{Phase: phase, StartTime: &created, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: created},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: created},
	}}
}

func (w *Workload) bind(n *Node) (*corev1.Pod, []*Volume) {
	pod, bare := w.Object.(*corev1.Pod)
	if !bare {
		pod = w.newPod(n)
		w.cluster.Add(pod)
		w.Pods = append(w.Pods, pod)
	}
	pod.Spec.NodeName = n.Object.Name
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, "default")
	volumes := w.cluster.volumesOf(pod.Namespace, &pod.Spec)
	for _, volume := range volumes {
		volume.mountedBy(pod)
	}
	return pod, volumes
}

// newPod does what the workload's controller would.
func (w *Workload) newPod(n *Node) *corev1.Pod {
	from, ordinal := w.template(), len(w.Pods)
	pod := &corev1.Pod{ObjectMeta: from.ObjectMeta, Spec: from.Spec}
	pod.Namespace = w.Meta.Namespace
	switch owner := w.Object.(type) {
	case *appsv1.StatefulSet:
		owner.Spec.Replicas = atLeast(owner.Spec.Replicas, ordinal+1)
		pod.OwnerReferences = ownedBy(owner)
		w.makeReplica(pod, owner, n)
		return pod
	case *appsv1.Deployment:
		owner.Spec.Replicas = atLeast(owner.Spec.Replicas, ordinal+1)
		w.rollOut(owner)
		pod.Labels = withLabel(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey, w.ReplicaSet.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		pod.OwnerReferences = ownedBy(w.ReplicaSet)
	case *appsv1.DaemonSet:
		pod.OwnerReferences = ownedBy(owner)
		pod.Spec.Affinity = pinnedTo(pod.Spec.Affinity, n)
	case *batchv1.Job:
		pod.OwnerReferences = ownedBy(owner)
	case *batchv1.CronJob:
		if w.job == nil {
			name := fmt.Sprintf("%s-%d", owner.Name, w.cluster.created().Unix()/60)
			w.job = &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, Name: name, OwnerReferences: ownedBy(owner)},
				Spec:       *owner.Spec.JobTemplate.Spec.DeepCopy(),
			}
			w.cluster.Add(w.job)
		}
		pod.OwnerReferences = ownedBy(w.job)
	}
	pod.GenerateName = pod.OwnerReferences[0].Name + "-"
	pod.Name = fmt.Sprintf("%s%05x", pod.GenerateName, ordinal)
	return pod
}

func (w *Workload) makeReplica(pod *corev1.Pod, set *appsv1.StatefulSet, n *Node) {
	ordinal := len(w.Pods)
	pod.Name = set.Name + "-" + strconv.Itoa(ordinal)
	pod.Labels = withLabel(pod.Labels, appsv1.StatefulSetPodNameLabel, pod.Name)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	for i, template := range set.Spec.VolumeClaimTemplates {
		claim := template.Name + "-" + pod.Name
		pod.Spec.Volumes = append(slices.Clip(pod.Spec.Volumes), claimVolume(template.Name, claim))
		if i == 0 && ordinal > 0 && w.cluster.volumes[claimKey{pod.Namespace, claim}] == nil {
			w.Volumes = append(w.Volumes, w.replicaVolume(claim, n.Zone))
		}
	}
}

// pinnedTo replaces the required node affinity with the node's name, as the DaemonSet controller does.
func pinnedTo(affinity *corev1.Affinity, n *Node) *corev1.Affinity {
	affinity = cmp.Or(affinity.DeepCopy(), &corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Object.Name}},
		}}},
	}
	return affinity
}

func atLeast(replicas *int32, least int) *int32 {
	if replicas != nil && int(*replicas) >= least {
		return replicas
	}
	return new(int32(least))
}

func withLabel(set labels.Set, key, value string) map[string]string {
	return labels.Merge(set, labels.Set{key: value})
}
