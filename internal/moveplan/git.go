package moveplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// This file words the change for Git, for the runbook beforehand and for the mover afterwards.

// Apply changes a claim template.
func (t Template) Apply(claim *corev1.PersistentVolumeClaim) {
	delete(claim.Annotations, corev1.BetaStorageClassAnnotation)
	claim.Spec.StorageClassName, claim.Spec.VolumeAttributesClassName = &t.Class, nil
	if least := GiB(t.LeastGiB); claim.Spec.Resources.Requests.Storage().Cmp(least) < 0 {
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: least}
	}
}

// GiB returns a size.
func GiB(gib int64) resource.Quantity { return *resource.NewQuantity(gib<<30, resource.BinarySI) }

// PodFields is a pin as a pod spec has it. What is null must go.
type PodFields struct {
	NodeSelector map[string]string `json:"nodeSelector"`
	Affinity     struct {
		NodeAffinity struct {
			Required *corev1.NodeSelector `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		} `json:"nodeAffinity"`
	} `json:"affinity"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

// FieldsOf returns a pin as a pod spec has it.
func FieldsOf(p pin.Pin) PodFields {
	fields := PodFields{Tolerations: p.Tolerations}
	if fields.Affinity.NodeAffinity.Required = p.Required; len(p.NodeSelector) > 0 {
		fields.NodeSelector = p.NodeSelector
	}
	return fields
}

// WorkloadChange gives a workload's pin, and those of its claim templates that the move changes.
func (m *Move) WorkloadChange(w Workload, p pin.Pin, templates []corev1.PersistentVolumeClaim) string {
	var text string
	if len(m.EditOf(w).Require) > 0 {
		text = fmt.Sprintf("%s, in its pod spec:\n%s", w, indented(FieldsOf(p)))
	}
	for _, claim := range templates {
		if _, changes := w.Templates[claim.Name]; changes {
			text += fmt.Sprintf("%s, claim template %s:\n%s", w, claim.Name, claimFields(&claim.Spec))
		}
	}
	return text
}

// ClaimChange gives the fields of a claim that no template makes.
func ClaimChange(name string, spec *corev1.PersistentVolumeClaimSpec) string {
	volume := cmp.Or(spec.VolumeName, "the new volume, which move names")
	return fmt.Sprintf("PersistentVolumeClaim/%s:\n%s  volumeName, only if it names one today: %s\n", name, claimFields(spec), volume)
}

// ClassChange gives a class that the move creates.
func ClassChange(class *storagev1.StorageClass) string {
	return fmt.Sprintf("StorageClass/%s:\n%s", class.Name, indented(class))
}

func claimFields(spec *corev1.PersistentVolumeClaimSpec) string {
	return fmt.Sprintf("  storageClassName: %s\n  storage: %s\n", ptr.Deref(spec.StorageClassName, "null"), spec.Resources.Requests.Storage())
}

func indented(value any) string {
	data, _ := yaml.Marshal(value) // API types cannot fail to encode.
	return Prefixed("  ", string(data))
}

// Prefixed begins each line of a text with the prefix, and ends the last.
func Prefixed(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight(prefix+line, " \n") + "\n")
	}
	return out.String()
}

// Uses reports whether a volume or claim template gets the class.
func (m *Move) Uses(class string) bool {
	for _, w := range m.Workloads {
		for _, template := range w.Templates {
			if template.Class == class {
				return true
			}
		}
	}
	return slices.ContainsFunc(m.Volumes, func(v Volume) bool { return v.To.Class == class })
}
