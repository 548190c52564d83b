package gcp_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func wantInputError(t *testing.T, err error, words string) {
	t.Helper()
	if _, ok := errors.AsType[*gcp.InputError](err); !ok || !strings.Contains(err.Error(), words) {
		t.Errorf("error = %v, want an input error with %q", err, words)
	}
}

var sameInventory = cmp.Options{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(inventory.Read{}, "Command")}

func TestASnapshotHoldsTheLiveInventoryAndNoSecret(t *testing.T) {
	f := fleet.Generate(3, fleet.Scale{Projects: 2, Clusters: 3, Pools: 3, Nodes: 5, Volumes: 6, Pods: 12})
	f.Project("vault").Disk("far", "pd-ssd", 10, "us-central1-a", "us-central1-b")
	f.Clusters()[0].Volume("db", "far", "pd-ssd").PV.Spec.CSI.VolumeHandle = "projects/vault/regions/us-central1/disks/far"
	s := &shop{google: double.Start(f)}
	defer s.google.Close()
	s.google.SetPageSize(4)
	for seed := range uint64(6) {
		s.google.SetFaults(double.Plan{Seed: seed, ForGood: 0.02 * float64(seed), Faults: []double.Fault{double.PermissionDenied, double.UnreachableScope}}.Hook)
		options := gcp.Options{Organizations: []string{fleet.GeneratedOrganization}, SaveTo: filepath.Join(t.TempDir(), "new")}
		if seed == 1 {
			options.Namespaces = []string{"search"}
		}
		live := s.read(t, options)
		files := os.DirFS(options.SaveTo)
		replayed := walk(t, must(gcp.FromSnapshot(files, gcp.Options{Sources: allSources(), SaveTo: t.TempDir()})))
		if diff := cmp.Diff(live, replayed, sameInventory); diff != "" {
			t.Fatalf("seed %d (-live +snapshot):\n%s", seed, diff)
		}
		must(0, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
			if text, _ := fs.ReadFile(files, name); bytes.Contains(text, []byte(fleet.Canary)) || bytes.Contains(text, []byte("127.0.0.1")) {
				t.Errorf("%s holds a secret or an address", name)
			}
			return err
		}))
	}
}

func TestADamagedSnapshotIsRefused(t *testing.T) {
	s := newShop(t)
	for file, test := range map[string]struct{ text, want string }{
		"shop/disks.json":                    {"", "shop/disks.json: it is missing or empty"},
		"shop/us-central1/main/objects.json": {`{"items": [`, "objects.json: line 1: the JSON ends too soon"},
		"snapshot.json":                      {`{"schema_version": 1, "unfinished": true}`, "did not finish"},
		"./snapshot.json":                    {`{"schema_version": 2, "read": 7}`, "upgrade"},
	} {
		folder := t.TempDir()
		s.read(t, gcp.Options{SaveTo: folder})
		must(0, os.WriteFile(filepath.Join(folder, file), []byte(test.text), 0o600))
		reader, err := gcp.FromSnapshot(os.DirFS(folder), gcp.Options{})
		if err == nil {
			err = reader.Walk(t.Context(), gcp.Visitor{})
		}
		wantInputError(t, err, test.want)
	}
}

func TestASnapshotOverwritesNothing(t *testing.T) {
	precious := write(t, "snapshot.json", []byte("precious"))
	wantInputError(t, newShop(t).reader(t, gcp.Options{SaveTo: filepath.Dir(precious)}).Walk(t.Context(), gcp.Visitor{}), "new or empty folder")
	if text := must(os.ReadFile(precious)); string(text) != "precious" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestWhatASnapshotDidNotReadIsAGapLater(t *testing.T) {
	folder := t.TempDir()
	newShop(t).read(t, gcp.Options{SaveTo: folder, Sources: []inventory.Source{inventory.Nodes}, Namespaces: []string{"db"}})
	c := walk(t, must(gcp.FromSnapshot(os.DirFS(folder), gcp.Options{Sources: allSources()}))).Clusters["main"]
	if !c.Reads.Whole(inventory.Nodes) || c.Reads.Whole(inventory.Pods) || c.Project.Reads.Whole(inventory.Disks) || c.Project.Compute.DisksListed.Everywhere {
		t.Errorf("reads: %+v and %+v", c.Reads, c.Project.Reads)
	}
	_, err := gcp.FromSnapshot(os.DirFS(folder), gcp.Options{Namespaces: []string{"web"}})
	wantInputError(t, err, "without web")
}

func TestAnOlderSnapshotSaysWhichFieldsItLacks(t *testing.T) {
	old, copied := t.TempDir(), t.TempDir()
	if live := newShop(t).read(t, gcp.Options{SaveTo: old}).Clusters["main"]; !live.Reads.Holds(inventory.Pods, inventory.Pods.Revision()) {
		t.Fatalf("a live read lacks fields: %+v", live.Reads)
	}
	manifest := filepath.Join(old, "snapshot.json")
	must(0, os.WriteFile(manifest, regexp.MustCompile(`,\s*"revision": \d+`).ReplaceAll(must(os.ReadFile(manifest)), nil), 0o600))
	walk(t, must(gcp.FromSnapshot(os.DirFS(old), gcp.Options{Sources: allSources(), SaveTo: copied})))
	for _, folder := range []string{old, copied} {
		c := walk(t, must(gcp.FromSnapshot(os.DirFS(folder), gcp.Options{Sources: allSources()}))).Clusters["main"]
		if c.Reads.Holds(inventory.Pods, 2) || c.Project.Reads.Holds(inventory.Disks, 2) || !c.Reads.Holds(inventory.Pods, 1) || !c.Reads.Whole(inventory.Pods) {
			t.Errorf("reads: %+v and %+v", c.Reads, c.Project.Reads)
		}
	}
}
