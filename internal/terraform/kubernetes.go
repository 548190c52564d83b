package terraform

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/manifest"
)

const defaultClassKey = "storageclass.kubernetes.io/is-default-class"

// declared is a Kubernetes object, with the attributes of it that matter and are unknown until apply.
type declared struct {
	object any
	open   []string
}

// readObject reads a resource that is one Kubernetes object.
func (res *resource) readObject(objectOf func(value) declared) {
	cluster := res.clusterOfProvider()
	if slices.Contains(res.gone, cluster) {
		return
	}
	var before, after declared
	if res.Change.Before != nil {
		before = objectOf(res.before)
	}
	var made *change.Edit
	if res.does(tfjson.ActionCreate) || res.does(tfjson.ActionUpdate) {
		if after = objectOf(res.after); res.does(tfjson.ActionUpdate) && reflect.DeepEqual(before, after) {
			return
		}
		var err error
		made, err = res.part(after.object, cluster)
		switch {
		case after.open != nil && err != nil:
			res.await(res.ref(), cluster, after.open)
			return
		case err != nil:
			res.err = cmp.Or(res.err, err)
			return
		case made == nil:
		case res.await(made.Ref, made.Cluster, after.open):
			return
		case made.Namespace != "" && slices.Contains(res.edits.NewClusters, made.Cluster):
			res.unjudged(made.Ref, made.Cluster, "its cluster does not exist yet", "Apply the cluster first, with -target.")
		default:
			res.unsetDefault(made, before.object)
			res.parts = append(res.parts, made)
		}
	}
	if !res.does(tfjson.ActionDelete) {
		return
	}
	// What an operator made is left: its claims outlive its resource.
	if old, _ := res.part(before.object, cluster); old != nil && (old.Kind == change.PoolKind || change.Puts(old.Kind)) {
		res.edit(old.Ref, old.Cluster, change.Delete{})
	}
}

// part returns the edit that puts an object, or nil if it has no bearing on the checks.
func (res *resource) part(object any, cluster inventory.ClusterKey) (*change.Edit, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	part, err := manifest.Object(&change.Edits{}, res.origin(), text, metav1.NamespaceDefault)
	if part != nil && part.Kind != change.PoolKind { // Config Connector's pool names its own cluster.
		part.Cluster = cluster
	}
	return part, err
}

// unsetDefault turns a class's default off when its annotation is removed, since a live annotation that is left out would stay.
func (res *resource) unsetDefault(made *change.Edit, before any) {
	put, isPut := made.Action.(change.Put)
	old, _ := res.part(before, made.Cluster)
	if !isPut || old == nil {
		return
	}
	class, isClass := put.Object.(*storagev1.StorageClass)
	was, wasPut := old.Action.(change.Put)
	if isClass && wasPut && was.Object.GetAnnotations()[defaultClassKey] != "" && class.Annotations[defaultClassKey] == "" {
		class.Annotations = labels.Merge(class.Annotations, labels.Set{defaultClassKey: "false"})
	}
}

// readAnnotations keeps a new default class from passing unseen.
func (res *resource) readAnnotations() {
	isDefault := func(v value) bool { return v.get("annotations").get(defaultClassKey).text() == "true" }
	if isDefault(res.after) && !isDefault(res.before) {
		res.unjudged(res.ref(), res.clusterOfProvider(), "it makes a class the default, and "+res.Type+" is not read",
			"Give the class with its new annotation, with -f.")
	}
}

var gkeContext = regexp.MustCompile(`^(?:gke|connectgateway)_([^_]+)_([^_]+)_([^_]+)$`)

// clusterOfProvider returns the cluster that the resource's provider talks to. The zero key means each cluster in scope.
func (res *resource) clusterOfProvider() inventory.ClusterKey {
	if m := gkeContext.FindStringSubmatch(res.providerSetting("config_context")); m != nil {
		return inventory.ClusterKey{Project: m[1], Location: m[2], Name: m[3]}
	}
	provider, in := res.provider(), &inputs{reader: res.reader, seen: map[string]bool{}}
	for _, setting := range []string{"host", "cluster_ca_certificate"} {
		in.follow(provider.Expressions[setting], res.modules[prefixOf(provider.ModuleAddress)], nil)
	}
	if cluster := res.clusterAmong(in.clusters); cluster != nil {
		return cluster.clusterKey()
	}
	return inventory.ClusterKey{}
}

func storageClass(v value) declared {
	meta := v.get("metadata").item(0)
	class := &storagev1.StorageClass{
		TypeMeta:    metav1.TypeMeta{APIVersion: storagev1.SchemeGroupVersion.String(), Kind: "StorageClass"},
		ObjectMeta:  metav1.ObjectMeta{Name: meta.get("name").text(), Annotations: meta.get("annotations").textMap()},
		Provisioner: v.get("storage_provisioner").text(), Parameters: v.get("parameters").textMap(),
		VolumeBindingMode: new(cmp.Or(storagev1.VolumeBindingMode(v.get("volume_binding_mode").text()), storagev1.VolumeBindingImmediate)),
		ReclaimPolicy:     new(cmp.Or(corev1.PersistentVolumeReclaimPolicy(v.get("reclaim_policy").text()), corev1.PersistentVolumeReclaimDelete)),
	}
	for _, term := range v.get("allowed_topologies").items() {
		var topology corev1.TopologySelectorTerm
		for _, match := range term.get("match_label_expressions").items() {
			topology.MatchLabelExpressions = append(topology.MatchLabelExpressions,
				corev1.TopologySelectorLabelRequirement{Key: match.get("key").text(), Values: match.get("values").texts()})
		}
		class.AllowedTopologies = append(class.AllowedTopologies, topology)
	}
	deciding := []value{
		meta.get("annotations").get(defaultClassKey),
		v.get("storage_provisioner"), v.get("parameters"), v.get("volume_binding_mode"), v.get("allowed_topologies"),
	}
	if prefix := meta.get("generate_name").text(); prefix != "" {
		class.Name = cmp.Or(class.Name, prefix+unnamed)
	} else {
		deciding = append(deciding, meta.get("name"))
	}
	d := declared{object: class}
	for _, attribute := range deciding {
		d.plain(attribute)
	}
	return d
}

func manifestOf(v value) (d declared) {
	object := v.get("manifest")
	d.object = d.plain(object)
	if object.get("kind").pending() || object.get("apiVersion").pending() {
		d.object = nil // It cannot be passed over as a kind with no bearing.
	}
	return d
}

// yamlBody reads the resource of the kubectl provider.
func yamlBody(v value) declared {
	body, namespace := v.get("yaml_body"), v.get("override_namespace")
	var d declared
	d.plain(body)
	d.plain(namespace)
	var object map[string]any
	if yaml.Unmarshal([]byte(body.text()), &object) != nil {
		body.fail("must be one Kubernetes object, in YAML")
	}
	if meta, ok := object["metadata"].(map[string]any); ok && namespace.text() != "" {
		meta["namespace"] = namespace.text()
	}
	d.object = object
	return d
}

// harmless matches the fields of an object that decide neither where a pod runs nor which disk it gets.
var harmless = regexp.MustCompile(`\.(image|env|envFrom|args|command|imagePullSecrets|serviceAccountName|configMap|secret|` +
	`disk-encryption-kms-key|resource-tags|parameters\.labels)($|[.\[])|template\.metadata\.annotations`)

// plain returns the data, with a placeholder for each unknown that matters.
func (d *declared) plain(v value) any {
	switch data := v.data.(type) {
	case map[string]any:
		object := map[string]any{}
		unknown, _ := v.unknown.(map[string]any)
		for _, keys := range []map[string]any{data, unknown} {
			for key := range keys {
				if _, done := object[key]; !done {
					object[key] = d.plain(v.get(key))
				}
			}
		}
		maps.DeleteFunc(object, func(_ string, member any) bool { return member == nil })
		return object
	case []any:
		list := make([]any, len(data))
		for i, item := range v.items() {
			list[i] = d.plain(item)
		}
		return list
	case string:
		return v.text()
	}
	if v.pending() && !harmless.MatchString(v.path) {
		d.open = append(d.open, v.name())
		return unnamed
	}
	return v.data
}

// typedKinds holds the Kubernetes provider's own forms of the objects that can have a disk, without _v1.
var typedKinds = map[string]string{
	"kubernetes_stateful_set": "StatefulSet", "kubernetes_deployment": "Deployment", "kubernetes_daemonset": "DaemonSet",
	"kubernetes_daemon_set": "DaemonSet", "kubernetes_job": "Job", "kubernetes_cron_job": "CronJob", "kubernetes_pod": "Pod",
	"kubernetes_persistent_volume_claim": "PersistentVolumeClaim", "kubernetes_persistent_volume": "PersistentVolume",
}

var (
	storageBlocks   = []string{"volume_claim_template", "persistent_volume_claim", "gce_persistent_disk", "persistent_volume_source", "access_modes"}
	placementBlocks = []string{"node_selector", "node_affinity", "toleration", "runtime_class_name", "storage_class_name", "volume_name"}
)

// readTyped does not convert these forms. It keeps one from passing if it has a disk, and its disk or placement changes.
func (res *resource) readTyped() {
	before, after := res.before.get("spec"), res.after.get("spec")
	deciding := slices.Concat(storageBlocks, placementBlocks)
	if len(find(after.data, storageBlocks)) == 0 ||
		res.does(tfjson.ActionUpdate) && reflect.DeepEqual(find(before.data, deciding), find(after.data, deciding)) {
		return
	}
	ref := change.Ref{
		Kind:      typedKinds[strings.TrimSuffix(res.Type, "_v1")],
		Namespace: res.after.get("metadata", "namespace").text(), Name: cmp.Or(res.after.get("metadata", "name").text(), res.Name),
	}
	res.unjudged(ref, res.clusterOfProvider(), "it asks for storage, and "+res.Type+" is not read",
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
