package storage

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// PossibleZones adds those in which GKE may create pools.
func (m *Model) PossibleZones() []string {
	zones := sets.New(m.index.Zones()...)
	if gke := m.index.GKE; gke != nil && m.createsPools {
		if own := cmp.Or(gke.AutoProvisioning, &inventory.AutoProvisioning{}).Zones; len(own) > 0 {
			return sets.List(zones.Insert(own...))
		}
		zones.Insert(gke.Zones...)
	}
	return sets.List(zones)
}

// InZone returns the constraints with one more, that the node is in a zone.
func InZone(constraints []*corev1.NodeSelector, zone string) []*corev1.NodeSelector {
	return append(slices.Clip(constraints), placement.Needs(placement.ZoneLabel, zone))
}

// noteOtherZones records where the scheduler can send a pod outside the zones of a disk that does not say where it is.
func (m *Model) noteOtherZones(pod *Pod) {
	var declared []*corev1.NodeSelector
	for _, each := range pod.mounts {
		if declared = append(declared, each.declared()...); each.unknown {
			return
		}
	}
	autopilot := m.index.GKE != nil && m.index.GKE.Autopilot
	for _, each := range pod.mounts {
		if !each.zoneUndeclared || each.volume.OtherZones != nil {
			continue
		}
		found := record.OtherZones{Workload: m.record(pod.Workload)}
		for _, zone := range m.PossibleZones() {
			if slices.Contains(each.volume.Zones, zone) {
				continue
			}
			reach := m.Engine.Reach(pod.placed, InZone(declared, zone))
			sure := slices.DeleteFunc(slices.Clone(reach.Targets), func(target *placement.Target) bool { return target.Unknown })
			// Autopilot does not say which machine it adds, but adds one in any zone that the pod allows.
			if len(sure) > 0 || autopilot && reach.Open && pod.allows(declared, zone) {
				found.Zones, found.Targets = append(found.Zones, zone), placement.Distinct(append(found.Targets, sure...))
			}
		}
		if len(found.Zones) > 0 {
			each.volume.OtherZones = &found
		}
	}
}

func (p *Pod) allows(constraints []*corev1.NodeSelector, zone string) bool {
	own, volumes := placement.ZonesOfPod(p.spec), placement.ZonesOf(constraints...)
	return (own == nil || own.Has(zone)) && (volumes == nil || volumes.Has(zone))
}

// declared returns the constraints that the scheduler knows of.
func (mt *mount) declared() []*corev1.NodeSelector {
	if mt.zoneUndeclared {
		return mt.constraints[:len(mt.constraints)-1]
	}
	return mt.constraints
}

// ZonesInReach returns those of the zones in which a pod can or may land, given some constraints.
func (m *Model) ZonesInReach(pod *placement.Pod, constraints []*corev1.NodeSelector, zones []string) []string {
	return slices.DeleteFunc(slices.Clone(zones), func(zone string) bool {
		reach := m.Engine.Reach(pod, InZone(constraints, zone))
		return len(reach.Targets) == 0 && !reach.Open
	})
}
