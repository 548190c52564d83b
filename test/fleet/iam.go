package fleet

import (
	"strconv"

	crm "google.golang.org/api/cloudresourcemanager/v3"
	iam "google.golang.org/api/iam/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadIdentityUser is the role that lets a ServiceAccount act as a Google service account.
const WorkloadIdentityUser = "roles/iam.workloadIdentityUser"

const policyEtag = "ACAB"

// Account is a Google service account.
type Account struct {
	Email  string
	API    *iam.ServiceAccount
	Policy *iam.Policy
}

// Account returns NAME@PROJECT.iam.gserviceaccount.com, creating it with an empty policy if it is new.
func (p *Project) Account(name string) *Account {
	email := name + "@" + p.ID + ".iam.gserviceaccount.com"
	if account := find(p.Accounts, func(a *Account) bool { return a.Email == email }); account != nil {
		return account
	}
	account := &Account{
		Email: email,
		API: &iam.ServiceAccount{
			Name:        "projects/" + p.ID + "/serviceAccounts/" + email,
			ProjectId:   p.ID,
			Email:       email,
			DisplayName: name,
			UniqueId:    "10" + strconv.FormatUint(numericID(email), 10),
		},
		Policy: &iam.Policy{Version: 1, Etag: policyEtag},
	}
	p.Accounts = append(p.Accounts, account)
	return account
}

// RemoveAccount deletes a Google service account.
func (p *Project) RemoveAccount(account *Account) { p.Accounts = without(p.Accounts, account) }

// Grant adds a binding to the account's own policy.
func (a *Account) Grant(role, member string) *iam.Binding {
	binding := &iam.Binding{Role: role, Members: []string{member}}
	a.Policy.Bindings = append(a.Policy.Bindings, binding)
	return binding
}

// Grant adds a binding to the project's policy.
func (p *Project) Grant(role, member string) *crm.Binding { return grant(p.Policy, role, member) }

// Grant adds a binding to the folder's or organization's policy.
func (d *Folder) Grant(role, member string) *crm.Binding { return grant(d.Policy, role, member) }

func grant(policy *crm.Policy, role, member string) *crm.Binding {
	binding := &crm.Binding{Role: role, Members: []string{member}}
	policy.Bindings = append(policy.Bindings, binding)
	return binding
}

// Role adds a custom role named projects/ID/roles/ROLE or organizations/N/roles/ROLE.
func (f *Fleet) Role(name string, permissions ...string) *iam.Role {
	role := &iam.Role{Name: name, IncludedPermissions: permissions, Stage: "GA", Etag: policyEtag}
	f.Roles = append(f.Roles, role)
	return role
}

// ServiceAccount adds a Kubernetes ServiceAccount that names googleEmail, unless that is empty.
// It grants nothing: see Member.
func (c *Cluster) ServiceAccount(namespace, name, googleEmail string) *corev1.ServiceAccount {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if googleEmail != "" {
		account.Annotations = map[string]string{"iam.gke.io/gcp-service-account": googleEmail}
	}
	c.Add(account)
	return account
}

// Member returns the IAM member that stands for a Kubernetes ServiceAccount.
func (c *Cluster) Member(namespace, name string) string {
	return "serviceAccount:" + c.Project.ID + ".svc.id.goog[" + namespace + "/" + name + "]"
}
