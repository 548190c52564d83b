//go:build integration

package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// kustomized returns the documents that the real Kustomize makes of some manifests and a fix's patch.
func kustomized(t *testing.T, manifests string, fix result.Fix) []string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"base.yaml": manifests, "fix.yaml": fix.YAML, "kustomization.yaml": "resources: [base.yaml]\npatches: [{path: fix.yaml}]\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	built, err := exec.CommandContext(t.Context(), "kustomize", "build", dir).CombinedOutput()
	if err != nil || !fix.Kustomize {
		t.Fatalf("%s: %v: %s\n%s", fix.Title, err, built, fix.YAML)
	}
	return strings.Split(string(built), "\n---\n")
}

// patchWithKustomize puts all the cluster's namespaced objects through Kustomize.
func (w *world) patchWithKustomize(t *testing.T, fix result.Fix) {
	t.Helper()
	w.fleet.Files() // This gives each object its kind.
	objects, manifests := map[string]any{}, ""
	for _, object := range w.Objects {
		if meta := object.(metav1.Object); meta.GetNamespace() != "" {
			text, err := yaml.Marshal(object)
			if err != nil {
				t.Fatal(err)
			}
			objects[object.GetObjectKind().GroupVersionKind().Kind+meta.GetName()], manifests = object, manifests+"---\n"+string(text)
		}
	}
	for _, document := range kustomized(t, manifests, fix) {
		var header metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &header); err != nil {
			t.Fatal(err)
		}
		object := objects[header.Kind+header.Name]
		reflect.ValueOf(object).Elem().SetZero()
		if err := yaml.UnmarshalStrict([]byte(document), object); err != nil {
			t.Fatal(err)
		}
	}
}

func TestKustomizeAppliesEachKindOfPatch(t *testing.T) {
	const exposed = "disk-pool-incompatible"
	withClaim := func(add func(*world) *fleet.Workload) func(*world) {
		return func(w *world) { w.mixed(); w.Volume("db", "data", "pd-ssd"); add(w) }
	}
	sharing := func(add func(*world)) func(*world) {
		return func(w *world) { w.Pool("old", "n2-standard-4", 3); w.Volume("db", "data", "pd-ssd"); add(w) }
	}
	for name, test := range map[string]struct {
		build func(*world)
		check string
	}{
		"a pin by selector":    {func(w *world) { w.mixed(); w.pg() }, exposed},
		"a pin by affinity":    {func(w *world) { w.mixed(); w.Pool("small", "e2-standard-4", 1); w.pg() }, exposed},
		"a name like a number": {withClaim(func(w *world) *fleet.Workload { return w.Deployment("db", "1e3", "data") }), exposed},
		"a CronJob":            {withClaim(func(w *world) *fleet.Workload { return w.CronJob("db", "backup", "data") }), exposed},
		"a Job":                {withClaim(func(w *world) *fleet.Workload { return w.Job("db", "load", "data") }), exposed},
		"a pod":                {withClaim(func(w *world) *fleet.Workload { return w.BarePod("db", "debug", "data") }), exposed},
		"a selector that must go": {func(w *world) {
			w.mixed()
			w.pg().Spec.NodeSelector = map[string]string{"team": "gone"}
		}, "volume-stranded"},
		"a strategy": {sharing(func(w *world) {
			w.Deployment("db", "wiki", "data").Rolling().Object.(*appsv1.Deployment).Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{}
		}), "volume-contended"},
		"two workloads at once": {sharing(func(w *world) { w.Deployment("db", "web", "data"); w.Deployment("db", "worker", "data") }), "volume-contended"},
		"a claim's size": {func(w *world) {
			w.Pool("new", "n4-standard-4", 1)
			w.Class("fast", "hyperdisk-balanced")
			w.PendingClaim("db", "tiny", "fast", "1Gi")
		}, "claim-unprovisionable"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.build(w)
			fixes := only(t, w.audit(t).Result, test.check).Fixes
			at := slices.IndexFunc(fixes, func(fix result.Fix) bool { return fix.Kustomize })
			if at < 0 {
				t.Fatalf("no patch in %+v", fixes)
			}
			w.patchWithKustomize(t, fixes[at])
			for _, f := range w.audit(t).Result.Findings {
				t.Errorf("%s is left after:\n%s", brief(f), fixes[at].YAML)
			}
		})
	}
}

func TestKustomizePatchesAnOperatorsResource(t *testing.T) {
	w := newWorld()
	w.mixed()
	controlledBy(w.pg().Meta, "monitoring.coreos.com/v1", "Prometheus", "main")
	const base = "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main, namespace: db}, spec: {retention: 7d}}"
	var patched struct {
		Spec struct {
			Retention string
			Affinity  *corev1.Affinity
		}
	}
	built := kustomized(t, base, only(t, w.audit(t).Result, "disk-pool-incompatible").Fixes[0])[0]
	if err := yaml.Unmarshal([]byte(built), &patched); err != nil || patched.Spec.Retention != "7d" || !strings.Contains(patched.Spec.Affinity.String(), "n2") {
		t.Errorf("%v: %s", err, built)
	}
}
