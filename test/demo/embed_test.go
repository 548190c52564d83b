package demo

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var update = flag.Bool("update", false, "rewrite the snapshots that the program embeds and the manual reads")

const embedded = "../../cmd/fleetaudit/job/demo.zip"

// It compares the files, since another version of Go may compress them to other bytes.
func TestTheEmbeddedDemoIsCurrent(t *testing.T) {
	first, second := Nights(fleet.Now)
	files := fstest.MapFS{}
	for folder, night := range map[string]*fleet.Fleet{"first/": first, "second/": second} {
		for name, file := range night.Files() {
			files[folder+name] = file
		}
	}
	if *update {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		if err := errors.Join(archive.AddFS(files), archive.Close()); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(embedded, packed.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	archive, err := zip.OpenReader(embedded)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if !file.FileInfo().IsDir() && files[file.Name] == nil {
			t.Errorf("%s is left over: run make docs", file.Name)
		}
	}
	for name, file := range files {
		if data, err := fs.ReadFile(archive, name); err != nil || !bytes.Equal(data, file.Data) {
			t.Errorf("%s is stale: run make docs", name)
		}
	}
}

func TestTheExampleFleetIsCurrent(t *testing.T) {
	const folder = "../../examples/fleet"
	files := Example().Files()
	if *update {
		if err := errors.Join(os.RemoveAll(folder), os.CopyFS(folder, files)); err != nil {
			t.Fatal(err)
		}
	}
	for name, file := range files {
		if data, err := os.ReadFile(folder + "/" + name); err != nil || !bytes.Equal(data, file.Data) {
			t.Errorf("%s is stale: run make docs", name)
		}
	}
}
