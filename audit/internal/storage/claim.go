package storage

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// VolumeOf returns the record of a claim's disk, or nil when it is no Compute Engine disk.
func (m *Model) VolumeOf(claim *corev1.PersistentVolumeClaim) *record.Volume {
	return m.byClaim[name{claim.Namespace, claim.Name}].volume
}

// UserOf returns the first workload that mounts a volume, or nil.
func (m *Model) UserOf(volume *record.Volume) *record.Workload {
	if len(volume.Uses) == 0 {
		return nil
	}
	return m.Storage.Workloads[volume.Uses[0].Workload]
}

// WorkloadOf returns a pod's workload, or nil when its controller was not read.
func (m *Model) WorkloadOf(pod *corev1.Pod) *workload.Workload { return m.workloadOf[pod] }
