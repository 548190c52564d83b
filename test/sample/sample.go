// Package sample builds results for the tests of the reports and the mail.
package sample

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Now is the time of every sample run.
var Now = time.Date(2026, 12, 1, 3, 0, 0, 0, time.UTC)

// The clusters of Night. Edge cannot be reached.
var (
	Shop = result.Place{Project: "shop-prod", Location: "us-central1", Cluster: "storefront"}
	Data = result.Place{Project: "data-prod", Location: "europe-west4", Cluster: "analytics"}
	Edge = result.Place{Project: "edge-prod", Location: "asia-east1", Cluster: "gateway"}
)

// Clean is a whole run that found nothing.
func Clean() *result.Result {
	return &result.Result{
		SchemaVersion: result.SchemaVersion,
		Run:           result.Run{ID: "night-2", Previous: "night-1", StartedAt: Now, AsOf: Now, Complete: true, Version: "1.0.0"},
		Summary:       result.Summary{Projects: 1, Clusters: 1, NodePools: 2, Volumes: 12},
		Projects:      []result.Project{{ID: Shop.Project, Labels: map[string]string{"team": "shop"}}},
		Clusters:      []result.Cluster{{Place: Shop, Read: true}},
		Coverage: []result.Coverage{
			{Place: Shop, Source: "kubernetes/pods", Status: result.OK},
			{Place: Shop, Source: "kubernetes/computeclasses", Status: result.Skipped, Reason: "not installed"},
		},
	}
}

// Finding is a new, high finding on a StatefulSet's volume, with a short fix and a long one.
// Its namespace has the label team=NAMESPACE.
func Finding(place result.Place, namespace, name string) result.Finding {
	claim := "data-" + name + "-0"
	move := result.Fix{
		Title: "Move the data to hyperdisk-balanced",
		Notes: []string{"The workload is down while the snapshot is restored."},
	}
	for step := range 15 {
		move.Commands = append(move.Commands, fmt.Sprintf("# Step %d\nkubectl --context gke_%s_%s_%s -n %s get pvc %s -o jsonpath='{.spec.volumeName}' --request-timeout=30s",
			step+1, place.Project, place.Location, place.Cluster, namespace, claim))
	}
	return result.Finding{
		ID: place.Cluster + "-" + namespace + "-" + name, Check: "disk-pool-incompatible", Severity: result.High, Status: result.New, FirstSeen: Now, LastSeen: Now,
		Place: place, Kind: "PersistentVolumeClaim", Namespace: namespace, Name: claim, Workload: "StatefulSet/" + name,
		Exposes: true, DiskType: "pd-ssd", NodePools: []string{"n4-pool"}, MachineSeries: []string{"n4"},
		Summary:  fmt.Sprintf("StatefulSet %s/%s can land on pool n4-pool (n4-standard-4), which cannot attach its pd-ssd volume %s.", namespace, name, claim),
		Evidence: []string{"Compute Engine says that the disk is pd-ssd.", "N4 takes only Hyperdisk."},
		Fixes: []result.Fix{{
			Title: "Pin it to N2", Scriptable: true,
			Notes:    []string{"This restarts the pods."},
			Commands: []string{fmt.Sprintf("kubectl -n %s patch statefulset %s --type merge --patch-file pin.yaml", namespace, name)},
			YAML:     "spec:\n  template:\n    spec:\n      nodeSelector:\n        cloud.google.com/machine-family: n2\n",
		}, move},
		NamespaceLabels: map[string]string{"team": namespace},
	}
}

// Ongoing makes a finding a week old.
func Ongoing(f result.Finding) result.Finding {
	f.Status, f.FirstSeen = result.Ongoing, Now.AddDate(0, 0, -7)
	return f
}

// Unreachable is the coverage of a cluster that did not answer.
func Unreachable(place result.Place, reason, remedy string) []result.Coverage {
	var rows []result.Coverage
	for _, kind := range []string{"namespaces", "nodes", "pods", "events", "jobs", "statefulsets"} {
		rows = append(rows, result.Coverage{Place: place, Source: "kubernetes/" + kind, Status: result.Failed, Gap: true, Reason: reason, Remedy: remedy})
	}
	for _, check := range []string{"disk-pool-incompatible", "attach-limit"} {
		rows = append(rows, result.Coverage{Place: place, Source: "check/" + check, Status: result.Skipped, Gap: true, Reason: "kubernetes/nodes was not read"})
	}
	return rows
}

// Night is a run with something in every part of a report.
func Night() *result.Result {
	r := Clean()
	r.Run.Complete = false
	r.Summary = result.Summary{Projects: 3, Clusters: 3, NodePools: 7, Volumes: 48, UnknownVolumes: 2}
	r.Projects = append(r.Projects, result.Project{ID: Data.Project, Labels: map[string]string{"team": "data"}}, result.Project{ID: Edge.Project})
	r.Clusters = append(r.Clusters, result.Cluster{Place: Data, Read: true}, result.Cluster{Place: Edge})
	r.Coverage = append(r.Coverage, Unreachable(Edge, "There is no route to its private endpoint.", "Give the job VPC egress, or turn on the DNS endpoint.")...)

	broken := Ongoing(Finding(Shop, "orders", "pg"))
	broken.Check, broken.Severity, broken.Was, broken.BrokenNow, broken.Owner = "disk-attach-rejected", result.Critical, result.High, true, "Helm release pg"
	broken.Summary = "Pod orders/pg-0 is stuck on an n4-standard-4 node, which cannot attach its pd-ssd volume data-pg-0."
	broken.BrokenSince = Now
	broken.Evidence = append(broken.Evidence, "The error: pd-ssd disk type cannot be used by n4-standard-4 machine type.")
	kafka := Finding(Data, "streams", "kafka")
	kafka.DiskType, kafka.MachineSeries = "pd-balanced", []string{"c4", "n4"}
	kafka.Summary = "StatefulSet streams/kafka can land on C4 and N4 pools, which cannot attach its pd-balanced volume data-kafka-0."
	unseen := Ongoing(Finding(Edge, "ingress", "cache"))
	unseen.NotSeen, unseen.LastSeen = true, Now.AddDate(0, 0, -1)
	class := Ongoing(result.Finding{
		ID: "class", Check: "default-class-incompatible", Severity: result.Medium, Place: Shop, Kind: "StorageClass", Name: "standard-rwo",
		Summary: "The default class makes pd-balanced disks, which pool n4-pool cannot attach.",
		Fixes:   []result.Fix{{Title: "Make a dynamic class the default", Notes: []string{"A new default class converts nothing."}}},
	})
	series := result.Finding{
		ID: "series", Check: "series-unknown", Severity: result.Info, Status: result.New, FirstSeen: Now, Place: Data, Kind: "NodePool", Name: "trial",
		Summary: "The table has no row for series Q9, so volumes that can land on pool trial are not judged.",
	}
	r.Findings = []result.Finding{broken, kafka, unseen, Ongoing(Finding(Shop, "search", "index")), class, series}

	suppressed := Ongoing(Finding(Data, "lab", "scratch"))
	suppressed.Suppression = &result.Suppression{By: "config", Until: "2027-01-31", Reason: "To be deleted in January"}
	gone := Ongoing(Finding(result.Place{Project: "old-prod", Location: "us-east1", Cluster: "legacy"}, "billing", "ledger"))
	r.Suppressed, r.Gone, r.Resolved = []result.Finding{suppressed}, []result.Finding{gone}, []result.Finding{Ongoing(Finding(Shop, "orders", "redis"))}
	r.NodePools = []result.NodePool{
		{Place: Data, Name: "n4-pool", Stopgap: &result.Stopgap{Withheld: "1 workload needs this pool"}},
		{Place: Shop, Name: "n4-pool", Stopgap: &result.Stopgap{Command: "gcloud container node-pools update n4-pool --cluster=storefront --node-taints=a=b:NoSchedule"}},
	}
	r.Notices = []string{"The suppression for namespace tmp expired on 2026-11-30."}
	r.NotReady = []result.NotReady{{Blocked: []string{"n4"}}, {Unknown: []string{"c3", "n4"}}, {Blocked: []string{"c3", "n4"}}}
	r.Readiness = []result.Readiness{
		{Series: "c3", ReadyVolumes: 41, BlockedVolumes: 5, UnknownVolumes: 2, BlockedGiB: 500, ReadyClusters: 1, BlockedClusters: 1, UnknownClusters: 1},
		{Series: "n4", ReadyVolumes: 11, BlockedVolumes: 35, UnknownVolumes: 2, BlockedGiB: 4200, BlockedClusters: 2, UnknownClusters: 1},
	}
	r.Exposure = []result.Exposure{
		{DiskType: "hyperdisk-balanced", Series: "c4", Yes: 4}, {DiskType: "hyperdisk-balanced", Series: "n4", Yes: 11},
		{DiskType: "pd-balanced", Series: "c4", No: 1}, {DiskType: "pd-balanced", Series: "e2", Yes: 14}, {DiskType: "pd-balanced", Series: "n4", No: 1},
		{DiskType: "pd-ssd", Series: "n2", Yes: 16}, {DiskType: "pd-ssd", Series: "n4", No: 3}, {DiskType: "pd-ssd", Series: "q9", Unknown: 2},
		{DiskType: "pd-standard", Series: "e2", Yes: 5},
	}
	r.NodeIdentities = []result.NodeIdentity{
		{Place: Shop, NodePool: "n4-pool", Node: "a", Accounts: []string{"orders@shop-prod.iam.gserviceaccount.com"}},
		{
			Place: Shop, NodePool: "n4-pool", Node: "b",
			Accounts:   []string{"backup@shop-prod.iam.gserviceaccount.com", "orders@shop-prod.iam.gserviceaccount.com"},
			Unverified: []string{"etl@data-prod.iam.gserviceaccount.com"},
		},
	}
	addVolumes(r)
	for day := -13; day <= 0; day++ {
		point := result.TrendPoint{At: Now.AddDate(0, 0, day), Complete: day != 0, Critical: (day + 13) / 13, High: 3 - day/3, Medium: 1 - day/6}
		point.Open = &result.Open{BrokenNow: point.Critical, WillBreak: point.High, ToReview: point.Medium}
		r.Trend = append(r.Trend, point)
	}
	return r
}

// addVolumes lists the volumes that Night's readiness counts as blocked or unknown.
func addVolumes(r *result.Result) {
	for i := range 37 {
		v := result.Volume{
			Place: Shop, Namespace: "bulk", Claim: fmt.Sprint("part-", i), DiskType: "pd-ssd", SizeGiB: 120, Verdict: result.VolumeOK,
			NotReady: 1,
		}
		switch {
		case i < 2:
			v.Place, v.Namespace, v.Verdict, v.NotReady = Edge, "ingress", result.VolumeUnknown, 2
			v.Reason, v.Remedy = "The cluster's nodes could not be read.", "Close the gap."
		case i < 7:
			v.DiskType, v.NotReady = "pd-standard", 3
		}
		r.Volumes = append(r.Volumes, v)
	}
}

// Migrating is a run with a target, in which all that is left has been pinned.
func Migrating() *result.Result {
	r := Clean()
	for i, stage := range []result.Stage{result.StagePinned, result.StagePinned, result.StageMoved, result.StageCleanedUp} {
		r.Volumes = append(r.Volumes, result.Volume{
			Place: Shop, Namespace: "orders", Claim: fmt.Sprint("data-pg-", i), Workload: "StatefulSet/pg", SizeGiB: 200, Stage: stage,
		})
	}
	addMigrations(r, "data-pg-0", "data-pg-1")
	r.Programme = programme(r, Shop)
	r.Progress = result.ProgressOf("n4", r.Volumes)
	before := &result.Progress{Target: "n4", VolumesLeft: 4, GiBLeft: 800, Stages: result.Stages{AtRisk: result.Count{Volumes: 4, GiB: 800}}}
	r.Trend = []result.TrendPoint{
		{At: Now.AddDate(0, 0, -1), Complete: true, High: 4, Open: &result.Open{WillBreak: 1}, Progress: before},
		{At: Now, Complete: true, Open: &result.Open{}, Progress: result.ProgressOf("n4", r.Volumes)},
	}
	return r
}

func addMigrations(r *result.Result, claims ...string) {
	r.MigrationTotals = &result.MigrationTotals{PriceRegion: "us-central1", PriceDate: "2026-12"}
	for i, claim := range claims {
		m := result.Migration{
			Place: Shop, Namespace: "orders", Claim: claim, Workload: "StatefulSet/pg", Slower: i == 0,
			Wave: "prod", Team: "orders", Effort: result.Effort{Restarts: 2, Down: 1 - i},
			From: result.Disk{DiskType: "pd-ssd", SizeGiB: 200, IOPS: 12000, ThroughputMiB: 336, USDMonth: 34},
			To: result.Disk{
				DiskType: "hyperdisk-balanced", SizeGiB: 200, IOPS: 12000, ThroughputMiB: int64(240 + 96*i),
				USDMonth: 68.5, Basis: result.Match, BaselineUSDMonth: 16,
			},
			Runbook: "fleetaudit runbook --project shop-prod --cluster storefront --workload orders/pg --to n4",
		}
		r.Migrations = append(r.Migrations, m)
		r.MigrationTotals.Add(m)
	}
}

// programme has one wave, and a quota that is short.
func programme(r *result.Result, clusters ...result.Place) *result.Programme {
	machines := result.Machines{
		Pools: 1, Nodes: 3, FromUSDMonth: 425, ToUSDMonth: 397, PriceDate: "2026-07",
		DiscountUSDMonth: 85, Discount: "The move loses a sustained-use discount of up to 20% on N2",
	}
	return &result.Programme{
		Machines: machines, WavesBy: "env", Owner: "team",
		Waves:       []result.Wave{{Name: "prod", Clusters: clusters, Total: r.MigrationTotals.Total, Machines: machines}},
		Commitments: []result.Commitment{{Project: Shop.Project, Region: Shop.Location, Name: "n2-years", Series: "n2", VCPUs: 64, Ends: Now.AddDate(1, 0, 0)}},
		Quota: []result.Quota{{
			Project: Shop.Project, Region: Shop.Location, Quota: "CPUS_PER_VM_FAMILY", Family: "N4", Need: 12, Limit: new(int64(8)), Short: 4,
			Request: "gcloud beta quotas preferences create --preferred-value=12",
		}},
	}
}

// Plan is a what-if run with a cluster of each status.
func Plan() *result.Result {
	r := Clean()
	r.Run.Previous, r.Summary.Clusters = "", 3
	r.Findings = []result.Finding{Finding(Shop, "orders", "pg"), {
		ID: "gpu", Check: "pool-unmovable", Place: Shop, Kind: "NodePool", Name: "gpu", Severity: result.High, Status: result.New,
		Summary: "Pool gpu cannot be made of n4-standard-4.",
	}}
	addMigrations(r, "data-pg-0")
	moves := []result.PoolMove{{Pool: "general", From: "n2-standard-4", To: "n4-standard-4"}}
	drain := result.Fix{Title: "Drain pool general", Notes: []string{"Nothing holds it."}, Commands: []string{"kubectl drain --selector=pool=general"}}
	r.Plan = &result.Plan{To: "n4", NotChecked: "Stock.", Programme: *programme(r, Edge, Data, Shop), Clusters: []result.ClusterPlan{
		{Place: Data, Status: result.PlanBlocked, Moves: moves, StepDetails: []result.Fix{drain}},
		{Place: Edge, Status: result.PlanUnknown, Moves: moves, UnknownVolumes: 3, UnusedClaims: 1},
		{
			Place: Shop, Status: result.PlanBlocked, Moves: moves, BlockedBy: []string{"gpu"}, BlockedVolumes: 1, MigrateGiB: 200,
			BootDisks: []string{"general (pd-balanced)"}, AttachLimits: []string{"node-1 (20 disks, 15 fit)"},
			StepDetails: []result.Fix{{Title: "Move the data of orders/pg"}, drain},
		},
	}}
	return r
}

// Large has n findings, twenty to a cluster: the same twenty workloads in each.
func Large(n int) *result.Result {
	r := Clean()
	for i := range n {
		place := result.Place{Project: fmt.Sprintf("project-%03d", i/100), Location: "us-central1", Cluster: fmt.Sprintf("cluster-%04d", i/20)}
		r.Findings = append(r.Findings, Finding(place, fmt.Sprintf("tenant-%05d", i), fmt.Sprintf("db%d", i%20)))
	}
	slices.SortFunc(r.Findings, result.Compare)
	r.Summary = result.Summary{Projects: n / 100, Clusters: n / 20, NodePools: n / 5, Volumes: 5 * n}
	return r
}

// Surround puts text before and after every free text of the result, and returns it.
func Surround(r *result.Result, before, after string) *result.Result {
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[string]() && v.Len() > 0:
			v.SetString(before + v.String() + after)
		case v.Kind() == reflect.Pointer && !v.IsNil():
			visit(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() && field.Name != "Source" && field.Name != "Check" { // These are the program's own names.
					visit(value)
				}
			}
		}
	}
	visit(reflect.ValueOf(r))
	return r
}
