package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

func cutPod(pod *corev1.Pod) *corev1.Pod {
	kept := &corev1.Pod{ObjectMeta: cutMeta(&pod.ObjectMeta, every), Spec: cutPodSpec(&pod.Spec), Status: corev1.PodStatus{Phase: pod.Status.Phase}}
	unguard(kept)
	for _, c := range pod.Status.Conditions {
		if isKeptCondition(c.Type, c.Status) && (c.Type == corev1.PodScheduled || pod.Status.Phase == corev1.PodPending) {
			kept.Status.Conditions = append(kept.Status.Conditions, c)
		}
	}
	return kept
}

// isKeptCondition is for what tells how far a pending pod has got: it has no node yet, or it is past its mounts.
func isKeptCondition(condition corev1.PodConditionType, status corev1.ConditionStatus) bool {
	return condition == corev1.PodScheduled && status == corev1.ConditionFalse ||
		condition == corev1.PodReadyToStartContainers && status == corev1.ConditionTrue
}

func cutPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	kept := corev1.PodSpec{
		NodeName:           spec.NodeName,
		NodeSelector:       spec.NodeSelector,
		Affinity:           cutAffinity(spec.Affinity),
		Tolerations:        spec.Tolerations,
		RuntimeClassName:   spec.RuntimeClassName,
		ServiceAccountName: spec.ServiceAccountName,
		HostNetwork:        spec.HostNetwork,
		Overhead:           spec.Overhead,
		Resources:          spec.Resources,
		Containers:         cutContainers(spec.Containers),
		InitContainers:     cutContainers(spec.InitContainers),
	}
	if kept.ServiceAccountName == "" {
		kept.ServiceAccountName = spec.DeprecatedServiceAccount
	}
	for i := range spec.Volumes {
		if source := cutVolumeSource(&spec.Volumes[i].VolumeSource); source != (corev1.VolumeSource{}) {
			kept.Volumes = append(kept.Volumes, corev1.Volume{Name: spec.Volumes[i].Name, VolumeSource: source})
		}
	}
	return kept
}

// cutAffinity keeps the required terms.
func cutAffinity(affinity *corev1.Affinity) *corev1.Affinity {
	if affinity == nil {
		return nil
	}
	var kept corev1.Affinity
	if a := affinity.NodeAffinity; a != nil && a.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		kept.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: a.RequiredDuringSchedulingIgnoredDuringExecution}
	}
	if a := affinity.PodAffinity; a != nil && len(a.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		kept.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: a.RequiredDuringSchedulingIgnoredDuringExecution}
	}
	if a := affinity.PodAntiAffinity; a != nil && len(a.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		terms := a.RequiredDuringSchedulingIgnoredDuringExecution
		kept.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	}
	if kept == (corev1.Affinity{}) {
		return nil
	}
	return new(kept)
}

func cutVolumeSource(source *corev1.VolumeSource) corev1.VolumeSource {
	kept := corev1.VolumeSource{PersistentVolumeClaim: source.PersistentVolumeClaim, GCEPersistentDisk: source.GCEPersistentDisk}
	if source.CSI != nil {
		kept.CSI = &corev1.CSIVolumeSource{Driver: source.CSI.Driver}
	}
	if source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil {
		template := source.Ephemeral.VolumeClaimTemplate
		kept.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{
			ObjectMeta: cutMeta(&template.ObjectMeta, isOwnerLabel),
			Spec:       template.Spec,
		}}
	}
	return kept
}

// cutContainers works in place, so that pods that share their containers go on sharing them.
func cutContainers(containers []corev1.Container) []corev1.Container {
	if len(containers) == 0 {
		return nil
	}
	for i := range containers {
		c := &containers[i]
		*c = corev1.Container{Name: c.Name, Resources: cutResources(c.Resources), RestartPolicy: c.RestartPolicy}
	}
	return containers
}

// cutResources keeps limits only where one stands for a missing request. Each list takes more memory than its container.
func cutResources(resources corev1.ResourceRequirements) corev1.ResourceRequirements {
	for name := range resources.Limits {
		if _, requested := resources.Requests[name]; !requested {
			return resources
		}
	}
	return corev1.ResourceRequirements{Requests: resources.Requests}
}

func cutTemplate(template *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: cutMeta(&template.ObjectMeta, every), Spec: cutPodSpec(&template.Spec)}
}

func cutStatefulSet(set *appsv1.StatefulSet) *appsv1.StatefulSet {
	kept := &appsv1.StatefulSet{
		ObjectMeta: cutMeta(&set.ObjectMeta, isOwnerLabel),
		Spec: appsv1.StatefulSetSpec{
			Replicas:                             set.Spec.Replicas,
			Selector:                             set.Spec.Selector,
			ServiceName:                          set.Spec.ServiceName,
			Template:                             cutTemplate(&set.Spec.Template),
			Ordinals:                             set.Spec.Ordinals,
			UpdateStrategy:                       set.Spec.UpdateStrategy,
			PodManagementPolicy:                  set.Spec.PodManagementPolicy,
			PersistentVolumeClaimRetentionPolicy: set.Spec.PersistentVolumeClaimRetentionPolicy,
		},
	}
	kept.Status.CurrentRevision, kept.Status.UpdateRevision = set.Status.CurrentRevision, set.Status.UpdateRevision
	for i := range set.Spec.VolumeClaimTemplates {
		kept.Spec.VolumeClaimTemplates = append(kept.Spec.VolumeClaimTemplates, *cutClaim(&set.Spec.VolumeClaimTemplates[i]))
	}
	return kept
}

func cutDeployment(d *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: cutMeta(&d.ObjectMeta, isOwnerLabel),
		Spec: appsv1.DeploymentSpec{
			Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: cutTemplate(&d.Spec.Template),
			Strategy: d.Spec.Strategy, Paused: d.Spec.Paused,
		},
	}
}

func cutReplicaSet(set *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: cutMeta(&set.ObjectMeta, isOwnerLabel),
		Spec:       appsv1.ReplicaSetSpec{Replicas: set.Spec.Replicas, Selector: set.Spec.Selector, Template: cutTemplate(&set.Spec.Template)},
	}
}

func cutDaemonSet(set *appsv1.DaemonSet) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: cutMeta(&set.ObjectMeta, isOwnerLabel),
		Spec: appsv1.DaemonSetSpec{
			Selector: set.Spec.Selector, Template: cutTemplate(&set.Spec.Template), UpdateStrategy: set.Spec.UpdateStrategy,
		},
	}
}

func cutJobSpec(spec *batchv1.JobSpec) batchv1.JobSpec {
	return batchv1.JobSpec{
		Selector: spec.Selector, Template: cutTemplate(&spec.Template), Suspend: spec.Suspend,
		Parallelism: spec.Parallelism, Completions: spec.Completions,
	}
}

func cutJob(job *batchv1.Job) *batchv1.Job {
	kept := &batchv1.Job{
		ObjectMeta: cutMeta(&job.ObjectMeta, isOwnerLabel),
		Spec:       cutJobSpec(&job.Spec),
		Status:     batchv1.JobStatus{CompletionTime: job.Status.CompletionTime},
	}
	for _, c := range job.Status.Conditions {
		kept.Status.Conditions = append(kept.Status.Conditions, batchv1.JobCondition{Type: c.Type, Status: c.Status})
	}
	return kept
}

func cutCronJob(job *batchv1.CronJob) *batchv1.CronJob {
	template := &job.Spec.JobTemplate
	return &batchv1.CronJob{
		ObjectMeta: cutMeta(&job.ObjectMeta, isOwnerLabel),
		Spec: batchv1.CronJobSpec{
			Suspend:           job.Spec.Suspend,
			ConcurrencyPolicy: job.Spec.ConcurrencyPolicy,
			JobTemplate:       batchv1.JobTemplateSpec{ObjectMeta: cutMeta(&template.ObjectMeta, isOwnerLabel), Spec: cutJobSpec(&template.Spec)},
		},
	}
}

// PodSpecOf returns the spec of a pod, or of a workload's template. It is nil for any other object.
func PodSpecOf(object any) *corev1.PodSpec {
	switch o := object.(type) {
	case *corev1.Pod:
		return &o.Spec
	case *appsv1.StatefulSet:
		return &o.Spec.Template.Spec
	case *appsv1.Deployment:
		return &o.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return &o.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &o.Spec.Template.Spec
	case *batchv1.Job:
		return &o.Spec.Template.Spec
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template.Spec
	}
	return nil
}

// PodPath returns where a kind of workload has its pod template. It is empty, or ends in a dot.
func PodPath(kind string) string {
	switch kind {
	case "Pod":
		return ""
	case "CronJob":
		return "spec.jobTemplate.spec.template."
	}
	return "spec.template."
}
