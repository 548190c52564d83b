package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/history"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// question asks whether a volume attaches to a series, or to one of the two places below.
type question struct {
	kind, namespace, name, template string
	disk                            table.Disk
	where                           string
}

const (
	anyMachine = "any"
	noMachine  = "none"
)

func questionsOf(c *judge.Cluster, volume *record.Volume, use record.Use) []question {
	outlook := c.Outlook(volume, use)
	if !outlook.Unknown || c.Stranded(volume, use) {
		return nil
	}
	places := slices.DeleteFunc(slices.Sorted(maps.Keys(outlook.BySeries)), func(s string) bool { return outlook.BySeries[s] != table.Unknown })
	switch {
	case len(outlook.Reach.Targets) == 0 && !outlook.Reach.Open:
		places = append(places, noMachine)
	case volume.Future && volume.Disk.Type == "" && !volume.Adapts:
		places = []string{anyMachine} // No machine would answer which disk it gets.
	case outlook.Reach.Open || len(places) == 0:
		places = append(places, anyMachine)
	}
	questions := make([]question, len(places))
	for i, where := range places {
		questions[i] = question{volume.Kind, volume.Namespace, volume.Name, volume.Template, volume.Disk, where}
	}
	return questions
}

func questionsIn(c *judge.Cluster) map[question]bool {
	questions := map[question]bool{}
	for _, volume := range c.Volumes {
		for _, use := range volume.Uses {
			for _, q := range questionsOf(c, volume, use) {
				questions[q] = true
			}
		}
	}
	return questions
}

// unknownVolumes returns those that a change sends somewhere unknown. One that is as unknown as before is not its doing.
func unknownVolumes(c *judge.Cluster, today map[question]bool) (unknowns []result.Unknown) {
	for _, volume := range c.Volumes {
		for _, use := range volume.Uses {
			var places []string
			for _, q := range questionsOf(c, volume, use) {
				if !today[q] {
					places = append(places, q.where)
				}
			}
			if len(places) > 0 {
				unknown := result.Unknown{Place: c.Place(), Kind: volume.Kind, Namespace: volume.Namespace, Name: volume.Name}
				unknown.Workload = c.Workloads[use.Workload].String()
				unknown.Reason, unknown.Remedy = whyUnknown(volume, places)
				unknowns = append(unknowns, unknown)
				break
			}
		}
	}
	return unknowns
}

// newUnknowns returns what could be decided before the change and not after it, unless it has a finding anyway.
func (d difference) newUnknowns(trace *change.Trace, questions map[question]bool, today []result.Coverage) []result.Unknown {
	var found []result.Unknown
	if d.cluster != nil {
		found = unknownVolumes(d.cluster, questions)
	}
	gaps := map[[2]string]bool{}
	for _, row := range today {
		gaps[[2]string{row.Source, row.Subject}] = true
	}
	for _, row := range d.coverage {
		if row.Gap && !gaps[[2]string{row.Source, row.Subject}] {
			found = append(found, *cmp.Or(row.Undecided, &result.Unknown{Place: row.Place, Reason: row.Source + ": " + row.Reason, Remedy: row.Remedy}))
		}
	}
	unknowns, told := trace.Unknowns, map[change.Ref]bool{}
	for _, f := range d.added {
		if len(found) > 0 && f.Severity.AtLeast(result.High) {
			told[change.Ref{Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}] = true
		}
	}
	for _, u := range found {
		trace.Locate(&u)
		if subject := (change.Ref{Kind: u.Kind, Namespace: u.Namespace, Name: u.Name}); !told[subject] {
			told[subject], unknowns = true, append(unknowns, u)
		}
	}
	return unknowns
}

// unreadFor returns why a place that the change is for was not read.
func unreadFor(edits *change.Edits, r *result.Result) []result.Unknown {
	var unknowns []result.Unknown
	told := map[result.Place]bool{}
	for _, row := range r.Coverage {
		if row.Status == result.Failed && !told[row.Place] && edits.BearsOn(row.Place) {
			told[row.Place] = true
			unknowns = append(unknowns, result.Unknown{Place: row.Place, Reason: row.Source + " could not be read: " + row.Reason, Remedy: row.Remedy})
		}
	}
	for place, reason := range r.UnreadClusters() {
		if !told[place] && edits.BearsOn(place) {
			unknowns = append(unknowns, result.Unknown{Reason: reason, Remedy: "Take a snapshot that holds its Kubernetes objects."})
		}
	}
	return unknowns
}

// inOrder sorts by origin, and drops repeats: a cluster has several states, and one that is replaced has two parts.
func inOrder(unknowns []result.Unknown) []result.Unknown {
	told := map[result.Unknown]bool{}
	unknowns = slices.DeleteFunc(unknowns, func(u result.Unknown) bool {
		again := told[u]
		told[u] = true
		return again
	})
	slices.SortStableFunc(unknowns, func(a, b result.Unknown) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Address, b.Address), a.Compare(b.Place))
	})
	return unknowns
}

// accept sets aside what a suppression covers. A read that failed has no name, and stays.
func (p Policy) accept(run result.Run, unknowns []result.Unknown) (open, accepted []result.Unknown) {
	asFindings := &result.Result{Run: run}
	for i, u := range unknowns {
		if u.Kind != "" {
			asFindings.Findings = append(asFindings.Findings, result.Finding{
				ID: fmt.Sprint(i), Check: result.UnknownCheck, Place: u.Place, Kind: u.Kind, Namespace: u.Namespace, Name: u.Name, Workload: u.Workload,
			})
		}
	}
	history.Suppress(asFindings, p.Suppressions, nil)
	suppressions := map[string]*result.Suppression{}
	for _, f := range asFindings.Suppressed {
		suppressions[f.ID] = f.Suppression
	}
	open = []result.Unknown{}
	for i, u := range unknowns {
		if u.Suppression = suppressions[fmt.Sprint(i)]; u.Suppression != nil {
			accepted = append(accepted, u)
			continue
		}
		if u.Kind != "" {
			u.Accept = acceptance(u)
		}
		open = append(open, u)
	}
	return open, accepted
}

// acceptance returns the entry of the config's suppressions that accepts something unknown.
func acceptance(u result.Unknown) string {
	entry := "{check: " + result.UnknownCheck
	for _, field := range [][2]string{{"namespace", u.Namespace}, {"name", u.Name}} {
		if field[1] != "" {
			entry += fmt.Sprintf(", %s: %q", field[0], field[1])
		}
	}
	return "suppressions: [" + entry + `, reason: "…"}]`
}

func whyUnknown(volume *record.Volume, places []string) (reason, remedy string) {
	disk := "its " + cmp.Or(volume.Disk.Type, "new") + " disk"
	switch {
	case slices.Contains(places, noMachine):
		return "no pool that is known matches its pod", "Compare its node selector, affinity, tolerations, requests and zones with the pools."
	case volume.Disk.Type == "" && !volume.Adapts && volume.Future:
		return "it is not known which disk it will get", "Name a StorageClass, or add its PersistentVolume to the change."
	case volume.Disk.Type == "" && !volume.Adapts:
		return "the type of its disk is not known", "Check that the disk exists, and that its project's disks can be read."
	case slices.Contains(places, anyMachine):
		return "GKE may give its pod a machine that cannot attach " + disk, "Pin the workload to a machine family that attaches it."
	}
	for i, series := range places {
		places[i] = strings.ToUpper(series)
	}
	return "it is not known whether its pod can land on " + words.List(places) + " and attach " + disk + " there",
		"Pin the workload to a machine family that attaches it, or add what you know under table.rows in the config."
}
