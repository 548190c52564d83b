package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Finish returns the fix that deletes a disk that was kept for a rollback.
func (f *Fixer) Finish(old *record.Volume) result.Fix {
	fix := result.Fix{
		Title: "Delete the old disk, once you have checked the data on the new one",
		Notes: []string{"After that there is no rollback."},
	}
	parts := strings.Split(old.Move, "/")
	if series := f.planner.MovedTo(old); len(parts) == 3 && parts[0] == old.Namespace && series != "" {
		subject := []string{"--workload", old.Move}
		if parts[1] == "PersistentVolumeClaim" {
			subject = []string{"--claim", parts[0] + "/" + parts[2]}
		}
		fix.Notes = append(fix.Notes, "Run the script that the command prints with finish. That also deletes the move's snapshots.")
		fix.Commands = []string{f.Fleetaudit("runbook", append(subject, "--to", series)...)}
		return fix
	}
	fix.Commands = []string{f.Kubectl("", "delete", "pv", shell.Name(old.PV))}
	if old.Source == record.FromDisk {
		// Another volume may name the same disk, so a snapshot is kept.
		snapshot := shell.Snapshot(shell.Suffixed(old.Ref.Name, "last"), old.Ref, cmp.Or(old.Extras, &record.Extras{}).KMSKey)
		fix.Commands = slices.Insert(fix.Commands, 0, snapshot+" && "+shell.Compute("disks delete", old.Ref))
	}
	return fix
}
