// Package demo is the built-in fleet. It shows every check, beside workloads that rightly raise nothing.
package demo

import (
	"fmt"
	"time"

	"google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const family = "cloud.google.com/machine-family"

// Fleet returns the demo fleet as it stands at a moment.
func Fleet(now time.Time) *fleet.Fleet {
	f := fleet.New()
	f.Now = now
	shop(f.Project("shop-prod"), now)
	data(f.Project("data-prod"), now)
	edge(f.Project("edge-prod"))
	return f
}

// shop is halfway through a move from N2 to N4.
func shop(project *fleet.Project, now time.Time) {
	project.API.Labels = map[string]string{"team": "shop"}
	c := project.Cluster("main", "us-central1")
	c.API.CurrentMasterVersion = "1.36.1-gke.1"
	c.StockClasses()
	old, next := c.Pool("n2-pool", "n2-standard-8", 2), c.Pool("n4-pool", "n4-standard-8", 2)

	orders := c.StatefulSet("shop", "orders-db", "pd-ssd")
	orders.Meta.Annotations = map[string]string{"meta.helm.sh/release-name": "orders"}
	orders.StuckOn(next.Nodes[0])
	orders.Volumes[0].RejectOn(next.Nodes[0], "")

	c.StatefulSet("shop", "carts", "pd-balanced", fleet.Size(50)).RunOn(old.Nodes[0])
	index := c.StatefulSet("search", "index", "hyperdisk-balanced", fleet.Size(500))
	index.RunOn(next.Nodes[1])
	index.Volumes[0].Disk.ProvisionedIops, index.Volumes[0].Disk.ProvisionedThroughput = 6000, 890

	// It was moved by hand, which left its claim template and its old disk behind.
	ledger := c.StatefulSet("shop", "ledger", "pd-ssd")
	ledger.Spec.NodeSelector = map[string]string{family: "n4"}
	ledger.Volumes[0].Replace("hyperdisk-balanced", now.AddDate(0, 0, -45))
	ledger.RunOn(next.Nodes[1])

	pinned := c.StatefulSet("shop", "payments-db", "pd-ssd")
	pinned.Spec.NodeSelector = map[string]string{family: "n2"}
	pinned.RunOn(old.Nodes[1])

	metrics := c.StatefulSet("monitoring", "prometheus-main", "pd-balanced", fleet.Size(100))
	metrics.Meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "monitoring.coreos.com/v1", Kind: "Prometheus", Name: "main", UID: "demo", Controller: ptr.To(true)}}
	metrics.RunOn(old.Nodes[1])

	c.FailService(c.InternalService("shop", "admin"),
		"googleapi: Error 400: INSTANCE_IN_MULTIPLE_LOAD_BALANCED_IGS - instance may belong to at most one load-balanced instance group.")

	c.PendingClaim("shop", "thumbnails", "hyperdisk-balanced", "1Gi")

	c.ServiceAccount("shop", "checkout", project.Account("checkout").Email)
	project.Account("checkout").Grant(fleet.WorkloadIdentityUser, c.Member("staging", "checkout"))
	checkout := c.Deployment("shop", "checkout")
	checkout.Spec.ServiceAccountName = "checkout"
	checkout.RunOn(old.Nodes[0])
}

// data has trouble with its attachments.
func data(project *fleet.Project, now time.Time) {
	project.API.Labels = map[string]string{"team": "data"}
	c := project.Cluster("warehouse", "europe-west4")
	dense := c.Pool("c3-pool", "c3-standard-8", 2)
	tainted := func(name, machineType string, nodes int, edit ...func(*container.NodePool)) *fleet.Pool {
		return c.Pool(name, machineType, nodes, append(edit, fleet.Taint("pool", name))...)
	}
	shards := c.StatefulSet("kafka", "broker", "hyperdisk-balanced")
	for range 15 {
		shards.RunOn(dense.Nodes[0])
	}

	var parts []string
	for i := range 17 {
		parts = append(parts, c.Volume("etl", fmt.Sprint("part-", i), "hyperdisk-balanced", fleet.Size(10)).Claim.Name)
	}
	c.CronJob("etl", "compact", parts...)

	c.StatefulSet("etl", "archive", "pd-balanced", fleet.InZone("europe-west4-c"))
	loader := c.StatefulSet("etl", "loader", "pd-balanced")
	loader.RunOn(dense.Nodes[1])
	loader.Volumes[0].DetachDisk(dense.Nodes[1])
	project.RemoveDisk(c.Volume("etl", "scratch", "pd-balanced").Disk)

	forgotten := c.Volume("etl", "export-2025", "pd-ssd", fleet.Size(1000))
	c.Remove(forgotten.Claim, forgotten.PV)
	forgotten.Disk.CreationTimestamp = now.AddDate(0, -6, 0).Format(time.RFC3339)

	tainted("spare", "n2-standard-4", 0, fleet.Zones("europe-west4-b"))
	c.Class("pd-balanced-in-tree", "pd-balanced").VolumeBindingMode = nil
	c.StatefulSet("kafka", "zookeeper", "pd-balanced", fleet.InTree(), fleet.Size(10))
	tainted("preview", "q9-standard-4", 0)
	tainted("c4-pool", "c4-standard-8", 0, func(pool *container.NodePool) { pool.Config.DiskType = "pd-balanced" })
	lab := tainted("lab", "n4-standard-4", 1)
	c.Volume("lab", "trial", "pd-balanced").AttachTo(lab.Nodes[0])
}

// edge is large, and its nodes have drifted.
func edge(project *fleet.Project) {
	project.API.Labels = map[string]string{"team": "edge"}
	c := project.Cluster("gateway", "us-east1")
	c.StockClasses()
	web := c.Pool("web", "e2-standard-4", 255, fleet.Label("tier", "web"))
	legacy := c.Pool("legacy", "n1-standard-4", 1, func(pool *container.NodePool) { pool.Config.WorkloadMetadataConfig.Mode = "GCE_METADATA" })
	secure := c.Pool("pci", "n2-standard-4", 2, fleet.Taint("compliance", "pci"))

	c.InternalService("edge", "ingress").Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	c.Groups[0].Members = c.Groups[0].Members[1:]
	delete(web.Nodes[1].Object.Labels, "tier")
	web.Nodes[2].Object.Annotations["container.googleapis.com/instance_id"] = fmt.Sprint(web.Nodes[2].VM.Id + 1)
	secure.Nodes[0].Object.Spec.Taints = nil

	signer := project.Account("signer")
	signer.Grant(fleet.WorkloadIdentityUser, c.Member("edge", "signer"))
	c.ServiceAccount("edge", "signer", signer.Email)
	w := c.Deployment("edge", "signer")
	w.Spec.ServiceAccountName = "signer"
	w.RunOn(legacy.Nodes[0])
	c.DenyEgress("edge", "signer-lockdown").Spec.PodSelector.MatchLabels = map[string]string{"app": "signer"}

	web.Nodes[6].Object.Labels["geoip"] = "loaded"
	geo := c.Deployment("edge", "geo")
	geo.Spec.NodeSelector = map[string]string{"geoip": "loaded"}
	geo.RunOn(web.Nodes[6])
	c.Volume("edge", "wiki", "pd-balanced", fleet.Size(20))
	c.Deployment("edge", "wiki", "wiki").Rolling().RunOn(web.Nodes[5])
	c.FailClaim(c.PendingClaim("edge", "access-logs", "premium-rwo", "2Ti"), "ProvisioningFailed",
		"googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded. Limit: 40960.0 in region us-east1., quotaExceeded")
	c.Deployment("edge", "uploader", "uploads").Unschedulable(time.Hour)
	c.StatefulSet("edge", "cache", "pd-balanced", fleet.Size(20)).RunOn(web.Nodes[3])

	logs := c.StatefulSet("edge", "logs", "pd-balanced", fleet.Size(20))
	logs.Volumes[0].AttachTo(web.Nodes[4])
	c.FailMount(logs.StuckOn(web.Nodes[4]), fmt.Sprintf("MountVolume.MountDevice failed for volume %q : wrong fs type, bad superblock", logs.Volumes[0].PV.Name))
	web.Nodes[7].CSINode.Spec.Drivers = nil
	c.Class("encrypted", "pd-ssd").Parameters["disk-encryption-kms-key"] = "projects/edge-prod/locations/us-east1/keyRings/disks/cryptoKeys/main"
	restored := c.Volume("edge", "certificates", "pd-ssd", fleet.Size(10))
	restored.PV.Spec.StorageClassName, restored.Claim.Spec.StorageClassName = "encrypted", new("encrypted")

	// Someone deleted its guard's policy, and left the binding.
	c.API.CurrentMasterVersion = "1.36.1-gke.1"
	c.Add(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingAdmissionPolicyBinding",
		"metadata": map[string]any{"name": "fleetaudit-guard-pods-1"}, "spec": map[string]any{"policyName": "fleetaudit-guard-pods-1"},
	}})
}
