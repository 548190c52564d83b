package fix

import (
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// KeepOff returns the command that gives a pool the taint that keeps ordinary pods off.
func (s Writer) KeepOff(pool record.Pool) string {
	return s.Taint(pool.Name, pool.Taints, record.KeepOffTaint(pool.Machine.Series()))
}
