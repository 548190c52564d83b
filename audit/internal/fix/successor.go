package fix

import "github.com/fleetaudit/fleetaudit/audit/internal/table"

// BootDisk returns a common type of disk that the machine boots from.
func (f *Fixer) BootDisk(machine table.Machine) string {
	if f.cluster.Judge.Boot(f.Key.Project, "hyperdisk-balanced", machine).Answer == table.Yes {
		return "hyperdisk-balanced"
	}
	return "pd-balanced"
}
