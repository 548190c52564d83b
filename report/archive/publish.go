package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report"
)

var errSuperseded = errors.New("a later run is published")

var reportFiles = []string{"report.md", "report.html", latestFile}

func dirOf(run result.Run) string {
	if run.Scope.Secondary {
		return reportsDir(run.Scope.Key)
	}
	return reportsDir(MainScope)
}

// Location returns the folder of a run's reports, with a closing slash.
func (a *Archive) Location(run result.Run) string { return a.where(dirOf(run)) }

// Publish writes report.md, report.html and, last, result.json, to the run's Location. When one fails it goes on
// to the next. It does nothing when a later run is published already. A result.json that is damaged, or in
// a newer format, is first copied to unreadable/, and one of another scope to that scope's folder.
func (a *Archive) Publish(ctx context.Context, r *report.Report) error {
	dir := dirOf(r.Run)
	replaced, wayErr := a.makeWay(ctx, dir+latestFile, r.Run)
	if errors.Is(wayErr, errSuperseded) {
		return nil
	}
	takesOver := wayErr == nil && replaced.Key != r.Run.Scope.Key && !r.Run.Scope.Secondary && r.Run.Scope.Key != ""
	if takesOver && replaced.Key != "" {
		wayErr = a.copy(ctx, latestFile, scopeDir(replaced.Key)+latestFile, replace)
	}
	reportErr := errors.Join(
		a.write(ctx, dir+"report.md", replace, func(w io.Writer) error { return report.Markdown(w, r) }),
		a.write(ctx, dir+"report.html", replace, func(w io.Writer) error { return report.HTML(w, r) }))
	if wayErr != nil {
		return errors.Join(reportErr, fmt.Errorf("%s was not replaced: %w", latestFile, wayErr))
	}
	err := a.write(ctx, dir+latestFile, replace, func(w io.Writer) error { return WriteJSON(w, r.Result) })
	if err == nil && takesOver && r.Run.Previous != "" {
		// Its reports as a secondary scope would go stale.
		for _, name := range reportFiles {
			err = errors.Join(err, a.remove(ctx, scopeDir(r.Run.Scope.Key)+name))
		}
	}
	return errors.Join(reportErr, err)
}

// makeWay returns nil when replacing a result.json with the run's loses nothing, and the scope of what it holds.
func (a *Archive) makeWay(ctx context.Context, name string, run result.Run) (result.Scope, error) {
	latest, err := a.readResult(ctx, name, headerOnly)
	if sound, _ := a.sound.Load(name); err == nil && sound != latest.Run.ID {
		// All of it is read, because damage can lie anywhere.
		latest, err = a.readResult(ctx, name, forHistory)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return result.Scope{}, nil
	case badContent(err):
		return result.Scope{}, a.keepUnreadable(ctx, name)
	case err != nil:
		return result.Scope{}, err
	case supersedes(latest.Run, run):
		return result.Scope{}, errSuperseded
	}
	return latest.Run.Scope, nil
}
