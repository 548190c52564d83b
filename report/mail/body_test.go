package mail

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
	"github.com/fleetaudit/fleetaudit/report/internal/sample"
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
	if err := report.Markdown(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMailTellsTheNight(t *testing.T) {
	r := sample.Night()
	m := only(t, sent(t, r, false))
	if want := "fleetaudit: " + report.Verdict(r); m.Subject != want {
		t.Errorf("subject %q, want %q", m.Subject, want)
	}
	for _, part := range []string{m.Text, m.HTML} {
		wantInOrder(t, part, "1 broken now, 3 will break", "1 cluster not fully checked",
			"New or worse (2)", "StatefulSet orders/pg", "broken now · worse (was high)", "Pin it to N2", "StatefulSet streams/kafka", "high · new",
			"Still open (3)", "ingress/cache", "not seen in this run", "search/index", "ongoing since 2026-11-24",
			"Resolved (1)", "orders/redis",
			"Not covered", "edge-prod/asia-east1/gateway", "no route", "Give the job VPC egress",
			"Notices", "expired", "1 finding for information, 1 finding suppressed")
	}
	if m.Attachments["report.md"] != markdown(t, r) {
		t.Errorf("the attachment is not the report: %q", m.Attachments)
	}
}

func TestOneChartInManyClustersIsOneEntry(t *testing.T) {
	r := sample.Clean()
	for i := range 150 {
		place := result.Place{Project: "p", Location: "l", Cluster: fmt.Sprintf("c%03d", i)}
		r.Findings = append(r.Findings, sample.Finding(place, "monitoring", "prometheus"))
		r.Coverage = append(r.Coverage, sample.Unreachable(place, "no route to "+place.Cluster, "")...)
	}
	m := only(t, sent(t, r, false))
	wantInOrder(t, m.Text, "StatefulSet monitoring/prometheus, in 150 clusters", "p/l/c003 and 146 more", "Not covered", "p/l/c002 and 147 more")
	if entries := strings.Count(m.Text, "\n* "); entries != 2 {
		t.Errorf("%d entries, want one finding and one gap:\n%s", entries, m.Text)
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
			wantInOrder(t, m.Text, "New or worse (30)", "more findings: see the attached report", "Still open (30)", "Resolved (30)", "Not covered", "more gaps")
		})
	}
}

func TestHostileTextStaysText(t *testing.T) {
	m := only(t, sent(t, sample.Surround(sample.Night(), "\r\nBcc: other@example.com\r\n.\r\n\x1b", `"><a href="x">`), false))
	if got, want := strings.Count(m.HTML, "<"), strings.Count(only(t, sent(t, sample.Night(), false)).HTML, "<"); got != want {
		t.Errorf("%d tags with hostile text, %d without", got, want)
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
