package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Repeats are entries that are one problem met many times, such as one chart in many clusters.
// Their fixes differ only in the commands, so the first entry's titles, notes and patches stand for all.
type Repeats []*Entry

// Alike folds entries that repeat each other. It keeps their order.
func Alike(entries []*Entry) []Repeats {
	type likeness struct {
		name, checks, diskType, age, fixes string
		severity, was                      result.Severity
		change                             Change
		cause                              *Cause
	}
	groups := Group(entries, func(e *Entry) likeness {
		l := likeness{
			name: e.Name, checks: strings.Join(e.Checks(), " "), diskType: e.Findings[0].DiskType, age: e.Age(),
			severity: e.Severity, was: e.Was, change: e.Change, cause: e.NewCause,
		}
		if e.Namespace == "" { // Nodes and disks have names of their own in every cluster.
			l.name = e.Findings[0].Kind
		}
		var words []string
		for _, fix := range e.Fixes() {
			// Unlike the YAML, a patch does not name its namespace.
			words = append(append(words, fix.Title, cmp.Or(string(fix.Patch), fix.YAML), fix.Values), fix.Notes...)
		}
		l.fixes = strings.Join(words, "\x00")
		return l
	})
	return Each(groups, func(group []*Entry) Repeats { return group })
}

// Title names what repeats.
func (r Repeats) Title() string {
	first := r[0]
	switch {
	case slices.ContainsFunc(r, func(e *Entry) bool { return e.Name != first.Name }):
		return first.Title() + " and " + Number(len(r)-1) + " more like it"
	case slices.ContainsFunc(r, func(e *Entry) bool { return e.Namespace != first.Namespace }):
		return strings.Replace(first.Title(), " "+first.Namespace+"/", " ", 1) + " in " + Count(len(Distinct(r, func(e *Entry) string { return e.Namespace })), "namespace")
	}
	return first.Title()
}

// Places names their clusters or projects, each once.
func (r Repeats) Places() []string { return Distinct(r, (*Entry).Where) }

// Where names their first clusters, and counts the rest.
func (r Repeats) Where() string { return Some(r.Places(), namedPlaces) }

// Oldest returns the entry that has been open longest.
func (r Repeats) Oldest() *Entry {
	return slices.MinFunc(r, func(a, b *Entry) int { return a.Since.Compare(b.Since) })
}

// namedPlaces is how many clusters a line names.
const namedPlaces = 3
