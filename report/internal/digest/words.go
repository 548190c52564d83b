package digest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Lines makes text safe to show: whatever would drive a terminal or reorder what a reader
// sees becomes U+FFFD. Newlines and tabs stay.
func Lines(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			return utf8.RuneError
		}
		return r
	}, s)
}

// Line is Lines for text that must stay on one line.
func Line(s string) string {
	// Nearly all text is clean, and a large report would copy each piece twice.
	if !strings.Contains(s, "  ") && s == strings.Trim(s, " ") && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	return Lines(strings.Join(strings.Fields(s), " "))
}

// Clip is Line, cut to at most limit characters and an ellipsis.
func Clip(s string, limit int) string {
	s = Line(s)
	for i := range s {
		if limit == 0 {
			return s[:i] + "…"
		}
		limit--
	}
	return s
}

// Number writes n with thousands separators.
func Number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes "1 cluster" or "1,200 clusters".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Some lists the first limit items and counts the rest.
func Some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), Number(len(items)-limit))
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// Day writes a date in UTC.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Place names a cluster as PROJECT/LOCATION/NAME, or a project, or the fleet.
func Place(p result.Place) string {
	switch {
	case p.Cluster != "":
		return Join("/", p.Project, p.Location, p.Cluster)
	case p.Project != "":
		return "project " + p.Project
	}
	return "the fleet"
}

// Subject names what a finding is about, as "Kind namespace/name".
func Subject(f *result.Finding) string {
	subject := Join(" ", f.Kind, Join("/", f.Namespace, f.Name))
	if f.Zone != "" {
		subject += " in " + f.Zone
	}
	return subject
}

// Workload names a finding's workload as "Kind namespace/name", or its subject when it has none.
func Workload(f *result.Finding) string {
	kind, name, ok := strings.Cut(f.Workload, "/")
	if !ok {
		return Subject(f)
	}
	return Join(" ", result.KindName(f.WorkloadGroup, kind), Join("/", f.Namespace, name))
}

// Title names a finding's workload and, when that is not the subject itself, the subject too.
func Title(f *result.Finding) string {
	workload := Workload(f)
	if workload == Subject(f) {
		return workload
	}
	return workload + " (" + Join(" ", f.Kind, f.Name) + ")"
}

// Evidence is a finding's evidence, and the cluster that it was learned from.
func Evidence(f *result.Finding) []string {
	if f.LearnedFrom == nil {
		return f.Evidence
	}
	return slices.Concat(f.Evidence, []string{"The rejection was seen in " + Place(*f.LearnedFrom) + "."})
}

// Suppression says who set a finding aside, until when and why.
func Suppression(f *result.Finding) string {
	s := f.Suppression
	if s == nil {
		return "suppressed"
	}
	until := ""
	if s.Until != "" {
		until = " until " + s.Until
	}
	return "suppressed by " + s.By + until + ": " + s.Reason
}
