package result

import (
	"cmp"
	"slices"
)

// Exposed is what a finding is made from: one workload that it holds for, and where.
type Exposed struct {
	Workload      string   `json:"workload"`
	Severity      Severity `json:"severity"`
	NodePools     []string `json:"node_pools,omitempty"`
	MachineSeries []string `json:"machine_series,omitempty"`
	// Pods counts its pods that need the volume, where one more would be one more outage. Only check counts them.
	Pods int32 `json:"-"`
	// Summary and Owner are what the finding would say of this workload alone.
	Summary string `json:"-"`
	Owner   string `json:"-"`
}

// Exposures returns what the finding is made from, also where that is a single workload.
func (f *Finding) Exposures() []Exposed {
	if f.Workloads != nil {
		return f.Workloads
	}
	return []Exposed{{
		Workload: f.Workload, Severity: f.Severity, NodePools: f.NodePools, MachineSeries: f.MachineSeries, Summary: f.Summary, Owner: f.Owner,
	}}
}

// mostMerged bounds the evidence and the fixes of a claim that hundreds of Jobs mount.
const mostMerged = 20

// Merge returns the worse of two findings about one subject, with what the other adds.
func Merge(f, other Finding) Finding {
	if !f.Severity.AtLeast(other.Severity) {
		f, other = other, f
	}
	if f.Workload != other.Workload || f.Workloads != nil || other.Workloads != nil {
		f.Workloads = mergeExposures(f.Exposures(), other.Exposures())
	}
	f.BrokenNow, f.LearnedFrom = f.BrokenNow || other.BrokenNow, cmp.Or(f.LearnedFrom, other.LearnedFrom)
	f.NodePools, f.MachineSeries = union(f.NodePools, other.NodePools), union(f.MachineSeries, other.MachineSeries)
	f.Evidence, f.Fixes = slices.Clip(f.Evidence), slices.Clip(f.Fixes) // Findings may share them.
	for _, line := range append([]string{other.Summary}, other.Evidence...) {
		if len(f.Evidence) < mostMerged && line != f.Summary && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(f.Evidence, line)
		}
	}
	for _, fix := range other.Fixes {
		if len(f.Fixes) < mostMerged && !slices.ContainsFunc(f.Fixes, fix.same) {
			f.Fixes = append(f.Fixes, fix)
		}
	}
	return f
}

func (fix Fix) same(other Fix) bool {
	return fix.Title == other.Title && fix.YAML == other.YAML && fix.Values == other.Values &&
		slices.Equal(fix.Commands, other.Commands) && slices.Equal(fix.Notes, other.Notes)
}

func mergeExposures(all, more []Exposed) []Exposed {
	all = slices.Clone(all)
	for _, e := range more {
		i := slices.IndexFunc(all, func(known Exposed) bool { return known.Workload == e.Workload })
		if i < 0 {
			all = append(all, e)
			continue
		}
		pools, series := union(all[i].NodePools, e.NodePools), union(all[i].MachineSeries, e.MachineSeries)
		if !all[i].Severity.AtLeast(e.Severity) {
			all[i] = e
		}
		all[i].NodePools, all[i].MachineSeries = pools, series
	}
	return all
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
