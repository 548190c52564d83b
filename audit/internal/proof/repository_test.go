//go:build integration

package proof

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// This file draws small repositories, one for each namespace, and changes to them.

type declared interface {
	metav1.Object
	runtime.Object
}

// repository holds one namespace's manifests by role. A role keeps its key when its object is renamed.
type repository struct {
	*rand.Rand
	name    string
	objects map[string]declared
	// edits names the last change, for a failure's message.
	edits []string
}

func pick[T any](r *repository, items ...T) T { return items[r.IntN(len(items))] }

var repositoryTypes = []string{"pd-ssd", "hyperdisk-balanced"}

// newRepository also adds the volumes that its workloads have had so far. Some are not of the type that is declared, and some are left over.
func newRepository(c *fleet.Cluster, name string, random *rand.Rand) *repository {
	r := &repository{Rand: random, name: name, objects: map[string]declared{}}
	diskType := pick(r, repositoryTypes...)
	volume := func(claim, diskType string) *fleet.Volume {
		v := c.Volume(name, claim, diskType)
		v.PV.Spec.PersistentVolumeReclaimPolicy = pick(r, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
		return v
	}
	r.objects["namespace"] = &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	r.objects["class"] = &storagev1.StorageClass{
		TypeMeta: metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Provisioner: inventory.CSIDriver, Parameters: map[string]string{"type": diskType},
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowVolumeExpansion: new(r.IntN(3) > 0),
	}
	set := r.newSet("db")
	for i := range *set.Spec.Replicas + r.Int32N(2) {
		volume(fmt.Sprint("data-db-", i), pick(r, diskType, diskType, diskType, pick(r, repositoryTypes...)))
	}
	files := volume("files", diskType)
	files.Claim.Spec.StorageClassName, files.PV.Spec.StorageClassName = &name, name
	r.objects["db"], r.objects["files"], r.objects["web"] = set, r.newClaim("files"), r.newDeployment("web")
	if r.IntN(3) == 0 {
		r.addBackup()
	}
	return r
}

func (r *repository) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.name, Name: name}
}

func (r *repository) template(role string, claims ...string) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"role": role, "tier": "back"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, mounting("data", claim))
	}
	r.pin(&pod.Spec)
	return pod
}

func (r *repository) pin(spec *corev1.PodSpec) {
	if spec.NodeSelector = nil; r.IntN(4) > 0 {
		spec.NodeSelector = map[string]string{familyLabel: pick(r, "n2", "n4", "c3", "c3")}
	}
}

func (r *repository) claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(r.name), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("200Gi")}},
	}
}

func (r *repository) newClaim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}, ObjectMeta: r.meta(name), Spec: r.claimSpec()}
}

func (r *repository) newSet(name string) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: r.meta(name), Spec: appsv1.StatefulSetSpec{
		// No pod becomes ready here, so they must not wait for each other.
		PodManagementPolicy: appsv1.ParallelPodManagement, ServiceName: name, Replicas: new(pick[int32](r, 0, 1, 1, 2)), Template: r.template("db"),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: r.claimSpec()}},
	}}
	set.Spec.Selector = selecting(name, &set.Spec.Template)
	r.retain(set)
	return set
}

func selecting(name string, pod *corev1.PodTemplateSpec) *metav1.LabelSelector {
	pod.Labels["app"] = name
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func (r *repository) retain(set *appsv1.StatefulSet) {
	policies := []appsv1.PersistentVolumeClaimRetentionPolicyType{"Retain", "Retain", "Delete"}
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenDeleted: pick(r, policies...), WhenScaled: pick(r, policies...),
	}
}

func (r *repository) newDeployment(name string) *appsv1.Deployment {
	web := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: r.meta(name), Spec: appsv1.DeploymentSpec{
		Replicas: new(pick[int32](r, 0, 1, 1, 1, 2)), Template: r.template("web", "files"),
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
	}}
	web.Spec.Selector = selecting(name, &web.Spec.Template)
	return web
}

func (r *repository) addBackup() {
	claim := "data-db-0"
	if files := r.objects["files"]; files != nil && r.IntN(2) == 0 {
		claim = files.GetName()
	}
	backup := &batchv1.CronJob{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}, ObjectMeta: r.meta("backup")}
	backup.Spec.Schedule, backup.Spec.JobTemplate.Spec.Template = "0 3 * * *", r.template("backup", claim)
	backup.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	r.objects["backup"] = backup
}

// on returns an edit of the object in a role, which does nothing once that is gone.
func on[T declared](r *repository, role string, edit func(T)) func() {
	return func() {
		if object, there := r.objects[role].(T); there {
			edit(object)
		}
	}
}

// change makes one to three edits, and returns the repository as it was.
func (r *repository) change() map[string]declared {
	base := maps.Clone(r.objects)
	for role, object := range base {
		r.objects[role] = object.DeepCopyObject().(declared)
	}
	edits := r.possibleEdits()
	names := slices.Sorted(maps.Keys(edits))
	r.edits = nil
	for range pick(r, 1, 1, 2, 3) {
		name := pick(r, names...)
		r.edits = append(r.edits, name)
		edits[name]()
	}
	// A workload without pods shows nothing of a new name, so the server could not say what is right.
	for _, role := range []string{"db", "web"} {
		if now, was := r.objects[role], base[role]; now != nil && was != nil && identityOf(now) != identityOf(was) && (!hasPods(now) || !hasPods(was)) {
			r.objects[role] = was
		}
	}
	return base
}

func identityOf(object declared) string {
	if set, isSet := object.(*appsv1.StatefulSet); isSet {
		return fmt.Sprint(set.Name, set.Spec.Ordinals)
	}
	return object.GetName() + object.(*appsv1.Deployment).Spec.Template.Spec.Volumes[0].PersistentVolumeClaim.ClaimName
}

func hasPods(object declared) bool {
	if set, isSet := object.(*appsv1.StatefulSet); isSet {
		return *set.Spec.Replicas > 0
	}
	return *object.(*appsv1.Deployment).Spec.Replicas > 0
}

func (r *repository) possibleEdits() map[string]func() {
	db := func(edit func(*appsv1.StatefulSet)) func() { return on(r, "db", edit) }
	web := func(edit func(*appsv1.Deployment)) func() { return on(r, "web", edit) }
	files := func(edit func(*corev1.PersistentVolumeClaim)) func() { return on(r, "files", edit) }
	class := func(edit func(*storagev1.StorageClass)) func() { return on(r, "class", edit) }
	size := func() corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(pick(r, "100Gi", "200Gi", "300Gi", "400Gi"))}
	}
	scaleSet, pinSet := db(func(set *appsv1.StatefulSet) { set.Spec.Replicas = new(r.Int32N(4)) }), db(func(set *appsv1.StatefulSet) { r.pin(&set.Spec.Template.Spec) })
	return map[string]func(){
		"pin db": pinSet, "pin db again": pinSet, "scale db": scaleSet, "scale db again": scaleSet,
		"db's image":     db(func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Image += "1" }),
		"db's retention": db(r.retain),
		"db's ordinals":  db(func(set *appsv1.StatefulSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1} }),
		"rename db": db(func(set *appsv1.StatefulSet) {
			set.Name += "x"
			set.Spec.Selector = selecting(set.Name, &set.Spec.Template)
		}),
		"db's fixed fields": db(func(set *appsv1.StatefulSet) {
			claim := &set.Spec.VolumeClaimTemplates[0]
			pick(r, func() { claim.Spec.Resources.Requests = size() }, func() { claim.Labels = map[string]string{"chart": "2"} },
				func() { claim.Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem) }, func() { set.Spec.ServiceName += "x" },
				func() { set.Spec.Selector.MatchLabels["tier"] = "back" })()
		}),
		"pin web":        web(func(d *appsv1.Deployment) { r.pin(&d.Spec.Template.Spec) }),
		"scale web":      web(func(d *appsv1.Deployment) { d.Spec.Replicas = new(r.Int32N(4)) }),
		"web's selector": web(func(d *appsv1.Deployment) { d.Spec.Selector.MatchLabels["tier"] = "back" }),
		"rename web": web(func(d *appsv1.Deployment) {
			d.Name += "x"
			d.Spec.Selector = selecting(d.Name, &d.Spec.Template)
		}),
		"resize files": files(func(claim *corev1.PersistentVolumeClaim) { claim.Spec.Resources.Requests = size() }),
		"files' fixed fields": files(func(claim *corev1.PersistentVolumeClaim) {
			pick(r, func() { claim.Spec.StorageClassName = new(pick(r, repositoryTypes...)) },
				func() {
					claim.Spec.VolumeMode = new(pick(r, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem))
				})()
		}),
		"rename files": files(func(claim *corev1.PersistentVolumeClaim) {
			claim.Name += "x"
			web(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Volumes[0] = mounting("data", claim.Name) })()
		}),
		"the class": class(func(class *storagev1.StorageClass) {
			pick(r, func() { class.Parameters["type"] = pick(r, repositoryTypes...) }, func() { class.AllowVolumeExpansion = new(r.IntN(2) > 0) },
				func() {
					class.ReclaimPolicy = new(pick(r, corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimDelete))
				})()
		}),
		"back up":          r.addBackup,
		"delete":           func() { delete(r.objects, pick(r, "db", "db", "web", "files", "backup", "class")) },
		"delete web whole": func() { delete(r.objects, "web"); delete(r.objects, "files") },
		"delete all": func() {
			if r.IntN(4) == 0 {
				clear(r.objects)
			}
		},
	}
}

// applyOrder puts first what the others need, as deployment tools do.
var applyOrder = []string{"namespace", "class", "files", "db", "web", "backup"}

func manifestOf(object declared) []byte {
	text, _ := json.Marshal(object) // It is plain data.
	return text
}

func manifestsOf(objects map[string]declared) []byte {
	texts := [][]byte{[]byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}}`)}
	for _, role := range applyOrder {
		if objects[role] != nil {
			texts = append(texts, manifestOf(objects[role]))
		}
	}
	return bytes.Join(texts, []byte("\n"))
}

func pathOf(object declared) string {
	kind := object.GetObjectKind().GroupVersionKind()
	path := "/apis/" + kind.GroupVersion().String()
	if kind.Group == "" {
		path = "/api/v1"
	}
	if object.GetNamespace() != "" {
		path += "/namespaces/" + object.GetNamespace()
	}
	return path + "/" + strings.Replace(strings.ToLower(kind.Kind)+"s", "classs", "classes", 1) + "/" + object.GetName()
}
