package storage

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// placeIdleClaims judges the claims of a hub's users who are away by where its notebooks can land.
// A user may pick any profile, and one that cannot reach the disk is simply not theirs.
func (m *Model) placeIdleClaims(hub *workload.Hub) {
	for _, claim := range hub.Claims {
		home := m.byClaim[name{claim.Namespace, claim.Name}]
		if home.volume == nil || len(home.volume.Uses) > 0 {
			continue
		}
		use := func(spec *corev1.PodSpec, others ...*mount) {
			m.use(Pod{Workload: hub.Workload, spec: spec, placed: m.Engine.Pod(claim.Namespace, spec, false), mounts: append(others, home)})
		}
		for _, profile := range hub.Profiles {
			if len(m.Engine.Reach(m.Engine.Pod(claim.Namespace, profile, false), home.constraints).Targets) > 0 {
				use(profile)
			}
		}
		switch {
		case len(home.volume.Uses) > 0:
		case hub.Default != nil:
			use(hub.Default)
		case len(hub.Profiles) > 0:
			use(hub.Profiles[0])
		default:
			// Nothing shows where its notebooks land.
			use(hub.Spec, &mount{unknown: true})
		}
	}
}
