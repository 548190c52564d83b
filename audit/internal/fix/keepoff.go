package fix

import (
	"fmt"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

// KeepOff returns the command that gives a pool the taint that keeps ordinary pods off.
func (s Writer) KeepOff(pool record.Pool) string {
	return s.Taint(pool.Name, pool.Taints, record.KeepOffTaint(pool.Machine.Series()))
}

// KeepOffBlock returns that taint as Terraform's Google provider takes it.
func KeepOffBlock(pool record.Pool) string {
	taint := record.KeepOffTaint(pool.Machine.Series())
	return fmt.Sprintf("taint {\n  key    = %q\n  value  = %q\n  effect = \"NO_SCHEDULE\"\n}\n", taint.Key, taint.Value)
}
