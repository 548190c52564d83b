package warehouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
)

const requestAttempts = 5

// transientReasons call for a retry whatever the status: a rate limit comes as 403.
var transientReasons = []string{"backendError", "internalError", "rateLimitExceeded", "jobRateLimitExceeded"}

// retrying returns a client that sends each request a few times. That is safe for all of them:
// creations and jobs have fixed ids, updates carry an etag, and upload chunks an offset.
func (w *warehouse) retrying(base http.RoundTripper, tokens oauth2.TokenSource) *http.Client {
	if tokens != nil {
		// The struct hides CancelRequest, which a timeout would call, and which only writes to the log.
		base = struct{ http.RoundTripper }{&oauth2.Transport{Source: tokens, Base: base}}
	}
	client := &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: base, Timeout: w.timeout},
		RetryMax:     requestAttempts - 1,
		RetryWaitMin: w.backoff,
		RetryWaitMax: 16 * w.backoff,
		Backoff:      retryablehttp.DefaultBackoff,
		CheckRetry:   w.shouldRetry,
		ErrorHandler: func(_ *http.Response, err error, _ int) (*http.Response, error) { return nil, gaveUp{err} },
	}
	return client.StandardClient()
}

func (w *warehouse) shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	var body []byte
	if err == nil { // replies are small, and one that breaks off is a failure like any other
		body, err = io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		resp.Body = io.NopCloser(bytes.NewReader(body))
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if errors.Is(err, context.DeadlineExceeded) { // net/http's wording depends on which of its two timers fires first
		return true, fmt.Errorf("no answer within %v: %w", w.timeout, err)
	}
	if err != nil {
		return true, err
	}
	apiErr, failed := errors.AsType[*googleapi.Error](googleapi.CheckResponseWithBody(resp, body))
	if failed && (apiErr.Code >= 500 || apiErr.Code == http.StatusTooManyRequests || apiErr.Code == http.StatusRequestTimeout ||
		len(apiErr.Errors) > 0 && slices.Contains(transientReasons, apiErr.Errors[0].Reason)) {
		return true, apiErr
	}
	return false, nil
}

// gaveUp hides its cause from the BigQuery client, which goes by an error's type
// and text and would retry for ever. failed brings the cause back.
type gaveUp struct{ cause error }

func (gaveUp) Error() string { return "the request kept failing" }

// failed names the action that an error of the BigQuery client belongs to.
func failed(action string, err error) error {
	if err == nil {
		return nil
	}
	if hidden, ok := errors.AsType[gaveUp](err); ok {
		err = hidden.cause
	}
	return fmt.Errorf("%s: %w", action, err)
}

func hasStatus(err error, codes ...int) bool {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	return ok && slices.Contains(codes, apiErr.Code)
}
