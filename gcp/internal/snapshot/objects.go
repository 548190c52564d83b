package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// Objects holds Kubernetes objects, and says which kinds came in a list.
type Objects struct {
	inventory.Objects
	Lists Lists
	// NodesLeftOut is set when snapshot.json calls the lists whole, and they lack the nodes that the VM list shows.
	NodesLeftOut    bool
	besideEmptyFile bool
}

func (s *Snapshot) folder(name string) *Objects {
	if s.folders[name] == nil {
		s.folders[name] = &Objects{Lists: Lists{}}
	}
	return s.folders[name]
}

// visitKubernetes takes an object if it is of a kind that is read.
func (f *file) visitKubernetes(o *document.Object) (used bool, err error) {
	kind, object, err := kinds.Decode(o)
	if kind == nil || err != nil {
		return kind != nil, err
	}
	return true, f.keep(o, kind, object, f.objects())
}

func (f *file) keep(o *document.Object, kind *kinds.Kind, object kinds.Object, into *Objects) error {
	if kind.Namespaced && object.GetNamespace() == "" {
		object.SetNamespace("default")
	}
	f.saw(o, &into.Lists, kind.Source, "")
	return kind.Add(&into.Objects, object, f.keepLabel)
}

// noteIfEmpty counts an empty list that names its kind, such as a PodList.
func (f *file) noteIfEmpty(list *document.List) {
	name, typed := strings.CutSuffix(list.Text("kind"), "List")
	if kind := kinds.Named(list.Text("apiVersion"), name); kind != nil && typed && list.Empty() {
		f.objects().Lists.note(kind.Source, list, "")
		f.used++
	}
}

// assignFolders gives each folder's Kubernetes objects to a cluster.
func (s *Snapshot) assignFolders() error {
	byName, count := map[string][]*Cluster{}, 0
	var sole *Cluster
	for _, p := range s.Projects {
		for _, c := range p.Clusters {
			name := strings.ToLower(c.Key.Name)
			byName[name], sole, count = append(byName[name], c), c, count+1
		}
	}
	if count == 0 && len(s.folders) > 0 {
		sole = s.cluster(s.guessKey())
	}
	for _, folder := range slices.Sorted(maps.Keys(s.folders)) {
		owner := sole
		if count > 1 {
			var err error
			if owner, err = ownerOf(folder, byName); err != nil {
				return err
			}
		}
		s.folders[folder].besideEmptyFile = s.hasEmptyFile[folder]
		owner.folders = append(owner.folders, s.folders[folder])
	}
	return nil
}

// ownerOf finds the cluster that a folder is named after.
// The one with more of its project and location in the path wins, then the deeper one.
func ownerOf(folder string, byName map[string][]*Cluster) (*Cluster, error) {
	segments := strings.Split(strings.ToLower(folder), "/")
	var best []*Cluster
	bestRank := -1
	for depth, segment := range segments {
		for _, c := range byName[segment] {
			rank := depth
			for _, part := range []string{c.Key.Project, c.Key.Location} {
				if slices.Contains(segments[:depth], part) {
					rank += len(segments)
				}
			}
			if rank > bestRank {
				best, bestRank = nil, rank
			}
			if rank == bestRank {
				best = append(best, c)
			}
		}
	}
	switch len(best) {
	case 0:
		return nil, fmt.Errorf("%s/: its Kubernetes objects belong to none of the clusters: put them in a folder named after theirs", folder)
	case 1:
		return best[0], nil
	}
	return nil, fmt.Errorf("%s/: several clusters are named %s: put their Kubernetes objects in PROJECT/LOCATION/CLUSTER/", folder, best[0].Key.Name)
}

var locationName = regexp.MustCompile(`^[a-z]+-[a-z]+\d+(-[a-z])?$`)

// guessKey names the one cluster of a snapshot that describes none, after its folder and its nodes.
func (s *Snapshot) guessKey() inventory.ClusterKey {
	folders := slices.Sorted(maps.Keys(s.folders))
	key := inventory.ClusterKey{Name: "cluster"}
	if segments := strings.Split(folders[0], "/"); len(segments) >= 3 && locationName.MatchString(segments[1]) {
		key = inventory.ClusterKey{Project: segments[0], Location: segments[1], Name: segments[2]}
	} else if len(folders) == 1 && folders[0] != "." {
		key.Name = path.Base(folders[0])
	}
	for _, folder := range folders {
		for _, node := range s.folders[folder].Nodes {
			vm, _ := inventory.ParseProviderID(node.Spec.ProviderID)
			key.Project = cmp.Or(key.Project, vm.Project)
		}
	}
	return key
}

// Open returns a cluster's objects and, if a Writer saved it, the rest of what was read for it.
func (s *Snapshot) Open(c *Cluster) (*Objects, *inventory.Cluster, error) {
	all := &Objects{Lists: Lists{}}
	var saved *inventory.Cluster
	if c.saved != nil {
		f := &file{Snapshot: s, name: path.Join(c.saved.Folder, objectsFile), objects: func() *Objects { return all }}
		err := f.read(func(o *document.Object) error { _, err := f.visitKubernetes(o); return err })
		if err == nil {
			saved, err = s.readRelated(c.saved)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for _, kind := range kinds.All {
		for _, folder := range c.folders {
			kind.Append(&all.Objects, &folder.Objects)
			all.Lists[kind.Source] = all.Lists[kind.Source].plus(folder.Lists[kind.Source])
		}
		kind.Sort(&all.Objects)
	}
	s.doubtObjects(c, all)
	return all, saved, nil
}
