package gcp_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
)

func TestScope(t *testing.T) {
	s := newShop(t)
	deep := s.fleet.Folder("2").Folder("3")
	deep.Project("pay").Cluster("ledger", "us-east1")
	deep.Project("pay-sandbox").Cluster("toy", "us-east1")
	deep.Project("gone").RequestDeletion()
	s.fleet.Project("loose").Cluster("edge", "us-east1-b")
	s.google.SetPageSize(1)
	list := strings.Fields
	for name, test := range map[string]struct {
		options            gcp.Options
		projects, clusters string
		failures           []string
	}{
		"an organization":      {options: gcp.Options{Organizations: list("1")}, projects: "pay pay-sandbox shop", clusters: "ledger main toy"},
		"a folder":             {options: gcp.Options{Folders: list("folders/3")}, projects: "pay pay-sandbox", clusters: "ledger toy"},
		"a project four times": {options: gcp.Options{Projects: list("shop shop " + s.Project.Number()), Folders: list("2"), ExcludeProjects: list("pay*")}, projects: "shop", clusters: "main"},
		"one being deleted":    {options: gcp.Options{Projects: list("gone loose")}, projects: "loose", clusters: "edge"},
		"project patterns":     {options: gcp.Options{Folders: list("2"), IncludeProjects: list("pay*"), ExcludeProjects: list("*-sandbox")}, projects: "pay", clusters: "ledger"},
		"cluster patterns":     {options: gcp.Options{Folders: list("2"), ExcludeClusters: list("pay/*/* t?y")}, projects: "pay pay-sandbox shop", clusters: "main"},
		"a mistyped cluster": {
			gcp.Options{Clusters: list("mian")}, "shop", "", []string{"container/clusters mian: no cluster of this name was found in scope"},
		},
		"a mistyped namespace": {
			gcp.Options{Namespaces: list("db bd")}, "shop", "main", []string{"kubernetes/namespaces bd: no namespace of this name was found in scope"},
		},
		"a folder out of reach": {
			gcp.Options{Folders: list("3 9")}, "pay pay-sandbox", "ledger toy",
			[]string{"resourcemanager/projects folders/9: a permission is missing: resourcemanager.projects.list"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s.google.ResetRequests()
			w := s.read(t, test.options)
			got := [][]string{w.Scope.Projects, slices.Sorted(maps.Keys(w.Clusters)), w.failures()}
			if diff := cmp.Diff([][]string{list(test.projects), list(test.clusters), test.failures}, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("projects, clusters and failures (-want +got):\n%s", diff)
			}
			if lists := s.count(of(inventory.Clusters)); lists != len(w.Scope.Projects) {
				t.Errorf("%d lists of clusters for %d projects", lists, len(w.Scope.Projects))
			}
		})
	}
}

func TestADisabledAPIIsEmptyOnlyWhereThereIsNothingToAudit(t *testing.T) {
	s := newShop(t)
	s.fleet.Project("bare")
	s.google.Disable("bare", double.Container, double.Compute)
	s.google.Disable("shop", double.Compute)
	w := s.read(t, gcp.Options{Projects: []string{"bare", "shop"}, Sources: []inventory.Source{inventory.Disks}})
	if reads := w.Projects["bare"].Reads; readOf(reads, inventory.Clusters).State != inventory.Empty || readOf(reads, inventory.Disks).State != inventory.Empty {
		t.Errorf("bare: %+v", reads)
	}
	if diff := cmp.Diff([]string{"compute/disks: compute.googleapis.com is disabled in project " + s.Project.Number()}, w.failures()); diff != "" {
		t.Error(diff)
	}
}

func TestAnAPIThatIsOffInTheAuditorsOwnProjectIsAGap(t *testing.T) {
	s := newShop(t)
	refusing := answering(t, 403, `{"error": {"details": [{"reason": "SERVICE_DISABLED", "metadata": {"consumer": "projects/77", "service": "container.googleapis.com"}}]}}`)
	w := s.read(t, gcp.Options{Endpoints: gcp.Endpoints{Container: refusing}})
	if diff := cmp.Diff([]string{"container/clusters: container.googleapis.com is disabled in project 77"}, w.failures()); diff != "" {
		t.Error(diff)
	}
}

func TestANamedProjectNeedsNoResourceManager(t *testing.T) {
	s := newShop(t)
	s.google.Deny("", "resourcemanager.projects.get")
	if w := s.read(t, gcp.Options{}); w.failures() != nil || len(w.Clusters["main"].Pods) != 1 {
		t.Errorf("failures: %q", w.failures())
	}
}
