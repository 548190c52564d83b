package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

var zoneKeys = []string{ZoneLabel, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}

// ZonesOf returns the zones that all the constraints allow. It is nil when they name none, and empty when they disagree.
func ZonesOf(constraints ...*corev1.NodeSelector) sets.Set[string] {
	var zones sets.Set[string]
	for _, constraint := range constraints {
		zones = both(zones, zonesOfTerms(constraint))
	}
	return zones
}

// ZonesOfPod does the same for a pod's own selector and affinity.
func ZonesOfPod(spec *corev1.PodSpec) sets.Set[string] {
	zones := zonesOfTerms(Required(spec))
	for _, key := range zoneKeys {
		if zone, ok := spec.NodeSelector[key]; ok {
			zones = both(zones, sets.New(zone))
		}
	}
	return zones
}

func zonesOfTerms(constraint *corev1.NodeSelector) sets.Set[string] {
	if constraint == nil {
		return nil
	}
	var zones []string
	for _, term := range constraint.NodeSelectorTerms {
		var own []string
		named := false
		for _, condition := range term.MatchExpressions {
			switch {
			case !slices.Contains(zoneKeys, condition.Key) || condition.Operator != corev1.NodeSelectorOpIn:
			case named:
				own = slices.DeleteFunc(slices.Clone(own), func(zone string) bool { return !slices.Contains(condition.Values, zone) })
			default:
				own, named = condition.Values, true
			}
		}
		if !named {
			return nil
		}
		zones = append(zones, own...)
	}
	return sets.New(zones...)
}

func both(a, b sets.Set[string]) sets.Set[string] {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return a.Intersection(b)
}

// WithoutDiskLabels returns the constraints less what they ask of disk-type labels, and the disk types that they named.
func WithoutDiskLabels(constraints []*corev1.NodeSelector) (relaxed []*corev1.NodeSelector, diskTypes []string) {
	for _, constraint := range constraints {
		constraint = constraint.DeepCopy()
		for _, term := range constraint.NodeSelectorTerms {
			for i, condition := range term.MatchExpressions {
				if diskType, ok := strings.CutPrefix(condition.Key, DiskTypeLabelPrefix); ok {
					term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}
					diskTypes = append(diskTypes, diskType)
				}
			}
		}
		relaxed = append(relaxed, constraint)
	}
	return relaxed, diskTypes
}
