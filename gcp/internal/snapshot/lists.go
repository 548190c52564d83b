package snapshot

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Lists says how far the files prove an absence, by source.
type Lists map[inventory.Source]Coverage

// Coverage is what the lists of one source cover together.
type Coverage struct {
	// whole holds the locations with a list, and cut those with a page that is not the last.
	// A list that is not zonal has the location "".
	whole, cut, missing []string
	// Singles is set when a file holds one object that is in no list.
	Singles bool
	// contradicted is set when another file shows that an export failed.
	contradicted bool
}

// Cloud Asset Inventory has one type for zonal disks and one for regional ones. These stand for all the locations of each.
const allZones, allRegions = "(zones)", "(regions)"

// Coverage returns what the lists cover of a source, with what snapshot.json vouches for unless the files contradict that.
func (s *Snapshot) Coverage(lists Lists, source inventory.Source) Coverage {
	if s.allListed && !lists[source].contradicted {
		return lists[source].plus(Coverage{whole: []string{""}})
	}
	return lists[source]
}

// Listed returns where the lists are complete. A last page cannot be told from a whole list,
// so where any page has a successor, none counts.
func (c Coverage) Listed() inventory.Listed {
	only := slices.DeleteFunc(set(c.whole), func(location string) bool { return slices.Contains(c.cut, location) })
	zones, regions := slices.Contains(only, allZones), slices.Contains(only, allRegions)
	if whole := slices.Contains(only, "") || zones && regions; whole || zones {
		return inventory.Listed{Everywhere: true, ZonesOnly: !whole, Except: set(c.missing)}
	}
	if only = slices.DeleteFunc(only, func(location string) bool { return location == allRegions }); len(only) == 0 {
		return inventory.Listed{}
	}
	return inventory.Listed{Only: only}
}

// Cut reports whether a list says that more pages follow.
func (c Coverage) Cut() bool { return len(c.cut) > 0 }

func (c Coverage) plus(other Coverage) Coverage {
	return Coverage{
		slices.Concat(c.whole, other.whole), slices.Concat(c.cut, other.cut), slices.Concat(c.missing, other.missing),
		c.Singles || other.Singles, c.contradicted || other.contradicted,
	}
}

// note counts a list that holds an object of the source in the location.
func (l Lists) note(source inventory.Source, list *document.List, location string) {
	if list.Single() {
		l[source] = l[source].plus(Coverage{Singles: true})
		return
	}
	if !zonal(list) && location != allZones && location != allRegions {
		location = ""
	}
	c := l[source]
	var metadata struct{ Continue string }
	_ = json.Unmarshal(list.Field("metadata"), &metadata) // Most lists have none.
	if list.Text("nextPageToken")+metadata.Continue != "" {
		c.cut = append(c.cut, location)
	} else {
		c.whole = append(c.whole, location)
	}
	for _, warning := range list.Warnings {
		if convert.Incomplete(warning.Code) {
			c.missing = append(c.missing, convert.LastPart(warning.Scope))
		}
	}
	for _, key := range []string{"unreachables", "missingZones"} {
		var scopes []string
		_ = json.Unmarshal(list.Field(key), &scopes) // As above.
		for _, scope := range scopes {
			c.missing = append(c.missing, convert.LastPart(scope))
		}
	}
	l[source] = c
}

func zonal(list *document.List) bool {
	kind, link := list.Text("kind"), list.Text("selfLink")+list.Text("id")
	return strings.HasPrefix(kind, "compute#") && !strings.HasSuffix(kind, "AggregatedList") ||
		strings.Contains(link, "/zones/") || strings.Contains(link, "/regions/")
}

func set(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
