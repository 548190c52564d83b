package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

var day1 = time.Date(2026, 12, 1, 3, 0, 0, 0, time.UTC)

// night is one run over projects named by single letters. Each project can have one finding, with its name as id.
type night struct {
	day                   int
	scope                 string
	listed, unread, found string
	severity              result.Severity
}

func (n night) InScope(*result.Finding) bool    { return true }
func (n night) ProjectLeft(project string) bool { return !strings.Contains(n.listed, project) }
func (n night) Deleted(result.Place) bool       { return false }
func (n night) SourcesOf(string) []string       { return nil }
func (n night) SameProblem(a, b string) bool    { return a+b == "warningoutage" || a+b == "outagewarning" }
func (n night) Checked(f *result.Finding) bool {
	return !n.ProjectLeft(f.Project) && !strings.Contains(n.unread, f.Project)
}

// archive holds the last result of each scope, and of the main one.
type archive struct {
	main  *result.Result
	scope map[string]*result.Result
}

func (n night) run(a *archive) *result.Result {
	now := day1.AddDate(0, 0, n.day-1)
	r := &result.Result{Run: result.Run{
		ID: fmt.Sprint(n.day), AsOf: now, Complete: n.unread == "", Scope: result.Scope{Key: "scope-" + n.scope, Input: result.Live},
	}}
	for id := range strings.SplitSeq(n.listed, "") {
		place := result.Place{Project: id, Cluster: id}
		r.Projects, r.Clusters = append(r.Projects, result.Project{ID: id}), append(r.Clusters, result.Cluster{Place: place, Version: "1"})
		r.Coverage = append(r.Coverage, result.Coverage{Place: place, Gap: strings.Contains(n.unread, id)})
		if strings.Contains(n.found, id) {
			r.Findings = append(r.Findings, result.Finding{
				ID: id, Check: "disk-missing", Place: place, Severity: n.severity, Status: result.New, FirstSeen: now, LastSeen: now,
			})
		}
	}
	r.Summary.Clusters = len(r.Clusters)
	c := Comparison{Audit: n, Includes: func(result.Place) bool { return true }, GoneAfter: 7 * 24 * time.Hour}
	c.Compare(r, a.main, a.scope[n.scope])
	ExtendTrend(r)
	if a.scope[n.scope] = r; !r.Run.Scope.Secondary {
		a.main = r
	}
	return r
}

func tell(r *result.Result) string {
	var words []string
	note := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	note(r.Run.Narrowed, "narrowed")
	for _, f := range r.Findings {
		note(true, fmt.Sprintf("%s %s since %d", f.ID, f.Status, f.FirstSeen.Day()))
		note(f.NotSeen, "not seen")
		note(f.Was != "", "worse")
	}
	for _, list := range []struct {
		word     string
		findings []result.Finding
	}{{"resolved", r.Resolved}, {"gone", r.Gone}, {"aside", r.OutOfScope}} {
		for _, f := range list.findings {
			note(true, f.ID+" "+list.word)
		}
	}
	note(slices.ContainsFunc(r.Coverage, func(c result.Coverage) bool { return c.New }), "new gap")
	return strings.Join(words, ", ")
}

func TestNights(t *testing.T) {
	type step struct {
		night
		want string
	}
	for name, steps := range map[string][]step{
		"appears, cannot be read, is fixed": {
			{night{day: 1, listed: "a", found: "a"}, "a new since 1"},
			{night{day: 2, listed: "a", unread: "a"}, "a ongoing since 1, not seen, new gap"},
			{night{day: 20, listed: "a", unread: "a"}, "a ongoing since 1, not seen"},
			{night{day: 21, listed: "a", found: "a"}, "a ongoing since 1"},
			{night{day: 22, listed: "a"}, "a resolved"},
			{night{day: 23, listed: "a", found: "a"}, "a new since 23"},
		},
		"gets worse": {
			{night{day: 1, listed: "a", found: "a", severity: result.Low}, "a new since 1"},
			{night{day: 2, listed: "a", found: "a", severity: result.Critical}, "a ongoing since 1, worse"},
			{night{day: 3, listed: "a", found: "a", severity: result.Low}, "a ongoing since 1"},
		},
		"its project vanishes": {
			{night{day: 1, listed: "ab", found: "b"}, "b new since 1"},
			{night{day: 7, listed: "a"}, "b ongoing since 1, not seen"},
			{night{day: 8, listed: "a"}, "b gone"},
			{night{day: 9, listed: "a"}, ""},
		},
		"a narrower run in between": {
			{night{day: 1, scope: "all", listed: "ab", found: "ab"}, "a new since 1, b new since 1"},
			{night{day: 2, scope: "one", listed: "a"}, "narrowed, a resolved, b aside"},
			{night{day: 3, scope: "all", listed: "ab", found: "b"}, "b ongoing since 1, a resolved"},
		},
		"a smaller scope that stays becomes the main one": {
			{night{day: 1, scope: "all", listed: "ab", found: "b"}, "b new since 1"},
			{night{day: 6, scope: "one", listed: "a"}, "narrowed, b aside"},
			{night{day: 7, scope: "one", listed: "a"}, "narrowed, b aside"},
			{night{day: 7, scope: "one", listed: "a"}, "narrowed, b aside"},
			{night{day: 8, scope: "one", listed: "a"}, "b gone"},
		},
		"a look long after the last run does not": {
			{night{day: 1, scope: "all", listed: "ab", found: "b"}, "b new since 1"},
			{night{day: 30, scope: "one", listed: "a"}, "narrowed, b aside"},
			{night{day: 30, scope: "one", listed: "a"}, "narrowed, b aside"},
		},
		"nor does a daily scope beside a weekly one": {
			{night{day: 1, scope: "all", listed: "ab"}, ""},
			{night{day: 8, scope: "all", listed: "ab"}, ""},
			{night{day: 9, scope: "one", listed: "a", found: "a"}, "narrowed, a new since 9"},
			{night{day: 10, scope: "one", listed: "a", found: "a"}, "narrowed, a ongoing since 9"},
			{night{day: 14, scope: "one", listed: "a", found: "a"}, "narrowed, a ongoing since 9"},
			{night{day: 15, scope: "all", listed: "ab", found: "a"}, "a new since 15"},
		},
		"a wider scope is the fleet at once": {
			{night{day: 1, scope: "one", listed: "a"}, ""},
			{night{day: 2, scope: "all", listed: "ab", found: "b"}, "b new since 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := &archive{scope: map[string]*result.Result{}}
			for _, s := range steps {
				if got := tell(s.run(a)); got != s.want {
					t.Fatalf("day %d: %q, want %q", s.day, got, s.want)
				}
			}
		})
	}
}

func TestDiff(t *testing.T) {
	finding := func(check, name string, severity result.Severity) result.Finding {
		return result.Finding{
			ID: check + " " + name, Check: check, Place: result.Place{Project: "a"}, Kind: claimKind, Name: name, Severity: severity, Status: result.New,
		}
	}
	before := &result.Result{Findings: []result.Finding{
		finding("warning", "same", result.High), finding("warning", "rises", result.Low), finding("warning", "fixed", result.High),
		finding("warning", "comes-true", result.High), finding("outage", "eases", result.Critical), finding("warning", "other", result.High),
	}}
	after := &result.Result{Findings: []result.Finding{
		finding("warning", "same", result.High), finding("warning", "rises", result.High), finding("warning", "added", result.High),
		finding("outage", "comes-true", result.Critical), finding("warning", "eases", result.High), finding("stranded", "other", result.High),
	}}
	added, resolved := Diff(before.Findings, nil, after, night{listed: "a"})
	var got []string
	for _, list := range [][]result.Finding{added, resolved} {
		var ids []string
		for _, f := range list {
			ids = append(ids, f.ID)
		}
		got = append(got, strings.Join(ids, ", "))
	}
	want := []string{"warning rises, warning added, outage comes-true, stranded other", "warning fixed, warning other"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("added or worse, and resolved (-want +got):\n%s", diff)
	}
}

func TestAWarningIsNotResolvedBecauseTheErrorThatTaughtItExpired(t *testing.T) {
	place := result.Place{Project: "a", Cluster: "a"}
	before := &result.Result{Findings: []result.Finding{{
		ID: "f", Place: place, Kind: claimKind, Name: "data", DiskType: "pd-ssd", MachineSeries: []string{"c3"}, LearnedFrom: &place,
	}}}
	for want, exposure := range [][]result.Exposure{{{DiskType: "pd-ssd", Series: "c3", Yes: 1}}, {{DiskType: "pd-ssd", Series: "n2", Yes: 1}}} {
		after := &result.Result{Volumes: []result.Volume{{Place: place, Claim: "data"}}, Exposure: exposure}
		if _, resolved := Diff(before.Findings, nil, after, night{listed: "a"}); len(resolved) != want {
			t.Errorf("with %+v, %d are resolved, want %d", exposure, len(resolved), want)
		}
	}
}

func TestSuppressions(t *testing.T) {
	place := result.Place{Project: "shop", Location: "us-east1", Cluster: "main"}
	on := func(kind, namespace, name, checks, reason, until string) []result.Annotation {
		return []result.Annotation{{Place: place, Kind: kind, Namespace: namespace, Name: name, Checks: checks, Reason: reason, Until: until}}
	}
	for name, test := range map[string]struct {
		rules       []Rule
		annotations []result.Annotation
		edit        func(*result.Result)
		suppressed  bool
		notice      string
	}{
		"every matcher":           {rules: []Rule{{Check: "disk-*", Project: "shop", Cluster: "shop/*/main", Namespace: "db", Name: "data-*", Reason: "r"}}, suppressed: true},
		"on its last day":         {rules: []Rule{{Cluster: "main", Reason: "r", Until: "2026-12-01"}}, suppressed: true},
		"expired":                 {rules: []Rule{{Cluster: "main", Reason: "r", Until: "2026-11-30"}}, notice: "expired on 2026-11-30"},
		"idle":                    {rules: []Rule{{Namespace: "web", Reason: "r"}}, notice: "matches nothing"},
		"idle in a run with gaps": {rules: []Rule{{Namespace: "web", Reason: "r"}}, edit: func(r *result.Result) { r.Run.Complete = false }},
		"on the claim":            {annotations: on("PersistentVolumeClaim", "db", "data-pg-0", "attach-limit, Disk-Missing", "r", ""), suppressed: true},
		"on the workload":         {annotations: on("StatefulSet", "db", "pg", "*", "r", "2027-01-01"), suppressed: true},
		"on the namespace":        {annotations: on("Namespace", "", "db", "*", "r", ""), suppressed: true},
		"without a reason":        {annotations: on("StatefulSet", "db", "pg", "*", " ", ""), notice: "gives no reason"},
		"with a bad date":         {annotations: on("StatefulSet", "db", "pg", "*", "r", "01/02/2027"), notice: "not YYYY-MM-DD"},
		"with no checks":          {annotations: on("StatefulSet", "db", "pg", "", "r", ""), notice: "matches nothing"},
		"an annotation that could not be read": {suppressed: true, edit: func(r *result.Result) {
			r.Findings[0].NotSeen, r.Findings[0].Suppression = true, &result.Suppression{Reason: "r", By: result.ByAnnotation}
		}},
		"on an outage": {annotations: on("Namespace", "", "db", "*", "r", ""), notice: "only a suppression in the config", edit: func(r *result.Result) {
			r.Findings[0].BrokenNow = true
		}},
		"on an outage that could not be read": {edit: func(r *result.Result) {
			f := &r.Findings[0]
			f.BrokenNow, f.NotSeen, f.Suppression = true, true, &result.Suppression{Reason: "r", By: result.ByAnnotation}
		}},
		"a rule that was removed": {edit: func(r *result.Result) {
			r.Findings[0].NotSeen, r.Findings[0].Suppression = true, &result.Suppression{Reason: "r", By: "config"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := &result.Result{Run: result.Run{AsOf: day1, Complete: true}, Findings: []result.Finding{{
				Check: "disk-missing", Place: place, Kind: "PersistentVolumeClaim", Namespace: "db", Name: "data-pg-0", Workload: "StatefulSet/pg",
			}}}
			if test.edit != nil {
				test.edit(r)
			}
			Suppress(r, test.rules, test.annotations)
			notices := strings.Join(r.Notices, " ")
			got := []bool{len(r.Suppressed) == 1, len(r.Findings) == 0, strings.Contains(notices, test.notice), notices == ""}
			if !cmp.Equal(got, []bool{test.suppressed, test.suppressed, true, test.notice == ""}) {
				t.Errorf("suppressed %d, open %d, notices %q", len(r.Suppressed), len(r.Findings), notices)
			}
		})
	}
}

func TestAnOutageThatAnAnnotationHidIsNews(t *testing.T) {
	for by, want := range map[string]bool{result.ByAnnotation: true, result.ByConfig: false} {
		a := &archive{scope: map[string]*result.Result{}}
		first := night{day: 1, listed: "a", found: "a", severity: result.Critical}.run(a)
		first.Findings[0].Suppression = &result.Suppression{By: by}
		first.Findings, first.Suppressed = nil, first.Findings
		if got := (night{day: 2, listed: "a", found: "a", severity: result.Critical}).run(a).Findings[0].IsNews(); got != want {
			t.Errorf("suppressed by %s: news is %t, want %t", by, got, want)
		}
	}
}
