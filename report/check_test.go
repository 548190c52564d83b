package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
)

// changed returns a check's result in which each of the workloads has a finding and something unknown, in two clusters.
func changed(workloads int, text string) *result.Result {
	r := &result.Result{Change: &result.Change{FailOn: result.High, Parts: workloads}, Notices: []string{text}}
	for i := range workloads {
		for _, cluster := range []string{"main", "next"} {
			place, origin := result.Place{Project: "shop", Location: "us-central1", Cluster: cluster}, result.Origin{File: "./k8s/my app.yaml", Line: i + 1}
			name := fmt.Sprint("pg", i)
			r.Findings = append(r.Findings, result.Finding{
				Check: "disk-pool-incompatible", Severity: result.High, Place: place, Origin: origin, Kind: "PersistentVolumeClaim", Namespace: "db",
				Name: "data-" + name, Workload: "StatefulSet/" + name, Endangers: []string{"db/data-" + name}, Summary: text, Evidence: []string{text},
				Fixes: []result.Fix{{Title: "Pin it", Notes: []string{text}, YAML: "spec: {}"}},
			})
			r.Change.Unknown = append(r.Change.Unknown, result.Unknown{
				Place: place, Origin: origin, Kind: "Database", Name: name, Reason: text, Remedy: text, Accept: text,
			})
		}
	}
	return r
}

func TestACheckFitsAComment(t *testing.T) {
	r := changed(2000, strings.Repeat("long ", 100))
	r.Resolved, r.Suppressed, r.Change.Accepted = r.Findings, r.Findings, r.Change.Unknown
	var out strings.Builder
	if err := report.CheckMarkdown(&out, r); err != nil {
		t.Fatal(err)
	}
	if out.Len() > 65_536 {
		t.Errorf("it has %d bytes", out.Len())
	}
	for _, want := range []string{"does not pass: 2,000 problems", "my app.yaml:1", "Live volumes at risk: db/data-pg0", "us-central1/next", "Not judged", "more: use"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("it lacks %q", want)
		}
	}
}

func TestACheckKeepsTextAsText(t *testing.T) {
	var out, page bytes.Buffer
	if err := report.CheckMarkdown(&out, changed(1, "`\n# [x](https://example.com) <img src=x> @all **b**")); err != nil {
		t.Fatal(err)
	}
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(out.Bytes(), &page); err != nil {
		t.Fatal(err)
	}
	for _, markup := range []string{"<a ", "<h1", "<strong>b"} {
		if strings.Contains(page.String(), markup) {
			t.Errorf("it renders %s:\n%s", markup, &page)
		}
	}
	if n := strings.Count(page.String(), "raw HTML omitted"); n != 1 {
		t.Errorf("it has %d pieces of HTML, want only the tag:\n%s", n, &page)
	}
}

func TestSARIFMatchesItsSchema(t *testing.T) {
	r := changed(3, "It will not attach.")
	r.Findings[2].Origin, r.Findings[3].Origin = result.Origin{Address: `module.gke.google_container_node_pool.db["a"]`}, result.Origin{File: "/tmp/plan.json"}
	r.Findings[4].Origin, r.Findings[5].Severity = result.Origin{File: result.Stdin, Line: 9, Template: "pg/templates/set.yaml"}, result.Medium
	r.Change.Unknown = append(r.Change.Unknown[:2], result.Unknown{Reason: "a read failed"})
	r.Suppressed = changed(1, "hidden").Findings
	var got []string
	hashes := map[string]bool{}
	for _, each := range validSARIF(t, r).Results {
		at := each.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprint(each.Level, " ", *each.RuleID, " ", *at.ArtifactLocation.URI, ":", *at.Region.StartLine))
		hashes[each.PartialFingerprints["primaryLocationLineHash"]] = true
	}
	// Two of the results are one workload's, at two origins.
	if len(hashes) != len(got)-1 || hashes[""] {
		t.Errorf("GitHub's fingerprints are %v", hashes)
	}
	want := `error unknown k8s/my%20app.yaml:1
error disk-pool-incompatible k8s/my%20app.yaml:1
error disk-pool-incompatible command-line:1
error disk-pool-incompatible file:///tmp/plan.json:1
error disk-pool-incompatible pg/templates/set.yaml:1
warning disk-pool-incompatible k8s/my%20app.yaml:3`
	if strings.Join(got, "\n") != want {
		t.Errorf("results:\n%s\nwant:\n%s", strings.Join(got, "\n"), want)
	}
	if run := validSARIF(t, &result.Result{Change: &result.Change{Passed: true}}); run.Results == nil || len(run.Results) > 0 {
		t.Errorf("a pass has results %v, want an empty list, which closes old alerts", run.Results)
	}
}

// validSARIF validates the bytes as written. The schema comes from go-sarif's source, whose own Validate sees only its structs.
func validSARIF(t *testing.T, r *result.Result) *sarif.Run {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	must(report.SARIF(&out, r, []report.Rule{{ID: "disk-pool-incompatible", Title: "A title", Doc: "A doc."}}))
	var log sarif.Report
	must(json.Unmarshal(out.Bytes(), &log))
	pkg, err := build.Import(reflect.TypeOf(log).PkgPath(), ".", build.FindOnly)
	must(err)
	source, err := os.ReadFile(filepath.Join(pkg.Dir, "schema.go"))
	must(err)
	schema := gojsonschema.NewBytesLoader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')])
	verdict, err := gojsonschema.Validate(schema, gojsonschema.NewBytesLoader(out.Bytes()))
	must(err)
	if !verdict.Valid() {
		t.Fatal(verdict.Errors())
	}
	verdict, err = gojsonschema.Validate(schema, gojsonschema.NewStringLoader(strings.Replace(out.String(), `"driver"`, `"drover"`, 1)))
	must(err)
	if verdict.Valid() {
		t.Fatal("the schema takes anything")
	}
	return log.Runs[0]
}
