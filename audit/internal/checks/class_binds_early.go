package checks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var classBindsEarly = &Check{
	ID: "class-binds-early", Group: disks, Title: "A class may make a disk in a zone where its pod cannot run",
	Doc:      "A workload's next claims come from a class with binding mode Immediate, which may pick a zone where the workload cannot run.",
	Severity: "medium",
	Requires: append(sources{inventory.StorageClasses}, placementNeeds...), Uses: placementUses,
	Predicts: true, YieldsTo: []*Check{volumeStranded},
	Objects: findEarlyBinding,
}

func findEarlyBinding(p *ObjectPass) {
	model := p.Model()
	for _, w := range model.Workloads {
		for _, class := range earlyClasses(p, w) {
			zones := p.Zones()
			if class.Zones() != nil {
				zones = sets.List(class.Zones())
			}
			open := model.ZonesInReach(model.Pod(w), nil, zones)
			closed := sets.List(sets.New(zones...).Delete(open...))
			// A regional disk is out of reach only if both its zones are.
			if len(open) == 0 || len(closed) == 0 || class.Regional() && len(closed) == 1 {
				continue
			}
			user := model.Record(w)
			f := result.Finding{
				Kind: user.Kind, Namespace: user.Namespace, Name: user.Name, Workload: user.String(), Owner: user.Owner.String(),
				Severity: result.Medium,
			}
			if p.GKE == nil {
				p.keepOpen(f) // A pool without nodes may be waiting in those zones.
				continue
			}
			f.Summary = fmt.Sprintf("StorageClass %s may make the next disk of %s in %s, where it cannot run.", class.Name, called(user),
				words.List(closed))
			f.Evidence = []string{"The class's binding mode is Immediate. The workload can run in " + words.List(open) + "."}
			f.Fixes = []result.Fix{p.BindLate(class.Name)}
			p.report(f)
		}
	}
}

// earlyClasses returns the Immediate classes from which the workload gets new disks.
func earlyClasses(p *ObjectPass, w *workload.Workload) []linked.Class {
	var classes []linked.Class
	add := func(annotations map[string]string, spec *corev1.PersistentVolumeClaimSpec) {
		class := p.ClassOf(annotations, spec)
		// A clone is made in its source's zone.
		if class.MakesDisks() && class.BindsEarly() && spec.VolumeName == "" && spec.Selector == nil && cloneSource(p, w.Meta.Namespace, spec) == nil &&
			!slices.ContainsFunc(classes, func(other linked.Class) bool { return other.Name == class.Name }) {
			classes = append(classes, class)
		}
	}
	if w.StatefulSet != nil {
		for _, template := range w.StatefulSet.Spec.VolumeClaimTemplates {
			add(template.Annotations, &template.Spec)
		}
	}
	for _, volume := range w.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil && p.Claim(w.Meta.Namespace, source.ClaimName) != nil {
			claim := p.Claim(w.Meta.Namespace, source.ClaimName)
			add(claim.Annotations, &claim.Spec)
		} else if source := volume.Ephemeral; source != nil && source.VolumeClaimTemplate != nil && w.Kind != "Pod" {
			add(source.VolumeClaimTemplate.Annotations, &source.VolumeClaimTemplate.Spec)
		}
	}
	return classes
}
