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
func (d *draft) pin() pin.Edit {
	if d.Pin.IsZero() {
		return pin.Edit{}
	}
	edit := pin.Edit{Drop: []string{placement.FamilyLabel, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}, Require: d.Pin.Conditions()}
	for _, spec := range d.specs() {
		for _, need := range pin.Of(spec).Conditions() {
			namesOldNodes := need.Key == placement.PoolLabel || need.Key == corev1.LabelHostname || need.Key == placement.BootDiskLabel ||
				strings.HasPrefix(need.Key, placement.DiskTypeLabelPrefix)
			if namesOldNodes && need.Operator != corev1.NodeSelectorOpNotIn {
				edit.Drop = pin.AppendNew(edit.Drop, need.Key)
			}
		}
	}
	slices.Sort(edit.Drop)
	// In each zone, the pool that needs the fewest tolerations takes the workloads.
	pools := d.newPools()
	for _, zone := range d.zones() {
		var fewest []corev1.Toleration
		found := false
		for _, pool := range pools {
			if needed := d.tolerationsFor(pool); slices.Contains(pool.Zones, zone) && (!found || len(needed) < len(fewest)) {
				fewest, found = needed, true
			}
		}
		edit.Tolerations = pin.AppendNew(edit.Tolerations, fewest...)
	}
	return edit
}

func (d *draft) specs() []*corev1.PodSpec {
	var specs []*corev1.PodSpec
	for _, w := range d.Workloads {
		if live := d.object(w); live != nil {
			specs = append(specs, live.Spec)
		}
	}
	return specs
}

// zones returns those of the disks that move or, with none, those of the new pools.
func (d *draft) zones() []string {
	var zones []string
	for _, move := range d.Disks {
		zones = pin.AppendNew(zones, move.Volume.Zones...)
	}
	if d.Zone != "" {
		return pin.AppendNew(zones, d.Zone)
	}
	if len(zones) == 0 {
		for _, pool := range d.newPools() {
			zones = pin.AppendNew(zones, pool.Zones...)
		}
	}
	return zones
}

// newPools returns the pools of the series that have the labels that the workloads select. It leaves out
// those that GKE taints for their hardware, since a toleration would not make a pod fit for that.
func (d *draft) newPools() []*placement.Pool {
	return slices.DeleteFunc(slices.Clone(d.index.Pools), func(pool *placement.Pool) bool {
		special := slices.ContainsFunc(d.tolerationsFor(pool), func(t corev1.Toleration) bool {
			return placement.OwnedByGKE(t.Key) || pool.Machine.GPU
		})
		node := &corev1.Node{}
		node.Labels = pool.Labels
		return pool.Machine.Series() != d.series() || pool.Parked || special || slices.ContainsFunc(d.specs(), func(spec *corev1.PodSpec) bool {
			return !pin.Of(spec).Only(func(label string) bool { return !placement.OwnedByGKE(label) }).Selects(node)
		})
	})
}

func (d *draft) tolerationsFor(pool *placement.Pool) []corev1.Toleration {
	var needed []corev1.Toleration
	for _, taint := range pool.Taints {
		for _, spec := range d.specs() {
			if !pin.Of(spec).Tolerates(taint) && !d.options.Passing(taint.Key) {
				needed = pin.AppendNew(needed, placement.TolerationOf(taint))
			}
		}
	}
	return needed
}

// scalesUp returns the zones where the mover need not see a node, because GKE would add one.
func (d *draft) scalesUp(avoid moveplan.Sides) (zones moveplan.Sides) {
	creates := func(w *record.Workload) bool { return d.cluster.ComputeClasses[w.ComputeClass].Creates }
	if gke := d.index.GKE; gke != nil && (gke.Autopilot || gke.AutoProvisioning != nil) || slices.ContainsFunc(d.Workloads, creates) {
		zones = moveplan.Sides{Old: d.zones(), New: d.zones()}
	}
	newPools := d.newPools()
	for _, pool := range d.index.Pools {
		if !pool.Autoscaled {
			continue
		}
		if !slices.Contains(avoid.Old, pool.Machine.Series()) {
			zones.Old = pin.AppendNew(zones.Old, pool.Zones...)
		}
		ofClass := func(w *record.Workload) bool {
			return w.ComputeClass != "" && pool.Labels[placement.ClassLabel] == w.ComputeClass
		}
		if d.Zone != "" || slices.Contains(newPools, pool) || pool.Machine.Series() == d.series() && slices.ContainsFunc(d.Workloads, ofClass) {
			zones.New = pin.AppendNew(zones.New, pool.Zones...)
		}
	}
	return zones
}
