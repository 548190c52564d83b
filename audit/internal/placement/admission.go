package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const namespaceClassLabel = "cloud.google.com/default-compute-class"

// DefaultClassLabels are those by which a namespace gives its pods a ComputeClass.
var DefaultClassLabels = []string{namespaceClassLabel, namespaceClassLabel + "-non-daemonset"}

// Unguarded reports whether the guard passes over a pod, because it names a node or a ComputeClass.
func Unguarded(spec *corev1.PodSpec) bool {
	namesClass := func(w wish) bool {
		return slices.ContainsFunc(w, func(c corev1.NodeSelectorRequirement) bool { return c.Key == ClassLabel })
	}
	return spec.NodeName != "" || slices.ContainsFunc(ask{selector: spec.NodeSelector, required: Required(spec)}.wishes(), namesClass)
}

// ask is what a pod asks of a node once Kubernetes and GKE have edited it.
type ask struct {
	nodeName    string
	selector    map[string]string
	required    *corev1.NodeSelector
	tolerations []corev1.Toleration
	requests    corev1.ResourceList
	// uncertain is set when an edit may be missing because its source was not read.
	uncertain bool
	// refused is set when the API server would not accept the pod.
	refused bool
	// key is the same for pods that ask the same.
	key string
}

// admission makes the edits that a new pod gets and its template does not show.
type admission struct {
	asks       *Asks
	runtimes   map[string]*nodev1.RuntimeClass
	namespaces map[string]*corev1.Namespace
	autopilot  bool
	// defaultsUnread is set when a namespace may have a default ComputeClass that could not be read.
	defaultsUnread bool
}

func newAdmission(cluster *inventory.Cluster, asks *Asks) admission {
	a := admission{asks: asks, runtimes: map[string]*nodev1.RuntimeClass{}, namespaces: map[string]*corev1.Namespace{}}
	for _, class := range cluster.RuntimeClasses {
		a.runtimes[class.Name] = class
	}
	for _, namespace := range cluster.Namespaces {
		a.namespaces[namespace.Name] = namespace
	}
	a.autopilot = cluster.GKE != nil && cluster.GKE.Autopilot
	a.defaultsUnread = cluster.Reads.Failed(inventory.Namespaces) &&
		(len(cluster.ComputeClasses) > 0 || cluster.Reads.Failed(inventory.ComputeClasses))
	return a
}

func (a admission) admit(namespace string, spec *corev1.PodSpec, daemon bool) ask {
	asked := ask{nodeName: spec.NodeName, selector: map[string]string{}, required: Required(spec), tolerations: slices.Clone(spec.Tolerations)}
	maps.Copy(asked.selector, spec.NodeSelector)
	overhead := spec.Overhead
	if name := spec.RuntimeClassName; name != nil && *name != "" {
		if class := a.applyRuntime(&asked, *name); class != nil && class.Overhead != nil {
			overhead = class.Overhead.PodFixed
		}
	}
	asked.requests = a.asks.requestsOf(spec, overhead)

	wishes := asked.wishes()
	if !slices.ContainsFunc(wishes, func(w wish) bool { return w.values(ClassLabel) != nil }) {
		asked.uncertain = asked.uncertain || a.defaultsUnread
		if class := a.defaultClass(namespace, daemon); class != "" {
			asked.selector[ClassLabel] = class
			wishes = asked.wishes()
		}
	}
	for _, w := range wishes {
		for _, class := range w.values(ClassLabel) {
			asked.tolerate(ClassLabel, class)
		}
		if slices.Contains(w.values(corev1.LabelArchStable), "arm64") {
			asked.tolerate(corev1.LabelArchStable, "arm64")
		}
		if slices.Contains(w.values(corev1.LabelOSStable), "windows") {
			asked.tolerate(windowsTaint, "windows")
		}
		if a.autopilot && w.values(spotLabel) != nil {
			asked.tolerate(spotLabel, "true")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(asked.requests)) {
		if amount := asked.requests[name]; strings.Contains(string(name), "/") && !amount.IsZero() {
			asked.tolerations = append(asked.tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	asked.key = fmt.Sprint(asked.uncertain, daemon) + keyOf(&corev1.PodSpec{
		NodeName: asked.nodeName, NodeSelector: asked.selector, Affinity: Affinity(asked.required),
		Tolerations: asked.tolerations, Overhead: asked.requests,
	})
	return asked
}

func (a admission) applyRuntime(asked *ask, name string) *nodev1.RuntimeClass {
	class := a.runtimes[name]
	if class != nil && class.Scheduling != nil {
		for key, value := range class.Scheduling.NodeSelector {
			own, set := asked.selector[key]
			asked.selector[key], asked.refused = value, asked.refused || set && own != value
		}
		asked.tolerations = append(asked.tolerations, class.Scheduling.Tolerations...)
	}
	if name == "gvisor" || name == "microvm" {
		asked.tolerate(sandboxLabel, name)
		if class == nil {
			asked.selector[sandboxLabel] = name
		}
	} else if class == nil {
		asked.uncertain = true
	}
	return class
}

func (a admission) defaultClass(name string, daemon bool) string {
	namespace := a.namespaces[name]
	if namespace == nil {
		return ""
	}
	if class := namespace.Labels[namespaceClassLabel+"-non-daemonset"]; class != "" && !daemon {
		return class
	}
	return namespace.Labels[namespaceClassLabel]
}

func (a *ask) tolerate(key, value string) {
	a.tolerations = append(a.tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpEqual, Value: value, Effect: corev1.TaintEffectNoSchedule})
}
