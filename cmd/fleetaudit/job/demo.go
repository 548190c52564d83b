package job

import (
	"archive/zip"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// demoNights holds two snapshots, first and second, which "make docs" writes from test/demo.
//
//go:embed demo.zip
var demoNights string

// Demo is Run on the built-in fleet's second night, with out as its folder. Of the settings it takes only
// those about its output, so that it never reaches a network or a real fleet's history.
func Demo(ctx context.Context, given *config.Config, env Env, out string) error {
	if strings.HasPrefix(out, "gs://") {
		return usagef("the demo writes only to a local folder")
	}
	cfg := &config.Config{
		Format: given.Format, LogFormat: given.LogFormat, FailOn: given.FailOn, Out: cmp.Or(out, "fleetaudit-demo"),
		Concurrency: given.Concurrency, Timeouts: given.Timeouts, History: given.History, Task: config.Task{Count: 1}, NodeIdentities: true,
	}
	cfg.Target.To = "n4"
	nights, err := zip.NewReader(strings.NewReader(demoNights), int64(len(demoNights)))
	if err != nil {
		return err
	}
	first, _ := fs.Sub(nights, "first") // Sub fails only for a malformed name.
	second, _ := fs.Sub(nights, "second")
	j, err := setUp(ctx, cfg, env, second)
	if err != nil {
		return err
	}
	if j.firstNight, err = auditQuietly(ctx, cfg, first); err != nil {
		return err
	}
	if err = j.run(ctx); err != nil && !errors.Is(err, ErrFailOn) {
		return err
	}
	to := env.Stderr
	if cfg.Format == "text" {
		to = env.Stdout
	}
	_, printErr := fmt.Fprintf(to, "\nThis was a made-up fleet. Its reports, with every fix, are in %s%c: report.html, report.md and result.json.\n",
		filepath.Clean(j.reportsAt), filepath.Separator)
	return cmp.Or(unlessClosed(printErr), err)
}

// auditQuietly returns the result of the demo's first night. It is not stored, so that every demo shows the same news.
func auditQuietly(ctx context.Context, cfg *config.Config, files fs.FS) (*result.Result, error) {
	j, err := setUp(ctx, cfg, Env{Stdout: io.Discard, Stderr: io.Discard}, files)
	if err != nil {
		return nil, err
	}
	records, err := j.read(ctx)
	if err != nil {
		return nil, err
	}
	outcome := j.stamp(records.Conclude(), attempt{id: "first-night"})
	return outcome.Result, j.compare(ctx, outcome)
}

// demoBaselines puts the first night in the place of the demo's own last result, and leaves a real fleet's where it is.
func (j *job) demoBaselines(main, own *result.Result) (_, _ *result.Result) {
	switch {
	case j.firstNight == nil:
		return main, own
	case main == nil || main.Run.Scope.Key == j.firstNight.Run.Scope.Key:
		return j.firstNight, nil
	}
	return main, j.firstNight
}
