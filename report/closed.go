package report

import (
	"strings"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// closedList holds workloads that need no action, for one reason.
type closedList struct {
	title, intro string
	entries      []*digest.Entry
	note         func(*digest.Entry) string
}

func closedLists(d *digest.Digest) []closedList {
	return []closedList{
		{"Resolved", "", d.ResolvedEntries, func(e *digest.Entry) string {
			return "was " + string(e.Severity) + ", first seen " + digest.Day(e.Since)
		}},
		{"Suppressed", "", d.SuppressedEntries(), func(e *digest.Entry) string {
			return string(e.Severity) + ", " + digest.Suppression(e.Findings[0])
		}},
		{"Gone", "These have stayed out of sight, so they are dropped. Nobody saw them fixed.", d.GoneEntries(), func(e *digest.Entry) string {
			return "last seen " + digest.Day(e.Findings[0].LastSeen) + ", not seen fixed"
		}},
	}
}

func (c closedList) line(e *digest.Entry) string {
	return digest.Join(" · ", e.Title(), e.Where(), strings.Join(e.Checks(), ", "), c.note(e))
}
