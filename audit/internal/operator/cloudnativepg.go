package operator

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

var cloudNativePG = &Operator{
	Group: "postgresql.cnpg.io", Kind: "Cluster", Plural: "clusters",
	New:     func() Declared { return &postgresCluster{} },
	PodPath: "spec", ClassPath: "spec.storage.storageClass (and spec.walStorage.storageClass)",
	Way: replaceInstances, SelectorPath: "spec.affinity",
	Move: "Its steps first retain the old disks. Then they add an instance, switch over to it, and replace the others one at a time.",
}

type postgresCluster struct {
	header
	Spec struct {
		Instances   *int32           `json:"instances"`
		Storage     postgresStorage  `json:"storage"`
		WALStorage  *postgresStorage `json:"walStorage"`
		Tablespaces []struct {
			Name    string          `json:"name"`
			Storage postgresStorage `json:"storage"`
		} `json:"tablespaces"`
		Scratch  *corev1.EphemeralVolumeSource `json:"ephemeralVolumeSource"`
		Affinity struct {
			NodeSelector map[string]string    `json:"nodeSelector"`
			NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity"`
			Tolerations  []corev1.Toleration  `json:"tolerations"`
		} `json:"affinity"`
		Resources corev1.ResourceRequirements `json:"resources"`
	} `json:"spec"`
}

type postgresStorage struct {
	Class    *string                          `json:"storageClass"`
	Size     *resource.Quantity               `json:"size"`
	Template corev1.PersistentVolumeClaimSpec `json:"pvcTemplate"`
}

// Make gives each instance a pod and claims of its name.
func (r *postgresCluster) Make(c *Cluster) Made {
	spec := corev1.PodSpec{
		NodeSelector: r.Spec.Affinity.NodeSelector, Tolerations: r.Spec.Affinity.Tolerations, ServiceAccountName: r.Name,
		Affinity:   &corev1.Affinity{NodeAffinity: r.Spec.Affinity.NodeAffinity},
		Containers: []corev1.Container{{Name: "postgres", Resources: r.Spec.Resources}},
	}
	if r.Spec.Scratch != nil {
		spec.Volumes = []corev1.Volume{ephemeralVolume("scratch-data", r.Spec.Scratch)}
	}
	var made Made
	instances := r.instances(c)
	for _, name := range slices.Sorted(maps.Keys(instances)) {
		pod := &corev1.Pod{ObjectMeta: r.child(name, map[string]string{"cnpg.io/cluster": r.Name}), Spec: spec}
		made.addPod(c, pod, r.claims(name), instances[name])
	}
	return made
}

// instances returns the live pod of each instance, or nil. One that hibernates has only its claims.
func (r *postgresCluster) instances(c *Cluster) map[string]*corev1.Pod {
	instances, last := byName(c.pods[r.controller()]), 0
	serial := func(name string) (int, error) { return strconv.Atoi(strings.TrimPrefix(name, r.Name+"-")) }
	for _, claim := range c.claimsOf[r.controller()] {
		if _, err := serial(claim.Name); err == nil && instances[claim.Name] == nil {
			instances[claim.Name] = nil
		}
	}
	for name := range instances {
		number, _ := serial(name)
		last = max(last, number)
	}
	if len(instances) < int(ptr.Deref(r.Spec.Instances, 1)) {
		instances[r.Name+"-"+strconv.Itoa(last+1)] = nil
	}
	return instances
}

func (r *postgresCluster) claims(instance string) map[string]corev1.PersistentVolumeClaimSpec {
	claims := map[string]corev1.PersistentVolumeClaimSpec{}
	add := func(suffix string, s postgresStorage) {
		claims[instance+suffix] = claimSpec(s.Template, s.Class, s.Size)
	}
	add("", r.Spec.Storage)
	if r.Spec.WALStorage != nil {
		add("-wal", *r.Spec.WALStorage)
	}
	for _, tablespace := range r.Spec.Tablespaces {
		name := tablespace.Name
		if rest, ok := strings.CutPrefix(name, "_"); ok {
			name = "1" + rest
		}
		add("-tbs-"+strings.NewReplacer("_", "-", "$", "-").Replace(strings.ToLower(name)), tablespace.Storage)
	}
	return claims
}
