package linked

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Class is a StorageClass, with what it says of the Compute Engine disks that it makes.
type Class struct {
	*storagev1.StorageClass
	// Disk has no type when the class picks one for each volume.
	Disk    table.Disk
	Dynamic bool
	// Topology is set when its volumes keep to the nodes that are labelled for their type.
	Topology bool
	// Allowed holds where it makes disks, if not everywhere.
	Allowed []*corev1.NodeSelector
	// Types holds the disk types that it can make.
	Types []string
	// IOPS and ThroughputMiB are what it fixes for every disk, or 0.
	IOPS, ThroughputMiB int64
	KMSKey              string
}

// MakesDisks reports whether a provisioner makes Compute Engine disks.
func MakesDisks(provisioner string) bool {
	return provisioner == inventory.CSIDriver || provisioner == inventory.InTreeProvisioner
}

func parseClass(object *storagev1.StorageClass, t *table.Table, gkeVersion string) Class {
	parameters := map[string]string{}
	var key string
	for name, value := range object.Parameters {
		parameters[strings.ToLower(name)] = strings.ToLower(strings.TrimSpace(value))
		if strings.EqualFold(name, "disk-encryption-kms-key") {
			key = value
		}
	}
	c := Class{StorageClass: object, Disk: table.Disk{Type: cmp.Or(parameters["type"], "pd-standard")}, KMSKey: key}
	c.Disk.Regional = parameters["replication-type"] == "regional-pd" || t.DiskTypes[c.Disk.Type].AlwaysRegional
	c.IOPS, _ = strconv.ParseInt(parameters["provisioned-iops-on-create"], 10, 64) // A bad value is the driver's to report.
	if mib, ok := strings.CutSuffix(parameters["provisioned-throughput-on-create"], "mi"); ok {
		c.ThroughputMiB, _ = strconv.ParseInt(mib, 10, 64)
	}
	if c.Types = []string{c.Disk.Type}; c.Disk.Type == "dynamic" {
		c.Types = []string{cmp.Or(parameters["pd-type"], "pd-balanced"), cmp.Or(parameters["hyperdisk-type"], "hyperdisk-balanced")}
		c.Disk.Type, c.Dynamic = "", true
	}
	asked, _ := strconv.ParseBool(parameters["use-allowed-disk-topology"]) // The driver, too, ignores a bad value.
	c.Topology = asked && object.Provisioner == inventory.CSIDriver && !placement.OlderThan(gkeVersion, placement.DiskTopologySince)
	if allowed := placement.AllowedBy(object); allowed != nil {
		c.Allowed = append(c.Allowed, allowed)
	}
	// CSI migration turns these two parameters into allowed topologies.
	if zones := cmp.Or(parameters["zones"], parameters["zone"]); zones != "" && object.Provisioner == inventory.InTreeProvisioner {
		c.Allowed = append(c.Allowed, placement.Needs(placement.ZoneLabel, strings.Split(strings.ReplaceAll(zones, " ", ""), ",")...))
	}
	return c
}

// MakesDisks reports whether its volumes are Compute Engine disks.
func (c Class) MakesDisks() bool { return c.StorageClass != nil && MakesDisks(c.Provisioner) }

// Regional reports whether its disks are in two zones.
func (c Class) Regional() bool { return c.Disk.Regional }

// BindsEarly reports whether it makes a volume as soon as there is a claim, before any pod has a node.
func (c Class) BindsEarly() bool {
	return c.StorageClass != nil && ptr.Deref(c.VolumeBindingMode, storagev1.VolumeBindingImmediate) == storagev1.VolumeBindingImmediate
}

// Zones returns the zones that it keeps to, or nil.
func (c Class) Zones() sets.Set[string] { return placement.ZonesOf(c.Allowed...) }

// Labelled returns the constraint that a node is labelled for one of its types.
func (c Class) Labelled() *corev1.NodeSelector {
	either := new(corev1.NodeSelector)
	for _, diskType := range c.Types {
		either.NodeSelectorTerms = append(either.NodeSelectorTerms,
			placement.Needs(placement.DiskTypeLabelPrefix+diskType, "true").NodeSelectorTerms...)
	}
	return either
}

// Class returns the named class. Its StorageClass is nil when there is none.
func (x *Index) Class(name string) Class { return x.classes[name] }

// DefaultClass returns the name of the class that a claim gets when it names none, or "".
func (x *Index) DefaultClass() string { return x.defaultClass }

// ClassOf returns the class that would provision a claim.
func (x *Index) ClassOf(annotations map[string]string, spec *corev1.PersistentVolumeClaimSpec) Class {
	return x.classes[x.ClassFor(annotations, spec)]
}

// DefaultClass returns the class that Kubernetes would pick: the newest of those marked as default.
func DefaultClass(classes []*storagev1.StorageClass) *storagev1.StorageClass {
	var chosen *storagev1.StorageClass
	for _, c := range classes {
		marked := c.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if marked && (chosen == nil || c.CreationTimestamp.After(chosen.CreationTimestamp.Time)) {
			chosen = c
		}
	}
	return chosen
}

// ClassFor returns the name of the class that would provision a claim, or "".
func (x *Index) ClassFor(annotations map[string]string, spec *corev1.PersistentVolumeClaimSpec) string {
	if name, ok := annotations[corev1.BetaStorageClassAnnotation]; ok {
		return name
	}
	if spec.StorageClassName != nil {
		return *spec.StorageClassName
	}
	return x.defaultClass
}
