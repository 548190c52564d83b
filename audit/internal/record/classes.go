package record

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// StorageClass is what a class that takes over from this one must keep. One that makes no disks has only a name.
type StorageClass struct {
	Name string `json:"name"`
	// CSI is set when it names the disk driver, not the in-tree plugin.
	CSI  bool       `json:"csi,omitempty"`
	Disk table.Disk `json:"disk,omitzero"`
	// Labelled is set when its volumes keep to the nodes that are labelled for their type.
	Labelled bool `json:"labelled,omitempty"`
	// Parameters has its keys in lower case.
	Parameters   map[string]string `json:"parameters,omitempty"`
	Retain       bool              `json:"retain,omitempty"`
	WaitsForPod  bool              `json:"waits_for_pod,omitempty"`
	Zones        []string          `json:"zones,omitempty"`
	MountOptions []string          `json:"mount_options,omitempty"`
}

// StorageClass returns the class of that name, or nil.
func (s *Storage) StorageClass(name string) *StorageClass {
	i, found := slices.BinarySearchFunc(s.StorageClasses, name, func(c *StorageClass, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return s.StorageClasses[i]
}

// ComputeClass is what a narrower copy of a class must know.
type ComputeClass struct {
	// Priorities holds each rule's machine, which is zero where the rule does not name just one.
	Priorities []table.Machine `json:"priorities,omitempty"`
	// Creates is set when GKE creates pools for it.
	Creates bool `json:"creates,omitempty"`
}
