package runbook

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// pin returns the edit that takes the workloads off the old machines and holds them to the new ones.
func (m *move) pin() pin.Edit {
	if m.Pin.IsZero() {
		return pin.Edit{}
	}
	edit := pin.Edit{Drop: []string{placement.FamilyLabel, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}, Require: m.Pin.Conditions()}
	for _, spec := range m.specs() {
		for _, need := range pin.Of(spec).Conditions() {
			namesOldNodes := need.Key == placement.PoolLabel || need.Key == corev1.LabelHostname || need.Key == "cloud.google.com/gke-boot-disk" ||
				strings.HasPrefix(need.Key, placement.DiskTypeLabelPrefix)
			if namesOldNodes && need.Operator != corev1.NodeSelectorOpNotIn && !slices.Contains(edit.Drop, need.Key) {
				edit.Drop = append(edit.Drop, need.Key)
			}
		}
	}
	slices.Sort(edit.Drop)
	// In each zone, the pool that needs the fewest tolerations takes the workloads.
	pools := m.newPools()
	for _, zone := range m.zones() {
		var fewest []corev1.Toleration
		found := false
		for _, pool := range pools {
			if needed := m.tolerationsFor(pool); slices.Contains(pool.Zones, zone) && (!found || len(needed) < len(fewest)) {
				fewest, found = needed, true
			}
		}
		edit.Tolerations = appendNew(edit.Tolerations, fewest...)
	}
	return edit
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (m *move) specs() []*corev1.PodSpec {
	var specs []*corev1.PodSpec
	for _, w := range m.Workloads {
		if live := m.object(w); live != nil {
			specs = append(specs, live.Spec)
		}
	}
	return specs
}

// zones returns those of the disks that move or, with none, those of the new pools.
func (m *move) zones() []string {
	var zones []string
	for _, move := range m.Moves {
		zones = appendNew(zones, move.Volume.Zones...)
	}
	if m.Zone != "" {
		return appendNew(zones, m.Zone)
	}
	if len(zones) == 0 {
		for _, pool := range m.newPools() {
			zones = appendNew(zones, pool.Zones...)
		}
	}
	return zones
}

// newPools returns the pools of the series that have the labels that the workloads select. It leaves out
// those that GKE taints for their hardware, since a toleration would not make a pod fit for that.
func (m *move) newPools() []*placement.Pool {
	return slices.DeleteFunc(slices.Clone(m.index.Pools), func(pool *placement.Pool) bool {
		special := slices.ContainsFunc(m.tolerationsFor(pool), func(t corev1.Toleration) bool {
			return placement.OwnedByGKE(t.Key) || pool.Machine.GPU
		})
		node := &corev1.Node{}
		node.Labels = pool.Labels
		return pool.Machine.Series() != m.series() || pool.Parked || special || slices.ContainsFunc(m.specs(), func(spec *corev1.PodSpec) bool {
			return !pin.Of(spec).Only(func(label string) bool { return !placement.OwnedByGKE(label) }).Selects(node)
		})
	})
}

func (m *move) tolerationsFor(pool *placement.Pool) []corev1.Toleration {
	var needed []corev1.Toleration
	for _, taint := range pool.Taints {
		for _, spec := range m.specs() {
			if !pin.Of(spec).Tolerates(taint) && !m.options.Passing(taint.Key) {
				needed = appendNew(needed, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
			}
		}
	}
	return needed
}

// scalesUp returns the zones where the mover need not see a node, because GKE would add one.
func (m *move) scalesUp(avoid moveplan.Sides) (zones moveplan.Sides) {
	creates := func(w *record.Workload) bool { return m.cluster.ComputeClasses[w.ComputeClass].Creates }
	if gke := m.index.GKE; gke != nil && (gke.Autopilot || gke.AutoProvisioning != nil) || slices.ContainsFunc(m.Workloads, creates) {
		zones = moveplan.Sides{Old: m.zones(), New: m.zones()}
	}
	newPools := m.newPools()
	for _, pool := range m.index.Pools {
		if !pool.Autoscaled {
			continue
		}
		if !slices.Contains(avoid.Old, pool.Machine.Series()) {
			zones.Old = appendNew(zones.Old, pool.Zones...)
		}
		ofClass := func(w *record.Workload) bool {
			return w.ComputeClass != "" && pool.Labels[placement.ClassLabel] == w.ComputeClass
		}
		if m.Zone != "" || slices.Contains(newPools, pool) || pool.Machine.Series() == m.series() && slices.ContainsFunc(m.Workloads, ofClass) {
			zones.New = appendNew(zones.New, pool.Zones...)
		}
	}
	return zones
}
