package main

import (
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/fleetaudit/fleetaudit/"
)

// layers says which of our packages each folder may import, besides its own.
var layers = map[string][]string{
	"cmd/fleetaudit-move": {"config", "gcp", "move", "internal/moveplan"},
	"move":                {"internal/moveplan", "internal/pin", "internal/inventory", "internal/kinds"},
	"internal/moveplan":   {"internal/pin", "internal/inventory"},
	"internal/pin":        nil,
	"config":              nil,
	"cmd/fleetaudit":      {"config", "gcp", "audit", "report", "internal/inventory", "internal/result", "internal/history", "internal/manifest", "internal/terraform"},
	"gcp":                 {"internal/inventory", "internal/kinds", "internal/document"},
	"internal/kinds":      {"internal/inventory", "internal/document"},
	"internal/manifest":   {"audit/change", "internal/document", "internal/kinds", "internal/inventory", "internal/result"},
	"internal/terraform":  {"audit/change", "internal/manifest", "internal/inventory", "internal/result"},
	"internal/document":   nil,
	"audit":               {"internal/pin", "internal/moveplan", "internal/inventory", "internal/kinds", "internal/result", "internal/history"},
	"report":              {"internal/result"},
	"internal/history":    {"internal/result"},
	"internal/inventory":  nil,
	"internal/result":     nil,
}

func TestLayers(t *testing.T) {
	for folder, allowed := range layers {
		for pkg, imports := range importsUnder(t, folder) {
			for _, path := range imports {
				if ours, ok := strings.CutPrefix(path, module); ok && !under(ours, folder) && !under(ours, allowed...) {
					t.Errorf("%s imports %s", pkg, ours)
				}
			}
		}
	}
}

// TestOnlyTheMoverCanWrite keeps fleetaudit, and so the job's image, free of the code that changes a cluster or a disk.
func TestOnlyTheMoverCanWrite(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", ".").Output()
	check(t, err)
	image, err := os.ReadFile(filepath.Join(root, "Dockerfile"))
	check(t, err)
	if !strings.Contains(string(linked), module+"gcp") || slices.ContainsFunc(strings.Fields(string(linked)), func(pkg string) bool { return under(pkg, module+"move") }) {
		t.Errorf("fleetaudit links:\n%s", linked)
	}
	if text := string(image); strings.Contains(text, "fleetaudit-move") || strings.Contains(text, "./cmd/...") {
		t.Error("the image is built with the mover")
	}
}

// TestAuditIsPure looks at direct imports, since Kubernetes' API types themselves bring in net/http.
// TestLayers keeps audit from reaching any package of ours but these.
func TestAuditIsPure(t *testing.T) {
	impure := []string{
		"net", "os", "io/fs", "io/ioutil", "path/filepath", "syscall", "crypto/tls",
		"cloud.google.com", "google.golang.org/api", "google.golang.org/grpc", "github.com/googleapis", "golang.org/x/oauth2", "golang.org/x/net", "k8s.io/client-go",
	}
	for _, folder := range []string{"audit", "internal/inventory", "internal/kinds", "internal/result", "internal/history"} {
		for pkg, imports := range importsUnder(t, folder) {
			for _, path := range imports {
				if under(path, impure...) {
					t.Errorf("%s imports %s", pkg, path)
				}
			}
		}
	}
}

// importsUnder returns the imports of each package in a folder and below it, without those of its tests.
func importsUnder(t *testing.T, folder string) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	check(t, fs.WalkDir(os.DirFS(root), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		if dir := filepath.Dir(name); imports[dir] == nil {
			pkg, err := build.ImportDir(filepath.Join(root, dir), 0)
			imports[dir] = pkg.Imports
			return err
		}
		return nil
	}))
	if len(imports) == 0 {
		t.Fatalf("%s holds no package", folder)
	}
	return imports
}

func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// The design names these libraries, and the package that each one serves.
func TestTheDesignsLibrariesAreUsed(t *testing.T) {
	for library, folder := range map[string]string{
		"google.golang.org/api/container/v1": "gcp",
		"google.golang.org/api/compute/v1":   "gcp",
		"golang.org/x/oauth2":                "gcp",
		"cloud.google.com/go/bigquery":       "report/warehouse",
		"github.com/spf13/viper":             "config",
	} {
		if !slices.Contains(importsUnder(t, folder)[folder], library) {
			t.Errorf("%s does not import %s", folder, library)
		}
	}
}
