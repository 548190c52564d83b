package audit_test

import (
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// The release that wrote the file also gave these findings, with these ids. Never regenerate it.
func TestRecordsOfVersion1GiveTheSameFindings(t *testing.T) {
	part, err := os.Open("testdata/records-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer part.Close()
	records := newWorld().auditor(t).Begin(audit.View{})
	if err := records.Merge(part); err != nil {
		t.Fatal(err)
	}
	r := records.Conclude().Result
	got := map[string]string{}
	for _, f := range r.Findings {
		got[f.ID] = f.Check + " " + f.Name
	}
	if diff := cmp.Diff(map[string]string{
		"99031c988aaaa6b19404": "disk-missing far",
		"5e6022cf3b6ff459ebb1": "claim-unprovisionable shared",
		"904f76b85a3d359ade72": "claim-unprovisionable small",
		"34bd7c98ec79cb9a7ea5": "volume-stranded far",
		"b742e5565515c4ae9c08": "disk-pool-incompatible data-pg-0",
	}, got); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	notRun := func(row result.Coverage) bool { return row.Source == "check/volume-contended" && row.Gap }
	if !r.Run.Complete || !slices.ContainsFunc(r.Coverage, notRun) {
		t.Errorf("coverage = %+v, want a complete run with a gap for each later check", r.Coverage)
	}
}
