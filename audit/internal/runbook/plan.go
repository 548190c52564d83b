package runbook

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// planned returns the move as the mover reads it.
func (d *draft) planned() moveplan.Move {
	plan := moveplan.Move{Subject: d.subject.String(), Series: d.series(), Staying: d.staying()}
	for _, w := range d.Workloads {
		entry := moveplan.Workload{Kind: w.Kind, Name: w.Name, ComputeClass: w.ComputeClass, Templates: map[string]moveplan.Template{}}
		for _, move := range d.Claims {
			if w.IsClaimTemplate(move.Volume) {
				entry.Templates[move.Volume.Template] = moveplan.Template{Class: d.classOf(move), LeastGiB: d.options.Table.LeastGiB(move.To.Disk)}
			}
		}
		if plan.Workloads = append(plan.Workloads, entry); w.ComputeClass == "" {
			plan.Pin = d.pin()
		}
		if op := operator.Of(w.Owner); op != nil && op.Pause != "" {
			resource, name := operator.Resource(w.Owner)
			plan.Operator = resource + "/" + name
		}
		if owner := w.Owner.String(); owner != "" {
			plan.Source = "the source of " + owner
		}
	}
	for _, move := range d.Disks {
		plan.Volumes = append(plan.Volumes, d.volume(move, plan.Workloads))
	}
	if d.Zone == "" {
		plan.Avoid = d.avoid()
	}
	plan.ScalesUp = d.scalesUp(plan.Avoid)
	return plan
}

func (d *draft) series() string { return table.Machine{Type: d.Migration.To}.Series() }

// stemOf returns the name of a replica's claim without its ordinal, or "" for any other name.
func stemOf(claim string) string {
	if stem := strings.TrimRight(claim, "0123456789"); stem != claim {
		return stem
	}
	return ""
}

// templateStem returns the stem of the claims that a StatefulSet makes from a template.
func templateStem(template, statefulSet string) string { return template + "-" + statefulSet + "-" }

func (d *draft) volume(move migration.Conversion, workloads []moveplan.Workload) moveplan.Volume {
	v, to := move.Volume, move.To
	entry := moveplan.Volume{
		Claim: v.Name, PV: v.PV, Disk: v.Ref, Zones: v.Zones, Slower: move.Slower,
		From: moveplan.Disk{Type: move.From.Type, GiB: move.From.SizeGiB},
		To:   moveplan.Disk{Type: to.Type, GiB: to.SizeGiB, IOPS: to.Provisioned.IOPS, Throughput: to.Provisioned.ThroughputMiB, Zone: d.Zone},
	}
	if disk := d.index.Compute(v.Ref.Project).Disks[v.Ref]; disk != nil && disk.ID != 0 {
		entry.ID = strconv.FormatUint(disk.ID, 10)
	}
	switch {
	case to.Persistent():
	case slices.Contains(v.Modes, corev1.ReadWriteMany):
		entry.To.AccessMode = "READ_WRITE_MANY"
	case slices.Contains(v.Modes, corev1.ReadOnlyMany):
		entry.To.AccessMode = "READ_ONLY_MANY"
	}
	if class := d.cluster.StorageClass(d.Class); d.Class != "" {
		entry.To.KMSKey = migration.KeyOf(class)
	}
	// A replica's claim gets its template's class, as it would from the StatefulSet.
	for _, w := range workloads {
		for name, template := range w.Templates {
			if stemOf(v.Name) == templateStem(name, w.Name) {
				entry.To.Class = template.Class
			}
		}
	}
	if entry.To.Class == "" {
		entry.To.Class = d.classOf(move)
	}
	return entry
}

// staying returns the volume of each claim that the workloads mount and that does not move, also those of other drivers.
func (d *draft) staying() map[string]string {
	staying := map[string]string{}
	for _, w := range d.Workloads {
		live := d.object(w)
		if live == nil {
			continue
		}
		for _, volume := range live.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && d.index.Claim(w.Namespace, source.ClaimName) != nil {
				staying[source.ClaimName] = d.index.Claim(w.Namespace, source.ClaimName).Spec.VolumeName
			}
		}
		if live.StatefulSet != nil {
			for _, template := range live.StatefulSet.Spec.VolumeClaimTemplates {
				for _, claim := range d.claims[[2]string{w.Namespace, templateStem(template.Name, w.Name)}] {
					staying[claim.Name] = claim.Spec.VolumeName
				}
			}
		}
	}
	for _, move := range d.Disks {
		delete(staying, move.Volume.Name)
	}
	return staying
}

// avoid returns the series that are known to refuse any of the old disks, and any of the new ones.
func (d *draft) avoid() moveplan.Sides {
	old, next := map[table.Disk]bool{}, map[table.Disk]bool{}
	for _, move := range d.Disks {
		old[move.From.Disk], next[move.To.Disk] = true, true
	}
	refusing := func(disks map[table.Disk]bool) []string {
		// A row with a sign in its name is for some of a series' shapes.
		return slices.DeleteFunc(slices.Sorted(maps.Keys(d.options.Table.Series)), func(series string) bool {
			machine := table.Machine{Type: series}
			return strings.ContainsAny(series, "-+") || !slices.ContainsFunc(slices.Collect(maps.Keys(disks)), func(disk table.Disk) bool {
				return d.cluster.Judge.Attach(d.cluster.Key.Project, disk, machine).Answer == table.No
			})
		})
	}
	return moveplan.Sides{Old: refusing(old), New: slices.DeleteFunc(refusing(next), func(series string) bool { return series == d.series() })}
}
