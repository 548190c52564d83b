package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/gcp"
)

// Doctor tries every read and destination, and prints the failures grouped by what fixes them.
func Doctor(ctx context.Context, cfg *config.Config, env Env) error {
	if err := cfg.Email.CanSend(); err != nil {
		return &UsageError{err}
	}
	j, err := newJob(ctx, alone(cfg), env)
	if err != nil {
		return err
	}
	if j.live() {
		j.auditor = j.auditor.ForSnapshot()
	}
	reader, err := j.openReader(ctx)
	if err != nil {
		return err
	}
	reads, problems := reader.Diagnose(ctx)
	destinations, undeliverable := j.tryDestinations(ctx)
	problems = append(problems, undeliverable...)
	optional := slices.DeleteFunc(slices.Clone(problems), func(p gcp.Problem) bool { return !p.Optional })
	problems = slices.DeleteFunc(problems, func(p gcp.Problem) bool { return p.Optional })
	optional = slices.DeleteFunc(optional, func(p gcp.Problem) bool {
		return slices.ContainsFunc(problems, func(needed gcp.Problem) bool { return needed.Command == p.Command })
	})
	if _, err := fmt.Fprint(env.Stdout, diagnosis(reads+destinations, problems, optional)); err != nil || len(problems) == 0 {
		return err
	}
	return fmt.Errorf("doctor found problems: %d", len(problems))
}

func diagnosis(tried int, problems, optional []gcp.Problem) string {
	text := fmt.Sprintf("All is well. Reads and destinations tried: %d.\n", tried)
	if len(problems) > 0 {
		text = fmt.Sprintf("Reads and destinations tried: %d. Problems: %d.\n", tried, len(problems)) + byFix(problems)
	}
	if len(optional) > 0 {
		text += "\nA plan, a runbook and a target work without these reads, but know less:\n" + byFix(optional)
	}
	if strings.Contains(text, "$AUDITOR") {
		text += "\nFirst set AUDITOR to the member that fleetaudit runs as, such as serviceAccount:EMAIL.\n"
	}
	return text
}

func byFix(problems []gcp.Problem) string {
	causes := map[string][]string{}
	for _, problem := range problems {
		causes[problem.Command] = append(causes[problem.Command], printable(problem.Subject+": "+problem.Cause))
	}
	var text strings.Builder
	for _, fix := range slices.Sorted(maps.Keys(causes)) {
		slices.Sort(causes[fix])
		fmt.Fprintf(&text, "\n- %s\n  To fix it:\n", strings.Join(slices.Compact(causes[fix]), "\n- "))
		for line := range strings.Lines(fix) {
			fmt.Fprintf(&text, "    %s\n", printable(strings.TrimSuffix(line, "\n")))
		}
	}
	return text.String()
}

// printable keeps a server's words from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
