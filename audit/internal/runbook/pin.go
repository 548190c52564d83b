package runbook

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
)

// pin returns the edit that takes the workloads off the old machines and holds them to the new ones.
func (m *move) pin() pin {
	if m.Pin.IsZero() {
		return pin{}
	}
	edit := pin{Drop: []string{placement.FamilyLabel, corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}, Require: m.Pin.Conditions()}
	for _, spec := range m.specs() {
		for _, need := range needsOf(spec) {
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

func needsOf(spec *corev1.PodSpec) []corev1.NodeSelectorRequirement {
	var needs []corev1.NodeSelectorRequirement
	for key, value := range spec.NodeSelector {
		needs = append(needs, placement.In(key, value))
	}
	if required := placement.Required(spec); required != nil {
		for _, term := range required.NodeSelectorTerms {
			needs = append(needs, term.MatchExpressions...)
		}
	}
	return needs
}

// zones returns those of the disks that move or, with none, those of the new pools.
func (m *move) zones() []string {
	var zones []string
	for _, move := range m.Moves {
		zones = appendNew(zones, move.Volume.Zones...)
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
			selector, required := edited(spec, placement.OwnedByGKE, corev1.NodeSelectorRequirement{Key: anyNode, Operator: corev1.NodeSelectorOpDoesNotExist})
			matches, _ := nodeaffinity.NewRequiredNodeAffinity(selector, &corev1.Affinity{
				NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
			}).Match(node)
			return !matches
		})
	})
}

// anyNode is a label that no node has. A term that asks for its absence matches all nodes, where an empty term matches none.
const anyNode = "fleetaudit.dev/no-such-label"

// edited returns the pod's node selector and required affinity without some keys, and with more requirements in each term.
func edited(spec *corev1.PodSpec, drop func(key string) bool, require ...corev1.NodeSelectorRequirement) (map[string]string, *corev1.NodeSelector) {
	selector := map[string]string{}
	for key, value := range spec.NodeSelector {
		if !drop(key) {
			selector[key] = value
		}
	}
	required := placement.Required(spec).DeepCopy()
	if required == nil {
		required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	} else {
		// An empty term matches nothing. With a requirement added it would start to match.
		required.NodeSelectorTerms = slices.DeleteFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchExpressions)+len(term.MatchFields) == 0
		})
	}
	for i := range required.NodeSelectorTerms {
		needs := &required.NodeSelectorTerms[i].MatchExpressions
		*needs = append(slices.DeleteFunc(*needs, func(need corev1.NodeSelectorRequirement) bool { return drop(need.Key) }), require...)
	}
	return selector, required
}

func (m *move) tolerationsFor(pool *placement.Pool) []corev1.Toleration {
	var needed []corev1.Toleration
	for _, taint := range pool.Taints {
		for _, spec := range m.specs() {
			tolerated := helpers.TolerationsTolerateTaint(klog.Logger{}, spec.Tolerations, &taint, true)
			if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule && !m.options.Passing(taint.Key) {
				needed = appendNew(needed, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
			}
		}
	}
	return needed
}

// scalesUp returns the zones where the script need not see a node, because GKE would add one.
func (m *move) scalesUp(avoid sides) sides {
	if gke := m.index.GKE; gke != nil && (gke.Autopilot || gke.AutoProvisioning != nil) {
		return sides{Old: m.zones(), New: m.zones()}
	}
	var zones sides
	for _, pool := range m.index.Pools {
		if pool.Autoscaled && !slices.Contains(avoid.Old, pool.Machine.Series()) {
			zones.Old = appendNew(zones.Old, pool.Zones...)
		}
	}
	for _, pool := range m.newPools() {
		if pool.Autoscaled {
			zones.New = appendNew(zones.New, pool.Zones...)
		}
	}
	return zones
}
