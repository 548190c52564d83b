package archive

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// member is one top-level field of a result's JSON.
type member struct {
	key      string
	optional bool
	value    reflect.Value
}

// members takes the fields from the type itself, so that a new one needs no change here.
func members(r *result.Result) []member {
	var all []member
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && key != "-" {
			all = append(all, member{key, strings.HasPrefix(options, "omit"), value})
		}
	}
	return all
}

func (m member) isList() bool { return m.value.Kind() == reflect.Slice }

func (m member) omitted() bool {
	return m.optional && (m.value.IsZero() || m.isList() && m.value.Len() == 0)
}

// mostIndented is the longest list that a person might read as JSON. Indenting doubles the time to write.
const mostIndented = 1000

// WriteJSON writes a result one element at a time. A short list of findings is indented, and other lists have
// one element a line. Lists that are always present are [] when empty, never null.
func WriteJSON(w io.Writer, r *result.Result) error {
	e := &encoder{out: bufio.NewWriterSize(w, bufferSize)}
	e.json = json.NewEncoder(&e.scratch)
	e.json.SetEscapeHTML(false)
	separator := "{"
	for _, m := range members(r) {
		if m.omitted() {
			continue
		}
		e.write(fmt.Appendf(nil, "%s\n  %q: ", separator, m.key))
		separator = ","
		if m.isList() {
			e.list(m.value)
		} else {
			e.write(e.marshal(m.value.Interface(), "  ", "  "))
		}
	}
	e.write([]byte("\n}\n"))
	if e.err != nil {
		return e.err
	}
	return e.out.Flush()
}

// encoder does nothing after its first error.
type encoder struct {
	out     *bufio.Writer
	json    *json.Encoder
	scratch bytes.Buffer
	err     error
}

func (e *encoder) write(text []byte) {
	if e.err == nil {
		_, e.err = e.out.Write(text)
	}
}

// marshal returns text that is valid until the next call.
func (e *encoder) marshal(v any, prefix, indent string) []byte {
	e.scratch.Reset()
	if e.err == nil {
		e.json.SetIndent(prefix, indent)
		e.err = e.json.Encode(v)
	}
	return bytes.TrimSuffix(e.scratch.Bytes(), []byte("\n"))
}

func (e *encoder) list(list reflect.Value) {
	if list.Len() == 0 {
		e.write([]byte("[]"))
		return
	}
	indented := list.Len() <= mostIndented
	separator, comma := []byte("[\n"), []byte(",\n")
	if indented {
		separator, comma = append(separator, "    "...), append(comma, "    "...)
	}
	for i := 0; i < list.Len() && e.err == nil; i++ {
		e.write(separator)
		separator = comma
		switch element := list.Index(i).Addr().Interface().(type) {
		case *result.Finding:
			e.finding(*element, indented)
		default:
			e.write(e.marshal(element, "", ""))
		}
	}
	e.write([]byte("\n  ]"))
}

// finding writes each patch as it is, in place of a 0, because indenting would change its bytes.
// No text or label can be mistaken for that 0: they are all quoted.
func (e *encoder) finding(f result.Finding, indented bool) {
	const hole = "0"
	key, prefix, indent := `"patch":`, "", ""
	if indented {
		key, prefix, indent = `"patch": `, "    ", "  "
	}
	f.NodePools, f.MachineSeries, f.Evidence = notNil(f.NodePools), notNil(f.MachineSeries), notNil(f.Evidence)
	f.Fixes = notNil(slices.Clone(f.Fixes))
	var patches []json.RawMessage
	for i := range f.Fixes {
		fix := &f.Fixes[i]
		fix.Commands = notNil(fix.Commands)
		if json.Valid(fix.Patch) {
			patches = append(patches, fix.Patch)
			fix.Patch = json.RawMessage(hole)
		}
	}
	rest := e.marshal(&f, prefix, indent)
	for _, patch := range patches {
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(key+hole))
		e.write(before)
		e.write([]byte(key))
		e.write(patch)
	}
	e.write(rest)
}

func notNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
