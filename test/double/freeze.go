package double

import (
	"net/http"
	"net/url"
	goruntime "runtime"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// frozenPage is the page size of client-go's pager.
const frozenPage = 500

// Freeze makes the fake server cheap enough to share a machine with a benchmark. It encodes every
// unfiltered Kubernetes list now, and any other reply once, when it is first asked for.
func (g *Google) Freeze() {
	g.Change(func() { g.frozen = &sync.Map{} })
	var current settings
	g.update(func() { current = g.settings })

	g.fleetLock.RLock()
	defer g.fleetLock.RUnlock()
	var workers errgroup.Group
	workers.SetLimit(goruntime.GOMAXPROCS(0))
	for _, cluster := range g.fleet.Clusters() {
		workers.Go(func() error {
			g.encodeLists(cluster, current)
			return nil
		})
	}
	_ = workers.Wait() // No worker fails.
}

func (g *Google) encodeLists(cluster *fleet.Cluster, current settings) {
	c := &call{
		Request:  Request{API: Kubernetes, Cluster: cluster.Key(), Query: url.Values{"limit": {strconv.Itoa(frozenPage)}}},
		google:   g,
		settings: current,
		header:   http.Header{"Accept": {runtime.ContentTypeProtobuf + "," + jsonType}},
	}
	size := c.pageSize("limit", 0)
	for resource, k := range kinds {
		for page := range max(1, (len(objectsOf(cluster, k))+size-1)/size) {
			c.cursor = cursor{page: page, offset: page * size}
			c.read(cluster, target{version: k.gvk().GroupVersion(), resource: resource})
		}
	}
}

// cached returns what answer gives, and after Freeze keeps it. The caller holds the fleet's lock.
func (c *call) cached(key string, answer func() reply) reply {
	frozen := c.google.frozen
	if frozen == nil || c.Fault != None {
		return answer()
	}
	stored, _ := frozen.Load(key)
	out, found := stored.(reply)
	if !found {
		out = answer()
		frozen.Store(key, out)
	}
	return out
}
