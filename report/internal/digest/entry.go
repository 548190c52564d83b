package digest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Change says how an entry compares with the last run.
type Change string

// The changes.
const (
	New     Change = "new"
	Worse   Change = "worse"
	Better  Change = "better"
	Ongoing Change = "ongoing"
	NotSeen Change = "not seen"
)

// Entry is a workload, or a subject that belongs to none, with all its findings.
type Entry struct {
	result.Resource
	// Findings is never empty. The first is the most urgent, and gives the entry its urgency and severity.
	Findings []*result.Finding
	Urgency  result.Urgency
	Severity result.Severity
	Change   Change
	// Was is the last run's severity, when the entry is worse or better.
	Was result.Severity
	// Since is when its oldest finding was first seen.
	Since time.Time
	// NewCause is set on an entry that is part of that cause's news, and so is none of its own.
	NewCause *Cause
}

// problemOf names what a finding is a case of. A disk that is rejected and one that will be are one problem.
func problemOf(f *result.Finding) string {
	if f.Exposes {
		return "attach"
	}
	return f.Check
}

// entriesOf groups findings by resource.
func entriesOf(findings []*result.Finding) []*Entry {
	groups := Group(findings, (*result.Finding).Resource)
	entries := make([]Entry, len(groups))
	for i, group := range groups {
		slices.SortStableFunc(group, func(a, b *result.Finding) int {
			return cmp.Or(cmp.Compare(a.Urgency(), b.Urgency()), a.Severity.Compare(b.Severity), trueFirst(!a.NotSeen, !b.NotSeen))
		})
		oldest := slices.MinFunc(group, func(a, b *result.Finding) int { return a.FirstSeen.Compare(b.FirstSeen) })
		lead := group[0]
		entries[i] = Entry{Resource: lead.Resource(), Findings: group, Urgency: lead.Urgency(), Severity: lead.Severity, Since: oldest.FirstSeen}
	}
	return Pointers(entries)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Title names the entry as "Kind namespace/name".
func (e *Entry) Title() string { return Workload(e.Findings[0]) }

// Where names its cluster or project.
func (e *Entry) Where() string { return Place(e.Place) }

// IsWorkload is false for a node, a class, a disk and the like.
func (e *Entry) IsWorkload() bool { return e.Findings[0].Workload != "" }

// Owner says who else manages the workload, unless the title says so already.
func (e *Entry) Owner() string {
	if owner := e.Findings[0].Owner; owner != strings.Replace(e.Name, "/", " ", 1) {
		return owner
	}
	return ""
}

// Checks lists the checks that raised its findings.
func (e *Entry) Checks() []string {
	return Distinct(e.Findings, func(f *result.Finding) string { return f.Check })
}

func isVolume(f *result.Finding) bool { return strings.HasPrefix(f.Kind, "PersistentVolume") }

// Leads returns the findings that speak for the rest. Of the volumes that share a problem, one does.
func (e *Entry) Leads() []*result.Finding {
	problems := Group(e.Findings, func(f *result.Finding) [2]string {
		if isVolume(f) {
			return [2]string{problemOf(f)}
		}
		return [2]string{problemOf(f), f.Summary}
	})
	return Each(problems, func(same []*result.Finding) *result.Finding { return same[0] })
}

// Summaries says what is wrong, in one sentence for each problem.
func (e *Entry) Summaries() []string {
	return Distinct(e.Leads(), func(f *result.Finding) string { return f.Summary })
}

// namedVolumes is how many volumes of an entry are named.
const namedVolumes = 8

// Volumes names the workload's volumes that have a finding, the broken ones first. It may be empty.
func (e *Entry) Volumes() string {
	if !e.IsWorkload() {
		return ""
	}
	names := func(broken bool) string {
		return Some(Distinct(e.Findings, func(f *result.Finding) string {
			if isVolume(f) && f.BrokenNow == broken {
				return f.Name
			}
			return ""
		}), namedVolumes)
	}
	broken, others := names(true), names(false)
	if broken != "" && others != "" {
		return broken + " (broken now); " + others
	}
	return broken + others
}

// runCommand audits the entry's namespace again, from the same input.
func (e *Entry) runCommand(scope result.Scope) string {
	args := append([]string{"fleetaudit", "run"}, scope.Flags...)
	flags := [][2]string{{"project", e.Project}, {"cluster", e.Cluster}, {"namespace", e.Namespace}}
	if scope.Input == result.Kubeconfig {
		flags = flags[2:]
	}
	for _, flag := range flags {
		// A disk outside any cluster keeps its claim's namespace, but a run for one namespace leaves it out.
		if flag[1] != "" && (e.Cluster != "" || flag[0] == "project") {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	return shellescape.QuoteCommand(append(args, "--format=markdown"))
}

// Command prints the entry's fixes, for a report that has no room for them. A run knows nothing of a what-if's
// change, and must not look for the demo's projects at Google, so theirs read the JSON.
func (d *Digest) Command(e *Entry) string {
	if d.WhatIf || d.Run.Scope.Input == result.Demo {
		return "jq " + shellescape.Quote(".findings[] | select(.id == "+strconv.Quote(e.Findings[0].ID)+") | .fixes") + " result.json"
	}
	return e.runCommand(d.Run.Scope)
}

// CountEntries writes "3 workloads", "2 resources" or "3 workloads and 2 resources".
func CountEntries(entries []*Entry) string {
	workloads := 0
	for _, e := range entries {
		if e.IsWorkload() {
			workloads++
		}
	}
	switch others := len(entries) - workloads; {
	case others == 0:
		return Count(workloads, "workload")
	case workloads == 0:
		return Count(others, "resource")
	default:
		return Count(workloads, "workload") + " and " + Count(others, "resource")
	}
}
