package gcp

import (
	"cmp"
	"regexp"
	"strings"

	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

var defaultRoutes = []string{"dns", "public", "private", "gateway"}

// route is one way to a cluster's API server.
type route struct {
	name, server string
	// fleetProject is set for the gateway, whose permission is checked on the project that hosts the fleet.
	fleetProject string
	// closed says why there is no server to try.
	closed string
	// ownCA is set when the server is signed by ca, the cluster's own in base64, and not by a public one.
	ownCA bool
	ca    string
}

// routesTo returns the routes to a cluster in the order in which to try them.
func (o Options) routesTo(key inventory.ClusterKey, projectNumber string, c *container.Cluster) []route {
	order := o.Routes
	for _, rule := range o.ClusterRoutes {
		if matchesAny([]string{rule.Pattern}, key.Name, key.String()) {
			order = rule.Routes
			break
		}
	}
	if len(order) == 0 {
		order = defaultRoutes
	}
	public, private := addressRoutes(c)
	all := map[string]route{"dns": dnsRoute(c), "public": public, "private": private, "gateway": o.gatewayRoute(key.Project, projectNumber, c)}
	routes := make([]route, len(order))
	for i, name := range order {
		routes[i] = all[name]
		routes[i].name = name
	}
	return routes
}

func isDNSEndpoint(host string) bool { return strings.HasSuffix(host, ".gke.goog") }

func dnsRoute(c *container.Cluster) route {
	switch dns := cmp.Or(c.ControlPlaneEndpointsConfig, &container.ControlPlaneEndpointsConfig{}).DnsEndpointConfig; {
	case dns == nil && isDNSEndpoint(c.Endpoint):
		return route{server: "https://" + c.Endpoint}
	case dns == nil || dns.Endpoint == "":
		return route{closed: "it has no DNS endpoint"}
	case !dns.AllowExternalTraffic:
		return route{closed: "allowExternalTraffic is off"}
	default:
		return route{server: "https://" + dns.Endpoint}
	}
}

func addressRoutes(c *container.Cluster) (public, private route) {
	ip := cmp.Or(c.ControlPlaneEndpointsConfig, &container.ControlPlaneEndpointsConfig{}).IpEndpointsConfig
	if ip != nil && !ip.Enabled || isDNSEndpoint(c.Endpoint) {
		off := route{closed: "IP access is off"}
		return off, off
	}
	older := cmp.Or(c.PrivateClusterConfig, &container.PrivateClusterConfig{})
	ip = cmp.Or(ip, &container.IPEndpointsConfig{})
	// The endpoint is the public address, or the private one when that is all there is.
	publicAddress := cmp.Or(c.Endpoint, ip.PublicEndpoint)
	privateAddress := cmp.Or(ip.PrivateEndpoint, older.PrivateEndpoint) //nolint:staticcheck // Older clusters have only this.
	if publicAddress == privateAddress {
		publicAddress = ""
	}
	to := func(address, kind string) route {
		if address == "" {
			return route{closed: "it has no " + kind + " address"}
		}
		return route{server: "https://" + address, ownCA: true, ca: cmp.Or(c.MasterAuth, &container.MasterAuth{}).ClusterCaCertificate}
	}
	return to(publicAddress, "public"), to(privateAddress, "private")
}

var membershipName = regexp.MustCompile(`(?:^|/)projects/([^/]+)/locations/([a-z0-9-]+)/memberships/([^/]+)$`)

func (o Options) gatewayRoute(project, projectNumber string, c *container.Cluster) route {
	member := membershipName.FindStringSubmatch(cmp.Or(c.Fleet, &container.Fleet{}).Membership)
	if member == nil {
		return route{closed: "it is in no fleet"}
	}
	host, location, name := member[1], member[2], member[3]
	if host == project {
		host = cmp.Or(projectNumber, host)
	}
	gateway := cmp.Or(o.Endpoints.ConnectGateway, "https://"+strings.TrimPrefix(location+"-connectgateway.googleapis.com", "global-"))
	path := "/v1/projects/" + host + "/locations/" + location + "/gkeMemberships/" + name
	return route{server: strings.TrimSuffix(gateway, "/") + path, fleetProject: member[1]}
}
