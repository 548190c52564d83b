package result

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// ClusterList is the source of the clusters and their pools.
const ClusterList = "container/clusters"

// Reading answers "was it read?" from a result's coverage, for the audit, history and the gates.
type Reading map[Place]map[string]Read

// Read is what became of one source in one place.
type Read struct {
	Extent Extent
	Failed bool
}

// ReadingOf indexes what a run read.
func ReadingOf(r *Result) Reading {
	n := Reading{}
	n.Add(r.Coverage, r.Clusters...)
	return n
}

// Add takes in some rows of coverage, and then what the clusters say of their reads.
func (n Reading) Add(rows []Coverage, clusters ...Cluster) {
	in := func(place Place) map[string]Read {
		if n[place] == nil {
			n[place] = map[string]Read{}
		}
		return n[place]
	}
	for _, row := range rows {
		sources := in(row.Place)
		// A cluster's read of one account, or of a disk elsewhere, leaves only its own subject unknown.
		if row.Cluster != "" && row.Subject != "" {
			continue
		}
		read, known := sources[row.Source]
		if row.Gap {
			read.Extent = ""
		} else if !known {
			read.Extent = ReadWhole
		}
		sources[row.Source] = Read{read.Extent, read.Failed || row.Status == Failed}
	}
	for _, cluster := range clusters {
		if cluster.PoolsUnread {
			in(cluster.Place)[ClusterList] = Read{Failed: n[cluster.Place][ClusterList].Failed}
		}
		for _, source := range cluster.PartlyRead {
			in(cluster.Place)[source] = Read{ReadPartly, n[cluster.Place][source].Failed}
		}
	}
}

// Tried reports whether the run tried to read a finding's place.
func (n Reading) Tried(place Place) bool {
	if place.Cluster == "" {
		place.Location = "" // It is a disk's.
	}
	return n[place] != nil
}

// At returns what was read of a source for a cluster or its project. A source that had nothing to be read for is not wanted.
func (n Reading) At(place Place, source string) (read Read, wanted bool) {
	project, inProject := n[Place{Project: place.Project}][source]
	if read, wanted = n[place][source]; !wanted {
		return project, inProject
	}
	read.Failed = read.Failed || project.Failed
	return read, true
}

// Lacks reports whether a source was wanted, and gave nothing.
func (n Reading) Lacks(place Place, source string) bool {
	read, wanted := n.At(place, source)
	return wanted && read.Extent == ""
}

// UnreadClusters yields the clusters that no gate may pass, each with the reason.
func (r *Result) UnreadClusters() iter.Seq2[Place, string] {
	return func(yield func(Place, string) bool) {
		reading, unknown := ReadingOf(r), map[Place]bool{}
		for i := range r.Volumes {
			if v := &r.Volumes[i]; v.Verdict == VolumeUnknown {
				unknown[v.Place] = true
			}
		}
		for _, cluster := range r.Clusters {
			if reason := reading.unread(cluster, unknown[cluster.Place]); reason != "" && !yield(cluster.Place, reason) {
				return
			}
		}
	}
}

// unread says so if none of a cluster's objects were read, or not a kind without which its volumes cannot be judged.
func (n Reading) unread(cluster Cluster, hasUnknownVolumes bool) string {
	var extents []Extent
	for source, read := range n[cluster.Place] {
		if strings.HasPrefix(source, "kubernetes/") {
			extents = append(extents, read.Extent)
		}
	}
	name := path.Join(cluster.Project, cluster.Location, cluster.Cluster)
	switch {
	case len(extents) > 0 && slices.Max(extents) == "":
		return "cluster " + name + " was not read"
	case n.Lacks(cluster.Place, "kubernetes/persistentvolumes") && !cluster.Read:
		return "the volumes of cluster " + name + " were not read"
	}
	for _, kind := range []string{"persistentvolumeclaims", "pods", "nodes"} { // Every kind of input can hold them.
		if hasUnknownVolumes && n.Lacks(cluster.Place, "kubernetes/"+kind) {
			return "cluster " + name + " has volumes that could not be judged, and its " + kind + " were not read"
		}
	}
	return ""
}
