package warehouse

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

// Users' queries rely on every line of the file: add to it, and never change or remove one.
func TestColumnsAreOnlyAdded(t *testing.T) {
	var columns []string
	var list func(prefix string, schema bigquery.Schema)
	list = func(prefix string, schema bigquery.Schema) {
		for _, column := range schema {
			name := prefix + "." + column.Name
			columns = append(columns, name+" "+typeName(column))
			if column.Description == "" {
				t.Errorf("%s has no description", name)
			}
			list(name, column.Schema)
		}
	}
	for _, table := range tables {
		list(table.name, table.schema)
	}
	for _, v := range views {
		columns = append(columns, v.name+" VIEW")
	}
	file, err := os.ReadFile("testdata/columns.txt")
	check(t, err)
	promised := strings.Split(strings.TrimSpace(string(file)), "\n")
	for _, line := range promised {
		if !slices.Contains(columns, line) {
			t.Errorf("removed or retyped: %s", line)
		}
	}
	for _, line := range columns {
		if !slices.Contains(promised, line) {
			t.Errorf("add to testdata/columns.txt: %s", line)
		}
	}
}

func TestTablesArePartitionedClusteredAndDescribed(t *testing.T) {
	server, o := start(t)
	check(t, Publish(t.Context(), o, monday()))
	for _, table := range tables {
		got := server.Table(table.name)
		if got.TimePartitioning == nil || got.TimePartitioning.Field != "run_time" || got.Clustering == nil || got.Description == "" {
			t.Errorf("%s: %+v", table.name, got)
		}
	}
}

func create(t *testing.T, o Options, name string, metadata *bigquery.TableMetadata) {
	t.Helper()
	check(t, with(t.Context(), o, func(w *warehouse) error { return w.dataset.Table(name).Create(t.Context(), metadata) }))
}

func TestOlderTablesAndViewsAreUpgraded(t *testing.T) {
	server, o := start(t)
	create(t, o, "findings", &bigquery.TableMetadata{Schema: bigquery.Schema{
		{Name: "ticket", Type: "STRING", Description: "Added by a user."},
		{Name: "RUN_ID", Type: "STRING", Required: true},
		{Name: "fixes", Type: "RECORD", Repeated: true, Schema: bigquery.Schema{{Name: "title", Type: "STRING"}, {Name: "approved", Type: "BOOLEAN"}}},
	}})
	create(t, o, currentFindings, &bigquery.TableMetadata{ViewQuery: "SELECT 1 AS old"})

	// Another publisher gets in between this one's read of the table and its update.
	var first sync.Once
	server.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		if r.Method == "tables.patch" {
			first.Do(func() {
				server.SetFault(nil)
				if err := Check(t.Context(), o); err != nil {
					t.Error(err)
				}
			})
		}
		return bqdouble.Fault{}
	})
	check(t, Publish(t.Context(), o, monday()))

	rowsInEachTable(t, server, 1)
	same(t, "updates, the refused one included", 2, count(server, "tables.patch", "findings"))
	columns := server.Table("findings").Schema.Fields
	same(t, "the user's columns", []string{"Added by a user.", "approved"}, []string{columns[0].Description, columns[2].Fields[1].Name})
	if query := server.Table(currentFindings).View.Query; !strings.Contains(query, "`ops-prod.audit.findings`") {
		t.Errorf("the view is still %s", query)
	}
}

func TestWhatIsInTheWayIsNamedAndKept(t *testing.T) {
	table := &bigquery.TableMetadata{Schema: bigquery.Schema{{Name: "size_gib", Type: "STRING"}}}
	for _, tc := range []struct {
		name     string
		existing *bigquery.TableMetadata
		want     string
		runs     int
	}{
		{"volumes", table, "column size_gib is STRING, not INTEGER", 0},
		{"coverage", &bigquery.TableMetadata{ViewQuery: "SELECT 1 AS one"}, "a view has this table's name", 0},
		{"daily_trend", table, "a table has this view's name", 1},
	} {
		server, o := start(t)
		create(t, o, tc.name, tc.existing)
		says(t, Publish(t.Context(), o, monday()), tc.name, tc.want)
		same(t, "updates", 0, count(server, "tables.patch", ""))
		same(t, "runs", tc.runs, server.Count("runs"))
	}
}
