package operator

var elasticsearch = &Operator{
	Group: "elasticsearch.k8s.elastic.co", Kind: "Elasticsearch", Plural: "elasticsearches",
	PodPath: "spec.nodeSets[].podTemplate.spec", ClassPath: "spec.nodeSets[].volumeClaimTemplates[].spec.storageClassName",
	Move: "Rename the node set in the same change. ECK starts new nodes, moves the shards, and then deletes the old claims.",
}
