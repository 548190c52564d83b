package audit_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const zoneB = "us-central1-b"

func onAutopilot(w *world) { w.API.Autopilot = &container.Autopilot{Enabled: true} }

func inZones(key string, values ...string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
	}}}}
}

func TestADiskThatDoesNotSayWhereItIs(t *testing.T) {
	handMade := func(edit func(*world, *fleet.Workload)) func(*world) {
		return func(w *world) {
			w.Pool("p", "n2-standard-4", 1, twoZones)
			pg := w.pg()
			pg.Volumes[0].PV.Spec.NodeAffinity = nil
			edit(w, pg)
		}
	}
	asIs := handMade(func(*world, *fleet.Workload) {})
	inline := func(w *world) {
		w.Pool("p", "n2-standard-4", 1, twoZones)
		w.Project.Disk("legacy", "pd-ssd", 100, "us-central1-a")
		w.Deployment("db", "old").Spec.Volumes = []corev1.Volume{{
			Name: "data", VolumeSource: corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "legacy"}},
		}}
	}
	stuck := handMade(func(w *world, pg *fleet.Workload) { pg.StuckOn(w.Nodes()[1]) })
	atRisk := want("disk-pool-incompatible data-pg-0 high p")
	play(t, []scenario{
		{"no node affinity", asIs, atRisk},
		{"one that names the region", handMade(func(_ *world, pg *fleet.Workload) {
			pg.Volumes[0].PV.Spec.NodeAffinity = inZones(corev1.LabelTopologyRegion, "us-central1")
		}), atRisk},
		{"on Autopilot", both(asIs, onAutopilot), want("disk-pool-incompatible data-pg-0 high")},
		{"an inline disk", inline, want("disk-pool-incompatible old high p")},
		{"its pod is in the other zone", stuck, want("disk-attach-rejected data-pg-0 critical p")},
		{"the pod names the zone", handMade(func(_ *world,
			pg *fleet.Workload) {
			selecting(corev1.LabelTopologyZone, "us-central1-a")(pg.Spec)
		}), nil},
		{"a zone label", handMade(func(_ *world, pg *fleet.Workload) {
			pg.Volumes[0].PV.Labels = map[string]string{corev1.LabelTopologyZone: "us-central1-a"}
		}), nil},
		{"a cluster of one zone", func(w *world) { w.Pool("p", "n2-standard-4", 2); w.pg().Volumes[0].PV.Spec.NodeAffinity = nil }, nil},
		{"an inline disk that was not read", without(inline, inventory.Disks), nil},
	})
	listen(t, []saying{
		{"the volume gets an affinity", "disk-pool-incompatible", asIs, []string{"patch pv", `"values":["us-central1-a"]`}, []string{"delete"}},
		{"the workload does", "disk-pool-incompatible", inline, []string{"patch deployment old", corev1.LabelTopologyZone}, nil},
		{"and the stuck pod goes", "disk-attach-rejected", stuck, []string{"stuck in us-central1-b", "patch pv", "delete pod pg-0"},
			[]string{"machine-family"}},
	})
}

func TestWhyAPodHasNowhereToRun(t *testing.T) {
	in := func(zone string, edit func(*world, *fleet.Workload)) func(*world) {
		return func(w *world) {
			w.Pool("p", "n2-standard-4", 1)
			edit(w, w.StatefulSet("db", "pg", "pd-ssd", fleet.InZone(zone)))
		}
	}
	asIs := func(*world, *fleet.Workload) {}
	parked := func(since time.Duration) func(*world) {
		return in(zoneB, func(w *world, pg *fleet.Workload) {
			w.Pool("parked", "n2-standard-4", 0, fleet.Zones(zoneB), fixedSize)
			pg.Unschedulable(since)
		})
	}
	split := func(w *world) {
		w.Pool("p", "n2-standard-4", 1, twoZones)
		w.Volume("db", "small", "pd-ssd", fleet.Size(10), fleet.InZone(zoneB))
		w.Volume("db", "large", "pd-ssd")
		w.Job("db", "copy", "small", "large")
	}
	local := func(node func(*world) string) func(*world) {
		return in("us-central1-a", func(w *world, pg *fleet.Workload) {
			pv := pg.Volumes[0].PV
			w.Project.RemoveDisk(pg.Volumes[0].Disk)
			pv.Spec.CSI, pv.Spec.Local = nil, &corev1.LocalVolumeSource{Path: "/mnt/ssd"}
			pv.Spec.NodeAffinity = inZones(corev1.LabelHostname, node(w))
		})
	}
	gone := local(func(*world) string { return "gone" })
	unlabelled := in("us-central1-a", func(w *world, pg *fleet.Workload) {
		pg.Volumes[0].PV.Spec.NodeAffinity = inZones("disk-type.gke.io/pd-ssd", "true")
		delete(w.Nodes()[0].Object.Labels, "disk-type.gke.io/pd-ssd")
	})
	stranded := want("volume-stranded data-pg-0 high")
	play(t, []scenario{
		{"another region, on Autopilot", both(in("us-east1-b", asIs), onAutopilot), stranded},
		{"another zone, on Autopilot", both(in(zoneB, asIs), onAutopilot), nil},
		{"two zones", split, want("volume-stranded small high", "volume-stranded large high")},
		{"a local volume's node is gone", gone, stranded},
		{"a local volume's node is there", local(func(w *world) string { return w.Nodes()[0].Object.Name }), nil},
		{"nodes unread", without(gone, inventory.Nodes), nil},
		{"a parked pool that has not helped", parked(time.Hour), stranded},
		{"a parked pool that may yet", parked(time.Minute), nil},
	})
	const check = "volume-stranded"
	waiting := func(since time.Duration) func(*world) {
		return in(zoneB, func(_ *world, pg *fleet.Workload) { pg.Unschedulable(since) })
	}
	listen(t, []saying{
		{"unschedulable for an hour", check, waiting(time.Hour),
			[]string{`"broken_now":true`, "--node-locations=us-central1-a,us-central1-b"}, nil},
		{"for five minutes", check, waiting(5 * time.Minute), nil, []string{"broken_now"}},
		{"another region", check, in("us-east1-b", asIs), []string{"another region", "to us-central1-a", "--claim db/data-pg-0 --zone us-central1-a"}, []string{"node-pools"}},
		{"the pod insists on its zone", check,
			in(zoneB, func(_ *world, pg *fleet.Workload) { selecting(corev1.LabelTopologyZone, "us-central1-a")(pg.Spec) }),
			[]string{"Copy the disk"}, []string{"node-pools"}},
		{"a parked pool", check, parked(time.Hour), []string{"resize main --node-pool=parked"}, nil},
		{"a label that no pool has", check, in("us-central1-a", func(_ *world, pg *fleet.Workload) { selecting("tier", "db")(pg.Spec) }),
			[]string{"--node-labels=tier=db", `"tier":null`}, nil},
		{"a pod that has only just begun to wait", check, in("us-central1-a", func(_ *world, pg *fleet.Workload) {
			selecting("tier", "db")(pg.Spec)
			pg.Unschedulable(time.Minute)
		}), []string{"delete pod pg-0"}, []string{"broken_now"}},
		{"a family that refuses the disk", check, in("us-central1-a", func(_ *world, pg *fleet.Workload) { selecting(family, "n4")(pg.Spec) }),
			[]string{"to pool p"}, []string{"node-pools"}},
		{"an affinity to the old region", check, in("us-central1-a", func(_ *world, pg *fleet.Workload) {
			pg.Volumes[0].PV.Spec.NodeAffinity = inZones(corev1.LabelTopologyZone, "us-east1-b")
		}), []string{"rules out the zone", `"values":["us-central1-a"]`}, []string{"snapshots"}},
		{"a local volume", check, gone, []string{"node gone, which is gone", "delete pvc data-pg-0"}, []string{"node-pools"}},
		{"a missing disk-type label", check, unlabelled, []string{"lack the label disk-type.gke.io/pd-ssd", "upgrade main --node-pool=p"}, nil},
	})
}

func TestClassesThatBindEarly(t *testing.T) {
	early := func(edit func(*world, *fleet.Workload), options ...fleet.VolumeOption) func(*world) {
		return func(w *world) {
			w.Pool("a", "n2-standard-4", 1)
			w.Pool("b", "n2-standard-4", 1, fleet.Zones(zoneB))
			pg := w.StatefulSet("db", "pg", "pd-ssd", options...)
			w.Class(pg.Volumes[0].PV.Spec.StorageClassName, "").VolumeBindingMode = nil
			selecting("cloud.google.com/gke-nodepool", "a")(pg.Spec)
			edit(w, pg)
		}
	}
	asIs := func(*world, *fleet.Workload) {}
	play(t, []scenario{
		{"it cannot follow", early(asIs), want("class-binds-early pg medium")},
		{"it can", early(func(_ *world, pg *fleet.Workload) { pg.Spec.NodeSelector = nil }), nil},
		{"it has happened", early(asIs, fleet.InZone(zoneB)), want("volume-stranded data-pg-0 high")},
		{"the class keeps to its zone", early(func(w *world, _ *fleet.Workload) {
			w.Class("pd-ssd", "").AllowedTopologies = []corev1.TopologySelectorTerm{{
				MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "topology.gke.io/zone",
					Values: []string{"us-central1-a"}}},
			}}
		}), nil},
		{"a regional disk has its zone too", early(asIs, fleet.Regional("us-central1-a", zoneB)), nil},
		{"a Deployment's claim is bound already", early(func(w *world, pg *fleet.Workload) {
			w.Remove(pg.Object)
			w.Deployment("db", "web", "data-pg-0").Spec.NodeSelector = pg.Spec.NodeSelector
		}), nil},
		{"classes unread", without(early(asIs), inventory.StorageClasses), nil},
	})
	listen(t, []saying{{"the cause of a stranded disk", "volume-stranded", early(asIs, fleet.InZone(zoneB)),
		[]string{"Immediate", "WaitForFirstConsumer"}, nil}})
}

func TestAPodWhoseNodeDoesNotCome(t *testing.T) {
	const byVolume = "1 node(s) had volume node affinity conflict"
	waits := func(since time.Duration, message string, nodes int, edit ...func(*world, *fleet.Workload)) func(*world) {
		return func(w *world) {
			w.Pool("a", "n2-standard-4", 1)
			w.Pool("b", "n2-standard-4", nodes, fleet.Zones(zoneB))
			pg := w.StatefulSet("db", "pg", "pd-ssd", fleet.InZone(zoneB))
			pg.Unschedulable(since).Status.Conditions[0].Message = message
			for _, each := range edit {
				each(w, pg)
			}
		}
	}
	cordoned := waits(time.Hour, byVolume, 1, func(w *world, _ *fleet.Workload) { w.Nodes()[1].Object.Spec.Unschedulable = true })
	elsewhere := both(waits(time.Minute, "", 0, func(_ *world, pg *fleet.Workload) {
		selecting(corev1.LabelTopologyZone, "us-central1-a")(pg.Spec)
	}), onAutopilot)
	stranded := want("volume-stranded data-pg-0 high")
	play(t, []scenario{
		{"the pool stays empty", waits(time.Hour, byVolume, 0), stranded},
		{"in newer words", waits(time.Hour, "1 node(s) didn't match PersistentVolume's node affinity", 0), stranded},
		{"on Autopilot", both(waits(time.Hour, byVolume, 0), onAutopilot), stranded},
		{"the only node is cordoned", cordoned, stranded},
		{"it asks Autopilot for another zone", elsewhere, stranded},
		{"a node may yet come", waits(time.Minute, byVolume, 0), nil},
		{"a node is there, and is full", waits(time.Hour, "1 Insufficient cpu, "+byVolume, 1), nil},
		{"no volume is blamed", waits(time.Hour, "1 Insufficient cpu", 0), nil},
		{"nodes unread", without(waits(time.Hour, byVolume, 0), inventory.Nodes), nil},
	})
	listen(t, []saying{
		{"an empty pool", "volume-stranded", waits(time.Hour, byVolume, 0),
			[]string{`"broken_now":true`, "--node-pool=b --num-nodes=1", "Copy the disk"}, []string{"node-pools"}},
		{"a cordon", "volume-stranded", cordoned, []string{"uncordon"}, []string{"resize"}},
		{"another zone", "volume-stranded", elsewhere, []string{"asks for us-central1-a", "Copy the disk"}, []string{"node-pools"}},
	})
}

func TestAHandleThatNamesTheWrongPlace(t *testing.T) {
	for _, place := range []string{"us-central1", zoneB} {
		wrong := func(w *world) {
			w.Pool("p", "n2-standard-4", 1, twoZones)
			source := w.pg().Volumes[0].PV.Spec.CSI
			source.VolumeHandle = strings.Replace(source.VolumeHandle, "us-central1-a", place, 1)
		}
		play(t, []scenario{{place, wrong, want("disk-missing PersistentVolume low")}})
		listen(t, []saying{{place, "disk-missing", wrong, []string{"with the handle projects/shop/zones/us-central1-a/"}, []string{"snapshots"}}})
	}
}
