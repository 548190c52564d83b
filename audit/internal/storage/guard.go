package storage

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/guard"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// keptOff returns the constraint that the guard adds for a list of series, or nothing.
func (m *Model) keptOffBy(series guard.Series) []*corev1.NodeSelector {
	if series != "" && m.guarded[series] == nil {
		constraint := placement.Needs(placement.FamilyLabel, series.Names()...)
		constraint.NodeSelectorTerms[0].MatchExpressions[0].Operator = corev1.NodeSelectorOpNotIn
		m.guarded[series] = []*corev1.NodeSelector{constraint}
	}
	return m.guarded[series]
}

// guard gives the pod what the guard adds to it, and to the volumes that are made for it.
func (m *Model) guard(pod *Pod) {
	installed := &m.Storage.Guard
	if len(installed.Claims)+len(installed.Classes) == 0 {
		return
	}
	for _, each := range pod.mounts {
		if each.claim != nil && !placement.Unguarded(pod.spec) {
			pod.guarded = append(pod.guarded, m.keptOffBy(installed.ForClaim(each.claim.Namespace, each.claim.Name))...)
		}
		if each.volume != nil && each.volume.Future {
			pod.guarded = append(pod.guarded, m.keptOffBy(installed.Classes[each.volume.Class])...)
		}
	}
	if pod.guarded == nil || len(m.Engine.Reach(pod.placed, pod.Constraints()).Targets) > 0 {
		return
	}
	// A pod that only wrong machines would take waits with the guard and without it. The machines are the cause to name.
	guarded := pod.guarded
	pod.guarded = nil
	for _, target := range m.Engine.Reach(pod.placed, pod.Constraints()).Targets {
		refused := func(each *mount) bool {
			return each.volume != nil && m.index.Table.Attach(each.volume.Disk, target.Machine).Answer == table.No
		}
		if !slices.ContainsFunc(pod.mounts, refused) {
			pod.guarded = guarded
		}
	}
}

// noteOwnAffinity records which series a volume's node affinity keeps it off, whatever pools there will be.
func (m *Model) noteOwnAffinity(volume *record.Volume, affinity *corev1.VolumeNodeAffinity) {
	if affinity == nil || affinity.Required == nil {
		return
	}
	everyTerm := func(test func(corev1.NodeSelectorRequirement) bool) bool {
		return !slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return !slices.ContainsFunc(term.MatchExpressions, test)
		})
	}
	volume.Labelled = everyTerm(func(c corev1.NodeSelectorRequirement) bool {
		diskType, ok := strings.CutPrefix(c.Key, placement.DiskTypeLabelPrefix)
		return ok && diskType == volume.Disk.Type && c.Operator == corev1.NodeSelectorOpIn
	})
	if !everyTerm(func(c corev1.NodeSelectorRequirement) bool { return c.Key == placement.FamilyLabel }) {
		return
	}
	var off []string
	for series := range m.index.Table.Variants() {
		if everyTerm(func(c corev1.NodeSelectorRequirement) bool {
			listed := slices.Contains(c.Values, series)
			return c.Key == placement.FamilyLabel && (c.Operator == corev1.NodeSelectorOpNotIn && listed || c.Operator == corev1.NodeSelectorOpIn && !listed)
		}) {
			off = append(off, series)
		}
	}
	volume.KeptOff = guard.SeriesOf(off)
}
