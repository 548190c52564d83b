package checks

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// TooManyDisks is the id of the check whose findings a plan counts as oversized pods.
const TooManyDisks = "too-many-disks"

var tooManyDisks = &Check{
	ID: TooManyDisks, Group: disks, Title: "A pod mounts more disks than its machines attach",
	Doc: "A pod mounts more disks, with the boot disk, than any machine that it can land on attaches. It passes if such a machine has " +
		"them all attached today.",
	Severity: "high",
	Requires: placementNeeds, Uses: append(sources{inventory.Disks}, placementUses...),
	Predicts: true, Breaks: true,
	Objects: findOversizedPods,
}

func findOversizedPods(p *ObjectPass) {
	bootTypes := map[string]string{}
	for _, pool := range p.Pools {
		bootTypes[pool.Name] = pool.BootDiskType
	}
	for _, pod := range p.Model().Pods {
		if len(pod.Disks) < 2 || pod.Reach.Open || pod.Reach.Parked || len(pod.Reach.Targets) == 0 {
			continue
		}
		if used, room, fits := bestFit(p, pod, bootTypes); !fits {
			w := storage.Describe(pod.Workload)
			f := aboutWorkload(w)
			f.Severity = result.High
			f.Summary = fmt.Sprintf("A pod of %s mounts %d disks, and %s can attach at most %d.", called(w), used, names(pod.Reach.Targets), room)
			f.Fixes = []result.Fix{{
				Title: fmt.Sprintf("Give it a machine type that attaches %d disks, or split its volumes over several pods", used),
				Notes: []string{"A machine with more vCPUs attaches more disks. Try one with: fleetaudit plan --to MACHINE_TYPE"},
			}}
			p.report(at(f, pod.Reach.Targets...))
		}
	}
}

// bestFit sets the pod's disks against the machine in its reach that takes the most.
func bestFit(p *ObjectPass, pod storage.Pod, bootTypes map[string]string) (used, room int, fits bool) {
	slots := storage.Slots{Disks: map[inventory.Ref]string{}}
	for i, volume := range pod.Disks {
		slots.Disks[inventory.Ref{Name: strconv.Itoa(i)}] = volume.Disk.Type
	}
	for _, target := range pod.Reach.Targets {
		attached := 0
		for _, volume := range pod.Disks {
			if slices.Contains(volume.AttachedTo, target.Machine) {
				attached++
			}
		}
		slots.BootType = bootTypes[target.Pool]
		counted, allowed, fits := slots.Room(p.Table, target.Machine)
		if fits || attached == len(pod.Disks) {
			return 0, 0, true
		}
		if allowed >= room {
			used, room = counted, allowed
		}
	}
	return used, room, false
}
