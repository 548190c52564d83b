package audit

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

func (c *conclusion) cover(place result.Place, reads inventory.Reads) {
	c.Result.Coverage = append(c.Result.Coverage, coverageOf(place, reads)...)
}

func coverageOf(place result.Place, reads inventory.Reads) (rows []result.Coverage) {
	for _, read := range reads {
		row := result.Coverage{Place: place, Source: string(read.Source), Subject: read.Subject, Reason: read.Reason, Remedy: read.Remedy}
		row.Optional = read.Source.Optional()
		switch read.State {
		case inventory.Complete:
			row.Status = result.OK
		case inventory.Empty:
			row.Status, row.Reason = result.Skipped, cmp.Or(read.Reason, "there is nothing to read")
		case inventory.Unlisted:
			// Resource Manager gives a project only its labels and number, which no verdict needs.
			row.Status, row.Reason, row.Gap = result.Skipped, cmp.Or(read.Reason, "it was not read"), read.Source != inventory.Projects
		default:
			row.Status, row.Gap = result.Failed, true
		}
		rows = append(rows, row)
	}
	return rows
}

func (c *conclusion) coverScope(scope inventory.Scope, arrived map[string]*record.Project) {
	c.noteChecksOff()
	c.cover(result.Place{}, scope.Reads)
	for _, id := range scope.Projects {
		if arrived[id] == nil {
			c.cover(result.Place{Project: id}, inventory.Reads{{
				Source: inventory.Clusters, State: inventory.Failed,
				Reason: "the task that had this project left no records of it", Remedy: "Look at that task's logs. It may need more memory or time.",
			}})
		}
	}
}

// partlyRead names the sources that gave objects, but no whole list.
func partlyRead(cluster *record.Cluster) []string {
	var names []string
	if cluster.Listed && !cluster.Reads.Whole(inventory.Clusters) {
		names = append(names, result.ClusterList)
	}
	for _, source := range cluster.Held {
		if !cluster.Reads.Whole(source) {
			names = append(names, string(source))
		}
	}
	return names
}

// attachChecks are the checks without which a run says nothing of whether volumes attach.
var attachChecks = []string{"disk-attach-rejected", "disk-pool-incompatible"}

func (c *conclusion) noteChecksOff() {
	run := &c.Result.Run
	for _, check := range checks.All {
		if !c.enabled(check) && c.check(check.ID) == nil { // A change is judged by some checks even when they are off.
			run.ChecksOff = append(run.ChecksOff, check.ID)
			run.DiskChecksOff = run.DiskChecksOff || slices.Contains(attachChecks, check.ID)
		}
	}
}

// coverCheck records a check that was skipped or that crashed, and reports whether it ran.
func (c *conclusion) coverCheck(place result.Place, check *checks.Check, skipped, crash string) bool {
	switch {
	case skipped != "":
		c.Result.Coverage = append(c.Result.Coverage, result.Coverage{
			Place: place, Source: result.CheckPrefix + check.ID, Status: result.Skipped, Reason: skipped, Gap: true,
		})
	case crash != "":
		c.Result.Coverage = append(c.Result.Coverage, crashed(place, result.CheckPrefix+check.ID, crash))
	}
	return skipped == "" && crash == ""
}

// coverUnknowns gives each unknown subject a gap, and returns the checks that had any.
// No read failed, so the rows are skipped ones and the run stays complete.
func (c *conclusion) coverUnknowns(place result.Place, unknowns []record.Unknown, raised []record.Draft) map[string]bool {
	raisedIDs, told, unknown := sets.New[string](), sets.New[[2]string](), map[string]bool{}
	for _, draft := range raised {
		raisedIDs.Insert(draft.ID)
	}
	for _, u := range unknowns {
		key := [2]string{u.Check, u.Subject}
		if raisedIDs.Has(u.ID) || told.Has(key) || !c.view.covers(u.Namespace) {
			continue
		}
		told.Insert(key)
		unknown[u.Check] = true
		c.Result.Coverage = append(c.Result.Coverage, result.Coverage{
			Place: place, Source: result.CheckPrefix + u.Check, Subject: u.Subject, Status: result.Skipped, Gap: true,
			Reason: u.Check + " could not decide: " + u.Reason, Remedy: u.Remedy,
			Undecided: &result.Unknown{Place: place, Kind: u.Kind, Namespace: u.Namespace, Name: u.Name, Reason: u.Reason, Remedy: u.Remedy},
		})
	}
	return unknown
}

func crashed(place result.Place, source, crash string) result.Coverage {
	return result.Coverage{
		Place: place, Source: source, Status: result.Failed, Gap: true,
		Reason: crash, Remedy: "Please report this as a bug, with a snapshot if you can share one.",
	}
}

// needs words why a check cannot run. It is empty when nothing is missing.
func needs(missing []inventory.Source) string {
	if len(missing) == 0 {
		return ""
	}
	return "needs " + joined(missing)
}

func joined(sources []inventory.Source) string {
	words := make([]string, len(sources))
	for i, source := range sources {
		words[i] = string(source)
	}
	return strings.Join(words, ", ")
}
