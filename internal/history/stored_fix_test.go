package history

import (
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

func TestAStoredDataMoveIsNotCarriedOver(t *testing.T) {
	a := &archive{scope: map[string]*result.Result{}}
	first := night{day: 1, listed: "a", found: "a", severity: result.High}.run(a)
	first.Findings[0].Fixes = []result.Fix{
		{Title: "Pin", Commands: []string{"kubectl patch statefulset pg"}},
		{Title: "Move the data", Commands: []string{"gcloud compute disks create d-new --source-snapshot=d-move"}},
	}
	carried := night{day: 2, listed: "a", unread: "a"}.run(a).Findings
	if len(carried) != 1 || len(carried[0].Fixes) != 1 || carried[0].Fixes[0].Title != "Pin" {
		t.Errorf("carried over: %+v", carried)
	}
}
