package placement

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Load is what some pods request, or what some nodes offer them.
type Load struct {
	MilliCPU int64 `json:"milli_cpu,omitempty"`
	MiB      int64 `json:"mib,omitempty"`
	Pods     int64 `json:"pods,omitempty"`
}

// LoadOf returns what one pod requests.
func (a *Asks) LoadOf(spec *corev1.PodSpec) Load {
	requests := a.requestsOf(spec, spec.Overhead)
	return Load{requests.Cpu().MilliValue(), requests.Memory().Value() >> 20, 1}
}

// Plus adds another load so many times.
func (l Load) Plus(other Load, times int64) Load {
	return Load{l.MilliCPU + other.MilliCPU*times, l.MiB + other.MiB*times, l.Pods + other.Pods*times}
}

// Holds reports whether another load is within this one.
func (l Load) Holds(other Load) bool {
	return other.MilliCPU <= l.MilliCPU && other.MiB <= l.MiB && other.Pods <= l.Pods
}

// Allocatable returns what the pool's next node surely offers. A machine of unknown size limits only the number of pods.
func (e *Engine) Allocatable(pool *Pool) Load {
	const unknown, gkeDefault = math.MaxInt32, 110
	sure := e.nextRoom(pool).sure
	return Load{
		cmp.Or(sure.Cpu().MilliValue(), unknown), cmp.Or(sure.Memory().Value()>>20, unknown),
		cmp.Or(sure.Pods().Value(), pool.Settings.MaxPodsPerNode, gkeDefault),
	}
}

// MostNodes returns how many open nodes the pool has in a zone, or can grow to.
func (p *Pool) MostNodes(zone string) int64 {
	var all, cordoned int64
	for _, node := range p.Nodes {
		if ZoneOf(node) == zone {
			if all++; node.Spec.Unschedulable {
				cordoned++
			}
		}
	}
	switch {
	case p.Failing() || !slices.Contains(p.Zones, zone):
	case p.Autoscaled && p.Scaling.Total:
		all = max(all, p.Scaling.Max/int64(len(p.Zones)))
	case p.Autoscaled:
		all = max(all, p.Scaling.Max)
	}
	return all - cordoned
}

// Failing reports whether GKE says that the pool cannot give the nodes that it should.
func (p *Pool) Failing() bool {
	return slices.Contains([]string{"ERROR", "RUNNING_WITH_ERROR", "STOPPING"}, p.Status)
}

// NodesFor returns how many nodes take the pods, the largest first. A pod that no node takes counts as one.
func NodesFor(pods []Load, node Load) int64 {
	slices.SortFunc(pods, func(a, b Load) int { return cmp.Or(cmp.Compare(b.MilliCPU, a.MilliCPU), cmp.Compare(b.MiB, a.MiB)) })
	var free []Load
	from := 0
	for n, pod := range pods {
		if n > 0 && pod != pods[n-1] {
			from = 0
		}
		for from < len(free) && !free[from].Holds(pod) {
			from++
		}
		if from == len(free) {
			free = append(free, node)
		}
		free[from] = free[from].Plus(pod, -1)
	}
	return int64(len(free))
}
