package change

import (
	"iter"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Outcomes yields each state that the change can leave a cluster in, and how it came about. It is safe for concurrent use.
// There are several where an object is declared in several ways, and one more for the time in which pools are being replaced.
func (e *Edits) Outcomes(cluster *inventory.Cluster) iter.Seq2[*inventory.Cluster, *Trace] {
	return func(yield func(*inventory.Cluster, *Trace) bool) {
		place := record.PlaceOf(cluster.Key)
		// A part that leaves its cluster open is meant for those that exist.
		parts := without(e.Parts, func(part *Edit) bool { return !part.isFor(place) || e.isEmpty(cluster) && part.Cluster != cluster.Key })
		for _, chosen := range alternatives(parts) {
			if !yield(e.apply(cluster, chosen)) {
				return
			}
			early := without(chosen, func(part *Edit) bool { return part.Late })
			if len(early) == len(chosen) {
				continue
			}
			meanwhile, trace := e.apply(cluster, early)
			if trace.Meanwhile = true; !yield(meanwhile, trace) {
				return
			}
		}
	}
}

func (e *Edits) apply(cluster *inventory.Cluster, parts []*Edit) (*inventory.Cluster, *Trace) {
	o := e.newOverlay(cluster, parts)
	for _, part := range parts {
		part.Action.apply(o, part)
	}
	return o.finish(), o.Trace
}

// alternatives returns the parts once for each copy of the objects that are declared several times.
// The first copies go together, then the second ones, and so on, as the folders of environments do.
func alternatives(parts []*Edit) [][]*Edit {
	copies, most := make(map[Ref][]*Edit, len(parts)), min(len(parts), 1)
	for _, part := range parts {
		if removal, _ := part.Action.(Delete); declares(part) || removal.OneCopy {
			copies[part.Ref] = append(copies[part.Ref], part)
			most = max(most, len(copies[part.Ref]))
		}
	}
	all := make([][]*Edit, most)
	for n := range all {
		all[n] = without(parts, func(part *Edit) bool {
			same := copies[part.Ref]
			return len(same) > 1 && part != same[min(n, len(same)-1)] && slices.Contains(same, part)
		})
	}
	return all
}

// declares reports whether the part says that its object is to exist.
func declares(part *Edit) bool {
	switch part.Action.(type) {
	case Put, Operate, Autoscale:
		return true
	}
	return false
}
