package operator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var elasticsearch = &Operator{
	Group: "elasticsearch.k8s.elastic.co", Kind: "Elasticsearch", Plural: "elasticsearches",
	New:     func() Declared { return &elasticsearchResource{} },
	PodPath: "spec.nodeSets[].podTemplate.spec", ClassPath: "spec.nodeSets[].volumeClaimTemplates[].spec.storageClassName",
	Way: renameNodeSet, Place: placeNodeSet,
	Move: "Rename the node set in the same change. ECK starts new nodes, moves the shards, and then deletes the old claims.",
}

var logstash = &Operator{
	Group: "logstash.k8s.elastic.co", Kind: "Logstash", Plural: "logstashes",
	New:     func() Declared { return &logstashResource{} },
	PodPath: "spec.podTemplate.spec", ClassPath: "spec.volumeClaimTemplates[].spec.storageClassName",
}

type elasticsearchResource struct {
	header
	Spec struct {
		NodeSets []nodeSet `json:"nodeSets"`
	} `json:"spec"`
}

type logstashResource struct {
	header
	Spec nodeSet `json:"spec"`
}

type nodeSet struct {
	Name   string                         `json:"name"`
	Count  *int32                         `json:"count"`
	Pod    corev1.PodTemplateSpec         `json:"podTemplate"`
	Claims []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`
}

// Make gives each node set a StatefulSet. A set that declares no claim gets ECK's own.
func (r *elasticsearchResource) Make(c *Cluster) Made {
	var made Made
	for _, set := range r.Spec.NodeSets {
		claims := set.Claims
		if len(claims) == 0 {
			claims = set.claimsWith("elasticsearch-data", "1Gi")
		}
		made.addStatefulSet(&r.header, r.Name+"-es-"+set.Name, set.Count, set.Pod, claims)
	}
	made.removeOthers(c, &r.header)
	return made
}

// Make gives the one StatefulSet, which has a data claim beside any others.
func (r *logstashResource) Make(*Cluster) Made {
	var made Made
	made.addStatefulSet(&r.header, r.Name+"-ls", r.Spec.Count, r.Spec.Pod, r.Spec.claimsWith("logstash-data", "1536Mi"))
	return made
}

// claimsWith adds a claim of the default class, unless a claim or volume has its name.
func (s nodeSet) claimsWith(name, size string) []corev1.PersistentVolumeClaim {
	if slices.ContainsFunc(s.Pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) ||
		slices.ContainsFunc(s.Claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == name }) {
		return s.Claims
	}
	spec := claimSpec(corev1.PersistentVolumeClaimSpec{}, nil, new(resource.MustParse(size)))
	return append(slices.Clip(s.Claims), corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
}
