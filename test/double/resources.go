package double

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	crm "google.golang.org/api/cloudresourcemanager/v3"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var childrenQuery = []string{"pageToken", "pageSize", "parent", "showDeleted"}

var resourceRoutes = []route{
	{ResourceManager, http.MethodGet, pattern("/v3/projects"), inventory.Projects, "resourcemanager.projects.list", childrenQuery, listProjects},
	{ResourceManager, http.MethodGet, pattern("/v3/folders"), inventory.Projects, "resourcemanager.folders.list", childrenQuery, listFolders},
	{ResourceManager, http.MethodGet, pattern("/v3/projects/{}"), inventory.Projects, "resourcemanager.projects.get", nil, getProject},
	// Only the search for inherited grants walks up the hierarchy.
	{ResourceManager, http.MethodGet, pattern(`/v3/(folders/\d+)`), inventory.Accounts, "resourcemanager.folders.get", nil, getFolder},
	{ResourceManager, http.MethodPost, pattern("/v3/projects/{}:getIamPolicy"), inventory.Accounts, "resourcemanager.projects.getIamPolicy", nil, getPolicy},
	{ResourceManager, http.MethodPost, pattern(`/v3/(folders/\d+):getIamPolicy`), inventory.Accounts, "resourcemanager.folders.getIamPolicy", nil, getPolicy},
	{ResourceManager, http.MethodPost, pattern(`/v3/(organizations/\d+):getIamPolicy`), inventory.Accounts, "resourcemanager.organizations.getIamPolicy", nil, getPolicy},
	{ResourceManager, http.MethodPost, pattern("/v3/projects/{}:testIamPermissions"), "", "", nil, testPermissions},
	{ResourceManager, http.MethodPost, pattern(`/v3/((?:folders|organizations)/\d+):testIamPermissions`), "", "", nil, testPermissions},
}

func (c *call) folder() *fleet.Folder {
	return find(c.google.fleet.Folders, func(f *fleet.Folder) bool { return f.Name == c.Project })
}

// shows reports whether a list of the call's parent holds a resource.
func (c *call) shows(parent, state string) bool {
	return parent == c.Project && (state == "ACTIVE" || c.Query.Get("showDeleted") == "true")
}

func listProjects(c *call, _ []string) reply {
	if c.folder() == nil {
		return c.denied()
	}
	list := &crm.ListProjectsResponse{}
	for _, project := range c.google.fleet.Projects {
		if c.shows(project.API.Parent, project.API.State) {
			list.Projects = append(list.Projects, project.API)
		}
	}
	list.Projects, list.NextPageToken = page(c, list.Projects, c.pageSize("pageSize", 100))
	return c.ok(list)
}

func listFolders(c *call, _ []string) reply {
	if c.folder() == nil {
		return c.denied()
	}
	list := &crm.ListFoldersResponse{}
	for _, folder := range c.google.fleet.Folders {
		if folder.API != nil && c.shows(folder.API.Parent, folder.API.State) {
			list.Folders = append(list.Folders, folder.API)
		}
	}
	list.Folders, list.NextPageToken = page(c, list.Folders, c.pageSize("pageSize", 100))
	return c.ok(list)
}

func getProject(c *call, _ []string) reply {
	if project := c.google.project(c.Project); project != nil {
		return c.ok(project.API)
	}
	return c.denied()
}

func getFolder(c *call, _ []string) reply {
	if folder := c.folder(); folder != nil {
		return c.ok(folder.API)
	}
	return c.denied()
}

// policy returns that of the call's project, folder or organization, or nil when there is none such.
func (c *call) policy() *crm.Policy {
	if project := c.google.project(c.Project); project != nil {
		return project.Policy
	}
	if folder := c.folder(); folder != nil {
		return folder.Policy
	}
	return nil
}

func getPolicy(c *call, _ []string) reply {
	request := crm.GetIamPolicyRequest{Options: &crm.GetPolicyOptions{}}
	if err := c.decode(&request); err != nil {
		return c.invalidBody(err)
	}
	policy := c.policy()
	if policy == nil {
		return c.denied()
	}
	return c.ok(asVersion(policy, request.Options != nil && request.Options.RequestedPolicyVersion == 3))
}

// asVersion hides conditions from a caller who did not ask for version 3, and renames their roles, as IAM does.
func asVersion(policy *crm.Policy, three bool) *crm.Policy {
	out := &crm.Policy{Version: 1, Etag: policy.Etag}
	for _, binding := range policy.Bindings {
		if binding.Condition != nil && three {
			out.Version = 3
		} else if binding.Condition != nil {
			sum := sha256.Sum256([]byte(binding.Condition.Expression))
			binding = &crm.Binding{Role: fmt.Sprintf("%s_withcond_%x", binding.Role, sum[:10]), Members: binding.Members}
		}
		out.Bindings = append(out.Bindings, binding)
	}
	return out
}

func testPermissions(c *call, _ []string) reply {
	var request crm.TestIamPermissionsRequest
	if err := c.decode(&request); err != nil {
		return c.invalidBody(err)
	}
	held := &crm.TestIamPermissionsResponse{}
	for _, permission := range request.Permissions {
		if c.policy() != nil && c.settings.holds(c.Project, permission) {
			held.Permissions = append(held.Permissions, permission)
		}
	}
	return c.ok(held)
}
