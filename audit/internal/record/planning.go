package record

import (
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// PoolMove is a pool that gets other machines.
type PoolMove struct {
	From  table.Machine `json:"from"`
	To    table.Machine `json:"to"`
	Zones []string      `json:"zones,omitempty"`
	Spot  bool          `json:"spot,omitempty"`
	// Nodes is how many it has, unless they were not read. NewNodes is how many take over, and Created how many of those exist.
	Nodes       int64 `json:"nodes"`
	NodesUnread bool  `json:"nodes_unread,omitempty"`
	NewNodes    int64 `json:"new_nodes"`
	Created     int64 `json:"created,omitempty"`
	// BootDiskType and BootDiskGiB are those of the new nodes.
	BootDiskType string `json:"boot_disk_type"`
	BootDiskGiB  int64  `json:"boot_disk_gib"`
}

// Planning is what remains of a project's inventory.Planning.
type Planning struct {
	Limits      []inventory.Limit      `json:"limits,omitempty"`
	Commitments []inventory.Commitment `json:"commitments,omitempty"`
	// Used is what its VMs and disks take today. It is empty without Limits.
	Used []Usage `json:"used,omitempty"`
}

// Usage is an amount of a quota.
type Usage struct {
	Quota
	Amount int64 `json:"amount"`
}

// Quota names a quota in a zone or region.
type Quota struct {
	Name     string `json:"name"`
	Family   string `json:"family,omitempty"`
	Location string `json:"location"`
	// Spot is set for vCPUs that count against another quota, once that has been granted.
	Spot bool `json:"spot,omitempty"`
}
