package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

// retryMends checks that a runs row stands for a whole run, and that the next attempt leaves each row once.
func retryMends(t *testing.T, server *bqdouble.Server, o Options, err error) {
	t.Helper()
	if err == nil || server.Count("runs") > 0 {
		rowsInEachTable(t, server, 1)
	}
	server.SetFault(nil)
	check(t, Publish(t.Context(), o, monday()))
	rowsInEachTable(t, server, 1)
	if last := views[len(views)-1].name; server.Table(last) == nil {
		t.Errorf("view %s is missing", last)
	}
}

// eachRequest runs a test for every request of a first Publish, which also creates the dataset.
func eachRequest(t *testing.T, test func(n int, server *bqdouble.Server, o Options)) {
	requests := 0
	for n := 0; n <= requests; n++ {
		server, o := start(t)
		o.Dataset = "ops-prod.created"
		if n == 0 {
			check(t, Publish(t.Context(), o, monday()))
			requests = len(server.Requests())
		} else if test(n, server, o); t.Failed() {
			t.Fatalf("at request %d: %+v", n, server.Requests()[n-1])
		}
		server.Close()
	}
}

func TestEachRequestFails(t *testing.T) {
	for name, fault := range map[string]bqdouble.Fault{
		"503":        {Status: http.StatusServiceUnavailable},
		"lost reply": {LoseReply: true},
	} {
		for _, forGood := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, for good %t", name, forGood), func(t *testing.T) {
				t.Parallel()
				eachRequest(t, func(n int, server *bqdouble.Server, o Options) {
					server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
						if r.N == n || forGood && r.N > n {
							return fault
						}
						return bqdouble.Fault{}
					})
					err := Publish(t.Context(), o, monday())
					if err != nil && !forGood {
						t.Errorf("one fault was not ridden out: %v", err)
					}
					retryMends(t, server, o, err)
				})
			})
		}
	}
}

func TestEachLoadEndsInError(t *testing.T) {
	for _, table := range tables {
		for _, failures := range []int64{1, loadAttempts} {
			server, o := start(t)
			failFirst(server, failures, "jobs.insert", table.name, bqdouble.Fault{JobError: "backendError"})
			err := Publish(t.Context(), o, monday())
			if (err != nil) != (failures == loadAttempts) {
				t.Errorf("%d failed jobs for %s: got %v", failures, table.name, err)
			}
			retryMends(t, server, o, err)
		}
	}
}

func TestStoppedAtEachRequest(t *testing.T) {
	t.Parallel()
	for _, afterEffect := range []bool{false, true} {
		eachRequest(t, func(n int, server *bqdouble.Server, o Options) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
				if r.N != n {
					return bqdouble.Fault{}
				}
				stop()
				return bqdouble.Fault{Hold: make(chan struct{}), LoseReply: afterEffect}
			})
			err := Publish(ctx, o, monday())
			says(t, err, "context canceled")
			retryMends(t, server, o, err)
		})
	}
}

func TestPassingTroubleIsRiddenOut(t *testing.T) {
	for name, tc := range map[string]struct {
		method string
		fault  bqdouble.Fault
	}{
		"429":               {"jobs.insert", bqdouble.Fault{Status: http.StatusTooManyRequests, Reason: "other"}},
		"rate limit as 403": {"tables.insert", bqdouble.Fault{Status: http.StatusForbidden, Reason: "rateLimitExceeded"}},
		"two failed jobs":   {"jobs.insert", bqdouble.Fault{JobError: "internalError"}},
		"slow job":          {"jobs.get", bqdouble.Fault{Running: true}},
	} {
		t.Run(name, func(t *testing.T) {
			server, o := start(t)
			failFirst(server, 2, tc.method, "findings", tc.fault)
			check(t, Publish(t.Context(), o, monday()))
			rowsInEachTable(t, server, 1)
		})
	}
}

func TestLastingTroubleIsNamedAndHoldsBackTheRun(t *testing.T) {
	for want, tc := range map[string]struct {
		method  string
		fault   bqdouble.Fault
		timeout time.Duration
		inserts int
	}{
		"Error 503":              {"jobs.insert", bqdouble.Fault{Status: http.StatusServiceUnavailable}, 0, requestAttempts},
		"quotaExceeded":          {"jobs.insert", bqdouble.Fault{Status: http.StatusForbidden, Reason: "quotaExceeded"}, 0, 1},
		"_3 failed":              {"jobs.insert", bqdouble.Fault{JobError: "invalid"}, 0, loadAttempts},
		"no answer within 500ms": {"jobs.insert", bqdouble.Fault{Hold: make(chan struct{})}, 500 * time.Millisecond, requestAttempts},
		"is still running ":      {"jobs.get", bqdouble.Fault{Running: true}, 500 * time.Millisecond, 1},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			server, o := start(t)
			impatient := o
			impatient.Timeout, impatient.Backoff = tc.timeout, 5*time.Millisecond
			failFirst(server, 1<<30, tc.method, "findings", tc.fault)
			err := Publish(t.Context(), impatient, monday())
			says(t, err, "load table findings", want)
			same(t, "runs and volumes", []int{0, 1}, []int{server.Count("runs"), server.Count("volumes")})
			if got := count(server, "jobs.insert", "findings"); got > tc.inserts {
				t.Errorf("%d uploads, want at most %d", got, tc.inserts)
			}
			retryMends(t, server, o, err)
		})
	}
}

func TestUploadInChunksSurvivesAFaultAtEach(t *testing.T) {
	r := withFindings(monday(), 300)
	for _, fault := range []bqdouble.Fault{
		{Status: http.StatusBadGateway}, {LoseReply: true}, {Status: http.StatusGone, Reason: "expired"}, {JobError: "backendError"},
	} {
		for n := 1; n <= 2; n++ {
			server, o := start(t)
			server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
				if r.Method == "jobs.upload" && count(server, r.Method, "findings") == n {
					return fault
				}
				return bqdouble.Fault{}
			})
			check(t, Publish(t.Context(), o, r))
			if chunks := count(server, "jobs.upload", ""); chunks < 3 {
				t.Errorf("%+v: %d chunks, so none was sent again", fault, chunks)
			}
			ids := map[string]bool{}
			for _, row := range server.Rows("findings") {
				var f struct{ ID string }
				check(t, json.Unmarshal(row, &f))
				ids[f.ID] = true
			}
			same(t, fmt.Sprintf("rows and ids after %+v at chunk %d", fault, n), []int{301, 301}, []int{server.Count("findings"), len(ids)})
		}
	}
}
