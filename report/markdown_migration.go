package report

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

const (
	// migrationRows bounds the migration's tables by cluster and by namespace.
	migrationRows = 15
	// listedMoves is the most workloads whose moves are listed. A fleet's are on the page and in result.json.
	listedMoves = 25
)

func (m markdown) migration() {
	if m.MigrationTitle() == "" {
		return
	}
	m.heading(2, m.MigrationTitle())
	m.list(m.Migration(), listEntries)
	if m.Progress != nil {
		m.programme(3)
		m.heading(3, "Progress")
		m.migrationTable("Cluster", m.MigrationByCluster())
		m.migrationTable("Namespace", m.MigrationByNamespace())
	}
	m.progressOverTime()
	moves := m.MigrationByWorkload()
	if len(moves) > listedMoves {
		m.block("result.json has each volume's new disk, price and runbook command, under `migrations`. So has the report of one cluster.")
		return
	}
	for _, move := range moves {
		m.move(move)
	}
}

func stageCells(stages result.Stages) []string {
	return digest.Each(digest.StagesOf(stages), func(s digest.Stage) string {
		if s.Volumes == 0 {
			return "0"
		}
		return digest.Number(s.Volumes) + " (" + digest.Number(s.GiB) + " GiB)"
	})
}

func stageTitles() []string {
	return digest.Each(digest.StagesOf(result.Stages{}), func(s digest.Stage) string { return s.Title })
}

func (m markdown) migrationTable(by string, all []*digest.MigrationRow) {
	shown, more := digest.First(all, migrationRows)
	if len(shown) == 0 {
		return
	}
	header := stageTitles()
	m.table("l"+strings.Repeat("r", len(header)+1), slices.Concat([]string{by}, header, []string{"A month, today → after"}),
		digest.Each(shown, func(row *digest.MigrationRow) []string {
			return slices.Concat([]string{row.Name}, stageCells(row.Stages), []string{row.Price()})
		}))
	m.more(more)
}

// progressRuns is how many runs of the trend the table shows, evenly spread.
const progressRuns = 8

func (m markdown) progressOverTime() {
	points := m.ProgressTrend()
	if len(points) < 2 {
		return
	}
	var rows [][]string
	n := min(len(points), progressRuns)
	for i := range n {
		point := points[i*(len(points)-1)/(n-1)]
		rows = append(rows, append([]string{digest.Day(point.At)}, stageCells(point.Progress.Stages)...))
	}
	m.table("lrrrrr", append([]string{"Run"}, stageTitles()...), rows)
}

func (m markdown) move(move *digest.WorkloadMigration) {
	m.heading(3, "Move "+move.Title+" · "+digest.Place(move.Place))
	m.list(move.Lines(), entryLines)
	runbooks, more := digest.First(move.Runbooks(), textDetails)
	if len(runbooks) > 0 {
		m.block(fence("sh", strings.Join(runbooks, "\n")))
	}
	m.more(more)
}
