package change

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// These are the Kinds of an edit to a cluster itself, and to all the clusters of a project.
const (
	ClusterKind = "Cluster"
	ProjectKind = "Project"
)

const provisioning = "PROVISIONING"

// SetCluster changes a copy of the cluster's own settings. New zones move every pool, as they do in GKE.
type SetCluster func(*inventory.GKE)

// DeleteCluster deletes the cluster, for good or to make it again.
type DeleteCluster struct{}

func (set SetCluster) apply(o *overlay, part *Edit) {
	if o.cluster.GKE == nil {
		o.unknown(part, "the cluster's settings were not read", "Read it through Google's APIs, with --project.")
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
	if after.GKE.DiskDriverOff && !o.cluster.GKE.DiskDriverOff {
		o.effects.DriverOff, after.CSINodes = true, nil
	}
	o.touched[part.Ref] = touch{part: part, changed: true}
	o.changePools(part, after)
}

func (DeleteCluster) apply(o *overlay, part *Edit) {
	why := removal{part, "deletes the cluster, and with it the claims and volumes that lead to the disks"}
	for _, volume := range o.today.Volumes {
		if claim := o.claimOf(volume); claim != nil && holdsData(claim) {
			o.destroy(refOf(claimKind, claim), why,
				"Move or back up the data first. If the cluster is replaced only for a new inline node_pool, declare that as a google_container_node_pool.")
		}
	}
}

// isNew reports whether the change creates the cluster.
func (e *Edits) isNew(key inventory.ClusterKey) bool { return slices.Contains(e.NewClusters, key) }

// Empty returns the clusters that the change creates, with nothing in them. It leaves out those that were found to exist.
func (e *Edits) Empty(sources []inventory.Source, exists func(result.Place) bool) (clusters []*inventory.Cluster) {
	for _, key := range e.NewClusters {
		if !exists(record.PlaceOf(key)) {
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
