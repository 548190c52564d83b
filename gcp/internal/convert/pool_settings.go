package convert

import (
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/api/container/v1"
)

// otherSettingsKey is where a cut-down pool's metadata names the settings that were cut. Their values may be secret.
const otherSettingsKey = "fleetaudit.dev/other-settings"

// accountedFor holds the settings that a new pool's command copies, that GKE fills in, and that describe a pool's state.
// Whatever else is set gets named, so a setting that the API gains is never dropped in silence.
var accountedFor = strings.Fields(`
	name version status statusMessage selfLink etag conditions instanceGroupUrls podIpv4CidrSize updateInfo kubeletCertInfo
	locations initialNodeCount autoscaling management maxPodsConstraint
	networkConfig.podRange networkConfig.enablePrivateNodes networkConfig.createPodRange networkConfig.podIpv4CidrBlock
	networkConfig.podIpv4RangeUtilization networkConfig.networkTierConfig networkConfig.network
	config.machineType config.diskType config.diskSizeGb config.bootDisk.diskType config.bootDisk.sizeGb config.bootDiskKmsKey
	config.imageType config.labels config.taints config.taintConfig config.spot config.preemptible config.accelerators
	config.sandboxConfig config.confidentialNodes config.workloadMetadataConfig config.serviceAccount config.oauthScopes
	config.localSsdCount config.localNvmeSsdBlockConfig config.ephemeralStorageLocalSsdConfig.localSsdCount
	config.tags config.resourceLabels config.shieldedInstanceConfig config.gvnic config.gcfsConfig config.effectiveCgroupMode
	config.kubeletConfig.maxParallelImagePulls config.kubeletConfig.insecureKubeletReadonlyPortEnabled
	config.metadata.disable-legacy-endpoints config.metadata.` + otherSettingsKey)

// otherSettings names, as the API does, what is set on a pool and not copied to its successor.
func otherSettings(p *container.NodePool, c *container.Cluster) []string {
	// A pool has these values unless someone chose others.
	defaults := map[string]string{
		"upgradeSettings.maxSurge": "1", "upgradeSettings.strategy": `"SURGE"`,
		"config.loggingConfig.variantConfig.variant":        `"DEFAULT"`,
		"config.reservationAffinity.consumeReservationType": `"ANY_RESERVATION"`,
	}
	names := strings.Fields(value(p.Config).Metadata[otherSettingsKey])
	var visit func(path string, setting json.RawMessage)
	visit = func(path string, setting json.RawMessage) {
		var fields map[string]json.RawMessage
		switch text := string(setting); {
		case slices.Contains(accountedFor, path), text == defaults[path], strings.HasSuffix(text, `UNSPECIFIED"`), text == "[]":
		case path == "networkConfig.subnetwork" && LastPart(p.NetworkConfig.Subnetwork) == subnetOf(c):
		case path == "networkConfig.datapathProvider" && p.NetworkConfig.DatapathProvider == value(c.NetworkConfig).DatapathProvider:
		case json.Unmarshal(setting, &fields) == nil:
			for name, field := range fields {
				visit(strings.TrimPrefix(path+"."+name, "."), field)
			}
		default:
			name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, "config."), "networkConfig."), ".")
			names = append(names, name)
		}
	}
	whole, _ := json.Marshal(p) // It was decoded from JSON.
	visit("", whole)
	slices.Sort(names)
	return slices.Compact(slices.Clip(names))
}
