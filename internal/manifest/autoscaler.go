package manifest

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/change"
)

// autoscaler holds the bounds of a HorizontalPodAutoscaler, or of KEDA's ScaledObject.
type autoscaler struct {
	Spec struct {
		Target struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
		Min     *int32 `json:"minReplicas"`
		Max     int32  `json:"maxReplicas"`
		KEDAMin int32  `json:"minReplicaCount"`
		KEDAMax *int32 `json:"maxReplicaCount"`
	} `json:"spec"`
}

func readAutoscaler(part *change.Edit, text []byte) error {
	var a autoscaler
	if _, err := decode(text, &a); err != nil {
		return err
	}
	spec := a.Spec
	if part.Kind == "ScaledObject" {
		part.Action = change.Autoscale{
			Kind: cmp.Or(spec.Target.Kind, "Deployment"), Name: spec.Target.Name, Min: spec.KEDAMin, Max: ptr.Deref(spec.KEDAMax, 100), Wakes: true,
		}
		return nil
	}
	part.Action = change.Autoscale{Kind: spec.Target.Kind, Name: spec.Target.Name, Min: ptr.Deref(spec.Min, 1), Max: spec.Max}
	return needs(spec.Max > 0, "spec.maxReplicas")
}
