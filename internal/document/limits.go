package document

import "fmt"

// The limits on input. Those on counts are there because a value takes far more memory than its text.
const (
	maxJSONFile = 2 << 30
	maxYAMLFile = 64 << 20
	// maxObjectBytes holds for one object, and so for each of its fields.
	maxObjectBytes = 32 << 20
	// maxAliasBytes is what aliases may add to a YAML file.
	maxAliasBytes = 16 << 20

	maxEntries      = 2_000_000
	maxYAMLValues   = 4_000_000
	maxObjectValues = 250_000

	maxListNesting = 100
	// maxNesting is the parsers' own limit, which aliases must not get around.
	maxNesting = 10_000
)

var (
	errJSONFile     = fmt.Errorf("a JSON file may hold at most %d GiB: split it", int64(maxJSONFile)>>30)
	errYAMLFile     = fmt.Errorf("a YAML file may hold at most %d MiB: save it as JSON, or split it", maxYAMLFile>>20)
	errObjectBytes  = fmt.Errorf("one object may hold at most %d MiB", maxObjectBytes>>20)
	errAliasBytes   = fmt.Errorf("aliases may add at most %d MiB to a YAML file", maxAliasBytes>>20)
	errEntries      = fmt.Errorf("a file may hold at most %d objects and lists: split it", maxEntries)
	errYAMLValues   = fmt.Errorf("a YAML file may hold at most %d lines and items: save it as JSON, or split it", maxYAMLValues)
	errObjectValues = fmt.Errorf("one object may hold at most %d keys and values", maxObjectValues)
	errListNesting  = fmt.Errorf("lists may be nested at most %d deep", maxListNesting)
	errNesting      = fmt.Errorf("values may be nested at most %d deep", maxNesting)
)
