package storage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// scaleUpTime is how long a pod may wait for a new node.
const scaleUpTime = 10 * time.Minute

// Conflict is a reason why a pod's volumes allow it no node, whatever pools there are.
type Conflict struct {
	// OtherRegion is a disk outside the cluster's region. WrongAffinity is one whose node affinity excludes its own zone.
	OtherRegion, WrongAffinity *record.Volume
	// SplitZones is set when no zone has all the volumes.
	SplitZones bool
	// Local is a claim whose volume is on GoneNode, which no longer exists.
	Local    *corev1.PersistentVolumeClaim
	GoneNode string
}

// Constraints returns the node constraints of all the pod's volumes, and those that the guard adds for them.
func (p *Pod) Constraints() []*corev1.NodeSelector {
	constraints := slices.Clone(p.guarded)
	for _, each := range p.mounts {
		constraints = append(constraints, each.constraints...)
	}
	return constraints
}

// Spec returns what the pod itself asks for.
func (p *Pod) Spec() *corev1.PodSpec { return p.spec }

// Placed returns the pod as the engine knows it.
func (p *Pod) Placed() *placement.Pod { return p.placed }

// noteStranded decides about a pod that has no place in its reach.
func (m *Model) noteStranded(pod *Pod) {
	pod.Conflict = m.conflictOf(pod)
	pod.FitsWithoutVolumes = len(m.Engine.Reach(pod.placed, nil).Targets) > 0
	pod.Pending = slices.DeleteFunc(slices.Clone(m.podsLike(pod)),
		func(p *corev1.Pod) bool { return p.Spec.NodeName != "" || p.DeletionTimestamp != nil })
	pod.Unschedulable = slices.DeleteFunc(slices.Clone(pod.Pending), func(p *corev1.Pod) bool { return !m.unschedulable(p) })
	switch {
	case pod.Conflict != Conflict{}, pod.AsksForOtherZone():
		pod.Stranded = true
	case pod.Reach.Open:
	case m.PoolsFixed && !pod.Reach.Parked:
		pod.Stranded = true
	default:
		// A pool that is not seen, or parked, might have helped. The pod that still waits shows that none did.
		pod.Stranded = pod.FitsWithoutVolumes &&
			slices.ContainsFunc(pod.Unschedulable, func(p *corev1.Pod) bool { return NotScheduled(p) != nil })
	}
}

// AsksForOtherZone reports whether the pod's own selector or affinity rules out every zone that its volumes allow.
func (p *Pod) AsksForOtherZone() bool {
	own, volumes := placement.ZonesOfPod(p.spec), placement.ZonesOf(p.Constraints()...)
	return len(own) > 0 && len(volumes) > 0 && len(own.Intersection(volumes)) == 0
}

// noteNoNode finds a pod whose volumes allow only nodes that have not come, or are cordoned.
// Where an open node would do, the pod waits for room or for something else, and its volumes are not the cause.
func (m *Model) noteNoNode(pod *Pod) {
	waiting := slices.DeleteFunc(slices.Clone(m.podsLike(pod)), func(p *corev1.Pod) bool { return !keptOffByVolume(p) || !m.unschedulable(p) })
	unknown := slices.ContainsFunc(pod.mounts, func(each *mount) bool { return each.unknown })
	if len(waiting) == 0 || unknown || !m.index.Reads.Whole(inventory.Nodes) {
		return
	}
	var cordoned []string
	for _, node := range m.Engine.Today(pod.placed, pod.Constraints()) {
		if !node.Spec.Unschedulable {
			return
		}
		cordoned = append(cordoned, node.Name)
	}
	pod.NoNode, pod.Cordoned, pod.Unschedulable = true, cordoned, waiting
}

// keptOffByVolume knows the scheduler's older wording and its newer one.
func keptOffByVolume(pod *corev1.Pod) bool {
	verdict := NotScheduled(pod)
	return verdict != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil &&
		(strings.Contains(verdict.Message, "volume node affinity conflict") || strings.Contains(verdict.Message, "PersistentVolume's node affinity") ||
			strings.Contains(verdict.Message, "no available volume zone"))
}

// nodesUnseen reports whether the cluster may have nodes, with names and labels of their own, that were not read.
func nodesUnseen(x *linked.Index) bool {
	return !x.Reads.Whole(inventory.Nodes) && slices.ContainsFunc(x.GKE.Pools, func(pool inventory.Pool) bool { return pool.InitialNodes > 0 })
}

// podsLike returns today's pods that have the same volumes. A StatefulSet's own claims come last, and tell its pods apart.
func (m *Model) podsLike(pod *Pod) []*corev1.Pod {
	for _, each := range slices.Backward(pod.mounts) {
		if each.claim != nil {
			return slices.DeleteFunc(slices.Clone(m.index.PodsOf(each.claim.Namespace, each.claim.Name)), func(p *corev1.Pod) bool {
				return m.workloadOf[p] != pod.Workload
			})
		}
	}
	if set := pod.Workload.StatefulSet; set != nil && len(set.Spec.VolumeClaimTemplates) > 0 {
		return nil
	}
	return pod.Workload.Pods
}

// unschedulable goes by the pod's age where the scheduler's verdict is not on record.
func (m *Model) unschedulable(pod *corev1.Pod) bool {
	since := pod.CreationTimestamp.Time
	if verdict := NotScheduled(pod); verdict != nil {
		if verdict.Reason == corev1.PodReasonSchedulingGated {
			return false
		}
		since = cmp.Or(verdict.LastTransitionTime.Time, since)
	}
	return !since.IsZero() && m.now.Sub(since) > scaleUpTime
}

// NotScheduled returns the scheduler's verdict on a pod that has no node, or nil.
func NotScheduled(pod *corev1.Pod) *corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return &condition
		}
	}
	return nil
}

func (m *Model) conflictOf(pod *Pod) Conflict {
	region := m.index.Region()
	for _, each := range pod.mounts {
		if each.volume == nil {
			if node := m.goneNode(each.constraints); node != "" && each.claim != nil {
				return Conflict{Local: each.claim, GoneNode: node}
			}
			continue
		}
		zones := placement.ZonesOf(each.constraints...)
		own := each.volume.Zones
		if len(own) == 0 {
			own = sets.List(zones)
		}
		if region != "" && len(own) > 0 && !slices.ContainsFunc(own, func(zone string) bool { return inventory.RegionOf(zone) == region }) {
			return Conflict{OtherRegion: each.volume}
		}
		if zones != nil && len(zones) == 0 && each.volume.PV != "" {
			return Conflict{WrongAffinity: each.volume}
		}
	}
	zones := placement.ZonesOf(pod.Constraints()...)
	return Conflict{SplitZones: zones != nil && len(zones) == 0}
}

// goneNode returns the node that a volume is tied to, if a whole listing lacks it.
func (m *Model) goneNode(constraints []*corev1.NodeSelector) string {
	if len(constraints) == 0 || len(constraints[0].NodeSelectorTerms) != 1 || !m.index.Reads.Whole(inventory.Nodes) {
		return ""
	}
	for _, condition := range constraints[0].NodeSelectorTerms[0].MatchExpressions {
		if namesOneNode(condition) && m.index.Node(condition.Values[0]) == nil && !m.Engine.HasLabel(condition.Key, condition.Values[0]) {
			return condition.Values[0]
		}
	}
	return ""
}

// OnOneNode reports whether a volume's node affinity ties it to a node.
func OnOneNode(affinity *corev1.NodeSelector) bool {
	return len(affinity.NodeSelectorTerms) == 1 && slices.ContainsFunc(affinity.NodeSelectorTerms[0].MatchExpressions, namesOneNode)
}

func namesOneNode(condition corev1.NodeSelectorRequirement) bool {
	// Local provisioners use the host name label, or one of their own such as topology.topolvm.io/node.
	_, last, _ := strings.Cut(condition.Key, "/")
	return slices.Contains([]string{"hostname", "node", "nodename"}, last) && condition.Operator == corev1.NodeSelectorOpIn &&
		len(condition.Values) == 1
}
