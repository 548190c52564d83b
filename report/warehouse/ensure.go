package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	bigquery "google.golang.org/api/bigquery/v2"
)

// raceAttempts bounds the fresh starts after another publisher changed a table first.
const raceAttempts = 5

// findDataset learns the dataset's location, which every job has to name.
func (w *warehouse) findDataset(ctx context.Context) error {
	dataset, err := w.api.Datasets.Get(w.project, w.dataset).Context(ctx).Do()
	if err == nil {
		w.location = dataset.Location
	}
	return failed("read the dataset", err)
}

func (w *warehouse) ensureDataset(ctx context.Context) error {
	if err := w.findDataset(ctx); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	_, err := w.api.Datasets.Insert(w.project, &bigquery.Dataset{
		DatasetReference: &bigquery.DatasetReference{DatasetId: w.dataset}, Description: "Results of fleetaudit, the GKE fleet auditor.",
	}).Context(ctx).Do()
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return failed("it does not exist, and could not be created", err)
	}
	return w.findDataset(ctx)
}

// change returns what to update in an existing table or view, or nil.
type change func(*bigquery.Table) (*bigquery.Table, error)

func (w *warehouse) create(ctx context.Context, name string, fresh bigquery.Table) error {
	fresh.TableReference = w.tableRef(name)
	_, err := w.api.Tables.Insert(w.project, w.dataset, &fresh).Context(ctx).Do()
	return err
}

// ensure creates a table or view, or brings the one that is there up to date.
func (w *warehouse) ensure(ctx context.Context, name string, fresh *bigquery.Table, upgrade change) error {
	try := func() error {
		existing, err := w.api.Tables.Get(w.project, w.dataset, name).Context(ctx).Do() // The basic view is not promised to hold a view's query.
		if hasStatus(err, http.StatusNotFound) {
			return failed("create "+name, w.create(ctx, name, *fresh))
		}
		if err != nil {
			return failed("read "+name, err)
		}
		update, err := upgrade(existing)
		if update != nil {
			patch := w.api.Tables.Patch(w.project, w.dataset, name, update).Context(ctx)
			patch.Header().Set("If-Match", existing.Etag)
			_, err = patch.Do()
		}
		return failed("upgrade "+name, err)
	}
	for attempt := 1; ; attempt++ {
		if err := try(); attempt == raceAttempts || !hasStatus(err, http.StatusConflict, http.StatusPreconditionFailed) {
			return err
		}
	}
}

func (w *warehouse) ensureTable(ctx context.Context, t table) error {
	fresh := &bigquery.Table{
		Description:      t.doc,
		Schema:           &bigquery.TableSchema{Fields: t.schema},
		TimePartitioning: &bigquery.TimePartitioning{Type: "DAY", Field: "run_time"},
		Clustering:       &bigquery.Clustering{Fields: t.clustering},
	}
	return w.ensure(ctx, t.name, fresh, func(existing *bigquery.Table) (*bigquery.Table, error) {
		if existing.View != nil {
			return nil, errors.New("a view has this table's name; rename it, or use another dataset")
		}
		merged, grew, err := addColumns(cmp.Or(existing.Schema, &bigquery.TableSchema{}).Fields, t.schema)
		if !grew {
			return nil, err
		}
		return &bigquery.Table{Schema: &bigquery.TableSchema{Fields: merged}}, nil
	})
}

// addColumns appends what have lacks of want, in records too, and keeps everything else.
func addColumns(have, want schema) (merged schema, grew bool, err error) {
	merged = slices.Clone(have)
	for _, column := range want {
		i := slices.IndexFunc(have, func(c *bigquery.TableFieldSchema) bool { return strings.EqualFold(c.Name, column.Name) })
		if i < 0 {
			added := *column
			if added.Mode == required {
				added.Mode = "" // The old rows have no value for it.
			}
			merged, grew = append(merged, &added), true
			continue
		}
		kept := *have[i]
		if typeName(&kept) != typeName(column) {
			return nil, false, fmt.Errorf("column %s is %s, not %s; rename it, or use another dataset", kept.Name, typeName(&kept), typeName(column))
		}
		var recordGrew bool
		if kept.Fields, recordGrew, err = addColumns(kept.Fields, column.Fields); err != nil {
			return nil, false, fmt.Errorf("in %s: %w", kept.Name, err)
		}
		merged[i], grew = &kept, grew || recordGrew
	}
	return merged, grew, nil
}

// typeAliases maps GoogleSQL's names of types to the API's older ones.
var typeAliases = strings.NewReplacer("INT64", "INTEGER", "BOOLEAN", "BOOLEAN", "BOOL", "BOOLEAN", "STRUCT", "RECORD")

func typeName(column *bigquery.TableFieldSchema) string {
	name := typeAliases.Replace(column.Type)
	if strings.EqualFold(column.Mode, repeated) {
		return "REPEATED " + name
	}
	return name
}

// viewOf spells out that the query is GoogleSQL, since the API's default is legacy SQL.
func viewOf(query string) *bigquery.ViewDefinition {
	return &bigquery.ViewDefinition{Query: query, ForceSendFields: []string{"UseLegacySql"}}
}

// ensureViews goes in order, because BigQuery refuses a view that reads one it does not have yet.
func (w *warehouse) ensureViews(ctx context.Context) error {
	for _, v := range views {
		query, err := v.query(w.name)
		if err != nil {
			return err
		}
		fresh := &bigquery.Table{Description: v.doc, View: viewOf(query)}
		err = w.ensure(ctx, v.name, fresh, func(existing *bigquery.Table) (*bigquery.Table, error) {
			switch {
			case existing.View == nil:
				return nil, errors.New("a table has this view's name; rename it, or use another dataset")
			case existing.View.Query == query:
				return nil, nil
			}
			return fresh, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
