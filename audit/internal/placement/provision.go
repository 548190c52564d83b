package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// AutoProvisioner is the Creator of nodes that no ComputeClass asks for.
const AutoProvisioner = "node auto-provisioning"

// largestDefault is the biggest machine of the default series. GKE does not document its choice beyond it.
var largestDefault = table.Machine{Type: "e2-standard-32"}

// offer is a kind of node that GKE may create. With no machine type, its series is not documented.
type offer struct {
	creator string
	machine table.Machine
	zones   []string
	labels  map[string]string
	taints  []corev1.Taint
}

// CreatesPools reports whether GKE may add pools to the cluster by itself, or that could not be ruled out.
func (e *Engine) CreatesPools() bool {
	return e.autoProvisions() || e.cluster.Reads.Failed(inventory.ComputeClasses) ||
		slices.ContainsFunc(e.cluster.ComputeClasses, e.ClassCreates)
}

func (e *Engine) autoProvisions() bool {
	return e.cluster.GKE != nil && (e.cluster.GKE.Autopilot || e.cluster.GKE.AutoProvisioning != nil)
}

// provision adds the nodes that GKE would create for a pending pod.
func (e *Engine) provision(pod *Pod, asked ask, daemon bool) {
	if daemon {
		pod.open = e.CreatesPools() // Nothing is created for a DaemonSet, but it follows whatever is.
		return
	}
	matcher := nodeaffinity.NewRequiredNodeAffinity(asked.selector, Affinity(asked.required))
	for _, w := range asked.wishes() {
		if w.values(PoolLabel, corev1.LabelHostname) != nil {
			continue
		}
		for _, o := range sized(e.offers(w, asked), w) {
			if o.machine.Type == "" {
				pod.open = true
				// Autopilot keeps an unpinned pod with a disk off the wrong nodes in ways it does not document.
				pod.uncertain = pod.uncertain || e.admission.autopilot && o.creator == ""
				continue
			}
			room := e.roomOf(o.machine).fits(asked.requests)
			if room == table.No || !Tolerates(asked.tolerations, e.lasting(o.taints)) {
				continue
			}
			labels := e.offeredLabels(o, w, asked)
			for _, zone := range e.zonesOf(o) {
				node := newNode(nextNode, labels, zone, nil)
				if matches, _ := matcher.Match(node); matches {
					pod.created = append(pod.created, candidate{node: node, target: Target{Creator: o.creator, Machine: o.machine, Unknown: asked.uncertain}})
				}
			}
		}
	}
}

func (e *Engine) offers(w wish, asked ask) []offer {
	var offers []offer
	classes := w.values(ClassLabel)
	for _, name := range classes {
		offers = append(offers, e.classOffers(name, w, asked)...)
	}
	if classes != nil {
		return offers
	}
	named := e.namedMachines(w)
	if gke := e.cluster.GKE; gke != nil && gke.DefaultComputeClass && named == nil {
		if e.computeClass("default") != nil || e.cluster.Reads.Failed(inventory.ComputeClasses) {
			return e.classOffers("default", w, asked)
		}
	}
	switch {
	case !e.autoProvisions():
		return nil
	case e.admission.autopilot && named == nil:
		return []offer{{}}
	case e.admission.autopilot:
		return offersOf(offer{creator: "Autopilot"}, named...)
	case named == nil:
		named = []table.Machine{e.defaultMachine(w, asked)}
	}
	return offersOf(offer{creator: AutoProvisioner}, named...)
}

// sized gives each offer of a series the machine types that the wish lists. They choose no series, so it may be left with none.
func sized(offers []offer, w wish) []offer {
	types := w.values(corev1.LabelInstanceTypeStable)
	if types == nil {
		return offers
	}
	var kept []offer
	for _, o := range offers {
		if o.machine.Type == "" || o.machine.Shape() != "" {
			kept = append(kept, o)
			continue
		}
		series := o.machine.Series()
		for _, name := range types {
			if o.machine.Type = strings.ToLower(name); o.machine.Series() == series {
				kept = append(kept, o)
			}
		}
	}
	return kept
}

// namedMachines returns the machines that a wish asks for by family, accelerator or architecture.
// GKE's autoscaler takes a family only from a single value, and passes over a list.
func (e *Engine) namedMachines(w wish) []table.Machine {
	if families := w.values(FamilyLabel); len(families) == 1 {
		return []table.Machine{{Type: strings.ToLower(families[0]), GPU: w.values(gpuLabel) != nil}}
	}
	var machines []table.Machine
	for _, model := range w.values(gpuLabel, tpuLabel) {
		machine, _ := e.Table.MachineFor(model)
		machines = append(machines, machine)
	}
	if machines == nil && w.wantsArm() {
		return series("c4a")
	}
	return machines
}

// defaultMachine returns the series that GKE picks when nothing names one.
func (e *Engine) defaultMachine(w wish, asked ask) table.Machine {
	excluded := slices.ContainsFunc(w, func(condition corev1.NodeSelectorRequirement) bool {
		return condition.Key == FamilyLabel && condition.Operator == corev1.NodeSelectorOpNotIn && slices.Contains(condition.Values, "e2") ||
			strings.Contains(condition.Key, "min-cpu-platform") || strings.Contains(condition.Key, "reservation") ||
			strings.Contains(condition.Key, "local-ssd") || strings.Contains(condition.Key, "confidential")
	})
	if excluded || e.roomOf(largestDefault).fits(asked.requests) != table.Yes {
		return table.Machine{}
	}
	return DefaultMachine(e.cluster.GKE)
}

// DefaultMachine returns the series that GKE creates in a cluster for a pod that asks for nothing. The cluster may be nil.
func DefaultMachine(gke *inventory.GKE) table.Machine {
	switch {
	case gke != nil && gke.Confidential == "TDX":
		return table.Machine{Type: "c3"}
	case gke != nil && gke.Confidential != "":
		return table.Machine{Type: "n2d", SEV: true}
	}
	return table.Machine{Type: largestDefault.Series()}
}

// offeredLabels adds what GKE grants on request: its own labels, and a user's label that the pod also tolerates.
func (e *Engine) offeredLabels(o offer, w wish, asked ask) map[string]string {
	labels := e.machineLabels(o.machine, e.version())
	maps.Copy(labels, o.labels)
	for _, condition := range w {
		_, set := labels[condition.Key]
		separated := slices.ContainsFunc(asked.tolerations, func(t corev1.Toleration) bool { return t.Key == condition.Key })
		granted := separated || OwnedByGKE(condition.Key) && !strings.HasPrefix(condition.Key, DiskTypeLabelPrefix)
		switch {
		case set || !granted:
		case condition.Operator == corev1.NodeSelectorOpExists:
			labels[condition.Key] = "true"
		case condition.Operator == corev1.NodeSelectorOpIn && len(condition.Values) > 0:
			labels[condition.Key] = condition.Values[0]
		}
	}
	return labels
}

func (e *Engine) zonesOf(o offer) []string {
	gke := e.cluster.GKE
	switch {
	case len(o.zones) > 0:
		return o.zones
	case gke != nil && gke.AutoProvisioning != nil && len(gke.AutoProvisioning.Zones) > 0:
		return gke.AutoProvisioning.Zones
	case gke != nil:
		return gke.Zones
	}
	var zones []string
	for _, pool := range e.pools {
		zones = append(zones, pool.Zones...)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

func (e *Engine) version() string {
	if e.cluster.GKE == nil {
		return ""
	}
	return e.cluster.GKE.Version
}

func (w wish) wantsArm() bool {
	return slices.Equal(w.values(corev1.LabelArchStable), []string{"arm64"})
}

func series(names ...string) []table.Machine {
	machines := make([]table.Machine, len(names))
	for i, name := range names {
		machines[i].Type = name
	}
	return machines
}

func offersOf(like offer, machines ...table.Machine) []offer {
	offers := make([]offer, len(machines))
	for i, machine := range machines {
		offers[i] = like
		offers[i].machine = machine
	}
	return offers
}
