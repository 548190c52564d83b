package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// memoryCapKiB is the smallest Cloud Run task. It caps data, since Go reserves far more address space than it uses.
const memoryCapKiB = 512 << 10

// oversized is a file past a limit: its start, then a part that is repeated, then its end.
type oversized struct {
	name, start, part string
	times             int
	end               string
	// size extends the file with a hole, which takes no room on disk.
	size int64
	want string
}

func laughs() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

// longAlias has too few aliases for the parser's own guard, and would take 10 GB.
var longAlias = "out: &a " + strings.Repeat("x", 500_000) + "\nprojects: [" + strings.Repeat("*a, ", 20_000) + "]"

func TestConfigPastALimitIsRefused(t *testing.T) {
	for _, file := range []oversized{
		{name: "large.yaml", size: 4 << 30, want: "limit of 1 MiB"},
		{name: "large.toml", part: "#", times: 1 << 20, want: "limit of 128 KiB"},
		{name: "deep.yaml", part: "[", times: 1 << 20, want: "max depth"},
		{name: "deep.json", part: "[", times: 1 << 20, want: "max depth"},
		{name: "deep.toml", part: "a.", times: 60_000, end: "a = 1", want: "unknown key"},
		{name: "wide.yaml", part: "a: 1\n", times: 200_000, want: "limit of 128 keys"},
		{name: "laughs.yaml", start: laughs(), want: "aliases make it larger than the limit of 4 MiB"},
		{name: "long-alias.yaml", start: longAlias, want: "aliases make it larger than the limit of 4 MiB"},
	} {
		t.Run(file.name, func(t *testing.T) { file.isRefused(t, "--snapshot", ".", "--config", file.name) })
	}
}

func TestSnapshotPastALimitIsRefused(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [`
	for _, file := range []oversized{
		{name: "large.json", size: 3 << 30, want: "at most 2 GiB"},
		{name: "large.yaml", size: 3 << 30, want: "at most 64 MiB"},
		{name: "long-field.json", start: `{"a": "`, part: "x", times: 50 << 20, want: "one object may hold at most 32 MiB"},
		{name: "blank.json", part: " ", times: 50 << 20, want: "one object may hold at most 32 MiB"},
		{name: "long-object.json", start: "{", part: `"a": "` + strings.Repeat("x", 1<<20) + `",`, times: 40, want: "one object may hold at most 32 MiB"},
		{name: "wide.json", start: "{", part: `"a":1,`, times: 5_000_000, want: "at most 250000 keys and values"},
		{name: "dense.json", start: pod, part: "{},", times: 5_000_000, end: "{}]}}", want: "at most 250000 keys and values"},
		{name: "many.json", start: "[", part: "[],", times: 10_000_000, want: "at most 2000000 objects and lists"},
		{name: "dense.yaml", start: "[", part: "1,", times: 10_000_000, end: "]", want: "at most 4000000 lines and items"},
		{name: "deep-lists.json", part: "[", times: 1 << 20, want: "nested at most 100 deep"},
		{name: "deep-field.json", start: `{"a": `, part: "[", times: 1 << 20, want: "max depth"},
		{name: "deep-flow.yaml", part: "[", times: 1 << 20, want: "max depth"},
		{name: "deep-block.yaml", part: "- ", times: 1 << 20, want: "max depth"},
		{name: "laughs.yaml", start: laughs(), want: "aliases may add at most 16 MiB"},
		{name: "long-alias.yaml", start: longAlias, want: "aliases may add at most 16 MiB"},
	} {
		t.Run(file.name, func(t *testing.T) { file.isRefused(t, "--snapshot", ".") })
	}
}

func (file oversized) isRefused(t *testing.T, args ...string) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector needs more memory than the cap")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, file.name)
	check(t, os.WriteFile(path, []byte(file.start+strings.Repeat(file.part, file.times)+file.end), 0o600))
	if file.size > 0 {
		check(t, os.Truncate(path, file.size))
	}
	capped := fmt.Sprintf(`ulimit -d %d && exec "$0" run "$@"`, memoryCapKiB)
	command := exec.CommandContext(t.Context(), "sh", append([]string{"-c", capped, testenv.Binary(t)}, args...)...)
	// Each thread's stack counts as data, so a machine with many cores would need a higher cap.
	command.Dir, command.Env = dir, []string{"GOMAXPROCS=2"}
	output, err := command.CombinedOutput()
	// Go also exits with status 2 when it runs out of memory, but not in one line.
	message, rest, _ := strings.Cut(string(output), "\n")
	if command.ProcessState.ExitCode() != exitUsage || rest != "" || !strings.Contains(message, file.name+": ") || !strings.Contains(message, file.want) {
		t.Errorf("want exit status 2 and %q, got %v:\n%.500s", file.want, err, output)
	}
}
