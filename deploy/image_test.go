//go:build integration

package deploy

import (
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// A stage maps each instruction of a Dockerfile's stage to its arguments, one entry for each use.
type stage map[string][]string

func (s stage) only(t *testing.T, instruction, holding string) string {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(s[instruction]), func(arguments string) bool { return !strings.Contains(arguments, holding) })
	if len(found) != 1 {
		t.Fatalf("want one %s with %q, got %q", instruction, holding, found)
	}
	return found[0]
}

func readLines(t *testing.T, name string) []string {
	t.Helper()
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(readText(t, name), "\\\n", " "), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "#")
	})
}

func readDockerfile(t *testing.T) (build, image stage) {
	t.Helper()
	var stages []stage
	for _, line := range readLines(t, "../Dockerfile") {
		instruction, arguments, _ := strings.Cut(line, " ")
		if instruction == "FROM" || stages == nil {
			stages = append(stages, stage{})
		}
		last := stages[len(stages)-1]
		last[instruction] = append(last[instruction], arguments)
	}
	if len(stages) != 2 {
		t.Fatalf("got %d stages, want one that builds and one that runs", len(stages))
	}
	return stages[0], stages[1]
}

// buildContext copies what .dockerignore lets through. It knows the two forms used there: !NAME and **/PATTERN.
func buildContext(t *testing.T) string {
	t.Helper()
	rules, context := readLines(t, "../.dockerignore"), t.TempDir()
	checkout := os.DirFS("..")
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		ignored := !slices.Contains(rules, "!"+top) || slices.ContainsFunc(rules, func(rule string) bool {
			pattern, anywhere := strings.CutPrefix(rule, "**/")
			matches, _ := path.Match(pattern, entry.Name())
			return anywhere && matches
		})
		switch {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored:
			return nil
		case entry.IsDir():
			return os.Mkdir(filepath.Join(context, name), 0o700)
		}
		content, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(context, name), content, 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	return context
}

func TestDockerfileShape(t *testing.T) {
	build, image := readDockerfile(t)
	image.only(t, "FROM", "scratch")
	image.only(t, "COPY", " /etc/ssl/certs/ca-certificates.crt")
	if user := image.only(t, "USER", ""); !regexp.MustCompile(`^[1-9]\d*:[1-9]\d*$`).MatchString(user) {
		t.Errorf("USER %s: want numbers other than root's, as the image has no passwd file", user)
	}
	// The golang image never downloads a newer toolchain.
	version, _, _ := strings.Cut(strings.TrimPrefix(build.only(t, "FROM", "golang:"), "golang:"), " ")
	if !slices.ContainsFunc(readLines(t, "../go.mod"), func(line string) bool { return strings.HasPrefix(line, "go "+version) }) {
		t.Errorf("the image's Go %s is not go.mod's", version)
	}
}

func TestImageBuildsAndRuns(t *testing.T) {
	const version = "v0.0.0-image"
	build, image := readDockerfile(t)
	context := buildContext(t)
	build.only(t, "ARG", "VERSION")
	compile := exec.CommandContext(t.Context(), "sh", "-c", build.only(t, "RUN", "go build"))
	compile.Dir, compile.Env = context, append(os.Environ(), "VERSION="+version)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	entryPoint := decode[[]string](t, []byte(image.only(t, "ENTRYPOINT", "")))
	copied := strings.Fields(image.only(t, "COPY", " "+entryPoint[0]))
	binary := filepath.Join(context, strings.TrimPrefix(copied[1], build.only(t, "WORKDIR", "")))
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if file.Section(".interp") != nil {
		t.Error("the binary needs a dynamic loader, which the image lacks")
	}

	folder := t.TempDir()
	if err := os.Chmod(folder, 0o500); err != nil {
		t.Fatal(err)
	}
	run := func(args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), binary, slices.Concat(entryPoint[1:], args)...)
		command.Dir, command.Env, command.Stderr = folder, []string{}, &stderr
		stdout, err := command.Output()
		if err != nil {
			t.Fatalf("%q: %v\n%s", args, err, &stderr)
		}
		return stdout
	}
	if got := run("--version"); !bytes.Contains(got, []byte(version)) {
		t.Errorf("--version printed %q, want %s", got, version)
	}
	args := append(decode[[]string](t, []byte(image.only(t, "CMD", ""))), "--snapshot", brokenFleet(t), "--format", "json")
	findings := decode[result.Result](t, run(args...)).Findings
	found := false
	for i := range findings {
		found = found || findings[i].Check == "disk-pool-incompatible"
	}
	if !found {
		t.Errorf("got %+v, want the pd-ssd volume on N4", findings)
	}
	// Root can write to a read-only folder, so look too.
	if written, err := os.ReadDir(folder); err != nil || len(written) > 0 {
		t.Errorf("the working folder holds %v (%v), want nothing", written, err)
	}
}

func brokenFleet(t *testing.T) string {
	t.Helper()
	f := fleet.New()
	cluster := f.Project("shop").Cluster("main", "us-central1-a")
	cluster.Pool("new", "n4-standard-4", 1)
	cluster.StatefulSet("db", "pg", "pd-ssd")
	snapshot := t.TempDir()
	if err := os.CopyFS(snapshot, f.Files()); err != nil {
		t.Fatal(err)
	}
	return snapshot
}
