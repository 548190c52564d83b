package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// poolsKey is the same for the stranded pods that the same pool would help.
type poolsKey struct {
	pod     *placement.Pod
	volumes string
}

// attaches reports whether a machine attaches all the pod's disks whose type is known.
func (s stranding) attaches(machine table.Machine) bool {
	return !slices.ContainsFunc(s.pod.Disks, func(volume *record.Volume) bool {
		return volume.Disk.Type != "" && !slices.Contains(volume.AttachedTo, machine) && s.Table.Attach(volume.Disk, machine).Answer != table.Yes
	})
}

// poolFixes offers a pool only after trying the pod on it.
func (s stranding) poolFixes() []result.Fix {
	key := poolsKey{s.pod.Placed(), fmt.Sprint(s.pod.Constraints())}
	for _, volume := range s.pod.Disks {
		key.volumes += " " + volume.Disk.String()
	}
	fixes, ok := s.pools[key]
	// What a change takes away need not be created again.
	if !ok && s.GKE != nil && !s.GKE.Autopilot && s.moveData() == nil {
		for _, least := range []func() []result.Fix{s.parkedPool, s.widerPool, s.newPool} {
			if fixes = least(); fixes != nil {
				break
			}
		}
		s.pools[key] = fixes
	}
	return slices.Concat(fixes, s.otherPool(), s.moveData())
}

// moveData is for a change of pools whose new machines refuse the pod's disks. Another pool only puts that off.
func (s stranding) moveData() []result.Fix {
	hasData := slices.ContainsFunc(s.pod.Disks, func(volume *record.Volume) bool { return volume.PV != "" })
	for _, config := range s.NewPools {
		if machine := s.pool(config.Name).Machine; hasData && !s.attaches(machine) {
			subject := []string{"--workload", s.user.Namespace + "/" + s.user.String()}
			if s.user.OneClaimEach() {
				subject = []string{"--claim", s.user.Namespace + "/" + s.pod.Disks[0].Name}
			}
			return []result.Fix{{
				Title:    fmt.Sprintf("Move its data to disks that %s attaches, and change its pin with it", strings.ToUpper(machine.Series())),
				Notes:    []string{"Keep the old pool until then, and add the new one beside it. The command prints a script to read and run."},
				Commands: []string{s.Fleetaudit("runbook", append(subject, "--to", machine.Series())...)},
			}}
		}
	}
	return nil
}

// zones returns where a node would have to be.
func (s stranding) zones() []string {
	if zones := placement.ZonesOf(s.pod.Constraints()...); zones != nil {
		return sets.List(zones)
	}
	return s.Zones()
}

func (s stranding) wouldTake(pool placement.Pool) bool {
	return s.attaches(pool.Machine) && s.Model().Engine.WouldTake(pool, s.user.Namespace, s.pod.Spec(), s.pod.Constraints())
}

// parkedPool gives a node to a pool that would take the pod, but has none and does not scale.
func (s stranding) parkedPool() []result.Fix {
	for _, pool := range s.Pools {
		if pool.Parked && s.wouldTake(*pool) {
			return []result.Fix{{
				Title:    fmt.Sprintf("Give pool %s a node: it matches, but has none and does not scale", pool.Name),
				Commands: []string{s.ResizePool(pool.Name, 1)},
			}}
		}
	}
	return nil
}

// noNode is for a pod that a pool could take, if it had an open node in the right zone.
func (s stranding) noNode() (string, []result.Fix) {
	where := strings.Join(s.zones(), " or ")
	if cordoned := s.pod.Cordoned; len(cordoned) > 0 {
		return "every node that it matches in " + where + " is cordoned", []result.Fix{{
			Title:    "Open node " + cordoned[0] + " again, unless it is being drained",
			Commands: []string{s.Kubectl("", "uncordon", shell.Name(cordoned[0]))},
		}}
	}
	cause := "it needs a node in " + where + ", and none that it matches has been added there"
	for _, target := range s.pod.Reach.Targets {
		if target.Pool == "" || target.Unknown || s.GKE == nil || s.GKE.Autopilot || !s.attaches(target.Machine) {
			continue
		}
		// The size holds for each zone, so a smaller one would take nodes away.
		most, inZone := 1, map[string]int{}
		for _, node := range s.pool(target.Pool).Nodes {
			inZone[placement.ZoneOf(node)]++
			most = max(most, inZone[placement.ZoneOf(node)])
		}
		return cause, []result.Fix{{
			Title: fmt.Sprintf("Give pool %s a node in %s", target.Pool, where),
			Notes: []string{"The size is for each of its zones, and is that of the fullest today. " +
				"If a quota or a lack of capacity stops the autoscaler, this fails too, and says so."},
			Commands: []string{s.ResizePool(target.Pool, most)},
		}}
	}
	return cause, nil
}

// widerPool gives a pool that the pod matches a node in the volume's zone.
func (s stranding) widerPool() []result.Fix {
	for _, target := range s.Model().Engine.Reach(s.pod.Placed(), nil).Targets {
		if target.Pool == "" {
			continue
		}
		pool := s.pool(target.Pool)
		for _, zone := range s.zones() {
			there := *pool
			if there.Zones = []string{zone}; !slices.Contains(pool.Zones, zone) && s.wouldTake(there) {
				return []result.Fix{{
					Title: fmt.Sprintf("Extend pool %s to %s", pool.Name, zone),
					Notes: []string{"Its nodes in the other zones stay. The new zone gets as many as each of them has."},
					Commands: []string{s.NodePools("update", pool.Name,
						"--node-locations="+strings.Join(append(slices.Clone(pool.Zones), zone), ","))},
				}}
			}
		}
	}
	return nil
}

func (s stranding) pool(name string) *placement.Pool {
	return s.Pools[slices.IndexFunc(s.Pools, func(pool *placement.Pool) bool { return pool.Name == name })]
}

// newPool tries common machine types, with the labels that the pod selects.
func (s stranding) newPool() []result.Fix {
	wanted := maps.Clone(s.pod.Spec().NodeSelector)
	if wanted == nil {
		wanted = map[string]string{}
	}
	if required := placement.Required(s.pod.Spec()); required != nil && len(required.NodeSelectorTerms) > 0 {
		for _, condition := range required.NodeSelectorTerms[0].MatchExpressions {
			if condition.Operator == corev1.NodeSelectorOpIn && len(condition.Values) > 0 {
				wanted[condition.Key] = condition.Values[0]
			}
		}
	}
	machines := []string{wanted[corev1.LabelInstanceTypeStable]}
	for _, series := range []string{wanted[placement.FamilyLabel], "n2", "n4"} {
		for _, vcpus := range []int{4, 8, 16, 32, 48} {
			machines = append(machines, fmt.Sprintf("%s-standard-%d", series, vcpus))
		}
	}
	name := wanted[placement.PoolLabel]
	maps.DeleteFunc(wanted, func(key, _ string) bool { return placement.OwnedByGKE(key) })
	for _, machineType := range machines {
		machine := table.Machine{Type: machineType}
		if _, known := s.Table.Row(machine); !known {
			continue
		}
		for _, zone := range s.zones() {
			config := inventory.Pool{
				Name: cmp.Or(name, machine.Series()+"-"+zone), Version: s.Version(), MachineType: machineType, Zones: []string{zone},
				Labels: wanted,
			}
			taken := slices.ContainsFunc(s.Pools, func(pool *placement.Pool) bool { return pool.Name == config.Name })
			if !taken && s.wouldTake(placement.Pool{Pool: config, Machine: machine}) {
				return []result.Fix{{
					Title: fmt.Sprintf("Add a pool that it matches, in %s", zone),
					Notes: []string{"The pool has no taint, so other pods can land on it too."},
					Commands: []string{s.NodePools("create", config.Name, "--machine-type="+machineType, "--node-locations="+zone,
						"--num-nodes=1",
						"--node-labels="+labels.Set(wanted).String())},
				}}
			}
		}
	}
	return nil
}

// otherPool finds a pool that only the pod's own selector and affinity keep it from.
func (s stranding) otherPool() []result.Fix {
	open := *s.pod.Spec()
	open.NodeSelector, open.Affinity = nil, nil
	model := s.Model()
	for _, target := range model.Engine.Reach(model.Engine.Pod(s.user.Namespace, &open, false), s.pod.Constraints()).Targets {
		if target.Pool != "" && !target.Unknown && s.attaches(target.Machine) && s.servesAll(target.Pool) {
			return []result.Fix{s.MoveToPool(s.user, target.Pool, s.stuck)}
		}
	}
	return nil
}

// servesAll reports whether a pool can attach every disk of the workload, in its zone.
func (s stranding) servesAll(name string) bool {
	key := servesKey{s.user, name}
	serves, ok := s.serves[key]
	if !ok {
		pool := s.pool(name)
		serves = !slices.ContainsFunc(s.user.Volumes, func(number int) bool {
			volume := s.Model().Storage.Volumes[number]
			return len(volume.Zones) > 0 && !sets.New(pool.Zones...).HasAny(volume.Zones...) ||
				s.Table.Attach(volume.Disk, pool.Machine).Answer == table.No
		})
		s.serves[key] = serves
	}
	return serves
}

type servesKey struct {
	user *record.Workload
	pool string
}
