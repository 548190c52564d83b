package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const (
	schemaVersion = 1
	manifestFile  = "snapshot.json"
	objectsFile   = "objects.json"
	relatedFile   = "related.json"
)

// manifest is snapshot.json. What a release wrote must open in every later one.
type manifest struct {
	SchemaVersion int       `json:"schema_version"`
	TakenAt       time.Time `json:"taken_at"`
	// AllListed is the word of someone who made the folder by hand that what it lacks does not exist.
	AllListed bool `json:"all_listed,omitempty"`
	// Unfinished is set until the last file is written.
	Unfinished bool   `json:"unfinished,omitempty"`
	Read       *saved `json:"read,omitempty"`
}

type saved struct {
	Namespaces []string        `json:"namespaces,omitempty"`
	Scope      inventory.Scope `json:"scope"`
	Projects   []*SavedProject `json:"projects"`
	Clusters   []*savedCluster `json:"clusters"`
}

// SavedProject is what was read in a project.
type SavedProject struct {
	ID string `json:"id"`
	// Files must all be there, or their absence would prove that of what they held.
	Files []string `json:"files,omitempty"`
	// Clusters also names those that were out of scope.
	Clusters        []inventory.ClusterKey `json:"clusters,omitempty"`
	DisksListed     inventory.Listed       `json:"disks_listed,omitzero"`
	InstancesListed inventory.Listed       `json:"instances_listed,omitzero"`
	Reads           Outcomes               `json:"reads"`
}

type savedCluster struct {
	inventory.ClusterKey
	Folder    string   `json:"folder"`
	Context   string   `json:"context,omitempty"`
	Described bool     `json:"described,omitempty"`
	Reads     Outcomes `json:"reads"`
}

// Outcomes is a list of reads, with those that went the same way put together.
type Outcomes []outcome

type outcome struct {
	Sources []inventory.Source `json:"sources"`
	State   inventory.State    `json:"state"`
	Subject string             `json:"subject,omitempty"`
	Reason  string             `json:"reason,omitempty"`
	Remedy  string             `json:"remedy,omitempty"`
	Version string             `json:"version,omitempty"`
	// Revision says which fields the objects hold. It is 1 where it is absent.
	Revision int `json:"revision,omitempty"`
}

func group(reads inventory.Reads) Outcomes {
	var grouped Outcomes
	for _, read := range reads {
		revision := cmp.Or(read.Revision, read.Source.Revision())
		i := slices.IndexFunc(grouped, func(o outcome) bool {
			return o.State == read.State && o.Subject == read.Subject && o.Reason == read.Reason && o.Remedy == read.Remedy &&
				o.Revision == revision && o.Version == read.Version
		})
		if i < 0 {
			i = len(grouped)
			grouped = append(grouped, outcome{State: read.State, Subject: read.Subject, Reason: read.Reason, Remedy: read.Remedy, Revision: revision})
			grouped[i].Version = read.Version
		}
		grouped[i].Sources = append(grouped[i].Sources, read.Source)
	}
	return grouped
}

// Reads returns one read for each source.
func (grouped Outcomes) Reads() inventory.Reads {
	var reads inventory.Reads
	for _, o := range grouped {
		for _, source := range o.Sources {
			read := inventory.Read{Source: source, State: o.State, Subject: o.Subject, Reason: o.Reason, Remedy: o.Remedy, Version: o.Version}
			if saved := max(o.Revision, 1); saved < source.Revision() {
				read.Revision = saved
			}
			reads = append(reads, read)
		}
	}
	return reads
}

// findManifest returns snapshot.json, in any letter case. There is none when that name holds only API objects.
func findManifest(files fs.FS) (name string, m *manifest, err error) {
	entries, err := fs.ReadDir(files, ".")
	i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), manifestFile) })
	if err != nil || i < 0 {
		return "", nil, err
	}
	name = entries[i].Name()
	_, err = document.Read(files, name, func(o *document.Object) error {
		if o.Field("schema_version") == nil && o.Field("taken_at") == nil && o.Field("all_listed") == nil {
			return nil
		}
		var version int
		if json.Unmarshal(o.Field("schema_version"), &version) == nil && version > schemaVersion {
			return fmt.Errorf("it has schema_version %d, and this fleetaudit reads up to %d: upgrade it", version, schemaVersion)
		}
		m = &manifest{}
		return o.DecodeSaved(m)
	})
	return name, m, err
}

// readManifest returns the files that are not to be read with the others.
func (s *Snapshot) readManifest() (map[string]bool, error) {
	name, m, err := findManifest(s.files)
	switch {
	case m == nil || err != nil:
		return nil, err
	case m.Unfinished:
		return nil, errors.New(manifestFile + ": the command that wrote this snapshot did not finish: take it again")
	}
	s.TakenAt, s.allListed = m.TakenAt, m.AllListed
	later := map[string]bool{name: true}
	if m.Read == nil {
		return later, nil
	}
	if slices.Contains(m.Read.Projects, nil) || slices.Contains(m.Read.Clusters, nil) {
		return nil, errors.New(manifestFile + ": it has null in place of a project or cluster")
	}
	s.Namespaces, s.Scope = m.Read.Namespaces, &m.Read.Scope
	var needed []string
	for _, p := range m.Read.Projects {
		s.project(p.ID).Saved, needed = p, append(needed, p.Files...)
	}
	for _, c := range m.Read.Clusters {
		s.cluster(c.ClusterKey).saved = c
		later[path.Join(c.Folder, objectsFile)], later[path.Join(c.Folder, relatedFile)] = true, true
		needed = append(needed, path.Join(c.Folder, objectsFile), path.Join(c.Folder, relatedFile))
		if c.Described {
			needed = append(needed, path.Join(c.Folder, clusterFile))
		}
	}
	for _, name := range needed {
		if info, err := fs.Stat(s.files, name); err != nil || info.Size() == 0 {
			return nil, fmt.Errorf("%s: it is missing or empty, although %s says that it was read", name, manifestFile)
		}
	}
	for _, p := range m.Read.Projects {
		if name := path.Join(segment(p.ID), planningFile); slices.Contains(p.Files, name) {
			later[name] = true
			if err := s.readSavedPlanning(p.ID, name); err != nil {
				return nil, err
			}
		}
	}
	return later, nil
}
