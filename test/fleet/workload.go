package fleet

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Workload is a controller, or a bare pod. A controller has no pods until RunOn or StuckOn.
type Workload struct {
	// Object is a pointer to the API type, such as *appsv1.StatefulSet.
	Object runtime.Object
	// Meta is the object's own metadata.
	Meta *metav1.ObjectMeta
	// Spec points into the pod template, and PodMeta at the template's metadata.
	Spec    *corev1.PodSpec
	PodMeta *metav1.ObjectMeta
	// Volumes holds those of its claims that Cluster.Volume had made by then.
	Volumes []*Volume
	// ReplicaSet is a Deployment's. It takes on the template whenever a pod is made.
	ReplicaSet *appsv1.ReplicaSet
	Pods       []*corev1.Pod

	cluster *Cluster
	// job is a CronJob's current run.
	job *batchv1.Job
	// replicaVolume makes the volume of a StatefulSet's further replica.
	replicaVolume func(claim, zone string) *Volume
}

// StatefulSet adds one replica with the claim template "data" and the Volume data-NAME-0.
// Each further pod adds a replica, with a volume in its node's zone.
func (c *Cluster) StatefulSet(namespace, name, diskType string, opts ...VolumeOption) *Workload {
	volume := c.Volume(namespace, "data-"+name+"-0", diskType, opts...)
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: *volume.Claim.Spec.DeepCopy()}
	claim.Spec.VolumeName = ""
	set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{
		Replicas:             new(int32(1)),
		ServiceName:          name,
		Selector:             selector(name),
		Template:             template(name, corev1.RestartPolicyAlways, nil),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
	}}
	w := c.workload(namespace, name, set, &set.ObjectMeta, &set.Spec.Template.ObjectMeta, &set.Spec.Template.Spec)
	w.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	w.Volumes = []*Volume{volume}
	w.replicaVolume = func(claim, zone string) *Volume {
		if volume.Disk.Region != "" {
			return c.Volume(namespace, claim, diskType, opts...)
		}
		return c.Volume(namespace, claim, diskType, append(opts[:len(opts):len(opts)], InZone(zone))...)
	}
	return w
}

// Deployment adds a Deployment of one replica that mounts the named claims, and its ReplicaSet.
// Its strategy is Recreate.
func (c *Cluster) Deployment(namespace, name string, claims ...string) *Workload {
	deployment := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		Selector: selector(name),
		Template: template(name, corev1.RestartPolicyAlways, claims),
	}}
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	w := c.workload(namespace, name, deployment, &deployment.ObjectMeta, &deployment.Spec.Template.ObjectMeta, &deployment.Spec.Template.Spec)
	hash := digest(namespace, name)[:10]
	w.ReplicaSet = &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-" + hash, Labels: selector(name).MatchLabels, OwnerReferences: ownedBy(deployment)},
		Spec:       appsv1.ReplicaSetSpec{Selector: selector(name)},
	}
	w.ReplicaSet.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	w.ReplicaSet.Spec.Selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	w.rollOut(deployment)
	c.Add(w.ReplicaSet)
	return w
}

// Rolling gives a Deployment the default strategy, a rolling update.
func (w *Workload) Rolling() *Workload {
	w.Object.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{}
	return w
}

// DaemonSet adds a DaemonSet that mounts the named claims.
func (c *Cluster) DaemonSet(namespace, name string, claims ...string) *Workload {
	set := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Selector: selector(name), Template: template(name, corev1.RestartPolicyAlways, claims)}}
	return c.workload(namespace, name, set, &set.ObjectMeta, &set.Spec.Template.ObjectMeta, &set.Spec.Template.Spec)
}

// Job adds a Job that mounts the named claims.
func (c *Cluster) Job(namespace, name string, claims ...string) *Workload {
	job := &batchv1.Job{Spec: batchv1.JobSpec{Template: template(name, corev1.RestartPolicyNever, claims)}}
	return c.workload(namespace, name, job, &job.ObjectMeta, &job.Spec.Template.ObjectMeta, &job.Spec.Template.Spec)
}

// CronJob adds a nightly CronJob that mounts the named claims. Its first pod brings a Job with it.
func (c *Cluster) CronJob(namespace, name string, claims ...string) *Workload {
	cron := &batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "0 3 * * *"}}
	pod := &cron.Spec.JobTemplate.Spec.Template
	*pod = template(name, corev1.RestartPolicyNever, claims)
	return c.workload(namespace, name, cron, &cron.ObjectMeta, &pod.ObjectMeta, &pod.Spec)
}

// BarePod adds an unscheduled pod without an owner. RunOn and StuckOn bind this very pod.
func (c *Cluster) BarePod(namespace, name string, claims ...string) *Workload {
	pod := &corev1.Pod{Spec: template(name, corev1.RestartPolicyAlways, claims).Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	w := c.workload(namespace, name, pod, &pod.ObjectMeta, &pod.ObjectMeta, &pod.Spec)
	w.Pods = []*corev1.Pod{pod}
	return w
}

func (c *Cluster) workload(namespace, name string, object runtime.Object, meta, podMeta *metav1.ObjectMeta, spec *corev1.PodSpec) *Workload {
	meta.Namespace, meta.Name, meta.Labels = namespace, name, selector(name).MatchLabels
	c.Add(object)
	return &Workload{Object: object, Meta: meta, Spec: spec, PodMeta: podMeta, Volumes: c.volumesOf(namespace, spec), cluster: c}
}

func (c *Cluster) volumesOf(namespace string, spec *corev1.PodSpec) []*Volume {
	var volumes []*Volume
	for _, mount := range spec.Volumes {
		if claim := mount.PersistentVolumeClaim; claim != nil {
			if volume := c.volumes[claimKey{namespace, claim.ClaimName}]; volume != nil {
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes
}

func (w *Workload) rollOut(deployment *appsv1.Deployment) {
	spec := &w.ReplicaSet.Spec
	spec.Replicas = new(*deployment.Spec.Replicas)
	spec.Template = w.template()
	spec.Template.Labels = withLabel(spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, w.ReplicaSet.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}

// template returns a copy of the pod template as it is now.
func (w *Workload) template() corev1.PodTemplateSpec {
	now := corev1.PodTemplateSpec{ObjectMeta: *w.PodMeta, Spec: *w.Spec}
	if w.cluster.Project.fleet.sharePods {
		return now
	}
	return *now.DeepCopy()
}

func selector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func template(name string, restart corev1.RestartPolicy, claims []string) corev1.PodTemplateSpec {
	app := corev1.Container{
		Name:      "app",
		Image:     "images.example.com/" + name + ":1.0",
		Env:       []corev1.EnvVar{{Name: "DB_PASSWORD", Value: Canary + "-pod-password"}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
	}
	var volumes []corev1.Volume
	for i, claim := range claims {
		mount := "volume-" + strconv.Itoa(i)
		volumes = append(volumes, claimVolume(mount, claim))
		app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: mount, MountPath: "/mnt/" + mount})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selector(name).MatchLabels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{app}, Volumes: volumes, RestartPolicy: restart},
	}
}

func claimVolume(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}
}

func ownedBy(owner interface {
	metav1.Object
	runtime.Object
}) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}
