package operator

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
)

// withoutNodePool is for the brokers and ZooKeeper nodes that a Kafka has by itself.
func withoutNodePool(*Request) ([]Step, error) {
	return nil, errors.New("only a node pool can be replaced, so convert the cluster to node pools and KRaft first")
}

// replaceNodePool adds a pool like the old one, and has Cruise Control move the partitions there.
func replaceNodePool(r *Request) ([]Step, error) {
	var brokers []int
	for _, pod := range r.Pods {
		if pod.Labels["strimzi.io/controller-role"] == "true" {
			return nil, errors.New("its nodes are KRaft controllers, which Strimzi cannot add or remove: " +
				"give the brokers a pool of their own and move that, or mirror to a new cluster")
		}
		if id, err := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:]); err == nil {
			brokers = append(brokers, id)
		}
	}
	slices.Sort(brokers)
	pool, rebalance := r.Owner.Part+"-"+r.Series, "empty-"+r.Owner.Part
	// The largest disk's class is the fastest, so no volume of a JBOD gets slower.
	class := slices.MaxFunc(r.Claims, func(a, b Claim) int { return int(a.GiB - b.GiB) }).Class
	newPool := poolTemplate + fmt.Sprintf(`
  | if .spec.roles != ["broker"] then error("only a pool of brokers can be replaced") else . end
  | {apiVersion, kind, metadata: {name: %q, labels: {"strimzi.io/cluster": %q}}, spec}
  | (.spec.storage | ., .volumes[]? | select(.type == "persistent-claim")) |= (.class = %q | del(.overrides, .selector))
  | .spec.template.pod.affinity.nodeAffinity = %s
  | .spec.template.pod.tolerations = %s`, pool, r.Owner.Name, class, shell.JSON(r.nodeAffinity()), shell.JSON(r.Tolerations))
	request := fmt.Sprintf(`{apiVersion, kind: "KafkaRebalance", metadata: {name: %q, labels: {"strimzi.io/cluster": %q}}, spec: {mode: "remove-brokers", brokers: %s}}`,
		rebalance, r.Owner.Name, shell.JSON(brokers))
	create, kafka, rebalance := " | "+r.Kubectl("create", "--filename=-"), "kafkas."+strimziGroup+"/"+r.Owner.Name, "kafkarebalances."+strimziGroup+"/"+rebalance
	wait := func(resource, condition string) string {
		return r.Kubectl("wait", resource, "--for=condition="+condition, "--timeout=24h")
	}
	// A new pool leaves the Kafka Ready, so only its own pods tell.
	pods := "strimzipodsets.core.strimzi.io/" + r.Owner.Name + "-" + pool
	replicas := r.Kubectl("get", "kafkanodepools."+strimziGroup+"/"+pool, "--output=jsonpath={.spec.replicas}")
	both := r.Kubectl(append(append([]string{"get"}, kafkaAndPool(r.Owner)...), "--output=json")...)
	return []Step{
		step("Switch Cruise Control on, if it is off. That restarts the brokers one at a time.", r.patch(kafka, `{"spec":{"cruiseControl":{}}}`)),
		step("Add node pool "+pool+", and wait until its brokers are ready.",
			both+" | jq "+shellescape.Quote(newPool)+create, r.Kubectl("wait", pods, "--for=create", "--timeout=1h"),
			r.Kubectl("wait", pods, "--timeout=24h")+` "--for=jsonpath={.status.readyPods}=$(`+replicas+`)"`),
		step("Ask for a plan that empties the old brokers.", r.through(request)+create, wait(rebalance, "ProposalReady")),
		step("Approve it, and wait until the partitions have moved.", r.Kubectl("annotate", rebalance, "strimzi.io/rebalance=approve"), wait(rebalance, "Ready")),
		step("Scale the old pool to zero. Strimzi refuses that while a broker holds a partition. Delete the pool only once its pods are gone.",
			r.patch(r.Resource, `{"spec":{"replicas":0}}`)),
	}, nil
}
