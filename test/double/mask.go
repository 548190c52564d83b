package double

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// mask is a parsed fields parameter. A nil mask selects everything below it.
type mask map[string]mask

// parseMask reads Google's partial-response syntax, such as "a,b/c,d/*/e(f,g)".
func parseMask(text string) (mask, error) {
	if text == "" {
		return nil, nil
	}
	m := mask{}
	rest, err := m.parseList(strings.ReplaceAll(text, " ", ""))
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q", rest)
	}
	return m, err
}

func (m mask) parseList(text string) (string, error) {
	for {
		rest, err := m.parsePath(text)
		if err != nil || !strings.HasPrefix(rest, ",") {
			return rest, err
		}
		text = rest[1:]
	}
}

func (m mask) parsePath(text string) (string, error) {
	end := strings.IndexAny(text+",", ",/.()")
	name, rest := text[:end], text[end:]
	if name == "" {
		return "", errors.New("a field name is missing")
	}
	if rest == "" || rest[0] == ',' || rest[0] == ')' {
		m[name] = nil
		return rest, nil
	}
	below, named := m[name]
	if below == nil {
		below = mask{}
	}
	if !named { // Otherwise it is there already, or the whole field is selected.
		m[name] = below
	}
	if rest[0] != '(' {
		return below.parsePath(rest[1:])
	}
	rest, err := below.parseList(rest[1:])
	rest, closed := strings.CutPrefix(rest, ")")
	if err == nil && !closed {
		err = errors.New("a bracket is not closed")
	}
	return rest, err
}

// check reports a name that the API type does not have.
func (m mask) check(t reflect.Type) error {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	for name, below := range m {
		var child reflect.Type
		switch t.Kind() {
		case reflect.Map:
			child = t.Elem()
		case reflect.Struct:
			if name == "*" && below == nil {
				continue
			}
			for field := range t.Fields() {
				if jsonName(field) == name {
					child = field.Type
				}
			}
		}
		if child == nil {
			return errors.New(name)
		}
		if err := below.check(child); err != nil {
			return err
		}
	}
	return nil
}

// apply returns a copy of v with only the selected fields set.
func (m mask) apply(v reflect.Value) reflect.Value {
	if m == nil || v.IsZero() {
		return v
	}
	out := reflect.New(v.Type()).Elem()
	switch v.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(v.Type().Elem()))
		out.Elem().Set(m.apply(v.Elem()))
	case reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(m.apply(v.Index(i)))
		}
	case reflect.Map:
		out.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			if below, ok := m.selects(key.String()); ok {
				out.SetMapIndex(key, below.apply(value))
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			if below, ok := m.selects(jsonName(v.Type().Field(i))); ok {
				out.Field(i).Set(below.apply(v.Field(i)))
			}
		}
	}
	return out
}

func (m mask) selects(name string) (mask, bool) {
	if below, ok := m[name]; ok {
		return below, true
	}
	below, ok := m["*"]
	return below, ok
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
