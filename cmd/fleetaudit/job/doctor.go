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
	j, err := newJob(ctx, alone(cfg), env, nil)
	if err != nil {
		return err
	}
	reader, err := j.openReader(ctx, j.readOptions())
	if err != nil {
		return err
	}
	tried, problems := reader.Diagnose(ctx)
	for _, try := range j.destinationTrials() {
		tried++
		problems = append(problems, try(ctx)...)
	}
	if _, err := fmt.Fprint(env.Stdout, diagnosis(tried, problems)); err != nil || len(problems) == 0 {
		return err
	}
	return fmt.Errorf("doctor found problems: %d", len(problems))
}

func diagnosis(tried int, problems []gcp.Problem) string {
	if len(problems) == 0 {
		return fmt.Sprintf("All is well. Reads and destinations tried: %d.\n", tried)
	}
	byFix := map[string][]string{}
	for _, problem := range problems {
		byFix[problem.Command] = append(byFix[problem.Command], printable(problem.Subject+": "+problem.Cause))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Reads and destinations tried: %d. Problems: %d.\n", tried, len(problems))
	for _, fix := range slices.Sorted(maps.Keys(byFix)) {
		slices.Sort(byFix[fix])
		fmt.Fprintf(&text, "\n- %s\n  To fix it:\n", strings.Join(slices.Compact(byFix[fix]), "\n- "))
		for line := range strings.Lines(fix) {
			fmt.Fprintf(&text, "    %s\n", printable(strings.TrimSuffix(line, "\n")))
		}
	}
	if strings.Contains(text.String(), "$AUDITOR") {
		text.WriteString("\nFirst set AUDITOR to the member that fleetaudit runs as, such as serviceAccount:EMAIL.\n")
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
