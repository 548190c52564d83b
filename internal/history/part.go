package history

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Key returns the key of the run's scope, given the main scope's last result. A snapshot's settings do not say what it
// holds, so one that leaves out clusters of that result is a scope of its own, which lasts until the main one runs again.
func (c Comparison) Key(r, main *result.Result) string {
	scope := r.Run.Scope
	switch {
	case scope.Input != result.Snapshot || main.Run.Scope.BaseKey() != scope.Key:
		return scope.Key
	case !c.leavesOutClusters(r, main):
		return main.Run.Scope.Key
	}
	sum := sha256.Sum256([]byte(main.Run.ID))
	return fmt.Sprintf("%s%s%x", scope.Key, result.PartSeparator, sum[:4])
}

// leavesOutClusters reports whether the run lacks a cluster of the main scope, and neither tried to read it nor knows it to be gone.
func (c Comparison) leavesOutClusters(r, main *result.Result) bool {
	if parents := listedParents(r); parents.Len() > 0 && parents.Equal(listedParents(main)) {
		return false
	}
	tried := sets.New[result.Place]()
	for _, cluster := range r.Clusters {
		tried.Insert(cluster.Place)
	}
	for _, row := range r.Coverage {
		if row.Status == result.Failed {
			tried.Insert(row.Place)
		}
	}
	return slices.ContainsFunc(main.Clusters, func(cluster result.Cluster) bool {
		return !tried.HasAny(cluster.Place, result.Place{Project: cluster.Project}) && !c.Deleted(cluster.Place)
	})
}

// projectList is the source that lists the projects of a folder or an organization.
const projectList = "resourcemanager/projects"

// listedParents returns the folders and organizations whose projects the run's input had set out to list.
func listedParents(r *result.Result) sets.Set[string] {
	parents := sets.New[string]()
	for _, row := range r.Coverage {
		if row.Source == projectList && row.Project == "" && row.Subject != "" {
			parents.Insert(row.Subject)
		}
	}
	return parents
}
