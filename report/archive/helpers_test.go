package archive

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
)

const token = "test-token"

// onEach runs a test on a folder and on a bucket.
func onEach(t *testing.T, test func(*testing.T, *Archive)) {
	t.Run("folder", func(t *testing.T) { test(t, inFolder(t)) })
	t.Run("bucket", func(t *testing.T) { test(t, inBucket(t, "gs://audits/nightly/", nil)) })
}

func inFolder(t testing.TB) *Archive { return open(t, filepath.Join(t.TempDir(), "out"), Options{}) }

// inBucket serves the bucket "audits" on loopback. Each request goes through intercept, if there is one.
func inBucket(t *testing.T, out string, intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) *Archive {
	front := httptest.NewUnstartedServer(nil)
	gcs, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, ExternalURL: "http://" + front.Listener.Addr().String()})
	check(t, err)
	gcs.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "audits"})
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer "+token {
			t.Errorf("%s %s has Authorization %q", r.Method, r.URL, got)
		}
		if intercept == nil {
			gcs.HTTPHandler().ServeHTTP(w, r)
			return
		}
		intercept(w, r, gcs.HTTPHandler())
	})
	front.Start()
	t.Cleanup(front.Close)
	return open(t, out, Options{Endpoint: front.URL, Tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), Backoff: time.Millisecond})
}

func open(t testing.TB, out string, o Options) *Archive {
	a, err := Open(t.Context(), out, o)
	check(t, err)
	t.Cleanup(func() { check(t, a.Close()) })
	return a
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// night returns the result of a run on a day in December, with one finding named after it.
func night(id string, day int, previous string) *result.Result {
	at := time.Date(2026, 12, day, 2, 0, 0, 0, time.UTC)
	return &result.Result{
		SchemaVersion: result.SchemaVersion,
		Run:           result.Run{ID: id, StartedAt: at, FinishedAt: at, AsOf: at, Complete: true, Previous: previous},
		Summary:       result.Summary{Projects: 1, Clusters: 1},
		Findings: []result.Finding{{
			ID: id, Check: "disk-pool-incompatible", Exposes: true, Severity: result.High, Status: result.New, Name: id, Summary: "Seen by " + id + ".",
			Fixes: []result.Fix{{Title: "Pin it", Commands: []string{"true"}, Patch: json.RawMessage(`{"spec":{}}`)}},
		}},
	}
}

func partial(id string, day int, previous, of string) *result.Result {
	r := night(id, day, previous)
	r.Run.Interrupts, r.Run.Complete = of, false
	return r
}

func deliver(t *testing.T, a *Archive, results ...*result.Result) {
	t.Helper()
	for _, r := range results {
		_, err := a.Store(t.Context(), r)
		check(t, err)
		check(t, a.Publish(t.Context(), report.Of(r)))
	}
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func into(s *string) func(io.Reader) error {
	return func(r io.Reader) error {
		data, err := io.ReadAll(r)
		*s = string(data)
		return err
	}
}

func put(t *testing.T, a *Archive, name, content string) {
	t.Helper()
	check(t, a.write(t.Context(), name, replace, text(content)))
}

func get(t *testing.T, a *Archive, name string) (content string) {
	t.Helper()
	check(t, a.read(t.Context(), name, into(&content)))
	return content
}

func asJSON(t *testing.T, r *result.Result) string {
	t.Helper()
	var out bytes.Buffer
	check(t, WriteJSON(&out, r))
	return out.String()
}

func baselineID(t *testing.T, a *Archive, runID string) string {
	t.Helper()
	r, err := a.Baseline(t.Context(), MainScope, runID)
	check(t, err)
	if r == nil {
		return ""
	}
	return r.Run.ID
}
