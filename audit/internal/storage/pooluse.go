package storage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// PoolUse works out who depends on which pools. It is nil for a cluster where no pool can expose a workload.
func (m *Model) PoolUse() *record.PoolUse {
	if len(m.Storage.Workloads) == 0 {
		return nil
	}
	use, numbers := new(record.PoolUse), map[string]int{}
	for i, pool := range m.index.Pools {
		numbers[pool.Name] = i
		if pool.AutoProvisioned {
			use.Managed = append(use.Managed, pool.Name)
		}
	}
	const independent = -1
	needs := map[*placement.Reach]int{}
	for _, w := range m.Workloads {
		number, hasDisks := m.recorded[w]
		tolerant := w.Spec.NodeName != "" || slices.ContainsFunc(w.Spec.Tolerations, ignoresKeepOff)
		if hasDisks && tolerant {
			use.Tolerant = append(use.Tolerant, number)
		}
		if hasDisks || tolerant {
			continue
		}
		reaches := m.reaches[w] // Volumes of other kinds may narrow it.
		if reaches == nil {
			reaches = []*placement.Reach{m.Engine.Reach(m.Pod(w), nil)}
		}
		for _, reach := range reaches {
			if _, known := needs[reach]; !known {
				needs[reach] = independent
				if need, ok := record.NeedOf(reach, numbers, func(*placement.Target) bool { return true }); ok {
					need.First = w.Kind + " " + w.Meta.Namespace + "/" + w.Meta.Name
					needs[reach], use.Diskless = len(use.Diskless), append(use.Diskless, need)
				}
			}
			if needs[reach] != independent {
				use.Diskless[needs[reach]].Workloads++
			}
		}
	}
	return use
}

func ignoresKeepOff(t corev1.Toleration) bool {
	return t.Operator == corev1.TolerationOpExists && (t.Key == "" || t.Key == record.KeepOffKey) &&
		(t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
}
