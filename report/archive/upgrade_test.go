package archive

import (
	"strings"
	"testing"
)

func TestOnlyTheFirstReleaseLosesItsDataMoves(t *testing.T) {
	const findings = `"findings": [{"check": "disk-pool-incompatible", "fixes": [
		{"title": "Pin", "commands": ["kubectl patch statefulset pg"]},
		{"title": "Copy", "commands": ["gcloud compute disks create d-new --source-snapshot=d-move"]}]}]`
	for run, fixes := range map[string]int{`{"id": "first"}`: 1, `{"id": "later", "scope": {"key": "k"}}`: 2} {
		r, err := decode(strings.NewReader(`{"schema_version": 1, `+findings+`, "run": `+run+`}`), selection{forHistory: true})
		if err != nil {
			t.Fatal(err)
		}
		if f := r.Findings[0]; len(f.Fixes) != fixes || f.Fixes[0].Title != "Pin" || !f.Exposes || !f.WorkloadsUnknown {
			t.Errorf("run %s: %+v", run, f)
		}
	}
}
