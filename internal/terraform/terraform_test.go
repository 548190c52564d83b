package terraform

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const sample = `{
"format_version": "1.2", "planned_values": {}, "variables": {"token": {"value": "SECRET"}},
"prior_state": {"values": {"root_module": {"resources": [{"address": "data.google_container_cluster.edge", "mode": "data",
  "type": "google_container_cluster", "values": {"name": "edge", "project": "web", "location": "europe-west1-b"}}]}}},
"configuration": {
  "provider_config": {"kubernetes": {"expressions": {"host": {"references": ["data.google_container_cluster.edge.endpoint"]}}}},
  "root_module": {"resources": [{"address": "kubernetes_storage_class.fast", "provider_config_key": "kubernetes"}]}},
"resource_changes": [
  {"address": "google_container_node_pool.gpu", "mode": "managed", "type": "google_container_node_pool", "change": {"actions": ["create"],
    "after": {"name": "gpu", "cluster": "projects/shop/locations/us-central1/clusters/main", "autoscaling": [{"total_max_node_count": 4}],
      "node_config": [{"machine_type": "n1-standard-8", "spot": true, "labels": {"team": "ml"},
        "guest_accelerator": [{"type": "nvidia-tesla-t4", "count": 2}], "ephemeral_storage_local_ssd_config": [{"local_ssd_count": 1}]}]}}},
  {"address": "kubernetes_storage_class.fast", "mode": "managed", "type": "kubernetes_storage_class", "change": {"actions": ["update"],
    "before": {"metadata": [{"name": "fast", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}], "storage_provisioner": "a"},
    "after": {"metadata": [{"name": "fast"}], "storage_provisioner": "a"}}},
  {"address": "google_container_cluster.new", "mode": "managed", "type": "google_container_cluster", "change": {"actions": ["create"],
    "after": {"name": "new", "location": "us-east1", "enable_autopilot": true}}},
  {"address": "random_password.db", "mode": "managed", "type": "random_password", "change": {"actions": ["create"], "after": {"result": "SECRET"}}}
]}
`

func read(text string) (*change.Edits, error) {
	edits := &change.Edits{}
	return edits, Read(edits, "-", strings.NewReader(text))
}

func TestAPlanReadsTheSameHoweverItIsSaved(t *testing.T) {
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"plain": sample, "BOM and CRLF": "\ufeff" + windows, "UTF-16": powerShell} {
		edits, err := read(text)
		if err != nil || len(edits.Parts) != 3 || edits.Skipped != 1 {
			t.Fatalf("%s: %v, %+v", name, err, edits)
		}
		scope := []inventory.ClusterKey{
			{Project: "shop", Location: "us-central1", Name: "main"}, {Project: "web", Location: "europe-west1-b", Name: "edge"},
		}
		if diff := cmp.Diff(scope, edits.Scope()); diff != "" {
			t.Errorf("%s: the clusters to read (-want +got):\n%s", name, diff)
		}
		pool := inventory.Pool{
			MachineType: "n1-standard-8", ImageType: "COS_CONTAINERD", Spot: true, Labels: map[string]string{"team": "ml"}, MetadataServer: true,
			InitialNodes: 1, Autoscaled: true, Scaling: inventory.Scaling{Max: 4, Total: true},
			Accelerators: []inventory.Accelerator{{Type: "nvidia-tesla-t4", Count: 2}}, LocalSSDs: inventory.LocalSSDs{Ephemeral: 1},
		}
		if diff := cmp.Diff(pool, edits.Parts[1].Action.(change.SetPool)(nil)); diff != "" {
			t.Errorf("%s: the pool (-want +got):\n%s", name, diff)
		}
		if got := edits.Parts[2].Action.(change.Put).Before.GetAnnotations()[defaultClassKey]; got != "true" {
			t.Errorf("%s: a class that was the default had %q", name, got)
		}
	}
}

func TestAClassOfUnknownTypeIsNotJudged(t *testing.T) {
	edits, err := read(strings.Replace(sample, `["update"],`, `["update"], "after_unknown": {"parameters": true},`, 1))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := edits.Parts[2].Action.(change.Unknown); got.Reason != "unknown until apply: parameters" {
		t.Errorf("action = %+v", edits.Parts[2].Action)
	}
}

func TestRefusals(t *testing.T) {
	edited := func(old, with string) string { return strings.Replace(sample, old, with, 1) }
	for _, each := range [][2]string{
		{" \n", "it is empty"},
		{"{}", "not a Terraform plan"},
		{`["SECRET"]`, "not a Terraform plan"},
		{"PK\x03\x04SECRET", "binary plan file"},
		{`{"format_version": "1.0", "values": {"a": "SECRET"}}`, "Terraform's state"},
		{`{"format_version": "1.0"}`, "Terraform's state"},
		{`{"version": 4, "lineage": "SECRET", "resources": []}`, "Terraform's state"},
		{`{"@level": "info", "@message": "SECRET"}` + "\n{}", "the log of terraform plan -json"},
		{"\nTerraform will perform SECRET", "line 2: this is not JSON"},
		{sample[:len(sample)-4], "cut short"},
		{sample + "SECRET", "line 20: more follows"},
		{edited(`"planned_values"`, `"errored": true, "planned_values"`), "this plan errored"},
		{edited(`"1.2"`, `"2.0"`), "format_version must be"},
		{edited(`"1.2"`, `"SECRET"`), "format_version must be"},
		{edited(`["create"]`, `"SECRET"`), "actions has the wrong type"},
		{edited(`["create"]`, `[]`), "resource_changes[0] lacks"},
		{edited(`"spot": true`, `"spot": "SECRET"`), "google_container_node_pool.gpu: change.after.node_config[0].spot must be true or false"},
		{edited(`"spot": true`, `"taint": [{"effect": "SECRET"}]`), "taint[0].effect must be NO_SCHEDULE"},
		{edited(`"cluster"`, `"clutter"`), "change.after.cluster is missing"},
	} {
		if _, err := read(each[0]); err == nil || !strings.Contains(err.Error(), each[1]) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("error = %v, want %q", err, each[1])
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestTheSizeLimit(t *testing.T) {
	if err := Read(&change.Edits{}, "-", endless{}); err == nil || !strings.Contains(err.Error(), "at most 128 MiB") {
		t.Errorf("error = %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(strings.ReplaceAll(sample, `"after": {"name"`, `"after_unknown": {"cluster": true, "node_config": [{"labels": true}]}, "after": {"name"`))
	f.Add(strings.ReplaceAll(sample, `["create"],`, `["delete", "create"], "before": {"name": "a", "cluster": "b"},`))
	f.Fuzz(func(t *testing.T, text string) {
		edits, err := read(text)
		if err != nil {
			return
		}
		for _, part := range edits.Parts {
			if set, ok := part.Action.(change.SetPool); ok && (part.Name == "" || set(nil).MachineType == "") {
				t.Errorf("%s gives a pool with no name or no machine", part.Address)
			}
		}
	})
}
