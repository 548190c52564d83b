package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/audit/change"
)

const (
	templateIt = "Render it with helm template RELEASE CHART --namespace NAMESPACE --values FILE, and check that with -f."
	buildIt    = "Check what kustomize build prints."
)

// Release is the settings from which Helm or Kustomize renders manifests that are not at hand.
type Release struct {
	// settings holds each value by its path. They may be secrets, so no message has more of them than a word that the patterns match.
	settings map[string]string
	remedy   string
}

var (
	// placing matches the paths of settings that decide where a pod runs, or which disk it gets.
	placing = regexp.MustCompile(`(?i)nodeSelector|nodeAffinity|\baffinity\b|tolerations|nodeName|computeClass|runtimeClass|` +
		`persisten(ce|t)|storage\.?(class|spec|size)|requests\.storage|volumeClaim|existingClaim|\bpvc|dataVolume|diskSize`)
	// naming matches those from which the claims get their names.
	naming = regexp.MustCompile(`(?i)nameOverride|releaseName|targetNamespace|destination\.namespace`)
)

// NewRelease takes a chart's values as decoded JSON. YAML in a string, and a list of names and values, are read too.
func NewRelease(values any) *Release {
	r := &Release{settings: map[string]string{}, remedy: templateIt}
	r.add("", values)
	return r
}

func (r *Release) add(path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		// Helm's --set and a JSON patch have the path as a value.
		if name, named := cmp.Or(value["name"], value["path"]).(string); named && cmp.Or(value["value"], value["op"]) != nil {
			r.add(path+"."+name, cmp.Or(value["value"], value["op"]))
			return
		}
		for key, member := range value {
			r.add(path+"."+key, member)
		}
	case []any:
		for i, item := range value {
			if _, scalar := item.(string); !scalar && len(value) > 1 && placing.MatchString(path) {
				r.add(fmt.Sprint(path, ".", i), item)
			} else {
				r.add(path, item) // The order of files and of --set says nothing.
			}
		}
	case string:
		var inner any
		if strings.Contains(value, ":") && yaml.Unmarshal([]byte(value), &inner) == nil {
			if _, text := inner.(string); !text && inner != nil {
				r.add(path, inner)
				return
			}
		}
		r.settings[path] += value
	default:
		r.settings[path] += fmt.Sprint(value)
	}
}

// Over judges the release, given its settings before the change, which may be nil. Without an action it returns a notice.
func (r *Release) Over(before *Release) (action change.Action, notice string) {
	was := cmp.Or(before, &Release{}).settings
	paths := slices.Concat(slices.Collect(maps.Keys(r.settings)), slices.Collect(maps.Keys(was)))
	slices.Sort(paths)
	for _, path := range paths {
		word, verb := placing.FindString(path), "set"
		if before != nil {
			word, verb = cmp.Or(word, naming.FindString(path)), "change"
		}
		if word != "" && r.settings[path] != was[path] && (before != nil || !r.switchesOff(path)) {
			return change.Unknown{Reason: "its values " + verb + " placement or storage (" + word + "), and it is not rendered here", Remedy: r.remedy}, ""
		}
	}
	return nil, "it is not rendered here, and its own values change neither placement nor storage. " + r.remedy
}

// switchesOff reports whether a setting is in a section that is not enabled.
func (r *Release) switchesOff(path string) bool {
	for i, c := range path {
		if c == '.' && r.settings[path[:i]+".enabled"] == "false" {
			return true
		}
	}
	return false
}

// HelmUninstall returns what uninstalling a release does.
func HelmUninstall(namespace, name string) change.Action {
	return change.Uninstall{Holds: func(object metav1.Object) bool {
		m := marks(object.GetAnnotations())
		return m["meta.helm.sh/release-name"] == name && m["meta.helm.sh/release-namespace"] == namespace && !m.helmKeeps()
	}}
}

var ordinal = regexp.MustCompile(`-\d+$`)

// readRelease reads the resources of Flux and Argo CD, and reports whether this is one.
func (d *Declaration) readRelease(h *header) bool {
	var settings any
	var spec struct {
		Prune bool `json:"prune"`
	}
	_, _ = json.Unmarshal(h.Spec, &settings), json.Unmarshal(h.Spec, &spec) // Their schemas are not known here.
	labelled := func(key string) change.Uninstall {
		return change.Uninstall{Holds: func(object metav1.Object) bool {
			return object.GetLabels()[key] == d.Name && !marks(object.GetAnnotations()).helmKeeps()
		}}
	}
	switch d.group + "/" + h.Kind {
	case "helm.toolkit.fluxcd.io/HelmRelease":
		d.release, d.removal = NewRelease(settings), labelled("helm.toolkit.fluxcd.io/name")
	case "kustomize.toolkit.fluxcd.io/Kustomization":
		d.release, d.removal = NewRelease(settings), nil
		if d.release.remedy = buildIt; spec.Prune {
			d.removal = labelled("kustomize.toolkit.fluxcd.io/name")
		}
	case "argoproj.io/ApplicationSet":
		d.release = NewRelease(settings)
		d.removal = change.Unknown{Reason: "it is deleted, and its applications go with it", Remedy: "Give what they render with --base."}
	case "argoproj.io/Application":
		d.release, d.removal = NewRelease(settings), nil
		if slices.ContainsFunc(h.Metadata.Finalizers, func(name string) bool { return strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io") }) {
			d.removal = change.Uninstall{Holds: func(object metav1.Object) bool { return inApplication(object, d.Name) }}
		}
	default:
		return false
	}
	return true
}

// inApplication leaves out a StatefulSet's claims, which have its labels and are not Argo CD's.
func inApplication(object metav1.Object, name string) bool {
	labels, annotations := object.GetLabels(), marks(object.GetAnnotations())
	tracked, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	if tracked == "" && !ordinal.MatchString(object.GetName()) {
		tracked = cmp.Or(labels["argocd.argoproj.io/instance"], labels["app.kubernetes.io/instance"])
	}
	return tracked == name && !annotations.helmKeeps()
}
