package change

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// notePoliciesUnread names the changed NetworkPolicies that could cut off Workload Identity, where the live ones were not read.
// Policies add up, so one alone says nothing. A refusal of this read does not fail a run, and so would not fail the gate.
func (o *overlay) notePoliciesUnread(cluster *inventory.Cluster) {
	i := slices.IndexFunc(cluster.Reads, func(read inventory.Read) bool {
		return read.Source == inventory.NetworkPolicies && read.State == inventory.Unlisted
	})
	if i < 0 {
		return
	}
	for _, part := range o.parts {
		usesIdentity := func(account *corev1.ServiceAccount) bool {
			return account.Namespace == part.Namespace && inventory.AccountOf(account) != ""
		}
		if part.Kind == "NetworkPolicy" && slices.ContainsFunc(cluster.ServiceAccounts, usesIdentity) {
			o.unknown(part, "the namespace uses Workload Identity, and its other NetworkPolicies were not read", cluster.Reads[i].Remedy)
		}
	}
}
