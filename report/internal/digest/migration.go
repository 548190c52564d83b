package digest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Sized writes "12 volumes (1,200 GiB)".
func Sized(c result.Count) string { return Count(c.Volumes, "volume") + " (" + Number(c.GiB) + " GiB)" }

// USD writes a price.
func USD(usd float64) string {
	_, price := prices(0, usd, usd)
	return price + " USD"
}

// prices writes a price today, and afterwards as a range if there is a lower end. All have cents, or none has.
func prices(from, least, to float64) (today, after string) {
	write := func(usd float64) string {
		if max(from, to) >= 100 {
			return Number(int64(math.Round(usd)))
		}
		return fmt.Sprintf("%.2f", usd)
	}
	if after = write(to); least > 0 && write(least) != after {
		after = write(least) + " to " + after
	}
	return write(from), after
}

// unfinished reports whether the run has a target that not every volume is known to have reached.
func (d *Digest) unfinished() bool {
	return d.Progress != nil && d.Progress.VolumesLeft+d.Progress.Unknown.Volumes > 0
}

// left is the verdict's word on the migration. A pinned volume is safe, but has not moved.
func (d *Digest) left() string {
	if !d.unfinished() {
		return ""
	}
	p := d.Progress
	left := Count(p.VolumesLeft, "volume") + " left to move to " + Clip(p.Target, 80)
	if detail := Join(", ", tally(p.Pinned.Volumes, "pinned for now"), tally(p.Unknown.Volumes, "more not judged")); detail != "" {
		left += " (" + detail + ")"
	}
	return left
}

// MigrationTitle heads the migration's section. It is empty when the run has no target, and a plan moves no volume.
func (d *Digest) MigrationTitle() string {
	switch {
	case d.Progress != nil:
		return "Migration to " + d.Progress.Target
	case len(d.Migrations) > 0:
		return "Volumes to migrate"
	}
	return ""
}

// Migration says in sentences how far the migration is and, unless the programme does, what the rest costs.
func (d *Digest) Migration() []string {
	if programmeOf(d.Result) != nil {
		return d.ProgressLines()
	}
	return append(d.ProgressLines(), d.Cost()...)
}

// ProgressLines says in sentences how far the migration is.
func (d *Digest) ProgressLines() []string {
	p := d.Progress
	if p == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("%s of %s moved or need no move; %s left, with %s GiB.", Number(p.VolumesDone),
		Count(p.VolumesDone+p.VolumesLeft+p.Unknown.Volumes, "volume"), Number(p.VolumesLeft), Number(p.GiBLeft))}
	add := func(format string, count result.Count) {
		if count.Volumes > 0 {
			lines = append(lines, fmt.Sprintf(format, Sized(count)))
		}
	}
	add("At risk today, so pin or move these first: %s.", d.threatened())
	add("Pinned, so safe for now but still to move: %s.", p.Pinned)
	add("Moved, with the old disk still kept and paid for: %s.", p.Moved)
	add("Left out, since no claim keeps data there: %s that the new machines cannot attach. "+
		"These are released volumes, and pending or ephemeral claims.", d.withoutData())
	return lines
}

// Cost says in sentences what the disks that are left cost, for a report that does not show the programme.
func (d *Digest) Cost() []string {
	t := d.MigrationTotals
	if t == nil || t.Volumes == 0 {
		return nil
	}
	cost := "To move: " + Sized(t.Count) + "."
	if t.Unpriced < t.Volumes {
		today, after := prices(t.FromUSDMonth, t.LeastUSDMonth, t.ToUSDMonth)
		cost += fmt.Sprintf(" List price a month: %s USD today, %s USD after (%s, %s).", today, after, t.PriceRegion, t.PriceDate)
	}
	if t.Unpriced > 0 {
		cost += " No price for " + Count(t.Unpriced, "volume") + "."
	}
	return append([]string{cost}, speedNotes(t.Total)...)
}

// threatened counts the volumes left to move that can land where they do not attach.
func (d *Digest) threatened() (count result.Count) {
	for _, v := range Pointers(d.Volumes) {
		if v.Stage == result.StageAtRisk && (v.Verdict == result.VolumeAtRisk || v.Verdict == result.VolumeBroken) {
			count.Add(v.SizeGiB)
		}
	}
	return count
}

// withoutData counts the volumes that Readiness calls blocked on the target, and that have nothing to move.
func (d *Digest) withoutData() (count result.Count) {
	series, _, _ := strings.Cut(d.Progress.Target, "-")
	for _, v := range Pointers(d.Volumes) {
		if v.Stage == "" && 0 < v.NotReady && v.NotReady <= len(d.NotReady) && slices.Contains(d.NotReady[v.NotReady-1].Blocked, series) {
			count.Add(v.SizeGiB)
		}
	}
	return count
}

// Stage is one step of the migration, with the volumes that are there.
type Stage struct {
	ID    result.Stage
	Title string
	result.Count
}

// StagesOf lists the stages in order. The titles say only what holds for every volume in a stage: no pool may threaten
// one that is at-risk, and one that is cleaned-up may have had the new type from the start.
func StagesOf(s result.Stages) []Stage {
	return []Stage{
		{result.StageAtRisk, "To move", s.AtRisk}, {result.StagePinned, "Pinned", s.Pinned}, {result.StageMoved, "Moved", s.Moved},
		{result.StageCleanedUp, "Compatible", s.CleanedUp}, {result.StageUnknown, "Unknown", s.Unknown},
	}
}

// MigrationRow is the migration in one cluster or namespace.
type MigrationRow struct {
	Name string
	// Stages is zero in a plan.
	result.Stages
	// Left adds up the volumes that must still move.
	Left result.Total
}

// Price reads "120 → 95.00 USD". It is empty when no volume has one.
func (r *MigrationRow) Price() string {
	if r.Left.Unpriced == r.Left.Volumes {
		return ""
	}
	return priceChange(true, r.Left.FromUSDMonth, r.Left.LeastUSDMonth, r.Left.ToUSDMonth) + " USD"
}

// MigrationByCluster has a row for each cluster, the most GiB left first.
func (d *Digest) MigrationByCluster() []*MigrationRow {
	return d.migrationBy(func(place result.Place, _ string) string { return Place(place) })
}

// MigrationByNamespace has a row for each namespace, whatever its clusters, the most GiB left first.
func (d *Digest) MigrationByNamespace() []*MigrationRow {
	return d.migrationBy(func(_ result.Place, namespace string) string { return cmp.Or(namespace, "(none)") })
}

func (d *Digest) migrationBy(name func(result.Place, string) string) []*MigrationRow {
	var rows []*MigrationRow
	index := map[string]*MigrationRow{}
	row := func(name string) *MigrationRow {
		if index[name] == nil {
			index[name] = &MigrationRow{Name: name}
			rows = append(rows, index[name])
		}
		return index[name]
	}
	for i := range d.Volumes {
		if v := &d.Volumes[i]; v.Stage != "" {
			row(name(v.Place, v.Namespace)).Add(*v)
		}
	}
	for _, m := range d.Migrations {
		row(name(m.Place, m.Namespace)).Left.Add(m)
	}
	slices.SortStableFunc(rows, func(a, b *MigrationRow) int { return cmp.Compare(b.Left.GiB, a.Left.GiB) })
	return rows
}

// DiskChange says what a volume is today, and what it becomes.
func DiskChange(m *result.Migration) string {
	change := Join(" → ", diskWords(m.From), diskWords(m.To))
	if m.To.Basis == result.Measured {
		change += ", sized from its peak"
	}
	if m.Slower {
		change += " (slower)"
	}
	return change
}

// diskWords describes a disk as "pd-ssd, 200 GiB, 12,000 IOPS, 336 MiB/s, 34.00 USD a month".
func diskWords(disk result.Disk) string {
	if disk.DiskType == "" {
		return ""
	}
	var price string
	if disk.USDMonth > 0 {
		_, price = prices(0, disk.LeastUSDMonth(), disk.USDMonth)
		price += " USD a month"
	}
	return Join(", ", disk.DiskType, tally(int(disk.SizeGiB), "GiB"), tally(int(disk.IOPS), "IOPS"), tally(int(disk.ThroughputMiB), "MiB/s"), price)
}

// WorkloadMigration is a workload's volumes that must change type. An idle claim is one of its own.
type WorkloadMigration struct {
	result.Place
	Title   string
	Volumes []*result.Migration
}

// MigrationByWorkload keeps the result's order.
func (d *Digest) MigrationByWorkload() []*WorkloadMigration {
	workloads := Group(Pointers(d.Migrations), func(m *result.Migration) result.Resource {
		return result.Resource{Place: m.Place, Namespace: m.Namespace, Name: cmp.Or(m.Workload, m.Claim, m.PersistentVolume)}
	})
	return Each(workloads, func(volumes []*result.Migration) *WorkloadMigration {
		first := volumes[0]
		return &WorkloadMigration{Place: first.Place, Volumes: volumes, Title: Workload(&result.Finding{
			Kind: "Claim", Namespace: first.Namespace, Name: cmp.Or(first.Claim, first.PersistentVolume), Workload: first.Workload,
		})}
	})
}

// Lines says what stands in the move's way, and what each of its volumes becomes.
func (m *WorkloadMigration) Lines() []string {
	var lines []string
	for _, volume := range m.Volumes {
		lines = append(lines, volume.Blockers...)
	}
	for _, same := range Group(m.Volumes, func(v *result.Migration) [2]result.Disk { return [2]result.Disk{v.From, v.To} }) {
		names := Distinct(same, func(v *result.Migration) string { return cmp.Or(v.Claim, v.PersistentVolume) })
		slices.Sort(names)
		lines = append(lines, Some(names, namedVolumes)+": "+DiskChange(same[0]))
	}
	return Distinct(lines, func(line string) string { return line })
}

// Runbooks returns the command that prints the move's script, or one for each claim where claims move singly, as a hub's do.
func (m *WorkloadMigration) Runbooks() []string {
	return Distinct(m.Volumes, func(v *result.Migration) string { return v.Runbook })
}

// ProgressTrend returns the runs of the trend that had this run's target.
func (d *Digest) ProgressTrend() []result.TrendPoint {
	return slices.DeleteFunc(slices.Clone(d.Trend), func(p result.TrendPoint) bool {
		return p.Progress == nil || d.Progress == nil || p.Progress.Target != d.Progress.Target
	})
}
