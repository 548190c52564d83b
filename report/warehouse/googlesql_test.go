//go:build integration

package warehouse

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestGoogleSQLAcceptsEveryViewAndDocumentedQuery(t *testing.T) {
	const dataset = "ops-prod.audit"
	type entry struct {
		Name, Query string
		Fields      json.RawMessage `json:",omitempty"`
	}
	var entries []entry
	for _, table := range tables {
		fields, err := table.schema.ToJSONFields()
		check(t, err)
		entries = append(entries, entry{Name: dataset + "." + table.name, Fields: fields})
	}
	for _, v := range views {
		query, err := v.query(dataset)
		check(t, err)
		entries = append(entries, entry{Name: dataset + "." + v.name, Query: query})
	}
	for _, query := range documentedQueries(t) {
		entries = append(entries, entry{Query: query})
	}
	analyse := func(entries []entry) string {
		input, err := json.Marshal(entries)
		check(t, err)
		command := exec.CommandContext(t.Context(), "go", "run", "-C", "../../test/googlesql", ".")
		command.Stdin = bytes.NewReader(input)
		output, _ := command.CombinedOutput() // The output says how it ended.
		return string(output)
	}
	if output := analyse(entries); !strings.HasSuffix(output, fmt.Sprintln(len(entries), "analysed")) {
		t.Fatal(output)
	}
	wrong := entry{Query: "SELECT run_id + 1 FROM `" + dataset + ".latest_run`"}
	if output := analyse(append(slices.Clone(entries), wrong)); !strings.Contains(output, "No matching signature") {
		t.Errorf("a query with a wrong type gave: %s", output)
	}
}
