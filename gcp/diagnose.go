package gcp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Problem is a read that does not work.
type Problem struct {
	Subject, Cause string
	// Command is shell text that fixes it, or only a comment. It may use $AUDITOR for the auditor's IAM member.
	Command string
	// Optional is set for a read that a run can do without.
	Optional bool
}

// Diagnose tries every read, with only the first page of each list, and returns how many it tried.
func (r *Reader) Diagnose(ctx context.Context) (tried int, problems []Problem) {
	var mutex sync.Mutex
	note := func(place string, reads inventory.Reads) {
		mutex.Lock()
		defer mutex.Unlock()
		tried += len(reads)
		for _, read := range reads {
			optional := read.Source.Optional() && read.State == inventory.Unlisted
			if read.State == inventory.Failed || optional || read.Command != "" || strings.HasPrefix(read.Reason, permissionMissing) {
				command := strings.TrimSpace("# " + read.Remedy + "\n" + read.Command)
				problems = append(problems, Problem{
					Subject: strings.TrimSpace(place + " " + read.Subject), Cause: read.Reason, Command: command, Optional: optional,
				})
			}
		}
	}
	err := r.walk(ctx, Visitor{
		Scope:    func(scope inventory.Scope) { note("", scope.Reads) },
		Project:  func(p *inventory.Project, _ int) { note("project "+p.ID, p.Reads) },
		Suspects: anySuspect,
		Cluster:  func(c *inventory.Cluster) { note("cluster "+c.Key.String(), c.Reads) },
	}, r.options, true)
	if err != nil {
		problems = append(problems, Problem{Subject: "the input", Cause: err.Error(), Command: "# Correct the file."})
	}
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Cause, b.Cause))
	})
	return tried, slices.Compact(problems)
}

// anySuspect names one disk and one VM, to try the permissions that only a second read needs.
func anySuspect(c *inventory.Cluster) []inventory.Suspect {
	disks, instances := slices.Collect(maps.Keys(c.Project.Compute.Disks)), slices.Collect(maps.Keys(c.Project.Compute.Instances))
	return []inventory.Suspect{{Disks: disks[:min(1, len(disks))], Instances: instances[:min(1, len(instances))]}}
}
