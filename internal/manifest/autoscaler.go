package manifest

import (
	"cmp"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// autoscaler holds the bounds of a HorizontalPodAutoscaler, or of KEDA's ScaledObject.
type autoscaler struct {
	Spec struct {
		Target struct {
			typeMeta
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
		Min      *int32 `json:"minReplicas"`
		Max      int32  `json:"maxReplicas"`
		KEDAMin  int32  `json:"minReplicaCount"`
		KEDAMax  *int32 `json:"maxReplicaCount"`
		KEDAIdle *int32 `json:"idleReplicaCount"`
	} `json:"spec"`
}

func readAutoscaler(part *change.Edit, m marks, text []byte) error {
	var a autoscaler
	if _, err := decode(text, &a); err != nil {
		return err
	}
	spec, target := a.Spec, a.Spec.Target
	bounds, most := change.Autoscale{Name: target.Name, Min: ptr.Deref(spec.Min, 1), Max: spec.Max}, "spec.maxReplicas"
	if part.Kind == "ScaledObject" {
		bounds.Min, bounds.Max, bounds.Wakes, most = spec.KEDAMin, ptr.Deref(spec.KEDAMax, 100), spec.KEDAIdle == nil, "spec.maxReplicaCount"
	}
	if bounds.Max < bounds.Min {
		return &fieldError{most, "must be given, and be at least the minimum"}
	}
	if count, err := strconv.ParseUint(m["autoscaling.keda.sh/paused-replicas"], 10, 31); err == nil {
		bounds.Min, bounds.Max, bounds.Wakes = int32(count), int32(count), true
	} else if m["autoscaling.keda.sh/paused"] == "true" {
		return nil
	}
	if kind := kinds.Named(cmp.Or(target.APIVersion, "apps/v1"), cmp.Or(target.Kind, "Deployment")); kind != nil {
		bounds.Kind = kind.Kind
		part.Action = bounds
	}
	return needs(target.Name != "", "spec.scaleTargetRef.name")
}
