package audit

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// CheckNames adds a failed read for each of the clusters, and each namespace in view, that merged records lack.
// No one task can tell that a name matches nothing.
func (r *Records) CheckNames(clusters []string) {
	var scope inventory.Scope
	for _, name := range clusters {
		if !slices.ContainsFunc(r.clusters, func(c *record.Cluster) bool { return c.Key.Name == name || c.Key.String() == name }) {
			scope.Reads = append(scope.Reads, inventory.NoSuchCluster(name))
		}
	}
	for _, name := range r.view.Namespaces {
		mayHave := func(c *record.Cluster) bool {
			_, has := c.NamespaceLabels[name]
			return has || !c.Reads.Whole(inventory.Namespaces)
		}
		if !slices.ContainsFunc(r.clusters, mayHave) {
			scope.Reads = append(scope.Reads, inventory.NoSuchNamespace(name))
		}
	}
	r.AddScope(scope)
}
