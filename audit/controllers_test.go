package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/iam/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var justNow = metav1.NewTime(fleet.Now.Add(-2 * time.Minute))

func both(first, second func(*world)) func(*world) {
	return func(w *world) { first(w); second(w) }
}

func without(build func(*world), sources ...inventory.Source) func(*world) {
	return both(build, func(w *world) { w.failed = sources })
}

func TestAttachLimits(t *testing.T) {
	holding := func(machineType, diskType string, disks int) func(*world) {
		return func(w *world) {
			node := w.Pool("p", machineType, 1).Nodes[0]
			for i := range disks {
				w.Volume("db", fmt.Sprint("v", i), diskType).AttachTo(node)
			}
		}
	}
	pending := func(w *world) {
		w.Volume("db", "late", "hyperdisk-balanced").RejectOn(w.Nodes()[0], backoff).CreationTimestamp = justNow
	}
	play(t, []scenario{
		{"below 90%", holding("n4-standard-4", "hyperdisk-balanced", 13), nil},
		{"full, as the scheduler knows", holding("n4-standard-4", "hyperdisk-balanced", 15), want("attach-limit Node low p")},
		{"an attach under way counts", both(holding("n4-standard-4", "hyperdisk-balanced", 13), pending), want("attach-limit Node low p")},
		{"a pod is blocked", both(holding("n4-standard-4", "hyperdisk-balanced", 15), pending), want("attach-limit Node high p")},
		{"the CSINode promises too much", holding("c3-standard-4", "hyperdisk-balanced", 15), want("attach-limit Node high p")},
		{"another type does not count", holding("c3-standard-4", "pd-ssd", 20), nil},
		{"counted without the VMs", without(holding("n4-standard-4", "hyperdisk-balanced", 15), inventory.Instances), want("attach-limit Node low p")},
		{"nodes unread", without(holding("n4-standard-4", "hyperdisk-balanced", 15), inventory.Nodes), nil},
	})
}

func TestAttachmentsAndDisks(t *testing.T) {
	running := func(edit func(*world, *fleet.Volume, []*fleet.Node)) func(*world) {
		return func(w *world) {
			nodes, pg := w.Pool("p", "n2-standard-4", 2).Nodes, w.pg()
			pg.RunOn(nodes[0])
			edit(w, pg.Volumes[0], nodes)
		}
	}
	idle := func(edit func(*world, *fleet.Volume)) func(*world) {
		return func(w *world) { w.Pool("p", "n2-standard-4", 1); edit(w, w.Volume("db", "data", "pd-ssd")) }
	}
	oneSided := running(func(_ *world, v *fleet.Volume, nodes []*fleet.Node) { v.DetachDisk(nodes[0]) })
	heldElsewhere := func(w *world, v *fleet.Volume) { v.Disk.Users = []string{w.Nodes()[0].VM.SelfLink + "-other"} }
	deleted := func(w *world, v *fleet.Volume) { w.Project.RemoveDisk(v.Disk) }
	forgotten := func(days int) func(*world) {
		return idle(func(w *world, v *fleet.Volume) {
			w.Remove(v.PV, v.Claim)
			v.Disk.CreationTimestamp, v.Disk.LastDetachTimestamp = "2025-01-01T00:00:00Z", fleet.Now.AddDate(0, 0, -days).Format(time.RFC3339)
		})
	}
	stale := want("attachment-stale PersistentVolume high")
	play(t, []scenario{
		{"in order", running(func(*world, *fleet.Volume, []*fleet.Node) {}), nil},
		{"attached only for Kubernetes", oneSided, stale},
		{"detached a moment ago", running(func(_ *world, v *fleet.Volume, nodes []*fleet.Node) {
			v.DetachDisk(nodes[0])
			v.Disk.LastDetachTimestamp = justNow.Format(time.RFC3339)
		}), nil},
		{"changed on the second read", both(oneSided, func(w *world) {
			w.edit = func(c *inventory.Cluster) {
				c.Unconfirmed = map[inventory.Subject]bool{{Kind: "PersistentVolume", Name: c.Volumes[0].Name}: true}
			}
		}), nil},
		{"attached only for Compute Engine", idle(func(w *world, v *fleet.Volume) { w.Remove(v.AttachTo(w.Nodes()[0])) }), stale},
		{"stuck detaching", idle(func(w *world, v *fleet.Volume) {
			v.AttachTo(w.Nodes()[0]).DeletionTimestamp = &metav1.Time{Time: fleet.Now.Add(-time.Hour)}
		}), stale},
		{"held by another VM", idle(heldElsewhere), stale},
		{"shared read-only with another cluster", idle(func(w *world, v *fleet.Volume) {
			heldElsewhere(w, v)
			v.PV.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
		}), nil},
		{"attachments unread", without(oneSided, inventory.VolumeAttachments), nil},
		{"disks unread", without(oneSided, inventory.Disks), nil},

		{"missing and in use", running(func(w *world, v *fleet.Volume, _ []*fleet.Node) { deleted(w, v) }), want("disk-missing PersistentVolume critical")},
		{"missing and idle", idle(deleted), want("disk-missing PersistentVolume low")},
		{"provisioned after the listing", idle(func(w *world, v *fleet.Volume) { deleted(w, v); v.PV.CreationTimestamp = justNow }), nil},
		{"its zone was unreachable", idle(func(w *world, v *fleet.Volume) {
			deleted(w, v)
			w.edit = func(c *inventory.Cluster) { c.Project.Compute.DisksListed.Except = []string{"us-central1-a"} }
		}), nil},

		{"orphan", forgotten(31), want("disk-orphaned Disk low")},
		{"used within 30 days", forgotten(29), nil},
		{"a cluster's volumes unread", without(forgotten(31), inventory.Volumes), nil},
		{"named from another project", both(forgotten(31), func(w *world) {
			other := w.fleet.Project("another").Cluster("far", "us-central1")
			other.Pool("p", "n2-standard-4", 1)
			disk := w.Project.Disks[len(w.Project.Disks)-1]
			other.Volume("db", "far", "pd-ssd").PV.Spec.CSI.VolumeHandle = "projects/shop/zones/us-central1-a/disks/" + disk.Name
		}), nil},
	})
}

func TestNodeDrift(t *testing.T) {
	node := func(edit func(*world, *fleet.Node)) func(*world) {
		return func(w *world) {
			edit(w, w.Pool("p", "n2-standard-4", 2, fleet.Label("tier", "db"), fleet.Taint("team", "a"), fleet.Taint("cni.istio.io/not-ready", "x")).Nodes[0])
		}
	}
	gone := node(func(w *world, n *fleet.Node) { w.Project.RemoveInstance(n.VM) })
	unlabelled := node(func(_ *world, n *fleet.Node) { delete(n.Object.Labels, "tier") })
	untainted := node(func(_ *world, n *fleet.Node) { n.Object.Spec.Taints = nil })
	play(t, []scenario{
		{"others' labels and taints", node(func(_ *world, n *fleet.Node) {
			n.Object.Labels["extra"], n.Object.Spec.Taints = "1", append(n.Object.Spec.Taints, corev1.Taint{Key: "extra", Effect: "NoSchedule"})
		}), nil},
		{"VM gone", gone, want("node-instance-drift Node high p")},
		{"VM hidden by Autopilot", both(gone, func(w *world) { w.API.Autopilot = &container.Autopilot{Enabled: true} }), nil},
		{"VMs unread", without(gone, inventory.Instances), nil},
		{"ids differ past a float's precision", node(func(_ *world, n *fleet.Node) { n.VM.Id++ }), want("node-instance-drift Node high p")},
		{"label lost", unlabelled, want("node-label-drift Node medium p")},
		{"GKE's label changed", node(func(_ *world, n *fleet.Node) { n.Object.Labels[family] = "n1" }), want("node-label-drift Node medium p")},
		{"label taken off the pool too", both(unlabelled, func(w *world) { w.API.NodePools[0].Config.Labels = nil }), nil},
		{"just joined", both(unlabelled, func(w *world) { w.Nodes()[0].Object.CreationTimestamp = justNow }), nil},
		{"no metadata", both(unlabelled, func(w *world) { w.Nodes()[0].VM.Metadata = nil }), nil},
		{"labels without VMs", without(unlabelled, inventory.Instances), nil},
		{"taint lost", untainted, want("node-taint-drift Node medium p")},
		{"start-up taint removed", node(func(_ *world, n *fleet.Node) {
			n.Object.Spec.Taints = []corev1.Taint{{Key: "team", Value: "a", Effect: "NoSchedule"}}
		}), nil},
		{"taint taken off the pool too", both(untainted, func(w *world) { w.API.NodePools[0].Config.Taints = nil }), nil},
		{"taints without VMs", without(untainted, inventory.Instances), nil},
	})
}

func TestNoExecuteComesWithAWarning(t *testing.T) {
	w := newWorld()
	w.Pool("p", "n2-standard-4", 1, func(pool *container.NodePool) {
		pool.Config.Taints = []*container.NodeTaint{{Key: "team", Value: "a", Effect: "NO_EXECUTE"}}
	}).Nodes[0].Object.Spec.Taints = nil
	if notes := only(t, w.audit(t).Result, "node-taint-drift").Fixes[0].Notes; !strings.Contains(strings.Join(notes, " "), "evicts") {
		t.Errorf("notes = %q, want a warning", notes)
	}
}

// identified runs a Deployment whose service account names an account in another project.
func identified(edit func(w *world, account *fleet.Account, api *fleet.Workload)) func(*world) {
	return func(w *world) {
		node, account := w.Pool("p", "n2-standard-4", 1).Nodes[0], w.fleet.Project("tenant").Account("api")
		w.ServiceAccount("web", "api", account.Email)
		w.ServiceAccount("web", "plain", "")
		api := w.Deployment("web", "api")
		api.Spec.ServiceAccountName = "api"
		api.RunOn(node)
		edit(w, account, api)
	}
}

func granted(role, member string) func(*world) {
	return identified(func(w *world, account *fleet.Account, _ *fleet.Workload) {
		pool := "//iam.googleapis.com/projects/" + w.Project.Number() + "/locations/global/workloadIdentityPools/shop.svc.id.goog"
		account.Grant(role, strings.Replace(member, "POOL", pool, 1))
	})
}

const apiMember = "serviceAccount:shop.svc.id.goog[web/api]"

func TestWorkloadIdentity(t *testing.T) {
	const user = fleet.WorkloadIdentityUser
	unbound := want("identity-unbound api high")
	bound := func(edit func(*world, *fleet.Workload)) func(*world) {
		return identified(func(w *world, account *fleet.Account, api *fleet.Workload) {
			account.Grant(user, apiMember)
			edit(w, api)
		})
	}
	legacy := func(w *world, _ *fleet.Workload) {
		w.Pool("legacy", "n1-standard-4", 0, func(pool *container.NodePool) { pool.Config.WorkloadMetadataConfig = nil })
	}
	play(t, []scenario{
		{"the plain form", granted(user, apiMember), nil},
		{"a subject", granted(user, "principal:POOL/subject/ns/web/sa/api"), nil},
		{"a namespace", granted(user, "principalSet:POOL/namespace/web"), nil},
		{"the pool", granted("roles/iam.serviceAccountTokenCreator", "principalSet:POOL/*"), nil},
		{"the cluster", granted(user, "principalSet:POOL/kubernetes.cluster/https://container.googleapis.com/v1/projects/shop/locations/us-central1/clusters/main"), nil},
		{"another cluster", granted(user, "principalSet:POOL/kubernetes.cluster/https://container.googleapis.com/v1/projects/shop/locations/us-central1/clusters/x"), unbound},
		{"another namespace", granted(user, "serviceAccount:shop.svc.id.goog[staging/api]"), unbound},
		{"a deleted member", granted(user, "deleted:"+apiMember), unbound},
		{"the wrong role", granted("roles/iam.serviceAccountUser", apiMember), unbound},
		{"a group", granted(user, "group:apps@example.com"), nil},
		{"an unresolved custom role", granted("projects/tenant/roles/custom", apiMember), nil},
		{"a condition", identified(func(_ *world, a *fleet.Account, _ *fleet.Workload) {
			a.Grant(user, apiMember).Condition = &iam.Expr{Expression: "false"}
		}), nil},
		{"on its project", identified(func(w *world, _ *fleet.Account, _ *fleet.Workload) { w.fleet.Project("tenant").Grant(user, apiMember) }), nil},
		{"on the cluster's project", identified(func(w *world, _ *fleet.Account, _ *fleet.Workload) { w.Project.Grant(user, apiMember) }), unbound},
		{"no pod uses it", identified(func(w *world, _ *fleet.Account, api *fleet.Workload) { w.Remove(api.Pods[0]) }), want("identity-unbound api low")},
		{"disabled", identified(func(_ *world, a *fleet.Account, _ *fleet.Workload) { a.Grant(user, apiMember); a.API.Disabled = true }), unbound},
		{"missing", identified(func(w *world, a *fleet.Account, _ *fleet.Workload) {
			w.fleet.Project("tenant").RemoveAccount(a)
			w.fleet.Project("tenant").Account("other")
		}), unbound},
		{"IAM unread", without(granted("roles/viewer", apiMember), inventory.Accounts), nil},

		{"an empty pool without the metadata server", bound(legacy), want("identity-bypassed api high legacy")},
		{"pinned away from it", bound(func(w *world, api *fleet.Workload) { legacy(w, api); selecting(family, "n2")(api.Spec) }), nil},
		{"the host network", bound(func(_ *world, api *fleet.Workload) { api.Spec.HostNetwork = true }), want("identity-bypassed api high")},
		{"service accounts unread", without(bound(legacy), inventory.ServiceAccounts), nil},
	})
}

func TestNodeIdentitiesArePublishedOnlyOnRequest(t *testing.T) {
	w := newWorld()
	granted(fleet.WorkloadIdentityUser, apiMember)(w)
	if got := w.audit(t).Result.NodeIdentities; got != nil {
		t.Errorf("unasked, got %+v", got)
	}
	w.options.NodeIdentities = true
	got := w.audit(t).Result.NodeIdentities
	if len(got) != 1 || got[0].NodePool != "p" || !cmp.Equal(got[0].Accounts, []string{"api@tenant.iam.gserviceaccount.com"}) {
		t.Errorf("got %+v, want the one account on pool p", got)
	}
}

func TestLoadBalancerGroups(t *testing.T) {
	balanced := func(nodes int, edit func(*world, *corev1.Service, *fleet.Group)) func(*world) {
		return func(w *world) {
			w.Pool("p", "e2-standard-4", nodes)
			service := w.InternalService("web", "gateway")
			edit(w, service, w.Groups[0])
		}
	}
	dropped := func(edit func(*corev1.Node)) func(*world) {
		return balanced(2, func(w *world, _ *corev1.Service, g *fleet.Group) {
			g.Members = g.Members[1:]
			edit(w.Nodes()[0].Object)
		})
	}
	lacking := dropped(func(*corev1.Node) {})
	nothing := func(*world, *corev1.Service, *fleet.Group) {}
	missing, extra := want("ilb-group-drift InstanceGroup high"), want("ilb-group-drift InstanceGroup medium")
	play(t, []scenario{
		{"in order", balanced(250, nothing), nil},
		{"a node is missing", lacking, missing},
		{"a cordoned node belongs", dropped(func(n *corev1.Node) { n.Spec.Unschedulable = true }), missing},
		{"an excluded node does not", dropped(func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "" }), nil},
		{"the controllers disagree on one that is not ready", dropped(func(n *corev1.Node) { n.Status.Conditions = nil }), nil},
		{"a stray member", balanced(2, func(_ *world, _ *corev1.Service, g *fleet.Group) { g.Members = append(g.Members, "stray") }), extra},
		{"a zone without a group", balanced(2, func(w *world, _ *corev1.Service, _ *fleet.Group) {
			w.Pool("b", "e2-medium", 1, fleet.Zones("us-central1-b"))
		}), missing},
		{"endpoint groups", balanced(251, func(_ *world, s *corev1.Service, g *fleet.Group) {
			s.Finalizers, g.Members = []string{"gke.networking.io/l4-ilb-v2"}, nil
		}), nil},
		{"groups unread", without(lacking, inventory.InstanceGroups), nil},
		{"past 250", balanced(251, nothing), want("ilb-backend-limit gateway medium")},
		{"past 250 with a local policy, and cut at 1,000", balanced(1003, func(_ *world, s *corev1.Service, g *fleet.Group) {
			s.Spec.ExternalTrafficPolicy, g.Members = "Local", slices.Sorted(slices.Values(g.Members))[:1000]
		}), want("ilb-backend-limit gateway high")},
		{"services unread", without(balanced(251, nothing), inventory.Services), nil},
	})
}

func TestAPinCountsOnlyForThePodsThatWillHaveIt(t *testing.T) {
	partitioned := func(partition int32, rolledOut bool) func(*world) {
		return func(w *world) {
			old, _ := w.mixed()
			pg := w.pg()
			set := pg.Object.(*appsv1.StatefulSet)
			if rolledOut {
				selecting(family, "n2")(pg.Spec)
			}
			pg.RunOn(old)
			selecting(family, "n2")(pg.Spec)
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}
		}
	}
	paused := func(paused bool) func(*world) {
		return func(w *world) {
			old, _ := w.mixed()
			wiki := w.Deployment("db", "wiki", w.Volume("db", "pages", "pd-ssd").Claim.Name)
			wiki.RunOn(old)
			selecting(family, "n2")(wiki.Spec)
			wiki.Object.(*appsv1.Deployment).Spec.Paused = paused
		}
	}
	play(t, []scenario{
		{"below the partition", partitioned(1, false), want("disk-pool-incompatible data-pg-0 high new")},
		{"below it, and pinned before", partitioned(1, true), nil},
		{"at the partition", partitioned(0, false), nil},
		{"paused", paused(true), want("disk-pool-incompatible pages high new")},
		{"not paused", paused(false), nil},
	})
}
