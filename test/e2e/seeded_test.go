package e2e

import (
	"flag"
	"fmt"
	"hash/fnv"
	"net/http"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

var seeds = flag.Int("seeds", 10, "how many runs to publish through seeded faults")

// shake fails requests to every destination, in a way that the seed decides.
func (w *world) shake(seed string) {
	roll := func(sides int, what ...any) int {
		hash := fnv.New64a()
		hash.Write(fmt.Append([]byte(seed), what...))
		return int(hash.Sum64() >> 16 % uint64(sides))
	}
	faults := []bqdouble.Fault{
		{Status: http.StatusServiceUnavailable}, {Status: http.StatusForbidden, Reason: "rateLimitExceeded"},
		{LoseReply: true}, {JobError: "backendError"}, {JobError: "internalError", LoseReply: true}, {Running: true},
	}
	w.bigquery.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		if i := roll(3*len(faults), r.N, r.Method); i < len(faults) {
			return faults[i]
		}
		return bqdouble.Fault{}
	})
	w.bucket.setGuard(func(request string) int {
		// Without the last result or the record of a mail, a run promises less; other tests cover those.
		if strings.HasPrefix(request, "write") && !strings.Contains(request, "/sent/") && roll(5, request, " refused") == 0 {
			return http.StatusServiceUnavailable
		}
		return 0
	})
	steps := []string{mailtest.Greeting, "AUTH", "MAIL", "RCPT", "DATA", mailtest.Content, "QUIT"}
	behaviour := mailtest.Behaviour{Password: smtpPassword}
	switch step := steps[roll(len(steps), "mail step")]; roll(4, "mail fault") {
	case 0:
		behaviour.RefuseAt = step
	case 1:
		behaviour.DropAt = step
	}
	w.smtp.Set(behaviour)
}

func TestSeededFaultsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w, _, _ := twoClusters(t)
			var p *process
			for attempt, status := 0, 1; status != 0; attempt++ {
				w.shake(fmt.Sprint(seed, "/", attempt))
				if attempt == 3 {
					w.restoreDestinations()
				}
				p = w.startTask(task{execution: "mon", attempt: attempt})
				if status = p.wait(); status != 1 || attempt == 3 {
					p.exits(0)
				}
			}
			tells(t, p.result(), "ledger new, main new")
			w.hasDelivered(p.result())
		})
	}
}
