package history

import (
	"maps"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

type extents = map[string]result.Extent

func less(a, b result.Extent) bool { return a != b && (a == "" || b == result.ReadWhole) }

type placeSource struct {
	result.Place
	source string
}

// reading is what one run read, by source and by check.
type reading struct {
	result.Reading
	audit Audit
	// byCheck holds the answers of sourcesOf, which findings share. Its keys name a check.
	byCheck map[placeSource]extents
}

func newReading(r *result.Result, audit Audit) *reading {
	return &reading{result.ReadingOf(r), audit, map[placeSource]extents{}}
}

// sourcesOf returns what the run read of the sources of a finding's check. The map must not be changed.
func (n *reading) sourcesOf(f *result.Finding) extents {
	key := placeSource{f.Place, f.Check}
	if n.byCheck[key] == nil {
		read := extents{}
		for _, source := range n.audit.SourcesOf(f.Check) {
			at, _ := n.At(f.Place, source)
			extent := at.Extent
			// A project's list that failed may have given some zones.
			if extent == "" && n.Reading[result.Place{Project: f.Project}][source].Failed {
				extent = result.ReadPartly
			}
			if extent != "" {
				read[source] = extent
			}
		}
		n.byCheck[key] = read
	}
	return n.byCheck[key]
}

// withSources fills in what an earlier finding rests on. For one that the first release carried over, that is not known.
func (s *comparing) withSources(old result.Finding) result.Finding {
	if old.RestsOn == nil && !old.NotSeen && s.then.Tried(old.Place) {
		old.RestsOn = s.then.sourcesOf(&old)
	}
	return old
}

// lacking reports whether this run read less than an earlier finding rests on, and whether a later run may read the rest.
func (s *comparing) lacking(old *result.Finding) (lacking, mayReturn bool) {
	places := []result.Place{old.Place}
	if old.LearnedFrom != nil {
		places = append(places, *old.LearnedFrom)
	}
	rested := old.RestsOn
	if rested == nil {
		// It rests on all that the last run read, or tried to.
		rested = extents{}
		for _, source := range s.SourcesOf(old.Check) {
			if then, _ := s.then.At(old.Place, source); then.Failed {
				rested[source] = result.ReadWhole
			} else if then.Extent != "" {
				rested[source] = then.Extent
			} else if !s.then.Tried(old.Place) {
				rested[source] = result.ReadPartly
			}
		}
	}
	for _, place := range places {
		for source, then := range rested {
			if now, wanted := s.now.At(place, source); wanted && less(now.Extent, then) {
				// Objects that came without a list may since have been deleted, and no such input will ever show that.
				lacking, mayReturn = true, mayReturn || now.Failed || then == result.ReadWhole && !s.kubernetesOnly
			}
		}
	}
	return lacking, mayReturn
}

// readMore reports whether this run read more for an earlier finding's check than the run that last raised it.
func (s *comparing) readMore(old *result.Finding) bool {
	if old.NotSeen {
		return false
	}
	then := s.then.sourcesOf(old)
	for source, now := range s.now.sourcesOf(old) {
		if less(then[source], now) {
			return true
		}
	}
	return false
}

// stillRestsOn keeps the lists that an earlier run had and this one lacks, for a finding that both raised.
// This run may have seen only one of its causes. It returns nil when this run read them all.
func (s *comparing) stillRestsOn(f, old *result.Finding) extents {
	var all extents
	for source, then := range s.withSources(*old).RestsOn {
		if now, wanted := s.now.At(f.Place, source); wanted && then == result.ReadWhole && now.Extent != then {
			if all == nil {
				all = maps.Clone(s.now.sourcesOf(f))
			}
			all[source] = then
		}
	}
	return all
}
