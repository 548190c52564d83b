package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// ClassCreator and a class's name make the Creator of the nodes that the class asks for.
const ClassCreator = "ComputeClass "

var armPodFamily = series("e4a", "n4a", "c4a")

func (e *Engine) computeClass(name string) *inventory.ComputeClass {
	i, found := slices.BinarySearchFunc(e.cluster.ComputeClasses, name, func(class *inventory.ComputeClass, name string) int {
		return cmp.Compare(class.Name, name)
	})
	if !found {
		return nil
	}
	return e.cluster.ComputeClasses[i]
}

// builtInClasses are GKE's own, which take other selectors beside them.
var builtInClasses = []string{
	"Balanced", "Scale-Out", "Performance", "Accelerator", "autopilot", "autopilot-spot", "autopilot-arm", "autopilot-arm-spot",
}

// CustomClass returns the custom ComputeClass that a pod selects, by itself or through its namespace, or "".
func (e *Engine) CustomClass(namespace string, spec *corev1.PodSpec, daemon bool) string {
	name := e.admission.defaultClass(namespace, daemon)
	for _, w := range (ask{selector: spec.NodeSelector, required: Required(spec)}).wishes() {
		if own := w.values(ClassLabel); len(own) > 0 {
			name = own[0]
		}
	}
	if slices.Contains(builtInClasses, name) {
		return ""
	}
	return name
}

// ClassCreates reports whether GKE creates pools for the class.
func (e *Engine) ClassCreates(class *inventory.ComputeClass) bool {
	return e.admission.autopilot || class.Spec.Autopilot.Enabled ||
		class.Spec.NodePoolAutoCreation.Enabled && (e.autoProvisions() || !OlderThan(e.version(), classAloneSince))
}

func (e *Engine) classOffers(name string, w wish, asked ask) []offer {
	base := offer{creator: ClassCreator + name, labels: map[string]string{ClassLabel: name}}
	class := e.computeClass(name)
	if class == nil {
		return e.builtInOffers(base, name, w)
	}
	var offers []offer
	if e.ClassCreates(class) {
		for _, rule := range class.Spec.Priorities {
			o := base
			o.zones = rule.Location.Zones
			if len(o.zones) == 0 {
				o.zones = class.Spec.PriorityDefaults.Location.Zones
			}
			o.labels = maps.Clone(base.labels)
			maps.Copy(o.labels, class.Spec.NodePoolConfig.NodeLabels)
			maps.Copy(o.labels, rule.NodeLabels)
			o.taints = slices.Concat(class.Spec.NodePoolConfig.Taints, rule.Taints)
			machines, named := MachinesOf(rule, e.Table)
			if !named {
				machines = []table.Machine{e.fallbackMachine(class, w, asked)}
			}
			offers = append(offers, offersOf(o, machines...)...)
		}
	}
	anyway := class.Spec.WhenUnsatisfiable == "ScaleUpAnyway" || class.Spec.WhenUnsatisfiable == "" && OlderThan(e.version(), noScaleUpSince)
	switch {
	case e.ClassCreates(class) && (anyway || len(class.Spec.Priorities) == 0):
		offers = append(offers, offersOf(base, e.fallbackMachine(class, w, asked))...)
	case anyway && e.autoProvisions():
		offers = append(offers, base) // Whether the cluster's own auto-provisioning steps in is not documented.
	}
	return offers
}

// fallbackMachine is the series for a rule that names no hardware, and for ScaleUpAnyway.
func (e *Engine) fallbackMachine(class *inventory.ComputeClass, w wish, asked ask) table.Machine {
	if e.admission.autopilot || class.Spec.Autopilot.Enabled || e.namedMachines(w) != nil {
		return table.Machine{}
	}
	return e.defaultMachine(w, asked)
}

// MachinesOf returns the machines that a rule creates, and false when it leaves the choice to GKE's default.
// A machine without a type stands for a choice that is not documented.
func MachinesOf(rule inventory.Priority, t *table.Table) ([]table.Machine, bool) {
	switch {
	case len(rule.NodePools) > 0:
		return nil, true
	case rule.MachineType != "" || rule.MachineFamily != "":
		machine := table.Machine{Type: strings.ToLower(cmp.Or(rule.MachineType, rule.MachineFamily))}
		row, _ := t.Row(machine)
		machine.GPU = rule.GPU.Type != "" || row.BuiltIn == "gpu"
		return []table.Machine{machine}, true
	case rule.GPU.Type != "" || rule.TPU.Type != "":
		machine, _ := t.MachineFor(cmp.Or(rule.GPU.Type, rule.TPU.Type))
		return []table.Machine{machine}, true
	case rule.PodFamily == "general-purpose-arm":
		return armPodFamily, true
	case rule.PodFamily != "" || rule.Reservations != nil:
		return series(""), true
	}
	return nil, false
}

// builtInOffers covers the classes that GKE defines, and those that could not be read.
func (e *Engine) builtInOffers(base offer, name string, w wish) []offer {
	named := e.namedMachines(w)
	switch {
	case name == "autopilot-arm" || name == "autopilot-arm-spot":
		return offersOf(base, armPodFamily...)
	case name == "autopilot" || name == "autopilot-spot":
		return []offer{{}}
	case !e.admission.autopilot && e.cluster.Reads.Whole(inventory.ComputeClasses):
		return nil
	case !e.admission.autopilot:
	case name == "Balanced":
		return offersOf(base, series("n2", "n2d")...)
	case name == "Scale-Out" && w.wantsArm():
		return offersOf(base, series("t2a")...)
	case name == "Scale-Out":
		return offersOf(base, series("t2d")...)
	case (name == "Performance" || name == "Accelerator") && named != nil:
		return offersOf(base, named...)
	}
	return []offer{base}
}
