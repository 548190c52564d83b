package audit

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// acrossClusters keeps one finding for what a part of a change does to an object, with its clusters under it.
type acrossClusters struct {
	findings []result.Finding
	position map[problem]int
}

type problem struct {
	result.Origin
	check, kind, namespace, name, workload string
	severity, was                          result.Severity
	suppression                            result.Suppression
}

func problemOf(f *result.Finding) problem {
	p := problem{f.Origin, f.Check, f.Kind, f.Namespace, f.Name, f.Workload, f.Severity, f.Was, result.Suppression{}}
	if f.Suppression != nil {
		p.suppression = *f.Suppression
	}
	return p
}

func (a *acrossClusters) lacks(f result.Finding) bool {
	_, known := a.position[problemOf(&f)]
	return !known
}

func (a *acrossClusters) add(findings []result.Finding) {
	if a.position == nil {
		a.position = map[problem]int{}
	}
	for i := range findings {
		f := &findings[i]
		at, known := a.position[problemOf(f)]
		if !known {
			at, a.findings = len(a.findings), append(a.findings, *f)
			a.position[problemOf(f)] = at
		}
		a.findings[at].Clusters = append(a.findings[at].Clusters, result.InCluster{Place: f.Place, NodePools: f.NodePools, Endangers: f.Endangers})
	}
}

func (a *acrossClusters) sorted() []result.Finding {
	slices.SortStableFunc(a.findings, result.Compare)
	return a.findings
}
