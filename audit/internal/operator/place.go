package operator

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
)

// Edit is a change to an operator's resource that a plain merge patch cannot make without losing something.
type Edit struct {
	// Reads names the resources, as kubectl takes them, from which a jq Filter makes the patch.
	Reads  []string
	Filter string
	// Note says the same to whoever edits Git.
	Note string
}

// Command returns the pipeline that patches the last of the resources that it reads.
func (e Edit) Command(kubectl func(args ...string) string) string {
	return kubectl(append(append([]string{"get"}, e.Reads...), "--output=json")...) + " | jq " + shellescape.Quote(e.Filter) + " | " +
		kubectl("patch", e.Reads[len(e.Reads)-1], "--type=merge", "--patch-file=/dev/stdin")
}

// poolTemplate is a jq filter from a Kafka and one of its node pools to the template that the pool's pods have.
// Before Strimzi 0.49 any template of a pool hides all of the Kafka's. Since then each part hides only its namesake.
const poolTemplate = `(.items[0].spec.kafka.template // {}) as $kafka | .items[1]
  | .spec.template //= ($kafka | with_entries(select(.key | IN("podSet", "pod", "perPodService", "perPodRoute", "perPodIngress",
      "persistentVolumeClaim", "kafkaContainer", "initContainer"))))
  | .spec.template.pod //= ($kafka.pod // {})`

func kafkaAndPool(owner *workload.Owner) []string {
	return []string{"kafkas." + strimziGroup + "/" + owner.Name, "kafkanodepools." + strimziGroup + "/" + owner.Part}
}

func placeNodePool(owner *workload.Owner, pod []byte) Edit {
	return Edit{
		Reads:  kafkaAndPool(owner),
		Filter: fmt.Sprintf("%s\n  | {metadata: {resourceVersion: .metadata.resourceVersion}, spec: {template: (.spec.template * {pod: %s})}}", poolTemplate, pod),
		Note:   "A node pool's template hides the one in Kafka " + owner.Name + ". If the pool has none, copy that one first, as the command does.",
	}
}

// spreadOverHosts is a jq filter that gives a pod spec what ECK gives it only while it has no affinity at all.
func spreadOverHosts(cluster string) string {
	return fmt.Sprintf(`.affinity //= {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: `+
		`{topologyKey: "kubernetes.io/hostname", labelSelector: {matchLabels: {"elasticsearch.k8s.elastic.co/cluster-name": %q}}}}]}}`, cluster)
}

func placeNodeSet(owner *workload.Owner, pod []byte) Edit {
	return Edit{
		Reads: []string{"elasticsearches.elasticsearch.k8s.elastic.co/" + owner.Name},
		Filter: strings.Join([]string{
			fmt.Sprintf("(.spec.nodeSets[] | select(.name == %q) | .podTemplate.spec) |= (%s", owner.Part, spreadOverHosts(owner.Name)),
			fmt.Sprintf(". * %s | del(.. | nulls))", pod), "{metadata: {resourceVersion: .metadata.resourceVersion}, spec: {nodeSets: .spec.nodeSets}}",
		}, "\n  | "),
		Note: "ECK spreads its nodes over hosts only while the node set has no affinity. If it has none, add a preferred podAntiAffinity " +
			"for elasticsearch.k8s.elastic.co/cluster-name=" + owner.Name + " on kubernetes.io/hostname too, as the command does.",
	}
}
