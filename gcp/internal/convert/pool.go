package convert

import (
	"cmp"
	"strings"

	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func pool(p *container.NodePool, c *container.Cluster) inventory.Pool {
	config, scaling := value(p.Config), value(p.Autoscaling)
	converted := inventory.Pool{
		Name:            p.Name,
		Version:         p.Version,
		Status:          p.Status,
		MachineType:     config.MachineType,
		BootDiskType:    cmp.Or(value(config.BootDisk).DiskType, config.DiskType),
		ImageType:       config.ImageType,
		Zones:           p.Locations,
		Labels:          config.Labels,
		InitialNodes:    p.InitialNodeCount,
		Autoscaled:      scaling.Enabled && max(scaling.MaxNodeCount, scaling.TotalMaxNodeCount) > 0,
		AutoProvisioned: scaling.Autoprovisioned,
		Spot:            config.Spot,
		Preemptible:     config.Preemptible,
		NoArchTaint:     value(config.TaintConfig).ArchitectureTaintBehavior == "NONE",
		Confidential:    cmp.Or(confidential(config.ConfidentialNodes), confidential(c.ConfidentialNodes)),
		MetadataServer:  value(config.WorkloadMetadataConfig).Mode == "GKE_METADATA",
		Sandbox:         strings.ToLower(specified(value(config.SandboxConfig).Type)),
		TPUTopology:     value(p.PlacementPolicy).TpuTopology,
		BootDiskGiB:     cmp.Or(value(config.BootDisk).SizeGb, config.DiskSizeGb),
		LocalSSDs: inventory.LocalSSDs{
			Ephemeral: value(config.EphemeralStorageLocalSsdConfig).LocalSsdCount,
			NVMeBlock: value(config.LocalNvmeSsdBlockConfig).LocalSsdCount,
			SCSI:      config.LocalSsdCount,
		},
		Settings: settings(p, c),
	}
	if converted.Autoscaled {
		converted.Scaling = inventory.Scaling{
			Min: max(scaling.MinNodeCount, scaling.TotalMinNodeCount), Max: max(scaling.MaxNodeCount, scaling.TotalMaxNodeCount),
			Total: scaling.TotalMaxNodeCount > 0, LocationPolicy: specified(scaling.LocationPolicy),
		}
	}
	if len(converted.Zones) == 0 {
		converted.Zones = c.Locations
	}
	for _, taint := range present(config.Taints) {
		if effect := inventory.TaintEffect(taint.Effect); effect != "" {
			converted.Taints = append(converted.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: effect})
		}
	}
	for _, gpu := range present(config.Accelerators) {
		shared := gpu.GpuPartitionSize != "" || value(gpu.GpuSharingConfig).MaxSharedClientsPerGpu > 1
		converted.Accelerators = append(converted.Accelerators, inventory.Accelerator{
			Type: gpu.AcceleratorType, Count: gpu.AcceleratorCount, Shared: shared,
			DriverVersion: specified(value(gpu.GpuDriverInstallationConfig).GpuDriverVersion),
		})
	}
	return converted
}

// specified gives "" for an enum's placeholder.
func specified(enum string) string {
	if strings.HasSuffix(enum, "UNSPECIFIED") {
		return ""
	}
	return enum
}

func settings(p *container.NodePool, c *container.Cluster) inventory.PoolSettings {
	config, network := value(p.Config), value(p.NetworkConfig)
	s := inventory.PoolSettings{
		ServiceAccount: config.ServiceAccount, BootDiskKMSKey: config.BootDiskKmsKey, PodRange: network.PodRange,
		Scopes: config.OauthScopes, Tags: config.Tags, MaxPodsPerNode: value(p.MaxPodsConstraint).MaxPodsPerNode,
		PrivateNodes: network.EnablePrivateNodes, SecureBoot: value(config.ShieldedInstanceConfig).EnableSecureBoot,
		GVNIC: value(config.Gvnic).Enabled, ImageStreaming: value(config.GcfsConfig).Enabled,
		NoAutoUpgrade: p.Management != nil && !p.Management.AutoUpgrade, NoAutoRepair: p.Management != nil && !p.Management.AutoRepair,
		Others: otherSettings(p, c),
	}
	for key, text := range config.ResourceLabels {
		if !strings.HasPrefix(key, "goog-") {
			if s.ResourceLabels == nil {
				s.ResourceLabels = map[string]string{}
			}
			s.ResourceLabels[key] = text
		}
	}
	return s
}

func cutPool(p *container.NodePool, cluster *container.Cluster) *container.NodePool {
	c := value(p.Config)
	kept := &container.NodePool{
		Name: p.Name, Version: p.Version, Status: p.Status, Locations: p.Locations, InitialNodeCount: p.InitialNodeCount,
		Autoscaling: p.Autoscaling, MaxPodsConstraint: p.MaxPodsConstraint, Management: p.Management,
		Config: &container.NodeConfig{
			MachineType: c.MachineType, DiskType: c.DiskType, DiskSizeGb: c.DiskSizeGb, BootDisk: c.BootDisk, ImageType: c.ImageType,
			Labels: c.Labels, Taints: present(c.Taints), TaintConfig: c.TaintConfig,
			Spot: c.Spot, Preemptible: c.Preemptible, Accelerators: present(c.Accelerators),
			SandboxConfig: c.SandboxConfig, ConfidentialNodes: c.ConfidentialNodes, WorkloadMetadataConfig: c.WorkloadMetadataConfig,
			LocalSsdCount: c.LocalSsdCount, LocalNvmeSsdBlockConfig: c.LocalNvmeSsdBlockConfig,
			EphemeralStorageLocalSsdConfig: c.EphemeralStorageLocalSsdConfig,
			ServiceAccount:                 c.ServiceAccount, OauthScopes: c.OauthScopes, Tags: c.Tags, ResourceLabels: c.ResourceLabels,
			BootDiskKmsKey: c.BootDiskKmsKey, ShieldedInstanceConfig: c.ShieldedInstanceConfig, Gvnic: c.Gvnic, GcfsConfig: c.GcfsConfig,
		},
	}
	if topology := value(p.PlacementPolicy).TpuTopology; topology != "" {
		kept.PlacementPolicy = &container.PlacementPolicy{TpuTopology: topology}
	}
	if others := otherSettings(p, cluster); len(others) > 0 {
		kept.Config.Metadata = map[string]string{otherSettingsKey: strings.Join(others, " ")}
	}
	if network := p.NetworkConfig; network != nil {
		kept.NetworkConfig = &container.NodeNetworkConfig{PodRange: network.PodRange, EnablePrivateNodes: network.EnablePrivateNodes}
	}
	return kept
}
