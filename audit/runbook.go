package audit

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/runbook"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Subject is the workload or claim that a runbook moves.
type Subject = runbook.Subject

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

// Runbook gathers a fleet to print one subject's script. It is safe for concurrent use.
type Runbook struct {
	*Records
	subject Subject
	// candidates holds the objects of the clusters that may have the subject.
	candidates sync.Map
}

// Runbook begins gathering. The auditor should come from ForRunbook.
func (a *Auditor) Runbook(view View, subject Subject) *Runbook {
	return &Runbook{Records: a.Begin(view), subject: subject}
}

// AddCluster is as for Records.
func (r *Runbook) AddCluster(cluster *inventory.Cluster) {
	r.Records.AddCluster(cluster)
	if r.subject.MayBeIn(cluster) {
		r.candidates.Store(cluster.Key, cluster)
	}
}

// Print returns the script that moves the subject to a series or machine type, or says why there is none.
func (r *Runbook) Print(to string) (script string, err error) {
	judge := r.learn()
	var holders []string
	for _, cluster := range r.clusters {
		objects, ok := r.candidates.Load(cluster.Key)
		if !ok {
			continue
		}
		if crash := cluster.Crashes[wholeCluster]; crash != "" {
			return "", fmt.Errorf("cluster %s: %s", cluster.Key, crash)
		}
		printed, why := runbook.New(objects.(*inventory.Cluster), judge.Cluster(cluster), r.auditor.placement()).Print(r.subject, to)
		if !errors.Is(why, runbook.ErrNotHere) {
			script, err, holders = printed, why, append(holders, cluster.Key.String())
		}
	}
	switch len(holders) {
	case 0:
		return "", fmt.Errorf("%w %s", ErrNoSubject, r.subject)
	case 1:
		return script, err
	}
	return "", fmt.Errorf("%s is in %d clusters, so name one with --cluster: %s", r.subject, len(holders), strings.Join(holders, ", "))
}
