package convert

import (
	"encoding/json"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// The field masks for what Disk and Instance read.
const (
	DiskFields = "id,name,selfLink,zone,region,status,type,sizeGb,provisionedIops,provisionedThroughput,labels,accessMode," +
		"resourcePolicies,storagePool,sourceSnapshot,enableConfidentialCompute,replicaZones,users,description," +
		"creationTimestamp,lastAttachTimestamp,lastDetachTimestamp,diskEncryptionKey/kmsKeyName"
	InstanceFields = "id,name,selfLink,zone,machineType,status,creationTimestamp,guestAccelerators,confidentialInstanceConfig," +
		"disks(type,source,boot,mode),metadata/items"
)

const (
	computeRoot = "https://www.googleapis.com/compute/v1/"
	readOnly    = "READ_ONLY"
)

// Link returns a resource's URL.
func Link(ref inventory.Ref, collection string) string { return computeRoot + ref.Path(collection) }

// Locate names a resource by its selfLink or, without one, by the URL of its zone or region.
func Locate(collection, selfLink, location, name string) (inventory.Ref, bool) {
	if selfLink == "" {
		selfLink = location + "/" + collection + "/" + name
	}
	return inventory.ParseRef(selfLink, collection)
}

// Disk converts a disk. It reports false when the disk does not say where it is.
func Disk(d *compute.Disk) (*inventory.Disk, bool) {
	if d == nil {
		return nil, false
	}
	ref, ok := Locate("disks", d.SelfLink, d.Zone+d.Region, d.Name)
	key, _, _ := strings.Cut(value(d.DiskEncryptionKey).KmsKeyName, "/cryptoKeyVersions/")
	disk := &inventory.Disk{
		Ref:        ref,
		Type:       strings.Clone(LastPart(d.Type)),
		SizeGiB:    d.SizeGb,
		Created:    parseTime(d.CreationTimestamp),
		LastAttach: parseTime(d.LastAttachTimestamp),
		LastDetach: parseTime(d.LastDetachTimestamp),
		KMSKey:     key,
		MadeFor:    origin(d.Description),

		ID: d.Id, Status: d.Status, IOPS: d.ProvisionedIops, ThroughputMiB: d.ProvisionedThroughput, Labels: d.Labels, AccessMode: d.AccessMode,
		ResourcePolicies: d.ResourcePolicies, StoragePool: d.StoragePool, SourceSnapshot: d.SourceSnapshot,
		Confidential: d.EnableConfidentialCompute,
	}
	for _, zone := range d.ReplicaZones {
		disk.ReplicaZones = append(disk.ReplicaZones, LastPart(zone))
	}
	for _, link := range d.Users {
		if user, ok := inventory.ParseRef(link, "instances"); ok {
			disk.Users = append(disk.Users, user)
		}
	}
	return disk, ok
}

// description is what Kubernetes writes on a disk that it provisions.
type description struct {
	Volume    string `json:"kubernetes.io/created-for/pv/name,omitempty"`
	Namespace string `json:"kubernetes.io/created-for/pvc/namespace,omitempty"`
	Claim     string `json:"kubernetes.io/created-for/pvc/name,omitempty"`
	CreatedBy string `json:"storage.gke.io/created-by,omitempty"`
}

// untaggedDescription is what the driver writes when it is told nothing about the volume.
const untaggedDescription = "Disk created by GCE-PD CSI Driver"

func origin(text string) *inventory.DiskOrigin {
	if strings.EqualFold(strings.TrimPrefix(text, "Regional "), untaggedDescription) {
		return &inventory.DiskOrigin{}
	}
	var d description
	if json.Unmarshal([]byte(text), &d) != nil || d.Volume+d.Namespace+d.Claim == "" && d.CreatedBy != inventory.CSIDriver {
		return nil
	}
	return &inventory.DiskOrigin{Volume: d.Volume, Namespace: d.Namespace, Claim: d.Claim}
}

// APIDisk is the reverse of Disk.
func APIDisk(d *inventory.Disk) *compute.Disk {
	diskType := d.Ref
	diskType.Name = d.Type
	disk := &compute.Disk{
		Kind:                "compute#disk",
		Name:                d.Name,
		SelfLink:            Link(d.Ref, "disks"),
		Type:                Link(diskType, "diskTypes"),
		SizeGb:              d.SizeGiB,
		CreationTimestamp:   formatTime(d.Created),
		LastAttachTimestamp: formatTime(d.LastAttach),
		LastDetachTimestamp: formatTime(d.LastDetach),

		Id: d.ID, Status: d.Status, ProvisionedIops: d.IOPS, ProvisionedThroughput: d.ThroughputMiB, Labels: d.Labels, AccessMode: d.AccessMode,
		ResourcePolicies: d.ResourcePolicies, StoragePool: d.StoragePool, SourceSnapshot: d.SourceSnapshot,
		EnableConfidentialCompute: d.Confidential,
	}
	for _, zone := range d.ReplicaZones {
		disk.ReplicaZones = append(disk.ReplicaZones, computeRoot+"projects/"+d.Project+"/zones/"+zone)
	}
	for _, user := range d.Users {
		disk.Users = append(disk.Users, Link(user, "instances"))
	}
	if d.KMSKey != "" {
		disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: d.KMSKey}
	}
	if made := d.MadeFor; made != nil {
		disk.Description = untaggedDescription
		if *made != (inventory.DiskOrigin{}) {
			text, _ := json.Marshal(description{Volume: made.Volume, Namespace: made.Namespace, Claim: made.Claim}) // strings always marshal
			disk.Description = string(text)
		}
	}
	return disk
}

// Instance converts a VM. It reports false when the VM does not say where it is.
func Instance(vm *compute.Instance) (*inventory.Instance, bool) {
	if vm == nil {
		return nil, false
	}
	ref, ok := Locate("instances", vm.SelfLink, vm.Zone, vm.Name)
	secure := value(vm.ConfidentialInstanceConfig)
	instance := &inventory.Instance{
		Ref:          ref,
		ID:           vm.Id,
		MachineType:  strings.Clone(LastPart(vm.MachineType)),
		Status:       vm.Status,
		Created:      parseTime(vm.CreationTimestamp),
		GPU:          len(vm.GuestAccelerators) > 0,
		Confidential: secure.EnableConfidentialCompute || specified(secure.ConfidentialInstanceType) != "",
	}
	for _, attached := range present(vm.Disks) {
		if disk, ok := inventory.ParseRef(attached.Source, "disks"); ok && attached.Type != "SCRATCH" {
			instance.Disks = append(instance.Disks, inventory.AttachedDisk{Ref: disk, Boot: attached.Boot, ReadOnly: attached.Mode == readOnly})
		}
	}
	for _, item := range present(value(vm.Metadata).Items) {
		switch item.Key {
		case kubeLabelsKey:
			instance.KubeLabels = parseKubeLabels(value(item.Value))
		case kubeEnvKey:
			instance.KubeTaints = parseKubeTaints(value(item.Value))
		}
	}
	return instance, ok
}

// APIInstance is the reverse of Instance.
func APIInstance(vm *inventory.Instance) *compute.Instance {
	machineType := vm.Ref
	machineType.Name = vm.MachineType
	instance := &compute.Instance{
		Kind:              "compute#instance",
		Id:                vm.ID,
		Name:              vm.Name,
		SelfLink:          Link(vm.Ref, "instances"),
		MachineType:       Link(machineType, "machineTypes"),
		Status:            vm.Status,
		CreationTimestamp: formatTime(vm.Created),
		Metadata:          &compute.Metadata{},
	}
	if vm.GPU {
		instance.GuestAccelerators = []*compute.AcceleratorConfig{{}}
	}
	if vm.Confidential {
		instance.ConfidentialInstanceConfig = &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true}
	}
	for _, disk := range vm.Disks {
		attached := &compute.AttachedDisk{Type: "PERSISTENT", Source: Link(disk.Ref, "disks"), Boot: disk.Boot}
		if disk.ReadOnly {
			attached.Mode = readOnly
		}
		instance.Disks = append(instance.Disks, attached)
	}
	if vm.KubeLabels != nil {
		instance.Metadata.Items = append(instance.Metadata.Items, &compute.MetadataItems{
			Key: kubeLabelsKey, Value: new(formatKubeLabels(vm.KubeLabels)),
		})
	}
	if vm.KubeTaints != nil {
		instance.Metadata.Items = append(instance.Metadata.Items, &compute.MetadataItems{Key: kubeEnvKey, Value: new(formatKubeTaints(vm.KubeTaints))})
	}
	return instance
}

// parseTime gives the zero time for a missing or malformed timestamp.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t.UTC()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// Incomplete reports whether a warning on one scope of an aggregated list may mean that items are missing.
func Incomplete(warning string) bool { return warning != "" && warning != "NO_RESULTS_ON_PAGE" }
