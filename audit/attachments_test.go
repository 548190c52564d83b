package audit_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func TestWhyAnAttachNeverSucceeds(t *testing.T) {
	const check = "attachment-stale"
	failing := func(message string, edit func(*corev1.PersistentVolumeSpec)) func(*world) {
		return func(w *world) {
			node, pg := w.Pool("p", "n2-standard-4", 1).Nodes[0], w.pg()
			pg.StuckOn(node)
			pg.Volumes[0].RejectOn(node, message)
			pg.Volumes[0].Disk.Description = "" // Or it is an orphan once no handle leads to it.
			edit(&pg.Volumes[0].PV.Spec)
		}
	}
	handle := func(change func(string) string) func(*world) {
		return failing(backoff, func(spec *corev1.PersistentVolumeSpec) { spec.CSI.VolumeHandle = change(spec.CSI.VolumeHandle) })
	}
	modes := func(modes ...corev1.PersistentVolumeAccessMode) func(*world) {
		return failing(backoff, func(spec *corev1.PersistentVolumeSpec) { spec.AccessModes = modes })
	}
	readers := func(options ...fleet.VolumeOption) func(*world) {
		return func(w *world) {
			nodes, volume := w.Pool("p", "n2-standard-4", 2).Nodes, w.Volume("shop", "maps", "pd-ssd", options...)
			volume.PV.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
			tiles := w.Deployment("shop", "tiles", "maps")
			tiles.RunOn(nodes[0])
			tiles.StuckOn(nodes[1])
			volume.RejectOn(nodes[1], "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")
		}
	}
	corrected := []string{"volumeHandle is not of the form", `"volumeHandle":"projects/shop/zones/us-central1-a/disks/pvc-`, "Retain"}
	asIs := func(*corev1.PersistentVolumeSpec) {}
	listen(t, []saying{
		{"a handle without a project", check, handle(func(h string) string { return h[len("projects/shop/"):] }), corrected, nil},
		{"a bare name", check, handle(func(h string) string { return h[len("projects/shop/zones/us-central1-a/disks/"):] }), corrected, nil},
		{"a URL", check, handle(func(h string) string { return "https://www.googleapis.com/compute/v1/" + h }), corrected, nil},
		{"two modes", check, modes(corev1.ReadWriteOnce, corev1.ReadOnlyMany),
			[]string{"two access modes", `"accessModes":["ReadWriteOnce"]`}, nil},
		{"many writers", check, modes(corev1.ReadWriteMany), []string{"only one node", `"accessModes":["ReadWriteOnce"]`}, nil},
		{"an in-tree volume for readers", check, readers(fleet.InTree()), []string{"patch deployment tiles", `"readOnly":true`},
			[]string{"detach-disk"}},
		{"a CSI volume for readers", check, readers(), []string{`"csi":{"readOnly":true}`}, []string{"detach-disk"}},
		{"a key", check, failing("Cloud KMS error: permission denied", asIs), []string{"key cannot be used"}, nil},
		{"another generation", check, failing("Please run the conversion tool", asIs),
			[]string{"Keep StatefulSet/pg off N2", "delete pod pg-0"}, nil},
		{"no permission", check, failing("Required 'compute.disks.use' permission", asIs), []string{"disks add-iam-policy-binding pvc-"}, nil},
		{"no cause is left", check, failing(backoff, asIs), []string{"delete volumeattachment"}, nil},
	})
}

func TestADetachThatHangs(t *testing.T) {
	hanging := func(detached bool) func(*world) {
		return func(w *world) {
			node, volume := w.Pool("p", "n2-standard-4", 1).Nodes[0], w.Volume("db", "data", "pd-ssd")
			volume.AttachTo(node).DeletionTimestamp = new(metav1.NewTime(fleet.Now.Add(-time.Hour)))
			if detached {
				volume.DetachDisk(node)
			}
		}
	}
	listen(t, []saying{
		{"the VM has the disk", "attachment-stale", hanging(false), []string{"volumesInUse", "detach-disk"}, []string{"finalizers"}},
		{"it has let go", "attachment-stale", hanging(true), []string{"value(users)", `"finalizers":null`}, nil},
	})
}

func TestAMissingDisk(t *testing.T) {
	lost := func(w *world) { w.Project.RemoveDisk(w.Volume("db", "data", "pd-ssd").Disk) }
	listen(t, []saying{{"is restored", "disk-missing", lost,
		[]string{"disks create pvc-", "--type=pd-ssd --size=200GB", "--source-snapshot=", "Retain"}, nil}})
	play(t, []scenario{{"is none while a VM has it attached", func(w *world) {
		pg := w.pg()
		pg.RunOn(w.Pool("p", "n2-standard-4", 1).Nodes[0])
		w.Project.Disks = w.Project.Disks[1:]
	}, nil}})
}
