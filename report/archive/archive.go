// Package archive keeps reports and past runs in a folder or in Cloud Storage.
//
//	report.md, report.html, result.json   the latest run of the main scope
//	scopes/KEY/                           the same three for any other scope, and each scope's state
//	runs/RUN/result.json.gz               each run's result, written once
//	runs/RUN/parts/N.final.gz             what task N audited (N.partial.gz if it was interrupted)
//	runs/RUN/claim.json                   which task merges the parts
//	runs/RUN/sent/KEY                     a mail that went out
//	tasks/RUN.json                        a run of several tasks that is not merged yet
//	unreadable/                           a file that could not be read, and was replaced
//
// Every write is streamed and atomic: one that fails leaves the old file.
package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

// Options says how to reach Cloud Storage. A folder needs none of it.
type Options struct {
	// Endpoint is a scheme and host that replace the API's own.
	Endpoint string
	// Tokens authorizes requests. With nil they carry no credentials.
	Tokens oauth2.TokenSource
	// Backoff is the first wait before a retry. The default is a second.
	Backoff time.Duration
	// Timeout bounds the wait for one reply. The default is a minute.
	Timeout time.Duration
}

// Archive is one destination. Several goroutines and processes may use it at once.
type Archive struct {
	out   string
	store store
	// sound gives, for each result.json, the id of the run that it held when it was last read to its end without fault.
	sound sync.Map
}

// Open returns the archive at out, a folder or gs://bucket/prefix. It reads and creates nothing yet.
func Open(ctx context.Context, out string, o Options) (*Archive, error) {
	scheme, rest, isURL := strings.Cut(out, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	switch {
	case out != "" && !isURL:
		return &Archive{out: out, store: folder(out)}, nil
	case !strings.EqualFold(scheme, "gs") || name == "":
		return nil, fmt.Errorf("%q is neither a folder nor gs://bucket/prefix", out)
	}
	b, err := openBucket(ctx, name, prefix, o)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", out, err)
	}
	return &Archive{out: out, store: b}, nil
}

// Close releases the archive's connections.
func (a *Archive) Close() error { return a.store.close() }

// Check tries everything that a run needs: to write, read, list and delete.
func (a *Archive) Check(ctx context.Context) error {
	probe := runsDir + "check_" + rand.Text()
	err := a.write(ctx, probe, ifAbsent, func(w io.Writer) error {
		_, err := io.WriteString(w, "fleetaudit doctor\n")
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrExist) { // it exists when the first reply was lost
		return err
	}
	readErr := a.read(ctx, probe, drain)
	names, listErr := a.list(ctx, runsDir)
	if listErr == nil && !slices.Contains(names, probe) {
		listErr = fmt.Errorf("list %s: a file just written is not there", a.where(runsDir))
	}
	return errors.Join(readErr, listErr, a.remove(ctx, probe))
}

// Sent reports whether MarkSent has recorded the key for the run.
func (a *Archive) Sent(ctx context.Context, runID, key string) (bool, error) {
	err := a.read(ctx, sentFile(runID, key), drain)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// MarkSent records that the run's mail with this key went out.
func (a *Archive) MarkSent(ctx context.Context, runID, key string) error {
	return a.ensure(ctx, sentFile(runID, key), func(w io.Writer) error {
		_, err := fmt.Fprintln(w, time.Now().UTC().Format(time.RFC3339))
		return err
	})
}
