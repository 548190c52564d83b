package gcp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	iam "google.golang.org/api/iam/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/snapshot"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (r *replay) held(project string) *snapshot.Project {
	return cmp.Or(r.files.Projects[project], &snapshot.Project{})
}

// covered is empty for a project that no file mentions.
func (r *replay) covered(project string, source inventory.Source) snapshot.Coverage {
	if held := r.files.Projects[project]; held != nil {
		return r.files.Coverage(held.Lists, source)
	}
	return snapshot.Coverage{}
}

func (r *replay) disksIn(_ context.Context, project string) (listing[inventory.Disk], inventory.Read) {
	lists := r.covered(project, inventory.Disks)
	return listing[inventory.Disk]{r.held(project).Disks, lists.Listed()}, readOfLists(inventory.Disks, lists, r.toList(inventory.Disks, project))
}

// offerEveryDisk serves a cluster whose project is unknown, since an in-tree volume names none either.
func (r *replay) offerEveryDisk(c *inventory.Cluster) {
	c.Elsewhere = map[string]*inventory.Compute{}
	for id, p := range r.files.Projects {
		if len(p.Disks) > 0 {
			c.Elsewhere[id] = &inventory.Compute{Disks: p.Disks, DisksListed: r.covered(id, inventory.Disks).Listed()}
		}
	}
}

func (r *replay) groupsOf(_ context.Context, c *inventory.Cluster) inventory.Reads {
	lists := r.covered(c.Key.Project, inventory.InstanceGroups)
	reads := inventory.Reads{readOfLists(inventory.InstanceGroups, lists, r.toList(inventory.InstanceGroups, c.Key.Project))}
	c.GroupsListed = lists.Listed()
	for _, ref := range slices.SortedFunc(slices.Values(r.files.Groups(c.Key.Project, c.GroupName())), inventory.Ref.Compare) {
		members, ok := r.files.Members(ref)
		c.Groups = append(c.Groups, inventory.InstanceGroup{Ref: ref, Members: members, MembersRead: ok})
		if !ok {
			remedy := r.gcloud(ref.Location+"."+ref.Name+".members.json",
				"compute", "instance-groups", "list-instances", ref.Name, "--zone="+ref.Location, "--project="+ref.Project)
			reads = append(reads, about(ref.Location+"/"+ref.Name, outcome(inventory.InstanceGroups, notHeld("its members", remedy))))
		}
	}
	return reads
}

func (r *replay) accountNamed(ctx context.Context, email string) accountRead {
	return readAccount(ctx, r, email)
}

func (r *replay) account(_ context.Context, email string) (*iam.ServiceAccount, error) {
	switch {
	case r.files.Accounts[email] != nil:
		return r.files.Accounts[email], nil
	case r.files.Policies[email] != nil: // Only an account that exists has one.
		return &iam.ServiceAccount{}, nil
	case r.covered(projectOfAccount(email), inventory.Accounts).Listed().Everywhere:
		return nil, nil
	}
	return nil, notHeld("the account, and a list of its project's accounts", r.toList(inventory.Accounts, projectOfAccount(email)))
}

func (r *replay) policy(_ context.Context, resource string) (*inventory.Policy, error) {
	return lookUp(r.files.Policies, resource, "its IAM policy", r.toGet("get-iam-policy", resource, ".iam.json"))
}

func (r *replay) parent(_ context.Context, resource string) (string, error) {
	return lookUp(r.files.Parents, resource, "its parent", r.toGet("describe", resource, ".json"))
}

func (r *replay) grantsTokens(_ context.Context, role string) (bool, error) {
	owner, name, _ := strings.Cut(role, "/roles/")
	flag := "--" + strings.Replace(owner, "s/", "=", 1)
	return lookUp(r.files.Roles, role, "the role", r.gcloud("role."+name+".json", "iam", "roles", "describe", name, flag))
}

func lookUp[V any](held map[string]V, key, what, remedy string) (V, error) {
	value, ok := held[key]
	if !ok {
		return value, notHeld(what, remedy)
	}
	return value, nil
}
