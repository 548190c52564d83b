package operator

import (
	"al.essio.dev/pkg/shellescape"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Request is what an operator's own way to move data is written from.
type Request struct {
	Owner *workload.Owner
	// Resource names the owner as one argument of kubectl.
	Resource, Series string
	// Kubectl returns a command for the resource's cluster and namespace.
	Kubectl func(args ...string) string
	// Pods holds those that are on old disks. StatefulSet is set where the operator makes one.
	Pods        []*corev1.Pod
	StatefulSet *appsv1.StatefulSet
	Claims      []Claim
	// These say where the new pods run. Dropped holds the keys that their node selector no longer has.
	NodeSelector map[string]string
	Required     *corev1.NodeSelector
	Tolerations  []corev1.Toleration
	Dropped      []string
}

// Claim is a claim, or with Template set a claim template, and the class and size of its successor.
type Claim struct {
	Name, Template, Class string
	// Volume tells it from a later claim of its name.
	Volume string
	GiB    int64
}

// Step is a sentence, and the commands that do what it says.
type Step struct {
	Say      string
	Commands []string
}

func step(say string, commands ...string) Step { return Step{say, commands} }

func (r *Request) patch(resource, patch string) string {
	return r.Kubectl("patch", resource, "--type=merge", "--patch="+patch)
}

// through returns the command that prints the live resource through a jq filter.
func (r *Request) through(filter string) string {
	return r.Kubectl("get", r.Resource, "--output=json") + " | jq " + shellescape.Quote(filter)
}

// patchThrough returns the command that patches the resource with what a jq filter makes of it.
func (r *Request) patchThrough(filter string) string {
	return Edit{Reads: []string{r.Resource}, Filter: filter}.Command(r.Kubectl)
}

func (r *Request) nodeAffinity() *corev1.NodeAffinity {
	return &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: r.Required}
}
