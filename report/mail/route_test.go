package mail

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/sample"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

const unread = "Some clusters went unread"

func TestRouteGetsOnlyItsOwn(t *testing.T) {
	// Each of these belongs to one team, or to none.
	marks := []string{"orders/pg", "orders/redis", "search/index", "standard-rwo", "streams/kafka", "lab/scratch", "ingress/cache", "billing/ledger",
		"storefront", "analytics", "gateway", "no route", unread, "No cluster in this run matches",
		"3 clusters", "48 volumes", "2 volumes", "Readiness", "gserviceaccount", "expired", "All clear"}
	for name, test := range map[string]struct {
		route Route
		want  []string
	}{
		"project":                              {Route{Projects: []string{"x", "shop-*"}}, []string{"orders/pg", "orders/redis", "search/index", "standard-rwo", "storefront"}},
		"project label":                        {Route{ProjectLabel: "team in (data)"}, []string{"streams/kafka", "lab/scratch", "analytics", unread}},
		"unreachable project":                  {Route{Projects: []string{"edge-prod"}}, []string{"ingress/cache", "gateway", "no route"}},
		"vanished project":                     {Route{Projects: []string{"old-prod"}}, []string{"billing/ledger"}},
		"namespace":                            {Route{NamespaceLabel: "team=orders"}, []string{"orders/pg", "orders/redis", "storefront", unread}},
		"namespace in the unreachable cluster": {Route{NamespaceLabel: "team=ingress"}, []string{"ingress/cache", "gateway", "no route"}},
		"namespace without findings":           {Route{NamespaceLabel: "team=quiet"}, []string{unread}},
		"all conditions, and no cluster-wide finding": {
			Route{Projects: []string{"shop-prod"}, NamespaceLabel: "team!=orders"}, []string{"search/index", "storefront"},
		},
		"nothing": {Route{Projects: []string{"typo"}}, []string{"No cluster in this run matches"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.route.To = []string{shopTeam}
			m := only(t, sent(t, sample.Night(), false, test.route))
			for part, text := range map[string]string{"attachment": m.Attachments["report.md"], "whole mail": m.Subject + m.Text + m.HTML + m.Attachments["report.md"]} {
				got := slices.DeleteFunc(slices.Clone(marks), func(mark string) bool { return !strings.Contains(text, mark) })
				if diff := cmp.Diff(test.want, got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", part, diff)
				}
			}
		})
	}
}

func TestGapOfUnknownOwnerIsToldWithoutNames(t *testing.T) {
	for name, test := range map[string]struct {
		route Route
		row   result.Coverage
	}{
		"folder":           {Route{Projects: []string{"shop-*"}}, result.Coverage{Source: projectsSource, Subject: "folders/secret"}},
		"project's labels": {Route{ProjectLabel: "team=shop"}, result.Coverage{Place: result.Place{Project: "secret"}, Source: projectsSource}},
		"a neighbour's account": {
			Route{NamespaceLabel: "team=orders"}, result.Coverage{Place: sample.Shop, Source: "iam/serviceAccounts", Subject: "secret@example.com"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := sample.Clean()
			r.Findings = []result.Finding{sample.Ongoing(sample.Finding(sample.Shop, "orders", "pg"))}
			test.row.Status, test.row.Gap, test.row.New = result.Failed, true, true
			r.Coverage, test.route.To = []result.Coverage{test.row}, []string{shopTeam}
			m := only(t, sent(t, r, true, test.route))
			if !strings.Contains(m.Subject, "not fully checked") || !strings.Contains(m.Text, unread) || strings.Contains(m.Text+m.Attachments["report.md"], "secret") {
				t.Errorf("got %s\n%s", m.Subject, m.Text)
			}
		})
	}
}

func TestLessonDoesNotNameAnotherTeamsCluster(t *testing.T) {
	r := sample.Clean()
	f := sample.Finding(sample.Shop, "orders", "pg")
	f.LearnedFrom = &sample.Data
	r.Findings = []result.Finding{f}
	got := only(t, sent(t, r, false, Route{To: []string{shopTeam}, Projects: []string{"shop-prod"}})).Attachments["report.md"]
	wantInOrder(t, got, f.Evidence...)
	if strings.Contains(got, "analytics") {
		t.Errorf("the team is told of another's cluster:\n%s", got)
	}
	wantInOrder(t, markdown(t, r), "analytics")
}

func TestProjectTeamHearsOfItsOwnUnknownVolumes(t *testing.T) {
	r := sample.Clean()
	r.Projects = append(r.Projects, result.Project{ID: sample.Data.Project, Labels: map[string]string{"team": "data"}})
	r.Volumes = []result.Volume{{Place: sample.Shop, Verdict: result.VolumeUnknown}, {Place: sample.Shop}, {Place: sample.Data, Verdict: result.VolumeUnknown}}
	got := only(t, sent(t, r, false, Route{To: []string{shopTeam}, ProjectLabel: "team=shop"})).Subject
	if want := "fleetaudit: No problems found for your team; 1 volume could not be judged"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrongSelectorCostsOnlyItsRoute(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{})
	o := withTeams(server.URL)
	o.Routes[0].NamespaceLabel = "team in ("
	wantError(t, Send(t.Context(), o, sample.Night(), nil), "namespace_label")
	wantRecipients(t, server.Messages(t), platform, dataTeam)
}

func TestNamespaceLabels(t *testing.T) {
	o := Options{Routes: []Route{{NamespaceLabel: "team=a,!example.com/trial"}, {ProjectLabel: "env=prod"}, {NamespaceLabel: "team in (b, c)"}}}
	if diff := cmp.Diff([]string{"example.com/trial", "team"}, o.NamespaceLabels()); diff != "" {
		t.Errorf("keys (-want +got):\n%s", diff)
	}
}
