package change

import (
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// ClusterKind is the Kind of an edit to a cluster itself.
const ClusterKind = "Cluster"

const provisioning = "PROVISIONING"

// SetCluster changes a copy of the cluster's own settings. New zones move every pool, as they do in GKE.
type SetCluster func(*inventory.GKE)

// DeleteCluster deletes the cluster, for good or to make it again.
type DeleteCluster struct{}

func (set SetCluster) apply(o *overlay, part *Edit) {
	if o.cluster.GKE == nil {
		const remedy = "Read it through Google's APIs, with --project."
		o.unknowns = append(o.unknowns, part.unknown(o.place, "the cluster's settings were not read", remedy))
		return
	}
	after := new(*o.cluster)
	after.GKE = new(*o.cluster.GKE)
	set(after.GKE)
	if zones := after.GKE.Zones; !slices.Equal(slices.Sorted(slices.Values(o.cluster.GKE.Zones)), slices.Sorted(slices.Values(zones))) {
		for _, pool := range Pools(after) {
			pool.Zones = zones
			after = AddPool(after, pool)
		}
	}
	o.touched[part.Ref] = touch{part: part, changed: true}
	o.changePools(part, after)
}

func (DeleteCluster) apply(o *overlay, part *Edit) {
	disks := 0
	for _, volume := range o.today.Volumes {
		if _, isDisk := inventory.DiskOf(volume); isDisk {
			disks++
		}
	}
	if disks > 0 {
		reason := fmt.Sprintf("the cluster is destroyed, and no claim leads to its disks afterwards (it has %d)", disks)
		o.unknowns = append(o.unknowns, part.unknown(o.place, reason,
			"Move or back up the data first. If it is replaced only for a new inline node_pool, declare that as a google_container_node_pool."))
	}
}

// isNew reports whether the change creates the cluster.
func (e *Edits) isNew(key inventory.ClusterKey) bool { return slices.Contains(e.NewClusters, key) }

// Empty returns the clusters that the change creates, with nothing in them. It leaves out those that were found to exist.
func (e *Edits) Empty(sources []inventory.Source) (clusters []*inventory.Cluster) {
	for _, key := range e.NewClusters {
		if e.traces[record.PlaceOf(key)] == nil {
			clusters = append(clusters, emptyCluster(key, sources))
		}
	}
	return clusters
}

func emptyCluster(key inventory.ClusterKey, sources []inventory.Source) *inventory.Cluster {
	var reads inventory.Reads
	for _, source := range sources {
		reads = append(reads, inventory.Read{Source: source, State: inventory.Empty})
	}
	project := &inventory.Project{ID: key.Project, Compute: &inventory.Compute{}, Reads: reads}
	return &inventory.Cluster{Key: key, Project: project, GKE: &inventory.GKE{Status: provisioning}, Reads: reads}
}

// isEmpty reports whether the cluster is one from Empty.
func (e *Edits) isEmpty(cluster *inventory.Cluster) bool {
	return e.isNew(cluster.Key) && cluster.GKE != nil && cluster.GKE.Status == provisioning
}
