package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// Target is somewhere a pod can land. Exactly one of Pool, Node and Creator is set.
type Target struct {
	Pool string `json:"pool,omitempty"`
	// Node is one of the nodes outside any pool.
	Node string `json:"node,omitempty"`
	// Creator is what would create the machine, such as "ComputeClass cheap".
	Creator string        `json:"creator,omitempty"`
	Machine table.Machine `json:"machine"`
	// Unknown is set when landing here hangs on something unknown.
	Unknown bool `json:"maybe,omitempty"`
}

func (t Target) String() string {
	switch {
	case t.Pool != "":
		return fmt.Sprintf("pool %s (%s)", t.Pool, t.Machine.Type)
	case t.Node != "":
		return fmt.Sprintf("node %s (%s)", t.Node, t.Machine.Type)
	}
	return fmt.Sprintf("%s nodes that %s may create", strings.ToUpper(t.Machine.Series()), t.Creator)
}

func (t Target) key() string { return t.Creator + "/" + t.Node + "/" + t.Pool + "/" + t.Machine.Type }

func compareTargets(a, b *Target) int {
	if a == b {
		return 0
	}
	return cmp.Or(cmp.Compare(a.Creator, b.Creator), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Pool, b.Pool),
		cmp.Compare(a.Machine.Type, b.Machine.Type))
}

// Reach is everywhere a pod can land with its volumes. Reaches share their targets, so never change one.
type Reach struct {
	Targets []*Target `json:"targets,omitempty"`
	// Open is set when it may also land somewhere that cannot be named.
	Open bool `json:"open,omitempty"`
	// Parked is set when a pool matches that has no nodes and cannot get any.
	Parked bool `json:"parked,omitempty"`
}

// Distinct sorts targets and keeps one of each, the certain one where there are both.
func Distinct(targets []*Target) []*Target {
	slices.SortStableFunc(targets, func(a, b *Target) int {
		if order := compareTargets(a, b); order != 0 || a.Unknown == b.Unknown {
			return order
		} else if a.Unknown {
			return 1
		}
		return -1
	})
	return slices.Clip(slices.CompactFunc(targets, func(a, b *Target) bool { return compareTargets(a, b) == 0 }))
}
