package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Store keeps a run's result, unless one with its id is there already. When created is false,
// deliver what Load returns, so that every attempt and task delivers the same result.
func (a *Archive) Store(ctx context.Context, r *result.Result) (created bool, err error) {
	err = a.write(ctx, resultFile(r.Run.ID), ifAbsent, compressed(func(w io.Writer) error { return WriteJSON(w, r) }))
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// Load returns a run's stored result, or nil if there is none. One that is damaged is moved to unreadable/,
// so that the run can be done again.
func (a *Archive) Load(ctx context.Context, runID string) (*result.Result, error) {
	r, err := a.readResult(ctx, resultFile(runID), everything)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case lost(err):
		return nil, a.setAside(ctx, resultFile(runID))
	}
	return r, err
}

// MainScope stands for whichever scope has its reports at the top of the archive.
const MainScope = ""

// ErrHistoryLost means that the last result is damaged, and no other of its scope is stored.
var ErrHistoryLost = errors.New("no earlier result can be read")

// Baseline returns the result that a run is to be compared with, or nil if there is none: the last one published
// for a scope that is neither the run's own nor a partial attempt of it. If that file is damaged, or the main
// scope's is missing, the newest stored result takes its place.
//
// Volumes, node pools and node identities are left out.
func (a *Archive) Baseline(ctx context.Context, scope, runID string) (*result.Result, error) {
	r, err := a.publishedBefore(ctx, reportsDir(scope)+latestFile, runID)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case !lost(err):
		return r, err
	case missing && scope != MainScope:
		return nil, nil
	}
	stored, storedErr := a.newestStored(ctx, scope, runID)
	if stored != nil || storedErr != nil || missing {
		return stored, storedErr
	}
	return nil, fmt.Errorf("%w: %w", ErrHistoryLost, err)
}

func isAttemptOf(run result.Run, runID string) bool {
	return run.ID == runID || run.Interrupts != "" && run.Interrupts == runID
}

// supersedes reports whether a is the later word on the fleet than b.
func supersedes(a, b result.Run) bool {
	switch {
	case isAttemptOf(a, b.ID):
		return false
	case isAttemptOf(b, a.ID):
		return true
	}
	return a.StartedAt.After(b.StartedAt)
}

// publishedBefore steps back from the latest result to the first that is not an attempt of the run.
func (a *Archive) publishedBefore(ctx context.Context, latest, runID string) (*result.Result, error) {
	seen := map[string]bool{}
	for name := latest; !seen[name]; {
		seen[name] = true
		header, err := a.readResult(ctx, name, headerOnly)
		switch {
		case err != nil:
			return nil, err
		case !isAttemptOf(header.Run, runID):
			return a.readResult(ctx, name, forHistory)
		case header.Run.Previous == "":
			return nil, nil
		}
		name = resultFile(header.Run.Previous)
	}
	return nil, fs.ErrNotExist // the attempts name only each other
}

// newestStored returns the latest readable result of a scope under runs/ that is not an attempt of the run.
func (a *Archive) newestStored(ctx context.Context, scope, runID string) (*result.Result, error) {
	names, err := a.list(ctx, runsDir)
	if err != nil {
		return nil, err
	}
	candidates := map[string]result.Run{}
	for _, name := range names {
		if path.Base(name) != storedFile {
			continue
		}
		switch header, err := a.readResult(ctx, name, headerOnly); {
		case lost(err):
		case err != nil:
			return nil, err
		case isAttemptOf(header.Run, runID), header.Run.Scope.Outdated:
		case scope == MainScope && !header.Run.Scope.Secondary, scope != MainScope && scope == header.Run.Scope.Key:
			candidates[name] = header.Run
		}
	}
	for len(candidates) > 0 {
		var newest string
		for _, name := range names {
			if run, ok := candidates[name]; ok && (newest == "" || supersedes(run, candidates[newest])) {
				newest = name
			}
		}
		if r, err := a.readResult(ctx, newest, forHistory); !lost(err) {
			return r, err
		}
		delete(candidates, newest)
	}
	return nil, nil
}

func (a *Archive) readResult(ctx context.Context, name string, s selection) (r *result.Result, err error) {
	use := func(in io.Reader) (err error) {
		r, err = decode(in, s)
		return err
	}
	plain := path.Base(name) == latestFile
	if !plain {
		use = decompressed(use)
	}
	err = a.read(ctx, name, use)
	if err == nil && plain && s != headerOnly {
		a.sound.Store(name, r.Run.ID)
	}
	return r, err
}
