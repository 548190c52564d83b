package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// header is what is read of an object of any kind.
type header struct {
	typeMeta
	Metadata struct {
		Name         string `json:"name"`
		GenerateName string `json:"generateName"`
		Namespace    string `json:"namespace"`
		// Any value is taken here, so that the error comes from the object's own schema.
		Labels      map[string]any `json:"labels"`
		Annotations map[string]any `json:"annotations"`
		Finalizers  []string       `json:"finalizers"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec"`
}

func (h *header) group() string { return schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group }

func (h *header) marks() marks {
	m := marks{}
	for _, given := range []map[string]any{h.Metadata.Labels, h.Metadata.Annotations} {
		for key, value := range given {
			m[key], _ = value.(string)
		}
	}
	return m
}

// looksLikeObject tells a manifest, even a faulty one, from the other files of a folder.
func looksLikeObject(text []byte) bool {
	var keys struct{ APIVersion, Kind, Metadata json.RawMessage }
	return json.Unmarshal(text, &keys) != nil || keys.APIVersion != nil || keys.Kind != nil || keys.Metadata != nil
}

// Object reads one object, given as JSON. Its namespace is "default" unless it names one.
func Object(origin result.Origin, text []byte) (*Declaration, error) {
	r := newReader(Input{Namespace: metav1.NamespaceDefault})
	if err := r.object(origin, text, typeMeta{}); err != nil {
		return nil, err
	}
	return r.declared[0], nil
}

// object adds an object. The items of a typed list take their type from it.
func (r *reader) object(origin result.Origin, text []byte, listed typeMeta) error {
	h := &header{typeMeta: listed}
	if _, err := decode(text, h); err != nil {
		return err
	}
	if err := h.checkType(text); err != nil {
		return err
	}
	part := &change.Edit{
		Origin: origin, Cluster: r.cluster, NoNamespace: h.Metadata.Namespace+r.Namespace == "",
		Ref: change.Ref{Kind: h.Kind, Namespace: cmp.Or(h.Metadata.Namespace, r.Namespace, metav1.NamespaceDefault), Name: h.Metadata.Name},
	}
	d := &Declaration{Edit: part, group: h.group(), sum: sumOf(text), file: r.fileName, kept: h.marks().isNeverPruned()}
	if part.Name == "" && h.Metadata.GenerateName != "" {
		part.Name = fmt.Sprint(h.Metadata.GenerateName, len(r.declared)+1)
	}
	if err := r.act(d, h, text); err != nil {
		if len(validation.IsDNS1123Subdomain(h.Metadata.Name)) > 0 {
			return fmt.Errorf("%s: %w", h.Kind, err)
		}
		return fmt.Errorf("%s %s: %w", h.Kind, h.Metadata.Name, err)
	}
	r.declared = append(r.declared, d)
	return nil
}

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,99}$`)

func (h *header) checkType(text []byte) error {
	var other struct {
		Version       json.RawMessage `json:"version"`
		FormatVersion json.RawMessage `json:"format_version"`
	}
	if h.Kind == "" {
		_ = json.Unmarshal(text, &other) // It is known to be an object.
	}
	switch {
	case h.Kind == "" && other.FormatVersion != nil:
		return missing("kind", "this is Terraform's output, which --terraform takes")
	case h.Kind == "" && other.Version != nil && (h.APIVersion == "v1" || h.APIVersion == "v2"):
		return missing("kind", "this is a Helm chart, so check what helm template prints")
	case h.Kind == "":
		return missing("kind", "is this a Kubernetes object?")
	case !kindName.MatchString(h.Kind):
		return &fieldError{"kind", "may hold only the letters A to Z and digits"}
	case h.APIVersion == "" && h.Kind != kustomizationKind:
		return missing("apiVersion", "")
	}
	// Passed over as an unknown kind, a workload that is misspelled or under the wrong group would pass.
	group := h.group()
	for _, known := range kinds.All {
		switch distance := levenshtein.ComputeDistance(strings.ToLower(known.Kind), strings.ToLower(h.Kind)); {
		case known.Observed:
		case distance == 0 && known.Group != group && builtIn(group):
			return &fieldError{"apiVersion", fmt.Sprintf("must be %s for a %s", known.GroupVersion(), known.Kind)}
		case distance > 0 && distance <= 1+len(known.Kind)/10 && known.Group == group:
			return &fieldError{"kind", "is not one of this apiVersion; the nearest is " + known.Kind}
		}
	}
	return nil
}

func builtIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}

// act says what applying the object does, and what removing it does. Either is left nil if it has no bearing on the checks.
func (r *reader) act(d *Declaration, h *header, text []byte) error {
	part, group, kind := d.Edit, h.group(), kinds.Named(h.APIVersion, h.Kind)
	declarable := kind != nil && !kind.Observed
	// Any custom resource may own a claim. One that shares its name with a kind that is read must not delete that.
	if declarable || !builtIn(group) && kinds.Declarable[h.Kind] == nil && h.Kind != change.PoolKind && group != kustomizeGroup {
		d.removal = change.Delete{HelmKeeps: h.marks().helmKeeps()}
	}
	if declarable {
		return r.put(part, kind, h, text)
	}
	if resource := change.NewResource(group, h.Kind); resource != nil {
		if _, err := decode(text, resource); err != nil {
			return err
		}
		part.Action = change.Operate{Resource: resource}
		if len(h.Spec) == 0 {
			return missing("spec", "")
		}
		return name(resource, part)
	}
	switch {
	case group == connectorGroup:
		return r.connector(d, h, text)
	case group == connectorCompute && (h.Kind == "ComputeDisk" || h.Kind == "ComputeRegionDisk"):
		d.removal = h.marks().unlessAbandoned(change.Unknown{Reason: "it is deleted, and Config Connector's disks are not read", Remedy: abandonIt})
	case group == "autoscaling" && h.Kind == "HorizontalPodAutoscaler", group == "keda.sh" && h.Kind == "ScaledObject":
		return readAutoscaler(part, h.marks(), text)
	case h.Kind == "CustomResourceDefinition":
		d.removal = definitionRemoval(h)
	case d.readRelease(h):
	case h.Kind == kustomizationKind && (group == "" || group == kustomizeGroup):
		r.kustomization(d, text)
	case h.Kind == "NodePool" && strings.HasPrefix(group, "container.gcp."):
		part.Namespace = h.Metadata.Namespace
		part.Action = change.Unknown{Reason: "Crossplane's node pools are not read", Remedy: "Try its machine type with check --to."}
		d.removal = part.Action
	default:
		if field := change.AsksForStorage(group, h.Kind, h.Spec); field != "" {
			part.Action = change.Unknown{
				Reason: "it asks for storage (" + field + "), and fleetaudit does not know which pods and claims " + h.APIVersion + " makes of it",
				Remedy: "See for yourself that every pool that its pods can land on attaches its class's disks.",
			}
		}
	}
	return nil
}

func definitionRemoval(h *header) change.Action {
	var spec struct {
		Group string
		Names struct{ Kind string }
	}
	if json.Unmarshal(h.Spec, &spec) != nil || h.marks().helmKeeps() {
		return nil
	}
	return change.DeleteKind{Group: spec.Group, Kind: spec.Names.Kind}
}

func (r *reader) put(part *change.Edit, kind *kinds.Kind, h *header, text []byte) error {
	object := kind.New()
	ignored, err := decode(text, object)
	if err != nil {
		return err
	}
	if part.Kind = kind.Kind; !kind.Namespaced {
		part.Namespace = ""
	}
	if err := cmp.Or(name(object, part), validate(kind.Kind, object)); err != nil {
		return err
	}
	if kind.Source == inventory.ComputeClasses {
		ignored = nil // Only a part of its schema is known here.
	}
	for _, field := range ignored {
		r.notices = append(r.notices, fmt.Sprintf("%s: a %s has no field %s, so it was ignored.", part.Where(), part.Kind, field))
	}
	put := change.Put{Force: h.marks().forces(), Replace: h.marks().replaces()}
	if spec := kinds.PodSpecOf(object); spec != nil {
		put.Mounts = change.MountsOf(spec)
	}
	// Cut down as a live object is, it holds no environment or other secret.
	var cut inventory.Objects
	if err := kind.Add(&cut, object, func(string) bool { return false }); err != nil {
		return err
	}
	put.Object = kind.Items(&cut)[0]
	part.Action = put
	return nil
}

// name gives the object the part's namespace and name, if the API server would take them.
func name(object metav1.Object, part *change.Edit) error {
	object.SetNamespace(part.Namespace)
	object.SetName(part.Name)
	switch {
	case part.Name == "":
		return missing("metadata.name", "")
	case len(validation.IsDNS1123Subdomain(part.Name)) > 0:
		return &fieldError{"metadata.name", "may hold only lower-case letters, digits, - and ."}
	case part.Namespace != "" && len(validation.IsDNS1123Label(part.Namespace)) > 0:
		return &fieldError{"metadata.namespace", "may hold only lower-case letters, digits and -"}
	}
	return nil
}
