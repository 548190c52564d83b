package change

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func TestAPolicyBesideUnreadOnesIsUnknown(t *testing.T) {
	for _, test := range []struct {
		namespace string
		read      inventory.State
		unknowns  int
	}{{"shop", inventory.Unlisted, 1}, {"shop", inventory.Complete, 0}, {"other", inventory.Unlisted, 0}} {
		cluster := &inventory.Cluster{Reads: inventory.Reads{{Source: inventory.NetworkPolicies, State: test.read}}}
		cluster.ServiceAccounts = []*corev1.ServiceAccount{{ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "web", Annotations: map[string]string{inventory.AccountAnnotation: "web@shop.iam.gserviceaccount.com"},
		}}}
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: "deny"}}
		edits := &Edits{Parts: []*Edit{{Ref: refOf("NetworkPolicy", policy), Action: Put{Object: policy}}}}
		if _, trace := edits.apply(cluster, edits.Parts); len(trace.Unknowns) != test.unknowns {
			t.Errorf("in %s with the policies %s: unknowns = %v, want %d", test.namespace, test.read, trace.Unknowns, test.unknowns)
		}
	}
}

func TestDeletingAWorkloadOfAKindThatWasNotReadIsUnknown(t *testing.T) {
	for read, unknowns := range map[inventory.State]int{inventory.Unlisted: 1, inventory.Complete: 0} {
		cluster := &inventory.Cluster{Reads: inventory.Reads{{Source: inventory.StatefulSets, State: read}}}
		edits := &Edits{Parts: []*Edit{{Ref: Ref{Kind: "StatefulSet", Namespace: "db", Name: "pg"}, Action: Delete{}}}}
		if _, trace := edits.apply(cluster, edits.Parts); len(trace.Unknowns) != unknowns {
			t.Errorf("with the StatefulSets %s: unknowns = %v, want %d", read, trace.Unknowns, unknowns)
		}
	}
}
