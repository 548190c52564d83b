package archive

import (
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

func TestOnlyTheFirstReleaseLosesItsDataMoves(t *testing.T) {
	const findings = `"findings": [{"check": "disk-pool-incompatible", "fixes": [
		{"title": "Pin", "commands": ["kubectl patch statefulset pg"]},
		{"title": "Copy", "commands": ["gcloud compute disks create d-new --source-snapshot=d-move"]}]}]`
	for run, fixes := range map[string]int{`{"id": "first"}`: 1, `{"id": "later", "scope": {"key": "k"}}`: 2} {
		r, err := decode(strings.NewReader(`{"schema_version": 1, `+findings+`, "run": `+run+`}`), forHistory)
		if err != nil {
			t.Fatal(err)
		}
		if f := r.Findings[0]; len(f.Fixes) != fixes || f.Fixes[0].Title != "Pin" || !f.Exposes || !f.WorkloadsUnknown {
			t.Errorf("run %s: %+v", run, f)
		}
	}
}

func TestTheFirstReleasesInputIsInferred(t *testing.T) {
	const clusters = `"clusters": [{"cluster": "listed", "version": "1.34"}, {"cluster": "exported"}]`
	for asOf, want := range map[string]result.Input{"2026-12-02T00:00:01Z": result.Live, "2026-12-01T00:00:00Z": result.Snapshot} {
		run := `"run": {"id": "first", "started_at": "2026-12-02T00:00:00Z", "as_of": "` + asOf + `"}`
		r, err := decode(strings.NewReader(`{"schema_version": 1, `+run+`, `+clusters+`}`), forHistory)
		check(t, err)
		same(t, "the input", want, r.Run.Scope.Input)
		same(t, "pools unread", []bool{false, true}, []bool{r.Clusters[0].PoolsUnread, r.Clusters[1].PoolsUnread})
	}
}
