package warehouse

import (
	"iter"
	"reflect"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

type table struct {
	name, doc  string
	clustering []string
	schema     bigquery.Schema
	rows       func(*result.Result) iter.Seq[any]
}

var (
	runs = newTable("runs", "One row for each run, loaded after all its other rows.",
		runRows, "run_id")
	nodeIdentities = newTable("node_identities", "The Google service accounts that each node's pods can act as, for each run. Sensitive.",
		nodeIdentityRows, "run_id", "project", "cluster")

	tables = []table{
		runs,
		newTable("findings", "Each run's open, suppressed, resolved and gone findings.",
			findingRows, "run_id", "state", "project", "cluster"),
		newTable("coverage", "What each run read, failed to read or skipped.",
			coverageRows, "run_id", "status", "project", "cluster"),
		newTable("volumes", "The volumes that each run audited.",
			volumeRows, "run_id", "project", "cluster", "disk_type"),
		newTable("node_pools", "The node pools that each run audited.",
			nodePoolRows, "run_id", "project", "cluster", "machine_series"),
		newTable("readiness", "How much of the fleet could move to each newer machine series, for each run.",
			readinessRows, "run_id", "series"),
		newTable("progress", "The migration's volumes and GiB by namespace and stage, for each run with a target.",
			progressRows, "run_id", "project", "cluster", "namespace"),
		nodeIdentities,
	}
)

func newTable[Row any](name, doc string, rows func(source) iter.Seq[Row], clustering ...string) table {
	return table{name, doc, clustering, schemaOf(reflect.TypeFor[Row]()), func(r *result.Result) iter.Seq[any] {
		return func(yield func(any) bool) {
			rows(newSource(r))(func(row Row) bool { return yield(row) })
		}
	}}
}

func (t table) empty(r *result.Result) bool {
	for range t.rows(r) {
		return false
	}
	return true
}

// tablesFor leaves out node_identities unless the result has any, since users opt in to it.
func tablesFor(r *result.Result) []table {
	return slices.DeleteFunc(slices.Clone(tables), func(t table) bool { return t.name == nodeIdentities.name && t.empty(r) })
}
