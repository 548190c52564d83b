package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/demo"
)

// Demo is Run on the built-in fleet, with out as its folder. Of the settings it takes only those
// about its output, so that it never reaches a network or a real fleet's history.
func Demo(ctx context.Context, given *config.Config, env Env, out string) error {
	if strings.HasPrefix(out, "gs://") {
		return usagef("the demo writes only to a local folder")
	}
	cfg := &config.Config{
		Format: given.Format, LogFormat: given.LogFormat, FailOn: given.FailOn, Out: cmp.Or(out, "fleetaudit-demo"),
		Concurrency: given.Concurrency, Timeouts: given.Timeouts, History: given.History, Task: config.Task{Count: 1}, NodeIdentities: true,
	}
	j, err := newJob(ctx, cfg, env, demo.Fleet(time.Now().UTC().Truncate(time.Second)).Files())
	if err != nil {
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
