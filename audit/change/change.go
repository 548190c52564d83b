// Package change gives a cluster as it would be after a change, to be audited like any other.
package change

import "github.com/fleetaudit/fleetaudit/internal/inventory"

// A Change gives the cluster as it would be. It copies what it alters, since the cluster is audited as it is too,
// and it names what it could not work out. It is called for several clusters at once.
type Change interface {
	Apply(*inventory.Cluster) (*inventory.Cluster, []Unknown)
}

// Unknown is a part of a change that bears on the checks, and whose effect is not known.
type Unknown struct{ Subject, Reason, Remedy string }
