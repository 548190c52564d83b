package mail

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// share cuts a result down to what the team may see. It is built from nothing,
// so that a field added to the result stays out of it.
func (t *team) share(r *result.Result) *result.Result {
	own := &result.Result{
		SchemaVersion: r.SchemaVersion,
		Run:           r.Run,
		Findings:      t.findings(r.Findings),
		Resolved:      t.findings(r.Resolved),
		Suppressed:    t.findings(r.Suppressed),
		Gone:          t.findings(r.Gone),
		Volumes:       keep(t, r.Volumes, func(v *result.Volume) match { return t.object(v.Place, v.Namespace) }),
		Migrations:    keep(t, r.Migrations, func(m *result.Migration) match { return t.object(m.Place, m.Namespace) }),
		// A pool's stopgap acts on every namespace, so it is for those who have the whole project.
		NodePools: keep(t, r.NodePools, func(pool *result.NodePool) match { return t.object(pool.Place, "") }),
	}
	own.Run.Scope.Namespaces = nil
	clusters, projects := keep(t, r.Clusters, t.cluster), sets.New[string]()
	for _, cluster := range clusters {
		projects.Insert(cluster.Project)
	}
	for _, id := range sets.List(projects.Delete("")) {
		own.Projects = append(own.Projects, result.Project{ID: id})
	}
	own.Summary = result.Summary{Clusters: len(clusters), Volumes: len(own.Volumes)}
	for _, v := range digest.Pointers(own.Volumes) {
		if v.Verdict == result.VolumeUnknown {
			own.Summary.UnknownVolumes++
		}
	}
	if r.Progress != nil {
		own.Progress = result.ProgressOf(r.Progress.Target, own.Volumes)
	}
	if fleet := r.MigrationTotals; fleet != nil {
		own.MigrationTotals = &result.MigrationTotals{PriceRegion: fleet.PriceRegion, PriceDate: fleet.PriceDate}
		for _, m := range own.Migrations {
			own.MigrationTotals.Add(m)
		}
	}
	own.Coverage = t.gaps(r)
	if isEmpty(own) && len(own.Coverage) == 0 {
		own.Coverage = []result.Coverage{{
			Status: result.Skipped, Gap: true,
			Reason: "No cluster in this run matches your team's route.",
			Remedy: "Ask whoever runs fleetaudit to check email.routes and the run's scope.",
		}}
	}
	own.Run.Complete = len(own.Coverage) == 0
	return own
}

// isEmpty reports whether nothing in the run was the team's.
func isEmpty(share *result.Result) bool {
	return share.Summary.Clusters+len(share.Findings)+len(share.Resolved)+len(share.Suppressed)+len(share.Gone) == 0
}

// keep returns the items that are known to be the team's.
func keep[T any](t *team, all []T, matches func(*T) match) []T {
	var own []T
	for i := range all {
		switch matches(&all[i]) {
		case yes:
			own = append(own, all[i])
		case unknown:
			t.labelsUnread = true
		case no:
		}
	}
	return own
}

func (t *team) findings(all []result.Finding) []result.Finding {
	own := keep(t, all, t.finding)
	for _, f := range digest.Pointers(own) {
		t.present[f.Place], t.present[result.Place{Project: f.Project}] = true, true
		// The cluster that a finding was learned from may be another team's.
		if from := f.LearnedFrom; from != nil && *from != f.Place && !t.ownsAllOf(from.Project) {
			f.LearnedFrom = nil
		}
	}
	return own
}

// gaps returns the team's own gaps. Those that may hide something of the team's, but may
// as well be another's, become one gap without names or counts.
func (t *team) gaps(r *result.Result) []result.Coverage {
	const ask = "Ask whoever runs fleetaudit. The report for the whole fleet names them."
	var own []result.Coverage
	elsewhere := result.Coverage{
		Status: result.Skipped, Remedy: ask,
		Reason: "Some clusters went unread, in whole or in part. Anything that your team runs there may not have been checked.",
	}
	for _, row := range digest.Pointers(r.Coverage) {
		switch {
		case !digest.IsGap(row):
		case row.Project != "" && t.ownsAllOf(row.Project), t.present[row.Place] && row.Subject == "":
			own = append(own, *row)
		case row.Project == "", t.project(row.Project, nil) != no:
			elsewhere.Gap, elsewhere.New = true, elsewhere.New || row.New
		}
	}
	if !elsewhere.Gap && t.labelsUnread {
		elsewhere.Gap = true
		elsewhere.Reason = "The labels of some projects or namespaces were not read. Anything of your team's there is not in this mail."
	}
	if elsewhere.Gap {
		return slices.Concat(own, []result.Coverage{elsewhere})
	}
	return own
}
