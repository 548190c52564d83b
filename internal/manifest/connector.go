package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Config Connector's names.
const (
	connectorGroup   = "container.cnrm.cloud.google.com"
	connectorCompute = "compute.cnrm.cloud.google.com"
	connectorProject = "cnrm.cloud.google.com/project-id"
	connectorCluster = "ContainerCluster"
	connectorPool    = "ContainerNodePool"
)

type containerNodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ResourceID string `json:"resourceID"`
		Location   string `json:"location"`
		ClusterRef struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
			External  string `json:"external"`
		} `json:"clusterRef"`
		NodeLocations    []string `json:"nodeLocations"`
		NodeCount        *int64   `json:"nodeCount"`
		InitialNodeCount *int64   `json:"initialNodeCount"`
		Autoscaling      *struct {
			Max      int64 `json:"maxNodeCount"`
			TotalMax int64 `json:"totalMaxNodeCount"`
		} `json:"autoscaling"`
		NodeConfig nodeConfig `json:"nodeConfig"`
	} `json:"spec"`
}

type nodeConfig struct {
	MachineType string            `json:"machineType"`
	DiskType    string            `json:"diskType"`
	ImageType   string            `json:"imageType"`
	Labels      map[string]string `json:"labels"`
	Taints      []corev1.Taint    `json:"taint"`
	Spot        *bool             `json:"spot"`
	Preemptible *bool             `json:"preemptible"`
	GPUs        []struct {
		Type  string `json:"type"`
		Count int64  `json:"count"`
	} `json:"guestAccelerator"`
	Sandbox struct {
		Type string `json:"sandboxType"`
	} `json:"sandboxConfig"`
	Confidential struct {
		Enabled bool   `json:"enabled"`
		Type    string `json:"confidentialInstanceType"`
	} `json:"confidentialNodes"`
	WorkloadMetadata struct {
		Mode string `json:"mode"`
	} `json:"workloadMetadataConfig"`
	localSSDs
	Ephemeral       localSSDs `json:"ephemeralStorageLocalSsdConfig"`
	LegacyEphemeral localSSDs `json:"ephemeralStorageConfig"`
	NVMeBlock       localSSDs `json:"localNvmeSsdBlockConfig"`
}

type localSSDs struct {
	Count int64 `json:"localSsdCount"`
}

// poolOf is a pool whose cluster is known by the name of its ContainerCluster.
type poolOf struct {
	*change.Edit
	cluster change.Ref
}

const abandonIt = "To keep what it stands for, first annotate it with cnrm.cloud.google.com/deletion-policy: abandon."

func (m marks) unlessAbandoned(removal change.Action) change.Action {
	if m["cnrm.cloud.google.com/deletion-policy"] == "abandon" {
		return nil
	}
	return removal
}

func (r *reader) connector(d *Declaration, h *header, text []byte) error {
	part := d.Edit
	if part.Kind != connectorCluster && part.Kind != connectorPool {
		return nil
	}
	p := &containerNodePool{}
	if _, err := decode(text, p); err != nil {
		return err
	}
	if part.Kind == connectorCluster {
		r.clusterNames[part.Ref], d.removal = p.Spec.ResourceID, h.marks().unlessAbandoned(change.DeleteCluster{})
		part.Cluster = inventory.ClusterKey{Project: p.Annotations[connectorProject], Location: p.Spec.Location, Name: cmp.Or(p.Spec.ResourceID, part.Name)}
		return nil
	}
	for i := range p.Spec.NodeConfig.Taints {
		taint := &p.Spec.NodeConfig.Taints[i]
		if taint.Effect = inventory.TaintEffect(string(taint.Effect)); taint.Effect == "" {
			return &fieldError{fmt.Sprintf("spec.nodeConfig.taint[%d].effect", i), "must be NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE"}
		}
	}
	d.removal = h.marks().unlessAbandoned(change.Delete{})
	ref := p.Spec.ClusterRef
	part.Cluster = inventory.ClusterKey{Project: p.Annotations[connectorProject], Location: p.Spec.Location, Name: cmp.Or(ref.External, ref.Name)}
	// The long form is projects/P/locations/L/clusters/C, perhaps after a host.
	if s := strings.Split(ref.External, "/"); len(s) >= 6 && s[len(s)-6] == "projects" {
		part.Cluster = inventory.ClusterKey{Project: s[len(s)-5], Location: s[len(s)-3], Name: s[len(s)-1]}
	}
	if ref.External == "" {
		r.pools = append(r.pools, poolOf{part, change.Ref{Kind: connectorCluster, Namespace: cmp.Or(ref.Namespace, part.Namespace), Name: ref.Name}})
	}
	part.Ref, part.Action = change.Ref{Kind: change.PoolKind, Name: cmp.Or(p.Spec.ResourceID, part.Name)}, change.SetPool(p.pool)
	return cmp.Or(needs(part.Name != "", "metadata.name"), needs(part.Cluster.Name != "", "spec.clusterRef"))
}

func (r *reader) nameClusters() {
	for _, pool := range r.pools {
		pool.Cluster.Name = cmp.Or(r.clusterNames[pool.cluster], pool.Cluster.Name)
	}
}

// pool lays the spec over today's pool, since Config Connector leaves alone what a spec does not set.
func (p *containerNodePool) pool(today *inventory.Pool) inventory.Pool {
	spec, config := &p.Spec, &p.Spec.NodeConfig
	machine := strings.ToLower(config.MachineType)
	if today != nil && machine != "" && machine != today.MachineType {
		today = nil // The field is immutable, so the pool is made again from its spec alone.
	}
	// The metadata server is the default wherever a workload can depend on it.
	pool := *cmp.Or(today, &inventory.Pool{MachineType: cmp.Or(machine, change.DefaultMachineType), InitialNodes: 1, MetadataServer: true})
	if mode := config.WorkloadMetadata.Mode; mode != "" {
		pool.MetadataServer = mode != "GCE_METADATA"
	}
	pool.LocalSSDs = cmp.Or(inventory.LocalSSDs{
		SCSI: config.Count, Ephemeral: cmp.Or(config.Ephemeral.Count, config.LegacyEphemeral.Count), NVMeBlock: config.NVMeBlock.Count,
	}, pool.LocalSSDs)
	pool.BootDiskType, pool.ImageType = cmp.Or(config.DiskType, pool.BootDiskType), cmp.Or(config.ImageType, pool.ImageType)
	pool.Spot, pool.Preemptible = *cmp.Or(config.Spot, &pool.Spot), *cmp.Or(config.Preemptible, &pool.Preemptible)
	pool.Sandbox = cmp.Or(strings.ToLower(config.Sandbox.Type), pool.Sandbox)
	if config.Confidential.Enabled {
		pool.Confidential = cmp.Or(config.Confidential.Type, pool.Confidential, "SEV")
	}
	if spec.NodeLocations != nil {
		pool.Zones = slices.Sorted(slices.Values(spec.NodeLocations))
	}
	if config.Labels != nil {
		pool.Labels = config.Labels
	}
	if config.Taints != nil {
		pool.Taints = config.Taints
	}
	if config.GPUs != nil {
		pool.Accelerators = nil
		for _, gpu := range config.GPUs {
			pool.Accelerators = append(pool.Accelerators, inventory.Accelerator{Type: gpu.Type, Count: gpu.Count})
		}
	}
	if spec.Autoscaling != nil {
		pool.Autoscaled = max(spec.Autoscaling.Max, spec.Autoscaling.TotalMax) > 0
	}
	if today == nil {
		pool.InitialNodes = *cmp.Or(spec.InitialNodeCount, &pool.InitialNodes)
	}
	// Only whether it has nodes matters, so a resize is no change.
	if count := spec.NodeCount; count != nil && (*count == 0) != (pool.InitialNodes == 0) {
		pool.InitialNodes = *count
	}
	return pool
}
