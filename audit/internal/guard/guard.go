// Package guard writes the admission policies that keep pods and new volumes off the machines that cannot attach their disks,
// and reads back what those in a cluster provably do.
package guard

import (
	"slices"
	"strings"
)

// Engine is what runs the policies.
type Engine string

// The engines.
const (
	Kubernetes Engine = "kubernetes"
	Kyverno    Engine = "kyverno"
)

// Series is a sorted list of machine series, with commas between them.
type Series string

// SeriesOf returns the list of these.
func SeriesOf(names []string) Series {
	return Series(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ","))
}

// Names returns the series.
func (s Series) Names() []string {
	return strings.FieldsFunc(string(s), func(r rune) bool { return r == ',' })
}

// Has reports whether a series is in the list.
func (s Series) Has(name string) bool { return strings.Contains(","+string(s)+",", ","+name+",") }

// Covers reports whether all of another list are in this one.
func (s Series) Covers(other Series) bool {
	return s == other || !slices.ContainsFunc(other.Names(), func(name string) bool { return !s.Has(name) })
}

// Rule keeps a claim's pods, or a class's new volumes, off some series.
type Rule struct {
	// Name is NAMESPACE/CLAIM, or the class's.
	Name string
	// Disk says what kind of disk it is. Rules that agree in it agree in Off.
	Disk string
	Off  Series
}

// Guard is what to print for one cluster.
type Guard struct {
	Engine Engine
	// Version is that of the API group admissionregistration.k8s.io.
	Version string
	// Claims and Classes are sorted by name.
	Claims, Classes []Rule
	// Autopilot refuses a policy for volumes.
	Autopilot bool
	// Replaces is the number of policies for pods that the cluster has. Each is overwritten, if only with an empty one.
	Replaces int
}

// Installed is what the guard in a cluster does.
type Installed struct {
	// Engine is what the cluster can run, or "". Version is as in a Guard.
	Engine  Engine `json:"engine,omitempty"`
	Version string `json:"version,omitempty"`
	// Present is set when the cluster has any of its objects. PodPolicies is the highest number of one for pods.
	Present     bool `json:"present,omitempty"`
	PodPolicies int  `json:"pod_policies,omitempty"`
	// Claims and Classes give the series that each is kept off, by the names of Rules.
	Claims  map[string]Series `json:"claims,omitempty"`
	Classes map[string]Series `json:"classes,omitempty"`
	// Faults says, in clauses, which of its objects do nothing that can be relied on.
	Faults []string `json:"faults,omitempty"`
	// Exempt says why the policy for pods passes over a namespace, or a claim by the name of its Rule.
	Exempt map[string]string `json:"exempt,omitempty"`
}

// Exemption says why the policy for pods passes over a claim, or is empty.
func (in *Installed) Exemption(namespace, claim string) string {
	if why := in.Exempt[namespace]; why != "" || len(in.Exempt) == 0 {
		return why
	}
	return in.Exempt[namespace+"/"+claim]
}

// ForClaim returns the series that the pods of a claim are kept off.
func (in *Installed) ForClaim(namespace, claim string) Series {
	if len(in.Claims) == 0 || in.Exemption(namespace, claim) != "" {
		return ""
	}
	return in.Claims[namespace+"/"+claim]
}
