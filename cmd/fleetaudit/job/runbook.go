package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
)

// RunbookFlags holds the flags of runbook, as they were typed.
type RunbookFlags struct {
	Workloads, Claims []string
	All               bool
	To, Zone, Class   string
}

// Runbook prints the runbook that moves some volumes of one cluster. It changes and publishes nothing.
func Runbook(ctx context.Context, cfg *config.Config, env Env, flags RunbookFlags) error {
	request, err := flags.request()
	if err != nil {
		return err
	}
	j, err := newJob(ctx, alone(cfg), env)
	if err != nil {
		return err
	}
	j.auditor = j.auditor.ForRunbook()
	fleet, err := collect(ctx, j, func(view audit.View) *audit.Runbook { return j.auditor.Runbook(view, request) })
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	printed, err := fleet.Print()
	if errors.Is(err, audit.ErrNoSubject) && !fleet.Conclude().Result.Run.Complete {
		return fmt.Errorf("%w, but not all of the scope could be read", err)
	} else if err != nil {
		return &UsageError{err}
	}
	for _, reason := range printed.LeftOut {
		j.log.Warn("left out of the runbook: " + reason)
	}
	_, err = io.WriteString(env.Stdout, printed.Text)
	return err
}

var zoneName = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+-[a-z0-9]+$`)

func (f RunbookFlags) request() (request audit.RunbookRequest, err error) {
	request.Zone, request.Class = strings.ToLower(strings.TrimSpace(f.Zone)), strings.TrimSpace(f.Class)
	switch {
	case f.All == (len(f.Workloads)+len(f.Claims) > 0):
		return request, usagef("say what to move with either --workload NAMESPACE/NAME and --claim NAMESPACE/NAME, or --all")
	case (f.To == "") == (f.Zone == ""):
		return request, usagef("say where to with either --to SERIES or --zone ZONE")
	case f.To != "":
		if request.To, err = machineType(f.To); err != nil {
			return request, err
		}
	case f.All:
		return request, usagef("--zone needs --workload or --claim")
	case !zoneName.MatchString(request.Zone):
		return request, usagef("--zone: %q is no zone, such as us-central1-a", f.Zone)
	}
	for i, text := range append(f.Workloads, f.Claims...) {
		flag, parse := "--workload", audit.ParseWorkload
		if i >= len(f.Workloads) {
			flag, parse = "--claim", audit.ParseClaim
		}
		subject, err := parse(text)
		if err != nil {
			return request, usagef("%s: %v", flag, err)
		}
		request.Subjects = append(request.Subjects, subject)
	}
	return request, nil
}
