package warehouse

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

const (
	// uploadChunk is how much of a table's rows is held in memory, so that it can be sent again.
	uploadChunk = 1 << 20
	// loadAttempts bounds the jobs that one call starts for a table.
	loadAttempts = 3
	// maxJobs bounds the jobs of all calls for a table and a run.
	maxJobs = 200
	// A job may take this many times as long as a request.
	jobFactor = 10
)

// loadRun loads the runs row last, and only if all the others have landed: it marks the run as whole.
func (w *warehouse) loadRun(ctx context.Context, needed []table, r *result.Result) error {
	marker := &load{w: w, table: runs, result: r}
	if landed, err := marker.landed(ctx); landed || err != nil {
		return failed("look for an earlier load", err)
	}
	others := slices.DeleteFunc(slices.Clone(needed), func(t table) bool { return t.name == runs.name || t.empty(r) })
	if err := forEach(others, func(t table) error { return (&load{w: w, table: t, result: r}).run(ctx) }); err != nil {
		return err
	}
	return marker.run(ctx)
}

// load puts one run's rows into one table. Its jobs have numbered ids, and a number is used only
// once the job before it has failed. BigQuery accepts an id once, so at most one job succeeds.
type load struct {
	w      *warehouse
	table  table
	result *result.Result
	// spent counts the jobs known to have failed, and jobErr is why the last one did.
	spent  int
	jobErr error
}

// jobID must never change for a given load, or a retry by another release would add the rows again.
func (l *load) jobID() string {
	digest := sha256.Sum256([]byte(l.w.name + "\x00" + l.result.Run.ID))
	return fmt.Sprintf("fleetaudit_%s_%x_%d", l.table.name, digest[:16], l.spent+1)
}

func (l *load) run(ctx context.Context) error {
	action := "load table " + l.table.name
	var startErr error
	for attempt := 0; ; attempt++ {
		// Whatever became of the last request (409, no reply), only the job can say whether the rows landed.
		spent := l.spent
		landed, err := l.landed(ctx)
		switch {
		case landed || err != nil:
			return failed(action, err)
		case startErr != nil && l.spent == spent && !sessionLost(startErr):
			return failed(action, startErr)
		case attempt == loadAttempts:
			return failed(action, cmp.Or(l.jobErr, startErr, errors.New("its job was accepted but cannot be found")))
		case attempt > 0:
			if err := gax.Sleep(ctx, l.w.backoff<<(attempt-1)); err != nil {
				return failed(action, err)
			}
		}
		startErr = l.start(ctx)
	}
}

// sessionLost reports whether BigQuery has forgotten an upload, which then has to start over.
func sessionLost(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusGone) }

// landed follows the jobs that exist to their end, and reports whether one succeeded.
func (l *load) landed(ctx context.Context) (bool, error) {
	for ; l.spent < maxJobs; l.spent++ {
		status, err := l.w.await(ctx, l.jobID())
		switch {
		case hasStatus(err, http.StatusNotFound):
			return false, nil
		case err != nil:
			return false, err
		case status.Err() == nil:
			return true, nil
		}
		l.jobErr = fmt.Errorf("job %s failed: %w", l.jobID(), status.Err())
	}
	return false, fmt.Errorf("%d jobs have failed for this run id; the last: %w", maxJobs, l.jobErr)
}

func (w *warehouse) await(ctx context.Context, id string) (*bigquery.JobStatus, error) {
	limit := jobFactor * w.timeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("job %s is still running after %s", id, limit))
	defer cancel()
	pauses := gax.Backoff{Initial: w.backoff, Max: 4 * w.backoff}
	for {
		job, err := w.client.JobFromIDLocation(ctx, id, w.client.Location)
		if err == nil && job.LastStatus() != nil && job.LastStatus().Done() {
			return job.LastStatus(), nil
		}
		if err == nil {
			err = gax.Sleep(ctx, pauses.Pause())
		}
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
}

// start uploads the rows as it encodes them.
func (l *load) start(ctx context.Context) error {
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		_ = writer.CloseWithError(l.writeRows(writer))
	}()
	defer func() {
		_ = reader.Close()
		<-written
	}()
	// With no schema of its own the job takes the table's, columns added by others included.
	source := bigquery.NewReaderSource(reader)
	source.SourceFormat = bigquery.JSON
	loader := l.w.dataset.Table(l.table.name).LoaderFrom(source)
	loader.JobID = l.jobID()
	loader.CreateDisposition = bigquery.CreateNever
	loader.WriteDisposition = bigquery.WriteAppend
	loader.MediaOptions = []googleapi.MediaOption{googleapi.ChunkSize(uploadChunk), googleapi.ContentType("application/octet-stream")}
	_, err := loader.Run(ctx)
	return err
}

func (l *load) writeRows(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for row := range l.table.rows(l.result) {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
