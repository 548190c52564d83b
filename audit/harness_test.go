package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// world is a fleet under construction, with one empty cluster to start from.
type world struct {
	*fleet.Cluster
	fleet   *fleet.Fleet
	options audit.Options
	// plan, when set, has the fleet audited as it would be with these machine types.
	plan *change.MachineTypes
	// failed holds the sources whose read fails, everywhere.
	failed []inventory.Source
	// allChecks leaves class-unguarded on, which nearly every fleet that can run a guard would raise.
	allChecks bool
	// edit changes each cluster's inventory before it is audited.
	edit func(*inventory.Cluster)
}

func newWorld() *world {
	f := fleet.New()
	return &world{fleet: f, Cluster: f.Project("shop").Cluster("main", "us-central1")}
}

// mixed adds the usual pair of pools: "old" takes Persistent Disk, and "new" only Hyperdisk.
func (w *world) mixed() (old, next *fleet.Node) {
	return w.Pool("old", "n2-standard-4", 1).Nodes[0], w.Pool("new", "n4-standard-4", 1).Nodes[0]
}

func (w *world) pg() *fleet.Workload { return w.StatefulSet("db", "pg", "pd-ssd") }

func (w *world) withFailures(reads inventory.Reads) inventory.Reads {
	reads = slices.Clone(reads)
	for i, read := range reads {
		if slices.Contains(w.failed, read.Source) {
			reads[i].State, reads[i].Reason = inventory.Failed, "denied"
		}
	}
	return reads
}

func (w *world) project(p *inventory.Project) *inventory.Project {
	live, compute := *p, *p.Compute
	live.Reads, live.Compute = w.withFailures(p.Reads), &compute
	if slices.Contains(w.failed, inventory.Disks) {
		compute.Disks, compute.DisksListed = nil, inventory.Listed{}
	}
	if slices.Contains(w.failed, inventory.Instances) {
		compute.Instances, compute.InstancesListed = nil, inventory.Listed{}
	}
	return &live
}

func (w *world) cluster(c *inventory.Cluster) *inventory.Cluster {
	c.Project, c.Reads = w.project(c.Project), w.withFailures(c.Reads)
	for source, drop := range map[inventory.Source]func(){
		inventory.Nodes: func() { c.Nodes = nil }, inventory.Pods: func() { c.Pods = nil }, inventory.Volumes: func() { c.Volumes = nil },
		inventory.Claims: func() { c.Claims = nil }, inventory.StorageClasses: func() { c.StorageClasses = nil },
		inventory.StatefulSets: func() { c.StatefulSets = nil }, inventory.VolumeAttachments: func() { c.VolumeAttachments = nil },
		inventory.ComputeClasses: func() { c.ComputeClasses = nil }, inventory.RuntimeClasses: func() { c.RuntimeClasses = nil },
		inventory.ServiceAccounts: func() { c.ServiceAccounts = nil }, inventory.Services: func() { c.Services = nil },
		inventory.Ingresses: func() { c.Ingresses = nil }, inventory.NetworkPolicies: func() { c.NetworkPolicies = nil },
		inventory.Accounts:       func() { c.Accounts = nil },
		inventory.InstanceGroups: func() { c.Groups, c.GroupsListed = nil, inventory.Listed{} },
	} {
		if slices.Contains(w.failed, source) {
			drop()
		}
	}
	if w.edit != nil {
		w.edit(c)
	}
	return c
}

func (w *world) auditor(t *testing.T) *audit.Auditor {
	t.Helper()
	options := w.options
	if !w.allChecks {
		options.Disabled = append(slices.Clip(options.Disabled), "class-unguarded")
	}
	auditor, err := audit.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return auditor
}

// walk reads the fleet into what begin returns.
func walk[C audit.Collector](t *testing.T, w *world, auditor *audit.Auditor, owns func(string) bool, begin func(audit.View) C) C {
	t.Helper()
	reader, err := gcp.FromSnapshot(w.fleet.Files(), gcp.Options{Sources: auditor.Sources(), Owns: owns, Concurrency: 4})
	if err != nil {
		t.Fatal(err)
	}
	into := begin(audit.View{Now: reader.Now()})
	err = reader.Walk(t.Context(), gcp.Visitor{
		Scope:   into.AddScope,
		Project: func(p *inventory.Project, _ int) { into.AddProject(w.project(p)) },
		Cluster: func(c *inventory.Cluster) { into.AddCluster(w.cluster(c)) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return into
}

func (w *world) records(t *testing.T, owns func(string) bool) *audit.Records {
	t.Helper()
	auditor := w.auditor(t)
	return walk(t, w, auditor, owns, auditor.Begin)
}

func (w *world) audit(t *testing.T) *audit.Outcome {
	t.Helper()
	if w.plan == nil {
		return w.records(t, nil).Conclude()
	}
	auditor := w.auditor(t).ForPlan()
	outcome := walk(t, w, auditor, nil, func(view audit.View) *audit.Plan { return auditor.Plan(view, *w.plan) }).Conclude()
	audit.BlockPlan(outcome.Result.Plan, outcome.Result.Findings)
	return outcome
}

// brief gives a finding as "CHECK NAME SEVERITY WHERE". Where is its pools, or for want of any, its series.
// Generated names of nodes and volumes give way to their kind.
func brief(f result.Finding) string {
	name, where := f.Name, f.NodePools
	if f.Kind == "Node" || f.Kind == "PersistentVolume" || f.Kind == "Disk" || f.Kind == "InstanceGroup" {
		name = f.Kind
	}
	if len(where) == 0 {
		where = f.MachineSeries
	}
	return strings.TrimSpace(fmt.Sprint(f.Check, " ", name, " ", f.Severity, " ", strings.Join(where, ",")))
}

// scenario is a fleet with the findings that it must give, and no others.
type scenario struct {
	name  string
	build func(w *world)
	want  []string
}

func play(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld()
			s.build(w)
			r := w.audit(t).Result
			var got []string
			for _, f := range r.Findings {
				got = append(got, brief(f))
				if f.Summary == "" || len(f.Fixes) == 0 {
					t.Errorf("%s lacks a cause or a fix", brief(f))
				}
			}
			if diff := cmp.Diff(s.want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			if r.Run.Complete != (len(w.failed) == 0) {
				t.Errorf("complete = %t with failed reads %v: %+v", r.Run.Complete, w.failed, r.Coverage)
			}
		})
	}
}

func want(findings ...string) []string { return findings }

func only(t *testing.T, r *result.Result, check string) result.Finding {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(r.Findings), func(f result.Finding) bool { return f.Check != check })
	if len(found) != 1 {
		t.Fatalf("%d findings of %s, want 1: %+v", len(found), check, r.Findings)
	}
	return found[0]
}
