package audit

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/programme"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// wholeCluster is the key in Crashes for a panic outside any one check.
const wholeCluster = ""

func (a *Auditor) reduceProject(project *inventory.Project) *record.Project {
	reduced := &record.Project{ID: project.ID, Labels: project.Labels, Clusters: project.Clusters, Reads: project.Reads, Made: map[string][]record.MadeDisk{}}
	reduced.Planning = programme.Reduce(project, a.table)
	for _, disk := range project.Compute.Disks {
		if disk.MadeFor != nil {
			made := record.MadeDisk{Ref: disk.Ref, Type: disk.Type, SizeGiB: disk.SizeGiB, For: *disk.MadeFor, KMSKey: disk.KMSKey}
			if len(disk.Users) == 0 {
				made.IdleSince = slices.MaxFunc([]time.Time{disk.Created, disk.LastAttach, disk.LastDetach}, time.Time.Compare).UTC()
			}
			reduced.Made[disk.Name] = append(reduced.Made[disk.Name], made)
		}
		for _, user := range disk.Users {
			vm := project.Compute.Instances[user]
			if vm == nil || vm.Status == "TERMINATED" {
				continue
			}
			attached := record.Attached{Ref: disk.Ref, Disk: linked.DiskOf(disk, a.table), Machine: linked.MachineOf(vm)}
			attached.Machine.SEV = false // A VM's listing does not say which kind of Confidential VM it is.
			reduced.Note(a.table, attached)
		}
	}
	slices.SortFunc(reduced.Attached, record.Pair.Compare)
	slices.SortFunc(reduced.Contradictions, func(a, b record.Attached) int {
		return cmp.Or(cmp.Compare(a.Ref.Path("disks"), b.Ref.Path("disks")), cmp.Compare(a.Machine.Type, b.Machine.Type))
	})
	return reduced
}

// prepared is a cluster with its index and its placements, each made once, when it is first needed.
type prepared struct {
	*inventory.Cluster
	index func() *linked.Index
	model func() *storage.Model
	// passes holds those that Suspects has run. They stand unless a second read differs.
	passes map[*checks.Check]*checks.ObjectPass
}

func (a *Auditor) prepare(cluster *inventory.Cluster, view View, asks *placement.Asks) prepared {
	options := a.placement()
	options.Asks = asks
	index := sync.OnceValue(func() *linked.Index { return linked.NewIndex(cluster, a.table) })
	model := sync.OnceValue(func() *storage.Model { return storage.Place(index(), options, view.Now) })
	return prepared{cluster, index, model, map[*checks.Check]*checks.ObjectPass{}}
}

// Suspects returns the disagreements between two APIs that a live run must read again before they count.
// AddCluster goes on from its work, so the cluster's objects must not change in between.
func (r *Records) Suspects(cluster *inventory.Cluster) []inventory.Suspect {
	a, c, reduced := r.auditor, r.auditor.prepare(cluster, r.view, nil), outline(cluster)
	r.rechecking.Store(cluster, c)
	// These checks seldom need the placements, which are made meanwhile.
	var placing sync.WaitGroup
	defer placing.Wait()
	placing.Go(func() { guarded(func() { c.model() }) })
	var suspects []inventory.Suspect
	for _, check := range a.checks {
		if slices.Contains(check.Uses, inventory.Recheck) && check.Missing(reduced.Reads, reduced.Held) == nil {
			// A panic here comes again in reduce, which records it.
			guarded(func() {
				pass := a.objectPass(check, c, r.view)
				if guarded(func() { check.Objects(pass) }) == "" {
					c.passes[check] = pass
				}
				suspects = append(suspects, pass.Suspects...)
			})
		}
	}
	return suspects
}

func (a *Auditor) objectPass(check *checks.Check, c prepared, view View) *checks.ObjectPass {
	return &checks.ObjectPass{
		Output: checks.Output{Check: check, Place: record.PlaceOf(c.Key), Now: view.Now},
		Index:  c.index(), Writer: fix.NewWriter(c.Key, c.Context),
		Options: a.placement(), Model: c.model, WantIdentities: a.options.NodeIdentities,
	}
}

// outline returns what is known of a cluster without looking into its objects.
func outline(cluster *inventory.Cluster) *record.Cluster {
	gke := cmp.Or(cluster.GKE, &inventory.GKE{})
	reduced := &record.Cluster{
		Key: cluster.Key, Context: cluster.Context, Version: gke.Version, Autopilot: gke.Autopilot, Labels: gke.Labels,
		Listed: cluster.GKE != nil, Own: cluster.Reads, Crashes: map[string]string{},
	}
	// A disk in another project that could not be read leaves only its own volume unknown.
	own := slices.DeleteFunc(slices.Clone(cluster.Reads), func(read inventory.Read) bool { return read.Subject != "" })
	reduced.Reads = append(own, cluster.Project.Reads...)
	for _, kind := range kinds.Listed {
		if kind.Len(&cluster.Objects) > 0 {
			reduced.Held = append(reduced.Held, kind.Source)
		}
	}
	slices.Sort(reduced.Held)
	return reduced
}

// reduce takes the asks that several states of one cluster share, or nil.
func (r *Records) reduce(cluster *inventory.Cluster, asks *placement.Asks) *record.Cluster {
	c, reduced := r.auditor.prepare(cluster, r.view, asks), outline(cluster)
	if begun, ok := r.rechecking.LoadAndDelete(cluster); ok {
		c = begun.(prepared)
	}
	if crash := guarded(func() { r.auditor.fill(reduced, c, r.view) }); crash != "" {
		reduced = outline(cluster)
		reduced.Crashes[wholeCluster] = crash
	}
	return reduced
}

func (a *Auditor) fill(reduced *record.Cluster, c prepared, view View) {
	cluster, index, model := c.Cluster, c.index(), c.model()
	reduced.Storage, reduced.PoolUse = model.Storage, model.PoolUse()
	a.notePools(reduced, index)
	a.noteMove(reduced, cluster)
	for _, check := range a.checks {
		if check.Objects == nil || check.Missing(reduced.Reads, reduced.Held) != nil {
			continue
		}
		pass := c.passes[check]
		if pass == nil || len(cluster.Unconfirmed) > 0 {
			pass = a.objectPass(check, c, view)
			if crash := guarded(func() { check.Objects(pass) }); crash != "" {
				reduced.Crashes[check.ID] = crash
				continue
			}
		}
		reduced.Drafts, reduced.KeptOpen = append(reduced.Drafts, pass.Drafts...), append(reduced.KeptOpen, pass.KeptOpen...)
		reduced.Passed = append(reduced.Passed, pass.Passed...)
		reduced.Unknowns, reduced.Identities = append(reduced.Unknowns, pass.Unknowns...), append(reduced.Identities, pass.Identities...)
	}
	reduced.NamespaceLabels, reduced.Annotations = namespaceLabels(cluster), annotationsIn(cluster)
	if a.placed != nil {
		a.placed(index, model)
	}
}

// SuppressAnnotation lists the checks to suppress for an object. The same key with -reason and -until says why and how long.
const SuppressAnnotation = "fleetaudit.dev/suppress"

func namespaceLabels(cluster *inventory.Cluster) map[string]map[string]string {
	labels := map[string]map[string]string{}
	for _, namespace := range cluster.Namespaces {
		labels[namespace.Name] = namespace.Labels
	}
	return labels
}
