package change

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// stored returns what the API server would hold once the object is applied over today's, which may be nil,
// and whether that differs in what the checks read. The declared object is shared between clusters, so it is copied.
func (o *overlay) stored(declared, today kinds.Object) (object kinds.Object, changed bool) {
	switch declared := declared.(type) {
	case *appsv1.StatefulSet:
		return over(declared, today, storeStatefulSet)
	case *appsv1.Deployment:
		return over(declared, today, storeDeployment)
	case *appsv1.ReplicaSet:
		return over(declared, today, func(set, live *appsv1.ReplicaSet) bool {
			set.Spec.Replicas = cmp.Or(set.Spec.Replicas, live.Spec.Replicas, new(int32(1)))
			return differ(set.Spec, live.Spec)
		})
	case *appsv1.DaemonSet:
		return over(declared, today, func(set, live *appsv1.DaemonSet) bool { return differ(set.Spec.Template, live.Spec.Template) })
	case *batchv1.Job:
		return over(declared, today, func(job, live *batchv1.Job) bool {
			job.Status = live.Status
			return differ(job.Spec.Template.Spec, live.Spec.Template.Spec) || differ(job.Spec.Suspend, live.Spec.Suspend)
		})
	case *batchv1.CronJob:
		return over(declared, today, func(job, live *batchv1.CronJob) bool {
			job.Spec.ConcurrencyPolicy = cmp.Or(job.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
			return differ(job.Spec, live.Spec)
		})
	case *corev1.Pod:
		return over(declared, today, storePod)
	case *corev1.PersistentVolumeClaim:
		return over(declared, today, storeClaim)
	case *corev1.PersistentVolume:
		return over(declared, today, storeVolume)
	case *storagev1.StorageClass:
		return over(declared, today, o.storeClass)
	case *inventory.ComputeClass:
		return over(declared, today, func(class, live *inventory.ComputeClass) bool { return differ(class.Spec, live.Spec) })
	case *nodev1.RuntimeClass:
		return over(declared, today, func(class, live *nodev1.RuntimeClass) bool { return differ(class.Scheduling, live.Scheduling) })
	case *corev1.Namespace:
		return over(declared, today, func(namespace, live *corev1.Namespace) bool { return differ(namespace.Labels, live.Labels) })
	}
	return declared, true
}

// over copies the declared object, gives it today's identity, and lets store complete it. Store gets an empty object if there is none today.
func over[T any, P interface {
	*T
	kinds.Object
}](declared P, today kinds.Object, store func(object, live P) (changed bool)) (kinds.Object, bool) {
	object, live := P(new(*declared)), P(new(T))
	if today != nil {
		live = today.(P)
		object.SetOwnerReferences(live.GetOwnerReferences())
	}
	object.SetUID(live.GetUID())
	object.SetCreationTimestamp(live.GetCreationTimestamp())
	object.SetDeletionTimestamp(nil)
	object.SetLabels(merged(live.GetLabels(), declared.GetLabels()))
	object.SetAnnotations(merged(live.GetAnnotations(), declared.GetAnnotations()))
	return object, store(object, live) || today == nil
}

// removeDropped takes off a stored object what was declared before and no longer is, and reports whether there was any.
func (p Put) removeDropped(object, live kinds.Object) (changed bool) {
	if p.Before == nil || live == nil || object == p.Object {
		return false
	}
	for _, field := range []func(metav1.Object) map[string]string{metav1.Object.GetLabels, metav1.Object.GetAnnotations} {
		for key := range field(p.Before) {
			if _, declared := field(p.Object)[key]; !declared {
				delete(field(object), key)
				changed = true
			}
		}
	}
	if replicas := replicasIn(object); replicas != nil && *replicasIn(p.Object) == nil && *replicasIn(p.Before) != nil {
		*replicas, changed = new(int32(1)), true
	}
	return changed
}

func replicasIn(object kinds.Object) **int32 {
	switch object := object.(type) {
	case *appsv1.StatefulSet:
		return &object.Spec.Replicas
	case *appsv1.Deployment:
		return &object.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &object.Spec.Replicas
	}
	return nil
}

func merged(live, declared map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, live)
	maps.Copy(all, declared)
	return all
}

func differ[T any](a, b T) bool { return !equality.Semantic.DeepEqual(a, b) }

func storeStatefulSet(set, live *appsv1.StatefulSet) bool {
	spec := &set.Spec
	spec.Replicas = cmp.Or(spec.Replicas, live.Spec.Replicas, new(int32(1))) // An autoscaler owns a count that is left out.
	spec.PodManagementPolicy = cmp.Or(spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		every := &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}
		spec.UpdateStrategy.RollingUpdate = cmp.Or(spec.UpdateStrategy.RollingUpdate, every)
	}
	asked := func(set *appsv1.StatefulSet) (claims []corev1.PersistentVolumeClaimSpec) {
		for _, template := range set.Spec.VolumeClaimTemplates {
			claims = append(claims, withClaimDefaults(template.Spec))
		}
		return claims
	}
	return differ(spec.Template.Spec, live.Spec.Template.Spec) || differ(spec.Replicas, live.Spec.Replicas) || differ(asked(set), asked(live)) ||
		differ(spec.Ordinals, live.Spec.Ordinals) || differ(spec.UpdateStrategy, live.Spec.UpdateStrategy)
}

func storeDeployment(deployment, live *appsv1.Deployment) bool {
	spec := &deployment.Spec
	spec.Replicas = cmp.Or(spec.Replicas, live.Spec.Replicas, new(int32(1)))
	spec.Strategy.Type = cmp.Or(spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		given, quarter := cmp.Or(spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
		spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
			MaxSurge: cmp.Or(given.MaxSurge, quarter), MaxUnavailable: cmp.Or(given.MaxUnavailable, quarter),
		}
	}
	return differ(spec, &live.Spec)
}

// storePod gives the pod that comes next, which waits for a node.
func storePod(pod, live *corev1.Pod) bool {
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
	if node := pod.Spec.NodeName; node != "" {
		// No scheduler sees it, so neither its affinity nor a taint keeps it from that node.
		byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
		}}}
		pod.Spec.Tolerations = append(slices.Clip(pod.Spec.Tolerations), corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		pod.Spec.NodeName = ""
	}
	placed := func(spec *corev1.PodSpec) corev1.PodSpec {
		return corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: placement.Required(spec),
		}}}
	}
	return differ(placed(&pod.Spec), placed(&live.Spec)) || addsTolerations(&pod.Spec, &live.Spec)
}

func addsTolerations(spec, live *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return !slices.ContainsFunc(live.Tolerations, func(old corev1.Toleration) bool { return old.MatchToleration(&t) })
	})
}

func withClaimDefaults(spec corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeClaimSpec {
	spec.VolumeMode = cmp.Or(spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	return spec
}

// storeClaim leaves a bound claim its disk.
func storeClaim(claim, live *corev1.PersistentVolumeClaim) bool {
	if live.Spec.VolumeName != "" {
		claim.Spec, claim.Status = live.Spec, live.Status
		return false
	}
	claim.Spec, claim.Status = withClaimDefaults(claim.Spec), corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
	claim.Spec.StorageClassName = cmp.Or(claim.Spec.StorageClassName, live.Spec.StorageClassName)
	return differ(claim.Spec, withClaimDefaults(live.Spec))
}

func storeVolume(volume, live *corev1.PersistentVolume) bool {
	spec := &volume.Spec
	spec.PersistentVolumeReclaimPolicy = cmp.Or(spec.PersistentVolumeReclaimPolicy, live.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	spec.VolumeMode = cmp.Or(spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	spec.ClaimRef, spec.NodeAffinity = cmp.Or(live.Spec.ClaimRef, spec.ClaimRef), cmp.Or(spec.NodeAffinity, live.Spec.NodeAffinity)
	volume.Status = corev1.PersistentVolumeStatus{Phase: cmp.Or(live.Status.Phase, corev1.VolumeAvailable)}
	return differ(spec, &live.Spec)
}

// storeClass makes a class the newest if it is new or must be made again, since the newest default wins.
func (o *overlay) storeClass(class, live *storagev1.StorageClass) bool {
	class.VolumeBindingMode = cmp.Or(class.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
	class.ReclaimPolicy = cmp.Or(class.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
	remade := class.Provisioner != live.Provisioner || differ(class.Parameters, live.Parameters) ||
		differ(class.VolumeBindingMode, live.VolumeBindingMode)
	if remade {
		for _, other := range o.today.StorageClasses {
			if !class.CreationTimestamp.After(other.CreationTimestamp.Time) {
				class.CreationTimestamp = metav1.NewTime(other.CreationTimestamp.Add(time.Second))
			}
		}
	}
	return remade || differ(class.AllowedTopologies, live.AllowedTopologies) || differ(class.Annotations, live.Annotations)
}
