package audit

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Audited knows what an audit read and checked, so that a finding counts as resolved only where it looked.
type Audited struct {
	auditor  *Auditor
	covered  View
	scope    inventory.Scope
	projects map[string]*placeAudit
	clusters map[result.Place]*placeAudit
	keepOpen sets.Set[string]
	reading  result.Reading
}

// placeAudit is what was checked in one project or cluster.
type placeAudit struct {
	ran map[string]bool
	// listed holds a project's clusters.
	listed       []inventory.ClusterKey
	volumesWhole bool
	// hasUnknowns holds the checks that left a subject unknown.
	hasUnknowns map[string]bool
}

func newAudited(a *Auditor, view View, scope inventory.Scope) *Audited {
	return &Audited{
		auditor: a, covered: view, scope: scope, reading: result.Reading{},
		projects: map[string]*placeAudit{}, clusters: map[result.Place]*placeAudit{}, keepOpen: sets.New[string](),
	}
}

func (s *Audited) noteCluster(cluster *record.Cluster, project *record.Project) *placeAudit {
	s.reading.Add(coverageOf(result.Place{Project: cluster.Key.Project}, project.Reads))
	s.reading.Add(coverageOf(cluster.Place(), cluster.Own), result.Cluster{Place: cluster.Place(), PartlyRead: partlyRead(cluster)})
	noted := &placeAudit{ran: map[string]bool{}}
	noted.volumesWhole = cluster.Reads.Whole(inventory.Volumes) && !cluster.Reads.Failed(inventory.Pods) && cluster.Crashes[wholeCluster] == ""
	s.clusters[cluster.Place()] = noted
	s.keepOpen.Insert(cluster.KeptOpen...)
	return noted
}

func (s *Audited) noteProject(project *record.Project) *placeAudit {
	s.reading.Add(coverageOf(result.Place{Project: project.ID}, project.Reads))
	s.projects[project.ID] = &placeAudit{listed: project.Clusters, ran: map[string]bool{}}
	return s.projects[project.ID]
}

// sourceOf returns the source that a kind of subject is read from, or "".
func sourceOf(subject string) inventory.Source {
	if subject == "InstanceGroup" {
		return inventory.Services
	}
	if i := slices.IndexFunc(kinds.Listed, func(kind *kinds.Kind) bool { return kind.Kind == subject }); i >= 0 {
		return kinds.Listed[i].Source
	}
	return ""
}

func (s *Audited) check(id string) *checks.Check {
	if i := slices.IndexFunc(s.auditor.checks, func(check *checks.Check) bool { return check.ID == id }); i >= 0 {
		return s.auditor.checks[i]
	}
	return nil
}

// InScope reports whether the finding's check is switched on, and its namespace is among those audited.
func (s *Audited) InScope(f *result.Finding) bool {
	return s.check(f.Check) != nil && s.covered.covers(f.Namespace)
}

// Namespaces returns those that the audit kept to, or nil for all.
func (s *Audited) Namespaces() []string { return s.covered.Namespaces }

// LeftOut returns the clusters that their projects list, and that the audit has no record of.
func (s *Audited) LeftOut() []inventory.ClusterKey {
	var keys []inventory.ClusterKey
	for _, project := range s.projects {
		for _, key := range project.listed {
			if s.clusters[record.PlaceOf(key)] == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// ProjectLeft reports whether a project is no longer in the scope, which was listed without fault.
func (s *Audited) ProjectLeft(project string) bool {
	return s.projects[project] == nil && !slices.Contains(s.scope.Projects, project) && !s.scope.Reads.Failed(inventory.Projects)
}

// SourcesOf names all that a check reads, with the cluster list, which gives the pools.
func (s *Audited) SourcesOf(id string) []string {
	names := []string{string(inventory.Clusters)}
	if check := s.check(id); check != nil {
		for _, source := range check.Sources() {
			names = append(names, string(source))
		}
	}
	return names
}

// SameProblem reports whether one check yields to the other, so that both tell of one problem.
func (*Audited) SameProblem(a, b string) bool {
	return slices.ContainsFunc(checks.All, func(check *checks.Check) bool {
		return slices.ContainsFunc(check.YieldsTo, func(other *checks.Check) bool {
			return check.ID == a && other.ID == b || check.ID == b && other.ID == a
		})
	})
}

// Checked reports whether the finding's check ran on its subject and came to an answer, or its cluster was deleted.
func (s *Audited) Checked(f *result.Finding) bool {
	check, project := s.check(f.Check), s.projects[f.Project]
	if check == nil || s.keepOpen.Has(f.ID) {
		return false
	}
	if check.Project != nil {
		return project != nil && s.checkedIn(project, result.Place{Project: f.Project}, check, f)
	}
	cluster := s.clusters[f.Place]
	if cluster == nil {
		return s.Deleted(f.Place)
	}
	if f.LearnedFrom != nil && !s.checkedOrGone(*f.LearnedFrom, check, f) {
		return false
	}
	if f.Kind == "InstanceGroup" && cluster.hasUnknowns[f.Check] {
		return false // What is unknown may be a Service whose groups could not be named.
	}
	source := sourceOf(f.Kind)
	return s.checkedIn(cluster, f.Place, check, f) && (source == "" || s.reading[f.Place][string(source)].Extent != "")
}

// Deleted reports whether a whole list of its project's clusters lacks the cluster.
func (s *Audited) Deleted(place result.Place) bool {
	project, key := s.projects[place.Project], inventory.ClusterKey{Project: place.Project, Location: place.Location, Name: place.Cluster}
	list := s.reading[result.Place{Project: place.Project}][result.ClusterList]
	return project != nil && list.Extent == result.ReadWhole && !slices.Contains(project.listed, key)
}

// checkedOrGone reports whether the check ran in another cluster that a finding rests on, or that cluster no longer exists.
func (s *Audited) checkedOrGone(place result.Place, check *checks.Check, f *result.Finding) bool {
	if cluster := s.clusters[place]; cluster != nil {
		return s.checkedIn(cluster, place, check, f)
	}
	return s.ProjectLeft(place.Project) || s.Deleted(place)
}

// checkedIn reports whether the check ran in a place, and no read failed that the finding may rest on.
func (s *Audited) checkedIn(noted *placeAudit, place result.Place, check *checks.Check, f *result.Finding) bool {
	return noted.ran[check.ID] && !slices.ContainsFunc(check.Sources(), func(source inventory.Source) bool {
		read, _ := s.reading.At(place, string(source))
		return read.Failed && (f.RestsOn == nil || f.RestsOn[string(source)] != "")
	})
}

// checkedWhole reports whether a check of clusters ran in one, and none of its reads failed.
func (s *Audited) checkedWhole(cluster result.Place, check *checks.Check) bool {
	return check.Project != nil || s.checkedIn(s.clusters[cluster], cluster, check, &result.Finding{})
}
