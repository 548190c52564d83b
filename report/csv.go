package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

type csvColumn struct {
	name  string
	value func(*result.Migration) string
}

func textColumn(name string, value func(*result.Migration) string) csvColumn {
	return csvColumn{name, func(m *result.Migration) string { return spreadsheetText(value(m)) }}
}

func numberColumn[N int | int64](name string, value func(*result.Migration) N) csvColumn {
	return csvColumn{name, func(m *result.Migration) string { return strconv.FormatInt(int64(value(m)), 10) }}
}

// priceColumn is empty for a volume that lacks either price, which the totals leave out too.
func priceColumn(name string, value func(*result.Migration) float64) csvColumn {
	return csvColumn{name, func(m *result.Migration) string {
		if !m.Priced() {
			return ""
		}
		return strconv.FormatFloat(value(m), 'f', 2, 64)
	}}
}

func csvColumns(incomplete string) []csvColumn {
	return []csvColumn{
		textColumn("wave", func(m *result.Migration) string { return m.Wave }),
		textColumn("team", func(m *result.Migration) string { return m.Team }),
		textColumn("project", func(m *result.Migration) string { return m.Project }),
		textColumn("location", func(m *result.Migration) string { return m.Location }),
		textColumn("cluster", func(m *result.Migration) string { return m.Cluster }),
		textColumn("namespace", func(m *result.Migration) string { return m.Namespace }),
		textColumn("workload", func(m *result.Migration) string { return m.Workload }),
		textColumn("claim", func(m *result.Migration) string { return m.Claim }),
		numberColumn("gib", func(m *result.Migration) int64 { return m.From.SizeGiB }),
		textColumn("from_type", func(m *result.Migration) string { return m.From.DiskType }),
		textColumn("to_type", func(m *result.Migration) string { return m.To.DiskType }),
		numberColumn("to_iops", func(m *result.Migration) int64 { return m.To.IOPS }),
		numberColumn("to_throughput_mib", func(m *result.Migration) int64 { return m.To.ThroughputMiB }),
		textColumn("basis", func(m *result.Migration) string { return string(m.To.Basis) }),
		textColumn("slower", func(m *result.Migration) string { return strconv.FormatBool(m.Slower) }),
		priceColumn("from_usd_month", func(m *result.Migration) float64 { return m.From.USDMonth }),
		priceColumn("to_usd_month", func(m *result.Migration) float64 { return m.To.USDMonth }),
		priceColumn("least_usd_month", func(m *result.Migration) float64 { return m.To.LeastUSDMonth() }),
		priceColumn("baseline_usd_month", func(m *result.Migration) float64 { return m.To.BaselineUSDMonth }),
		numberColumn("restarts", func(m *result.Migration) int { return m.Restarts }),
		numberColumn("workloads_down", func(m *result.Migration) int { return m.Down }),
		numberColumn("manual_procedures", func(m *result.Migration) int { return m.Manual }),
		textColumn("incomplete", func(*result.Migration) string { return incomplete }),
		textColumn("notes", func(m *result.Migration) string { return strings.Join(m.Blockers, ". ") }),
		textColumn("runbook", func(m *result.Migration) string { return m.Runbook }),
	}
}

// CSV writes a row for each volume that must move, in the order of the waves.
// Every row also says what the plan could not read or judge, so that no filter or sort hides it.
func CSV(w io.Writer, r *Report) error {
	order, moves := digest.ClusterOrder(r.Result), digest.Pointers(r.Migrations)
	slices.SortStableFunc(moves, func(a, b *result.Migration) int { return cmp.Compare(order[a.Place], order[b.Place]) })
	incomplete := r.Incomplete()
	if incomplete != "" && len(moves) == 0 { // A header alone would say that nothing must move.
		moves = []*result.Migration{{}}
	}
	columns := csvColumns(incomplete)
	out := csv.NewWriter(w)
	_ = out.Write(digest.Each(columns, func(c csvColumn) string { return c.name })) // The writer keeps its first error.
	for _, m := range moves {
		_ = out.Write(digest.Each(columns, func(c csvColumn) string { return c.value(m) }))
	}
	out.Flush()
	return out.Error()
}

// spreadsheetText keeps a spreadsheet from taking text for a formula, also where it splits cells at semicolons.
func spreadsheetText(text string) string {
	parts := strings.Split(digest.Line(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
