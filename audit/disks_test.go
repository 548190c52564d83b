package audit_test

import (
	"testing"
	"time"

	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const (
	family   = "cloud.google.com/machine-family"
	pgAtRisk = "disk-pool-incompatible data-pg-0 high new"
	pgStuck  = "disk-attach-rejected data-pg-0 critical new"
	backoff  = `ControllerPublish not permitted on node "x" due to backoff condition`
)

func failing(sources ...inventory.Source) []inventory.Source { return sources }

func TestDiskTypes(t *testing.T) {
	unread := func(edit func(*world, *fleet.Volume)) func(*world) {
		return func(w *world) {
			w.mixed()
			w.failed = failing(inventory.Disks)
			edit(w, w.pg().Volumes[0])
		}
	}
	play(t, []scenario{
		{"Persistent Disk beside a Hyperdisk-only pool", func(w *world) { w.mixed(); w.pg() }, want(pgAtRisk)},
		{"Hyperdisk beside an older pool", func(w *world) { w.mixed(); w.StatefulSet("db", "pg", "hyperdisk-balanced") },
			want("disk-pool-incompatible data-pg-0 high old")},
		{"no pool attaches it", func(w *world) { w.Pool("new", "n4-standard-4", 1); w.pg() }, want("disk-pool-incompatible data-pg-0 critical new")},
		{"in-tree", func(w *world) { w.mixed(); w.StatefulSet("db", "pg", "pd-ssd", fleet.InTree()) }, want(pgAtRisk)},
		{"regional on C3", func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", "c3-standard-4", 1, fleet.Zones("us-central1-b"))
			w.StatefulSet("db", "pg", "pd-balanced", fleet.Regional("us-central1-a", "us-central1-b"))
			w.StatefulSet("db", "zonal", "pd-balanced", fleet.InZone("us-central1-b"))
		}, want(pgAtRisk)},
		{"another driver", func(w *world) { w.mixed(); w.pg().Volumes[0].PV.Spec.CSI.Driver = "filestore.csi.storage.gke.io" }, nil},
		{"the disk overrules its class", func(w *world) { w.mixed(); w.pg(); w.Class("pd-ssd", "").Parameters["type"] = "hyperdisk-balanced" }, want(pgAtRisk)},
		{"unread disk takes its class's type, in any case", unread(func(w *world, _ *fleet.Volume) {
			w.Class("pd-ssd", "").Parameters = map[string]string{"Type": "PD-SSD"}
		}), want(pgAtRisk)},
		{"a class without a type is pd-standard", unread(func(w *world, _ *fleet.Volume) { w.Class("pd-ssd", "").Parameters = nil }), want(pgAtRisk)},
		{"dynamic is no type", unread(func(w *world, _ *fleet.Volume) { w.Class("pd-ssd", "").Parameters["type"] = "dynamic" }), nil},
		{"a pre-existing disk's class says nothing", unread(func(_ *world, v *fleet.Volume) { v.PV.Annotations = nil }), want(pgTemplate)},
		{"a younger class says nothing", unread(func(w *world, _ *fleet.Volume) { w.Class("pd-ssd", "").CreationTimestamp = metav1.NewTime(fleet.Now) }), want(pgTemplate)},
		{"unknown series", func(w *world) { w.Pool("new", "q9-standard-4", 1); w.pg() }, want("series-unknown new info new")},
		{"a row from the config", func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", "q9-standard-4", 1)
			w.pg()
			w.options.Rows = []audit.Row{{Series: "q9", DiskType: "pd-ssd", Support: "no"}}
		}, want(pgAtRisk)},
		{"Hyperdisk ML from before the cut-off", func(w *world) {
			w.Pool("new", "g4-standard-48", 1)
			w.StatefulSet("db", "recent", "hyperdisk-ml")
			w.StatefulSet("db", "pg", "hyperdisk-ml").Volumes[0].Disk.CreationTimestamp = "2026-01-01T00:00:00Z"
			for _, node := range w.Nodes() {
				node.Object.Spec.Taints = nil
			}
			w.options.Disabled = []string{"nodes"}
		}, want("disk-pool-incompatible data-pg-0 critical new")},
	})
}

func TestRejections(t *testing.T) {
	stuck := func(machineType, message string) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			node, pg := w.Pool("new", machineType, 1).Nodes[0], w.pg()
			pg.StuckOn(node)
			pg.Volumes[0].RejectOn(node, message)
			w.options.Disabled = []string{"series-unknown"}
		}
	}
	// elsewhere adds an idle pd-ssd volume in another project, on the same kind of pools.
	elsewhere := func(first func(*world)) func(*world) {
		return func(w *world) {
			first(w)
			other := w.fleet.Project("another").Cluster("far", "us-east1")
			other.Pool("same", "q9-standard-4", 1)
			other.Pool("larger", "q9-standard-8", 1)
			other.StatefulSet("db", "kv", "pd-ssd")
		}
	}
	learned := want(pgStuck, "disk-pool-incompatible data-kv-0 high same")
	stale := want("attachment-stale PersistentVolume high")
	play(t, []scenario{
		{"one finding, not three", stuck("n4-standard-4", ""), want(pgStuck)},
		{"only the retry notice is left", stuck("n4-standard-4", backoff), want(pgStuck)},
		{"the retry notice on a fitting node", stuck("n2-standard-8", backoff), stale},
		{"no error at all", func(w *world) { _, next := w.mixed(); w.pg().StuckOn(next) }, want(pgStuck)},
		{"pods unread", func(w *world) { stuck("n4-standard-4", "")(w); w.failed = failing(inventory.Pods) }, want(pgStuck)},
		{"nodes unread", func(w *world) { stuck("n4-standard-4", "")(w); w.failed = failing(inventory.Nodes) }, nil},
		{"plain wording: learned", elsewhere(stuck("q9-standard-4", "")), learned},
		{"brackets: learned", elsewhere(stuck("q9-standard-4", "[pd-ssd, q9-standard-4] features are not compatible for creating instance.")), learned},
		{"brackets without a machine: learned", elsewhere(stuck("q9-standard-4", "[pd-ssd] features are not compatible for creating instance.")), learned},
		{"the driver's wording: learned", elsewhere(stuck("q9-standard-4", "'pd-ssd' is not a compatible disk type with the machine type 'q9-standard-4', please review")), learned},
		{"other features: nothing is learned", elsewhere(stuck("q9-standard-4", "[pd-ssd, q9-standard-4, nvidia-l4] features are not compatible for creating instance.")), stale},
		{"a disk's history: nothing is learned", elsewhere(stuck("q9-standard-4", "Please run the conversion tool to reset the supported VM families of this disk")), stale},
		{"a limit: nothing is learned", elsewhere(stuck("q9-standard-4", "Maximum pd-ssd disks count should be less than or equal to [16], Requested : [17]")),
			append(want("attach-limit Node high new"), stale...)},
		{"a regional refusal does not reach zonal disks", elsewhere(func(w *world) {
			node := w.Pool("new", "q9-standard-4", 1).Nodes[0]
			pg := w.StatefulSet("db", "pg", "pd-ssd", fleet.Regional("us-central1-a", "us-central1-b"))
			pg.StuckOn(node)
			pg.Volumes[0].RejectOn(node, "Regional disks is not supported for q9-standard-4 machine type")
			w.options.Disabled = []string{"series-unknown"}
		}), want(pgStuck)},
	})
}

func TestAttachedDisksOverruleTheTable(t *testing.T) {
	play(t, []scenario{
		{"one disk, on one machine type", func(w *world) {
			_, next := w.mixed()
			w.Pool("large", "n4-standard-8", 1)
			w.pg().RunOn(next)
			w.StatefulSet("db", "kv", "pd-ssd")
		}, want("table-contradicted Disk info n4", "disk-pool-incompatible data-pg-0 high large", "disk-pool-incompatible data-kv-0 high large,new")},
		{"an allowlist cell clears its own project", func(w *world) {
			old, _ := w.mixed()
			w.StatefulSet("db", "pg", "hyperdisk-balanced").RunOn(old)
			w.StatefulSet("db", "kv", "hyperdisk-balanced")
			other := w.fleet.Project("another").Cluster("far", "us-east1")
			other.Pool("old", "n2-standard-4", 1)
			other.StatefulSet("db", "far", "hyperdisk-balanced")
		}, want("disk-pool-incompatible data-far-0 critical old")},
		{"the config allows it", func(w *world) {
			w.mixed()
			w.StatefulSet("db", "pg", "hyperdisk-balanced")
			w.options.Allowlisted = []string{"sh*"}
		}, nil},
		{"the allowlist is unknown without the VMs", func(w *world) {
			w.mixed()
			w.StatefulSet("db", "pg", "hyperdisk-balanced")
			w.failed = failing(inventory.Instances)
		}, nil},
	})
}

func TestDefaultClass(t *testing.T) {
	stock := func(edit func(*world)) func(*world) {
		return func(w *world) { w.mixed(); w.StockClasses(); edit(w) }
	}
	topology := func(w *world) { w.Class("standard-rwo", "").Parameters["use-allowed-disk-topology"] = "true" }
	fires := want("default-class-incompatible standard-rwo medium new")
	play(t, []scenario{
		{"stock", stock(func(*world) {}), fires},
		{"the pool is tainted", func(w *world) { w.Pool("new", "n4-standard-4", 1, fleet.Taint("a", "b")); w.StockClasses() }, nil},
		{"disk topology", stock(topology), nil},
		{"disk topology on a version without it", stock(func(w *world) { topology(w); w.API.CurrentMasterVersion = "1.33.5-gke.100" }), fires},
		{"dynamic", stock(func(w *world) { w.Class("standard-rwo", "").Parameters["type"] = "dynamic" }), nil},
		{"a newer default wins", stock(func(w *world) {
			newer := w.Class("newer", "hyperdisk-balanced")
			newer.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
			newer.CreationTimestamp = metav1.NewTime(fleet.Now.Add(-time.Hour))
		}), want("default-class-incompatible newer medium old")},
		{"classes unread", stock(func(w *world) { w.failed = failing(inventory.StorageClasses) }), nil},
	})
}

func TestUnprovisionableClaims(t *testing.T) {
	claim := func(diskType, size string, mode corev1.PersistentVolumeAccessMode) func(*world) {
		return func(w *world) {
			w.Pool("new", "c3-standard-4", 1)
			w.Class("chosen", diskType)
			w.PendingClaim("db", "tiny", "chosen", size).Spec.AccessModes = []corev1.PersistentVolumeAccessMode{mode}
		}
	}
	fires := want("claim-unprovisionable tiny high")
	play(t, []scenario{
		{"too small", claim("hyperdisk-balanced", "3Gi", corev1.ReadWriteOnce), fires},
		{"rounded up to the minimum", claim("hyperdisk-balanced", "3500Mi", corev1.ReadWriteOnce), nil},
		{"too large", claim("hyperdisk-throughput", "40Ti", corev1.ReadWriteOnce), fires},
		{"a file system for many writers", claim("pd-balanced", "10Gi", corev1.ReadWriteMany), fires},
		{"many readers of Hyperdisk Balanced", claim("hyperdisk-balanced", "10Gi", corev1.ReadOnlyMany), fires},
		{"many readers of Hyperdisk ML", claim("hyperdisk-ml", "10Gi", corev1.ReadOnlyMany), nil},
		{"a type that is not chosen yet", claim("dynamic", "1Gi", corev1.ReadWriteOnce), nil},
		{"classes unread", func(w *world) {
			claim("hyperdisk-balanced", "1Gi", corev1.ReadWriteOnce)(w)
			w.failed = failing(inventory.StorageClasses)
		}, nil},
	})
}

func TestBootDisks(t *testing.T) {
	boot := func(diskType string) func(*container.NodePool) {
		return func(pool *container.NodePool) { pool.Config.DiskType = diskType }
	}
	play(t, []scenario{
		{"an empty pool", func(w *world) { w.Pool("new", "n4-standard-4", 0, boot("pd-balanced")) }, want("boot-disk-incompatible new high new")},
		{"a type that never boots", func(w *world) { w.Pool("new", "c3-standard-4", 0, boot("hyperdisk-ml")) }, want("boot-disk-incompatible new high new")},
		{"a fitting one", func(w *world) { w.Pool("new", "c3-standard-4", 0, boot("pd-ssd")) }, nil},
		{"a ComputeClass rule", func(w *world) {
			w.ComputeClass("fast", map[string]any{"priorities": []any{
				map[string]any{"machineFamily": "n2", "storage": map[string]any{"bootDiskType": "pd-ssd"}},
				map[string]any{"machineFamily": "c4", "storage": map[string]any{"bootDiskType": "pd-ssd"}},
			}})
		}, want("boot-disk-incompatible fast high c4")},
	})
}
