package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// settling is how long a change may take to show in both APIs.
const settling = 10 * time.Minute

// Output collects what one check finds in one cluster or project.
type Output struct {
	Check  *Check
	Place  result.Place
	Now    time.Time
	Drafts []record.Draft
	// KeptOpen holds the ids of findings that could be neither raised nor ruled out, and Unknowns those of them to tell the reader.
	KeptOpen []string
	Unknowns []record.Unknown
	// Passed holds the ids of findings that a check of regressions has ruled out.
	Passed []string
}

func (o *Output) identify(f result.Finding) result.Finding {
	f.Check, f.Place = o.Check.ID, o.Place
	f.ID = f.IDUnder(f.Check)
	if o.Check.Project != nil {
		f.Location = f.Zone
	}
	return f
}

func (o *Output) report(f result.Finding) {
	o.Drafts = append(o.Drafts, record.Draft{Finding: o.identify(f)})
}

// fresh reports whether any of the times is too recent for both APIs to agree.
func (o *Output) fresh(times ...time.Time) bool {
	return slices.ContainsFunc(times, func(t time.Time) bool { return o.Now.Sub(t) <= settling })
}

// ObjectPass is a check's view of one cluster's objects.
type ObjectPass struct {
	Output
	*linked.Index
	fix.Writer
	Options placement.Options
	// Model places the workloads, when it is first asked to.
	Model    func() *storage.Model
	Suspects []inventory.Suspect
	// Identities is filled only if WantIdentities is set.
	WantIdentities bool
	Identities     []result.NodeIdentity
}

// suspect reports a disagreement between two APIs, unless a second read did not confirm it.
func (p *ObjectPass) suspect(draft record.Draft, involved inventory.Suspect) {
	draft.Finding = p.identify(draft.Finding)
	involved.Subject = inventory.Subject{Kind: draft.Kind, Name: draft.Name}
	if draft.Zone != "" {
		involved.Subject.Name = draft.Zone + "/" + draft.Name
	}
	p.Suspects = append(p.Suspects, involved)
	if p.Unconfirmed[involved.Subject] {
		p.KeptOpen = append(p.KeptOpen, draft.ID)
		return
	}
	p.Drafts = append(p.Drafts, draft)
}

// DiskPass is a check's view of one cluster's records and the verdicts on them.
type DiskPass struct {
	Output
	*judge.Cluster
	Planner *migration.Planner
	Fixer   *fix.Fixer
}

// reportOn reports a finding about a volume, so that checks can yield to each other over it.
func (p *DiskPass) reportOn(volume *record.Volume, f result.Finding) {
	draft := record.Draft{Finding: p.identify(f), Volume: volume.Key()}
	if volume.Successor != nil {
		draft.NextVolume = p.Volumes[*volume.Successor].Key()
	}
	p.Drafts = append(p.Drafts, draft)
}

// ProjectPass is a check's view of one project's records.
type ProjectPass struct {
	Output
	// NeedsProject is set by a check that skips itself because some of the project's clusters are unread.
	NeedsProject bool
	Project      *record.Project
	Judge        *judge.Judge
	// Unread names its clusters whose volumes are not all known.
	Unread []string
	// Quota holds what a plan needs in the project.
	Quota []result.Quota
	// Skipped says why the check gave up, if it did.
	Skipped string
}

// at fills in the offending pools and series.
func at(f result.Finding, targets ...*placement.Target) result.Finding {
	for _, target := range targets {
		if target.Pool != "" {
			f.NodePools = append(f.NodePools, target.Pool)
		}
		if series := target.Machine.Series(); series != "" {
			f.MachineSeries = append(f.MachineSeries, series)
		}
	}
	f.NodePools, f.MachineSeries = distinct(f.NodePools), distinct(f.MachineSeries)
	return f
}

func distinct(words []string) []string {
	slices.Sort(words)
	return slices.Clone(slices.Compact(words))
}

func names[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items[:min(len(items), words.MostListed)] {
		texts[i] = item.String()
	}
	return words.List(texts)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
