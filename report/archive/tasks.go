package archive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Tasks describes a run that several tasks share.
type Tasks struct {
	RunID string `json:"run_id"`
	Count int    `json:"count"`
	// StartedAt is when its first task began.
	StartedAt time.Time `json:"started_at"`
	// Scope is the same for runs with the same scope settings.
	Scope string `json:"scope"`
	// Input is empty in what the first release stored.
	Input result.Input `json:"input,omitempty"`
}

// noteVersion is the version of the markers' and claims' format.
const noteVersion = 1

type note struct {
	SchemaVersion int `json:"schema_version"`
}

type marker struct {
	note
	Tasks
}

type claim struct {
	note
	Index int `json:"index"`
}

// settleNote writes v unless there is such a note, and then reads into v what there is. A damaged one is set aside.
func (a *Archive) settleNote(ctx context.Context, name string, v any, n *note) error {
	mine, err := json.Marshal(v)
	if err != nil {
		return err
	}
	settle := func() error {
		if err := a.ensure(ctx, name, func(w io.Writer) error { return copyTo(w)(bytes.NewReader(append(mine, '\n'))) }); err != nil {
			return err
		}
		return a.readNote(ctx, name, v, n)
	}
	if err = settle(); !badContent(err) || !lost(err) {
		return err
	}
	if err := a.setAside(ctx, name); err != nil {
		return err
	}
	return settle()
}

func (a *Archive) readNote(ctx context.Context, name string, v any, n *note) error {
	return a.read(ctx, name, func(r io.Reader) error {
		err := json.NewDecoder(r).Decode(v)
		return errors.Join(checkVersion(n.SchemaVersion, noteVersion), err)
	})
}

// BeginTasks marks a run as not merged yet. Every task and attempt may call it, and gets what the first one gave.
func (a *Archive) BeginTasks(ctx context.Context, tasks Tasks) (Tasks, error) {
	name, first := markerFile(tasks.RunID), marker{note{noteVersion}, tasks}
	if err := a.settleNote(ctx, name, &first, &first.note); err != nil && !errors.Is(err, fs.ErrNotExist) { // ended meanwhile
		return tasks, err
	}
	return first.Tasks, nil
}

// Unmerged returns the runs that were begun and not ended, oldest first.
// When some markers cannot be read, it returns the others beside the error.
func (a *Archive) Unmerged(ctx context.Context) ([]Tasks, error) {
	names, err := a.list(ctx, tasksDir)
	var runs []Tasks
	for _, name := range names {
		if path.Ext(name) != ".json" {
			continue
		}
		var m marker
		switch readErr := a.readNote(ctx, name, &m, &m.note); {
		case errors.Is(readErr, fs.ErrNotExist): // ended since the listing
		case readErr != nil:
			err = errors.Join(err, readErr)
		case name == markerFile(m.RunID): // any other file is someone else's
			runs = append(runs, m.Tasks)
		}
	}
	slices.SortStableFunc(runs, func(a, b Tasks) int { return a.StartedAt.Compare(b.StartedAt) })
	return runs, err
}

// EndTasks removes a run's marker and then its parts, so that a marker never outlives them.
func (a *Archive) EndTasks(ctx context.Context, runID string) error {
	if err := a.remove(ctx, markerFile(runID)); err != nil {
		return err
	}
	names, err := a.list(ctx, partsDir(runID))
	for _, name := range names {
		err = errors.Join(err, a.remove(ctx, name))
	}
	return err
}

// PutPart stores what a task audited. The first final part stays, and wins over
// a partial one, which an interrupted task leaves and its next attempt may replace.
func (a *Archive) PutPart(ctx context.Context, runID string, index int, final bool, write func(io.Writer) error) error {
	if final {
		return a.ensure(ctx, partFile(runID, index, finalSuffix), compressed(write))
	}
	return a.write(ctx, partFile(runID, index, partialSuffix), replace, compressed(write))
}

// Parts returns the index of each task that has left a part, and whether that part is final.
func (a *Archive) Parts(ctx context.Context, runID string) (map[int]bool, error) {
	names, err := a.list(ctx, partsDir(runID))
	if err != nil {
		return nil, err
	}
	parts := map[int]bool{}
	for _, name := range names {
		number, _, _ := strings.Cut(path.Base(name), ".")
		index, _ := strconv.Atoi(number)
		if final := name == partFile(runID, index, finalSuffix); final || name == partFile(runID, index, partialSuffix) {
			parts[index] = parts[index] || final
		}
	}
	return parts, nil
}

// ReadPart passes a task's final part to read, or else its partial one.
// With neither, the error is fs.ErrNotExist, and for a damaged one ErrSetAside.
func (a *Archive) ReadPart(ctx context.Context, runID string, index int, read func(io.Reader) error) error {
	use := decompressed(func(r io.Reader) error {
		if err := read(r); err != nil {
			return err
		}
		return drain(r) // gzip verifies its checksum at the end
	})
	name := partFile(runID, index, finalSuffix)
	err := a.read(ctx, name, use)
	if errors.Is(err, fs.ErrNotExist) && !badContent(err) {
		name = partFile(runID, index, partialSuffix)
		err = a.read(ctx, name, use)
	}
	if badContent(err) {
		// It stays in place too, or the run would wait for that task.
		return cmp.Or(a.keepUnreadable(ctx, name), fmt.Errorf("%w: %w", ErrSetAside, err))
	}
	return err
}

// Claim reports whether it falls to this task to merge the run.
// The first to ask gets it, and so does every later attempt with the same index.
func (a *Archive) Claim(ctx context.Context, runID string, index int) (mine bool, err error) {
	held := claim{note{noteVersion}, index}
	if err := a.settleNote(ctx, claimFile(runID), &held, &held.note); err != nil {
		return false, err
	}
	return held.Index == index, nil
}
