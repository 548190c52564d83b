package fleet

import (
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"testing/fstest"
	"time"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	iam "google.golang.org/api/iam/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Files returns the fleet as a hand-made snapshot, secrets and all. A list with nothing in it gets no file.
func (f *Fleet) Files() fstest.MapFS {
	files := snapshot{}
	files.put("snapshot.json", struct {
		SchemaVersion int       `json:"schema_version"`
		TakenAt       time.Time `json:"taken_at"`
		AllListed     bool      `json:"all_listed"`
	}{1, f.Now, true})
	putList(files, "roles.json", f.Roles)
	for _, folder := range f.Folders {
		name := strings.ReplaceAll(folder.Name, "/", ".")
		if folder.API != nil {
			files.put(name+".json", folder.API)
		}
		files.put(name+".iam.json", folder.Policy)
	}
	for _, project := range f.Projects {
		files.putProject(project)
	}
	files.putPlanning(f)
	return fstest.MapFS(files)
}

type snapshot fstest.MapFS

func (s snapshot) putProject(p *Project) {
	s.put(path.Join(p.ID, "project.json"), p.API)
	s.put(path.Join(p.ID, p.ID+".iam.json"), p.Policy)
	putList(s, path.Join(p.ID, "disks.json"), p.Disks)
	putList(s, path.Join(p.ID, "instances.json"), p.Instances)

	var clusters []*container.Cluster
	for _, cluster := range p.Clusters {
		clusters = append(clusters, cluster.API)
		if len(cluster.Objects) > 0 {
			s.put(path.Join(cluster.Key(), "objects.json"), struct {
				metav1.TypeMeta
				Items []runtime.Object `json:"items"`
			}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, cluster.Objects})
		}
	}
	putList(s, path.Join(p.ID, "clusters.json"), clusters)

	var groups []*compute.InstanceGroup
	for _, group := range p.Groups {
		groups = append(groups, group.Described())
		s.put(path.Join(p.ID, path.Base(group.API.Zone)+"."+group.API.Name+".members.json"),
			&compute.InstanceGroupsListInstances{Kind: "compute#instanceGroupsListInstances", Items: group.Instances()})
	}
	putList(s, path.Join(p.ID, "instance-groups.json"), groups)

	var accounts []*iam.ServiceAccount
	for _, account := range p.Accounts {
		accounts = append(accounts, account.API)
		s.put(path.Join(p.ID, account.Email+".iam.json"), account.Policy)
	}
	if len(accounts) > 0 {
		s.put(path.Join(p.ID, "service-accounts.json"), &iam.ListServiceAccountsResponse{Accounts: accounts})
	}
}

func putList[T any](s snapshot, name string, items []T) {
	if len(items) > 0 {
		s.put(name, items)
	}
}

// put stores the error in place of a value that does not encode, so that reading the file fails and names it.
func (s snapshot) put(name string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		data = []byte(err.Error())
	}
	s[name] = &fstest.MapFile{Data: data, Mode: fs.FileMode(0o644)}
}
