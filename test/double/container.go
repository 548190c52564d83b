package double

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var containerRoutes = []route{
	{Container, http.MethodGet, pattern("/v1/projects/{}/locations/{}/clusters"), inventory.Clusters, "container.clusters.list", nil, inProject(listClusters)},
}

func listClusters(c *call, p *fleet.Project, args []string) reply {
	list := &container.ListClustersResponse{}
	if c.Fault == MissingZones {
		list.MissingZones = c.settings.failingZones
		if len(list.MissingZones) == 0 {
			list.MissingZones = []string{"us-central1-a"}
			if len(p.Clusters) > 0 && len(p.Clusters[0].API.Locations) > 0 {
				list.MissingZones = p.Clusters[0].API.Locations[:1]
			}
		}
	}
	for _, cluster := range p.Clusters {
		location := cluster.API.Location
		missing := slices.ContainsFunc(list.MissingZones, func(zone string) bool { return zone == location || strings.HasPrefix(zone, location+"-") })
		if missing || args[0] != "-" && args[0] != location {
			continue
		}
		api := *cluster.API
		if api.Endpoint == "" {
			api.Endpoint = c.google.Endpoint(cluster)
		}
		if api.MasterAuth == nil {
			api.MasterAuth = &container.MasterAuth{
				ClusterCaCertificate: base64.StdEncoding.EncodeToString(c.google.CA),
				ClientKey:            fleet.Canary + "-client-key",
			}
		}
		list.Clusters = append(list.Clusters, &api)
	}
	return c.ok(list)
}
