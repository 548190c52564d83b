package job

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/archive"
)

func TestMailLinksToTheReportOfItsOwnScope(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	bucket, err := archive.Open(t.Context(), "gs://acme/audit/", archive.Options{Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	j := &job{cfg: &config.Config{}, archive: bucket}
	for secondary, want := range map[bool]string{false: "report.html", true: "scopes/live-1/report.html"} {
		got := j.links(result.Run{Scope: result.Scope{Key: "live-1", Secondary: secondary}}).Report
		if want = "https://storage.cloud.google.com/acme/audit/" + want; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
