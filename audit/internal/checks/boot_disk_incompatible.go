package checks

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var bootDiskIncompatible = &Check{
	ID: "boot-disk-incompatible", Group: disks, Title: "A configured boot disk type does not fit the series",
	Doc: "A node pool or a ComputeClass rule names a boot disk type that its machines cannot boot from, so no new node starts, even if " +
		"older ones still run. Auto-provisioning's default counts if it does not fit a plan's series, or fits neither the default " +
		"series nor any pool; GKE then ignores it.",
	Severity: "high",
	Uses:     sources{inventory.Nodes, inventory.ComputeClasses, inventory.Disks, inventory.Instances}, Predicts: true,
	Disks: findBootDisks,
}

func findBootDisks(p *DiskPass) {
	for _, boot := range p.Boots {
		f := result.Finding{Kind: boot.Kind, Name: boot.Name, Severity: result.High, DiskType: boot.DiskType}
		verdict := p.Judge.Boot(p.Key.Project, boot.DiskType, boot.Machine)
		if verdict.Answer == table.Unknown {
			p.unknown(f, "the table does not say whether the machine boots from the configured disk type", addRow)
		}
		if verdict.Answer != table.No {
			continue
		}
		target := &placement.Target{Machine: boot.Machine}
		if boot.Kind == "NodePool" {
			target.Pool = boot.Name
		}
		f.Summary = fmt.Sprintf("%s %s has boot disk type %s, which %s cannot boot from.", boot.Kind, boot.Name, boot.DiskType, boot.Machine.Type)
		if boot.Kind == "Cluster" {
			f.Evidence = []string{"That is the default for auto-provisioned pools. GKE passes over it, and gives them the series' own default."}
		}
		f.Fixes = []result.Fix{bootFix(p, boot)}
		p.report(withGrounds(at(f, target), verdict))
	}
}

// provisioningConfig is a jq filter from a cluster to gcloud's file of auto-provisioning settings, with another boot disk type.
const provisioningConfig = `.autoscaling | {autoprovisioningLocations, ` +
	`resourceLimits: [.resourceLimits[]? | (.minimum, .maximum) |= (. // 0 | tonumber)]} + (.autoprovisioningNodePoolDefaults | ` +
	`{serviceAccount, scopes: .oauthScopes, minCpuPlatform, bootDiskKmsKey, diskSizeGb, imageType, ` +
	`management: (.management | if . then {autoUpgrade: (.autoUpgrade // false), autoRepair: (.autoRepair // false)} else null end), ` +
	`shieldedInstanceConfig: (.shieldedInstanceConfig | if . then {enableSecureBoot: false, enableIntegrityMonitoring: false} + . else null end), ` +
	`upgradeSettings: (.upgradeSettings | if .maxSurge or .maxUnavailable then ` +
	`{maxSurgeUpgrade: (.maxSurge // 0), maxUnavailableUpgrade: (.maxUnavailable // 0)} else null end), diskType: %q}) | ` +
	`with_entries(select(.value != null))`

func bootFix(p *DiskPass, boot record.Boot) result.Fix {
	fitting := p.Fixer.BootDisk(boot.Machine)
	if boot.Kind == "Cluster" {
		cluster := func(verb string, args ...string) string {
			place := []string{"container", "clusters", verb, boot.Name, "--location=" + p.Key.Location, "--project=" + p.Key.Project}
			return shell.Gcloud(append(place, args...)...)
		}
		const file = "autoprovisioning.json"
		return result.Fix{
			Title: "Set auto-provisioning's default boot disk type to " + fitting,
			Notes: []string{"gcloud takes all the defaults in one file, so the first command copies today's, but for a blue-green upgrade strategy. " +
				"In Terraform, that is cluster_autoscaling.auto_provisioning_defaults.disk_type. " +
				"Version 7.33 of the Google provider takes hyperdisk-balanced there; an older one may refuse it."},
			Commands: []string{
				cluster("describe", "--format=json") + " | " + shell.JQ(fmt.Sprintf(provisioningConfig, fitting)) + " > " + file,
				cluster("update", "--enable-autoprovisioning", "--autoprovisioning-config-file="+file),
			},
		}
	}
	if boot.Kind == "ComputeClass" {
		// A patch would replace the rule's other storage settings, which were not read.
		set := shell.JQ(fmt.Sprintf(".spec.priorities[%d].storage.bootDiskType = %q", boot.Rule, fitting))
		return result.Fix{
			Title: fmt.Sprintf("Set storage.bootDiskType to %s in its rule for %s", fitting, boot.Machine.Type),
			Commands: []string{
				p.Fixer.Kubectl("", "get", "computeclass", shell.Name(boot.Name), "-o", "json") + " | " + set + " | " +
					p.Fixer.Kubectl("", "replace", "-f", "-"),
			},
		}
	}
	if boot.Planned {
		return result.Fix{
			Title: "Create the new pool with a " + fitting + " boot disk",
			Notes: []string{"That is --disk-type for gcloud, and node_config.disk_type in Terraform."},
		}
	}
	return result.Fix{
		Title:    "Give the pool a " + fitting + " boot disk",
		Notes:    []string{"In Terraform, that is node_config.disk_type."},
		Commands: []string{p.Fixer.NodePools("update", boot.Name, "--disk-type="+fitting)},
	}
}
