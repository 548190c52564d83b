package digest

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// compare sets the entry's change. Resolved holds its findings that ended in this run.
// One more volume with a known problem is no news, or every login to a notebook hub would be.
func (e *Entry) compare(resolved []*result.Finding) {
	var was result.Severity
	known := map[string]bool{}
	for i, f := range slices.Concat(resolved, e.Findings) {
		if i < len(resolved) || f.Status != result.New || f.NotSeen {
			known[problemOf(f)] = true
			if before := cmp.Or(f.Was, f.Severity); was == "" || !was.AtLeast(before) {
				was = before
			}
		}
	}
	lead := e.Findings[0]
	has := func(test func(*result.Finding) bool) bool {
		return slices.ContainsFunc(e.Findings, func(f *result.Finding) bool { return f.IsNews() && test(f) })
	}
	switch {
	case len(known) == 0:
		e.Change = New
	case has(func(f *result.Finding) bool { return f.BrokenNow || f.Was != "" || !was.AtLeast(f.Severity) }):
		e.Change = Worse
		if !was.AtLeast(e.Severity) {
			e.Was = was
		}
	case has(func(f *result.Finding) bool { return !known[problemOf(f)] }):
		e.Change = New
	case lead.NotSeen:
		e.Change = NotSeen
	case !e.Severity.AtLeast(was):
		e.Change, e.Was = Better, was
	case e.outageEnded():
		e.Change = Better
	default:
		e.Change = Ongoing
	}
}

// outageEnded reports whether a rejected attach has gone back to being a warning.
func (e *Entry) outageEnded() bool {
	return e.Urgency != result.BrokenNow && slices.ContainsFunc(e.Findings, func(f *result.Finding) bool {
		return f.Check == "disk-pool-incompatible" && f.PreviousID != "" && f.Was == "" && !f.NotSeen
	})
}

// compareAll sets the change of each open entry, and returns the resolved ones.
// A problem is not resolved while another volume of the workload has it.
func compareAll(open []*Entry, resolved []*result.Finding) []*Entry {
	ended := map[result.Resource][]*result.Finding{}
	for _, f := range resolved {
		ended[f.Resource()] = append(ended[f.Resource()], f)
	}
	type problem struct {
		result.Resource
		name string
	}
	lasting := map[problem]bool{}
	for _, e := range open {
		e.compare(ended[e.Resource])
		if len(ended[e.Resource]) > 0 {
			for _, f := range e.Findings {
				lasting[problem{e.Resource, problemOf(f)}] = true
			}
		}
	}
	return entriesOf(slices.DeleteFunc(resolved, func(f *result.Finding) bool { return lasting[problem{f.Resource(), problemOf(f)}] }))
}

// News reports whether the entry is a piece of news of its own.
func (e *Entry) News() bool {
	return (e.Change == New || e.Change == Worse) && e.NewCause == nil && e.Urgency != result.ForInformation
}

// BrokenSince is when a run first saw the entry's outage. It is zero when there is none.
func (e *Entry) BrokenSince() time.Time {
	var since time.Time
	for _, f := range e.Findings {
		start := f.BrokenSince
		switch {
		case !f.BrokenNow:
			continue
		case start.IsZero() && f.Was != "":
			start = f.LastSeen
		case start.IsZero():
			start = f.FirstSeen
		}
		if since.IsZero() || start.Before(since) {
			since = start
		}
	}
	return since
}

// Age says how long the outage has lasted. It is empty when nothing is broken.
func (e *Entry) Age() string {
	if e.Urgency != result.BrokenNow {
		return ""
	}
	since := e.BrokenSince()
	// Nightly runs start some minutes apart, which must not cost the age a day.
	switch age := e.Findings[0].LastSeen.Sub(since).Round(time.Hour); {
	case age >= 24*time.Hour:
		return "broken for " + Count(int(age.Hours())/24, "day") + ", since " + Day(since)
	case age > 0:
		return "broken for " + Count(int(age.Hours()), "hour")
	}
	return "outage first seen " + Day(since)
}

// History says how an entry compares with the last run, and how old it is. A what-if has no history.
func (d *Digest) History(e *Entry) string {
	if d.WhatIf {
		return ""
	}
	age := cmp.Or(e.Age(), "open since "+Day(e.Since))
	switch {
	case e.Change == NotSeen:
		return "not seen since " + Day(e.Findings[0].LastSeen) + ", " + age
	case e.Change == Better && e.outageEnded():
		return "outage ended but still at risk, " + age
	case e.Was != "":
		return string(e.Change) + " (was " + string(e.Was) + "), " + age
	case e.Change == Worse && e.NewCause != nil:
		return "worse, with " + e.NewCause.Name + ", " + age
	case e.Change == Worse:
		return "worse, " + age
	case e.Change != New:
		return age
	case d.Run.Previous == "": // With nothing to compare with, everything is new.
		return e.Age()
	case e.NewCause != nil:
		return "new, with " + e.NewCause.Name
	case e.Since.Before(e.Findings[0].LastSeen):
		return "new problem, " + age
	}
	return Join(", ", "new", e.Age())
}

// Marks is an entry's severity and history, in one line.
func (d *Digest) Marks(e *Entry) string { return Join(" · ", string(e.Severity), d.History(e)) }

// News says what is new or worse, a line for each piece: outages, then causes, then workloads. Each names its cluster.
func (d *Digest) News() []string {
	var lines []string
	for urgency, section := range d.Sections {
		for _, alike := range Alike(slices.DeleteFunc(slices.Clone(section.Entries), func(e *Entry) bool { return !e.News() })) {
			lines = append(lines, Join(" · ", alike.Title(), alike.Where(), d.Marks(alike[0]))+": "+alike[0].Findings[0].Summary)
		}
		if result.Urgency(urgency) != result.BrokenNow {
			continue
		}
		for _, cause := range d.Causes {
			if cause.New {
				lines = append(lines, cause.newPart().Title())
			}
		}
	}
	return lines
}
