package audit_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// policed gives a Deployment with a working Workload Identity one policy for each spec, laid over one that denies all egress.
func policed(t *testing.T, specs ...string) func(*world) {
	return both(granted(fleet.WorkloadIdentityUser, apiMember), func(w *world) {
		for i, spec := range specs {
			if err := yaml.UnmarshalStrict([]byte(spec), &w.DenyEgress("web", string(rune('a'+i))).Spec); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// reading has the sources' reads edited, as if the reader had found them so.
func reading(build func(*world), edit func(*inventory.Read), sources ...inventory.Source) func(*world) {
	return both(build, func(w *world) {
		w.edit = func(c *inventory.Cluster) {
			for i := range c.Reads {
				if slices.Contains(sources, c.Reads[i].Source) {
					edit(&c.Reads[i])
				}
			}
		}
	})
}

func savedByVersion1(read *inventory.Read) { read.Revision = 1 }
func notGranted(read *inventory.Read)      { read.State = inventory.Unlisted }

func TestIdentityBlocked(t *testing.T) {
	allowing := func(block, ports string) func(*world) {
		return policed(t, `{egress: [{to: [{ipBlock: {`+block+`}}], ports: [`+ports+`]}]}`)
	}
	plain := func(build func(*world)) func(*world) {
		return both(build, func(w *world) { w.API.NetworkConfig.DatapathProvider = "" })
	}
	calico := func(build func(*world)) func(*world) {
		return both(plain(build), func(w *world) { w.API.NetworkPolicy = &container.NetworkPolicy{Enabled: true} })
	}
	const direct, redirected = "cidr: 169.254.169.254/32", "cidr: 169.254.169.252/32"
	denied, blocked := policed(t, "{}"), want("identity-blocked api high")
	editing := func(edit func(*corev1.PodSpec)) func(*world) {
		return both(identified(func(_ *world, account *fleet.Account, api *fleet.Workload) {
			account.Grant(fleet.WorkloadIdentityUser, apiMember)
			edit(api.Spec)
		}), func(w *world) { w.DenyEgress("web", "all") })
	}
	play(t, []scenario{
		{"no egress", denied, blocked},
		{"nothing enforces it", plain(denied), nil},
		{"all egress", policed(t, "{egress: [{}]}"), nil},
		{"a second policy allows it", policed(t, "{}", "{podSelector: {matchLabels: {app: api}}, egress: [{ports: [{port: 80}]}]}"), nil},
		{"a second policy allows it for others", policed(t, "{}", "{podSelector: {matchLabels: {app: other}}, egress: [{}]}"), blocked},
		{"it selects others", policed(t, "{podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [api]}]}}"), nil},
		{"it selects by a label that only pods have", policed(t, "{}",
			"{podSelector: {matchExpressions: [{key: pod-template-hash, operator: Exists}]}, egress: [{}]}"), nil},
		{"its template has lost the label that lets it out", both(
			policed(t, "{}", "{podSelector: {matchLabels: {metadata: allowed}}, egress: [{}]}"), func(w *world) {
				old := map[string]string{"app": "api", "metadata": "allowed"}
				fleet.All[*corev1.Pod](w.Cluster)[0].Labels, fleet.All[*appsv1.ReplicaSet](w.Cluster)[0].Spec.Template.Labels = old, old
			}), blocked},
		{"in another namespace", both(policed(t), func(w *world) { w.DenyEgress("other", "all") }), nil},
		{"ingress only", policed(t, "{policyTypes: [Ingress]}"), nil},
		{"no types and no rules", policed(t, "{policyTypes: []}"), nil},
		{"no types, and a rule", policed(t, "{policyTypes: [], egress: [{ports: [{port: 443}]}]}"), blocked},
		{"every pod", policed(t, "{egress: [{to: [{namespaceSelector: {}}]}]}"), blocked},
		{"everywhere", allowing("cidr: 0.0.0.0/0", ""), nil},
		{"except private ranges", allowing("cidr: 0.0.0.0/0, except: [10.0.0.0/8]", ""), nil},
		{"except link-local", allowing("cidr: 0.0.0.0/0, except: [169.254.0.0/16]", ""), blocked},
		{"all of IPv6", allowing(`cidr: "::/0"`, ""), blocked},
		{"Dataplane V2's address", allowing(direct, "{port: 80}"), nil},
		{"only for DNS", allowing(direct, "{port: 53}, {protocol: UDP}"), blocked},
		{"a range of ports", allowing(direct, "{port: 1, endPort: 1024}"), nil},
		{"a named port", allowing(direct, "{port: http}"), blocked},
		{"Calico's address on Dataplane V2", allowing(redirected, "{port: 988}"), blocked},
		{"Calico's address", calico(allowing(redirected, "{port: 988}")), nil},
		{"Dataplane V2's address on Calico", calico(allowing(direct, "{port: 80}")), blocked},
		{"Calico never sees the excepted address", calico(allowing("cidr: 0.0.0.0/0, except: [169.254.169.254/32]", "")), nil},
		{"no Google account", editing(func(spec *corev1.PodSpec) { spec.ServiceAccountName = "plain" }), nil},
		{"the host network", editing(func(spec *corev1.PodSpec) { spec.HostNetwork = true }), want("identity-bypassed api high")},
		{"no metadata server to reach", both(denied, func(w *world) { w.API.NodePools[0].Config.WorkloadMetadataConfig = nil }),
			want("identity-bypassed api high p")},
		{"known only by its agent", withoutGKE(both(denied, func(w *world) { w.DaemonSet("kube-system", "anetd") })), blocked},
		{"policies unread", without(denied, inventory.NetworkPolicies), nil},
	})
	for name, build := range map[string]func(*world){
		"an old snapshot":   reading(denied, savedByVersion1, inventory.Pods),
		"some are not read": reading(denied, notGranted, inventory.NetworkPolicies),
		"no cluster config": withoutGKE(denied),
	} {
		if r := audited(t, build); len(r.Findings) > 0 || gapOf(r, "identity-blocked") == "" || !r.Run.Complete {
			t.Errorf("%s: want a gap in a complete run, got %+v and %+v", name, r.Findings, r.Coverage)
		}
	}
}

func TestTheAllowingPolicyEndsTheBlockAndIsolatesNoOtherPod(t *testing.T) {
	build := policed(t, "{podSelector: {matchExpressions: [{key: trusted, operator: DoesNotExist}]}}")
	var policy networkingv1.NetworkPolicy
	if err := yaml.UnmarshalStrict([]byte(only(t, audited(t, build), "identity-blocked").Fixes[0].YAML), &policy); err != nil {
		t.Fatal(err)
	}
	if got := policy.Spec.PodSelector; got.MatchLabels["app"] != "api" || len(got.MatchExpressions) != 1 {
		t.Errorf("it selects %v, want the workload's pods among those of the blocking policy", got)
	}
	if got := audited(t, both(build, func(w *world) { w.Add(&policy) })).Findings; len(got) > 0 {
		t.Errorf("after the fix: %+v", got)
	}
}

const inTwoGroups = "googleapi: Error 400: INSTANCE_IN_MULTIPLE_LOAD_BALANCED_IGS - Validation failed for instance 'x'"

func unsynced(message string, edit func(*world, *corev1.Service, *corev1.Event)) func(*world) {
	return func(w *world) {
		w.Pool("p", "e2-standard-4", 1)
		service := w.InternalService("web", "gateway")
		if event := w.FailService(service, message); edit != nil {
			edit(w, service, event)
		}
	}
}

func TestLoadBalancerWithoutAnAddress(t *testing.T) {
	service := func(edit func(*corev1.Service)) func(*world) {
		return unsynced(inTwoGroups, func(_ *world, s *corev1.Service, _ *corev1.Event) { edit(s) })
	}
	class := func(name string) func(*world) {
		return service(func(s *corev1.Service) { s.Spec.LoadBalancerClass = &name })
	}
	stuck, notReady := unsynced(inTwoGroups, nil), want("ilb-not-ready gateway high")
	play(t, []scenario{
		{"it fails", stuck, notReady},
		{"its events have expired", unsynced("", func(w *world, _ *corev1.Service, e *corev1.Event) { w.Remove(e) }), notReady},
		{"the older annotation", service(func(s *corev1.Service) {
			s.Annotations, s.Finalizers = map[string]string{"cloud.google.com/load-balancer-type": "internal"}, nil
		}), notReady},
		{"GKE's class", class("networking.gke.io/l4-regional-internal"), notReady},
		{"another controller's class", class("example.com/lb"), nil},
		{"external", service(func(s *corev1.Service) { s.Annotations, s.Finalizers = nil, nil }), nil},
		{"young", service(func(s *corev1.Service) { s.CreationTimestamp = justNow }), nil},
		{"being deleted", service(func(s *corev1.Service) { s.DeletionTimestamp = &justNow }), nil},
		{"it has recovered", service(func(s *corev1.Service) {
			s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "10.0.0.1"}}
		}), nil},
		{"only just made a load balancer", unsynced("", func(_ *world, _ *corev1.Service, e *corev1.Event) { e.FirstTimestamp = justNow }), nil},
		{"services unread", without(stuck, inventory.Services), nil},
		{"an old snapshot", reading(stuck, savedByVersion1, inventory.Services), nil},
	})
	for message, want := range map[string][2]string{
		inTwoGroups: {"another load-balanced instance group", "--enable-l4-ilb-subsetting"},
		"IP_SPACE_EXHAUSTED - IP space of 'default' is exhausted.":      {"subnet", "internal-load-balancer-subnet="},
		"Quota 'INTERNAL_FORWARDING_RULES' exceeded. Limit: 75.0":       {"quota INTERNAL_FORWARDING_RULES", "annotate"},
		"IP_IN_USE_BY_ANOTHER_RESOURCE - IP '10.0.0.5' is already used": {"the one that it asks for", `"loadBalancerIP":null`},
	} {
		f := only(t, audited(t, unsynced(message, nil)), "ilb-not-ready")
		if wantCommands(t, f.Fixes[0], want[1]); !strings.Contains(f.Summary, want[0]) {
			t.Errorf("%q does not name the cause of %q", f.Summary, message)
		}
	}
}

func TestGroupsBehindAnIngress(t *testing.T) {
	lacking := func(backends, neg string, edit ...func(*networkingv1.Ingress)) func(*world) {
		return func(w *world) {
			w.Pool("p", "e2-standard-4", 2)
			ingress, service := w.Ingress("web", "shop")
			w.Groups[0].Members = w.Groups[0].Members[1:]
			ingress.Annotations = map[string]string{inventory.BackendsAnnotation: backends}
			service.Annotations = map[string]string{inventory.NEGAnnotation: neg}
			for _, each := range edit {
				each(ingress)
			}
		}
	}
	const native, mixed = `{"ingress": true}`, `{"k8s-be-30080--1":"HEALTHY","k8s1-1-web-shop-80-2":"HEALTHY"}`
	missing := want("ilb-group-drift InstanceGroup high")
	play(t, []scenario{
		{"whole", func(w *world) { w.Pool("p", "e2-standard-4", 2); w.Ingress("web", "shop") }, nil},
		{"by its Service", lacking("", ""), missing},
		{"by its backends", lacking(`{"k8s-be-30080--1":"HEALTHY"}`, ""), missing},
		{"with endpoint groups for others", lacking("", `{"exposed_ports": {"80": {}}}`), missing},
		{"some backends on groups", lacking(mixed, ""), missing},
		{"only the 404 page on groups", lacking(mixed, native), nil},
		{"container-native by its Service", lacking("", native), nil},
		{"container-native by its backends", lacking(`{"k8s1-1-web-shop-80-2":"HEALTHY"}`, ""), nil},
		{"another controller's", lacking("", "", func(i *networkingv1.Ingress) { i.Finalizers = nil }), nil},
		{"internal", lacking("", "", func(i *networkingv1.Ingress) { i.Annotations["kubernetes.io/ingress.class"] = "gce-internal" }), want("ilb-not-ready shop high")},
		{"young", lacking("", "", func(i *networkingv1.Ingress) { i.CreationTimestamp = justNow }), nil},
		{"ingresses unread", without(lacking("", ""), inventory.Ingresses), nil},
		{"a Service is judged without the permission", reading(func(w *world) {
			w.Pool("p", "e2-standard-4", 2)
			w.InternalService("web", "gateway")
			w.Groups[0].Members = nil
		}, notGranted, inventory.Ingresses), missing},
	})
}

func TestAGroupIsResolvedWithoutThePermissionForIngresses(t *testing.T) {
	w := newWorld()
	reading(func(w *world) {
		w.Pool("p", "e2-standard-4", 2)
		w.InternalService("web", "gateway")
	}, notGranted, inventory.Ingresses, inventory.NetworkPolicies)(w)
	members := w.Groups[0].Members
	w.Groups[0].Members = members[1:]
	f := only(t, w.audit(t).Result, "ilb-group-drift")
	w.Groups[0].Members = members
	if outcome := w.audit(t); !outcome.Checked(&f) || !outcome.Result.Run.Complete {
		t.Errorf("checked = %t, complete = %t", outcome.Checked(&f), outcome.Result.Run.Complete)
	}
}
