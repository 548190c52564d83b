package migration

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

// This file is the one place that decides whether a migration gets a runbook. Each reason is a clause.

// mostVolumes keeps a move's record within the size of a ConfigMap.
const mostVolumes = 500

// googleName matches the names of projects, zones and disks. A volume handle is free text, which nothing else checks.
var googleName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.:]*$`)

// ValidName reports whether Kubernetes would take the name. No such name can be read as a flag, or holds a space.
func ValidName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// Unread returns the blocker of a cluster of which too little was read for any move.
func (p *Planner) Unread() moveplan.Blockers {
	if reads := p.cluster.Reads; !p.cluster.UsersUnread() && !reads.Failed(inventory.Claims) && !reads.Failed(inventory.Volumes) {
		return nil
	}
	return moveplan.Blockers{{Reason: "not all workloads, claims and volumes could be read, so something else may use its disks", Unread: true}}
}

func (p *Planner) block(m *Migration, g *group, target Target) {
	all := slices.Concat(m.Disks, m.Claims)
	for _, volume := range g.volumes {
		if !HoldsData(volume) || p.Fit(volume, target) != table.Unknown {
			continue
		}
		if volume.Disk.Type == "" && len(all) > 0 {
			m.byHand("the disk type of volume %s is not known", volume)
		} else {
			m.Blockers.Addf("it is not known whether %s attaches the disk of %s", m.To, cmp.Or(volume.Template, volume.Name))
		}
		break
	}
	if len(all) == 0 {
		return
	}
	m.Blockers.Add(p.Unread()...)
	if i := slices.IndexFunc(all, func(move Conversion) bool { return move.To.Type == "" }); i >= 0 {
		m.byHand("no disk type that the new machines attach keeps the access modes and replication of volume %s", all[i].Volume)
	}
	if i := slices.IndexFunc(m.Disks, func(move Conversion) bool { return move.Volume.Template != "" }); i >= 0 {
		m.byHand("volume %s is an inline gcePersistentDisk, which has no claim to bind to a new disk", m.Disks[i].Volume)
	}
	if i := slices.IndexFunc(all, func(move Conversion) bool { return move.Unknown }); i >= 0 {
		m.Blockers.Addf("it is not known whether %s attaches %s", m.To, all[i].To.Type)
	}
	for _, user := range g.users {
		p.blockWorkload(m, user, p.machines(all[0].Volume, target))
	}
	if !m.OwnWay() {
		p.blockCopies(m)
	}
}

func (m *Migration) byHand(format string, volume *record.Volume) {
	m.Blockers.Add(moveplan.Blocker{Reason: fmt.Sprintf(format, cmp.Or(volume.Template, volume.Name)), ByHand: true})
}

func (p *Planner) blockWorkload(m *Migration, user int, machines []table.Machine) {
	w := p.cluster.Workloads[user]
	if w.OneClaimEach() {
		return
	}
	if owner := w.Owner; !ValidName(w.Name) || owner.Controlled() && (!ValidName(owner.Name) || owner.Part != "" && !ValidName(owner.Part)) {
		m.Blockers.Addf("%q or its owner has a name that Kubernetes would not take", w.Name)
	}
	if reason := m.unstoppable(w); reason != "" {
		m.Blockers.Addf("%s", reason)
	}
	if w.NodeName != "" && !m.OwnWay() && m.unstoppable(w) == "" {
		m.Blockers.Addf("%s names its node, so no pin can move it: take nodeName out first", w)
	}
	if series := (table.Machine{Type: m.To}).Series(); w.ComputeClass != "" && series != "" && !p.classGives(user, series) {
		m.Blockers.Addf("%s selects ComputeClass %s, which gives no %s node: add a priority for that series first",
			w, w.ComputeClass, strings.ToUpper(series))
	}
	if disks := p.fullestPod(user); len(machines) > 0 && !slices.ContainsFunc(machines, func(machine table.Machine) bool { return p.holds(machine, disks) }) {
		m.Blockers.Addf("a pod of %s mounts %d disks, which is more than %s attaches: choose a machine type with more vCPUs",
			w, len(disks), machines[0].Type)
	}
}

// classGives reports whether a workload's ComputeClass has, or would create, a node of the series.
func (p *Planner) classGives(user int, series string) bool {
	machines := slices.Clone(p.cluster.ComputeClasses[p.cluster.Workloads[user].ComputeClass].Priorities)
	for _, volume := range p.volumesOf[user] {
		machines = append(machines, p.reach(volume)...)
	}
	return slices.ContainsFunc(machines, func(machine table.Machine) bool { return machine.Series() == series })
}

// fullestPod returns the disk types of the workload's pod that has the most.
func (p *Planner) fullestPod(user int) []string {
	w := p.cluster.Workloads[user]
	var shared, fullest []string
	own := map[string][]string{}
	for _, volume := range p.volumesOf[user] {
		stem := strings.TrimRight(volume.Name, "0123456789")
		switch ordinal := volume.Name[len(stem):]; {
		case volume.Successor != nil || w.IsClaimTemplate(volume):
		case w.Kind == "StatefulSet" && ordinal != "" && strings.HasSuffix(stem, "-"+w.Name+"-"):
			if own[ordinal] = append(own[ordinal], volume.Disk.Type); len(own[ordinal]) > len(fullest) {
				fullest = own[ordinal]
			}
		default:
			shared = append(shared, volume.Disk.Type)
		}
	}
	return append(shared, fullest...)
}

// holds reports whether a machine attaches so many disks beside its boot disk, each as the type that it would have there.
func (p *Planner) holds(machine table.Machine, disks []string) bool {
	if len(disks) < 2 {
		return true
	}
	t := p.cluster.Judge.Table
	for _, limit := range t.Limits(machine) {
		used := 0
		for _, diskType := range append(slices.Clip(disks), "pd-balanced") {
			if limit.Counts(TypeOn(t, diskType, machine)) {
				used++
			}
		}
		if used > limit.Most {
			return false
		}
	}
	return true
}

// blockCopies adds what keeps the mover from copying the disks safely.
func (p *Planner) blockCopies(m *Migration) {
	if len(m.Disks) > mostVolumes && !m.ByClaim() {
		m.Blockers.Addf("it has %d volumes, and a runbook takes %d of one workload", len(m.Disks), mostVolumes)
	}
	for _, move := range m.Disks {
		switch v, ref := move.Volume, move.Volume.Ref; {
		case v.Template != "":
		case ref.Location == inventory.MultiZone || slices.ContainsFunc([]string{ref.Project, ref.Location, ref.Name}, notGoogleName):
			m.Blockers.Addf("the volume of claim %s does not name one disk by project, zone and name", v.Name)
		case !ValidName(v.Name) || !ValidName(v.PV):
			m.Blockers.Addf("claim %q or its volume has a name that Kubernetes would not take", v.Name)
		case p.namings[ref] > 1:
			m.Blockers.Addf("another PersistentVolume names the disk of claim %s too", v.Name)
		}
	}
	for _, move := range m.Claims {
		switch v := move.Volume; {
		case move.To.Type == "" || len(m.Disks) > 0 && m.ByClaim() && v.Template != "":
		case v.Template == "":
			m.Blockers.Addf("claim %s is pending, and would get a %s disk on the new machines: it holds no data, so make it again with class %s",
				v.Name, v.Disk.Type, p.Class(move).Name)
		case !slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return w.IsClaimTemplate(v) }):
			m.Blockers.Addf("ephemeral volume %s would get a %s disk on the new machines: first give it a class of type dynamic, which fits both",
				v.Template, v.Disk.Type)
		}
	}
}

func notGoogleName(name string) bool { return !googleName.MatchString(name) }

// unstoppable says why the mover cannot stop the workload and start it again, if it would have to.
func (m *Migration) unstoppable(w *record.Workload) string {
	switch op := operator.Of(w.Owner); {
	case w.OneClaimEach() || m.OwnWay():
	case w.Owner.Controlled() && (op == nil || op.Pause == "" || len(m.Workloads) > 1):
		return fmt.Sprintf("%s controls %s and would undo the work: use its own way to move data, "+
			"or have it remove the workload and keep the claims, and move each with fleetaudit runbook --claim", operator.Name(w.Owner), w.Name)
	case !moveplan.Stoppable(w.Kind):
		return fmt.Sprintf("%s cannot be stopped and started again: delete it, move each claim with fleetaudit runbook --claim, and create it again", w)
	}
	return ""
}

// OwnWay reports whether an operator moves the data, so that no disk is copied.
func (m *Migration) OwnWay() bool {
	if len(m.Workloads) == 0 {
		return false
	}
	op := operator.Of(m.Workloads[0].Owner)
	return op != nil && op.Way != nil
}

// ByClaim reports whether its claims move one by one, since the mover cannot stop what mounts them.
func (m *Migration) ByClaim() bool {
	return len(m.Workloads) == 0 || m.Workloads[0].OneClaimEach() ||
		slices.ContainsFunc(m.Workloads, func(w *record.Workload) bool { return m.unstoppable(w) != "" })
}

// Scripted reports whether the mover does all of it, so that runbook --all takes it.
func (m *Migration) Scripted() bool { return !m.Blockers.Firm() && !m.OwnWay() }
