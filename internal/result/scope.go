package result

import "strings"

// Input is what a run reads the fleet from.
type Input string

// The inputs.
const (
	Live       Input = "live"
	Snapshot   Input = "snapshot"
	Kubeconfig Input = "kubeconfig"
	Demo       Input = "demo"
)

// Scope says what a run was asked to look at. Each scope has a history of its own.
type Scope struct {
	// Key is the same for runs with the same settings and input.
	Key string `json:"key"`
	// Settings is the same for runs with the same scope settings, whatever their input.
	Settings   string   `json:"settings"`
	Input      Input    `json:"input"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Flags holds those that name a snapshot or a kubeconfig, for commands that read the same input again.
	Flags []string `json:"flags,omitempty"`
	// BranchedFrom is the key of the scope whose history this one began with.
	BranchedFrom string `json:"branched_from,omitempty"`
	// Secondary is set when the reports at the top of --out are another scope's.
	Secondary bool `json:"secondary,omitempty"`
	// Outdated is set on a snapshot that is older than what --out holds. It is stored and printed, and goes nowhere else.
	Outdated bool `json:"outdated,omitempty"`
}

// PartSeparator comes before the suffix in the key of a snapshot that held only part of the fleet.
const PartSeparator = "-part-"

// BaseKey is the key without that suffix: what the run's settings and input alone decide.
func (s Scope) BaseKey() string {
	base, _, _ := strings.Cut(s.Key, PartSeparator)
	return base
}
