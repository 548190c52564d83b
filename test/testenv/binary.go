// Package testenv gives tests real programs: the fleetaudit binary and, under the
// integration build tag, a Kubernetes control plane whose parts are found on PATH.
package testenv

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var (
	auditor = sync.OnceValues(func() (string, error) { return build("fleetaudit") })
	mover   = sync.OnceValues(func() (string, error) { return build("fleetaudit-move") })
)

// Binary builds ./cmd/fleetaudit, once for each test process, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	return built(t, auditor)
}

// Mover is the same for ./cmd/fleetaudit-move.
func Mover(t testing.TB) string {
	t.Helper()
	return built(t, mover)
}

func built(t testing.TB, once func() (string, error)) string {
	t.Helper()
	path, err := once()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build keeps one binary for each checkout in the user's cache, since no test is known to be the last and could remove it.
func build(name string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "fleetaudit-tests", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}

	// Other packages' tests may be running the binary, so it is replaced in one step.
	path := filepath.Join(dir, name)
	fresh := fmt.Sprintf("%s.%d", path, os.Getpid())
	command := exec.Command("go", "build", "-o", fresh, "./cmd/"+name)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, os.Rename(fresh, path)
}

// dependOnSources lists every source folder. go test caches a result until something
// that the test process itself opened changes, and does not see what go build reads.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
