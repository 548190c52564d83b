package terraform

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	old, _ := res.declaration(before.object, cluster)
	if res.writes() {
		if after = objectOf(res.after); res.does(tfjson.ActionUpdate) && reflect.DeepEqual(before, after) {
			return
		}
		made, err := res.declaration(after.object, cluster)
		if err != nil {
			if !res.await(res.ref(), cluster, after.open) {
				res.err = cmp.Or(res.err, err)
			}
			return
		}
		if notice := made.Over(old); notice != "" {
			res.edits.Notices = append(res.edits.Notices, notice)
		}
		switch {
		case made.Action == nil:
		case res.await(made.Ref, made.Cluster, after.open):
			return
		case made.Namespace != "" && slices.Contains(res.edits.NewClusters, made.Cluster):
			res.unjudged(made.Ref, made.Cluster, "its cluster does not exist yet", "Apply the cluster first, with -target.")
		default:
			res.parts = append(res.parts, made.Edit)
		}
	}
	if old == nil || !res.does(tfjson.ActionDelete) || old.Removal() == nil {
		return
	}
	removal := old.Removal()
	if _, deletes := removal.Action.(change.Delete); deletes {
		removal.Action = change.Delete{} // Terraform heeds no annotation.
	}
	res.edit(removal.Ref, removal.Cluster, removal.Action)
}

func (res *resource) declaration(object any, cluster inventory.ClusterKey) (*manifest.Declaration, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	d, err := manifest.Object(res.origin(), text)
	if err != nil {
		return nil, err
	}
	if put, isPut := d.Action.(change.Put); isPut {
		put.Force = false
		d.Action = put
	}
	d.Cluster = cmp.Or(d.Cluster, cluster) // Config Connector's resources name their own cluster.
	return d, nil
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
		VolumeBindingMode:    new(cmp.Or(storagev1.VolumeBindingMode(v.get("volume_binding_mode").text()), storagev1.VolumeBindingImmediate)),
		AllowVolumeExpansion: new(v.get("allow_volume_expansion").data != false),
		ReclaimPolicy:        new(cmp.Or(corev1.PersistentVolumeReclaimPolicy(v.get("reclaim_policy").text()), corev1.PersistentVolumeReclaimDelete)),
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
