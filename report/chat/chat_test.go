package chat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/report/archive"
	"github.com/fleetaudit/fleetaudit/report/news"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

const secretPath = "/services/T0001/hunter2-path?key=hunter2%3Dkey"

// hook is a webhook on loopback. Its faults answer the first requests.
type hook struct {
	mu     sync.Mutex
	faults []http.HandlerFunc
	texts  []string
}

func start(t *testing.T, faults ...http.HandlerFunc) (*hook, Options) {
	h := &hook{faults: faults}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		var message struct{ Text string }
		switch {
		case len(h.faults) > 0:
			h.faults[0](w, r)
			h.faults = h.faults[1:]
		case r.Method != http.MethodPost || r.RequestURI != secretPath || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"),
			json.Unmarshal(body, &message) != nil, len(message.Text) > 32_000:
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		default:
			h.texts = append(h.texts, message.Text)
		}
	}))
	t.Cleanup(server.Close)
	return h, Options{WebhookURL: server.URL + secretPath, Backoff: time.Millisecond}
}

func (h *hook) want(t *testing.T, err error, messages int) []string {
	t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || len(h.texts) != messages {
		t.Fatalf("got error %v and %q, want %d messages", err, h.texts, messages)
	}
	return h.texts
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no "+r.RequestURI+" "+r.URL.Query().Get("key"), code)
	}
}

func TestMessageHoldsVerdictOutagesAndNews(t *testing.T) {
	h, o := start(t, status(http.StatusTooManyRequests), status(http.StatusServiceUnavailable))
	o.Links = news.Links{Report: "https://example.com/report.html"}
	text := h.want(t, Send(t.Context(), o, sample.Night(), nil), 1)[0]
	rest := text
	for _, want := range []string{"*fleetaudit: 1 workload broken now", "*Broken now*", "orders/pg", "shop-prod/us-central1/storefront",
		"*New or worse*", "streams/kafka", "*Resolved*", "orders/redis", "<https://example.com/report.html|Full report>"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "search/index") || strings.Count(text, "StatefulSet orders/pg") != 1 {
		t.Errorf("it holds what is no news, or the outage twice:\n%s", text)
	}
}

func TestTenantsTextPingsNobodyAndFits(t *testing.T) {
	h, o := start(t)
	r := sample.Clean()
	for i := range 60 {
		f := sample.Finding(sample.Shop, "a", fmt.Sprint("db", i))
		f.BrokenNow = i%2 == 0
		r.Findings, r.Resolved = append(r.Findings, f), append(r.Resolved, sample.Finding(sample.Shop, "b", f.Name))
	}
	r = sample.Surround(r, "\n<!channel> <users/all> @here <https://example.com|x> *", strings.Repeat("💾", 500))
	text := h.want(t, Send(t.Context(), o, r, nil), 1)[0]
	if strings.ContainsAny(text, "<>@") || strings.Contains(text, "://") || strings.Count(text, "*") != 8 || !strings.Contains(text, "and 24 more") {
		t.Errorf("got:\n%s", text)
	}
}

func TestURLReachesNoError(t *testing.T) {
	for want, fault := range map[string]http.HandlerFunc{
		"status 404":       status(http.StatusNotFound),
		"status 500":       status(http.StatusInternalServerError),
		"status 302":       func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) },
		"no answer within": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"EOF":              func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, o := start(t, fault, fault, fault, fault)
		if want == "no answer within" {
			o.Timeout = 50 * time.Millisecond
		}
		if err := Check(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

func TestNewsWaitsForTheWebhook(t *testing.T) {
	h, o := start(t, status(http.StatusForbidden))
	o.OnChange = true
	store, err := archive.Open(t.Context(), t.TempDir(), archive.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := sample.Clean()
	r.Run.Scope.Key = "fleet"
	r.Findings = append(r.Findings, sample.Finding(sample.Shop, "orders", "pg"))
	if err := Send(t.Context(), o, r, store.State(r.Run)); err == nil {
		t.Fatal("a refusal passed for a delivery")
	}
	r.Findings[0] = sample.Ongoing(r.Findings[0])
	for _, r.Run.ID = range []string{"night-3", "night-3", "night-4"} {
		if text := h.want(t, Send(t.Context(), o, r, store.State(r.Run)), 1)[0]; !strings.Contains(text, "*New or worse*\n• StatefulSet orders/pg") {
			t.Errorf("got:\n%s", text)
		}
	}
}
