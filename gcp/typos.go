package gcp

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// unknownClusters names the clusters that were asked for and exist nowhere, so that a typo cannot pass as clean.
func (w *walk) unknownClusters(ctx context.Context, projects []string) inventory.Reads {
	lists := mapConcurrently(projects, w.Concurrency, func(id string) listedProject {
		listed := w.listClusters(ctx, id)
		w.listed.Store(id, listed)
		return listed
	})
	known := map[string]bool{}
	for _, listed := range lists {
		for _, t := range listed.targets {
			if w.InScope(t.key) {
				known[t.key.Name], known[t.key.String()] = true, true
			}
		}
	}
	var reads inventory.Reads
	for _, name := range sortedSet(w.Clusters) {
		if !known[name] {
			reads = append(reads, inventory.NoSuchCluster(name))
		}
	}
	return reads
}

func (w *walk) noteNamespaces(c *inventory.Cluster) {
	for _, name := range w.Namespaces {
		if mayHaveNamespace(c, name) {
			w.possible.Store(name, true)
		}
	}
}

// mayHaveNamespace goes by the objects in it when nobody listed the namespaces.
func mayHaveNamespace(c *inventory.Cluster, name string) bool {
	if slices.ContainsFunc(c.Namespaces, func(n *corev1.Namespace) bool { return n.Name == name }) {
		return true
	}
	if c.Reads.Whole(inventory.Namespaces) {
		return false
	}
	if !said(c.Reads, inventory.Namespaces) || c.Reads.Failed(inventory.Namespaces) {
		return true
	}
	return slices.ContainsFunc(kinds.All, func(kind *kinds.Kind) bool {
		inIt := func(object kinds.Object) bool { return object.GetNamespace() == name }
		return kind.Namespaced && (c.Reads.Failed(kind.Source) || slices.ContainsFunc(kind.Items(&c.Objects), inIt))
	})
}

// unknownNamespaces is unknownClusters for namespaces, once every cluster was read.
func (w *walk) unknownNamespaces() inventory.Reads {
	var reads inventory.Reads
	for _, name := range w.Namespaces {
		if _, ok := w.possible.Load(name); !ok {
			reads = append(reads, inventory.NoSuchNamespace(name))
		}
	}
	return reads
}
