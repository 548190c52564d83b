package deploy

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

type access struct {
	Always        []inventory.Source            `json:"always"`
	Planning      []inventory.Source            `json:"planning"`
	Groups        map[string][]inventory.Source `json:"groups"`
	AboveProjects []string                      `json:"above_projects"`
	Sources       map[inventory.Source]needs    `json:"sources"`
}

type needs struct {
	Permissions []string           `json:"permissions"`
	Rule        *rbacv1.PolicyRule `json:"rule"`
}

var anyOrder = cmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.SortSlices(func(a, b string) bool { return a < b }),
	cmpopts.SortSlices(func(a, b inventory.Source) bool { return a < b }),
}

func readAccess(t *testing.T) access {
	t.Helper()
	var a access
	if err := yaml.UnmarshalStrict([]byte(readText(t, "permissions.yaml")), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func sourcesWithout(t *testing.T, disabled ...string) []inventory.Source {
	t.Helper()
	auditor, err := audit.New(audit.Options{Disabled: disabled})
	if err != nil {
		t.Fatal(err)
	}
	return auditor.Sources()
}

func TestGroupsListWhatTheirChecksRead(t *testing.T) {
	a := readAccess(t)
	groups := slices.Sorted(maps.Keys(a.Groups))
	for i, group := range groups {
		want := sourcesWithout(t, slices.Concat(groups[:i], groups[i+1:])...)
		if diff := cmp.Diff(want, slices.Concat(a.Always, a.Groups[group]), anyOrder); diff != "" {
			t.Errorf("group %s (-code +permissions.yaml):\n%s", group, diff)
		}
	}
}

// ruleFor returns the rule that allows a Kubernetes source in place of its permission, and nil for any other.
func ruleFor(source inventory.Source) *rbacv1.PolicyRule {
	kind := kinds.Of(source)
	if kind == nil {
		return nil
	}
	rule := &rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{kind.Resource}, Verbs: []string{"list"}}
	if kind == kinds.IngressUID {
		rule.ResourceNames, rule.Verbs = []string{kinds.IngressUIDName}, []string{"get"}
	}
	return rule
}

func TestSourcesListWhatTheirReadsNeed(t *testing.T) {
	if diff := cmp.Diff(inventory.PlanningSources, readAccess(t).Planning); diff != "" {
		t.Errorf("planning (-code +permissions.yaml):\n%s", diff)
	}
	sources, want := append(sourcesWithout(t), inventory.PlanningSources...), map[inventory.Source]needs{}
	for _, kind := range kinds.All {
		sources = append(sources, kind.Source)
	}
	for _, source := range sources {
		want[source] = needs{Permissions: gcp.Permissions(source), Rule: ruleFor(source)}
	}
	if diff := cmp.Diff(want, readAccess(t).Sources, anyOrder); diff != "" {
		t.Errorf("(-code +permissions.yaml):\n%s", diff)
	}
}

func TestPermissionsOnlyReadAndFitTheirRole(t *testing.T) {
	reads := regexp.MustCompile(`\.(get|list|getIamPolicy|connect)$`)
	sensitive := regexp.MustCompile(`(?i)secret|keys|logs`)
	hierarchy := regexp.MustCompile(`^resourcemanager\.(folders\.|organizations\.|projects\.list$)`)
	a := readAccess(t)
	above := map[string]bool{}
	for _, source := range a.Sources {
		for _, permission := range source.Permissions {
			if !reads.MatchString(permission) || sensitive.MatchString(permission) {
				t.Errorf("%s is more than the docs promise", permission)
			}
			if hierarchy.MatchString(permission) {
				above[permission] = true
			}
		}
	}
	if diff := cmp.Diff(slices.Collect(maps.Keys(above)), a.AboveProjects, anyOrder); diff != "" {
		t.Errorf("above_projects (-want +got):\n%s", diff)
	}
}

func TestTheClusterRoleAllowsWhatIsReadAndNoMore(t *testing.T) {
	var role rbacv1.ClusterRole
	if err := yaml.UnmarshalStrict([]byte(readText(t, "clusterrole.yaml")), &role); err != nil {
		t.Fatal(err)
	}
	var want, got []string
	for _, kind := range kinds.All {
		want = append(want, ruleFor(kind.Source).String())
	}
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			rule.Resources = []string{resource}
			got = append(got, rule.String())
		}
	}
	if diff := cmp.Diff(want, got, anyOrder); diff != "" {
		t.Errorf("(-code +clusterrole.yaml):\n%s", diff)
	}
}
