package gcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	compute "google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/gcp/internal/kube"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// thing is one resource or object that a suspect names. An object has only a Name.
type thing struct {
	source inventory.Source
	inventory.Ref
}

func thingsOf(s inventory.Suspect) []thing {
	var things []thing
	for source, refs := range map[inventory.Source][]inventory.Ref{inventory.Disks: s.Disks, inventory.Instances: s.Instances} {
		for _, ref := range refs {
			things = append(things, thing{source, ref})
		}
	}
	for source, names := range map[inventory.Source][]string{
		inventory.Volumes: s.Volumes, inventory.VolumeAttachments: s.VolumeAttachments, inventory.Nodes: s.Nodes,
	} {
		for _, name := range names {
			things = append(things, thing{source, inventory.Ref{Name: name}})
		}
	}
	if s.Group != nil {
		things = append(things, thing{inventory.InstanceGroups, *s.Group})
	}
	return things
}

// recheck reads again what each suspect names, and marks it unconfirmed unless all of that is unchanged.
// Without google, it reads only the cluster's side.
func (o Options) recheck(
	ctx context.Context, c *inventory.Cluster, server *kube.Client, google *live, find func(*inventory.Cluster) []inventory.Suspect,
) {
	if !o.wants(inventory.Recheck) || find == nil {
		return
	}
	suspects, named := find(c), map[thing]bool{}
	// Its time starts here, since find may have waited for the project.
	ctx, cancel := withTimeout(ctx, o.ClusterTimeout)
	defer cancel()
	for _, suspect := range suspects {
		for _, t := range thingsOf(suspect) {
			named[t] = google != nil || kinds.Of(t.source) != nil
		}
	}
	maps.DeleteFunc(named, func(_ thing, readable bool) bool { return !readable })
	things := slices.SortedFunc(maps.Keys(named), func(a, b thing) int { return cmp.Or(cmp.Compare(a.source, b.source), a.Compare(b.Ref)) })
	objects := secondLook(ctx, c, server, things)
	type verdict struct {
		same bool
		err  error
	}
	var failure error
	changed := map[thing]bool{}
	for i, v := range mapConcurrently(things, requestsPerCluster, func(t thing) (v verdict) {
		if same, isObject := objects[t.source]; isObject {
			v.same, v.err = same(t.Name)
		} else {
			v.same, v.err = google.unchanged(ctx, c, t)
		}
		return v
	}) {
		changed[things[i]], failure = !v.same || v.err != nil, cmp.Or(failure, v.err)
	}
	for _, suspect := range suspects {
		if slices.ContainsFunc(thingsOf(suspect), func(t thing) bool { return changed[t] }) {
			if c.Unconfirmed == nil {
				c.Unconfirmed = map[inventory.Subject]bool{}
			}
			c.Unconfirmed[suspect.Subject] = true
		}
	}
	read := outcome(inventory.Recheck, failure)
	if failure == nil && len(c.Unconfirmed) > 0 {
		read.Reason = fmt.Sprintf("suspects that changed between two reads, and so do not count: %d", len(c.Unconfirmed))
	}
	c.Reads = append(c.Reads, read)
}

// mostSingleReads is the number of objects from which one more list of their kind is cheaper than a read of each.
const mostSingleReads = 20

// secondLook returns, for each kind among the things, a function that says whether an object is as it was.
func secondLook(ctx context.Context, c *inventory.Cluster, server *kube.Client, things []thing) map[inventory.Source]func(string) (bool, error) {
	counts := map[*kinds.Kind]int{}
	for _, t := range things {
		if kind := kinds.Of(t.source); kind != nil {
			counts[kind]++
		}
	}
	looks := map[inventory.Source]func(string) (bool, error){}
	for kind, count := range counts {
		list := func(name string) (map[string]kinds.Object, error) {
			var again inventory.Objects
			err := server.List(ctx, kind, "", name, &again)
			return byName(kind, &again), onProject(kind.Permission, c.Key.Project).explain(ctx, err)
		}
		read, before := list, byName(kind, &c.Objects)
		if count > mostSingleReads {
			all := sync.OnceValues(func() (map[string]kinds.Object, error) { return list("") })
			read = func(string) (map[string]kinds.Object, error) { return all() }
		}
		looks[kind.Source] = func(name string) (bool, error) {
			after, err := read(name)
			return equality.Semantic.DeepEqual(before[name], after[name]), err
		}
	}
	return looks
}

func byName(kind *kinds.Kind, objects *inventory.Objects) map[string]kinds.Object {
	index := map[string]kinds.Object{}
	for _, object := range kind.Items(objects) {
		index[object.GetName()] = object
	}
	return index
}

// unchanged reads a disk, a VM or a group again. What is still absent is unchanged.
func (l *live) unchanged(ctx context.Context, c *inventory.Cluster, t thing) (bool, error) {
	known := cmp.Or(c.Elsewhere[t.Project], c.Project.Compute)
	switch t.source {
	case inventory.Disks:
		again, err := l.getDisk(ctx, t.Ref)
		before := known.Disks[t.Ref]
		if call.HasStatus(err, http.StatusNotFound) {
			return before == nil, nil
		}
		after, ok := convert.Disk(again)
		return ok && before != nil && slices.Equal(before.Users, after.Users) && before.LastAttach.Equal(after.LastAttach) &&
				before.LastDetach.Equal(after.LastDetach),
			onProject("compute.disks.get", t.Project).explain(ctx, err)
	case inventory.Instances:
		again, err := l.gce.Instances.Get(t.Project, t.Location, t.Name).Fields(convert.InstanceFields).Context(ctx).Do()
		before := known.Instances[t.Ref]
		if call.HasStatus(err, http.StatusNotFound) {
			return before == nil, nil
		}
		after, ok := convert.Instance(again)
		return ok && before != nil && before.ID == after.ID && maps.Equal(before.KubeLabels, after.KubeLabels) &&
				reflect.DeepEqual(before.KubeTaints, after.KubeTaints),
			onProject("compute.instances.get", t.Project).explain(ctx, err)
	}
	members, err := l.listMembers(ctx, t.Ref)
	i := slices.IndexFunc(c.Groups, func(group inventory.InstanceGroup) bool { return group.Ref == t.Ref })
	if call.HasStatus(err, http.StatusNotFound) {
		return i < 0, nil
	}
	return i >= 0 && slices.Equal(c.Groups[i].Members, members), err
}

func (l *live) getDisk(ctx context.Context, ref inventory.Ref) (*compute.Disk, error) {
	if ref.Regional {
		return l.gce.RegionDisks.Get(ref.Project, ref.Location, ref.Name).Fields(convert.DiskFields).Context(ctx).Do()
	}
	return l.gce.Disks.Get(ref.Project, ref.Location, ref.Name).Fields(convert.DiskFields).Context(ctx).Do()
}
