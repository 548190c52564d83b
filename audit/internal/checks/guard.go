package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var guardUses = inventory.GuardSources

// ClassUnguarded has the guard as its one fix. The clusters that can run none are named in a notice.
var ClassUnguarded = &Check{
	ID: "class-unguarded", Group: disks, Title: "A class's next claim could land where its disk does not attach",
	Doc: "The cluster could run a guard and has none, and an untainted pool cannot attach what a StorageClass makes, so a workload that is deployed " +
		"tomorrow can break. There is one finding for the cluster. The default class has a check of its own.",
	Severity: "low",
	Requires: sources{inventory.StorageClasses, inventory.Nodes}, Uses: slices.Concat(verdictUses, guardUses),
	Disks: findUnguardedClasses,
}

var guardOutdated = &Check{
	ID: "guard-outdated", Group: disks, Title: "The guard is out of date, edited or unbound",
	Doc: "The cluster's guard lacks a claim or a class, has a policy that is edited or not bound, or keeps a claim or a class off " +
		"machines that attach its disks, as when one was made again with another type.",
	Severity: "low when it lacks something; medium when a policy does nothing; high when it keeps a disk off the right machines",
	Requires: sources{inventory.Claims, inventory.Volumes, inventory.StorageClasses},
	Uses:     slices.Concat(sources{inventory.Namespaces}, verdictUses, guardUses),
	Predicts: true, Breaks: true,
	Disks: findGuardDrift,
}

var guardRemoved = &Check{
	ID: "guard-removed", Group: disks, Title: "A change takes the guard away",
	Doc:      "In check: the cluster's guard protects claims or classes today, and would protect none of them after the change.",
	Severity: "high",
	Uses:     guardUses, Predicts: true, OnChange: true, Regression: true,
	Objects: findRemovedGuard,
}

func findUnguardedClasses(p *DiskPass) {
	if p.Guard.Present || p.Guard.Engine == "" {
		return
	}
	f := result.Finding{Kind: "Cluster", Name: p.Key.Name, Severity: result.Low, Fixes: []result.Fix{p.Fixer.Guard()}}
	var classes []string
	for _, class := range p.Classes {
		refusing, learnedFrom := p.RefusingClass(class)
		if len(refusing) == 0 {
			continue
		}
		f.LearnedFrom = cmp.Or(f.LearnedFrom, learnedFrom)
		if f, classes = at(f, refusing...), append(classes, class.Name); len(f.Evidence) < mostReasons {
			f.Evidence = append(f.Evidence, fmt.Sprintf("Class %s makes %s disks, which %s cannot attach.", class.Name, class.Disk, names(refusing)))
		}
	}
	if classes == nil {
		return
	}
	f.Summary = fmt.Sprintf("New claims from StorageClass %s could land on a pool that cannot attach their disks.", words.List(classes))
	p.report(f)
}

func findGuardDrift(p *DiskPass) {
	if !p.Guard.Present {
		return
	}
	f := result.Finding{Kind: "Cluster", Name: p.Key.Name, Fixes: []result.Fix{p.Fixer.Guard()}}
	if slices.ContainsFunc(append(sources{inventory.Namespaces, inventory.Disks}, guardUses...), p.Reads.Failed) {
		p.keepOpen(f)
		return
	}
	lacks, wrong := p.GuardDrift()
	tell := func(severity result.Severity, format string, items []string) {
		if len(items) == 0 {
			return
		}
		if f.Summary != "" {
			f.Evidence = append(f.Evidence, f.Summary)
		}
		f.Severity, f.Summary = severity, fmt.Sprintf(format, words.List(items))
	}
	tell(result.Low, "The guard does not cover %s.", lacks)
	tell(result.Medium, "Part of the guard protects nothing: %s.", p.Guard.Faults)
	tell(result.High, "The guard keeps %s off machines that attach the disk.", wrong)
	if f.Summary != "" {
		p.report(f)
	}
}

func findRemovedGuard(p *ObjectPass) {
	installed := p.Model().Storage.Guard
	for name, protects := range map[string]bool{"claims": len(installed.Claims) > 0, "classes": len(installed.Classes) > 0} {
		f := result.Finding{Kind: "Guard", Name: name, Severity: result.High}
		if protects {
			p.pass(f)
			continue
		}
		// A guard that is printed after the last move lists no claim, and is whole.
		if name == "claims" && installed.PodPolicies > 0 && len(installed.Faults) == 0 {
			continue
		}
		f.Summary, f.Evidence = "The guard would no longer protect the cluster's "+name+".", installed.Faults
		f.Fixes = []result.Fix{{
			Title: "Keep the guard's policies and bindings as fleetaudit prints them", Commands: []string{p.Fleetaudit("guard")},
			Notes: []string{"To take the guard away on purpose, suppress guard-removed in the config."},
		}}
		p.report(f)
	}
}
