package double

import (
	"errors"
	"net/http"
	"strings"
	"time"

	crm "google.golang.org/api/cloudresourcemanager/v3"
	iam "google.golang.org/api/iam/v1"
	iamcredentials "google.golang.org/api/iamcredentials/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const (
	accountPath = "/v1/projects/{}/serviceAccounts/([^/:]+)"
	// impersonatedToken, followed by an email, is the token that generateAccessToken gives.
	impersonatedToken = Token + ".as."
	policyVersion     = "options.requestedPolicyVersion"
)

var iamRoutes = []route{
	{
		IAM, http.MethodGet, pattern("/v1/projects/{}/serviceAccounts"),
		inventory.Accounts, "iam.serviceAccounts.list", []string{"pageToken", "pageSize"}, inProject(listAccounts),
	},
	{IAM, http.MethodGet, pattern(accountPath), inventory.Accounts, "iam.serviceAccounts.get", nil, onAccount(getAccount)},
	{
		IAM, http.MethodPost, pattern(accountPath + ":getIamPolicy"),
		inventory.Accounts, "iam.serviceAccounts.getIamPolicy", []string{policyVersion}, onAccount(getAccountPolicy),
	},
	{IAM, http.MethodGet, pattern("/v1/projects/{}/roles/{}"), inventory.Accounts, "iam.roles.get", nil, getRole},
	{IAM, http.MethodGet, pattern(`/v1/(organizations/\d+)/roles/{}`), inventory.Accounts, "iam.roles.get", nil, getRole},
	{
		IAMCredentials, http.MethodPost, pattern("/v1/projects/(-)/serviceAccounts/{}:generateAccessToken"),
		"", "iam.serviceAccounts.getAccessToken", nil, onAccount(generateToken),
	},
}

func onAccount(answer func(*call, *fleet.Account) reply) func(*call, []string) reply {
	return func(c *call, args []string) reply {
		for _, project := range c.google.fleet.Projects {
			account := find(project.Accounts, func(a *fleet.Account) bool { return strings.EqualFold(a.Email, args[1]) })
			if account != nil && (args[0] == "-" || project.ID == c.Project) {
				return answer(c, account)
			}
		}
		// Without a project in which to check the caller's permission, IAM does not admit that an account is missing.
		if args[0] == "-" || c.google.project(c.Project) == nil {
			return c.denied()
		}
		return c.fail(http.StatusNotFound, "Unknown service account")
	}
}

func listAccounts(c *call, p *fleet.Project, _ []string) reply {
	accounts, next := page(c, p.Accounts, min(c.pageSize("pageSize", 20), 100))
	list := &iam.ListServiceAccountsResponse{NextPageToken: next}
	for _, account := range accounts {
		list.Accounts = append(list.Accounts, account.API)
	}
	return c.ok(list)
}

func getAccount(c *call, account *fleet.Account) reply { return c.ok(account.API) }

func getAccountPolicy(c *call, account *fleet.Account) reply {
	if err := c.decode(&struct{}{}); err != nil {
		return c.invalidBody(err)
	}
	// The two APIs have the same Policy, as two Go types.
	policy := &crm.Policy{Etag: account.Policy.Etag}
	for _, binding := range account.Policy.Bindings {
		policy.Bindings = append(policy.Bindings, &crm.Binding{Role: binding.Role, Members: binding.Members, Condition: (*crm.Expr)(binding.Condition)})
	}
	return c.ok(asVersion(policy, c.Query.Get(policyVersion) == "3"))
}

func getRole(c *call, _ []string) reply {
	name := strings.TrimPrefix(c.Path, "/v1/")
	if role := find(c.google.fleet.Roles, func(r *iam.Role) bool { return r.Name == name }); role != nil {
		return c.ok(role)
	}
	return c.fail(http.StatusNotFound, "The role named "+name+" was not found.")
}

func generateToken(c *call, account *fleet.Account) reply {
	var request iamcredentials.GenerateAccessTokenRequest
	err := c.decode(&request)
	if err == nil && len(request.Scope) == 0 {
		err = errors.New("a scope is required")
	}
	if err != nil {
		return c.invalidBody(err)
	}
	return c.ok(&iamcredentials.GenerateAccessTokenResponse{
		AccessToken: impersonatedToken + account.Email,
		ExpireTime:  time.Now().Add(time.Hour).UTC().Format(time.RFC3339),
	})
}
