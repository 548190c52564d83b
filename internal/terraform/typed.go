package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
)

// typedKinds holds the Kubernetes provider's own forms of the objects that can have or hold a disk, without _v1.
var typedKinds = map[string]string{
	"kubernetes_stateful_set": "StatefulSet", "kubernetes_deployment": "Deployment", "kubernetes_daemonset": "DaemonSet",
	"kubernetes_daemon_set": "DaemonSet", "kubernetes_job": "Job", "kubernetes_cron_job": "CronJob", "kubernetes_pod": "Pod",
	"kubernetes_persistent_volume_claim": "PersistentVolumeClaim", "kubernetes_persistent_volume": "PersistentVolume",
	"kubernetes_namespace": "Namespace",
}

var (
	storageBlocks   = []string{"volume_claim_template", "persistent_volume_claim", "gce_persistent_disk", "persistent_volume_source", "access_modes"}
	placementBlocks = []string{"node_selector", "node_affinity", "toleration", "runtime_class_name", "storage_class_name", "volume_name"}
	lifetimeBlocks  = []string{"replicas", "persistent_volume_claim_retention_policy", "persistent_volume_reclaim_policy"}
)

// readTyped judges a deletion, and does not convert these forms. It keeps one from passing if it has a disk,
// and its disk, placement or replicas change.
func (res *resource) readTyped() {
	refOf := func(v value) change.Ref {
		ref := change.Ref{Kind: typedKinds[strings.TrimSuffix(res.Type, "_v1")], Name: cmp.Or(v.get("metadata", "name").text(), res.Name)}
		if ref.Kind != "Namespace" && ref.Kind != "PersistentVolume" {
			ref.Namespace = cmp.Or(v.get("metadata", "namespace").text(), metav1.NamespaceDefault)
		}
		return ref
	}
	before, after, ref := res.before.get("spec"), res.after.get("spec"), refOf(res.after)
	holdsData := slices.Contains([]string{"Namespace", "PersistentVolume", "PersistentVolumeClaim", "StatefulSet"}, ref.Kind)
	cluster := res.clusterOfProvider()
	if res.does(tfjson.ActionDelete) && !slices.Contains(res.gone, cluster) &&
		(holdsData || len(find(before.data, storageBlocks)) > 0) {
		res.edit(refOf(res.before), cluster, change.Delete{})
	}
	deciding := slices.Concat(storageBlocks, placementBlocks, lifetimeBlocks)
	if len(find(after.data, storageBlocks)) == 0 ||
		res.does(tfjson.ActionUpdate) && reflect.DeepEqual(find(before.data, deciding), find(after.data, deciding)) {
		return
	}
	res.unjudged(ref, cluster, "it asks for storage, and "+res.Type+" is not read",
		"Declare it as a kubernetes_manifest, or see for yourself that every pool that its pods can land on attaches its disks.")
}

// find returns what is set under these keys, at any depth.
func find(data any, keys []string) (found []any) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			found = append(found, find(item, keys)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			member := data[key]
			if !slices.Contains(keys, key) {
				found = append(found, find(member, keys)...)
			} else if !slices.Contains([]string{"<nil>", "", "[]", "map[]"}, fmt.Sprint(member)) {
				found = append(found, key, member)
			}
		}
	}
	return found
}
