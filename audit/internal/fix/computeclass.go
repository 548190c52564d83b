package fix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	pins "github.com/fleetaudit/fleetaudit/internal/pin"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

type priority struct {
	MachineFamily string `json:"machineFamily,omitempty"`
	MachineType   string `json:"machineType,omitempty"`
}

// narrowerClass pins a workload that selects a custom ComputeClass. GKE refuses a machine family beside that,
// so it gets a copy of the class with fewer priorities. The copy is made from the live object, of which only part was read.
func (f *Fixer) narrowerClass(user int, pin migration.Pin, title string) result.Fix {
	w := f.cluster.Workloads[user]
	old, read := f.cluster.ComputeClasses[w.ComputeClass]
	name := shell.Suffixed(w.ComputeClass, strings.Join(slices.Concat(pin.Families, pin.Types), "-"))
	where := nodeChoice{selector: map[string]*string{placement.ClassLabel: &name}}
	if _, selected := w.NodeSelector[placement.ClassLabel]; !selected && w.Required != nil {
		narrower := []corev1.NodeSelectorRequirement{placement.In(placement.ClassLabel, name)}
		where = nodeChoice{required: pins.Narrow(w.Required, narrower, placement.ClassLabel)}
	}
	fix := f.place(w, title, where)
	fix.Patch = nil // Applied without the class, it would leave the workload nowhere to run.
	fix.Notes = append(fix.Notes, fmt.Sprintf("GKE refuses a machine family beside ComputeClass %s. So it gets a copy, %s, "+
		"with only the priorities for %s and whenUnsatisfiable: DoNotScaleUp.", w.ComputeClass, name, machines(pin)))

	patch := append([]operation{
		{"add", "/metadata", metav1.ObjectMeta{Name: name}}, {"add", "/spec/whenUnsatisfiable", "DoNotScaleUp"},
	}, keepPriorities(old.Priorities, pin)...)
	first := []string{strings.Join([]string{
		f.Kubectl("", "get", "computeclass", shell.Name(w.ComputeClass), "-o", "json"),
		"kubectl patch --local -f - --type json -o json -p " + shellescape.Quote(string(shell.JSON(patch))),
		f.Kubectl("", "create", "-f", "-"),
	}, " | ")}
	if read && !old.Creates {
		first = append(first, shell.Step("The class creates no pools, and a pool serves one class", f.poolForClass(user, name, pin)))
	}
	fix.Commands = append(first, fix.Commands...)
	return fix
}

// poolForClass returns the command that creates a pool for a ComputeClass, of a machine type that the cluster uses already.
func (f *Fixer) poolForClass(user int, class string, pin migration.Pin) string {
	const longestPoolName = 40
	machine := table.Machine{Type: slices.Concat(pin.Types, pin.Families)[0]}
	for _, pool := range f.cluster.Pools {
		if pin.Allows(pool.Machine) {
			machine = pool.Machine
		}
	}
	if machine.Shape() == "" {
		machine.Type += "-standard-4"
	}
	_, zones := f.disksOf(user)
	name, label := strings.Trim(class[max(0, len(class)-longestPoolName):], "-"), placement.ClassLabel+"="+class
	return f.createPool(name, machine, zones, "--node-labels="+label, "--node-taints="+label+":NoSchedule",
		"--enable-autoscaling", "--max-nodes=10")
}

// keepPriorities removes the rules for other machines. If no rule would be left, it writes new ones.
func keepPriorities(rules []table.Machine, pin migration.Pin) []operation {
	var removals []operation
	for i, machine := range slices.Backward(rules) {
		if !pin.Allows(machine) {
			removals = append(removals, operation{Op: "remove", Path: "/spec/priorities/" + strconv.Itoa(i)})
		}
	}
	if len(removals) < len(rules) {
		return removals
	}
	var priorities []priority
	for _, family := range pin.Families {
		priorities = append(priorities, priority{MachineFamily: family})
	}
	for _, machineType := range pin.Types {
		priorities = append(priorities, priority{MachineType: machineType})
	}
	return []operation{{"add", "/spec/priorities", priorities}}
}

// AddToClass returns the step that adds a pool to a priority that names others. It fails if they are no longer there.
func (s Writer) AddToClass(class string, rule int, named []string, pool string) result.Fix {
	path := fmt.Sprintf("/spec/priorities/%d/nodepools", rule)
	patch := []operation{{"test", path + "/0", named[0]}, {"add", path + "/-", pool}}
	return result.Fix{
		Title:    fmt.Sprintf("Add pool %s to ComputeClass %s", pool, class),
		Notes:    []string{"GKE scales up only the pools that the class names."},
		Commands: []string{s.Kubectl("", "patch", "computeclass", shell.Name(class), "--type", "json", "-p", string(shell.JSON(patch)))},
	}
}
