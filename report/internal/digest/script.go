package digest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Script is a workload's part of the script that fixes a whole cause.
type Script struct {
	// Todo holds comments that say what is left to a person, and Commands what runs. Either may be empty.
	Todo, Commands string
}

// Script returns the fixes that keep the workload off the pools that cannot attach its disks.
// Only a pin runs. Whatever moves data, or needs a choice, is left to a person.
func (e *Entry) Script() Script {
	name := e.Title() + " in " + e.Where()
	exposed := Entry{Findings: slices.DeleteFunc(slices.Clone(e.Findings), func(f *result.Finding) bool { return !f.Exposes || f.NotSeen })}
	if len(exposed.Findings) == 0 {
		return Script{Todo: comment("By hand: " + name + " was not seen in this run, so its fix may be out of date.")}
	}
	var s Script
	for _, fix := range exposed.Fixes() {
		if !fix.Scriptable {
			s.Todo += comment("By hand: " + name + ": " + fix.Title)
			continue
		}
		if fix.UndoneBy != "" {
			s.Todo += comment("Also in Git: " + name + ", or " + fix.UndoneBy + " undoes its fix.")
		}
		s.Commands += comment(name + ": " + fix.Title)
		for _, note := range fix.Notes {
			s.Commands += comment(note)
		}
		s.Commands += Lines(strings.Join(fix.Commands, "\n")) + "\n"
	}
	if s == (Script{}) {
		s.Todo = comment("By hand: " + name + " has no fix to run.")
	}
	return s
}

// comment keeps no character that means anything to a shell, since an interactive zsh runs a line that starts with #.
func comment(text string) string {
	return "# " + Line(strings.Map(func(r rune) rune {
		switch {
		case r == '\'':
			return '’'
		case unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:,@+", r):
			return r
		}
		return ' '
	}, text)) + "\n"
}
