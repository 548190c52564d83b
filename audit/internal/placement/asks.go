package placement

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/ptr"
)

// Asks remembers what pods ask for. That does not depend on the pools, so the engines of a cluster as it is
// and as it would be share one. It knows a spec by its address, so none may change. It is not safe for concurrent use.
type Asks struct {
	admitted map[admitted]*ask
	requests map[requesting]corev1.ResourceList
}

// admitted holds all that admission depends on.
type admitted struct {
	spec                              *corev1.PodSpec
	namespace                         *corev1.Namespace
	runtime                           *nodev1.RuntimeClass
	daemon, autopilot, defaultsUnread bool
}

// requesting knows containers by the first, since the pods of one workload share theirs.
type requesting struct {
	containers, initContainers *corev1.Container
	own                        *corev1.ResourceRequirements
}

// NewAsks returns an empty memory.
func NewAsks() *Asks {
	return &Asks{admitted: map[admitted]*ask{}, requests: map[requesting]corev1.ResourceList{}}
}

func (a admission) ask(namespace string, spec *corev1.PodSpec, daemon bool) *ask {
	key := admitted{spec, a.namespaces[namespace], a.runtimes[ptr.Deref(spec.RuntimeClassName, "")], daemon, a.autopilot, a.defaultsUnread}
	return memo(a.asks.admitted, key, func() *ask { return new(a.admit(namespace, spec, daemon)) })
}

func (a *Asks) requestsOf(spec *corev1.PodSpec, overhead corev1.ResourceList) corev1.ResourceList {
	if len(overhead) > 0 {
		return requestsOf(spec, overhead)
	}
	key := requesting{first(spec.Containers), first(spec.InitContainers), spec.Resources}
	return memo(a.requests, key, func() corev1.ResourceList { return requestsOf(spec, nil) })
}

func first(containers []corev1.Container) *corev1.Container {
	if len(containers) == 0 {
		return nil
	}
	return &containers[0]
}
