package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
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
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec"`
}

func (h *header) group() string { return schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group }

// identity tells objects apart, and declaration is where one was last declared.
type (
	identity struct {
		group string
		change.Ref
		cluster inventory.ClusterKey
	}
	declaration struct {
		*change.Edit
		sum [sha256.Size]byte
	}
)

// looksLikeObject tells a manifest, even a faulty one, from the other files of a folder.
func looksLikeObject(text []byte) bool {
	var keys struct{ APIVersion, Kind, Metadata json.RawMessage }
	return json.Unmarshal(text, &keys) != nil || keys.APIVersion != nil || keys.Kind != nil || keys.Metadata != nil
}

// Object adds one object, given as JSON, to the change. It returns its part, which is nil if it has no bearing on the checks.
func Object(into *change.Edits, origin result.Origin, text []byte, namespace string) (*change.Edit, error) {
	r := &reader{Edits: into, namespace: namespace, declared: map[identity]declaration{}, clusterNames: map[change.Ref]string{}}
	earlier := len(r.Parts)
	if err := r.object(origin, text, typeMeta{}); err != nil || len(r.Parts) == earlier {
		return nil, err
	}
	return r.Parts[earlier], nil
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
	part := &change.Edit{Origin: origin, Ref: change.Ref{
		Kind: h.Kind, Namespace: cmp.Or(h.Metadata.Namespace, r.namespace), Name: h.Metadata.Name,
	}}
	if part.Name == "" && h.Metadata.GenerateName != "" {
		part.Name = fmt.Sprint(h.Metadata.GenerateName, r.objects)
	}
	if err := r.act(part, h, text); err != nil {
		if len(validation.IsDNS1123Subdomain(h.Metadata.Name)) > 0 {
			return fmt.Errorf("%s: %w", h.Kind, err)
		}
		return fmt.Errorf("%s %s: %w", h.Kind, h.Metadata.Name, err)
	}
	if part.Action == nil {
		r.Skipped++
		return nil
	}
	// Of an object that is declared twice the last counts, as it does for kubectl.
	id, sum := identity{h.group(), part.Ref, part.Cluster}, sha256.Sum256(bytes.Join(bytes.Fields(text), nil))
	earlier, twice := r.declared[id]
	if !twice {
		r.Parts, r.declared[id] = append(r.Parts, part), declaration{part, sum}
		return nil
	}
	if earlier.sum != sum {
		r.Notices = append(r.Notices, fmt.Sprintf("%s %s is declared at %s and again at %s. Only the last was tried.",
			part.Kind, path.Join(part.Namespace, part.Name), earlier.Where(), part.Where()))
	}
	*earlier.Edit, r.declared[id] = *part, declaration{earlier.Edit, sum}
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
	builtIn := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	for _, known := range kinds.All {
		switch distance := levenshtein.ComputeDistance(strings.ToLower(known.Kind), strings.ToLower(h.Kind)); {
		case !change.Puts(known.Kind):
		case distance == 0 && known.Group != group && builtIn:
			return &fieldError{"apiVersion", fmt.Sprintf("must be %s for a %s", known.GroupVersion(), known.Kind)}
		case distance > 0 && distance <= 1+len(known.Kind)/10 && known.Group == group:
			return &fieldError{"kind", "is not one of this apiVersion; the nearest is " + known.Kind}
		}
	}
	return nil
}

// act gives the part its action, unless the object has no bearing on the checks.
func (r *reader) act(part *change.Edit, h *header, text []byte) error {
	group := h.group()
	if kind := kinds.Named(h.APIVersion, h.Kind); kind != nil && change.Puts(kind.Kind) {
		return r.put(part, kind, text)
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
		return r.connector(part, text)
	case h.Kind == kustomizationKind && (group == "" || group == kustomizeGroup):
		part.Namespace, part.Name, part.Action = "", cmp.Or(part.Name, part.File), kustomization(text)
	case h.Kind == "NodePool" && strings.HasPrefix(group, "container.gcp."):
		part.Namespace = h.Metadata.Namespace
		part.Action = change.Unjudged{Reason: "Crossplane's node pools are not read", Remedy: "Try its machine type with check --to."}
	default:
		if field := change.AsksForStorage(group, h.Kind, h.Spec); field != "" {
			part.Action = change.Unjudged{
				Reason: "it asks for storage (" + field + "), and fleetaudit does not know which pods and claims " + h.APIVersion + " makes of it",
				Remedy: "See for yourself that every pool that its pods can land on attaches its class's disks.",
			}
		}
	}
	return nil
}

func (r *reader) put(part *change.Edit, kind *kinds.Kind, text []byte) error {
	object := kind.New()
	ignored, err := decode(text, object)
	if err != nil {
		return err
	}
	if part.Kind = kind.Kind; !kind.Namespaced {
		part.Namespace = ""
	}
	if err := cmp.Or(name(object, part), validate(object)); err != nil {
		return err
	}
	if kind.Source == inventory.ComputeClasses {
		ignored = nil // Only a part of its schema is known here.
	}
	for _, field := range ignored {
		r.Notices = append(r.Notices, fmt.Sprintf("%s: a %s has no field %s, so it was ignored.", part.Where(), part.Kind, field))
	}
	// Cut down as a live object is, it holds no environment or other secret.
	var cut inventory.Objects
	if err := kind.Add(&cut, object, func(string) bool { return false }); err != nil {
		return err
	}
	part.Action = change.Put{Object: kind.Items(&cut)[0]}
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

const (
	kustomizationKind = "Kustomization"
	kustomizeGroup    = "kustomize.config.k8s.io"
)

// kustomization returns nil if it only lists files that stand beside it.
func kustomization(text []byte) change.Action {
	var fields map[string]json.RawMessage
	var resources []string
	plain := json.Unmarshal(text, &fields) == nil && (fields["resources"] == nil || json.Unmarshal(fields["resources"], &resources) == nil)
	harmless := []string{"apiVersion", "kind", "metadata", "resources", "images", "configMapGenerator", "secretGenerator"}
	for key := range fields {
		plain = plain && slices.Contains(harmless, key)
	}
	if plain && !slices.ContainsFunc(resources, func(name string) bool { return strings.Contains(name, "..") || strings.Contains(name, "//") }) {
		return nil
	}
	return change.Unjudged{Reason: "it adds to the files beside it, or alters them", Remedy: "Check what kustomize build prints."}
}
