package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// aboutVolume starts a finding about a volume and, if not nil, the workload that uses it.
func aboutVolume(volume *record.Volume, w *record.Workload) result.Finding {
	f := result.Finding{
		Kind: volume.Kind, Namespace: volume.Namespace, Name: volume.Name,
		DiskType: volume.Disk.Type, DiskTypeSource: volume.Source, SizeGiB: volume.SizeGiB,
	}
	if w != nil {
		f.Workload, f.Owner = w.String(), w.Owner.String()
	}
	return f
}

// aboutPV starts a finding about a PersistentVolume, in the namespace of its claim.
func aboutPV(pv *linked.PV) result.Finding {
	return result.Finding{Kind: "PersistentVolume", Namespace: pv.Namespace(), Name: pv.Name, DiskType: pv.Type.Type, DiskTypeSource: pv.Source}
}

// reportAbout reports a finding about a volume, so that checks can yield to each other over it.
func (p *ObjectPass) reportAbout(volume *record.Volume, f result.Finding) {
	p.Drafts = append(p.Drafts, record.Draft{Finding: p.identify(f), Volume: volume.Key()})
}

// called returns a workload's name for a sentence: StatefulSet shop/pg.
func called(w *record.Workload) string { return fix.Called(w) }

// described returns a volume's name for a sentence: pd-ssd volume data-pg-0.
func described(volume *record.Volume) string {
	name := cmp.Or(volume.Template, volume.Name)
	switch {
	case volume.Disk.Type == "":
		return "volume " + name
	case volume.Future:
		return fmt.Sprintf("future %s volume %s", volume.Disk, name)
	}
	return fmt.Sprintf("%s volume %s", volume.Disk, name)
}

// typeEvidence says how the volume's type is known, where the disk itself was not read.
func typeEvidence(volume *record.Volume) []string {
	var line string
	switch {
	case volume.Source == record.FromAffinity:
		line = fmt.Sprintf("The disk was not read. The volume's node affinity names %s.", volume.Disk.Type)
	case volume.Source == record.FromError:
		line = fmt.Sprintf("The disk was not read. The attach error names %s.", volume.Disk.Type)
	case volume.Source == record.FromClass && volume.Future:
		line = fmt.Sprintf("It is not provisioned yet. StorageClass %s will make it %s.", volume.Class, volume.Disk)
	case volume.Source == record.FromClass:
		line = fmt.Sprintf("The disk was not read. StorageClass %s, which provisioned it, makes %s.", volume.Class, volume.Disk.Type)
	default:
		return nil
	}
	return []string{line}
}

// withGrounds adds why a machine refuses the disk, once for each reason.
func withGrounds(f result.Finding, verdict judge.Verdict) result.Finding {
	// A report for one team must not name another's cluster, so only LearnedFrom does.
	line := verdict.Reason + "."
	if verdict.LearnedFrom != nil {
		line, f.LearnedFrom = verdict.Reason+" in this run.", verdict.LearnedFrom
	} else if len(verdict.Sources) > 0 {
		line = fmt.Sprintf("%s (%s).", verdict.Reason, verdict.Sources[0])
	}
	if !slices.Contains(f.Evidence, line) {
		f.Evidence = append(f.Evidence, line)
	}
	return f
}
