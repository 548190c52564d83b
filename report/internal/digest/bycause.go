package digest

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Changed reports whether a finding is new, or worse than in the last run.
func Changed(f *result.Finding) bool { return f.IsNews() }

// ByCause groups the findings that are one problem met many times, such as one chart in many clusters.
func ByCause(findings []*result.Finding) [][]*result.Finding {
	type cause struct {
		check, kind, workload, diskType string
		severity, was                   result.Severity
		status                          result.Status
		brokenNow, notSeen              bool
	}
	return Group(findings, func(f *result.Finding) cause {
		c := cause{f.Check, f.Kind, f.Workload, f.DiskType, f.Severity, f.Was, f.Status, f.BrokenNow, f.NotSeen}
		if c.workload == "" && f.Namespace != "" {
			c.workload = f.Name
		}
		return c
	})
}

// outagesFirst is how many findings that are broken now get room even when they share a cause.
const outagesFirst = 20

// Ranked returns the open findings in the order in which they get a report's limited room.
// One of each cause comes before the repeats, so that a widespread problem crowds out no other.
func (d *Digest) Ranked() []*result.Finding {
	var firsts, repeats []*result.Finding
	for urgency, section := range d.Sections {
		var sectionRepeats []*result.Finding
		for _, cause := range ByCause(section.Findings) {
			firsts, sectionRepeats = append(firsts, cause[0]), append(sectionRepeats, cause[1:]...)
		}
		if Urgency(urgency) == BrokenNow {
			early, _ := First(sectionRepeats, max(0, outagesFirst-len(firsts)))
			firsts, sectionRepeats = append(firsts, early...), sectionRepeats[len(early):]
		}
		repeats = append(repeats, sectionRepeats...)
	}
	return slices.Concat(firsts, repeats)
}
