// Package moveplan is what the auditor hands to the mover: the plan in a runbook, and the reasons why a move cannot go on.
package moveplan

import (
	"errors"
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// Version is that of the plans which this release writes.
const Version = 1

// Plan is all that a runbook moves in one cluster.
type Plan struct {
	Version int `json:"version"`
	// Context names the cluster in a kubeconfig.
	Context string `json:"context"`
	// Classes holds the StorageClasses that the mover creates.
	Classes []*storagev1.StorageClass `json:"classes,omitempty"`
	// LeftOut says what must move too, and why it is not among the moves.
	LeftOut []string `json:"left_out,omitempty"`
	Moves   []Move   `json:"moves,omitempty"`
}

// Move is some workloads that share volumes, or one idle claim. Records hold it too, so fields are added, never renamed.
type Move struct {
	// Subject is NAMESPACE/KIND/NAME. The mover marks the volumes with it, and finds its record by it.
	Subject string `json:"subject"`
	// Series is empty in a move to another zone.
	Series    string     `json:"series,omitempty"`
	Workloads []Workload `json:"workloads,omitempty"`
	// Operator controls the workload, and must be paused. It is RESOURCE.GROUP/NAME.
	Operator string `json:"operator,omitempty"`
	// Source says where the manifests live, if anything tells.
	Source  string   `json:"source,omitempty"`
	Volumes []Volume `json:"volumes,omitempty"`
	// Staying gives the volume of each of the workloads' other claims.
	Staying map[string]string `json:"staying,omitempty"`
	Pin     pin.Edit          `json:"pin,omitzero"`
	// Avoid holds the series that cannot attach the disks. ScalesUp holds the zones where GKE adds a node for them.
	Avoid    Sides `json:"avoid,omitzero"`
	ScalesUp Sides `json:"scales_up,omitzero"`
}

// Workload is one that stops while its disks are copied.
type Workload struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// ComputeClass is the custom class that it selects. It then gets no pin, and its volumes keep it to the right nodes.
	ComputeClass string `json:"compute_class,omitempty"`
	// Templates holds the change to each claim template, by name.
	Templates map[string]Template `json:"templates,omitempty"`
}

func (w Workload) String() string { return w.Kind + "/" + w.Name }

// Template is what a claim template asks for after the move.
type Template struct {
	Class    string `json:"class"`
	LeastGiB int64  `json:"least_gib,omitempty"`
}

// Volume is a claim that gets a new disk.
type Volume struct {
	Claim string `json:"claim"`
	// PV, Disk and ID name its PersistentVolume and disk today. The id is empty if the disk was not read.
	PV     string        `json:"volume"`
	Disk   inventory.Ref `json:"disk"`
	ID     string        `json:"id,omitempty"`
	Zones  []string      `json:"zones,omitempty"`
	From   Disk          `json:"from"`
	To     Disk          `json:"to"`
	Slower bool          `json:"slower,omitempty"`
}

// Disk is a disk's settings. The new one is like the old in all that this leaves open.
type Disk struct {
	Type       string `json:"type"`
	GiB        int64  `json:"gib"`
	IOPS       int64  `json:"iops,omitempty"`
	Throughput int64  `json:"throughput,omitempty"`
	AccessMode string `json:"access_mode,omitempty"`
	Class      string `json:"class,omitempty"`
	Zone       string `json:"zone,omitempty"`
	KMSKey     string `json:"kms_key,omitempty"`
}

// Sides holds something of the old disks, and the same of the new ones.
type Sides struct {
	Old []string `json:"old,omitempty"`
	New []string `json:"new,omitempty"`
}

// Namespace returns that of the move's workloads and claims.
func (m *Move) Namespace() string {
	namespace, _, _ := strings.Cut(m.Subject, "/")
	return namespace
}

// EditOf returns the edit to a workload's pin. GKE refuses a machine family beside a custom ComputeClass.
func (m *Move) EditOf(w Workload) pin.Edit {
	if w.ComputeClass != "" {
		return pin.Edit{}
	}
	return m.Pin
}

// Parse reads a plan. A person may have edited it, so a field that it does not know is an error.
func Parse(data []byte) (*Plan, error) {
	var head struct{ Version int }
	if err := yaml.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Version > Version {
		return nil, fmt.Errorf("it has version %d, and this program reads up to %d: install the release that printed it", head.Version, Version)
	} else if head.Version < 1 {
		return nil, errors.New("it has no version: print it with fleetaudit runbook")
	}
	var plan Plan
	if err := yaml.UnmarshalStrict(data, &plan); err != nil {
		return nil, err
	}
	return &plan, plan.Validate()
}

// Validate refuses a name that could reach another object than it seems to, and anything that is named twice.
func (p *Plan) Validate() error {
	for _, class := range p.Classes {
		if class == nil || !validNames(class.Name) {
			return errors.New("a class has no valid name")
		}
	}
	seen := map[string]bool{}
	for _, m := range p.Moves {
		parts := strings.Split(m.Subject, "/")
		if len(parts) != 3 || !validNames(parts[0], parts[2]) {
			return fmt.Errorf("subject %q is not NAMESPACE/KIND/NAME", m.Subject)
		}
		names := []string{"subject " + m.Subject}
		for _, w := range m.Workloads {
			if !Stoppable(w.Kind) || !validNames(w.Name) {
				return fmt.Errorf("%s: %q is no workload that can be moved", m.Subject, w)
			}
			names = append(names, "workload "+parts[0]+"/"+w.String())
		}
		for _, v := range m.Volumes {
			if !validNames(v.Claim, v.PV, v.Disk.Name, v.Disk.Location, v.To.Type) || v.Disk.Project == "" {
				return fmt.Errorf("%s: claim %q needs a volume, a disk with its project and location, and a new type", m.Subject, v.Claim)
			}
			names = append(names, "claim "+parts[0]+"/"+v.Claim)
		}
		for _, name := range names {
			if seen[name] {
				return fmt.Errorf("it has %s twice", name)
			}
			seen[name] = true
		}
	}
	return nil
}

// Stoppable reports whether the mover can stop and start this kind of workload.
func Stoppable(kind string) bool {
	return kind == "StatefulSet" || kind == "Deployment" || kind == "ReplicaSet" || kind == "CronJob"
}

func validNames(names ...string) bool {
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return false
		}
	}
	return true
}
