package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const (
	kustomizationKind = "Kustomization"
	kustomizeGroup    = "kustomize.config.k8s.io"
)

// kustomization notes the resources of one that only lists what is below it. Any other is not judged.
func (r *reader) kustomization(d *Declaration, text []byte) {
	d.group, d.Namespace, d.Name = kustomizeGroup, "", filepath.ToSlash(r.fileName)
	var fields map[string]json.RawMessage
	var resources []string
	plain := json.Unmarshal(text, &fields) == nil && (fields["resources"] == nil || json.Unmarshal(fields["resources"], &resources) == nil)
	harmless := []string{"apiVersion", "kind", "metadata", "resources", "images", "configMapGenerator", "secretGenerator"}
	for key := range fields {
		plain = plain && slices.Contains(harmless, key)
	}
	var paths []string
	for _, name := range resources {
		paths = append(paths, filepath.Join(filepath.Dir(d.File), name))
		_, err := os.Stat(paths[len(paths)-1])
		plain = plain && err == nil && filepath.IsLocal(name) && d.File != result.Stdin && d.Address == ""
	}
	if !plain {
		d.Action = change.Unknown{Reason: "it adds to the files beside it, or alters them", Remedy: buildIt}
		return
	}
	d.listed, r.resources = resources, append(r.resources, paths...)
}
