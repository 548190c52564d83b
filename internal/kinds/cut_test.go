package kinds

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func TestWhatIsKept(t *testing.T) {
	const near = "podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]"
	for _, test := range []struct {
		source      inventory.Source
		whole, want string
	}{
		{
			inventory.Pods,
			`{metadata: {labels: {tier: db}, annotations: {note: secret}}, spec: {affinity: {` + near + `}, podAntiAffinity: {}}, containers: [
				{name: a, env: [{name: KEY, value: secret}], resources: {requests: {cpu: 1}, limits: {cpu: 2}}}, {name: b, resources: {limits: {cpu: 2}}}]},
				status: {conditions: [{type: Ready, status: "False"}, {type: PodScheduled, status: "False", reason: Unschedulable}]}}`,
			`{metadata: {labels: {tier: db}}, spec: {affinity: {` + near + `}}, containers: [
				{name: a, resources: {requests: {cpu: 1}}}, {name: b, resources: {limits: {cpu: 2}}}]},
				status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}`,
		},
		{inventory.Volumes, `{spec: {local: {path: /mnt/a}, mountOptions: [password=secret]}}`, `{spec: {local: {}}}`},
		{
			inventory.StorageClasses,
			`{provisioner: smb.csi.k8s.io, reclaimPolicy: Retain, parameters: {password: secret}, mountOptions: [password=secret]}`,
			`{provisioner: smb.csi.k8s.io, reclaimPolicy: Retain}`,
		},
		{
			inventory.Services,
			`{spec: {type: LoadBalancer, ports: [{port: 80}]}, status: {loadBalancer: {ingress: [{ip: 10.0.0.7}]}}}`,
			`{spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 10.0.0.7}]}}}`,
		},
		{inventory.Ingresses, `{metadata: {finalizers: [a]}, spec: {rules: [{host: shop.example.com}]}}`, `{metadata: {finalizers: [a]}}`},
		{
			inventory.Ingresses,
			`{spec: {rules: [{host: shop.example.com, http: {paths: [{path: /a, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`,
			`{spec: {rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}}`,
		},
		{inventory.Services, `{spec: {type: ClusterIP}}`, ""},
		{inventory.NetworkPolicies, `{spec: {ingress: [{}], egress: [{}], policyTypes: [Egress]}}`, `{spec: {egress: [{}], policyTypes: [Egress]}}`},
		{inventory.Events, `{reason: ProvisioningFailed, message: quota, source: {host: a}}`, `{reason: ProvisioningFailed, message: quota}`},
		{inventory.Events, `{reason: BackOff}`, ""},
	} {
		kind := Of(test.source)
		var kept inventory.Objects
		if err := kind.Add(&kept, parse(t, kind, test.whole), every); err != nil {
			t.Fatal(err)
		}
		want := []Object{}
		if test.want != "" {
			want = append(want, parse(t, kind, test.want))
		}
		if diff := cmp.Diff(want, kind.Items(&kept)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", kind.Kind, diff)
		}
	}
}

func parse(t *testing.T, kind *Kind, text string) Object {
	t.Helper()
	object := kind.New()
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(asJSON, object)
	}
	if err != nil {
		t.Fatal(err)
	}
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	return object
}
