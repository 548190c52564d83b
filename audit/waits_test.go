package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(fleet.Now.Add(-d)) }

func TestAPodThatWaitsForAClaimGetsAFinding(t *testing.T) {
	type edit = func(*world, *fleet.Volume, *corev1.Pod)
	unbind := func(v *fleet.Volume) {
		v.Claim.Status.Phase, v.PV.Spec.ClaimRef, v.PV.Status.Phase = corev1.ClaimPending, nil, corev1.VolumeAvailable
	}
	foreign := func(mode storagev1.VolumeBindingMode, then func(*corev1.PersistentVolumeClaim, *corev1.Pod)) edit {
		return func(w *world, v *fleet.Volume, pod *corev1.Pod) {
			class := w.Class("fast", "pd-ssd")
			class.Provisioner, class.VolumeBindingMode = "k8s.io/minikube-hostpath", &mode
			w.Remove(v.PV)
			w.Project.RemoveDisk(v.Disk)
			v.Claim.Status.Phase, v.Claim.Spec.VolumeName, v.Claim.Spec.StorageClassName = corev1.ClaimPending, "", new("fast")
			then(v.Claim, pod)
		}
	}
	early, late, asIs := storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer, func(*corev1.PersistentVolumeClaim, *corev1.Pod) {}
	for name, test := range map[string]struct {
		edit edit
		says string
	}{
		"bound": {func(*world, *fleet.Volume, *corev1.Pod) {}, ""},
		"lost": {func(w *world, v *fleet.Volume, _ *corev1.Pod) {
			w.Remove(v.PV)
			v.Claim.Status.Phase = corev1.ClaimLost
		}, "is gone"},
		"being deleted": {func(_ *world, v *fleet.Volume, _ *corev1.Pod) { v.Claim.DeletionTimestamp = new(ago(time.Hour)) }, "being deleted"},
		"another class": {func(_ *world, v *fleet.Volume, _ *corev1.Pod) { unbind(v); v.PV.Spec.StorageClassName = "other" }, "another class"},
		"an earlier claim's volume": {func(_ *world, v *fleet.Volume, _ *corev1.Pod) {
			v.Claim.Status.Phase, v.PV.Spec.ClaimRef.UID = corev1.ClaimPending, "earlier"
		}, "earlier claim"},
		"no known cause":                  {func(_ *world, v *fleet.Volume, _ *corev1.Pod) { unbind(v) }, "does not bind"},
		"no provisioner":                  {foreign(early, asIs), "minikube-hostpath"},
		"its pod waits for a node":        {foreign(late, asIs), ""},
		"the claim is new":                {foreign(early, func(c *corev1.PersistentVolumeClaim, _ *corev1.Pod) { c.CreationTimestamp = ago(time.Minute) }), ""},
		"the pod is new":                  {foreign(early, func(_ *corev1.PersistentVolumeClaim, p *corev1.Pod) { p.CreationTimestamp = ago(time.Minute) }), ""},
		"the pod passes the scheduler by": {foreign(late, func(_ *corev1.PersistentVolumeClaim, p *corev1.Pod) { p.Spec.NodeName = "n" }), "nodeName"},
		"no node has the storage": {foreign(late, func(_ *corev1.PersistentVolumeClaim, p *corev1.Pod) {
			p.Status.Conditions[0].Message = "0/1 nodes are available: 1 node(s) did not have enough free storage."
		}), "too little free storage"},
		"an ephemeral volume's name is taken": {func(_ *world, _ *fleet.Volume, p *corev1.Pod) {
			p.Status.Conditions[0].Message = "0/1 nodes are available: PVC db/data was not created for pod db/wiki (pod is not owner)."
		}, "not the pod's own"},
		"the pod is gated": {foreign(early, func(_ *corev1.PersistentVolumeClaim, p *corev1.Pod) {
			p.Status.Conditions[0].Reason = corev1.PodReasonSchedulingGated
		}), ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.Pool("old", "n2-standard-4", 1)
			volume := w.Volume("db", "data", "pd-ssd")
			test.edit(w, volume, w.Deployment("db", "wiki", "data").Unschedulable(time.Hour))
			w.options.Disabled = []string{"disk-orphaned"}
			r := w.audit(t).Result
			if test.says == "" && len(r.Findings) == 0 {
				return
			}
			if f := only(t, r, "claim-stuck"); test.says == "" || len(r.Findings) > 1 || !f.BrokenNow || !strings.Contains(f.Summary, test.says) {
				t.Errorf("of %d findings, %q does not say %q", len(r.Findings), f.Summary, test.says)
			}
		})
	}
}

func TestAPodThatWaitsOnItsNodeGetsAFinding(t *testing.T) {
	mounting := func(message string, edit func(*corev1.Event)) func(*world) {
		return func(w *world) {
			node, pg := w.Pool("old", "n2-standard-4", 2).Nodes[0], w.pg()
			pg.Volumes[0].AttachTo(node)
			edit(w.FailMount(pg.StuckOn(node), strings.ReplaceAll(message, "PV", pg.Volumes[0].PV.Name)))
		}
	}
	const failed = `MountVolume.MountDevice failed for volume "PV" : exit status 32`
	keep, stuck := func(*corev1.Event) {}, want("mount-stuck data-pg-0 high")
	driverless := func(edit func(*world, *fleet.Node)) func(*world) {
		return func(w *world) {
			node := w.Pool("old", "n2-standard-4", 2).Nodes[1]
			node.CSINode.Spec.Drivers = nil
			edit(w, node)
		}
	}
	play(t, []scenario{
		{"attached, and never mounted", mounting(failed, keep), stuck},
		{"only a timeout", mounting("Unable to attach or mount volumes: unmounted volumes=[config data], unattached volumes=[]", keep), stuck},
		{"it has just begun", mounting(failed, func(e *corev1.Event) { e.FirstTimestamp = ago(3 * time.Minute) }), nil},
		{"it has stopped", mounting(failed, func(e *corev1.Event) { e.LastTimestamp = ago(25 * time.Minute) }), nil},
		{"a ConfigMap", mounting(`MountVolume.SetUp failed for volume "config" : configmap "app" not found`, keep), nil},
		{"it has mounted, and pulls its image", func(w *world) {
			node, pg := w.Pool("old", "n2-standard-4", 2).Nodes[0], w.pg()
			pg.Volumes[0].AttachTo(node)
			pod := pg.StuckOn(node)
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue})
			w.FailMount(pod, strings.ReplaceAll(failed, "PV", pg.Volumes[0].PV.Name))
		}, nil},
		{"its files change owner", mounting("Setting volume ownership for /var/lib/kubelet/pods/1/volumes/kubernetes.io~csi/PV/mount is taking longer",
			func(e *corev1.Event) { e.Reason = inventory.ChangingOwners }), stuck},
		{"an inline CSI volume", func(w *world) {
			node := w.Pool("old", "n2-standard-4", 1).Nodes[0]
			pod := w.Deployment("db", "web").StuckOn(node)
			bucket := corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "gcsfuse.csi.storage.gke.io"}}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "bucket", VolumeSource: bucket})
			w.FailMount(pod, `MountVolume.SetUp failed for volume "bucket" : rpc error: code = PermissionDenied`)
		}, want("mount-stuck web high")},
		{"events unread", without(mounting(failed, keep), inventory.Events), nil},
		{"a better cause", func(w *world) {
			_, next := w.mixed()
			w.FailMount(w.pg().StuckOn(next), "Unable to attach or mount volumes: unmounted volumes=[data]")
		}, want("disk-attach-rejected data-pg-0 critical new")},
		{"the disk stays on another node", func(w *world) {
			nodes, pg := w.Pool("old", "n2-standard-4", 2).Nodes, w.pg()
			pg.Volumes[0].AttachTo(nodes[0])
			pg.StuckOn(nodes[1])
		}, want("attachment-stale PersistentVolume high")},
		{"a node without the driver", driverless(func(w *world, _ *fleet.Node) { w.pg() }), want("disk-driver-missing Node high old")},
		{"which no disk needs", driverless(func(*world, *fleet.Node) {}), nil},
		{"which is new", driverless(func(w *world, n *fleet.Node) { w.pg(); n.Object.CreationTimestamp = ago(time.Minute) }), nil},
		{"no slot for the next pod", func(w *world) {
			node, pg := w.Pool("old", "n2-standard-4", 1).Nodes[0], w.pg()
			node.CSINode.Spec.Drivers[0].Allocatable.Count = new(int32(1))
			pg.RunOn(node)
			pg.Unschedulable(time.Hour).Status.Conditions[0].Message = "0/1 nodes are available: 1 node(s) exceed max volume count."
		}, want("attach-limit Node high old")},
	})
}

func TestAMountsErrorLosesItsOptions(t *testing.T) {
	w := newWorld()
	node, pg := w.Pool("old", "n2-standard-4", 1).Nodes[0], w.pg()
	pg.Volumes[0].AttachTo(node)
	w.FailMount(pg.StuckOn(node), fmt.Sprintf("MountVolume.SetUp failed for volume %q : mount failed\n"+
		"Mounting arguments: -t cifs -o user=a,pw=hunter2 //s\nretry with accessKey=hunter2\nOutput: permission denied", pg.Volumes[0].PV.Name))
	if evidence := fmt.Sprint(only(t, w.audit(t).Result, "mount-stuck").Evidence); strings.Contains(evidence, "hunter2") ||
		!strings.Contains(evidence, "permission denied") {
		t.Error(evidence)
	}
}

func TestKeysInlineDisksAndInternalIngresses(t *testing.T) {
	keyed := func(onDisk bool) func(*world) {
		return func(w *world) {
			const key = "projects/shop/locations/us-central1/keyRings/r/cryptoKeys/k"
			volume := w.Volume("db", "data", "pd-ssd")
			w.Class(volume.PV.Spec.StorageClassName, "pd-ssd").Parameters["disk-encryption-kms-key"] = key
			if onDisk {
				volume.Disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: key}
			}
		}
	}
	inline := func(replicas int32, readOnly bool, then func(*fleet.Workload, []*fleet.Node)) func(*world) {
		return func(w *world) {
			nodes, volume, web := w.Pool("old", "n2-standard-4", 2).Nodes, w.Volume("db", "gone", "pd-ssd"), w.Deployment("db", "web")
			w.Remove(volume.Claim, volume.PV)
			source := &corev1.GCEPersistentDiskVolumeSource{PDName: volume.Disk.Name, ReadOnly: readOnly}
			web.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{GCEPersistentDisk: source}}}
			then(web, nodes)
			web.Object.(*appsv1.Deployment).Spec.Replicas = &replicas
		}
	}
	idle, contended := func(*fleet.Workload, []*fleet.Node) {}, want("volume-contended web medium")
	internal := func(address string) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			ingress, _ := w.Ingress("shop", "site")
			ingress.Annotations = map[string]string{"kubernetes.io/ingress.class": "gce-internal"}
			w.FailIngress(&ingress.ObjectMeta, "Forwarding rule's subnetwork must have purpose=PRIVATE.")
			if address != "" {
				ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: address}}
			}
		}
	}
	play(t, []scenario{
		{"a disk without its key", keyed(false), want("disk-key-missing data medium")},
		{"a disk with it", keyed(true), nil},
		{"disks unread", without(keyed(false), inventory.Disks), nil},
		{"one pod writes an inline disk", inline(1, false, idle), nil},
		{"two would", inline(2, false, idle), contended},
		{"two would in a rolling update", inline(1, false, func(web *fleet.Workload, _ []*fleet.Node) { web.Rolling() }), contended},
		{"two read it", inline(2, true, idle), nil},
		{"the second waits", inline(2, false, func(web *fleet.Workload, nodes []*fleet.Node) { web.RunOn(nodes[0]); web.StuckOn(nodes[1]) }),
			want("volume-contended web critical")},
		{"an internal Ingress without an address", internal(""), want("ilb-not-ready site high")},
		{"one with an address", internal("10.0.0.9"), nil},
	})
}
