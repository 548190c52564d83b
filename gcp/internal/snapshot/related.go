package snapshot

import (
	"cmp"
	"maps"
	"path"
	"slices"

	compute "google.golang.org/api/compute/v1"
	iam "google.golang.org/api/iam/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// related is related.json: what a cluster's objects name in Google's APIs, as that cluster's read saw it.
type related struct {
	Elsewhere    map[string]foreignDisks `json:"elsewhere,omitempty"`
	Groups       []savedGroup            `json:"groups,omitempty"`
	GroupsListed inventory.Listed        `json:"groups_listed,omitzero"`
	Accounts     []savedAccount          `json:"service_accounts,omitempty"`
	Policies     map[string]iam.Policy   `json:"policies,omitempty"`
	Unconfirmed  []inventory.Subject     `json:"unsettled,omitempty"`
}

type foreignDisks struct {
	Listed inventory.Listed `json:"listed"`
	Disks  []*compute.Disk  `json:"disks"`
}

type savedGroup struct {
	inventory.Ref
	Members     []string `json:"members,omitempty"`
	MembersRead bool     `json:"members_read"`
}

type savedAccount struct {
	Email    string `json:"email"`
	Project  string `json:"project,omitempty"`
	Found    bool   `json:"found,omitempty"`
	Missing  bool   `json:"missing,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
	// These name entries of Policies.
	Policy        string          `json:"policy,omitempty"`
	ProjectPolicy string          `json:"project_policy,omitempty"`
	Inherited     []string        `json:"inherited,omitempty"`
	InheritedRead bool            `json:"inherited_read,omitempty"`
	CustomRoles   map[string]bool `json:"custom_roles,omitempty"`
}

func relatedTo(c *inventory.Cluster) related {
	r := related{Elsewhere: map[string]foreignDisks{}, GroupsListed: c.GroupsListed, Policies: map[string]iam.Policy{}}
	for project, other := range c.Elsewhere {
		r.Elsewhere[project] = foreignDisks{other.DisksListed, inOrder(other.Disks, convert.APIDisk)}
	}
	for _, group := range c.Groups {
		r.Groups = append(r.Groups, savedGroup(group))
	}
	keep := func(policy *inventory.Policy) string {
		if policy == nil {
			return ""
		}
		r.Policies[policy.Resource] = *convert.APIPolicy(policy)
		return policy.Resource
	}
	for _, email := range slices.Sorted(maps.Keys(c.Accounts)) {
		a := c.Accounts[email]
		account := savedAccount{
			Email: a.Email, Project: a.Project, Found: a.Found, Missing: a.Missing, Disabled: a.Disabled,
			Policy: keep(a.Policy), ProjectPolicy: keep(a.ProjectPolicy), InheritedRead: a.InheritedRead, CustomRoles: a.CustomRoles,
		}
		for _, policy := range a.Inherited {
			account.Inherited = append(account.Inherited, keep(policy))
		}
		r.Accounts = append(r.Accounts, account)
	}
	r.Unconfirmed = slices.SortedFunc(maps.Keys(c.Unconfirmed), func(a, b inventory.Subject) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return r
}

func (s *Snapshot) readRelated(saved *savedCluster) (*inventory.Cluster, error) {
	var r related
	if _, err := document.Read(s.files, path.Join(saved.Folder, relatedFile), func(o *document.Object) error { return o.DecodeSaved(&r) }); err != nil {
		return nil, err
	}
	c := &inventory.Cluster{
		Context: saved.Context, Reads: saved.Reads.Reads(), GroupsListed: r.GroupsListed,
		Elsewhere: map[string]*inventory.Compute{}, Accounts: map[string]*inventory.Account{}, Unconfirmed: map[inventory.Subject]bool{},
	}
	for project, other := range r.Elsewhere {
		c.Elsewhere[project] = &inventory.Compute{DisksListed: other.Listed, Disks: map[inventory.Ref]*inventory.Disk{}}
		for _, api := range other.Disks {
			if disk, ok := convert.Disk(api); ok {
				c.Elsewhere[project].Disks[disk.Ref] = disk
			}
		}
	}
	for _, group := range r.Groups {
		c.Groups = append(c.Groups, inventory.InstanceGroup(group))
	}
	policies := map[string]*inventory.Policy{}
	for resource, policy := range r.Policies {
		policies[resource] = convert.Policy(resource, &policy)
	}
	for _, a := range r.Accounts {
		account := &inventory.Account{
			Email: a.Email, Project: a.Project, Found: a.Found, Missing: a.Missing, Disabled: a.Disabled,
			Policy: policies[a.Policy], ProjectPolicy: policies[a.ProjectPolicy], InheritedRead: a.InheritedRead, CustomRoles: a.CustomRoles,
		}
		for _, resource := range a.Inherited {
			account.Inherited = append(account.Inherited, policies[resource])
		}
		c.Accounts[a.Email] = account
	}
	for _, subject := range r.Unconfirmed {
		c.Unconfirmed[subject] = true
	}
	return c, nil
}

func inOrder[In, Out any](items map[inventory.Ref]*In, api func(*In) Out) []Out {
	ordered := make([]Out, 0, len(items))
	for _, ref := range slices.SortedFunc(maps.Keys(items), inventory.Ref.Compare) {
		ordered = append(ordered, api(items[ref]))
	}
	return ordered
}
