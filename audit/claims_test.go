package audit_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// asking is the pending claim "data" of 10 GiB, its class, and a Deployment that mounts it on a C3 pool.
type asking struct {
	*corev1.PersistentVolumeClaim
	class *storagev1.StorageClass
}

func pending(diskType string, edit func(*world, asking)) func(*world) {
	return func(w *world) {
		w.Pool("p", "c3-standard-4", 1)
		claim := asking{w.PendingClaim("shop", "data", "fast", "10Gi"), w.Class("fast", diskType)}
		w.Deployment("shop", "web", "data")
		edit(w, claim)
	}
}

// free adds a volume of a class that waits for a claim.
func free(w *world, class string, labels map[string]string) {
	volume := w.Volume("shop", "spare", "pd-ssd")
	w.Remove(volume.Claim)
	pv := volume.PV
	pv.Labels, pv.Spec.StorageClassName, pv.Spec.ClaimRef, pv.Status.Phase = labels, class, nil, corev1.VolumeAvailable
}

// saying is a fleet whose one finding of a check must hold some words, in its cause or its fixes, and not others.
type saying struct {
	name, check string
	build       func(*world)
	says, never []string
}

func listen(t *testing.T, cases []saying) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			c.build(w)
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if err := encoder.Encode(only(t, w.audit(t).Result, c.check)); err != nil {
				t.Fatal(err)
			}
			said := strings.ReplaceAll(text.String(), `\"`, `"`)
			for _, words := range c.says {
				if !strings.Contains(said, words) {
					t.Errorf("it does not say %q: %s", words, said)
				}
			}
			for _, words := range append(c.never, " edit ") {
				if strings.Contains(said, words) {
					t.Errorf("it says %q: %s", words, said)
				}
			}
		})
	}
}

func TestClaimsThatGetNoDisk(t *testing.T) {
	refused := want("claim-unprovisionable data high")
	noClass := func(w *world, c asking) { w.Remove(c.class) }
	selects := func(_ *world, c asking) {
		c.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"use": "db"}}
	}
	iops := func(value string) func(*world, asking) {
		return func(_ *world, c asking) { c.class.Parameters["provisioned-iops-on-create"] = value }
	}
	throughput := func(value string) func(*world, asking) {
		return func(_ *world, c asking) { c.class.Parameters["provisioned-throughput-on-create"] = value }
	}
	regional := func(edit func(*world, asking)) func(*world) {
		return func(w *world) {
			claim := asking{w.PendingClaim("shop", "data", "ha", "10Gi"), w.Class("ha", "pd-ssd")}
			claim.class.Parameters["replication-type"] = "regional-pd"
			w.Pool("p", "n2-standard-4", 1)
			edit(w, claim)
		}
	}
	from := func(kind, diskType string) func(*world, asking) {
		return func(w *world, c asking) {
			w.Volume("shop", "source", diskType, fleet.Size(10))
			c.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: kind, Name: "source"}
		}
	}
	off := func(w *world, _ asking) {
		w.API.AddonsConfig = &container.AddonsConfig{GcePersistentDiskCsiDriverConfig: &container.GcePersistentDiskCsiDriverConfig{}}
	}
	template := func(w *world) *fleet.Workload {
		w.Pool("p", "n2-standard-4", 1)
		pg := w.pg()
		pg.Object.(*appsv1.StatefulSet).Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("typo")
		return pg
	}
	play(t, []scenario{
		{"nothing is wrong", pending("pd-ssd", func(*world, asking) {}), nil},
		{"no such class", pending("pd-ssd", noClass), refused},
		{"no such class, but a free volume", pending("pd-ssd", func(w *world, c asking) { noClass(w, c); free(w, "fast", nil) }), nil},
		{"classes unread", without(pending("pd-ssd", noClass), inventory.StorageClasses), nil},
		{"volumes unread", without(pending("pd-ssd", noClass), inventory.Volumes), nil},
		{"no class and no default", pending("pd-ssd", func(_ *world, c asking) { c.Spec.StorageClassName = nil }), refused},
		{"no class, on purpose", pending("pd-ssd", func(_ *world, c asking) { c.Spec.StorageClassName = new("") }), nil},
		{"a template's class is gone, and every replica has its claim", func(w *world) { template(w) }, nil},
		{"a template's class is gone, and a replica needs it", func(w *world) {
			template(w).Object.(*appsv1.StatefulSet).Spec.Replicas = new(int32(2))
		}, want("claim-unprovisionable pg high")},
		{"a selector", pending("pd-ssd", func(w *world, c asking) { selects(w, c); free(w, "fast", map[string]string{"use": "logs"}) }), refused},
		{"a selector that matches", pending("pd-ssd",
			func(w *world, c asking) { selects(w, c); free(w, "fast", map[string]string{"use": "db"}) }), nil},
		{"too many IOPS", pending("hyperdisk-balanced", iops("5001")), refused},
		{"the most IOPS", pending("hyperdisk-balanced", iops("5000")), nil},
		{"IOPS that the claim overrides", pending("hyperdisk-balanced", func(w *world, c asking) {
			iops("7000")(w, c)
			c.Spec.VolumeAttributesClassName = new("slow")
		}), nil},
		{"too much throughput", pending("hyperdisk-balanced", throughput("1251Mi")), refused},
		{"the most throughput", pending("hyperdisk-balanced", throughput("1250Mi")), nil},
		{"regional, in one zone", regional(func(*world, asking) {}), refused},
		{"regional, in two", regional(func(w *world, _ asking) { w.Pool("b", "n2-standard-4", 0, fleet.Zones("us-central1-b")) }), nil},
		{"regional, in two that the class names", regional(func(_ *world, c asking) {
			c.class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
				{Key: "topology.gke.io/zone", Values: []string{"us-central1-a", "us-central1-b"}},
			}}}
		}), nil},
		{"a clone into another type", pending("hyperdisk-balanced", from("PersistentVolumeClaim", "pd-ssd")), refused},
		{"a clone into its own type", pending("pd-ssd", from("PersistentVolumeClaim", "pd-ssd")), nil},
		{"a clone that is smaller", pending("pd-ssd", func(w *world, c asking) {
			from("PersistentVolumeClaim", "pd-ssd")(w, c)
			c.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("9Gi")
		}), refused},
		{"a snapshot into another type", pending("hyperdisk-balanced", from("VolumeSnapshot", "pd-ssd")), nil},
		{"the driver is off", pending("pd-ssd", func(w *world, c asking) {
			off(w, c)
			w.Remove(fleet.All[*storagev1.CSINode](w.Cluster)[0])
		}), refused},
		{"the add-on is off, and the nodes run the driver", pending("pd-ssd", off), nil},
	})
	listen(t, []saying{
		{"a class for the pod's machines", "claim-unprovisionable", pending("pd-ssd", noClass),
			[]string{`"name":"fast"`, `"type":"pd-balanced"`}, nil},
		{"the size that takes the IOPS", "claim-unprovisionable", pending("hyperdisk-balanced", iops("7000")),
			[]string{"at most 5000", `"14Gi"`}, nil},
		{"the volume that the selector means", "claim-unprovisionable",
			pending("pd-ssd", func(w *world, c asking) { selects(w, c); free(w, "", map[string]string{"use": "db"}) }),
			[]string{"patch pv", `"storageClassName":"fast"`}, []string{"delete"}},
		{"a snapshot in place of the clone", "claim-unprovisionable", pending("hyperdisk-balanced", from("PersistentVolumeClaim", "pd-ssd")),
			[]string{`"kind":"VolumeSnapshotClass"`, `"dataSourceRef":{"apiGroup":"snapshot.storage.k8s.io"`}, nil},
		{"the selector goes", "claim-unprovisionable", pending("pd-ssd", selects), []string{`"selector":null`}, nil},
	})
}

func TestStuckClaims(t *testing.T) {
	const quota = "googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded. Limit: 500.0 in region us-central1., quotaExceeded"
	const key = "projects/keys/locations/us-central1/keyRings/ring/cryptoKeys/disks"
	failing := func(message string, edit func(*world, asking, *corev1.Event)) func(*world) {
		return pending("pd-ssd", func(w *world, c asking) {
			c.class.Parameters["disk-encryption-kms-key"] = key
			edit(w, c, w.FailClaim(c.PersistentVolumeClaim, inventory.ProvisioningFailed, message))
		})
	}
	asIs := func(*world, asking, *corev1.Event) {}
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(fleet.Now.Add(-d)) }
	growing := func(size string) func(*world) {
		return func(w *world) {
			claim := w.Volume("shop", "data", "hyperdisk-balanced", fleet.Size(4)).Claim
			claim.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
			w.FailClaim(claim, inventory.VolumeResizeFailed, "Requested provisioned IOPS cannot be smaller than 3000.")
		}
	}
	play(t, []scenario{
		{"quota", failing(quota, asIs), want("claim-stuck data high")},
		{"for five minutes", failing(quota, func(_ *world, _ asking, e *corev1.Event) { e.FirstTimestamp = ago(5 * time.Minute) }), nil},
		{"hours ago", failing(quota, func(_ *world, _ asking, e *corev1.Event) {
			e.FirstTimestamp, e.LastTimestamp = ago(9*time.Hour), ago(8*time.Hour)
		}), nil},
		{"an earlier claim of that name", failing(quota,
			func(_ *world, c asking, _ *corev1.Event) { c.CreationTimestamp = ago(time.Minute) }), nil},
		{"an event in another namespace", failing(quota, func(_ *world, _ asking, e *corev1.Event) { e.Namespace = "sandbox" }), nil},
		{"another check has the cause", failing("not found", func(w *world, c asking, _ *corev1.Event) { w.Remove(c.class) }),
			want("claim-unprovisionable data high")},
		{"bound since", func(w *world) {
			w.FailClaim(w.Volume("shop", "data", "pd-ssd").Claim, inventory.ProvisioningFailed, quota)
		}, nil},
		{"a resize", growing("10Gi"), want("claim-stuck data medium")},
		{"a resize that is done", growing("4Gi"), nil},
		{"events unread", without(failing(quota, asIs), inventory.Events), nil},
	})
	listen(t, []saying{
		{"quota", "claim-stuck", failing(quota, asIs), []string{"--quota-id=SSD-TOTAL-GB-per-project-region", "--preferred-value=1020"}, nil},
		{"a key, as the class names it", "claim-stuck", failing("Permission denied on Cloud KMS key projects/other/cryptoKeys/forged", asIs),
			[]string{"add-iam-policy-binding " + key}, []string{"binding projects/other"}},
		{"a disabled key", "claim-stuck", failing("Cloud KMS error: the key is not enabled, current state is: DISABLED", asIs),
			[]string{"versions enable --key=disks"}, nil},
		{"Hyperdisk's quota", "claim-stuck", failing("Quota 'HDB_TOTAL_GB' exceeded. Limit: 500.0 in region us-central1.", asIs),
			[]string{"--quota-id=HDB-TOTAL-GB-per-project-region"}, nil},
		{"a bad parameter", "claim-stuck", failing("failed to extract parameters: parameters contains invalid option", asIs),
			[]string{"a setting that is refused", "Ask for a plain"}, nil},
		{"an unknown error", "claim-stuck", failing("Internal error", asIs), []string{"= Pending &&"}, []string{"get events"}},
		{"a resize", "claim-stuck", growing("10Gi"), []string{"--size=10GB --provisioned-iops=3000"}, nil},
	})
}

func TestAPodThatWaitsForAClaimThatDoesNotExist(t *testing.T) {
	waits := func(edit func(*world, *corev1.Pod)) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			edit(w, w.Deployment("shop", "web", "uploads").Unschedulable(time.Hour))
		}
	}
	play(t, []scenario{
		{"for a month", waits(func(*world, *corev1.Pod) {}), want("claim-missing uploads high")},
		{"for a minute", waits(func(_ *world, pod *corev1.Pod) { pod.CreationTimestamp.Time = fleet.Now.Add(-time.Minute) }), nil},
		{"the claims were not read", waits(func(w *world, _ *corev1.Pod) { w.failed = []inventory.Source{inventory.Claims} }), nil},
		{"it exists", waits(func(w *world, _ *corev1.Pod) { w.Volume("shop", "uploads", "pd-ssd") }), nil},
	})
}
