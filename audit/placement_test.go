package audit_test

import (
	"testing"

	"google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func term(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func requiring(terms ...corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
}

func limit(spec *corev1.PodSpec, name corev1.ResourceName, amount string) {
	spec.Containers[0].Resources = corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse(amount)}}
}

func selecting(key, value string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{key: value} }
}

func asIs(*corev1.PodSpec) {}

func parked(pool *container.NodePool) { pool.Autoscaling = nil }

func TestPodConstraints(t *testing.T) {
	pod := func(edit func(*corev1.PodSpec)) func(*world) {
		return func(w *world) { w.mixed(); edit(w.pg().Spec) }
	}
	play(t, []scenario{
		{"selector", pod(selecting(family, "n2")), nil},
		{"NotIn", pod(func(s *corev1.PodSpec) { s.Affinity = requiring(term(family, "NotIn", "n4")) }), nil},
		{"a second term opens the pool", pod(func(s *corev1.PodSpec) {
			s.Affinity = requiring(term(family, "In", "n2"), term("gpu", "DoesNotExist"))
		}), want(pgAtRisk)},
		{"a preference", pod(func(s *corev1.PodSpec) {
			s.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: term(family, "In", "n2")}},
			}}
		}), want(pgAtRisk)},
		{"nodeName in a template", func(w *world) { old, _ := w.mixed(); w.pg().Spec.NodeName = old.Object.Name }, nil},
		{"a bare pod's nodeName", func(w *world) {
			old, _ := w.mixed()
			w.Volume("db", "data-pg-0", "pd-ssd")
			w.BarePod("db", "pg", "data-pg-0").RunOn(old)
		}, want(pgAtRisk)},
		{"a RuntimeClass", func(w *world) {
			pod(func(s *corev1.PodSpec) { s.RuntimeClassName = ptr.To("intel") })(w)
			w.Add(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "intel"}, Handler: "runc", Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{family: "n2"}}})
		}, nil},
		{"a RuntimeClass that contradicts the selector", func(w *world) {
			pod(func(s *corev1.PodSpec) { s.RuntimeClassName = ptr.To("next"); selecting(family, "n2")(s) })(w)
			w.Add(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "next"}, Handler: "runc", Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{family: "n4"}}})
		}, want("volume-stranded data-pg-0 high")},
		{"the pod's own limit never fits", func(w *world) {
			w.Pool("old", "n2-standard-16", 1)
			w.Pool("new", "n4-standard-4", 1)
			w.pg().Spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("20Gi")}}
		}, nil},
		{"a container's request outranks the pod's own limit", pod(func(s *corev1.PodSpec) {
			s.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20")}}
		}), want(pgAtRisk)},
		{"a RuntimeClass that was not read", func(w *world) {
			pod(func(s *corev1.PodSpec) { s.RuntimeClassName = ptr.To("intel") })(w)
			w.failed = failing(inventory.RuntimeClasses)
		}, nil},
		{"a limit that never fits an empty pool", func(w *world) {
			w.Pool("old", "n2-standard-16", 1)
			w.Pool("new", "n4-standard-4", 0)
			limit(w.pg().Spec, corev1.ResourceMemory, "20Gi")
		}, nil},
		{"another volume holds it to a zone", func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", "n4-standard-4", 1, fleet.Zones("us-central1-b"))
			w.Volume("db", "wide", "pd-ssd", fleet.Regional("us-central1-a", "us-central1-b"))
			w.Volume("db", "narrow", "pd-ssd")
			w.Deployment("db", "pg", "wide", "narrow")
		}, nil},
	})
}

func TestPools(t *testing.T) {
	pool := func(machineType string, nodes int, pod func(*corev1.PodSpec), edit ...func(*container.NodePool)) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", machineType, nodes, edit...)
			pod(w.pg().Spec)
		}
	}
	tolerating := func(s *corev1.PodSpec) { s.Tolerations = []corev1.Toleration{{Key: "team", Operator: "Exists"}} }
	onlyThere := want("disk-pool-incompatible data-pg-0 critical new")
	play(t, []scenario{
		{"empty, and can scale up", pool("n4-standard-4", 0, asIs), want(pgAtRisk)},
		{"parked", pool("n4-standard-4", 0, asIs, parked), nil},
		{"in another zone", pool("n4-standard-4", 1, asIs, fleet.Zones("us-central1-b")), want(pgTemplate)},
		{"tainted", pool("n4-standard-4", 1, asIs, fleet.Taint("team", "a")), nil},
		{"tainted and tolerated", pool("n4-standard-4", 1, tolerating, fleet.Taint("team", "a")), want(pgAtRisk)},
		{"a start-up taint", pool("n4-standard-4", 1, asIs, fleet.Taint("node.cilium.io/agent-not-ready", "true")), want(pgAtRisk)},
		{"a user's start-up taint", func(w *world) {
			pool("n4-standard-4", 1, asIs, fleet.Taint("example.com/warming", "true"))(w)
			w.options.StartupTaints = []string{"example.com/*"}
		}, want(pgAtRisk)},
		{"cordoned and tainted by hand", func(w *world) {
			_, next := w.mixed()
			next.Object.Spec.Unschedulable, next.Object.Spec.Taints = true, []corev1.Taint{{Key: "keep", Effect: "NoSchedule"}}
			w.pg()
		}, want(pgAtRisk)},
		{"GKE taints Arm", pool("c4a-standard-4", 0, asIs), nil},
		{"GKE tolerates Arm for a pod that selects it", pool("c4a-standard-4", 0, selecting(corev1.LabelArchStable, "arm64")), onlyThere},
		{"GKE taints GPUs", pool("g4-standard-48", 0, asIs), nil},
		{"GKE tolerates GPUs for a pod that asks for one", pool("g4-standard-48", 0, func(s *corev1.PodSpec) { limit(s, "nvidia.com/gpu", "1") }), onlyThere},
		{"a label that only a live node would show", pool("n4-standard-4", 0, selecting("cloud.google.com/gke-logging-variant", "MAX_THROUGHPUT")), nil},
		{"a node outside any pool", func(w *world) {
			_, next := w.mixed()
			delete(next.Object.Labels, fleet.PoolLabel)
			w.API.NodePools = w.API.NodePools[:1]
			w.pg()
			w.options.Disabled = []string{"nodes"}
		}, want("disk-pool-incompatible data-pg-0 high n4")},
		{"the volume's disk topology, on empty pools", func(w *world) {
			w.Pool("old", "n2-standard-4", 0)
			w.Pool("new", "n4-standard-4", 0)
			terms := w.pg().Volumes[0].PV.Spec.NodeAffinity.Required.NodeSelectorTerms
			terms[0].MatchExpressions = append(terms[0].MatchExpressions, term("disk-type.gke.io/pd-ssd", "In", "true").MatchExpressions...)
		}, want(pgTemplate)},
		{"a wrong disk label does not override the table", func(w *world) {
			old, next := w.mixed()
			old.Object.Labels["disk-type.gke.io/pd-ssd"], next.Object.Labels["disk-type.gke.io/pd-ssd"] = "true", "true"
			w.pg().Volumes[0].PV.Spec.NodeAffinity.Required.NodeSelectorTerms[0] = term("disk-type.gke.io/pd-ssd", "In", "true")
		}, want(pgAtRisk)},
	})
}

func TestTheNextPodIsJudged(t *testing.T) {
	claimed := func(w *world) *fleet.Node {
		old, _ := w.mixed()
		w.Volume("db", "data-pg-0", "pd-ssd")
		return old
	}
	aboutWorkload := want("disk-pool-incompatible pg high new")
	play(t, []scenario{
		{"the template, not the pod", func(w *world) {
			old, _ := w.mixed()
			pg := w.pg()
			pg.RunOn(old).Spec.NodeSelector = map[string]string{family: "n2"}
		}, want(pgAtRisk)},
		{"its controller unread", func(w *world) {
			old, _ := w.mixed()
			w.pg().RunOn(old)
			w.failed = failing(inventory.StatefulSets)
		}, nil},
		{"a CronJob between runs", func(w *world) { claimed(w); w.CronJob("db", "pg", "data-pg-0") }, want(pgAtRisk)},
		{"a finished Job", func(w *world) {
			claimed(w)
			w.Job("db", "pg", "data-pg-0").Object.(*batchv1.Job).Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: "True"}}
		}, nil},
		{"an old rollout", func(w *world) {
			old := claimed(w)
			pg := w.Deployment("db", "pg", "data-pg-0")
			pg.RunOn(old)
			selecting(family, "n2")(pg.Spec)
		}, nil},
		{"replicas without claims", func(w *world) {
			w.mixed()
			w.pg().Object.(*appsv1.StatefulSet).Spec.Replicas = ptr.To[int32](1000)
		}, append(want(pgAtRisk), aboutWorkload...)},
		{"a pending claim takes the default class", func(w *world) {
			w.mixed()
			w.StockClasses()
			w.PendingClaim("db", "data-pg-0", "", "10Gi")
			w.Deployment("db", "pg", "data-pg-0")
		}, want(pgAtRisk, "default-class-incompatible standard-rwo medium new")},
		{"allowedTopologies", func(w *world) {
			w.Pool("old", "n2-standard-4", 1)
			w.Pool("new", "n4-standard-4", 1, fleet.Zones("us-central1-b"))
			w.Class("near", "pd-ssd").AllowedTopologies = []corev1.TopologySelectorTerm{{
				MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "topology.gke.io/zone", Values: []string{"us-central1-a"}}},
			}}
			w.PendingClaim("db", "data", "near", "10Gi")
			w.Deployment("db", "pg", "data")
		}, nil},
		{"two ephemeral volumes make one finding", func(w *world) {
			w.mixed()
			w.Class("fast", "pd-ssd")
			spec := w.Deployment("db", "pg").Spec
			for _, name := range []string{"a", "b"} {
				spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
					VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: ptr.To("fast")}},
				}}})
			}
		}, aboutWorkload},
		{"an inline disk", func(w *world) {
			w.mixed()
			w.Project.Disk("legacy", "pd-ssd", 10, "us-central1-a")
			w.Deployment("db", "pg").Spec.Volumes = []corev1.Volume{{Name: "d", VolumeSource: corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "legacy"}}}}
		}, aboutWorkload},
	})
}

func autoProvision(w *world) {
	w.API.Autoscaling = &container.ClusterAutoscaling{EnableNodeAutoprovisioning: true}
}

func TestNodesThatGKECreates(t *testing.T) {
	auto := func(diskType string, edit func(*corev1.PodSpec)) func(*world) {
		return func(w *world) {
			autoProvision(w)
			w.Pool("system", "e2-medium", 1, fleet.Taint("system", "true"))
			edit(w.StatefulSet("db", "pg", diskType).Spec)
		}
	}
	autopilot := func(edit func(*corev1.PodSpec)) func(*world) {
		return func(w *world) { w.mixed(); w.API.Autopilot = &container.Autopilot{Enabled: true}; edit(w.pg().Spec) }
	}
	class := func(w *world, name, whenUnsatisfiable string, families ...string) {
		var rules []any
		for _, family := range families {
			rules = append(rules, map[string]any{"machineFamily": family})
		}
		w.Pool("system", "e2-medium", 1, fleet.Taint("system", "true"))
		w.ComputeClass(name, map[string]any{"priorities": rules, "whenUnsatisfiable": whenUnsatisfiable, "nodePoolAutoCreation": map[string]any{"enabled": true}})
	}
	const classLabel = "cloud.google.com/compute-class"
	on := func(severity, series string) []string {
		return want("disk-pool-incompatible data-pg-0 " + severity + " " + series)
	}
	play(t, []scenario{
		{"E2 by default", auto("pd-ssd", asIs), nil},
		{"E2 by default refuses Hyperdisk", auto("hyperdisk-balanced", asIs), on("critical", "e2")},
		{"a family by name", auto("pd-ssd", selecting(family, "c4")), on("critical", "c4")},
		{"Arm alone means C4A", auto("pd-ssd", selecting(corev1.LabelArchStable, "arm64")), on("critical", "c4a")},
		{"too large for E2 is undocumented", auto("hyperdisk-balanced", func(s *corev1.PodSpec) { limit(s, corev1.ResourceCPU, "60") }), nil},
		{"a pool by name is not created", auto("hyperdisk-balanced", selecting(fleet.PoolLabel, "gone")), nil},
		{"unpinned on Autopilot", autopilot(asIs), nil},
		{"a built-in class on Autopilot", autopilot(selecting(classLabel, "autopilot-arm")), on("high", "c4a,n4a")},
		{"a later priority", func(w *world) {
			class(w, "cheap", "DoNotScaleUp", "n2", "n4")
			selecting(classLabel, "cheap")(w.pg().Spec)
		}, on("high", "n4")},
		{"ScaleUpAnyway adds E2", func(w *world) {
			class(w, "fast", "ScaleUpAnyway", "n4")
			selecting(classLabel, "fast")(w.StatefulSet("db", "pg", "hyperdisk-balanced").Spec)
		}, on("high", "e2")},
		{"a namespace's default class", func(w *world) {
			class(w, "fast", "DoNotScaleUp", "n4")
			w.pg()
			w.Namespace("db").Labels = map[string]string{"cloud.google.com/default-compute-class": "fast"}
		}, on("critical", "n4")},
		{"the cluster's default class", func(w *world) {
			class(w, "default", "DoNotScaleUp", "n4")
			w.API.Autoscaling = &container.ClusterAutoscaling{DefaultComputeClassConfig: &container.DefaultComputeClassConfig{Enabled: true}}
			w.pg()
		}, on("critical", "n4")},
	})
}

func TestStrandedVolumes(t *testing.T) {
	stranded := func(edit func(*world)) func(*world) {
		return func(w *world) {
			w.Pool("old", "n2-standard-4", 1, fleet.Zones("us-central1-b"))
			w.pg()
			edit(w)
		}
	}
	play(t, []scenario{
		{"no pool in its zone", stranded(func(*world) {}), want("volume-stranded data-pg-0 high")},
		{"a parked pool matches", stranded(func(w *world) { w.Pool("parked", "n2-standard-4", 0, parked) }), nil},
		{"pools are created", stranded(autoProvision), nil},
		{"ComputeClasses unread", stranded(func(w *world) { w.failed = failing(inventory.ComputeClasses) }), nil},
		{"pools known only from nodes", stranded(func(w *world) { w.edit = func(c *inventory.Cluster) { c.GKE = nil } }), nil},
	})
}
