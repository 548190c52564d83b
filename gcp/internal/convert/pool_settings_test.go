package convert

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// schema is a type in the API's discovery document.
type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	ReadOnly                    bool
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

// sample returns a value of the type in which everything is set.
func (s *schema) sample(schemas map[string]*schema) any {
	switch {
	case s.Ref != "":
		return schemas[s.Ref].sample(schemas)
	case s.Items != nil:
		return []any{s.Items.sample(schemas)}
	case s.AdditionalProperties != nil:
		return map[string]any{"key": s.AdditionalProperties.sample(schemas)}
	case s.Type == "object":
		fields := map[string]any{}
		for name, field := range s.Properties {
			fields[name] = field.sample(schemas)
		}
		return fields
	case len(s.Enum) > 0:
		return s.Enum[len(s.Enum)-1]
	case s.Type == "boolean":
		return true
	case s.Type != "string":
		return 7
	case strings.HasSuffix(s.Format, "int64"):
		return "7"
	}
	return "hunter2"
}

func savedPool(t *testing.T, pool any) (inventory.Pool, string) {
	t.Helper()
	reply, _ := json.Marshal(map[string]any{"subnetwork": "nodes", "nodePools": []any{pool}})
	var whole, reopened container.Cluster
	if err := json.Unmarshal(reply, &whole); err != nil {
		t.Fatal(err)
	}
	saved, _ := json.Marshal(CutCluster(inventory.ClusterKey{}, CutCluster(inventory.ClusterKey{}, &whole)))
	if err := json.Unmarshal(saved, &reopened); err != nil {
		t.Fatal(err)
	}
	return GKE(&reopened).Pools[0], string(saved)
}

func TestEachSettingOfAPoolIsCopiedOrNamed(t *testing.T) {
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		t.Fatal(err)
	}
	var discovery struct{ Schemas map[string]*schema }
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "container/v1/container-api.json"))
	if err != nil || json.Unmarshal(text, &discovery) != nil {
		t.Fatalf("the discovery document: %v", err)
	}
	// The first three are how a pod range is asked for once, or follow from the subnetwork. The others' samples are their defaults.
	noSetting := []string{"createPodRange", "podIpv4CidrBlock", "network", "management", "taintConfig", "secondaryBootDiskUpdateStrategy"}
	plain, _ := savedPool(t, struct{}{})
	for name, path := range map[string][]string{
		"NodePool": nil, "NodeConfig": {"config"}, "NodeNetworkConfig": {"networkConfig"}, "LinuxNodeConfig": {"config", "linuxNodeConfig"},
	} {
		if len(discovery.Schemas[name].Properties) < 10 {
			t.Fatalf("%s has too few fields", name)
		}
		for field, s := range discovery.Schemas[name].Properties {
			if s.ReadOnly || slices.Contains(noSetting, field) {
				continue
			}
			setting := s.sample(discovery.Schemas)
			for _, key := range slices.Backward(append(slices.Clone(path), field)) {
				setting = map[string]any{key: setting}
			}
			pool, saved := savedPool(t, setting)
			if cmp.Equal(pool, plain) {
				t.Errorf("%s.%s is neither copied nor named", name, field)
			}
			if slices.Contains(pool.Settings.Others, field) && field != "placementPolicy" && field != "bootDisk" && strings.Contains(saved, "hunter2") {
				t.Errorf("the value of %s.%s is saved: %s", name, field, saved)
			}
		}
	}
}

func TestWhatGKEFillsInIsNoSetting(t *testing.T) {
	pool, _ := savedPool(t, json.RawMessage(`{
		"upgradeSettings": {"maxSurge": 1, "strategy": "SURGE"}, "queuedProvisioning": {}, "placementPolicy": {},
		"networkConfig": {"podIpv4CidrBlock": "10.0.0.0/14", "subnetwork": "projects/p/regions/r/subnetworks/nodes"},
		"config": {
			"loggingConfig": {"variantConfig": {"variant": "DEFAULT"}}, "windowsNodeConfig": {}, "effectiveCgroupMode": "EFFECTIVE_CGROUP_MODE_V2",
			"shieldedInstanceConfig": {"enableIntegrityMonitoring": true}, "metadata": {"disable-legacy-endpoints": "true"}
		}}`))
	if len(pool.Settings.Others) > 0 {
		t.Errorf("named %v", pool.Settings.Others)
	}
}
