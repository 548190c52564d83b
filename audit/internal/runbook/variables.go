package runbook

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

func (m *move) script(subject Subject) *script {
	s := &script{
		context: shell.ContextOf(m.cluster.Key, m.cluster.Context), namespace: subject.Namespace, subject: subject.String(),
		series: m.series(), source: "Git or your Helm values", templates: map[string]map[string]template{},
	}
	for _, w := range m.Workloads {
		s.workloads = append(s.workloads, w.Kind+"/"+w.Name)
		if op := operator.Of(w.Owner); op != nil && op.Pause != "" {
			resource, name := operator.Resource(w.Owner)
			s.owner, s.pause = resource+"/"+name, m.shell.Patch(w.Namespace, resource, name, []byte(op.Pause))
		}
		if owner := w.Owner.String(); owner != "" {
			s.source = "the source of " + owner
		}
	}
	for _, move := range m.Claims {
		if v := move.Volume; m.isClaimTemplate(v) {
			if s.templates[v.Name] == nil {
				s.templates[v.Name] = map[string]template{}
			}
			s.templates[v.Name][v.Template] = template{s.use(m.planner.Class(move)), m.options.Table.LeastGiB(move.To.Disk)}
		}
	}
	for _, move := range m.Moves {
		s.volumes = append(s.volumes, m.volume(move, s))
	}
	s.staying, s.avoid = m.staying(), m.avoid()
	s.pin, s.scalesUp = m.pin(), m.scalesUp(s.avoid)
	return s
}

func (m *move) series() string { return table.Machine{Type: m.To}.Series() }

// use notes that the script needs the class, and returns its name.
func (s *script) use(class migration.Class) string {
	if !slices.ContainsFunc(s.classes, func(other *storagev1.StorageClass) bool { return other.Name == class.Name }) {
		existing := &storagev1.StorageClass{TypeMeta: metav1.TypeMeta{Kind: "StorageClass"}, ObjectMeta: metav1.ObjectMeta{Name: class.Name}}
		s.classes = append(s.classes, cmp.Or(class.Create, existing))
	}
	return class.Name
}

func (m *move) volume(move migration.Move, s *script) volume {
	v, to := move.Volume, move.To
	entry := volume{
		Claim: v.Name, Volume: v.PV, Project: v.Ref.Project, Scope: "zone", Location: v.Ref.Location, Zones: list(v.Zones), Disk: v.Ref.Name,
		From:   disk{Type: move.From.Type, GiB: move.From.SizeGiB},
		To:     disk{Type: to.Type, GiB: to.SizeGiB, IOPS: to.Provisioned.IOPS, Throughput: to.Provisioned.ThroughputMiB},
		Slower: move.Slower,
	}
	if v.Ref.Regional {
		entry.Scope = "region"
	}
	if compute := m.index.Compute(v.Ref.Project); compute != nil && compute.Disks[v.Ref] != nil && compute.Disks[v.Ref].ID != 0 {
		entry.ID = strconv.FormatUint(compute.Disks[v.Ref].ID, 10)
	}
	switch {
	case to.Persistent():
	case slices.Contains(v.Modes, corev1.ReadWriteMany):
		entry.To.AccessMode = "READ_WRITE_MANY"
	case slices.Contains(v.Modes, corev1.ReadOnlyMany):
		entry.To.AccessMode = "READ_ONLY_MANY"
	}
	// A replica's claim gets its template's class, as it would from the StatefulSet.
	for set, templates := range s.templates {
		for name, template := range templates {
			if ordinal, ok := strings.CutPrefix(v.Name, name+"-"+set+"-"); ok && strings.Trim(ordinal, "0123456789") == "" {
				entry.To.Class = template.Class
			}
		}
	}
	if entry.To.Class == "" {
		entry.To.Class = s.use(m.planner.Class(move))
	}
	return entry
}

func (m *move) isClaimTemplate(v *record.Volume) bool {
	live := m.object(&record.Workload{Kind: v.Kind, Namespace: v.Namespace, Name: v.Name})
	return live != nil && live.StatefulSet != nil &&
		slices.ContainsFunc(live.StatefulSet.Spec.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == v.Template })
}

// staying returns the volume of each claim that the workloads mount and that does not move, also those of other drivers.
func (m *move) staying() map[string]string {
	mounted, stems := map[string]bool{}, map[string]bool{}
	namespace := ""
	for _, w := range m.Workloads {
		live := m.object(w)
		if live == nil {
			continue
		}
		namespace = w.Namespace
		for _, volume := range live.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				mounted[volume.PersistentVolumeClaim.ClaimName] = true
			}
		}
		if live.StatefulSet != nil {
			for _, template := range live.StatefulSet.Spec.VolumeClaimTemplates {
				stems[template.Name+"-"+w.Name+"-"] = true
			}
		}
	}
	staying := map[string]string{}
	for _, claim := range m.index.Claims {
		if claim.Namespace == namespace && (mounted[claim.Name] || stems[strings.TrimRight(claim.Name, "0123456789")]) {
			staying[claim.Name] = claim.Spec.VolumeName
		}
	}
	for _, move := range m.Moves {
		delete(staying, move.Volume.Name)
	}
	return staying
}

// avoid returns the series that are known to refuse any of the old disks, and any of the new ones.
func (m *move) avoid() sides {
	old, next := map[table.Disk]bool{}, map[table.Disk]bool{}
	for _, move := range m.Moves {
		old[move.From.Disk], next[move.To.Disk] = true, true
	}
	refusing := func(disks map[table.Disk]bool) []string {
		// A row with a sign in its name is for some of a series' shapes.
		return slices.DeleteFunc(slices.Sorted(maps.Keys(m.options.Table.Series)), func(series string) bool {
			machine := table.Machine{Type: series}
			return strings.ContainsAny(series, "-+") || !slices.ContainsFunc(slices.Collect(maps.Keys(disks)), func(disk table.Disk) bool {
				return m.cluster.Judge.Attach(m.cluster.Key.Project, disk, machine).Answer == table.No
			})
		})
	}
	return sides{Old: refusing(old), New: slices.DeleteFunc(refusing(next), func(series string) bool { return series == m.series() })}
}
