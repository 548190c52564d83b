package call

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"
)

const token = "ya29.secret"

// loopback answers every request itself, so that no test can reach another host.
type loopback http.HandlerFunc

func (handle loopback) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func send(method, url string, handle loopback) error {
	request, _ := http.NewRequest(method, url, nil)
	transport := Transport{Base: handle, Tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), Timeout: time.Minute, Backoff: time.Microsecond}
	response, err := transport.Client().Do(request)
	if err == nil {
		err = response.Body.Close()
	}
	return err
}

func TestOnlyReadsLeaveAndTokensNeedTLS(t *testing.T) {
	for request, allowed := range map[string]bool{
		"GET https://api.test/disks": true, "POST https://api.test/p:getIamPolicy": true, "GET http://127.0.0.1/disks": true,
		"POST https://api.test/p:setIamPolicy": false, "DELETE https://api.test/g/listInstances": false, "GET http://api.test/disks": false,
	} {
		method, url, _ := strings.Cut(request, " ")
		sent := false
		if err := send(method, url, func(http.ResponseWriter, *http.Request) { sent = true }); sent != allowed || (err == nil) != allowed {
			t.Errorf("%s: sent = %t, error %v", request, sent, err)
		}
	}
}

func TestRepliesThatAreRefused(t *testing.T) {
	for want, handle := range map[string]loopback{
		"HTTP 302": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"no use for [token]": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no use for "+token, http.StatusBadRequest)
		},
		"larger than 256 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(MaxReply+1))
		},
	} {
		if err := send(http.MethodGet, "https://api.test/", handle); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestWaitsOutlastAQuotaMinuteAndObeyTheServer(t *testing.T) {
	transport := Transport{Backoff: time.Second}
	limited := &Refusal{Status: http.StatusForbidden, reasons: []string{"rateLimitExceeded"}}
	var total time.Duration
	for retry := range tries(limited) - 1 {
		total += transport.wait(limited, retry)
	}
	if asked := transport.wait(&Refusal{RetryAfter: 20}, 0); total <= time.Minute || asked < 20*time.Second {
		t.Errorf("the waits add up to %v, and Retry-After: 20 gives %v", total, asked)
	}
	if limit := PerMinute(600); float64(limit.Burst())+60*float64(limit.Limit()) > 600 {
		t.Errorf("a burst of %d and %v a second pass 600 a minute", limit.Burst(), limit.Limit())
	}
}

func TestPagesEnd(t *testing.T) {
	for name, test := range map[string]struct {
		page    func(call int) (string, error)
		calls   int
		failure string
	}{
		"endless":         {func(call int) (string, error) { return fmt.Sprint(call), nil }, MaxPages, "at most 10000 pages"},
		"a token repeats": {func(int) (string, error) { return "same", nil }, 6, "same page token"},
		"another failure": {func(int) (string, error) { return "", errors.New("broken") }, 1, "broken"},
		"a token runs out": {func(call int) (string, error) {
			return map[int]string{1: "a", 3: "b"}[call], map[int]error{2: &Refusal{Status: http.StatusGone}}[call]
		}, 4, "<nil>"},
	} {
		calls := 0
		err := Pages(func(string) (string, error) { calls++; return test.page(calls) })
		if calls != test.calls || !strings.Contains(fmt.Sprint(err), test.failure) {
			t.Errorf("%s: %d calls, error %v", name, calls, err)
		}
	}
}

type slowNetwork struct{ timeouts int }

func (n *slowNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	if n.timeouts--; n.timeouts >= 0 {
		return nil, &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}
	}
	return loopback(func(http.ResponseWriter, *http.Request) {}).RoundTrip(request)
}

func TestTimedOutConnectionsAreRetriedWhileTheNetworkStarts(t *testing.T) {
	for upBy, reached := range map[time.Time]bool{{}: false, time.Now().Add(time.Hour): true} {
		transport := Transport{Base: &slowNetwork{20}, Timeout: time.Minute, Backoff: time.Microsecond, NetworkUpBy: upBy}
		response, err := transport.Client().Get("https://api.test/disks")
		if err == nil {
			_ = response.Body.Close()
		}
		if (err == nil) != reached {
			t.Errorf("up by %v: %v", upBy, err)
		}
	}
}
