// Package snapshot reads a folder of API replies, whether made by hand or by its own Writer.
package snapshot

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	container "google.golang.org/api/container/v1"
	iam "google.golang.org/api/iam/v1"

	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Snapshot is what a folder holds. It does not change once it is loaded.
type Snapshot struct {
	// TakenAt is zero when the folder does not say. Modified is when the last file that was used was written.
	TakenAt, Modified time.Time
	// Namespaces and Scope are set in one that a Writer made.
	Namespaces []string
	Scope      *inventory.Scope
	Projects   map[string]*Project
	Accounts   map[string]*iam.ServiceAccount
	// Policies is by email, projects/ID, folders/N or organizations/N, and Parents by the middle two.
	Policies map[string]*inventory.Policy
	Parents  map[string]string
	// Roles says whether each custom role grants tokens.
	Roles map[string]bool
	// PassedFiles names the files of which nothing was used, and PassedObjects counts what was not used of the others.
	PassedFiles   []string
	PassedObjects int

	allListed bool
	files     fs.FS
	keepLabel func(string) bool
	// folders holds the Kubernetes objects of each folder, until they are assigned to a cluster.
	folders map[string]*Objects
	members map[string][]memberFile
	pools   []*container.NodePool
	used    int
	// hasNodes holds the clusters that have a running VM, and hasEmptyFile the folders with a JSON or YAML file of no bytes.
	hasNodes     map[inventory.ClusterKey]bool
	hasEmptyFile map[string]bool
	planning     planningFiles
}

// Project is what the files say about one project.
type Project struct {
	ID, Number         string
	Labels             map[string]string
	Described, Deleted bool
	Clusters           []*Cluster
	Disks              map[inventory.Ref]*inventory.Disk
	Instances          map[inventory.Ref]*inventory.Instance
	Groups             map[inventory.Ref]bool
	Lists              Lists
	// Saved is set for a project that a Writer saved.
	Saved *SavedProject

	planning []*Planning
}

// Cluster is one cluster of a snapshot.
type Cluster struct {
	Key inventory.ClusterKey
	// API is nil when no file describes the cluster.
	API     *container.Cluster
	folders []*Objects
	saved   *savedCluster
}

func (s *Snapshot) project(id string) *Project {
	if s.Projects[id] == nil {
		s.Projects[id] = &Project{
			ID: id, Lists: Lists{}, Groups: map[inventory.Ref]bool{},
			Disks: map[inventory.Ref]*inventory.Disk{}, Instances: map[inventory.Ref]*inventory.Instance{},
		}
	}
	return s.Projects[id]
}

func (s *Snapshot) cluster(key inventory.ClusterKey) *Cluster {
	p := s.project(key.Project)
	if i := slices.IndexFunc(p.Clusters, func(c *Cluster) bool { return c.Key == key }); i >= 0 {
		return p.Clusters[i]
	}
	p.Clusters = append(p.Clusters, &Cluster{Key: key})
	return p.Clusters[len(p.Clusters)-1]
}

// Load reads every file, apart from the objects of a saved cluster, which wait until that cluster is opened.
func Load(files fs.FS, keepNamespaceLabel func(string) bool) (*Snapshot, error) {
	s := &Snapshot{
		Projects: map[string]*Project{}, Accounts: map[string]*iam.ServiceAccount{}, Policies: map[string]*inventory.Policy{},
		Parents: map[string]string{}, Roles: map[string]bool{},
		files: files, keepLabel: keepNamespaceLabel, folders: map[string]*Objects{}, members: map[string][]memberFile{},
		hasNodes: map[inventory.ClusterKey]bool{}, hasEmptyFile: map[string]bool{},
		planning: planningFiles{byOwner: map[owner]*Planning{}, machineTypes: map[string][]string{}, machineLists: Lists{}},
	}
	later, err := s.readManifest()
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		// Hidden files are those of editors, Git and macOS.
		switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || later[name]:
			return nil
		}
		return s.readFile(name)
	})
	if err != nil {
		return nil, err
	}
	if s.used == 0 && s.Scope == nil {
		return nil, errors.New("the folder holds no cluster, disk or Kubernetes object")
	}
	s.joinPools()
	s.doubtDisks()
	err = s.assignFolders()
	s.assignPlanning()
	return s, err
}

// sighting is one list's worth of one source in one place.
type sighting struct {
	list     *document.List
	lists    *Lists
	source   inventory.Source
	location string
}

// file is the state of reading one.
type file struct {
	*Snapshot
	name      string
	objects   func() *Objects
	sightings map[sighting]bool
	used      int
	passed    int
}

func (s *Snapshot) readFile(name string) error {
	// Stat follows links. A pipe or a device would never end.
	info, err := fs.Stat(s.files, name)
	if err != nil && document.FormatOf(name) != document.Unknown {
		return err
	}
	if info == nil || !info.Mode().IsRegular() {
		s.PassedFiles = append(s.PassedFiles, name)
		return nil
	}
	if info.Size() == 0 && document.FormatOf(name) != document.Unknown {
		s.hasEmptyFile[path.Dir(name)] = true
	}
	f := &file{Snapshot: s, name: name, objects: func() *Objects { return s.folder(path.Dir(name)) }}
	if subject, ok := subjectOf(name, ".iam"); ok {
		err = f.readPolicy(subject)
	} else if subject, ok := subjectOf(name, ".members"); ok {
		err = f.readMembers(subject)
	} else {
		err = f.read(f.visit)
	}
	// A name that promises neither JSON nor YAML may be a README. Once it has given an object, it is neither.
	if err != nil && (f.used > 0 || document.FormatOf(name) != document.Unknown) {
		return err
	}
	if s.used += f.used; f.used == 0 {
		s.PassedFiles = append(s.PassedFiles, name)
	} else {
		s.PassedObjects += f.passed
		if info.ModTime().After(s.Modified) {
			s.Modified = info.ModTime()
		}
	}
	return nil
}

func (f *file) read(visit func(*document.Object) error) error {
	f.sightings = map[sighting]bool{}
	lists, err := document.Read(f.files, f.name, visit)
	if err != nil {
		return err
	}
	for _, list := range lists {
		f.noteIfEmpty(list)
	}
	for seen := range f.sightings {
		seen.lists.note(seen.source, seen.list, seen.location)
	}
	return nil
}

func (f *file) saw(o *document.Object, lists *Lists, source inventory.Source, location string) {
	f.sightings[sighting{o.In, lists, source, location}] = true
}

func (f *file) visit(o *document.Object) error {
	var used bool
	var err error
	if assetType := o.Text("asset_type") + o.Text("assetType"); assetType != "" {
		used, err = f.visitAsset(o, assetType)
	} else if used, err = f.visitKubernetes(o); !used {
		used, err = f.visitGoogle(o)
	}
	if used {
		f.used++
	} else {
		f.passed++
	}
	return err
}
