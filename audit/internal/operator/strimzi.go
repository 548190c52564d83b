package operator

const strimziGroup = "kafka.strimzi.io"

var kafka = &Operator{
	Group: strimziGroup, Kind: "Kafka", Plural: "kafkas",
	PodPath: "spec.kafka.template.pod", ClassPath: "spec.storage.class of a new KafkaNodePool",
	Move: "The cluster must use node pools first. Move the partitions with a KafkaRebalance in remove-brokers mode, " +
		"and remove the old brokers only once they are empty.",
}

var kafkaNodePool = &Operator{
	Group: strimziGroup, Kind: "KafkaNodePool", Plural: "kafkanodepools",
	PodPath: "spec.template.pod", ClassPath: "spec.storage.class (spec.storage.volumes[].class for JBOD) of a new KafkaNodePool",
	Move: "Move the partitions there with a KafkaRebalance in remove-brokers mode, and delete the old node pool only once its brokers are empty. " +
		"This covers broker-only node pools.",
}
