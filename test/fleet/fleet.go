// Package fleet builds a made-up GKE fleet out of real API objects that agree with each other.
//
// A fleet is healthy until its builder breaks it. Everything returned is a pointer into the fleet,
// so a change to it shows in Files and in what the fake server serves. Nothing here is safe for concurrent use.
package fleet

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	iam "google.golang.org/api/iam/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Now is the default for Fleet.Now.
var Now = time.Date(2026, time.December, 1, 12, 0, 0, 0, time.UTC)

// Canary is part of every secret in a fleet, so that a test can prove that none leaks.
const Canary = "CANARY"

// age is past every grace period, and short of the 30 days that make an unused disk an orphan.
const age = 29 * 24 * time.Hour

// Fleet is a set of projects, with the folders and organizations above them.
type Fleet struct {
	// MachineTypes holds what each zone offers.
	MachineTypes map[string][]*compute.MachineType
	// Now may be set before anything is added. Objects are 29 days older.
	Now      time.Time
	Projects []*Project
	// Folders holds the organizations too.
	Folders []*Folder
	Roles   []*iam.Role

	// sharePods lets pods share their template's slices and maps, which a large fleet needs to fit in memory.
	sharePods bool
}

// New returns an empty fleet.
func New() *Fleet { return &Fleet{Now: Now} }

// Clusters returns the clusters of every project.
func (f *Fleet) Clusters() []*Cluster {
	var clusters []*Cluster
	for _, project := range f.Projects {
		clusters = append(clusters, project.Clusters...)
	}
	return clusters
}

func (f *Fleet) created() time.Time { return f.Now.Add(-age) }

func (f *Fleet) timestamp() string { return f.created().Format(time.RFC3339) }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// numericID is odd and above 2^53, so it does not survive a trip through a float.
func numericID(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])>>2 | 1<<62 | 1
}

func uid(parts ...string) types.UID {
	d := digest(parts...)
	return types.UID(d[:8] + "-" + d[8:12] + "-4" + d[13:16] + "-8" + d[17:20] + "-" + d[20:32])
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func without[T comparable](items []T, unwanted T) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item == unwanted })
}
