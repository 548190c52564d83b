package audit

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Audited knows where an audit looked, so that a finding that it did not raise is not taken for mended in vain.
type Audited struct {
	auditor  *Auditor
	covered  View
	scope    inventory.Scope
	projects map[string]*seen
	clusters map[result.Place]*seen
	keepOpen sets.Set[string]
}

// seen is what was read and checked in one project or cluster.
type seen struct {
	reads inventory.Reads
	held  []inventory.Source
	ran   map[string]bool
	// listed holds a project's clusters.
	listed       []inventory.ClusterKey
	volumesWhole bool
	// undecided holds the checks that left a subject in doubt.
	undecided map[string]bool
}

func newAudited(a *Auditor, view View, scope inventory.Scope) *Audited {
	return &Audited{auditor: a, covered: view, scope: scope, projects: map[string]*seen{}, clusters: map[result.Place]*seen{}, keepOpen: sets.New[string]()}
}

func (s *Audited) seeCluster(cluster *record.Cluster) *seen {
	noted := &seen{reads: cluster.Reads, held: cluster.Held, ran: map[string]bool{}}
	noted.volumesWhole = cluster.Reads.Whole(inventory.Volumes) && !cluster.Reads.Failed(inventory.Pods) && cluster.Crashes[wholeCluster] == ""
	s.clusters[cluster.Place()] = noted
	s.keepOpen.Insert(cluster.KeptOpen...)
	return noted
}

func (s *Audited) seeProject(project *record.Project) *seen {
	s.projects[project.ID] = &seen{reads: project.Reads, listed: project.Clusters, ran: map[string]bool{}}
	return s.projects[project.ID]
}

// subjectSources gives the source of each kind of subject that is no workload.
var subjectSources = map[string]inventory.Source{
	"PersistentVolumeClaim": inventory.Claims, "PersistentVolume": inventory.Volumes, "StorageClass": inventory.StorageClasses,
	"Node": inventory.Nodes, "ServiceAccount": inventory.ServiceAccounts, "Service": inventory.Services,
	"InstanceGroup": inventory.Services, "ComputeClass": inventory.ComputeClasses,
}

func (s *Audited) check(id string) *checks.Check {
	if i := slices.IndexFunc(s.auditor.checks, func(check *checks.Check) bool { return check.ID == id }); i >= 0 {
		return s.auditor.checks[i]
	}
	return nil
}

// Asked reports whether the finding's check is switched on, and its namespace is among those audited.
func (s *Audited) Asked(f *result.Finding) bool {
	return s.check(f.Check) != nil && s.covered.covers(f.Namespace)
}

// Vanished reports whether a project is no longer in the scope, which was listed without fault.
func (s *Audited) Vanished(project string) bool {
	return s.projects[project] == nil && !slices.Contains(s.scope.Projects, project) && !s.scope.Reads.Failed(inventory.Projects)
}

// Saw reports whether the audit would have raised the finding if it still held.
func (s *Audited) Saw(f *result.Finding) bool {
	check, project := s.check(f.Check), s.projects[f.Project]
	if check == nil || s.keepOpen.Has(f.ID) {
		return false
	}
	if check.Project != nil {
		return project != nil && project.sawAllOf(check)
	}
	cluster := s.clusters[f.Place]
	if cluster == nil {
		key := inventory.ClusterKey{Project: f.Project, Location: f.Location, Name: f.Cluster}
		return project != nil && project.reads.Whole(inventory.Clusters) && !slices.Contains(project.listed, key)
	}
	if f.LearnedFrom != nil && !s.heardFrom(*f.LearnedFrom, check) {
		return false
	}
	if f.Kind == "InstanceGroup" && cluster.undecided[f.Check] {
		return false // The doubt may be about a Service whose groups could not be named.
	}
	source, ok := subjectSources[f.Kind]
	if !ok {
		source, ok = workload.Sources[f.Kind]
	}
	return cluster.sawAllOf(check) && (!ok || cluster.reads.Whole(source) || slices.Contains(cluster.held, source))
}

// heardFrom reports whether the cluster that taught a rejection was read in full, or no longer exists.
func (s *Audited) heardFrom(teacher result.Place, check *checks.Check) bool {
	if cluster := s.clusters[teacher]; cluster != nil {
		return cluster.sawAllOf(check)
	}
	return s.Vanished(teacher.Project) || s.Saw(&result.Finding{Check: check.ID, Place: teacher})
}

func (n *seen) sawAllOf(check *checks.Check) bool {
	return n.ran[check.ID] && !slices.ContainsFunc(check.Sources(), n.reads.Failed)
}

// ByNamespace reports whether the audit kept to some namespaces.
func (s *Audited) ByNamespace() bool { return len(s.covered.Namespaces) > 0 }
