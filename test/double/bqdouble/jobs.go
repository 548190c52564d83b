package bqdouble

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

var jobID = regexp.MustCompile(`^[\w-]+$`)

type jobKey struct{ project, location, id string }

func keyOf(project, location, id string) jobKey {
	return jobKey{project, strings.ToUpper(cmp.Or(location, "US")), id}
}

func (c *call) jobKey() jobKey {
	return keyOf(c.PathValue("project"), c.URL.Query().Get("location"), c.PathValue("job"))
}

func destinationOf(job *bq.Job) *bq.TableReference {
	if job == nil || job.Configuration == nil || job.Configuration.Load == nil {
		return nil
	}
	return job.Configuration.Load.DestinationTable
}

func running(job *bq.Job) *bq.Job {
	early := *job
	early.Status = &bq.JobStatus{State: "RUNNING"}
	return &early
}

func (s *Server) getJob(c *call) (any, *refusal) {
	switch job := s.jobs[c.jobKey()]; {
	case job == nil:
		return nil, notFound("Job", c.PathValue("job"))
	case c.fault.Running:
		return running(job), nil
	default:
		return job, nil
	}
}

func (s *Server) decodeJob(c *call) (*bq.Job, *refusal) {
	job := new(bq.Job)
	if refused := cmp.Or(s.permit("bigquery.jobs.create"), c.decode(job)); refused != nil {
		return nil, refused
	}
	switch reference := job.JobReference; {
	case reference == nil || job.Configuration == nil || reference.ProjectId != c.PathValue("project"):
		return nil, invalid("A job needs a configuration, and a reference in this project.")
	case !jobID.MatchString(reference.JobId) || len(reference.JobId) > 1024:
		return nil, invalid("Invalid job ID %q.", reference.JobId)
	}
	return job, nil
}

func (s *Server) dryRun(c *call) (any, *refusal) {
	job, refused := s.decodeJob(c)
	if refused != nil {
		return nil, refused
	}
	if !job.Configuration.DryRun || job.Configuration.Query == nil {
		return nil, invalid("Apart from uploads, the double takes only dry runs of queries.")
	}
	job.Status = &bq.JobStatus{State: "DONE"}
	return job, nil
}

// startLoad runs the job at once, but like BigQuery does not tell its outcome in the reply.
func (s *Server) startLoad(u *upload) (any, *refusal) {
	reference, destination := u.job.JobReference, destinationOf(u.job)
	key := keyOf(reference.ProjectId, reference.Location, reference.JobId)
	name := destination.ProjectId + "." + destination.DatasetId
	if dataset := s.datasets[name]; dataset == nil || !strings.EqualFold(dataset.Location, key.location) {
		return nil, notFound("Dataset", name+" in location "+key.location)
	}
	if refused := s.permit("bigquery.tables.updateData"); refused != nil {
		return nil, refused
	}
	if s.jobs[key] != nil {
		return nil, duplicate("Job", reference.JobId)
	}
	u.job.Status = &bq.JobStatus{State: "DONE"}
	if failure := s.land(u); failure != nil {
		u.job.Status.ErrorResult = &bq.ErrorProto{Reason: failure.reason, Message: failure.message}
		u.job.Status.Errors = []*bq.ErrorProto{u.job.Status.ErrorResult}
	}
	s.jobs[key] = u.job
	return running(u.job), nil
}

// land appends all of the rows or none.
func (s *Server) land(u *upload) *refusal {
	load := u.job.Configuration.Load
	t := s.find(fullName(load.DestinationTable))
	switch {
	case u.jobError != "":
		return &refusal{reason: u.jobError, message: "Injected fault."}
	case t == nil:
		return notFound("Table", fullName(load.DestinationTable))
	case t.definition.View != nil:
		return invalid("Cannot load into a view.")
	case load.SourceFormat != "NEWLINE_DELIMITED_JSON":
		return invalid("Error while reading data as %s.", cmp.Or(load.SourceFormat, "CSV"))
	case cmp.Or(load.WriteDisposition, "WRITE_APPEND") != "WRITE_APPEND" || load.MaxBadRecords != 0 || load.IgnoreUnknownValues || load.Autodetect:
		return invalid("The double only appends, and passes over nothing.")
	}
	schema, next := fieldsOf(t.definition), *t.definition
	if load.Schema != nil {
		if refused := cmp.Or(checkSchema(load.Schema.Fields), checkUpdate(schema, load.Schema.Fields)); refused != nil {
			return refused
		}
		if checkUpdate(load.Schema.Fields, schema) != nil {
			if !slices.Contains(load.SchemaUpdateOptions, "ALLOW_FIELD_ADDITION") {
				return invalid("Provided Schema does not match Table %s.", t.name)
			}
			next.Schema = load.Schema
		}
	}
	var rows []json.RawMessage
	for line := range bytes.Lines(u.data) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if err := checkRow(fieldsOf(&next), line); err != nil {
			return invalid("Error while reading data, in row %d: %v.", len(rows)+1, err)
		}
		rows = append(rows, line)
	}
	next.Etag = s.nextEtag() // a load changes the table's etag too
	t.definition, t.rows, t.count = &next, append(t.rows, rows...), t.count+len(rows)+u.counted
	return nil
}
