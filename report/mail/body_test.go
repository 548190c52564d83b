package mail

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/news"
	"github.com/fleetaudit/fleetaudit/test/sample"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func markdown(t *testing.T, r *result.Result) string {
	t.Helper()
	var out strings.Builder
	if err := report.Markdown(&out, report.Of(r)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMailTellsTheNight(t *testing.T) {
	r := sample.Night()
	m := only(t, sent(t, r, false))
	if want := "fleetaudit: " + report.Of(r).Verdict(); m.Subject != want {
		t.Errorf("subject %q, want %q", m.Subject, want)
	}
	for _, part := range []string{m.Text, m.HTML} {
		wantInOrder(t, part, "1 workload broken now", "1 cluster not fully checked",
			"Broken now (1)", "StatefulSet orders/pg", "worse (was high)", "Pin it to N2", "This restarts the pods.", "kubectl -n orders patch",
			"Causes", "Pool n4-pool exposes 4 workloads in 3 clusters", "No taint for data-prod", "gcloud container node-pools update",
			"Will break (3)", "StatefulSet streams/kafka", "analytics · high · new", "ingress/cache", "not seen", "search/index", "since 2026-11-24",
			"To review (1)", "Resolved (1)", "orders/redis",
			"Not covered", "edge-prod/asia-east1/gateway", "no route", "Give the job VPC egress",
			"Notices", "expired", "1 finding for information, 1 finding suppressed")
	}
	if m.Attachments["report.md"] != markdown(t, r) {
		t.Errorf("the attachment is not the report: %q", m.Attachments)
	}
}

func TestPlatformMailLinksAndNamesWhatNoRouteMatched(t *testing.T) {
	server := mailtest.Start(t, mailtest.Behaviour{})
	o := options(server.URL)
	o.Links = news.Links{Report: "https://example.com/report.html", Dashboard: "https://example.com/dashboard"}
	o.Routes = []Route{{To: []string{shopTeam}, NamespaceLabel: "team notin (search)"}}
	if err := Send(t.Context(), o, sample.Night(), nil); err != nil {
		t.Fatal(err)
	}
	messages := server.Messages(t)
	for _, m := range messages {
		wantInOrder(t, m.Text, "Full report: "+o.Links.Report, "Dashboard: "+o.Links.Dashboard)
		wantInOrder(t, m.HTML, `href="`+o.Links.Report, `href="`+o.Links.Dashboard)
	}
	_, unrouted, _ := strings.Cut(messages[0].Text, "== Matched by no route ==")
	unrouted, _, _ = strings.Cut(unrouted, "==")
	wantInOrder(t, unrouted, "StatefulSet search/index", "StorageClass standard-rwo")
	if strings.Contains(unrouted, "orders") || strings.Contains(messages[1].Text, "Matched by no route") {
		t.Errorf("a routed finding is listed, or a team gets the list:\n%s\n%s", unrouted, messages[1].Text)
	}
}

func TestMailShowsProgress(t *testing.T) {
	r := migrating()
	before := &result.Progress{Target: "n4", Stages: result.Stages{AtRisk: result.Count{Volumes: 4, GiB: 1111}}}
	r.Trend = []result.TrendPoint{{At: sample.Now.AddDate(0, 0, -1), Progress: before}, {At: sample.Now, Progress: r.Progress}}
	wantInOrder(t, only(t, sent(t, r, false)).Text, "Migration to n4", "1 to move (777 GiB), 1 pinned (10 GiB), 1 moved (20 GiB), 1 unknown (5 GiB)",
		"By cluster", "storefront: 1 to move", "By namespace", "secret: 1 to move (777 GiB)", "orders: 1 pinned", "2026-11-30: 4 to move (1,111 GiB)")
}

func TestOneChartInManyClustersIsOneEntry(t *testing.T) {
	r := sample.Clean()
	for i := range 150 {
		place := result.Place{Project: "p", Location: "l", Cluster: fmt.Sprintf("c%03d", i)}
		r.Findings = append(r.Findings, sample.Finding(place, "monitoring", "prometheus"))
		r.Coverage = append(r.Coverage, sample.Unreachable(place, "no route to "+place.Cluster, "")...)
	}
	m := only(t, sent(t, r, false))
	wantInOrder(t, m.Text, "Will break (150)", "StatefulSet monitoring/prometheus", "p/l/c002 and 147 more", "Not covered", "p/l/c002 and 147 more")
	if entries := strings.Count(m.Text, "\n* "); entries != 3 {
		t.Errorf("%d entries, want one cause, one workload and one gap:\n%s", entries, m.Text)
	}
}

func TestBodyIsNeverClipped(t *testing.T) {
	// Every finding and gap has a cause of its own, and the long texts grow when they are encoded.
	for name, padding := range map[string]string{"plain": "", "entities": strings.Repeat(`"`, 450), "emoji": strings.Repeat("💾", 450)} {
		t.Run(name, func(t *testing.T) {
			r := sample.Clean()
			for i := range 30 {
				name := fmt.Sprint("db", i)
				r.Findings = append(r.Findings, sample.Finding(sample.Shop, "a", name), sample.Ongoing(sample.Finding(sample.Shop, "b", name)))
				r.Resolved = append(r.Resolved, sample.Finding(sample.Shop, "c", name))
				r.Coverage = append(r.Coverage, result.Coverage{Place: sample.Edge, Status: result.Failed, Reason: name, Remedy: name})
				r.Notices = append(r.Notices, name)
			}
			m := only(t, sent(t, sample.Surround(r, "", padding), false))
			if size := strings.Index(m.Raw, "Content-Disposition: attachment"); size < 0 || size > 102_000 {
				t.Errorf("%d bytes before the attachment", size)
			}
			wantInOrder(t, m.Text, "Will break (60)", "more problems", "Resolved (30)", "Not covered", "more gaps")
		})
	}
}

func TestHostileTextStaysText(t *testing.T) {
	m := only(t, sent(t, sample.Surround(sample.Night(), "\r\nBcc: other@example.com\r\n.\r\n\x1b", `"><a href="x">`), false))
	printable := only(t, sent(t, sample.Surround(sample.Night(), "", `"><a href="x">`), false))
	if html := m.HTML + printable.HTML; strings.Contains(html, "<a ") || !strings.Contains(printable.HTML, "<pre") {
		t.Errorf("hostile text became a tag, or no command was shown:\n%s", html)
	}
	if header, _, _ := strings.Cut(m.Raw, "\r\n\r\n"); strings.Contains(header, "other@") || strings.Contains(m.Text, "\nBcc") || strings.Contains(m.Text, "\x1b") {
		t.Errorf("hostile text broke out of its line:\n%s\n%s", header, m.Text)
	}
}

func BenchmarkTwentyThousandFindings(b *testing.B) {
	r := sample.Large(20_000)
	b.ReportAllocs()
	var size int64
	for b.Loop() {
		m, err := letter{from: platform, to: []string{platform}, result: r}.compose()
		if err != nil {
			b.Fatal(err)
		}
		if size, err = m.WriteTo(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(size)/1024, "KiB")
}

func TestALongRemedysCommandIsWhole(t *testing.T) {
	r, command := sample.Clean(), "for p in "+strings.Repeat("/api/v1/pods ", 50)+"; do kubectl get --raw $p; done"
	r.Coverage = []result.Coverage{{Place: sample.Shop, Source: "kubernetes/pods", Gap: true, Remedy: "In the cluster's folder, run: " + command}}
	wantInOrder(t, only(t, sent(t, r, false)).Text, "In the cluster's folder", command)
}
