package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var identityUnbound = &Check{
	ID: "identity-unbound", Group: identity, Title: "A service account cannot act as the Google account that it names",
	Doc: "Workload Identity is broken: the Google service account that a ServiceAccount names is missing or disabled, or no grant on it " +
		"or above it covers the ServiceAccount. A conditional grant, a group, an unresolved custom role or an unread account or project " +
		"policy leaves it unknown. The finding says if folder or organization policies went unread. Deny policies are not read.",
	Severity: "high when a pod uses it; else low",
	Requires: sources{inventory.ServiceAccounts, inventory.Pods}, Uses: sources{inventory.Accounts, inventory.Nodes},
	Objects: findUnbound,
}

type accountName struct{ namespace, name string }

func accountOf(namespace string, spec *corev1.PodSpec) accountName {
	return accountName{namespace, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")}
}

func findUnbound(p *ObjectPass) {
	users := map[accountName][]*corev1.Pod{}
	for _, pod := range p.Pods {
		if name := accountOf(pod.Namespace, &pod.Spec); !workload.Finished(pod) {
			users[name] = append(users[name], pod)
		}
	}
	reach := map[string]*result.NodeIdentity{}
	for _, object := range p.ServiceAccounts {
		email := inventory.AccountOf(object)
		if email == "" {
			continue
		}
		pods := users[accountName{object.Namespace, object.Name}]
		account := cmp.Or(p.Accounts[email], &inventory.Account{Email: email})
		f, answer := judgeAccount(p, object, account)
		switch {
		case answer == table.No && len(pods) > 0:
			f.Severity, f.Evidence = result.High, append(f.Evidence, fmt.Sprintf("Pod %s uses it.", pods[0].Name))
			// A grant may lie in a policy that was not read, so that is no proof of an outage.
			f.BrokenNow = account.Missing || account.Disabled || account.InheritedRead
			p.report(f)
		case answer == table.No:
			p.report(f)
		case answer == table.Unknown:
			grantUnknown(p, f, account)
		}
		if p.WantIdentities && answer != table.No {
			noteReach(reach, pods, email, answer)
		}
	}
	for _, object := range p.Nodes {
		if identity := reach[object.Name]; identity != nil {
			identity.Place, identity.NodePool = p.Place, p.Node(object.Name).Target().Pool
			identity.Accounts, identity.Unverified = distinct(identity.Accounts), distinct(identity.Unverified)
			p.Identities = append(p.Identities, *identity)
		}
	}
}

// grantUnknown says why a grant was neither found nor ruled out.
func grantUnknown(p *ObjectPass, f result.Finding, account *inventory.Account) {
	const try = "Ask the metadata server for a token from one of its pods."
	switch {
	case !account.Found || account.Policy == nil || account.ProjectPolicy == nil || inheritedFailed(p.Reads):
		p.unknownUnlessGap(inventory.Accounts, f, "the Google service account, or a policy on or above it, was not read", try)
	case p.GKE == nil || p.GKE.WorkloadPool == "":
		p.unknown(f, "no workload pool is known for the cluster, so there is no grant to look for",
			"Turn on Workload Identity, or remove the annotation.")
	default:
		p.unknown(f, "the only grants that may let it act as its Google service account are "+
			"conditional, to a group, or through a role that could not be resolved", try)
	}
}

// noteReach records that whoever takes over one of the pods' nodes can act as the account.
func noteReach(reach map[string]*result.NodeIdentity, pods []*corev1.Pod, email string, answer table.Answer) {
	for _, pod := range pods {
		node := pod.Spec.NodeName
		if reach[node] == nil {
			reach[node] = &result.NodeIdentity{Node: node, Accounts: []string{}}
		}
		if answer == table.Yes {
			reach[node].Accounts = append(reach[node].Accounts, email)
		} else {
			reach[node].Unverified = append(reach[node].Unverified, email)
		}
	}
}

func judgeAccount(p *ObjectPass, object *corev1.ServiceAccount, account *inventory.Account) (result.Finding, table.Answer) {
	f := result.Finding{Kind: "ServiceAccount", Namespace: object.Namespace, Name: object.Name, Severity: result.Low}
	names := fmt.Sprintf("ServiceAccount %s/%s names %s", object.Namespace, object.Name, account.Email)
	drop := result.Fix{
		Title:    "Remove the annotation, if its roles are granted straight to the Kubernetes account",
		Commands: []string{p.Kubectl(object.Namespace, "annotate", "serviceaccount", shell.Name(object.Name), inventory.AccountAnnotation+"-")},
	}
	iam := func(verb string, args ...string) []string {
		if account.Project != "" { // Otherwise the email says which project.
			args = append([]string{"--project=" + account.Project}, args...)
		}
		return []string{shell.Gcloud(append([]string{"iam", "service-accounts", verb}, args...)...)}
	}
	who := principal{ServiceAccount: object, cluster: p.Cluster.Key, pool: cmp.Or(p.GKE, &inventory.GKE{}).WorkloadPool}
	if who.pool == p.Project.ID+".svc.id.goog" {
		who.number = p.Project.Number
	}
	grant := iam("add-iam-policy-binding", shell.Name(account.Email), "--role=roles/iam.workloadIdentityUser", "--member="+who.member())
	switch {
	case account.Missing:
		f.Summary, f.Evidence = names+", which does not exist.", []string{"IAM has no such service account."}
		f.Fixes = []result.Fix{{
			Title: "Correct the annotation", Notes: []string{"Set ACCOUNT to the email of the Google service account that was meant."},
			Commands: []string{p.Kubectl(object.Namespace, "annotate", "--overwrite", "serviceaccount", shell.Name(object.Name)) +
				` "` + inventory.AccountAnnotation + `=${ACCOUNT:?}"`},
		}}
		name, domain, _ := strings.Cut(account.Email, "@")
		if project, own := strings.CutSuffix(domain, ".iam.gserviceaccount.com"); own && who.pool != "" {
			f.Fixes = append(f.Fixes, result.Fix{
				Title: "Create the account", Notes: []string{"It starts with no roles, even if a deleted one had its name."},
				Commands: append([]string{shell.Gcloud("iam", "service-accounts", "create", shell.Name(name), "--project="+project)}, grant...),
			})
		}
		f.Fixes = append(f.Fixes, drop)
		return f, table.No
	case account.Disabled:
		f.Summary, f.Evidence = names+", which is disabled.", []string{"IAM gives no tokens for a disabled account."}
		f.Fixes = []result.Fix{{Title: "Find out why it was disabled, then enable it", Commands: iam("enable", shell.Name(account.Email))}, drop}
		return f, table.No
	case who.pool == "":
		return f, table.Unknown // Without a workload pool there is no member to look for. identity-bypassed speaks for such a cluster.
	}
	f.Summary = fmt.Sprintf("Workload Identity is broken: %s does not grant roles/iam.workloadIdentityUser to %s/%s.",
		account.Email, object.Namespace, object.Name)
	f.Evidence = []string{fmt.Sprintf("Neither the account's policy nor its project's lets %s get its tokens.", who.member())}
	if !account.InheritedRead {
		f.Summary = strings.Replace(f.Summary, "is broken", "may be broken", 1)
		f.Evidence = append(f.Evidence, "The folder and organization policies were not read, and a grant there would make this a false alarm.")
	}
	f.Fixes = []result.Fix{{
		Title: "Let it act as the account", Notes: []string{"A grant can take about 7 minutes to take effect."},
		Commands: grant,
	}, drop}
	answer := who.mayActAs(account)
	// An account that was not read may be disabled, whatever its policies grant.
	if answer == table.No && !account.InheritedRead && inheritedFailed(p.Reads) || answer == table.Yes && !account.Found {
		answer = table.Unknown
	}
	return f, answer
}

// inheritedFailed tells a folder's or organization's policy that failed to load from one that may not be read.
func inheritedFailed(reads inventory.Reads) bool {
	return slices.ContainsFunc(reads, func(read inventory.Read) bool {
		return read.Source == inventory.Accounts && read.State == inventory.Failed && !strings.Contains(read.Subject, "@")
	})
}
