package fix

import "github.com/fleetaudit/fleetaudit/internal/result"

// Fleetaudit is the Writer's, and has a runbook size its disks as this run does.
func (f *Fixer) Fleetaudit(command string, args ...string) string {
	if asked := f.cluster.Judge.Performance; command == "runbook" && (asked == result.Match || asked == result.Baseline) {
		args = append(args, "--performance", string(asked))
	}
	return f.Writer.Fleetaudit(command, args...)
}
