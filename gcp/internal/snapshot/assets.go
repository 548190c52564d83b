package snapshot

import (
	"fmt"
	"path"
	"strings"

	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// visitAsset takes a record of Cloud Asset Inventory, which holds an API's own object under resource.data.
func (f *file) visitAsset(asset *document.Object, assetType string) (used bool, err error) {
	name, data := asset.Text("name"), asset.Child("resource").Child("data")
	clusterLink, _, inCluster := strings.Cut(name, "/k8s/")
	switch {
	case asset.Field("resource") == nil && assetType == "container.googleapis.com/Cluster":
		return true, fmt.Errorf("the asset %s has no resource: list or export it with --content-type=resource", path.Base(name))
	case asset.Field("resource") == nil:
		return false, nil
	case assetType == "compute.googleapis.com/Disk" && strings.Contains(name, "/zones/"):
		return true, f.addDisk(data, allZones)
	case assetType == "compute.googleapis.com/Disk", assetType == "compute.googleapis.com/RegionDisk":
		return true, f.addDisk(data, allRegions)
	case convert.IsClusterLink(name):
		// Its objects are found by this name, whatever the cluster's selfLink calls the project.
		return true, f.addCluster(data, name)
	case !inCluster || !convert.IsClusterLink(clusterLink):
		return f.visitGoogle(data)
	}
	kind := kindOfAsset(assetType)
	if kind == nil {
		return false, nil
	}
	object := kind.New()
	if err := data.Decode(object); err != nil {
		return true, fmt.Errorf("%s: %w", kind.Kind, err)
	}
	c := f.cluster(convert.ClusterKey(&container.Cluster{SelfLink: clusterLink}))
	if c.folders == nil {
		c.folders = []*Objects{{Lists: Lists{}}}
	}
	return true, f.keep(data, kind, object, c.folders[0])
}

// kindOfAsset reads a type such as k8s.io/Pod, apps.k8s.io/Deployment or storage.k8s.io/StorageClass.
func kindOfAsset(assetType string) *kinds.Kind {
	domain, name, _ := strings.Cut(assetType, "/")
	for _, kind := range kinds.All {
		if kind.Kind == name && (domain == kind.Group || domain == strings.TrimPrefix(kind.Group+".k8s.io", ".")) {
			return kind
		}
	}
	return nil
}
