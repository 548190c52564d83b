package inventory

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Scope is what the configured projects, folders and organizations expand to.
type Scope struct {
	// Projects holds every project in scope, sorted, whichever task reads it.
	Projects []string `json:"projects"`
	// Reads holds one Projects read for each folder or organization, named in Subject.
	Reads Reads `json:"reads,omitempty"`
}

// Project is one Google Cloud project. It is shared between its clusters and must not be changed.
type Project struct {
	// ID is empty for a cluster that was read without Google's APIs.
	ID string
	// Number is empty when Resource Manager was not read.
	Number string
	Labels map[string]string
	// Clusters names every cluster listed, also those that the scope leaves out.
	Clusters []ClusterKey
	Compute  *Compute
	Planning Planning
	// Reads holds Projects, Clusters, Disks, Instances and the PlanningSources.
	Reads Reads
}

// Compute is what Compute Engine lists in one project.
type Compute struct {
	Disks           map[Ref]*Disk
	Instances       map[Ref]*Instance
	DisksListed     Listed
	InstancesListed Listed
}

// Listed says where a listing proves an absence.
type Listed struct {
	// Everywhere is set by an aggregated list. Except holds the zones and regions it could not reach.
	Everywhere bool     `json:"everywhere,omitempty"`
	Except     []string `json:"except,omitempty"`
	// ZonesOnly narrows Everywhere: regional resources were not listed.
	ZonesOnly bool `json:"zones_only,omitempty"`
	// Only holds the zones and regions that were listed one by one.
	Only []string `json:"only,omitempty"`
}

// Covers reports whether the zone or region was listed completely.
func (l Listed) Covers(location string) bool {
	leftOut := slices.Contains(l.Except, location) || l.ZonesOnly && RegionOf(location) == location
	return slices.Contains(l.Only, location) || l.Everywhere && !leftOut
}

// Disk is a zonal or regional Compute Engine disk.
type Disk struct {
	Ref
	// ID tells it from an earlier or later disk of the same name.
	ID     uint64
	Status string
	// Type is the last part of the type's URL, such as pd-ssd.
	Type    string
	SizeGiB int64
	// IOPS and ThroughputMiB are what is provisioned, and zero for a type whose speed follows from its size.
	IOPS, ThroughputMiB int64
	Labels              map[string]string
	// AccessMode is READ_WRITE_SINGLE, READ_WRITE_MANY or READ_ONLY_MANY, and is empty for a Persistent Disk.
	AccessMode string
	// ResourcePolicies, such as snapshot schedules, StoragePool and SourceSnapshot hold URLs.
	ResourcePolicies            []string
	StoragePool, SourceSnapshot string
	Confidential                bool
	// ReplicaZones is set for a regional disk.
	ReplicaZones []string
	// Users are the VMs that have it attached.
	Users                           []Ref
	Created, LastAttach, LastDetach time.Time
	// KMSKey is the customer-managed key, without its version.
	KMSKey string
	// MadeFor is set when the description says that Kubernetes provisioned the disk.
	MadeFor *DiskOrigin
}

// DiskOrigin is the volume that a disk was provisioned for. The driver may leave every field empty.
type DiskOrigin struct{ Volume, Namespace, Claim string }

// Instance is a VM.
type Instance struct {
	Ref
	ID uint64
	// MachineType is the last part of the type's URL, such as n4-standard-4.
	MachineType       string
	Status            string
	Created           time.Time
	GPU, Confidential bool
	// Disks holds its persistent disks, without local SSDs.
	Disks []AttachedDisk
	// KubeLabels is what the kube-labels metadata declares; nil when that is missing or malformed.
	KubeLabels map[string]string
	// KubeTaints is what the kube-env metadata declares.
	KubeTaints []corev1.Taint
}

// AttachedDisk is one slot of a VM.
type AttachedDisk struct {
	Ref
	Boot, ReadOnly bool
}

// InstanceGroup is a load balancer's group of VMs in one zone.
type InstanceGroup struct {
	Ref
	// Members holds instance names. It means nothing unless MembersRead is set.
	Members     []string
	MembersRead bool
}
