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
	if command := f.RunbookOfKept(old); command != "" {
		fix.Notes = append(fix.Notes, "Run the script that the command prints with finish. That also deletes the move's snapshots.")
		fix.Commands = []string{command}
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

// RunbookOfKept returns the command that prints the script of the move that left a volume behind, or "" if that is not known.
func (f *Fixer) RunbookOfKept(old *record.Volume) string {
	parts, series := strings.Split(old.Move, "/"), f.planner.MovedTo(old)
	switch {
	case len(parts) != 3 || parts[0] != old.Namespace || series == "":
		return ""
	case parts[1] == "PersistentVolumeClaim":
		return f.Fleetaudit("runbook", "--claim", parts[0]+"/"+parts[2], "--to", series)
	}
	return f.Fleetaudit("runbook", "--workload", old.Move, "--to", series)
}
