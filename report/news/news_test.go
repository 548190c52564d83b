package news

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

type memoryLedger map[string][]byte

func (l memoryLedger) Sent(_ context.Context, runID, key string) (bool, error) {
	return l[runID+"/"+key] != nil, nil
}

func (l memoryLedger) MarkSent(ctx context.Context, runID, key string) error {
	return l.WriteState(ctx, runID+"/"+key, []byte("sent"))
}

func (l memoryLedger) ReadState(_ context.Context, key string) ([]byte, error) { return l[key], nil }

func (l memoryLedger) WriteState(_ context.Context, key string, state []byte) error {
	l[key] = state
	return nil
}

// night builds a run from words such as "pg:new", "pg:outage" or "pg:resolved".
func night(day int, words string) *result.Result {
	r := sample.Clean()
	r.Run.ID, r.Run.AsOf = fmt.Sprint("night-", day), sample.Now.AddDate(0, 0, day)
	for word := range strings.FieldsSeq(words) {
		name, what, _ := strings.Cut(word, ":")
		f := sample.Ongoing(sample.Finding(sample.Shop, "orders", name))
		f.NodePools, f.MachineSeries = nil, nil
		switch what {
		case "new":
			f.Status = result.New
		case "medium":
			f.Severity = result.Medium
		case "worse":
			f.Was = result.Medium
		case "unseen":
			f.NotSeen = true
		case "outage":
			f.ID, f.BrokenNow = f.ID+"-outage", true
		case "came-true":
			f.ID, f.PreviousID, f.BrokenNow, f.Was = f.ID+"-outage", f.ID, true, result.High
		case "back":
			f.PreviousID = f.ID + "-outage"
		case "login":
			f.ID, f.Name, f.Status = fmt.Sprint(f.ID, day), fmt.Sprint("claim-", day), result.New
		case "resolved":
			r.Resolved = append(r.Resolved, f)
			continue
		case "gap", "new-gap":
			r.Coverage = append(r.Coverage, result.Coverage{Place: sample.Shop, Source: name, Gap: true, New: what == "new-gap"})
			continue
		case "unjudged":
			r.Summary.UnknownVolumes++
			continue
		}
		r.Findings = append(r.Findings, f)
	}
	return r
}

// newsIn lists what a message marks as news.
func newsIn(r *result.Result) []string {
	told := []string{}
	name := func(f result.Finding) string { return strings.TrimPrefix(f.Workload, "StatefulSet/") }
	for _, f := range r.Findings {
		if f.Status == result.New {
			told = append(told, name(f)+":new")
		} else if f.Was != "" {
			told = append(told, name(f)+":worse")
		}
	}
	for _, f := range r.Resolved {
		told = append(told, name(f)+":resolved")
	}
	for _, row := range r.Coverage {
		if row.New {
			told = append(told, row.Source+":gap")
		}
	}
	slices.Sort(told)
	return told
}

// deliver sends on change, and returns the news that reached each recipient who is not down.
func deliver(t *testing.T, ledger Ledger, r *result.Result, recipients []string, down ...string) map[string][]string {
	got := map[string][]string{}
	_ = Audience{
		Key: "k", Topic: "t", Recipients: recipients, Share: r, Whole: r, OnChange: true,
		Send: func(_ context.Context, to []string, r *result.Result) (reached []string, err error) {
			for _, name := range to {
				if slices.Contains(down, name) {
					err = errors.New("down")
				} else {
					reached, got[name] = append(reached, name), newsIn(r)
				}
			}
			return reached, err
		},
	}.Deliver(t.Context(), ledger) // What arrived says more than the error.
	return got
}

func TestNights(t *testing.T) {
	// Each night is the run, and the news in its message. With "silent" there is none, and with "down" it fails.
	for name, nights := range map[string][][2]string{
		"new waits":               {{"", "silent"}, {"pg:new", "down"}, {"pg", "down"}, {"pg", "pg:new"}, {"pg", "silent"}},
		"worse waits":             {{"pg:medium", ""}, {"pg:worse", "down"}, {"pg", "pg:worse"}, {"pg", "silent"}},
		"resolved waits":          {{"pg:new", "pg:new"}, {"pg:resolved", "down"}, {"", "pg:resolved"}, {"", "silent"}},
		"a gap waits":             {{"pods:new-gap", "down"}, {"pods:gap", "pods:gap"}, {"pods:gap", "silent"}},
		"a gap that closed":       {{"pods:new-gap", "down"}, {"", "silent"}},
		"resolved, but back":      {{"pg:new", "pg:new"}, {"pg:resolved", "down"}, {"pg:new", "down"}, {"pg", "pg:new"}},
		"news, then not seen":     {{"db:new", "db:new"}, {"db pg:new", "down"}, {"db pg:unseen", "pg:new"}, {"db pg", "silent"}},
		"an outage every night":   {{"pg:new", "pg:new"}, {"pg:came-true", "pg:worse"}, {"pg:outage", ""}, {"pg:outage", ""}, {"pg:back", "silent"}},
		"a first message":         {{"pg", "down"}, {"pg", ""}, {"pg", "silent"}},
		"a suppression that ends": {{"pg:new", "pg:new"}, {"", "silent"}, {"pg", "pg:new"}},
		"logins to a hub":         {{"hub:new", "hub:new"}, {"hub hub:login", "silent"}, {"hub hub:login", "silent"}},
		"unjudged volumes":        {{"", "silent"}, {"v:unjudged", "down"}, {"v:unjudged", ""}, {"v:unjudged", "silent"}},
	} {
		t.Run(name, func(t *testing.T) {
			ledger := memoryLedger{}
			for day, n := range nights {
				want, down := map[string][]string{}, ""
				if n[1] == "down" {
					down = "ann"
				} else if n[1] != "silent" {
					want["ann"] = strings.Fields(n[1])
				}
				if diff := cmp.Diff(want, deliver(t, ledger, night(day, n[0]), []string{"ann"}, down)); diff != "" {
					t.Errorf("night %d (-want +got):\n%s", day, diff)
				}
			}
		})
	}
}

func TestAnOlderRunOrADamagedStateLosesNoNews(t *testing.T) {
	ledger, ann := memoryLedger{}, []string{"ann"}
	deliver(t, ledger, night(5, "pg:new"), ann, "ann")
	deliver(t, ledger, night(1, "db:new"), ann)
	if got := deliver(t, ledger, night(6, "pg"), ann); !slices.Equal(got["ann"], []string{"pg:new"}) {
		t.Errorf("after an older run: got %v", got)
	}
	for key := range ledger {
		ledger[key] = []byte("{")
	}
	if got := deliver(t, ledger, night(7, "pg"), ann); len(got) != 1 {
		t.Error("no message after the state was damaged")
	}
}

// Whoever is down on whichever nights, retries included, each hears of each finding once, as soon as they can be reached.
func TestEachRecipientHearsEachFindingOnce(t *testing.T) {
	recipients := []string{"ann", "bo", "cy"}
	for seed := range uint64(30) {
		random, ledger := rand.New(rand.NewPCG(seed, 0)), memoryLedger{}
		open, untold := map[string]bool{}, map[string]map[string]bool{"ann": {}, "bo": {}, "cy": {}}
		for day := range 15 {
			words := slices.Sorted(maps.Keys(open))
			if len(words) > 0 && random.IntN(3) == 0 {
				delete(open, words[0])
				for _, news := range untold {
					delete(news, words[0]+":new")
					news[words[0]+":resolved"] = true
				}
				words[0] += ":resolved"
			}
			if name := fmt.Sprint("db", day); random.IntN(2) == 0 {
				open[name], words = true, append(words, name+":new")
				for _, news := range untold {
					news[name+":new"] = true
				}
			}
			for range 1 + random.IntN(2) {
				down, want := slices.DeleteFunc(slices.Clone(recipients), func(string) bool { return random.IntN(3) > 0 }), map[string][]string{}
				for name, news := range untold {
					if len(news) > 0 && !slices.Contains(down, name) {
						want[name] = slices.Sorted(maps.Keys(news))
						clear(news)
					}
				}
				if diff := cmp.Diff(want, deliver(t, ledger, night(day, strings.Join(words, " ")), recipients, down...)); diff != "" {
					t.Fatalf("seed %d, night %d (-want +got):\n%s", seed, day, diff)
				}
			}
		}
	}
}
