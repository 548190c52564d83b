package fix

import (
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// ApplyGuard returns the command that prints the cluster's guard and applies it.
func (s Writer) ApplyGuard() string {
	return s.Fleetaudit("guard") + " | " + s.Kubectl("", "apply", "--server-side", "--force-conflicts", "-f", "-")
}

// Guard returns the fix that gives the cluster a guard, or brings the one that it has up to date.
func (f *Fixer) Guard() result.Fix {
	fix := result.Fix{
		Title: "Apply the guard, which keeps each disk off the machines that cannot attach it", Commands: []string{f.ApplyGuard()},
		Notes: []string{"It edits no workload and restarts no pod. If Git holds the cluster's policies, commit what it prints instead."},
	}
	if f.cluster.Guard.Present {
		fix.Title = "Print the guard again, and apply it"
	}
	return fix
}
