package moveplan

import (
	"strings"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of Syncer.
const (
	Application   = "Application"
	Kustomization = "Kustomization"
	HelmRelease   = "HelmRelease"
	ConfigSync    = "Config Sync"
)

// SkipReconcile is the annotation that pauses an Application. Unlike its sync policy, it needs nothing saved to be undone.
const SkipReconcile = "argocd.argoproj.io/skip-reconcile"

// Syncer is what applies an object from Git, and so would undo a move.
type Syncer struct {
	// Namespace is empty where the object does not tell.
	Kind, Namespace, Name string
}

// SyncersOf reads the marks that Argo CD, Flux and Config Sync leave on an object of a kind.
func SyncersOf(kind string, object metav1.Object) []Syncer {
	var all []Syncer
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	application := labels["argocd.argoproj.io/instance"]
	// The id is APPLICATION:GROUP/KIND:NAMESPACE/NAME. One that names another object was only copied from there.
	if id := strings.Split(annotations["argocd.argoproj.io/tracking-id"], ":"); len(id) == 3 &&
		strings.HasSuffix(id[1], "/"+kind) && strings.HasSuffix(id[2], "/"+object.GetName()) {
		application = id[0]
	}
	if namespace, name, qualified := strings.Cut(application, "_"); qualified {
		all = append(all, Syncer{Application, namespace, name})
	} else if application != "" {
		all = append(all, Syncer{Application, "", application})
	}
	for _, flux := range [][2]string{{Kustomization, "kustomize"}, {HelmRelease, "helm"}} {
		if group := flux[1] + ".toolkit.fluxcd.io/"; labels[group+"name"] != "" {
			all = append(all, Syncer{flux[0], labels[group+"namespace"], labels[group+"name"]})
		}
	}
	if annotations["configmanagement.gke.io/managed"] == "enabled" {
		all = append(all, Syncer{Kind: ConfigSync})
	}
	return all
}

func (s Syncer) String() string {
	switch s.Kind {
	case Application:
		return "Argo CD application " + s.Name
	case ConfigSync:
		return s.Kind
	}
	return "Flux " + s.Kind + " " + s.Name
}

// Resource returns its resource and group, as kubectl takes them.
func (s Syncer) Resource() string {
	return map[string]string{
		Application: "applications.argoproj.io", Kustomization: "kustomizations.kustomize.toolkit.fluxcd.io",
		HelmRelease: "helmreleases.helm.toolkit.fluxcd.io",
	}[s.Kind]
}

// Commands returns those that pause and resume it. Where its namespace is not known, they take the tool's usual one.
func (s Syncer) Commands(context string) (pause, resume string) {
	kubectl := func(usual string, args ...string) string {
		if s.Namespace != "" {
			usual = s.Namespace
		}
		return Kubectl(context, usual, args...)
	}
	switch object := s.Resource() + "/" + s.Name; s.Kind {
	case Application:
		return kubectl("argocd", "annotate", object, "--overwrite", SkipReconcile+"=true"), kubectl("argocd", "annotate", object, SkipReconcile+"-")
	case ConfigSync:
		const system, fleet = "config-management-system", " # if a fleet installed it, set spec.configSync.stopSyncing to "
		return kubectl(system, "scale", "deployment", "--all", "--replicas=0") + fleet + "true instead",
			kubectl(system, "scale", "deployment", "--all", "--replicas=1") + fleet + "false instead"
	default:
		// Flux keeps what this manager wrote when it applies the object again.
		suspend := func(value string) string {
			return kubectl("flux-system", "patch", object, "--field-manager=flux-client-side-apply", "--type=merge", "-p", `{"spec":{"suspend":`+value+`}}`)
		}
		return suspend("true"), suspend("false")
	}
}

// Kubectl returns a command for a person to run.
func Kubectl(context, namespace string, args ...string) string {
	return shellescape.QuoteCommand(append([]string{"kubectl", "--context", context, "-n", namespace}, args...))
}
