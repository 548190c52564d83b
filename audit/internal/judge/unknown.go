package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// CloseGaps is the remedy for a volume that a missing read left unknown.
const CloseGaps = "Close the gaps under Not covered, and run again."

// unreadBasics reports whether a read failed without which no volume can be judged.
func (c *Cluster) unreadBasics() bool {
	return slices.ContainsFunc([]inventory.Source{inventory.Nodes, inventory.Claims, inventory.Volumes}, c.Reads.Failed)
}

// WhyUnknown says why a volume's Standing is unknown, and what to do about it.
func (c *Cluster) WhyUnknown(volume *record.Volume) (reason, remedy string) {
	const pin = "Pin its workload to a machine series with the node selector cloud.google.com/machine-family."
	if c.unreadBasics() {
		return "The cluster's nodes, claims or volumes could not be read.", CloseGaps
	}
	if volume.Successor != nil {
		return c.WhyUnknown(c.Volumes[*volume.Successor])
	}
	i := slices.IndexFunc(volume.Uses, func(use record.Use) bool { return c.Outlook(volume, use).Unknown })
	if i < 0 {
		return "Not all workloads were read, so what uses it is not known.", CloseGaps
	}
	reach := c.Reaches[volume.Uses[i].Reach]
	if volume.Disk.Type == "" && !volume.Adapts {
		return "Neither its disk nor a StorageClass gives its disk type.", "Let the run read the disk (compute.disks.list in its project), or its StorageClass."
	}
	for _, target := range reach.Targets {
		switch verdict := c.Attach(volume, target); {
		case verdict.Answer == table.Unknown && verdict.Allowlist:
			return fmt.Sprintf("Its workload can land on %s, and %s.", target, verdict.Reason),
				"If Google has enabled it, list the project under table.allowlisted_projects in the config."
		case verdict.Answer == table.Unknown:
			return fmt.Sprintf("Its workload can land on %s, and %s.", target, cmp.Or(verdict.Reason, "the table has no answer")),
				"If you know the answer, add it under table.rows in the config."
		case verdict.Answer == table.No && target.Unknown && !c.Autopilot:
			return fmt.Sprintf("It is not known whether its workload can land on %s, which cannot attach it.", target), pin
		}
	}
	switch {
	case c.Autopilot:
		return "Autopilot chooses the machines for its workload.", pin
	case reach.Open:
		return "Its workload may land on machines that are not known, such as those that GKE creates or those of a pool that was not read.",
			pin + " Close any gap under Not covered."
	}
	return "No pool or node that was read matches its workload.", "Check its node selector, affinity and tolerations against the pools."
}
