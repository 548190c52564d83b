package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var volumeStranded = &Check{
	ID: "volume-stranded", Group: disks, Title: "No node can run a pod together with its volumes",
	Doc: "No node can run a pod together with its volumes: a disk is in a zone where the pod cannot run, its disks are in two zones, a " +
		"local volume's node is gone, or the nodes lack a disk-type label. It is an outage once a pod has been unschedulable for 10 " +
		"minutes. Until then it is unknown if an empty pool that cannot grow would match, GKE may create pools, or pools are known only " +
		"from Nodes. It is also raised when the scheduler has blamed a volume for that long, and its zone still has no schedulable " +
		"node.",
	Severity: "high",
	Requires: placementNeeds, Uses: append(sources{inventory.Disks}, placementUses...),
	Predicts: true, Breaks: true,
	Objects: findStranded,
}

// stranding is a pod with nowhere to run.
type stranding struct {
	*ObjectPass
	pod  *storage.Pod
	user *record.Workload
	// stuck holds today's pods that wait for a node.
	stuck []record.Wait
	// pools and serves keep what was worked out for other pods of the cluster.
	pools  map[poolsKey][]result.Fix
	serves map[servesKey]bool
}

func findStranded(p *ObjectPass) {
	type use struct {
		*record.Volume
		*record.Workload
	}
	// told holds the uses that have a finding, and whether that is an outage.
	model, told := p.Model(), map[use]bool{}
	pools, serves := map[poolsKey][]result.Fix{}, map[servesKey]bool{}
	for i := range model.Pods {
		pod := &model.Pods[i]
		if len(pod.Reach.Targets) > 0 && !pod.NoNode {
			continue
		}
		s := stranding{ObjectPass: p, pod: pod, user: model.Record(pod.Workload), pools: pools, serves: serves}
		broken := len(pod.Unschedulable) > 0
		for _, waiting := range pod.Pending {
			wait := record.Wait{Pod: waiting.Name}
			if owner := metav1.GetControllerOfNoCopy(waiting); owner != nil && s.user.Kind == "CronJob" {
				wait.Job = owner.Name
			}
			s.stuck = append(s.stuck, wait)
		}
		var cause string
		var fixes []result.Fix
		for _, volume := range s.volumes() {
			f := aboutVolume(volume, s.user)
			// A claim that has no disk yet strands its pod only if its class rules out every pool.
			if !pod.Stranded && !pod.NoNode || volume.Future && !pod.FitsWithoutVolumes {
				p.keepOpen(f)
				continue
			}
			if outage, ok := told[use{volume, s.user}]; ok && (outage || !broken) {
				continue
			}
			if cause == "" {
				cause, fixes = s.explain()
			}
			told[use{volume, s.user}] = broken
			f.Severity, f.BrokenNow, f.Fixes = result.High, broken, fixes
			f.Summary = fmt.Sprintf("%s has nowhere to run with its %s: %s.", called(s.user), described(volume), cause)
			f.Evidence = s.evidence(volume)
			if class := p.Class(volume.Class); class.MakesDisks() && class.BindsEarly() && volume.PV != "" && s.zoneIsToBlame() {
				f.Evidence = append(f.Evidence,
					fmt.Sprintf("StorageClass %s has binding mode Immediate, so it picks a zone without looking at the pod.", class.Name))
				f.Fixes = append(slices.Clip(f.Fixes), p.BindLate(class.Name))
			}
			p.reportAbout(volume, f)
		}
	}
}

// volumes returns the subjects: the pod's disks, and a local volume whose node is gone.
func (s stranding) volumes() []*record.Volume {
	if s.pod.Conflict.Local == nil {
		return s.pod.Disks
	}
	return append(slices.Clip(s.pod.Disks), s.local())
}

func (s stranding) local() *record.Volume {
	claim := s.pod.Conflict.Local
	return &record.Volume{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, PV: claim.Spec.VolumeName}
}

func (s stranding) zoneIsToBlame() bool {
	return s.pod.Conflict.SplitZones || s.pod.AsksForOtherZone() || s.pod.Conflict == storage.Conflict{} && s.pod.FitsWithoutVolumes
}

func (s stranding) evidence(volume *record.Volume) []string {
	var lines []string
	if len(volume.Zones) > 0 {
		lines = append(lines, "The disk is in "+words.List(volume.Zones)+".")
	}
	if len(s.pod.Unschedulable) > 0 {
		lines = append(lines, fmt.Sprintf("Pod %s has been unschedulable for over 10 minutes.", s.pod.Unschedulable[0].Name))
	}
	return lines
}

// explain gives the cause, and only the fixes that would end it.
func (s stranding) explain() (string, []result.Fix) {
	var cause string
	var fixes []result.Fix
	switch conflict := s.pod.Conflict; {
	case conflict.Local != nil:
		madeAgain := s.pod.Workload.StatefulSet != nil && !s.pod.Workload.Mounts(conflict.Local.Name) || s.user.Owner.Controlled()
		return fmt.Sprintf("local volume %s is on node %s, which is gone", conflict.Local.Name, conflict.GoneNode),
			[]result.Fix{s.ReplaceLocal(s.local(), conflict.GoneNode, madeAgain, s.stuck)}
	case conflict.WrongAffinity != nil:
		volume := conflict.WrongAffinity
		return fmt.Sprintf("the node affinity of %s rules out the zone that its disk is in", volume.Name), []result.Fix{s.CorrectAffinity(volume)}
	case conflict.OtherRegion != nil:
		cause = fmt.Sprintf("%s is in another region, and the cluster has nodes only in %s",
			cmp.Or(conflict.OtherRegion.Template, conflict.OtherRegion.Name), s.Region())
	case conflict.SplitZones:
		cause = "its volumes are in different zones, and a node is in only one"
	case s.pod.NoNode:
		cause, fixes = s.noNode()
	default:
		if cause, fixes = s.lacksDiskLabel(); cause == "" {
			cause, fixes = s.noPool(), s.poolFixes()
		}
	}
	if fixes = append(slices.Clip(fixes), s.otherDisks()...); len(fixes) == 0 {
		fixes = []result.Fix{{
			Title: "Change what it asks for, so that one node can have it and all its volumes",
			Notes: []string{"No pool of a common machine type would take it as it is, so no command is given."},
		}}
	}
	if s.user.Kind == workload.HubKind {
		fixes[0].Notes = append(slices.Clip(fixes[0].Notes),
			"The chart's singleuser.nodeSelector and singleuser.extraNodeAffinity decide where notebooks run, "+
				"and singleuser.storage.dynamic.storageClass where new users' disks are made.")
	}
	return cause, fixes
}

func (s stranding) noPool() string {
	if s.pod.AsksForOtherZone() {
		return fmt.Sprintf("it needs a node in %s, and its own selector or affinity asks for %s",
			strings.Join(s.zones(), " or "), strings.Join(sets.List(placement.ZonesOfPod(s.pod.Spec())), " or "))
	}
	if !s.pod.FitsWithoutVolumes {
		return "its node selector, affinity, tolerations or requests rule out every pool"
	}
	model := s.Model()
	needed, open := placement.ZonesOf(s.pod.Constraints()...), model.ZonesInReach(s.pod.Placed(), nil, model.PossibleZones())
	if needed != nil && !needed.HasAny(open...) {
		return fmt.Sprintf("it needs a node in %s, and matches pools only in %s", strings.Join(sets.List(needed), " or "), words.List(open))
	}
	return "the node affinity of its volumes rules out every pool that it matches"
}

// lacksDiskLabel is for nodes that could attach the disk, and do not say so.
func (s stranding) lacksDiskLabel() (string, []result.Fix) {
	relaxed, diskTypes := placement.WithoutDiskLabels(s.pod.Constraints())
	if len(diskTypes) == 0 {
		return "", nil
	}
	var labels, commands []string
	for _, target := range s.Model().Engine.Reach(s.pod.Placed(), relaxed).Targets {
		var own []string
		for _, diskType := range distinct(slices.Clone(diskTypes)) {
			if s.Table.Labelled(diskType, target.Machine) {
				own = append(own, placement.DiskTypeLabelPrefix+diskType+"=true")
			}
		}
		if len(own) == 0 || !s.attaches(target.Machine) {
			continue
		}
		if labels = append(labels, own...); target.Node != "" {
			commands = append(commands, s.Kubectl("", append([]string{"label", "--overwrite", "node", shell.Name(target.Node)}, own...)...))
		} else if target.Pool != "" {
			commands = append(commands, shell.Gcloud("container", "clusters", "upgrade", shell.Name(s.Key.Name), "--node-pool="+target.Pool,
				"--location="+s.Key.Location, "--project="+s.Key.Project))
		}
	}
	if len(commands) == 0 {
		return "", nil
	}
	return "the nodes that it can run on lack the label " + strings.Join(distinct(labels), " or "), []result.Fix{{
		Title: "Give those nodes the disk-type label",
		Notes: []string{
			"GKE labels a pool's nodes from version " + placement.DiskTopologySince + ", and an upgrade replaces them.",
			"For nodes outside a pool, add the label to whatever creates them too, such as Karpenter's NodePool.",
		},
		Commands: commands[:min(len(commands), mostSharers)],
	}}
}

// otherDisks brings the volumes to one zone in which the pod can run, where the fewest GiB must be copied.
// Only a disk that nothing else uses is copied.
func (s stranding) otherDisks() []result.Fix {
	model := s.Model()
	var best []*record.Volume
	var bestZone string
	var leastGiB int64
	for _, zone := range model.ZonesInReach(s.pod.Placed(), nil, model.PossibleZones()) {
		var moving []*record.Volume
		var gib int64
		for _, volume := range s.pod.Disks {
			if own := s.Class(volume.Class).Zones(); len(volume.Zones) > 0 && !slices.Contains(volume.Zones, zone) ||
				volume.Future && own != nil && !own.Has(zone) {
				moving, gib = append(moving, volume), gib+volume.SizeGiB
			}
		}
		reach := model.Engine.Reach(s.pod.Placed(), storage.InZone(nil, zone))
		usable := reach.Open || slices.ContainsFunc(reach.Targets, func(target *placement.Target) bool { return s.attaches(target.Machine) })
		if len(moving) > 0 && usable && !slices.ContainsFunc(moving, s.mustStay) && (best == nil || gib < leastGiB) {
			best, bestZone, leastGiB = moving, zone, gib
		}
	}
	var fixes []result.Fix
	var copies []*record.Volume
	for _, volume := range best {
		if !volume.Future {
			copies = append(copies, volume)
			continue
		}
		r := request{linked.Request{Volume: volume}, s.Class(volume.Class)}
		fixes = append(fixes, otherType(s.ObjectPass, r, "Ask for a class that makes the disk where the pod runs",
			cmp.Or(volume.Disk.Type, diskTypeInReach(s.ObjectPass, volume))))
	}
	if len(copies) > 0 {
		fixes = append(fixes, s.CopyToZone(copies, bestZone))
	}
	return fixes
}

func (s stranding) mustStay(volume *record.Volume) bool {
	if volume.Future {
		return false
	}
	shared := slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		return !use.Stranded && (!s.pod.NoNode || len(volume.Uses) > 1)
	})
	return shared || volume.PV == "" || len(volume.AttachedTo) > 0 || volume.Ref.Regional || !linked.Located(volume.Ref) ||
		volume.Disk.Type == ""
}
