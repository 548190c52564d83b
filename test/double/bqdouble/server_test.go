package bqdouble

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

func reference(id string) *bq.TableReference {
	return &bq.TableReference{ProjectId: "p", DatasetId: "d", TableId: id}
}

func schema(more ...*bq.TableFieldSchema) *bq.TableSchema {
	return &bq.TableSchema{Fields: append(fields{
		{Name: "id", Type: "INTEGER", Mode: "REQUIRED"}, {Name: "at", Type: "TIMESTAMP"}, {Name: "tags", Type: "STRING", Mode: "REPEATED"},
	}, more...)}
}

// start serves the table p.d.t in the EU.
func start(t *testing.T) (*Server, *bq.Service) {
	s := Start()
	t.Cleanup(s.Close)
	s.AddDataset("p.d", "EU")
	api, err := bq.NewService(t.Context(), option.WithEndpoint(s.URL+"/bigquery/v2/"), option.WithHTTPClient(s.http.Client()))
	if err == nil {
		_, err = api.Tables.Insert("p", "d", &bq.Table{TableReference: reference("t"), Schema: schema()}).Do()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, api
}

// load runs a job to its end.
func load(api *bq.Service, rows string, edit func(*bq.Job)) error {
	job := &bq.Job{
		JobReference:  &bq.JobReference{ProjectId: "p", JobId: "job-1", Location: "EU"},
		Configuration: &bq.JobConfiguration{Load: &bq.JobConfigurationLoad{DestinationTable: reference("t"), SourceFormat: "NEWLINE_DELIMITED_JSON"}},
	}
	if edit != nil {
		edit(job)
	}
	job, err := api.Jobs.Insert("p", job).Media(strings.NewReader(rows), googleapi.ChunkSize(chunkUnit)).Do()
	if err == nil {
		job, err = api.Jobs.Get("p", job.JobReference.JobId).Location("EU").Do()
	}
	if err == nil && job.Status.ErrorResult != nil {
		return errors.New(job.Status.ErrorResult.Message)
	}
	return err
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

const row = `{"id":1,"at":"2026-12-01T02:00:00.123456Z","tags":["a"]}` + "\n"

func TestOneBadRowFailsTheLoad(t *testing.T) {
	for bad, want := range map[string]string{
		`{}`: "missing required field", `{"id":null}`: "missing required field", `{"id":1.5}`: "cannot convert",
		`{"id":1,"other":1}`: "no such field", `{"id":1,"tags":null}`: "repeated", `{"id":1,"tags":[null]}`: "cannot convert",
		`{"id":1,"at":"2026-12-01T02:00:00.123456789Z"}`: "cannot convert", `{"id":1}{"id":2}`: "not one JSON value",
	} {
		s, api := start(t)
		refused(t, load(api, row+bad, nil), want)
		if s.Count("t") != 0 {
			t.Errorf("%s: rows landed", bad)
		}
		refused(t, load(api, row, nil), "Error 409")
	}
}

func TestJobsAreChecked(t *testing.T) {
	for want, edit := range map[string]func(*bq.Job){
		"Invalid job ID":   func(j *bq.Job) { j.JobReference.JobId = "a.b" },
		"in location US":   func(j *bq.Job) { j.JobReference.Location = "" },
		"as CSV":           func(j *bq.Job) { j.Configuration.Load.SourceFormat = "" },
		"Not found: Table": func(j *bq.Job) { j.Configuration.Load.DestinationTable.TableId = "other" },
		"does not match Table": func(j *bq.Job) {
			j.Configuration.Load.Schema = schema(&bq.TableFieldSchema{Name: "more", Type: "DATE"})
		},
	} {
		_, api := start(t)
		refused(t, load(api, row, edit), want)
	}
}

func TestRowsLandInChunksAndCanBeOnlyCounted(t *testing.T) {
	for _, kept := range []int{10_000, 0} {
		s, api := start(t)
		if kept == 0 {
			s.CountOnly()
		}
		if err := load(api, strings.Repeat(row, 10_000), nil); err != nil || s.Count("t") != 10_000 || len(s.Rows("p.d.t")) != kept {
			t.Errorf("counted %d, kept %d: %v", s.Count("t"), len(s.Rows("p.d.t")), err)
		}
		_, err := api.Jobs.Get("p", "job-1").Do()
		refused(t, err, "Error 404")
	}
}

func TestTablesAreChecked(t *testing.T) {
	s, api := start(t)
	for want, definition := range map[string]*bq.Table{
		"Cannot partition": {Schema: schema(), TimePartitioning: &bq.TimePartitioning{Type: "DAY", Field: "id"}},
		"Cannot cluster":   {Schema: schema(), Clustering: &bq.Clustering{Fields: []string{"tags"}}},
		"already exists":   {Schema: schema(&bq.TableFieldSchema{Name: "ID", Type: "STRING"})},
		"legacy SQL":       {View: &bq.ViewDefinition{Query: "SELECT 1"}},
		"Table p.d.other":  {View: &bq.ViewDefinition{Query: "SELECT id FROM `p.d.other`", ForceSendFields: []string{"UseLegacySql"}}},
	} {
		definition.TableReference = reference("new")
		_, err := api.Tables.Insert("p", "d", definition).Do()
		refused(t, err, want)
	}
	for want, next := range map[string]*bq.TableSchema{
		"missing in new schema": {Fields: schema().Fields[1:]},
		"changed type":          {Fields: append(schema().Fields[1:], &bq.TableFieldSchema{Name: "id", Type: "STRING"})},
		"Cannot add required":   schema(&bq.TableFieldSchema{Name: "more", Type: "DATE", Mode: "REQUIRED"}),
	} {
		_, err := api.Tables.Patch("p", "d", "t", &bq.Table{Schema: next}).Do()
		refused(t, err, want)
	}
	stale := api.Tables.Patch("p", "d", "t", &bq.Table{Description: "new"})
	stale.Header().Set("If-Match", "stale")
	_, err := stale.Do()
	refused(t, err, "Error 412")

	s.RequireToken("token")
	_, err = api.Tables.Get("p", "d", "t").Do()
	refused(t, err, "Error 401")
}
