package audit_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/demo"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// unlisted makes the cluster look like a hand-made snapshot that holds no list of a kind.
func unlisted(build func(*world), source inventory.Source, drop func(*inventory.Cluster)) func(*world) {
	return both(build, func(w *world) {
		w.edit = func(c *inventory.Cluster) {
			c.Reads[slices.IndexFunc(c.Reads, func(read inventory.Read) bool { return read.Source == source })].State = inventory.Unlisted
			drop(c)
		}
	})
}

func TestWhatWasNotListedProvesNoAbsence(t *testing.T) {
	play(t, []scenario{
		{"a claim that a volume is bound to", unlisted(func(w *world) { w.mixed(); w.pg() }, inventory.Claims, func(c *inventory.Cluster) { c.Claims = nil }), nil},
		{"a node that a workload names", unlisted(func(w *world) {
			w.pg().Spec.NodeName = w.Pool("p", "n2-standard-4", 1).Nodes[0].Object.Name
		}, inventory.Nodes, func(c *inventory.Cluster) { c.Nodes = nil }), nil},
		{"the pod that needs a missing disk", unlisted(func(w *world) {
			pg := w.pg()
			pg.RunOn(w.Pool("p", "n2-standard-4", 1).Nodes[0])
			w.Project.RemoveDisk(pg.Volumes[0].Disk)
		}, inventory.Pods, func(c *inventory.Cluster) { c.Pods = nil }), want("disk-missing PersistentVolume critical")},
	})
}

func TestDevicesAndZonesOfWhatDoesNotExistYet(t *testing.T) {
	inTree := func(zones string) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", "n4-standard-4", 1, fleet.Zones("us-central1-b"))
			pg := w.StatefulSet("db", "pg", "pd-ssd", fleet.InTree())
			unclaimed(w, pg)
			w.Class(*pg.Volumes[0].Claim.Spec.StorageClassName, "").Parameters["zones"] = zones
		}
	}
	play(t, []scenario{
		{"a whole TPU host", func(w *world) { w.Pool("new", "ct6e-standard-4t", 0); limit(w.pg().Spec, "google.com/tpu", "4") },
			want("disk-pool-incompatible data-pg-0 critical new")},
		{"an in-tree class keeps to its zones", inTree("us-central1-a"), nil},
		{"which may hold the wrong pool", inTree("us-central1-a, us-central1-b"), want("disk-pool-incompatible pg high new")},
	})
}

// scratch adds a Deployment whose pod has a generic ephemeral volume.
func scratch(w *world, diskType string, node *fleet.Node, stuck bool) {
	web := w.Deployment("db", "web")
	web.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &w.Class("scratch", diskType).Name}},
	}}}}
	pod := web.RunOn(node)
	if claim := w.Volume("db", pod.Name+"-tmp", diskType); stuck {
		pod.Status.Phase = corev1.PodPending
	} else {
		claim.AttachTo(node)
	}
}

func TestAnEphemeralClaimStandsAsItsTemplateDoes(t *testing.T) {
	w := newWorld()
	_, next := w.mixed()
	scratch(w, "pd-ssd", next, true)
	if got := w.audit(t).Result.Findings; len(got) != 1 || got[0].Check != "disk-attach-rejected" {
		t.Errorf("findings = %+v, want only the rejection", got)
	}
	for diskType, status := range map[string]result.PlanStatus{"hyperdisk-balanced": result.PlanReady, "pd-ssd": result.PlanBlocked} {
		w = newWorld()
		pool := w.Pool("p", "c3-standard-4", 1)
		pool.API.Config.DiskType = "hyperdisk-balanced"
		scratch(w, diskType, pool.Nodes[0], false)
		w.plan = &change.MachineTypes{To: "n4"}
		if plan := w.audit(t).Result.Plan.Clusters[0]; plan.Status != status || plan.UnusedClaims+int(plan.MigrateGiB) > 0 {
			t.Errorf("%s: plan = %+v, want %s with nothing unused or to migrate", diskType, plan, status)
		}
	}
}

func TestWhatAnAttachShows(t *testing.T) {
	rejected := func(w *world) {
		_, next := w.mixed()
		pg := w.pg()
		pg.StuckOn(next)
		pg.Volumes[0].RejectOn(next, "")
	}
	play(t, []scenario{
		{"a refusal of a volume that is gone may be of a regional disk", func(w *world) {
			node := w.Pool("p", "c3-standard-4", 1).Nodes[0]
			gone := w.Volume("db", "gone", "pd-ssd", fleet.Regional("us-central1-a", "us-central1-b"))
			gone.RejectOn(node, "[pd-ssd, c3-standard-4] features are not compatible for creating instance.")
			w.Remove(gone.PV, gone.Claim)
			w.Project.RemoveDisk(gone.Disk)
			w.pg()
		}, nil},
		{"a refusal outweighs the config's allowlist", func(w *world) {
			old, _ := w.mixed()
			pg := w.StatefulSet("db", "pg", "hyperdisk-balanced")
			pg.StuckOn(old)
			pg.Volumes[0].RejectOn(old, "")
			w.StatefulSet("db", "kv", "hyperdisk-balanced")
			w.options.Allowlisted = []string{"*"}
		}, want("disk-attach-rejected data-pg-0 critical old", "disk-pool-incompatible data-kv-0 high old")},
		{"a stale attachment does not contradict the table", func(w *world) {
			_, next := w.mixed()
			v := w.pg().Volumes[0]
			v.AttachTo(next).CreationTimestamp = metav1.NewTime(fleet.Now.Add(-2 * time.Hour))
			v.DetachDisk(next)
			v.Disk.LastDetachTimestamp = fleet.Now.Add(-time.Hour).Format(time.RFC3339)
		}, want(pgAtRisk, "attachment-stale PersistentVolume high")},
		{"a hang yields to no check that is switched off", both(rejected, func(w *world) { w.options.Disabled = []string{"disk-attach-rejected"} }),
			want(pgAtRisk, "attachment-stale PersistentVolume high")},
	})
}

func TestSlotsWithoutAVolumeOrAnAttachment(t *testing.T) {
	const full = "Maximum hyperdisk-balanced disks count should be less than or equal to [16], Requested : [17]"
	holding := func(w *world) {
		node := w.Pool("p", "n4-standard-4", 1).Nodes[0]
		for i := range 15 {
			w.Volume("db", fmt.Sprint("v", i), "hyperdisk-balanced").AttachTo(node)
		}
	}
	play(t, []scenario{
		{"only the attachments were read", without(holding, inventory.Volumes, inventory.Instances), want("attach-limit Node low p")},
		{"an inline disk waits", both(holding, func(w *world) {
			w.Add(&storagev1.VolumeAttachment{
				ObjectMeta: metav1.ObjectMeta{Name: "inline"},
				Spec:       storagev1.VolumeAttachmentSpec{Attacher: inventory.CSIDriver, NodeName: w.Nodes()[0].Object.Name},
			})
		}), want("attach-limit Node high p")},
		{"only an event tells of the pod that waits", both(holding, func(w *world) {
			pg, node := w.StatefulSet("db", "pg", "hyperdisk-balanced"), w.Nodes()[0]
			pg.StuckOn(node)
			w.Remove(pg.Volumes[0].RejectOn(node, full))
		}), want("attach-limit Node high p", "mount-stuck data-pg-0 high")},
	})
}

func TestAutoProvisioningsBootDisk(t *testing.T) {
	provisioning := func(diskType, machineType string, plan *change.MachineTypes) func(*world) {
		return func(w *world) {
			w.Pool("p", machineType, 1).API.Config.DiskType = ""
			w.API.Autoscaling = &container.ClusterAutoscaling{
				EnableNodeAutoprovisioning: true, AutoprovisioningNodePoolDefaults: &container.AutoprovisioningNodePoolDefaults{DiskType: diskType},
			}
			w.plan = plan
		}
	}
	play(t, []scenario{
		{"it fits the default series", provisioning("pd-balanced", "n4-standard-4", nil), nil},
		{"it fits a pool", provisioning("hyperdisk-balanced", "n4-standard-4", nil), nil},
		{"it fits nothing", provisioning("hyperdisk-balanced", "c2-standard-4", nil), want("boot-disk-incompatible main high e2")},
		{"every pool moves", provisioning("pd-balanced", "n2-standard-4", &change.MachineTypes{To: "n4"}), want("boot-disk-incompatible main high n4")},
		{"only a manual pool moves", provisioning("pd-balanced", "n2-standard-4", &change.MachineTypes{To: "n4", Pools: []string{"p"}}), nil},
	})
}

func TestScaleUpAnywayUnderAutoProvisioningIsUnknown(t *testing.T) {
	w := newWorld()
	w.Pool("p", "n4-standard-4", 1, fleet.Label("cloud.google.com/compute-class", "fast"))
	w.API.Autoscaling = &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true}
	w.ComputeClass("fast", map[string]any{"priorities": []any{map[string]any{"machineFamily": "n4"}}, "whenUnsatisfiable": "ScaleUpAnyway"})
	selecting("cloud.google.com/compute-class", "fast")(w.StatefulSet("db", "pg", "hyperdisk-balanced").Spec)
	if r := w.audit(t).Result; len(r.Findings) > 0 || r.Summary.UnknownVolumes != 1 {
		t.Errorf("findings %+v and %d unknown volumes, want none and 1", r.Findings, r.Summary.UnknownVolumes)
	}
}

func TestWhoseItIs(t *testing.T) {
	takenOff := func(edit func(*container.NodePool)) func(*world) {
		return func(w *world) {
			pool := w.Pool("p", "n2-standard-4", 1, edit)
			pool.API.Config.Labels, pool.API.Config.Taints, pool.Nodes[0].Object.Spec.Taints = nil, nil, nil
			delete(pool.Nodes[0].Object.Labels, corev1.LabelNodeExcludeBalancers)
		}
	}
	bound := granted(fleet.WorkloadIdentityUser, apiMember)
	play(t, []scenario{
		{"a Spot taint that its user took off", takenOff(fleet.Taint("cloud.google.com/gke-spot", "true")), nil},
		{"a load balancer label that its user took off", takenOff(fleet.Label(corev1.LabelNodeExcludeBalancers, "true")), nil},
		{"a volume names only its own zone's disk", func(w *world) {
			w.Pool("p", "n2-standard-4", 1)
			moved := w.Volume("db", "data", "pd-ssd").Disk
			left := w.Project.Disk(moved.Name, "pd-ssd", 200, "us-central1-b")
			left.Description, left.CreationTimestamp = moved.Description, "2025-01-01T00:00:00Z"
		}, want("disk-orphaned Disk low")},
		{"a node outside any pool has no metadata server", both(bound, func(w *world) {
			node := w.Pool("loose", "e2-standard-4", 1, func(pool *container.NodePool) { pool.Config.WorkloadMetadataConfig = nil }).Nodes[0]
			delete(node.Object.Labels, "cloud.google.com/gke-nodepool")
			w.API.NodePools, node.VM.Metadata = w.API.NodePools[:1], nil
		}), want("identity-bypassed api high e2")},
		{"nor has a cluster without a workload pool", both(bound, func(w *world) { w.API.WorkloadIdentityConfig = nil }), want("identity-bypassed api high p")},
	})
}

// Objects share maps and slices with each other, so a change to one would reach many.
func TestTheAuditChangesNoObject(t *testing.T) {
	for _, plan := range []*change.MachineTypes{nil, {To: "n4"}, {To: "c4a", Beside: true}} {
		for _, f := range []*fleet.Fleet{demo.Fleet(fleet.Now), fleet.Generate(3, fleet.Scale{Projects: 1, Clusters: 2, Pools: 4, Nodes: 8, Volumes: 20, Pods: 40})} {
			state := func(c *inventory.Cluster) string {
				parts := []any{c.Objects, c.GKE, c.Groups, c.Accounts}
				for _, disk := range c.Project.Compute.Disks {
					parts = append(parts, disk)
				}
				var lines []string
				for _, part := range parts {
					line, err := json.Marshal(part)
					if err != nil {
						t.Error(err)
					}
					lines = append(lines, string(line))
				}
				return fmt.Sprint(slices.Sorted(slices.Values(lines)))
			}
			type before struct {
				cluster *inventory.Cluster
				state   string
			}
			seen := make(chan before, len(f.Clusters()))
			w := &world{fleet: f, plan: plan, options: audit.Options{NodeIdentities: true}, edit: func(c *inventory.Cluster) { seen <- before{c, state(c)} }}
			w.audit(t)
			close(seen)
			for each := range seen {
				if state(each.cluster) != each.state {
					t.Errorf("%s changed, with plan %+v", each.cluster.Key, plan)
				}
			}
		}
	}
}
