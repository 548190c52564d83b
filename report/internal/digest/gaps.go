package digest

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Gap is one reason why something went unchecked, with every place where it did.
type Gap struct {
	Reason, Remedy string
	// Example is the place whose words Reason and Remedy are, when other places' differ in their names.
	Example string
	Places  []string
	// Unread lists the sources that were not read, and Skipped the checks that did not run.
	Unread, Skipped string
	New             bool

	rows, skippedChecks []*result.Coverage
}

// remedyRun ends the words of a remedy that is a command.
const remedyRun = ", run: "

// Advice is the remedy without its Command.
func (g *Gap) Advice() string {
	return strings.TrimSpace(strings.TrimSuffix(g.Remedy, g.Command()))
}

// Command is what the remedy says to run, or empty.
func (g *Gap) Command() string {
	_, command, _ := strings.Cut(g.Remedy, remedyRun)
	return command
}

// generalRemedy is for a gap that came with none.
func (g *Gap) generalRemedy(scope result.Scope) string {
	row := g.rows[0]
	switch check, isCheck := strings.CutPrefix(row.Source, result.CheckPrefix); {
	case isCheck:
		return "The check runs once what it needs is read. To list that, with the permissions" + remedyRun +
			shellescape.QuoteCommand([]string{"fleetaudit", "explain", check})
	case scope.Input == result.Snapshot || scope.Input == result.Demo:
		return "Take the snapshot again, with fleetaudit snapshot."
	}
	return "Run again. If the gap stays, fleetaudit doctor with the same settings tries each read, and says how to fix it."
}

// ClusterGaps returns each cluster's first gap that a verdict depends on, a failed read before any other.
func (d *Digest) ClusterGaps() map[result.Place]*result.Coverage {
	gaps := map[result.Place]*result.Coverage{}
	for _, gap := range d.Gaps {
		for _, row := range gap.rows {
			if known := gaps[row.Place]; row.Cluster != "" && !row.Optional && (known == nil || known.Status != result.Failed && row.Status == result.Failed) {
				gaps[row.Place] = row
			}
		}
	}
	return gaps
}

// IsGap reports whether a coverage row means that something went unchecked.
func IsGap(row *result.Coverage) bool { return row.Gap || row.Status == result.Failed }

// AboutOneSubject reports whether a row is about one subject of a check that did run.
func AboutOneSubject(row *result.Coverage) bool {
	return row.Subject != "" && strings.HasPrefix(row.Source, result.CheckPrefix)
}

// groupGaps makes one Gap of the rows that share a reason, new gaps first.
// A check that was skipped where a read failed is a consequence of that read, not another gap.
func groupGaps(coverage []result.Coverage) []*Gap {
	var causes, skipped []*result.Coverage
	for _, row := range Pointers(coverage) {
		switch {
		case !IsGap(row):
		case row.Status == result.Skipped && strings.HasPrefix(row.Source, result.CheckPrefix) && !AboutOneSubject(row):
			skipped = append(skipped, row)
		default:
			causes = append(causes, row)
		}
	}

	type read struct {
		source string
		failed bool
		gap    *Gap
	}
	wording := remembered(wording)
	var gaps []*Gap
	unread := map[result.Place][]read{}
	for _, rows := range Group(causes, wording) {
		gap := &Gap{rows: rows}
		gaps = append(gaps, gap)
		for _, row := range rows {
			if !strings.HasPrefix(row.Source, result.CheckPrefix) {
				unread[row.Place] = append(unread[row.Place], read{row.Source, row.Status == result.Failed, gap})
			}
		}
	}

	var unexplained []*result.Coverage
	for _, row := range skipped {
		reads := slices.Concat(unread[row.Place], unread[result.Place{Project: row.Project}])
		i := slices.IndexFunc(reads, func(r read) bool { return strings.Contains(row.Reason, r.source) })
		if i < 0 {
			i = slices.IndexFunc(unread[row.Place], func(r read) bool { return r.failed })
		}
		if i < 0 {
			unexplained = append(unexplained, row)
			continue
		}
		gap := reads[i].gap
		gap.skippedChecks = append(gap.skippedChecks, row)
	}
	for _, rows := range Group(unexplained, wording) {
		gaps = append(gaps, &Gap{rows: rows})
	}

	for _, gap := range gaps {
		gap.describe()
	}
	gaps = foldGaps(gaps)
	slices.SortStableFunc(gaps, func(a, b *Gap) int { return trueFirst(a.New, b.New) })
	return gaps
}

// lastName splits "a permission is missing: container.pods.list" into its words and the name.
var lastName = regexp.MustCompile(`^(.+: )([\w.]+)$`)

// foldGaps makes one of the gaps that have the same places and remedy, and whose reasons differ only in the name at their end.
// A cluster that refuses every list would be twenty gaps.
func foldGaps(gaps []*Gap) []*Gap {
	var folded []*Gap
	for _, same := range Group(gaps, func(g *Gap) [3]string {
		return [3]string{lastName.ReplaceAllString(g.Reason, "$1"), g.Remedy, strings.Join(g.Places, "\n")}
	}) {
		gap := same[0]
		if len(same) > 1 {
			words := lastName.ReplaceAllString(gap.Reason, "$1")
			names := Distinct(same, func(g *Gap) string { return strings.TrimPrefix(g.Reason, words) })
			gap = &Gap{}
			for _, g := range same {
				gap.rows, gap.skippedChecks = append(gap.rows, g.rows...), append(gap.skippedChecks, g.skippedChecks...)
			}
			gap.describe()
			gap.Reason, gap.Example = words+strings.Join(names, ", "), same[0].Example
		}
		folded = append(folded, gap)
	}
	return folded
}

func (g *Gap) describe() {
	first := g.rows[0]
	g.Reason, g.Remedy = cmp.Or(first.Reason, "No reason was given."), first.Remedy
	g.Places = Distinct(g.rows, where)
	if slices.ContainsFunc(g.rows, func(row *result.Coverage) bool {
		return where(row) != where(first) && (row.Reason != first.Reason || row.Remedy != first.Remedy)
	}) {
		g.Example = where(first)
	}

	all := slices.Concat(g.rows, g.skippedChecks)
	g.New = slices.ContainsFunc(all, func(row *result.Coverage) bool { return row.New })
	var sources, checks []string
	for _, source := range Distinct(slices.DeleteFunc(all, AboutOneSubject), func(row *result.Coverage) string { return row.Source }) {
		if check, ok := strings.CutPrefix(source, result.CheckPrefix); ok {
			checks = append(checks, check)
		} else {
			sources = append(sources, source)
		}
	}
	g.Skipped = strings.Join(checks, ", ")
	for _, kinds := range Group(sources, path.Dir) {
		api := path.Dir(kinds[0])
		if len(kinds) > 1 && api != "." {
			kinds = []string{api + " (" + strings.Join(Distinct(kinds, path.Base), ", ") + ")"}
		}
		g.Unread = Join(", ", g.Unread, strings.Join(kinds, ", "))
	}
}

func where(row *result.Coverage) string {
	switch {
	case row.Subject == "":
		return Place(row.Place)
	case row.Place == result.Place{}:
		return row.Subject
	}
	return Place(row.Place) + " (" + row.Subject + ")"
}

var name = regexp.MustCompile(`[\w-]+([.@][\w-]+|:\d+)*`)

// wording is a row's reason and remedy without the names and addresses of its own place,
// so that the same fault reads the same in every cluster.
func wording(row *result.Coverage) string {
	return name.ReplaceAllStringFunc(row.Reason+"\n"+row.Remedy, func(word string) string {
		host, _, _ := strings.Cut(word, ":")
		if _, err := netip.ParseAddr(host); err == nil || strings.HasSuffix(host, ".gke.goog") ||
			slices.Contains([]string{row.Project, row.Location, row.Cluster, path.Base(row.Subject)}, word) {
			return "*"
		}
		return word
	})
}

// remembered spares the work for a row that repeats the one before, as an unreachable cluster's do.
func remembered(wording func(*result.Coverage) string) func(*result.Coverage) string {
	var last result.Coverage
	words := wording(&last)
	return func(row *result.Coverage) string {
		if row.Place != last.Place || row.Subject != last.Subject || row.Reason != last.Reason || row.Remedy != last.Remedy {
			last, words = *row, wording(row)
		}
		return words
	}
}
