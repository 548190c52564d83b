package digest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

func TestGaps(t *testing.T) {
	const kinds, checks = "kubernetes (namespaces, nodes, pods, events, jobs, statefulsets)", "disk-pool-incompatible, attach-limit"
	shop, edge := Place(sample.Shop), Place(sample.Edge)
	project := result.Place{Project: sample.Shop.Project}
	failed := func(p result.Place, source, reason string) result.Coverage {
		return result.Coverage{Place: p, Source: source, Status: result.Failed, Gap: true, Reason: reason}
	}
	skipped := func(p result.Place, check, reason string) result.Coverage {
		return result.Coverage{Place: p, Source: "check/" + check, Status: result.Skipped, Gap: true, Reason: reason}
	}
	named := func(p result.Place, address string) []result.Coverage {
		return sample.Unreachable(p, "dial "+address+": timeout", fmt.Sprintf("gcloud container clusters update %s --location=%s --project %s", p.Cluster, p.Location, p.Project))
	}
	tests := map[string]struct {
		rows []result.Coverage
		want []*Gap
	}{
		"an unknown subject is neither a check that did not run, nor the fault of a read": {
			[]result.Coverage{
				failed(sample.Shop, "kubernetes/events", "slow"),
				{Place: sample.Shop, Source: "check/identity-unbound", Subject: "ServiceAccount web/api", Status: result.Skipped, Gap: true, Reason: "a group"},
			},
			[]*Gap{
				{Reason: "slow", Places: []string{shop}, Unread: "kubernetes/events"},
				{Reason: "a group", Places: []string{shop + " (ServiceAccount web/api)"}},
			},
		},
		"nothing to read is no gap": {sample.Clean().Coverage, nil},
		"an unreachable cluster is one entry": {
			sample.Unreachable(sample.Edge, "no route", "add one"),
			[]*Gap{{Reason: "no route", Remedy: "add one", Places: []string{edge}, Unread: kinds, Skipped: checks}},
		},
		"so is one reason in many clusters": {
			slices.Concat(sample.Unreachable(sample.Edge, "no route", ""), sample.Unreachable(sample.Shop, "no route", "")),
			[]*Gap{{Reason: "no route", Places: []string{edge, shop}, Unread: kinds, Skipped: checks}},
		},
		"also when it names each cluster and its address": {
			slices.Concat(named(sample.Edge, "10.0.0.2:443"), named(sample.Shop, "gke-1f.us-central1.gke.goog")),
			[]*Gap{{
				Reason: "dial 10.0.0.2:443: timeout", Remedy: "gcloud container clusters update gateway --location=asia-east1 --project edge-prod",
				Example: edge, Places: []string{edge, shop}, Unread: kinds, Skipped: checks,
			}},
		},
		"a skipped check goes with the read that it names": {
			[]result.Coverage{failed(project, "compute/disks", "denied"), failed(sample.Shop, "kubernetes/events", "slow"), skipped(sample.Shop, "disk-missing", "needs compute/disks")},
			[]*Gap{
				{Reason: "denied", Places: []string{"project shop-prod"}, Unread: "compute/disks", Skipped: "disk-missing"},
				{Reason: "slow", Places: []string{shop}, Unread: "kubernetes/events"},
			},
		},
		"a list that a snapshot lacks does not explain a check that needs another": {
			[]result.Coverage{
				{Place: sample.Shop, Source: "kubernetes/ingresses", Status: result.Skipped, Gap: true, Reason: "none"},
				skipped(sample.Shop, "claim-stuck", "too old"),
			},
			[]*Gap{
				{Reason: "none", Places: []string{shop}, Unread: "kubernetes/ingresses"},
				{Reason: "too old", Places: []string{shop}, Skipped: "claim-stuck"},
			},
		},
		"a check that failed or was skipped by itself stands alone": {
			[]result.Coverage{failed(sample.Shop, "check/attach-limit", "bug"), skipped(sample.Shop, "disk-missing", "no list")},
			[]*Gap{{Reason: "bug", Places: []string{shop}, Skipped: "attach-limit"}, {Reason: "no list", Places: []string{shop}, Skipped: "disk-missing"}},
		},
		"new gaps come first, and a failed row is a gap even without the mark": {
			[]result.Coverage{failed(project, "compute/disks", "old"), {Source: "resourcemanager/projects", Subject: "folders/7", Status: result.Failed, Reason: "denied", New: true}},
			[]*Gap{
				{Reason: "denied", Places: []string{"folders/7"}, Unread: "resourcemanager/projects", New: true},
				{Reason: "old", Places: []string{"project shop-prod"}, Unread: "compute/disks"},
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, groupGaps(test.rows), cmpopts.IgnoreUnexported(Gap{})); diff != "" {
				t.Errorf("gaps (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRefusalsOfOneClusterAreOneGap(t *testing.T) {
	refused := func(place result.Place, kind string) result.Coverage {
		return result.Coverage{
			Place: place, Source: "kubernetes/" + kind, Status: result.Failed, Reason: "a permission is missing: container." + kind + ".list", Remedy: "Grant it.",
		}
	}
	var got []string
	for _, gap := range groupGaps([]result.Coverage{refused(sample.Shop, "nodes"), refused(sample.Shop, "pods"), refused(sample.Data, "jobs")}) {
		got = append(got, gap.Unread+"; "+gap.Reason)
	}
	if diff := cmp.Diff([]string{
		"kubernetes (nodes, pods); a permission is missing: container.nodes.list, container.pods.list",
		"kubernetes/jobs; a permission is missing: container.jobs.list",
	}, got); diff != "" {
		t.Errorf("gaps (-want +got):\n%s", diff)
	}
}
