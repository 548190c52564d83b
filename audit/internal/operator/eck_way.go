package operator

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// renameNodeSet has ECK start a new node set, move the shards there, and remove the old one.
func renameNodeSet(m *Request) ([]Step, error) {
	if m.StatefulSet == nil {
		return nil, errors.New("its StatefulSet was not read")
	}
	type template struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              corev1.PersistentVolumeClaimSpec `json:"spec"`
	}
	var templates []template
	for _, old := range m.StatefulSet.Spec.VolumeClaimTemplates {
		next := template{metav1.ObjectMeta{Name: old.Name}, *old.Spec.DeepCopy()}
		for _, claim := range m.Claims {
			if claim.Template == old.Name {
				next.Spec.StorageClassName = &claim.Class
				next.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(claim.GiB<<30, resource.BinarySI)}
			}
		}
		templates = append(templates, next)
	}
	name := m.Owner.Part + "-" + m.Series
	patch := fmt.Sprintf(`(.spec.nodeSets[] | select(.name == %q)) |= (.name = %q
  | .volumeClaimTemplates = %s
  | .podTemplate.spec |= (%s)
  | .podTemplate.spec.affinity.nodeAffinity = %s
  | .podTemplate.spec.nodeSelector = %s
  | .podTemplate.spec.tolerations = %s)
  | {metadata: {resourceVersion: .metadata.resourceVersion}, spec: {nodeSets: .spec.nodeSets}}`,
		m.Owner.Part, name, asJSON(templates), spreadOverHosts(m.Owner.Name), asJSON(m.nodeAffinity()), asJSON(m.NodeSelector), asJSON(m.Tolerations))
	return []Step{
		step("Rename the node set to "+name+", with the new class and machines in the same patch. ECK starts the new nodes, moves the shards, "+
			"and only then removes the old nodes and their claims. Check first that no index is tied to the old nodes by an allocation filter.",
			m.through(patch)+" | "+m.Kubectl("patch", m.Resource, "--type=merge", "--patch-file=/dev/stdin")),
		step("Wait until the old nodes are gone.", m.Kubectl("wait", "statefulset/"+m.StatefulSet.Name, "--for=delete", "--timeout=24h")),
	}, nil
}
