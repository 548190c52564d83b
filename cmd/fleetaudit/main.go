// Command fleetaudit tells which volumes in a GKE fleet will fail to attach, on which pools, and how to fix them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/term"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
)

// version is set by the linker in a release.
var version string

// The exit statuses are a contract with scripts.
const (
	exitOK = iota
	exitFailed
	exitUsage
	exitFailOn
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal the run publishes what it has. A second one ends it at once.
	context.AfterFunc(ctx, stop)
	// Otherwise a log line to a closed pipe would end the process before it has published.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	env := job.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Terminal: term.IsTerminal(int(os.Stderr.Fd())), Version: buildVersion()}
	app := newApp(env)
	app.root.SetArgs(args)
	err := app.root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	status := exitFailed
	if _, usage := errors.AsType[*job.UsageError](err); usage || !app.started {
		status = exitUsage
	} else if errors.Is(err, job.ErrFailOn) {
		status = exitFailOn
	}
	if app.logFormat == "json" || os.Getenv("CLOUD_RUN_EXECUTION") != "" && app.logFormat != "text" {
		job.NewLogger(env, "json").Error(err.Error(), "exit_status", status)
	} else {
		fmt.Fprintln(os.Stderr, "fleetaudit:", err)
	}
	return status
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
