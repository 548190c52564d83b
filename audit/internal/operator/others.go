package operator

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// These speak of storage without asking for any: schemas, quotas, snapshots, policies, and resources of clouds.
var (
	neverMount       = []string{"CustomResourceDefinition", "ResourceQuota", "LimitRange", "VolumeSnapshot", "VolumeSnapshotContent"}
	groupsNeverMount = []string{"kyverno.io", "gatekeeper.sh", "cnrm.cloud.google.com", "gcp.upbound.io", "gcp.m.upbound.io", "velero.io"}
)

// alwaysMount get claims even if their spec says nothing of storage.
var alwaysMount = []string{"RabbitmqCluster"}

var (
	claimField = regexp.MustCompile(`(?i)storage_?class(name)?$|volumeclaim(templates?|specs?)?$|^pvc(template|spec)?$|^gcePersistentDisk$`)
	// A size counts only in such a section, or under such a name.
	storageField = regexp.MustCompile(`(?i)storage|volume|persisten|disk`)
	// These are sizes of a node's own disk or memory.
	nodeField = regexp.MustCompile(`(?i)^(ephemeral-storage|emptyDir)$`)
	size      = regexp.MustCompile(`^\d+(\.\d+)?[MGT]i?B?$`)
)

// AsksForStorage returns the field by which a resource of an unknown kind asks for a claim, or "".
func AsksForStorage(group, kind string, spec json.RawMessage) string {
	inGroup := func(suffix string) bool { return strings.HasSuffix("."+group, "."+suffix) }
	if slices.Contains(neverMount, kind) || slices.ContainsFunc(groupsNeverMount, inGroup) {
		return ""
	}
	var tree any // Its shape is not known.
	_ = json.Unmarshal(spec, &tree)
	if path := storageIn(tree, false); path != nil {
		return "spec." + strings.Join(path, ".")
	}
	if slices.Contains(alwaysMount, kind) {
		return "its defaults"
	}
	return ""
}

// storageIn returns the path to the first sign of a claim, or nil.
func storageIn(value any, inStorage bool) []string {
	switch value := value.(type) {
	case string:
		if inStorage && size.MatchString(value) {
			return []string{}
		}
	case []any:
		for _, item := range value {
			if path := storageIn(item, inStorage); path != nil {
				return path
			}
		}
	case map[string]any:
		if value["enabled"] == false {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := value[key]
			if inner == nil || inner == false || nodeField.MatchString(key) {
				continue
			}
			section, _ := inner.(map[string]any)
			switchedOn := strings.EqualFold(key, "persistence") && section["enabled"] == true
			if switchedOn || claimField.MatchString(key) && section["enabled"] != false {
				return []string{key}
			}
			if path := storageIn(inner, inStorage || storageField.MatchString(key)); path != nil {
				return append([]string{key}, path...)
			}
		}
	}
	return nil
}
