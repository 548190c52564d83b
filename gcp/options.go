package gcp

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"path"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Options says what to read, and how.
type Options struct {
	Projects, Folders, Organizations []string
	// Clusters and Namespaces narrow the scope to exact names. A cluster may also be PROJECT/LOCATION/NAME.
	Clusters, Namespaces []string
	// These hold path.Match patterns. A cluster pattern matches NAME or PROJECT/LOCATION/NAME.
	IncludeProjects, ExcludeProjects, IncludeClusters, ExcludeClusters []string
	// Owns picks this task's share of the projects. Nil means all.
	Owns func(project string) bool
	// Sources is what to read besides Projects and Clusters. Any other source is not requested and gets no Read.
	Sources []inventory.Source
	// NamespaceLabels holds the label keys to keep on Namespaces besides GKE's own.
	NamespaceLabels []string
	Endpoints       Endpoints
	// Routes is the order in which to try dns, public, private and gateway.
	Routes []string
	// ClusterRoutes replaces Routes for some clusters. The first match wins.
	ClusterRoutes []ClusterRoutes
	// Concurrency bounds the clusters, and the projects, that are read at once.
	Concurrency int
	// RequestTimeout bounds one attempt, and ClusterTimeout the reads of one cluster or project.
	RequestTimeout, ClusterTimeout time.Duration
	// Backoff is the first wait before a retry. Every other wait is a multiple of it.
	Backoff time.Duration
	// SaveTo is a new or empty folder in which Walk also writes a snapshot.
	SaveTo    string
	UserAgent string
	Log       *slog.Logger
	// networkUpBy is the time until which a connection that times out is tried again.
	networkUpBy time.Time
	// dial replaces the network in tests.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Endpoints holds a scheme and host that replace each API's own.
type Endpoints struct{ Container, Compute, ResourceManager, IAM, ConnectGateway, Monitoring, CloudQuotas string }

// ClusterRoutes sets the routes to the clusters that match a pattern.
type ClusterRoutes struct {
	Pattern string
	Routes  []string
}

// InScope applies the cluster names and all patterns. For a key without a Name, it applies the project patterns alone.
func (o Options) InScope(key inventory.ClusterKey) bool {
	if !admits(o.IncludeProjects, o.ExcludeProjects, key.Project) {
		return false
	}
	if key.Name == "" {
		return true
	}
	named := len(o.Clusters) == 0 || slices.Contains(o.Clusters, key.Name) || slices.Contains(o.Clusters, key.String())
	return named && admits(o.IncludeClusters, o.ExcludeClusters, key.Name, key.String())
}

func admits(include, exclude []string, names ...string) bool {
	return (len(include) == 0 || matchesAny(include, names...)) && !matchesAny(exclude, names...)
}

func matchesAny(patterns []string, names ...string) bool {
	for _, pattern := range patterns {
		for _, name := range names {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
	}
	return false
}

func (o Options) withDefaults() Options {
	o.Concurrency = cmp.Or(max(o.Concurrency, 0), 16)
	o.RequestTimeout = cmp.Or(o.RequestTimeout, 30*time.Second)
	o.ClusterTimeout = cmp.Or(o.ClusterTimeout, 5*time.Minute)
	o.Backoff = cmp.Or(o.Backoff, time.Second)
	o.UserAgent = cmp.Or(o.UserAgent, "fleetaudit")
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Namespaces = sortedSet(o.Namespaces)
	return o
}

func (o Options) wants(source inventory.Source) bool {
	return source == inventory.Projects || source == inventory.Clusters || slices.Contains(o.Sources, source)
}

func (o Options) owns(project string) bool { return o.Owns == nil || o.Owns(project) }

// keepsNamespaceLabel keeps every label for a snapshot, since it may be audited with other mail routes.
func (o Options) keepsNamespaceLabel(key string) bool {
	return o.SaveTo != "" || slices.Contains(o.NamespaceLabels, key)
}

func sortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
