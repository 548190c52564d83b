// Package gcp reads Google Cloud and Kubernetes into inventory: live, through a kubeconfig, or from a snapshot.
// It changes nothing, and what it cannot read becomes an inventory.Read that says why.
package gcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/gcp/internal/snapshot"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// InputError is a wrong snapshot, kubeconfig, endpoint or SaveTo folder.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

func inputErrorf(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}

// Reader reads one fleet.
type Reader struct {
	options Options
	now     time.Time
	// open starts a walk. What it shares between clusters is read under ctx.
	open func(ctx context.Context, o Options, sample bool) backend
}

// backend is where one walk reads from.
type backend interface {
	// scope returns every project, before patterns are applied.
	scope(ctx context.Context) inventory.Scope
	// clusters returns a project with its Projects and Clusters reads, and the clusters that can be visited.
	clusters(ctx context.Context, project string) (*inventory.Project, []target)
	// compute adds the project's disks and instances.
	compute(ctx context.Context, p *inventory.Project)
	// planning reads one of the PlanningSources into its own field. It is called for all of them at once.
	planning(ctx context.Context, source inventory.Source, project string, zones []string, into *inventory.Planning) error
	// cluster fills in the cluster. Only wrong input is an error.
	cluster(ctx context.Context, c *inventory.Cluster, t target, suspects func(*inventory.Cluster) []inventory.Suspect) error
	// release frees what was held for a project's clusters.
	release(project string)
}

// target is a cluster that is yet to be read.
type target struct {
	key inventory.ClusterKey
	// api is cut down, and nil for a cluster that Google's APIs did not describe.
	api *container.Cluster
	// routes is set for live reads.
	routes []route
	// held is set for a snapshot.
	held *snapshot.Cluster
}

// Now returns the moment that the inventory describes.
func (r *Reader) Now() time.Time { return r.now }

// Namespaces returns the narrowing in force: the option's, or the one that a snapshot was taken with.
func (r *Reader) Namespaces() []string { return r.options.Namespaces }

// Visitor receives the inventory. Its functions are called concurrently, apart from Scope, and any may be nil.
type Visitor struct {
	// Scope is called first, and again at the end if there is more to say.
	Scope func(inventory.Scope)
	// Project is called once for each owned project, before its clusters.
	Project func(p *inventory.Project, clustersInScope int)
	// Suspects names what to read again, which fills Unconfirmed. It is not called for a snapshot.
	Suspects func(*inventory.Cluster) []inventory.Suspect
	// Cluster is called once for each cluster in scope, reachable or not.
	Cluster func(*inventory.Cluster)
}

// Walk reads the fleet. A read that fails is a Read, never an error: an error is an *InputError,
// or a failure to write the snapshot. When ctx ends, Walk still visits every project and cluster
// that it knows of, with failed Reads that give the cause.
func (r *Reader) Walk(ctx context.Context, v Visitor) error { return r.walk(ctx, v, r.options, false) }

type walk struct {
	Options
	from    backend
	visitor Visitor
	// saver is nil unless a snapshot is written.
	saver *snapshot.Writer
	// slots bounds the clusters in flight across all projects.
	slots chan struct{}
	// ahead bounds the clusters whose project's disks and VMs are in memory: those in flight, and as many again.
	ahead *semaphore.Weighted
	// listed holds the projects whose clusters were listed ahead.
	listed sync.Map
	// possible holds the namespaces asked for that some cluster has, or may have.
	possible sync.Map
}

type listedProject struct {
	project *inventory.Project
	targets []target
}

func (r *Reader) walk(ctx context.Context, v Visitor, o Options, sample bool) error {
	w := &walk{Options: o, visitor: v, slots: make(chan struct{}, o.Concurrency), ahead: semaphore.NewWeighted(2 * int64(o.Concurrency))}
	if o.SaveTo != "" {
		var err error
		if w.saver, err = snapshot.Create(o.SaveTo, r.now, o.Namespaces); errors.Is(err, snapshot.ErrNotEmpty) {
			return &InputError{err}
		} else if err != nil {
			return err
		}
	}
	projects, ctx := errgroup.WithContext(ctx)
	projects.SetLimit(o.Concurrency)
	w.from = r.open(ctx, o, sample)

	scope := w.from.scope(ctx)
	scope.Projects = slices.DeleteFunc(sortedSet(scope.Projects), func(id string) bool { return !o.InScope(inventory.ClusterKey{Project: id}) })
	owned := slices.DeleteFunc(slices.Clone(scope.Projects), func(id string) bool { return !o.owns(id) })
	if len(o.Clusters) > 0 && len(owned) == len(scope.Projects) {
		scope.Reads = append(scope.Reads, w.unknownClusters(ctx, owned)...)
	}
	scope.Reads = sorted(scope.Reads)
	if v.Scope != nil {
		v.Scope(scope)
	}
	for _, id := range owned {
		projects.Go(func() error { return w.project(ctx, id) })
	}
	if err := projects.Wait(); err != nil {
		return err
	}
	if unknown := w.unknownNamespaces(); len(unknown) > 0 && len(owned) == len(scope.Projects) && v.Scope != nil {
		v.Scope(inventory.Scope{Reads: unknown})
	}
	if w.saver == nil {
		return nil
	}
	return w.saver.Finish(scope)
}

func (w *walk) listClusters(ctx context.Context, id string) listedProject {
	ahead, _ := w.listed.LoadAndDelete(id)
	listed, ok := ahead.(listedProject)
	if ok {
		return listed
	}
	if err := contain(func() error { listed.project, listed.targets = w.from.clusters(ctx, id); return nil }); err != nil {
		listed = listedProject{project: &inventory.Project{ID: id, Reads: w.failAll(err, inventory.Projects, inventory.Clusters)}}
	}
	return listed
}

func (w *walk) project(ctx context.Context, id string) error {
	defer w.from.release(id)
	listed := w.listClusters(ctx, id)
	p := listed.project
	targets := slices.DeleteFunc(slices.Clone(listed.targets), func(t target) bool { return !w.InScope(t.key) })
	weight := int64(min(len(targets), w.Concurrency))
	_ = w.ahead.Acquire(context.WithoutCancel(ctx), weight) // It cannot fail, and a walk that is stopped still visits everything.
	defer w.ahead.Release(weight)
	// A cluster's objects are read meanwhile. What needs the project waits for it.
	ready := sync.OnceValue(func() error { return w.finishProject(ctx, p, targets) })
	clusters, clustersCtx := errgroup.WithContext(ctx)
	clusters.Go(ready)
	for _, t := range targets {
		w.slots <- struct{}{}
		clusters.Go(func() error {
			defer func() { <-w.slots }()
			return w.cluster(clustersCtx, p, t, ready)
		})
	}
	return clusters.Wait()
}

// finishProject reads what Compute Engine has of a project, and hands it on.
func (w *walk) finishProject(ctx context.Context, p *inventory.Project, targets []target) error {
	var meanwhile sync.WaitGroup
	var optional inventory.Reads
	meanwhile.Go(func() { p.Planning, optional = w.planning(ctx, p.ID, targets) })
	p.Compute = &inventory.Compute{}
	if err := contain(func() error { w.from.compute(ctx, p); return nil }); err != nil {
		p.Compute = &inventory.Compute{}
		p.Reads = append(p.Reads, w.failAll(err, inventory.Disks, inventory.Instances)...)
	}
	meanwhile.Wait()
	p.Reads = sorted(append(p.Reads, optional...))
	slices.SortFunc(p.Clusters, compareKeys)
	if w.saver != nil {
		if err := w.saver.Project(p); err != nil {
			return err
		}
	}
	if w.visitor.Project != nil {
		w.visitor.Project(p, len(targets))
	}
	return nil
}

func (w *walk) cluster(ctx context.Context, p *inventory.Project, t target, projectReady func() error) error {
	suspects := w.visitor.Suspects
	if suspects != nil {
		suspects = func(c *inventory.Cluster) []inventory.Suspect {
			_ = projectReady() // Its error is returned below.
			return w.visitor.Suspects(c)
		}
	}
	start := time.Now()
	c := &inventory.Cluster{Key: t.key, Project: p}
	err := contain(func() error {
		if t.api != nil {
			c.GKE = convert.GKE(t.api)
		}
		return w.from.cluster(ctx, c, t, suspects)
	})
	if err := projectReady(); err != nil {
		return err
	}
	if wrong := (*InputError)(nil); errors.As(err, &wrong) {
		return err
	}
	if err != nil {
		c = &inventory.Cluster{Key: t.key, Project: p, GKE: c.GKE, Context: c.Context, Reads: w.failAll(err, clusterSources()...)}
	}
	c.Reads = sorted(c.Reads)
	w.noteNamespaces(c)
	w.Log.Debug("cluster read", "cluster", t.key.String(), "pods", len(c.Pods), "took", time.Since(start))
	if w.saver != nil {
		if err := w.saver.Cluster(c, t.api); err != nil {
			return err
		}
	}
	if w.visitor.Cluster != nil {
		w.visitor.Cluster(c)
	}
	return nil
}
