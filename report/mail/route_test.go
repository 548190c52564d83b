package mail

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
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
		"unreachable project":                  {Route{Projects: []string{"edge-prod"}}, []string{"ingress/cache", "gateway", "no route", "2 volumes"}},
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

// migrating is a shared cluster on its way to N4, where everything named secret, and every 777, is another team's.
func migrating() *result.Result {
	r := sample.Clean()
	r.Clusters[0].Namespaces = []result.Namespace{
		{Name: "orders", Labels: map[string]string{"team": "orders"}}, {Name: "secret", Labels: map[string]string{"team": "secret"}},
	}
	r.Volumes = []result.Volume{
		{Place: sample.Shop, Namespace: "orders", Claim: "pg", SizeGiB: 10, Stage: result.StagePinned},
		{Place: sample.Shop, Namespace: "orders", Claim: "redis", SizeGiB: 20, Stage: result.StageMoved},
		{Place: sample.Shop, Namespace: "orders", Claim: "odd", SizeGiB: 5, Stage: result.StageUnknown, Verdict: result.VolumeUnknown},
		{Place: sample.Shop, Namespace: "secret", Claim: "secret", SizeGiB: 777, Stage: result.StageAtRisk, Verdict: result.VolumeUnknown},
	}
	for _, v := range []result.Volume{r.Volumes[0], r.Volumes[3]} {
		disk := result.Disk{DiskType: "pd-ssd", SizeGiB: v.SizeGiB, USDMonth: float64(v.SizeGiB)}
		r.Migrations = append(r.Migrations, result.Migration{Place: v.Place, Namespace: v.Namespace, Claim: v.Claim, From: disk, To: disk})
	}
	r.Findings = []result.Finding{sample.Finding(sample.Shop, "orders", "pg"), sample.Finding(sample.Shop, "secret", "secret")}
	r.NodePools = []result.NodePool{{Place: sample.Shop, Name: "n4-pool", Stopgap: &result.Stopgap{Withheld: "secret needs this pool"}}}
	r.Progress, r.MigrationTotals = result.ProgressOf("n4", r.Volumes), new(result.MigrationTotals)
	for _, m := range r.Migrations {
		r.MigrationTotals.Add(m)
	}
	r.Summary.UnknownVolumes, r.Run.Scope.Namespaces = 2, []string{"orders", "secret"}
	return r
}

func TestShareHoldsItsOwnVolumesAndProgressAlone(t *testing.T) {
	r, route := migrating(), Route{To: []string{shopTeam}, NamespaceLabel: "team=orders"}
	m := only(t, sent(t, r, false, route))
	wantInOrder(t, m.Subject, "1 volume could not be judged")
	wantInOrder(t, m.Text, "1 pinned (10 GiB), 1 moved (20 GiB)", "10.00 USD today", "Volumes that could not be judged (1)", "orders/odd")

	team, err := route.team(labelsIn(r))
	if err != nil {
		t.Fatal(err)
	}
	share, err := json.Marshal(team.share(r))
	if leak := regexp.MustCompile(`secret|777|787`).Find(share); err != nil || leak != nil {
		t.Errorf("error %v, or %s in the share:\n%s", err, leak, share)
	}
}

func TestUnreadLabelsMatchNoRoute(t *testing.T) {
	for name, route := range map[string]Route{
		"project": {ProjectLabel: "tier!=restricted"}, "absent project label": {ProjectLabel: "!tier"},
		"namespace": {NamespaceLabel: "tier notin (restricted)"},
	} {
		t.Run(name, func(t *testing.T) {
			// Shop's project and namespace were read, and have no labels. Data's were not read.
			r := sample.Clean()
			r.Projects = []result.Project{{ID: sample.Shop.Project}, {ID: sample.Data.Project}}
			r.Coverage = []result.Coverage{
				{Place: result.Place{Project: sample.Shop.Project}, Source: projectsSource, Status: result.OK},
				{Place: result.Place{Project: sample.Data.Project}, Source: projectsSource, Status: result.Skipped},
			}
			r.Clusters = []result.Cluster{{Place: sample.Shop, Namespaces: []result.Namespace{{Name: "orders"}}}, {Place: sample.Data}}
			// An earlier run kept only the label keys that its routes named.
			carried := sample.Ongoing(sample.Finding(sample.Data, "secret", "old"))
			carried.NotSeen = true
			r.Findings = []result.Finding{sample.Finding(sample.Shop, "orders", "pg"), sample.Finding(sample.Data, "secret", "pg"), carried}
			r.Findings[0].NamespaceLabels, r.Findings[1].NamespaceLabels = nil, nil
			route.To = []string{shopTeam}
			m := only(t, sent(t, r, false, route))
			wantInOrder(t, m.Text, "not fully checked", "orders/pg", "labels of some projects or namespaces were not read")
			if all := m.Text + m.Attachments["report.md"]; strings.Contains(all, "secret") || strings.Contains(all, sample.Data.Project) {
				t.Errorf("the team is told of what may be restricted:\n%s", all)
			}
			wantInOrder(t, strings.Join(Options{Routes: []Route{route}}.Notices(r), "\n"), shopTeam, "labels that were not read")
		})
	}
}

func TestRouteThatMatchesNothingIsANotice(t *testing.T) {
	r := migrating()
	r.Findings = nil
	o := Options{Routes: []Route{
		{To: []string{shopTeam}, Projects: []string{"shop-*"}}, {To: []string{shopTeam}, NamespaceLabel: "team=orders"},
		{To: []string{dataTeam}, Projects: []string{"shpo-*"}}, {To: []string{dataTeam}, NamespaceLabel: "team=ordres"},
	}}
	want := []string{
		"The mail route to data@example.com (projects: shpo-*) matches nothing in this run. Check email.routes.",
		"The mail route to data@example.com (namespace_label: team=ordres) matches nothing in this run. Check email.routes.",
	}
	if diff := cmp.Diff(want, o.Notices(r)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if subject := only(t, sent(t, r, false, o.Routes[3])).Subject; strings.Contains(subject, "No problems") {
		t.Errorf("a team that was not looked at reads %q", subject)
	}
}

func TestNarrowRunTellsNoTeamThatAllIsWell(t *testing.T) {
	r := sample.Clean()
	r.Run.Narrowed = true
	routes := []Route{{To: []string{shopTeam}, Projects: []string{"shop-*"}}, {To: []string{dataTeam}, Projects: []string{"data-*"}}}
	messages := sent(t, r, false, routes...)
	wantRecipients(t, messages, shopTeam)
	if m := messages[0]; strings.Contains(m.Text+m.Attachments["report.md"], "No problems") {
		t.Errorf("got:\n%s", m.Text)
	}
	if notices := (Options{Routes: routes}).Notices(r); notices != nil {
		t.Errorf("a route outside the run's scope is a notice: %q", notices)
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
