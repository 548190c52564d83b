package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// podParts holds what gives a generated pod the weight of a real one. Every pod of a fleet shares it.
type podParts struct {
	app, sidecar  corev1.Container
	sizes         []corev1.ResourceRequirements
	volumes       []corev1.Volume
	annotations   map[string]string
	conditions    []corev1.PodCondition
	managedFields []metav1.ManagedFieldsEntry
	started       metav1.Time
	small         bool
}

func newPodParts(f *Fleet) *podParts {
	p := &podParts{
		started:     metav1.NewTime(f.created()),
		annotations: map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "checksum/config": digest("config")},
		app:         richContainer("app", 8080, "DB_HOST DB_NAME DB_PASSWORD CACHE_URL QUEUE_URL API_KEY LOG_LEVEL FEATURE_FLAGS TRACING_ENDPOINT"),
		sidecar:     richContainer("proxy", 9090, "UPSTREAM PROXY_TOKEN"),
		volumes: []corev1.Volume{
			{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: "settings"},
			}}},
			{Name: "kube-api-access", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
				Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}},
			}}},
		},
	}
	for _, size := range [][2]string{{"50m", "64Mi"}, {"100m", "256Mi"}, {"250m", "512Mi"}, {"500m", "1Gi"}} {
		cpu, memory := resource.MustParse(size[0]), resource.MustParse(size[1])
		p.sizes = append(p.sizes, corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: memory},
		})
	}
	p.sidecar.Resources = p.sizes[0]
	var conditions []string
	for _, name := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		p.conditions = append(p.conditions, corev1.PodCondition{Type: name, Status: corev1.ConditionTrue, LastTransitionTime: p.started})
		conditions = append(conditions, keyed("type", string(name), leaves("lastProbeTime lastTransitionTime status type")))
	}
	p.managedFields = []metav1.ManagedFieldsEntry{
		p.managed("kube-controller-manager", "", field("metadata", leaves("annotations generateName labels ownerReferences")),
			field("spec", field("containers", containerFields(p.app), containerFields(p.sidecar)),
				leaves("dnsPolicy enableServiceLinks restartPolicy schedulerName securityContext serviceAccountName volumes"))),
		p.managed("kubelet", "status", field("status", field("conditions", conditions...), leaves("containerStatuses hostIP phase podIP startTime"))),
	}
	return p
}

func richContainer(name string, port int32, settings string) corev1.Container {
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{PeriodSeconds: 10, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}}}
	}
	c := corev1.Container{
		Name:           name,
		Image:          "images.example.com/platform/" + name + ":2.14.1",
		Args:           []string{fmt.Sprintf("--listen=:%d", port), "--settings=/etc/settings/" + name + ".yaml"},
		Ports:          []corev1.ContainerPort{{Name: name, ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		LivenessProbe:  probe("/livez"),
		ReadinessProbe: probe("/readyz"),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "scratch", MountPath: "/tmp"},
			{Name: "settings", MountPath: "/etc/settings", ReadOnly: true},
			{Name: "kube-api-access", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true},
		},
	}
	for setting := range strings.FieldsSeq(settings) {
		c.Env = append(c.Env, corev1.EnvVar{Name: setting, Value: Canary + "-" + digest(setting)[:24]})
	}
	return c
}

// furnish turns a workload's small template into a realistic one.
func (p *podParts) furnish(w *Workload, random *rand.Rand) {
	if p.small {
		w.Spec.Containers[0].Resources.Requests, w.Spec.Containers[0].Env = p.sizes[1].Requests, p.app.Env[:1]
		return
	}
	app, plain := p.app, w.Spec.Containers[0]
	app.Image, app.Resources = plain.Image, pick(random, p.sizes)
	if len(plain.VolumeMounts) > 0 {
		app.VolumeMounts = slices.Concat(app.VolumeMounts, plain.VolumeMounts)
	}
	w.Spec.Containers = []corev1.Container{app, p.sidecar}
	w.Spec.Volumes = slices.Concat(w.Spec.Volumes, p.volumes)
	w.Spec.ServiceAccountName = pick(random, []string{"app", "default"})
	w.PodMeta.Annotations = p.annotations
}

// complete adds what the API server and the kubelet write on the cluster's nth pod.
func (p *podParts) complete(w *Workload, pod *corev1.Pod, n int) {
	if p.small {
		return
	}
	pod.ManagedFields = p.managedFields
	pod.Status.Conditions, pod.Status.StartTime = p.conditions, &p.started
	pod.Status.PodIP, pod.Status.HostIP = fmt.Sprintf("10.%d.%d.%d", 4+n>>16, n>>8&255, n&255), "10.128.0.2"
	if first := w.Pods[0]; first != pod {
		pod.Status.ContainerStatuses, pod.OwnerReferences = first.Status.ContainerStatuses, first.OwnerReferences
		if w.ReplicaSet != nil {
			pod.Labels = first.Labels
		}
		return
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name:        c.Name,
			Ready:       true,
			Image:       c.Image,
			ImageID:     c.Image + "@sha256:" + digest(c.Image),
			ContainerID: "containerd://" + digest(string(pod.UID), c.Name),
			State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: p.started}},
		})
	}
}

func (p *podParts) managed(manager, subresource string, fields ...string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager:     manager,
		Operation:   metav1.ManagedFieldsOperationUpdate,
		APIVersion:  "v1",
		Time:        &p.started,
		Subresource: subresource,
		FieldsType:  "FieldsV1",
		FieldsV1:    metav1.NewFieldsV1("{" + strings.Join(fields, ",") + "}"),
	}
}

func containerFields(c corev1.Container) string {
	var env, mounts []string
	for _, variable := range c.Env {
		env = append(env, keyed("name", variable.Name, leaves("name value")))
	}
	for _, mount := range c.VolumeMounts {
		mounts = append(mounts, keyed("mountPath", mount.MountPath, leaves("mountPath name")))
	}
	probe := leaves("failureThreshold httpGet periodSeconds successThreshold timeoutSeconds")
	return keyed("name", c.Name, field("env", env...), field("volumeMounts", mounts...), field("livenessProbe", probe), field("readinessProbe", probe),
		leaves("args image imagePullPolicy name ports resources terminationMessagePath terminationMessagePolicy"))
}

// field, keyed and leaves write the members of a managedFields set.
func field(name string, members ...string) string {
	return `"f:` + name + `":{` + strings.Join(members, ",") + "}"
}

func keyed(key, value string, members ...string) string {
	return fmt.Sprintf(`%q:{".":{},%s}`, fmt.Sprintf("k:{%q:%q}", key, value), strings.Join(members, ","))
}

func leaves(names string) string {
	var members []string
	for name := range strings.FieldsSeq(names) {
		members = append(members, field(name))
	}
	return strings.Join(members, ",")
}
