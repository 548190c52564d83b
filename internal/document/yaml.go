package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yaml walks each document as JSON. With an error it returns the line, unless the error gives that.
func (w *walker) yaml(input io.Reader) (int, error) {
	text, err := io.ReadAll(io.LimitReader(input, maxYAMLFile+1))
	if err != nil || len(text) > maxYAMLFile {
		return 0, cmp.Or(err, errYAMLFile)
	}
	text = bytes.ReplaceAll(text, []byte("\n\uFEFF"), []byte("\n")) // Files that were joined keep their byte order marks.
	// The parser holds a whole document as a tree, so its size is bounded beforehand.
	values := max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
	for _, mark := range []string{",", "[", "{", "- ", "? "} {
		values += bytes.Count(text, []byte(mark))
	}
	if values > maxYAMLValues {
		return 0, errYAMLValues
	}
	var t translator
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return syntaxError(text, err)
		}
		t.json, t.line = t.json[:0], document.Line
		if err := t.value(document.Content[0], 0, false); err != nil {
			return t.line, err
		}
		if line, err := w.inMemory(t.json, document.Line); err != nil {
			return line, err
		}
	}
}

// syntaxError finds the line that the parser leaves out: the first, an unknown alias's, or one with a byte that is not text.
func syntaxError(text []byte, err error) (int, error) {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		return 0, errors.New(cause)
	}
	at := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) })
	// The alias is not quoted, since it may be a password that lacks its quotes.
	if rest, ok := strings.CutPrefix(cause, "unknown anchor '"); ok {
		alias, _, _ := strings.Cut(rest, "'")
		at, cause = bytes.Index(text, []byte("*"+alias)), "a value starts with * and names an unknown anchor: put it in quotes"
	}
	return 1 + bytes.Count(text[:max(at, 0)], []byte("\n")), errors.New(cause)
}

// translator writes YAML as JSON, with each value on the line that it had. Kubernetes' own converter
// loses the lines, expands aliases to any size, and keeps only the last of two lists that were joined without "---".
type translator struct {
	json []byte
	line int
	// aliased counts the bytes that aliases have added to the file.
	aliased int
}

func (t *translator) value(node *yaml.Node, depth int, aliased bool) error {
	for ; t.line < node.Line; t.line++ {
		t.json = append(t.json, '\n')
	}
	if err := t.visit(node, depth, aliased); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return t.value(node.Alias, depth, true)
	case yaml.SequenceNode:
		t.json = append(t.json, '[')
		for _, item := range node.Content {
			if err := t.value(item, depth+1, aliased); err != nil {
				return err
			}
			t.json = append(t.json, ',')
		}
		t.end(']')
	case yaml.MappingNode:
		t.json = append(t.json, '{')
		if err := t.members(node, map[string]bool{}, depth, aliased); err != nil {
			return err
		}
		t.end('}')
	default:
		t.json = appendScalar(t.json, node)
	}
	return nil
}

func (t *translator) visit(node *yaml.Node, depth int, aliased bool) error {
	if aliased {
		t.aliased += len(node.Value) + len(`"",`)
	}
	switch {
	case t.aliased > maxAliasBytes:
		return errAliasBytes
	case depth > maxNesting:
		return errNesting
	}
	return nil
}

func (t *translator) end(bracket byte) {
	t.json = append(bytes.TrimSuffix(t.json, []byte(",")), bracket)
}

// members writes the keys of a mapping that are not written yet, then those that it merges in with "<<".
// Of a key that is repeated the last counts, as it does for kubectl.
func (t *translator) members(node *yaml.Node, written map[string]bool, depth int, aliased bool) error {
	last := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if depth == 0 && last[key.Value] != nil {
			t.line = key.Line
			return fmt.Errorf(`the key %.40q is repeated: put "---" between documents`, key.Value)
		}
		last[key.Value] = key
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if err := t.visit(key, depth, aliased || key != pair[0]); err != nil {
			return err
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			t.line = key.Line
			return errors.New("a key must be text: is this a template?")
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !written[key.Value] && last[pair[0].Value] == pair[0]:
			written[key.Value] = true
			t.json = append(appendText(t.json, key.Value), ':')
			if err := t.value(value, depth+1, aliased); err != nil {
				return err
			}
			t.json = append(t.json, ',')
		}
	}
	return t.merge(merged, written, depth+1, aliased)
}

func (t *translator) merge(sources []*yaml.Node, written map[string]bool, depth int, aliased bool) error {
	for _, source := range sources {
		err := t.visit(source, depth, aliased)
		switch {
		case err != nil:
		case source.Kind == yaml.AliasNode:
			err = t.merge([]*yaml.Node{source.Alias}, written, depth, true)
		case source.Kind == yaml.SequenceNode:
			err = t.merge(source.Content, written, depth+1, aliased)
		case source.Kind == yaml.MappingNode:
			err = t.members(source, written, depth, aliased)
		default:
			err = errors.New(`"<<" merges only mappings`)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// booleans are those of YAML 1.1, which kubectl reads.
var booleans = map[string]string{
	"yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

// appendScalar leaves a date as the text that it is.
func appendScalar(to []byte, node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if node.Decode(&value) == nil {
			if text, err := json.Marshal(value); err == nil {
				return append(to, text...)
			}
		}
	case "!!str":
		if text, ok := booleans[node.Value]; ok && node.Style == 0 {
			return append(to, text...)
		}
	}
	return appendText(to, node.Value)
}

func appendText(to []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(to, quoted...)
}
