package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// story is a random sequence of nights, with what is true and what each recipient should know.
type story struct {
	*site
	random *rand.Rand
	// past holds the fleet's state on each day, from day 1.
	past []clusters
	// reported is what the fleet's last result says, and since when each of its findings has been open.
	reported clusters
	since    map[string]time.Time
	told     map[string]clusters
}

// audiences gives the clusters that each recipient hears of.
var audiences = map[string][]string{"platform@example.com": {shop, pay, "shop-dev/edge"}, "pay@example.com": {pay}}

func TestRandomNightsResolveOnlyWhatIsFixedAndLoseNoNews(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &story{
				site: newSite(t), random: rand.New(rand.NewPCG(uint64(seed), 0)),
				reported: clusters{}, since: map[string]time.Time{}, told: map[string]clusters{},
			}
			s.set("email.routes", "[{to: [pay@example.com], projects: [pay-*]}]")
			state := clusters{shop: pinned, pay: atRisk, "shop-dev/edge": pinned}
			for n := 1; n <= 12 && !t.Failed(); n++ {
				state = maps.Clone(state)
				for _, key := range slices.Sorted(maps.Keys(state)) {
					if s.random.IntN(3) == 0 {
						state[key] = health(s.random.IntN(3))
					}
				}
				s.past = append(s.past, state)
				if n > 1 && s.random.IntN(2) == 0 {
					s.lookByHand(n)
				}
				s.night(n, n > 1 && s.random.IntN(4) == 0, s.random.IntN(4) == 0)
			}
		})
	}
}

func keyOf(f result.Finding) string { return f.Project + "/" + f.Cluster }

func (s *story) resolvesOnlyFixed(r *result.Result) {
	s.Helper()
	for _, f := range slices.Concat(r.Resolved, r.Gone) {
		if s.past[len(s.past)-1][keyOf(f)] != pinned {
			s.Errorf("day %d: %s of %s is closed, and still holds", len(s.past), f.Check, keyOf(f))
		}
	}
}

func (s *story) lookByHand(n int) {
	before, today := s.reports(), s.past[n-1]
	var p *process
	switch kind := s.random.IntN(5); {
	case kind == 0:
		p = s.audit(today.on(n).Files(), "--cluster", path.Base(audiences["platform@example.com"][s.random.IntN(3)]))
	case kind == 1:
		p = s.audit(today.on(n).Files(), "--disable", "disk-attach-rejected")
	case kind == 2:
		p = s.audit(kubectlOutput(clusters{shop: today[shop]}.on(n)))
	case kind == 3 && n > 2:
		old := 1 + s.random.IntN(n-2)
		p = s.audit(s.past[old-1].on(old).Files())
	default:
		p = s.audit(today.on(n).Files(), "--project", "shop-prod")
	}
	s.Logf("day %d by hand: %v", n, p.command.Args[4:])
	s.resolvesOnlyFixed(p.result())
	same(s.T, "the reports after a look by hand", before, s.reports())
	s.newMails()
}

func (s *story) night(n int, partial, mailFails bool) {
	truth := s.past[n-1]
	files := truth.on(n).Files()
	var kind string
	if partial {
		kind = []string{"Pod", "StatefulSet", "PersistentVolume", "PersistentVolumeClaim", "Node"}[s.random.IntN(5)]
		files = lacking(s.T, truth.on(n), kind)
	}
	s.Logf("day %d: %v, lacking %q, mail fails: %t", n, truth, kind, mailFails)
	if mailFails {
		s.smtp.Set(mailtest.Behaviour{RefuseAt: "MAIL"})
		defer s.smtp.Set(mailtest.Behaviour{})
	}
	p := s.try(files)
	if status := p.wait(); status != 0 && !mailFails {
		p.exits(0)
	}
	r, mails := p.result(), s.newMails()
	s.resolvesOnlyFixed(r)
	same(s.T, "the run at the top", r.Run.ID, parseResult(s.T, s.reports()["result.json"]).Run.ID)

	reported, newOutages := clusters{}, 0
	for _, f := range r.Findings {
		key := keyOf(f)
		if !strings.HasPrefix(f.Check, "disk-attach-") && !strings.HasPrefix(f.Check, "disk-pool-") || f.Kind != "PersistentVolumeClaim" {
			continue
		}
		if reported[key] = max(reported[key], atRisk); f.BrokenNow {
			if reported[key] = broken; s.reported[key] != broken {
				newOutages++
			}
		}
		if s.reported[key] == pinned {
			s.since[key] = f.FirstSeen
		}
		same(s.T, "first seen in "+key, s.since[key], f.FirstSeen)
	}
	if got := p.published().NewOutages; got < newOutages || !partial && got != newOutages {
		s.Errorf("day %d: the log has %d new outages, want %d", n, got, newOutages)
	}
	for key, state := range truth {
		if !partial && reported[key] != state {
			s.Errorf("day %d: %s is reported as %d, and is %d", n, key, reported[key], state)
		}
	}
	s.reported = reported
	if mailFails {
		return
	}
	for to, keys := range audiences {
		for _, key := range keys {
			owed := reported[key] > s.told[to][key] || reported[key] == broken
			if owed && !strings.Contains(mails[to], path.Dir(key)) {
				s.Errorf("day %d: %s was not told of %s in:\n%s", n, to, key, mails[to])
			}
		}
		s.told[to] = reported
	}
}
