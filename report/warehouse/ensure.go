package warehouse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
)

// raceAttempts bounds the fresh starts after another publisher changed a table first.
const raceAttempts = 5

// findDataset learns the dataset's location, which every job has to name.
func (w *warehouse) findDataset(ctx context.Context) error {
	metadata, err := w.dataset.Metadata(ctx)
	if err == nil {
		w.client.Location = metadata.Location
	}
	return failed("read the dataset", err)
}

func (w *warehouse) ensureDataset(ctx context.Context) error {
	if err := w.findDataset(ctx); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	err := w.dataset.Create(ctx, &bigquery.DatasetMetadata{Description: "Results of fleetaudit, the GKE fleet auditor."})
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return failed("it does not exist, and could not be created", err)
	}
	return w.findDataset(ctx)
}

// change returns what to update in an existing table or view, or nil.
type change func(*bigquery.TableMetadata) (*bigquery.TableMetadataToUpdate, error)

// ensure creates a table or view, or brings the one that is there up to date.
func (w *warehouse) ensure(ctx context.Context, name string, fresh *bigquery.TableMetadata, upgrade change) error {
	handle := w.dataset.Table(name)
	try := func() error {
		existing, err := handle.Metadata(ctx) // The basic view is not promised to hold a view's query.
		if hasStatus(err, http.StatusNotFound) {
			return failed("create "+name, handle.Create(ctx, fresh))
		}
		if err != nil {
			return failed("read "+name, err)
		}
		update, err := upgrade(existing)
		if update != nil {
			_, err = handle.Update(ctx, *update, existing.ETag)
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
	fresh := &bigquery.TableMetadata{
		Description:      t.doc,
		Schema:           t.schema,
		TimePartitioning: &bigquery.TimePartitioning{Type: bigquery.DayPartitioningType, Field: "run_time"},
		Clustering:       &bigquery.Clustering{Fields: t.clustering},
	}
	return w.ensure(ctx, t.name, fresh, func(existing *bigquery.TableMetadata) (*bigquery.TableMetadataToUpdate, error) {
		if existing.ViewQuery != "" {
			return nil, errors.New("a view has this table's name; rename it, or use another dataset")
		}
		merged, grew, err := addColumns(existing.Schema, t.schema)
		if !grew {
			return nil, err
		}
		return &bigquery.TableMetadataToUpdate{Schema: merged}, nil
	})
}

// addColumns appends what have lacks of want, in records too, and keeps everything else.
func addColumns(have, want bigquery.Schema) (merged bigquery.Schema, grew bool, err error) {
	merged = slices.Clone(have)
	for _, column := range want {
		i := slices.IndexFunc(have, func(c *bigquery.FieldSchema) bool { return strings.EqualFold(c.Name, column.Name) })
		if i < 0 {
			added := *column
			added.Required = false // the old rows have no value for it
			merged, grew = append(merged, &added), true
			continue
		}
		kept := *have[i]
		if typeName(&kept) != typeName(column) {
			return nil, false, fmt.Errorf("column %s is %s, not %s; rename it, or use another dataset", kept.Name, typeName(&kept), typeName(column))
		}
		var recordGrew bool
		if kept.Schema, recordGrew, err = addColumns(kept.Schema, column.Schema); err != nil {
			return nil, false, fmt.Errorf("in %s: %w", kept.Name, err)
		}
		merged[i], grew = &kept, grew || recordGrew
	}
	return merged, grew, nil
}

// typeAliases maps GoogleSQL's names of types to the API's older ones.
var typeAliases = strings.NewReplacer("INT64", "INTEGER", "BOOLEAN", "BOOLEAN", "BOOL", "BOOLEAN", "STRUCT", "RECORD")

func typeName(column *bigquery.FieldSchema) string {
	name := typeAliases.Replace(string(column.Type))
	if column.Repeated {
		return "REPEATED " + name
	}
	return name
}

// ensureViews goes in order, because BigQuery refuses a view that reads one it does not have yet.
func (w *warehouse) ensureViews(ctx context.Context) error {
	for _, v := range views {
		query, err := v.query(w.name)
		if err != nil {
			return err
		}
		fresh := &bigquery.TableMetadata{Description: v.doc, ViewQuery: query}
		err = w.ensure(ctx, v.name, fresh, func(existing *bigquery.TableMetadata) (*bigquery.TableMetadataToUpdate, error) {
			switch existing.ViewQuery {
			case query:
				return nil, nil
			case "":
				return nil, errors.New("a table has this view's name; rename it, or use another dataset")
			}
			return &bigquery.TableMetadataToUpdate{Description: v.doc, ViewQuery: query, UseLegacySQL: false}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
