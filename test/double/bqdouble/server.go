// Package bqdouble stands in for BigQuery on loopback, behind the real client.
// It serves datasets, tables, views and load jobs, and refuses what the API's
// discovery document and the service's docs say that BigQuery refuses.
package bqdouble

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// Server is one BigQuery, with no datasets at first. Its methods may be called while it serves.
type Server struct {
	// URL is the scheme and host to use as the endpoint.
	URL string

	http    *httptest.Server
	closing chan struct{}
	closed  sync.Once

	mu        sync.Mutex
	token     string
	countOnly bool
	denied    []string
	fault     func(Request) Fault
	now       time.Time
	requests  []Request
	datasets  map[string]*bq.Dataset // by PROJECT.DATASET
	tables    []*table               // in order of creation
	jobs      map[jobKey]*bq.Job
	uploads   []*upload
	revision  int
}

// Start starts a server.
func Start() *Server {
	s := &Server{closing: make(chan struct{}), datasets: map[string]*bq.Dataset{}, jobs: map[jobKey]*bq.Job{}}
	const project = "/bigquery/v2/projects/{project}"
	mux := http.NewServeMux()
	mux.Handle("POST "+project+"/datasets", s.handle("datasets.insert", s.insertDataset))
	mux.Handle("GET "+project+"/datasets/{dataset}", s.handle("datasets.get", s.getDataset))
	mux.Handle("POST "+project+"/datasets/{dataset}/tables", s.handle("tables.insert", s.insertTable))
	mux.Handle("GET "+project+"/datasets/{dataset}/tables/{table}", s.handle("tables.get", s.getTable))
	mux.Handle("PATCH "+project+"/datasets/{dataset}/tables/{table}", s.handle("tables.patch", s.patchTable))
	mux.Handle("POST "+project+"/datasets/{dataset}/tables/{table}", s.handle("tables.testIamPermissions", s.testPermissions))
	mux.Handle("GET "+project+"/jobs/{job}", s.handle("jobs.get", s.getJob))
	mux.Handle("POST "+project+"/jobs", s.handle("jobs.insert", s.dryRun))
	mux.Handle("POST /upload"+project+"/jobs", s.handle("jobs.insert", s.insertLoad))
	mux.Handle("POST /upload"+project+"/jobs/{upload}", s.handle("jobs.upload", s.uploadChunk))
	mux.Handle("PUT /upload"+project+"/jobs/{upload}", s.handle("jobs.upload", s.uploadChunk))
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close releases held requests and stops the server.
func (s *Server) Close() {
	s.closed.Do(func() { close(s.closing) })
	s.http.Close()
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// RequireToken refuses every request that lacks this bearer token.
func (s *Server) RequireToken(token string) { s.locked(func() { s.token = token }) }

// Deny takes exactly these permissions from the caller, such as "bigquery.jobs.create".
func (s *Server) Deny(permissions ...string) { s.locked(func() { s.denied = permissions }) }

// CountOnly makes later loads count their rows, and neither check nor keep them. It is for benchmarks.
func (s *Server) CountOnly() { s.locked(func() { s.countOnly = true }) }

// SetNow fixes CURRENT_TIMESTAMP for queries. The default is the clock.
func (s *Server) SetNow(now time.Time) { s.locked(func() { s.now = now }) }

// AddDataset creates PROJECT.DATASET in a location.
func (s *Server) AddDataset(name, location string) {
	dot := strings.LastIndex(name, ".")
	reference := &bq.DatasetReference{ProjectId: name[:max(dot, 0)], DatasetId: name[dot+1:]}
	s.locked(func() { s.datasets[name] = &bq.Dataset{DatasetReference: reference, Location: location} })
}

// Requests returns the requests so far.
func (s *Server) Requests() (all []Request) {
	s.locked(func() { all = slices.Clone(s.requests) })
	return all
}

// Rows returns the rows that have landed in a table, as they were sent.
// The name is PROJECT.DATASET.TABLE, or TABLE alone for every dataset's.
func (s *Server) Rows(name string) (rows []json.RawMessage) {
	s.each(name, func(t *table) { rows = append(rows, t.rows...) })
	return rows
}

// Count returns how many rows have landed in a table, also after CountOnly.
func (s *Server) Count(name string) (count int) {
	s.each(name, func(t *table) { count += t.count })
	return count
}

// Table returns a table's or view's definition, or nil. Do not change it.
func (s *Server) Table(name string) (definition *bq.Table) {
	s.each(name, func(t *table) { definition = t.definition })
	return definition
}

func (s *Server) each(name string, visit func(*table)) {
	s.locked(func() {
		for _, t := range s.tables {
			if t.name == name || t.definition.TableReference.TableId == name {
				visit(t)
			}
		}
	})
}
