// Package convert turns the objects of Google's APIs into inventory, for live reads and snapshots alike,
// and gives the cut-down objects that a snapshot holds.
package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

var clusterLink = regexp.MustCompile(`(?:^|/)projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)$`)

// IsClusterLink reports whether a selfLink is a GKE cluster's.
func IsClusterLink(link string) bool { return clusterLink.MatchString(link) }

// ClusterKey names a cluster. Its own fields outrank its selfLink, which edited copies share.
func ClusterKey(c *container.Cluster) inventory.ClusterKey {
	key := inventory.ClusterKey{Location: cmp.Or(c.Location, c.Zone), Name: c.Name}
	if link := clusterLink.FindStringSubmatch(c.SelfLink); link != nil {
		key = inventory.ClusterKey{Project: link[1], Location: cmp.Or(key.Location, link[2]), Name: cmp.Or(key.Name, link[3])}
	}
	return key
}

// GKE converts a cluster.
func GKE(c *container.Cluster) *inventory.GKE {
	scaling := value(c.Autoscaling)
	gke := &inventory.GKE{
		Labels:              c.ResourceLabels,
		Version:             c.CurrentMasterVersion,
		Status:              c.Status,
		Zones:               c.Locations,
		Subnet:              subnetOf(c),
		Autopilot:           value(c.Autopilot).Enabled,
		WorkloadPool:        value(c.WorkloadIdentityConfig).WorkloadPool,
		Confidential:        confidential(c.ConfidentialNodes),
		DefaultComputeClass: value(scaling.DefaultComputeClassConfig).Enabled,
		BetaPolicies:        slices.Contains(value(c.EnableK8sBetaApis).EnabledApis, "admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies"),
		Calico:              value(c.NetworkPolicy).Enabled,
		DataplaneV2:         value(c.NetworkConfig).DatapathProvider == "ADVANCED_DATAPATH",
		Subsetting:          value(c.NetworkConfig).EnableL4ilbSubsetting,
	}
	if driver := value(c.AddonsConfig).GcePersistentDiskCsiDriverConfig; driver != nil {
		gke.DiskDriverOff = !driver.Enabled && !gke.Autopilot
	}
	if scaling.EnableNodeAutoprovisioning {
		gke.AutoProvisioning = &inventory.AutoProvisioning{
			Zones:        scaling.AutoprovisioningLocations,
			BootDiskType: value(scaling.AutoprovisioningNodePoolDefaults).DiskType,
		}
	}
	for _, p := range present(c.NodePools) {
		gke.Pools = append(gke.Pools, pool(p, c))
	}
	slices.SortStableFunc(gke.Pools, func(a, b inventory.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return gke
}

func subnetOf(c *container.Cluster) string {
	return LastPart(cmp.Or(value(c.NetworkConfig).Subnetwork, c.Subnetwork))
}

func confidential(nodes *container.ConfidentialNodes) string {
	switch n := value(nodes); {
	case specified(n.ConfidentialInstanceType) != "":
		return n.ConfidentialInstanceType
	case n.Enabled:
		return "SEV"
	}
	return ""
}

// CutCluster keeps what GKE reads. Addresses, certificates and node metadata are left out.
func CutCluster(key inventory.ClusterKey, c *container.Cluster) *container.Cluster {
	kept := &container.Cluster{
		Name:                   key.Name,
		Location:               key.Location,
		SelfLink:               "https://container.googleapis.com/v1/projects/" + key.Project + "/locations/" + key.Location + "/clusters/" + key.Name,
		ResourceLabels:         c.ResourceLabels,
		CurrentMasterVersion:   c.CurrentMasterVersion,
		Status:                 c.Status,
		Locations:              c.Locations,
		Subnetwork:             subnetOf(c),
		WorkloadIdentityConfig: c.WorkloadIdentityConfig,
		ConfidentialNodes:      c.ConfidentialNodes,
		NetworkPolicy:          c.NetworkPolicy,
		EnableK8sBetaApis:      c.EnableK8sBetaApis,
	}
	if c.Autopilot != nil {
		kept.Autopilot = &container.Autopilot{Enabled: c.Autopilot.Enabled}
	}
	if scaling := c.Autoscaling; scaling != nil {
		kept.Autoscaling = &container.ClusterAutoscaling{
			EnableNodeAutoprovisioning: scaling.EnableNodeAutoprovisioning,
			AutoprovisioningLocations:  scaling.AutoprovisioningLocations,
			DefaultComputeClassConfig:  scaling.DefaultComputeClassConfig,
			AutoprovisioningNodePoolDefaults: &container.AutoprovisioningNodePoolDefaults{
				DiskType: value(scaling.AutoprovisioningNodePoolDefaults).DiskType,
			},
		}
	}
	if driver := value(c.AddonsConfig).GcePersistentDiskCsiDriverConfig; driver != nil {
		kept.AddonsConfig = &container.AddonsConfig{GcePersistentDiskCsiDriverConfig: driver}
	}
	if network := c.NetworkConfig; network != nil {
		kept.NetworkConfig = &container.NetworkConfig{DatapathProvider: network.DatapathProvider, EnableL4ilbSubsetting: network.EnableL4ilbSubsetting}
	}
	for _, p := range present(c.NodePools) {
		kept.NodePools = append(kept.NodePools, cutPool(p, c))
	}
	return kept
}

// LastPart returns what follows the last slash of a URL or resource name.
func LastPart(link string) string { return link[strings.LastIndexByte(link, '/')+1:] }

// value reads an optional message.
func value[T any](p *T) T {
	if p == nil {
		p = new(T)
	}
	return *p
}

// present leaves out the nulls of a JSON array.
func present[T any](items []*T) []*T {
	return slices.DeleteFunc(slices.Clone(items), func(item *T) bool { return item == nil })
}

// Deleted reports whether a project's or folder's state says that it is being deleted.
func Deleted(state string) bool { return strings.HasPrefix(state, "DELETE_") }
