package programme

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// limits holds one project's.
type limits []inventory.Limit

// of returns the limit on a quota in a region or zone, or with result.Global in the project.
func (all limits) of(quota record.Quota) (id string, value int64, found bool) {
	for _, limit := range all {
		if limit.Quota == quota.Name && limit.Per == scopeOf(quota.Location) {
			value, found = limit.In(quota.Location, quota.Family)
			return limit.ID, value, found
		}
	}
	return "", 0, false
}

func scopeOf(location string) string {
	switch {
	case location == result.Global:
		return inventory.PerProject
	case inventory.RegionOf(location) == location:
		return inventory.PerRegion
	}
	return inventory.PerZone
}

// charge adds an amount to the quotas that it counts against: its region's, and its zone's where that has a limit.
func (all limits) charge(to usage, quota record.Quota, amount int64) {
	zone := quota.Location
	quota.Location = inventory.RegionOf(zone)
	spot := record.Quota{Name: spotCPUs, Location: quota.Location}
	if _, granted, _ := all.of(spot); quota.Spot && granted != 0 {
		quota = spot
	}
	quota.Spot = false
	to.add(quota, amount)
	quota.Location = zone
	if _, value, found := all.of(quota); found && value >= 0 && scopeOf(zone) == inventory.PerZone {
		to.add(quota, amount)
	}
}

// Quota returns what the move needs in a project, beside the limits that were read.
func (b *Builder) Quota(id string) []result.Quota {
	project := b.project(id)
	all, need, used := limits(project.Planning.Limits), usage{}, usage{}
	for quota, amount := range b.needs[id] {
		all.charge(need, quota, amount)
	}
	for _, use := range project.Planning.Used {
		all.charge(used, use.Quota, use.Amount)
	}
	var rows []result.Quota
	for quota, amount := range need {
		row := result.Quota{Project: id, Region: inventory.RegionOf(quota.Location), Quota: quota.Name, Family: quota.Family, Need: amount}
		if quota.Location != row.Region {
			row.Zone = quota.Location
		}
		limitID, limit, found := all.of(quota)
		if !found && quota.Name == allRegions {
			continue // Only some projects have it.
		}
		if found {
			row.Limit = &limit
		}
		if source := usedFrom(quota.Name); found && project.Reads.Whole(source) {
			row.Used = new(used[quota])
		}
		if total := amount + used[quota]; found && limit >= 0 && total > limit {
			row.Short, row.Request = total-limit, request(id, limitID, quota, total)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b result.Quota) int {
		return cmp.Or(falseFirst(a.Region == result.Global, b.Region == result.Global), cmp.Compare(a.Region, b.Region),
			falseFirst(!isCPUs(a.Quota), !isCPUs(b.Quota)), cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Zone, b.Zone))
	})
	return rows
}

func isCPUs(quota string) bool { return strings.Contains(quota, "CPUS") }

// usedFrom names the list that shows how much of a quota is in use. Snapshots are not listed.
func usedFrom(quota string) inventory.Source {
	switch {
	case quota == snapshots:
		return ""
	case isCPUs(quota):
		return inventory.Instances
	}
	return inventory.Disks
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func request(project, id string, quota record.Quota, value int64) string {
	var dimensions []string
	if scope := scopeOf(quota.Location); scope != inventory.PerProject {
		dimensions = append(dimensions, scope+"="+quota.Location)
	}
	if quota.Family != "" {
		dimensions = append(dimensions, "vm_family="+quota.Family)
	}
	// Google takes no request for more without an address to answer to.
	return shell.Gcloud("beta", "quotas", "preferences", "create", "--project="+project, "--service=compute.googleapis.com", "--quota-id="+id,
		"--dimensions="+strings.Join(dimensions, ","), fmt.Sprintf("--preferred-value=%d", value)) + ` --email="$(gcloud config get account)"`
}
