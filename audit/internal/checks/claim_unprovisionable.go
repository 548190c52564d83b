package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var claimUnprovisionable = &Check{
	ID: "claim-unprovisionable", Group: disks, Title: "A claim asks for a disk that cannot be made",
	Doc: "A claim with no volume names a missing class, has a selector, clones a larger disk or one of another type, or asks for a size " +
		"or access mode that its disk type lacks. Or its class sets more IOPS or throughput than that size takes, or makes regional " +
		"disks in one zone, or the disk driver is off. It passes if a free volume would serve it.",
	Severity: "high",
	Requires: sources{inventory.Claims, inventory.StorageClasses},
	Uses:     slices.Concat(sources{inventory.Nodes, inventory.Volumes, inventory.CSINodes, inventory.Disks}, placementUses),
	Predicts: true, Breaks: true,
	Objects: findUnprovisionable,
}

// request is a claim without a volume, and its class.
type request struct {
	linked.Request
	class linked.Class
}

// obstacles are the reasons why a class that exists makes no disk, in the order in which a claim meets them.
// Each returns "" when it does not apply.
var obstacles = []func(*ObjectPass, request) (string, []result.Fix){
	driverOff, hasSelector, badSize, badMode, oneZone, badClone, smallClone, tooManyIOPS, tooMuchThroughput,
}

func findUnprovisionable(p *ObjectPass) {
	model := p.Model()
	// The claims come first. A template has nothing to add to a finding about a claim of the same workload.
	told := map[*record.Workload]bool{}
	for _, each := range model.Requests {
		r, user := request{each, p.Class(each.Class)}, model.UserOf(each.Volume)
		if r.Spec.VolumeName != "" || r.Template != "" && told[user] {
			continue
		}
		f := aboutVolume(r.Volume, user)
		cause, fixes := obstacleOf(p, r, f)
		if cause == "" {
			continue
		}
		told[user] = told[user] || r.Template == ""
		f.Severity, f.BrokenNow, f.Evidence, f.Fixes = result.High, user != nil && r.Template == "", typeEvidence(r.Volume), fixes
		f.Summary = fmt.Sprintf("Claim %s/%s cannot be provisioned: %s.", r.Namespace, r.Name, cause)
		if r.Template != "" {
			f.Summary = fmt.Sprintf("Claim %s of %s cannot be provisioned: %s.", r.Template, called(user), cause)
		}
		p.reportAbout(r.Volume, f)
		for _, number := range r.Users() {
			if other := model.Storage.Workloads[number]; other != user {
				f.Workload, f.Owner = other.String(), other.Owner.String()
				p.reportAbout(r.Volume, f)
			}
		}
	}
}

func obstacleOf(p *ObjectPass, r request, subject result.Finding) (string, []result.Fix) {
	// Both of these reason from a volume that is not there.
	if (r.class.StorageClass == nil || r.Spec.Selector != nil) &&
		(!p.Reads.Whole(inventory.StorageClasses) || !p.Reads.Whole(inventory.Volumes)) {
		p.keepOpen(subject)
		return "", nil
	}
	if r.class.StorageClass == nil {
		return noClass(p, r)
	}
	if !r.class.MakesDisks() || p.HasFreeVolume(r.Request, true) {
		return "", nil
	}
	for _, obstacle := range obstacles {
		if cause, fixes := obstacle(p, r); cause != "" {
			return cause, fixes
		}
	}
	if _, known := p.Table.DiskTypes[r.Disk.Type]; !known && r.Disk.Type != "" {
		p.unknown(subject, "the table lacks the disk type that the claim's class names", "Check the spelling of the class's type parameter.")
	}
	return "", nil
}

// noClass leaves alone a claim that asks for no class on purpose, and a template, whose claims an admission policy may give one.
func noClass(p *ObjectPass, r request) (string, []result.Fix) {
	if p.HasFreeVolume(r.Request, false) {
		return "", nil
	}
	name, cause := r.Class, fmt.Sprintf("its StorageClass %s does not exist", r.Class)
	if name == "" {
		claim := p.Claim(r.Namespace, r.Name)
		if r.Template != "" || r.Spec.StorageClassName != nil || claim.CreationTimestamp.IsZero() || p.fresh(claim.CreationTimestamp.Time) {
			return "", nil
		}
		name, cause = "balanced", "it names no StorageClass, and the cluster has no default one"
	}
	if slices.Contains(r.Modes, corev1.ReadWriteMany) {
		return cause, []result.Fix{filestore(p, r, "Use a Filestore class, which many nodes can write to")}
	}
	diskType := diskTypeInReach(p, r.Volume)
	create := result.Fix{
		Title:    fmt.Sprintf("Create StorageClass %s, for %s disks", name, diskType),
		Commands: []string{p.NewClass(name, map[string]string{"type": diskType})}, Setup: 1,
	}
	if r.Class == "" {
		create = p.AskAgain(create.Title+", and ask for it", r.Volume, fix.ClaimChange{Class: name}, create.Commands...)
	}
	if other := p.Class(p.DefaultClass()); other.MakesDisks() && slices.Contains(other.Types, diskType) {
		return cause, []result.Fix{create, p.AskAgain("Ask for the default class, "+other.Name, r.Volume, fix.ClaimChange{Class: other.Name})}
	}
	return cause, []result.Fix{create}
}

// diskTypeInReach picks Hyperdisk only where no machine that the volume's users can land on attaches a Persistent Disk.
func diskTypeInReach(p *ObjectPass, volume *record.Volume) string {
	diskType := "pd-balanced"
	for _, use := range volume.Uses {
		for _, target := range p.Model().Storage.Reaches[use.Reach].Targets {
			if p.Table.Attach(table.Disk{Type: "pd-balanced"}, target.Machine).Answer != table.No {
				return "pd-balanced"
			}
			diskType = "hyperdisk-balanced"
		}
	}
	return diskType
}

// driverOff holds for an in-tree class too, whose volumes go through the same driver.
func driverOff(p *ObjectPass, _ request) (string, []result.Fix) {
	if p.GKE == nil || !p.GKE.DiskDriverOff || slices.ContainsFunc(p.CSINodes, hasDriver) {
		return "", nil
	}
	return "the Compute Engine persistent disk CSI driver is switched off, and no node runs one",
		[]result.Fix{{Title: "Switch the driver's add-on on", Commands: []string{p.EnableAddOn("GcePersistentDiskCsiDriver")}}}
}

func hasSelector(p *ObjectPass, r request) (string, []result.Fix) {
	if r.Spec.Selector == nil {
		return "", nil
	}
	if volume := p.FreeInOtherClass(r.Request); volume != "" {
		return fmt.Sprintf("its selector matches the free volume %s, but that is not of its class %s", volume, r.Class), []result.Fix{{
			Title:    fmt.Sprintf("Give volume %s the claim's class, so that they bind", volume),
			Commands: []string{p.Patch("", "pv", volume, fmt.Appendf(nil, `{"spec":{"storageClassName":%s}}`, shell.JSON(r.Class)))},
		}}
	}
	return "no free volume matches its selector, and the driver makes none for a claim that has one",
		[]result.Fix{p.AskAgain("Drop the selector, if a new, empty disk is what it should get", r.Volume,
			fix.ClaimChange{Selector: json.RawMessage("null")})}
}

func badSize(p *ObjectPass, r request) (string, []result.Fix) {
	facts, known := p.Table.DiskTypes[r.Disk.Type]
	switch least := p.Table.LeastGiB(r.Disk); {
	case !known || r.SizeGiB == 0:
	case r.SizeGiB < least:
		return fmt.Sprintf("it asks for at most %d GiB, and %s starts at %d GiB", r.SizeGiB, r.Disk, least),
			[]result.Fix{p.AskAgain(fmt.Sprintf("Ask for %d GiB", least), r.Volume, fix.Sized(least))}
	case r.SizeGiB > facts.MaxGiB:
		return fmt.Sprintf("it asks for %d GiB, and %s ends at %d GiB", r.SizeGiB, r.Disk, facts.MaxGiB),
			[]result.Fix{p.AskAgain(fmt.Sprintf("Ask for %d GiB, and put the rest on further claims", facts.MaxGiB), r.Volume,
				fix.Sized(facts.MaxGiB))}
	}
	return "", nil
}

func badMode(p *ObjectPass, r request) (string, []result.Fix) {
	facts, known := p.Table.DiskTypes[r.Disk.Type]
	once := func() result.Fix {
		change := fix.ClaimChange{Modes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}
		return p.AskAgain("Ask for ReadWriteOnce, if one node at a time is enough", r.Volume, change)
	}
	switch writeMany := slices.Contains(r.Modes, corev1.ReadWriteMany); {
	case writeMany && !r.Block:
		return "it asks for ReadWriteMany, and a disk's file system can be written from only one node",
			[]result.Fix{once(), filestore(p, r, "Use a Filestore class, which many nodes can write to")}
	case writeMany && facts.SingleWriter:
		return fmt.Sprintf("it asks for ReadWriteMany, and %s has one writer", r.Disk),
			[]result.Fix{once(), otherType(p, r, "Use hyperdisk-balanced, which several nodes can write to as a block device",
				"hyperdisk-balanced")}
	case known && slices.Contains(r.Modes, corev1.ReadOnlyMany) && !facts.ReadOnlyMany:
		return fmt.Sprintf("it asks for ReadOnlyMany, which %s lacks", r.Disk),
			[]result.Fix{once(), otherType(p, r, "Use hyperdisk-ml, which many nodes can read", "hyperdisk-ml")}
	}
	return "", nil
}

// oneZone spares Autopilot, whose driver falls back on the region's other zones.
func oneZone(p *ObjectPass, r request) (string, []result.Fix) {
	if !r.class.Regional() || len(r.class.Types) > 1 {
		return "", nil
	}
	zones, where := sets.List(r.class.Zones()), "its class allows"
	if r.class.Zones() == nil && p.GKE != nil && !p.GKE.Autopilot {
		zones, where = p.Model().PossibleZones(), "the cluster has nodes in"
	}
	if len(zones) != 1 {
		return "", nil
	}
	zonal := strings.TrimSuffix(r.Disk.Type, "-high-availability")
	return fmt.Sprintf("a regional disk needs two zones, and %s only %s", where, zones[0]),
		[]result.Fix{otherType(p, r, "Ask for a zonal disk, unless the cluster and the class are to get a second zone", zonal)}
}

// cloneSource returns the disk that a claim clones, or nil. A snapshot can be restored as any type.
func cloneSource(p *ObjectPass, namespace string, spec *corev1.PersistentVolumeClaimSpec) *linked.PV {
	if ref := spec.DataSourceRef; ref != nil && ref.Kind == "PersistentVolumeClaim" && ref.Namespace == nil {
		return p.PVOf(p.Claim(namespace, ref.Name))
	}
	if ref := spec.DataSource; ref != nil && ref.Kind == "PersistentVolumeClaim" {
		return p.PVOf(p.Claim(namespace, ref.Name))
	}
	return nil
}

func badClone(p *ObjectPass, r request) (string, []result.Fix) {
	source := cloneSource(p, r.Namespace, r.Spec)
	if source == nil || source.Type.Type == "" || slices.Contains(r.class.Types, source.Type.Type) {
		return "", nil
	}
	fixes := []result.Fix{p.FromSnapshot(r.Volume, source.Claim.Name)}
	if !refusedInReach(p, r.Volume, source.Type) {
		fixes = append(fixes, otherType(p, r, "Or clone it as "+source.Type.Type, source.Type.Type))
	}
	return fmt.Sprintf("it clones the %s volume %s into %s, and a clone keeps its source's type",
		source.Type.Type, source.Claim.Name, strings.Join(r.class.Types, " or ")), fixes
}

// refusedInReach reports whether a volume's users can land on a machine that does not attach a kind of disk.
func refusedInReach(p *ObjectPass, volume *record.Volume, disk table.Disk) bool {
	return slices.ContainsFunc(volume.Uses, func(use record.Use) bool {
		return slices.ContainsFunc(p.Model().Storage.Reaches[use.Reach].Targets,
			func(target *placement.Target) bool { return p.Table.Attach(disk, target.Machine).Answer == table.No })
	})
}

// smallClone compares the two requests, as the provisioner does.
func smallClone(p *ObjectPass, r request) (string, []result.Fix) {
	source := cloneSource(p, r.Namespace, r.Spec)
	if source == nil || r.SizeGiB == 0 {
		return "", nil
	}
	size := source.Claim.Spec.Resources.Requests.Storage()
	if r.Spec.Resources.Requests.Storage().Cmp(*size) >= 0 {
		return "", nil
	}
	gib := storage.WholeGiB(size)
	return fmt.Sprintf("it clones %s, and asks for less than that claim's %s", source.Claim.Name, size),
		[]result.Fix{p.AskAgain(fmt.Sprintf("Ask for %d GiB", gib), r.Volume, fix.Sized(gib))}
}

// tooManyIOPS spares a claim with a VolumeAttributesClass, which overrides its class's figure.
func tooManyIOPS(p *ObjectPass, r request) (string, []result.Fix) {
	mostAt := func(gib int64) int64 {
		_, most := table.Range(r.Disk.Type, gib, r.class.IOPS)
		return most.IOPS
	}
	most := mostAt(r.SizeGiB)
	if most == 0 || r.class.IOPS <= most || ptr.Deref(r.Spec.VolumeAttributesClassName, "") != "" {
		return "", nil
	}
	fixes := []result.Fix{otherType(p, r, "Use a class that leaves the IOPS to the disk's size", r.Disk.Type)}
	if enough := (r.class.IOPS + mostAt(1) - 1) / mostAt(1); mostAt(enough) >= r.class.IOPS {
		fixes = append(fixes, p.AskAgain(fmt.Sprintf("Ask for %d GiB", enough), r.Volume, fix.Sized(enough)))
	}
	return fmt.Sprintf("its class fixes %d IOPS, and %d GiB of %s take at most %d", r.class.IOPS, r.SizeGiB, r.Disk, most), fixes
}

// tooMuchThroughput goes by the class's IOPS, or by the most that the size takes.
func tooMuchThroughput(p *ObjectPass, r request) (string, []result.Fix) {
	_, most := table.Range(r.Disk.Type, r.SizeGiB, cmp.Or(r.class.IOPS, math.MaxInt32))
	if most.ThroughputMiB == 0 || r.class.ThroughputMiB <= most.ThroughputMiB || ptr.Deref(r.Spec.VolumeAttributesClassName, "") != "" {
		return "", nil
	}
	return fmt.Sprintf("its class fixes %d MiB/s, and such a %s disk of %d GiB takes at most %d", r.class.ThroughputMiB, r.Disk, r.SizeGiB,
		most.ThroughputMiB), []result.Fix{otherType(p, r, "Use a class that leaves the throughput to the disk's size", r.Disk.Type)}
}

// otherType asks for a class that makes plain zonal disks of a type, under the same key, and creates it if there is none.
func otherType(p *ObjectPass, r request, title, diskType string) result.Fix {
	parameters := map[string]string{"type": diskType}
	if r.class.KMSKey != "" {
		parameters["disk-encryption-kms-key"] = r.class.KMSKey
	}
	for _, class := range p.StorageClasses {
		if class.Provisioner == inventory.CSIDriver && len(class.AllowedTopologies) == 0 && maps.Equal(class.Parameters, parameters) {
			return p.AskAgain(title, r.Volume, fix.ClaimChange{Class: class.Name})
		}
	}
	name := diskType
	for p.Class(name).StorageClass != nil {
		name += "-plain"
	}
	return p.AskAgain(title, r.Volume, fix.ClaimChange{Class: name}, p.NewClass(name, parameters))
}

func filestore(p *ObjectPass, r request, title string) result.Fix {
	const class = "standard-rwx"
	var first []string
	if p.Class(class).StorageClass == nil {
		first = append(first, p.EnableAddOn("GcpFilestoreCsiDriver"))
	}
	share := p.AskAgain(title, r.Volume, fix.ClaimChange{Class: class}, first...)
	share.Notes = append(share.Notes, "A Filestore instance has a least size of its own, and costs far more than a small disk.")
	return share
}
