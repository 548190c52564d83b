package audit_test

import (
	"testing"
	"time"

	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var twoZones = fleet.Zones("us-central1-a", "us-central1-b")

func fixedSize(pool *container.NodePool) { pool.Autoscaling = nil }

// site is Deployment web, with a rolling update, on the claim "site" and a pool of two nodes.
type site struct {
	*fleet.Workload
	spec   *appsv1.DeploymentSpec
	volume *fleet.Volume
	nodes  []*fleet.Node
}

func sharing(edit func(*world, site)) func(*world) {
	return func(w *world) {
		s := site{nodes: w.Pool("p", "n2-standard-4", 2).Nodes, volume: w.Volume("shop", "site", "pd-ssd")}
		s.Workload = w.Deployment("shop", "web", "site").Rolling()
		s.spec = &s.Object.(*appsv1.Deployment).Spec
		edit(w, s)
	}
}

func (s site) recreate() { s.spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

func follow(w *fleet.Workload, app, topology string) {
	w.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
	}}}}
}

var (
	willContend = want("volume-contended site medium")
	contends    = want("volume-contended site critical")
)

func TestARolloutThatNeedsTheDiskTwice(t *testing.T) {
	limits := func(surge, unavailable intstr.IntOrString) func(*world) {
		return sharing(func(_ *world, s site) {
			s.spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: &unavailable}
		})
	}
	modes := func(modes ...corev1.PersistentVolumeAccessMode) func(*world, site) {
		return func(_ *world, s site) { s.volume.PV.Spec.AccessModes, s.volume.Claim.Spec.AccessModes = modes, modes }
	}
	oneNode := func(edit ...func(*container.NodePool)) func(*world) {
		return func(w *world) {
			w.Pool("p", "n2-standard-4", 1, append(edit, twoZones)...)
			w.Volume("shop", "site", "pd-ssd")
			w.Deployment("shop", "web", "site").Rolling()
		}
	}
	hangs := func(_ *world, s site) { s.RunOn(s.nodes[0]); s.StuckOn(s.nodes[1]); s.spec.Replicas = new(int32(1)) }
	play(t, []scenario{
		{"by default", sharing(func(*world, site) {}), willContend},
		{"it hangs", sharing(hangs), contends},
		{"it hangs, and an attachment does too", sharing(func(w *world, s site) {
			hangs(w, s)
			s.volume.RejectOn(s.nodes[1], "The disk resource is already being used by another")
		}), contends},
		{"the old pod is on its way out", sharing(func(w *world, s site) {
			hangs(w, s)
			s.recreate()
			s.Pods[0].DeletionTimestamp = new(metav1.NewTime(fleet.Now))
		}), nil},
		{"pods from before a fix still hang", sharing(func(w *world,
			s site) {
			hangs(w, s)
			follow(s.Workload, "web", corev1.LabelHostname)
		}), contends},
		{"Recreate", sharing(func(_ *world, s site) { s.recreate() }), nil},
		{"a surge of 0", limits(intstr.FromInt(0), intstr.FromString("25%")), nil},
		{"one may be unavailable", limits(intstr.FromInt(1), intstr.FromInt(1)), nil},
		{"half of one rounds down", limits(intstr.FromInt(1), intstr.FromString("50%")), willContend},
		{"scaled to zero", sharing(func(_ *world, s site) { s.spec.Replicas = new(int32(0)) }), nil},
		{"affinity to itself", sharing(func(_ *world, s site) { follow(s.Workload, "web", corev1.LabelHostname) }), nil},
		{"affinity by zone", sharing(func(_ *world, s site) { follow(s.Workload, "web", corev1.LabelTopologyZone) }), willContend},
		{"affinity to a pod that is on every node", sharing(func(w *world, s site) {
			agent := w.DaemonSet("shop", "agent")
			agent.RunOn(s.nodes[0])
			agent.RunOn(s.nodes[1])
			follow(s.Workload, "agent", corev1.LabelHostname)
		}), willContend},
		{"one named node", sharing(func(_ *world, s site) { selecting(corev1.LabelHostname, s.nodes[0].Object.Name)(s.Spec) }), nil},
		{"one node in the disk's zone, for good", oneNode(fixedSize), nil},
		{"one node, in a pool that grows", oneNode(), willContend},
		{"one node, and a maximum of one", oneNode(func(pool *container.NodePool) { pool.Autoscaling.MaxNodeCount = 1 }), nil},
		{"many readers", sharing(modes(corev1.ReadOnlyMany)), nil},
		{"one pod, even on one node", sharing(func(w *world, s site) {
			modes(corev1.ReadWriteOncePod)(w, s)
			follow(s.Workload, "web", corev1.LabelHostname)
		}), willContend},
		{"another driver's volume", sharing(func(_ *world, s site) { s.volume.PV.Spec.CSI.Driver = "filestore.csi.storage.gke.io" }), nil},
		{"volumes unread", without(sharing(hangs), inventory.Volumes), nil},
		{"pods unread", without(sharing(hangs), inventory.Pods), willContend},
	})
}

func TestWorkloadsThatShareADisk(t *testing.T) {
	beside := func(add func(*world, site)) func(*world) {
		return sharing(func(w *world, s site) { s.recreate(); add(w, s) })
	}
	instead := func(add func(*world, site)) func(*world) {
		return sharing(func(w *world, s site) { w.Remove(s.Object, s.ReplicaSet); add(w, s) })
	}
	play(t, []scenario{
		{"two replicas", beside(func(_ *world, s site) { s.spec.Replicas = new(int32(2)) }), willContend},
		{"two replicas, kept together", beside(func(_ *world, s site) {
			s.spec.Replicas = new(int32(2))
			follow(s.Workload, "web", corev1.LabelHostname)
		}), nil},
		{"a DaemonSet", instead(func(w *world, _ site) { w.DaemonSet("shop", "agent", "site") }), willContend},
		{"two Deployments", beside(func(w *world, _ site) { w.Deployment("shop", "worker", "site") }), willContend},
		{"one follows the other", beside(func(w *world,
			_ site) {
			follow(w.Deployment("shop", "worker", "site"), "web", corev1.LabelHostname)
		}), nil},
		{"a chain of three", beside(func(w *world, _ site) {
			follow(w.Deployment("shop", "worker", "site"), "web", corev1.LabelHostname)
			follow(w.Deployment("shop", "api", "site"), "worker", corev1.LabelHostname)
		}), nil},
		{"each on a node of its own", beside(func(w *world, s site) {
			s.Spec.NodeName, w.Deployment("shop", "worker", "site").Spec.NodeName = s.nodes[0].Object.Name, s.nodes[1].Object.Name
		}), willContend},
		{"a backup job", beside(func(w *world, _ site) { w.CronJob("shop", "backup", "site") }), willContend},
		{"a backup job that waits", beside(func(w *world,
			s site) {
			s.RunOn(s.nodes[0])
			w.CronJob("shop", "backup", "site").StuckOn(s.nodes[1])
		}), contends},
		{"a suspended backup job", beside(func(w *world, _ site) {
			w.CronJob("shop", "backup", "site").Object.(*batchv1.CronJob).Spec.Suspend = new(true)
		}), nil},
		{"jobs take turns", instead(func(w *world, s site) {
			w.Job("shop", "first", "site").RunOn(s.nodes[0])
			w.Job("shop", "second", "site").StuckOn(s.nodes[1])
		}), nil},
		{"two bare pods on one node", instead(func(w *world, s site) {
			w.BarePod("shop", "first", "site").RunOn(s.nodes[0])
			w.BarePod("shop", "second", "site").RunOn(s.nodes[0])
		}), nil},
		{"two bare pods on two", instead(func(w *world, s site) {
			w.BarePod("shop", "first", "site").RunOn(s.nodes[0])
			w.BarePod("shop", "second", "site").StuckOn(s.nodes[1])
		}), contends},
		{"a StatefulSet's replicas have their own",
			instead(func(w *world, s site) { pg := w.pg(); pg.RunOn(s.nodes[0]); pg.RunOn(s.nodes[1]) }), nil},
		{"a job on a StatefulSet's claim", instead(func(w *world, s site) { w.pg().RunOn(s.nodes[0]); w.CronJob("db", "dump", "data-pg-0") }),
			want("volume-contended data-pg-0 medium")},
		{"a second pod that is never scheduled", beside(func(_ *world, s site) {
			s.volume.Claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
			s.RunOn(s.nodes[0])
			s.Unschedulable(time.Hour)
		}), contends},
	})
}

func TestKeepingPodsTogetherDropsWhatKeepsThemApart(t *testing.T) {
	avoiding := func(apps ...string) func(*world) {
		return sharing(func(_ *world, s site) {
			s.spec.Replicas = new(int32(2))
			var terms []corev1.PodAffinityTerm
			for _, app := range apps {
				follow(s.Workload, app, corev1.LabelHostname)
				terms = append(terms, s.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
			}
			s.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		})
	}
	const check, anti = "volume-contended", `"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":`
	listen(t, []saying{
		{"its own pods", check, avoiding("web"), []string{anti + "null"}, nil},
		{"its own and others", check, avoiding("web", "db"), []string{anti + `[{"labelSelector":{"matchLabels":{"app":"db"}}`}, nil},
		{"only others", check, avoiding("db"), nil, []string{"podAntiAffinity"}},
	})
}
