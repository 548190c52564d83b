package fix

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// KeepOffTaint keeps ordinary pods off a pool.
func KeepOffTaint(pool record.Pool) corev1.Taint {
	return corev1.Taint{Key: record.KeepOffKey, Value: pool.Machine.Series(), Effect: corev1.TaintEffectNoSchedule}
}

// KeepOff returns the command that gives a pool that taint.
func (s Writer) KeepOff(pool record.Pool) string {
	return s.Taint(pool.Name, pool.Taints, KeepOffTaint(pool))
}
