package migration

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Parameters of the disk driver.
const (
	iopsParameter       = "provisioned-iops-on-create"
	throughputParameter = "provisioned-throughput-on-create"
	keyParameter        = "disk-encryption-kms-key"
	topologyParameter   = "use-allowed-disk-topology"
	fsParameter         = "csi.storage.k8s.io/fstype"
)

// Class is the StorageClass that takes over from another.
type Class struct {
	Name string
	// Create is nil when the cluster has the class.
	Create *storagev1.StorageClass
}

// Class returns a class that makes the move's new disk, with the old class's key, reclaim policy, zones and other settings.
func (p *Planner) Class(move Conversion) Class {
	old := cmp.Or(p.cluster.StorageClass(move.Volume.Class), &record.StorageClass{})
	settings := settingsOf(old)
	delete(settings, "storage-pools") // A storage pool holds one type of disk.
	if extras := move.Volume.Extras; extras != nil && extras.KMSKey != "" && settings[keyParameter] == "" {
		settings[keyParameter] = extras.KMSKey
	}
	for _, class := range p.cluster.StorageClasses {
		alike := class.CSI && class.WaitsForPod && class.Retain == old.Retain && slices.Equal(class.MountOptions, old.MountOptions) &&
			maps.Equal(settingsOf(class), settings) && (len(class.Zones) == 0 || slices.Equal(class.Zones, old.Zones))
		if alike && makes(class, move.To) {
			return Class{Name: class.Name}
		}
	}
	to, parameters := move.To, maps.Clone(settings)
	parameters["type"] = to.Type
	if to.Regional && to.Persistent() {
		parameters["replication-type"] = "regional-pd"
	}
	if to.Provisioned.IOPS > 0 {
		parameters[iopsParameter] = strconv.FormatInt(to.Provisioned.IOPS, 10)
	}
	if to.Provisioned.ThroughputMiB > 0 {
		parameters[throughputParameter] = fmt.Sprintf("%dMi", to.Provisioned.ThroughputMiB)
	}
	if to.Type == Dynamic {
		parameters["pd-type"], parameters["hyperdisk-type"], parameters[topologyParameter] = "pd-balanced", table.Balanced, "true"
	} else if asked := old.Parameters[topologyParameter]; asked != "" {
		parameters[topologyParameter] = asked
	}
	name := strings.ReplaceAll(to.String(), " ", "-")
	// Classes that differ must not share a name, whichever fix is run first.
	plain := len(settings)+len(old.Zones)+len(old.MountOptions) == 0 && to.Provisioned == table.Speed{} &&
		(to.Type == Dynamic || parameters[topologyParameter] == "")
	if old.Retain {
		name += "-retain"
	}
	if !plain || p.cluster.StorageClass(name) != nil {
		sum := sha256.Sum256(fmt.Append(nil, parameters, old.Retain, old.Zones, old.MountOptions))
		name = fmt.Sprintf("%s-%x", name, sum[:3])
	}
	return Class{Name: name, Create: newClass(name, parameters, old)}
}

// SharedClass is like Class, for a disk that is copied. That gets its speed by itself, so disks of all sizes share the class.
func (p *Planner) SharedClass(move Conversion) Class {
	move.To.Provisioned = table.Speed{}
	return p.Class(move)
}

// KeyOf returns the customer-managed key of a class's disks, or "".
func KeyOf(class *record.StorageClass) string { return class.Parameters[keyParameter] }

// Dynamic is the type of a class that picks a disk type for each node.
const Dynamic = "dynamic"

// DefaultClass returns a class to make the default, and the kind of disk that it makes: one that all the open pools attach, or Dynamic.
func (p *Planner) DefaultClass(class *record.DefaultClass) (Class, table.Disk) {
	var machines []table.Machine
	for _, target := range class.Pools {
		machines = including(machines, target.Machine)
	}
	move := Conversion{Volume: &record.Volume{Disk: class.Disk, Class: class.Name}, To: Disk{Disk: table.Disk{Type: Dynamic}}}
	for _, kind := range slices.Backward(alternatives(p.cluster.Judge.Table, move.Volume)) {
		answer := p.attachesAll(&record.Volume{Disk: kind}, machines)
		if answer == table.Yes || answer == table.Unknown && (move.Unknown || move.To.Type == Dynamic) {
			move.To.Disk, move.Unknown = kind, answer == table.Unknown
		}
	}
	return p.Class(move), move.To.Disk
}

func newClass(name string, parameters map[string]string, old *record.StorageClass) *storagev1.StorageClass {
	class := &storagev1.StorageClass{
		TypeMeta: metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Provisioner: inventory.CSIDriver, Parameters: parameters, MountOptions: old.MountOptions,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowVolumeExpansion: new(true),
	}
	if old.Retain {
		class.ReclaimPolicy = new(corev1.PersistentVolumeReclaimRetain)
	}
	if len(old.Zones) > 0 {
		zones := corev1.TopologySelectorLabelRequirement{Key: placement.ZoneLabel, Values: old.Zones}
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{zones}}}
	}
	return class
}

// settingsOf returns the class's parameters, less those that say which disk it makes and where.
func settingsOf(class *record.StorageClass) map[string]string {
	settings := map[string]string{}
	for key, value := range class.Parameters {
		switch key {
		case "type", "pd-type", "hyperdisk-type", "replication-type", "zone", "zones", iopsParameter, throughputParameter, topologyParameter:
		case "fstype", fsParameter:
			if value != "ext4" {
				settings[fsParameter] = value
			}
		default:
			settings[key] = value
		}
	}
	return settings
}

// makes reports whether the class makes the disk: with just its speed, or with defaults that are no slower.
func makes(class *record.StorageClass, disk Disk) bool {
	if disk.Type == Dynamic {
		return class.Parameters["type"] == Dynamic && class.Parameters[topologyParameter] == "true"
	}
	if class.Disk.String() != disk.String() {
		return false
	}
	if class.Parameters[iopsParameter]+class.Parameters[throughputParameter] == "" {
		return !table.Defaults(disk.Type, disk.SizeGiB).Below(disk.Provisioned)
	}
	return disk.SizeGiB > 0 && provisionedBy(class, disk.SizeGiB) == disk.Provisioned
}

// provisionedBy returns the settings of a disk that the class makes.
func provisionedBy(class *record.StorageClass, gib int64) table.Speed {
	speed := table.Defaults(class.Disk.Type, gib)
	if iops, err := resource.ParseQuantity(class.Parameters[iopsParameter]); err == nil {
		speed.IOPS = iops.Value()
	}
	// The driver reads a number of bytes, and rounds it up to MiB.
	if bytes, err := resource.ParseQuantity(class.Parameters[throughputParameter]); err == nil {
		speed.ThroughputMiB = (bytes.Value() + 1<<20 - 1) >> 20
	}
	return speed
}
