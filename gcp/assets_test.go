package gcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func asset(name, assetType, data string) string {
	return fmt.Sprintf(`{"name": %q, "asset_type": %q, "resource": {"version": "v1", "data": %s}}`, name, assetType, data)
}

func TestCloudAssetInventory(t *testing.T) {
	const main, batch = "//container.googleapis.com/projects/shop/zones/z-1-a/clusters/main", "//container.googleapis.com/projects/shop/locations/z-1/clusters/batch"
	assets := []string{
		asset(main+"/k8s/namespaces/db/pods/pg-0", "k8s.io/Pod", `{"metadata": {"name": "pg-0", "namespace": "db"}}`),
		asset(main, "container.googleapis.com/Cluster", `{"name": "main", "selfLink": "projects/123/zones/z-1-a/clusters/main", "nodePools": [{"name": "a"}]}`),
		asset(main+"/k8s/storage.k8s.io/storageclasses/fast", "storage.k8s.io/StorageClass", `{"metadata": {"name": "fast"}}`),
		asset(batch+"/k8s/namespaces/db/apps/statefulsets/kv", "apps.k8s.io/StatefulSet", `{"metadata": {"name": "kv", "namespace": "db"}}`),
		asset(batch+"/k8s/namespaces/db/secrets/key", "k8s.io/Secret", `{"metadata": {"name": "key"}}`),
		asset("//compute.googleapis.com/projects/shop/zones/z-1-a/disks/d", "compute.googleapis.com/Disk", disk),
		asset("//storage.googleapis.com/logs", "storage.googleapis.com/Bucket", `{"kind": "storage#bucket"}`),
	}
	listed := strings.ReplaceAll("["+strings.Join(assets, ",")+"]", "asset_type", "assetType")
	for name, text := range map[string]string{
		"export.dump": strings.Join(assets, "\n"), "export.jsonl": strings.Join(assets, "\r\n"), "list.json": listed, "reply.json": `{"assets": ` + listed + `}`,
	} {
		w := walk(t, must(folder{name: text}.open()))
		main, batch := w.Clusters["main"], w.Clusters["batch"]
		if len(w.Clusters) != 2 || len(main.GKE.Pools) != 1 || len(main.Pods) != 1 || len(main.StorageClasses) != 1 || len(main.Project.Compute.Disks) != 1 {
			t.Errorf("%s: %d clusters, main = %+v", name, len(w.Clusters), main)
		}
		if len(batch.StatefulSets) != 1 || len(batch.Pods) != 0 || batch.Reads.Whole(inventory.Pods) || !main.Reads.Whole(inventory.Pods) {
			t.Errorf("%s: batch = %+v", name, batch)
		}
	}
	_, err := folder{"a.json": fmt.Sprintf(`{"name": %q, "assetType": "container.googleapis.com/Cluster"}`, main)}.open()
	wantInputError(t, err, "--content-type=resource")
}

func TestASnapshotsGapSaysHowToCloseIt(t *testing.T) {
	files := folder{"cluster.json": cluster("shop", "z-1", "main"), "pod.json": pod, "none.json": `{"apiVersion": "v1", "kind": "List", "items": []}`}
	c := walk(t, must(files.open())).Clusters["main"]
	for source, want := range map[inventory.Source][2]string{
		inventory.Pods:  {"only single objects", " /api/v1/pods "},
		inventory.Jobs:  {"has none", " /apis/batch/v1/jobs "},
		inventory.Disks: {"has none", "gcloud compute disks list --project=shop --format=json >> disks.json"},
	} {
		read := readOf(append(c.Reads, c.Project.Reads...), source)
		if !strings.Contains(read.Reason, want[0]) || !strings.Contains(read.Remedy, want[1]) {
			t.Errorf("%+v lacks %q", read, want)
		}
	}

	files["jobs.json"] = `{"apiVersion": "batch/v1", "kind": "JobList", "metadata": {}, "items": []}`
	c = walk(t, must(files.open())).Clusters["main"]
	if remedy := readOf(c.Reads, inventory.Pods).Remedy; !c.Reads.Whole(inventory.Jobs) || strings.Contains(remedy, "/jobs") {
		t.Errorf("after an empty JobList: %+v", c.Reads)
	}
}

func TestAnAssetExportProvesOnlyTheKindsOfDiskThatItHolds(t *testing.T) {
	zonal := asset("//compute.googleapis.com/projects/shop/zones/z-1-a/disks/d", "compute.googleapis.com/Disk", disk)
	regional := asset("//compute.googleapis.com/projects/shop/regions/z-1/disks/r", "compute.googleapis.com/RegionDisk",
		`{"name": "r", "selfLink": "projects/shop/regions/z-1/disks/r"}`)
	for text, want := range map[string][2]bool{zonal: {true, false}, regional: {false, false}, zonal + "\n" + regional: {true, true}} {
		files := folder{"cluster.json": cluster("shop", "z-1", "main"), "assets.jsonl": text + "\n" + text}
		listed := walk(t, must(files.open())).Clusters["main"].Project.Compute.DisksListed
		if got := [2]bool{listed.Covers("z-1-b"), listed.Covers("z-1")}; got != want {
			t.Errorf("a zone and a region are covered: %v, want %v, for\n%s", got, want, text)
		}
	}
}

func TestAFailedExportOutweighsAllListed(t *testing.T) {
	const vm = `[{"kind": "compute#instance", "name": "n", "selfLink": "projects/shop/zones/z-1-a/instances/n", "status": "RUNNING",
		"labels": {"goog-k8s-cluster-name": "main", "goog-k8s-cluster-location": "z-1"},
		"disks": [{"source": "projects/shop/zones/z-1-a/disks/n", "boot": true}]}]`
	for name, test := range map[string]struct {
		files         folder
		claims, disks inventory.State
	}{
		"nothing speaks against it": {folder{"pod.json": pod}, inventory.Complete, inventory.Complete},
		"one file is empty":         {folder{"pod.json": pod, "claims.json": ""}, inventory.Unlisted, inventory.Complete},
		"its VMs run":               {folder{"objects.json": "", "vms.json": vm}, inventory.Failed, inventory.Unlisted},
	} {
		test.files["cluster.json"], test.files["snapshot.json"] = cluster("shop", "z-1", "main"), `{"schema_version": 1, "all_listed": true}`
		c := walk(t, must(test.files.open())).Clusters["main"]
		claims, disks := readOf(c.Reads, inventory.Claims), readOf(c.Project.Reads, inventory.Disks)
		if claims.State != test.claims || disks.State != test.disks {
			t.Errorf("%s: %+v and %+v", name, claims, disks)
		}
	}
}
