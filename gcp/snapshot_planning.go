package gcp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (r *replay) planning(_ context.Context, source inventory.Source, project string, zones []string, into *inventory.Planning) error {
	held, id := r.files.PlanningOf(project), cmp.Or(project, "PROJECT")
	var lacks error
	switch source {
	case inventory.Peaks:
		if into.Peaks = held.Peaks; len(held.Peaks) == 0 {
			lacks = notHeld("the disks' peaks", "Take it with fleetaudit snapshot, or add Cloud Monitoring's timeSeries.")
		}
	case inventory.Quotas:
		if into.Limits = held.Limits; len(held.Limits) == 0 {
			lacks = notHeld("the quotas", r.gcloud("quotas.json", "beta", "quotas", "info", "list", "--service=compute.googleapis.com", "--project="+id))
		}
	case inventory.Commitments:
		if into.Commitments = held.Commitments; !held.HasCommitments {
			lacks = notHeld("the commitments, if there are any", r.gcloud("commitments.json", "compute", "commitments", "list", "--project="+id))
		}
	case inventory.MachineTypes:
		into.MachineTypes = held.MachineTypes
		if unlisted := slices.DeleteFunc(zones, func(zone string) bool { return held.MachineTypes[zone] != nil }); len(unlisted) > 0 {
			lacks = notHeld("the zones' machine types",
				r.gcloud("machine-types.json", "compute", "machine-types", "list", "--zones="+strings.Join(unlisted, ","), "--project="+id))
		}
	}
	if saved := r.held(project).Saved; saved != nil {
		for _, read := range saved.Reads.Reads() {
			switch {
			case read.Source != source:
			case read.State == inventory.Complete:
				return nil
			case lacks != nil: // What was refused then may have been added by hand since.
				return &fault{reason: read.Reason, remedy: read.Remedy}
			}
		}
		if lacks != nil {
			return notHeld("what a plan reads", "Take it again.")
		}
	}
	return lacks
}
