package fix

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// move returns the fix that gives the volume a type that the migration's target attaches. There is none when no type would do.
func (f *Fixer) move(m *migration.Migration, volume *record.Volume, outage bool) []result.Fix {
	if m == nil {
		return nil
	}
	// The runbook also changes a claim template, but not a pending claim.
	if len(m.Disks) == 0 || volume.Future && volume.Exists() {
		return f.reclass(m, volume)
	}
	key := moveKey{m, outage}
	if _, ok := f.moves[key]; !ok {
		f.moves[key] = f.moveData(m, outage)
	}
	if f.moves[key].Title == "" {
		return nil
	}
	return []result.Fix{f.moves[key]}
}

func (f *Fixer) moveData(m *migration.Migration, outage bool) result.Fix {
	var types []string
	for _, move := range m.Disks {
		if move.To.Type == "" {
			return result.Fix{}
		}
		if !slices.Contains(types, move.To.String()) {
			types = append(types, move.To.String())
		}
	}
	fix := result.Fix{Title: "Move the data to " + words.List(types), Notes: f.diskNotes(m.Disks)}
	if m.Started && outage {
		fix.Title = "End the outage: finish the move to " + words.List(types)
	} else if m.Started {
		fix.Title = "Finish the move to " + words.List(types)
	}
	// Beside a ComputeClass the new volumes' own node affinity does that.
	if !m.Pin.IsZero() && slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return w.ComputeClass == "" }) {
		fix.Title += ", and pin it to " + machines(m.Pin)
	}
	if m.Started {
		fix.Notes = append(fix.Notes, "Some of its volumes have moved already, and the old machines do not attach those.")
	}
	if f.cluster.UsersUnread() {
		fix.Notes = append(fix.Notes, "Not all workloads could be read. Stop any other that mounts the volume too.")
	}
	var op *operator.Operator
	if len(m.Workloads) > 0 {
		op = operator.Of(m.Workloads[0].Owner)
	}
	switch {
	case m.Blockers.ByHand():
		fix.Notes = append(fix.Notes, "No script can do this: "+words.List(m.Blockers.Reasons())+". "+
			"By hand: stop its pods, wait for the detach, "+
			"restore a new snapshot as a disk of the new type, and point the workload at that. Keep the old disk until you have checked the data.")
		return fix
	case m.Blockers.Firm():
		fix.Notes = append(fix.Notes, "There is no runbook for it as it is: "+strings.Join(m.Blockers.Reasons(), "; ")+".")
		return fix
	case op != nil && op.Move != "":
		fix.Title += ", the operator's way"
		fix.Notes = append(fix.Notes, fmt.Sprintf("Take a backup first. The command gives the patch for %s in %s.",
			op.ClassPath, operator.Name(m.Workloads[0].Owner)), op.Move)
	}
	fix.Commands = []string{f.Runbook(m)}
	return fix
}

// RunbookOfClaim returns the command that prints the script for one claim.
func (f *Fixer) RunbookOfClaim(claim *record.Volume, to string) string {
	return f.Fleetaudit("runbook", "--claim", claim.Namespace+"/"+claim.Name, "--to", to)
}

// Runbook returns the command that prints the script for a migration.
func (f *Fixer) Runbook(m *migration.Migration) string {
	if len(m.Disks) > 0 && m.ByClaim() {
		return f.RunbookOfClaim(m.Disks[0].Volume, m.To)
	}
	if f.namesakes == nil {
		f.namesakes = map[[2]string]map[string]bool{}
		for _, w := range f.cluster.Workloads {
			kind, name, _ := strings.Cut(w.String(), "/")
			if key := [2]string{w.Namespace, name}; f.namesakes[key] == nil {
				f.namesakes[key] = map[string]bool{kind: true}
			} else {
				f.namesakes[key][kind] = true
			}
		}
	}
	w := m.Workloads[0]
	_, name, _ := strings.Cut(w.String(), "/")
	if len(f.namesakes[[2]string{w.Namespace, name}]) > 1 {
		name = w.String()
	}
	return f.Fleetaudit("runbook", "--workload", w.Namespace+"/"+name, "--to", m.To)
}

// diskNotes says each way in which any of the new disks differs from the old.
func (f *Fixer) diskNotes(moves []migration.Conversion) []string {
	var notes []string
	first := func(test func(migration.Conversion) bool) (migration.Conversion, bool) {
		i := slices.IndexFunc(moves, test)
		return moves[max(i, 0)], i >= 0
	}
	if m, ok := first(func(m migration.Conversion) bool { return m.Slower }); ok {
		notes = append(notes, fmt.Sprintf("It will be slower: %d IOPS and %d MiB/s, not %d and %d.",
			m.To.IOPS, m.To.ThroughputMiB, m.From.IOPS, m.From.ThroughputMiB))
	}
	if m, ok := first(func(m migration.Conversion) bool { return m.To.SizeGiB > m.From.SizeGiB }); ok {
		notes = append(notes, fmt.Sprintf("The minimum size of %s is %d GiB, so the disk grows from %d GiB.", m.To.Type, m.To.SizeGiB, m.From.SizeGiB))
	}
	if _, ok := first(func(m migration.Conversion) bool { return m.To.Regional && !m.To.Persistent() }); ok {
		notes = append(notes, "A regional disk needs the high-availability type to stay in two zones.")
	}
	if _, ok := first(func(m migration.Conversion) bool { return slices.Contains(m.Volume.Modes, corev1.ReadOnlyMany) }); ok {
		notes = append(notes, "A disk that many nodes share read-only cannot become Hyperdisk Balanced.")
	}
	if m, ok := first(func(m migration.Conversion) bool { return m.Unknown }); ok {
		notes = append(notes, "The table does not say whether the new machines take "+m.To.Type+". Check that first.")
	}
	return notes
}

// Speed words a disk's settings.
func Speed(settings table.Speed) string {
	var figures []string
	if settings.IOPS > 0 {
		figures = append(figures, fmt.Sprintf("%d IOPS", settings.IOPS))
	}
	if settings.ThroughputMiB > 0 {
		figures = append(figures, fmt.Sprintf("%d MiB/s", settings.ThroughputMiB))
	}
	return words.List(figures)
}
