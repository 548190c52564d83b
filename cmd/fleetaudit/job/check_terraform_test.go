package job_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// The plans are written in YAML's flow style, which is shorter than JSON.
const (
	tfPool    = "google_container_node_pool"
	tfCluster = "google_container_cluster"
	tfClass   = "kubernetes_storage_class_v1"
	inShop    = "project: shop-prod, location: us-central1"
	n2        = "machine_type: n2-standard-8"
	n4        = "machine_type: n4-standard-8"
	balanced  = ", disk_type: pd-balanced, boot_disk: [{disk_type: pd-balanced}]"
	ownTaint  = "{key: own, value: x, effect: NO_SCHEDULE}"
)

func tfChange(kind, name, actions, change string) string {
	return fmt.Sprintf("{address: %s.%s, mode: managed, type: %[1]s, name: %[2]s, change: {actions: [%s], %s}}", kind, name, actions, change)
}

func poolValues(name, config, rest string) string {
	return fmt.Sprintf("{name: %s, cluster: main, %s, node_config: [{%s}], %s}", name, inShop, config, rest)
}

func newPool(config, unknown string) string {
	return tfChange(tfPool, "next", "create", "after: "+poolValues("next", config, "")+", after_unknown: {node_config: [{"+unknown+"}]}")
}

func poolUpdate(before, after string) string {
	return tfChange(tfPool, "old", "update", "before: "+poolValues("old", before, "")+", after: "+poolValues("old", after, ""))
}

func oldPool(actions, rest string) string {
	return tfChange(tfPool, "old", actions, "before: "+poolValues("old", n2, rest))
}

func clusterUpdate(before, after string) string {
	return tfChange(tfCluster, "main", "update", fmt.Sprintf("before: {name: main, %s, %s}, after: {name: main, %[1]s, %[3]s}", inShop, before, after))
}

func tfPlan(rest string, changes ...string) string {
	return "{format_version: '1.2', planned_values: {}, resource_changes: [" + strings.Join(changes, ", ") + "], " + rest + "}"
}

// configured is the configuration of the pool next.
func configured(expressions string) string {
	return "configuration: {root_module: {resources: [{address: " + tfPool + ".next, expressions: {" + expressions + "}}]}}"
}

type planTrial struct {
	name  string
	given func(*shop)
	plan  string
	want  []string
}

func (s *shop) checkPlan(t *testing.T, plan string) (*result.Result, error) {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(plan))
	if err != nil {
		t.Fatal(err)
	}
	return s.checkInput(t, string(text), job.ChangeFlags{Terraform: list("-")})
}

func tryPlans(t *testing.T, trials []planTrial) {
	t.Helper()
	for _, each := range trials {
		t.Run(each.name, func(t *testing.T) {
			s := newShop()
			if each.given != nil {
				each.given(s)
			}
			r, err := s.checkPlan(t, each.plan)
			wantSaid(t, r, err, each.want, func(o result.Origin) string { return "#" + o.Address[strings.LastIndex(o.Address, ".")+1:] })
		})
	}
}

func onPoolOld(s *shop) {
	s.pg.Spec.NodeSelector = map[string]string{"cloud.google.com/gke-nodepool": "old"}
}

func broken(part string) string {
	return "critical disk-pool-incompatible PersistentVolumeClaim data-pg-0 old #" + part + " endangers shop/data-pg-0"
}

func stranded(part string) string {
	return "high volume-stranded PersistentVolumeClaim data-pg-0 #" + part + " endangers shop/data-pg-0"
}

func destroyed(claim, part string) string {
	return fmt.Sprintf("critical volume-destroyed PersistentVolumeClaim %s #%s endangers shop/%[1]s", claim, part)
}

func badBoot(pool, part string) string {
	return fmt.Sprintf("high boot-disk-incompatible NodePool %s %[1]s #%s", pool, part)
}

func TestCheckTerraformPools(t *testing.T) {
	replace := func(actions, name string) string {
		return tfChange(tfPool, "old", actions, "before: "+poolValues("old", n2+balanced, "")+", after: "+poolValues(name, n4, "")+
			", after_unknown: {node_config: [{disk_type: true, boot_disk: true}]}")
	}
	oneMore := "high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new,%s #next endangers shop/data-pg-0 was high"
	tainted := func(s *shop) {
		s.Pool("spare", "n4-standard-8", 1, fleet.Taint("own", "x"), fleet.Taint("by-hand", "x"))
		unpin(s)
	}
	untaint := tfPlan("", tfChange(tfPool, "next", "update", "before: "+poolValues("spare", n4+", taint: ["+ownTaint+"]", "")+
		", after: "+poolValues("spare", n4+", effective_taints: ["+ownTaint+"]", "")))
	resize := func(count int) string {
		return tfPlan("", tfChange(tfPool, "old", "update", "before: "+poolValues("old", n2, "node_count: 1, autoscaling: [{max_node_count: 5}]")+
			", after: "+poolValues("old", n2, fmt.Sprint("node_count: ", count))))
	}
	tryPlans(t, []planTrial{
		{"a new pool in reach", unpin, tfPlan("", newPool(n4, "disk_type: true")), list(fmt.Sprintf(oneMore, "next"))},
		{"with a taint", unpin, tfPlan("", newPool(n4+", taint: ["+ownTaint+"]", "")), nil},
		{"named by a prefix", unpin, tfPlan("", tfChange(tfPool, "next", "create",
			"after: "+poolValues("null", n4, "name_prefix: x-")+", after_unknown: {name: true}")), list(fmt.Sprintf(oneMore, "x-known-after-apply"))},
		{"the boot disk that a module defaults to", nil, tfPlan("", newPool(n4+", disk_type: pd-standard", "")), list(badBoot("next", "next"))},
		{"an update keeps the boot disk", onPoolOld, tfPlan("", poolUpdate(n2+balanced, n4+balanced)), list(broken("old"), badBoot("old", "old"))},
		{"disk_type changes", onPoolOld, tfPlan("",
			poolUpdate(n2+balanced, n4+", disk_type: hyperdisk-balanced, boot_disk: [{disk_type: pd-balanced}]")),
			list(broken("old"))},
		{"boot_disk changes", onPoolOld, tfPlan("",
			poolUpdate(n2+balanced, n4+", disk_type: pd-balanced, boot_disk: [{disk_type: hyperdisk-balanced}]")),
			list(broken("old"))},
		{"a replacement gets a boot disk that fits", onPoolOld, tfPlan("", replace("delete, create", "old")), list(broken("old"))},
		{"a replacement with another name", onPoolOld, tfPlan("", replace("create, delete", "other")), list(stranded("old"))},
		{"delete", nil, tfPlan("", oldPool("delete", "")), list(stranded("old"))},
		{"another resource takes the name over", onPoolOld,
			tfPlan("", tfChange(tfPool, "a", "create", "after: "+poolValues("old", n2, "")), oldPool("delete", "")), nil},
		{"forget", nil, tfPlan("", oldPool("forget", "")), nil},
		{"abandon", nil, tfPlan("", oldPool("delete", "deletion_policy: ABANDON")), nil},
		{"prevent", nil, tfPlan("", oldPool("delete", "deletion_policy: PREVENT")), nil},
		{"deposed", nil, tfPlan("", strings.Replace(oldPool("delete", ""), "mode:", "deposed: abc, mode:", 1)), nil},
		{"data", nil, tfPlan("", strings.Replace(oldPool("read", ""), "managed", "data", 1)), nil},
		{"moved or imported", onPoolOld, tfPlan("", tfChange(tfPool, "old", "no-op", "importing: {id: x}, after: "+poolValues("old", n4, ""))), nil},
		{"a taint that Terraform does not manage stays", tainted, untaint, nil},
		{"the one that it manages goes", func(s *shop) {
			tainted(s)
			s.pg.Spec.Tolerations = []corev1.Toleration{{Key: "by-hand", Operator: corev1.TolerationOpExists}}
		}, untaint, list(fmt.Sprintf(oneMore, "spare"))},
		{"its own pool turns bad as another bad one goes", func(s *shop) {
			s.Pool("spare", "n2-standard-8", 1)
			unpin(s)
		}, tfPlan("", poolUpdate(n2, n4+", disk_type: hyperdisk-balanced"), tfChange(tfPool, "new", "delete", "before: "+poolValues("new", n4, ""))),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 old #old endangers shop/data-pg-0 was high")},
		{"a bad pool only gets another name", unpin,
			tfPlan("", newPool(n4, ""), tfChange(tfPool, "new", "delete", "before: "+poolValues("new", n4, ""))), nil},
		{"a resize", nil, resize(3), nil},
		{"a resize to nothing", nil, resize(0), list(stranded("old"))},
		{"other zones", nil, tfPlan("", tfChange(tfPool, "old", "update", "before: "+poolValues("old", n2, "node_locations: [us-central1-a]")+
			", after: "+poolValues("old", n2, "node_locations: [us-central1-b]"))), list(stranded("old"))},
		{"GPUs that the series lacks", nil, tfPlan("", newPool(n4+", guest_accelerator: [{type: nvidia-tesla-t4, count: 1}]", "")),
			list("high pool-unmovable NodePool next next #next")},
		{"Local SSD that it lacks", nil, tfPlan("", newPool(n4+", local_ssd_count: 1", "")), list("high pool-unmovable NodePool next next #next")},
		{"a cluster that is not there", nil, tfPlan("", strings.Replace(newPool(n2, ""), "main", "other", 1)), list("unknown NodePool next #next")},
		{"an action of the future", nil, tfPlan("", oldPool("shred", "")), list("unknown " + tfPool + " old #old")},
		{"deferred", nil, tfPlan("deferred_changes: [{resource_change: " + newPool(n2, "") + "}]"), list("unknown " + tfPool + " next #next")},
	})
}

func TestCheckTerraformUnknowns(t *testing.T) {
	choice := tfChange("terraform_data", "choice", "create", "after: {input: x}, after_unknown: {output: true}")
	diskFrom := func(references string) string {
		return configured("node_config: [{disk_type: {references: [" + references + "]}}]")
	}
	inModule := func(argument string) string {
		pool := strings.Replace(newPool(n4, "disk_type: true"), "address: "+tfPool+".next",
			`module_address: 'module.gke["a.b"]', address: 'module.gke["a.b"].`+tfPool+`.next'`, 1)
		return tfPlan("configuration: {root_module: {module_calls: {gke: {expressions: {"+argument+"}, module: {resources: [{address: "+tfPool+
			".next, expressions: {node_config: [{disk_type: {references: [var.disk]}}]}}]}}}}}", choice, pool)
	}
	noDisk, unknown := newPool(n4, "disk_type: true"), list("unknown NodePool next #next")
	pendingInput := "relevant_attributes: [{resource: terraform_data.choice, attribute: [output]}], "
	tryPlans(t, []planTrial{
		{"left out", nil, tfPlan(configured("node_config: [{}]"), choice, noDisk), nil},
		{"no node_config", unpin, tfPlan(configured(""), choice, tfChange(tfPool, "next", "create",
			"after: {name: next, cluster: projects/shop-prod/locations/us-central1/clusters/main}, after_unknown: {node_config: true, location: true}")), nil},
		{"computed", nil, tfPlan(diskFrom("terraform_data.choice.output, terraform_data.choice"), choice, noDisk), unknown},
		{"from a known attribute that is null", nil, tfPlan(diskFrom("terraform_data.choice.input, terraform_data.choice"), choice, noDisk), nil},
		{"from a variable that is null", nil, tfPlan("variables: {disk: {}}, "+diskFrom("var.disk"), choice, noDisk), nil},
		{"from a local, with nothing pending", nil, tfPlan(diskFrom("local.disk"), noDisk), nil},
		{"from a local, with something pending", nil, tfPlan(pendingInput+diskFrom("local.disk"), choice, noDisk), unknown},
		{"from a local, with only the pool itself pending", nil,
			tfPlan("relevant_attributes: [{resource: "+tfPool+".next, attribute: []}], "+diskFrom("local.disk"), noDisk), nil},
		{"in a dynamic block", nil, tfPlan(pendingInput+configured(""), choice, noDisk), unknown},
		{"a module's default", nil, inModule(""), nil},
		{"a module's argument", nil, inModule("disk: {references: [terraform_data.choice.output]}"), unknown},
		{"the machine", nil, tfPlan(configured("node_config: [{machine_type: {references: [local.x]}}]"), newPool("",
			"machine_type: true")), unknown},
		{"labels", nil, tfPlan(configured("node_config: [{labels: {references: [terraform_data.choice.output]}}]"),
			choice, newPool(n2, "labels: true")), unknown},
		{"taints", nil, tfPlan(configured("node_config: [{}]"), newPool(n2, "taint: true")), unknown},
		{"what does not matter", nil, tfPlan(configured("node_config: [{service_account: {references: [terraform_data.choice.output]}}]"),
			choice, newPool(n2, "service_account: true, tags: true, resource_labels: true")), nil},
		{"the cluster", nil, tfPlan(configured(""), tfChange(tfPool, "next", "create",
			"after: {name: next}, after_unknown: {cluster: true}")), unknown},
		{"a replacement strands nothing", nil, tfPlan("", tfChange(tfPool, "next", "delete, create", "before: "+poolValues("old", n2, "")+
			", after: "+poolValues("next", "", "")+", after_unknown: {node_config: [{machine_type: true}]}")), unknown},
	})
}

func TestCheckTerraformClusters(t *testing.T) {
	inline := func(config string) string { return "node_pool: [{name: old, node_config: [{" + config + "}]}]" }
	fresh := func(rest string) string {
		return tfChange(tfCluster, "fresh", "create", "after: {name: fresh, location: us-central1, "+rest+"}, after_unknown: {project: true, id: true}")
	}
	badDefault := "node_config: [{" + n4 + ", disk_type: pd-standard}]"
	onFresh := func(config, unknown string) string {
		return tfPlan(configured("cluster: {references: ["+tfCluster+".fresh.id]}, node_config: [{labels: {references: [random_id.x.hex]}}]"), fresh(""),
			tfChange(tfPool, "next", "create", "after: {name: next, node_config: [{"+config+"}]}, after_unknown: {cluster: true, node_config: [{"+unknown+"}]}"))
	}
	main := "{name: main, " + inShop + "}"
	tryPlans(t, []planTrial{
		{"an inline pool", onPoolOld, tfPlan("", clusterUpdate(inline(n2), inline(n4+", disk_type: hyperdisk-balanced"))), list(broken("main"))},
		{"a stale inline pool", onPoolOld, tfPlan("", clusterUpdate(inline(n4), inline(n4)+", description: x")), nil},
		{"the default pool", func(s *shop) { s.Pool("default-pool", "e2-medium", 1) },
			tfPlan("", clusterUpdate("node_config: [{"+n2+balanced+"}]", "node_config: [{"+n4+balanced+"}]")), list(badBoot("default-pool", "main"))},
		{"one that is removed", nil, tfPlan("", clusterUpdate("remove_default_node_pool: true", "remove_default_node_pool: true, "+badDefault)), nil},
		{"its zones move every pool", nil, tfPlan("", clusterUpdate("node_locations: [us-central1-a]",
			"node_locations: [us-central1-f]")), list(stranded("main"))},
		{"auto-provisioning", onPoolOld, tfPlan("", clusterUpdate("", "cluster_autoscaling: [{enabled: true}]")), nil},
		{"new", nil, tfPlan("", fresh("node_config: [{"+n4+"}]")), nil},
		{"new, with a boot disk that does not fit", nil, tfPlan("", fresh(badDefault)), list(badBoot("default-pool", "fresh"))},
		{"new, without its default pool", nil, tfPlan("", fresh(badDefault+", remove_default_node_pool: true")), nil},
		{"a pool of it, by its id", nil, onFresh(n4+", disk_type: pd-ssd", ""), list(badBoot("next", "next"))},
		{"whose labels are unknown", nil, onFresh(n4, "labels: true"), nil},
		{"a pool of it, by its name", nil, tfPlan("", fresh(""), strings.Replace(newPool(n4, ""), "main", "fresh", 1)), nil},
		{"deleted with its disks", nil, tfPlan("", tfChange(tfCluster, "main", "delete", "before: "+main), oldPool("delete", "")),
			list(destroyed("data-pg-0", "main"))},
		{"replaced, and out of scope", nil,
			tfPlan("", strings.ReplaceAll(tfChange(tfCluster, "main", "delete, create", "before: "+main+", after: "+main), "main", "far")),
			list("unknown Cluster far #far", "unknown NodePool default-pool #far")},
		{"replaced", nil, tfPlan("", tfChange(tfCluster, "main", "delete, create", "before: "+main+", after: "+main)),
			list(destroyed("data-pg-0", "main"))},
	})
}

func TestCheckTerraformKubernetes(t *testing.T) {
	manifest := func(object, unknown string) string {
		text, err := yaml.YAMLToJSON([]byte(object))
		if err != nil {
			t.Fatal(err)
		}
		return tfChange("kubernetes_manifest", "m", "create", fmt.Sprintf("after: {manifest: %s}, after_unknown: {object: true, manifest: {%s}}", text, unknown))
	}
	fast := func(parameters, unknown string) string {
		return tfChange(tfClass, "fast", "create", "after: {metadata: [{name: fast}], storage_provisioner: pd.csi.storage.gke.io, "+
			"volume_binding_mode: WaitForFirstConsumer, parameters: {"+parameters+"}}, after_unknown: {id: true, parameters: {"+unknown+"}}")
	}
	kv := manifest(statefulSet("kv", "fast", on("n4")), "")
	typed := func(image, series string) string {
		return "{metadata: [{name: pg}], spec: [{volume_claim_template: [{}, {}], template: [{image: " + image + ", node_selector: {family: " + series + "}}]}]}"
	}
	pod := func(unknown string) string { return "spec: {template: {spec: {" + unknown + "}}}" }
	tryPlans(t, []planTrial{
		{"a class that fits", nil, tfPlan("", fast("type: hyperdisk-balanced", "disk-encryption-kms-key: true"), kv), nil},
		{"one that does not", nil, tfPlan("", fast("type: pd-ssd", ""), kv), list("critical disk-pool-incompatible StatefulSet kv new #m")},
		{"the pin goes", nil, tfPlan("", manifest(statefulSet("pg, namespace: shop", "pd-ssd", ""), pod("containers: [{image: true}]"))),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #m endangers shop/data-pg-0")},
		{"the pin is unknown", nil, tfPlan("", manifest(statefulSet("pg", "pd-ssd", ""), pod("nodeSelector: true"))),
			list("unknown kubernetes_manifest m #m")},
		{"a kind with no bearing", nil, tfPlan("", manifest(object("v1", "ConfigMap", "c", ""), "data: true")), nil},
		{"a kind that is unknown", nil, tfPlan("", manifest("{apiVersion: v1}", "kind: true")), list("unknown kubernetes_manifest m #m")},
		{"kubectl's", nil, tfPlan("", tfChange("kubectl_manifest", "m", "create",
			fmt.Sprintf("after: {override_namespace: shop, yaml_body: %q}", statefulSet("pg", "pd-ssd", "")))),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #m endangers shop/data-pg-0")},
		{"another default class", nil, tfPlan("", tfChange("kubernetes_annotations", "a", "create",
			"after: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}")), list("unknown kubernetes_annotations a #a")},
		{"a typed workload's image", nil, tfPlan("", tfChange("kubernetes_stateful_set_v1", "pg", "update", "before: "+typed("a",
			"n2")+", after: "+typed("b", "n2"))), nil},
		{"its pin", nil, tfPlan("", tfChange("kubernetes_stateful_set_v1", "pg", "update", "before: "+typed("a", "n2")+", after: "+typed("a", "n4"))),
			list("unknown StatefulSet pg #pg")},
	})
}

func TestCheckTerraformDeletions(t *testing.T) {
	named := func(s *shop) {
		volume := s.pg.Volumes[0]
		volume.Disk.SelfLink = strings.Replace(volume.Disk.SelfLink, volume.Disk.Name, "pg", 1)
		volume.Disk.Name, volume.PV.Spec.CSI.VolumeHandle = "pg", "projects/shop-prod/zones/us-central1-a/disks/pg"
	}
	disk := func(actions, zone string) string {
		values := "{name: pg, project: shop-prod, zone: " + zone + ", type: pd-ssd}"
		return tfPlan("", tfChange("google_compute_disk", "d", actions, "before: "+values+", after: "+values))
	}
	typed := func(kind, metadata string) string {
		return tfPlan("", tfChange(kind, "x", "delete", "before: {metadata: [{"+metadata+"}]}"))
	}
	project := func(values string) string {
		return tfPlan("", tfChange("google_project", "p", "delete", "before: {"+values+"}"))
	}
	const driver = "addons_config: [{gce_persistent_disk_csi_driver_config: [{enabled: %t}]}]"
	remake := func(actions string) string {
		return tfPlan("", tfChange(tfPool, "old", actions, "before: "+poolValues("old", n2, "")+", after: "+poolValues("other", n2, "")))
	}
	release := func(actions, before, after string) string {
		return tfPlan("", tfChange("helm_release", "r", actions, fmt.Sprintf(
			"before: {name: pg, namespace: shop, %s}, after: {name: pg, namespace: shop, %s}", before, after)))
	}
	const pinned = `values: ["nodeSelector: {family: n2}\nimage: {tag: %s}"]`
	tryPlans(t, []planTrial{
		{"a disk is replaced", named, disk("delete, create", "us-central1-a"), list(destroyed("data-pg-0", "d"))},
		{"its namesake in another zone", named, disk("delete", "us-central1-b"), nil},
		{"it grows", named, disk("update", "us-central1-a"), nil},
		{"it is forgotten", named, disk("forget", "us-central1-a"), nil},
		{"a regional disk", func(s *shop) {
			s.Volume("shop", "files", "pd-ssd", fleet.Regional("us-central1-a", "us-central1-b")).PV.Spec.CSI.VolumeHandle = "projects/shop-prod/regions/us-central1/disks/r"
		}, tfPlan("", tfChange("google_compute_region_disk", "d", "delete", "before: {name: r, project: shop-prod, region: us-central1}")),
			list("critical volume-destroyed PersistentVolumeClaim files #d endangers shop/files")},
		{"the project", nil, project("project_id: shop-prod"), list(destroyed("data-pg-0", "p"))},
		{"another project", nil, project("project_id: shop-test"), nil},
		{"a project that is abandoned", nil, project("project_id: shop-prod, deletion_policy: ABANDON"), nil},
		{"a claim", nil, typed("kubernetes_persistent_volume_claim_v1", "name: data-pg-0, namespace: shop"), list(destroyed("data-pg-0", "x"))},
		{"a namespace", nil, typed("kubernetes_namespace", "name: shop"), list(destroyed("data-pg-0", "x"))},
		{"another namespace", nil, typed("kubernetes_namespace", "name: web"), nil},
		{"a class that a pending claim needs", func(s *shop) { s.PendingClaim("shop", "cache", "pd-ssd", "10Gi") },
			tfPlan("", tfChange(tfClass, "x", "delete", "before: {metadata: [{name: pd-ssd}], storage_provisioner: pd.csi.storage.gke.io}")),
			list("high claim-unprovisionable PersistentVolumeClaim cache #x")},
		{"the disk driver", nil, tfPlan("", clusterUpdate(fmt.Sprintf(driver, true), fmt.Sprintf(driver, false))),
			list("critical disk-driver-off Cluster main #main")},
		{"a pool goes before its replacement comes", nil, remake("delete, create"), list(stranded("old"))},
		{"after it", nil, remake("create, delete"), nil},
		{"an idle claim's last pool", func(s *shop) { s.Volume("shop", "files", "hyperdisk-balanced") },
			tfPlan("", tfChange(tfPool, "new", "delete", "before: "+poolValues("new", n4, ""))),
			list("high idle-claim-stranded PersistentVolumeClaim files old #new endangers shop/files")},
		{"a release's image", nil, release("update", fmt.Sprintf(pinned, "a"), fmt.Sprintf(pinned, "b")), nil},
		{"its pin", nil, release("update", fmt.Sprintf(pinned, "a"), ""), list("unknown helm_release pg #r")},
		{"its class, by set", nil, release("update", "", "set: [{name: global.storageClass, value: x}]"), list("unknown helm_release pg #r")},
		{"it is uninstalled", func(s *shop) {
			s.Volume("shop", "files", "pd-ssd").Claim.Annotations = map[string]string{"meta.helm.sh/release-name": "pg", "meta.helm.sh/release-namespace": "shop"}
		}, release("delete", "", ""), list(destroyed("files", "r"))},
	})
}

func TestCheckTerraformHidesSensitiveValues(t *testing.T) {
	s := newShop()
	unpin(s)
	r, _ := s.checkPlan(t, tfPlan("variables: {token: {value: hunter2}}", tfChange(tfPool, "next", "create",
		"after: "+poolValues("vault", "machine_type: C4-standard-96, disk_type: pd-ssd, labels: {key: hunter2}, metadata: {key: hunter2}", "")+
			", after_sensitive: {name: true, node_config: [{machine_type: true, labels: true}]}")))
	text, err := json.Marshal(r)
	if err != nil || !strings.Contains(string(text), "NodePool (sensitive) has boot disk type pd-ssd, which (sensitive) cannot boot from") {
		t.Errorf("it is not judged: %v: %s", err, text)
	}
	for _, secret := range []string{"hunter2", "vault", "standard-96"} {
		if strings.Contains(string(text), secret) {
			t.Errorf("the result shows %s: %s", secret, text)
		}
	}
}
