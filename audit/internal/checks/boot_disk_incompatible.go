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
	Doc: "A node pool, or a rule of a ComputeClass, names a boot disk type that its machines cannot boot from, so no node would start. " +
		"It is mostly met in plan. A cluster's auto-provisioning default counts when it does not fit a plan's series, or fits neither the default series nor any pool: " +
		"GKE then passes over it and uses the series' own default.",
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

func bootFix(p *DiskPass, boot record.Boot) result.Fix {
	fitting := p.Fixer.BootDisk(boot.Machine)
	if boot.Kind == "Cluster" {
		return result.Fix{
			Title:    "Set auto-provisioning's default boot disk type to " + fitting,
			Notes:    []string{"That is diskType in the file for --autoprovisioning-config-file, or in Terraform, cluster_autoscaling.auto_provisioning_defaults.disk_type."},
			Commands: []string{shell.Gcloud("container", "clusters", "describe", boot.Name, "--location="+p.Key.Location, "--project="+p.Key.Project, "--format=yaml(autoscaling)")},
		}
	}
	if boot.Kind == "ComputeClass" {
		return result.Fix{
			Title:    fmt.Sprintf("Set storage.bootDiskType to %s in its rule for %s, or leave it out", fitting, boot.Machine.Type),
			Commands: []string{p.Fixer.Kubectl("", "edit", "computeclass", shell.Name(boot.Name))},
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
