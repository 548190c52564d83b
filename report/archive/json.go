package archive

import (
	"bufio"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// mostIndented is the number of findings and volumes up to which a person might read a result as JSON.
const mostIndented = 2000

// WriteJSON streams a result. Lists that are always present are [] when empty, never null.
func WriteJSON(w io.Writer, r *result.Result) error {
	options := []json.Options{json.Deterministic(true), jsonv1.OmitEmptyWithLegacySemantics(true), lenient}
	if len(r.Findings)+len(r.Volumes) <= mostIndented {
		options = append(options, jsontext.WithIndent("  "))
	}
	out := bufio.NewWriterSize(w, bufferSize)
	if err := json.MarshalWrite(out, r, options...); err != nil {
		return err
	}
	return errors.Join(out.WriteByte('\n'), out.Flush())
}

// lenient keeps one odd name or message from costing a whole result, and leaves a patch's escapes as they are.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// errNewer marks a file in a format that a later release brought.
var errNewer = errors.New("a newer fleetaudit wrote it; upgrade, or use another --out")

func checkVersion(found, known int) error {
	if found > known {
		return fmt.Errorf("schema_version is %d, and this release reads up to %d: %w", found, known, errNewer)
	}
	return nil
}

// selection says how much of a result to decode.
type selection int

const (
	everything selection = iota
	// headerOnly stops once the version and the run are known.
	headerOnly
	// forHistory passes over what history does not need, or must not carry into a later run.
	forHistory
)

var errEnough = errors.New("the header is read")

// decode streams a result in. Reading to the end also has gzip verify its checksum.
func decode(in io.Reader, s selection) (*result.Result, error) {
	r := new(result.Result)
	hasHeader := func() bool { return r.SchemaVersion > 0 && (r.Run.ID != "" || !r.Run.StartedAt.IsZero()) }
	var special *json.Unmarshalers
	switch s {
	case headerOnly:
		special = json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *[]result.Finding) error {
			if hasHeader() {
				return errEnough
			}
			return d.SkipValue()
		})
	case forHistory:
		special = json.JoinUnmarshalers(skip[result.Volume](), skip[result.NodePool](), skip[result.NodeIdentity](), skip[result.Migration]())
	}
	text := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	err := json.UnmarshalRead(text, r, lenient, json.WithUnmarshalers(json.JoinUnmarshalers(special, compactPatch)))
	if newer := checkVersion(r.SchemaVersion, result.SchemaVersion); newer != nil {
		return nil, newer
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it ends too early")
	case err != nil && !errors.Is(err, errEnough):
	case !hasHeader():
		err = errors.New("it lacks schema_version or run")
	default:
		upgrade(r, s)
		return r, nil
	}
	return nil, fmt.Errorf("damaged, or not a fleetaudit result: %w", err)
}

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *[]T) error { return d.SkipValue() })
}

// compactPatch takes the file's indentation out of a patch, so that a stored result is delivered as the first attempt's was.
var compactPatch = json.UnmarshalFunc(func(text []byte, patch *stdjson.RawMessage) error {
	*patch = append(stdjson.RawMessage(nil), text...)
	return (*jsontext.Value)(patch).Compact()
})
