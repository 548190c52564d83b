package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"

	"github.com/fleetaudit/fleetaudit/internal/document"
)

// fieldError is a fault in one field, whose path is written as spec.containers[0].name.
type fieldError struct{ path, problem string }

func (e *fieldError) Error() string { return e.path + " " + e.problem }

func missing(path, hint string) error {
	return &fieldError{path, strings.TrimSuffix("is missing: "+hint, ": ")}
}

// decode fills a struct as the API server does, and returns the paths of the fields that it lacks.
func decode(text []byte, into any) (unknown []string, err error) {
	fresh := func() any { return reflect.New(reflect.TypeOf(into).Elem()).Interface() }
	exact := func(text []byte) error { return kjson.UnmarshalCaseSensitivePreserveInts(text, fresh()) }
	strict, err := kjson.UnmarshalStrict(text, into, kjson.DisallowUnknownFields)
	if err != nil {
		path, err := narrow(text, exact)
		return nil, &fieldError{path, problem(err)}
	}
	if len(strict) == 0 {
		return nil, nil
	}
	// The server drops "nodeselector", which its author took for a pin. A decoder that ignores case shows such keys.
	miscased := func(text []byte) error {
		strictly, loosely := fresh(), fresh()
		err := errors.Join(kjson.UnmarshalCaseSensitivePreserveInts(text, strictly), json.Unmarshal(text, loosely))
		if err == nil && reflect.DeepEqual(strictly, loosely) {
			return nil
		}
		return errors.ErrUnsupported
	}
	for _, each := range strict {
		if field, ok := errors.AsType[kjson.FieldError](each); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	if miscased(text) != nil {
		path, _ := narrow(text, miscased)
		for _, field := range unknown {
			if strings.HasPrefix(path+".", field+".") || strings.HasPrefix(path, field+"[") {
				path = field
			}
		}
		return nil, &fieldError{path, "has the wrong letter case, so Kubernetes would not read it"}
	}
	return unknown, nil
}

// problem words a decoder's error without the value, which may be a secret.
func problem(err error) string {
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return "must be a time, such as 2026-12-01T12:00:00Z"
	}
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) || errors.Is(err, resource.ErrNumeric) {
		return "must be a quantity, such as 10Gi or 500m"
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "has a value that it cannot take"
	}
	switch wrong.Type.Kind() {
	case reflect.String:
		if wrong.Value == "array" || wrong.Value == "object" {
			return "must be text"
		}
		return "must be text: put it in quotes"
	case reflect.Bool:
		return "must be true or false"
	case reflect.Slice:
		return "must be a list"
	case reflect.Map, reflect.Struct:
		return "must be a mapping of keys to values"
	}
	return "must be a whole number in range, without quotes"
}

// narrow returns the path of the innermost value that fails by itself, and its error. Decoders name no field for a bad quantity or time.
func narrow(text []byte, try func([]byte) error) (path string, err error) {
	open, end, err := "", "", try(text)
	for descended := true; descended; {
		descended = false
		for m := range members(text) {
			before, after := open+m.open, m.end+end
			if try([]byte(open+m.open[:1]+after)) != nil {
				break // It fails even when it is empty.
			}
			if failed := try([]byte(before + string(m.value) + after)); failed != nil {
				path, open, end, text, err, descended = path+m.step, before, after, m.value, failed, true
				break
			}
		}
	}
	return strings.TrimPrefix(path, "."), err
}

// member is one entry of a JSON object or array.
type member struct {
	// step is ".key" or "[index]". Open and end are what surrounds the value if it is the only one.
	step, open, end string
	value           json.RawMessage
	// offset is where the value starts.
	offset int
}

func members(text []byte) iter.Seq[member] {
	return func(yield func(member) bool) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		first, _ := decoder.Token()
		_, nested := first.(json.Delim)
		for i := 0; nested && decoder.More(); i++ {
			m := member{step: "[" + strconv.Itoa(i) + "]", open: "[", end: "]"}
			if first == json.Delim('{') {
				key, _ := decoder.Token()
				quoted, _ := json.Marshal(key)
				m = member{step: fmt.Sprint(".", key), open: "{" + string(quoted) + ":", end: "}"}
			}
			if decoder.Decode(&m.value) != nil {
				return
			}
			if m.offset = int(decoder.InputOffset()) - len(m.value); !yield(m) {
				return
			}
		}
	}
}

// placed gives an error the line of its field, or of the nearest one above it that is there.
func placed(file string, line int, text []byte, err error) error {
	if field, ok := errors.AsType[*fieldError](err); ok {
		for path, found := "."+field.path, true; found; {
			found = false
			for m := range members(text) {
				if rest, ok := strings.CutPrefix(path, m.step); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
					line += bytes.Count(text[:m.offset], []byte("\n"))
					path, text, found = rest, m.value, true
					break
				}
			}
		}
	}
	return &document.Error{File: file, Line: line, Err: err}
}
