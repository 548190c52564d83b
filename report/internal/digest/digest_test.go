package digest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

type edit func(*result.Finding)

func ongoing(f *result.Finding) { *f = sample.Ongoing(*f) }
func notSeen(f *result.Finding) { ongoing(f); f.NotSeen = true }
func broken(f *result.Finding) {
	f.Check, f.Severity, f.BrokenNow, f.BrokenSince = "disk-attach-rejected", result.Critical, true, sample.Now
}

// claim is a finding on one volume of a workload.
func claim(place result.Place, workload string, replica int, edits ...edit) result.Finding {
	f := sample.Finding(place, "app", workload)
	f.Name = fmt.Sprintf("data-%s-%d", workload, replica)
	for _, change := range edits {
		change(&f)
	}
	return f
}

func night(findings ...result.Finding) *result.Result {
	r := sample.Clean()
	r.Findings = findings
	return r
}

func TestAWorkloadIsNewsOnlyWhenItsProblemIs(t *testing.T) {
	pg := func(replica int, edits ...edit) result.Finding { return claim(sample.Shop, "pg", replica, edits...) }
	const week = "open since 2026-11-24"
	for name, test := range map[string]struct {
		open, resolved []result.Finding
		history        string
		news           bool
	}{
		"new":                  {open: []result.Finding{pg(0), pg(1)}, history: "new", news: true},
		"one more volume":      {open: []result.Finding{pg(0, ongoing), pg(1)}, history: week},
		"another user logs in": {open: []result.Finding{pg(0, notSeen), pg(1)}, history: week},
		"a claim is replaced":  {open: []result.Finding{pg(1)}, resolved: []result.Finding{pg(0, ongoing)}, history: "open since 2026-12-01"},
		"nobody is logged in":  {open: []result.Finding{pg(0, notSeen)}, history: "not seen since 2026-12-01, " + week},
		"another problem": {
			open:    []result.Finding{pg(0, ongoing), pg(1, func(f *result.Finding) { f.Check, f.Severity, f.Exposes = "volume-contended", result.Medium, false })},
			history: "new problem, " + week, news: true,
		},
		"a warning comes true": {
			open:    []result.Finding{pg(0, ongoing), pg(1, ongoing, broken, func(f *result.Finding) { f.Was = result.High })},
			history: "worse (was high), outage first seen 2026-12-01", news: true,
		},
		"a second replica breaks": {
			open:    []result.Finding{pg(0, ongoing, broken, func(f *result.Finding) { f.BrokenSince = sample.Now.AddDate(0, 0, -3) }), pg(1, broken)},
			history: "worse, broken for 3 days, since 2026-11-28", news: true,
		},
		"the outage ends": {
			open:    []result.Finding{pg(0, ongoing), pg(1, ongoing, func(f *result.Finding) { f.PreviousID = "x" })},
			history: "outage ended but still at risk, " + week,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := night(test.open...)
			r.Resolved = test.resolved
			d := Of(r)
			entries := d.Entries()
			if len(entries) != 1 || len(d.ResolvedEntries) != 0 {
				t.Fatalf("%d open and %d resolved entries, want one open", len(entries), len(d.ResolvedEntries))
			}
			if got, news := d.History(entries[0]), len(d.News()) > 0; got != test.history || news != test.news {
				t.Errorf("got %q, news: %v; want %q, %v", got, news, test.history, test.news)
			}
		})
	}
}

func TestANewPoolIsOnePieceOfNews(t *testing.T) {
	class := func(f *result.Finding) {
		f.Check, f.Severity, f.Kind, f.Namespace, f.Workload = "default-class-incompatible", result.Medium, "StorageClass", "", ""
		f.Exposes = false
	}
	d := Of(night(
		claim(sample.Data, "pg", 0, ongoing), claim(sample.Data, "redis", 0), claim(sample.Edge, "pg", 0, ongoing),
		claim(sample.Shop, "pg", 0), claim(sample.Shop, "pg", 1), claim(sample.Shop, "redis", 0), claim(sample.Shop, "solr", 0, broken),
		claim(sample.Shop, "standard", 0, class),
	))
	want := []string{
		"StatefulSet app/solr · shop-prod/us-central1/storefront · critical · new, outage first seen 2026-12-01: " + claim(sample.Shop, "solr", 0).Summary,
		"Pool n4-pool now exposes 3 workloads in shop-prod/us-central1/storefront",
		"StatefulSet app/redis · data-prod/europe-west4/analytics · high · new: " + claim(sample.Data, "redis", 0).Summary,
	}
	if diff := cmp.Diff(want, d.News()); diff != "" {
		t.Errorf("news (-want +got):\n%s", diff)
	}
	if got, want := d.Causes[0].Title(), "Pool n4-pool exposes 6 workloads in 3 clusters, and is new in shop-prod/us-central1/storefront"; got != want || len(d.Causes) != 1 {
		t.Errorf("got %q as the first of %d causes, want only %q", got, len(d.Causes), want)
	}
	if got, want := d.Headline(), "1 workload broken now, 5 workloads will break, 1 resource to review (1 new cause, 2 new)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := *result.CountOpen(d.Findings), (result.Open{BrokenNow: 1, WillBreak: 5, ToReview: 1}); got != want {
		t.Errorf("the trend counts %v, the verdict %v", got, want)
	}
}

func TestAWorkloadHasOneFix(t *testing.T) {
	fix := func(title string, commands ...string) edit {
		return func(f *result.Finding) { f.Fixes = []result.Fix{{Title: title, Commands: commands}} }
	}
	e := Of(night(
		claim(sample.Shop, "pg", 0, fix("Pin", "patch")),
		claim(sample.Shop, "pg", 1, broken, fix("End it", "# Pin\npatch", "delete 1", "wait")),
		claim(sample.Shop, "pg", 2, broken, fix("End it", "# Pin\npatch", "delete 2", "wait")),
		claim(sample.Shop, "pg", 3, notSeen, fix("Stale", "delete 3")),
	)).Entries()[0]
	if diff := cmp.Diff([]result.Fix{{Title: "End it", Commands: []string{"# Pin\npatch", "delete 1", "delete 2", "wait"}}}, e.Fixes()); diff != "" {
		t.Errorf("fixes (-want +got):\n%s", diff)
	}
	if got, want := e.Volumes(), "data-pg-1, data-pg-2 (broken now); data-pg-0, data-pg-3"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMergeSteps(t *testing.T) {
	for _, test := range []struct {
		lists [][]string
		want  []string
	}{
		{[][]string{{"a"}, {"a"}}, []string{"a"}},
		{[][]string{nil, {"a"}}, []string{"a"}},
		{[][]string{{"a"}, {"a", "b"}, {"a", "b"}}, []string{"a", "b"}},
		{[][]string{{"stop", "1", "start"}, {"stop", "2", "3", "start"}}, []string{"stop", "1", "2", "3", "start"}},
		{[][]string{{"1", "wait", "x"}, {"2", "wait", "y"}}, []string{"1", "wait", "x", "2", "wait", "y"}},
	} {
		if got := mergeSteps(test.lists); !slices.Equal(got, test.want) {
			t.Errorf("%q: got %q, want %q", test.lists, got, test.want)
		}
	}
}

func TestOnlyWorkloadsWithTheSameFixAreAlike(t *testing.T) {
	otherPin := func(f *result.Finding) { f.Fixes[0].YAML = "other" }
	groups := Alike(Of(night(
		claim(sample.Data, "pg", 0, ongoing), claim(sample.Edge, "pg", 0, ongoing, otherPin), claim(sample.Shop, "pg", 0, ongoing),
	)).Entries())
	if len(groups) != 2 || groups[0].Where() != Place(sample.Data)+", "+Place(sample.Shop) {
		t.Errorf("got %d groups, the first in %s", len(groups), groups[0].Where())
	}
}

func TestCommandReadsTheSameKindOfInput(t *testing.T) {
	for input, want := range map[result.Input]string{
		result.Live:       "fleetaudit run --project=shop-prod --cluster=storefront --namespace=orders --format=markdown",
		result.Snapshot:   "fleetaudit run '--snapshot=/my fleet' --project=shop-prod --cluster=storefront --namespace=orders --format=markdown",
		result.Kubeconfig: "fleetaudit run --context=prod --namespace=orders --format=markdown",
		result.Demo:       "jq ",
	} {
		r := sample.Clean()
		r.Run.Scope.Input, r.Findings = input, []result.Finding{sample.Finding(sample.Shop, "orders", "pg")}
		r.Run.Scope.Flags = map[result.Input][]string{result.Snapshot: {"--snapshot=/my fleet"}, result.Kubeconfig: {"--context=prod"}}[input]
		if d := Of(r); !strings.HasPrefix(d.Command(d.Entries()[0]), want) {
			t.Errorf("%s: got %s, want %s", input, d.Command(d.Entries()[0]), want)
		}
	}
}
