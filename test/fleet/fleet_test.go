package fleet

import (
	"encoding/json"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func newCluster() *Cluster { return New().Project("shop").Cluster("main", "us-central1") }

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestANodeFollowsItsMachineType(t *testing.T) {
	type facts struct {
		Family, Boot, Taints, CPU, Memory string
		Slots                             int32
	}
	for machineType, want := range map[string]facts{
		"n2-standard-4":        {"n2", "pd-balanced", "", "3920m", "13622Mi", 127},
		"e2-medium":            {"e2", "pd-balanced", "", "940m", "2972Mi", 15},
		"custom-2-8192":        {"n1", "pd-balanced", "", "1930m", "6249Mi", 127},
		"n4-highcpu-16":        {"n4", "hyperdisk-balanced", "", "15890m", "29023Mi", 31},
		"c4a-standard-4":       {"c4a", "hyperdisk-balanced", "kubernetes.io/arch=arm64:NoSchedule", "3920m", "13622Mi", 15},
		"c3-highcpu-192-metal": {"c3", "hyperdisk-balanced", "", "191450m", "378330Mi", 15},
	} {
		n := newCluster().Pool("pool", machineType, 1).Nodes[0]
		has := n.Object.Status.Allocatable
		same(t, machineType, want, facts{
			n.Object.Labels[familyLabel], path.Base(n.BootDisk.Type), joinTaints(n.Object.Spec.Taints),
			has.Cpu().String(), has.Memory().String(), *n.CSINode.Spec.Drivers[0].Allocatable.Count,
		})
		if uint64(float64(n.VM.Id)) == n.VM.Id {
			t.Errorf("the instance id %d would survive a float", n.VM.Id)
		}
	}
}

func TestEditsReachNodesAndVMs(t *testing.T) {
	c := newCluster()
	c.Pool("plain", "e2-standard-4", 0)
	pool := c.Pool("gpu", "g2-standard-4", 2, Zones("us-central1-b", "us-central1-c"), Label("team", "ml"), Taint("only", "ml"),
		func(p *container.NodePool) {
			p.Config.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: "nvidia-l4", AcceleratorCount: 1}}
		})
	same(t, "nodes", 4, len(pool.Nodes))
	n := pool.Nodes[3]
	same(t, "labels", []string{"us-central1-c", "ml"}, []string{n.Object.Labels[zoneLabel], n.Object.Labels["team"]})
	metadata := *n.VM.Metadata.Items[0].Value + *n.VM.Metadata.Items[1].Value
	for _, want := range []string{"team=ml", ";node_taints=nvidia.com/gpu=present:NoSchedule,only=ml:NoSchedule;", Canary} {
		if !strings.Contains(metadata, want) {
			t.Errorf("the VM's metadata lacks %q:\n%s", want, metadata)
		}
	}
}

func TestBothSidesAgreeOnAnAttachment(t *testing.T) {
	c := newCluster()
	n, w := c.Pool("old", "n2-standard-4", 1).Nodes[0], c.StatefulSet("db", "pg", "pd-ssd")
	v := w.Volumes[0]
	counts := func() []int {
		return []int{len(v.Disk.Users), len(n.VM.Disks) - 1, len(All[*storagev1.VolumeAttachment](c)), len(n.Object.Status.VolumesAttached)}
	}
	w.RunOn(n)
	v.AttachTo(n)
	same(t, "attached twice", []int{1, 1, 1, 1}, counts())
	v.DetachDisk(n)
	same(t, "detached in Compute Engine", []int{0, 0, 1, 1}, counts())
	v.DetachFrom(n)
	same(t, "detached", []int{0, 0, 0, 0}, counts())

	v.AttachTo(n)
	c.InternalService("db", "pg")
	c.Project.RemoveInstance(n.VM)
	same(t, "disks, users and members without the VM", []int{1, 0, 0}, []int{len(c.Project.Disks), len(v.Disk.Users), len(c.Groups[0].Members)})
}

func TestARejectionNamesThePodInEitherOrder(t *testing.T) {
	c := newCluster()
	n := c.Pool("new", "n4-standard-4", 1).Nodes[0]
	early, late := c.StatefulSet("db", "early", "pd-ssd"), c.StatefulSet("db", "late", "pd-ssd")
	early.StuckOn(n)
	early.Volumes[0].RejectOn(n, "")
	late.Volumes[0].RejectOn(n, "")
	late.StuckOn(n)
	for _, w := range []*Workload{early, late} {
		same(t, "the event's pod", w.Pods[0].UID, w.Volumes[0].Events[0].InvolvedObject.UID)
	}
}

func TestPodsComeFromTheTemplateAsItIsNow(t *testing.T) {
	c := newCluster()
	nodes := c.Pool("old", "n2-standard-4", 1, Zones("us-central1-a", "us-central1-b")).Nodes
	web := c.Deployment("shop", "web")
	before := web.RunOn(nodes[0])
	web.Spec.NodeSelector = map[string]string{PoolLabel: "old"}
	after := web.RunOn(nodes[1])
	same(t, "selectors", []int{0, 1, 1}, []int{len(before.Spec.NodeSelector), len(after.Spec.NodeSelector), len(web.ReplicaSet.Spec.Template.Spec.NodeSelector)})
	same(t, "owner", web.ReplicaSet.UID, metav1.GetControllerOf(after).UID)

	pg := c.StatefulSet("db", "pg", "pd-ssd")
	pg.RunOn(nodes[0])
	pg.RunOn(nodes[1])
	same(t, "replicas", 2, *pg.Object.(*appsv1.StatefulSet).Spec.Replicas)
	same(t, "the second volume", "data-pg-1 us-central1-b", pg.Volumes[1].Claim.Name+" "+path.Base(pg.Volumes[1].Disk.Zone))
}

func TestFilesAreLaidOutAsASnapshot(t *testing.T) {
	f := New()
	c := f.Project("shop").Cluster("main", "us-central1")
	c.Pool("old", "n2-standard-4", 1)
	c.InternalService("shop", "web")
	c.Project.Account("api")
	files := f.Files()
	same(t, "files", []string{
		"shop/api@shop.iam.gserviceaccount.com.iam.json", "shop/clusters.json", "shop/disks.json", "shop/instance-groups.json",
		"shop/instances.json", "shop/project.json", "shop/service-accounts.json", "shop/shop.iam.json",
		"shop/us-central1-a." + c.Groups[0].API.Name + ".members.json", "shop/us-central1/main/objects.json", "snapshot.json",
	}, slices.Sorted(maps.Keys(files)))

	var list struct {
		Kind  string
		Items []metav1.TypeMeta
	}
	if err := json.Unmarshal(files["shop/us-central1/main/objects.json"].Data, &list); err != nil {
		t.Fatal(err)
	}
	kinds := []string{list.Kind}
	for _, item := range list.Items {
		kinds = append(kinds, item.Kind)
	}
	same(t, "kinds", []string{"List", "Node", "CSINode", "Namespace", "ConfigMap", "Namespace", "Service"}, kinds)
}

func TestGenerateDependsOnlyOnItsSeed(t *testing.T) {
	encode := func(seed uint64) string {
		data, err := json.Marshal(Generate(seed, Scale{Projects: 2, Clusters: 3, Pools: 3, Nodes: 5, Volumes: 5, Pods: 10}).Files())
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	if first := encode(1); first != encode(1) || first == encode(2) {
		t.Error("want the same fleet for the same seed, and another for another")
	}
}

func TestGenerateKeepsToItsScale(t *testing.T) {
	// The twentieth cluster has none of the faults, which add objects of their own.
	c := Generate(1, Scale{Clusters: 20, Pools: 4, Nodes: 10, Volumes: 50, Pods: 100}).Clusters()[19]
	pods := All[*corev1.Pod](c)
	same(t, "pools, nodes, volumes and pods", []int{4, 10, 50, 100}, []int{len(c.Pools), len(c.Nodes()), len(All[*corev1.PersistentVolume](c)), len(pods)})
	exposed := 0
	for _, pod := range pods {
		if size := pod.Size(); size < 5000 || size > 8000 {
			t.Fatalf("pod %s is %d bytes in protobuf, want 5 to 8 KB", pod.Name, size)
		}
		if pod.Spec.NodeSelector == nil && pod.Spec.Affinity == nil {
			exposed += len(c.volumesOf(pod.Namespace, &pod.Spec))
		}
	}
	same(t, "volumes that are not pinned", 10, exposed)
	for _, n := range c.Nodes() {
		if used, limit := len(n.VM.Disks)-1, int(*n.CSINode.Spec.Drivers[0].Allocatable.Count); used*10 >= limit*9 {
			t.Errorf("node %s uses %d of %d slots", n.VM.Name, used, limit)
		}
	}
}

func TestGenerateTakesTheLeastScale(t *testing.T) {
	same(t, "clusters", 0, len(Generate(1, Scale{}).Clusters()))
	same(t, "clusters", 1, len(Generate(1, Scale{Clusters: 1, Volumes: 2}).Clusters()))
}

// BenchmarkGenerate makes a tenth of the largest fleet that the product is measured on.
func BenchmarkGenerate(b *testing.B) {
	var f *Fleet
	for b.Loop() {
		f = Generate(1, Scale{Projects: 20, Clusters: 100, Pools: 4, Nodes: 20, Volumes: 100, Pods: 500})
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	runtime.KeepAlive(f)
	b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB-held")
}
