package operator

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
)

const (
	strimziGroup   = "kafka.strimzi.io"
	strimziCluster = "strimzi.io/cluster"
	strimziPool    = "strimzi.io/pool-name"
	podSet         = "StrimziPodSet"
)

var kafka = &Operator{
	Group: strimziGroup, Kind: "Kafka", Plural: "kafkas",
	New:     func() Declared { return &kafkaResource{} },
	PodPath: "spec.kafka.template.pod", ClassPath: "spec.storage.class of a new KafkaNodePool",
	Way: withoutNodePool,
	Move: "The cluster must use node pools first. Move the partitions with a KafkaRebalance in remove-brokers mode, " +
		"and remove the old brokers only once they are empty.",
}

var kafkaNodePool = &Operator{
	Group: strimziGroup, Kind: "KafkaNodePool", Plural: "kafkanodepools",
	New:     func() Declared { return &kafkaNodePoolResource{} },
	PodPath: "spec.template.pod", ClassPath: "spec.storage.class (spec.storage.volumes[].class for JBOD) of a new KafkaNodePool",
	Way: replaceNodePool, Place: placeNodePool,
	Move: "Move the partitions there with a KafkaRebalance in remove-brokers mode, and delete the old node pool only once its brokers are empty. " +
		"This covers broker-only node pools.",
}

type kafkaResource struct {
	header
	Spec struct {
		Kafka     kafkaNodes `json:"kafka"`
		ZooKeeper kafkaNodes `json:"zookeeper"`
	} `json:"spec"`
}

type kafkaNodePoolResource struct {
	header
	Spec kafkaNodes `json:"spec"`
}

// kafkaNodes is a set of like nodes: a node pool, or a Kafka's own brokers or ZooKeeper.
type kafkaNodes struct {
	Replicas  int32                        `json:"replicas"`
	Storage   kafkaStorage                 `json:"storage"`
	Resources *corev1.ResourceRequirements `json:"resources"`
	Template  *kafkaTemplate               `json:"template"`
	Rack      struct {
		TopologyKey string `json:"topologyKey"`
	} `json:"rack"`
}

type kafkaTemplate struct {
	Pod *kafkaPod `json:"pod"`
}

func (n kafkaNodes) pod() *kafkaPod { return cmp.Or(n.Template, &kafkaTemplate{}).Pod }

type kafkaPod struct {
	Affinity    *corev1.Affinity    `json:"affinity"`
	Tolerations []corev1.Toleration `json:"tolerations"`
	Volumes     []corev1.Volume     `json:"volumes"`
}

type kafkaStorage struct {
	Type     string             `json:"type"`
	ID       int                `json:"id"`
	Size     *resource.Quantity `json:"size"`
	Class    *string            `json:"class"`
	Selector map[string]string  `json:"selector"`
	Volumes  []kafkaStorage     `json:"volumes"`
}

// Make gives the nodes that the Kafka has by itself. Its node pools make their own.
func (r *kafkaResource) Make(c *Cluster) Made {
	var made Made
	r.Spec.ZooKeeper.add(&made, c, r.Namespace, r.Name, "zookeeper", "")
	if r.Spec.Kafka.Replicas > 0 && r.Annotations["strimzi.io/node-pools"] != "enabled" {
		r.Spec.Kafka.add(&made, c, r.Namespace, r.Name, "kafka", "")
		return made
	}
	for _, pod := range c.kafkaPods[types.NamespacedName{Namespace: r.Namespace, Name: r.Name}] {
		pool := pod.Labels[strimziPool]
		if pool != "" && c.declared[controller{kafkaNodePool.Kind, r.Namespace, pool}] == nil && !r.Spec.Kafka.places(pod, r.Spec.Kafka.Rack.TopologyKey) {
			made.Unknown = "its pod template differs from the pods of node pool " + pool + ", which take it unless the pool has its own"
			made.Remedy = "Add KafkaNodePool " + pool + " to the change."
			break
		}
	}
	return made
}

// Make gives the pool's nodes. They take from their Kafka what the pool leaves out.
func (r *kafkaNodePoolResource) Make(c *Cluster) Made {
	var made Made
	nodes, cluster := r.Spec, r.Labels[strimziCluster]
	if cluster == "" {
		return Made{Unknown: "it belongs to no Kafka", Remedy: "Give it the label " + strimziCluster + "."}
	}
	if owner, ok := c.declared[controller{kafka.Kind, r.Namespace, cluster}].(*kafkaResource); ok {
		if nodes.Template != nil && nodes.pod() == nil && owner.Spec.Kafka.pod() != nil {
			return Made{
				Unknown: "it has a template without a pod, so its pods take Kafka " + cluster + "'s placement only from Strimzi 0.49",
				Remedy:  "Give the pool a template.pod of its own.",
			}
		}
		nodes.Template = cmp.Or(nodes.Template, owner.Spec.Kafka.Template)
		nodes.Resources = cmp.Or(nodes.Resources, owner.Spec.Kafka.Resources)
	} else if nodes.pod() == nil {
		placed := func(pod *corev1.Pod) bool {
			return pod.Labels[strimziPool] != "" && !nodes.places(pod, corev1.LabelTopologyZone, placement.ZoneLabel)
		}
		if slices.ContainsFunc(c.kafkaPods[types.NamespacedName{Namespace: r.Namespace, Name: cluster}], placed) {
			return Made{Unknown: "its pods take their placement from Kafka " + cluster, Remedy: "Add Kafka " + cluster + " to the change."}
		}
	}
	nodes.add(&made, c, r.Namespace, cluster, r.Name, r.Name)
	return made
}

// places reports whether the pod is placed as the template says. The operator also requires that a node has the rack's label.
func (n kafkaNodes) places(pod *corev1.Pod, rackLabels ...string) bool {
	t := cmp.Or(n.pod(), &kafkaPod{})
	terms := func(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
		var kept []corev1.NodeSelectorTerm
		for _, term := range cmp.Or(placement.Required(spec).DeepCopy(), &corev1.NodeSelector{}).NodeSelectorTerms {
			term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(c corev1.NodeSelectorRequirement) bool {
				return c.Operator == corev1.NodeSelectorOpExists && slices.Contains(rackLabels, c.Key)
			})
			if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
				kept = append(kept, term)
			}
		}
		return kept
	}
	template := &corev1.PodSpec{Affinity: t.Affinity, Tolerations: t.Tolerations}
	return equality.Semantic.DeepEqual(placement.OwnTolerations(template), placement.OwnTolerations(&pod.Spec)) &&
		equality.Semantic.DeepEqual(terms(template), terms(&pod.Spec))
}

func (n kafkaNodes) add(made *Made, c *Cluster, namespace, cluster, part, pool string) {
	set := header{
		TypeMeta:   metav1.TypeMeta{APIVersion: "core.strimzi.io/v1", Kind: podSet},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster + "-" + part},
	}
	nodes := byName(c.pods[set.controller()])
	for id, live := 0, len(nodes); len(nodes) == live && live < int(n.Replicas); id++ {
		if name := set.Name + "-" + strconv.Itoa(id); nodes[name] == nil {
			nodes[name] = nil
		}
	}
	labels := map[string]string{strimziCluster: cluster}
	if pool != "" {
		labels[strimziPool] = pool
	}
	template := cmp.Or(n.pod(), &kafkaPod{})
	spec := corev1.PodSpec{
		Affinity: template.Affinity, Tolerations: template.Tolerations, Volumes: template.Volumes, ServiceAccountName: cluster + "-kafka",
		Containers: []corev1.Container{{Name: "kafka", Resources: *cmp.Or(n.Resources, &corev1.ResourceRequirements{})}},
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		made.addPod(c, &corev1.Pod{ObjectMeta: set.child(name, labels), Spec: spec}, n.Storage.claims(name), nodes[name])
	}
}

func (s kafkaStorage) claims(pod string) map[string]corev1.PersistentVolumeClaimSpec {
	claims := map[string]corev1.PersistentVolumeClaimSpec{}
	add := func(prefix string, volume kafkaStorage) {
		if volume.Type != "persistent-claim" {
			return
		}
		spec := claimSpec(corev1.PersistentVolumeClaimSpec{}, volume.Class, volume.Size)
		if len(volume.Selector) > 0 {
			spec.Selector = &metav1.LabelSelector{MatchLabels: volume.Selector}
		}
		claims[prefix+pod] = spec
	}
	add("data-", s)
	for _, volume := range s.Volumes {
		add("data-"+strconv.Itoa(volume.ID)+"-", volume)
	}
	return claims
}
