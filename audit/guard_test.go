package audit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// guardable is a cluster with both kinds of pool that can run a guard.
func guardable(w *world) {
	w.API.CurrentMasterVersion, w.allChecks = "1.36.1-gke.1", true
	w.mixed()
}

func (w *world) guard(t *testing.T, engine string) (string, error) {
	t.Helper()
	guards, _ := w.records(t, nil).Guards(engine)
	return guards[0].YAML, guards[0].Err
}

// install prints the guard, and adds its objects after an edit of its text.
func (w *world) install(t *testing.T, engine string, edits ...string) {
	t.Helper()
	text, err := w.guard(t, engine)
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.NewReplacer(edits...).Replace(text)
	if len(edits) > 0 && edited == text {
		t.Fatalf("nothing to edit in:\n%s", text)
	}
	for _, document := range strings.Split(edited, "\n---\n")[1:] {
		object := new(unstructured.Unstructured)
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			t.Fatal(err)
		}
		w.Add(object)
	}
}

func TestTheAuditCountsWhatAGuardProvablyDoes(t *testing.T) {
	const exposed, outdated = "disk-pool-incompatible data-pg-0 high new", "guard-outdated main "
	guarded := func(engine string, then func(*world, *fleet.Workload), edits ...string) func(*world) {
		return func(w *world) {
			guardable(w)
			pg := w.pg()
			if w.install(t, engine, edits...); then != nil {
				then(w, pg)
			}
		}
	}
	play(t, []scenario{
		{"no guard", both(guardable, func(w *world) { w.pg() }), want(exposed, "class-unguarded main low new")},
		{"a guard", guarded("", nil), nil},
		{"Kyverno's", guarded("kyverno", nil), nil},
		{"it fails closed", guarded("", nil, "failurePolicy: Ignore", "failurePolicy: Fail"), nil},
		{"it is not bound", guarded("", nil, "policyName: fleetaudit-guard-pods-1", "policyName: other"), want(exposed, outdated+"medium")},
		{"its binding is narrowed", guarded("", nil, "policyName: fleetaudit-guard-pods-1",
			"policyName: fleetaudit-guard-pods-1\n  matchResources: {objectSelector: {matchLabels: {a: b}}}"), want(exposed, outdated+"medium")},
		{"its logic is edited", guarded("", nil, `"NotIn"`, `"In"`), want(exposed, outdated+"medium")},
		{"a series is taken off its list", guarded("", nil, `"n4", `, ""), want(exposed, outdated+"low")},
		{"it is not read", guarded("", func(w *world, _ *fleet.Workload) {
			w.failed = []inventory.Source{inventory.PolicyBindings}
			w.edit = func(c *inventory.Cluster) {
				c.PolicyBindings, c.Reads = nil, append(c.Reads, inventory.Read{Source: inventory.PolicyBindings, State: inventory.Failed})
			}
		}), want(exposed)},
		{"a claim comes later", guarded("", func(w *world, _ *fleet.Workload) { w.StatefulSet("db", "kv", "pd-ssd") }),
			want("disk-pool-incompatible data-kv-0 high new", outdated+"low")},
		{"a replica is still to come", guarded("", func(_ *world, pg *fleet.Workload) { setReplicas(pg, 3) }), nil},
		{"a series comes later", guarded("", func(w *world, _ *fleet.Workload) { w.Pool("newer", "c4d-standard-4", 1) }), nil},
		{"a pod waits on the wrong node", guarded("", func(w *world, pg *fleet.Workload) { pg.StuckOn(w.Pools[1].Nodes[0]) }),
			want("disk-attach-rejected data-pg-0 critical new")},
		{"only wrong machines take it", guarded("", func(_ *world, pg *fleet.Workload) { pg.Spec.NodeSelector = map[string]string{family: "n4"} }),
			want("disk-pool-incompatible data-pg-0 critical new")},
		{"its namespace exempts it", guarded("", func(w *world, _ *fleet.Workload) {
			w.Namespace("db").Annotations = map[string]string{inventory.MovedClaimsAnnotation: "other,data-pg-0"}
		}), want(exposed)},
		{"the claim is made again with another type", guarded("", func(_ *world, pg *fleet.Workload) {
			pg.Volumes[0].Disk.Type = strings.Replace(pg.Volumes[0].Disk.Type, "pd-ssd", "hyperdisk-balanced", 1)
		}), want("disk-pool-incompatible data-pg-0 critical old", outdated+"high")},
		{"an operator's pod outlives the guard", both(guardable, func(w *world) {
			pod := w.BarePod("db", "pg-1", w.Volume("db", "data-pg-0", "pd-ssd").Claim.Name).RunOn(w.Pools[0].Nodes[0])
			pod.Annotations = map[string]string{inventory.KeptOffAnnotation + "-1": "c4,n4"}
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: family, Operator: corev1.NodeSelectorOpNotIn, Values: []string{"c4", "n4"}},
				}}},
			}}}
		}), want(exposed, "class-unguarded main low new")},
	})
}

func setReplicas(w *fleet.Workload, replicas int) {
	if err := json.Unmarshal(fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), w.Object); err != nil {
		panic(err)
	}
}

func TestAGuardSaysWhatItLeavesOut(t *testing.T) {
	w := newWorld()
	guardable(w)
	w.pg().Spec.NodeSelector = map[string]string{"cloud.google.com/compute-class": "fast"}
	w.Volume("ml", "home", "pd-ssd")
	w.Namespace("ml").Labels = map[string]string{"cloud.google.com/default-compute-class": "fast"}
	w.Volume("db", "logs", "hyperdisk-extreme")
	own := w.Volume("db", "fitted", "pd-ssd").PV.Spec.NodeAffinity.Required.NodeSelectorTerms
	own[0].MatchExpressions = append(own[0].MatchExpressions, corev1.NodeSelectorRequirement{Key: family, Operator: "In", Values: []string{"n2"}})
	text, err := w.guard(t, "")
	header, policies, _ := strings.Cut(text, "\n---\n")
	for _, said := range []string{"StatefulSet db/pg, with claim data-pg-0", "ml/home", "hyperdisk-extreme on ", "delete mutatingadmissionpolicybindings"} {
		if !strings.Contains(header, said) {
			t.Errorf("the header lacks %q (%v):\n%s", said, err, header)
		}
	}
	if !strings.Contains(policies, `"db/logs": "hyperdisk-extreme"`) || strings.Contains(policies, "ml/home") || strings.Contains(text, "fitted") {
		t.Errorf("the wrong claims are listed:\n%s", text)
	}
}

func TestWhichGuardAClusterGets(t *testing.T) {
	for name, test := range map[string]struct {
		build       func(*world)
		says, lacks string
	}{
		"1.36": {guardable, "admissionregistration.k8s.io/v1\n", "kyverno"},
		"1.35 with the beta API": {func(w *world) {
			w.API.EnableK8sBetaApis = &container.K8sBetaAPIConfig{EnabledApis: []string{"admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies"}}
		}, "admissionregistration.k8s.io/v1beta1\n", "kyverno"},
		"1.35 with Kyverno": {func(w *world) { w.Deployment("kyverno", "kyverno-admission-controller") }, "policies.kyverno.io/v1\n", "Binding"},
		"Autopilot":         {both(guardable, func(w *world) { w.API.Autopilot = &container.Autopilot{Enabled: true} }), "- pods", "- persistentvolumes"},
	} {
		w := newWorld()
		test.build(w)
		w.pg()
		if text, err := w.guard(t, ""); !strings.Contains(text, test.says) || strings.Contains(text, test.lacks) {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
	w := newWorld()
	w.mixed()
	w.pg()
	if _, err := w.guard(t, ""); !errors.Is(err, audit.ErrNoEngine) || !strings.Contains(err.Error(), "--node-taints=series=n4:NoSchedule") {
		t.Errorf("with neither: %v", err)
	}
	w.API.CurrentMasterVersion, w.failed = "1.36.1-gke.1", []inventory.Source{inventory.Claims}
	if text, err := w.guard(t, ""); err == nil || text != "" {
		t.Errorf("without the claims, it prints:\n%s", text)
	}
}

func TestOneMoreClaimIsASmallDiff(t *testing.T) {
	w := newWorld()
	guardable(w)
	for i := range 6000 {
		w.Volume("notebooks", fmt.Sprintf("claim-user%04d", i), "pd-balanced")
	}
	before, _ := w.guard(t, "")
	w.Volume("notebooks", "claim-admin", "pd-balanced")
	after, _ := w.guard(t, "")
	was, is := strings.Split(before, "\n"), strings.Split(after, "\n")
	slices.Sort(was)
	added := slices.DeleteFunc(slices.Clone(is), func(line string) bool {
		_, found := slices.BinarySearch(was, line)
		return found
	})
	if len(is) != len(was)+1 || len(added) != 2 || strings.Count(after, "claim-user") != 6000 {
		t.Errorf("%d lines became %d, and these are new: %q", len(was), len(is), added)
	}
}

func TestAPlanLeadsWithTheGuard(t *testing.T) {
	w := newWorld()
	w.API.CurrentMasterVersion, w.plan = "1.36.1-gke.1", &change.MachineTypes{To: "n4"}
	w.Pool("old", "n2-standard-4", 1)
	w.pg()
	steps := strings.Join(w.audit(t).Result.Plan.Clusters[0].Steps, "\n")
	if !strings.HasPrefix(steps, "Apply the guard") || strings.Contains(steps, "Pin StatefulSet") {
		t.Errorf("the steps:\n%s", steps)
	}
	w.install(t, "")
	if steps = strings.Join(w.audit(t).Result.Plan.Clusters[0].Steps, "\n"); !strings.HasPrefix(steps, "Create pool") || !strings.Contains(steps, "runbook") {
		t.Errorf("with the guard in place:\n%s", steps)
	}
}

func TestAClusterThatCanRunNoGuardIsNamedInANotice(t *testing.T) {
	w := newWorld()
	w.allChecks = true
	w.mixed()
	selecting(family, "n2")(w.pg().Spec)
	if r := w.audit(t).Result; len(r.Findings) > 0 || len(r.Notices) != 1 || !strings.Contains(r.Notices[0], "shop/us-central1/main") {
		t.Errorf("findings = %+v, notices = %q", r.Findings, r.Notices)
	}
}
