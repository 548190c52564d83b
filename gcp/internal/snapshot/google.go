package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	iam "google.golang.org/api/iam/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

var errNowhere = errors.New("it needs a selfLink, which names its project")

// visitGoogle takes an object if it is one of Google's that is read.
func (f *file) visitGoogle(o *document.Object) (used bool, err error) {
	kind, link, name := o.Text("kind"), o.Text("selfLink"), o.Text("name")
	is := func(singular string) bool {
		_, linked := inventory.ParseRef(link, singular+"s")
		return kind == "compute#"+singular || kind == "" && linked
	}
	switch {
	case is("disk"):
		return true, f.addDisk(o, "")
	case is("instance"):
		return true, f.addInstance(o)
	case is("instanceGroup"):
		ref, ok := convert.Locate("instanceGroups", link, o.Text("zone"), name)
		if ok {
			p := f.project(ref.Project)
			p.Groups[ref] = true
			f.saw(o, &p.Lists, inventory.InstanceGroups, ref.Location)
		}
		return ok, nil
	case convert.IsClusterLink(link):
		return true, f.addCluster(o, link)
	case convert.IsClusterLink(path.Dir(path.Dir(link))) && path.Base(path.Dir(link)) == "nodePools":
		pool := new(container.NodePool)
		f.pools = append(f.pools, pool)
		return true, o.Decode(pool)
	case o.Text("email") != "" && o.Text("projectId") != "":
		return true, f.addAccount(o)
	case o.Text("projectId") != "" && kind == "":
		return true, f.addProject(o)
	case strings.HasPrefix(name, "folders/") && o.Text("parent") != "":
		f.Parents[name] = o.Text("parent")
		return true, nil
	case strings.Contains(name, "/roles/") && o.Field("includedPermissions") != nil:
		var role iam.Role
		err := o.Decode(&role)
		f.Roles[name] = convert.GrantsTokens(&role)
		return true, err
	}
	return f.visitPlanning(o)
}

// addDisk takes what its list covers, if that is not for the list to say.
func (f *file) addDisk(o *document.Object, covered string) error {
	var api compute.Disk
	err := o.Decode(&api)
	disk, ok := convert.Disk(&api)
	if err != nil || !ok {
		return cmp.Or(err, errNowhere)
	}
	p := f.project(disk.Project)
	p.Disks[disk.Ref] = disk
	f.saw(o, &p.Lists, inventory.Disks, cmp.Or(covered, disk.Location))
	return nil
}

func (f *file) addInstance(o *document.Object) error {
	var api compute.Instance
	err := o.Decode(&api)
	vm, ok := convert.Instance(&api)
	if err != nil || !ok {
		return cmp.Or(err, errNowhere)
	}
	p := f.project(vm.Project)
	p.Instances[vm.Ref] = vm
	f.noteNode(vm.Project, &api)
	f.saw(o, &p.Lists, inventory.Instances, vm.Location)
	return nil
}

func (f *file) addCluster(o *document.Object, link string) error {
	var api container.Cluster
	if err := o.Decode(&api); err != nil {
		return err
	}
	api.SelfLink = link
	key := convert.ClusterKey(&api)
	f.cluster(key).API = convert.CutCluster(key, &api)
	f.saw(o, &f.project(key.Project).Lists, inventory.Clusters, "")
	return nil
}

// joinPools adds the pools that came in files of their own to their clusters. Pools alone do not
// describe a cluster: whether it creates pools by itself, for one, would be a guess.
func (s *Snapshot) joinPools() {
	for _, pool := range s.pools {
		key := convert.ClusterKey(&container.Cluster{SelfLink: path.Dir(path.Dir(pool.SelfLink))})
		clusters := cmp.Or(s.Projects[key.Project], &Project{}).Clusters
		i := slices.IndexFunc(clusters, func(c *Cluster) bool { return c.Key == key && c.API != nil })
		if i < 0 {
			s.PassedObjects++
		} else if api := clusters[i].API; !slices.ContainsFunc(api.NodePools, func(other *container.NodePool) bool { return other.Name == pool.Name }) {
			api.NodePools = append(api.NodePools, pool)
			clusters[i].API = convert.CutCluster(key, api)
		}
	}
	s.pools = nil
}

func (f *file) addAccount(o *document.Object) error {
	var account iam.ServiceAccount
	if err := o.Decode(&account); err != nil {
		return err
	}
	f.Accounts[strings.ToLower(account.Email)] = &account
	f.saw(o, &f.project(account.ProjectId).Lists, inventory.Accounts, "")
	return nil
}

// addProject takes a project as Resource Manager v3 gives it, or as gcloud prints it, which is v1.
func (f *file) addProject(o *document.Object) error {
	var api struct {
		ProjectID, Name, State, LifecycleState string
		ProjectNumber                          json.Number
		Labels                                 map[string]string
	}
	if err := o.Decode(&api); err != nil {
		return err
	}
	p := f.project(api.ProjectID)
	p.Described, p.Deleted, p.Labels, p.Number = true, convert.Deleted(api.State+api.LifecycleState), api.Labels, api.ProjectNumber.String()
	if number, ok := strings.CutPrefix(api.Name, "projects/"); ok {
		p.Number = number
	}
	var older struct{ Type, ID string }
	if parent := o.Text("parent"); parent != "" {
		f.Parents["projects/"+p.ID] = parent
	} else if json.Unmarshal(o.Field("parent"), &older) == nil && older.ID != "" {
		f.Parents["projects/"+p.ID] = older.Type + "s/" + older.ID
	}
	return nil
}

// subjectOf reads a name such as SUBJECT.iam.json.
func subjectOf(name, marker string) (string, bool) {
	base := strings.ToLower(path.Base(name))
	subject, ok := strings.CutSuffix(strings.TrimSuffix(base, path.Ext(base)), marker)
	return subject, ok && document.FormatOf(name) != document.Unknown
}

func (f *file) readPolicy(subject string) error {
	if collection, number, _ := strings.Cut(subject, "."); collection == "folders" || collection == "organizations" {
		subject = collection + "/" + number
	} else if !strings.Contains(subject, "@") {
		subject = "projects/" + subject
	}
	return f.read(func(o *document.Object) error {
		if o.Field("error") != nil {
			return nil // A saved refusal is no empty policy.
		}
		var policy iam.Policy
		err := o.Decode(&policy)
		f.Policies[subject] = convert.Policy(subject, &policy)
		f.used++
		return err
	})
}

// memberFile is one ZONE.GROUP.members.json.
type memberFile struct {
	name    string
	members []string
}

func (f *file) readMembers(subject string) error {
	var members []string
	whole, found := true, false
	lists, err := document.Read(f.files, f.name, func(o *document.Object) error {
		if vm := o.Text("instance"); vm != "" {
			members = append(members, convert.LastPart(vm))
		}
		found, whole = true, whole && o.Text("nextPageToken") == "" && o.Field("error") == nil
		return nil
	})
	for _, list := range lists {
		found, whole = true, whole && list.Text("nextPageToken") == ""
	}
	if found && whole {
		f.members[subject] = append(f.members[subject], memberFile{f.name, set(members)})
		f.used++
	}
	return err
}

// Members returns a group's members, if a file has them all. Where several have the group's name,
// the one in a folder named after its project counts.
func (s *Snapshot) Members(group inventory.Ref) ([]string, bool) {
	files := s.members[group.Location+"."+group.Name]
	for _, file := range files {
		if len(files) == 1 || slices.Contains(strings.Split(file.name, "/"), group.Project) {
			return file.members, true
		}
	}
	return nil, false
}

// Groups returns the project's groups whose name begins so. A file of members stands for its group.
func (s *Snapshot) Groups(project, prefix string) (refs []inventory.Ref) {
	known := cmp.Or(s.Projects[project], &Project{}).Groups
	for ref := range known {
		if strings.HasPrefix(ref.Name, prefix) && !ref.Regional {
			refs = append(refs, ref)
		}
	}
	for subject := range s.members {
		zone, name, _ := strings.Cut(subject, ".")
		if ref := (inventory.Ref{Project: project, Location: zone, Name: name}); name == prefix && !known[ref] {
			refs = append(refs, ref)
		}
	}
	return refs
}
