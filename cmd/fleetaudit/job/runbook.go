package job

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
)

// Runbook prints the script that moves the volumes of a workload, or of a claim. It changes and publishes nothing.
func Runbook(ctx context.Context, cfg *config.Config, env Env, workload, claim, to string) error {
	subject, err := runbookSubject(workload, claim)
	if err != nil {
		return err
	}
	series, err := machineType(to)
	if err != nil {
		return err
	}
	j, err := newJob(ctx, alone(cfg), env, nil)
	if err != nil {
		return err
	}
	j.auditor = j.auditor.ForRunbook()
	fleet, err := collect(ctx, j, "", func(view audit.View) *audit.Runbook { return j.auditor.Runbook(view, subject) })
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	script, err := fleet.Print(series)
	if errors.Is(err, audit.ErrNoSubject) && !fleet.Conclude().Result.Run.Complete {
		return fmt.Errorf("%s was not found, and not all of the scope could be read", subject)
	} else if err != nil {
		return &UsageError{err}
	}
	_, err = io.WriteString(env.Stdout, script)
	return err
}

func runbookSubject(workload, claim string) (audit.Subject, error) {
	flag, text, parse := "--workload", workload, audit.ParseWorkload
	if (workload == "") == (claim == "") {
		return audit.Subject{}, usagef("say what to move with either --workload NAMESPACE/NAME or --claim NAMESPACE/NAME")
	} else if claim != "" {
		flag, text, parse = "--claim", claim, audit.ParseClaim
	}
	subject, err := parse(text)
	if err != nil {
		return subject, usagef("%s: %v", flag, err)
	}
	return subject, nil
}
