package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// openQuestions finds the volumes that a change sends somewhere unknown. One that is as unknown as before is not its doing.
type openQuestions struct {
	today map[question]bool
	added []result.Unknown
}

// question asks whether a volume attaches to a series, or to one of the two places below.
type question struct {
	result.Place
	kind, namespace, name, template string
	disk                            table.Disk
	where                           string
}

const (
	anyMachine = "any"
	noMachine  = "none"
)

func questionsOf(c *judge.Cluster, volume *record.Volume, use record.Use) []question {
	outlook := c.Outlook(volume, use)
	if !outlook.Unknown || c.Stranded(volume, use) {
		return nil
	}
	places := slices.DeleteFunc(slices.Sorted(maps.Keys(outlook.BySeries)), func(s string) bool { return outlook.BySeries[s] != table.Unknown })
	if len(outlook.Reach.Targets) == 0 && !outlook.Reach.Open {
		places = append(places, noMachine)
	} else if outlook.Reach.Open || len(places) == 0 {
		places = append(places, anyMachine)
	}
	questions := make([]question, len(places))
	for i, where := range places {
		questions[i] = question{c.Place(), volume.Kind, volume.Namespace, volume.Name, volume.Template, volume.Disk, where}
	}
	return questions
}

func (o *openQuestions) noteToday(c *judge.Cluster, _ []result.Finding) {
	if o.today == nil {
		o.today = map[question]bool{}
	}
	for _, volume := range c.Volumes {
		for _, use := range volume.Uses {
			for _, q := range questionsOf(c, volume, use) {
				o.today[q] = true
			}
		}
	}
}

func (o *openQuestions) noteChanged(c *judge.Cluster, _ []result.Finding) {
	for _, volume := range c.Volumes {
		for _, use := range volume.Uses {
			var places []string
			for _, q := range questionsOf(c, volume, use) {
				if !o.today[q] {
					places = append(places, q.where)
				}
			}
			if len(places) > 0 {
				unknown := result.Unknown{Place: c.Place(), Kind: volume.Kind, Namespace: volume.Namespace, Name: volume.Name}
				unknown.Workload = c.Workloads[use.Workload].String()
				unknown.Reason, unknown.Remedy = whyUnknown(volume, places)
				o.added = append(o.added, unknown)
				break
			}
		}
	}
}

func whyUnknown(volume *record.Volume, places []string) (reason, remedy string) {
	disk := "its " + cmp.Or(volume.Disk.Type, "new") + " disk"
	switch {
	case slices.Contains(places, noMachine):
		return "no pool that is known matches its pod", "Compare its node selector, affinity, tolerations, requests and zones with the pools."
	case volume.Disk.Type == "" && !volume.Adapts && volume.Future:
		return "it is not known which disk it will get", "Name a StorageClass, or add its PersistentVolume to the change."
	case volume.Disk.Type == "" && !volume.Adapts:
		return "the type of its disk is not known", "Check that the disk exists, and that its project's disks can be read."
	case slices.Contains(places, anyMachine):
		return "GKE may give its pod a machine that cannot attach " + disk, "Pin the workload to a machine family that attaches it."
	}
	for i, series := range places {
		places[i] = strings.ToUpper(series)
	}
	return "it is not known whether its pod can land on " + words.List(places) + " and attach " + disk + " there",
		"Pin the workload to a machine family that attaches it, or add what you know under table.rows in the config."
}
