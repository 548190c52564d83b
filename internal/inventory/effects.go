package inventory

import "path"

// Object names a Kubernetes object.
type Object struct{ Kind, Namespace, Name string }

func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// Effects is what applying a change does to a cluster, where the cluster's objects afterwards do not show it.
type Effects struct {
	Refused              []Refusal
	Destroyed, Abandoned []Loss
	// DriverOff is set when it switches the disk driver off.
	DriverOff bool
}

// Refusal is an update that the API server would not take.
type Refusal struct {
	Object
	// Reason is a clause that names the field, and Remedy a sentence.
	Reason, Remedy string
}

// Loss is a volume whose data its workload would no longer have.
type Loss struct {
	// Object is its claim or, without one, its PersistentVolume or the workload that names the disk.
	Object
	// Workload is as Kind/name, and is empty for an idle claim.
	Workload string
	// Cause is a clause, and Remedy a sentence.
	Cause, Remedy string
}
