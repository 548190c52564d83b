package convert

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func TestASavedClusterKeepsWhatANewPoolMustCopy(t *testing.T) {
	const reply = `{
		"addonsConfig": {"gcePersistentDiskCsiDriverConfig": {}},
		"networkConfig": {"datapathProvider": "ADVANCED_DATAPATH", "enableL4ilbSubsetting": true},
		"nodePools": [{
			"autoscaling": {"enabled": true, "totalMinNodeCount": 1, "totalMaxNodeCount": 9, "locationPolicy": "ANY"},
			"management": {"autoRepair": true}, "maxPodsConstraint": {"maxPodsPerNode": "32"}, "networkConfig": {"podRange": "pods"},
			"config": {
				"diskSizeGb": 50, "ephemeralStorageLocalSsdConfig": {"localSsdCount": 2}, "serviceAccount": "nodes@shop", "tags": ["db"],
				"resourceLabels": {"goog-gke-node": "", "team": "db"}, "kubeletConfig": {"maxParallelImagePulls": 2},
				"linuxNodeConfig": {"sysctls": {"vm.max_map_count": "262144"}},
				"metadata": {"disable-legacy-endpoints": "true", "token": "hunter2"}
			}
		}]
	}`
	var whole, reopened container.Cluster
	if err := json.Unmarshal([]byte(reply), &whole); err != nil {
		t.Fatal(err)
	}
	saved, _ := json.Marshal(CutCluster(inventory.ClusterKey{}, &whole))
	if err := json.Unmarshal(saved, &reopened); err != nil || strings.Contains(string(saved), "hunter2") {
		t.Fatalf("error %v in %s", err, saved)
	}
	want := &inventory.GKE{DiskDriverOff: true, DataplaneV2: true, Subsetting: true, Pools: []inventory.Pool{{
		Autoscaled: true, Scaling: inventory.Scaling{Min: 1, Max: 9, Total: true, LocationPolicy: "ANY"},
		BootDiskGiB: 50, LocalSSDs: inventory.LocalSSDs{Ephemeral: 2},
		Settings: inventory.PoolSettings{
			ServiceAccount: "nodes@shop", PodRange: "pods", Tags: []string{"db"}, ResourceLabels: map[string]string{"team": "db"},
			MaxPodsPerNode: 32, NoAutoUpgrade: true, Others: []string{"linuxNodeConfig", "metadata"},
		},
	}}}
	if diff := cmp.Diff(want, GKE(&reopened)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
