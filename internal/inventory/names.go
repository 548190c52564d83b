package inventory

// NoSuchCluster is the read that keeps a misspelt --cluster from passing as clean.
func NoSuchCluster(name string) Read {
	return Read{
		Source: Clusters, State: Failed, Subject: name,
		Reason: "no cluster of this name was found in scope", Remedy: "Check the name given with --cluster.",
	}
}

// NoSuchNamespace is the same for --namespace.
func NoSuchNamespace(name string) Read {
	return Read{
		Source: Namespaces, State: Failed, Subject: name,
		Reason: "no namespace of this name was found in scope", Remedy: "Check the name given with --namespace.",
	}
}
