//go:build integration

package audit_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// filtered runs the jq step of a fix's commands on an object, and compares what comes out.
func filtered(t *testing.T, fix result.Fix, input, want string) {
	t.Helper()
	_, rest, _ := strings.Cut(strings.Join(fix.Commands, "\n"), " | jq '")
	filter, _, _ := strings.Cut(rest, "'")
	object, err := yaml.YAMLToJSON([]byte(input))
	if err != nil {
		t.Fatal(err)
	}
	jq := exec.CommandContext(t.Context(), "jq", filter)
	jq.Stdin = strings.NewReader(string(object))
	out, err := jq.CombinedOutput()
	var got, wanted any
	if err != nil || json.Unmarshal(out, &got) != nil || yaml.Unmarshal([]byte(want), &wanted) != nil {
		t.Fatalf("jq %s: %v\n%s", filter, err, out)
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", fix.Title, diff)
	}
}

func TestACopiedServiceIsInternalAndTakesNothingOfTheOld(t *testing.T) {
	filtered(t, only(t, audited(t, unsynced(inTwoGroups, nil)), "ilb-not-ready").Fixes[0],
		`{apiVersion: v1, kind: Service, metadata: {name: gateway, uid: "1"}, spec: {type: LoadBalancer, clusterIP: 10.1.0.1, selector: {app: gw},
		  loadBalancerClass: networking.gke.io/l4-regional-internal-legacy, loadBalancerIP: 10.0.0.5, ports: [{port: 80, nodePort: 30080}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: gateway-neg, annotations: {networking.gke.io/load-balancer-type: Internal}},
		  spec: {type: LoadBalancer, selector: {app: gw}, ports: [{port: 80}]}}`)
}

func TestBootDiskFixesKeepTheOtherSettings(t *testing.T) {
	class := audited(t, func(w *world) {
		w.ComputeClass("fast", map[string]any{
			"priorityDefaults": map[string]any{"storage": map[string]any{"bootDiskType": "pd-ssd"}},
			"priorities":       []any{map[string]any{"machineFamily": "n2"}, map[string]any{"machineFamily": "n4"}},
		})
	})
	filtered(t, only(t, class, "boot-disk-incompatible").Fixes[0],
		`{spec: {priorities: [{machineFamily: n2}, {machineFamily: n4, storage: {bootDiskSize: 50}}]}}`,
		`{spec: {priorities: [{machineFamily: n2}, {machineFamily: n4, storage: {bootDiskSize: 50, bootDiskType: hyperdisk-balanced}}]}}`)

	cluster := audited(t, func(w *world) {
		w.API.Autoscaling = &container.ClusterAutoscaling{
			EnableNodeAutoprovisioning:       true,
			AutoprovisioningNodePoolDefaults: &container.AutoprovisioningNodePoolDefaults{DiskType: "hyperdisk-balanced"},
		}
	})
	filtered(t, only(t, cluster, "boot-disk-incompatible").Fixes[0],
		`{autoscaling: {resourceLimits: [{resourceType: cpu, maximum: "64"}],
		  autoprovisioningNodePoolDefaults: {diskType: hyperdisk-balanced, oauthScopes: [a], serviceAccount: b, upgradeSettings: {maxSurge: 1}}}}`,
		`{resourceLimits: [{resourceType: cpu, minimum: 0, maximum: 64}], diskType: pd-balanced, scopes: [a], serviceAccount: b,
		  upgradeSettings: {maxSurgeUpgrade: 1, maxUnavailableUpgrade: 0}}`)
}

func TestAnOperatorsPinKeepsWhatItsPodsHadByDefault(t *testing.T) {
	const pin = `nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
	  {nodeSelectorTerms: [{matchExpressions: [{key: cloud.google.com/machine-family, operator: In, values: [n2]}]}]}}`
	tabless := strings.NewReplacer("\t", " ", "PIN", strings.ReplaceAll(pin, "\t", " ")).Replace
	kafka := audited(t, func(w *world) {
		w.mixed()
		w.kafkaPod("events-brokers-0", "brokers", "false")
		fleet.All[*corev1.Pod](w.Cluster)[0].Spec.NodeSelector = nil
	})
	filtered(t, only(t, kafka, "disk-pool-incompatible").Fixes[0],
		tabless(`{items: [{spec: {kafka: {template: {pod: {priorityClassName: high}, kafkaContainer: {env: []}, bootstrapService: {}}}}},
		  {metadata: {resourceVersion: "7"}, spec: {}}]}`),
		tabless(`{metadata: {resourceVersion: "7"}, spec: {template: {kafkaContainer: {env: []}, pod: {priorityClassName: high, affinity: {PIN}}}}}`))

	elastic := audited(t, func(w *world) {
		w.mixed()
		controlledBy(w.StatefulSet("db", "logs-es-hot", "pd-ssd").Meta, "elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "logs")
	})
	filtered(t, only(t, elastic, "disk-pool-incompatible").Fixes[0],
		`{metadata: {resourceVersion: "7"}, spec: {nodeSets: [{name: warm}, {name: hot}]}}`,
		tabless(`{metadata: {resourceVersion: "7"}, spec: {nodeSets: [{name: warm}, {name: hot, podTemplate: {spec: {affinity: {PIN,
		  podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm:
		    {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: logs}}}}]}}}}}]}}`))
}
