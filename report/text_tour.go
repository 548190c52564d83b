package report

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// Tour writes one screen for a first look: the counts, one outage, its cause and the way out.
func Tour(w io.Writer, r *Report) error {
	t := terminal{bufio.NewWriter(w), r}
	var counts []string
	for _, s := range t.Sections[:result.ForInformation] {
		counts = append(counts, digest.Number(len(s.Entries))+" "+strings.ToLower(s.Title))
	}
	t.line(0, strings.Join(counts, ", ")+", in "+digest.Count(t.Summary.Clusters, "cluster"))
	t.line(0, digest.Join("; ", t.Changes(), t.Qualifiers()))
	for _, e := range t.Sections[result.BrokenNow].Entries {
		if i := slices.IndexFunc(t.Causes, func(c *digest.Cause) bool { return slices.Contains(c.Entries(), e) }); i >= 0 {
			t.outage(e, t.Causes[i])
			break
		}
	}
	return t.out.Flush()
}

func (t terminal) outage(e *digest.Entry, c *digest.Cause) {
	t.heading("An outage, in " + e.Where())
	t.line(1, e.Findings[0].Summary)
	t.heading("Its cause")
	t.line(1, c.Title()+".")
	t.line(1, c.Summary())
	t.heading("The way out")
	for _, fix := range e.Fixes() {
		t.line(1, fix.Title)
		for _, command := range fix.Commands {
			t.command(2, command)
		}
	}
	// Not every cluster can take every remedy, so each says where it is for.
	for _, x := range c.Clusters {
		for _, remedy := range (&digest.Cause{Clusters: []*digest.Exposed{x}}).Remedies() {
			t.line(1, remedy.Label+" for the whole pool in "+digest.Place(x.Place)+": "+remedy.Short)
			t.command(2, remedy.Commands[0])
		}
	}
}
