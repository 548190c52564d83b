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

// reading tells from a result's coverage how much of each source the run read.
type reading struct {
	audit Audit
	// extent has an entry for each read that was wanted, and failed for those that went wrong.
	extent map[placeSource]result.Extent
	failed map[placeSource]bool
	places map[result.Place]bool
	// byCheck holds the answers of sourcesOf, which findings share. Its keys name a check.
	byCheck map[placeSource]extents
}

func newReading(r *result.Result, audit Audit) *reading {
	n := &reading{
		audit: audit, extent: map[placeSource]result.Extent{}, failed: map[placeSource]bool{},
		places: map[result.Place]bool{}, byCheck: map[placeSource]extents{},
	}
	for _, row := range r.Coverage {
		n.places[row.Place] = true
		// A cluster's read of one account, or of a disk elsewhere, leaves only its own subject unknown.
		if row.Cluster != "" && row.Subject != "" {
			continue
		}
		key := placeSource{row.Place, row.Source}
		if _, known := n.extent[key]; row.Gap {
			n.extent[key] = ""
		} else if !known {
			n.extent[key] = result.ReadWhole
		}
		if row.Status == result.Failed {
			n.failed[key] = true
		}
	}
	for _, cluster := range r.Clusters {
		if cluster.PoolsUnread {
			n.extent[placeSource{cluster.Place, clusterList}] = ""
		}
		for _, source := range cluster.PartlyRead {
			n.extent[placeSource{cluster.Place, source}] = result.ReadPartly
		}
	}
	return n
}

// covered reports whether the run tried to read a finding's place.
func (n *reading) covered(place result.Place) bool {
	if place.Cluster == "" {
		place.Location = "" // It is a disk's.
	}
	return n.places[place]
}

// at returns how much of a source was read for a cluster or its project. A source that had nothing to be read for is not wanted.
func (n *reading) at(place result.Place, source string) (extent result.Extent, wanted, failed bool) {
	own, project := placeSource{place, source}, placeSource{result.Place{Project: place.Project}, source}
	if extent, wanted = n.extent[own]; !wanted {
		extent, wanted = n.extent[project]
	}
	return extent, wanted, n.failed[own] || n.failed[project]
}

// sourcesOf returns what the run read of the sources of a finding's check. The map must not be changed.
func (n *reading) sourcesOf(f *result.Finding) extents {
	key := placeSource{f.Place, f.Check}
	if n.byCheck[key] == nil {
		read := extents{}
		for _, source := range n.audit.SourcesOf(f.Check) {
			extent, _, _ := n.at(f.Place, source)
			// A project's list that failed may have given some zones.
			if extent == "" && n.failed[placeSource{result.Place{Project: f.Project}, source}] {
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
	if old.RestsOn == nil && !old.NotSeen && s.then.covered(old.Place) {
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
			if extent, _, failed := s.then.at(old.Place, source); failed {
				rested[source] = result.ReadWhole
			} else if extent != "" {
				rested[source] = extent
			} else if !s.then.covered(old.Place) {
				rested[source] = result.ReadPartly
			}
		}
	}
	for _, place := range places {
		for source, then := range rested {
			if now, wanted, failed := s.now.at(place, source); wanted && less(now, then) {
				// Objects that came without a list may since have been deleted, and no such input will ever show that.
				lacking, mayReturn = true, mayReturn || failed || then == result.ReadWhole && !s.kubernetesOnly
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
		if now, wanted, _ := s.now.at(f.Place, source); wanted && then == result.ReadWhole && now != then {
			if all == nil {
				all = maps.Clone(s.now.sourcesOf(f))
			}
			all[source] = then
		}
	}
	return all
}
