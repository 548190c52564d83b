package storage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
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
		var spare placement.Load
		for _, zone := range pool.Zones {
			spare = spare.Plus(m.Engine.Allocatable(pool), pool.MostNodes(zone))
		}
		use.Spare = append(use.Spare, spare)
	}
	const independent = -1
	needs := map[*placement.Reach]int{}
	for _, w := range m.Workloads {
		running := m.running(w, numbers)
		for _, each := range running {
			use.Spare[each.Pool] = use.Spare[each.Pool].Plus(each.Load, -1)
		}
		tolerant := w.Spec.NodeName != "" || slices.ContainsFunc(w.Spec.Tolerations, ignoresKeepOff)
		if w.Kind == "DaemonSet" {
			running = nil // Its pods go with their nodes.
		}
		if m.HasDisks(w) {
			number := m.record(w)
			if tolerant {
				use.Tolerant = append(use.Tolerant, number)
			}
			for _, each := range running {
				each.Workload = number
				use.Running = append(use.Running, each)
			}
			continue
		}
		if tolerant {
			continue
		}
		for _, reach := range m.Reaches(w) { // Volumes of other kinds may narrow it.
			if _, known := needs[reach]; !known {
				needs[reach] = independent
				if need, ok := record.NeedOf(reach, numbers, func(*placement.Target) bool { return true }); ok {
					need.First = w.Kind + " " + w.Meta.Namespace + "/" + w.Meta.Name
					needs[reach], use.Diskless = len(use.Diskless), append(use.Diskless, need)
				}
			}
			if needs[reach] != independent {
				need := &use.Diskless[needs[reach]]
				need.Workloads++
				for _, each := range running {
					need.Running = withLoad(need.Running, each.Pool, each.Load)
				}
				running = nil
			}
		}
	}
	return use
}

// running returns what the workload's pods request on each pool. The first stands for all.
func (m *Model) running(w *workload.Workload, pools map[string]int) []record.Running {
	var running []record.Running
	var each placement.Load
	for _, pod := range w.Pods {
		if node := m.index.Node(pod.Spec.NodeName); node != nil && node.Pool != nil {
			if running == nil {
				each = m.Engine.Asks.LoadOf(&pod.Spec)
			}
			running = withLoad(running, pools[node.Pool.Name], each)
		}
	}
	return running
}

func withLoad(running []record.Running, pool int, load placement.Load) []record.Running {
	i := slices.IndexFunc(running, func(each record.Running) bool { return each.Pool == pool })
	if i < 0 {
		return append(running, record.Running{Pool: pool, Load: load})
	}
	running[i].Load = running[i].Plus(load, 1)
	return running
}

func ignoresKeepOff(t corev1.Toleration) bool {
	return t.Operator == corev1.TolerationOpExists && (t.Key == "" || t.Key == record.KeepOffKey) &&
		(t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
}
