package audit

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/programme"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Outcome is an audit's result, and what the audit knows of what it did and did not check.
type Outcome struct {
	// Result lacks the run's id and times, and every finding in it is new.
	Result      *result.Result
	Annotations []result.Annotation
	// NothingRead is set when no part of the scope could be read.
	NothingRead bool
	*Audited
}

// conclusion gathers the outcome.
type conclusion struct {
	*Auditor
	Outcome
	view      View
	judge     *judge.Judge
	tallies   tallies
	programme *programme.Builder
	// unlisted is set when only the findings are wanted.
	unlisted bool
	// unguardable names the clusters that need a guard, and can run none.
	unguardable []string
	// each, if set, is given each cluster with its findings, before its records are dropped.
	each func(*judge.Cluster, []result.Finding)
}

// Conclude applies the table, with all that the fleet has shown, and uses the records up.
func (r *Records) Conclude() *Outcome { return r.conclude(r.begin(r.learn())) }

// sorted puts the records in order, so that the result does not depend on the order of reading.
func (r *Records) sorted() ([]*record.Project, []*record.Cluster) {
	slices.SortFunc(r.clusters, func(a, b *record.Cluster) int { return a.Place().Compare(b.Place()) })
	return slices.SortedFunc(maps.Values(r.projects), func(a, b *record.Project) int { return cmp.Compare(a.ID, b.ID) }), r.clusters
}

// learn returns the judge that knows what was attached and refused anywhere in the records.
func (r *Records) learn() *judge.Judge {
	projects, clusters := r.sorted()
	j := judge.New(r.auditor.table, r.auditor.options.Allowlisted, projects, clusters)
	j.Performance = r.auditor.options.Performance
	return j
}

func (r *Records) begin(j *judge.Judge) *conclusion {
	c := &conclusion{Auditor: r.auditor, view: r.view, judge: j, tallies: newTallies(r.auditor.table)}
	c.Result = &result.Result{SchemaVersion: result.SchemaVersion, Run: result.Run{AsOf: r.view.Now}}
	c.programme = programme.New(r.auditor.options.Programme, r.auditor.table, r.projects)
	c.Audited = newAudited(r.auditor, r.view, r.scope)
	return c
}

func (r *Records) conclude(c *conclusion) *Outcome {
	projects, clusters := r.sorted()
	volumes := 0
	for _, cluster := range clusters {
		volumes += len(cluster.Volumes)
	}
	c.NothingRead = nothingRead(r.scope, projects, clusters)
	c.Result.Volumes = slices.Grow(c.Result.Volumes, volumes) // Grown step by step, it would be held twice at a run's peak.
	c.coverScope(r.scope, r.projects)
	for i, cluster := range clusters {
		c.concludeCluster(cluster, cmp.Or(r.projects[cluster.Key.Project], &record.Project{}))
		r.forgetNamedDisks(cluster) // Their project may have come after it.
		r.clusters[i] = nil         // Its findings and rows take its place in memory.
	}
	for _, project := range projects {
		c.concludeProject(project)
	}
	r.clusters, r.projects = nil, nil
	c.tellUnguardable()
	c.finish()
	return &c.Outcome
}

func (c *conclusion) concludeCluster(cluster *record.Cluster, project *record.Project) {
	place := cluster.Place()
	c.cover(place, cluster.Own)
	audited := c.noteCluster(cluster, project)
	// The lists take about as long as the checks, and touch other parts of the result.
	var listing sync.WaitGroup
	var listCrash string
	if !c.unlisted {
		listing.Go(func() { listCrash = guarded(func() { c.list(judgeCluster(c.judge, cluster), project) }) })
	}
	judged, drafts, unknowns := judgeCluster(c.judge.Twin(), cluster), cluster.Drafts, cluster.Unknowns
	for _, check := range c.checks {
		if check.Project != nil {
			continue
		}
		if slices.Contains(cluster.NotRun, check.ID) {
			c.coverCheck(place, check, "an earlier release, which lacks this check, read the cluster", "")
			continue
		}
		missing, crash := check.Missing(cluster.Reads, cluster.Held), cmp.Or(cluster.Crashes[wholeCluster], cluster.Crashes[check.ID])
		if check.Disks != nil && missing == nil && crash == "" {
			pass := &checks.DiskPass{
				Output:  checks.Output{Check: check, Place: place, Now: c.view.Now},
				Cluster: judged.Cluster, Planner: judged.planner, Fixer: judged.fixer,
			}
			if crash = guarded(func() { check.Disks(pass) }); crash == "" {
				drafts, unknowns = append(drafts, pass.Drafts...), append(unknowns, pass.Unknowns...)
				c.keepOpen.Insert(pass.KeptOpen...)
			}
		}
		audited.ran[check.ID] = c.coverCheck(place, check, cmp.Or(check.Outdated(cluster.Reads), needs(missing)), crash)
	}
	listing.Wait()
	audited.hasUnknowns = c.coverUnknowns(place, unknowns, drafts)
	crash := guarded(func() {
		earlier := len(c.Result.Findings)
		c.Result.Findings = slices.Grow(c.Result.Findings, len(drafts))
		groups := map[[2]string]string{}
		for _, w := range cluster.Workloads {
			if group := w.Group(); group != "" {
				groups[[2]string{w.Namespace, w.String()}] = group
			}
		}
		for _, f := range checks.Settle(drafts) {
			f.WorkloadGroup = groups[[2]string{f.Namespace, f.Workload}]
			f.ClusterLabels, f.NamespaceLabels = cluster.Labels, cluster.NamespaceLabels[f.Namespace]
			c.keep(f, project)
		}
		if c.each != nil && listCrash == "" {
			c.each(judged.Cluster, c.Result.Findings[earlier:])
		}
	})
	if crash = cmp.Or(listCrash, crash); crash != "" {
		clear(audited.ran)
		c.Result.Coverage = append(c.Result.Coverage, crashed(place, "audit", crash))
	}
	c.Annotations = append(c.Annotations, withVolumes(cluster)...)
}

func (c *conclusion) concludeProject(project *record.Project) {
	place := result.Place{Project: project.ID}
	c.cover(place, project.Reads)
	audited := c.noteProject(project)
	var unread []string
	for _, key := range project.Clusters {
		if cluster := c.clusters[record.PlaceOf(key)]; cluster == nil || !cluster.volumesWhole {
			unread = append(unread, key.Name)
		}
	}
	if project.ID != "" {
		c.Result.Projects = append(c.Result.Projects, result.Project{ID: project.ID, Labels: project.Labels})
	}
	if len(c.view.Namespaces) > 0 {
		return
	}
	if len(unread) > 0 || project.Reads.Failed(inventory.Clusters) {
		c.listMadeDisks(project)
	}
	var held []inventory.Source
	if len(project.Made)+len(project.Contradictions) > 0 {
		held = append(held, inventory.Disks)
	}
	for _, check := range c.checks {
		if check.Project == nil {
			continue
		}
		pass := &checks.ProjectPass{Output: checks.Output{Check: check, Place: place, Now: c.view.Now}, Project: project, Judge: c.judge, Unread: unread}
		pass.Quota = c.programme.Quota(project.ID)
		pass.Skipped = cmp.Or(check.Outdated(project.Reads), needs(check.Missing(project.Reads, held)))
		var crash string
		if pass.Skipped == "" {
			crash = guarded(func() { check.Project(pass) })
		}
		if pass.NeedsProject && c.options.NamedClusters && c.leavesOutClusters(project) {
			// Nobody asked about the project as a whole, so this is no gap.
			c.Result.Coverage = append(c.Result.Coverage,
				result.Coverage{Place: place, Source: result.CheckPrefix + check.ID, Status: result.Skipped, Reason: pass.Skipped})
			continue
		}
		if audited.ran[check.ID] = c.coverCheck(place, check, pass.Skipped, crash); audited.ran[check.ID] {
			for _, draft := range pass.Drafts {
				c.keep(draft.Finding, project)
			}
		}
	}
}

func (c *conclusion) keep(f result.Finding, project *record.Project) {
	if !c.view.covers(f.Namespace) {
		return
	}
	f.Status, f.FirstSeen, f.LastSeen, f.ProjectLabels = result.New, c.view.Now, c.view.Now, project.Labels
	c.Result.Findings = append(c.Result.Findings, f)
}

func (c *conclusion) finish() {
	r := c.Result
	slices.SortFunc(r.Findings, result.Compare)
	slices.SortStableFunc(r.Coverage, func(a, b result.Coverage) int {
		return cmp.Or(a.Compare(b.Place), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Subject, b.Subject))
	})
	r.Run.Complete = !slices.ContainsFunc(r.Coverage, func(row result.Coverage) bool { return row.Status == result.Failed })
	r.Summary.Projects, r.Summary.Clusters, r.Summary.NodePools, r.Summary.Volumes = len(r.Projects), len(r.Clusters), len(r.NodePools), len(r.Volumes)
	for _, volume := range r.Volumes {
		if volume.Verdict == result.VolumeUnknown {
			r.Summary.UnknownVolumes++
		}
	}
	r.NotReady = c.tallies.lists
	if c.options.Target != "" {
		r.Progress, r.Programme = result.ProgressOf(c.options.Target, r.Volumes), c.programme.Finish(r.Migrations)
	}
	if slices.ContainsFunc(c.checks, func(check *checks.Check) bool { return check.Disks != nil }) {
		r.Readiness, r.Exposure = c.tallies.readiness, c.tallies.heatMap()
	}
}

func nothingRead(scope inventory.Scope, projects []*record.Project, clusters []*record.Cluster) bool {
	for _, cluster := range clusters {
		if cluster.Listed || len(cluster.Held) > 0 || cluster.Reads.Whole(inventory.Nodes) {
			return false
		}
	}
	for _, project := range projects {
		if project.Reads.Whole(inventory.Clusters) || !project.Reads.Failed(inventory.Clusters) && len(project.Clusters) == 0 {
			return false
		}
	}
	emptyFolder := len(scope.Projects) == 0 && scope.Reads.Whole(inventory.Projects)
	return !emptyFolder
}
