package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
)

type postgresPatch struct {
	Instances  int            `json:"instances,omitempty"`
	Storage    *postgresClass `json:"storage,omitempty"`
	WALStorage *postgresClass `json:"walStorage,omitempty"`
	Affinity   struct {
		// A nil value removes a key.
		NodeSelector map[string]*string   `json:"nodeSelector"`
		NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity"`
		Tolerations  []corev1.Toleration  `json:"tolerations,omitempty"`
	} `json:"affinity"`
}

type postgresClass struct {
	StorageClass string `json:"storageClass"`
}

// replaceInstances has the operator clone each instance onto a new disk. All instances share one affinity,
// so the operator must not apply the new one to those that are still on old disks.
func replaceInstances(r *Request) ([]Step, error) {
	var spec postgresPatch
	for _, claim := range r.Claims {
		switch {
		case strings.Contains(strings.TrimPrefix(claim.Name, r.Owner.Name), "-tbs-"):
			return nil, errors.New("it has tablespaces, whose classes are in a list that one patch would replace")
		case strings.HasSuffix(claim.Name, "-wal"):
			spec.WALStorage = &postgresClass{claim.Class}
		default:
			spec.Storage = &postgresClass{claim.Class}
		}
	}
	spec.Affinity.NodeSelector, spec.Affinity.NodeAffinity, spec.Affinity.Tolerations = map[string]*string{}, r.nodeAffinity(), r.Tolerations
	for _, key := range r.Dropped {
		spec.Affinity.NodeSelector[key] = nil
	}
	cluster := r.Resource
	instances := func(change string) string {
		return r.patchThrough("{spec: {instances: (.spec.instances " + change + ")}}")
	}
	plugin := func(args ...string) string { return "kubectl cnpg" + strings.TrimPrefix(r.Kubectl(args...), "kubectl") }
	status := plugin("status", r.Owner.Name)
	steps := []Step{
		step("Keep the operator from restarting the instances with the new affinity: their disks do not attach there.",
			r.Kubectl("annotate", cluster, "--overwrite", "cnpg.io/reconcilePodSpec=disabled")),
		step("Give new instances the new class and machines. From here on, an old instance that loses its pod cannot start again, so go on without a break.",
			r.patch(cluster, fmt.Sprintf(`{"spec":%s}`, shell.JSON(spec)))),
		step("Add an instance, and wait until it is a healthy, streaming replica.", instances("+ 1"), status),
		step("Switch over to it: put its name for NEW_INSTANCE. Go on only when the status shows it as the primary.",
			plugin("promote", r.Owner.Name, "NEW_INSTANCE"), status),
	}
	pods := slices.SortedFunc(slices.Values(r.Pods), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i, pod := range pods {
		// The guard keeps a pasted line from destroying the primary.
		destroy := r.through(fmt.Sprintf(`if .status.currentPrimary != %q and .status.readyInstances > 1 then empty else error("not now") end`, pod.Name))
		// A new instance may get the old one's name, so a second paste must not find the same claim.
		own := slices.IndexFunc(r.Claims, func(claim Claim) bool { return strings.TrimSuffix(claim.Name, "-wal") == pod.Name })
		if own < 0 || r.Claims[own].Volume == "" {
			return nil, fmt.Errorf("the volume of %s is not known, so a later instance of that name could be taken for it", pod.Name)
		}
		same := fmt.Sprintf(`test "$(%s)" = %s`,
			r.Kubectl("get", "pvc", r.Claims[own].Name, "--output=jsonpath={.spec.volumeName}"), shellescape.Quote(r.Claims[own].Volume))
		destroy = same + " && (set -o pipefail; " + destroy + ") && " + plugin("destroy", r.Owner.Name, pod.Name)
		if i < len(pods)-1 {
			steps = append(steps, step("Replace "+pod.Name+", and wait until its successor is healthy.", destroy, status))
		} else {
			steps = append(steps, step("Remove "+pod.Name+", and go back to the old number of instances.", destroy, instances("- 1"), status))
		}
	}
	return append(steps, step("Let the operator manage the pods again.", r.Kubectl("annotate", cluster, "cnpg.io/reconcilePodSpec-"))), nil
}
