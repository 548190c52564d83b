package manifest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// source is a file or folder, and the cluster that it is for. The zero key means every cluster.
type source struct {
	path    string
	cluster inventory.ClusterKey
}

var (
	placeholder = regexp.MustCompile(`\{(cluster|project|location)\}`)
	wildcard    = regexp.MustCompile(`[*?[\\]`)
)

// expand returns what a path stands for. With clusters named, what is for others is left out.
func expand(pattern string, clusters []string) (sources []source, err error) {
	if !placeholder.MatchString(pattern) {
		return []source{{path: pattern}}, nil
	}
	pattern = filepath.ToSlash(filepath.Clean(pattern))
	names, literals := placeholder.FindAllString(pattern, -1), placeholder.Split(pattern, -1)
	var globs, expressions []string
	for _, literal := range literals {
		globs, expressions = append(globs, wildcard.ReplaceAllString(literal, `\$0`)), append(expressions, regexp.QuoteMeta(literal))
	}
	matches, err := filepath.Glob(strings.Join(globs, "*"))
	capture, err2 := regexp.Compile("^" + strings.Join(expressions, "([^/.][^/]*)") + "$")
	if err != nil || err2 != nil {
		return nil, fmt.Errorf("%s: it cannot be read as a path", pattern)
	}
	for _, match := range matches {
		values, parts := capture.FindStringSubmatch(filepath.ToSlash(match)), map[string]string{}
		if info, err := os.Stat(match); values == nil || err == nil && !info.IsDir() && document.FormatOf(match) == document.Unknown {
			continue // It is hidden, or a README.
		}
		for i, name := range names {
			parts[name] = values[i+1]
		}
		named := func(cluster string) bool { return strings.EqualFold(path.Base(cluster), parts["{cluster}"]) }
		consistent := placeholder.ReplaceAllStringFunc(pattern, func(name string) string { return parts[name] }) == values[0]
		if consistent && (len(clusters) == 0 || parts["{cluster}"] == "" || slices.ContainsFunc(clusters, named)) {
			sources = append(sources, source{match, inventory.ClusterKey{Project: parts["{project}"], Location: parts["{location}"], Name: parts["{cluster}"]}})
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s: no file or folder for a cluster in scope matches it", pattern)
	}
	return sources, nil
}
