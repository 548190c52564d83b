//go:build integration

package proof

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

var changes = flag.Uint64("changes", 1, "how many generated changes to check, apply and audit")

// foreseen are the checks that the comparison holds check to, in both directions.
var foreseen = []string{"disk-pool-incompatible", "volume-stranded", "claim-unprovisionable", "default-class-incompatible"}

func TestCheckPredictsWhatRunFinds(t *testing.T) {
	for i := range *changes {
		t.Run(fmt.Sprint("seed ", *firstSeed+i), func(t *testing.T) { predict(t, generate(*firstSeed+i)) })
	}
}

func predict(t *testing.T, g *generator) {
	g.start(t)
	g.StartControllerManager(t, "persistentvolume-binder")
	var manifests []byte
	g.google.Change(func() { manifests = g.change(t) })

	before, predicted := g.command(t, nil, "run"), g.command(t, manifests, "check", "-f", "-", "--namespace", namespace)
	apply := exec.CommandContext(t.Context(), "kubectl", "--kubeconfig", g.Kubeconfig, "--cache-dir", t.TempDir(),
		"-n", namespace, "replace", "--force", "-f", "-")
	apply.Stdin = bytes.NewReader(manifests)
	if output, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	g.awaitBinding(t)
	after := g.command(t, nil, "run")

	then, now, said, resolved := byID(before.Findings), byID(after.Findings), byID(predicted.Findings), byID(predicted.Resolved)
	for id, f := range said {
		if brief(now[id]) != brief(f) || f.Line == 0 {
			t.Errorf("check predicts %s at line %d, and run finds %s", brief(f), f.Line, brief(now[id]))
		}
	}
	for id, f := range now {
		old, was := then[id]
		worse := !was || !old.Severity.AtLeast(f.Severity) || old.Severity == f.Severity && len(f.NodePools) > len(old.NodePools)
		if _, ok := said[id]; worse && !ok {
			t.Errorf("run finds %s, which was %s, and check did not say so", brief(f), brief(old))
		}
	}
	for id, f := range resolved {
		if _, stays := now[id]; stays {
			t.Errorf("check says that %s is resolved, and run still finds it", brief(f))
		}
	}
	t.Logf("%d findings before and %d after; check named %d, and %d as resolved", len(then), len(now), len(said), len(resolved))
	if len(said) < 20 || len(resolved) == 0 {
		t.Error("the change did too little for agreement to prove much")
	}
	g.askScheduler(t, predicted.Findings)
}

func byID(findings []result.Finding) map[string]result.Finding {
	index := map[string]result.Finding{}
	for _, f := range findings {
		if slices.Contains(foreseen, f.Check) {
			index[f.ID] = f
		}
	}
	return index
}

func brief(f result.Finding) string {
	return fmt.Sprint(f.Severity, " ", f.Check, " ", f.Kind, "/", f.Name, " ", f.NodePools)
}

// change places a third of the workloads anew, and adds others with their claims, volumes and classes. Some have only a claim template,
// which takes a new default class. It returns the manifests, which lack all that the API server fills in.
func (g *generator) change(t *testing.T) []byte {
	known := sets.New(g.cluster.Objects...)
	var objects []runtime.Object
	for _, w := range g.workloads {
		if g.chance(33) {
			w.Spec.NodeSelector, w.Spec.Affinity, w.Spec.Tolerations, w.Spec.RuntimeClassName = nil, nil, nil, nil
			g.constrainPod(w.Spec)
			// The test applies it by force too.
			metav1.SetMetaDataAnnotation(w.Meta, "kustomize.toolkit.fluxcd.io/force", "enabled")
			objects = append(objects, w.Object)
		}
	}
	for i := range 20 {
		g.addWorkload(fmt.Sprint("added", i))
	}
	g.cluster.Class("next", g.zonal).Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	for i := range 10 {
		w := g.cluster.StatefulSet(namespace, fmt.Sprint("fresh", i), g.zonal)
		g.cluster.Remove(w.Volumes[0].Claim, w.Volumes[0].PV)
		g.cluster.Project.RemoveDisk(w.Volumes[0].Disk)
		w.Object.(*appsv1.StatefulSet).Spec.VolumeClaimTemplates[0].Spec.StorageClassName = nil
		g.constrainPod(w.Spec)
		g.workloads = append(g.workloads, &workload{w, []string{w.Meta.Name}, []corev1.Volume{mounting("data", w.Volumes[0].Claim.Name)}})
	}
	var manifests bytes.Buffer
	for _, object := range append(objects, slices.DeleteFunc(fleet.All[runtime.Object](g.cluster), known.Has)...) {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		check(t, err)
		if fields["kind"] == "ReplicaSet" {
			continue
		}
		if fields["kind"] == "PersistentVolumeClaim" { // They say that it is bound already.
			unstructured.RemoveNestedField(fields, "metadata", "annotations")
		}
		for _, path := range []string{
			"status", "metadata.uid", "metadata.namespace", "metadata.creationTimestamp", "metadata.resourceVersion", "metadata.finalizers",
			"spec.claimRef.uid", "spec.replicas", "spec.strategy", "spec.updateStrategy", "spec.volumeMode", "reclaimPolicy",
		} {
			unstructured.RemoveNestedField(fields, strings.Split(path, ".")...)
		}
		check(t, json.NewEncoder(&manifests).Encode(fields))
	}
	return manifests.Bytes()
}

func (g *generator) awaitBinding(t *testing.T) {
	await(t, func() string {
		claims, err := g.Client.CoreV1().PersistentVolumeClaims(namespace).List(t.Context(), metav1.ListOptions{})
		check(t, err)
		for _, claim := range claims.Items {
			if claim.Spec.VolumeName != "" && claim.Status.Phase != corev1.ClaimBound {
				return "claim " + claim.Name + " is not bound"
			}
		}
		return ""
	})
}

// askScheduler holds each predicted finding to the pools that the scheduler offers, since none of them attaches any generated disk.
func (g *generator) askScheduler(t *testing.T, predicted []result.Finding) {
	for _, set := range fleet.All[*appsv1.StatefulSet](g.cluster) {
		if strings.HasPrefix(set.Name, "fresh") {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data-" + set.Name + "-0"}, Spec: set.Spec.VolumeClaimTemplates[0].Spec}
			_, err := g.Client.CoreV1().PersistentVolumeClaims(namespace).Create(t.Context(), claim, metav1.CreateOptions{})
			check(t, err)
		}
	}
	g.scaleUp(t)
	g.createPods(t, "")
	feasible := g.feasiblePools(t)
	for _, f := range predicted {
		_, name, _ := strings.Cut(f.Workload, "/")
		if offered := sets.List(feasible[name]); slices.Contains(foreseen[:2], f.Check) && !slices.Equal(f.NodePools, offered) {
			t.Errorf("check predicts %s, and the scheduler offers %v", brief(f), offered)
		}
	}
}

// command runs the binary on the site.
func (s *site) command(t *testing.T, stdin []byte, args ...string) (r result.Result) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--project", project, "--format", "json")...)
	command.Stdin, command.Env = bytes.NewReader(stdin), []string{"FLEETAUDIT_ACCESS_TOKEN=" + double.Token}
	for _, api := range []string{"CONTAINER", "COMPUTE", "RESOURCEMANAGER", "IAM", "CONNECTGATEWAY"} {
		command.Env = append(command.Env, "FLEETAUDIT_ENDPOINTS_"+api+"="+s.google.URL)
	}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() != 3 {
		t.Fatalf("%v: %s", err, exit.Stderr)
	}
	check(t, json.Unmarshal(output, &r))
	if !r.Run.Complete {
		t.Fatalf("the audit is incomplete: %+v", r.Coverage)
	}
	return r
}
