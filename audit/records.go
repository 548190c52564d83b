package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const recordsVersion = 2

// Collector takes a fleet as it is read. Records, Plan and Gate are collectors.
type Collector interface {
	AddScope(inventory.Scope)
	AddProject(*inventory.Project)
	AddCluster(*inventory.Cluster)
}

// Records holds what a fleet, or one task's share of it, reduces to. It is safe for concurrent use.
type Records struct {
	auditor *Auditor
	view    View
	// rechecking holds each cluster from Suspects until it is reduced.
	rechecking sync.Map

	mu       sync.Mutex
	scope    inventory.Scope
	projects map[string]*record.Project
	clusters []*record.Cluster
}

// Begin returns empty records.
func (a *Auditor) Begin(view View) *Records {
	return &Records{auditor: a, view: view, projects: map[string]*record.Project{}}
}

// AddScope notes which projects the run should cover. One that never arrives becomes a gap.
func (r *Records) AddScope(scope inventory.Scope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scope.Projects = append(r.scope.Projects, scope.Projects...)
	slices.Sort(r.scope.Projects)
	r.scope.Projects = slices.Compact(r.scope.Projects)
	for _, read := range scope.Reads {
		i := slices.IndexFunc(r.scope.Reads, func(other inventory.Read) bool { return other.Source == read.Source && other.Subject == read.Subject })
		if i < 0 {
			r.scope.Reads = append(r.scope.Reads, read)
		} else if read.State == inventory.Failed {
			r.scope.Reads[i] = read
		}
	}
}

// AddProject reduces a project. It must come before the project's clusters.
func (r *Records) AddProject(project *inventory.Project) {
	r.keepProject(r.auditor.reduceProject(project))
}

// AddCluster reduces a cluster and runs the checks that need its objects, which can be dropped afterwards.
func (r *Records) AddCluster(cluster *inventory.Cluster) {
	r.keepCluster(r.reduce(cluster, nil))
}

// entry is one line of the records' stored form. The first line has a version, and the last has End.
type entry struct {
	Version int              `json:"version,omitempty"`
	View    *View            `json:"view,omitempty"`
	Scope   *inventory.Scope `json:"scope,omitempty"`
	Project *record.Project  `json:"project,omitempty"`
	Cluster *record.Cluster  `json:"cluster,omitempty"`
	End     bool             `json:"end,omitempty"`
}

func (r *Records) keepProject(project *record.Project) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.projects[project.ID] = project
}

func (r *Records) keepCluster(cluster *record.Cluster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetNamedDisks(cluster)
	r.clusters = append(r.clusters, cluster)
}

// forgetNamedDisks strikes the disks that a cluster names from those that may be orphans. A volume may leave
// its zone open, or give its project's number, and then strikes every disk that it could mean.
func (r *Records) forgetNamedDisks(cluster *record.Cluster) {
	forget := func(project string, ref inventory.Ref) {
		owner := r.projects[project]
		if owner == nil {
			return
		}
		open := ref.Location == "" || ref.Location == inventory.MultiZone
		rest := slices.DeleteFunc(owner.Made[ref.Name], func(disk record.MadeDisk) bool { return open || disk.Ref.Location == ref.Location })
		if len(rest) == 0 {
			delete(owner.Made, ref.Name)
		} else {
			owner.Made[ref.Name] = rest
		}
		if len(owner.Made) == 0 {
			owner.Made = nil // An emptied map keeps its memory.
		}
	}
	for _, volume := range cluster.Volumes {
		forget(volume.Ref.Project, volume.Ref)
		if _, err := strconv.ParseUint(volume.Ref.Project, 10, 64); err == nil {
			for project := range r.projects {
				forget(project, volume.Ref)
			}
		}
	}
	for _, name := range cluster.NamedDisks {
		forget(cluster.Key.Project, inventory.Ref{Name: name})
	}
}

// Encode writes the records as JSON, one project or cluster a line.
func (r *Records) Encode(w io.Writer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := []entry{{Version: recordsVersion, View: &r.view, Scope: &r.scope}}
	for _, project := range r.projects {
		entries = append(entries, entry{Project: project})
	}
	for _, cluster := range r.clusters {
		entries = append(entries, entry{Cluster: cluster})
	}
	encoder := json.NewEncoder(w)
	for _, e := range append(entries, entry{End: true}) {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// Merge adds another task's records. It adds nothing unless they are whole.
func (r *Records) Merge(from io.Reader) error {
	decoder := json.NewDecoder(from)
	var entries []entry
	for len(entries) == 0 || !entries[len(entries)-1].End {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if len(entries) == 0 && (e.Version < 1 || e.Version > recordsVersion || e.View == nil || e.Scope == nil) {
			return fmt.Errorf("records have version %d, and this fleetaudit reads up to %d", e.Version, recordsVersion)
		}
		entries = append(entries, e)
	}
	if view := *entries[0].View; r.view.Now.IsZero() || view.Now.Before(r.view.Now) {
		r.view = view
	}
	r.AddScope(*entries[0].Scope)
	for _, e := range entries {
		if e.Project != nil {
			r.keepProject(e.Project)
		}
		if e.Cluster != nil {
			if entries[0].Version == 1 {
				r.auditor.fromVersion1(e.Cluster, r.view)
			}
			r.keepCluster(e.Cluster)
		}
	}
	return nil
}

func (a *Auditor) fromVersion1(cluster *record.Cluster, view View) {
	empty := &inventory.Cluster{Key: cluster.Key, Context: cluster.Context, Project: &inventory.Project{Compute: &inventory.Compute{}}}
	checks.FromVersion1(a.objectPass(nil, a.prepare(empty, view, nil), view), cluster)
	cluster.Drafts = slices.DeleteFunc(cluster.Drafts, func(draft record.Draft) bool {
		return !slices.ContainsFunc(a.checks, func(check *checks.Check) bool { return check.ID == draft.Check })
	})
}
