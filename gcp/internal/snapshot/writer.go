package snapshot

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	crm "google.golang.org/api/cloudresourcemanager/v3"
	container "google.golang.org/api/container/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

const clusterFile = "cluster.json"

// ErrNotEmpty refuses a folder whose files would be overwritten, or taken for part of the snapshot.
var ErrNotEmpty = errors.New("a snapshot needs a new or empty folder")

// Writer saves an inventory as it is read. It is safe for concurrent use.
type Writer struct {
	folder  string
	takenAt time.Time
	mutex   sync.Mutex
	read    saved
}

// Create begins a snapshot, which Load refuses until Finish was called.
func Create(folder string, takenAt time.Time, namespaces []string) (*Writer, error) {
	if entries, err := os.ReadDir(folder); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", folder, errors.Join(ErrNotEmpty, err))
	}
	w := &Writer{folder: folder, takenAt: takenAt, read: saved{Namespaces: namespaces}}
	return w, w.writeJSON(manifestFile, manifest{SchemaVersion: schemaVersion, TakenAt: takenAt, Unfinished: true})
}

// Project saves a project with its disks and VMs.
func (w *Writer) Project(p *inventory.Project) error {
	kept := &SavedProject{
		ID: p.ID, Clusters: p.Clusters, DisksListed: p.Compute.DisksListed, InstancesListed: p.Compute.InstancesListed, Reads: group(p.Reads),
	}
	file := func(name string) string {
		kept.Files = append(kept.Files, path.Join(segment(p.ID), name))
		return kept.Files[len(kept.Files)-1]
	}
	var failures [4]error
	if p.Number != "" || len(p.Labels) > 0 {
		failures[0] = w.writeJSON(file("project.json"), &crm.Project{ProjectId: p.ID, Name: "projects/" + p.Number, Labels: p.Labels})
	}
	if len(p.Compute.Disks) > 0 {
		failures[1] = writeList(w, file("disks.json"), "[", inOrder(p.Compute.Disks, convert.APIDisk), "]")
	}
	if len(p.Compute.Instances) > 0 {
		failures[2] = writeList(w, file("instances.json"), "[", inOrder(p.Compute.Instances, convert.APIInstance), "]")
	}
	if found := p.Planning; len(found.Peaks)+len(found.Limits)+len(found.Commitments)+len(found.MachineTypes) > 0 {
		failures[3] = w.write(file(planningFile), func(out *bufio.Writer) error { return json.NewEncoder(out).Encode(found) })
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.read.Projects = append(w.read.Projects, kept)
	return errors.Join(failures[:]...)
}

// Cluster saves a cluster. Its description is nil when Google's APIs gave none.
func (w *Writer) Cluster(c *inventory.Cluster, described *container.Cluster) error {
	folder := path.Join(segment(c.Key.Project), segment(c.Key.Location), segment(c.Key.Name))
	var objects []kinds.Object
	for _, kind := range kinds.All {
		objects = append(objects, kind.Items(&c.Objects)...)
	}
	err := errors.Join(
		writeList(w, path.Join(folder, objectsFile), `{"apiVersion":"v1","kind":"List","items":[`, objects, "]}"),
		w.writeJSON(path.Join(folder, relatedFile), relatedTo(c)),
	)
	if described != nil {
		err = errors.Join(err, w.writeJSON(path.Join(folder, clusterFile), described))
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.read.Clusters = append(w.read.Clusters, &savedCluster{
		ClusterKey: c.Key, Folder: folder, Context: c.Context, Described: described != nil, Reads: group(c.Reads),
	})
	return err
}

// Finish says what was read, and so makes the snapshot usable.
func (w *Writer) Finish(scope inventory.Scope) error {
	w.read.Scope = scope
	slices.SortFunc(w.read.Projects, func(a, b *SavedProject) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(w.read.Clusters, func(a, b *savedCluster) int { return cmp.Compare(a.Folder, b.Folder) })
	const next = "." + manifestFile
	if err := w.writeJSON(next, manifest{SchemaVersion: schemaVersion, TakenAt: w.takenAt, Read: &w.read}); err != nil {
		return err
	}
	return os.Rename(filepath.Join(w.folder, next), filepath.Join(w.folder, manifestFile))
}

// segment makes any name, such as a kubeconfig context's, one folder that is not hidden.
func segment(name string) string {
	if name == "" || strings.ContainsAny(name[:1], "._") {
		name = "_" + name
	}
	return url.QueryEscape(name)
}

func (w *Writer) writeJSON(name string, value any) error {
	return w.write(name, func(out *bufio.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", " ")
		return encoder.Encode(value)
	})
}

// writeList puts each item on a line of its own, for grep and diff.
func writeList[T any](w *Writer, name, opening string, items []T, closing string) error {
	return w.write(name, func(out *bufio.Writer) error {
		// The buffer keeps its first error for Flush.
		_, _ = out.WriteString(opening)
		separator := "\n"
		for _, item := range items {
			line, err := json.Marshal(item)
			if err != nil {
				return err
			}
			_, _ = out.WriteString(separator)
			_, _ = out.Write(line)
			separator = ",\n"
		}
		_, err := out.WriteString("\n" + closing + "\n")
		return err
	})
}

func (w *Writer) write(name string, fill func(*bufio.Writer) error) error {
	name = filepath.Join(w.folder, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	return cmp.Or(fill(out), out.Flush(), file.Close())
}
