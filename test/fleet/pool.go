package fleet

import (
	"maps"
	"strings"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
)

// PoolLabel holds the name of a node's pool.
const PoolLabel = "cloud.google.com/gke-nodepool"

const (
	familyLabel = "cloud.google.com/machine-family"
	zoneLabel   = "topology.gke.io/zone"
	gpuResource = "nvidia.com/gpu"
)

var taintEffects = map[string]corev1.TaintEffect{
	"NO_SCHEDULE":        corev1.TaintEffectNoSchedule,
	"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
	"NO_EXECUTE":         corev1.TaintEffectNoExecute,
}

// Pool is a node pool.
type Pool struct {
	API *container.NodePool
	// Nodes is ordered by zone.
	Nodes []*Node

	cluster *Cluster
}

// Pool adds an autoscaled pool with this many nodes in each of its zones: by default the cluster's first.
// The edits run first, so that nodes, VMs and boot disks follow the configuration.
func (c *Cluster) Pool(name, machineType string, nodes int, edit ...func(*container.NodePool)) *Pool {
	api := &container.NodePool{
		Name:             name,
		SelfLink:         c.API.SelfLink + "/nodePools/" + name,
		Status:           "RUNNING",
		Version:          gkeVersion,
		Locations:        c.zones(1),
		InitialNodeCount: int64(nodes),
		Autoscaling:      &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: int64(nodes) + 4},
		Config: &container.NodeConfig{
			MachineType:            machineType,
			DiskType:               parseMachine(machineType).bootDiskType(),
			DiskSizeGb:             100,
			ImageType:              "COS_CONTAINERD",
			ServiceAccount:         "default",
			WorkloadMetadataConfig: &container.WorkloadMetadataConfig{Mode: "GKE_METADATA"},
		},
	}
	for _, change := range edit {
		change(api)
	}
	pool := &Pool{API: api, cluster: c}
	for _, zone := range api.Locations {
		api.InstanceGroupUrls = append(api.InstanceGroupUrls, c.Project.zoneLink(zone)+"/instanceGroupManagers/"+pool.prefix(zone)+"-grp")
		for range nodes {
			pool.AddNode(zone)
		}
	}
	c.API.NodePools = append(c.API.NodePools, api)
	c.Pools = append(c.Pools, pool)
	return pool
}

// Zones is an edit that places a pool.
func Zones(zones ...string) func(*container.NodePool) {
	return func(pool *container.NodePool) { pool.Locations = zones }
}

// Label is an edit that labels a pool's nodes.
func Label(key, value string) func(*container.NodePool) {
	return func(pool *container.NodePool) {
		if pool.Config.Labels == nil {
			pool.Config.Labels = map[string]string{}
		}
		pool.Config.Labels[key] = value
	}
}

// Taint is an edit that gives a pool's nodes a NoSchedule taint.
func Taint(key, value string) func(*container.NodePool) {
	return func(pool *container.NodePool) {
		pool.Config.Taints = append(pool.Config.Taints, &container.NodeTaint{Key: key, Value: value, Effect: "NO_SCHEDULE"})
	}
}

// prefix starts the names of the pool's VMs in a zone. GKE shortens both names to stay within 63 characters.
func (p *Pool) prefix(zone string) string {
	short := func(name string) string { return strings.TrimRight(name[:min(len(name), 20)], "-") }
	return "gke-" + short(p.cluster.API.Name) + "-" + short(p.API.Name) + "-" + digest(p.API.SelfLink, zone)[:8]
}

func (p *Pool) machine() machine { return parseMachine(p.API.Config.MachineType) }

func (p *Pool) os() string {
	if strings.HasPrefix(p.API.Config.ImageType, "WINDOWS") {
		return "windows"
	}
	return "linux"
}

// declaredLabels are those that GKE writes into a VM's kube-labels.
func (p *Pool) declaredLabels() map[string]string {
	config := p.API.Config
	distribution, _, _ := strings.Cut(strings.ToLower(config.ImageType), "_")
	labels := map[string]string{
		PoolLabel:                              p.API.Name,
		familyLabel:                            p.machine().series,
		"cloud.google.com/gke-boot-disk":       p.bootDiskType(),
		"cloud.google.com/gke-os-distribution": distribution,
		"cloud.google.com/gke-provisioning":    "standard",
	}
	if config.WorkloadMetadataConfig != nil && config.WorkloadMetadataConfig.Mode == "GKE_METADATA" {
		labels["iam.gke.io/gke-metadata-server-enabled"] = "true"
	}
	for model, on := range map[string]bool{"spot": config.Spot, "preemptible": config.Preemptible} {
		if on {
			labels["cloud.google.com/gke-"+model] = "true"
			labels["cloud.google.com/gke-provisioning"] = model
		}
	}
	for _, accelerator := range config.Accelerators {
		labels["cloud.google.com/gke-accelerator"] = accelerator.AcceleratorType
	}
	if config.SandboxConfig != nil {
		labels["sandbox.gke.io/runtime"] = strings.ToLower(config.SandboxConfig.Type)
	}
	maps.Copy(labels, config.Labels)
	return labels
}

// declaredTaints are the user's and GKE's own.
func (p *Pool) declaredTaints() []corev1.Taint {
	config := p.API.Config
	var taints []corev1.Taint
	for _, taint := range config.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taintEffects[taint.Effect]})
	}
	add := func(key, value string) {
		if find(config.Taints, func(t *container.NodeTaint) bool { return t.Key == key }) == nil {
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	if p.machine().arch() == "arm64" && (config.TaintConfig == nil || config.TaintConfig.ArchitectureTaintBehavior != "NONE") {
		add(corev1.LabelArchStable, "arm64")
	}
	// GKE taints GPU nodes only when other pods have somewhere else to go.
	if len(config.Accelerators) > 0 && find(p.cluster.Pools, func(o *Pool) bool { return len(o.API.Config.Accelerators) == 0 }) != nil {
		add(gpuResource, "present")
	}
	if config.SandboxConfig != nil {
		add("sandbox.gke.io/runtime", strings.ToLower(config.SandboxConfig.Type))
	}
	if p.os() == "windows" {
		add("node.kubernetes.io/os", "windows")
	}
	return taints
}

func (p *Pool) bootDiskType() string {
	if config := p.API.Config; config.BootDisk != nil && config.BootDisk.DiskType != "" {
		return config.BootDisk.DiskType
	} else if config.DiskType != "" {
		return config.DiskType
	}
	return p.machine().bootDiskType()
}
