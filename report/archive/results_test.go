package archive

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

func TestFirstStoredResultWins(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		none, err := a.Load(t.Context(), "mon")
		check(t, err)
		same(t, "before storing", (*result.Result)(nil), none)
		for i, day := range []int{1, 2} {
			created, err := a.Store(t.Context(), night("mon", day, ""))
			check(t, err)
			same(t, "created", i == 0, created)
		}
		got, err := a.Load(t.Context(), "mon")
		check(t, err)
		same(t, "stored", night("mon", 1, ""), got)
	})
}

func TestRacingStoresHaveOneWinner(t *testing.T) {
	a := inFolder(t)
	winners := make(chan *result.Result, 8)
	var racers sync.WaitGroup
	for day := range cap(winners) {
		racers.Go(func() {
			r := night("mon", day+1, "")
			if created, err := a.Store(t.Context(), r); err != nil {
				t.Error(err)
			} else if created {
				winners <- r
			}
		})
	}
	racers.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d winners", len(winners))
	}
	got, err := a.Load(t.Context(), "mon")
	check(t, err)
	same(t, "stored", <-winners, got)
}

func TestAnyRunIDHasAPlaceOfItsOwn(t *testing.T) {
	ids := []string{"mon", "Mon", "mon ", "a/b", "a-b", "a_b", "a%2Fb", "..", "../../up", ".", "", "火曜", "水曜", "a\x00\n",
		safeName("Mon"), strings.Repeat("x", 2000), strings.Repeat("x", 2001)}
	onEach(t, func(t *testing.T, a *Archive) {
		for _, id := range ids {
			_, err := a.Store(t.Context(), night(id, 1, ""))
			check(t, err)
			got, err := a.Load(t.Context(), id)
			check(t, err)
			same(t, "run id", id, got.Run.ID)
		}
		names, err := a.list(t.Context(), runsDir)
		check(t, err)
		same(t, "files under runs/", len(ids), len(names))
		for _, name := range names {
			same(t, "name in lower case", strings.ToLower(name), name)
		}
	})
	same(t, "stored names", []string{"fleetaudit-x7k2p", "a-b_c14cddc033f64b9dea80ea675cf280a0"}, []string{safeName("fleetaudit-x7k2p"), safeName("a/b")})
}

func TestBaselineAndLatest(t *testing.T) {
	mon, tue, wed := night("mon", 1, ""), night("tue", 2, "mon"), night("wed", 5, "tue")
	cut, cutAgain := partial("cut", 3, "mon", "tue"), partial("cut-again", 4, "cut", "tue")
	for _, tc := range []struct {
		name                  string
		delivered             []*result.Result
		run, baseline, latest string
	}{
		{"nothing yet", nil, "mon", "", ""},
		{"next night", []*result.Result{mon, tue}, "wed", "tue", "tue"},
		{"retry of the first run", []*result.Result{mon}, "mon", "", "mon"},
		{"retry", []*result.Result{mon, tue}, "tue", "mon", "tue"},
		{"retry after two interruptions", []*result.Result{mon, cut, cutAgain}, "tue", "mon", "cut-again"},
		{"night after an interruption", []*result.Result{mon, cut}, "wed", "cut", "cut"},
		{"a run replaces its partial attempt", []*result.Result{mon, cut, tue}, "wed", "tue", "tue"},
		{"a partial attempt never replaces its run", []*result.Result{mon, tue, cut}, "wed", "tue", "tue"},
		{"late retry", []*result.Result{mon, tue, wed, tue}, "thu", "wed", "wed"},
		{"run that names itself", []*result.Result{mon, night("tue", 2, "tue")}, "tue", "mon", "tue"},
		{"previous run has expired", []*result.Result{tue}, "tue", "", "tue"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			onEach(t, func(t *testing.T, a *Archive) {
				deliver(t, a, tc.delivered...)
				same(t, "baseline", tc.baseline, baselineID(t, a, tc.run))
				if tc.latest == "" {
					return
				}
				for _, name := range []string{"report.md", "report.html", latestFile} {
					if !strings.Contains(get(t, a, name), "Seen by "+tc.latest+".") {
						t.Errorf("%s is not that of %s", name, tc.latest)
					}
				}
			})
		})
	}
}

func TestBaselineSkipsInventory(t *testing.T) {
	a, want := inFolder(t), everyField(t)
	put(t, a, latestFile, asJSON(t, want))
	got, err := a.Baseline(t.Context(), MainScope, "tue")
	check(t, err)
	want.Volumes, want.NodePools, want.NodeIdentities, want.Migrations = nil, nil, nil, nil
	same(t, "baseline", want, got)
}

func TestUnreadableResultIsNamedAndKept(t *testing.T) {
	whole := asJSON(t, night("mon", 1, ""))
	for content, cause := range map[string]string{
		"":                       "ends too early",
		whole[:len(whole)-20]:    "ends too early",
		whole + whole:            "after top-level value",
		"[]":                     "not a fleetaudit result",
		`{"some":"other tool"}`:  "lacks schema_version",
		strings.Repeat("<", 100): "damaged",
		`{"schema_version":1,"run":{"id":"mon"},"findings":{}}`: `"/findings"`,
		`{"schema_version":2,"run":"changed"}`:                  "newer fleetaudit",
	} {
		onEach(t, func(t *testing.T, a *Archive) {
			put(t, a, latestFile, content)
			_, err := a.Baseline(t.Context(), MainScope, "tue")
			if got := fmt.Sprint(err); !strings.Contains(got, cause) || !strings.Contains(got, a.where(latestFile)) {
				t.Errorf("got %q, want the file's name and %q", got, cause)
			}
			deliver(t, a, night("tue", 2, ""))
			kept, err := a.list(t.Context(), "unreadable/")
			if err != nil || len(kept) != 1 {
				t.Fatalf("kept %v, %v", kept, err)
			}
			same(t, "the copy", content, get(t, a, kept[0]))
			same(t, "the new file", asJSON(t, night("tue", 2, "")), get(t, a, latestFile))
		})
	}
}

func TestStoredResultsReplaceALostOne(t *testing.T) {
	onEach(t, func(t *testing.T, a *Archive) {
		deliver(t, a, night("z-mon", 1, ""), partial("cut", 3, "z-mon", "a-tue"), night("a-tue", 2, "z-mon"), night("wed", 4, "a-tue"))
		check(t, a.remove(t.Context(), latestFile))
		same(t, "when missing", "wed", baselineID(t, a, "thu"))
		put(t, a, latestFile, "{")
		same(t, "when damaged, for a retry", "a-tue", baselineID(t, a, "wed"))

		stored := get(t, a, resultFile("wed"))
		put(t, a, resultFile("wed"), stored[:len(stored)-4])
		same(t, "when the newest is damaged too", "a-tue", baselineID(t, a, "thu"))

		put(t, a, latestFile, `{"schema_version":2}`)
		if _, err := a.Baseline(t.Context(), MainScope, "thu"); err == nil {
			t.Error("an older result took the place of one in a newer format")
		}
	})
}
