package gcp

import (
	"context"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// requestsPerCluster bounds the requests in flight for one cluster.
const requestsPerCluster = 10

// cloud answers for what a cluster's objects name outside the cluster.
type cloud interface {
	// disksIn lists the disks of another project.
	disksIn(ctx context.Context, project string) (listing[inventory.Disk], inventory.Read)
	// groupsOf fills in the cluster's load balancer groups.
	groupsOf(ctx context.Context, c *inventory.Cluster) inventory.Reads
	accountNamed(ctx context.Context, email string) accountRead
}

const noGroupsUsed = "no Service uses instance groups"

// readRelated follows the cluster's objects into Google's APIs.
func (o Options) readRelated(ctx context.Context, c *inventory.Cluster, from cloud) {
	if o.wants(inventory.Disks) {
		readForeignDisks(ctx, c, from)
	}
	switch {
	case !o.wants(inventory.InstanceGroups):
	case c.UsesGroups() && c.GroupName() != "":
		c.Reads = append(c.Reads, from.groupsOf(ctx, c)...)
	case c.UsesGroups():
		c.Reads = append(c.Reads, unlisted(inventory.InstanceGroups, "the groups' name is unknown without the ConfigMap kube-system/ingress-uid"))
	case c.Reads.Whole(inventory.Services):
		c.Reads = append(c.Reads, empty(inventory.InstanceGroups, noGroupsUsed))
	}
	if o.wants(inventory.Accounts) {
		readAccounts(ctx, c, from)
	}
}

// readForeignDisks keeps, of other projects' disks, only those that the cluster names.
func readForeignDisks(ctx context.Context, c *inventory.Cluster, from cloud) {
	named := map[string]map[string]bool{}
	for _, volume := range c.Volumes {
		if ref, _ := inventory.DiskOf(volume); ref.Project != "" && ref.Project != c.Key.Project {
			if named[ref.Project] == nil {
				named[ref.Project] = map[string]bool{}
			}
			named[ref.Project][ref.Name] = true
		}
	}
	for _, project := range slices.Sorted(maps.Keys(named)) {
		all, read := from.disksIn(ctx, project)
		kept := &inventory.Compute{Disks: map[inventory.Ref]*inventory.Disk{}, DisksListed: all.listed}
		for ref, disk := range all.items {
			if named[project][ref.Name] {
				kept.Disks[ref] = disk
			}
		}
		if c.Elsewhere == nil {
			c.Elsewhere = map[string]*inventory.Compute{}
		}
		c.Elsewhere[project], c.Reads = kept, append(c.Reads, about(project, read))
	}
}

func readAccounts(ctx context.Context, c *inventory.Cluster, from cloud) {
	var emails []string
	for _, account := range c.ServiceAccounts {
		if email := inventory.AccountOf(account); email != "" {
			emails = append(emails, email)
		}
	}
	var wrong inventory.Reads
	for _, read := range mapConcurrently(sortedSet(emails), requestsPerCluster, func(email string) accountRead {
		return from.accountNamed(ctx, email)
	}) {
		if c.Accounts == nil {
			c.Accounts = map[string]*inventory.Account{}
		}
		c.Accounts[read.account.Email], wrong = read.account, append(wrong, read.reads...)
	}
	if c.Reads = append(c.Reads, wrong...); wrong == nil && c.Reads.Whole(inventory.ServiceAccounts) {
		c.Reads = append(c.Reads, complete(inventory.Accounts))
	}
}
