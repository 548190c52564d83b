package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetaudit/fleetaudit/audit/change"
)

const chart = `---
# Source: kv/templates/service.yaml
apiVersion: v1
kind: Service
metadata: {name: kv}
---
# Source: kv/templates/statefulset.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kv
spec:
  replicas: 3
  template:
    spec:
      nodeSelector:
        team: red
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: disk, operator: In, values: [ssd]}
      containers:
        - name: app
          env: [{name: PASSWORD, value: SECRET}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
`

func read(text string) (*change.Edits, error) {
	edits := &change.Edits{}
	return edits, Read(edits, Input{Paths: []string{"-"}, Stdin: strings.NewReader(text), Namespace: "shop"})
}

func parts(edits *change.Edits) (lines []string) {
	for _, part := range edits.Parts {
		lines = append(lines, part.Kind+" "+part.Namespace+"/"+part.Name+" at "+part.Where())
	}
	return lines
}

func TestAChartAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(chart)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": chart, "BOM": "\ufeff" + chart, "CRLF": strings.ReplaceAll(chart, "\n", "\r\n"), "UTF-16": utf16, "empty documents": chart + "---\n---\n# none\n",
	} {
		edits, err := read(text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := []string{"StatefulSet shop/kv at line 8 of standard input (kv/templates/statefulset.yaml)"}
		if diff := cmp.Diff(want, parts(edits)); diff != "" || edits.Skipped != 1 {
			t.Errorf("%s: skipped %d, parts (-want +got):\n%s", name, edits.Skipped, diff)
		}
		if kept, _ := json.Marshal(edits.Parts); strings.Contains(string(kept), "SECRET") {
			t.Errorf("%s: the change holds a secret", name)
		}
	}
}

func TestBadInputNamesItsLineAndField(t *testing.T) {
	const pod, claim = "StatefulSet kv: spec.template.spec.", "StatefulSet kv: spec.volumeClaimTemplates[0].spec."
	for _, c := range []struct{ from, to, want string }{
		{"replicas: 3", "replicas: three", "line 13: StatefulSet kv: spec.replicas must be a whole number"},
		{"replicas: 3", "replicas: -1", "line 13: StatefulSet kv: spec.replicas must not be negative"},
		{"team: red", "team: true", "line 17: " + pod + "nodeSelector.team must be text: put it in quotes"},
		{"nodeSelector:", "nodeselector:", pod + "nodeselector has the wrong letter case"},
		{"operator: In", "operator: in", "line 23: " + pod + "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].operator"},
		{"value: SECRET", "value: [SECRET]", "line 26: " + pod + "containers[0].env[0].value must be text"},
		{"value: SECRET", "value: *SECRET", "line 26: a value starts with *"},
		{"      containers:", "      others:", pod + "containers is missing"},
		{"storage: 10Gi", "storage: 10 GB", "line 33: " + claim + "resources.requests.storage must be a quantity"},
		{"storage: 10Gi", "size: 10Gi", claim + "resources.requests.storage is missing"},
		{"[ReadWriteOnce]", "ReadWriteOnce", "line 30: " + claim + "accessModes must be a list"},
		{"[ReadWriteOnce]", "[RWO]", "line 30: " + claim + "accessModes[0] must be one of"},
		{"  name: kv\n", "  name: KV\n", "line 11: StatefulSet: metadata.name may hold only"},
		{"  name: kv\n", "  labels: {}\n", "metadata.name is missing"},
		{"apiVersion: apps/v1", "apiVersion: v1", "line 8: apiVersion must be apps/v1"},
		{"kind: StatefulSet", "kind: StatefulSets", "line 9: kind is not one of this apiVersion; the nearest is StatefulSet"},
		{"kind: StatefulSet", "kind: StatefulSet.", "line 9: kind may hold only"},
		{"kind: StatefulSet\n", "", "line 8: kind is missing"},
		{"replicas: 3", "replicas: {{ .Values.replicas }}", "line 13: a key must be text: is this a template?"},
		{chart, "", "standard input: it holds no Kubernetes object"},
		{chart, "---\n# Source: a.yaml\n---\n", "it holds no Kubernetes object"},
		{chart, "apiVersion: v1\nkind: List\nitems: []\n", "it holds no Kubernetes object"},
		{chart, "Error: chart not found\n", "line 1: kind is missing"},
		{chart, "apiVersion: v2\nname: kv\nversion: 1.0.0\n", "this is a Helm chart"},
		{chart, `{"format_version": "1.2"}`, "--terraform"},
		{chart, "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: a}\nspec:\n  storage: {size: big}\n", "line 5: Cluster a: spec.storage.size must be a quantity"},
	} {
		_, err := read(strings.Replace(chart, c.from, c.to, 1))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), "standard input: ") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("with %q: error = %v, want %q", c.to, err, c.want)
		}
	}
}

func TestAFieldThatKubernetesLacksIsPointedOut(t *testing.T) {
	edits, err := read(strings.Replace(chart, "nodeSelector:", "nodeSelecter:", 1))
	if err != nil || len(edits.Notices) != 1 || !strings.Contains(edits.Notices[0], "has no field spec.template.spec.nodeSelecter") {
		t.Errorf("notices = %q, error = %v", edits.Notices, err)
	}
}

func TestWhichOtherResourcesAskForStorage(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, spec string
		asks                   bool
	}{
		{"example.com/v1", "Database", "{storageClassName: fast}", true},
		{"example.com/v1", "Database", "{nodes: [{dataVolumeClaimSpec: {}}]}", true},
		{"example.com/v1", "Database", "{diskSize: 10Gi}", true},
		{"example.com/v1", "Database", "{existingClaim: data}", true},
		{"example.com/v1", "Database", "{storage: {sizeGb: 100}}", true},
		{"example.com/v1", "Database", "{storage: {class: fast}}", true},
		{"example.com/v1", "Database", "{persistent: true}", true},
		{"example.com/v1", "App", "{existingClaim: '', jwt: {claimName: groups}, ingress: {className: gce}, storage: {batchSize: 5}}", false},
		{"karpenter.k8s.gcp/v1alpha1", "GCENodeClass", "{disks: [{sizeGiB: 60}]}", false},
		{"argoproj.io/v1alpha1", "Rollout", "{template: {spec: {volumes: [{persistentVolumeClaim: {claimName: a}}]}}}", true},
		{"helm.toolkit.fluxcd.io/v2", "HelmRelease", "{values: {persistence: {enabled: true}}}", true},
		{"rabbitmq.com/v1beta1", "RabbitmqCluster", "{replicas: 3}", true},
		{"helm.toolkit.fluxcd.io/v2", "HelmRelease", "{values: {persistence: {enabled: false, size: 8Gi}}}", false},
		{"example.com/v1", "App", "{resources: {limits: {memory: 1Gi, ephemeral-storage: 1Gi}}, volumes: [{emptyDir: {sizeLimit: 1Gi}}]}", false},
		{"cert-manager.io/v1", "Certificate", "{secretName: tls}", false},
		{"v1", "ResourceQuota", "{hard: {requests.storage: 1Ti}}", false},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "{properties: {storageClassName: {type: string}}}", false},
		{"storage.cnrm.cloud.google.com/v1beta1", "StorageBucket", "{storageClass: STANDARD}", false},
	} {
		edits, err := read("apiVersion: " + c.apiVersion + "\nkind: " + c.kind + "\nmetadata: {name: a}\nspec: " + c.spec)
		if err != nil || (len(edits.Untried(nil)) == 1) != c.asks {
			t.Errorf("%s %s: unknowns = %v, error = %v", c.kind, c.spec, edits.Untried(nil), err)
		}
	}
}

func TestAFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"README.md": {Data: []byte("# {{")}, ".git/config.yaml": {Data: []byte("{{")}, "empty.yaml": {},
		"app/kv.YML": {Data: []byte(chart)}, "app/values.yaml": {Data: []byte("replicas: 3")},
		"app/kustomization.yaml":  {Data: []byte("kind: Kustomization\nresources: [kv.YML]")},
		"prod/kustomization.yaml": {Data: []byte("namespace: prod\nresources: [../app]")},
		"claims.json": {Data: []byte(`{"apiVersion": "v1", "kind": "PersistentVolumeClaimList", "items": [` + "\n" +
			`{"metadata": {"name": "a"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}]}`)},
	}); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	edits := &change.Edits{}
	if err := Read(edits, Input{Paths: []string{"."}, Namespace: "shop"}); err != nil {
		t.Fatal(err)
	}
	overlay := filepath.Join("prod", "kustomization.yaml")
	want := []string{
		"StatefulSet shop/kv at app/kv.YML:8 (kv/templates/statefulset.yaml)", "PersistentVolumeClaim shop/a at claims.json:2",
		"Kustomization /" + overlay + " at " + overlay + ":1",
	}
	if diff := cmp.Diff(want, parts(edits)); diff != "" || len(edits.Notices) != 2 {
		t.Errorf("notices %q, parts (-want +got):\n%s", edits.Notices, diff)
	}
	if err := Read(edits, Input{Paths: []string{"app", "empty.yaml"}}); err == nil {
		t.Error("an empty file passed beside another")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(chart)
	f.Add("apiVersion: kafka.strimzi.io/v1\nkind: KafkaNodePool\nmetadata: {name: a}\nspec: {storage: {volumes: [{size: 1}]}}")
	f.Add(`{"apiVersion": "container.cnrm.cloud.google.com/v1beta1", "kind": "ContainerNodePool", "spec": {"clusterRef": {"external": "a/b"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		edits, err := read(text)
		if err == nil && len(edits.Parts)+edits.Skipped == 0 {
			t.Error("input with no object passed")
		}
		if err != nil && !strings.HasPrefix(err.Error(), "standard input: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
