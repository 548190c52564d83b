package mail

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

type list struct {
	Title   string
	Entries []entry
	// More says what the list had no room for.
	More string
}

// entry is one item of a list. Every field may be empty.
type entry struct {
	// Colour is a severity, "resolved" or "gap".
	Colour       string
	Title, Marks string
	Lines        []string
	Actions      []action
}

// action is a fix or a remedy. Commands are shown whole and with their notes, or not at all.
type action struct {
	Label, Title string
	Notes        []string
	Commands     string
}

// lists returns the body's lists in order, each with up to limit entries.
func (l letter) lists(d *digest.Digest, limit int) []list {
	return slices.DeleteFunc([]list{
		openList(d, result.BrokenNow, limit),
		causeList(d.Causes, limit),
		openList(d, result.WillBreak, limit),
		openList(d, result.ToReview, limit),
		resolvedList(d.ResolvedEntries, limit),
		migrationList(d, limit/4),
		unroutedList(l.unrouted, limit/2),
		unjudgedList(d.Volumes, limit/2),
		gapList(d.Gaps, limit),
		listOf("Notices", d.Notices, limit, "notice", func(notice string) entry { return entry{Lines: []string{notice}} }),
	}, func(l list) bool { return len(l.Entries) == 0 && l.More == "" })
}

func listOf[T any](title string, items []T, limit int, noun string, describe func(T) entry) list {
	shown, more := digest.First(items, limit)
	l := list{Title: title, Entries: digest.Each(shown, describe)}
	if more > 0 {
		l.More = "… and " + digest.Count(more, "more "+noun) + "."
	}
	return l
}

func counted(title string, n int) string { return title + " (" + digest.Number(n) + ")" }

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

func lines(all ...string) []string {
	return slices.DeleteFunc(all, func(line string) bool { return line == "" })
}

// perEntry is the most problems, and fixes, that one entry shows.
const perEntry = 3

func openList(d *digest.Digest, urgency result.Urgency, limit int) list {
	section := d.Sections[urgency]
	return listOf(counted(section.Title, len(section.Entries)), digest.Alike(section.Entries), limit, "problem", func(alike digest.Repeats) entry {
		first := alike[0]
		e := entry{Colour: string(first.Severity), Title: alike.Title(), Marks: digest.Join(" · ", alike.Where(), d.Marks(alike.Oldest()))}
		summaries := digest.UpTo(first.Summaries(), perEntry)
		if len(alike) > 1 {
			e.Lines = []string{"For example: " + strings.Join(summaries, " ")}
		} else {
			e.Lines = lines(append(summaries, labelled("Volumes", first.Volumes()))...)
		}
		for _, fix := range digest.UpTo(first.Fixes(), perEntry) {
			e.Actions = append(e.Actions, actionOf("Fix", fix, urgency == result.BrokenNow && len(alike) == 1 && first.Change != digest.NotSeen))
		}
		return e
	})
}

// The most that a fix may have for the body to show its commands.
const (
	commandBytes = 6000
	commandNotes = 6
)

func actionOf(label string, fix result.Fix, withCommands bool) action {
	a := action{Label: label, Title: fix.Title}
	commands := strings.Join(fix.Commands, "\n")
	altered := commands != digest.Lines(commands) || slices.ContainsFunc(fix.Notes, func(note string) bool { return len(note) > fieldLength })
	if withCommands && !altered && len(commands) <= commandBytes && len(fix.Notes) <= commandNotes {
		a.Notes, a.Commands = fix.Notes, commands
	}
	return a
}

func causeList(causes []*digest.Cause, limit int) list {
	return listOf("Causes", causes, limit/2, "cause", func(c *digest.Cause) entry {
		e := entry{Colour: string(result.High), Title: c.Title(), Lines: []string{c.Summary()}}
		if places := c.Places(); len(places) > 1 {
			e.Marks = digest.Some(places, perEntry)
		}
		withheld, more := digest.First(c.Withheld(), perEntry)
		if e.Lines = append(e.Lines, withheld...); more > 0 {
			e.Lines = append(e.Lines, "No taint for "+digest.Count(more, "more cluster")+".")
		}
		for _, remedy := range c.Remedies() {
			e.Actions = append(e.Actions, actionOf(remedy.Label, remedy.Fix, true))
		}
		return e
	})
}

func resolvedList(resolved []*digest.Entry, limit int) list {
	return listOf(counted("Resolved", len(resolved)), digest.Alike(resolved), limit, "problem", func(alike digest.Repeats) entry {
		marks := digest.Join(" · ", alike.Where(), "resolved, was "+string(alike[0].Severity), strings.Join(alike[0].Checks(), ", "))
		return entry{Colour: "resolved", Title: alike.Title(), Marks: marks}
	})
}

// migrationList gives the progress in all, in the clusters and namespaces with the most left, and in earlier runs.
func migrationList(d *digest.Digest, limit int) list {
	if d.Progress == nil || d.Progress.Stages == (result.Stages{}) {
		return list{}
	}
	l := list{Title: d.MigrationTitle(), Entries: []entry{{Title: stageWords(d.Progress.Stages), Lines: append(d.ProgressLines(), d.Cost()...)}}}
	add := func(title, noun string, rows []*digest.MigrationRow) {
		shown, more := digest.First(rows, limit)
		e := entry{Title: title, Lines: digest.Each(shown, func(row *digest.MigrationRow) string { return row.Name + ": " + stageWords(row.Stages) })}
		if more > 0 {
			e.Lines = append(e.Lines, "… and "+digest.Count(more, "more "+noun)+".")
		}
		l.Entries = append(l.Entries, e)
	}
	add("By cluster", "cluster", d.MigrationByCluster())
	add("By namespace", "namespace", d.MigrationByNamespace())
	if trend := d.ProgressTrend(); len(trend) > 1 {
		e, last := entry{Title: "Earlier"}, len(trend)-1
		for _, i := range slices.Compact([]int{last - 1, max(0, last-7), 0}) {
			e.Lines = append(e.Lines, digest.Day(trend[i].At)+": "+stageWords(trend[i].Progress.Stages))
		}
		l.Entries = append(l.Entries, e)
	}
	return l
}

// stageWords reads "3 to move (300 GiB), 1 moved (20 GiB)".
func stageWords(stages result.Stages) string {
	var words []string
	for _, stage := range digest.StagesOf(stages) {
		if stage.Volumes > 0 {
			words = append(words, digest.Number(stage.Volumes)+" "+strings.ToLower(stage.Title)+" ("+digest.Number(stage.GiB)+" GiB)")
		}
	}
	return strings.Join(words, ", ")
}

// unroutedList tells the platform team what nobody else is told. It goes by namespace, where a missing label is added.
func unroutedList(unrouted []*result.Finding, limit int) list {
	byNamespace := digest.Group(unrouted, func(f *result.Finding) string { return f.Namespace })
	return listOf("Matched by no route", byNamespace, limit, "namespace", func(findings []*result.Finding) entry {
		places := digest.Distinct(findings, func(f *result.Finding) string { return digest.Place(f.Place) })
		return entry{
			Title: cmp.Or(labelled("Namespace", findings[0].Namespace), "Outside any namespace"),
			Marks: digest.Count(len(findings), "finding") + " · " + digest.Some(places, perEntry),
			Lines: []string{digest.Some(digest.Distinct(findings, digest.Workload), 2*perEntry)},
		}
	})
}

func unjudgedList(volumes []result.Volume, limit int) list {
	unjudged := slices.DeleteFunc(digest.Pointers(volumes), func(v *result.Volume) bool { return v.Verdict != result.VolumeUnknown })
	byPlace := digest.Group(unjudged, func(v *result.Volume) [2]string { return [2]string{digest.Place(v.Place), v.Reason} })
	return listOf(counted("Volumes that could not be judged", len(unjudged)), byPlace, limit, "group", func(volumes []*result.Volume) entry {
		var names []string
		for _, v := range volumes {
			names = append(names, digest.Join("/", v.Namespace, cmp.Or(v.Claim, v.PersistentVolume, v.Disk)))
		}
		e := entry{Colour: "gap", Title: digest.Place(volumes[0].Place), Lines: []string{digest.Some(names, 2*perEntry)}}
		if why := digest.Join(" ", volumes[0].Reason, volumes[0].Remedy); why != "" {
			e.Lines = append(e.Lines, why)
		}
		return e
	})
}

func gapList(gaps []*digest.Gap, limit int) list {
	return listOf("Not covered", gaps, limit, "gap", func(g *digest.Gap) entry {
		e := entry{Colour: "gap", Title: digest.Some(g.Places, perEntry), Lines: []string{g.Reason}}
		if g.New {
			e.Marks = "new"
		}
		e.Marks = digest.Join(" · ", e.Marks, cmp.Or(labelled("not read", g.Unread), labelled("not run", g.Skipped)))
		if g.Example != "" {
			e.Lines[0] = "For example, in " + g.Example + ": " + g.Reason
		}
		if g.Remedy != "" {
			e.Actions = []action{{Label: "Remedy", Title: g.Advice(), Commands: g.Command()}}
		}
		return e
	})
}
