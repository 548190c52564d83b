package faults

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/test/double"
)

var (
	seeds      = flag.Int("seeds", 24, "seeded runs with random faults")
	everyFault = flag.Bool("every-fault", false, "fail each request in every way, and not in one")
)

// patienceWith keeps the wait short only where a server may never answer.
func patienceWith(faults ...double.Fault) time.Duration {
	if slices.Contains(faults, double.NeverAnswers) {
		return 2 * time.Second
	}
	return time.Minute
}

func TestTheCleanRunFindsWhatIsBrokenAndNoMore(t *testing.T) {
	var got []string
	for _, f := range newRig(t).clean.Findings {
		got = append(got, f.Cluster+":"+f.Check)
	}
	slices.Sort(got)
	want := strings.Fields(`:disk-orphaned main:attachment-stale main:claim-unprovisionable
		main:default-class-incompatible main:disk-attach-rejected
		main:disk-missing main:disk-pool-incompatible main:identity-unbound main:ilb-group-drift main:node-instance-drift main:node-label-drift
		main:series-unknown pupil:disk-pool-incompatible pupil:series-unknown`)
	if !slices.Equal(slices.Compact(got), want) {
		t.Errorf("findings:\n%q\nwant:\n%q", got, want)
	}
}

// lasting holds the faults that are an answer, and so are not tried again.
var lasting = []double.Fault{double.MissingZones, double.UnreachableScope, double.PermissionDenied, double.APIDisabled, double.ServiceControls}

// misleading reports whether the fake server's answer would be a lie that no client could see through: that a project
// with clusters has the GKE API disabled, or that the auditor may not read what lies above a project.
func misleading(r double.Request, fault double.Fault) bool {
	above := strings.HasSuffix(r.Path, ":getIamPolicy") && strings.Contains(r.Project, "/")
	return fault == double.APIDisabled && r.API == double.Container || fault == double.PermissionDenied && above
}

func TestEachRequestFailsOnceAndForGood(t *testing.T) {
	r := newRig(t)
	requests := slices.SortedFunc(slices.Values(r.requests), func(a, b double.Request) int { return strings.Compare(a.Key, b.Key) })
	requests = slices.CompactFunc(requests, func(a, b double.Request) bool { return a.Key == b.Key })
	for i, request := range requests {
		faults := slices.DeleteFunc(double.Faults(), func(f double.Fault) bool {
			return !f.AppliesTo(request) || misleading(request, f) || f == double.NeverAnswers && !*everyFault
		})
		if !*everyFault {
			faults = faults[i%len(faults):][:1]
		}
		for _, fault := range faults {
			t.Run(fmt.Sprint(request.Key, " ", fault), func(t *testing.T) {
				t.Parallel()
				if healed := r.try(t, patienceWith(fault), double.Once(request.Key, fault)); !healed && !slices.Contains(lasting, fault) {
					t.Error("one passing failure left a gap")
				}
				r.try(t, patienceWith(fault), double.Always(request.Key, fault))
			})
		}
	}
}

func TestSeededFaults(t *testing.T) {
	r := newRig(t)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			plan := double.Plan{Seed: seed, Once: 0.05 * float64(seed%4), ForGood: 0.02 * float64(seed%5), Faults: double.Faults()}
			if seed%8 != 7 {
				plan.Faults = slices.DeleteFunc(plan.Faults, func(f double.Fault) bool { return f == double.NeverAnswers })
			}
			r.try(t, patienceWith(plan.Faults...), func(request double.Request) double.Fault {
				if fault := plan.Hook(request); !misleading(request, fault) {
					return fault
				}
				return double.None
			})
		})
	}
}
