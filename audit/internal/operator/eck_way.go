package operator

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
)

// renameNodeSet has ECK start a new node set, move the shards there, and remove the old one.
func renameNodeSet(r *Request) ([]Step, error) {
	if r.StatefulSet == nil {
		return nil, errors.New("its StatefulSet was not read")
	}
	type template struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              corev1.PersistentVolumeClaimSpec `json:"spec"`
	}
	var templates []template
	for _, old := range r.StatefulSet.Spec.VolumeClaimTemplates {
		next := template{metav1.ObjectMeta{Name: old.Name}, *old.Spec.DeepCopy()}
		for _, claim := range r.Claims {
			if claim.Template == old.Name {
				next.Spec.StorageClassName = &claim.Class
				next.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(claim.GiB<<30, resource.BinarySI)}
			}
		}
		templates = append(templates, next)
	}
	name := r.Owner.Part + "-" + r.Series
	patch := fmt.Sprintf(`(.spec.nodeSets[] | select(.name == %q)) |= (.name = %q
  | .volumeClaimTemplates = %s
  | .podTemplate.spec |= (%s)
  | .podTemplate.spec.affinity.nodeAffinity = %s
  | .podTemplate.spec.nodeSelector = %s
  | .podTemplate.spec.tolerations = %s)
  | {metadata: {resourceVersion: .metadata.resourceVersion}, spec: {nodeSets: .spec.nodeSets}}`,
		r.Owner.Part, name, shell.JSON(templates), spreadOverHosts(r.Owner.Name), shell.JSON(r.nodeAffinity()), shell.JSON(r.NodeSelector), shell.JSON(r.Tolerations))
	return []Step{
		step("Rename the node set to "+name+", with the new class and machines in the same patch. ECK starts the new nodes, moves the shards, "+
			"and only then removes the old nodes and their claims. Check first that no index is tied to the old nodes by an allocation filter.",
			r.patchThrough(patch)),
		step("Wait until the old nodes are gone.", r.Kubectl("wait", "statefulset/"+r.StatefulSet.Name, "--for=delete", "--timeout=24h")),
	}, nil
}
