// Package document streams the objects out of a JSON or YAML file, whatever lists they are wrapped in.
package document

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a fault in a file.
type Error struct {
	File string
	// Line is zero when the fault has no place, or its cause gives it.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: line %d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Format is a file's syntax.
type Format int

// The formats. Unknown is tried as JSON if it starts with a bracket, and as YAML if not.
const (
	Unknown Format = iota
	JSON
	YAML
)

// FormatOf returns the format that a file's name promises.
func FormatOf(name string) Format {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".yaml", ".yml":
		return YAML
	}
	return Unknown
}

// Read visits each object of a file and returns the arrays and list replies that it met.
// Every error, the visitor's too, is an *Error.
func Read(files fs.FS, name string, visit func(*Object) error) ([]*List, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	defer func() { _ = file.Close() }()
	w, text, line := newWalker(visit), asUTF8(file), 0
	switch info, statErr := file.Stat(); {
	case statErr != nil:
		err = statErr
	case !isJSON(name, text):
		line, err = w.yaml(text)
	case info.Size() > maxJSONFile:
		err = errJSONFile
	default:
		if err = w.json(text); err != nil {
			line = lineAt(files, name, w.faultAt)
		}
	}
	return w.lists, failure(name, line, err)
}

// Parse is Read for a file that is in memory, such as standard input.
func Parse(name string, data []byte, visit func(*Object) error) (err error) {
	w, text, line := newWalker(visit), asUTF8(bytes.NewReader(data)), 0
	if !isJSON(name, text) {
		line, err = w.yaml(text)
	} else if data, err = io.ReadAll(text); err == nil {
		line, err = w.inMemory(data, 1)
	}
	return failure(name, line, err)
}

func failure(name string, line int, err error) error {
	// A visitor may know the line of a field.
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return &Error{File: name, Line: line, Err: err}
}

func asUTF8(file io.Reader) *bufio.Reader {
	return bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}

func isJSON(name string, text *bufio.Reader) bool {
	start, _ := text.Peek(512)
	return FormatOf(name) == JSON || FormatOf(name) == Unknown && bytes.IndexAny(bytes.TrimSpace(start), "{[") == 0
}

// lineAt reads the file again, which keeps the counting of lines off the fast path.
func lineAt(files fs.FS, name string, offset int64) int {
	file, err := files.Open(name)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	line, text := 1, asUTF8(file)
	for range offset {
		if b, _ := text.ReadByte(); b == '\n' {
			line++
		}
	}
	return line
}
