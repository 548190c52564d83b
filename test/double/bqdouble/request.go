package bqdouble

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

// Request describes one request, for faults and assertions.
type Request struct {
	// N counts requests from 1.
	N int
	// Method is the API's name for it, such as "tables.get" or "jobs.insert". Rows above one chunk
	// follow their jobs.insert in requests named "jobs.upload", the last of which starts the job.
	Method string
	// Table is the table or view that it concerns, without the dataset. A job that does not exist has none.
	Table string
	JobID string
}

// Fault says what goes wrong with a request. The zero value is nothing.
type Fault struct {
	// Status refuses the request, which has no effect. Reason defaults to "backendError".
	Status int
	Reason string
	// LoseReply carries out the request, and then closes the connection.
	LoseReply bool
	// JobError, on a jobs.insert or jobs.upload, ends that job with this reason. No row lands.
	JobError string
	// Running, on a jobs.get, says that the job has not ended yet.
	Running bool
	// Hold blocks the request until the channel is closed: before it has any effect, or with
	// LoseReply, after. If the client goes away first, the request goes no further.
	Hold <-chan struct{}
}

// SetFault has every later request put to decide, which may be called concurrently and may block.
// With nil there are no more faults.
func (s *Server) SetFault(decide func(Request) Fault) { s.locked(func() { s.fault = decide }) }

// call is a request being served.
type call struct {
	*http.Request
	body []byte
	// media is the second part of a multipart upload, whose first part is then the body.
	media       []byte
	fault       Fault
	replyHeader http.Header
}

// refusal is an error reply.
type refusal struct {
	status          int
	reason, message string
}

func refuse(status int, reason, format string, args ...any) *refusal {
	return &refusal{status, reason, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, "invalid", format, args...)
}

func notFound(what, name string) *refusal {
	return refuse(http.StatusNotFound, "notFound", "Not found: %s %s", what, name)
}

func duplicate(what, name string) *refusal {
	return refuse(http.StatusConflict, "duplicate", "Already Exists: %s %s", what, name)
}

func (s *Server) permit(permission string) *refusal {
	if slices.Contains(s.denied, permission) {
		return refuse(http.StatusForbidden, "accessDenied", "Access Denied: Permission %s denied.", permission)
	}
	return nil
}

// decode refuses fields that the API does not have.
func (c *call) decode(into any) *refusal {
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return invalid("Invalid JSON payload received: %v", err)
	}
	return nil
}

// handle wraps a method, which runs under the lock, in faults and authentication.
func (s *Server) handle(method string, serve func(*call) (any, *refusal)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		c := &call{Request: r, body: body, replyHeader: w.Header()}
		refused := c.splitMultipart()
		if request, decide := s.record(method, c); decide != nil {
			c.fault = decide(request)
		}
		if !c.fault.LoseReply && !s.hold(c) {
			hangUp(w)
			return
		}
		if c.fault.Status != 0 {
			refused = refuse(c.fault.Status, cmp.Or(c.fault.Reason, "backendError"), "Injected fault.")
		}
		var reply []byte
		s.locked(func() {
			if refused == nil && s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token {
				refused = refuse(http.StatusUnauthorized, "authError", "Request had invalid authentication credentials.")
			}
			if refused == nil {
				var resource any
				resource, refused = serve(c)
				reply, _ = json.Marshal(resource)
			}
		})
		if c.fault.LoseReply {
			s.hold(c)
			hangUp(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if refused != nil {
			w.WriteHeader(refused.status)
			message, _ := json.Marshal(refused.message)
			reply = fmt.Appendf(nil, `{"error":{"code":%d,"message":%s,"errors":[{"reason":%q,"message":%[2]s}]}}`, refused.status, message, refused.reason)
		}
		_, _ = w.Write(reply)
	}
}

// hold reports whether the request is to go on.
func (s *Server) hold(c *call) bool {
	if c.fault.Hold == nil {
		return true
	}
	select {
	case <-c.fault.Hold:
		return true
	case <-c.Context().Done():
	case <-s.closing:
	}
	return false
}

func hangUp(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

func (s *Server) record(method string, c *call) (Request, func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := Request{N: len(s.requests) + 1, Method: method, JobID: c.PathValue("job")}
	request.Table, _, _ = strings.Cut(c.PathValue("table"), ":")
	var job *bq.Job
	switch method {
	case "tables.insert":
		var definition bq.Table
		if c.decode(&definition) == nil && definition.TableReference != nil {
			request.Table = definition.TableReference.TableId
		}
	case "jobs.insert":
		_ = c.decode(&job)
	case "jobs.get":
		job = s.jobs[c.jobKey()]
	case "jobs.upload":
		if u := s.session(c); u != nil {
			job = u.job
		}
	}
	if job != nil && job.JobReference != nil {
		request.JobID = job.JobReference.JobId
	}
	if destination := destinationOf(job); destination != nil {
		request.Table = destination.TableId
	}
	s.requests = append(s.requests, request)
	return request, s.fault
}
