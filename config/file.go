package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "sigs.k8s.io/json"
)

// The limits are far above real use: the deepest setting lies five levels down.
const (
	maxFileBytes = 1 << 20
	maxTOMLBytes = 128 << 10 // its parser takes quadratic time over keys
	maxYAMLBytes = 4 << 20   // with its aliases written out
	maxDepth     = 16
	maxKeys      = 128
)

// readFile returns the file's settings by dotted key. It does not leave parsing to viper,
// whose YAML codec turns 0123 into 83 and drops a second document unseen.
func readFile(name string) (map[string]any, error) {
	text, err := readText(name)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	parse := parseYAML
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		parse = parseJSON
	case ".toml":
		parse = parseTOML
	}
	tree, err := parse(text)
	if err != nil || tree == nil {
		return nil, err
	}
	top, ok := tree.(map[string]any)
	if !ok {
		return nil, errors.New("it must hold keys and values, such as \"projects: [shop-prod]\" (TOML needs a name that ends in .toml)")
	}
	return flatten(top, keys)
}

func readText(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
	}
	return text, nil
}

func parseYAML(text []byte) (any, error) {
	var tree any
	size := 0
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tree, nil
		} else if err != nil {
			return nil, err
		}
		if err := keepText(&document, 0, &size); err != nil {
			return nil, err
		}
		var next any
		if err := document.Decode(&next); err != nil {
			return nil, err
		}
		if next == nil {
			continue
		}
		if tree != nil {
			return nil, fmt.Errorf("line %d: a second YAML document; put all settings in one", document.Line)
		}
		tree = next
	}
}

// keepText marks every scalar as a string, so that a key's type decides what 007, 1e3 or no
// means. It also applies the limits that the parser lacks: that takes quadratic time over
// a mapping's keys, and counts aliases but not their size.
func keepText(node *yaml.Node, depth int, size *int) error {
	switch *size += 1 + len(node.Value); {
	case *size > maxYAMLBytes:
		return fmt.Errorf("its aliases make it larger than the limit of %d MiB", maxYAMLBytes>>20)
	case node.Kind == yaml.AliasNode:
		return keepText(node.Alias, depth, size)
	case depth > maxDepth:
		return fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	case node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys:
		return fmt.Errorf("a section has more than the limit of %d keys", maxKeys)
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge":
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		if err := keepText(child, depth+1, size); err != nil {
			return err
		}
	}
	return nil
}

func parseJSON(text []byte) (any, error) {
	var tree any
	duplicates, err := kjson.UnmarshalStrict(text, &tree, kjson.DisallowDuplicateFields)
	if syntax, offset := kjson.SyntaxErrorOffset(err); syntax {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
	}
	if len(duplicates) > 0 {
		return nil, duplicates[0]
	}
	return tree, err
}

func parseTOML(text []byte) (any, error) {
	if len(text) > maxTOMLBytes {
		return nil, fmt.Errorf("larger than the limit of %d KiB for TOML; use YAML or JSON", maxTOMLBytes>>10)
	}
	var tree map[string]any
	err := toml.Unmarshal(text, &tree)
	if cause, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := cause.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	return tree, err
}
