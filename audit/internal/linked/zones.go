package linked

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Zones returns the zones in which the cluster has nodes, or pools that can get some.
func (x *Index) Zones() []string { return x.zones }

func (x *Index) findZones() []string {
	zones := sets.New[string]()
	for _, node := range x.Nodes {
		zones.Insert(placement.ZoneOf(node))
	}
	for _, pool := range x.Pools {
		if !pool.Parked {
			zones.Insert(pool.Zones...)
		}
	}
	return sets.List(zones.Delete(""))
}

// Region returns the cluster's region, or "".
func (x *Index) Region() string {
	if zones := x.Zones(); x.Key.Location == "" && len(zones) > 0 {
		return inventory.RegionOf(zones[0])
	}
	return inventory.RegionOf(x.Key.Location)
}
