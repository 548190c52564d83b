package archive

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestADownloadThatBreaksOffGoesOn(t *testing.T) {
	var breaks atomic.Int32
	a := inBucket(t, "gs://audits", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet || breaks.Add(1) > 2 {
			next.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/3])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	content := strings.Repeat("0123456789", 10_000)
	put(t, a, "report.md", content)
	if got := get(t, a, "report.md"); got != content || breaks.Load() != 3 {
		t.Errorf("got %d of %d bytes in %d requests", len(got), len(content), breaks.Load())
	}
}
