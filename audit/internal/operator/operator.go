// Package operator holds what is known of each Kubernetes operator, one file for each: the pods and claims that its
// resources become, where they take a placement and a class, and its own way to move data.
package operator

import (
	"fmt"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Operator describes one kind of an operator's resources.
type Operator struct {
	Group, Kind string
	// Plural names the resource for kubectl.
	Plural string
	// PodPath is where the resource takes a pod's affinity. A merge patch cannot reach into a list, marked [].
	PodPath string
	// Place, if set, merges a part of a pod spec in at PodPath, where a merge patch would not do.
	Place func(owner *workload.Owner, pod []byte) Edit
	// SelectorPath is where it takes a node selector and tolerations, if not at PodPath.
	SelectorPath string
	// ClassPath is where it takes a StorageClass.
	ClassPath string
	// Move describes the operator's own way to move data. Without one, it is paused while the disk is copied.
	Move string
	// Way gives the steps of that way, or says why it is not open to this resource.
	Way func(*Request) ([]Step, error)
	// Pause and Resume are merge patches of the resource.
	Pause, Resume string
	// New returns an empty resource to decode a manifest into.
	New func() Declared
}

var all = []*Operator{cloudNativePG, kafka, kafkaNodePool, elasticsearch, logstash, prometheus, prometheusAgent, alertmanager, thanosRuler}

// For returns the operator of a kind, or nil.
func For(group, kind string) *Operator {
	for _, op := range all {
		if op.Group == group && op.Kind == kind {
			return op
		}
	}
	return nil
}

// Of returns the operator whose resource must be changed to change the workload, or nil.
func Of(owner *workload.Owner) *Operator {
	if !owner.Controlled() {
		return nil
	}
	kind, _ := target(owner)
	return For(owner.Group, kind)
}

// Resource returns the resource to change, as kubectl takes it, and its name. The operator need not be known.
func Resource(owner *workload.Owner) (resource, name string) {
	kind, name := target(owner)
	if op := For(owner.Group, kind); op != nil {
		return op.Plural + "." + op.Group, name
	}
	return strings.TrimSuffix(strings.ToLower(kind)+"."+owner.Group, "."), name
}

// Name returns the resource to change, as people call it.
func Name(owner *workload.Owner) string {
	kind, name := target(owner)
	if kind == owner.Kind && owner.Part != "" {
		return fmt.Sprintf("%s %s (node set %s)", kind, name, owner.Part)
	}
	return kind + " " + name
}

func target(owner *workload.Owner) (kind, name string) {
	if owner.Kind == kafka.Kind && owner.Part != "" {
		return kafkaNodePool.Kind, owner.Part
	}
	return owner.Kind, owner.Name
}
