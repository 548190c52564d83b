//go:build integration

package bqdouble

import (
	"bytes"
	"cmp"
	_ "embed" // for query.py
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

//go:embed query.py
var queryScript string

// Query runs GoogleSQL over the loaded rows and the saved views: sqlglot rewrites it, and DuckDB runs it.
// Name tables as `PROJECT.DATASET.TABLE`, or bare. Values come as text: NULL, true, 2.5, [a, b],
// 2026-12-01 02:00:00. It fails the test if any view reads a partitioned table without a constant bound.
//
// It needs python on PATH, with sqlglot and duckdb.
func (s *Server) Query(t testing.TB, sql string) []map[string]string {
	t.Helper()
	return s.QueryAll(t, sql)[0]
}

// QueryAll is Query for several queries, and starts Python once.
func (s *Server) QueryAll(t testing.TB, queries ...string) [][]map[string]string {
	t.Helper()
	type tableInput struct {
		Name       string            `json:"name"`
		Definition *bq.Table         `json:"definition"`
		Rows       []json.RawMessage `json:"rows"`
	}
	input := struct {
		Now     string       `json:"now"`
		Tables  []tableInput `json:"tables"`
		Queries []string     `json:"queries"`
	}{Tables: []tableInput{}, Queries: queries}
	s.locked(func() {
		input.Now = cmp.Or(s.now, time.Now()).UTC().Format(time.DateTime)
		for _, table := range s.tables {
			input.Tables = append(input.Tables, tableInput{table.name, table.definition, table.rows})
		}
	})
	encoded, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	python := exec.CommandContext(t.Context(), "python", "-c", queryScript, t.TempDir())
	python.Stdin, python.Stderr = bytes.NewReader(encoded), &stderr
	output, err := python.Output()
	if err != nil {
		t.Fatalf("python with sqlglot and duckdb: %v\n%s", err, &stderr)
	}
	var results [][]map[string]string
	if err := json.Unmarshal(output, &results); err != nil {
		t.Fatal(err)
	}
	return results
}
