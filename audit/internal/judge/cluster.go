package judge

import (
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Cluster judges the volumes of one cluster.
type Cluster struct {
	*record.Cluster
	Judge    *Judge
	outlooks map[outlookKey]*Outlook
}

type outlookKey struct {
	reach  int
	disk   table.Disk
	adapts bool
}

// Outlook is how a disk would fare across one reach. Volumes that are alike share one.
type Outlook struct {
	Reach *placement.Reach
	// Refusing holds the targets that the pod can surely land on, and that cannot attach the disk.
	Refusing []*placement.Target
	// NoneAttaches is set when nowhere that it can land could attach the disk, and SomeAttach when some place does.
	NoneAttaches, SomeAttach bool
	// Unknown is set when the answer for some place is.
	Unknown bool
	// BySeries gives the worst answer for each series in reach.
	BySeries map[string]table.Answer
}

// Cluster returns the judge of a cluster's volumes. It is not safe for concurrent use.
func (j *Judge) Cluster(cluster *record.Cluster) *Cluster {
	return &Cluster{Cluster: cluster, Judge: j, outlooks: map[outlookKey]*Outlook{}}
}

// Attach says whether a target can attach this very disk.
func (c *Cluster) Attach(volume *record.Volume, target *placement.Target) Verdict {
	return c.Judge.Volume(c.Key.Project, volume, target.Machine)
}

// Outlook judges a volume everywhere that one of its users can land.
func (c *Cluster) Outlook(volume *record.Volume, use record.Use) *Outlook {
	exceptional := len(c.Judge.cleared[volume.Ref]) > 0 || slices.ContainsFunc(volume.AttachedTo, func(machine table.Machine) bool {
		return c.Judge.Attach(c.Key.Project, volume.Disk, machine).Answer != table.Yes
	})
	if exceptional {
		return c.outlook(volume, c.Reaches[use.Reach])
	}
	key := outlookKey{use.Reach, volume.Disk, volume.Adapts}
	if c.outlooks[key] == nil {
		c.outlooks[key] = c.outlook(&record.Volume{Disk: volume.Disk, Adapts: volume.Adapts}, c.Reaches[use.Reach])
	}
	return c.outlooks[key]
}

func (c *Cluster) outlook(volume *record.Volume, reach *placement.Reach) *Outlook {
	o := &Outlook{Reach: reach, NoneAttaches: !reach.Open, Unknown: reach.Open || len(reach.Targets) == 0, BySeries: map[string]table.Answer{}}
	worse := []table.Answer{"", table.Yes, table.Unknown, table.No}
	for _, target := range reach.Targets {
		verdict := c.Attach(volume, target)
		o.SomeAttach = o.SomeAttach || verdict.Answer == table.Yes
		o.NoneAttaches = o.NoneAttaches && verdict.Answer == table.No
		answer := verdict.Answer
		if answer == table.No && target.Unknown {
			answer = table.Unknown
		}
		if answer == table.No {
			o.Refusing = append(o.Refusing, target)
		}
		o.Unknown = o.Unknown || answer == table.Unknown
		if series := target.Machine.Series(); series != "" && slices.Index(worse, answer) > slices.Index(worse, o.BySeries[series]) {
			o.BySeries[series] = answer
		}
	}
	return o
}

// Rejected returns the pods that wait for the volume on a node that cannot attach it.
func (c *Cluster) Rejected(volume *record.Volume) []record.Wait {
	var rejected []record.Wait
	for _, wait := range volume.Waits {
		refused := wait.Refused && !c.Judge.seenOn(volume, wait.On.Machine.Type)
		if refused || wait.OtherZone != "" || c.Judge.Volume(c.Key.Project, volume, wait.On.Machine).Answer == table.No {
			rejected = append(rejected, wait)
		}
	}
	return rejected
}

// Stranded reports whether a user of the volume has nowhere to run, and nothing could change that.
// A claim that is not provisioned yet strands its pod only if its class rules out every pool.
func (c *Cluster) Stranded(volume *record.Volume, use record.Use) bool {
	return use.Stranded && (!volume.Future || use.FitsWithoutVolumes)
}

// Standing sums up a volume.
func (c *Cluster) Standing(volume *record.Volume) result.Verdict {
	if c.unreadBasics() {
		return result.VolumeUnknown
	}
	if len(c.Rejected(volume)) > 0 {
		return result.VolumeBroken
	}
	if volume.Successor != nil {
		return c.Standing(c.Volumes[*volume.Successor])
	}
	standing := result.VolumeOK
	for _, use := range volume.Uses {
		outlook := c.Outlook(volume, use)
		if len(outlook.Refusing) > 0 || volume.OtherZones != nil || c.Stranded(volume, use) {
			return result.VolumeAtRisk
		}
		if outlook.Unknown {
			standing = result.VolumeUnknown
		}
	}
	switch {
	case len(volume.Uses) > 0:
		return standing
	case c.UsersUnread():
		return result.VolumeUnknown
	}
	return result.VolumeUnused
}

// UsersUnread reports whether a volume may have users that are not on record.
func (c *Cluster) UsersUnread() bool {
	return slices.ContainsFunc([]inventory.Source{
		inventory.Pods, inventory.StatefulSets, inventory.Deployments, inventory.ReplicaSets,
		inventory.DaemonSets, inventory.Jobs, inventory.CronJobs,
	}, func(source inventory.Source) bool { return !c.Reads.Whole(source) })
}
