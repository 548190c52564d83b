package warehouse

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
)

//go:embed views/*.sql
var viewFiles embed.FS

// view is a view whose query is in views/NAME.sql.
type view struct{ name, doc string }

const currentFindings = "current_findings"

// views lists each view after those that it reads.
var views = []view{
	{"counted_runs", "The whole runs of the last 400 days. An interrupted run counts until its full result arrives."},
	{"latest_run", "The run that stands for the fleet: the latest of the last 35 days, a narrowed one only if there is no other."},
	{currentFindings, "The open findings of the latest run."},
	{"current_volumes", "The volumes of the latest run."},
	{"current_node_pools", "The node pools of the latest run."},
	{"coverage_gaps", "What the latest run left unchecked, and how to fix it."},
	{"readiness_by_series", "How much of the fleet could move to each newer machine series, by the latest run."},
	{"daily_trend", "The fleet's counts at the end of each day (UTC) that had a run."},
	{"current_progress", "The migration's volumes and GiB by namespace and stage, in the latest run."},
	{"daily_progress", "The migration's volumes and GiB by namespace and stage, at the end of each day (UTC) that had a run."},
	{"finding_lifetimes", "One row for each time that a finding appeared, with when it ended."},
}

func (v view) query(dataset string) (string, error) {
	since := func(days int) func() string {
		// A constant bound is what lets BigQuery prune partitions.
		return func() string { return fmt.Sprintf("TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL %d DAY)", days) }
	}
	parsed, err := template.New(v.name+".sql").Funcs(template.FuncMap{
		"table":        func(name string) string { return "`" + dataset + "." + name + "`" },
		"columns":      columnList,
		"recently":     since(35),
		"historyStart": since(400),
	}).ParseFS(viewFiles, "views/"+v.name+".sql")
	if err != nil {
		return "", err
	}
	var query strings.Builder
	err = parsed.Execute(&query, nil)
	return strings.TrimSpace(query.String()), err
}

// columnList spells out a table's columns. A view's schema is fixed when it is saved,
// so with * a new column would not reach the dashboards.
func columnList(alias, name string) (string, error) {
	i := slices.IndexFunc(tables, func(t table) bool { return t.name == name })
	if i < 0 {
		return "", fmt.Errorf("no table %s", name)
	}
	var names []string
	for _, column := range tables[i].schema {
		names = append(names, alias+"."+column.Name)
	}
	return strings.Join(names, ", "), nil
}
