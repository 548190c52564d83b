// Package call is how every request to Google and Kubernetes is made: read-only, bounded in time and size, and retried.
package call

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"
)

// MaxReply bounds one reply's body.
const MaxReply = 256 << 20

// The failures that need no more than a name.
var (
	ErrNoAnswer = errors.New("no answer in time")
	ErrTooLarge = fmt.Errorf("a reply is larger than %d MiB", MaxReply>>20)
)

// CredentialsError is a failure to get a token.
type CredentialsError struct{ Err error }

func (e *CredentialsError) Error() string { return "no credentials: " + e.Err.Error() }
func (e *CredentialsError) Unwrap() error { return e.Err }

// Transport gives whole, successful replies. Any other status is a *Refusal, so no redirect is followed.
type Transport struct {
	Base http.RoundTripper
	// Tokens is nil when Base authenticates by itself.
	Tokens oauth2.TokenSource
	// Limit is nil for an API whose quota one run cannot reach.
	Limit *rate.Limiter
	// Timeout bounds one attempt. Backoff is the first wait, and stands for a second of Retry-After.
	Timeout, Backoff time.Duration
	UserAgent        string
	// NetworkUpBy is the time until which a connection that times out is tried again.
	NetworkUpBy time.Time
	// Quota sends the quota project that a token names, as Google's APIs need for a user's credentials.
	Quota bool
}

// QuotaProject is the key under which a token's Extra names its quota project.
const QuotaProject = "quota_project_id"

// DialTimedOut reports whether no connection could be made in time.
func DialTimedOut(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial" && network.Timeout()
}

// Client returns a client that uses the transport.
func (t Transport) Client() *http.Client { return &http.Client{Transport: t} }

// RoundTrip tries a request as often as its failure deserves.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.guard(request); err != nil {
		return nil, err
	}
	var tried int
	var last error
	retrying := retryablehttp.RoundTripper{Client: &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: attempt(t)}, RetryMax: math.MaxInt, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(ctx context.Context, _ *http.Response, err error) (bool, error) {
			if last = err; !DialTimedOut(err) || !time.Now().Before(t.NetworkUpBy) {
				tried++
			}
			return err != nil && ctx.Err() == nil && tried < tries(err), nil
		},
		Backoff: func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return t.wait(last, max(tried-1, 0)) },
	}}
	return retrying.RoundTrip(request)
}

// guard keeps the promise that nothing is changed, whatever a caller asks for.
func (t Transport) guard(request *http.Request) error {
	path := request.URL.Path
	reads := strings.HasSuffix(path, ":getIamPolicy") || strings.HasSuffix(path, "/listInstances") || strings.HasSuffix(path, ":generateAccessToken")
	if request.Method != http.MethodGet && (request.Method != http.MethodPost || !reads) {
		return fmt.Errorf("%s %s is no read", request.Method, path)
	}
	host := request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if t.Tokens != nil && request.URL.Scheme != "https" && host != "localhost" && !address.IsLoopback() {
		return fmt.Errorf("a token is not sent to %s without TLS", host)
	}
	return nil
}

// rateLimitTries makes the waits add up to 63 times the backoff: quotas refill at the next minute.
const rateLimitTries = 7

func tries(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		switch {
		case refusal.RateLimited():
			return rateLimitTries
		case refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusRequestTimeout:
			return 4
		case refusal.Status == http.StatusUnauthorized:
			return 2 // Each attempt asks for a token, and so gets a new one if the last ran out on its way.
		}
		return 1
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, noCredentials := errors.AsType[*CredentialsError](err)
	dial, _ := errors.AsType[*net.OpError](err)
	dialed := dial != nil && dial.Op == "dial"
	switch {
	case untrusted || errors.Is(err, ErrTooLarge) || DialTimedOut(err):
		return 1
	case dialed || noCredentials || errors.Is(err, ErrNoAnswer):
		return 2
	}
	return 4
}

func (t Transport) wait(err error, retry int) time.Duration {
	steps := 1 << retry
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		steps = max(steps, min(refusal.RetryAfter, 60))
	}
	wait := time.Duration(steps) * t.Backoff
	return wait + rand.N(wait/4+1)
}

type attempt Transport

func (a attempt) RoundTrip(request *http.Request) (*http.Response, error) {
	if a.Limit != nil {
		if err := a.Limit.Wait(request.Context()); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(request.Context(), a.Timeout, ErrNoAnswer)
	defer cancel()
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", a.UserAgent)
	if a.Tokens != nil {
		token, err := a.Tokens.Token()
		if err != nil {
			return nil, &CredentialsError{err}
		}
		token.SetAuthHeader(request)
		if project, _ := token.Extra(QuotaProject).(string); a.Quota && project != "" {
			request.Header.Set("X-Goog-User-Project", project)
		}
	}
	response, err := a.Base.RoundTrip(request)
	if err == nil {
		err = receive(ctx, response)
	}
	switch _, refused := errors.AsType[*Refusal](err); {
	case err == nil:
		return response, nil
	case !refused && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, err
}

// Network returns a base transport with connections of its own. Nil settings verify against the system's roots.
func Network(settings *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings, ForceAttemptHTTP2: true,
		// A firewall drops packets without a word, and most control planes have one.
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
		// A ping finds a dead connection. Its timer also keeps a closed one in memory, so the wait is short.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second},
	}
}

// PerMinute returns a limit that no minute exceeds, whenever it begins.
func PerMinute(quota int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(quota)*3/4/60, quota/4)
}
