// Package document streams the objects out of a JSON or YAML file, whatever lists they are wrapped in.
package document

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Object is one JSON object that is no list.
type Object struct {
	// In is the list that holds it. Its fields are known only once the file has been read.
	In *List
	// Line is where its first key stands. Parse sets it, and so does Read for YAML.
	Line int
	// Members is the JSON after its opening brace, from Line on, with each value on the line that it had in the file.
	// It is set with Line, and is valid until the visitor returns.
	Members []byte
	fields  []field
	// size is the length of the fields as JSON.
	size int
}

type field struct {
	key   string
	value json.RawMessage
}

// Field returns a top-level field, or nil.
func (o *Object) Field(key string) json.RawMessage {
	for _, f := range o.fields {
		if f.key == key {
			return f.value
		}
	}
	return nil
}

// Text returns a top-level field if it is a string.
func (o *Object) Text(key string) string {
	var text string
	if raw := o.Field(key); raw == nil || json.Unmarshal(raw, &text) != nil {
		return ""
	}
	return text
}

// Decode fills a struct from an object of an API.
func (o *Object) Decode(into any) error {
	if o.tooManyValues() {
		return errObjectValues
	}
	return o.DecodeSaved(into)
}

// tooManyValues counts only in an object that is long enough to have too many, as few are.
func (o *Object) tooManyValues() bool {
	if o.size < maxObjectValues {
		return false
	}
	values := 0
	for _, f := range o.fields {
		for decoder := json.NewDecoder(bytes.NewReader(f.value)); values <= maxObjectValues; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			if token != json.Delim('}') && token != json.Delim(']') {
				values++
			}
		}
	}
	return values > maxObjectValues
}

// DecodeSaved is Decode for fleetaudit's own files, whose one object grows with the fleet.
func (o *Object) DecodeSaved(into any) error {
	whole := append(make([]byte, 0, o.size+2), '{')
	for i, f := range o.fields {
		if i > 0 {
			whole = append(whole, ',')
		}
		key, err := json.Marshal(f.key)
		if err != nil {
			return err
		}
		whole = append(append(append(whole, key...), ':'), f.value...)
	}
	err := json.Unmarshal(append(whole, '}'), into)
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%.40q is not a time such as 2026-12-01T12:00:00Z", wrong.Value)
	}
	return err
}

// List is an array, a list reply, or the top level of a file.
type List struct {
	// Object holds a reply's fields other than its items.
	Object
	// Warnings holds an aggregated list's warning codes, by scope.
	Warnings map[string]string
	topLevel bool
	length   int
}

// Single reports whether this is a file's top level with just one object, and so no list at all.
func (l *List) Single() bool { return l.topLevel && l.length < 2 }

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
	file, text, err := open(files, name)
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	format := FormatOf(name)
	if format == Unknown {
		format = YAML
		if start, _ := text.Peek(512); bytes.IndexAny(bytes.TrimSpace(start), "{[") == 0 {
			format = JSON
		}
	}

	w := &walker{visit: visit, top: &List{topLevel: true}}
	line := 0
	switch {
	case format == YAML && info.Size() > maxYAMLFile:
		err = errYAMLFile
	case format == YAML:
		line, err = w.yaml(text)
	case info.Size() > maxJSONFile:
		err = errJSONFile
	default:
		if err = w.json(text); err != nil {
			line = lineAt(files, name, w.faultAt)
		}
	}
	if err != nil {
		return nil, &Error{File: name, Line: line, Err: err}
	}
	return w.lists, nil
}

// Parse is Read for a file that is in memory, such as standard input.
func Parse(name string, data []byte, visit func(*Object) error) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	w := &walker{visit: visit, top: &List{topLevel: true}}
	line := 0
	switch format := FormatOf(name); {
	case err != nil:
	case format == JSON || format == Unknown && bytes.IndexAny(bytes.TrimSpace(data), "{[") == 0:
		line, err = w.inMemory(data, 1)
	case len(data) > maxYAMLFile:
		err = errYAMLFile
	default:
		line, err = w.yaml(bytes.NewReader(data))
	}
	if err != nil {
		return &Error{File: name, Line: line, Err: err}
	}
	return nil
}

func open(files fs.FS, name string) (fs.File, *bufio.Reader, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, nil, err
	}
	return file, bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop))), nil
}

// lineAt reads the file again, which keeps the counting of lines off the fast path.
func lineAt(files fs.FS, name string, offset int64) int {
	file, text, err := open(files, name)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	line := 1
	for range offset {
		b, err := text.ReadByte()
		if err != nil {
			break
		}
		if b == '\n' {
			line++
		}
	}
	return line
}
