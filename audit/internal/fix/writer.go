package fix

import (
	"fmt"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Writer words the fixes for one cluster that need no disk verdict.
type Writer struct {
	shell.Commands
	Key inventory.ClusterKey
}

// NewWriter takes the kubeconfig context that the cluster was read through, if any.
func NewWriter(key inventory.ClusterKey, context string) Writer {
	return Writer{shell.For(key, context), key}
}

// Add returns the fix that creates an object.
func (s Writer) Add(title string, object any) result.Fix {
	return result.Fix{Title: title, YAML: asYAML(shell.JSON(object)), Commands: []string{s.Create(object)}}
}

// nest returns the JSON object that holds a value under a dotted path.
func nest(path string, value any) []byte {
	data := shell.JSON(value)
	keys := strings.Split(path, ".")
	for i := len(keys) - 1; i >= 0; i-- {
		data = fmt.Appendf(nil, "{%q:%s}", keys[i], data)
	}
	return data
}
