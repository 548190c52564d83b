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
	groupsNeverMount = []string{
		"kyverno.io", "gatekeeper.sh", "cnrm.cloud.google.com", "upbound.io", "velero.io", "karpenter.k8s.gcp", "cluster.x-k8s.io",
	}
)

// alwaysMount get claims even if their spec says nothing of storage.
var alwaysMount = []string{"RabbitmqCluster"}

var (
	claimField = regexp.MustCompile(`(?i)storage_?class(name)?$|volumeclaim(templates?|specs?)?$|^pvc(template|spec)?$|^gcePersistentDisk$`)
	// A size counts only in such a section, or under such a name.
	storageField = regexp.MustCompile(`(?i)storage|volume|persisten|disk`)
	// These are sizes of a node's own disk or memory.
	nodeField = regexp.MustCompile(`(?i)^(ephemeral-storage|emptyDir|bootDisk.*)$`)
	size      = regexp.MustCompile(`^\d+(\.\d+)?[MGT]i?B?$`)
	// These name a claim wherever they stand. The next name a claim, a class or a size in such a section.
	claimName   = regexp.MustCompile(`(?i)existing(claim|pvc)(name)?$|(volumeclaim|pvc)name$`)
	storageName = regexp.MustCompile(`^(claimName|class|className)$`)
	sizeInGiB   = regexp.MustCompile(`G(i|iB|ib|B|b)$`)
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
			within := inStorage || storageField.MatchString(key)
			if switchedOn || claimField.MatchString(key) && section["enabled"] != false || asks(key, inner, within) {
				return []string{key}
			}
			if path := storageIn(inner, within); path != nil {
				return append([]string{key}, path...)
			}
		}
	}
	return nil
}

// asks reports whether a plain field is a sign of a claim by its name.
func asks(key string, value any, inStorage bool) bool {
	switch value := value.(type) {
	case string:
		return value != "" && (claimName.MatchString(key) || inStorage && storageName.MatchString(key))
	case float64:
		return value > 0 && inStorage && sizeInGiB.MatchString(key)
	case bool:
		return value && (key == "persistent" || key == "persistence")
	}
	return false
}
