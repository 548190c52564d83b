// Package manifest reads Kubernetes manifests, as helm template and kustomize build print them, into a change.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// maxBytes is the most that one file may hold.
const maxBytes = 64 << 20

// Read adds the objects of files, folders and standard input to the change. Those that name no namespace get this one.
// Every error is a fault of the input, and none quotes a value that could be a secret.
func Read(into *change.Edits, paths []string, stdin io.Reader, namespace string) error {
	r := &reader{Edits: into, namespace: namespace, declared: map[identity]declaration{}, clusterNames: map[change.Ref]string{}}
	for _, path := range paths {
		earlier := r.objects
		if err := r.path(path, stdin); err != nil {
			return err
		}
		if r.objects == earlier {
			return fmt.Errorf("%s: it holds no Kubernetes object: did the command that wrote it fail?", called(path))
		}
	}
	r.nameClusters()
	return nil
}

type reader struct {
	*change.Edits
	namespace string
	objects   int
	declared  map[identity]declaration
	// clusterNames gives GKE's name for each ContainerCluster that has another in Kubernetes.
	clusterNames map[change.Ref]string
	pools        []poolOf
}

func called(path string) string {
	if path == result.Stdin {
		return "standard input"
	}
	return path
}

func (r *reader) path(path string, stdin io.Reader) error {
	if path == result.Stdin {
		return r.stream(path, stdin, false)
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
	templates, strays := templates{rest: data}, 0
	err = document.Parse(called(name), data, func(o *document.Object) error {
		text := append([]byte{'{'}, o.Members...)
		listed := typeMeta{APIVersion: o.In.Text("apiVersion"), Kind: strings.TrimSuffix(o.In.Text("kind"), "List")}
		if stem, _, _ := strings.Cut(filepath.Base(name), "."); strings.EqualFold(stem, kustomizationKind) {
			listed.Kind = kustomizationKind // It need not say so.
		}
		if inFolder && listed.Kind == "" && !looksLikeObject(text) {
			strays++
			return nil
		}
		r.objects++
		origin := result.Origin{File: name, Line: o.Line, Template: templates.at(o.Line)}
		if err := r.object(origin, text, listed); err != nil {
			return placed(called(name), o.Line, text, err)
		}
		return nil
	})
	if strays > 0 {
		r.Notices = append(r.Notices, name+" holds something other than Kubernetes objects, which was passed over.")
	}
	if outer, ok := errors.AsType[*document.Error](err); ok {
		if inner, ok := errors.AsType[*document.Error](outer.Err); ok {
			return inner // It has the field's line, not the object's.
		}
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
