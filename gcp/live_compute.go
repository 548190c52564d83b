package gcp

import (
	"context"
	"maps"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// listing is the outcome of an aggregated list. After an error it holds what came before it, and proves no absence.
type listing[T any] struct {
	items  map[inventory.Ref]*T
	listed inventory.Listed
}

func (l *listing[T]) read(source inventory.Source, err error) inventory.Read {
	if err == nil && len(l.listed.Except) > 0 {
		return partial(source, l.listed.Except)
	}
	return outcome(source, err)
}

// warn notes a scope that did not answer in full.
func (l *listing[T]) warn(scope, code string) {
	if convert.Incomplete(code) {
		l.listed.Except = append(l.listed.Except, convert.LastPart(scope))
	}
}

// aggregate pages through a list. In the API version that the client asks for, a zone that is down costs only its own items.
// Each page adds its items and warnings, and returns the next token and the unreachable scopes.
func aggregate[T any](sample bool, page func(into *listing[T], token string) (string, []string, error)) (listing[T], error) {
	var list listing[T]
	err := call.Pages(func(token string) (string, error) {
		if token == "" {
			list = listing[T]{items: map[inventory.Ref]*T{}}
		}
		next, unreachable, err := page(&list, token)
		for _, scope := range unreachable {
			list.warn(scope, "UNREACHABLE")
		}
		if sample {
			next = ""
		}
		return next, err
	})
	list.listed = inventory.Listed{Everywhere: err == nil, Except: sortedSet(list.listed.Except)}
	return list, err
}

// aggregatedFields names the token and the warnings too, without which a cut list would look whole.
func aggregatedFields(collection, fields string) googleapi.Field {
	return googleapi.Field("nextPageToken,unreachables,items/*/warning/code,items/*/" + collection + "(" + fields + ")")
}

func (l *live) listDisks(ctx context.Context, project string) (listing[inventory.Disk], error) {
	return aggregate(l.sample, func(into *listing[inventory.Disk], token string) (string, []string, error) {
		page, err := l.gce.Disks.AggregatedList(project).
			Fields(aggregatedFields("disks", convert.DiskFields)).PageToken(token).Context(ctx).Do()
		if err != nil {
			return "", nil, onProject("compute.disks.list", project).explain(ctx, err)
		}
		for scope, scoped := range page.Items {
			if scoped.Warning != nil {
				into.warn(scope, scoped.Warning.Code)
			}
			for _, item := range scoped.Disks {
				if disk, ok := convert.Disk(item); ok {
					disk.Project = project // A volume may name its project by number.
					into.items[disk.Ref] = disk
				} else {
					into.warn(scope, "UNREADABLE")
				}
			}
		}
		return page.NextPageToken, page.Unreachables, nil
	})
}

// instancePage is half of the API's default: a mask cannot leave out a node's start-up scripts.
const instancePage = 250

func (l *live) listInstances(ctx context.Context, project string) (listing[inventory.Instance], error) {
	return aggregate(l.sample, func(into *listing[inventory.Instance], token string) (string, []string, error) {
		page, err := l.gce.Instances.AggregatedList(project).MaxResults(instancePage).
			Fields(aggregatedFields("instances", convert.InstanceFields)).PageToken(token).Context(ctx).Do()
		if err != nil {
			return "", nil, onProject("compute.instances.list", project).explain(ctx, err)
		}
		for scope, scoped := range page.Items {
			if scoped.Warning != nil {
				into.warn(scope, scoped.Warning.Code)
			}
			for _, item := range scoped.Instances {
				if vm, ok := convert.Instance(item); ok {
					into.items[vm.Ref] = vm
				} else {
					into.warn(scope, "UNREADABLE")
				}
			}
		}
		return page.NextPageToken, page.Unreachables, nil
	})
}

func (l *live) listGroups(ctx context.Context, project string) (listing[inventory.InstanceGroup], error) {
	return aggregate(false, func(into *listing[inventory.InstanceGroup], token string) (string, []string, error) {
		page, err := l.gce.InstanceGroups.AggregatedList(project).Filter("name eq k8s-ig.*").
			Fields(aggregatedFields("instanceGroups", "name,selfLink,zone")).PageToken(token).Context(ctx).Do()
		if err != nil {
			return "", nil, onProject("compute.instanceGroups.list", project).explain(ctx, err)
		}
		for scope, scoped := range page.Items {
			if scoped.Warning != nil {
				into.warn(scope, scoped.Warning.Code)
			}
			for _, group := range scoped.InstanceGroups {
				if ref, ok := convert.Locate("instanceGroups", group.SelfLink, group.Zone, group.Name); ok && !ref.Regional {
					into.items[ref] = &inventory.InstanceGroup{Ref: ref}
				}
			}
		}
		return page.NextPageToken, page.Unreachables, nil
	})
}

func (l *live) listMembers(ctx context.Context, group inventory.Ref) ([]string, error) {
	var members []string
	err := call.Pages(func(token string) (string, error) {
		if token == "" {
			members = nil
		}
		all := &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}
		page, err := l.gce.InstanceGroups.ListInstances(group.Project, group.Location, group.Name, all).PageToken(token).Context(ctx).Do()
		if err != nil {
			return "", err
		}
		for _, member := range page.Items {
			members = append(members, convert.LastPart(member.Instance))
		}
		return page.NextPageToken, nil
	})
	if err != nil {
		return nil, onProject("compute.instanceGroups.list", group.Project).explain(ctx, err)
	}
	return sortedSet(members), nil
}

func (l *live) compute(ctx context.Context, p *inventory.Project) {
	ctx, cancel := withTimeout(ctx, l.ClusterTimeout)
	defer cancel()
	noClusters := len(p.Clusters) == 0 && p.Reads.Whole(inventory.Clusters)
	sources := slices.DeleteFunc([]inventory.Source{inventory.Disks, inventory.Instances}, func(s inventory.Source) bool { return !l.wants(s) })
	p.Reads = append(p.Reads, mapConcurrently(sources, 2, func(source inventory.Source) inventory.Read {
		if source == inventory.Disks {
			// Disks outlive their clusters.
			disks, err := l.listDisks(ctx, p.ID)
			if noClusters && disabledIn(p, err) {
				return empty(source, "the Compute Engine API is disabled in this project")
			}
			p.Compute.Disks, p.Compute.DisksListed = disks.items, disks.listed
			return disks.read(source, err)
		}
		if noClusters {
			return empty(source, "the project has no clusters")
		}
		instances, err := l.listInstances(ctx, p.ID)
		p.Compute.Instances, p.Compute.InstancesListed = instances.items, instances.listed
		return instances.read(source, err)
	})...)
}

func (l *live) disksIn(ctx context.Context, project string) (listing[inventory.Disk], inventory.Read) {
	disks, err := l.foreignDisks.get(ctx, project)
	return disks, disks.read(inventory.Disks, err)
}

func (l *live) groupsOf(ctx context.Context, c *inventory.Cluster) inventory.Reads {
	all, err := l.groupLists.get(ctx, c.Key.Project)
	reads := inventory.Reads{all.read(inventory.InstanceGroups, err)}
	if err != nil {
		return reads
	}
	c.GroupsListed = all.listed
	refs := slices.DeleteFunc(slices.SortedFunc(maps.Keys(all.items), inventory.Ref.Compare), func(ref inventory.Ref) bool {
		return !strings.HasPrefix(ref.Name, c.GroupName())
	})
	type described struct {
		inventory.InstanceGroup
		err error
	}
	for _, group := range mapConcurrently(refs, requestsPerCluster, func(ref inventory.Ref) described {
		members, err := l.listMembers(ctx, ref)
		return described{inventory.InstanceGroup{Ref: ref, Members: members, MembersRead: err == nil}, err}
	}) {
		c.Groups = append(c.Groups, group.InstanceGroup)
		if group.err != nil {
			reads = append(reads, about(group.Location+"/"+group.Name, outcome(inventory.InstanceGroups, group.err)))
		}
	}
	return reads
}
