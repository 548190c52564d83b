// Package inventory is the plain data that a read produces, live or from a snapshot.
package inventory

import "slices"

// Source names one kind of read. The names appear in the result's coverage.
type Source string

// Reads of Google's APIs.
const (
	Projects       Source = "resourcemanager/projects"
	Clusters       Source = "container/clusters"
	Disks          Source = "compute/disks"
	Instances      Source = "compute/instances"
	InstanceGroups Source = "compute/instanceGroups"
	// Accounts covers Google service accounts, their policies and their projects' policies.
	Accounts Source = "iam/serviceAccounts"
	// Recheck is the second read of a cluster's suspects.
	Recheck Source = "recheck"
)

// Reads of a cluster's API server.
const (
	Namespaces        Source = "kubernetes/namespaces"
	Nodes             Source = "kubernetes/nodes"
	CSINodes          Source = "kubernetes/csinodes"
	StorageClasses    Source = "kubernetes/storageclasses"
	RuntimeClasses    Source = "kubernetes/runtimeclasses"
	ComputeClasses    Source = "kubernetes/computeclasses"
	Volumes           Source = "kubernetes/persistentvolumes"
	Claims            Source = "kubernetes/persistentvolumeclaims"
	VolumeAttachments Source = "kubernetes/volumeattachments"
	Pods              Source = "kubernetes/pods"
	StatefulSets      Source = "kubernetes/statefulsets"
	Deployments       Source = "kubernetes/deployments"
	ReplicaSets       Source = "kubernetes/replicasets"
	DaemonSets        Source = "kubernetes/daemonsets"
	Jobs              Source = "kubernetes/jobs"
	CronJobs          Source = "kubernetes/cronjobs"
	Events            Source = "kubernetes/events"
	ServiceAccounts   Source = "kubernetes/serviceaccounts"
	Services          Source = "kubernetes/services"
	Ingresses         Source = "kubernetes/ingresses"
	NetworkPolicies   Source = "kubernetes/networkpolicies"
	// The guard's objects.
	Policies        Source = "kubernetes/mutatingadmissionpolicies"
	PolicyBindings  Source = "kubernetes/mutatingadmissionpolicybindings"
	KyvernoPolicies Source = "kubernetes/mutatingpolicies"
	// IngressUID is the one ConfigMap that is read, kube-system/ingress-uid.
	IngressUID Source = "kubernetes/configmaps"
)

// GuardSources holds those of the guard.
var GuardSources = []Source{Policies, PolicyBindings, KyvernoPolicies}

// Revisions gives a number to each of some sources.
type Revisions map[Source]int

// revisions holds the sources that are past their first revision. Raise one when more of its fields or objects are kept.
var revisions = Revisions{
	Clusters: 3, Disks: 2, Instances: 2, StorageClasses: 2, Volumes: 2, Claims: 2, Events: 3, Services: 2, Ingresses: 2,
	Pods: 2, StatefulSets: 2, Deployments: 2, ReplicaSets: 2, DaemonSets: 2, Jobs: 2, CronJobs: 2,
}

// Revision returns the revision at which the source is read today.
func (s Source) Revision() int { return max(revisions[s], 1) }

// State says how far a read can be trusted.
type State string

const (
	// Complete means that everything was read, so what is missing does not exist.
	Complete State = "complete"
	// Empty means that there is nothing to read: an absent custom resource, or a disabled API.
	Empty State = "empty"
	// Unlisted means that nobody tried, as when a hand-made snapshot holds no list of the kind,
	// or that an optional permission was not granted.
	// Objects that are there are used, but prove no absence.
	Unlisted State = "unlisted"
	// Failed means that the read was tried and failed, in whole or in part.
	Failed State = "failed"
)

// Read is the outcome of reading one source.
type Read struct {
	Source Source `json:"source"`
	State  State  `json:"state"`
	// Subject narrows the read to a folder, another project, an account or a group.
	Subject string `json:"subject,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Revision is set only for a snapshot that an older release saved, whose objects lack the fields that were added since.
	Revision int `json:"revision,omitempty"`
	// Version is the API version that was served, for a kind that has several.
	Version string `json:"version,omitempty"`
	// Command carries out the remedy, if one can. Only doctor shows it.
	Command string `json:"-"`
}

// Reads holds the outcomes for one project or cluster. A source may appear once for each subject.
type Reads []Read

// Failed reports whether any read of the source failed.
func (reads Reads) Failed(source Source) bool { return reads.has(source, Failed) }

// Listed reports whether a list of the source was read.
func (reads Reads) Listed(source Source) bool { return reads.has(source, Complete) }

// Empty reports whether the source has no list, as for a kind that the cluster does not serve.
func (reads Reads) Empty(source Source) bool { return reads.has(source, Empty) }

func (reads Reads) has(source Source, state State) bool {
	for i := range reads {
		if reads[i].Source == source && reads[i].State == state {
			return true
		}
	}
	return false
}

// Version returns the API version in which the source was served, if that was noted.
func (reads Reads) Version(source Source) string {
	if i := slices.IndexFunc(reads, func(read Read) bool { return read.Source == source }); i >= 0 {
		return reads[i].Version
	}
	return ""
}

// Whole reports whether the source was read so fully that it proves an absence.
func (reads Reads) Whole(source Source) bool {
	whole := false
	for _, read := range reads {
		if read.Source != source {
			continue
		}
		if read.State != Complete && read.State != Empty {
			return false
		}
		whole = true
	}
	return whole
}

// Holds reports whether what was read of the source has the fields of this revision.
func (reads Reads) Holds(source Source, revision int) bool {
	return !slices.ContainsFunc(reads, func(read Read) bool { return read.Source == source && read.Revision != 0 && read.Revision < revision })
}
