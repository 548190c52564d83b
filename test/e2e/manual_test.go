package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/testenv"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// Each console block of the manual shows commands and their output. There … stands for any text, and alone on a line for any lines.
func TestTheManualShowsRealOutput(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md") // The pattern is well formed.
	tried := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		dir := t.TempDir()
		if err := errors.Join(err, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples"))); err != nil {
			t.Fatal(err)
		}
		for _, block := range consoleBlock.FindAllStringSubmatch(string(text), -1) {
			for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
				command, want, _ := strings.Cut(example, "\n")
				shell := exec.CommandContext(t.Context(), "bash", "-c", command)
				shell.Dir, shell.Env = dir, []string{"HOME=" + dir, "PATH=" + filepath.Dir(testenv.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")}
				got, err := shell.Output()
				if status := shell.ProcessState.ExitCode(); status != 0 && status != 3 || !shows(want).Match(got) {
					t.Errorf("%s: %s: %v\n%s", filepath.Base(page), command, err, got)
				}
				tried++
			}
		}
	}
	if tried < 5 {
		t.Errorf("only %d commands were found", tried)
	}
}

func shows(output string) *regexp.Regexp {
	pattern := `\A`
	for line := range strings.Lines(strings.TrimRight(output, "\n")) {
		if line = strings.TrimSuffix(line, "\n"); strings.TrimSpace(line) == "…" {
			pattern += `(?:.*\n)*?`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + `\n`
		}
	}
	return regexp.MustCompile(pattern + `\z`)
}
