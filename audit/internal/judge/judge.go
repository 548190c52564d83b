// Package judge gives disk verdicts: the table's, corrected by what the whole fleet has shown.
package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Verdict is an answer with its grounds.
type Verdict struct {
	table.Verdict
	// LearnedFrom is the cluster whose rejected attach the answer rests on.
	LearnedFrom *result.Place
}

type grant struct{ project, diskType, series string }

type pair struct {
	disk    table.Disk
	machine table.Machine
}

// Judge knows what was attached and refused anywhere in the run. It is not safe for concurrent use.
type Judge struct {
	Table *table.Table
	// Performance is what new disks are to be sized by.
	Performance result.Basis
	allowlisted []string
	rejections  map[record.Pair]*result.Place
	granted     map[grant]bool
	// withheld holds what a refusal shows that Google has not enabled, whatever the config says.
	withheld map[grant]bool
	// unread holds the projects whose attached disks are not all known.
	unread         map[string]bool
	contradictions map[string][]record.Attached
	cleared        map[inventory.Ref][]string
	// lookups keeps the table's answers, since a fleet asks about few pairs very often.
	lookups  map[pair]table.Verdict
	refusals map[projectDisk]Refusal
	twin     *Judge
}

// Twin returns a judge that gives the same answers, for one more goroutine.
func (j *Judge) Twin() *Judge {
	if j.twin == nil {
		twin := *j
		twin.lookups, twin.refusals = map[pair]table.Verdict{}, map[projectDisk]Refusal{}
		j.twin = &twin
	}
	return j.twin
}

// New learns from the records, which must be sorted so that the result does not depend on the order of reading.
func New(t *table.Table, allowlisted []string, projects []*record.Project, clusters []*record.Cluster) *Judge {
	j := &Judge{
		Table: t, allowlisted: allowlisted, rejections: map[record.Pair]*result.Place{}, granted: map[grant]bool{}, withheld: map[grant]bool{},
		unread: map[string]bool{}, contradictions: map[string][]record.Attached{}, cleared: map[inventory.Ref][]string{},
		lookups: map[pair]table.Verdict{}, refusals: map[projectDisk]Refusal{},
	}
	working := sets.New[record.Pair]()
	for _, project := range projects {
		working.Insert(project.Attached...)
		j.unread[project.ID] = project.Reads.Failed(inventory.Disks) || project.Reads.Failed(inventory.Instances)
		for _, attached := range project.Contradictions {
			j.see(project.ID, attached)
		}
	}
	for _, cluster := range clusters {
		for _, volume := range cluster.Volumes {
			for _, machine := range volume.AttachedTo {
				working.Insert(record.PairOf(volume.Disk, machine))
				j.see(cluster.Key.Project, record.Attached{Ref: volume.Ref, Disk: volume.Disk, Machine: machine, Guessed: volume.Source != record.FromDisk})
			}
		}
	}
	for _, cluster := range clusters {
		place := cluster.Place()
		for _, r := range cluster.Rejections {
			key := record.PairOf(r.Disk, r.Machine)
			verdict := t.Attach(r.Disk, r.Machine)
			if verdict.Allowlist {
				j.withheld[grant{cluster.Key.Project, r.Disk.Type, r.Machine.Series()}] = true
			}
			// A refusal that the table foresaw may hang on that disk's age or that VM's settings. It says nothing of others.
			if j.rejections[key] == nil && verdict.Answer != table.No && (!r.FromEvent || !working.Has(key)) {
				j.rejections[key] = &place
			}
		}
	}
	return j
}

// see weighs a disk that is attached. Where its type is only a guess, the guess is more likely wrong than the table.
func (j *Judge) see(project string, attached record.Attached) {
	switch verdict := j.Table.Attach(attached.Disk, attached.Machine); {
	case verdict.Answer != table.No:
	case verdict.Allowlist:
		j.granted[grant{project, attached.Disk.Type, attached.Machine.Series()}] = true
	case !attached.Guessed && !slices.Contains(j.cleared[attached.Ref], attached.Machine.Type):
		j.cleared[attached.Ref] = append(j.cleared[attached.Ref], attached.Machine.Type)
		j.contradictions[attached.Ref.Project] = append(j.contradictions[attached.Ref.Project], attached)
	}
}

// Contradictions returns the project's disks that are attached against the table.
func (j *Judge) Contradictions(project string) []record.Attached { return j.contradictions[project] }

// Attach says whether a machine in the project can attach a kind of disk.
func (j *Judge) Attach(project string, disk table.Disk, machine table.Machine) Verdict {
	listed, ok := j.lookups[pair{disk, machine}]
	if !ok {
		listed = j.Table.Attach(disk, machine)
		j.lookups[pair{disk, machine}] = listed
	}
	verdict := j.lift(project, disk.Type, machine, listed)
	if place := j.rejections[record.PairOf(disk, machine)]; place != nil && verdict.Answer != table.No {
		verdict.Answer, verdict.LearnedFrom, verdict.Sources = table.No, place, nil
		verdict.Reason = fmt.Sprintf("Compute Engine has refused %s on %s", disk, machine.Type)
	}
	return verdict
}

// Boot says whether a machine in the project can boot from a disk type.
func (j *Judge) Boot(project, diskType string, machine table.Machine) Verdict {
	return j.lift(project, diskType, machine, j.Table.Boot(diskType, machine))
}

// lift applies the allowlist.
func (j *Judge) lift(project, diskType string, machine table.Machine, verdict table.Verdict) Verdict {
	if !verdict.Allowlist {
		return Verdict{Verdict: verdict}
	}
	configured := func(pattern string) bool {
		matches, _ := path.Match(pattern, project) // The config has checked the patterns.
		return matches
	}
	switch key := (grant{project, diskType, machine.Series()}); {
	case j.withheld[key] && !j.granted[key]:
	case j.granted[key] || slices.ContainsFunc(j.allowlisted, configured):
		verdict.Answer, verdict.Reason = table.Yes, fmt.Sprintf("%s is enabled for project %s", diskType, cmp.Or(project, "(unnamed)"))
	case j.unread[project]:
		verdict.Answer = table.Unknown
	}
	return Verdict{Verdict: verdict}
}

// Volume says whether a machine can attach this very disk. Having seen it there outweighs all else.
func (j *Judge) Volume(project string, volume *record.Volume, machine table.Machine) Verdict {
	if volume.Adapts || j.seenOn(volume, machine.Type) {
		return Verdict{Verdict: table.Verdict{Answer: table.Yes}}
	}
	return j.Attach(project, volume.Disk, machine)
}

func (j *Judge) seenOn(volume *record.Volume, machineType string) bool {
	return slices.Contains(j.cleared[volume.Ref], machineType) ||
		machineType != "" && slices.ContainsFunc(volume.AttachedTo, func(machine table.Machine) bool { return machine.Type == machineType })
}
