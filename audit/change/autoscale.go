package change

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// Autoscale holds a workload's replicas within bounds, as an autoscaler does at once, whatever the load.
type Autoscale struct {
	Kind, Name string
	Min, Max   int32
	// Wakes is set when it also acts on a workload without replicas, which a HorizontalPodAutoscaler does not.
	Wakes bool
}

// It acts last, since the same change may give the workload another count.
func (Autoscale) apply(o *overlay, part *Edit) { o.autoscalers = append(o.autoscalers, part) }

func (o *overlay) autoscale(part *Edit) {
	a := part.Action.(Autoscale)
	part = new(*part)
	part.Ref = Ref{a.Kind, part.Namespace, a.Name}
	if o.inOtherNamespace(part) {
		return
	}
	live := o.get(part.Ref)
	if replicasIn(live) == nil {
		return
	}
	count := ptr.Deref(*replicasIn(live), 1)
	bounded := min(max(count, a.Min), a.Max)
	if bounded == count || count == 0 && !a.Wakes {
		return
	}
	object := live.(runtime.Object).DeepCopyObject().(kinds.Object)
	*replicasIn(object) = &bounded
	// One that only keeps today's count is the cause of nothing.
	if today := replicasIn(o.find(part.Ref)); today == nil || ptr.Deref(*today, 1) != bounded {
		touch := o.touched[part.Ref]
		touch.autoscaler, touch.changed = part, true
		o.touched[part.Ref] = touch
	}
	o.set(part.Ref, object)
	o.scale(part, live, object)
}
