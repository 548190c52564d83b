package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// errNewer marks a file in a format that a later release brought.
var errNewer = errors.New("a newer fleetaudit wrote it; upgrade, or use another --out")

func checkVersion(found, known int) error {
	if found > known {
		return fmt.Errorf("schema_version is %d, and this release reads up to %d: %w", found, known, errNewer)
	}
	return nil
}

// selection says how much of a result to decode. The zero value takes all of it.
type selection struct {
	// header stops as soon as the version and the run are known.
	header bool
	// forHistory passes over what history does not need, or must not carry into a later run.
	forHistory bool
	// visit may change each open, suppressed and out-of-scope finding before the next is decoded.
	visit func(*result.Finding)
}

func (s selection) wants(key string) bool {
	if s.header {
		return key == "schema_version" || key == "run"
	}
	return !s.forHistory || !slices.Contains([]string{"volumes", "node_pools", "node_identities", "migrations"}, key)
}

func (s selection) visitor(key string) func(*result.Finding) {
	if key == "findings" || key == "suppressed" || key == "out_of_scope" {
		return s.visit
	}
	return nil
}

// decode reads a result one element at a time, with its keys in any order.
func decode(in io.Reader, s selection) (*result.Result, error) {
	d := json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	r := new(result.Result)
	err := decodeInto(r, d, s)
	switch {
	case err == nil && s.forHistory:
		dropDataMoves(r)
		return r, nil
	case err == nil:
		return r, nil
	case errors.Is(err, errNewer):
		return nil, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it ends too early")
	}
	return nil, fmt.Errorf("damaged, or not a fleetaudit result (near byte %d): %w", d.InputOffset(), err)
}

func decodeInto(r *result.Result, d *json.Decoder, s selection) error {
	if token, err := d.Token(); err != nil {
		return err
	} else if token != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	known := members(r)
	var hasRun bool
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(known, func(m member) bool { return m.key == key })
		switch {
		case i < 0 || !s.wants(known[i].key):
			err = skipValue(d)
		case known[i].isList():
			err = decodeList(d, known[i].value, s.visitor(known[i].key))
		default:
			err = d.Decode(known[i].value.Addr().Interface())
		}
		if err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		if err := checkVersion(r.SchemaVersion, result.SchemaVersion); err != nil {
			return err
		}
		if hasRun = hasRun || key == "run"; s.header && hasRun && r.SchemaVersion > 0 {
			return nil
		}
	}
	if _, err := d.Token(); err != nil {
		return err
	}
	if r.SchemaVersion < 1 || !hasRun {
		return errors.New("it lacks schema_version or run")
	}
	// Reading to the end also has gzip verify its checksum.
	if _, err := d.Token(); err != io.EOF {
		return errors.Join(errors.New("it does not end where it should"), err)
	}
	return nil
}

func decodeList(d *json.Decoder, list reflect.Value, visit func(*result.Finding)) error {
	if token, err := d.Token(); err != nil || token == nil {
		return err
	} else if token != json.Delim('[') {
		return errors.New("it is not a list")
	}
	for d.More() {
		list.Grow(1)
		list.SetLen(list.Len() + 1)
		element := list.Index(list.Len() - 1).Addr().Interface()
		if err := d.Decode(element); err != nil {
			return err
		}
		if finding, ok := element.(*result.Finding); ok {
			if upgradeFinding(finding); visit != nil {
				visit(finding)
			}
		}
	}
	_, err := d.Token()
	return err
}

// skipValue passes over one value, holding one of its elements at a time.
func skipValue(d *json.Decoder) error {
	opening, err := d.Token()
	if _, nested := opening.(json.Delim); err != nil || !nested {
		return err
	}
	var element json.RawMessage
	for d.More() {
		if opening == json.Delim('{') {
			if _, err := d.Token(); err != nil {
				return err
			}
		}
		if err := d.Decode(&element); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
