package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/runbook"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

type (
	// Subject is a workload or claim that a runbook moves.
	Subject = runbook.Subject
	// RunbookRequest says what a runbook moves, and where to.
	RunbookRequest = runbook.Request
)

// ErrNoSubject says that no cluster that was read holds a runbook's subject.
var ErrNoSubject = errors.New("no cluster in scope has")

// ParseWorkload reads NAMESPACE/NAME or NAMESPACE/KIND/NAME.
func ParseWorkload(text string) (Subject, error) { return runbook.ParseSubject(text) }

// ParseClaim reads NAMESPACE/NAME.
func ParseClaim(text string) (Subject, error) {
	subject, err := runbook.ParseSubject(text)
	subject.Kind = runbook.ClaimKind
	return subject, err
}

// ForRunbook returns an auditor that reads what a runbook needs, whichever checks are switched off.
func (a *Auditor) ForRunbook() *Auditor {
	return a.only(func(check *checks.Check) bool { return check.Breaks && !check.OnChange }).reading(a.sizing()...)
}

// Runbook gathers a fleet to print one cluster's runbook. It is safe for concurrent use.
type Runbook struct {
	*Records
	request RunbookRequest
	// candidates holds the objects of the clusters that may have a subject.
	candidates sync.Map
	first      sync.Once
}

// Runbook begins gathering. The auditor should come from ForRunbook.
func (a *Auditor) Runbook(view View, request RunbookRequest) *Runbook {
	return &Runbook{Records: a.Begin(view), request: request}
}

// AddCluster is as for Records.
func (r *Runbook) AddCluster(cluster *inventory.Cluster) {
	r.Records.AddCluster(cluster)
	if len(r.request.Subjects) == 0 {
		r.first.Do(func() { r.candidates.Store(cluster.Key, cluster) })
	} else if slices.ContainsFunc(r.request.Subjects, func(subject Subject) bool { return subject.MayBeIn(cluster) }) {
		r.candidates.Store(cluster.Key, cluster)
	}
}

// Print returns the runbook, or says why there is none.
func (r *Runbook) Print() (runbook.Printed, error) {
	judge, subjects := r.learn(), r.request.Subjects
	var holders []string
	var printer *runbook.Printer
	found := map[Subject]bool{}
	for _, cluster := range r.clusters {
		objects, ok := r.candidates.Load(cluster.Key)
		holds := len(subjects) == 0
		if crash := cluster.Crashes[wholeCluster]; ok && crash != "" {
			return runbook.Printed{}, fmt.Errorf("cluster %s: %s", cluster.Key, crash)
		} else if ok {
			candidate := runbook.New(r.request, objects.(*inventory.Cluster), judge.Cluster(cluster), r.auditor.placement())
			for _, subject := range subjects {
				if candidate.Holds(subject) {
					found[subject], holds = true, true
				}
			}
			if holds {
				printer = candidate
			}
		}
		if holds {
			holders = append(holders, cluster.Key.String())
		}
	}
	if i := slices.IndexFunc(subjects, func(subject Subject) bool { return !found[subject] }); i >= 0 {
		return runbook.Printed{}, fmt.Errorf("%w %s", ErrNoSubject, subjects[i])
	}
	if len(holders) > 1 {
		return runbook.Printed{}, fmt.Errorf("a runbook is for one cluster, so name one with --cluster: %s", strings.Join(holders, ", "))
	} else if printer == nil {
		return runbook.Printed{}, fmt.Errorf("%w anything to move: the scope has no cluster that could be read", ErrNoSubject)
	}
	return printer.Print(r.view.covers)
}
