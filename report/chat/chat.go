// Package chat posts a result's verdict, outages and news to a Slack or Google Chat webhook.
package chat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

// Options says where the message goes, and when.
type Options struct {
	// WebhookURL is a secret. No error holds more of it than the host.
	WebhookURL string
	// OnChange posts only when there is news or an outage.
	OnChange bool
	Links    news.Links
	// Timeout bounds the delivery, retries included. The default is 30 seconds.
	Timeout time.Duration
	// Backoff is the first wait before a retry. The default is a second.
	Backoff time.Duration
}

// Send posts the result, under the same rules as mail. The ledger may be nil.
func Send(ctx context.Context, o Options, r *result.Result, ledger news.Ledger) error {
	// The key leaves out the URL, so that a rotated secret keeps its channel's news.
	const key = "chat"
	return news.Audience{
		Key: key, Topic: key, Recipients: []string{key}, Share: r, Whole: r, OnChange: o.OnChange,
		Send: func(ctx context.Context, to []string, r *result.Result) ([]string, error) {
			if err := o.post(ctx, message(r, o.Links)); err != nil {
				return nil, err
			}
			return to, nil
		},
	}.Deliver(ctx, ledger)
}

// Check posts a test message. A webhook has no other way to be tried.
func Check(ctx context.Context, o Options) error {
	return o.post(ctx, "fleetaudit doctor: this webhook works.")
}

func (o Options) post(ctx context.Context, text string) error {
	hook, err := url.Parse(o.WebhookURL)
	if err != nil {
		return errors.New("chat.webhook_url is not a URL") // The parser's own error repeats it.
	}
	timeout := cmp.Or(o.Timeout, 30*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	if err := o.request(ctx, text); err != nil {
		// Only the text is kept: the error itself may hold the URL.
		return fmt.Errorf("chat webhook at %s: %s", hook.Host, digest.Clip(redact(cmp.Or(context.Cause(ctx), err).Error(), hook), 300))
	}
	return nil
}

func (o Options) request(ctx context.Context, text string) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{text})
	if err != nil {
		return err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, o.WebhookURL, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json; charset=UTF-8")
	backoff := cmp.Or(o.Backoff, time.Second)
	client := retryablehttp.NewClient()
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = 3, backoff, 8*backoff
	// Slack answers a wrong URL with a redirect to a page, which would pass for a delivery.
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	defer client.HTTPClient.CloseIdleConnections()
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 == 2 {
		return nil
	}
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status says enough without it.
	return fmt.Errorf("status %d %s", response.StatusCode, bytes.TrimSpace(reply))
}

// redact takes the URL's secret parts out of a server's reply: Slack's are in the path, Google Chat's in the query.
func redact(text string, hook *url.URL) string {
	const shortest = 6 // Less is a word such as "v1" or "key".
	separator := func(r rune) bool { return strings.ContainsRune("/?&=", r) }
	for part := range strings.FieldsFuncSeq(hook.RequestURI(), separator) {
		if len(part) >= shortest {
			plain, _ := url.QueryUnescape(part)
			text = strings.NewReplacer(part, "[secret]", cmp.Or(plain, part), "[secret]").Replace(text)
		}
	}
	return text
}
