package digest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

func TestProgressAccountsForEveryVolumeThatReadinessBlocks(t *testing.T) {
	r := &result.Result{NotReady: []result.NotReady{{Blocked: []string{"n4"}}}, Volumes: []result.Volume{
		{SizeGiB: 1, NotReady: 1, Stage: result.StageAtRisk, Verdict: result.VolumeAtRisk},
		{SizeGiB: 2, NotReady: 1, Stage: result.StageAtRisk, Verdict: result.VolumeOK},
		{SizeGiB: 4, NotReady: 1, Verdict: result.VolumeUnused},
		{SizeGiB: 8, Stage: result.StageCleanedUp, Verdict: result.VolumeOK},
	}}
	r.Progress = result.ProgressOf("n4-standard-4", r.Volumes)
	if diff := cmp.Diff([]string{
		"1 of 3 volumes moved or need no move; 2 left, with 3 GiB.",
		"At risk today, so pin or move these first: 1 volume (1 GiB).",
		"Left out, since no claim keeps data there: 1 volume (4 GiB) that the new machines cannot attach. " +
			"These are released volumes, and pending or ephemeral claims.",
	}, digest.Of(r).Migration()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
