package warehouse

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

// version1 serves a dataset as the first release left it after Monday's run. The files under testdata/v1 are never edited.
func version1(t *testing.T) (*bqdouble.Server, Options, map[string][]json.RawMessage) {
	server, o := start(t)
	columns, err := os.ReadFile("testdata/v1/columns.txt")
	check(t, err)
	schemas := map[string]*bigquery.FieldSchema{}
	for line := range strings.Lines(string(columns)) {
		name, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind == "VIEW" {
			create(t, o, name, &bigquery.TableMetadata{ViewQuery: "SELECT 1 AS version"})
			continue
		}
		dot := strings.LastIndex(name, ".")
		if schemas[name[:dot]] == nil {
			schemas[name[:dot]] = new(bigquery.FieldSchema)
		}
		kind, repeated := strings.CutPrefix(kind, "REPEATED ")
		schemas[name] = &bigquery.FieldSchema{Name: name[dot+1:], Type: bigquery.FieldType(kind), Repeated: repeated}
		schemas[name[:dot]].Schema = append(schemas[name[:dot]].Schema, schemas[name])
	}

	file, err := os.ReadFile("testdata/v1/rows.json")
	check(t, err)
	var rows map[string][]json.RawMessage
	check(t, json.Unmarshal(file, &rows))
	for name, list := range rows {
		create(t, o, name, &bigquery.TableMetadata{Schema: schemas[name].Schema, TimePartitioning: &bigquery.TimePartitioning{Field: "run_time"}})
		var lines bytes.Buffer
		for _, row := range list {
			check(t, json.NewEncoder(&lines).Encode(row))
		}
		check(t, with(t.Context(), o, func(w *warehouse) error {
			check(t, w.findDataset(t.Context()))
			source := bigquery.NewReaderSource(&lines)
			source.SourceFormat = bigquery.JSON
			loader := w.dataset.Table(name).LoaderFrom(source)
			loader.CreateDisposition, loader.WriteDisposition = bigquery.CreateNever, bigquery.WriteAppend
			_, err := loader.Run(t.Context())
			return err
		}))
	}
	return server, o, rows
}

func TestVersion1DatasetIsUpgradedAndKeepsItsRows(t *testing.T) {
	server, o, old := version1(t)
	check(t, Publish(t.Context(), o, sample("tue", december(2, 2), finding("a", december(1, 2)))))
	for _, table := range tables {
		rows := server.Rows(table.name)
		if len(rows) != len(old[table.name])+1 {
			t.Fatalf("%s has %d rows, want one more than %d", table.name, len(rows), len(old[table.name]))
		}
		for i, want := range old[table.name] {
			got, err := json.Marshal(rows[i])
			check(t, err)
			var before, after any
			check(t, json.Unmarshal(want, &before))
			check(t, json.Unmarshal(got, &after))
			same(t, "an old row of "+table.name, before, after)
		}
		same(t, "columns of "+table.name, len(table.schema), len(server.Table(table.name).Schema.Fields))
	}
}
