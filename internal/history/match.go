package history

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

const (
	claimKind  = "PersistentVolumeClaim"
	volumeKind = "PersistentVolume"
)

type object struct {
	result.Place
	kind, namespace, name string
}

func subjectOf(f *result.Finding) object { return object{f.Place, f.Kind, f.Namespace, f.Name} }

func workloadOf(f *result.Finding) object {
	kind, name, _ := strings.Cut(f.Workload, "/")
	return object{f.Place, kind, f.Namespace, name}
}

// volumes finds a result's volume by its claim or PersistentVolume. Few runs need it, so it is indexed on first use.
type volumes struct {
	rows  []result.Volume
	index map[object]*result.Volume
}

func (v *volumes) find(f *result.Finding) *result.Volume {
	if f.Kind != claimKind && f.Kind != volumeKind {
		return nil
	}
	if v.index == nil {
		v.index = map[object]*result.Volume{}
		for i := range v.rows {
			row := &v.rows[i]
			v.index[object{row.Place, claimKind, row.Namespace, row.Claim}] = row
			v.index[object{row.Place, volumeKind, row.Namespace, row.PersistentVolume}] = row
		}
	}
	return v.index[subjectOf(f)]
}

// subject is a finding's subject, with a PersistentVolume known by its claim.
func (v *volumes) subject(f *result.Finding) object {
	if f.Kind == volumeKind {
		if row := v.find(f); row != nil && row.Claim != "" {
			return object{f.Place, claimKind, f.Namespace, row.Claim}
		}
	}
	return subjectOf(f)
}

// lastingKinds are the workloads that exist between their pods. When one no longer mounts a claim, somebody changed that.
var lastingKinds = []string{"StatefulSet", "Deployment", "DaemonSet", "CronJob"}

// podAway reports whether a finding's claim is still there, and lacks only the pod that may come back to it.
func (v *volumes) podAway(old *result.Finding) bool {
	if old.Workload == "" || slices.Contains(lastingKinds, workloadOf(old).kind) {
		return false
	}
	row := v.find(old)
	return row != nil && row.Workload == ""
}

// matchAcrossIDs finds the problems that go on under another id: a warning has come true, an outage has ended
// but can happen again, or a workload has got its claims. It adds them to earlier, and returns the other findings.
func (s *comparing) matchAcrossIDs(unraised []*result.Finding, earlier [][]*result.Finding) []*result.Finding {
	if len(unraised) == 0 {
		return nil
	}
	bySubject, byWorkload := map[object][]int{}, map[object][]int{}
	hadID := make([]bool, len(s.r.Findings))
	for i := range s.r.Findings {
		f := &s.r.Findings[i]
		subject := s.volumes.subject(f)
		bySubject[subject], hadID[i] = append(bySubject[subject], i), len(earlier[i]) > 0
		if workload := workloadOf(f); f.Workload != "" && workload != subject {
			byWorkload[workload] = append(byWorkload[workload], i)
		}
	}
	return slices.DeleteFunc(unraised, func(old *result.Finding) (matched bool) {
		subject := s.volumes.subject(old)
		candidates := slices.Concat(bySubject[subject], byWorkload[subject])
		// A claim that went with its pod leaves the problem with the workload.
		if old.Workload != "" && old.Kind == claimKind && s.volumes.find(old) == nil {
			candidates = append(candidates, bySubject[workloadOf(old)]...)
		}
		for _, i := range candidates {
			// A finding can also give way to one that was open beside it, when an earlier run could not see both.
			if f := &s.r.Findings[i]; f.Zone == old.Zone && (f.Check == old.Check && !hadID[i] || s.SameProblem(f.Check, old.Check)) {
				// Across a change, a finding about one volume says nothing of another.
				if matched = true; !s.ofChange || subjectOf(f) == subjectOf(old) {
					earlier[i] = append(earlier[i], old)
				}
			}
		}
		return matched
	})
}
