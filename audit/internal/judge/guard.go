package judge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/guard"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Refusal says which series refuse a disk.
type Refusal struct {
	// Off holds those of which no machine attaches it. Partly holds those of which that is so only for some, or is not known.
	Off, Partly guard.Series
}

type projectDisk struct {
	project string
	disk    table.Disk
}

// Refusal goes by the whole table, and not by the cluster's pools.
func (c *Cluster) Refusal(volume *record.Volume) Refusal {
	key := projectDisk{c.Key.Project, volume.Disk}
	refusal, known := c.Judge.refusals[key]
	if !known {
		var off, partly []string
		for series, machines := range c.Judge.Table.Variants() {
			answers := map[table.Answer]bool{}
			for _, machine := range machines {
				answers[c.Judge.Attach(key.project, key.disk, machine).Answer] = true
			}
			if answers[table.No] && len(answers) == 1 {
				off = append(off, series)
			} else if answers[table.No] || answers[table.Unknown] {
				partly = append(partly, series)
			}
		}
		refusal = Refusal{guard.SeriesOf(off), guard.SeriesOf(partly)}
		c.Judge.refusals[key] = refusal
	}
	// Having seen this very disk on a series outweighs the table.
	seen := slices.Clone(c.Judge.cleared[volume.Ref])
	for _, machine := range volume.AttachedTo {
		seen = append(seen, machine.Type)
	}
	for _, machineType := range seen {
		if series := (table.Machine{Type: machineType}).Series(); refusal.Off.Has(series) {
			refusal.Off = guard.SeriesOf(slices.DeleteFunc(refusal.Off.Names(), func(name string) bool { return name == series }))
		}
	}
	return refusal
}

// ClaimRule returns the series that the guard must keep a claim's pods off. It is empty for a claim that needs no rule, or can have none.
func (c *Cluster) ClaimRule(volume *record.Volume) guard.Series {
	if !c.NeedsGuard(volume) || c.Guard.Exemption(volume.Namespace, volume.Name) != "" {
		return ""
	}
	return c.Refusal(volume).Off
}

// NeedsGuard reports whether a volume is a claim whose own node affinity does not keep it off all the series that refuse it.
func (c *Cluster) NeedsGuard(volume *record.Volume) bool {
	return volume.Form() == record.Claim && !volume.Future && volume.Successor == nil && !volume.Labelled &&
		!volume.KeptOff.Covers(c.Refusal(volume).Off)
}

// ClassRule returns the series that the guard must keep a class's new volumes off. It is empty as for a claim.
func (c *Cluster) ClassRule(class *record.StorageClass) guard.Series {
	if class == nil || class.Disk.Type == "" || class.Labelled || c.Autopilot {
		return ""
	}
	return c.Refusal(&record.Volume{Disk: c.Judge.Table.New(class.Disk)}).Off
}

// GuardKeepsOff reports whether a guard that is printed now would keep a workload's pods with this volume off a series.
func (c *Cluster) GuardKeepsOff(volume *record.Volume, user int, series string) bool {
	switch {
	case c.Guard.Engine == "":
		return false
	case volume.Future:
		return c.ClassRule(c.StorageClass(volume.Class)).Has(series)
	}
	return !c.Workloads[user].Unguarded && c.ClaimRule(volume).Has(series)
}

// GuardEnds reports whether that guard would end a workload's exposure, and leave it somewhere to run.
func (c *Cluster) GuardEnds(volume *record.Volume, use record.Use) bool {
	outlook := c.Outlook(volume, use)
	for _, target := range outlook.Refusing {
		if !c.GuardKeepsOff(volume, use.Workload, target.Machine.Series()) {
			return false
		}
	}
	return len(outlook.Refusing) > 0 && outlook.SomeAttach
}

// WantedGuard returns the guard that the cluster needs today.
func (c *Cluster) WantedGuard() *guard.Guard {
	g := &guard.Guard{Engine: c.Guard.Engine, Version: c.Guard.Version, Autopilot: c.Autopilot, Replaces: c.Guard.PodPolicies}
	rule := func(name string, disk table.Disk, off guard.Series) guard.Rule {
		kind := disk.String()
		if off != c.Refusal(&record.Volume{Disk: c.Judge.Table.New(table.Disk{Type: disk.Type, Regional: disk.Regional})}).Off {
			kind += fmt.Sprintf(", variant %.3x", sha256.Sum256([]byte(off))) // Its age or its history sets it apart.
		}
		return guard.Rule{Name: name, Disk: kind, Off: off}
	}
	for _, volume := range c.Volumes {
		if off := c.ClaimRule(volume); off != "" {
			g.Claims = append(g.Claims, rule(volume.Namespace+"/"+volume.Name, volume.Disk, off))
		}
	}
	slices.SortFunc(g.Claims, func(a, b guard.Rule) int { return cmp.Compare(a.Name, b.Name) })
	for _, class := range c.StorageClasses {
		if off := c.ClassRule(class); off != "" {
			g.Classes = append(g.Classes, rule(class.Name, class.Disk, off))
		}
	}
	return g
}

// GuardDrift names the claims and classes that the installed guard lacks, and those that it keeps off a series that attaches them.
func (c *Cluster) GuardDrift() (lacks, wrong []string) {
	note := func(name string, has, want guard.Series, volume *record.Volume) {
		if !has.Covers(want) {
			lacks = append(lacks, name)
		} else if has == "" || volume.Disk.Type == "" && !volume.Adapts {
			return
		}
		if refusal := c.Refusal(volume); !(refusal.Off + "," + refusal.Partly).Covers(has) || volume.Adapts && has != "" {
			wrong = append(wrong, name)
		}
	}
	for _, volume := range c.Volumes {
		if volume.Form() == record.Claim {
			note("claim "+volume.Namespace+"/"+volume.Name, c.Guard.ForClaim(volume.Namespace, volume.Name), c.ClaimRule(volume), volume)
		}
	}
	for _, class := range c.StorageClasses {
		made := &record.Volume{Disk: c.Judge.Table.New(class.Disk), Adapts: class.Disk.Type == ""}
		note("class "+class.Name, c.Guard.Classes[class.Name], c.ClassRule(class), made)
	}
	return lacks, wrong
}

// RefusingClass returns the untainted pools that cannot attach what a class makes, and the cluster that this was learned from, if any.
func (c *Cluster) RefusingClass(class *record.DefaultClass) (refusing []*placement.Target, learnedFrom *result.Place) {
	for _, target := range class.Pools {
		if verdict := c.Judge.Attach(c.Key.Project, class.Disk, target.Machine); verdict.Answer == table.No {
			refusing, learnedFrom = append(refusing, target), cmp.Or(learnedFrom, verdict.LearnedFrom)
		}
	}
	return refusing, learnedFrom
}
