package report

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// namedInCheck is how many clusters or volumes one line of a check's report names.
const namedInCheck = 8

// problem is what one part of a change does to one workload, with an entry for each cluster where it does so.
type problem []*digest.Entry

func problemsOf(findings []result.Finding) []problem {
	type inCluster struct {
		result.Origin
		result.Place
		workload string
	}
	var entries []*digest.Entry
	for _, same := range digest.Group(digest.Pointers(findings), func(f *result.Finding) inCluster {
		return inCluster{f.Origin, f.Place, digest.Workload(f)}
	}) {
		entries = append(entries, &digest.Entry{Findings: same})
	}
	problems := digest.Group(entries, func(e *digest.Entry) string { return problem{e}.title() + " " + strings.Join(e.Checks(), " ") })
	return digest.Each(problems, func(same []*digest.Entry) problem { return same })
}

func (p problem) title() string {
	first := p[0].Findings[0]
	severity := string(first.Severity)
	switch {
	case first.Was == "":
	case !first.Was.AtLeast(first.Severity):
		severity += ", was " + string(first.Was)
	case len(first.NewNodePools) > 0:
		severity += ", on more pools than today"
	default:
		severity += ", for more pods than today"
	}
	return digest.Join(" · ", severity, first.Where(), digest.Workload(first))
}

// places names its clusters, the one with the details first.
func (p problem) places() (names []string) {
	told := map[result.Place]bool{}
	for _, e := range p {
		for _, f := range e.Findings {
			for _, in := range append([]result.InCluster{{Place: f.Place}}, f.Clusters...) {
				if !told[in.Place] {
					told[in.Place], names = true, append(names, digest.Place(in.Place))
				}
			}
		}
	}
	return names
}

// facts returns the labelled lines under a problem's summaries. All but the first are about its first cluster.
func (p problem) facts() []string {
	var volumes []string
	places := p.places()
	for _, f := range p[0].Findings {
		volumes = append(volumes, f.Endangers...)
	}
	slices.Sort(volumes)
	facts := []string{"In: " + digest.Some(places, namedInCheck)}
	if len(places) > 1 {
		facts[0] += ". The details are for the first."
	}
	if len(volumes) > 0 {
		facts = append(facts, "Live volumes at risk: "+digest.Some(slices.Compact(volumes), namedInCheck))
	}
	return append(facts, "Check: "+strings.Join(p[0].Checks(), ", "))
}

func (p problem) brief() string {
	first := p[0].Findings[0]
	line := digest.Join(" · ", p.title(), strings.Join(p[0].Checks(), ", "), digest.Place(first.Place))
	if more := len(p.places()) - 1; more > 0 {
		line += " and " + digest.Count(more, "more cluster")
	}
	if first.Suppression != nil {
		line += " · " + digest.Suppression(first)
	}
	return line
}

// question is one thing that could not be judged, in each cluster where that is so.
type question []result.Unknown

func questionsOf(unknowns []result.Unknown) []question {
	questions := digest.Group(unknowns, func(u result.Unknown) string { return question{u}.sentence() })
	return digest.Each(questions, func(same []result.Unknown) question { return same })
}

func (q question) sentence() string {
	u := q[0]
	subject := digest.Title(&result.Finding{Kind: u.Kind, Namespace: u.Namespace, Name: u.Name, Workload: u.Workload})
	return digest.Join(": ", digest.Join(" · ", u.Where(), subject), strings.TrimSuffix(u.Reason, ".")) + "."
}

func (q question) details() []string {
	var places, lines []string
	for _, u := range q {
		if u.Place != (result.Place{}) {
			places = append(places, digest.Place(u.Place))
		}
	}
	if len(places) > 0 {
		lines = append(lines, "In: "+digest.Some(places, namedInCheck))
	}
	u := q[0]
	if u.Suppression != nil {
		return append(lines, "Accepted: "+u.Suppression.Reason)
	}
	if u.Remedy != "" {
		lines = append(lines, "Remedy: "+u.Remedy)
	}
	if u.Accept != "" {
		lines = append(lines, "To accept it, add to the config file: "+u.Accept)
	}
	return lines
}

func checkVerdict(r *result.Result) string {
	var counts []string
	if n := len(problemsOf(r.Findings)); n > 0 {
		counts = append(counts, digest.Count(n, "problem")+" added or made worse")
	}
	if n := len(questionsOf(r.Change.Unknown)); n > 0 {
		counts = append(counts, digest.Count(n, "part")+" not judged")
	}
	switch {
	case !r.Change.Passed:
		return digest.Join(": ", "The change does not pass", strings.Join(counts, ", "))
	case len(counts) > 0:
		return "The change passes: " + counts[0] + ", below severity " + string(r.Change.FailOn)
	case len(r.Suppressed)+len(r.Change.Accepted) > 0:
		return "The change passes, with suppressions"
	case r.Change.Parts == 0:
		return "The change passes: nothing in it bears on the checks"
	}
	return "The change passes: it adds no problem"
}

func checkAbout(r *result.Result) string {
	var sentences []string
	if r.Summary.Clusters > 0 {
		asOf := r.Run.AsOf.UTC().Format("2006-01-02 15:04 UTC")
		sentences = append(sentences, "Read "+digest.Count(r.Summary.Clusters, "cluster")+" as of "+asOf+".")
	}
	checked := "Checked " + digest.Count(r.Change.Parts, "part") + " of the change"
	if r.Change.Skipped > 0 {
		checked += ", and skipped " + digest.Number(r.Change.Skipped) + " that no check looks at"
	}
	return strings.Join(append(sentences, checked+"."), " ")
}

// remark is a list of one-line items.
type remark struct {
	title string
	lines []string
}

func checkRemarks(r *result.Result) []remark {
	resolved, suppressed := digest.Each(problemsOf(r.Resolved), problem.brief), digest.Each(problemsOf(r.Suppressed), problem.brief)
	for _, q := range questionsOf(r.Change.Accepted) {
		suppressed = append(suppressed, q.sentence()+" "+strings.Join(q.details(), ". "))
	}
	// What could not be decided about one subject is either the change's, and listed, or older than it.
	unread := slices.DeleteFunc(slices.Clone(r.Coverage), func(row result.Coverage) bool { return digest.AboutOneSubject(&row) })
	gaps := digest.Each(digest.Of(&result.Result{Coverage: unread}).Gaps, func(gap *digest.Gap) string {
		return digest.Join(" · ", digest.Some(gap.Places, textDetails), gap.Reason, gap.Unread)
	})
	return []remark{{"Resolved by the change", resolved}, {"Suppressed", suppressed}, {"Notices", r.Notices}, {"Not covered", gaps}}
}

// CheckText writes the result of check for a terminal or a job's log.
func CheckText(w io.Writer, r *result.Result) error {
	t := terminal{out: bufio.NewWriter(w)}
	t.line(0, checkVerdict(r)+".")
	t.line(0, checkAbout(r))
	textList(t, "Added or made worse", problemsOf(r.Findings), func(p problem) {
		t.line(1, p.title())
		for _, line := range slices.Concat(digest.UpTo(p[0].Summaries(), textDetails), p.facts()) {
			t.line(2, line)
		}
		list := func(label string, fixes []result.Fix) {
			for _, fix := range digest.UpTo(fixes, textDetails) {
				t.field(label, strings.TrimPrefix(fix.Title, "Or "))
			}
		}
		list("Fix", p[0].Fixes())
		list("Or", p[0].OtherFixes())
	})
	textList(t, "Not judged", questionsOf(r.Change.Unknown), func(q question) {
		t.line(1, q.sentence())
		for _, line := range q.details() {
			t.command(2, line)
		}
	})
	for _, remark := range checkRemarks(r) {
		textList(t, remark.title, remark.lines, func(line string) { t.line(1, line) })
	}
	if len(r.Findings) > 0 {
		t.heading("For evidence and the fixes in full, use --format markdown.")
	}
	return t.out.Flush()
}
