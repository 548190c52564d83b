package digest

import (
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
