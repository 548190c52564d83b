package gcp

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	crm "google.golang.org/api/cloudresourcemanager/v3"
	iam "google.golang.org/api/iam/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// conditionsShown is the policy version in which conditions are not hidden.
const conditionsShown = 3

func (l *live) accountNamed(ctx context.Context, email string) accountRead {
	read, err := l.accounts.get(ctx, email)
	if err != nil {
		return accountRead{&inventory.Account{Email: email}, inventory.Reads{about(email, outcome(inventory.Accounts, err))}}
	}
	return read
}

// accountName names the account's project where it can: without one, IAM does not admit that an account is missing.
func accountName(email string) string {
	return "projects/" + cmp.Or(projectOfAccount(email), "-") + "/serviceAccounts/" + email
}

func (l *live) account(ctx context.Context, email string) (*iam.ServiceAccount, error) {
	account, err := l.iam.Projects.ServiceAccounts.Get(accountName(email)).Context(ctx).Do()
	if call.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return account, onProject("iam.serviceAccounts.get", projectOfAccount(email)).explain(ctx, err)
}

func (l *live) policy(ctx context.Context, resource string) (*inventory.Policy, error) {
	return l.policies.get(ctx, resource)
}

func (l *live) getPolicy(ctx context.Context, resource string) (*inventory.Policy, error) {
	if strings.Contains(resource, "@") {
		policy, err := l.iam.Projects.ServiceAccounts.GetIamPolicy(accountName(resource)).
			OptionsRequestedPolicyVersion(conditionsShown).Context(ctx).Do()
		if err != nil {
			return nil, onProject("iam.serviceAccounts.getIamPolicy", projectOfAccount(resource)).explain(ctx, err)
		}
		return convert.Policy(resource, policy), nil
	}
	request := &crm.GetIamPolicyRequest{Options: &crm.GetPolicyOptions{RequestedPolicyVersion: conditionsShown}}
	var policy *crm.Policy
	var err error
	collection, _, _ := strings.Cut(resource, "/")
	switch collection {
	case "projects":
		policy, err = l.resources.Projects.GetIamPolicy(resource, request).Context(ctx).Do()
	case "folders":
		policy, err = l.resources.Folders.GetIamPolicy(resource, request).Context(ctx).Do()
	default:
		policy, err = l.resources.Organizations.GetIamPolicy(resource, request).Context(ctx).Do()
	}
	if err != nil {
		return nil, need{"resourcemanager." + collection + ".getIamPolicy", resource}.explain(ctx, err)
	}
	same := &iam.Policy{}
	for _, binding := range policy.Bindings {
		same.Bindings = append(same.Bindings, &iam.Binding{Role: binding.Role, Members: binding.Members, Condition: (*iam.Expr)(binding.Condition)})
	}
	return convert.Policy(resource, same), nil
}

func (l *live) parent(ctx context.Context, resource string) (string, error) {
	id, isProject := strings.CutPrefix(resource, "projects/")
	if !isProject {
		return l.folderParent.get(ctx, resource)
	}
	project, err := l.projects.get(ctx, id)
	if err != nil {
		return "", err
	}
	return project.Parent, nil
}

func (l *live) getFolderParent(ctx context.Context, name string) (string, error) {
	folder, err := l.resources.Folders.Get(name).Context(ctx).Do()
	if err != nil {
		return "", need{"resourcemanager.folders.get", name}.explain(ctx, err)
	}
	return folder.Parent, nil
}

func (l *live) grantsTokens(ctx context.Context, role string) (bool, error) {
	return l.roles.get(ctx, role)
}

func (l *live) getRole(ctx context.Context, name string) (bool, error) {
	// The path is the role's whole name, so this reads an organization's roles too.
	role, err := l.iam.Projects.Roles.Get(name).Context(ctx).Do()
	if call.HasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	owner, _, _ := strings.Cut(name, "/roles/")
	return err == nil && convert.GrantsTokens(role), need{"iam.roles.get", owner}.explain(ctx, err)
}
