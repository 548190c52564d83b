package document

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// lenient reads what encoding/json does, and has errors that give the field and its offset.
var lenient = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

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
	// text holds each field after a comma.
	text []byte
}

type field struct {
	key        string
	start, end int
}

func (o *Object) add(key string, value []byte) {
	o.text, _ = jsontext.AppendQuote(append(o.text, ','), key) // Invalid UTF-8 is replaced.
	o.text = append(append(o.text, ':'), value...)
	o.fields = append(o.fields, field{key, len(o.text) - len(value), len(o.text)})
}

// Field returns a top-level field as JSON, or nil.
func (o *Object) Field(key string) []byte {
	for _, f := range o.fields {
		if f.key == key {
			return o.text[f.start:f.end]
		}
	}
	return nil
}

// Text returns a top-level field if it is a string.
func (o *Object) Text(key string) string {
	raw := o.Field(key)
	if !bytes.HasPrefix(raw, []byte(`"`)) {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // As above.
	return string(text)
}

// Child returns a top-level field as an object of the same list. It is empty unless the field is an object.
func (o *Object) Child(key string) *Object {
	child, decoder := &Object{In: o.In, Line: o.Line}, jsontext.NewDecoder(bytes.NewBuffer(o.Field(key)), lenient)
	if first, _ := decoder.ReadToken(); first.Kind() == '{' {
		_ = eachMember(decoder, func(key string) error { // The walk has checked the syntax.
			value, err := decoder.ReadValue()
			child.add(key, value)
			return err
		})
	}
	return child
}

// Decode fills a struct from an object of an API.
func (o *Object) Decode(into any) error {
	// Few objects are long enough to have too many values.
	if len(o.text) > maxObjectValues {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(o.whole()), lenient)
		for tokens := 0; decoder.PeekKind() != 0; tokens++ {
			if _, _ = decoder.ReadToken(); tokens > maxObjectValues {
				return errObjectValues
			}
		}
	}
	return o.DecodeSaved(into)
}

func (o *Object) whole() []byte {
	return bytes.Join([][]byte{{'{'}, bytes.TrimPrefix(o.text, []byte(",")), {'}'}}, nil)
}

// DecodeSaved is Decode for fleetaudit's own files, whose one object grows with the fleet.
func (o *Object) DecodeSaved(into any) error {
	text := o.whole()
	err := json.Unmarshal(text, into, lenient)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
	value, _ := jsontext.NewDecoder(bytes.NewBuffer(text[wrong.ByteOffset:]), lenient).ReadValue()
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		return fmt.Errorf("%s: %.40s is not a time such as 2026-12-01T12:00:00Z", path, value)
	}
	if wrong.GoType == reflect.TypeFor[resource.Quantity]() {
		return fmt.Errorf("%s: %.40s is not a quantity such as 10Gi or 500m", path, strings.Join(strings.Fields(string(value)), " "))
	}
	// Any other value may be a secret, such as that of an environment variable.
	return fmt.Errorf("%s: this %s does not fit the field's type, %v", path, kindNames[value.Kind()], wrong.GoType)
}

var kindNames = map[jsontext.Kind]string{'{': "mapping", '[': "list", '"': "text", '0': "number", 't': "boolean", 'f': "boolean"}

// List is an array, a list reply, or the top level of a file.
type List struct {
	// Object holds a reply's fields other than its items.
	Object
	// Warnings holds an aggregated list's warnings.
	Warnings []Warning
	topLevel bool
	length   int
}

// Warning is what an aggregated list says of one zone or region.
type Warning struct{ Scope, Code string }

// Single reports whether this is a file's top level with just one object, and so no list at all.
func (l *List) Single() bool { return l.topLevel && l.length < 2 }

// Empty reports whether the list has no items.
func (l *List) Empty() bool { return l.length == 0 }
