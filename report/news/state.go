package news

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// maxResolved bounds what piles up for an address that is never reached.
const maxResolved = 1000

// state is what one recipient knows. Its JSON is a stored format.
type state struct {
	// AsOf is the time of the last run seen, and Delivered the id of the last one that reached the recipient.
	AsOf      time.Time `json:"as_of"`
	Delivered string    `json:"delivered,omitempty"`
	// First is set until a message has reached the recipient.
	First bool `json:"first,omitempty"`
	// Told holds the severity at which they know each open finding, by id, and Unjudged the count of unjudged volumes.
	Told     map[string]result.Severity `json:"told"`
	Unjudged int                        `json:"unjudged,omitempty"`
	// Resolved and Gaps hold the resolved findings and the new gaps that have not reached them yet.
	Resolved []result.Finding `json:"resolved,omitempty"`
	Gaps     []string         `json:"gaps,omitempty"`
}

func gapKey(row *result.Coverage) string {
	return digest.Join(" ", digest.Place(row.Place), row.Source, row.Subject)
}

// stateBefore is the state of a recipient who knows all that the previous run found.
func stateBefore(share *result.Result) *state {
	s := &state{Told: map[string]result.Severity{}, Unjudged: share.Summary.UnknownVolumes}
	for _, f := range digest.Pointers(share.Findings) {
		if f.Status != result.New {
			s.Told[f.ID] = cmp.Or(f.Was, f.Severity)
		}
	}
	return s
}

// firstState is for a recipient with no record. They get a first message, in which old findings are not called new.
func firstState(share *result.Result) *state {
	s := stateBefore(share)
	s.First = !share.Run.Scope.Secondary
	return s
}

// advance takes in a run, before anything is sent.
func (s *state) advance(share, whole *result.Result) {
	s.AsOf, s.Unjudged = whole.Run.AsOf, min(s.Unjudged, share.Summary.UnknownVolumes)

	// A finding may leave a share for a night, when labels are not read. It is forgotten only when it leaves the result.
	open := sets.New[string]()
	for _, list := range [][]result.Finding{whole.Findings, whole.OutOfScope} {
		for _, f := range digest.Pointers(list) {
			open.Insert(f.ID)
		}
	}
	known := maps.Clone(s.Told)
	maps.DeleteFunc(known, func(id string, _ result.Severity) bool { return !open.Has(id) })
	for _, f := range digest.Pointers(share.Findings) {
		switch told, before := cmp.Or(s.Told[f.ID], s.Told[f.PreviousID]), cmp.Or(f.Was, f.Severity); {
		case told == "" || f.Status == result.New:
			delete(known, f.ID)
		case told.AtLeast(before): // Once it has been milder, getting worse is news again.
			known[f.ID] = before
		default:
			known[f.ID] = told
		}
	}
	s.Told = known

	for _, f := range digest.Pointers(share.Resolved) {
		open.Insert(f.ID) // Its latest form is added below.
	}
	earlier := slices.DeleteFunc(s.Resolved, func(f result.Finding) bool { return open.Has(f.ID) })
	s.Resolved = slices.Concat(earlier[max(0, len(earlier)-maxResolved):], share.Resolved)

	untold := sets.New(s.Gaps...)
	s.Gaps = nil
	for _, row := range digest.Pointers(share.Coverage) {
		if digest.IsGap(row) && (row.New || untold.Has(gapKey(row))) {
			s.Gaps = append(s.Gaps, gapKey(row))
		}
	}
}

// mark returns a copy of the share in which new, worse and resolved are as this recipient sees them.
func (s *state) mark(share *result.Result) *result.Result {
	r := *share
	r.Findings, r.Coverage = slices.Clone(share.Findings), slices.Clone(share.Coverage)
	for _, f := range digest.Pointers(r.Findings) {
		switch told, ok := s.Told[f.ID]; {
		case !ok && f.Was == "":
			f.Status = result.New
		case ok && !told.AtLeast(f.Severity):
			f.Was = told
		}
	}
	r.Resolved = slices.SortedFunc(slices.Values(s.Resolved), result.Compare)
	untold := sets.New(s.Gaps...)
	for _, row := range digest.Pointers(r.Coverage) {
		row.New = digest.IsGap(row) && untold.Has(gapKey(row))
	}
	return &r
}

// behind reports whether a marked result holds something that the recipient lacks, though it does not read as news.
func (s *state) behind(marked *result.Result) bool {
	return marked.Summary.UnknownVolumes > s.Unjudged || slices.ContainsFunc(digest.Pointers(marked.Findings), func(f *result.Finding) bool {
		unseenNews := f.NotSeen && (f.Status == result.New || f.Was != "")
		return (s.First || unseenNews) && f.Severity.AtLeast(result.Medium)
	})
}

// delivered notes that the share has reached the recipient.
func (s *state) delivered(share *result.Result) {
	s.Delivered, s.First, s.Unjudged, s.Resolved, s.Gaps = share.Run.ID, false, share.Summary.UnknownVolumes, nil, nil
	for _, f := range digest.Pointers(share.Findings) {
		s.Told[f.ID] = f.Severity
	}
}

// knowledge is equal for recipients who would get the same message.
func (s *state) knowledge() string {
	same := *s
	same.Delivered = ""
	text, _ := json.Marshal(same) // It is plain data.
	return string(text)
}
