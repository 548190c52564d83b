// Package checks holds the checks, one file each.
//
// Only the sources that a check declares are read. Objects share maps and slices, so a check never changes one.
// Where it cannot tell, it calls unknown or keepOpen, so that an earlier finding does not count as resolved.
// To read a field that internal/kinds drops, keep it there, raise the source's revision in internal/inventory,
// and name that in the check's Revisions.
package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// All lists the checks. To add one, write its file and name it here.
var All = []*Check{
	diskAttachRejected,
	diskPoolIncompatible,
	volumeStranded,
	workloadStranded,
	poolUnmovable,
	QuotaShort,
	volumeDestroyed,
	volumeAbandoned,
	changeRefused,
	diskDriverOff,
	idleClaimStranded,
	claimMustMove,
	tooManyDisks,
	volumeContended,
	claimUnprovisionable,
	claimTemplateIncompatible,
	claimStuck,
	claimMissing,
	classBindsEarly,
	defaultClassIncompatible,
	ClassUnguarded,
	guardOutdated,
	guardRemoved,
	bootDiskIncompatible,
	seriesUnknown,
	tableContradicted,
	diskOverprovisioned,
	attachLimit,
	attachmentStale,
	mountStuck,
	diskDriverMissing,
	diskKeyMissing,
	diskMissing,
	diskOrphaned,
	rollbackForgotten,
	nodeInstanceDrift,
	nodeLabelDrift,
	nodeTaintDrift,
	placementSetByHand,
	identityUnbound,
	identityBypassed,
	identityBlocked,
	ilbGroupDrift,
	ilbBackendLimit,
	ilbNotReady,
}

// The groups, which can be switched off as a whole.
const (
	disks         = "disks"
	attachments   = "attachments"
	nodes         = "nodes"
	identity      = "identity"
	loadBalancers = "load-balancers"
)

// JudgesDisks reports whether the check is in the group disks.
func (c *Check) JudgesDisks() bool { return c.Group == disks }

// Check is one question asked of the fleet. Exactly one of its three functions is set.
type Check struct {
	ID, Group, Title string
	// Doc says when it fires and when it stays quiet. Severity says how bad that is, in words.
	Doc, Severity string

	// Requires holds the sources whose failure skips the check. A hand-made snapshot may lack some of them.
	Requires []inventory.Source
	// Proof holds the sources that must be whole, because the check reasons from what they lack.
	Proof []inventory.Source
	// Uses holds the sources that it can do without.
	Uses []inventory.Source
	// Revisions holds the sources of which it reads fields that older saved snapshots lack. On those it is skipped.
	Revisions inventory.Revisions
	// Predicts is set when it judges how things are configured, not what is happening now. Only such a check can judge a change.
	Predicts bool
	// OnChange is set when only a change can raise it, so that an audit of the fleet as it is leaves it out.
	OnChange bool
	// GateOnly is set when check runs it, and plan does not. It can count on the cluster's Effects and Gate.
	GateOnly bool
	// Regression is set when it counts only for a subject that passed it before the change.
	Regression bool
	// Breaks is set when its finding means that a volume cannot be used. No setting switches it off for a change.
	Breaks bool
	// YieldsTo holds the checks that give a better cause. Its finding is dropped when one of them has one about
	// the same volume or, if it names no volume, about its subject or that workload's volumes.
	YieldsTo []*Check

	// Objects runs while a cluster's objects are in memory.
	Objects func(*ObjectPass)
	// Disks runs on a cluster's records, once the whole fleet is in.
	Disks func(*DiskPass)
	// Project runs on a project's records, once the whole fleet is in.
	Project func(*ProjectPass)
}

// Sources returns everything that the check reads.
func (c *Check) Sources() []inventory.Source { return slices.Concat(c.Requires, c.Proof, c.Uses) }

// Missing returns the sources for want of which the check cannot run. Held names those that
// have objects in a snapshot although they were not listed.
func (c *Check) Missing(reads inventory.Reads, held []inventory.Source) []inventory.Source {
	var missing []inventory.Source
	for _, source := range c.Requires {
		if reads.Failed(source) {
			missing = append(missing, source)
		}
	}
	for _, source := range c.Proof {
		if !reads.Whole(source) {
			missing = append(missing, source)
		}
	}
	missing = append(missing, c.outdated(reads)...)
	anyRead := slices.ContainsFunc(c.Requires, func(source inventory.Source) bool { return reads.Whole(source) || slices.Contains(held, source) })
	if missing == nil && !anyRead {
		return c.Requires
	}
	return missing
}

// Outdated says why the check cannot run on a snapshot that an older release saved. It is empty for any other input.
func (c *Check) Outdated(reads inventory.Reads) string {
	if sources := c.outdated(reads); sources != nil {
		return fmt.Sprintf("needs fields of %s that this snapshot is too old to hold: take it again", strings.Trim(fmt.Sprint(sources), "[]"))
	}
	return ""
}

func (c *Check) outdated(reads inventory.Reads) []inventory.Source {
	var outdated []inventory.Source
	for source, revision := range c.Revisions {
		if !reads.Holds(source, revision) {
			outdated = append(outdated, source)
		}
	}
	slices.Sort(outdated)
	return outdated
}

type (
	sources   = []inventory.Source
	revisions = inventory.Revisions
)

// placementNeeds and placementUses are the sources of "where can this workload land".
var (
	placementNeeds = sources{inventory.Nodes, inventory.Claims, inventory.Volumes}
	placementUses  = sources{
		inventory.Pods, inventory.StatefulSets, inventory.Deployments, inventory.ReplicaSets, inventory.DaemonSets,
		inventory.Jobs, inventory.CronJobs, inventory.StorageClasses, inventory.RuntimeClasses, inventory.ComputeClasses, inventory.Namespaces,
	}
	// verdictUses are the sources of a disk's type, and of what was seen attached or refused.
	verdictUses = sources{inventory.Disks, inventory.Instances, inventory.VolumeAttachments, inventory.Events}
)
