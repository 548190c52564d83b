package fleet

import (
	"slices"
	"strconv"
	"strings"

	crm "google.golang.org/api/cloudresourcemanager/v3"
	compute "google.golang.org/api/compute/v1"
)

const computeRoot = "https://www.googleapis.com/compute/v1/"

// Project is a Google Cloud project and everything in it.
type Project struct {
	ID          string
	API         *crm.Project
	Policy      *crm.Policy
	Clusters    []*Cluster
	Disks       []*compute.Disk
	Instances   []*compute.Instance
	Groups      []*Group
	Accounts    []*Account
	Uses        map[*compute.Disk]Use
	Quotas      []*QuotaInfo
	Commitments []*compute.Commitment

	fleet *Fleet
}

// Folder is a folder or an organization.
type Folder struct {
	// Name is folders/N or organizations/N.
	Name string
	// API is nil for an organization.
	API    *crm.Folder
	Policy *crm.Policy

	fleet *Fleet
}

// Project returns the project with this id, creating it without a parent if it is new.
func (f *Fleet) Project(id string) *Project {
	if project := find(f.Projects, func(p *Project) bool { return p.ID == id }); project != nil {
		return project
	}
	number := 100_000_000_000 + numericID("project", id)%900_000_000_000
	project := &Project{
		ID: id,
		API: &crm.Project{
			Name:        "projects/" + strconv.FormatUint(number, 10),
			ProjectId:   id,
			DisplayName: id,
			State:       "ACTIVE",
			CreateTime:  f.timestamp(),
		},
		Policy: &crm.Policy{Version: 1, Etag: policyEtag},
		fleet:  f,
	}
	f.Projects = append(f.Projects, project)
	return project
}

// Organization returns organizations/NUMBER, creating it if it is new.
func (f *Fleet) Organization(number string) *Folder { return f.folder("organizations/" + number) }

// Folder returns folders/NUMBER, creating it without a parent if it is new.
func (f *Fleet) Folder(number string) *Folder {
	folder := f.folder("folders/" + number)
	if folder.API == nil {
		folder.API = &crm.Folder{Name: folder.Name, DisplayName: "folder-" + number, State: "ACTIVE", CreateTime: f.timestamp()}
	}
	return folder
}

func (f *Fleet) folder(name string) *Folder {
	if folder := find(f.Folders, func(d *Folder) bool { return d.Name == name }); folder != nil {
		return folder
	}
	folder := &Folder{Name: name, Policy: &crm.Policy{Version: 1, Etag: policyEtag}, fleet: f}
	f.Folders = append(f.Folders, folder)
	return folder
}

// Folder gets or creates a folder and makes d its parent.
func (d *Folder) Folder(number string) *Folder {
	child := d.fleet.Folder(number)
	child.API.Parent = d.Name
	return child
}

// Project gets or creates a project and makes d its parent.
func (d *Folder) Project(id string) *Project {
	project := d.fleet.Project(id)
	project.API.Parent = d.Name
	return project
}

// Number returns the project's number.
func (p *Project) Number() string { return strings.TrimPrefix(p.API.Name, "projects/") }

// RequestDeletion puts the project in the state DELETE_REQUESTED.
func (p *Project) RequestDeletion() {
	p.API.State = "DELETE_REQUESTED"
	p.API.DeleteTime = p.fleet.timestamp()
}

// Disk adds a disk that Kubernetes knows nothing of. Two zones make it regional.
func (p *Project) Disk(name, diskType string, gib int64, zones ...string) *compute.Disk {
	disk := &compute.Disk{
		Kind:                   "compute#disk",
		Name:                   name,
		SizeGb:                 gib,
		Status:                 "READY",
		CreationTimestamp:      p.fleet.timestamp(),
		PhysicalBlockSizeBytes: 4096,
	}
	scope := p.zoneLink(zones[0])
	if len(zones) == 1 {
		disk.Zone = scope
	} else {
		scope = p.regionLink(regionOf(zones[0]))
		disk.Region = scope
		for _, zone := range zones {
			disk.ReplicaZones = append(disk.ReplicaZones, p.zoneLink(zone))
		}
	}
	disk.Type = scope + "/diskTypes/" + diskType
	disk.SelfLink = scope + "/disks/" + name
	disk.Id = numericID(disk.SelfLink)
	p.Disks = append(p.Disks, disk)
	return disk
}

// RemoveDisk deletes a disk behind Kubernetes' back, and takes it off its VMs.
func (p *Project) RemoveDisk(disk *compute.Disk) {
	p.Disks = without(p.Disks, disk)
	for _, vm := range p.Instances {
		vm.Disks = slices.DeleteFunc(vm.Disks, func(d *compute.AttachedDisk) bool { return d.Source == disk.SelfLink })
	}
}

// RemoveInstance deletes a VM behind Kubernetes' back. As in Compute Engine,
// its boot disk goes with it, its other disks are released, and it leaves its groups.
func (p *Project) RemoveInstance(vm *compute.Instance) {
	p.Instances = without(p.Instances, vm)
	p.Disks = slices.DeleteFunc(p.Disks, func(disk *compute.Disk) bool {
		return slices.ContainsFunc(vm.Disks, func(d *compute.AttachedDisk) bool { return d.AutoDelete && d.Source == disk.SelfLink })
	})
	for _, disk := range p.Disks {
		p.release(disk, vm)
	}
	for _, group := range p.Groups {
		if group.API.Zone == vm.Zone {
			group.Members = without(group.Members, vm.Name)
		}
	}
}

func (p *Project) attach(disk *compute.Disk, vm *compute.Instance) {
	if slices.Contains(disk.Users, vm.SelfLink) {
		return
	}
	boot := len(vm.Disks) == 0
	disk.Users = append(disk.Users, vm.SelfLink)
	disk.LastAttachTimestamp = p.fleet.timestamp()
	vm.Disks = append(vm.Disks, &compute.AttachedDisk{
		Kind:       "compute#attachedDisk",
		Type:       "PERSISTENT",
		Mode:       "READ_WRITE",
		Source:     disk.SelfLink,
		DeviceName: disk.Name,
		DiskSizeGb: disk.SizeGb,
		Index:      int64(len(vm.Disks)),
		Boot:       boot,
		AutoDelete: boot,
	})
}

func (p *Project) release(disk *compute.Disk, vm *compute.Instance) {
	if slices.Contains(disk.Users, vm.SelfLink) {
		disk.Users = without(disk.Users, vm.SelfLink)
		disk.LastDetachTimestamp = p.fleet.timestamp()
	}
}

func (p *Project) zoneLink(zone string) string {
	return computeRoot + "projects/" + p.ID + "/zones/" + zone
}

func (p *Project) regionLink(region string) string {
	return computeRoot + "projects/" + p.ID + "/regions/" + region
}

func regionOf(location string) string {
	if strings.Count(location, "-") < 2 {
		return location
	}
	return location[:strings.LastIndexByte(location, '-')]
}

func zonesOf(location string) []string {
	switch {
	case location != regionOf(location):
		return []string{location}
	case location == "us-east1" || location == "europe-west1": // These two have no zone a.
		return []string{location + "-b", location + "-c", location + "-d"}
	}
	return []string{location + "-a", location + "-b", location + "-c"}
}
