package placement

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

const (
	gib = 1 << 30
	// plenty stands for a number of devices that is not known.
	plenty = 1 << 20
)

// room is what an empty node offers. A request between sure and most may or may not fit.
type room struct {
	sure, most corev1.ResourceList
	// measured is set when a live node gave the figures, so a resource that is not listed is not there.
	measured bool
}

func (r room) key() string {
	return keyOf(&corev1.ResourceRequirements{Requests: r.sure, Limits: r.most}) + strconv.FormatBool(r.measured)
}

func (r room) fits(requests corev1.ResourceList) table.Answer {
	verdict := table.Yes
	for name, want := range requests {
		most, listed := r.most[name]
		basic := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
		switch {
		case want.IsZero() || basic && !listed:
		case listed && want.Cmp(most) > 0 || !listed && r.measured:
			return table.No
		case !listed || want.Cmp(r.sure[name]) > 0:
			verdict = table.Unknown
		}
	}
	return verdict
}

func (e *Engine) nextRoom(pool *Pool) room {
	r := e.roomOf(pool.Machine)
	if sibling := pool.sibling(); sibling != nil && pool.describes(sibling) && len(sibling.Status.Allocatable) > 0 {
		r = room{sure: maps.Clone(sibling.Status.Allocatable), most: maps.Clone(sibling.Status.Allocatable), measured: true}
	}
	for _, accelerator := range pool.Accelerators {
		// A node offers no GPUs until its driver is installed, so the config knows better than a new one.
		if offered := r.most[gpuResource]; r.measured && !offered.IsZero() {
			continue
		}
		r.offer(gpuResource, accelerator.Count, accelerator.Count)
		if accelerator.Shared {
			r.offer(gpuResource, max(accelerator.Count, 1), plenty)
		}
	}
	return r
}

// roomOf estimates a machine's room from its size. What GKE reserves differs between versions, so the
// sure figures leave out the most that it documents and the upper ones almost nothing.
func (e *Engine) roomOf(machine table.Machine) room {
	r := room{sure: corev1.ResourceList{}, most: corev1.ResourceList{}}
	size := e.Table.Size(machine)
	if size.VCPUs > 0 {
		milli := int64(size.VCPUs) * 1000
		reserved := 80 + milli/400
		if size.GiB > 0 && !strings.Contains(machine.Shape(), "-") {
			reserved = 1060 // A shared core shows two vCPUs and offers less than one.
		}
		r.sure[corev1.ResourceCPU] = *resource.NewMilliQuantity(milli-reserved, resource.DecimalSI)
		r.most[corev1.ResourceCPU] = *resource.NewMilliQuantity(milli-1, resource.DecimalSI)
	}
	if size.GiB > 0 {
		reserved := min(size.GiB*0.25, 1.8+size.GiB*0.06) + size.GiB*0.03 + 0.1
		r.offer(corev1.ResourceMemory, int64((size.GiB-reserved)*gib), int64(size.GiB*gib)-1)
	}
	row, known := e.Table.Row(machine)
	for name, present := range map[corev1.ResourceName]bool{gpuResource: machine.GPU, tpuResource: row.BuiltIn == "tpu"} {
		if present {
			r.offer(name, int64(max(machine.Devices(), 1)), plenty)
		} else if known {
			r.offer(name, 0, 0)
		}
	}
	return r
}

func (r room) offer(name corev1.ResourceName, sure, most int64) {
	r.sure[name], r.most[name] = *resource.NewQuantity(sure, resource.DecimalSI), *resource.NewQuantity(most, resource.DecimalSI)
}

// requestsOf returns what the scheduler would count. The API server turns a limit with no request
// into a request in pods, but not in templates.
func requestsOf(spec *corev1.PodSpec, overhead corev1.ResourceList) corev1.ResourceList {
	defaulted := func(containers []corev1.Container) []corev1.Container {
		if !slices.ContainsFunc(containers, func(c corev1.Container) bool { return len(c.Resources.Limits) > 0 }) {
			return containers
		}
		containers = slices.Clone(containers)
		for i := range containers {
			if resources := &containers[i].Resources; len(resources.Limits) > 0 {
				requests := maps.Clone(resources.Limits)
				maps.Copy(requests, resources.Requests)
				resources.Requests = requests
			}
		}
		return containers
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: defaulted(spec.Containers), InitContainers: defaulted(spec.InitContainers),
		Overhead: overhead,
	}}
	if own := spec.Resources; own != nil {
		// The pod's own limit stands in only for what none of its containers requests.
		requests, ofContainers := corev1.ResourceList{}, resourcehelpers.AggregateContainerRequests(pod, resourcehelpers.PodResourcesOptions{})
		for name, limit := range own.Limits {
			if _, requested := ofContainers[name]; !requested {
				requests[name] = limit
			}
		}
		maps.Copy(requests, own.Requests)
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: requests}
	}
	return resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})
}
