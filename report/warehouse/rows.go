package warehouse

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// source is a result, with what its rows share worked out once.
type source struct {
	*result.Result
	stamp           stamp
	projectLabels   map[string][]label
	clusterLabels   map[result.Place][]label
	namespaceLabels map[namespaceKey][]label
}

type namespaceKey struct {
	result.Place
	name string
}

func newSource(r *result.Result) source {
	s := source{
		Result: r, stamp: stamp{r.Run.ID, timestampOf(r.Run.StartedAt)},
		projectLabels: map[string][]label{}, clusterLabels: map[result.Place][]label{}, namespaceLabels: map[namespaceKey][]label{},
	}
	for _, project := range r.Projects {
		s.projectLabels[project.ID] = labelsOf(project.Labels)
	}
	for _, cluster := range r.Clusters {
		s.clusterLabels[cluster.Place] = labelsOf(cluster.Labels)
		for _, namespace := range cluster.Namespaces {
			if len(namespace.Labels) > 0 {
				s.namespaceLabels[namespaceKey{cluster.Place, namespace.Name}] = labelsOf(namespace.Labels)
			}
		}
	}
	return s
}

func labelsOf(labels map[string]string) []label {
	var sorted []label
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		sorted = append(sorted, label{key, labels[key]})
	}
	return sorted
}

func (s source) place(p result.Place) place {
	return place{p.Project, p.Location, p.Cluster, s.projectLabels[p.Project], s.clusterLabels[p]}
}

func rowsOf[T, Row any](list []T, row func(T) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		slices.Values(list)(func(element T) bool { return yield(row(element)) })
	}
}

func runRows(s source) iter.Seq[runRow] {
	severities, statuses, gaps := map[result.Severity]int{}, map[result.Status]int{}, 0
	for _, f := range s.Findings {
		severities[f.Severity]++
		statuses[f.Status]++
	}
	for _, c := range s.Coverage {
		if digest.IsGap(&c) {
			gaps++
		}
	}
	return slices.Values([]runRow{{
		stamp: s.stamp, FinishedAt: timestampOf(s.Run.FinishedAt), AsOf: timestampOf(s.Run.AsOf),
		Complete: s.Run.Complete, Narrowed: s.Run.Narrowed, Interrupts: s.Run.Interrupts, Previous: s.Run.Previous,
		Version: s.Run.Version, SchemaVersion: s.SchemaVersion,
		Projects: s.Summary.Projects, Clusters: s.Summary.Clusters, NodePools: s.Summary.NodePools,
		Volumes: s.Summary.Volumes, UnknownVolumes: s.Summary.UnknownVolumes,
		OpenFindings: len(s.Findings), Critical: severities[result.Critical], High: severities[result.High],
		Medium: severities[result.Medium], Low: severities[result.Low], Info: severities[result.Info],
		NewFindings: statuses[result.New], ResolvedFindings: len(s.Resolved), Suppressed: len(s.Suppressed),
		Gaps: gaps, Notices: s.Notices,
	}})
}

func findingRows(s source) iter.Seq[findingRow] {
	return func(yield func(findingRow) bool) {
		for _, list := range []struct {
			state    string
			findings []result.Finding
		}{{"open", s.Findings}, {"suppressed", s.Suppressed}, {"resolved", s.Resolved}, {"gone", s.Gone}} {
			for _, f := range list.findings {
				if !yield(s.findingRow(list.state, f)) {
					return
				}
			}
		}
	}
}

func (s source) findingRow(state string, f result.Finding) findingRow {
	row := findingRow{
		stamp: s.stamp, State: state, ID: f.ID, Check: f.Check, Severity: string(f.Severity), Status: string(f.Status),
		FirstSeen: timestampOf(f.FirstSeen), LastSeen: timestampOf(f.LastSeen), NotSeen: f.NotSeen,
		Was: string(f.Was), BrokenNow: f.BrokenNow, BrokenSince: timestampOf(f.BrokenSince), PreviousID: f.PreviousID,
		place: s.place(f.Place), Kind: f.Kind, Namespace: f.Namespace, Name: f.Name, Zone: f.Zone,
		NamespaceLabels: labelsOf(f.NamespaceLabels), Workload: f.Workload, Owner: f.Owner,
		DiskType: f.DiskType, DiskTypeSource: f.DiskTypeSource, SizeGiB: f.SizeGiB,
		NodePools: f.NodePools, MachineSeries: f.MachineSeries, Summary: f.Summary, Evidence: f.Evidence,
	}
	// A finding keeps its labels while its project or cluster is out of sight.
	if row.ProjectLabels == nil {
		row.ProjectLabels = labelsOf(f.ProjectLabels)
	}
	if row.ClusterLabels == nil {
		row.ClusterLabels = labelsOf(f.ClusterLabels)
	}
	for _, x := range f.Fixes {
		row.Fixes = append(row.Fixes, fix{x.Title, x.Notes, x.Commands, string(x.Patch), cmp.Or(x.YAML, x.Values), x.Rollback})
	}
	if from := f.LearnedFrom; from != nil {
		row.LearnedFrom = from.Project + "/" + from.Location + "/" + from.Cluster
	}
	if by := f.Suppression; by != nil {
		row.SuppressionReason, row.SuppressedUntil, row.SuppressedBy = by.Reason, dateOf(by.Until), by.By
	}
	return row
}

func coverageRows(s source) iter.Seq[coverageRow] {
	return rowsOf(s.Coverage, func(c result.Coverage) coverageRow {
		return coverageRow{
			stamp: s.stamp, place: s.place(c.Place), Source: c.Source, Subject: c.Subject,
			Status: string(c.Status), Reason: c.Reason, Remedy: c.Remedy, Gap: digest.IsGap(&c), NewGap: c.New,
		}
	})
}

func volumeRows(s source) iter.Seq[volumeRow] {
	return rowsOf(s.Volumes, func(v result.Volume) volumeRow {
		return volumeRow{
			stamp: s.stamp, place: s.place(v.Place), Namespace: v.Namespace, Claim: v.Claim, PersistentVolume: v.PersistentVolume,
			Workload: v.Workload, StorageClass: v.StorageClass, Disk: v.Disk, DiskType: v.DiskType, DiskTypeSource: v.DiskTypeSource,
			Regional: v.Regional, SizeGiB: v.SizeGiB, Verdict: string(v.Verdict), Stage: string(v.Stage),
			NamespaceLabels: s.namespaceLabels[namespaceKey{v.Place, v.Namespace}],
		}
	})
}

func nodePoolRows(s source) iter.Seq[nodePoolRow] {
	return rowsOf(s.NodePools, func(p result.NodePool) nodePoolRow {
		return nodePoolRow{
			stamp: s.stamp, place: s.place(p.Place), Name: p.Name, MachineType: p.MachineType, MachineSeries: p.MachineSeries,
			BootDiskType: p.BootDiskType, Zones: p.Zones, Nodes: p.Nodes, Autoscaled: p.Autoscaled,
		}
	})
}

func readinessRows(s source) iter.Seq[readinessRow] {
	return rowsOf(s.Readiness, func(r result.Readiness) readinessRow {
		return readinessRow{
			stamp: s.stamp, Series: r.Series,
			ReadyVolumes: r.ReadyVolumes, BlockedVolumes: r.BlockedVolumes, UnknownVolumes: r.UnknownVolumes, BlockedGiB: r.BlockedGiB,
			ReadyClusters: r.ReadyClusters, BlockedClusters: r.BlockedClusters, UnknownClusters: r.UnknownClusters,
		}
	})
}

func nodeIdentityRows(s source) iter.Seq[nodeIdentityRow] {
	return rowsOf(s.NodeIdentities, func(n result.NodeIdentity) nodeIdentityRow {
		return nodeIdentityRow{stamp: s.stamp, place: s.place(n.Place), NodePool: n.NodePool, Node: n.Node, Accounts: n.Accounts, Unverified: n.Unverified}
	})
}
