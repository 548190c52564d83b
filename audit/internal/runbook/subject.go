package runbook

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// ClaimKind is the kind of a subject that is a claim.
const ClaimKind = "PersistentVolumeClaim"

// Subject names what to move. Without a kind, it is any workload of that name.
type Subject struct{ Namespace, Kind, Name string }

// ParseSubject reads NAMESPACE/NAME or NAMESPACE/KIND/NAME.
func ParseSubject(text string) (Subject, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 1, "")
	}
	if len(parts) != 3 || !migration.ValidName(parts[0]) || !migration.ValidName(parts[2]) {
		return Subject{}, fmt.Errorf("%q is not NAMESPACE/NAME", text)
	}
	return Subject{parts[0], parts[1], parts[2]}, nil
}

func (s Subject) String() string {
	return strings.ReplaceAll(s.Namespace+"/"+s.Kind+"/"+s.Name, "//", "/")
}

func (s Subject) is(namespace, kind, name string) bool {
	return s.Namespace == namespace && s.Name == name && (strings.EqualFold(s.Kind, kind) || s.Kind == "" && kind != ClaimKind)
}

// names reports whether the subject is the workload, or the resource that controls it.
func (s Subject) names(w *record.Workload) bool {
	return s.is(w.Namespace, w.Kind, w.Name) || w.Owner.Controlled() && s.is(w.Namespace, w.Owner.Kind, w.Owner.Name)
}

func markOf(pv *corev1.PersistentVolume) (Subject, bool) {
	mark, err := ParseSubject(pv.Annotations[inventory.MoveAnnotation])
	return mark, err == nil
}

// marked returns the subject in full if one of the volumes is in its move.
func (s Subject) marked(volumes []*corev1.PersistentVolume) (Subject, bool) {
	for _, pv := range volumes {
		if mark, ok := markOf(pv); ok && s.is(mark.Namespace, mark.Kind, mark.Name) {
			return mark, true
		}
	}
	return Subject{}, false
}

// MayBeIn reports whether the cluster has anything in the subject's namespace.
func (s Subject) MayBeIn(cluster *inventory.Cluster) bool {
	_, marked := s.marked(cluster.Volumes)
	return marked || slices.ContainsFunc(cluster.Claims, func(c *corev1.PersistentVolumeClaim) bool { return c.Namespace == s.Namespace }) ||
		slices.ContainsFunc(workload.List(cluster), func(w *workload.Workload) bool { return w.Meta.Namespace == s.Namespace })
}
