package operator

var cloudNativePG = &Operator{
	Group: "postgresql.cnpg.io", Kind: "Cluster", Plural: "clusters",
	PodPath: "spec", ClassPath: "spec.storage.storageClass (and spec.walStorage.storageClass)",
	Move: "Then replace one replica at a time: delete its claims together with its pod, and wait until the operator has cloned a healthy one. " +
		"Switch over with kubectl cnpg promote before you replace the primary. " +
		"With one instance, raise spec.instances first: deleting its only claim loses the data.",
}
