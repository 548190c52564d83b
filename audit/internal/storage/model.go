// Package storage places a cluster's workloads with their volumes, and reduces that to records.
package storage

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/guard"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

type name struct{ namespace, name string }

// Model is a cluster's workloads, placed with their volumes.
type Model struct {
	Storage   record.Storage
	Workloads []*workload.Workload
	Engine    *placement.Engine
	// Pods holds each pod with volumes that a workload would create, once for each set of volumes.
	Pods []Pod
	// Requests holds the claims and templates that have no volume yet.
	Requests []linked.Request
	// PoolsFixed is set when the pools are certain to be all that the cluster has or can get by itself.
	PoolsFixed bool

	index        *linked.Index
	now          time.Time
	createsPools bool
	// hubOf gives the hub that stands for each notebook.
	hubOf   map[*workload.Workload]*workload.Workload
	byClaim map[name]*mount
	byPV    map[*linked.PV]*mount
	// ordinals gives the ordinals that have a claim, by the claims' name up to the ordinal.
	ordinals   map[name][]int
	reachIndex map[*placement.Reach]int
	recorded   map[*workload.Workload]int
	reaches    map[*workload.Workload][]*placement.Reach
	workloadOf map[*corev1.Pod]*workload.Workload
	// keptOff holds the workloads with a pod that the scheduler keeps off some nodes for a volume's sake.
	keptOff map[*workload.Workload]bool
	guarded map[guard.Series][]*corev1.NodeSelector
}

// Pod is a workload's next pod, with its disks and where it can land.
type Pod struct {
	Workload *workload.Workload
	Disks    []*record.Volume
	Reach    *placement.Reach
	// The rest is set only when its reach is empty. Pending holds today's pods like it that have no node,
	// and Unschedulable those of them that have waited too long.
	Stranded, FitsWithoutVolumes bool
	Conflict                     Conflict
	Pending, Unschedulable       []*corev1.Pod
	// NoNode is set, with Unschedulable, when it is not stranded by its configuration, and yet has got no node near its disks.
	// Cordoned holds the nodes that would do.
	NoNode   bool
	Cordoned []string

	spec    *corev1.PodSpec
	placed  *placement.Pod
	mounts  []*mount
	guarded []*corev1.NodeSelector
}

// mount is a volume of a pod: where it lets the pod run and, for a Compute Engine disk, its record.
type mount struct {
	constraints []*corev1.NodeSelector
	volume      *record.Volume
	number      int
	// unknown is set when its constraints are not known.
	unknown bool
	// claim is nil for a template or an inline disk.
	claim *corev1.PersistentVolumeClaim
	// zoneUndeclared is set when only the last constraint, which the scheduler does not have, keeps it to its disk's zones.
	zoneUndeclared bool
}

// Place works out where each workload can run.
func Place(x *linked.Index, options placement.Options, now time.Time) *Model {
	m := &Model{
		Workloads: workload.List(x.Cluster), index: x, now: now, hubOf: map[*workload.Workload]*workload.Workload{},
		byClaim: map[name]*mount{}, byPV: map[*linked.PV]*mount{}, ordinals: map[name][]int{},
		reachIndex: map[*placement.Reach]int{}, recorded: map[*workload.Workload]int{},
		reaches: map[*workload.Workload][]*placement.Reach{}, workloadOf: map[*corev1.Pod]*workload.Workload{},
		keptOff: map[*workload.Workload]bool{}, guarded: map[guard.Series][]*corev1.NodeSelector{},
	}
	m.Storage.Guard = *guard.Read(x.Cluster)
	for _, w := range m.Workloads {
		for _, pod := range w.Pods {
			m.workloadOf[pod] = w
			if keptOffByVolume(pod) {
				m.keptOff[w] = true
			}
		}
	}
	m.Engine = placement.New(x.Cluster, x.Pools, options)
	m.createsPools = m.Engine.CreatesPools()
	m.PoolsFixed = x.GKE != nil && !m.createsPools && len(x.Pools) > 0 && !nodesUnseen(x)
	hubs := workload.Hubs(x.Claims, m.Workloads)
	for _, hub := range hubs {
		for _, notebook := range hub.Notebooks {
			m.hubOf[notebook] = hub.Workload
		}
	}
	for _, pv := range x.PVs {
		m.byPV[pv] = m.provisioned(pv)
	}
	for _, claim := range x.Claims {
		found := m.claimed(claim)
		m.byClaim[name{claim.Namespace, claim.Name}], found.claim = found, claim
		if dash := strings.LastIndexByte(claim.Name, '-'); dash > 0 {
			if ordinal, err := strconv.Atoi(claim.Name[dash+1:]); err == nil {
				prefix := name{claim.Namespace, claim.Name[:dash]}
				m.ordinals[prefix] = append(m.ordinals[prefix], ordinal)
			}
		}
	}
	for _, w := range m.Workloads {
		pod := sync.OnceValue(func() *placement.Pod { return m.Pod(w) })
		for ordinal, mounts := range m.podsOf(w) {
			if len(mounts) == 0 {
				continue
			}
			specs, known := w.SpecsOf(ordinal)
			if !known {
				mounts = append(slices.Clip(mounts), &mount{unknown: true})
			}
			for _, spec := range specs {
				placed := pod()
				if spec != w.Spec {
					placed = m.Engine.Pod(w.Meta.Namespace, spec, false)
				}
				m.use(Pod{Workload: w, spec: spec, placed: placed, mounts: mounts})
			}
		}
		m.noteTemplates(w, pod)
	}
	for _, hub := range hubs {
		m.placeIdleClaims(hub)
	}
	m.noteAttachments()
	m.noteClasses()
	return m
}

// Targets returns everywhere that any of the workload's pods can land.
func (m *Model) Targets(w *workload.Workload) []*placement.Target {
	var targets []*placement.Target
	for _, reach := range m.Reaches(w) {
		targets = append(targets, reach.Targets...)
	}
	return placement.Distinct(targets)
}

// ComputeClassOf returns the custom ComputeClass that the workload or its namespace selects, or "".
func (m *Model) ComputeClassOf(w *workload.Workload) string {
	return m.Engine.CustomClass(w.Meta.Namespace, w.Spec, w.Kind == "DaemonSet")
}

// Pod returns the workload's next pod as the engine knows it.
func (m *Model) Pod(w *workload.Workload) *placement.Pod {
	return m.Engine.Pod(w.Meta.Namespace, w.Spec, w.Kind == "DaemonSet")
}

// podsOf returns the volumes of each of the workload's pods that differ: one set, or one for each ordinal.
func (m *Model) podsOf(w *workload.Workload) iter.Seq2[int, []*mount] {
	var templates []corev1.PersistentVolumeClaim
	if w.StatefulSet != nil {
		templates = w.StatefulSet.Spec.VolumeClaimTemplates
	}
	var shared []*mount
	for _, volume := range w.Spec.Volumes {
		replaced := slices.ContainsFunc(templates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name })
		if replaced {
			continue
		}
		if found := m.mountOf(w, volume); found != nil {
			shared = append(shared, found)
		}
	}
	return func(yield func(int, []*mount) bool) {
		if len(templates) == 0 {
			// The first and the last pod are on either side of any partition.
			if first := w.FirstOrdinal(); yield(first, shared) && w.Rollout().Partition > 0 && w.Replicas > w.Rollout().Partition {
				yield(first+int(w.Replicas)-1, shared)
			}
			return
		}
		future := make([]*mount, len(templates))
		for _, ordinal := range m.ordinalsOf(w) {
			mounts := slices.Clone(shared)
			for i, template := range templates {
				claim := name{w.Meta.Namespace, template.Name + "-" + w.Meta.Name + "-" + strconv.Itoa(ordinal.number)}
				found := cmp.Or(m.byClaim[claim], m.unreadClaim(claim))
				if found == nil && ordinal.wanted {
					if future[i] == nil {
						future[i] = m.planned(subjectOf(w, template.Name), template.Annotations, &template.Spec)
					}
					found = future[i]
				}
				if found != nil {
					mounts = append(mounts, found)
				}
			}
			if !yield(ordinal.number, mounts) {
				return
			}
		}
	}
}

type ordinal struct {
	number int
	// wanted is false for one that only a scale-up would bring back.
	wanted bool
}

// ordinalsOf returns the ordinals that have a claim, and the first wanted one that has none, which stands for the rest.
func (m *Model) ordinalsOf(w *workload.Workload) []ordinal {
	set, start := w.StatefulSet, w.FirstOrdinal()
	var numbers []int
	for _, template := range set.Spec.VolumeClaimTemplates {
		numbers = append(numbers, m.ordinals[name{set.Namespace, template.Name + "-" + set.Name}]...)
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	end, free := start+int(max(w.Replicas, 1)), start
	var ordinals []ordinal
	for _, number := range numbers {
		if number == free {
			free++
		}
		if number >= start {
			ordinals = append(ordinals, ordinal{number, number < end})
		}
	}
	if free < end {
		ordinals = append(ordinals, ordinal{free, true})
	}
	return ordinals
}

func (m *Model) mountOf(w *workload.Workload, volume corev1.Volume) *mount {
	switch {
	case volume.PersistentVolumeClaim != nil:
		claim := name{w.Meta.Namespace, volume.PersistentVolumeClaim.ClaimName}
		return cmp.Or(m.byClaim[claim], m.unreadClaim(claim), &mount{})
	case volume.GCEPersistentDisk != nil:
		return m.inline(w, volume)
	case volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil:
		return nil
	}
	// A controller's next pod gets a new claim. A pod that is its own workload keeps the one it has.
	if found := m.byClaim[name{w.Meta.Namespace, linked.ClaimName(w.Meta.Name, volume)}]; found != nil && w.Kind == "Pod" {
		return found
	}
	template := volume.Ephemeral.VolumeClaimTemplate
	next := m.planned(subjectOf(w, volume.Name), template.Annotations, &template.Spec)
	for _, pod := range w.Pods {
		if own := m.byClaim[name{pod.Namespace, linked.ClaimName(pod.Name, volume)}]; own != nil && own.volume != nil && next.volume != nil {
			own.volume.Successor = new(next.number)
		}
	}
	return next
}

func subjectOf(w *workload.Workload, template string) record.Volume {
	return record.Volume{Kind: w.Kind, Namespace: w.Meta.Namespace, Name: w.Meta.Name, Template: template}
}

// use places one pod with all its volumes, and notes the outcome on each disk among them.
func (m *Model) use(pod Pod) {
	m.guard(&pod)
	w, reach := pod.Workload, m.Engine.Reach(pod.placed, pod.Constraints())
	if slices.ContainsFunc(pod.mounts, func(each *mount) bool { return each.unknown }) {
		reach = m.Engine.Unknown(reach)
	}
	if !slices.Contains(m.reaches[w], reach) {
		m.reaches[w] = append(m.reaches[w], reach)
	}
	if pod.Reach = reach; len(reach.Targets) == 0 {
		m.noteStranded(&pod)
	}
	if !pod.Stranded && m.keptOff[w] {
		m.noteNoNode(&pod)
	}
	if !pod.Stranded && slices.ContainsFunc(pod.mounts, func(each *mount) bool { return each.zoneUndeclared }) {
		m.noteOtherZones(&pod)
	}
	unguarded := placement.Unguarded(pod.spec)
	for _, each := range pod.mounts {
		if each.volume == nil || slices.Contains(pod.Disks, each.volume) {
			continue
		}
		pod.Disks = append(pod.Disks, each.volume)
		use := record.Use{Workload: m.record(w), Reach: m.reachNumber(reach), FitsWithoutVolumes: pod.FitsWithoutVolumes, Stranded: pod.Stranded}
		user := m.Storage.Workloads[use.Workload]
		if user.Unguarded = user.Unguarded || unguarded; slices.Contains(each.volume.Uses, use) {
			continue
		}
		if !slices.ContainsFunc(each.volume.Uses, func(other record.Use) bool { return other.Workload == use.Workload }) {
			user.Volumes = append(user.Volumes, each.number)
		}
		each.volume.Uses = append(each.volume.Uses, use)
	}
	m.Pods = append(m.Pods, pod)
}

func (m *Model) reachNumber(reach *placement.Reach) int {
	number, ok := m.reachIndex[reach]
	if !ok {
		number = len(m.Storage.Reaches)
		m.Storage.Reaches, m.reachIndex[reach] = append(m.Storage.Reaches, reach), number
	}
	return number
}

// record returns the workload's number in the records, and adds it when it is new there.
func (m *Model) record(w *workload.Workload) int {
	w = cmp.Or(m.hubOf[w], w)
	number, ok := m.recorded[w]
	if !ok {
		number = len(m.Storage.Workloads)
		m.Storage.Workloads, m.recorded[w] = append(m.Storage.Workloads, Describe(w)), number
		m.Storage.Workloads[number].ComputeClass = m.ComputeClassOf(w)
	}
	return number
}

// Record returns the workload as findings name it. A notebook goes by its hub.
func (m *Model) Record(w *workload.Workload) *record.Workload {
	if number, ok := m.recorded[cmp.Or(m.hubOf[w], w)]; ok {
		return m.Storage.Workloads[number]
	}
	return Describe(w)
}

// Describe returns what a fix needs to know about a workload.
func Describe(w *workload.Workload) *record.Workload {
	described := &record.Workload{
		Kind: w.Kind, Namespace: w.Meta.Namespace, Name: w.Meta.Name, Replicas: w.Replicas,
		Owner: w.Owner(), Rollout: w.Rollout(), Required: placement.Required(w.Spec), NodeSelector: w.Spec.NodeSelector,
	}
	if w.Kind != "Pod" {
		described.NodeName = w.Spec.NodeName
	}
	for _, volume := range w.Spec.Volumes {
		if volume.Ephemeral != nil {
			described.Ephemeral = append(described.Ephemeral, volume.Name)
		}
	}
	return described
}
