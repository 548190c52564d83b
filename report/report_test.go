package report

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

type format func(io.Writer, *Report) error

var formats = map[string]format{"text": Text, "markdown": Markdown, "html": HTML}

func render(t testing.TB, write format, r *result.Result) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, Of(r)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestVerdict(t *testing.T) {
	const allClear = "All clear: 1 cluster and 12 volumes audited"
	with := func(severity result.Severity) []result.Finding {
		return []result.Finding{{Severity: severity, Status: result.New}}
	}
	gap := func(p result.Place) []result.Coverage {
		return []result.Coverage{{Place: p, Source: "compute/disks", Status: result.Skipped, Gap: true}}
	}
	tests := map[string]struct {
		edit func(*result.Result)
		want string
	}{
		"clean":            {func(*result.Result) {}, allClear},
		"info is no alarm": {func(r *result.Result) { r.Findings = with(result.Info) }, allClear},
		"out of scope":     {func(r *result.Result) { r.OutOfScope = with(result.High) }, allClear},
		"low":              {func(r *result.Result) { r.Findings = with(result.Low) }, "1 resource to review (1 new)"},
		"first run":        {func(r *result.Result) { r.Findings, r.Run.Previous = with(result.Critical), "" }, "1 resource will break"},
		"suppressed":       {func(r *result.Result) { r.Suppressed = with(result.High) }, allClear + "; 1 suppressed (1 high or critical)"},
		"suppressed low":   {func(r *result.Result) { r.Suppressed = with(result.Low) }, allClear + "; 1 suppressed"},
		"a check is off":   {func(r *result.Result) { r.Run.ChecksOff = []string{"disk-orphaned"} }, allClear + "; 1 check off: disk-orphaned"},
		"a disk check is off": {
			func(r *result.Result) {
				r.Run.ChecksOff, r.Run.DiskChecksOff = []string{"disk-pool-incompatible"}, true
			},
			"No problems in the checks that ran, but disk checks are off; 1 check off: disk-pool-incompatible",
		},
		"all is pinned": {
			func(r *result.Result) {
				r.Progress = result.ProgressOf("n4", []result.Volume{{Stage: result.StagePinned}, {Stage: result.StageMoved}})
			},
			"No problems today, but the migration is not finished; 1 volume left to move to n4 (1 pinned for now)",
		},
		"all has moved": {func(r *result.Result) {
			r.Progress = result.ProgressOf("n4", []result.Volume{{Stage: result.StageCleanedUp}})
		}, allClear},
		"narrowed":        {func(r *result.Result) { r.Run.Narrowed = true }, allClear + "; narrowed run"},
		"interrupted":     {func(r *result.Result) { r.Run.Interrupts = "x" }, "No problems in what could be checked; interrupted run"},
		"incomplete":      {func(r *result.Result) { r.Run.Complete = false }, "No problems in what could be checked; incomplete run"},
		"cluster gap":     {func(r *result.Result) { r.Coverage = gap(sample.Shop) }, "No problems in what could be checked; 1 cluster not fully checked"},
		"project gap":     {func(r *result.Result) { r.Coverage = gap(result.Place{Project: "p"}) }, "No problems in what could be checked; 1 project not fully checked"},
		"folder gap":      {func(r *result.Result) { r.Coverage = gap(result.Place{}) }, "No problems in what could be checked; part of the fleet not fully checked"},
		"unknown volumes": {func(r *result.Result) { r.Summary.UnknownVolumes = 1 }, "No problems in what could be checked; 1 volume could not be judged"},
		"no cluster":      {func(r *result.Result) { r.Summary.Clusters, r.Clusters = 0, nil }, "No cluster was audited"},
		"none read":       {func(r *result.Result) { r.Clusters[0].Read = false }, "No cluster's volumes were read"},
		"plan":            {func(r *result.Result) { *r = *sample.Plan() }, "Move to n4: 1 cluster blocked, 1 cluster unknown, 1 cluster to move"},
		"empty plan":      {func(r *result.Result) { r.Plan = &result.Plan{To: "c4", Beside: true} }, "Move to c4 beside the old pools: no cluster was planned"},
		"everything": {
			func(r *result.Result) { *r = *sample.Night() },
			"1 workload broken now, 3 workloads will break, 1 resource to review (1 new, 1 worse, 1 not seen); " +
				"1 cluster not fully checked; 2 volumes could not be judged; 1 resolved; 1 suppressed (1 high or critical)",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := sample.Clean()
			test.edit(r)
			if got := Of(r).Verdict(); got != test.want {
				t.Errorf("got  %q\nwant %q", got, test.want)
			}
			for name, write := range formats {
				if says := strings.Contains(strings.ToLower(render(t, write, r)), "all clear"); says != strings.HasPrefix(test.want, allClear) {
					t.Errorf("%s says all clear: %v", name, says)
				}
			}
		})
	}
}

func TestReportsAsWritten(t *testing.T) {
	for file, got := range map[string]string{
		"plan.csv":      render(t, CSV, sample.Plan()),
		"night.txt":     render(t, Text, sample.Night()),
		"night.md":      render(t, Markdown, short(sample.Night())),
		"plan.txt":      render(t, Text, sample.Plan()),
		"plan.md":       render(t, Markdown, short(sample.Plan())),
		"migrating.txt": render(t, Text, sample.Migrating()),
		"migrating.md":  render(t, Markdown, sample.Migrating()),
		"clean.md":      render(t, Markdown, sample.Clean()),
	} {
		path := filepath.Join("testdata", file)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it):\n%s", path, diff)
		}
	}
}

// short keeps the expected files readable: only the first finding has fixes.
func short(r *result.Result) *result.Result {
	r.Findings[0].Fixes[1].Commands = r.Findings[0].Fixes[1].Commands[:2]
	for i := 1; i < len(r.Findings); i++ {
		r.Findings[i].Fixes = nil
	}
	return r
}

func TestEveryFormatTellsOfAPartialRun(t *testing.T) {
	r := sample.Night()
	r.Run.Narrowed, r.Run.Interrupts = true, "night-x"
	for name, write := range formats {
		t.Run(name, func(t *testing.T) {
			wantAll(t, render(t, write, r), "Run night-x was interrupted", "narrowed to part of the fleet", "no route to its private endpoint", "Give the job VPC egress")
		})
	}
}

func TestEveryFormatNamesAGapsKindsAndRemedy(t *testing.T) {
	const command = "for p in /api/v1/pods; do kubectl get --raw $p; done"
	r := sample.Clean()
	r.Coverage = sample.Unreachable(sample.Shop, "the snapshot has none", "In its folder, run: "+command)
	for name, block := range map[string]string{"text": command, "markdown": "```sh\n" + command, "html": "<pre>" + command} {
		t.Run(name, func(t *testing.T) {
			wantAll(t, render(t, formats[name], r), "kubernetes (namespaces, nodes, pods, events, jobs, statefulsets)", "In its folder, run:", block)
		})
	}
}

func TestEveryFormatLeadsWithThePlan(t *testing.T) {
	for name, write := range formats {
		t.Run(name, func(t *testing.T) {
			plan, _, found := strings.Cut(render(t, write, sample.Plan()), "cannot be made of")
			if !found {
				t.Error("what blocks the move is missing")
			}
			wantAll(t, plan, "200", "Stock.")
			wantAll(t, render(t, write, sample.Plan()), "node-1 (20 disks, 15 fit)", "Move the data of orders/pg", "1 claim with no workload")
		})
	}
}

func TestEveryFormatGivesProgressAndCost(t *testing.T) {
	for name, write := range formats {
		t.Run(name, func(t *testing.T) {
			wantAll(t, render(t, write, sample.Migrating()), "the migration is not finished", "2 of 4 volumes moved or need no move",
				"still to move: 2 volumes (400 GiB)", "32 to 137", "1 volume would be slower")
			wantAll(t, render(t, write, sample.Plan()), "16.00 to 68.50")
		})
	}
}

func TestEveryFormatLeadsWithOutagesThenCauses(t *testing.T) {
	for name, write := range map[string]format{"text": Text, "markdown": Markdown} { // A browser tests the page.
		rest := render(t, write, sample.Night())
		for _, want := range []string{"Broken now", "orders/pg", "outage first seen", "Pool n4-pool exposes 4 workloads in 3 clusters", "--node-taints",
			"No taint for data-prod/europe-west4/analytics: 1 workload needs this pool.", "Will break", "streams/kafka", "search/index", "To review"} {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Fatalf("%s: %q is missing or out of order", name, want)
			}
		}
	}
}

func TestWhatIsAbsentIsNotShown(t *testing.T) {
	r := sample.Clean()
	r.OutOfScope = []result.Finding{sample.Finding(sample.Data, "elsewhere", "db")}
	for name, write := range formats {
		got := render(t, write, r)
		for _, absent := range []string{"elsewhere", "Node identities", "Not covered", "Readiness"} {
			if strings.Contains(got, absent) {
				t.Errorf("%s shows %q", name, absent)
			}
		}
	}
}

func TestLargeResultsAreCappedButHideNoGap(t *testing.T) {
	r := sample.Large(2000)
	rare := sample.Finding(sample.Shop, "zzz", "rare")
	rare.Severity, rare.Fixes[0].Title = result.Low, "The rare fix"
	r.Findings = append(r.Findings, rare)
	var places []string
	for i := range 300 {
		place := result.Place{Project: "p", Location: "l", Cluster: fmt.Sprintf("unread-%03d", i)}
		r.Coverage = append(r.Coverage, sample.Unreachable(place, fmt.Sprintf("reason %d", i%150), "")...)
		places = append(places, digest.Place(place))
	}
	for name, test := range map[string]struct {
		bytes int
		says  []string
	}{
		"text":     {45 << 10, append([]string{"and 10 more", "Pool n4-pool exposes 2,001 workloads in 101 clusters, and is new in 100 clusters"}, places...)},
		"markdown": {200 << 10, append([]string{"200 more, without their commands", "more, only counted", "The rare fix"}, places...)},
		"html":     {4 << 20, append([]string{"--namespace=tenant-01999", "tenant-01999", "The rare fix"}, places...)},
	} {
		t.Run(name, func(t *testing.T) {
			got := render(t, formats[name], r)
			if len(got) > test.bytes {
				t.Errorf("%d bytes, want at most %d", len(got), test.bytes)
			}
			wantAll(t, got, "2,000 workloads will break, 1 workload to review", "300 clusters not fully checked")
			wantAll(t, got, test.says...)
		})
	}
}

func TestMarkdownGivesAFixOrItsCommandOrSaysSo(t *testing.T) {
	for n, counted := range map[int]bool{100: false, 300: false, 1000: true} {
		got := render(t, Markdown, sample.Large(n))
		shown := strings.Count(got, "patch statefulset") + strings.Count(got, "For its fix: `fleetaudit run --project=")
		if says := strings.Contains(got, fmt.Sprintf("### %d more, only counted", n-shown)); says != counted || !counted && shown != n {
			t.Errorf("%d workloads: %d have a fix or its command; the rest is counted: %v", n, shown, says)
		}
	}
}

func TestMarkdownDoesNotListAHubsUsers(t *testing.T) {
	r := sample.Migrating()
	r.Migrations = nil
	for user := range 500 {
		f := sample.Finding(sample.Shop, "notebooks", "hub")
		f.Name, f.Workload = fmt.Sprint("claim-", user), "JupyterHub/hub"
		runbook := "fleetaudit runbook --claim notebooks/" + f.Name
		f.Fixes[1].Commands = []string{runbook}
		r.Findings = append(r.Findings, f)
		r.Migrations = append(r.Migrations, result.Migration{Place: f.Place, Namespace: f.Namespace, Claim: f.Name, Workload: f.Workload, Runbook: runbook})
	}
	got := render(t, Markdown, r)
	wantAll(t, got, "1 workload will break", "and 492 more", "Its 500 commands are on the web page", "and 497 more, in result.json")
	if len(got) > 6<<10 {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestPageSaysWhichRowsItLeavesOut(t *testing.T) {
	r := sample.Clean()
	for i := range pageRows + 3 {
		r.Findings = append(r.Findings, result.Finding{Name: fmt.Sprint(i)})
	}
	wantAll(t, render(t, HTML, r), "leaves out 3 findings")
}

func TestTerminalGetsNoControlCharacters(t *testing.T) {
	for _, build := range []func() *result.Result{sample.Night, sample.Plan, sample.Migrating} {
		got := render(t, Text, sample.Surround(build(), "\x1b[2J\r\nforged\x07", "\u009b\u202e\x00\xff"))
		if found := regexp.MustCompile(`(?m)[\x00-\x09\x0b-\x1f\x{7f}-\x{9f}\x{202e}]|^forged`).FindString(got); found != "" {
			t.Errorf("the summary holds %q", found)
		}
	}
}

func TestPageGetsNoMarkupFromTheResult(t *testing.T) {
	for _, build := range []func() *result.Result{sample.Night, sample.Plan, sample.Migrating} {
		got := render(t, HTML, sample.Surround(build(), `"'></script></title><img src=x>`, "<!--"))
		if have, want := strings.Count(got, "<"), strings.Count(render(t, HTML, build()), "<"); have != want {
			t.Errorf("%d tags with hostile text, %d without", have, want)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteErrorsAreReturned(t *testing.T) {
	for name, write := range formats {
		if err := write(fullDisk{}, Of(sample.Night())); !errors.Is(err, errFull) {
			t.Errorf("%s: got %v, want %v", name, err, errFull)
		}
	}
}

func BenchmarkTwentyThousandFindings(b *testing.B) {
	r := sample.Large(20_000)
	for name, write := range formats {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			size := 0
			for b.Loop() {
				size = len(render(b, write, r))
			}
			b.ReportMetric(float64(size)/1024, "KiB")
		})
	}
}
