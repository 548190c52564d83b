package digest

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Fixes returns what ends the entry's findings: one fix, unless it has problems that need different ones.
func (e *Entry) Fixes() []result.Fix {
	if len(e.Findings) == 1 {
		return UpTo(e.Findings[0].Fixes, 1)
	}
	var fixes []result.Fix
	given := map[string]bool{}
	for _, fix := range e.merged(func(all []result.Fix) []result.Fix { return all[:1] }) {
		// The fix that ends an outage holds the pin that the workload's other volumes need.
		covered := len(fix.Commands) > 0
		for _, command := range fix.Commands {
			covered = covered && given[uncommented(command)]
			given[uncommented(command)] = true
		}
		if !covered {
			fixes = append(fixes, fix)
		}
	}
	return fixes
}

// OtherFixes returns the ways out besides Fixes, such as moving the data.
func (e *Entry) OtherFixes() []result.Fix {
	return e.merged(func(all []result.Fix) []result.Fix { return all[1:] })
}

// YAMLLabel says what a fix's YAML is.
func YAMLLabel(fix result.Fix) string {
	if fix.Kustomize {
		return "patch for Kustomize"
	}
	return "change as YAML"
}

func uncommented(command string) string {
	if _, rest, ok := strings.Cut(command, "\n"); ok && strings.HasPrefix(command, "#") {
		return rest
	}
	return command
}

// merged picks fixes from each finding, and makes one of those that share a title.
func (e *Entry) merged(pick func([]result.Fix) []result.Fix) []result.Fix {
	var all []*result.Fix
	seen := map[string]bool{}
	for _, f := range e.Findings {
		// A finding that was carried over may name pods that are gone, so one that was seen speaks for it.
		if len(f.Fixes) > 0 && (!f.NotSeen || !seen[problemOf(f)]) {
			all = append(all, Pointers(pick(f.Fixes))...)
		}
		seen[problemOf(f)] = seen[problemOf(f)] || !f.NotSeen
	}
	var fixes []result.Fix
	for _, same := range Group(all, func(fix *result.Fix) [2]string { return [2]string{fix.Title, fix.YAML + fix.Values} }) {
		fix := *same[0]
		if len(same) > 1 {
			var notes []string
			var commands [][]string
			for _, other := range same {
				notes, commands = append(notes, other.Notes...), append(commands, other.Commands)
			}
			fix.Notes = Distinct(notes, func(note string) string { return note })
			fix.Commands = mergeSteps(commands)
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

// mergeSteps does what all lists start with once, then what each has of its own, then what all end with once.
// Dropping every repeat instead would put one volume's step after the step that starts the workload again.
func mergeSteps(lists [][]string) []string {
	first := lists[0]
	head, tail := len(first), len(first)
	for _, list := range lists {
		head = min(head, len(list))
		for !slices.Equal(list[:head], first[:head]) {
			head--
		}
	}
	for _, list := range lists {
		tail = min(tail, len(list)-head)
		for !slices.Equal(list[len(list)-tail:], first[len(first)-tail:]) {
			tail--
		}
	}
	steps := slices.Clone(first[:head])
	for _, same := range Group(lists, func(list []string) string { return strings.Join(list, "\x00") }) {
		steps = append(steps, same[0][head:len(same[0])-tail]...)
	}
	return append(steps, first[len(first)-tail:]...)
}
