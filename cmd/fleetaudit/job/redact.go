package job

import (
	"cmp"
	"encoding/json"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// redactor hides the values that a Terraform plan marks as sensitive. They are judged like any other, so findings may quote them.
type redactor struct {
	long *strings.Replacer
	// short holds those that are hidden only as a whole word, since they may be part of any other.
	short map[string]bool
}

const (
	redacted   = "(sensitive)"
	longSecret = 8
)

var word = regexp.MustCompile(`[\pL\pN_-]+`)

func newRedactor(secrets []string) redactor {
	r, pairs := redactor{short: map[string]bool{}}, []string{}
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) < longSecret && word.FindString(secret) == secret {
			r.short[strings.ToLower(secret)] = true
		} else {
			pairs = append(pairs, secret, redacted, strings.ToLower(secret), redacted)
		}
	}
	if len(secrets) > 0 {
		r.long = strings.NewReplacer(pairs...)
	}
	return r
}

func (r redactor) text(text string) string {
	if r.long == nil {
		return text
	}
	return word.ReplaceAllStringFunc(r.long.Replace(text), func(word string) string {
		if r.short[strings.ToLower(word)] {
			return redacted
		}
		return word
	})
}

// log returns a writer for whole lines that hides the same.
func (r redactor) log(to io.Writer) io.Writer {
	if r.long == nil {
		return to
	}
	return redactedLog{r, to}
}

type redactedLog struct {
	redactor
	to io.Writer
}

func (l redactedLog) Write(line []byte) (int, error) {
	_, err := io.WriteString(l.to, l.text(string(line)))
	return len(line), err
}

func (r redactor) result(in *result.Result) {
	if r.long != nil {
		r.value(reflect.ValueOf(in))
	}
}

func (r redactor) value(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		r.value(v.Elem())
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(r.text(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		if patch := string(v.Bytes()); r.text(patch) != patch {
			v.SetZero() // It would not work without the value.
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			r.value(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			r.value(v.Index(i))
		}
	case v.Type() == reflect.TypeFor[map[string]string]() && !v.IsNil():
		hidden := map[string]string{}
		for key, text := range v.Interface().(map[string]string) {
			hidden[r.text(key)] = r.text(text)
		}
		v.Set(reflect.ValueOf(hidden))
	}
}
