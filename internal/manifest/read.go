// Package manifest reads Kubernetes manifests, as helm template and kustomize build print them, into a change.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// maxBytes is the most that one file may hold.
const maxBytes = 64 << 20

// Input says where the manifests are.
type Input struct {
	// Paths holds files, folders and "-". Base holds the same from before the change, if that is known.
	Paths, Base []string
	Stdin       io.Reader
	// Namespace is for the objects that name none. It may be empty.
	Namespace string
	// Clusters holds those that the scope keeps to, if it names any.
	Clusters []string
}

// Read adds the objects to the change, and the deletion of those that only the base has.
// Every error is a fault of the input, and none quotes a value that could be a secret.
func Read(into *change.Edits, in Input) error {
	head, base := newReader(in), newReader(in)
	if err := head.read(in.Paths); err != nil {
		return err
	}
	if err := base.read(in.Base); err != nil {
		return fmt.Errorf("--base: %w", err)
	}
	into.Notices = slices.Concat(into.Notices, head.notices, base.empty)
	compare(into, head.declared, base.declared)
	return nil
}

// reader reads one side of a change.
type reader struct {
	Input
	declared []*Declaration
	// empty holds the notices that are about files with nothing in them.
	notices, empty []string
	// clusterNames gives GKE's name for each ContainerCluster that has another in Kubernetes.
	clusterNames map[change.Ref]string
	pools        []poolOf

	// The rest is about the source being read. Resources holds what its kustomizations list, and done the files read so far.
	source
	fileName  string
	resources []string
	done      map[string]bool
}

func newReader(in Input) *reader { return &reader{Input: in, clusterNames: map[change.Ref]string{}} }

func (r *reader) read(patterns []string) error {
	for _, pattern := range patterns {
		sources, err := expand(pattern, r.Clusters)
		if err != nil {
			return err
		}
		for _, r.source = range sources {
			earlier := len(r.declared)
			r.resources, r.done = []string{r.path}, map[string]bool{}
			for i := 0; i < len(r.resources); i++ {
				if err := r.readPath(r.resources[i]); err != nil {
					return err
				}
			}
			if len(r.declared) == earlier {
				return fmt.Errorf("%s: it holds no Kubernetes object: did the command that wrote it fail?", called(r.path))
			}
		}
	}
	r.nameClusters()
	return nil
}

func called(path string) string {
	if path == result.Stdin {
		return "standard input"
	}
	return path
}

func (r *reader) readPath(path string) error {
	if path == result.Stdin {
		return r.stream(path, r.Stdin, false)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.file(path, false)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		switch name = filepath.Join(path, name); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case document.FormatOf(name) != document.Unknown:
			return r.file(name, true)
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := os.Stat(name); err == nil && target.IsDir() {
				return fmt.Errorf("%s: links to folders are not followed: name what it should hold with -f", name)
			}
		}
		return nil
	})
}

func (r *reader) file(name string, inFolder bool) error {
	if r.done[filepath.Clean(name)] {
		return nil
	}
	r.done[filepath.Clean(name)] = true
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return r.stream(name, file, inFolder)
}

func (r *reader) stream(name string, from io.Reader, inFolder bool) error {
	data, err := io.ReadAll(io.LimitReader(from, maxBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", called(name), err)
	case len(data) > maxBytes:
		return fmt.Errorf("%s: a file of manifests may hold at most %d MiB: split it", called(name), maxBytes>>20)
	}
	// The comments are read from the text that the parser sees.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return fmt.Errorf("%s: %w", called(name), err)
	}
	templates, strays, earlier := templates{rest: data}, 0, len(r.declared)
	if r.fileName, _ = filepath.Rel(r.path, name); r.fileName == "." {
		r.fileName = filepath.Base(name)
	}
	err = document.Parse(called(name), data, func(o *document.Object) error {
		text := append([]byte{'{'}, o.Members...)
		listed := typeMeta{APIVersion: o.In.Text("apiVersion"), Kind: strings.TrimSuffix(o.In.Text("kind"), "List")}
		if stem, _, _ := strings.Cut(filepath.Base(name), "."); strings.EqualFold(stem, kustomizationKind) {
			listed.Kind = kustomizationKind // It need not say so.
		}
		if o.Field("kind") == nil && (o.Field("Pulled") != nil || o.Field("Digest") != nil) {
			return nil // Helm prints these before the manifests of a chart from a registry.
		}
		if inFolder && listed.Kind == "" && !looksLikeObject(text) {
			strays++
			return nil
		}
		origin := result.Origin{File: name, Line: o.Line, Template: templates.at(o.Line)}
		if err := r.object(origin, text, listed); err != nil {
			return placed(called(name), o.Line, text, err)
		}
		return nil
	})
	if strays > 0 {
		r.notices = append(r.notices, name+" holds something other than Kubernetes objects, which was passed over.")
	} else if len(r.declared) == earlier {
		notice := name + " is empty: did the command that wrote it fail?"
		r.notices, r.empty = append(r.notices, notice), append(r.empty, notice)
	}
	return err
}

// templates follows the comments by which helm template says where each document came from.
type templates struct {
	rest    []byte
	line    int
	current string
}

// at returns the template of the document that has this line.
func (t *templates) at(line int) string {
	for ; t.line < line-1 && len(t.rest) > 0; t.line++ {
		var text []byte
		text, t.rest, _ = bytes.Cut(t.rest, []byte("\n"))
		if source, ok := bytes.CutPrefix(text, []byte("# Source: ")); ok {
			t.current = string(bytes.TrimSpace(source))
		} else if bytes.HasPrefix(text, []byte("---")) {
			t.current = ""
		}
	}
	return t.current
}
