//go:build integration

package proof

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var guardedPlacements = flag.Int("guarded-placements", 1000, "how many placements to try under a guard, at least")

// policyDelay outlasts the second after which the API server looks for new policies.
const policyDelay = 2 * time.Second

// printGuard returns what fleetaudit guard prints for the site.
func (s *site) printGuard(t *testing.T, engine string) string {
	t.Helper()
	auditor, err := audit.New(audit.Options{})
	check(t, err)
	auditor = auditor.ForGuard()
	guards, _ := read(t, s, auditor, auditor.Begin).Guards(engine)
	check(t, guards[0].Err)
	return guards[0].YAML
}

// applyGuard applies it, and waits until the API server acts on a pod with the claim.
func (s *site) applyGuard(t *testing.T, text, namespace, claim string) {
	t.Helper()
	kubectl := exec.CommandContext(t.Context(), "kubectl", "--kubeconfig", s.Kubeconfig, "apply", "--server-side", "-f", "-")
	kubectl.Stdin = strings.NewReader(text)
	if output, err := kubectl.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe", Namespace: namespace}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{mounting("data", claim)},
	}}
	await(t, func() string {
		if s.admitted(t, probe).Spec.Affinity == nil {
			return "the guard to act"
		}
		return ""
	})
	time.Sleep(policyDelay) // It may have seen only the first.
}

// admitted returns the pod as the server would store it.
func (s *site) admitted(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	made, err := s.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	check(t, err)
	return made
}

// Each workload is tried twice: as it is, and as a twin that was admitted before the guard.
func TestTheGuardKeepsJustTheWrongPoolsAway(t *testing.T) {
	var kept, closed int
	for i := range uint64((*guardedPlacements + poolsPerCluster*workloadsPerCluster - 1) / (poolsPerCluster * workloadsPerCluster)) {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) {
			g := generateMixed(*firstSeed + i)
			g.cluster.Volume(namespace, "probe", "pd-ssd")
			g.start(t)
			guard := g.printGuard(t, "")
			g.createPods(t, "-before")
			g.applyGuard(t, guard, namespace, "probe")
			findings := g.auditWithout(t, "-before")
			g.scaleUp(t)
			g.createPods(t, "")
			feasible := g.feasiblePools(t)
			for _, w := range g.workloads {
				before, after := feasible[w.Meta.Name+"-before"], feasible[w.Meta.Name]
				// A claim without a volume gets its affinity when that is made, which another test tries.
				want, works := sets.New[string](), sets.New[string]()
				for _, pool := range g.cluster.Pools {
					series, _, _ := strings.Cut(pool.API.Config.MachineType, "-")
					refuses := func(claim string) bool { return slices.Contains(refusedBy(g.types[claim]), series) }
					if before.Has(pool.API.Name) && !slices.ContainsFunc(w.disks, func(claim string) bool { return refuses(claim) && !g.pending[claim] }) {
						want.Insert(pool.API.Name)
					}
					if before.Has(pool.API.Name) && !slices.ContainsFunc(w.disks, refuses) {
						works.Insert(pool.API.Name)
					}
				}
				kept, closed = kept+len(want), closed+len(before)-len(want)
				if !want.Equal(after) {
					t.Errorf("%s can land on %v, want %v", w.Meta.Name, sets.List(after), sets.List(want))
				}
				flagged := slices.ContainsFunc(findings, func(f result.Finding) bool {
					return slices.Contains(w.disks, f.Name) && (f.Check == "disk-pool-incompatible" || f.Check == "volume-stranded")
				})
				if len(before) > 0 && flagged != (len(works) == 0) {
					t.Errorf("%s works on %v, and has a finding: %t", w.Meta.Name, sets.List(works), flagged)
				}
			}
		})
	}
	t.Logf("of the placements that the scheduler allowed, the guard kept %d and closed %d", kept, closed)
	if min(kept, closed) < (kept+closed)/5 {
		t.Error("one answer has less than a fifth of the placements, so agreement would prove little")
	}
}

// auditWithout leaves out the pods whose names end so.
func (s *site) auditWithout(t *testing.T, ending string) []result.Finding {
	auditor, err := audit.New(audit.Options{})
	check(t, err)
	begin := func(view audit.View) withoutPods { return withoutPods{auditor.Begin(view), ending} }
	return read(t, s, auditor, begin).Conclude().Result.Findings
}

type withoutPods struct {
	*audit.Records
	ending string
}

func (w withoutPods) AddCluster(c *inventory.Cluster) {
	c.Pods = slices.DeleteFunc(c.Pods, func(pod *corev1.Pod) bool { return strings.HasSuffix(pod.Name, w.ending) })
	w.Records.AddCluster(c)
}

// refusedBy is written apart from the product's table.
func refusedBy(diskType string) []string {
	for _, m := range mismatches {
		if diskType == m.regional && m.inTree { // No Tau machine takes a regional Persistent Disk.
			return append([]string{m.arm, "t2d", "t2a"}, m.series...)
		}
		if diskType == m.zonal || diskType == m.regional {
			return append([]string{m.arm}, m.series...)
		}
	}
	panic(diskType)
}

func TestKyvernoMakesTheSamePods(t *testing.T) {
	g := generateMixed(*firstSeed)
	g.cluster.Volume(namespace, "probe", "pd-ssd")
	g.cluster.Namespace(namespace).Annotations = map[string]string{inventory.MovedClaimsAnnotation: g.workloads[0].disks[0] + ",other"}
	g.start(t)
	dir, plain := t.TempDir(), map[string]*corev1.Pod{}
	write := func(name string, text []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	var pods []byte
	for _, w := range g.workloads {
		pod := w.pod()
		pod.Kind, pod.APIVersion, pod.Namespace, pod.Spec.RuntimeClassName = "Pod", "v1", namespace, nil
		text, err := yaml.Marshal(pod)
		check(t, err)
		plain[pod.Name], pods = pod, slices.Concat(pods, []byte("---\n"), text)
	}
	values, err := json.Marshal(map[string]any{"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Values", "namespaces": []any{g.cluster.Namespace(namespace)}})
	check(t, err)
	kyverno := exec.CommandContext(t.Context(), "kyverno", "apply", write("guard.yaml", []byte(g.printGuard(t, "kyverno"))),
		"--resource", write("pods.yaml", pods), "--values-file", write("values.yaml", values), "--output", filepath.Join(dir, "out"))
	kyverno.Env = []string{"HOME=" + dir}
	if output, err := kyverno.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	g.applyGuard(t, g.printGuard(t, "kubernetes"), namespace, "probe")
	theirs := maps.Clone(plain)
	for name := range plain {
		// There is a file for each pod that a policy matched.
		if text, err := os.ReadFile(filepath.Join(dir, "out", name+"-mutated.yaml")); err == nil {
			theirs[name] = new(corev1.Pod)
			check(t, yaml.Unmarshal(text, theirs[name]))
		}
	}
	changed := 0
	for name, pod := range plain {
		ours := g.admitted(t, pod)
		if diff := cmp.Diff([]any{ours.Spec.Affinity, ours.Annotations}, []any{theirs[name].Spec.Affinity, theirs[name].Annotations}); diff != "" {
			t.Errorf("%s (-kubernetes +kyverno):\n%s", name, diff)
		}
		changed += len(ours.Annotations)
	}
	if changed < len(plain)/2 || changed == len(plain) {
		t.Errorf("the guard changed %d of %d pods", changed, len(plain))
	}
}

func TestWhatTheGuardChangesAndLeavesAlone(t *testing.T) {
	s := newSite()
	s.cluster.Pool("old", "n2-standard-4", 1)
	s.cluster.Volume("hub", "home", "pd-ssd")
	model := s.cluster.Volume("classy", "data", "pd-ssd")
	s.start(t)
	s.applyGuard(t, s.printGuard(t, ""), "hub", "home")
	if findings := s.audit(t); len(findings) > 0 {
		t.Errorf("under the guard, the audit finds %+v", findings)
	}
	_, err := s.Client.CoreV1().Namespaces().Patch(t.Context(), "classy", types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"cloud.google.com/default-compute-class": "fast"}}}`), metav1.PatchOptions{})
	check(t, err)
	const class = `{"key": "cloud.google.com/compute-class", "operator": "In", "values": ["fast"]}`
	for spec, guarded := range map[string]bool{
		`{}`: true, `{"affinity": {}}`: true, `{"affinity": {"nodeAffinity": {}}}`: true, `{"nodeSelector": {"team": "red"}}`: true,
		`{"volumes": [{"name": "a", "emptyDir": {}}]}`:                              false,
		`{"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "x"}}]}`: false,
		`{"nodeName": "some-node"}`:                                                 false,
		`{"nodeSelector": {"cloud.google.com/compute-class": "fast"}}`:              false,
		`{"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
			{"nodeSelectorTerms": [{"matchExpressions": [` + class + `]}]}}}}`: false,
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", GenerateName: "p-"}}
		check(t, json.Unmarshal([]byte(spec), &pod.Spec))
		if pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}; pod.Spec.Volumes == nil {
			pod.Spec.Volumes = []corev1.Volume{mounting("data", "home")}
		}
		if made := s.admitted(t, pod); strings.Contains(made.Spec.Affinity.String(), "n4") != guarded {
			t.Errorf("%s became %v", spec, made.Spec.Affinity)
		}
	}
	await(t, func() string {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "classy", Name: "p"}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{mounting("data", "data")},
		}}
		if s.admitted(t, pod).Spec.Affinity != nil {
			return "the guard to pass over a namespace with a default ComputeClass"
		}
		return ""
	})

	for name, test := range map[string]struct {
		edit    func(*corev1.PersistentVolume)
		guarded bool
	}{
		"provisioned":         {func(*corev1.PersistentVolume) {}, true},
		"without an affinity": {func(pv *corev1.PersistentVolume) { pv.Spec.NodeAffinity = nil }, true},
		"of another class":    {func(pv *corev1.PersistentVolume) { pv.Spec.StorageClassName = "other" }, false},
		"of no class":         {func(pv *corev1.PersistentVolume) { pv.Spec.StorageClassName = "" }, false},
		"made by hand":        {func(pv *corev1.PersistentVolume) { pv.Name = "restored" }, false},
	} {
		pv := model.PV.DeepCopy()
		pv.Name, pv.Spec.ClaimRef.UID, pv.ResourceVersion = "pvc-1", "1", ""
		test.edit(pv)
		made, err := s.Client.CoreV1().PersistentVolumes().Create(t.Context(), pv, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if check(t, err); strings.Contains(made.Spec.NodeAffinity.String(), "n4") != test.guarded {
			t.Errorf("a volume that is %s got %v", name, made.Spec.NodeAffinity)
		}
	}
}

func TestAMoveAndItsRollbackWorkUnderAnOlderGuard(t *testing.T) {
	r := newRig()
	r.cluster.Pool("old", "n2-standard-8", 2)
	r.cluster.Pool("new", "n4-standard-8", 2)
	database(2)(r.cluster, "db")
	r.cluster.Volume("db", "stays", "pd-ssd")
	r.start(t)
	guard, m := r.printGuard(t, ""), &mover{rig: r, t: t, namespace: "db"}
	sync := func() { r.applyGuard(t, guard, "db", "stays"); m.killPods() }
	r.applyGuard(t, guard, "db", "stays")
	m.begin(2)
	delete(m.old, "stays")
	m.killPods()
	m.do("move")
	sync()
	m.wantMoved()
	m.rollBack()
	sync()
	m.wantNoHarm()
}
