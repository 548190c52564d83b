package double

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const secondDiskPage = "compute shop GET /compute/v1/projects/shop/aggregated/disks page 1"

func TestEachFaultShowsInTheRealClient(t *testing.T) {
	g, _ := shop(t, nil)
	g.SetPageSize(1)
	for _, test := range []struct {
		fault   Fault
		pages   string
		failure string
	}{
		{TooManyRequests, "a", "429"},
		{RateLimit, "a", "rateLimitExceeded"},
		{ServerError, "a", "500"},
		{Unavailable, "a", "503"},
		{ResetConnection, "a", "reset"},
		{CutBody, "a", "unexpected EOF"},
		{ExpiredToken, "a", "401"},
		{PermissionDenied, "a", "compute.disks.list"},
		{APIDisabled, "a", "accessNotConfigured"},
		{ServiceControls, "a", "SECURITY_POLICY_VIOLATED"},
		{EmptyPage, "a,,b,c", ""},
		{RepeatedToken, "a,b,b,c", ""},
		{UnreachableScope, "a,!,c", ""},
		{ExpiredContinue, "a,b,c", ""}, // Only Kubernetes has it.
	} {
		g.ResetRequests()
		g.SetFaults(Once(secondDiskPage, test.fault))
		pages, err := diskPages(t, g)
		same(t, string(test.fault), test.pages, strings.Join(pages, ","))
		if (err == nil) != (test.failure == "") || err != nil && !strings.Contains(err.Error(), test.failure) {
			t.Errorf("%s: got %v, want %q", test.fault, err, test.failure)
		}
		pages, _ = diskPages(t, g)
		same(t, "after "+string(test.fault), []string{"a", "b", "c"}, pages)
	}
}

func TestAListEndsDespiteEmptyPagesForGood(t *testing.T) {
	g, _ := shop(t, nil)
	g.SetPageSize(2)
	g.SetFaults(func(Request) Fault { return EmptyPage })
	same(t, "pages", []string{"", "ab", "", "c"}, must(diskPages(t, g)))
}

func TestAnUnansweredRequestEndsWithItsClient(t *testing.T) {
	g, _ := shop(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	g.SetFaults(func(Request) Fault { cancel(); return NeverAnswers })
	if _, err := computeAPI(t, g).Disks.AggregatedList("shop").Context(ctx).Do(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the client's own cancellation", err)
	}
	g.Close()
	same(t, "status", 0, g.Requests()[0].Status)
}

func TestAHookCanChangeTheFleetBetweenReads(t *testing.T) {
	g, c := shop(t, nil)
	g.Freeze()
	g.SetFaults(func(r Request) Fault {
		if r.Attempt == 2 {
			g.Change(func() { c.Project.RemoveDisk(c.Project.Disks[0]) })
		}
		return None
	})
	same(t, "two reads", []string{"abc", "bc"}, append(must(diskPages(t, g)), must(diskPages(t, g))...))
}

func TestAPlanDecidesByKeyAndAttempt(t *testing.T) {
	draw := func(p Plan, attempt int) []Fault {
		var faults []Fault
		for i := range 1000 {
			r := Request{Key: strconv.Itoa(i), API: Kubernetes, Attempt: attempt}
			if faults = append(faults, p.Hook(r)); !faults[i].AppliesTo(r) {
				t.Fatalf("%s cannot befall a Kubernetes request", faults[i])
			}
		}
		return faults
	}
	once, forGood := Plan{Seed: 1, Once: 0.2}, Plan{Seed: 1, ForGood: 0.2}
	same(t, "the same attempt, the next one, the next one for good, and another seed", []bool{true, false, true, false}, []bool{
		slices.Equal(draw(once, 1), draw(once, 1)), slices.Equal(draw(once, 1), draw(once, 2)),
		slices.Equal(draw(forGood, 1), draw(forGood, 2)), slices.Equal(draw(once, 1), draw(Plan{Seed: 2, Once: 0.2}, 1)),
	})
	if failed := len(slices.DeleteFunc(draw(once, 1), func(f Fault) bool { return f == None })); failed < 150 || failed > 250 {
		t.Errorf("%d of 1000 requests failed, want about 200", failed)
	}
}
