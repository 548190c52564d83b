package report

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

func TestAPlanListsWhatWouldBreakOnlyBesideTheOldPools(t *testing.T) {
	for name, write := range formats {
		for _, beside := range []bool{false, true} {
			r := sample.Plan()
			r.Plan.Beside = beside
			if listed := strings.Contains(render(t, write, r), "can land on pool"); listed != beside {
				t.Errorf("%s, beside = %t: listed = %t", name, beside, listed)
			}
		}
	}
}

func TestMarkdownCutsNoStep(t *testing.T) {
	r := sample.Plan()
	for i := range 1000 {
		r.Plan.Clusters[0].StepDetails = append(r.Plan.Clusters[0].StepDetails, result.Fix{Title: fmt.Sprint("Do thing ", i)})
	}
	wantAll(t, render(t, Markdown, r), "Do thing 999")
}

func TestAnOptionalGapIsListedAndLeavesTheVerdict(t *testing.T) {
	r := sample.Clean()
	want := Of(r).Verdict()
	r.Coverage = []result.Coverage{{Source: "monitoring/timeSeries", Status: result.Skipped, Gap: true, Optional: true, Remedy: "Grant it."}}
	if wantAll(t, render(t, Text, r), "Grant it."); Of(r).Verdict() != want {
		t.Errorf("verdict = %q", Of(r).Verdict())
	}
}

func TestTheCSVSaysWhatThePlanCouldNotRead(t *testing.T) {
	column := func(r *result.Result, name string) (cells []string) {
		rows, err := csv.NewReader(strings.NewReader(render(t, CSV, r))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows[1:] {
			cells = append(cells, row[slices.Index(rows[0], name)])
		}
		return cells
	}
	want := func(r *result.Result, incomplete, gib []string) {
		t.Helper()
		if said, sizes := column(r, "incomplete"), column(r, "gib"); !slices.Equal(said, incomplete) || !slices.Equal(sizes, gib) {
			t.Errorf("incomplete = %q, gib = %q; want %q, %q", said, sizes, incomplete, gib)
		}
	}
	r := sample.Plan()
	r.Migrations = append(r.Migrations, r.Migrations[0])
	want(r, []string{"", ""}, []string{"200", "200"})

	r.Coverage = sample.Unreachable(result.Place{Project: "p", Location: "l", Cluster: "c"}, "No answer.", "")
	const unread = "1 cluster not fully checked: p/l/c"
	want(r, []string{unread, unread}, []string{"200", "200"})
	r.Migrations = nil
	want(r, []string{unread}, []string{"0"})

	r.Coverage = nil
	want(r, nil, nil)
	r.Summary.UnknownVolumes = 2
	want(r, []string{"2 volumes could not be judged"}, []string{"0"})
}

func TestNoCellOfTheCSVIsAFormula(t *testing.T) {
	for _, start := range []string{"=", "+", "-", "@", "\t=", "\r\n=", ` "=`, "a;=", "a\t=1,"} {
		text := render(t, CSV, sample.Surround(sample.Plan(), start, `",=1`))
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || len(rows) != 2 || strings.Count(text, "\n") != 2 {
			t.Fatalf("%q: %d rows, %v", start, len(rows), err)
		}
		for _, cell := range rows[1] {
			if slices.ContainsFunc(strings.Split(cell, ";"), func(part string) bool { return strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@\t\r") == 0 }) {
				t.Errorf("%q gives the cell %q", start, cell)
			}
		}
	}
}
