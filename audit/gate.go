package audit

import (
	"cmp"
	"slices"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Gate judges a change by what it adds or makes worse. It is a Collector, and safe for concurrent use.
type Gate struct {
	today  *Records
	edits  *change.Edits
	target string

	mu sync.Mutex
	// states holds what the change makes of each cluster. They wait, since any cluster may teach the table.
	states  map[result.Place][]state
	crashes []result.Coverage
}

// state is one cluster after the change, or part of the way there.
type state struct {
	*record.Cluster
	trace *change.Trace
}

// ForGate returns an auditor with the checks that can judge a change.
func (a *Auditor) ForGate() *Auditor { return a.only(a.judgesChanges) }

// Gate begins to judge a change. The auditor should come from ForGate. The target is where the fleet is moving, if anywhere.
func (a *Auditor) Gate(view View, edits *change.Edits, target string) *Gate {
	return &Gate{today: a.Begin(view), edits: edits, target: target, states: map[result.Place][]state{}}
}

// AddScope is as for Records.
func (g *Gate) AddScope(scope inventory.Scope) { g.today.AddScope(scope) }

// AddProject is as for Records.
func (g *Gate) AddProject(project *inventory.Project) { g.today.AddProject(project) }

// AddCluster reduces the cluster as it is, and as the change would leave it.
func (g *Gate) AddCluster(cluster *inventory.Cluster) {
	asks := placement.NewAsks()
	reduce := func(cluster *inventory.Cluster) *record.Cluster {
		reduced := g.today.reduce(cluster, asks)
		reduced.Gate = &record.Gate{Target: g.target}
		return reduced
	}
	unchanged := *cluster
	unchanged.Effects = &inventory.Effects{}
	before := reduce(&unchanged)
	var states []state
	crash := guarded(func() {
		for changed, trace := range g.edits.Outcomes(cluster) {
			after := reduce(changed)
			checks.KeepRegressions(before, after)
			states = append(states, state{after, trace})
		}
	})
	checks.KeepRegressions(before, before)
	g.today.keepCluster(before)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.states[before.Place()] = states; crash != "" {
		g.crashes = append(g.crashes, crashed(before.Place(), changeSource, crash))
	}
}

// Policy is what a change is held to.
type Policy struct {
	// FailOn is the least severity that fails.
	FailOn result.Severity
	// Suppressions holds those of the config. No annotation counts, or a change could let itself through.
	Suppressions []history.Rule
}

// Conclude uses the gate up. Its result has what the change adds or makes worse, and what it resolves.
// The node pools, clusters and coverage in it are today's.
func (g *Gate) Conclude(policy Policy) *Outcome {
	created := g.edits.Empty(g.today.auditor.Sources(), func(place result.Place) bool { _, read := g.states[place]; return read })
	for _, cluster := range created {
		g.AddCluster(cluster)
	}
	// A change removes attachments, but not what they proved.
	c := g.today.begin(g.today.learn())
	v := &verdict{Gate: g, Policy: policy, today: c}
	c.Result.Coverage, c.each = g.crashes, v.compare
	outcome := g.today.conclude(c)
	forget(outcome.Result, created)
	outcome.Result = v.result(outcome.Result)
	return outcome
}

// verdict gathers what the change does, one cluster at a time.
type verdict struct {
	*Gate
	Policy
	today                       *conclusion
	added, suppressed, resolved acrossClusters
	unknowns                    []result.Unknown
	tried                       []result.Place
}

// compare sets each state of one cluster against today's, whose findings and volumes were the last to be listed.
func (v *verdict) compare(today *judge.Cluster, findings []result.Finding) {
	place, r := today.Place(), v.today.Result
	before := &result.Result{
		Run: r.Run, Findings: withoutOutages(slices.Clone(findings)),
		NodePools: lastOf(r.NodePools, func(pool result.NodePool) bool { return pool.Place == place }),
		Volumes:   lastOf(r.Volumes, func(volume result.Volume) bool { return volume.Place == place }),
		Coverage:  lastOf(r.Coverage, func(row result.Coverage) bool { return row.Place == place }),
	}
	states, questions := v.states[place], questionsIn(today)
	delete(v.states, place)
	var added, resolved []result.Finding
	for i, s := range states {
		d := v.judge(s, before)
		// Fixes are most of the work, and are shown only for the first cluster that has a problem.
		if slices.ContainsFunc(d.added, v.added.lacks) {
			s.Gate.FixesFor = map[inventory.Object]bool{}
			for _, subject := range d.subjects {
				s.Gate.FixesFor[subject] = true
			}
			d = v.judge(s, before)
		}
		if i == 0 {
			resolved = d.resolved
		} else if !s.trace.Meanwhile {
			resolved = common(resolved, d.resolved)
		}
		added = worst(added, d.added, s.trace.Meanwhile)
		v.unknowns = append(v.unknowns, d.newUnknowns(s.trace, questions, before.Coverage)...)
	}
	v.tried = append(v.tried, place)
	sorted := &result.Result{Run: r.Run, Findings: added}
	if len(v.Suppressions) > 0 {
		history.Suppress(sorted, v.Suppressions, nil)
	}
	v.added.add(sorted.Findings)
	v.suppressed.add(sorted.Suppressed)
	v.resolved.add(resolved)
}

// difference is how one state differs from today.
type difference struct {
	added, resolved []result.Finding
	// subjects holds those of the added findings, as the checks name them.
	subjects []inventory.Object
	cluster  *judge.Cluster
	coverage []result.Coverage
}

func (v *verdict) judge(s state, before *result.Result) difference {
	c, d := v.Gate.today.begin(v.today.judge), difference{}
	c.unlisted, c.each = true, func(cluster *judge.Cluster, _ []result.Finding) { d.cluster = cluster }
	c.concludeCluster(s.Cluster, cmp.Or(v.Gate.today.projects[s.Key.Project], &record.Project{}))
	after := c.Result
	d.coverage, after.Coverage = after.Coverage, nil // Both sides have the same reads.
	for _, pool := range s.Pools {
		after.NodePools = append(after.NodePools, result.NodePool{Place: s.Place(), Name: pool.Name})
	}
	for _, volume := range s.Volumes {
		if volume.Form() == record.Claim {
			after.Volumes = append(after.Volumes, result.Volume{Place: s.Place(), Namespace: volume.Namespace, Claim: volume.Name, PersistentVolume: volume.PV})
		}
	}
	for i := range withoutOutages(after.Findings) {
		s.trace.CountWokenPods(&after.Findings[i])
	}
	d.added, d.resolved = history.Diff(before.Findings, before.NodePools, after, c.Audited)
	d.subjects = make([]inventory.Object, len(d.added))
	for i, f := range d.added {
		d.subjects[i] = inventory.Object{Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
	}
	if s.trace.Meanwhile {
		d.added = slices.DeleteFunc(d.added, func(f result.Finding) bool { return f.Workload == "" || !f.Severity.AtLeast(result.High) })
	}
	d.added, d.resolved = s.trace.Explain(d.added, before.Volumes), slices.DeleteFunc(d.resolved, s.trace.Loses)
	return d
}

// lastOf returns the end of a list, as far back as it matches.
func lastOf[T any](list []T, matches func(T) bool) []T {
	start := len(list)
	for start > 0 && matches(list[start-1]) {
		start--
	}
	return list[start:]
}

// worst adds another state's findings, and of two with one cause keeps the worse. What lasts counts before what passes.
func worst(all, more []result.Finding, meanwhile bool) []result.Finding {
	if all == nil {
		return more
	}
	type key struct {
		id     string
		origin result.Origin
	}
	position, failing := map[key]int{}, map[result.Resource]bool{}
	for i, f := range all {
		position[key{f.ID, f.Origin}], failing[f.Resource()] = i, failing[f.Resource()] || f.Severity.AtLeast(result.High)
	}
	for _, f := range more {
		switch i, known := position[key{f.ID, f.Origin}]; {
		case meanwhile && failing[f.Resource()]:
		case !known:
			all = append(all, f)
		case !all[i].Severity.AtLeast(f.Severity):
			all[i] = f
		}
	}
	return all
}

func common(findings, others []result.Finding) []result.Finding {
	ids := map[string]bool{}
	for _, f := range others {
		ids[f.ID] = true
	}
	return slices.DeleteFunc(findings, func(f result.Finding) bool { return !ids[f.ID] })
}

func (v *verdict) result(today *result.Result) *result.Result {
	r := &result.Result{
		SchemaVersion: today.SchemaVersion, Run: today.Run, Summary: today.Summary,
		Coverage: today.Coverage, Clusters: today.Clusters, NodePools: today.NodePools,
		Change: &result.Change{FailOn: v.FailOn, Parts: len(v.edits.Parts), Skipped: v.edits.Skipped},
	}
	r.Run.Narrowed = true // It does not stand for the fleet's state.
	history.Suppress(r, v.Suppressions, nil)
	r.Notices = slices.Concat(v.edits.Notices, r.Notices)
	r.Findings, r.Suppressed, r.Resolved = v.added.sorted(), v.suppressed.sorted(), v.resolved.sorted()
	unknowns := slices.Concat(unreadFor(v.edits, today), inOrder(append(v.edits.Untried(v.tried), v.unknowns...)))
	r.Change.Unknown, r.Change.Accepted = v.accept(r.Run, unknowns)
	fails := func(f result.Finding) bool { return f.Severity.AtLeast(v.FailOn) }
	r.Change.Passed = len(r.Change.Unknown) == 0 && !slices.ContainsFunc(r.Findings, fails)
	return r
}

// forget takes the clusters that do not exist yet off the list of those that were read.
func forget(r *result.Result, clusters []*inventory.Cluster) {
	for _, cluster := range clusters {
		place := record.PlaceOf(cluster.Key)
		r.Clusters = slices.DeleteFunc(r.Clusters, func(c result.Cluster) bool { return c.Place == place })
		r.Coverage = slices.DeleteFunc(r.Coverage, func(row result.Coverage) bool { return row.Place == place && !row.Gap })
		r.Summary.Clusters--
	}
}
