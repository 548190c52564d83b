package gcp

import (
	"cmp"
	"context"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/gcp/internal/snapshot"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// FromSnapshot returns a reader of files in place of the APIs.
func FromSnapshot(files fs.FS, o Options) (*Reader, error) {
	o = o.withDefaults()
	loaded, err := snapshot.Load(files, o.keepsNamespaceLabel)
	if err != nil {
		return nil, inputErrorf("snapshot: %w", err)
	}
	for _, namespace := range o.Namespaces {
		if len(loaded.Namespaces) > 0 && !slices.Contains(loaded.Namespaces, namespace) {
			return nil, inputErrorf("snapshot: it was taken of the namespaces %s, without %s", strings.Join(loaded.Namespaces, ", "), namespace)
		}
	}
	if len(o.Namespaces) == 0 {
		o.Namespaces = loaded.Namespaces
	}
	// The names give away an export that failed and left an empty file.
	if passed := loaded.PassedFiles; len(passed)+loaded.PassedObjects > 0 {
		o.Log.Warn("parts of the snapshot were passed over",
			"files", len(passed), "objects", loaded.PassedObjects, "first_files", passed[:min(len(passed), 10)])
	}
	written := time.Now()
	// Archives and images that are built to be reproducible date their files to 1970 or 1980.
	if loaded.Modified.Year() > 2000 && loaded.Modified.Before(written) {
		written = loaded.Modified
	}
	now := cmp.Or(loaded.TakenAt, written.Truncate(time.Second)).UTC()
	o.Concurrency = min(o.Concurrency, runtime.GOMAXPROCS(0)) // There is no network to wait for.
	return &Reader{options: o, now: now, open: func(_ context.Context, o Options, _ bool) backend { return &replay{o, loaded} }}, nil
}

// replay is one walk over a snapshot.
type replay struct {
	Options
	files *snapshot.Snapshot
}

func (r *replay) release(string) {}

func (r *replay) scope(context.Context) inventory.Scope {
	var scope inventory.Scope
	if saved := r.files.Scope; saved != nil {
		scope = inventory.Scope{Projects: slices.Clone(saved.Projects), Reads: slices.Clone(saved.Reads)}
	}
	// Beside projects with clusters, the others are there only for their disks or accounts.
	var others []string
	for id, p := range r.files.Projects {
		if p.Deleted {
			scope.Reads = append(scope.Reads, about(id, empty(inventory.Projects, "the project is being deleted")))
		} else if len(p.Clusters) > 0 {
			scope.Projects = append(scope.Projects, id)
		} else {
			others = append(others, id)
		}
	}
	if len(scope.Projects) == 0 {
		scope.Projects = others
	}
	// Files do not say what lies under a folder, so beside one a named project cannot narrow the scope.
	if len(r.Projects) == 0 || len(r.Folders)+len(r.Organizations) > 0 {
		return scope
	}
	scope.Projects = nil
	for _, name := range r.Projects {
		for id, p := range r.files.Projects {
			if p.Number == name {
				name = id
			}
		}
		deleted := slices.ContainsFunc(scope.Reads, func(read inventory.Read) bool { return read.Subject == name && read.State == inventory.Empty })
		if !deleted {
			scope.Projects = append(scope.Projects, name)
		}
	}
	return scope
}

func (r *replay) clusters(_ context.Context, id string) (*inventory.Project, []target) {
	held := r.files.Projects[id]
	if held == nil {
		absent := &fault{reason: "the snapshot holds nothing of this project", remedy: "Check the name given with --project."}
		return &inventory.Project{ID: id, Reads: r.failAll(absent, inventory.Projects, inventory.Clusters, inventory.Disks, inventory.Instances)}, nil
	}
	p := &inventory.Project{ID: id, Number: held.Number, Labels: held.Labels}
	var targets []target
	for _, c := range held.Clusters {
		p.Clusters, targets = append(p.Clusters, c.Key), append(targets, target{key: c.Key, api: c.API, held: c})
	}
	if held.Saved != nil {
		p.Reads = slices.DeleteFunc(r.wanted(held.Saved.Reads.Reads()), func(read inventory.Read) bool { return read.Source.Optional() })
		p.Clusters = slices.Compact(slices.SortedFunc(slices.Values(append(p.Clusters, held.Saved.Clusters...)), compareKeys))
	}
	described := unlisted(inventory.Projects, "the snapshot does not describe the project")
	if held.Described {
		described = complete(inventory.Projects)
	}
	p.Reads = r.unlessSaid(p.Reads, described)
	for _, source := range []inventory.Source{inventory.Clusters, inventory.Disks, inventory.Instances} {
		p.Reads = r.unlessSaid(p.Reads, readOfLists(source, r.files.Coverage(held.Lists, source), r.toList(source, id)))
	}
	return p, targets
}

func (r *replay) compute(_ context.Context, p *inventory.Project) {
	held := r.held(p.ID)
	disks, instances := r.covered(p.ID, inventory.Disks).Listed(), r.covered(p.ID, inventory.Instances).Listed()
	if held.Saved != nil && said(held.Saved.Reads.Reads(), inventory.Disks) {
		disks = held.Saved.DisksListed
	}
	if held.Saved != nil && said(held.Saved.Reads.Reads(), inventory.Instances) {
		instances = held.Saved.InstancesListed
	}
	if r.wants(inventory.Disks) {
		p.Compute.Disks, p.Compute.DisksListed = held.Disks, disks
	}
	if r.wants(inventory.Instances) {
		p.Compute.Instances, p.Compute.InstancesListed = held.Instances, instances
	}
}

func (r *replay) cluster(ctx context.Context, c *inventory.Cluster, t target, _ func(*inventory.Cluster) []inventory.Suspect) error {
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	objects, saved, err := r.files.Open(t.held)
	if err != nil {
		return inputErrorf("snapshot: %w", err)
	}
	if saved != nil {
		c.Context, c.Reads, c.Unconfirmed = saved.Context, r.wanted(saved.Reads), saved.Unconfirmed
		c.Elsewhere, c.Groups, c.GroupsListed, c.Accounts = saved.Elsewhere, saved.Groups, saved.GroupsListed, saved.Accounts
	}
	c.Objects = objects.Objects
	for _, kind := range kinds.All {
		if !r.wants(kind.Source) {
			kind.Clear(&c.Objects)
		} else if kind.Namespaced && len(r.Namespaces) > 0 {
			kind.Narrow(&c.Objects, r.Namespaces)
		}
	}
	c.Reads = append(c.Reads, r.readsOfKinds(c.Key, c.Reads, objects)...)
	// What a saved read does not mention was not asked for then, and is looked for in the files like any other.
	unsaid := r.Options
	unsaid.Sources = slices.DeleteFunc(slices.Clone(r.Sources), func(source inventory.Source) bool {
		return said(c.Reads, source) || saved != nil && source == inventory.Disks
	})
	switch {
	case c.IngressUID != nil:
		c.Reads = r.unlessSaid(c.Reads, complete(inventory.IngressUID))
	case c.UsesGroups():
		remedy := r.toAdd("the cluster's", kubectl(c.Key)+" get configmap ingress-uid -n kube-system -o json > ingress-uid.json")
		c.Reads = r.unlessSaid(c.Reads, outcome(inventory.IngressUID, notHeld("the ConfigMap kube-system/ingress-uid", remedy)))
	case c.Reads.Whole(inventory.Services):
		c.Reads = r.unlessSaid(c.Reads, empty(inventory.IngressUID, noGroupsUsed))
	}
	unsaid.readRelated(ctx, c, r)
	if c.Key.Project == "" && saved == nil && r.wants(inventory.Disks) {
		r.offerEveryDisk(c)
	}
	return nil
}

func said(reads inventory.Reads, source inventory.Source) bool {
	return slices.ContainsFunc(reads, func(read inventory.Read) bool { return read.Source == source })
}

// unlessSaid adds a read of a wanted source, unless snapshot.json says how that went.
func (o Options) unlessSaid(reads inventory.Reads, read inventory.Read) inventory.Reads {
	if !o.wants(read.Source) || said(reads, read.Source) {
		return reads
	}
	return append(reads, read)
}

func (o Options) wanted(reads inventory.Reads) inventory.Reads {
	return slices.DeleteFunc(reads, func(read inventory.Read) bool { return !o.wants(read.Source) })
}
