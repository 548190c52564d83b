package runbook

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// mostVolumes keeps the script's record within the size of a ConfigMap.
const mostVolumes = 500

// googleName matches the names of projects, zones and disks. A volume handle is free text, which nothing else checks.
var googleName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.:]*$`)

type reasons []string

func (r *reasons) add(when bool, format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); when && !slices.Contains(*r, reason) {
		*r = append(*r, reason)
	}
}

// unknowns says what is not known well enough for any way to move.
func (m *move) unknowns() reasons {
	var r reasons
	r.add(m.cluster.UsersUnread() || slices.ContainsFunc([]inventory.Source{inventory.Claims, inventory.Volumes}, m.cluster.Reads.Failed),
		"not all workloads, claims and volumes could be read, so something else may use its disks")
	for _, volume := range m.volumes {
		if migration.HoldsData(volume) && m.planner.Fit(volume, migration.Target{To: m.To}) == table.Unknown {
			r.add(true, "it is not known whether %s attaches the disk of %s", m.To, cmp.Or(volume.Template, volume.Name))
			break
		}
	}
	for _, move := range slices.Concat(m.Moves, m.Claims) {
		r.add(move.Unknown, "it is not known whether %s attaches %s", m.To, move.To.Type)
	}
	for _, w := range m.Workloads {
		named := validName(w.Name) && (!w.Owner.Controlled() || validName(w.Owner.Name) && (w.Owner.Part == "" || validName(w.Owner.Part)))
		r.add(!named, "%q or its owner has a name that Kubernetes would not take", w.Name)
	}
	return slices.Concat(r, m.Obstacles(), m.Blockers)
}

// unscriptable says why the script could not copy the disks safely.
func (m *move) unscriptable() reasons {
	var r reasons
	if len(m.Moves)+len(m.Claims) == 0 {
		return nil
	}
	r.add(len(m.Moves) > mostVolumes, "it has %d volumes, and a script takes %d", len(m.Moves), mostVolumes)
	for _, w := range m.Workloads {
		live := m.object(w)
		r.add(live != nil && live.Spec.NodeName != "", "%s names its node, so no pin can move it: take nodeName out first", w)
	}
	for _, move := range m.Moves {
		v := move.Volume
		if v.Template != "" {
			continue // An inline disk is among the migration's blockers.
		}
		located := v.Ref.Location != inventory.MultiZone && googleName.MatchString(v.Ref.Project) && googleName.MatchString(v.Ref.Location)
		r.add(!located || !googleName.MatchString(v.Ref.Name), "the volume of claim %s does not name one disk by project, zone and name", v.Name)
		r.add(!validName(v.Name) || !validName(v.PV), "claim %q or its volume has a name that Kubernetes would not take", v.Name)
		r.add(m.index.VolumesOf(v.Ref) > 1, "another PersistentVolume names the disk of claim %s too", v.Name)
	}
	for _, move := range m.Claims {
		v := move.Volume
		r.add(v.Template == "", "claim %s is pending, and would get a %s disk on the new machines: it holds no data, so make it again with class %s",
			v.Name, v.Disk.Type, m.planner.Class(move).Name)
		r.add(v.Template != "" && !m.isClaimTemplate(v), "ephemeral volume %s would get a %s disk on the new machines: "+
			"first give it a class of type dynamic, which fits both", v.Template, v.Disk.Type)
	}
	return r
}
